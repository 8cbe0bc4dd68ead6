//! The chain's part in a round, for a model that is not plain or has constraints.

use super::counts::{Counts, folded};
use super::priors::entry;
use super::report::IDLE_VISITS;
use super::step::{Round, Rules, normalise, weighted_logs};
use super::{Repair, stationary};
use crate::form::{Autoregression, Table};
use crate::{Dynamics, Emission, Hmm, Result, Statistics, Switching};

/// A covariate's whole effect on log-odds, against the square root of a probability.
const EFFECT_SCALE: f64 = 0.1;

impl Rules<'_> {
    /// Whether `model` is left to this file.
    pub(super) fn is_formed(&self, model: &Hmm) -> bool {
        !model.is_plain() || self.constraints.bind_entries()
    }

    pub(super) fn formed_round(&self, model: &Hmm) -> Result<Round> {
        let gather = |model: &Hmm| {
            let mut statistics = self.statistics(model)?;
            Ok((Counts::take(model, &mut statistics), statistics))
        };
        let (counts, statistics, recentred) = self.accurate(model, gather)?;
        let Statistics { log_likelihood, visits, emission: sums, .. } = statistics;
        let mut repairs = Vec::new();
        let emission = match model.form().dynamics {
            Dynamics::SwitchingMean(switching) if !self.frozen.emission => Autoregression::of(
                model.emission(),
            )
            .maximise(switching, &sums, self, &mut repairs)?,
            _ => self.emission(model, recentred, sums, &visits, &mut repairs)?,
        };
        // A repair to an arc's emission is told of the state that the arc leads to.
        repairs.iter_mut().for_each(|repair| repair.redirect(|arc| arc % model.states()));
        let visits = folded(&visits, model.states());
        repairs.extend(Repair::idle_states(&visits));
        let next = self.formed_chain(model, counts, emission, &visits, &mut repairs);
        repairs.sort_unstable();
        repairs.dedup();
        Ok(Round { log_likelihood, visits, next, repairs })
    }

    fn formed_chain(
        &self,
        model: &Hmm,
        Counts { mut start, table: mut counts, extra }: Counts,
        emission: Emission,
        visits: &[f64],
        repairs: &mut Vec<Repair>,
    ) -> Hmm {
        let (old, form) = (model.table(), model.form());
        self.add_to_start(model.start(), &mut start);
        for (state, row) in counts.rows().take(old.states).enumerate() {
            let chosen = old.row(state).iter().filter(|&&p| p > 0.0).count() > 1;
            let unseen = form.order() == 1 && row.iter().all(|&count| count == 0.0);
            if unseen && chosen && visits[state] >= IDLE_VISITS && !self.frozen.transitions {
                repairs.push(Repair::NeverLeft { state });
            }
        }
        let priors = self.prior_counts(&old);
        counts
            .cells
            .iter_mut()
            .zip(&priors.cells)
            .for_each(|(n, prior)| *n = (*n + prior).max(0.0));
        let (mut table, mut dynamics) = (old.clone(), form.dynamics.clone());
        if self.stationary {
            let entries = model.transitions().entries();
            let moves: Vec<_> = entries.map(|(from, to, _)| counts.row(from)[to]).collect();
            let found = (!self.frozen.transitions)
                .then(|| stationary::maximise(model.transitions(), &start, &moves));
            (start, table.cells) = match found.flatten() {
                Some((start, transitions)) => (start, transitions.to_dense()),
                None => (model.start().into(), old.cells),
            };
        } else {
            if self.frozen.start || !normalise(&mut start) {
                start.copy_from_slice(model.start());
            }
            if !self.frozen.transitions && form.covariates().is_empty() {
                table = self.constraints.likeliest(counts, &old).unwrap_or(old);
            }
        }
        match &mut dynamics {
            _ if self.frozen.transitions => {}
            Dynamics::Durations(stays) => *stays = stays.maximise(&extra, self.priors.smoothing),
            Dynamics::Covariates(covariates) => {
                covariates.improve(&mut table, &extra, &priors, self)
            }
            _ => {}
        }
        model.with_table(start, &table, emission, (form.prior, dynamics))
    }

    /// What the priors add to each count. A history takes those of its latest state.
    fn prior_counts(&self, old: &Table) -> Table {
        let (mut counts, states) = (old.zeroed(), old.states);
        for (history, (row, old)) in counts.rows_mut().zip(old.rows()).enumerate() {
            let share = self.priors.smoothing / old.iter().filter(|&&p| p > 0.0).count() as f64;
            let from = history % states;
            for to in (0..row.len()).filter(|&to| old[to] > 0.0) {
                let given = if to < states {
                    entry(&self.priors.transitions, from * states + to)
                } else {
                    0.0
                };
                row[to] = share + given + if to == from { self.priors.sticky } else { 0.0 };
            }
        }
        counts
    }

    /// The logarithm of the priors' density at all that follows the start, but for a constant.
    pub(super) fn formed_log_prior(&self, model: &Hmm) -> f64 {
        let table = model.table();
        let extra = match &model.form().dynamics {
            Dynamics::Durations(stays) => stays.log_prior(self.priors.smoothing),
            Dynamics::Covariates(covariates) => covariates.log_prior(self),
            _ => 0.0,
        };
        weighted_logs(&self.prior_counts(&table).cells, &table.cells) + extra
    }

    /// How many parameters say what follows the start.
    pub(super) fn moves_parameters(&self, model: &Hmm) -> usize {
        if !self.is_formed(model) {
            return model.transitions().nonzeros() - model.states();
        }
        let free = self.constraints.free_entries(&model.table());
        free + match &model.form().dynamics {
            Dynamics::Durations(stays) => stays.parameters(model.states()),
            Dynamics::Covariates(covariates) => free * covariates.names.len(),
            _ => 0,
        }
    }

    /// How many parameters the emission has.
    pub(super) fn emission_parameters(&self, model: &Hmm) -> usize {
        let (states, lags) = (model.states(), model.emission().width() - 1);
        match model.form().dynamics {
            Dynamics::SwitchingMean(Switching::Mean) => states + lags + 1,
            Dynamics::SwitchingMean(Switching::MeanAndVariance) => 2 * states + lags,
            _ => model
                .emission()
                .family()
                .free_parameters(self.frozen)
                .saturating_sub(self.pins.map_or(0, |pins| pins.spared)),
        }
    }

    /// The model like `near` whose chain has these [`coordinates`].
    pub(super) fn formed_at(&self, chain: &[f64], near: &Hmm, emission: Emission) -> Option<Hmm> {
        let squares = |roots: &[f64]| roots.iter().map(|root| root * root).collect::<Vec<_>>();
        let (mut table, mut dynamics) = (near.table(), near.form().dynamics.clone());
        let (start, rest) = chain.split_at(near.states());
        let (cells, extra) = rest.split_at(table.cells.len());
        let mut start = if self.frozen.start { near.start().into() } else { squares(start) };
        if !self.frozen.start {
            normalise(&mut start).then_some(())?;
        }
        if !self.frozen.transitions {
            table = self.constraints.likeliest(table.with_cells(squares(cells)), &table)?;
            match &mut dynamics {
                Dynamics::Durations(stays) => *stays = stays.at_coordinates(extra)?,
                Dynamics::Covariates(covariates) => {
                    let effects = extra.iter().zip(covariates.reaches(self).into_iter().cycle());
                    covariates.coefficients =
                        effects.map(|(effect, reach)| effect / (EFFECT_SCALE * reach)).collect();
                }
                _ => {}
            }
        }
        let model = near.with_table(start, &table, emission, (near.form().prior, dynamics));
        self.started(model).ok()
    }
}

/// The chain's parameters, in a form that suits extrapolation.
pub(super) fn coordinates(model: &Hmm, rules: &Rules) -> Vec<f64> {
    let mut coordinates = [model.start(), &model.table().cells].concat();
    coordinates.iter_mut().for_each(|p| *p = p.sqrt());
    match &model.form().dynamics {
        Dynamics::Durations(stays) => coordinates.extend(stays.coordinates(model.states())),
        Dynamics::Covariates(covariates) => {
            let slopes =
                covariates.coefficients.iter().zip(covariates.reaches(rules).into_iter().cycle());
            coordinates.extend(slopes.map(|(slope, reach)| slope * (EFFECT_SCALE * reach)));
        }
        _ => {}
    }
    coordinates
}
