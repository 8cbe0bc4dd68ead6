//! One column's forecast: at each row, a mixture of the states' distributions.

use std::f64::consts::{PI, TAU};
use std::sync::LazyLock;

use super::distribution::Distribution;
use super::normal::{self, Component};
use super::{ForecastOptions, quantile};
use crate::emission::Normal;
use crate::kernel::{Block, LANES, Row, exponentiate};
use crate::{ColumnKind, Data, Emission};

/// The rows that one thread takes at a time.
const TASK_ROWS: usize = 1024;
/// The points over which the mean cosine of an angle is summed.
const ARCS: usize = 2048;
/// About how often the search for a quantile asks for the distribution function.
const USES_EACH: usize = 8;
/// The points that stand for where it asks.
const PLACES: usize = 256;

static COSINES: LazyLock<Vec<f64>> =
    LazyLock::new(|| (0..ARCS).map(|at| (TAU * at as f64 / ARCS as f64).cos()).collect());

pub(super) struct Ahead<'a> {
    pub emission: &'a Emission,
    pub data: &'a Data<'a>,
    pub options: &'a ForecastOptions,
    /// Rows x the emission's states.
    pub weights: &'a [f64],
    pub column: usize,
    pub kind: ColumnKind,
    pub normals: Option<Vec<Normal>>,
}

impl Ahead<'_> {
    pub fn fill(&self, table: &mut [f64]) {
        let (states, steps) = (self.emission.states(), self.options.steps);
        let size = table.len() / (self.weights.len() / states);
        if let Some(normals) = &self.normals {
            return self.fill_normal(normals, table);
        }
        let (part, columns) = self.emission.part(self.column);
        let amount = |row: &[f64]| part.family().cdf_amount(&row[columns.clone()]);
        let first = self.last_row(0);
        let alone = |row: &[f64]| Vec::from_iter((0..states).map(|state| self.alone(state, row)));
        let usual = alone(&first);
        let distribution = self.distribution(&usual, &first);
        let tasks = table.chunks_mut(TASK_ROWS * size).zip(self.weights.chunks(TASK_ROWS * states));
        self.options.engine.for_each(tasks.enumerate(), |(task, (table, weights))| {
            let (mut given, mut own) = (first.clone(), usual.clone());
            for (at, (out, weights)) in
                table.chunks_exact_mut(size).zip(weights.chunks_exact(states)).enumerate()
            {
                let row = task * TASK_ROWS + at;
                if !distribution.is_constant && (at == 0 || row.is_multiple_of(steps)) {
                    let before = std::mem::replace(&mut given, self.last_row(row / steps));
                    if amount(&given).is_none() || amount(&given) != amount(&before) {
                        own = alone(&given);
                    }
                }
                self.mix(weights, &own, |value| distribution.at_most(weights, value, &given), out);
            }
        });
    }

    /// Sixteen rows at a time.
    fn fill_normal(&self, normals: &[Normal], table: &mut [f64]) {
        let (states, levels, engine) =
            (normals.len(), &self.options.quantiles, self.options.engine);
        let (size, mut standard) =
            (1 + levels.len(), Vec::from_iter(levels.iter().map(|level| level.max(1e-280))));
        normal::quantiles(engine.level, &mut standard);
        let tasks = table.chunks_mut(TASK_ROWS * size).zip(self.weights.chunks(TASK_ROWS * states));
        engine.for_each(tasks.enumerate(), |(task, (table, weights))| {
            let blank = |normal: &Normal| Component {
                weights: Row::ZERO,
                means: Row([normal.level; LANES]),
                deviation: normal.deviation,
            };
            let mut parts: Vec<_> = normals.iter().map(blank).collect();
            let groups = table.chunks_mut(LANES * size).zip(weights.chunks(LANES * states));
            for ((table, weights), first) in groups.zip((task * TASK_ROWS..).step_by(LANES)) {
                for (lane, (out, weights)) in
                    table.chunks_exact_mut(size).zip(weights.chunks_exact(states)).enumerate()
                {
                    let given = (!normals[0].terms.is_empty())
                        .then(|| self.last_row((first + lane) / self.options.steps));
                    for (state, (part, &weight)) in parts.iter_mut().zip(weights).enumerate() {
                        if let Some(given) = &given {
                            part.means.0[lane] = self.emission.mean(state, self.column, given);
                        }
                        part.weights.0[lane] = weight;
                        out[0] += weight * part.means.0[lane];
                    }
                }
                for (at, (&level, &standard)) in (1..).zip(levels.iter().zip(&standard)) {
                    let found = normal::mixture_quantiles(engine.level, &parts, level, standard);
                    table[at..].iter_mut().step_by(size).zip(found.0).for_each(|(out, x)| *out = x);
                }
            }
        });
    }

    fn last_row(&self, sequence: usize) -> Vec<f64> {
        let mut row = vec![0.0; self.emission.width()];
        self.data.read_rows(self.data.sequence(sequence).end - 1, &mut row);
        row
    }

    /// It will be asked about the range of the states' own quantiles.
    fn distribution(&self, alone: &[Vec<f64>], given: &[f64]) -> Distribution<'_> {
        let levels =
            if self.kind == ColumnKind::Symbols { 0 } else { self.options.quantiles.len() };
        let quantiles = alone.iter().flat_map(|own| &own[1..=levels]);
        let (low, high) =
            quantiles.fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
        let mut rows = given.repeat(if low <= high { PLACES } else { 0 });
        for (at, row) in rows.chunks_exact_mut(given.len()).enumerate() {
            row[self.column] = low + (high - low) * (at as f64 / (PLACES - 1) as f64);
        }
        let uses = self.weights.len() / alone.len() * levels * USES_EACH;
        Distribution::new(
            self.emission,
            self.column,
            &rows,
            uses as f64 / PLACES as f64,
            self.options.engine.level,
        )
    }

    /// One state's own row of the forecast. For angles, the length of the mean vector follows.
    fn alone(&self, state: usize, given: &[f64]) -> Vec<f64> {
        if let (Emission::Categorical(family), _) = self.emission.part(self.column) {
            return family.of_state(state).collect();
        }
        let cdf = |value: f64| self.emission.cdf(state, self.column, value, given);
        let (mean, levels) =
            (self.emission.mean(state, self.column, given), &self.options.quantiles);
        if cdf(mean).is_nan() {
            return vec![f64::NAN; levels.len() + 2];
        }
        let quantile =
            |&level: &f64| quantile::around(cdf, level, mean, self.kind == ColumnKind::Counts);
        let length = (self.kind == ColumnKind::Angles).then(|| self.mean_cosine(state, mean));
        [mean].into_iter().chain(levels.iter().map(quantile)).chain(length).collect()
    }

    /// Of an angle's distance from `mean`.
    fn mean_cosine(&self, state: usize, mean: f64) -> f64 {
        let (family, level) =
            (self.emission.part(self.column).0.family(), self.options.engine.level);
        let angle = |at: usize| (mean + TAU * at as f64 / ARCS as f64 + PI).rem_euclid(TAU) - PI;
        let angles = Vec::from_iter(
            (0..ARCS).step_by(LANES).map(|at| Row(std::array::from_fn(|lane| angle(at + lane)))),
        );
        let (mut logs, mut offsets) =
            (vec![Row::ZERO; angles.len() * family.states()], angles.clone());
        family.logs(
            level,
            &mut Block { observations: &angles, likelihoods: &mut logs, offsets: &mut offsets },
        );
        let own = logs.iter().skip(state).step_by(family.states()).zip(&offsets);
        let mut densities: Vec<_> = own
            .flat_map(|(logs, offsets)| logs.0.iter().zip(offsets.0).map(|(a, b)| a + b))
            .collect();
        exponentiate(level, &mut densities);
        COSINES.iter().zip(&densities).map(|(cosine, density)| cosine * density).sum::<f64>()
            / densities.iter().sum::<f64>()
    }

    fn mix(&self, weights: &[f64], alone: &[Vec<f64>], cdf: impl Fn(f64) -> f64, out: &mut [f64]) {
        let possible = || weights.iter().zip(alone).filter(|(weight, _)| **weight > 0.0);
        let average =
            |of: &dyn Fn(&[f64]) -> f64| possible().map(|(w, own)| w * of(own)).sum::<f64>();
        if self.kind == ColumnKind::Symbols {
            for (weight, own) in possible() {
                out.iter_mut().zip(own).for_each(|(sum, p)| *sum += weight * p);
            }
            return;
        }
        let length = out.len();
        out[0] = match self.kind {
            ColumnKind::Angles => average(&|own| own[length] * own[0].sin())
                .atan2(average(&|own| own[length] * own[0].cos())),
            _ => average(&|own| own[0]),
        };
        for (at, &level) in (1..).zip(&self.options.quantiles) {
            // A mixture's quantile lies among those of its parts.
            let parts = || possible().map(|(_, own)| own[at]);
            let bounds = (parts().fold(f64::MAX, f64::min), parts().fold(f64::MIN, f64::max));
            out[at] = quantile::between(&cdf, level, bounds, self.kind == ColumnKind::Counts);
        }
    }
}
