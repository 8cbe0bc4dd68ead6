//! The questions that can be asked of a model and its data.

use crate::form::{Dynamics, few_states};
use crate::kernel::{self, Job, Output, Problem, pages};
use crate::{Emission, Engine, Error, Hmm, Result, Statistics, UNLABELLED, check};

/// A path of states, with a step for each row of the data.
#[derive(Debug, Clone, PartialEq)]
pub struct Decoded {
    /// The state at each step.
    pub path: Vec<usize>,
    /// The logarithm of the joint probability of the path and the data.
    pub log_probability: f64,
}

/// A model applied to data: see [`crate::Hmm::on`] and [`crate::Tables::on`].
///
/// Impossible data scores minus infinity, and is an [`Error::Impossible`] for every other query.
#[derive(Clone, Copy)]
pub struct Inference<'a> {
    pub(crate) problem: Problem<'a>,
    /// The model, where that is all that the problem was made from.
    pub(crate) model: Option<&'a Hmm>,
}

impl<'a> Inference<'a> {
    pub(crate) fn new(problem: Problem<'a>) -> Self {
        Self { problem, model: None }
    }

    /// Chooses the threads and the instruction set.
    pub fn using(mut self, engine: Engine) -> Self {
        self.problem.engine = engine;
        self
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.problem.visible_states()
    }

    /// The log-likelihood of all sequences together.
    pub fn score(&self) -> Result<f64> {
        self.total(Job::Score)
    }

    /// The log-likelihood of each sequence.
    pub fn score_each(&self) -> Result<Vec<f64>> {
        Ok(kernel::run(&self.problem, Job::Score)?.logs)
    }

    /// The likeliest path (Viterbi).
    pub fn decode(&self) -> Result<Decoded> {
        self.decoded(Self::decode_into)
    }

    /// Writes the likeliest path, and returns its log-probability.
    pub fn decode_into(&self, path: &mut [usize]) -> Result<f64> {
        check::length("path", path.len(), self.problem.data.rows())?;
        if let Some(model) = self.model
            && let (Emission::Categorical(family), Dynamics::Order(_)) =
                (model.emission(), &model.form().dynamics)
            && let Some(logs) = few_states::decode(&self.problem, family, path)
        {
            return Ok(self.problem.data.total(logs));
        }
        let log = self.total(Job::Decode(&Output::new(path)))?;
        if let Some(visible) = self.problem.visible {
            path.iter_mut().for_each(|state| *state = visible.of[*state]);
        }
        Ok(log)
    }

    /// The individually likeliest state at each step. The path that they make may be impossible.
    pub fn likeliest_states(&self) -> Result<Decoded> {
        self.decoded(Self::likeliest_states_into)
    }

    /// Writes the individually likeliest states, and returns the log-probability of their path.
    pub fn likeliest_states_into(&self, path: &mut [usize]) -> Result<f64> {
        check::length("path", path.len(), self.problem.data.rows())?;
        self.total(Job::Likeliest(&Output::new(path)))?;
        self.path_log_probability(path)
    }

    /// The logarithm of the joint probability of `path` and the data.
    pub fn path_log_probability(&self, path: &[usize]) -> Result<f64> {
        self.check_path(path)?;
        let data = self.problem.data;
        if self.scores_paths_directly() {
            return kernel::score_path(&self.problem, path);
        }
        // The path as labels leaves only the inner paths that stand for it.
        let labels: Vec<_> = path.iter().map(|&state| state as u32).collect();
        let log =
            Inference::new(Problem { data: &data.clone().with_labels(&labels)?, ..self.problem })
                .score()?;
        let mut given = data.labels().unwrap_or_default().iter().zip(&labels);
        let agree = given.all(|(given, label)| given == label || *given == UNLABELLED);
        Ok(if agree { log } else { f64::NEG_INFINITY })
    }

    /// Whether a path's probability takes no memory that grows with it.
    pub fn scores_paths_directly(&self) -> bool {
        let Problem { data, visible, .. } = self.problem;
        visible.is_none() && data.weights().is_none() && data.labels().is_none()
    }

    pub(crate) fn check_path(&self, path: &[usize]) -> Result<()> {
        check::length("path", path.len(), self.problem.data.rows())?;
        let states = self.states();
        if let Some(at) = path.iter().position(|&state| state >= states) {
            let cause = format!("there is no state {} among {}", path[at], self.states());
            return Err(Error::invalid(format!("path[{at}]"), cause));
        }
        Ok(())
    }

    /// P(state | the whole sequence), as a steps x states matrix.
    pub fn smooth(&self) -> Result<Vec<f64>> {
        self.table(Self::smooth_into)
    }

    /// Writes the smoothed probabilities, and returns the log-likelihood.
    pub fn smooth_into(&self, table: &mut [f64]) -> Result<f64> {
        check::length("table", table.len(), self.cells())?;
        self.total(Job::Smooth(&Output::new(table)))
    }

    /// P(state | the sequence up to that step), as a steps x states matrix.
    pub fn filter(&self) -> Result<Vec<f64>> {
        self.table(Self::filter_into)
    }

    /// Writes the filtered probabilities, and returns the log-likelihood. Neither takes the data's
    /// last step for the sequence's end, so end probabilities play no part.
    pub fn filter_into(&self, table: &mut [f64]) -> Result<f64> {
        check::length("table", table.len(), self.cells())?;
        Self::new(Problem { end: None, ..self.problem }).total(Job::Filter(&Output::new(table)))
    }

    /// The expected counts: the E-step of Baum-Welch. For a model that is not plain, they are of the
    /// inner chain that it runs on.
    pub fn statistics(&self) -> Result<Statistics> {
        let Problem { data, engine, .. } = self.problem;
        let widened = self.model.and_then(|model| model.widened_statistics(data, engine));
        widened.unwrap_or_else(|| self.plain_statistics())
    }

    pub(crate) fn plain_statistics(&self) -> Result<Statistics> {
        if self.problem.moves.fixed().is_none() {
            let cause = "expected counts need one transition matrix for all steps";
            return Err(Error::invalid("log_transitions", cause));
        }
        let answer =
            kernel::run(&self.problem, Job::Count).map_err(|error| self.explained(error))?;
        Ok(Statistics { log_likelihood: self.problem.data.total(answer.logs), ..answer.statistics })
    }

    fn cells(&self) -> usize {
        self.problem.data.rows() * self.states()
    }

    pub(crate) fn total(&self, job: Job) -> Result<f64> {
        let answer = kernel::run(&self.problem, job).map_err(|error| self.explained(error))?;
        Ok(self.problem.data.total(answer.logs))
    }

    /// Tells a sequence that cannot end where it does from one that cannot get there.
    fn explained(&self, error: Error) -> Error {
        let Error::Impossible { sequence, position, row } = error else { return error };
        let unended = || Self::new(Problem { end: None, ..self.problem }).score_each();
        if self.problem.end.is_none() || !unended().is_ok_and(|logs| logs[sequence].is_finite()) {
            return error;
        }
        let cause = "the data is impossible under this model: no state that can be reached here may end a sequence".into();
        Error::Observation { sequence, position, row, column: 0, cause }
    }

    fn decoded(&self, write: fn(&Self, &mut [usize]) -> Result<f64>) -> Result<Decoded> {
        let mut path = pages::zeros(self.problem.data.rows());
        let log_probability = write(self, &mut path)?;
        Ok(Decoded { path, log_probability })
    }

    fn table(&self, write: fn(&Self, &mut [f64]) -> Result<f64>) -> Result<Vec<f64>> {
        let mut table = pages::try_zeros(self.cells()).ok_or_else(|| {
            let cause = format!("{} bytes of probabilities do not fit in memory", 8 * self.cells());
            Error::invalid("data", cause)
        })?;
        write(self, &mut table)?;
        Ok(table)
    }
}
