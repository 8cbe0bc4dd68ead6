//! Observations as points in a space without units, where near means alike: what starting values
//! are clustered from.

use rand::Rng;

use crate::kernel::{Level, with_simd};
use crate::sample::{Discrete, Generator};

const LLOYD_ROUNDS: usize = 4;
const POWER_ROUNDS: usize = 4;
/// The points for each cluster that the centres are found from.
const POINTS_EACH: usize = 48;

/// A point for each step, held a dimension at a time so that loops over steps use vectors.
#[derive(Clone)]
pub(crate) struct Points {
    values: Vec<f64>,
    len: usize,
}

impl Points {
    /// From `coordinate(dimension, step)`.
    pub fn new(dimensions: usize, len: usize, coordinate: impl Fn(usize, usize) -> f64) -> Self {
        let mut values = Vec::with_capacity(dimensions * len);
        for dimension in 0..dimensions {
            values.extend((0..len).map(|step| coordinate(dimension, step)));
        }
        Self { values, len }
    }

    /// The same steps, with the dimensions of all `parts`.
    pub fn joined(parts: impl Iterator<Item = Self>) -> Self {
        let join =
            |all: Self, part: Self| Self { values: [all.values, part.values].concat(), ..all };
        parts.reduce(join).unwrap_or(Self { values: Vec::new(), len: 1 })
    }

    fn dimensions(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.len)
    }

    fn dimensions_mut(&mut self) -> std::slice::ChunksExactMut<'_, f64> {
        self.values.chunks_exact_mut(self.len)
    }

    /// Centres each dimension on its median, in units of the median change from step to step,
    /// which neither outliers nor the distances between states inflate.
    pub fn standardised(mut self) -> Self {
        let median = |mut values: Vec<f64>| match values.len() {
            0 => 1.0,
            len => *values.select_nth_unstable_by(len / 2, f64::total_cmp).1,
        };
        let stride = (self.len / 256) | 1;
        for values in self.dimensions_mut() {
            let changes = values.windows(2).map(|pair| (pair[1] - pair[0]).abs());
            let unit = median(changes.filter(|&change| change > 0.0).step_by(stride).collect());
            let centre = median(values.iter().copied().step_by(stride).collect());
            values.iter_mut().for_each(|x| *x = ((*x - centre) / unit).clamp(-1e30, 1e30));
        }
        self
    }

    /// Each coordinate's size, in which states that differ only in spread are apart.
    pub fn magnitudes(mut self) -> Self {
        self.values.iter_mut().for_each(|x| *x = x.abs().sqrt());
        self
    }

    /// Sums over a window of 3^`passes` steps, in which sticky states that overlap are apart.
    pub fn smoothed(mut self, passes: u32) -> Self {
        let len = self.len;
        let mut padded = Vec::new();
        for values in self.dimensions_mut() {
            for reach in (0..passes).map(|pass| 3usize.pow(pass).min(len)) {
                padded.clear();
                for part in [&values[..reach], values, &values[len - reach..]] {
                    padded.extend_from_slice(part);
                }
                for ((x, before), after) in values.iter_mut().zip(&padded).zip(&padded[2 * reach..])
                {
                    *x += before + after;
                }
            }
        }
        self
    }

    /// Each point's deviation from the weighted mean, in units of the weighted spread.
    pub fn standardised_within(mut self, weights: &[f64]) -> Self {
        let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let mut variances = Vec::new();
        for values in self.dimensions_mut() {
            let mean = dot(values, weights, |x| x) / total;
            values.iter_mut().for_each(|x| *x -= mean);
            variances.push(dot(values, weights, |x| x * x) / total);
        }
        // A dimension that hardly varies, such as a rare symbol's, is mostly noise.
        let least = 0.3 * variances.iter().sum::<f64>() / variances.len() as f64 + 1e-30;
        for (values, variance) in self.dimensions_mut().zip(variances) {
            let scale = (variance + least).sqrt().recip();
            values.iter_mut().for_each(|x| *x *= scale);
        }
        self
    }

    pub fn weighted(mut self, weights: &[f64]) -> Self {
        for values in self.dimensions_mut() {
            values.iter_mut().zip(weights).for_each(|(x, weight)| *x *= weight);
        }
        self
    }

    /// Each step as the mean of the points that come after and before its symbol anywhere. Symbols
    /// of one state have the same neighbours, whether or not the state lasts.
    pub fn by_neighbours(&self, symbols: &[f64]) -> Self {
        // A rare symbol's few neighbours are mostly chance.
        const SHRINKAGE: f64 = 5.0;
        // Several symbols a step count as one, which a hash may now and then confuse with another.
        let code = |x: &f64| if x.is_nan() { 0 } else { *x as usize + 1 };
        let combined = |row: &[f64]| row.iter().map(code).reduce(|all, x| (all * 37 + x) % 4093);
        let symbols: Vec<_> =
            symbols.chunks(symbols.len() / self.len).filter_map(combined).collect();
        let mut counts = vec![SHRINKAGE; symbols.iter().max().map_or(0, |last| last + 1)];
        symbols.iter().for_each(|&symbol| counts[symbol] += 1.0);
        let mut values = Vec::with_capacity(2 * self.values.len());
        for dimension in self.dimensions() {
            let mean = dimension.iter().sum::<f64>() / self.len as f64;
            for (own, other) in [(0, 1), (1, 0)] {
                let mut sums = vec![0.0; counts.len()];
                for (&symbol, x) in symbols[own..].iter().zip(&dimension[other..]) {
                    sums[symbol] += x - mean;
                }
                sums.iter_mut().zip(&counts).for_each(|(sum, count)| *sum /= count);
                values.extend(symbols.iter().map(|&symbol| sums[symbol]));
            }
        }
        Self { values, len: self.len }
    }

    /// Each point's place along `direction`, scaled so that the places' squares sum to 1.
    fn project(&self, direction: &[f64]) -> Vec<f64> {
        let size = direction.iter().fold(f64::MIN_POSITIVE, |size, x| x.abs().max(size));
        let mut places = self.products(direction.iter().map(|x| x / size));
        let scale = dot(&places, &places, |x| x).max(f64::MIN_POSITIVE).sqrt().recip();
        places.iter_mut().for_each(|place| *place *= scale);
        places
    }

    fn products(&self, vector: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut products = vec![0.0; self.len];
        for (values, weight) in self.dimensions().zip(vector) {
            products.iter_mut().zip(values).for_each(|(product, x)| *product += weight * x);
        }
        products
    }

    /// The points' places along the direction that agrees best with `places`.
    fn follow(&self, places: &[f64]) -> Vec<f64> {
        self.project(
            &self.dimensions().map(|values| dot(values, places, |x| x)).collect::<Vec<_>>(),
        )
    }

    fn project_anywhere(&self, generator: &mut Generator) -> Vec<f64> {
        self.project(
            &self.dimensions().map(|_| generator.random::<f64>() - 0.5).collect::<Vec<_>>(),
        )
    }

    /// Each point's place along the direction, near enough, in which they spread most.
    pub fn principal_component(&self, generator: &mut Generator) -> Vec<f64> {
        (0..POWER_ROUNDS).fold(self.project_anywhere(generator), |places, _| self.follow(&places))
    }

    /// Each step's place along the directions, here and in `other`, that vary most together.
    pub fn shared_component(&self, other: &Self, generator: &mut Generator) -> Vec<f64> {
        let start = self.project_anywhere(generator);
        let mut places =
            (0..POWER_ROUNDS).fold(start, |places, _| self.follow(&other.follow(&places)));
        let theirs = other.follow(&places);
        places.iter_mut().zip(theirs).for_each(|(place, theirs)| *place += 0.5 * theirs);
        places
    }

    /// How much nearer each point is to an outlying one than to the origin.
    pub fn nearness_to_an_outlier(&self, generator: &mut Generator) -> Vec<f64> {
        let mut squares = vec![1e-30; self.len];
        for values in self.dimensions() {
            squares.iter_mut().zip(values).for_each(|(square, x)| *square += x * x);
        }
        let step =
            Discrete::new(squares.iter().map(|square| square.min(1e70).powi(4))).draw(generator);
        let mut products = self.products(self.dimensions().map(|values| values[step]));
        products.iter_mut().for_each(|product| *product -= 0.5 * squares[step]);
        products
    }

    /// Each point's cluster, by k-means from a k-means++ start.
    pub fn cluster(&self, clusters: usize, level: Level, generator: &mut Generator) -> Vec<usize> {
        let dimensions = self.dimensions().len();
        let count = self.len.min(POINTS_EACH * clusters.max(4));
        // One from each stretch, at random, so that periodic data does not hide a cluster.
        let stretch = |index: usize| index * self.len / count..(index + 1) * self.len / count;
        let steps: Vec<_> =
            (0..count).map(|index| generator.random_range(stretch(index))).collect();
        let few = Self::new(dimensions, count, |dimension, at| {
            self.values[dimension * self.len + steps[at]]
        });

        let mut centres = Vec::with_capacity(clusters * dimensions);
        let mut nearest = Nearest::new(count);
        for cluster in 0..clusters {
            let chosen = if cluster > 0 && nearest.distances.iter().sum::<f64>().is_normal() {
                Discrete::new(nearest.distances.iter().copied()).draw(generator)
            } else {
                generator.random_range(0..count)
            };
            centres.extend(few.dimensions().map(|values| values[chosen]));
            nearest.offer(level, &few, cluster, &centres[cluster * dimensions..]);
        }
        for round in 1..=LLOYD_ROUNDS {
            let mut sizes = vec![0.0; clusters];
            nearest.labels.iter().for_each(|&label| sizes[label] += 1.0);
            for (centre, &size) in centres.chunks_exact_mut(dimensions).zip(&sizes) {
                if size > 0.0 {
                    centre.fill(0.0);
                }
            }
            sizes.iter_mut().for_each(|size: &mut f64| *size = size.recip());
            for (at, &label) in nearest.labels.iter().enumerate() {
                for (sum, values) in centres[label * dimensions..].iter_mut().zip(few.dimensions())
                {
                    *sum += values[at] * sizes[label];
                }
            }
            let points = if round < LLOYD_ROUNDS { &few } else { self };
            nearest = Nearest::new(points.len);
            for (cluster, centre) in centres.chunks_exact(dimensions).enumerate() {
                nearest.offer(level, points, cluster, centre);
            }
        }
        nearest.labels
    }
}

/// Each point's nearest centre so far.
struct Nearest {
    labels: Vec<usize>,
    distances: Vec<f64>,
}

impl Nearest {
    fn new(len: usize) -> Self {
        Self { labels: vec![0; len], distances: vec![f64::INFINITY; len] }
    }

    fn offer(&mut self, level: Level, points: &Points, cluster: usize, centre: &[f64]) {
        const RUN: usize = 128;
        with_simd!(level, _simd => {
            let runs = self.labels.chunks_mut(RUN).zip(self.distances.chunks_mut(RUN));
            for (run, (labels, distances)) in runs.enumerate() {
                let mut sums = [0.0; RUN];
                for (values, middle) in points.dimensions().zip(centre) {
                    for (sum, x) in sums.iter_mut().zip(&values[run * RUN..]) {
                        *sum += (x - middle) * (x - middle);
                    }
                }
                for ((label, distance), &sum) in labels.iter_mut().zip(distances).zip(&sums) {
                    (*label, *distance) = if sum < *distance { (cluster, sum) } else { (*label, *distance) };
                }
            }
        });
    }
}

/// The sum of `term` of each value times its weight, in running sums that may share a vector.
fn dot(values: &[f64], weights: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let ((groups, rest), (weight_groups, weight_rest)) =
        (values.as_chunks::<8>(), weights.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (group, weights) in groups.iter().zip(weight_groups) {
        (0..8).for_each(|k| sums[k] += term(group[k]) * weights[k]);
    }
    sums.into_iter().chain(rest.iter().zip(weight_rest).map(|(&x, weight)| term(x) * weight)).sum()
}
