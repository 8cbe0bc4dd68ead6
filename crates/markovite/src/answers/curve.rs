//! Each state's distribution function as a polynomial on each of a few intervals. Many cost a
//! continued fraction, and a long series asks for them millions of times.

use std::f64::consts::PI;

use crate::kernel::{LANES, Level, Row, with_simd};

/// The points of an interval at which a function is known: the extremes of a Chebyshev polynomial.
const NODES: usize = LANES;
/// The most that the last two coefficients may come to.
const TOLERANCE: f64 = 1e-13;
/// With fewer uses than this, an interval does not repay its fit.
const FEWEST_USES: f64 = 4.0 * NODES as f64;

/// The bits of each lane's number.
const BITS: [Row; 4] = {
    let (mut bits, mut at) = ([Row::ZERO; 4], 0);
    while at < 4 * LANES {
        bits[at / LANES].0[at % LANES] = (((at % LANES) >> (at / LANES)) & 1) as f64;
        at += 1;
    }
    bits
};

#[derive(Default)]
pub(super) struct Curve {
    /// Where each interval begins, in order.
    lows: Vec<f64>,
    intervals: Vec<Interval>,
    /// For each interval and state, the coefficients, from the constant up.
    series: Vec<Row>,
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
    pub fn mix(&self, level: Level, weights: &[f64], value: f64) -> Option<f64> {
        self.lows.first()?;
        let &[first, end, ..] = self.guide.0.get(self.part(value)..)? else { return None };
        let at =
            (first + self.lows[first..end].partition_point(|&low| low <= value)).checked_sub(1)?;
        let interval = Some(&self.intervals[at]).filter(|interval| value <= interval.high)?;
        let (t, series) =
            ((value - self.lows[at]) * interval.scale - 1.0, &self.series[at * weights.len()..]);
        Some(with_simd!(level, simd => {
            let mut sum = Row::ZERO.load(simd);
            for (series, &weight) in series.iter().zip(weights) {
                sum = series.load(simd).mul_add(sum.same(weight), sum);
            }
            // Each lane is multiplied by the squares of t that make up its own power.
            let mut square = sum.same(t);
            for bit in &BITS {
                sum = bit.load(simd).gt(sum.same(0.0)).select(sum * square, sum);
                square = square * square;
            }
            sum.sum()
        }))
    }
}

/// The polynomial that agrees with `function` at the nodes from -1 to 1, if its Chebyshev series has converged.
fn fit(function: impl Fn(f64) -> f64, cosines: &[f64; 2 * NODES - 2]) -> Option<Row> {
    let halved = |at: usize| if at == 0 || at == NODES - 1 { 0.5 } else { 1.0 };
    let values: [_; NODES] = std::array::from_fn(|node| halved(node) * function(cosines[node]));
    let series: [f64; NODES] = std::array::from_fn(|k| {
        let sum: f64 =
            (0..NODES).map(|node| values[node] * cosines[k * node % cosines.len()]).sum();
        sum * halved(k) * 2.0 / (NODES - 1) as f64
    });
    (series[NODES - 2].abs() + series[NODES - 1].abs() <= TOLERANCE).then_some(())?;
    // The series falls far faster than these polynomials' coefficients grow, so no digits are lost.
    let (mut sum, mut own, mut before) = (Row::ZERO, [0.0; NODES], [0.0; NODES]);
    (own[0], before[1]) = (1.0, 1.0);
    for coefficient in series {
        sum.0.iter_mut().zip(own).for_each(|(sum, part)| *sum += coefficient * part);
        let next = |k: usize| k.checked_sub(1).map_or(0.0, |lower| 2.0 * own[lower]) - before[k];
        (own, before) = (std::array::from_fn(next), own);
    }
    Some(sum)
}
