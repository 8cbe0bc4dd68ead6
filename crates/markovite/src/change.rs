//! Changes from step to step, for series such as prices, whose level wanders.

use crate::{ColumnKind, Data, Error, Hmm, Result};

/// How a value is compared with the one before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// `change(A)`: now - before.
    Difference,
    /// `return(A)`: now / before - 1.
    Return,
    /// `log-return(A)`: ln(now / before).
    LogReturn,
}

impl Change {
    /// The change that a name such as `log-return(Close)` asks for, and the column that it is of.
    pub fn named(name: &str) -> Option<(Self, &str)> {
        let (kind, column) = name.trim().strip_suffix(')')?.split_once('(')?;
        let change = match &*crate::names::folded(kind).replace('-', " ") {
            "change" | "diff" => Self::Difference,
            "return" => Self::Return,
            "log return" | "logreturn" => Self::LogReturn,
            _ => return None,
        };
        Some((change, column))
    }

    /// Replaces each of `values` by its change. `lengths` must add up to their number. The first
    /// step of a sequence has none, nor has a missing value or the step after it.
    pub fn apply(self, values: &mut [f64], lengths: &[usize]) -> Result<()> {
        let mut rows = 0..0;
        for (sequence, length) in lengths.iter().enumerate() {
            rows = rows.end..rows.end + length;
            let mut before = f64::NAN;
            for (position, value) in values[rows.clone()].iter_mut().enumerate() {
                let now = *value;
                if now.is_infinite() || now <= 0.0 && self != Self::Difference {
                    let cause = match now.is_infinite() {
                        true => format!("{now} is not a finite number"),
                        false => {
                            format!("a return needs values above 0, not {now}; change() takes any")
                        }
                    };
                    let row = rows.start + position;
                    return Err(Error::Observation { row, sequence, position, column: 0, cause });
                }
                *value = match self {
                    Self::Difference => now - before,
                    Self::Return => now / before - 1.0,
                    Self::LogReturn => (now / before).ln(),
                };
                before = now;
            }
        }
        Ok(())
    }
}

impl Hmm {
    /// The columns of `data` that wander as a random walk does, which a model without lags can only
    /// cut into bands. Each is judged by the start of the first sequence.
    pub fn wandering_columns(&self, data: &Data) -> Vec<usize> {
        const STEPS: std::ops::RangeInclusive<usize> = 100..=2000;
        let (steps, width) = (data.sequence(0).len().min(*STEPS.end()), data.width());
        if !STEPS.contains(&steps) || !self.emission().kind().lags().is_empty() {
            return Vec::new();
        }
        let mut rows = vec![0.0; steps * width];
        data.read_rows(0, &mut rows);
        // A walk's typical distance grows as the root of the lag. Noise about a state's mean does
        // not grow, and the median passes over the few switches between states.
        let distance = |column: usize, lag: usize| {
            let values = rows[column..].iter().step_by(width);
            let gaps = values.clone().zip(values.skip(lag)).map(|(a, b)| (a - b).abs());
            let mut gaps: Vec<_> = gaps.filter(|gap| !gap.is_nan()).collect();
            gaps.sort_unstable_by(f64::total_cmp);
            gaps.get(gaps.len() / 2).copied().unwrap_or(0.0)
        };
        let wanders = |column: usize| {
            let [near, middle, far] = [1, 4, 16].map(|lag| distance(column, lag));
            near > 0.0 && middle > 1.5 * near && far > 1.5 * middle
        };
        let kinds = self.emission().columns();
        (0..kinds.len()).filter(|&at| kinds[at] == ColumnKind::Reals && wanders(at)).collect()
    }
}
