//! A model's parameters as one list, and the exact gradient of the log-likelihood by them.
//!
//! By Fisher's identity that is the gradient of the expected complete log-likelihood, so one
//! E-step gives all of it.

use crate::fit::Counts;
use crate::form::{Autoregression, Layout, Table, targets};
use crate::{Covariates, Data, Durations, Dynamics, Engine, Hmm, Result, Switching, check};

/// One number of a model.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its array and its labels, such as `transitions[S0, S1]`.
    pub name: String,
    /// Its value.
    pub value: f64,
    /// The least and the greatest that it can be.
    pub bounds: (f64, f64),
    /// Set for a probability. Those with the same number sum to 1, so only the differences between
    /// their derivatives have a meaning.
    pub distribution: Option<usize>,
}

/// A list of parameters in the making.
#[derive(Default)]
struct List(Vec<Parameter>);

impl List {
    fn distribution(&mut self, entries: impl Iterator<Item = (String, f64)>) {
        let distribution = Some(self.0.len());
        self.0.extend(entries.map(|(name, value)| Parameter {
            name,
            value,
            bounds: (0.0, 1.0),
            distribution,
        }));
    }

    fn numbers(&mut self, key: &str, labels: &[String], values: &[f64], least: f64) {
        let bounds = (least, f64::INFINITY);
        self.0.extend(labels.iter().zip(values).map(|(label, &value)| Parameter {
            name: format!("{key}[{label}]"),
            value,
            bounds,
            distribution: None,
        }));
    }
}

impl Hmm {
    /// The start, each row of transitions with its end, the durations or coefficients, and the emission's
    /// parameters. Of a covariance matrix, only the lower triangle is listed.
    pub fn parameters(&self) -> Vec<Parameter> {
        let (names, table, mut list) = (self.state_names(), self.table(), List::default());
        list.distribution(
            names.iter().map(|name| format!("start[{name}]")).zip(self.start().iter().copied()),
        );
        let mut histories = names.to_vec();
        for (history, row) in table.rows().enumerate() {
            if history >= names.len() {
                let (older, latest) = (history / names.len() - 1, history % names.len());
                histories.push(format!("{} {}", histories[older], names[latest]));
            }
            let from = &histories[history];
            let cells = names.iter().map(|to| format!("transitions[{from}, {to}]"));
            list.distribution(cells.chain([format!("end[{from}]")]).zip(row.iter().copied()));
        }
        match &self.form().dynamics {
            Dynamics::Durations(Durations::Free { probs, longest }) => {
                for (name, row) in names.iter().zip(probs.chunks_exact(*longest)) {
                    let lengths = (1..).map(|steps| format!("durations.probs[{name}, {steps}]"));
                    list.distribution(lengths.zip(row.iter().copied()));
                }
            }
            Dynamics::Durations(Durations::Poisson { means, .. }) => {
                list.numbers("durations.means", &names, means, 1.0);
            }
            Dynamics::Durations(Durations::NegativeBinomial { means, shapes, .. }) => {
                list.numbers("durations.means", &names, means, 1.0);
                list.numbers("durations.shapes", &names, shapes, 0.0);
            }
            Dynamics::Covariates(covariates) => {
                for (at, from, to) in self.coefficients(covariates) {
                    let covariate = &covariates.names[at % covariates.names.len()];
                    let label = [format!("{}, {}, {covariate}", names[from], names[to])];
                    list.numbers(
                        "coefficients",
                        &label,
                        &covariates.coefficients[at..],
                        f64::NEG_INFINITY,
                    );
                }
            }
            Dynamics::SwitchingMean(switching) => {
                let own = Autoregression::of(self.emission());
                let lags: Vec<_> = (1..own.width()).map(|lag| format!("lag {lag}")).collect();
                let shared = ["all".into()];
                list.numbers("means", &names, &own.means, f64::NEG_INFINITY);
                list.numbers("slopes", &lags, &own.slopes, f64::NEG_INFINITY);
                list.numbers(
                    "variances",
                    if *switching == Switching::Mean { &shared } else { &names },
                    &own.variances,
                    0.0,
                );
                return list.0;
            }
            Dynamics::FirstOrder | Dynamics::Order(_) | Dynamics::Arcs => {}
        }
        let first = list.0.len();
        list.0.extend(self.emission_parameters().into_iter().map(|own| Parameter {
            name: own.name,
            value: own.value,
            bounds: own.bounds,
            distribution: own.distribution.map(|number| first + number),
        }));
        list.0
    }

    /// The model that has these values in place of those of [`Self::parameters`].
    pub fn with_values(&self, values: &[f64]) -> Result<Self> {
        check::length("values", values.len(), self.parameters().len())?;
        let model = self.at_values(values)?;
        let transitions = model.transitions().clone();
        model.with_parameters(model.start().into(), transitions, model.emission().clone())?;
        if model.is_plain() {
            crate::Transitions::new(
                model.states(),
                &values[model.states()..][..model.states().pow(2)],
            )?;
        }
        Ok(model)
    }

    /// Likewise, without checking the chain.
    pub(super) fn at_values(&self, mut values: &[f64]) -> Result<Self> {
        let mut take = |count: usize| values.split_off(..count).unwrap_or_default().to_vec();
        let (start, mut table, mut dynamics) =
            (take(self.states()), self.table(), self.form().dynamics.clone());
        table.cells = take(table.cells.len());
        match &mut dynamics {
            Dynamics::Durations(
                Durations::Free { probs: own, .. } | Durations::Poisson { means: own, .. },
            ) => {
                *own = take(own.len());
            }
            Dynamics::Durations(Durations::NegativeBinomial { means, shapes, .. }) => {
                (*means, *shapes) = (take(means.len()), take(shapes.len()));
            }
            Dynamics::Covariates(covariates) => {
                let places = self.coefficients(covariates);
                for (&(at, ..), value) in places.iter().zip(take(places.len())) {
                    covariates.coefficients[at] = value;
                }
            }
            Dynamics::SwitchingMean(_) => {
                let (means, slopes) = (take(self.states()), take(self.width() - 1));
                let variances = values.iter().copied().cycle().take(means.len()).collect();
                let emission = Autoregression { means, slopes, variances }.emission()?;
                return Ok(self.with_table(start, &table, emission, (false, dynamics)));
            }
            Dynamics::FirstOrder | Dynamics::Order(_) | Dynamics::Arcs => {}
        }
        Ok(self.with_table(
            start,
            &table,
            self.emission_with(values)?,
            (self.form().prior, dynamics),
        ))
    }

    /// The log-likelihood of `data`, and its derivative by each of [`Self::parameters`]. A
    /// probability or a rate of 0 is part of the model's structure, and has a derivative of 0.
    pub fn gradient(&self, data: &Data, engine: Engine) -> Result<(f64, Vec<f64>)> {
        let mut statistics = self.on(data)?.using(engine).statistics()?;
        let Counts { start, table: mut counts, extra } = Counts::take(self, &mut statistics);
        let own = match &self.form().dynamics {
            Dynamics::Durations(stays) => of_durations(stays, &extra),
            Dynamics::Covariates(covariates) => self.of_covariates(covariates, &extra, &mut counts),
            Dynamics::FirstOrder
            | Dynamics::Order(_)
            | Dynamics::Arcs
            | Dynamics::SwitchingMean(_) => Vec::new(),
        };
        let (start, moves) =
            (ratios(&start, self.start()), ratios(&counts.cells, &self.table().cells));
        let emission = match self.form().dynamics {
            Dynamics::SwitchingMean(switching) => {
                Autoregression::of(self.emission()).gradient(switching, &statistics.emission)
            }
            _ => self.emission_gradient(&statistics),
        };
        Ok((statistics.log_likelihood, [start, moves, own, emission].concat()))
    }

    /// The place of each coefficient that is a parameter, and its move.
    fn coefficients(&self, covariates: &Covariates) -> Vec<(usize, usize, usize)> {
        let (states, count, mut places) = (self.states(), covariates.names.len(), Vec::new());
        for (from, row) in self.table().rows().enumerate() {
            for to in targets(from, row).filter(|&to| row[to] > 0.0) {
                places
                    .extend(((from * states + to) * count..).take(count).map(|at| (at, from, to)));
            }
        }
        places
    }

    /// The derivatives by the coefficients. Each of `counts` becomes that by the logarithm of its
    /// transition: the moves, less those that were to be expected.
    fn of_covariates(&self, covariates: &Covariates, sums: &[f64], counts: &mut Table) -> Vec<f64> {
        let layout = Layout::new(self.states(), covariates.names.len());
        let mut slopes = Vec::new();
        for (from, (row, counts)) in self.table().rows().zip(counts.rows_mut()).enumerate() {
            let [moves, expected, _] =
                layout.parts().map(|part| &sums[from * layout.len()..][part]);
            let surplus = |at: usize| moves[at] - expected[at * layout.features];
            let mut total = 0.0;
            for (first, to) in (0..).step_by(layout.features).zip(targets(from, row)) {
                (counts[to], total) = (surplus(first), total + surplus(first));
                slopes.extend(
                    (first + 1..first + layout.features).filter(|_| row[to] > 0.0).map(surplus),
                );
            }
            let reference = (0..row.len()).find(|&to| targets(from, row).all(|other| other != to));
            counts[reference.unwrap_or(from)] = -total;
        }
        slopes
    }
}

fn ratios(counts: &[f64], probabilities: &[f64]) -> Vec<f64> {
    counts
        .iter()
        .zip(probabilities)
        .map(|(count, &p)| if p > 0.0 { count / p } else { 0.0 })
        .collect()
}

/// From the expected stays of each length in each state.
fn of_durations(stays: &Durations, counts: &[f64]) -> Vec<f64> {
    let (means, shapes) = match stays {
        Durations::Free { probs, .. } => return ratios(counts, probs),
        Durations::Poisson { means, .. } => (means, None),
        Durations::NegativeBinomial { means, shapes, .. } => (means, Some(shapes)),
    };
    let (mut by_mean, mut by_shape) = (Vec::new(), Vec::new());
    for (state, counts) in counts.chunks_exact(stays.longest()).enumerate() {
        let (excess, shape) =
            (means[state] - 1.0, shapes.map_or(f64::INFINITY, |shapes| shapes[state]));
        let (total, mut slopes, mut sums) = (counts.iter().sum::<f64>(), [0.0; 2], [0.0; 2]);
        // Each length is likelier than the last by a ratio, whose logarithms' slopes add up. The
        // normaliser's share makes each count enter as its surplus over what is expected.
        for ((count, p), extra) in counts.iter().zip(stays.probabilities(state)).zip(0..) {
            (0..2).for_each(|k| sums[k] += (count - total * p) * slopes[k]);
            slopes[0] += if excess > 0.0 { 1.0 / excess - 1.0 / (shape + excess) } else { 0.0 };
            slopes[1] += 1.0 / (shape + f64::from(extra)) - 1.0 / (shape + excess);
        }
        by_mean.push(sums[0]);
        by_shape.extend(shapes.map(|_| sums[1]));
    }
    [by_mean, by_shape].concat()
}
