//! Variational rounds from a prior and a posterior that the caller holds.

use super::Moments;
use crate::fit::survey::Survey;
use crate::fit::{Beliefs, Dirichlets, EmissionBeliefs, NormalWishart, Rules};
use crate::kernel::transpose;
use crate::{
    Categorical, Covariance, Data, Emission, Error, Frozen, Gaussian, Hmm, Priors, Result,
    Statistics, Transitions, check,
};

/// A prior or a posterior over all of a model's parameters.
#[derive(Debug, Clone, PartialEq)]
pub struct Conjugate {
    /// The concentrations of the start's Dirichlet distribution.
    pub start: Vec<f64>,
    /// Those of each row of transitions.
    pub transitions: Vec<f64>,
    /// The rest.
    pub emission: EmissionConjugate,
}

/// A distribution over the parameters of the emissions.
#[derive(Debug, Clone, PartialEq)]
pub enum EmissionConjugate {
    /// The concentrations of each state's symbols.
    Symbols(Vec<f64>),
    /// Normal-Wishart distributions. As in hmmlearn, variances too are taken for a whole matrix.
    Normal {
        /// Where the means are expected.
        means: Vec<f64>,
        /// How many observations each state's are worth.
        weights: Vec<f64>,
        /// The degrees of freedom of each spread.
        freedoms: Vec<f64>,
        /// The inverses of the Wishart distributions' matrices.
        scales: Covariance,
    },
}

/// A variational fit, between two of its rounds.
pub struct Variational {
    beliefs: Beliefs,
    /// The posterior's means.
    model: Hmm,
}

/// `spread` with `operation` applied to each entry and the degrees of freedom that go with it.
fn by_freedom(spread: &Covariance, freedoms: &[f64], operation: fn(f64, f64) -> f64) -> Covariance {
    let mut spread = spread.clone();
    let (Covariance::Diagonal(values)
    | Covariance::Spherical(values)
    | Covariance::Full(values)
    | Covariance::Tied(values)) = &mut spread;
    let each = (values.len() / freedoms.len()).max(1);
    for (values, &freedom) in values.chunks_mut(each).zip(freedoms) {
        values.iter_mut().for_each(|value| *value = operation(*value, freedom));
    }
    spread
}

fn transposed(matrix: &[f64], columns: usize) -> Vec<f64> {
    let mut turned = vec![0.0; matrix.len()];
    transpose(matrix, columns, &mut turned);
    turned
}

impl Variational {
    /// The two must have the same shapes, and concentrations, weights and freedoms above 0.
    pub fn new(prior: Conjugate, posterior: Conjugate) -> Result<Self> {
        use EmissionConjugate::{Normal, Symbols};
        let states = posterior.start.len();
        let start = Dirichlets::of_rows(prior.start, posterior.start, states)?;
        let moves = Dirichlets::of_rows(prior.transitions, posterior.transitions, states)?;
        let (emission, family): (_, Emission) = match (prior.emission, posterior.emission) {
            (Symbols(prior), Symbols(posterior)) => {
                let symbols = check::columns("emissionprob_posterior_", &posterior, states)?;
                let rows = Dirichlets::of_rows(prior, posterior, symbols)?;
                let family = Categorical::new(states, &rows.means())?;
                (EmissionBeliefs::Symbols(rows.by_column()), family.into())
            }
            (
                Normal {
                    means: centres,
                    weights: before,
                    freedoms: scatter_weight,
                    scales: scatter,
                },
                Normal { means, weights, freedoms, scales },
            ) => {
                let typical = by_freedom(&scales, &freedoms, |scale, freedom| scale / freedom);
                let width = means.len() / states;
                let family = Gaussian::new(states, means, typical)?;
                let by_column = |values: &[f64]| -> Vec<_> {
                    values.iter().flat_map(|&value| std::iter::repeat_n(value, width)).collect()
                };
                let scatter = match scatter {
                    Covariance::Spherical(values) => by_column(&values),
                    other => other.values().into(),
                };
                let means_weight = by_column(&before);
                let priors = Priors {
                    means: centres,
                    means_weight,
                    scatter,
                    scatter_weight,
                    ..Priors::default()
                };
                let freedoms = freedoms.into_iter().cycle().take(states).collect();
                let normal = NormalWishart::whole(&family, priors, (weights, freedoms))?;
                (EmissionBeliefs::Normal(Box::new(normal)), family.into())
            }
            _ => return Err(Error::invalid("prior", "it is of another family than the posterior")),
        };
        let model = Hmm::new(start.means(), Transitions::new(states, &moves.means())?, family)?;
        check::length("transmat_posterior_", model.transitions().nonzeros(), states * states)?;
        Ok(Self { beliefs: Beliefs::of(start, moves, emission), model })
    }

    /// The model of the posterior's means.
    pub fn model(&self) -> &Hmm {
        &self.model
    }

    /// The posterior.
    pub fn posterior(&self) -> Conjugate {
        let Beliefs { start, moves, emission, .. } = &self.beliefs;
        let emission = match (emission, self.model.emission()) {
            (EmissionBeliefs::Symbols(symbols), _) => {
                EmissionConjugate::Symbols(transposed(&symbols.posterior, self.model.states()))
            }
            (EmissionBeliefs::Normal(normal), Emission::Gaussian(family)) => {
                let (weights, mut freedoms) = normal.weights();
                if let Covariance::Tied(_) = family.covariance() {
                    freedoms.truncate(1);
                }
                let scales =
                    by_freedom(family.covariance(), &freedoms, |spread, freedom| spread * freedom);
                EmissionConjugate::Normal {
                    means: family.means().into(),
                    weights,
                    freedoms,
                    scales,
                }
            }
            _ => unreachable!("a fit keeps its family"),
        };
        Conjugate { start: start.posterior.clone(), transitions: moves.posterior.clone(), emission }
    }

    /// A whole round. It returns the lower bound from before it.
    pub fn round(&mut self, data: &Data, frozen: Frozen) -> Result<f64> {
        let round = with_rules(data, frozen, |rules| self.beliefs.round(&self.model, rules))?;
        self.model = round.next;
        Ok(round.log_likelihood)
    }

    /// The E-step, whose log-likelihood is of the weights exp E[ln p].
    pub fn statistics(&self, data: &Data) -> Result<Statistics> {
        let expect = |rules: &Rules| self.beliefs.expect(&self.model, rules);
        Ok(with_rules(data, Frozen::default(), expect)?.0)
    }

    /// For Gaussians: E[ln density] less the log-density under the model in each state, and the
    /// divergence of their posterior from their prior.
    pub fn normal_terms(&self) -> Result<(Vec<f64>, f64)> {
        let EmissionBeliefs::Normal(normal) = &self.beliefs.emission else {
            return Err(Error::invalid("emission", "it is not Gaussian"));
        };
        let row = vec![0.0; self.model.width()];
        let divergence = |rules: &Rules| normal.divergence(self.model.emission(), rules);
        Ok((
            normal.log_factors(),
            with_rules(&Data::new(&row, row.len())?, Frozen::default(), divergence),
        ))
    }

    /// The M-step of Gaussians alone.
    pub fn learn_normal(&mut self, moments: Moments, frozen: Frozen) -> Result<()> {
        let (old, sums, visits) = moments.under(self.model.emission())?;
        let row = vec![0.0; self.model.width()];
        let learn = |rules: &Rules| {
            self.beliefs.emission.learn(&old, sums, &visits, rules, &mut Vec::new())
        };
        let emission = with_rules(&Data::new(&row, row.len())?, frozen, learn)?;
        self.model = self.model.with_emission(emission);
        Ok(())
    }
}

/// The prior keeps every variance positive, so there are no floors.
fn with_rules<T>(data: &Data, frozen: Frozen, job: impl FnOnce(&Rules) -> T) -> T {
    job(&Rules { frozen, ..Rules::new(&Survey::without_floors(data), &Priors::default()) })
}
