//! A sparse matrix whose outputs come in groups that read the same inputs, as those of a chain over
//! tuples of states do. Each group is a small dense product, or less where its weights repeat.

use fearless_simd::Simd;

use super::panels::{Semiring, TILE, tile};
use crate::vector::{Lanes, Row};

/// For each output, its (input, weight) pairs.
pub type Entries = [Vec<(usize, f64)>];

#[derive(Debug)]
pub struct Group {
    inputs: Vec<usize>,
    outputs: Vec<usize>,
    weights: Vec<f64>,
    kind: Kind,
    /// 1, where the compiler cannot see it: see [`tile`].
    one: f64,
}

#[derive(Debug, Clone, Copy)]
enum Kind {
    /// The weights are laid out tile by tile. The last output is repeated if their number is odd.
    Tiles,
    /// A weight for each input, which all outputs share.
    ByInput,
    /// A weight for each output, which all inputs share.
    ByOutput,
}

/// The groups, unless they are too small to be worth it.
pub fn groups(entries: &Entries) -> Option<Vec<Group>> {
    let inputs = |output: usize| entries[output].iter().map(|&(input, _)| input);
    let (mut members, mut latest) = (Vec::<Vec<usize>>::new(), vec![usize::MAX; entries.len() + 1]);
    for output in 0..entries.len() {
        let candidate = &mut latest[inputs(output).next().unwrap_or(entries.len())];
        match members.get_mut(*candidate).filter(|group| inputs(group[0]).eq(inputs(output))) {
            Some(group) => group.push(output),
            None => {
                *candidate = members.len();
                members.push(vec![output]);
            }
        }
    }
    let nonzeros: usize = entries.iter().map(Vec::len).sum();
    let worthwhile = 2 * members.len() < entries.len() && nonzeros >= 8 * members.len();
    worthwhile.then(|| members.into_iter().map(|outputs| Group::new(entries, outputs)).collect())
}

impl Group {
    fn new(entries: &Entries, mut outputs: Vec<usize>) -> Self {
        let first = &entries[outputs[0]];
        let (inputs, shared): (Vec<_>, Vec<_>) = first.iter().copied().unzip();
        let is_level =
            |&output: &usize| entries[output].iter().all(|e| e.1 == entries[output][0].1);
        let (kind, weights) = if outputs.iter().all(|&output| entries[output] == *first) {
            (Kind::ByInput, shared)
        } else if outputs.iter().all(is_level) {
            (Kind::ByOutput, outputs.iter().map(|&output| entries[output][0].1).collect())
        } else {
            outputs.resize(outputs.len().next_multiple_of(2), outputs[outputs.len() - 1]);
            let mut weights = Vec::with_capacity(inputs.len() * outputs.len());
            for tile in outputs.chunks(TILE) {
                let of_input = |at: usize| tile.iter().map(move |&output| entries[output][at].1);
                weights.extend((0..inputs.len()).flat_map(of_input));
            }
            (Kind::Tiles, weights)
        };
        Self { inputs, outputs, weights, kind, one: 1.0 }
    }

    #[inline(always)]
    pub fn apply<S: Simd, R: Semiring>(&self, simd: S, input: &[Row], output: &mut [Row]) {
        let zero = Lanes::splat(simd, R::ZERO);
        let mut total = zero;
        match self.kind {
            Kind::Tiles => {
                let panels = self.weights.chunks(TILE * self.inputs.len());
                for (places, panel) in self.outputs.chunks(TILE).zip(panels) {
                    let rows = self.inputs.iter().map(|&source| &input[source]);
                    let (one, place) = (Some(self.one), |k| places[k]);
                    match places.len() {
                        2 => tile::<S, R, 2>(simd, panel, one, rows, output, place),
                        4 => tile::<S, R, 4>(simd, panel, one, rows, output, place),
                        _ => tile::<S, R, TILE>(simd, panel, one, rows, output, place),
                    }
                }
            }
            Kind::ByInput => {
                for (&source, &weight) in self.inputs.iter().zip(&self.weights) {
                    total = R::add_lanes(total, input[source].load(simd), zero.same(weight));
                }
                for &target in &self.outputs {
                    output[target].store(total);
                }
            }
            Kind::ByOutput => {
                for &source in &self.inputs {
                    total = R::add_lanes(total, input[source].load(simd), zero.same(R::ONE));
                }
                for (&target, &weight) in self.outputs.iter().zip(&self.weights) {
                    output[target].store(R::add_lanes(zero, total, zero.same(weight)));
                }
            }
        }
    }
}
