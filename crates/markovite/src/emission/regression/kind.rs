//! A regression without its parameters; the values that it allows; and lags as columns.

use crate::emission::{ColumnKind, FamilyKind};
use crate::kernel::{Level, Row, RowRule, Support, refusal, with_simd};
use crate::{Data, Error, Result, check};

/// The E-step's sums grow with the square of this.
const MOST_REGRESSORS: usize = 256;
/// The rows that get their lags at a time, so that they stay in the cache.
const BLOCK_ROWS: usize = 256;

/// What a [`Regression`](super::Regression) is of, and on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct RegressionKind {
    /// Whether the observation is Poisson rather than Gaussian.
    pub counts: bool,
    /// Whether a Poisson's second column is its exposure.
    pub exposure: bool,
    /// How many columns of covariates there are.
    pub covariates: usize,
    /// How many of a Gaussian's own earlier values it follows.
    pub lags: usize,
}

impl RegressionKind {
    pub(in crate::emission) fn name(self) -> &'static str {
        if self.counts { super::POISSON.name } else { super::GAUSSIAN.name }
    }

    /// The constant and the regressors.
    pub(super) fn features(self) -> usize {
        1 + self.covariates + self.lags
    }

    pub(super) fn first_regressor(self) -> usize {
        1 + usize::from(self.exposure)
    }

    pub(in crate::emission) fn width(self) -> usize {
        self.features() + usize::from(self.exposure)
    }

    pub(in crate::emission) fn columns(self) -> Vec<ColumnKind> {
        let mut columns = vec![ColumnKind::Given; self.width()];
        columns[0] = if self.counts { ColumnKind::Counts } else { ColumnKind::Reals };
        columns
    }

    pub(super) fn check(self) -> Result<Self> {
        let cause = match self.covariates.saturating_add(self.lags) {
            _ if self.counts && self.lags > 0 => "only a Gaussian has lags".into(),
            _ if !self.counts && self.exposure => "only a Poisson has an exposure".into(),
            1..=MOST_REGRESSORS => return Ok(self),
            count => {
                format!("a regression has 1 to {MOST_REGRESSORS} covariates and lags, not {count}")
            }
        };
        Err(Error::invalid("emission", cause))
    }

    fn observation(self) -> Support<'static> {
        if self.counts { Support::Counts } else { Support::Reals }
    }
}

impl RowRule for RegressionKind {
    fn allows(&self, level: Level, observations: &[Row]) -> bool {
        let needed = self.width() - self.lags;
        with_simd!(level, simd => {
            let zero = Row::ZERO.load(simd);
            let mut valid = zero.eq(zero);
            for step in observations.chunks_exact(self.width()) {
                let y = step[0].load(simd);
                let absent = y.eq(y).not();
                valid = valid & (self.observation().holds(y) | absent);
                for (column, x) in step.iter().enumerate().skip(1) {
                    let x = x.load(simd);
                    let excused = if column < needed { x.eq(x).not() & absent } else { x.eq(x).not() };
                    valid = valid & (Support::Reals.holds(x) | excused);
                }
                if self.exposure {
                    let exposure = step[1].load(simd);
                    valid = valid & (zero.gt(exposure) | (exposure.eq(zero) & y.gt(zero))).not();
                }
            }
            !valid.not().any()
        })
    }

    fn objection(&self, row: &[f64]) -> Option<(usize, String)> {
        let lacking =
            row[..self.width() - self.lags].iter().position(|x| x.is_nan()).filter(|&at| at > 0);
        let exposure = if self.exposure { row[1] } else { 1.0 };
        let own = match lacking {
            Some(at) => {
                Some((at, "it is missing, but the observation that depends on it is not".into()))
            }
            None if exposure == 0.0 && row[0] > 0.0 => {
                Some((0, format!("a count of {} needs an exposure above 0", row[0])))
            }
            None => (exposure < 0.0).then(|| (1, refusal(exposure, "a number from 0 to 1e150"))),
        };
        self.observation().objection(&row[..1]).or_else(|| Support::Reals.objection(row)).or(own)
    }
}

/// A column that repeats another, some steps later.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lag {
    /// Where it is among all of the columns.
    pub column: usize,
    /// Where the other is.
    pub source: usize,
    /// How many steps later.
    pub steps: usize,
}

impl FamilyKind {
    /// The columns that are lags, in order. Files and frames do not have them.
    pub fn lags(&self) -> Vec<Lag> {
        match self {
            Self::Regression(kind) => {
                let before = kind.width() - kind.lags - 1;
                (1..=kind.lags)
                    .map(|steps| Lag { column: before + steps, source: 0, steps })
                    .collect()
            }
            Self::Product(factors) => {
                let (mut lags, mut first) = (Vec::new(), 0);
                for factor in factors {
                    let moved = |lag: Lag| Lag {
                        column: first + lag.column,
                        source: first + lag.source,
                        ..lag
                    };
                    lags.extend(factor.kind.lags().into_iter().map(moved));
                    first += factor.width;
                }
                lags
            }
            _ => Vec::new(),
        }
    }

    /// `columns`, which are something for each of this family's, without those of the lags.
    pub fn without_lags<T>(&self, mut columns: Vec<T>) -> Vec<T> {
        for lag in self.lags().iter().rev() {
            if lag.column < columns.len() {
                columns.remove(lag.column);
            }
        }
        columns
    }

    /// `names`, and wherever it is not among them, that of each lag, such as `lag2(x)`.
    pub fn with_lag_names(&self, mut names: Vec<String>) -> Vec<String> {
        for Lag { column, source, steps } in self.lags() {
            let name = format!("lag{steps}({})", names.get(source).map_or("", String::as_str));
            if column <= names.len() && names.get(column) != Some(&name) {
                names.insert(column, name);
            }
        }
        names
    }

    /// The rows of `data`, which lacks the lags, with them. Before a sequence begins they are NaN.
    pub fn with_lags(&self, data: &Data) -> Result<Vec<f64>> {
        let (size, mut rows) =
            (data.rows().saturating_mul(data.width() + self.lags().len()), Vec::new());
        let too_large = |_| Error::invalid("data", "there is no memory for it with its lags");
        rows.try_reserve_exact(size).map_err(too_large)?;
        rows.resize(size, 0.0);
        self.write_with_lags(data, &mut rows).map(|()| rows)
    }

    /// Like [`Self::with_lags`], into `rows`, which must have just the room.
    pub fn write_with_lags(&self, data: &Data, rows: &mut [f64]) -> Result<()> {
        let (lags, narrow) = (self.lags(), data.width());
        let (width, wanted) = (narrow + lags.len(), self.width().unwrap_or(0));
        if width < wanted {
            let cause =
                format!("it has {narrow} columns, but the model describes {}", wanted - lags.len());
            return Err(Error::invalid("data", cause));
        }
        check::length("rows", rows.len(), data.rows() * width)?;
        let (places, mut block) =
            (self.without_lags((0..width).collect()), vec![0.0; BLOCK_ROWS * narrow]);
        for first in (0..data.rows()).step_by(BLOCK_ROWS) {
            let end = data.rows().min(first + BLOCK_ROWS);
            data.read_rows(first, &mut block[..(end - first) * narrow]);
            for (column, &place) in places.iter().enumerate() {
                let own = rows[first * width..end * width].chunks_exact_mut(width);
                own.zip(block.chunks_exact(narrow))
                    .for_each(|(row, given)| row[place] = given[column]);
            }
            for lag in &lags {
                for row in first.max(lag.steps)..end {
                    rows[row * width + lag.column] = rows[(row - lag.steps) * width + lag.source];
                }
            }
        }
        for sequence in (0..data.sequences()).map(|index| data.sequence(index)) {
            for lag in &lags {
                sequence
                    .clone()
                    .take(lag.steps)
                    .for_each(|row| rows[row * width + lag.column] = f64::NAN);
            }
        }
        Ok(())
    }
}
