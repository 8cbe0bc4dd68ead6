//! A regression's M-step, first guess and derivatives.

use super::{LARGEST_LOG, Regression, RegressionKind};
use crate::Result;
use crate::emission::kind::Glimpse;
use crate::emission::local::{Floor, Local};
use crate::fit::{Repair, Rules, solve};
use crate::kernel::{LANES, Row, RowRule, Source};

/// The least count that a Poisson state is taken to have, so that an event is never impossible.
const FEWEST: f64 = 1e-10;

/// One state's sums: see [`Source::sums`].
struct Sums<'a> {
    /// The whole symmetric matrix.
    curvature: Vec<f64>,
    slopes: &'a [f64],
    last: f64,
}

impl Regression {
    fn sums_of<'a>(&self, sums: &'a [f64], state: usize) -> Sums<'a> {
        let (states, count, size) = (self.states(), self.kind.features(), self.products());
        let entry =
            |i: usize, j: usize| sums[state * size + i.max(j) * (i.max(j) + 1) / 2 + i.min(j)];
        Sums {
            curvature: (0..count * count).map(|at| entry(at / count, at % count)).collect(),
            slopes: &sums[states * size + state * count..][..count],
            last: sums[states * (size + count) + state],
        }
    }

    pub(super) fn estimate(
        &self,
        sums: &[f64],
        rules: &Rules,
        repairs: &mut Vec<Repair>,
    ) -> Result<Self> {
        let (mut centred, mut variances) = (self.centred.clone(), self.variances.clone());
        for (state, own) in centred.chunks_exact_mut(self.kind.features()).enumerate() {
            let sums = self.sums_of(sums, state);
            if sums.curvature[0] < 1e-200 {
                continue;
            }
            let step = match variances.get_mut(state) {
                None => self.rate_step(sums, rules),
                Some(variance) => {
                    let (step, fitted) = least_squares(sums);
                    *variance = fitted.max(rules.column(0).floor);
                    repairs.extend(
                        (fitted < *variance)
                            .then_some(Repair::FlooredVariance { state, column: 0 }),
                    );
                    step
                }
            };
            own.iter_mut().zip(step).for_each(|(coefficient, by)| *coefficient += by);
        }
        self.with(self.shifted(&centred, -1.0), variances)
    }

    /// First the intercept moves to where the counts add up, which scales the sums exactly. Then
    /// comes Newton's step. If that changes no log-rate by more than d, the curvature grows by at
    /// most e^d along it, so ln(1 + d) / d of it is sure to gain.
    fn rate_step(&self, Sums { mut curvature, slopes, last }: Sums, rules: &Rules) -> Vec<f64> {
        let ratio =
            (last.max(FEWEST) / curvature[0]).clamp((-LARGEST_LOG).exp(), LARGEST_LOG.exp());
        let slopes = slopes
            .iter()
            .zip(&curvature)
            .map(|(slope, expected)| slope + expected * (1.0 - ratio))
            .collect();
        curvature.iter_mut().for_each(|entry| *entry *= ratio);
        let mut step =
            usable_solution(curvature, slopes).unwrap_or(vec![0.0; self.kind.features()]);
        let (mut low, mut high) = (step[0], step[0]);
        for ((by, centre), column) in
            step[1..].iter().zip(self.centres()).zip(self.kind.first_regressor()..)
        {
            let ends = [rules.column(column).least, rules.column(column).greatest]
                .map(|end| by * (end - centre));
            (low, high) = (low + ends[0].min(ends[1]), high + ends[0].max(ends[1]));
        }
        let most = high.max(-low).max(1e-300);
        step.iter_mut().for_each(|by| *by *= if last > FEWEST { most.ln_1p() / most } else { 0.0 });
        step[0] += ratio.ln();
        step
    }

    /// One state that is fitted to the glimpse.
    pub(in crate::emission) fn blank(
        kind: RegressionKind,
        glimpse: &Glimpse,
        rules: &Rules,
    ) -> Result<Self> {
        let outlines = (1..kind.check()?.width()).map(|column| glimpse.outline(|row| row[column]));
        let (mut usual, spreads): (Vec<_>, Vec<_>) = outlines.unzip();
        if kind.exposure && usual[0] <= 0.0 {
            usual[0] = 1.0;
        }
        let (mut coefficients, (centre, spread)) =
            (vec![0.0; kind.features()], glimpse.outline(|row| row[0]));
        coefficients[0] = if kind.counts { 0.0 } else { centre };
        let variances = if kind.counts { Vec::new() } else { vec![spread * spread] };
        let spreads = spreads[usize::from(kind.exposure)..].to_vec();
        let mut family = Self { spreads, ..Self::new(kind, coefficients, variances, usual)? };

        let valid: Vec<_> = glimpse.rows().filter(|row| kind.objection(row).is_none()).collect();
        let lanes = |rows: &[&[f64]], column: usize| {
            Row(std::array::from_fn(|lane| rows.get(lane).map_or(f64::NAN, |row| row[column])))
        };
        let block: Vec<_> = valid
            .chunks(LANES)
            .flat_map(|rows| (0..kind.width()).map(move |column| lanes(rows, column)))
            .collect();
        let weights = vec![Row([1.0; LANES]); block.len() / kind.width()];
        for _ in 0..if valid.len() < 2 * kind.features() {
            0
        } else if kind.counts {
            8
        } else {
            1
        } {
            let mut sums = vec![0.0; family.sums()];
            family.accumulate(rules.engine.level, &block, &weights, &mut sums);
            family = family.estimate(&sums, rules, &mut Vec::new())?;
        }
        Ok(family)
    }

    pub(super) fn quadratic(&self, sums: &[f64], rules: &Rules) -> Local {
        let (states, count) = (self.states(), self.kind.features());
        let mut local = Local { slopes: self.derivatives(sums), ..Local::default() };
        // The sums are of the regressors less their centres.
        let centres: Vec<_> = [0.0].iter().chain(self.centres()).copied().collect();
        for state in 0..states {
            let (own, variance) = (self.sums_of(sums, state).curvature, self.variances.get(state));
            let place =
                |i: usize| if i == 0 { state } else { states + state * (count - 1) + i - 1 };
            for (i, j) in (0..count * count).map(|at| (at / count, at % count)) {
                let sum = own[i * count + j]
                    + centres[i] * own[j]
                    + centres[j] * (own[i] + centres[i] * own[0]);
                local.information.push((place(i), place(j), sum / variance.unwrap_or(&1.0)));
            }
            if let Some(variance) = variance {
                let (at, bounds) = (states * count + state, (rules.column(0).floor, f64::INFINITY));
                local.information.push((at, at, 0.5 * own[0] / variance / variance));
                local.floors.push(Floor { at, bounds, state, column: 0 });
            }
        }
        local
    }

    /// By the intercepts, the slopes and the variances.
    pub(super) fn derivatives(&self, sums: &[f64]) -> Vec<f64> {
        let (mut intercepts, mut slopes, mut spreads) = (Vec::new(), Vec::new(), Vec::new());
        for state in 0..self.states() {
            let (sums, variance) = (self.sums_of(sums, state), self.variances.get(state));
            let scale = variance.map_or(1.0, |variance| variance.recip());
            intercepts.push(scale * sums.slopes[0]);
            slopes.extend(
                sums.slopes[1..]
                    .iter()
                    .zip(self.centres())
                    .map(|(sum, centre)| scale * (sum + centre * sums.slopes[0])),
            );
            spreads.extend(variance.map(|_| 0.5 * scale * (scale * sums.last - sums.curvature[0])));
        }
        [intercepts, slopes, spreads].concat()
    }
}

/// The change in the coefficients, and the mean square of the residuals after it.
fn least_squares(Sums { curvature, slopes, last }: Sums) -> (Vec<f64>, f64) {
    let step = usable_solution(curvature.clone(), slopes.into()).unwrap_or(vec![0.0; slopes.len()]);
    let dot = |row: &[f64]| row.iter().zip(&step).map(|(a, b)| a * b).sum::<f64>();
    let bent: Vec<_> = curvature.chunks_exact(step.len()).map(dot).collect();
    let variance = ((last - dot(slopes)) + (dot(&bent) - dot(slopes))) / curvature[0];
    (step, variance.min(1e305))
}

/// The solution, unless it is so large that only rounding can have made it.
fn usable_solution(matrix: Vec<f64>, right: Vec<f64>) -> Option<Vec<f64>> {
    solve(matrix, right).filter(|step| step.iter().all(|by| by.abs() < 1e148))
}
