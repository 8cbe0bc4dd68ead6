//! One symbol a step, from a finite alphabet.

use std::sync::{Arc, OnceLock};

use super::Family;
use crate::kernel::{self, Block, Level, Row, Source, Support};
use crate::sample::{Discrete, Generator};
use crate::{Result, check};

/// Each state has a probability for each symbol. Observations are the symbols' indices; a missing
/// one (NaN, or [`crate::MISSING_CODE`]) says nothing about the state.
#[derive(Debug, Clone)]
pub struct Categorical {
    states: usize,
    /// A row for each symbol, so that a step reads one run; then a row of ones for a missing one.
    by_symbol: Vec<f64>,
    /// Whether any probability is so small that the kernels must raise it.
    has_tiny: bool,
    logs: OnceLock<Vec<f64>>,
    names: Option<Arc<[String]>>,
}

impl Categorical {
    /// From a states x symbols matrix whose rows sum to 1.
    pub fn new(states: usize, probs: &[f64]) -> Result<Self> {
        let symbols = check::columns("probs", probs, states)?;
        let mut by_symbol = vec![0.0; probs.len() + states];
        let (totals, has_tiny) =
            kernel::transpose_distributions(probs, symbols, &mut by_symbol[..probs.len()]);
        for (state, row) in probs.chunks_exact(symbols).enumerate() {
            if !check::sums_to_one(totals[state]) {
                check::distribution(row, || format!("probs[{state}]"))?;
            }
        }
        by_symbol[probs.len()..].fill(1.0);
        Ok(Self { states, by_symbol, has_tiny, logs: OnceLock::new(), names: None })
    }

    /// Names the symbols.
    pub fn with_symbol_names(mut self, names: Vec<String>) -> Result<Self> {
        check::names("symbols", &names, self.symbols())?;
        self.names = Some(names.into());
        Ok(self)
    }

    /// The number of symbols.
    pub fn symbols(&self) -> usize {
        self.by_symbol.len() / self.states - 1
    }

    /// The symbols' names, if any were given.
    pub fn symbol_names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    /// The states x symbols matrix.
    pub fn probs(&self) -> Vec<f64> {
        let mut probs = vec![0.0; self.symbols() * self.states];
        kernel::transpose(&self.by_symbol[..probs.len()], self.states, &mut probs);
        probs
    }
}

impl Source for Categorical {
    fn states(&self) -> usize {
        self.states
    }

    fn width(&self) -> usize {
        1
    }

    fn support(&self) -> Support {
        Support::Symbols(self.symbols())
    }

    fn cost(&self) -> usize {
        2 * self.states
    }

    fn log_density(&self, row: &[f64], state: usize) -> f64 {
        if row[0].is_nan() {
            0.0
        } else {
            self.by_symbol[row[0] as usize * self.states + state].ln()
        }
    }

    fn logs(&self, level: Level, block: &mut Block) {
        let logs = self.logs.get_or_init(|| kernel::logarithms(&self.by_symbol));
        kernel::look_up_rows(level, logs, block.observations, block.likelihoods);
        block.offsets.fill(Row::ZERO);
    }

    // Probabilities are at most 1 already, and their logarithms are never huge.
    fn relative_logs(&self, level: Level, block: &mut Block) {
        self.logs(level, block);
    }

    fn scaled(&self, level: Level, block: &mut Block) {
        kernel::look_up_rows(level, &self.by_symbol, block.observations, block.likelihoods);
        if self.has_tiny {
            kernel::raise_likelihoods(level, block.likelihoods);
        }
        block.offsets.fill(Row::ZERO);
    }

    /// Expected counts, laid out like `by_symbol`.
    fn sums(&self) -> usize {
        self.by_symbol.len()
    }

    fn accumulate(&self, level: Level, observations: &[Row], posteriors: &[Row], sums: &mut [f64]) {
        kernel::tally_rows(level, observations, posteriors, sums);
    }
}

impl Family for Categorical {
    fn sample(&self, states: &[usize], generator: &mut Generator, values: &mut Vec<f64>) {
        let probs = self.probs();
        let rows = probs.chunks_exact(self.symbols());
        let symbols: Vec<_> = rows.map(|row| Discrete::new(row.iter().copied())).collect();
        values.extend(states.iter().map(|&state| symbols[state].draw(generator) as f64));
    }

    fn parameters(&self) -> usize {
        self.states * (self.symbols() - 1)
    }
}

impl PartialEq for Categorical {
    fn eq(&self, other: &Self) -> bool {
        (self.states, &self.by_symbol, &self.names)
            == (other.states, &other.by_symbol, &other.names)
    }
}
