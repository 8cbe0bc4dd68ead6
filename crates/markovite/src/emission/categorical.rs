//! One symbol a step, from a finite alphabet.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::catalogue::Blueprint;
use super::{
    Description, Emission, Family, FamilyKind, Key, KeyForm, MOST_PARAMETERS, Outcomes, Recipe,
    blend_rows, distributions,
};
use crate::fit::{Points, Priors, Repair, Rules, priors, weighted_logs};
use crate::kernel::{self, Block, Level, Row, Source, Support, with_simd};
use crate::sample::{Discrete, Generator};
use crate::{Error, Result, check};

/// The most dimensions that symbols are clustered in.
const DIMENSIONS: usize = 16;
/// Well above what the kernels must raise.
const TINY: f64 = 1e-140;

pub(super) const BLUEPRINT: Blueprint = Blueprint {
    name: "categorical",
    keys: &[
        Key::COLUMNS,
        Key::optional("symbols", "Names of symbols", KeyForm::Names),
        Key::new("probs", "Probabilities of symbols", KeyForm::Distributions(Outcomes::Symbols)),
    ],
    options: &[],
    choose: |_| Ok(FamilyKind::Categorical { symbols: None }),
    build: |fields| {
        let symbols = fields.names("symbols")?;
        let probs = fields.matrix("probs", fields.states(), symbols.as_ref().map(Vec::len))?;
        let family = Categorical::new(fields.states(), &probs)?;
        Ok(symbols.into_iter().try_fold(family, Categorical::with_symbol_names)?.into())
    },
};

/// Each state has a probability for each symbol. Observations are the symbols' indices; a missing
/// one (NaN, or [`crate::MISSING_CODE`]) says nothing about the state.
#[derive(Debug, Clone)]
pub struct Categorical {
    states: usize,
    /// A row for each symbol, so that a step reads one run; then a row of ones for a missing one.
    by_symbol: Arc<Vec<f64>>,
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
        Ok(Self {
            states,
            by_symbol: by_symbol.into(),
            has_tiny,
            logs: OnceLock::new(),
            names: None,
        })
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

    /// Each state's probability of `symbol`, if that is one or is missing.
    pub(crate) fn of_symbol(&self, symbol: f64) -> Option<&[f64]> {
        let index = symbol as usize;
        let first = match symbol.is_nan() {
            true => self.table().len(),
            false => index
                .checked_mul(self.states)
                .filter(|&at| index as f64 == symbol && at < self.table().len())?,
        };
        Some(&self.by_symbol[first..][..self.states])
    }

    /// The states x symbols matrix.
    pub fn probs(&self) -> Vec<f64> {
        let mut probs = vec![0.0; self.symbols() * self.states];
        kernel::transpose(&self.by_symbol[..probs.len()], self.states, &mut probs);
        probs
    }

    /// One state in which all symbols are equally likely: `symbols`, or up to the data's greatest.
    pub(super) fn blank(symbols: Option<usize>, states: usize, rules: &Rules) -> Result<Self> {
        let most = MOST_PARAMETERS / states;
        let seen = || (rules.column(0).greatest + 1.0).max(1.0) as usize;
        let symbols = symbols.unwrap_or_else(seen);
        if !(1..=most).contains(&symbols) {
            let cause = format!(
                "{states} states can be fitted to 1 to {most} symbols, numbered from 0, not {symbols}"
            );
            return Err(Error::invalid("symbols", cause));
        }
        Self::new(1, &vec![1.0 / symbols as f64; symbols])
    }

    /// Adds the priors to a table of `counts`.
    fn add_priors(&self, counts: &mut [f64], priors: &Priors) {
        let (states, symbols) = (self.states, self.symbols());
        let shares = self.smoothing_shares(priors);
        let rows = counts.chunks_exact_mut(states).zip(self.by_symbol.chunks_exact(states));
        for (symbol, (counts, old)) in rows.enumerate() {
            for ((count, &old), &share) in counts.iter_mut().zip(old).zip(&shares) {
                *count += if old > 0.0 { share } else { 0.0 };
            }
            for (state, count) in
                counts.iter_mut().enumerate().take_while(|_| !priors.symbols.is_empty())
            {
                *count =
                    (*count + priors::entry(&priors.symbols, state * symbols + symbol)).max(0.0);
            }
        }
    }

    /// What smoothing adds to each nonzero entry of each state.
    fn smoothing_shares(&self, priors: &Priors) -> Vec<f64> {
        let nonzeros = column_sums(self.table(), self.states, |p| f64::from(p > 0.0));
        nonzeros.iter().map(|count| priors.smoothing / count).collect()
    }

    /// One state's probability of each symbol.
    pub(crate) fn of_state(&self, state: usize) -> impl Iterator<Item = f64> {
        self.table()[state..].iter().step_by(self.states).copied()
    }

    /// `by_symbol` without the row for a missing symbol.
    fn table(&self) -> &[f64] {
        &self.by_symbol[..self.by_symbol.len() - self.states]
    }

    /// A family like this one, from `counts` laid out like `by_symbol` and each state's total. A
    /// state with nothing keeps its probabilities.
    pub(crate) fn with_counts(&self, level: Level, mut counts: Vec<f64>, totals: &[f64]) -> Self {
        let states = self.states;
        let (table, missing) = counts.split_at_mut(self.table().len());
        missing.fill(1.0);
        for state in (0..states).filter(|&state| !totals[state].is_normal()) {
            (state..table.len()).step_by(states).for_each(|at| table[at] = self.by_symbol[at]);
        }
        let inverse = |total: &f64| if total.is_normal() { 1.0 / total } else { 1.0 };
        // Several rows at a time make a run that is long enough for vectors.
        let rows = (256 / states).clamp(1, self.symbols());
        let factors = totals.iter().map(inverse).collect::<Vec<_>>().repeat(rows);
        let has_tiny = with_simd!(level, _simd => {
            let mut tiny = 0u64;
            for run in table.chunks_mut(factors.len()) {
                for (p, factor) in run.iter_mut().zip(&factors) {
                    *p *= factor;
                    *p = if *p > 1.0 { 1.0 } else { *p };
                    tiny |= u64::from((*p > 0.0) & (*p < TINY));
                }
            }
            tiny != 0
        });
        Self {
            states,
            by_symbol: counts.into(),
            has_tiny,
            logs: OnceLock::new(),
            names: self.names.clone(),
        }
    }
}

/// The sum of `term` down each column of a table.
fn column_sums(table: &[f64], columns: usize, term: impl Fn(f64) -> f64) -> Vec<f64> {
    let mut sums = vec![0.0; columns];
    for row in table.chunks_exact(columns) {
        sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += term(value));
    }
    sums
}

impl Source for Categorical {
    fn states(&self) -> usize {
        self.states
    }

    fn width(&self) -> usize {
        1
    }

    fn support(&self) -> Support<'_> {
        Support::Symbols(self.symbols())
    }

    fn cost(&self) -> usize {
        // A large table's rows come from beyond the caches.
        self.states * if self.by_symbol.len() > 1 << 17 { 12 } else { 2 }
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
    fn describe(&self) -> Description {
        let description =
            Description::new(BLUEPRINT.name).with_names("symbols", self.symbol_names());
        description.with("probs", &[self.states, self.symbols()], self.probs())
    }

    fn cdf(&self, state: usize, _column: usize, value: f64, _row: &[f64]) -> f64 {
        self.table()[state..].iter().step_by(self.states).take((value.floor() + 1.0) as usize).sum()
    }

    fn mean(&self, state: usize, _column: usize, _row: &[f64]) -> f64 {
        self.table()[state..]
            .iter()
            .step_by(self.states)
            .zip(0..)
            .map(|(p, k)| p * f64::from(k))
            .sum()
    }

    fn gradient(&self, sums: &[f64], _visits: &[f64]) -> Vec<f64> {
        let by_symbol = distributions::gradient(self.table(), sums);
        let mut by_state = vec![0.0; by_symbol.len()];
        kernel::transpose(&by_symbol, self.states, &mut by_state);
        by_state
    }

    fn sample(&self, states: &[usize], generator: &mut Generator, values: &mut Vec<f64>) {
        let probs = self.probs();
        let rows = probs.chunks_exact(self.symbols());
        let symbols: Vec<_> = rows
            .map(|row| Discrete::new(row.iter().copied()).for_draws(states.len() / self.states))
            .collect();
        values.extend(states.iter().map(|&state| symbols[state].draw(generator) as f64));
    }

    fn parameters(&self) -> usize {
        self.states * (self.symbols() - 1)
    }

    fn kind(&self) -> FamilyKind {
        FamilyKind::Categorical { symbols: Some(self.symbols()) }
    }

    fn check_priors(&self, priors: &Priors) -> Result<()> {
        priors::check("symbols", &priors.symbols, self.table().len(), -1.0)
    }

    fn maximise(
        &self,
        mut sums: Vec<f64>,
        visits: &[f64],
        rules: &Rules,
        _repairs: &mut Vec<Repair>,
    ) -> Result<Emission> {
        let (counts, missing) = sums.split_at_mut(self.table().len());
        let priors = rules.priors;
        let has_prior = priors.smoothing > 0.0 || priors.symbols.iter().any(|&count| count != 0.0);
        if !has_prior && missing.iter().all(|&count| count == 0.0) {
            // The visits are the totals, which saves a pass over the table.
            return Ok(self.with_counts(rules.engine.level, sums, visits).into());
        }
        if has_prior {
            self.add_priors(counts, priors);
        }
        let mut totals = column_sums(counts, self.states, |count| count);
        totals
            .iter_mut()
            .zip(visits)
            .for_each(|(total, &visits)| *total *= f64::from(visits > 0.0));
        Ok(self.with_counts(rules.engine.level, sums, &totals).into())
    }

    fn log_prior(&self, rules: &Rules) -> f64 {
        if rules.priors.smoothing == 0.0 && rules.priors.symbols.is_empty() {
            return 0.0;
        }
        let mut counts = vec![0.0; self.table().len()];
        self.add_priors(&mut counts, rules.priors);
        weighted_logs(&counts, self.table())
    }

    fn coordinates(&self, coordinates: &mut Vec<f64>) {
        coordinates.extend(self.table().iter().map(|p| p.sqrt()));
    }

    fn at_coordinates(&self, roots: &[f64], rules: &Rules) -> Option<Emission> {
        let counts: Vec<_> =
            roots.iter().map(|root| root * root).chain(vec![0.0; self.states]).collect();
        let totals = column_sums(&counts, self.states, |count| count);
        Some(self.with_counts(rules.engine.level, counts, &totals).into())
    }

    fn blend(&self, recipes: &[Recipe]) -> Result<Emission> {
        let blended =
            Self::new(recipes.len(), &blend_rows(&self.probs(), self.symbols(), recipes))?;
        Ok(Self { names: self.names.clone(), ..blended }.into())
    }

    fn distance(&self, state: usize, other: &Emission, partner: usize) -> f64 {
        let Emission::Categorical(other) = other else { return f64::INFINITY };
        let ours = self.table()[state..].iter().step_by(self.states);
        let theirs = other.table()[partner..].iter().step_by(other.states);
        let overlap: f64 = match (&self.names, &other.names) {
            // Two windows of the same data need not hold the same symbols.
            (Some(names), Some(other_names)) if names != other_names => {
                let theirs: HashMap<_, _> = other_names.iter().zip(theirs).collect();
                names
                    .iter()
                    .zip(ours)
                    .filter_map(|(name, p)| Some((p * *theirs.get(name)?).sqrt()))
                    .sum()
            }
            _ => ours.zip(theirs).map(|(p, q)| (p * q).sqrt()).sum(),
        };
        (-overlap.ln()).max(0.0)
    }

    fn sort_keys(&self) -> Vec<Vec<f64>> {
        let key = |probs: &[f64]| {
            let moment =
                |power| probs.iter().zip(0..).map(|(p, k)| p * f64::from(k).powi(power)).sum();
            vec![moment(1), moment(2)]
        };
        self.probs().chunks_exact(self.symbols()).map(key).collect()
    }

    // A few symbols have an axis each. Many have a corner of a cube each, chosen by a hash.
    fn points(&self, values: &[f64]) -> Points {
        let few = self.symbols() <= DIMENSIONS;
        let corner = |symbol: u64| {
            let mixed = (symbol + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            (mixed ^ (mixed >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32
        };
        Points::new(self.symbols().min(DIMENSIONS), values.len(), |axis, step| match values[step] {
            missing if missing.is_nan() => {
                if few {
                    0.0
                } else {
                    0.5
                }
            }
            symbol if few => f64::from(symbol == axis as f64),
            symbol => f64::from((corner(symbol as u64) >> axis) as u8 & 1),
        })
    }

    fn is_nominal(&self) -> bool {
        true
    }
}

impl PartialEq for Categorical {
    fn eq(&self, other: &Self) -> bool {
        (self.states, &self.by_symbol, &self.names)
            == (other.states, &other.by_symbol, &other.names)
    }
}
