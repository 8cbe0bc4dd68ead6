//! Guesses for the message at a seam, and how long the chain takes to forget them.

use super::{Batch, Lane, Pass, Runner};
use crate::job::Job;
use crate::problem::{Direction, Problem};
use crate::range::{FULL, SEAM_FLOOR, TRUSTED};
use crate::reader::BadValue;
use crate::vector::{LANES, Row};

/// A message that favours no state. It leaves out those that no path reaches: the true message
/// has none of them, and a guess that did might never forget it.
pub fn neutral_guess(problem: &Problem, job: Job) -> Vec<f64> {
    let mut reached = vec![true; problem.states()];
    if let Some(transitions) =
        problem.moves.fixed().filter(|t| t.nonzeros() < t.states() * t.states())
    {
        reached = problem.start.plain().iter().map(|&weight| weight > 0.0).collect();
        let mut pending: Vec<_> = (0..reached.len()).filter(|&state| reached[state]).collect();
        while let Some(from) = pending.pop() {
            let targets = transitions.row(from).map(|entry| transitions.target(entry));
            pending.extend(targets.filter(|&to| !std::mem::replace(&mut reached[to], true)));
        }
    }
    let (yes, no) = if job.maximises() { (0.0, f64::NEG_INFINITY) } else { (FULL, 0.0) };
    reached.into_iter().map(|reached| if reached { yes } else { no }).collect()
}

/// Copies one lane of a message in the form that seams use: see [`SEAM_FLOOR`].
pub fn read_message(job: Job, rows: &[Row], lane: usize, message: &mut [f64]) {
    message.iter_mut().zip(rows).for_each(|(value, row)| *value = row.0[lane]);
    if !job.maximises() {
        let factor = FULL / message.iter().copied().fold(1.0, f64::max);
        for value in message.iter_mut().filter(|value| **value > 0.0) {
            *value = (*value * factor).max(SEAM_FLOOR);
        }
    }
}

/// Whether two messages are the same to within this ratio. Ratios are what matter, since no later
/// step widens them. Viterbi's must be equal, or a tie could break the other way.
/// Under the two-sided test, `b` may also have raised a zero of `a`, as a guess of a cycle's phase does.
pub fn coincide(job: Job, a: &[f64], b: &[f64], tolerance: f64) -> bool {
    let tolerance = if job.maximises() { 0.0 } else { tolerance };
    let raised = if job.smooths() { SEAM_FLOOR } else { f64::NAN };
    a.iter()
        .zip(b)
        .all(|(a, b)| a == b || (*a == 0.0 && *b == raised) || (a - b).abs() < tolerance * a.abs())
}

pub enum Forgetting {
    After(usize),
    Never,
    /// The one-sided test failed first.
    OutOfRange,
}

/// Estimates the steps after which a guessed message is the true one, unless that is over `limit`
/// or takes more than `budget` steps to find.
///
/// It runs two different guesses from each of eight places until they are close, and extrapolates.
/// Only speed depends on the estimate: every seam is checked.
pub fn forgetting_length(
    problem: &Problem,
    job: Job,
    limit: usize,
    budget: usize,
) -> Result<Forgetting, BadValue> {
    const CLOSE: f64 = 1e-4;
    let decoding = job.maximises();
    let stretch = |steps: usize| if decoding { 7 * steps / 4 + 16 } else { 11 * steps / 4 + 24 };
    let (data, states) = (problem.data, problem.states());
    let mut messages = neutral_guess(problem, job).repeat(LANES);
    for message in messages.chunks_exact_mut(states).step_by(2) {
        for (state, value) in message.iter_mut().enumerate() {
            let tilt = 0.5f64.powi((state * 5 % 7) as i32);
            *value = if decoding { *value + 4.0 * tilt.ln() } else { *value * tilt };
        }
    }
    let longest = (0..data.sequences())
        .find(|&sequence| data.sequence(sequence).len() == data.longest())
        .unwrap_or(0);
    let places: [_; LANES / 2] = std::array::from_fn(|place| {
        let row = data.rows() / LANES * (2 * place + 1);
        let own = data.locate(row).0;
        let sequence = if data.sequence(own).len() > limit + 1 { own } else { longest };
        let rows = data.sequence(sequence);
        (sequence, rows.start + 1 + row % (rows.len() - limit - 1))
    });
    let mut runner = Runner::new(problem, if decoding { job } else { Job::Score });
    let mut done = 0;
    loop {
        let len = (done / 8).max(4);
        if stretch(done + len) > limit || done + len > budget {
            return Ok(Forgetting::Never);
        }
        let batch: Batch = std::array::from_fn(|lane| {
            let (sequence, start) = places[lane / 2];
            Lane {
                sequence,
                start: start + done,
                len,
                before: Some(&messages[lane * states..][..states]),
                after: None,
            }
        });
        runner.run(&batch, Pass::Message(Direction::Forward))?;
        done += len;
        if !job.looks_back()
            && !decoding
            && runner.outcome.lowest.0.iter().any(|&lowest| lowest < TRUSTED)
        {
            return Ok(Forgetting::OutOfRange);
        }
        for (lane, message) in messages.chunks_exact_mut(states).enumerate() {
            read_message(job, runner.outcome.last.rows(), lane, message);
        }
        let mut pairs = messages.chunks_exact(2 * states).map(|pair| pair.split_at(states));
        if pairs.all(|(a, b)| coincide(job, a, b, CLOSE)) {
            return Ok(Forgetting::After(stretch(done)));
        }
    }
}
