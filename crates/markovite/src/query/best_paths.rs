//! The k best paths.
//!
//! Viterbi's table gives the best way back from any state. Every other path shares its ending with
//! a better one, *turns off* it at some step, and takes the best way back from there. What it loses
//! by that is known at the turn, so following a path back also prices all that turn off it. Most
//! soon join the best path, whose turns are priced already.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Arrival, arrivals, fixed_moves};
use crate::kernel::{Problem, pages};
use crate::stepwise::{NOWHERE, check_size, first_largest};
use crate::{Decoded, Error, Inference, Result};

/// About how many rows one thread takes at a time.
const TASK_ROWS: usize = 1 << 13;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    /// The bits of its distance below the best path, which sort as the numbers do.
    loss: u64,
    /// The path whose later steps it shares.
    parent: usize,
    step: usize,
    state: usize,
}

/// The turns that may yet be among the best.
struct Turns {
    heap: BinaryHeap<Reverse<Turn>>,
    wanted: usize,
    /// Enough turns are known that lose no more than this.
    bar: f64,
}

impl Turns {
    #[inline]
    fn offer(&mut self, loss: f64, parent: usize, step: usize, state: usize) {
        if loss >= self.bar || self.wanted == 0 {
            return;
        }
        self.heap.push(Reverse(Turn { loss: loss.to_bits(), parent, step, state }));
        if self.heap.len() / 2 > self.wanted {
            let mut turns = std::mem::take(&mut self.heap).into_vec();
            let (_, last, _) = turns.select_nth_unstable_by_key(self.wanted - 1, |turn| turn.0);
            self.bar = f64::from_bits(last.0.loss);
            turns.truncate(self.wanted);
            self.heap = turns.into();
        }
    }

    /// Returns the state of the first best of `ways`, and offers the others.
    #[inline(always)]
    fn pass(
        &mut self,
        ways: impl Iterator<Item = (usize, f64)> + Clone,
        loss: f64,
        parent: usize,
        step: usize,
    ) -> usize {
        let (mut taken, mut top, mut second) = (0, NOWHERE, NOWHERE);
        for (from, score) in ways.clone() {
            if score > top {
                (taken, top, second) = (from, score, top);
            } else if score > second {
                second = score;
            }
        }
        if loss + (top - second) < self.bar {
            for (from, score) in ways.filter(|way| way.0 != taken) {
                self.offer(loss + (top - score), parent, step, from);
            }
        }
        taken
    }

    fn take(&mut self) -> Option<Turn> {
        self.wanted = self.wanted.checked_sub(1)?;
        self.heap.pop().map(|turn| turn.0)
    }
}

/// Of the first steps that stand for one state, keeps only the best. They differ in nothing but the
/// state before the sequence, which a path does not hold.
fn keep_best_origins(problem: &Problem, ways: &mut [(usize, f64)]) {
    let mut best = vec![None::<usize>; problem.visible_states()];
    for at in 0..ways.len() {
        let kept = best[problem.visible_state(ways[at].0)].get_or_insert(at);
        if *kept != at {
            let loser = if ways[at].1 > ways[*kept].1 { std::mem::replace(kept, at) } else { at };
            ways[loser].1 = NOWHERE;
        }
    }
}

/// The search among one sequence's paths.
struct Search<'a> {
    problem: &'a Problem<'a>,
    arrivals: &'a [Vec<Arrival>],
    table: &'a [f64],
    turns: Turns,
    /// In inner states.
    found: Vec<Decoded>,
    /// The best turns off the best path, in order.
    first_turns: Vec<Turn>,
}

impl Search<'_> {
    /// Returns the best score that a path ends with.
    fn offer_endings(&mut self) -> f64 {
        let (problem, states) = (self.problem, self.problem.states());
        let (last, end) = (self.table.len() / states - 1, |state| problem.log_end(state));
        let scores = self.table[last * states..].iter().enumerate();
        let mut endings: Vec<_> =
            scores.map(|(state, score)| (state, score + end(state))).collect();
        if last == 0 {
            keep_best_origins(problem, &mut endings);
        }
        let top = first_largest(endings.iter().map(|ending| ending.1)).1;
        for &(state, score) in endings.iter().filter(|ending| ending.1 > NOWHERE) {
            self.turns.offer(top - score, 0, last, state);
        }
        top
    }

    /// The best state at `step` to have led to `next`. The others are offered as turns.
    #[inline]
    fn step_back(&mut self, step: usize, next: usize, loss: f64) -> usize {
        let (states, parent) = (self.problem.states(), self.found.len());
        let scores = &self.table[step * states..][..states];
        let ways = self.arrivals[next].iter().map(|way| (way.from, scores[way.from] + way.log));
        if step > 0 {
            return self.turns.pass(ways, loss, parent, step);
        }
        let mut ways: Vec<_> = ways.collect();
        keep_best_origins(self.problem, &mut ways);
        self.turns.pass(ways.into_iter(), loss, parent, step)
    }

    fn follow(&mut self, Turn { loss, parent, mut step, mut state }: Turn, greatest: f64) {
        let (loss, steps) = (f64::from_bits(loss), self.table.len() / self.problem.states());
        let mut path = pages::zeros(steps);
        if let Some(parent) = self.found.get(parent) {
            path[step..].copy_from_slice(&parent.path[step..]);
        }
        loop {
            path[step] = state;
            if let Some(best) = self.found.first().filter(|best| best.path[step] == state) {
                path[..step].copy_from_slice(&best.path[..step]);
                for turn in &self.first_turns {
                    let loss = loss + f64::from_bits(turn.loss);
                    if loss >= self.turns.bar {
                        break;
                    } else if turn.step < step {
                        self.turns.offer(loss, self.found.len(), turn.step, turn.state);
                    }
                }
                break;
            }
            let Some(earlier) = step.checked_sub(1) else { break };
            (step, state) = (earlier, self.step_back(earlier, state, loss));
        }
        if self.found.is_empty() {
            self.first_turns.extend(self.turns.heap.iter().map(|turn| turn.0));
            self.first_turns.sort_unstable();
        }
        self.found.push(Decoded { path, log_probability: greatest - loss });
    }
}

impl Inference<'_> {
    /// For each sequence, its `count` likeliest paths, the best first; or all that are possible, if
    /// they are fewer.
    pub fn best_paths(&self, count: usize) -> Result<Vec<Vec<Decoded>>> {
        let (problem, data, states) = (&self.problem, self.problem.data, self.problem.states());
        if count == 0 {
            return Err(Error::invalid("count", "it must be at least 1"));
        }
        let most = (self.states() as f64).powf(data.longest() as f64).min(count as f64);
        let cells =
            (data.rows() * states) as f64 + most * (data.rows() + 16 * data.sequences()) as f64;
        check_size("count", &format!("{count} paths"), 8.0 * cells)?;
        let (arrivals, (scores, logs)) = (&arrivals(fixed_moves(problem)?), self.best_scores()?);
        let paths_of = |sequence: usize| {
            let rows = data.sequence(sequence);
            let table = &scores[rows.start * states..rows.end * states];
            let turns = Turns { heap: BinaryHeap::new(), wanted: count, bar: f64::INFINITY };
            let mut search = Search {
                problem,
                arrivals,
                table,
                turns,
                found: Vec::new(),
                first_turns: Vec::new(),
            };
            let unended = first_largest(table[table.len() - states..].iter().copied()).1;
            let greatest = logs[sequence] + (search.offer_endings() - unended);
            while let Some(turn) = search.turns.take() {
                search.follow(turn, greatest);
            }
            if let Some(visible) = problem.visible {
                let states = search.found.iter_mut().flat_map(|one| &mut one.path);
                states.for_each(|state| *state = visible.of[*state]);
            }
            search.found
        };
        let mut found = vec![Vec::new(); data.sequences()];
        let together = (TASK_ROWS * data.sequences()).div_ceil(data.rows());
        problem.engine.for_each(found.chunks_mut(together).enumerate(), |(task, found)| {
            found.iter_mut().zip(task * together..).for_each(|(paths, at)| *paths = paths_of(at));
        });
        if found.iter().any(Vec::is_empty) {
            // Some sequence cannot end where it does, and this says which.
            self.decode()?;
        }
        Ok(found)
    }
}
