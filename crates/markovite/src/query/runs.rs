//! The best path among those that stay in each state for a least number of steps.
//!
//! The scores are of paths whose present run is long enough already. Such a path has either stayed
//! from one of them, or entered its state exactly `least` steps ago. The likelihoods since then are
//! a sliding sum, so a step costs the same whatever the length.

use std::ops::Range;

use crate::kernel::{self, Problem, Row, with_simd};
use crate::stepwise::{
    NOWHERE, Operator, Reading, check_size, checked_moves, first_largest, flat, flat_mut, padded,
};
use crate::{Decoded, Error, Inference, Result, Transitions, check};

/// The inner states that a run goes through from its entry on, until they repeat or it is long
/// enough, and the logarithm of all its moves.
struct Opening {
    states: Vec<usize>,
    log: f64,
}

/// The sum of the last rows of a ring. It subtracts nothing, since a term may be minus infinity:
/// each time the window is new, the sums from each of its rows on are taken at once.
struct SlidingSum {
    length: usize,
    tails: Vec<f64>,
    newer: Vec<f64>,
    /// The rows in `newer`.
    count: usize,
}

impl SlidingSum {
    /// Takes in a row. `back(n)` is the one `n` before it.
    fn push<'a>(&mut self, back: impl Fn(usize) -> &'a [f64]) {
        let states = self.newer.len();
        self.count += 1;
        if self.count < self.length {
            return self.newer.iter_mut().zip(back(0)).for_each(|(sum, log)| *sum += log);
        }
        for age in 0..self.length {
            let (tail, later) = self.tails[(self.length - 1 - age) * states..].split_at_mut(states);
            tail.iter_mut()
                .zip(later)
                .zip(back(age))
                .for_each(|((sum, later), log)| *sum = *later + log);
        }
        self.newer.fill(0.0);
        self.count = 0;
    }

    fn of(&self, state: usize) -> f64 {
        self.tails[self.count * self.newer.len() + state] + self.newer[state]
    }
}

struct Runs<'a> {
    problem: &'a Problem<'a>,
    /// The moves that change the user's state.
    changes: Operator,
    /// Where each inner state goes when the user's state stays, and that move's logarithm.
    stays: Vec<Option<(usize, f64)>>,
    reading: Reading<'a>,
}

/// Marks, among the choices, a run that has just become long enough.
const ENTERED: u32 = 1 << 31;

impl<'a> Runs<'a> {
    fn new(problem: &'a Problem<'a>, transitions: &Transitions) -> Result<Self> {
        let stay = |from, to| problem.visible_state(from) == problem.visible_state(to);
        let mut stays = vec![None; problem.states()];
        for ((from, to, _), &log) in transitions.entries().zip(transitions.weights.logs()) {
            if stay(from, to) && stays[from].replace((to, log)).is_some() {
                let cause = "a model with durations says itself how long a run lasts";
                return Err(Error::invalid("min_run", cause));
            }
        }
        let changes =
            Operator::new(transitions, |from, to| (!stay(from, to)).then_some((from, to)));
        Ok(Self { problem, changes, stays, reading: Reading::new(problem) })
    }

    /// The steps after which every run's inner state has settled, and each entry's opening.
    fn openings(&self, least: usize) -> (usize, Vec<Opening>) {
        let opening = |entry| Opening { states: vec![entry], log: 0.0 };
        let mut openings: Vec<_> = (0..self.stays.len()).map(opening).collect();
        let (mut depth, stay) = (0, |state: usize| self.stays[state].unwrap_or((state, NOWHERE)));
        while depth + 1 < least
            && openings.iter().any(|one| stay(one.states[depth]).0 != one.states[depth])
        {
            for opening in &mut openings {
                let (next, log) = stay(opening.states[depth]);
                opening.states.push(next);
                opening.log += log;
            }
            depth += 1;
        }
        for opening in openings.iter_mut().filter(|_| depth + 1 < least) {
            opening.log += (least - 1 - depth) as f64 * stay(opening.states[depth]).1;
        }
        (depth, openings)
    }

    /// Writes the inner path of one sequence, unless there is none.
    fn decode(&mut self, rows: Range<usize>, least: usize, path: &mut [usize]) -> Option<()> {
        let (problem, states) = (self.problem, self.stays.len());
        let (depth, openings) = self.openings(least);
        let length = least - 1 - depth;
        let tails = vec![0.0; (length + 1) * states];
        let mut settled = SlidingSum { length, tails, newer: vec![0.0; states], count: 0 };
        // Rings, of each step's likelihoods and of the best way to enter each state there.
        let mask = least.next_power_of_two() - 1;
        let slot = |step: usize| (step & mask) * states..((step & mask) + 1) * states;
        let [mut logs, mut entries] = [(); 2].map(|()| vec![0.0; (mask + 1) * states]);
        let (mut before, mut choices) =
            (vec![0u16; rows.len() * states], vec![0u32; rows.len() * states]);
        let mut scores = padded(&vec![NOWHERE; states], NOWHERE);
        let [mut next, mut from]: [Vec<Row>; 2] = [(); 2].map(|()| scores.clone());
        for (step, row) in rows.enumerate() {
            logs[slot(step)].copy_from_slice(&flat(self.reading.step(row).logs)[..states]);
            with_simd!(problem.engine.level, simd => {
                for (row, (next, from)) in next.iter_mut().zip(&mut from).enumerate() {
                    let best = self.changes.best(simd, &scores, row);
                    next.store(best.0);
                    from.store(best.1);
                }
            });
            entries[slot(step)].copy_from_slice(if step == 0 {
                problem.start.logs()
            } else {
                &flat(&next)[..states]
            });
            before[step * states..][..states]
                .iter_mut()
                .zip(flat(&from))
                .for_each(|(out, &from)| *out = from as u16);
            settled.push(|age| &logs[slot(step - age)]);

            let (longer, choices) =
                (&mut flat_mut(&mut next)[..states], &mut choices[step * states..][..states]);
            longer.fill(NOWHERE);
            let mut offer = |state: usize, score: f64, choice: u32| {
                choices[state] =
                    std::hint::select_unpredictable(score > longer[state], choice, choices[state]);
                longer[state] = longer[state].max(score);
            };
            for ((stay, &score), state) in self.stays.iter().zip(flat(&scores)).zip(0..) {
                if let &Some((to, log)) = stay {
                    offer(to, score + log + logs[slot(step)][to], state);
                }
            }
            if let Some(first) = (step + 1).checked_sub(least) {
                for ((opening, &entered), entry) in
                    openings.iter().zip(&entries[slot(first)]).zip(0..)
                {
                    let early: f64 = (first..)
                        .zip(&opening.states)
                        .map(|(at, &state)| logs[slot(at)][state])
                        .sum();
                    let last = opening.states[depth];
                    offer(last, entered + opening.log + early + settled.of(last), entry | ENTERED);
                }
            }
            std::mem::swap(&mut scores, &mut next);
        }
        let (mut state, score) =
            first_largest((0..states).map(|at| flat(&scores)[at] + problem.log_end(at)));
        (score > NOWHERE).then_some(())?;
        let mut end = path.len();
        while end > 0 {
            let choice = choices[(end - 1) * states + state];
            if choice & ENTERED == 0 {
                end -= 1;
                path[end] = std::mem::replace(&mut state, choice as usize);
                continue;
            }
            let (entry, first) = ((choice & !ENTERED) as usize, end - least);
            path[first..end].fill(state);
            path[first..=first + depth].copy_from_slice(&openings[entry].states);
            (state, end) = (before[first * states + entry].into(), first);
        }
        Some(())
    }
}

impl Inference<'_> {
    /// The likeliest path whose every run of one state lasts at least `least` steps, the first and
    /// the last included. A sequence that is shorter than that is one run.
    pub fn decode_with_min_run(&self, least: usize) -> Result<Decoded> {
        let mut path = vec![0; self.problem.data.rows()];
        let log_probability = self.decode_with_min_run_into(least, &mut path)?;
        Ok(Decoded { path, log_probability })
    }

    /// Writes that path, and returns its log-probability.
    pub fn decode_with_min_run_into(&self, least: usize, path: &mut [usize]) -> Result<f64> {
        let (problem, data) = (&self.problem, self.problem.data);
        check::length("path", path.len(), data.rows())?;
        match least {
            0 => return Err(Error::invalid("min_run", "it must be at least 1")),
            1 => return self.decode_into(path),
            _ => {}
        }
        let steps = 6 * data.longest() + 40 * least.min(data.longest());
        check_size("data", "its longest sequence", steps as f64 * problem.states() as f64)?;
        let mut runs = Runs::new(problem, checked_moves(problem)?)?;
        for (sequence, rows) in (0..data.sequences()).map(|at| (at, data.sequence(at))) {
            if runs.decode(rows.clone(), least.min(rows.len()), &mut path[rows]).is_none() {
                // If no path at all is possible, this names the step.
                self.decode()?;
                let which = if data.sequences() > 1 {
                    format!(" of sequence {sequence}")
                } else {
                    String::new()
                };
                let cause =
                    format!("no possible path{which} stays in each state for {least} steps");
                return Err(Error::invalid("min_run", cause));
            }
        }
        let log_probability = match data.weights() {
            None => Some(kernel::score_path(problem, path)?),
            Some(_) => None,
        };
        path.iter_mut().for_each(|state| *state = problem.visible_state(*state));
        log_probability.map_or_else(|| self.path_log_probability(path), Ok)
    }
}
