//! Variational Bayes: a posterior over the parameters, in place of one estimate of them.
//!
//! A round is Baum-Welch's with two changes. The E-step weighs each event by exp E[ln p], which
//! sums to less than 1, and the M-step adds the counts to conjugate priors. Rounds raise a lower
//! bound on the log-evidence, and a state that does not pay for its parameters falls idle.

mod dirichlet;
mod normal_wishart;
mod prune;

pub use self::dirichlet::Dirichlets;
pub(crate) use self::normal_wishart::NormalWishart;
pub(super) use self::prune::start;
use super::priors::entry;
use super::step::{Round, Rules};
use super::{Frozen, Priors, Repair};
use crate::{Categorical, Emission, Error, Hmm, Result, Statistics};

/// What a variational fit believes of the parameters. The fitted model holds their means, and
/// for a covariance the inverse of the mean precision.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Posterior {
    /// A lower bound on the logarithm of the evidence, P(data).
    pub lower_bound: f64,
    /// The concentrations of the start's Dirichlet distribution.
    pub start: Vec<f64>,
    /// Those of each row of transitions: states x states.
    pub transitions: Vec<f64>,
    /// Those of each state's symbols: states x symbols. Empty for a Gaussian.
    pub symbols: Vec<f64>,
    /// How many observations each state's mean is worth. Empty for symbols.
    pub means_weight: Vec<f64>,
    /// The degrees of freedom of each state's Wishart distribution. Empty for symbols.
    pub scatter_weight: Vec<f64>,
}

impl Posterior {
    /// Follows its states to where [`Hmm::reordered`] puts them.
    pub(crate) fn renumber(&mut self, order: &[usize]) {
        let reorder = |table: &mut [f64]| {
            let (old, width) = (table.to_vec(), table.len() / order.len());
            for (at, value) in table.iter_mut().enumerate() {
                *value = old[order[at / width] * width + at % width];
            }
        };
        self.transitions.chunks_exact_mut(order.len()).for_each(reorder);
        let Self { start, transitions, symbols, means_weight, scatter_weight, .. } = self;
        for table in [start, transitions, symbols, means_weight, scatter_weight] {
            reorder(table);
        }
    }
}

/// The priors and the posteriors during a fit.
#[derive(Clone)]
pub(crate) struct Beliefs {
    pub start: Dirichlets,
    pub moves: Dirichlets,
    pub emission: EmissionBeliefs,
    lower_bound: f64,
}

#[derive(Clone)]
pub(crate) enum EmissionBeliefs {
    /// Laid out like the family's sums, with a row for each symbol.
    Symbols(Dirichlets),
    Normal(Box<NormalWishart>),
}

impl EmissionBeliefs {
    /// Sets the posterior from an E-step under `old`, and returns the family of its means.
    pub fn learn(
        &mut self,
        old: &Emission,
        sums: Vec<f64>,
        visits: &[f64],
        rules: &Rules,
        repairs: &mut Vec<Repair>,
    ) -> Result<Emission> {
        match (self, old) {
            _ if rules.frozen.emission => Ok(old.clone()),
            (Self::Symbols(symbols), Emission::Categorical(family)) => {
                Ok(with_table(family, symbols.learn(&sums), rules))
            }
            (Self::Normal(normal), _) => normal.learn(old, sums, visits, rules, repairs),
            _ => unreachable!("a fit keeps its family"),
        }
    }
}

impl Beliefs {
    pub fn of(start: Dirichlets, moves: Dirichlets, emission: EmissionBeliefs) -> Self {
        Self { start, moves, emission, lower_bound: f64::NEG_INFINITY }
    }

    /// The posterior that `model`'s account of the data leads to, and the model of its means.
    fn new(model: &Hmm, rules: &Rules) -> Result<(Self, Hmm)> {
        model.require_plain("a variational fit")?;
        if rules.stationary || rules.frozen != Frozen::default() || rules.is_formed(model) {
            let cause = "it estimates every parameter, with a free start and nothing fixed or tied";
            return Err(Error::invalid("variational", cause));
        }
        // An ordinary round brings starting values to the scale that the default priors take.
        let model = Rules { priors: &Priors::weak(), ..*rules }.round(model)?.next;
        let statistics = rules.statistics(&model)?;
        let (states, priors) = (model.states(), rules.priors);
        let start = model.start().iter().enumerate();
        let start = start.map(|(state, &p)| (0, (p > 0.0).then(|| entry(&priors.start, state))));
        let moves = model.transitions().entries().map(|(from, to, _)| {
            let sticky = if from == to { priors.sticky } else { 0.0 };
            (from, Some(sticky + entry(&priors.transitions, from * states + to)))
        });
        let emission = match model.emission() {
            Emission::Categorical(family) => {
                let (probs, symbols) = (family.probs(), family.symbols());
                let entries = (0..probs.len()).map(|at| {
                    let (state, place) = (at % states, at % states * symbols + at / states);
                    (state, (probs[place] > 0.0).then(|| entry(&priors.symbols, place)))
                });
                EmissionBeliefs::Symbols(Dirichlets::new("symbols", states, entries)?)
            }
            Emission::Gaussian(family) => {
                let beliefs = NormalWishart::new(family, &statistics.visits, rules.priors)?;
                EmissionBeliefs::Normal(Box::new(beliefs))
            }
            other => {
                let cause =
                    format!("it takes categorical or Gaussian emissions, not {}", other.kind());
                return Err(Error::invalid("variational", cause));
            }
        };
        let start = Dirichlets::new("start", 1, start)?;
        let mut beliefs = Self::of(start, Dirichlets::new("transitions", states, moves)?, emission);
        let next = beliefs.learn(&model, statistics, rules)?.next;
        Ok((beliefs, next))
    }

    /// One round from `model`, which holds these beliefs' means. Its score is the lower bound.
    pub fn round(&mut self, model: &Hmm, rules: &Rules) -> Result<Round> {
        let (statistics, divergence) = self.expect(model, rules)?;
        self.lower_bound = statistics.log_likelihood - divergence;
        self.learn(model, statistics, rules)
    }

    /// The E-step, and the divergence of the posterior from the prior.
    pub fn expect(&self, model: &Hmm, rules: &Rules) -> Result<(Statistics, f64)> {
        let (mut start, start_cost) = self.start.weights_and_divergence();
        let (mut moves, moves_cost) = self.moves.weights_and_divergence();
        let (emission, shared, cost) = match (&self.emission, model.emission()) {
            (EmissionBeliefs::Symbols(symbols), Emission::Categorical(family)) => {
                let (weights, cost) = symbols.weights_and_divergence();
                (with_table(family, weights, rules), 0.0, cost)
            }
            (EmissionBeliefs::Normal(normal), emission) => {
                // Doubt about a state's parameters costs the same at every step, so it is charged
                // on entering the state.
                let logs = normal.log_factors();
                let largest = logs.iter().copied().fold(f64::MIN, f64::max);
                let factors: Vec<_> = logs.iter().map(|log| (log - largest).exp()).collect();
                let targets = model.transitions().entries().map(|(_, to, _)| to);
                let entries = start.iter_mut().zip(0..).chain(moves.iter_mut().zip(targets));
                for (weight, state) in entries.filter(|(weight, _)| **weight > 0.0) {
                    *weight = (*weight * factors[state]).max(f64::MIN_POSITIVE);
                }
                let shared = largest * rules.data.weighted_rows();
                (emission.clone(), shared, normal.divergence(emission, rules))
            }
            _ => unreachable!("a fit keeps its family"),
        };
        let weighted =
            model.successor(start, model.transitions().with_probabilities(moves), emission);
        let mut statistics = rules.statistics(&weighted)?;
        statistics.log_likelihood += shared;
        Ok((statistics, start_cost + moves_cost + cost))
    }

    /// The M-step.
    fn learn(&mut self, model: &Hmm, statistics: Statistics, rules: &Rules) -> Result<Round> {
        let Statistics { start, visits, transitions, emission: sums, .. } = statistics;
        let mut repairs = Repair::idle_states(&visits).collect();
        let emission = self.emission.learn(model.emission(), sums, &visits, rules, &mut repairs)?;
        let Frozen { start: same_start, transitions: same_moves, .. } = rules.frozen;
        let start = if same_start { self.start.means() } else { self.start.learn(&start) };
        let moves = if same_moves { self.moves.means() } else { self.moves.learn(&transitions) };
        let next = model.successor(start, model.transitions().with_probabilities(moves), emission);
        Ok(Round { log_likelihood: self.lower_bound, visits, next, repairs })
    }

    /// `model` holds these beliefs' means.
    pub fn into_posterior(self, model: &Hmm) -> Posterior {
        let (mut symbols, mut means_weight, mut scatter_weight) = Default::default();
        match self.emission {
            EmissionBeliefs::Symbols(by_symbol) => {
                symbols = vec![0.0; by_symbol.posterior.len()];
                crate::kernel::transpose(&by_symbol.posterior, model.states(), &mut symbols);
            }
            EmissionBeliefs::Normal(normal) => (means_weight, scatter_weight) = normal.weights(),
        }
        Posterior {
            lower_bound: self.lower_bound,
            start: self.start.posterior,
            transitions: model.transitions().spread(&self.moves.posterior, 0.0),
            symbols,
            means_weight,
            scatter_weight,
        }
    }
}

/// A family like `family` with these weights, which need not sum to 1: a row for each symbol.
fn with_table(family: &Categorical, mut weights: Vec<f64>, rules: &Rules) -> Emission {
    let ones = vec![1.0; weights.len() / family.symbols()];
    weights.extend(&ones);
    family.with_counts(rules.engine.level, weights, &ones).into()
}
