//! Inference on a user's own scores.

use crate::kernel::{Moves, Problem, Scores};
use crate::transitions::check_shape;
use crate::weights::Weights;
use crate::{Data, Engine, Error, Inference, Result, Transitions, check};

/// A chain given as log-scores, which need not be normalised. Minus infinity forbids.
///
/// ```
/// use markovite::{Data, Tables};
///
/// let chain = Tables::new(&[0.0, 0.0], &[0.0, -3.0, -3.0, 0.0])?;
/// let scores = Data::new(&[5.0, 0.0, 0.0, 1.0, 5.0, 0.0][..], 2)?;
/// assert_eq!(chain.on(&scores)?.decode()?.path, [0, 0, 0]);
/// # Ok::<(), markovite::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Tables<'a> {
    start: Weights,
    fixed: Option<Box<Transitions>>,
    per_step: &'a [f64],
    scores: Scores,
}

impl<'a> Tables<'a> {
    /// A chain with one states x states matrix for every step.
    pub fn new(log_start: &[f64], log_transitions: &[f64]) -> Result<Self> {
        let states = log_start.len();
        check_shape("log_transitions", states, log_transitions)?;
        check::entries("log_transitions", log_transitions, states, Scores::WANTED, Scores::valid)?;
        let fixed = Some(Box::new(Transitions::from_logs(states, log_transitions)));
        Ok(Self { fixed, ..Self::per_step(log_start, &[])? })
    }

    /// A chain with a states x states matrix for each move: one fewer than each sequence's steps.
    pub fn per_step(log_start: &[f64], log_transitions: &'a [f64]) -> Result<Self> {
        let states = log_start.len();
        if !(1..=crate::MAX_STATES).contains(&states) {
            check_shape("log_start", states, &[])?;
        }
        if let Some(at) = log_start.iter().position(|&score| !Scores::valid(score)) {
            let cause = format!("{:?} is not {}", log_start[at], Scores::WANTED);
            return Err(Error::invalid(format!("log_start[{at}]"), cause));
        }
        let start = Weights::from_logs(log_start.to_vec());
        Ok(Self { start, fixed: None, per_step: log_transitions, scores: Scores { states } })
    }

    /// This chain applied to `log_scores`, which has a column for each state.
    pub fn on<'b>(&'b self, log_scores: &'b Data<'b>) -> Result<Inference<'b>> {
        let (found, states) = (log_scores.width(), self.scores.states);
        if found != states {
            let cause = format!("it has {found} columns, but there are {states} states");
            return Err(Error::invalid("log_scores", cause));
        }
        log_scores.check_labels(states)?;
        let moves = match &self.fixed {
            Some(transitions) => Moves::Fixed(transitions),
            None => {
                let needed = log_scores.rows() - log_scores.sequences();
                if self.per_step.len() != needed * states * states {
                    let found = self.per_step.len() as f64 / (states * states) as f64;
                    let cause = format!(
                        "expected {needed} matrices of {states} x {states}, one for each move \
                         within a sequence, found {found}"
                    );
                    return Err(Error::invalid("log_transitions", cause));
                }
                Moves::PerStep(self.per_step)
            }
        };
        Ok(Inference::new(Problem {
            start: &self.start,
            moves,
            source: &self.scores,
            end: None,
            visible: None,
            stays: None,
            data: log_scores,
            engine: Engine::default(),
        }))
    }
}
