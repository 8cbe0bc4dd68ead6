//! A family's sums as hooks see them, and the M-step from those.

use crate::fit::survey::Survey;
use crate::fit::{Rules, weighted_sums};
use crate::kernel::transpose;
use crate::{Covariance, Data, Emission, Engine, Frozen, Gaussian, Priors, Repair, Result, check};

/// Sums of observations, each weighted by its posterior.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Moments {
    /// The points that the sums are deviations from. If empty, they are about zero.
    pub centres: Vec<f64>,
    /// The sums of the weights.
    pub visits: Vec<f64>,
    /// Those of the values, or the counts of each symbol.
    pub first: Vec<f64>,
    /// For Gaussians, those of the squares, or of the whole matrices of products.
    pub second: Vec<f64>,
}

/// The Gaussians of a family that has any.
pub(super) fn gaussians(emission: &Emission) -> Option<&Gaussian> {
    match emission {
        Emission::Gaussian(family) => Some(family),
        Emission::Mixture(mixture) => Some(mixture.gaussian()),
        _ => None,
    }
}

/// The columns of a Gaussian, and how many products of two it sums.
pub(super) fn sizes(family: &Gaussian) -> (usize, usize) {
    let width = crate::kernel::Source::width(family);
    let matrices = matches!(family.covariance(), Covariance::Full(_) | Covariance::Tied(_));
    (width, if matrices { width * width } else { width })
}

impl Moments {
    /// From the `sums` and `visits` of an E-step under `emission`. A Gaussian's are about its means,
    /// and NaN where a value was missing.
    pub fn of(emission: &Emission, mut sums: Vec<f64>, visits: Vec<f64>) -> Self {
        let states = visits.len();
        let Some(family) = gaussians(emission) else {
            if let Emission::Categorical(family) = emission {
                let by_symbol = std::mem::replace(&mut sums, vec![0.0; states * family.symbols()]);
                transpose(&by_symbol[..sums.len()], states, &mut sums);
            } else {
                sums.truncate(states * emission.width());
            }
            return Self { visits, first: sums, ..Self::default() };
        };
        let ((width, products), centres) = (sizes(family), family.means().to_vec());
        let visits = match emission {
            Emission::Mixture(_) => sums.drain(..centres.len() / width).collect(),
            _ => visits,
        };
        let (sums, absent) = sums.split_at(visits.len() * (width + products));
        let (mut first, mut second) = (Vec::new(), Vec::new());
        for own in sums.chunks_exact(width + products) {
            let lower = |at: usize| match products == width {
                true => at,
                false => at.max(at % width * width + at / width),
            };
            first.extend(&own[..width]);
            second.extend((0..products).map(|at| own[width + lower(at)]));
        }
        first
            .iter_mut()
            .zip(absent)
            .filter(|pair| *pair.1 > 0.0)
            .for_each(|pair| *pair.0 = f64::NAN);
        Self { centres, visits, first, second }
    }

    /// Those of the rows of `values`, given a row of `posteriors` for each.
    pub fn weighted(emission: &Emission, values: &[f64], posteriors: &[f64]) -> Result<Self> {
        let states = emission.states();
        check::length("posteriors", posteriors.len(), values.len() / emission.width() * states)?;
        let weigh = |row: usize, weights: &mut [f64]| {
            weights.copy_from_slice(&posteriors[row * states..][..states]);
        };
        let (sums, visits) = weighted_sums(emission, values, Engine::default().level, weigh);
        Ok(Self::of(emission, sums, visits))
    }

    /// The same sums about zero, if `emission` gathered them.
    pub fn about_zero(&self, emission: &Emission) -> Result<Self> {
        let (mut sums, visits) = self.sums(emission)?;
        let moved = emission.with_moved_centres(&mut || Ok(vec![0.0; self.centres.len()]))?;
        emission.carry(&moved, &mut sums, &visits, Engine::default())?;
        Ok(Self { centres: Vec::new(), ..Self::of(emission, sums, visits) })
    }

    /// The inverse of [`Self::of`], for counts or Gaussians.
    fn sums(&self, emission: &Emission) -> Result<(Vec<f64>, Vec<f64>)> {
        let (width, products) = gaussians(emission).map_or((emission.width(), 0), sizes);
        let rows = gaussians(emission).map_or(emission.states(), |all| all.means().len() / width);
        check::length("stats", self.visits.len(), rows)?;
        check::length("stats", self.first.len(), rows * width)?;
        check::length("stats", self.second.len(), rows * products)?;
        let is_mixture = matches!(emission, Emission::Mixture(_));
        let mut sums = if is_mixture { self.visits.clone() } else { Vec::new() };
        for row in 0..rows {
            sums.extend(&self.first[row * width..][..width]);
            sums.extend(&self.second[row * products..][..products]);
        }
        sums.resize(emission.family().sums(), 0.0);
        let by_state = self.visits.chunks_exact(rows / emission.states());
        Ok((sums, by_state.map(|own| own.iter().sum()).collect()))
    }

    /// `old` as if it had gathered these sums, and the sums and visits in its own layout. As in
    /// hmmlearn, a mixture's products are about its means even if the rest is about zero.
    pub(super) fn under(mut self, old: &Emission) -> Result<(Emission, Vec<f64>, Vec<f64>)> {
        let size = gaussians(old).map_or(0, |family| family.means().len());
        if self.centres.is_empty() {
            self.centres = vec![0.0; size];
            if let Emission::Mixture(mixture) = old {
                self.centres.copy_from_slice(mixture.gaussian().means());
                let each =
                    self.visits.iter().flat_map(|visits| std::iter::repeat_n(visits, old.width()));
                for ((first, mean), visits) in self.first.iter_mut().zip(&self.centres).zip(each) {
                    *first -= visits * mean;
                }
            }
        }
        check::length("stats", self.centres.len(), size)?;
        let (sums, visits) = self.sums(old)?;
        Ok((old.with_moved_centres(&mut || Ok(self.centres.clone()))?, sums, visits))
    }

    /// The M-step from `old`, and its repairs. Variances have the floors of `data`, if there is any.
    pub fn maximise(
        self,
        old: &Emission,
        (priors, frozen): (&Priors, Frozen),
        data: Option<&Data>,
    ) -> Result<(Emission, Vec<Repair>)> {
        old.family().check_priors(priors)?;
        let (old, sums, visits) = self.under(old)?;
        let row = vec![0.0; old.width()];
        let stand_in = &Data::new(&row, row.len())?;
        let survey = &data.map_or_else(|| Survey::without_floors(stand_in), Survey::new);
        let mut repairs = Vec::new();
        let next = Rules { frozen, ..Rules::new(survey, priors) }.maximised(
            &old,
            sums,
            &visits,
            &mut repairs,
        )?;
        repairs.sort_unstable();
        Ok((next, repairs))
    }
}
