//! A law with its trimmings, but without its parameters.

use std::fmt;

use super::domain::TINY;
use super::{Amount, Domain, Facts, Law};
use crate::emission::spec::Options;
use crate::emission::{ColumnKind, FamilyKind};
use crate::kernel::{Level, Row, RowRule, refusal, with_simd};
use crate::{Error, Result};

/// A family of one column, such as `"zero-inflated-gamma".parse::<FamilyKind>()` gives.
#[derive(Clone, Copy)]
pub struct LawKind {
    pub(super) law: &'static dyn Law,
    pub(super) inflated: bool,
    /// The trials or the exposure of every step; without it, they are in the second column.
    pub(super) fixed: Option<f64>,
}

impl PartialEq for LawKind {
    fn eq(&self, other: &Self) -> bool {
        (self.facts().name, self.inflated, self.fixed)
            == (other.facts().name, other.inflated, other.fixed)
    }
}

impl Eq for LawKind {}

impl fmt::Debug for LawKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} of {:?}", self.name(), self.fixed)
    }
}

impl Amount {
    fn domain(self) -> Domain {
        if self == Self::Trials { Domain::Counts } else { Domain::NonNegative }
    }

    /// Checks an amount that serves for every step.
    pub(super) fn check(self, amount: f64) -> Result<f64> {
        if self.domain().has(amount) && amount > 0.0 {
            return Ok(amount);
        }
        let wanted = if self == Self::Trials {
            "a whole number from 1 to 2^52"
        } else {
            Domain::Positive.wanted()
        };
        Err(Error::invalid(self.name().unwrap_or_default(), refusal(amount, wanted)))
    }
}

impl LawKind {
    /// The family that `options` ask for, and the names of the columns that it is given.
    pub(in crate::emission) fn choose(
        law: &'static dyn Law,
        inflated: bool,
        options: &Options,
    ) -> Result<(FamilyKind, Vec<String>)> {
        let (amount, name) = (law.facts().amount, law.facts().name_if(inflated));
        let text = amount.name().and_then(|key| options.get(key));
        let (fixed, given) = match text.map(|text| text.parse().map_err(|_| text)) {
            None if amount == Amount::Trials => {
                let cause =
                    format!("say out of how many: {name}:trials=10, or {name}:trials=COLUMN");
                return Err(Error::invalid("emission", cause));
            }
            None => (Some(1.0), Vec::new()),
            Some(Ok(number)) => (Some(amount.check(number)?), Vec::new()),
            Some(Err(column)) => (None, vec![column.into()]),
        };
        Ok((FamilyKind::Univariate(Self { law, inflated, fixed }), given))
    }

    pub(super) fn facts(&self) -> &'static Facts {
        self.law.facts()
    }

    pub(in crate::emission) fn name(&self) -> String {
        self.facts().name_if(self.inflated)
    }

    pub(in crate::emission) fn width(&self) -> usize {
        1 + usize::from(self.fixed.is_none())
    }

    pub(in crate::emission) fn columns(&self) -> Vec<ColumnKind> {
        let mut columns = vec![ColumnKind::Given; self.width()];
        columns[0] = self.facts().support.column();
        columns
    }

    /// The least value that the law itself describes: a continuous one leaves zeros to the inflation.
    pub(super) fn least(&self) -> f64 {
        let support = self.facts().support;
        if self.inflated && !support.is_whole() { TINY } else { support.bounds().0 }
    }
}

impl RowRule for LawKind {
    fn allows(&self, level: Level, observations: &[Row]) -> bool {
        let Facts { support, amount: kind, .. } = *self.facts();
        let extra = if self.inflated { 0.0 } else { f64::NAN };
        with_simd!(level, simd => {
            let zero = Row::ZERO.load(simd);
            let mut valid = zero.eq(zero);
            for step in observations.chunks_exact(self.width()) {
                let x = step[0].load(simd);
                let mut fits = support.holds(x) | x.eq(x.same(extra));
                if kind != Amount::None {
                    let amount = match self.fixed {
                        Some(amount) => x.same(amount),
                        None => step[1].load(simd),
                    };
                    let known = kind.domain().holds(amount);
                    let room = if kind == Amount::Trials { amount.ge(x) } else { amount.gt(zero) | x.eq(zero) };
                    fits = fits & known & room;
                    valid = valid & (known | amount.eq(amount).not());
                }
                valid = valid & (fits | x.eq(x).not());
            }
            !valid.not().any()
        })
    }

    fn objection(&self, row: &[f64]) -> Option<(usize, String)> {
        let Facts { support, amount: kind, name, .. } = *self.facts();
        let (x, amount) = (row[0], self.fixed.unwrap_or_else(|| row[1]));
        if !(x.is_nan() || support.has(x) || self.inflated && x == 0.0) {
            let hint = match x == 0.0 && support.inflates() {
                true => format!("; {} allows zeros", self.facts().name_if(true)),
                false => String::new(),
            };
            return Some((0, format!("{}, as {name} needs{hint}", refusal(x, support.wanted()))));
        }
        match (kind.name()?, amount) {
            (_, _) if x.is_nan() && amount.is_nan() => None,
            (key, _) if amount.is_nan() => {
                Some((1, format!("the count is there, but not its {key}")))
            }
            _ if !kind.domain().has(amount) => Some((1, refusal(amount, kind.domain().wanted()))),
            _ if kind == Amount::Trials && x > amount => {
                Some((0, format!("{x} is more than the {amount} trials")))
            }
            (_, 0.0) if x > 0.0 => Some((0, format!("a count of {x} needs an exposure above 0"))),
            _ => None,
        }
    }
}
