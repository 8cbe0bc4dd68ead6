//! Modified policy iteration, for discounted models that soon forget where they started.
//!
//! If a look-ahead changes every value by between `low` and `high`, then the optimal values and
//! those of the greedy policy both lie between `low` and `high` times `discount / (1 - discount)`
//! above the new ones (MacQueen's bounds). Only the spread matters, so constants are dropped as
//! they arise. The bounds hold whatever the values are, so the evaluation between two look-aheads
//! can be rough: it sums the series of corrections in 32-bit floats, which halves its traffic.

use markovite::Engine;
use markovite_plan::Budget;

use super::bellman::{Bellman, STATES_PER_TASK, larger, smaller};
use super::packed::{LANES, PackedRows};
use super::{Method, Options, Solution};
use crate::graph::NONE;
use crate::{Mdp, Result};

/// The spread must halve within this many sweeps, or else ordering the states is the better way.
const SWEEPS_TO_HALVE: usize = 6;
const MOST_ROUNDS: usize = 40;

#[derive(Clone, Copy)]
struct Spread {
    low: f64,
    high: f64,
}

impl Spread {
    const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };

    #[inline(always)]
    fn include(&mut self, value: f64) {
        *self = Self { low: smaller(value, self.low), high: larger(value, self.high) };
    }

    fn of(parts: impl Iterator<Item = Self>) -> Self {
        parts.fold(Self::EMPTY, |a, b| Self { low: a.low.min(b.low), high: a.high.max(b.high) })
    }

    fn width(self) -> f64 {
        self.high - self.low
    }

    fn middle(self) -> f64 {
        self.low + self.width() / 2.0
    }

    fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }
}

/// One thread's task: a run of states, and the policy's rows for them, packed.
struct Block {
    first: usize,
    choices: Vec<u32>,
    /// By how much each choice is known to beat the others.
    leads: Vec<f64>,
    /// What the last look-ahead added to each value.
    gains: Vec<f64>,
    /// The sum of the corrections since then.
    corrections: Vec<f32>,
    rows: PackedRows,
    switched: usize,
    spread: Spread,
}

impl Block {
    fn new(first: usize, states: usize) -> Self {
        Self {
            first,
            choices: vec![NONE; states],
            leads: vec![0.0; states],
            gains: vec![0.0; states],
            corrections: vec![0.0; states],
            rows: PackedRows::default(),
            switched: 0,
            spread: Spread::EMPTY,
        }
    }

    /// Looks ahead. No lead has shrunk by more than `drift` since the last time, so most states
    /// soon need to try only one choice.
    fn improve(&mut self, bellman: Bellman, values: &[f64], drift: f64) {
        let (mut spread, mut switched, mut packed) = (Spread::EMPTY, 0, true);
        let states = self.choices.iter_mut().zip(&mut self.leads).zip(&mut self.gains);
        for (state, ((choice, lead), gain)) in (self.first..).zip(states) {
            *lead -= drift;
            let value = if *lead > 0.0 && *choice != NONE {
                bellman.value_of(*choice as usize, values)
            } else {
                let best = bellman.best(state, values);
                if best.choice != *choice || best.choice == NONE {
                    switched += usize::from(best.choice != NONE);
                    packed = packed
                        && self.rows.replace(bellman, state - self.first, state, best.choice);
                }
                (*choice, *lead) = (best.choice, best.value - best.runner_up);
                best.value
            };
            *gain = value - values[state];
            spread.include(*gain);
        }
        (self.spread, self.switched) = (spread, switched);
        if !packed {
            self.rows.fill(bellman, self.first, &self.choices);
        }
    }

    /// The next term of the series, from the last one less `shift`.
    fn propagate(&mut self, last: &[f32], shift: f32, discount: f32, next: &mut [f32]) {
        for (next, means) in next.as_chunks_mut::<LANES>().0.iter_mut().zip(self.rows.times(last)) {
            *next = means.map(|mean| discount * (mean - shift));
        }
        let next = &next[..self.corrections.len()];
        self.corrections.iter_mut().zip(next).for_each(|(sum, term)| *sum += term);
        let (mut low, mut high) = ([next[0]; LANES], [next[0]; LANES]);
        let (groups, rest) = next.as_chunks::<LANES>();
        for group in groups {
            low = std::array::from_fn(|lane| smaller(group[lane], low[lane]));
            high = std::array::from_fn(|lane| larger(group[lane], high[lane]));
        }
        self.spread = Spread::EMPTY;
        low.iter().chain(&high).chain(rest).for_each(|&term| self.spread.include(term.into()));
    }
}

struct Iteration {
    engine: Engine,
    blocks: Vec<Block>,
    values: Vec<f64>,
    terms: [Vec<f32>; 2],
}

/// The solution, or else rough values if the model does not suit the method.
pub fn solve(mdp: &Mdp, options: &Options, budget: &Budget) -> Result<Result<Solution, Vec<f64>>> {
    let (states, discount) = (mdp.states(), options.discount);
    let bellman = Bellman::new(mdp, discount, true);
    let rounding = bellman.relative_rounding();
    let block = |first| Block::new(first, STATES_PER_TASK.min(states - first));
    let mut run = Iteration {
        engine: options.engine,
        blocks: (0..states).step_by(STATES_PER_TASK).map(block).collect(),
        values: vec![0.0; states],
        terms: [(); 2].map(|()| vec![0.0; states.next_multiple_of(LANES)]),
    };
    let (mut drift, mut size) = (0.0, 0.0);
    for round in 0..MOST_ROUNDS {
        // The first values are all 0, so there is nothing ahead to look at.
        let bellman = if round == 0 { Bellman::new(mdp, 0.0, true) } else { bellman };
        let improve = |block: &mut Block| block.improve(bellman, &run.values, drift);
        run.engine.for_each(run.blocks.iter_mut(), improve);
        budget.spend(mdp.transitions())?;
        let gains = run.spread();
        let noise = 2.0 * rounding * (size + gains.magnitude());
        let error_bound = (discount * gains.width() + noise) / (1.0 - discount);
        if error_bound <= options.tolerance {
            let shift = gains.middle() * discount / (1.0 - discount);
            return Ok(Ok(run.finish(mdp, shift, error_bound)));
        }
        let enough = options.tolerance * (1.0 - discount);
        if noise > enough / 2.0 {
            break;
        }
        // Evaluating a policy that will change again is wasted beyond the size of that change.
        let switched = run.blocks.iter().map(|block| block.switched).sum::<usize>();
        let share = (0.1 * (switched as f64 / states as f64).sqrt()).max(1e-5);
        let aim = share.max(0.4 * enough / gains.width());
        let quick = run.evaluate(gains, discount as f32, aim, budget)?;
        let moved = run.advance(gains);
        size += moved.magnitude();
        drift = moved.width() + 4.0 * rounding * (size + gains.magnitude());
        if !quick {
            break;
        }
    }
    Ok(Err(run.values))
}

impl Iteration {
    fn spread(&self) -> Spread {
        Spread::of(self.blocks.iter().map(|block| block.spread))
    }

    /// Sums corrections, in units of the gains' spread, until they fall below `aim`. Returns false
    /// if they fall too slowly.
    fn evaluate(
        &mut self,
        gains: Spread,
        discount: f32,
        aim: f64,
        budget: &Budget,
    ) -> Result<bool> {
        let (middle, scale) = (gains.middle(), gains.width().recip());
        let tasks = self.blocks.iter_mut().zip(self.terms[0].chunks_mut(STATES_PER_TASK));
        self.engine.for_each(tasks, |(block, terms)| {
            block.corrections.fill(0.0);
            for (term, gain) in terms.iter_mut().zip(&block.gains) {
                *term = ((gain - middle) * scale) as f32;
            }
        });
        let (mut widths, mut shift) = (vec![1.0], 0.0);
        loop {
            let [last, next] = &mut self.terms;
            let tasks = self.blocks.iter_mut().zip(next.chunks_mut(STATES_PER_TASK));
            self.engine
                .for_each(tasks, |(block, next)| block.propagate(last, shift, discount, next));
            self.terms.swap(0, 1);
            budget.spend(self.values.len())?;
            let spread = self.spread();
            if spread.width() <= aim {
                return Ok(true);
            }
            let earlier = widths.len().checked_sub(SWEEPS_TO_HALVE).map(|sweep| widths[sweep]);
            if !spread.width().is_finite() || earlier.is_some_and(|w| spread.width() > w / 2.0) {
                return Ok(false);
            }
            widths.push(spread.width());
            shift = spread.middle() as f32;
        }
    }

    /// Adds the gains and corrections to the values, and returns the spread of the change.
    fn advance(&mut self, gains: Spread) -> Spread {
        let (middle, unit) = (gains.middle(), gains.width());
        let tasks = self.blocks.iter_mut().zip(self.values.chunks_mut(STATES_PER_TASK));
        self.engine.for_each(tasks, |(block, values)| {
            let mut spread = Spread::EMPTY;
            for ((value, gain), &sum) in values.iter_mut().zip(&block.gains).zip(&block.corrections)
            {
                let change = gain - middle + unit * f64::from(sum);
                *value += change;
                spread.include(change);
            }
            block.spread = spread;
        });
        self.spread()
    }

    fn finish(mut self, mdp: &Mdp, shift: f64, error_bound: f64) -> Solution {
        let choices: Vec<_> =
            self.blocks.iter().flat_map(|block| &block.choices).copied().collect();
        let gains = self.blocks.iter().flat_map(|block| &block.gains);
        for ((value, gain), &choice) in self.values.iter_mut().zip(gains).zip(&choices) {
            *value = if choice == NONE { 0.0 } else { *value + gain + shift };
        }
        let policy = mdp.actions_of(&choices).collect();
        Solution {
            values: self.values,
            policy,
            error_bound,
            method: Method::ModifiedPolicyIteration,
        }
    }
}
