//! One sequence at a time, with the states in the vector lanes.
//!
//! This assumes nothing about the chain. A long sequence still uses two threads: a forward sweep
//! over its first half and a backward sweep over its second meet in the middle, and each then
//! carries on through the half that the other recorded.

mod best;
pub mod gathered;
mod half;
mod narrow;
mod posterior;
pub mod stream;
mod terms;
mod walker;
mod wide;

pub use terms::{Layout, Terms};

use super::drive::Answer;
use super::job::Job;
use super::plan::{Costs, TASK_CYCLES};
use super::problem::{Direction, Problem};
use super::reader::BadValue;
use super::sink::Sink;
use half::Half;
use narrow::Narrow;
use walker::{Arithmetic, Front, Stop, Walker};
use wide::Wide;

/// Runs `job` on each of `sequences`.
pub fn run(problem: &Problem, job: Job, sequences: &[usize]) -> Result<Answer, BadValue> {
    let mut wide = vec![false; sequences.len()];
    let mut logs = vec![0.0; sequences.len()];
    loop {
        let (mut sink, mut spoiled) = (Sink::new(problem, job), false);
        for ((&sequence, wide), log) in sequences.iter().zip(&mut wide).zip(&mut logs) {
            *log = loop {
                let result = match job {
                    Job::Decode(_) => best::decode(problem, sequence, &mut sink),
                    Job::BestScores(_) => best::write_scores(problem, sequence, &mut sink),
                    _ if *wide => posterior::run::<Wide>(problem, sequence, &mut sink),
                    _ => posterior::run::<Narrow>(problem, sequence, &mut sink),
                };
                match result {
                    Ok(log) => break log,
                    Err(Stop::BadValue) => return Err(BadValue),
                    Err(Stop::Impossible(_)) => break f64::NEG_INFINITY,
                    Err(Stop::OutOfRange) => *wide = true,
                }
                // Rows are simply written again, but counts already added cannot be taken back.
                if job.counts() {
                    spoiled = true;
                    break f64::NAN;
                }
            };
        }
        if !spoiled {
            let dead = sequences.iter().zip(&logs).filter(|(_, log)| **log == f64::NEG_INFINITY);
            let impossible = dead.map(|(&sequence, _)| sequence).collect();
            return Ok(Answer { logs, impossible, statistics: sink.statistics });
        }
    }
}

/// The first row of an impossible sequence that no path explains.
pub fn first_impossible_row(problem: &Problem, sequence: usize) -> usize {
    let rows = problem.data.sequence(sequence);
    let mut walker = Walker::<Wide>::new(problem, sequence, rows.clone());
    match walker.walk(
        &mut Front::new::<Wide>(problem, Direction::Forward),
        rows.clone(),
        &mut half::Record(None, false),
    ) {
        Err(Stop::Impossible(row)) => row,
        _ => rows.end - 1,
    }
}

/// Sweeps a sequence from its ends towards its middle. A short one has a first half only.
fn sweep_inwards<'a, A: Arithmetic>(
    problem: &'a Problem,
    job: Job,
    sequence: usize,
) -> Result<(Half<'a, A>, Option<Half<'a, A>>), Stop> {
    let rows = problem.data.sequence(sequence);
    let half = |direction, rows| Half::sweep(problem, sequence, direction, rows, job.looks_back());
    let merging = if job.counts() { 16 * problem.source.sums() } else { 0 };
    if rows.len() < 2 || rows.len() * Costs::of(problem, job).solo < 2 * TASK_CYCLES + merging {
        return Ok((half(Direction::Forward, rows)?, None));
    }
    let middle = rows.start + rows.len() / 2;
    let halves =
        [(Direction::Forward, rows.start..middle), (Direction::Backward, middle..rows.end)];
    let [first, second] = both(problem, halves, |(direction, rows)| half(direction, rows));
    Ok((first?, Some(second?)))
}

/// Does two things at once, if there is a second thread.
fn both<T: Send, R: Send>(
    problem: &Problem,
    inputs: [T; 2],
    work: impl Fn(T) -> R + Sync,
) -> [R; 2] {
    let mut results = [None, None];
    problem.engine.for_each(inputs.into_iter().zip(&mut results), |(input, result)| {
        *result = Some(work(input))
    });
    results.map(|result| result.expect("`for_each` visits every item"))
}
