//! The three ways to give a message.

use std::str::FromStr;

use crate::kernel::{Level, exponentiate, with_few};
use crate::stepwise::{NOWHERE, normalise};
use crate::{Error, Result};

/// How the numbers of a message are given.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Scale {
    /// Divided by their sum.
    #[default]
    Scaled,
    /// As they are. It is an error if a whole message is out of the range of 64-bit floats.
    Plain,
    /// As natural logarithms.
    Log,
}

impl FromStr for Scale {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "scaled" => Ok(Self::Scaled),
            "plain" => Ok(Self::Plain),
            "log" => Ok(Self::Log),
            _ => Err(Error::invalid("scale", format!("{name:?} is not scaled, plain or log"))),
        }
    }
}

impl Scale {
    /// Converts a table of logarithms, each of whose rows leaves out its entry of `shared`.
    pub(super) fn convert(self, level: Level, table: &mut [f64], shared: &[f64]) -> Result<()> {
        let len = table.len() / shared.len();
        with_few!(len => self.convert_rows(level, len, table, shared))
    }

    #[inline(always)]
    fn convert_rows(
        self,
        level: Level,
        len: usize,
        table: &mut [f64],
        shared: &[f64],
    ) -> Result<()> {
        for (message, &shared) in table.chunks_exact_mut(len).zip(shared) {
            let largest = || message.iter().fold(NOWHERE, |a, &b| if b > a { b } else { a });
            let shift = match self {
                Self::Scaled => -check_possible(largest())?,
                Self::Plain => check_range(largest() + shared).map(|()| shared)?,
                Self::Log => shared,
            };
            message.iter_mut().for_each(|log| *log += shift);
        }
        if self != Self::Log {
            exponentiate(level, table);
        }
        if self == Self::Scaled {
            table.chunks_exact_mut(len).for_each(|message| _ = normalise(message));
        }
        Ok(())
    }
}

fn check_possible(largest: f64) -> Result<f64> {
    let none = || Error::invalid("message", "it is zero for every state, so it has no scale");
    (largest > NOWHERE).then_some(largest).ok_or_else(none)
}

fn check_range(largest: f64) -> Result<()> {
    if largest == NOWHERE || (-708.0..=709.0).contains(&largest) {
        return Ok(());
    }
    let cause = format!(
        "the probabilities reach e^{largest:.0}, beyond the range of 64-bit floats; \
         ask for them scaled, or as logarithms"
    );
    Err(Error::invalid("scale", cause))
}
