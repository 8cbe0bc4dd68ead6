//! The transition step of a batch, whether the matrix is fixed or changes with each move.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::panels::{MaxPlus, Panels, Semiring, is_sparse};
use crate::buffer::Buffer;
use crate::problem::{Direction, Moves, Problem};
use crate::reader::{BadValue, Reader};
use crate::sink::first_largest;
use crate::vector::lookup::look_up;
use crate::vector::moments::add_products;
use crate::vector::{LANES, Lanes, Row, Vector, with_simd};

/// Each lane's matrix, as an index and a number of moves after it.
pub type Matrices<'a> = (&'a [usize; LANES], usize);

pub struct Mover<'a> {
    problem: &'a Problem<'a>,
    direction: Direction,
    panels: Option<&'a Panels>,
    /// The weights of `panels`, if it is dense and has few states.
    few: &'a [f64],
    per_step: Option<Reader<'a>>,
    matrices: Buffer,
    /// Forward x backward for each transition: for all of them if the matrix is dense.
    products: Vec<f64>,
    /// The address of a message that a later step will touch, or zero. A large product fetches it
    /// bit by bit, so that memory and arithmetic overlap.
    pub upcoming: usize,
    /// See [`crate::range::MIXING_WEIGHT`].
    pub mixes: bool,
}

impl<'a> Mover<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Self {
        let per_step = Reader::matrices(problem);
        let (direction, matrices) = (Direction::Forward, Buffer::default());
        Self {
            problem,
            direction,
            panels: None,
            few: &[],
            per_step,
            matrices,
            products: Vec::new(),
            upcoming: 0,
            mixes: problem.moves.fixed().is_some_and(crate::Transitions::mixes),
        }
    }

    /// Readies the steps that follow.
    pub fn face<R: Semiring>(&mut self, direction: Direction) {
        self.direction = direction;
        self.panels = self.problem.moves.fixed().map(|fixed| Panels::of::<R>(fixed, direction));
        self.few = match self.panels {
            Some(Panels::Dense { weights, .. })
                if self.problem.states() <= 4 && self.problem.source.repeats().is_none() =>
            {
                weights
            }
            _ => &[],
        };
    }

    /// The number of states if the matrix is fixed, dense and small, and else zero.
    pub fn few_states(&self) -> usize {
        if self.few.is_empty() { 0 } else { self.problem.states() }
    }

    /// Moves the messages in `input` one step. Returns the logarithm of a factor left out.
    #[inline(always)]
    pub fn apply<S: Simd, R: Semiring, const FEW: usize>(
        &mut self,
        simd: S,
        matrices: Matrices,
        input: &[Row],
        output: &mut [Row],
    ) -> Result<Lanes<S>, BadValue> {
        if FEW > 0 {
            let weights = &self.few[..FEW * FEW];
            for target in 0..FEW {
                let [low, high] = input[0].load(simd).0;
                let weight = f64x8::splat(simd, weights[target]);
                let mut total = Vector([R::times(low, weight), R::times(high, weight)]);
                for source in 1..FEW {
                    total = R::add_lanes(
                        total,
                        input[source].load(simd),
                        total.same(weights[source * FEW + target]),
                    );
                }
                output[target].store(total);
            }
            return Ok(Lanes::splat(simd, 0.0));
        }
        match self.panels {
            Some(panels) => {
                panels.apply::<S, R>(simd, input, output, self.upcoming);
                Ok(Lanes::splat(simd, 0.0))
            }
            None => Ok(self.apply_own::<R>(matrices, input, output)?.load(simd)),
        }
    }

    #[inline(never)]
    fn apply_own<R: Semiring>(
        &mut self,
        (first, later): Matrices,
        input: &[Row],
        output: &mut [Row],
    ) -> Result<Row, BadValue> {
        let Some(reader) = &mut self.per_step else { return Ok(Row::ZERO) };
        let states = input.len();
        let weights = self.matrices.take_rows(states * states);
        reader.likelihoods(R::FORM, &first.map(|index| index + later), weights)?;
        let (across, along) = self.direction.orient(states, 1);
        with_simd!(reader.level, simd => {
            for (target, row) in output.iter_mut().enumerate() {
                let mut total = Lanes::splat(simd, R::ZERO);
                for (source, message) in input.iter().enumerate() {
                    let weight = weights[source * across + target * along].load(simd);
                    total = R::add_lanes(total, message.load(simd), weight);
                }
                row.store(total);
            }
        });
        Ok(reader.offsets()[0])
    }

    /// In each lane, the best state to have come from, given the `scores` of those states.
    /// This redoes one column of the step, which is cheaper than keeping a pointer for each.
    #[inline(always)]
    pub fn best_source<S: Simd, const FEW: usize>(
        &self,
        targets: Lanes<S>,
        matrices: Matrices,
        scores: &[Row],
        scratch: &mut [Row],
    ) -> Lanes<S> {
        let (simd, states) = (targets.simd(), scores.len());
        match (self.panels, self.problem.moves) {
            (Some(Panels::Dense { by_output, .. }), _) => {
                look_up(by_output, states, targets, scratch)
            }
            _ if FEW > 0 => unreachable!("only a dense matrix counts as small"),
            (Some(Panels::Sparse { outputs, .. }), _) => {
                return best_sparse_sources(outputs, &targets.to_indices(), scores).load(simd);
            }
            (None, Moves::PerStep(all)) => {
                for (lane, target) in targets.to_indices().into_iter().enumerate() {
                    let first = (matrices.0[lane] + matrices.1) * states * states + target;
                    for (source, row) in scratch.iter_mut().enumerate() {
                        row.0[lane] = all.get(first + source * states).copied().unwrap_or(0.0);
                    }
                }
            }
            (None, Moves::Fixed(_)) => unreachable!("`face` readies a fixed matrix"),
        }
        first_largest(simd, scores, Some(scratch))
    }

    /// Adds a block's products of each state's `forward` message and each state's `backward` one.
    pub fn count(&mut self, forward: &[Row], backward: &[Row]) {
        let Some(transitions) = self.problem.moves.fixed() else { return };
        let (states, level) = (transitions.states(), self.problem.engine.level);
        if !is_sparse(transitions) {
            self.products.resize(states * states, 0.0);
            return add_products(level, (forward, states), (backward, states), &mut self.products);
        }
        self.products.resize(transitions.nonzeros(), 0.0);
        with_simd!(level, simd => {
            for from in 0..states {
                let mut entries = transitions.row(from);
                while !entries.is_empty() {
                    let target = |k| transitions.target(entries.start + k);
                    let sums = &mut self.products[entries.clone()];
                    entries.start += match sums.len() {
                        4.. => add_entries::<_, 4>(simd, (forward, from), (backward, target), states, sums),
                        2.. => add_entries::<_, 2>(simd, (forward, from), (backward, target), states, sums),
                        _ => add_entries::<_, 1>(simd, (forward, from), (backward, target), states, sums),
                    };
                }
            }
        });
    }

    /// Moves the expected number of each transition to `counts`.
    pub fn finish(&mut self, counts: &mut [f64]) {
        let Some(transitions) = self.problem.moves.fixed().filter(|_| !self.products.is_empty())
        else {
            return;
        };
        let sparse = is_sparse(transitions);
        for (entry, (from, to, weight)) in transitions.entries().enumerate() {
            counts[entry] += weight
                * self.products[if sparse { entry } else { from * transitions.states() + to }];
        }
        self.products.clear();
    }
}

/// Adds the products of one state's messages with those of `K` targets to `sums`, and returns `K`.
#[inline(always)]
fn add_entries<S: Simd, const K: usize>(
    simd: S,
    (forward, from): (&[Row], usize),
    (backward, target): (&[Row], impl Fn(usize) -> usize),
    states: usize,
    sums: &mut [f64],
) -> usize {
    let (mut totals, targets) =
        ([Lanes::splat(simd, 0.0); K], std::array::from_fn::<_, K, _>(target));
    for first in (0..forward.len()).step_by(states) {
        let x = forward[first + from].load(simd);
        for (total, target) in totals.iter_mut().zip(&targets) {
            *total = x.mul_add(backward[first + target].load(simd), *total);
        }
    }
    for (sum, total) in sums.iter_mut().zip(&totals) {
        *sum += total.sum();
    }
    K
}

fn best_sparse_sources(
    outputs: &[Vec<(usize, f64)>],
    targets: &[usize; LANES],
    scores: &[Row],
) -> Row {
    Row(std::array::from_fn(|lane| {
        let (mut best, mut found) = (MaxPlus::ZERO, 0);
        for &(source, weight) in &outputs[targets[lane]] {
            let score = scores[source].0[lane] + weight;
            if score > best {
                (best, found) = (score, source);
            }
        }
        found as f64
    }))
}
