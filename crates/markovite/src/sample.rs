//! Drawing sequences from a model.

use rand::SeedableRng;

pub(crate) use crate::discrete::Discrete;
use crate::form::{Autoregression, Lowered};
use crate::kernel::pages;
use crate::{Dynamics, Error, Hmm, Result};

/// Named, so that a seed keeps its meaning when the `rand` crate changes its default.
pub(crate) type Generator = rand_pcg::Pcg64Mcg;

/// The generator of one of several tasks that share a seed.
pub(crate) fn generator_for(seed: u64, task: u64) -> Generator {
    Generator::seed_from_u64(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(task))
}

/// Sequences drawn from a model, end to end.
#[derive(Debug, Clone, PartialEq)]
pub struct Sample {
    /// The hidden state at each step.
    pub states: Vec<usize>,
    /// A row for each step. Symbols are given by their indices.
    pub values: Vec<f64>,
    /// The steps of each sequence.
    pub lengths: Vec<usize>,
    /// How many sequences were cut short, because they had not ended by themselves.
    pub unfinished: usize,
}

impl Hmm {
    /// Draws sequences of these lengths. With end probabilities each ends by itself, and its length
    /// is only a limit. Covariates are held at their centres. A seed always gives the same sample.
    pub fn sample(&self, lengths: &[usize], seed: u64) -> Result<Sample> {
        let rows = lengths.iter().fold(0usize, |total, &length| total.saturating_add(length));
        let too_many = |_| Error::invalid("steps", format!("{rows} steps do not fit in memory"));
        let (mut states, mut values, end) = (Vec::new(), Vec::new(), self.form().end.as_ref());
        states.try_reserve(if end.is_some() { 0 } else { rows }).map_err(too_many)?;
        pages::prefer_huge_pages(&mut states);
        let mut generator = Generator::seed_from_u64(seed);
        let Lowered { mut start, mut transitions, visible, .. } = self.lowered();
        let mut centres: &[f64] = &[];
        if let Dynamics::Covariates(covariates) = &self.form().dynamics {
            (start, transitions, centres) = (&self.start, self.transitions(), &covariates.centres);
        }
        let start = Discrete::new(start.plain().iter().copied());
        let row = |from| {
            let onward = transitions.weights.plain()[transitions.row(from)].iter().copied();
            Discrete::new(onward.chain(end.map(|end| end[from % end.len()])))
                .for_draws(rows / transitions.states())
        };
        if start.total() == 0.0 {
            return Err(Error::invalid(
                "model",
                "every sequence ends before its first observation",
            ));
        }
        let moves: Vec<_> = (0..transitions.states()).map(row).collect();
        let (mut drawn, mut unfinished) = (Vec::with_capacity(lengths.len()), 0);
        for &length in lengths.iter().filter(|&&length| length > 0) {
            let (first, mut next) = (states.len(), Some(start.draw(&mut generator)));
            while let Some(state) = next.filter(|_| states.len() - first < length) {
                states.try_reserve(1).map_err(too_many)?;
                states.push(state);
                let goes_on = end.is_some() || states.len() - first < length;
                let entry =
                    goes_on.then(|| transitions.row(state).nth(moves[state].draw(&mut generator)));
                next = entry.flatten().map(|entry| transitions.target(entry));
            }
            drawn.push(states.len() - first);
            unfinished += usize::from(next.is_some());
        }
        values.try_reserve(states.len().saturating_mul(self.width())).map_err(too_many)?;
        pages::prefer_huge_pages(&mut values);
        let (emitters, has_inner) = (self.emission().states(), visible.is_some());
        let fold = |states: &mut [usize], count: usize| {
            let folded: Vec<_> = (0..transitions.states()).map(|inner| inner % count).collect();
            states.iter_mut().take_while(|_| has_inner).for_each(|state| *state = folded[*state]);
        };
        fold(&mut states, emitters);
        if let Dynamics::SwitchingMean(_) = self.form().dynamics {
            Autoregression::of(self.emission()).sample(
                &states,
                &drawn,
                &mut generator,
                &mut values,
            );
        } else {
            self.emission().family().sample(&states, &mut generator, &mut values);
        }
        let drawn_columns = self.emission().width() - self.emission().kind().lags().len();
        if values.iter().take(drawn_columns).any(|value| value.is_nan()) {
            return Err(Error::invalid(
                "emission",
                "a family of your own needs a quantile to be sampled",
            ));
        }
        fold(&mut states, self.states());
        if !centres.is_empty() {
            let (own, mut whole) =
                (self.emission().width(), pages::zeros(states.len() * self.width()));
            for (out, row) in whole.chunks_exact_mut(self.width()).zip(values.chunks_exact(own)) {
                out.iter_mut()
                    .zip(row.iter().chain(centres))
                    .for_each(|(out, &value)| *out = value);
            }
            values = whole;
        }
        Ok(Sample { states, values, lengths: drawn, unfinished })
    }
}
