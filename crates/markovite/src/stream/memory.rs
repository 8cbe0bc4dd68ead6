//! The earlier rows that a model's lags and lagged covariates read.

use crate::{Covariates, Hmm};

/// Where one column of a whole row comes from.
#[derive(Debug, Clone, Copy)]
struct Origin {
    /// Among the columns that are given.
    column: usize,
    steps_back: usize,
    /// Whether, at the first step, the present value stands in. Otherwise it is missing.
    stands_in: bool,
}

#[derive(Debug, Clone)]
pub struct Memory {
    origins: Vec<Origin>,
    /// The last rows as they were given, the newest first. Those before the first step are NaN.
    pub recent: Vec<f64>,
}

impl Memory {
    /// None if the model reads only the present row.
    pub fn new(model: &Hmm) -> Option<Self> {
        let kind = model.emission().kind();
        let (lags, given) = (kind.lags(), kind.without_lags((0..model.width()).collect()));
        let origin = |place: usize| {
            let lag = lags.iter().find(|lag| lag.column == place);
            let covariate = place
                .checked_sub(model.emission().width())
                .map(|at| &model.form().covariates()[at]);
            let stands_in = covariate.is_some_and(|name| Covariates::lagged(name).is_some());
            let source = lag.map_or(place, |lag| lag.source);
            Origin {
                column: given.partition_point(|&other| other < source),
                steps_back: lag.map_or(usize::from(stands_in), |lag| lag.steps),
                stands_in,
            }
        };
        let origins: Vec<_> = (0..model.width()).map(origin).collect();
        let depth =
            origins.iter().map(|origin| origin.steps_back).max().filter(|&depth| depth > 0)?;
        Some(Self { origins, recent: vec![f64::NAN; depth * given.len()] })
    }

    /// Writes the whole row for `observation`.
    pub fn complete(&self, observation: &[f64], is_first: bool, row: &mut [f64]) {
        for (value, origin) in row.iter_mut().zip(&self.origins) {
            *value = match origin.steps_back.checked_sub(1) {
                Some(_) if is_first && !origin.stands_in => f64::NAN,
                Some(back) if !is_first => self.recent[back * observation.len() + origin.column],
                _ => observation[origin.column],
            };
        }
    }

    pub fn remember(&mut self, observation: &[f64], is_first: bool) {
        if is_first {
            self.recent.fill(f64::NAN);
        }
        let older = self.recent.len() - observation.len();
        self.recent.copy_within(..older, observation.len());
        self.recent[..observation.len()].copy_from_slice(observation);
    }
}
