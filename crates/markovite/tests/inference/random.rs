//! Seeded models and data.

use markovite::{Categorical, Covariance, Data, Emission, Gaussian, Hmm, Poisson, Transitions};
use rand::{Rng, SeedableRng};

pub struct Random(rand_pcg::Pcg64Mcg);

#[derive(Debug, Clone, Copy)]
pub enum Chain {
    Dense,
    /// Slow to forget.
    Sticky,
    Holes,
    Sparse,
    Banded,
    LeftToRight,
    Cycle,
    /// Two groups of states that never meet.
    Islands,
    /// Some transitions far below what scaled numbers can hold.
    Faint,
}

pub const CHAINS: [Chain; 9] = {
    use Chain::*;
    [Dense, Sticky, Holes, Sparse, Banded, LeftToRight, Cycle, Islands, Faint]
};

pub const FAMILIES: usize = 9;

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(SeedableRng::seed_from_u64(seed))
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        self.0.random_range(low..high)
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count)
    }

    pub fn values(&mut self, count: usize, low: f64, high: f64) -> Vec<f64> {
        (0..count).map(|_| self.between(low, high)).collect()
    }

    /// Rows that sum to 1, in proportion to a random number times `weight`.
    fn rows(
        &mut self,
        rows: usize,
        columns: usize,
        weight: impl Fn(usize, usize, f64) -> f64,
    ) -> Vec<f64> {
        let row = |i| {
            let row: Vec<_> = (0..columns)
                .map(|j| self.between(0.05, 1.0) * weight(i, j, self.between(0.0, 1.0)))
                .collect();
            let total: f64 = row.iter().sum();
            row.into_iter().map(move |weight| weight / total)
        };
        (0..rows).flat_map(row).collect()
    }

    pub fn transitions(&mut self, chain: Chain, n: usize) -> Vec<f64> {
        self.rows(n, n, |i, j, chance| match chain {
            Chain::Dense => 1.0,
            Chain::Sticky => 1.0 + f64::from(i == j) * 100.0 * n as f64,
            Chain::Holes => f64::from(i == j || chance < 0.7),
            Chain::Sparse => f64::from(j == (i + 1) % n || chance < 2.0 / n as f64),
            Chain::Banded => f64::from(i.abs_diff(j) <= 2),
            Chain::LeftToRight => f64::from(i == j) * 20.0 + f64::from(j == i + 1),
            Chain::Cycle => f64::from(j == (i + 1) % n),
            Chain::Islands => f64::from(i % 2 == j % 2),
            Chain::Faint => 1e-200f64.max(f64::from(i == j || chance < 0.3)),
        })
    }

    pub fn emission(&mut self, family: usize, n: usize) -> Emission {
        let width = [1, 1, 2, 3, 5, 9][self.below(6)];
        let gaussian = |random: &mut Self, spread: f64, covariance| {
            Gaussian::new(n, random.values(n * width, -spread, spread), covariance).unwrap().into()
        };
        match family {
            0 | 1 => {
                let symbols = [2, 3, 4, 11, 300][self.below(5)];
                let scarce = |j, chance| {
                    if j == 0 || chance > 0.3 { 1.0 } else { f64::from(chance < 0.1) * 1e-180 }
                };
                let probs =
                    self.rows(
                        n,
                        symbols,
                        |_, j, chance| if family == 0 { 1.0 } else { scarce(j, chance) },
                    );
                Categorical::new(n, &probs).unwrap().into()
            }
            2 | 3 => {
                let variances = Covariance::Diagonal(self.values(n * width, 0.3, 2.0));
                gaussian(self, if family == 2 { 2.0 } else { 40.0 }, variances)
            }
            4 => {
                let variances = Covariance::Spherical(self.values(n, 0.3, 2.0));
                gaussian(self, 1.0, variances)
            }
            5 => {
                let matrices = (0..n).flat_map(|_| self.positive_definite(width)).collect();
                gaussian(self, 1.0, Covariance::Full(matrices))
            }
            6 => {
                let matrix = Covariance::Tied(self.positive_definite(width));
                gaussian(self, 1.0, matrix)
            }
            _ => {
                let (low, high) = [(0.1, 20.0), (900.0, 1200.0), (1e9, 1.0001e9)]
                    [if family == 7 { 0 } else { 1 + self.below(2) }];
                Poisson::new(n, self.values(n * width, low, high)).unwrap().into()
            }
        }
    }

    fn positive_definite(&mut self, size: usize) -> Vec<f64> {
        let root = self.values(size * size, -1.0, 1.0);
        let entry = |i: usize, j: usize| {
            (0..size).map(|k| root[i * size + k] * root[j * size + k]).sum::<f64>()
        };
        (0..size * size)
            .map(|at| entry(at / size, at % size) + f64::from(at / size == at % size))
            .collect()
    }

    pub fn model(&mut self, chain: Chain, family: usize, n: usize) -> Hmm {
        let zeros = self.between(0.0, 1.5) - 0.7;
        let start = self.rows(1, n, |_, j, chance| f64::from(j == 0 || chance > zeros));
        let transitions = Transitions::new(n, &self.transitions(chain, n)).unwrap();
        Hmm::new(start, transitions, self.emission(family, n)).unwrap()
    }

    /// Observations from `model`, or from its emissions on another chain, which surprise it.
    pub fn observations(&mut self, model: &Hmm, lengths: &[usize], surprising: bool) -> Vec<f64> {
        let (n, seed) = (model.states(), self.0.random());
        if !surprising {
            return model.sample(lengths, seed).unwrap().values;
        }
        let transitions = Transitions::new(n, &self.transitions(Chain::Sticky, n)).unwrap();
        let other = Hmm::new(model.start().to_vec(), transitions, model.emission().clone());
        other.unwrap().sample(lengths, seed).unwrap().values
    }
}

pub fn data<'a>(values: &'a [f64], lengths: &[usize]) -> Data<'a> {
    let width = values.len() / lengths.iter().sum::<usize>();
    Data::new(values, width).unwrap().with_lengths(lengths).unwrap()
}

#[track_caller]
pub fn assert_near(found: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (at, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        let near = found == expected
            || (found - expected).abs() <= tolerance * expected.abs().clamp(1.0, f64::MAX);
        assert!(near, "{what}: entry {at} is {found}, not {expected}");
    }
}
