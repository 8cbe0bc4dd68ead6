//! A transition matrix times sixteen messages.

use fearless_simd::prelude::*;

use super::groups::{Group, groups};
use crate::Transitions;
use crate::problem::Direction;
use crate::range::raise_weight;
use crate::reader::Form;
use crate::vector::{LANES, Lanes, Row, Vector, is_widest, prefetch};

/// Outputs computed together. With two vectors each, they and the inputs fit in 16 registers.
pub const TILE: usize = 6;

/// Sums of products for probabilities, or maxima of sums for Viterbi's logarithms.
pub trait Semiring {
    const FORM: Form;
    const ZERO: f64;
    const ONE: f64;

    fn times<S: Simd, V: SimdFloat<S>>(a: V, b: V) -> V;
    fn add_product<S: Simd, V: SimdFloat<S>>(total: V, a: V, b: V) -> V;

    #[inline(always)]
    fn add_lanes<S: Simd>(total: Lanes<S>, a: Lanes<S>, b: Lanes<S>) -> Lanes<S> {
        let ([t, u], [a, b], [x, y]) = (total.0, a.0, b.0);
        Vector([Self::add_product(t, a, x), Self::add_product(u, b, y)])
    }
}

pub struct SumProduct;

impl Semiring for SumProduct {
    const FORM: Form = Form::Scaled;
    const ZERO: f64 = 0.0;
    const ONE: f64 = 1.0;

    #[inline(always)]
    fn times<S: Simd, V: SimdFloat<S>>(a: V, b: V) -> V {
        a * b
    }

    #[inline(always)]
    fn add_product<S: Simd, V: SimdFloat<S>>(total: V, a: V, b: V) -> V {
        a.mul_add(b, total)
    }
}

pub struct MaxPlus;

impl Semiring for MaxPlus {
    const FORM: Form = Form::Logs;
    const ZERO: f64 = f64::NEG_INFINITY;
    const ONE: f64 = 0.0;

    #[inline(always)]
    fn times<S: Simd, V: SimdFloat<S>>(a: V, b: V) -> V {
        a + b
    }

    #[inline(always)]
    fn add_product<S: Simd, V: SimdFloat<S>>(total: V, a: V, b: V) -> V {
        total.max(a + b)
    }
}

/// A matrix laid out in the order in which its product reads it.
#[derive(Debug)]
pub enum Panels {
    Dense {
        /// The outputs in each tile.
        tiles: Vec<usize>,
        /// For each tile and input, the weight of each output.
        weights: Vec<f64>,
        /// 1, where the compiler cannot see it: see [`tile`].
        one: f64,
        /// For Viterbi's traceback: for each output, the weight of each input.
        by_output: Vec<f64>,
    },
    Sparse {
        /// For each output, its (input, weight) pairs.
        outputs: Vec<Vec<(usize, f64)>>,
        /// The same, if they have this faster form.
        groups: Option<Vec<Group>>,
    },
}

/// Whether visiting only the nonzeros is faster; each costs about 2.5 dense entries.
pub fn is_sparse(transitions: &Transitions) -> bool {
    5 * transitions.nonzeros() < 2 * transitions.states() * transitions.states()
}

impl Panels {
    pub fn of<R: Semiring>(transitions: &Transitions, direction: Direction) -> &Self {
        let cell = &transitions.operators.panels[direction as usize][R::FORM as usize];
        cell.get_or_init(|| Box::new(Self::new::<R>(transitions, direction)))
    }

    fn new<R: Semiring>(transitions: &Transitions, direction: Direction) -> Self {
        let (states, logs) = (transitions.states(), R::FORM == Form::Logs);
        let values = if logs { transitions.weights.logs() } else { transitions.weights.plain() };
        let prepare = |value| if logs { value } else { raise_weight(value) };
        if is_sparse(transitions) {
            let mut outputs = vec![Vec::new(); states];
            for ((from, to, _), &value) in transitions.entries().zip(values) {
                let (input, output) = direction.orient(from, to);
                outputs[output].push((input, prepare(value)));
            }
            return Self::Sparse { groups: groups(&outputs), outputs };
        }
        let matrix = transitions.spread(values, R::ZERO);
        let mut transposed = Vec::new();
        if logs || direction == Direction::Backward {
            transposed.resize(matrix.len(), 0.0);
            crate::transpose(&matrix, states, &mut transposed);
        }
        let by_input = if direction == Direction::Forward { &matrix } else { &transposed };
        let count = states.div_ceil(TILE);
        let tiles: Vec<_> = (0..count).map(|tile| (states + count - 1 - tile) / count).collect();
        let (mut weights, mut first) = (Vec::with_capacity(matrix.len()), 0);
        for &width in &tiles {
            for row in by_input.chunks_exact(states) {
                weights.extend(row[first..first + width].iter().map(|&value| prepare(value)));
            }
            first += width;
        }
        Self::Dense {
            tiles,
            weights,
            one: 1.0,
            by_output: if logs { transposed } else { Vec::new() },
        }
    }

    #[inline(always)]
    pub fn apply<S: Simd, R: Semiring>(
        &self,
        simd: S,
        input: &[Row],
        mut output: &mut [Row],
        mut upcoming: usize,
    ) {
        match self {
            Self::Dense { tiles, weights, one, .. } => {
                let mut weights = &weights[..];
                for &width in tiles {
                    let (panel, rows);
                    (panel, weights) = weights.split_at(width * input.len());
                    (rows, output) = output.split_at_mut(width);
                    if upcoming != 0 && input.len() > TILE {
                        for _ in 0..2 * width {
                            prefetch(std::ptr::without_provenance::<u8>(upcoming));
                            upcoming += 64;
                        }
                    }
                    let (input, place) = (input.iter(), std::convert::identity);
                    match width {
                        1 => tile::<S, R, 1>(simd, panel, Some(*one), input, rows, place),
                        2 => tile::<S, R, 2>(simd, panel, Some(*one), input, rows, place),
                        3 => tile::<S, R, 3>(simd, panel, Some(*one), input, rows, place),
                        4 => tile::<S, R, 4>(simd, panel, Some(*one), input, rows, place),
                        5 => tile::<S, R, 5>(simd, panel, Some(*one), input, rows, place),
                        _ => tile::<S, R, TILE>(simd, panel, Some(*one), input, rows, place),
                    }
                }
            }
            Self::Sparse { groups: Some(groups), .. } => {
                for group in groups {
                    group.apply::<S, R>(simd, input, output);
                }
            }
            Self::Sparse { outputs, .. } => {
                for (row, entries) in output.iter_mut().zip(outputs) {
                    let mut total = Lanes::splat(simd, R::ZERO);
                    if let &[(source, weight)] = &entries[..] {
                        row.store(R::add_lanes(
                            total,
                            input[source].load(simd),
                            total.same(weight),
                        ));
                        continue;
                    }
                    for &(source, weight) in entries {
                        total = R::add_lanes(total, input[source].load(simd), total.same(weight));
                    }
                    row.store(total);
                }
            }
        }
    }
}

/// Computes `T` outputs from some inputs, and stores the `k`th at `place(k)`.
///
/// Given `one`, Viterbi's sums are done as multiply-adds, with the same bits: on AMD's processors
/// plain sums would compete with the maxima for the same units, at half the speed.
#[inline(always)]
pub fn tile<'a, S: Simd, R: Semiring, const T: usize>(
    simd: S,
    panel: &[f64],
    one: Option<f64>,
    mut input: impl Iterator<Item = &'a Row> + Clone,
    output: &mut [Row],
    place: impl Fn(usize) -> usize,
) {
    let (panel, vector) = (panel.as_chunks::<T>().0, S::f64s::LEN);
    let Some(first) = input.next() else { return };
    for low in (0..LANES).step_by(2 * vector) {
        let (low, high) = (low..low + vector, low + vector..low + 2 * vector);
        macro_rules! pair {
            ($row:expr) => {
                [
                    S::f64s::from_slice(simd, &$row.0[low.clone()]),
                    S::f64s::from_slice(simd, &$row.0[high.clone()]),
                ]
            };
        }
        let mut totals = [pair!(first); T];
        for (total, &weight) in totals.iter_mut().zip(&panel[0]) {
            let weight = S::f64s::splat(simd, weight);
            *total = [R::times(total[0], weight), R::times(total[1], weight)];
        }
        for (weights, row) in panel[1..].iter().zip(input.clone()) {
            let [x, y] = pair!(row);
            for (total, &weight) in totals.iter_mut().zip(weights) {
                let weight = S::f64s::splat(simd, weight);
                *total = match one {
                    Some(one) if R::FORM == Form::Logs && is_widest(simd) => {
                        let one = S::f64s::splat(simd, one);
                        [total[0].max(x.mul_add(one, weight)), total[1].max(y.mul_add(one, weight))]
                    }
                    _ => [R::add_product(total[0], x, weight), R::add_product(total[1], y, weight)],
                };
            }
        }
        for (k, [x, y]) in totals.iter().enumerate() {
            let row = &mut output[place(k)];
            x.store_slice(&mut row.0[low.clone()]);
            y.store_slice(&mut row.0[high.clone()]);
        }
    }
}
