//! The k best paths.
//!
//! Viterbi's table gives the best way back from any state. Every other path shares its ending with
//! a better one, *turns off* it at some step, and takes the best way back from there. What it loses
//! by that is known at the turn, so following a path back also prices all that turn off it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::kernel::Problem;
use crate::stepwise::{
    Arrivals, Best, NOWHERE, Operator, Reading, check_size, checked_moves, first_largest,
    impossible,
};
use crate::{Decoded, Error, Inference, Result};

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

impl Inference<'_> {
    /// For each sequence, its `count` likeliest paths, the best first; or all that are possible, if
    /// they are fewer.
    pub fn best_paths(&self, count: usize) -> Result<Vec<Vec<Decoded>>> {
        let (problem, data, states) = (&self.problem, self.problem.data, self.problem.states());
        if count == 0 {
            return Err(Error::invalid("count", "it must be at least 1"));
        }
        let longest = data.longest() as f64;
        let most = (self.states() as f64).powf(longest).min(count as f64);
        let cells = longest * states as f64 + most * (data.rows() + 16 * data.sequences()) as f64;
        check_size("count", &format!("{count} paths"), 8.0 * cells)?;
        let transitions = checked_moves(problem)?;
        let mut best =
            Best::new(Operator::forward(transitions), problem.start, problem.engine.level);
        let (arrivals, mut reading) = (Arrivals::new(transitions), Reading::new(problem));
        let (mut table, mut ways) = (Vec::with_capacity(data.longest() * states), Vec::new());
        let paths_of = |sequence: usize| {
            let rows = data.sequence(sequence);
            best.restart();
            table.clear();
            for row in rows.clone() {
                if !best.step(reading.step(row)) {
                    return Err(impossible(problem, row));
                }
                table.extend_from_slice(best.scores());
            }
            let (_, top) =
                best.last(problem.end).ok_or_else(|| impossible(problem, rows.end - 1))?;
            let greatest = best.log_probability() + top + problem.offset(rows.len());
            let mut turns = Turns { heap: BinaryHeap::new(), wanted: count, bar: f64::INFINITY };
            let mut endings: Vec<_> = best.ending(problem.end).enumerate().collect();
            if rows.len() == 1 {
                keep_best_origins(problem, &mut endings);
            }
            endings
                .iter()
                .for_each(|&(state, score)| turns.offer(top - score, 0, rows.len() - 1, state));
            let mut found: Vec<Decoded> = Vec::new();
            while let Some(Turn { loss, parent, step, mut state }) = turns.take() {
                let loss = f64::from_bits(loss);
                let mut path =
                    found.get(parent).map_or_else(|| vec![0; rows.len()], |one| one.path.clone());
                path[step] = problem.visible_state(state);
                for step in (0..step).rev() {
                    let scores = &table[step * states..][..states];
                    ways.clear();
                    ways.extend(
                        arrivals.0[state].iter().map(|way| (way.from, scores[way.from] + way.log)),
                    );
                    if step == 0 {
                        keep_best_origins(problem, &mut ways);
                    }
                    let (taken, top) = first_largest(ways.iter().map(|way| way.1));
                    state = ways[taken].0;
                    ways[taken].1 = NOWHERE;
                    for &(from, score) in &ways {
                        turns.offer(loss + (top - score), found.len(), step, from);
                    }
                    path[step] = problem.visible_state(state);
                }
                found.push(Decoded { path, log_probability: greatest - loss });
            }
            Ok(found)
        };
        (0..data.sequences()).map(paths_of).collect()
    }
}
