//! A form without its parameters: what can be combined, and how large it may be.

use std::fmt;

use super::{DurationKind, Switching};
use crate::{Error, MAX_STATES, Result, check};

const MOST_INNER_MOVES: f64 = (1 << 23) as f64;
/// A fit sums their products for each state.
const MOST_LOGIT_PARAMETERS: usize = 256;
/// A move is held in several layouts, and an inner state in tables of some hundred steps.
const MOVE_BYTES: f64 = 128.0;
const STATE_BYTES: f64 = 16_384.0;

/// A [`Form`](super::Form) without its parameters, for a fit. The default is the plain chain.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FormKind {
    /// How many states the next one depends on.
    pub order: usize,
    /// Whether the start is of the state before the first observation.
    pub prior: bool,
    /// Whether each state has a probability of ending the sequence.
    pub end: bool,
    /// Whether the moves emit, and not the states.
    pub arcs: bool,
    /// The distribution of a stay's length, if it is not geometric.
    pub durations: Option<DurationKind>,
    /// The longest stay that those allow. The default is well beyond any that the data holds.
    pub longest: Option<usize>,
    /// The names of the data's last columns, if the transitions are to follow those.
    pub covariates: Vec<String>,
    /// What differs between the states, if the model is Hamilton's autoregression.
    pub switching: Option<Switching>,
}

impl Default for FormKind {
    fn default() -> Self {
        Self {
            order: 1,
            prior: false,
            end: false,
            arcs: false,
            durations: None,
            longest: None,
            covariates: Vec::new(),
            switching: None,
        }
    }
}

impl FormKind {
    /// Whether this is the plain first-order chain.
    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }

    /// The features that exclude each other, and those that combine with some of them.
    fn features(&self) -> [Vec<String>; 2] {
        let named = |present: bool, name: &str| present.then(|| name.to_owned());
        let exclusive = [
            named(self.order > 1, &format!("order {}", self.order)),
            named(self.arcs, "emissions on arcs"),
            self.durations.map(|kind| format!("{} durations", kind.name())),
            named(!self.covariates.is_empty(), "covariates"),
            self.switching.map(|switching| format!("a switching {}", switching.name())),
            named(self.prior, "a prior before the first step"),
        ];
        [
            exclusive.into_iter().flatten().collect(),
            Vec::from_iter(named(self.end, "end probabilities")),
        ]
    }

    /// Checks that the features go together, and that a model of `states` would fit in memory.
    pub fn check(&self, states: usize) -> Result<()> {
        let [exclusive, end] = self.features();
        let clash = match (&exclusive[..], &end[..]) {
            ([first, second, ..], _) => Some((first, second)),
            ([first], [end]) if !(self.prior || self.arcs || self.order > 1) => Some((first, end)),
            _ => None,
        };
        if let Some((first, second)) = clash {
            return Err(Error::invalid(
                "model",
                format!("it cannot have both {first} and {second}"),
            ));
        }
        if self.order == 0 {
            return Err(Error::invalid("order", "it must be at least 1"));
        }
        if self.longest.is_some() && self.durations.is_none() || self.longest == Some(0) {
            return Err(Error::invalid("longest", "it goes with durations, and is at least 1"));
        }
        if self.durations.is_some() && states < 2 {
            return Err(Error::invalid("durations", "they need at least two states"));
        }
        if !self.covariates.is_empty()
            && !(2..=MOST_LOGIT_PARAMETERS / (self.covariates.len() + 1)).contains(&states)
        {
            let cause = format!(
                "they need 2 states or more, and states x (covariates + 1) of at most {MOST_LOGIT_PARAMETERS}"
            );
            return Err(Error::invalid("covariates", cause));
        }
        check::names("covariates", &self.covariates, self.covariates.len())?;
        let (n, order) = (states as f64, self.order as f64);
        let (inner, moves) = match self.longest {
            Some(longest) => (n * (longest as f64 + 1.0), 2.0 * n * (longest as f64 + 2.0 * n)),
            None if self.arcs => (n * n, n * n * n),
            None if self.order == 1 => return Ok(()),
            None if states == 1 => (order, order),
            None => {
                let histories = n * (n.powf(order) - 1.0) / (n - 1.0);
                (histories, histories * n)
            }
        };
        Self::check_size(self, states, inner, moves)
    }

    /// Refuses a `form` whose inner chain would be too large.
    pub(super) fn check_size(
        form: &dyn fmt::Display,
        states: usize,
        inner: f64,
        moves: f64,
    ) -> Result<()> {
        if inner <= MAX_STATES as f64 && moves <= MOST_INNER_MOVES {
            return Ok(());
        }
        let shown = |x: f64| match x {
            ..1e9 => format!("{x:.0}"),
            ..1e300 => format!("{x:.1e}"),
            _ => "over 1e300".into(),
        };
        let cause = format!(
            "{form} over {states} states would need {} inner states, {} moves between them and \
             about {} MB; the limits are {MAX_STATES} inner states and {MOST_INNER_MOVES} moves",
            shown(inner),
            shown(moves),
            shown((inner * STATE_BYTES + moves * MOVE_BYTES) / 1e6),
        );
        Err(Error::invalid("model", cause))
    }
}

impl fmt::Display for FormKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.features().concat()[..] {
            [] => formatter.write_str("order 1"),
            features => formatter.write_str(&features.join(" and ")),
        }
    }
}
