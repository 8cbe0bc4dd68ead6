//! Each state's distribution function as a polynomial on each of a few intervals. Many cost a
//! continued fraction, and a long series asks for them millions of times.

use std::f64::consts::PI;

/// The points of an interval at which a function is known: the extremes of a Chebyshev polynomial.
const NODES: usize = 12;
/// The most that the last two coefficients may come to.
const TOLERANCE: f64 = 1e-13;
/// With fewer uses than this, an interval does not repay its fit.
const FEWEST_USES: f64 = 4.0 * NODES as f64;

#[derive(Default)]
pub(super) struct Curve {
    /// Where each interval begins, in order.
    lows: Vec<f64>,
    intervals: Vec<Interval>,
    /// For each interval and state, the coefficients of Chebyshev's polynomials.
    series: Vec<[f64; NODES]>,
    /// How many intervals begin before each of some equal parts of the range, and the parts in a unit.
    guide: (Vec<usize>, f64),
}

struct Interval {
    high: f64,
    /// 2 over its length.
    scale: f64,
}

impl Curve {
    /// Covers the places where it will be used: `uses` times near each of the sorted `values`.
    pub fn new(cdf: &dyn Fn(usize, f64) -> f64, states: usize, values: &[f64], uses: f64) -> Self {
        let mut curve = Self::default();
        let (&[low, .., high], true) = (values, values.len() as f64 * uses >= 16.0 * FEWEST_USES)
        else {
            return curve;
        };
        let cosines: [_; 2 * NODES - 2] =
            std::array::from_fn(|at| (PI * at as f64 / (NODES - 1) as f64).cos());
        let mut pending = vec![(low, high, values)];
        while let Some((low, high, values)) = pending.pop() {
            let middle = low + 0.5 * (high - low);
            // The nodes of a very short interval would be rounded.
            if (values.len() as f64) * uses < FEWEST_USES
                || high - low <= 1e-9 * middle.abs() + 1e-300
            {
                continue;
            }
            let fit = |state| {
                fit(|t| cdf(state, (middle + 0.5 * (high - low) * t).clamp(low, high)), &cosines)
            };
            if let Some(series) = (0..states).map(fit).collect::<Option<Vec<_>>>() {
                curve.lows.push(low);
                curve.intervals.push(Interval { high, scale: 2.0 / (high - low) });
                curve.series.extend(series);
            } else if values.len() > 1 {
                let (lower, upper) = values.split_at(values.partition_point(|&x| x < middle));
                pending.extend([(middle, high, upper), (low, middle, lower)]);
            }
        }
        let parts = 8 * curve.lows.len();
        curve.guide.1 = curve.lows.first().map_or(0.0, |first| parts as f64 / (high - first));
        let before = |part| curve.lows.partition_point(|&low| curve.part(low) < part);
        curve.guide.0 = (0..parts + 2).map(before).collect();
        curve
    }

    #[inline]
    fn part(&self, value: f64) -> usize {
        ((value - self.lows[0]) * self.guide.1) as u32 as usize
    }

    /// The weighted sum of the states' functions, if an interval holds `value`.
    #[inline]
    pub fn mix(&self, weights: &[f64], value: f64) -> Option<f64> {
        self.lows.first()?;
        let &[first, end, ..] = self.guide.0.get(self.part(value)..)? else { return None };
        let at =
            (first + self.lows[first..end].partition_point(|&low| low <= value)).checked_sub(1)?;
        let interval = Some(&self.intervals[at]).filter(|interval| value <= interval.high)?;
        let (mut mixed, mut terms) = ([0.0; NODES], [1.0; NODES]);
        for (series, weight) in self.series[at * weights.len()..].iter().zip(weights) {
            (0..NODES).for_each(|k| mixed[k] += weight * series[k]);
        }
        terms[1] = (value - self.lows[at]) * interval.scale - 1.0;
        for half in 1..NODES / 2 {
            terms[2 * half] = 2.0 * terms[half] * terms[half] - 1.0;
            terms[2 * half + 1] = 2.0 * terms[half] * terms[half + 1] - terms[1];
        }
        let product = |k: usize| mixed[k] * terms[k];
        let [a, b] =
            [0, 1].map(|first| (0..NODES / 2).map(|k| product(2 * k + first)).sum::<f64>());
        Some(a + b)
    }
}

/// The series that agrees with `function` at the nodes from -1 to 1, if it has converged.
fn fit(function: impl Fn(f64) -> f64, cosines: &[f64; 2 * NODES - 2]) -> Option<[f64; NODES]> {
    let halved = |at: usize| if at == 0 || at == NODES - 1 { 0.5 } else { 1.0 };
    let values: [_; NODES] = std::array::from_fn(|node| halved(node) * function(cosines[node]));
    let series: [f64; NODES] = std::array::from_fn(|k| {
        let sum: f64 =
            (0..NODES).map(|node| values[node] * cosines[k * node % cosines.len()]).sum();
        sum * halved(k) * 2.0 / (NODES - 1) as f64
    });
    (series[NODES - 2].abs() + series[NODES - 1].abs() <= TOLERANCE).then_some(series)
}
