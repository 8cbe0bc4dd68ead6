//! What the kernels can be asked.

use super::output::Output;

#[derive(Clone, Copy)]
pub enum Job<'a> {
    Score,
    /// The same, with a backward sweep for the sake of its test.
    TwoSidedScore,
    Filter(&'a Output<'a>),
    /// P(state | the steps before it).
    Predict(&'a Output<'a>),
    /// The logarithms of those, however small, for the inner states. At a sequence's first step
    /// only, a tiny one may have been raised.
    LogPredict(&'a Output<'a>),
    /// The log-probability of the best path into each inner state, but for a constant in each row.
    BestScores(&'a Output<'a>),
    Decode(&'a Output<'a>),
    Smooth(&'a Output<'a>),
    /// The individually likeliest states.
    Likeliest(&'a Output<'a>),
    /// The E-step.
    Count,
}

impl<'a> Job<'a> {
    /// Whether the answer at a step depends on later steps.
    pub fn looks_back(self) -> bool {
        matches!(
            self,
            Self::TwoSidedScore
                | Self::Decode(_)
                | Self::Smooth(_)
                | Self::Likeliest(_)
                | Self::Count
        )
    }

    /// Whether it follows the best paths, and does not sum over all.
    pub fn maximises(self) -> bool {
        matches!(self, Self::Decode(_) | Self::BestScores(_))
    }

    /// Whether it joins forward and backward probabilities.
    pub fn smooths(self) -> bool {
        self.looks_back() && !self.maximises()
    }

    /// Whether its rows are of the message before each step's likelihoods.
    pub fn predicts(self) -> bool {
        matches!(self, Self::Predict(_) | Self::LogPredict(_))
    }

    pub fn counts(self) -> bool {
        matches!(self, Self::Count)
    }

    /// Where a row of numbers for each step goes, if it has such.
    pub(crate) fn table(self) -> Option<&'a Output<'a>> {
        match self {
            Self::Filter(output)
            | Self::Predict(output)
            | Self::LogPredict(output)
            | Self::BestScores(output)
            | Self::Smooth(output) => Some(output),
            Self::Score
            | Self::TwoSidedScore
            | Self::Decode(_)
            | Self::Likeliest(_)
            | Self::Count => None,
        }
    }

    /// Whether the inner states' probabilities are added up into those of the user's.
    pub(crate) fn folds(self) -> bool {
        match self {
            Self::Filter(output) | Self::Predict(output) | Self::Smooth(output) => !output.inner,
            _ => matches!(self, Self::Likeliest(_)),
        }
    }
}
