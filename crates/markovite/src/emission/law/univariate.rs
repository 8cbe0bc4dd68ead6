//! A law with parameters for each state, as an emission family.

use std::f64::consts::{PI, TAU};
use std::sync::OnceLock;

use rand::Rng;

use super::counts::TABULATED;
use super::rising::Rising;
use super::{Amount, Domain, Law, LawKind, ZERO_PROBS};
use crate::emission::description::Fields;
use crate::emission::kind::Glimpse;
use crate::emission::{
    Array, Description, Emission, Entry, Family, FamilyKind, Key, KeyForm, Range, Recipe, gaps,
};
use crate::emission::{Local, Successive};
use crate::fit::{Points, Priors, Repair, Rules};
use crate::kernel::{Source, refusal};
use crate::sample::{Discrete, Generator};
use crate::{Error, Result};

/// One number a step, from one law with its own parameters in each state.
///
/// ```
/// use markovite::Univariate;
///
/// let steps = Univariate::new("gamma", &[("shapes", &[1.0, 3.0]), ("scales", &[0.5, 2.0])])?;
/// assert_eq!(steps.get("shapes"), Some(vec![1.0, 3.0]));
/// # Ok::<(), markovite::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Univariate {
    pub(super) kind: LawKind,
    /// The trials or exposure of a step that does not give its own.
    pub(super) usual: f64,
    /// For each state, the law's parameters, and then any probability of an extra zero.
    pub(super) rows: Vec<Vec<f64>>,
    pub(super) constants: Vec<Vec<f64>>,
    /// For each state, the logarithms of the shares of the extra zeros and of the law.
    pub(super) log_shares: Vec<[f64; 2]>,
    pub(super) risings: Vec<Rising>,
    /// The most counts that the table has.
    pub(super) reach: usize,
    pub(super) table: OnceLock<Vec<f64>>,
}

impl PartialEq for Univariate {
    fn eq(&self, other: &Self) -> bool {
        (self.kind, self.usual, &self.rows) == (other.kind, other.usual, &other.rows)
    }
}

impl LawKind {
    /// The key and the range of each of a state's parameters.
    pub(super) fn slots(&self) -> impl Iterator<Item = (&'static str, Range)> + use<> {
        let slot = |key: &Key| {
            (key.name, if let KeyForm::Table(range) = key.form { range } else { Range::Real })
        };
        self.facts().keys.iter().chain(self.inflated.then_some(&ZERO_PROBS)).map(slot)
    }
}

impl Range {
    /// `value` on a scale that has no end for a leap to cross.
    fn unbounded(self, value: f64) -> f64 {
        match self {
            Self::Real | Self::Angle => value,
            Self::Positive | Self::Shape => value.ln(),
            Self::Rate => value.sqrt(),
            Self::Probability => value.sqrt().asin(),
        }
    }

    fn bounded(self, coordinate: f64) -> f64 {
        self.nearest(match self {
            Self::Real | Self::Angle => coordinate,
            Self::Positive | Self::Shape => coordinate.exp(),
            Self::Rate => coordinate * coordinate,
            Self::Probability => coordinate.sin().powi(2),
        })
    }

    pub(super) fn nearest(self, value: f64) -> f64 {
        let (least, most) = self.limits();
        if self == Self::Angle { wrapped(value) } else { value.clamp(least, most) }
    }
}

/// The same direction, from -π to π.
pub(super) fn wrapped(angle: f64) -> f64 {
    if angle.abs() <= PI { angle } else { (angle + PI).rem_euclid(TAU) - PI }
}

impl Univariate {
    /// From a family's name and the keys of the model file: each parameter has a number for each
    /// state, and `trials` or `exposure` has one for all.
    pub fn new(family: &str, keys: &[(&str, &[f64])]) -> Result<Self> {
        let entry = |&(key, values): &(&str, &[f64])| {
            let shape = if ["trials", "exposure"].contains(&key) && values.len() == 1 {
                vec![]
            } else {
                vec![values.len()]
            };
            (key.to_owned(), Entry::Numbers(Array { shape, values: values.into() }))
        };
        match (Description { family: family.into(), entries: keys.iter().map(entry).collect() })
            .build(None)?
        {
            (Emission::Univariate(family), _) => Ok(family),
            _ => Err(Error::invalid("family", format!("{family} has a type of its own"))),
        }
    }

    /// The same, but with each step's trials or exposure in a second column of the data.
    pub fn with_given_amounts(self) -> Result<Self> {
        if self.kind.facts().amount == Amount::None {
            return Err(Error::invalid(
                "given",
                format!("{} has no trials or exposure", self.kind.name()),
            ));
        }
        Self::checked(LawKind { fixed: None, ..self.kind }, self.usual, self.rows)
    }

    /// Each state's value of one parameter.
    pub fn get(&self, key: &str) -> Option<Vec<f64>> {
        let at = self.kind.slots().position(|slot| slot.0 == key)?;
        Some(self.rows.iter().map(|row| row[at]).collect())
    }

    pub(super) fn checked(kind: LawKind, usual: f64, rows: Vec<Vec<f64>>) -> Result<Self> {
        for (state, row) in rows.iter().enumerate() {
            for (&value, (key, range)) in row.iter().zip(kind.slots()) {
                let (least, most) = range.limits();
                if !(least..=most).contains(&value) {
                    let short = |x: f64| {
                        if x == 0.0 || (1.0..10.0).contains(&x.abs()) {
                            format!("{x}")
                        } else {
                            format!("{x:e}")
                        }
                    };
                    let wanted = format!("a number from {} to {}", short(least), short(most));
                    return Err(Error::invalid(format!("{key}[{state}]"), refusal(value, &wanted)));
                }
            }
        }
        let count = kind.facts().keys.len();
        let constants = rows.iter().map(|row| kind.law.constants(&row[..count])).collect();
        let zero = |row: &Vec<f64>| row.get(count).copied().unwrap_or(0.0);
        let log_shares = rows.iter().map(zero).map(|zero| [zero.ln(), (-zero).ln_1p()]).collect();
        let terms: Vec<_> = rows.iter().map(|row| kind.law.risings(&row[..count])).collect();
        let rising =
            |at: usize| Rising::new(terms[0][at].0, terms.iter().map(|own| own[at].1).collect());
        let risings = (0..terms[0].len()).map(rising).collect();
        let (reach, table) = (TABULATED, OnceLock::new());
        Ok(Self { kind, usual, rows, constants, log_shares, risings, reach, table })
    }

    pub(in crate::emission) fn build(
        law: &'static dyn Law,
        inflated: bool,
        fields: &mut Fields,
    ) -> Result<Self> {
        let (amount, mut kind, mut usual) =
            (law.facts().amount, LawKind { law, inflated, fixed: Some(1.0) }, 1.0);
        if let Some(key) = amount.name() {
            let given = fields.is_given(key)?;
            let needed = amount == Amount::Trials && !given;
            usual = amount.check(
                fields
                    .number(key)?
                    .or((!needed).then_some(1.0))
                    .ok_or_else(|| Fields::missing(key))?,
            )?;
            kind.fixed = (!given).then_some(usual);
        }
        let states = fields.states();
        let lists = kind
            .slots()
            .map(|(key, _)| fields.matrix(key, states, Some(1)))
            .collect::<Result<Vec<_>>>()?;
        if states == 0 {
            return Err(Error::invalid("emission", "it needs at least one state"));
        }
        Self::checked(
            kind,
            usual,
            (0..states).map(|state| lists.iter().map(|list| list[state]).collect()).collect(),
        )
    }

    pub(in crate::emission) fn blank(kind: LawKind, glimpse: &Glimpse) -> Result<Self> {
        let amount = |row: &[f64]| kind.fixed.unwrap_or_else(|| row[1]);
        let valid = |row: &[f64]| kind.facts().amount.check(amount(row)).unwrap_or(f64::NAN);
        let usual = glimpse.median(valid).unwrap_or(1.0);
        let (median, spread) = glimpse
            .outline(|row| if row[0] >= kind.least() { row[0] / amount(row) } else { f64::NAN });
        let row = kind.law.start(median, spread).into_iter().chain([0.1]).zip(kind.slots());
        Self::checked(
            kind,
            usual,
            vec![row.map(|(value, (_, range))| range.nearest(value)).collect()],
        )
    }

    fn with_rows(&self, rows: Vec<Vec<f64>>) -> Result<Emission> {
        Ok(Self::checked(self.kind, self.usual, rows)?.into())
    }

    /// One state's parameters of the law itself.
    pub(super) fn own(&self, state: usize) -> &[f64] {
        &self.rows[state][..self.kind.facts().keys.len()]
    }

    pub(super) fn zero_share(&self, state: usize) -> f64 {
        self.rows[state].get(self.own(state).len()).copied().unwrap_or(0.0)
    }

    pub(super) fn amount(&self, row: &[f64]) -> f64 {
        row.get(1).copied().filter(|amount| !amount.is_nan()).unwrap_or(self.usual)
    }

    fn outline(&self, state: usize) -> (f64, f64) {
        let (centre, width) = self.kind.law.outline(self.usual, self.own(state));
        (centre, width.max(1e-150))
    }
}

impl Family for Univariate {
    fn describe(&self) -> Description {
        let mut description = Description::new(self.kind.name());
        if let Some(key) = self.kind.facts().amount.name() {
            description = description.with_given(self.kind.fixed.is_none().then_some(key)).with(
                key,
                &[],
                [self.usual],
            );
        }
        let add = |description: Description, (key, _)| {
            description.with(key, &[self.states()], self.get(key).unwrap_or_default())
        };
        self.kind.slots().fold(description, add)
    }

    fn cdf(&self, state: usize, column: usize, value: f64, row: &[f64]) -> f64 {
        let (support, amount) = (self.kind.facts().support, self.amount(row));
        let (least, most) = support.bounds();
        let own = match if support.is_whole() { value.floor() } else { value } {
            _ if column > 0 => return f64::NAN,
            x if x < least => 0.0,
            x if x >= most || amount == 0.0 => 1.0,
            x => self.kind.law.cdf(x, amount, self.own(state)),
        };
        self.zero_share(state) * f64::from(value >= 0.0) + (1.0 - self.zero_share(state)) * own
    }

    fn cdf_amount(&self, row: &[f64]) -> Option<f64> {
        Some(self.amount(row))
    }

    fn successive(&self, state: usize, row: &[f64]) -> Option<Successive> {
        let [first, growth] = self.kind.law.successive(self.amount(row), &self.rows[state])?;
        Some(Successive {
            first,
            growth,
            extra_zeros: if self.kind.inflated { self.zero_share(state) } else { 0.0 },
        })
    }

    fn mean(&self, state: usize, column: usize, row: &[f64]) -> f64 {
        match column {
            0 => {
                (1.0 - self.zero_share(state))
                    * self.kind.law.mean(self.amount(row), self.own(state))
            }
            _ => self.amount(row),
        }
    }

    fn local(&self, sums: &[f64], _visits: &[f64], rules: &Rules) -> Result<Local> {
        self.quadratic(sums, rules)
    }

    fn gradient(&self, sums: &[f64], _visits: &[f64]) -> Vec<f64> {
        self.derivatives(sums)
    }

    fn sample(&self, states: &[usize], generator: &mut Generator, values: &mut Vec<f64>) {
        let (least, most) = (self.kind.least(), self.kind.facts().support.bounds().1);
        let (facts, draws) = (self.kind.facts(), states.len() / self.states());
        let greatest = if facts.amount == Amount::Trials { self.usual } else { most };
        let table = |state: usize| {
            let log_mass = |count: f64| match count <= greatest {
                true => self.log_density(&[count], state),
                false => f64::NEG_INFINITY,
            };
            (facts.support.is_whole() && !self.kind.law.is_own())
                .then(|| Discrete::of_counts(log_mass, draws))?
        };
        let tables: Vec<_> = (0..self.states()).map(table).collect();
        let own: Vec<_> = (0..self.states()).map(|state| self.own(state)).collect();
        for &state in states {
            values.push(match &tables[state] {
                Some(table) => table.draw(generator) as f64,
                None if self.kind.inflated
                    && generator.random::<f64>() < self.zero_share(state) =>
                {
                    0.0
                }
                None => self.kind.law.sample(self.usual, own[state], generator).clamp(least, most),
            });
            values.extend(self.kind.fixed.is_none().then_some(self.usual));
        }
    }

    fn parameters(&self) -> usize {
        self.states() * self.rows[0].len()
    }

    fn kind(&self) -> FamilyKind {
        FamilyKind::Univariate(self.kind)
    }

    fn check_priors(&self, _priors: &Priors) -> Result<()> {
        Ok(())
    }

    fn maximise(
        &self,
        sums: Vec<f64>,
        _visits: &[f64],
        rules: &Rules,
        repairs: &mut Vec<Repair>,
    ) -> Result<Emission> {
        Ok(self.estimate(&sums, rules, repairs)?.into())
    }

    fn log_prior(&self, rules: &Rules) -> f64 {
        let all = self.rows.iter().flat_map(|row| row.iter().zip(self.kind.slots()));
        let inside =
            all.filter(|&(&p, (_, range))| range == Range::Probability && p > 0.0 && p < 1.0);
        0.5 * rules.priors.smoothing * inside.map(|(p, _)| p.ln() + (-p).ln_1p()).sum::<f64>()
    }

    fn coordinates(&self, coordinates: &mut Vec<f64>) {
        for row in &self.rows {
            coordinates.extend(
                row.iter()
                    .zip(self.kind.slots())
                    .map(|(&value, (_, range))| range.unbounded(value)),
            );
        }
    }

    fn scale_coordinates(&self, scales: &mut [f64]) {
        for (state, scales) in scales.chunks_exact_mut(self.rows[0].len()).enumerate() {
            for (scale, (_, range)) in scales.iter_mut().zip(self.kind.slots()) {
                *scale = match range {
                    Range::Real | Range::Angle => 0.5 / self.outline(state).1,
                    Range::Positive => 0.5,
                    // A shape that is on its way to infinity matters less and less.
                    Range::Shape => 0.2,
                    Range::Rate | Range::Probability => 1.0,
                };
            }
        }
    }

    fn at_coordinates(&self, coordinates: &[f64], _rules: &Rules) -> Option<Emission> {
        let row = |row: &[f64]| {
            row.iter().zip(self.kind.slots()).map(|(&at, (_, range))| range.bounded(at)).collect()
        };
        self.with_rows(coordinates.chunks_exact(self.rows[0].len()).map(row).collect()).ok()
    }

    fn blend(&self, recipes: &[Recipe]) -> Result<Emission> {
        let row = |recipe: &Recipe| {
            let entry = |(at, (_, range)): (usize, (_, Range))| {
                let mean = |scale: &dyn Fn(f64) -> f64| {
                    recipe
                        .iter()
                        .map(|&(state, weight)| weight * scale(self.rows[state][at]))
                        .sum::<f64>()
                };
                match (&recipe[..], range) {
                    (&[(only, _)], _) => self.rows[only][at],
                    (_, Range::Angle) => mean(&f64::sin).atan2(mean(&f64::cos)),
                    // The wider state has more say.
                    (_, Range::Shape) => range.nearest(mean(&f64::recip).recip()),
                    _ => range.nearest(mean(&|value| value)),
                }
            };
            self.kind.slots().enumerate().map(entry).collect()
        };
        self.with_rows(recipes.iter().map(row).collect())
    }

    // Between Gaussians with the same outlines.
    fn distance(&self, state: usize, other: &Emission, partner: usize) -> f64 {
        let Emission::Univariate(other) = other else { return f64::INFINITY };
        let ((a, s), (b, t)) = (self.outline(state), other.outline(partner));
        let gap = if self.kind.facts().support == Domain::Angles { wrapped(a - b) } else { a - b };
        let (y, z) = (self.zero_share(state), other.zero_share(partner));
        let own = 0.25 * (gap / s.hypot(t)).powi(2) + 0.5 * (0.5 * (s / t + t / s)).ln();
        own + (-((y * z).sqrt() + ((1.0 - y) * (1.0 - z)).sqrt()).ln()).max(0.0)
    }

    fn sort_keys(&self) -> Vec<Vec<f64>> {
        let key = |state| {
            let (mean, (centre, width)) = (self.mean(state, 0, &[]), self.outline(state));
            vec![if mean.is_nan() { centre } else { mean }, width]
        };
        (0..self.states()).map(key).collect()
    }

    // Each scale makes the spread much the same wherever a state is.
    fn points(&self, values: &[f64]) -> Points {
        let (facts, rows) = (self.kind.facts(), values.chunks_exact(self.width()));
        let share = |row: &[f64]| match (facts.support.is_whole(), facts.amount) {
            (true, Amount::Trials) => (row[0] + 0.375) / (self.amount(row) + 0.75),
            (true, _) if self.amount(row) == 0.0 => f64::NAN,
            (true, _) => (row[0] + 0.375) / self.amount(row),
            (false, _) => row[0],
        };
        let shares = Glimpse { values: rows.map(share).collect(), width: 1 };
        let small =
            0.1 * shares.median(|row| if row[0] > 0.0 { row[0] } else { f64::NAN }).unwrap_or(1.0);
        let x = gaps::bridged(&shares.values, 1);
        match facts.support {
            Domain::Binary => Points::new(1, x.len(), |_, step| x[step]),
            Domain::Angles => {
                Points::new(2, x.len(), |axis, step| 1.5 * (x[step] + axis as f64 * PI / 2.0).cos())
            }
            support => Points::new(1, x.len(), |_, step| match support {
                Domain::Positive | Domain::NonNegative => (x[step] + small).ln(),
                Domain::Counts if facts.amount != Amount::Trials => x[step].sqrt().asinh(),
                Domain::Counts | Domain::Fractions => x[step].sqrt().asin(),
                _ => x[step],
            })
            .standardised(),
        }
    }

    fn is_nominal(&self) -> bool {
        self.kind.facts().support == Domain::Binary
    }

    fn has_own_spread(&self) -> bool {
        self.kind.facts().keys.len() > 1
    }
}
