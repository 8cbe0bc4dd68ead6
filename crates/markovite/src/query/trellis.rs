//! The textbook's tables of messages.

use super::best_ways::BestWays;
use super::messages::{Messages, Side};
use super::one_step::{move_on, relative_logs};
use super::{Scale, arrivals, fixed_moves};
use crate::kernel::{self, Buffer, Job, Moves, Output, Problem, Scan, pages, with_few};
use crate::stepwise::{NOWHERE, Operator, Sweep, check_size, impossible};
use crate::weights::Weights;
use crate::{Data, Dynamics, Engine, Error, Hmm, Inference, Result};

/// The settings of a table of messages. A [`Scale`] alone will do for them.
#[derive(Debug, Clone, Copy, Default)]
pub struct TableOptions<'a> {
    /// How the numbers are given, `message`'s included.
    pub scale: Scale,
    /// What each sequence's messages go on from: the forward one before its first step, or the
    /// backward one at its last. Viterbi's table takes none.
    pub message: Option<&'a [f64]>,
    /// The threads and the instruction set.
    pub engine: Engine,
}

impl From<Scale> for TableOptions<'_> {
    fn from(scale: Scale) -> Self {
        Self { scale, ..Self::default() }
    }
}

/// Viterbi's table, with a row for each step and a column for each of [`Hmm::message_names`].
#[derive(Debug, Clone, PartialEq)]
pub struct ViterbiTable {
    /// The joint probability of the observations so far and the best path into each state.
    pub values: Vec<f64>,
    /// The column that this path came from; -1 if it starts here, or there is no such path.
    pub pointers: Vec<isize>,
}

impl Hmm {
    /// What each entry of a message stands for: a state or, above the first order, the last states
    /// so far, as in `rain>sun`.
    pub fn message_names(&self) -> Result<Vec<String>> {
        let (states, own) = (self.states(), self.state_names());
        let mut names = own.to_vec();
        for history in states..self.message_len()? {
            names.push(format!("{}>{}", names[history / states - 1], own[history % states]));
        }
        Ok(names)
    }

    /// Inner state `i` belongs to the entry `i` modulo this.
    pub(super) fn message_len(&self) -> Result<usize> {
        if let Dynamics::Durations(_) | Dynamics::SwitchingMean(_) = self.form().dynamics {
            self.require_plain("a table of messages")?;
        }
        Ok(self.histories().count())
    }

    /// The length of a message, if so many tables of them and one of inner states are not too large.
    fn table_width(&self, data: &Data, tables: usize) -> Result<usize> {
        let (len, inner) = (self.message_len()?, self.lowered().transitions.states());
        check_size("data", "its table", 8.0 * data.rows() as f64 * (tables * len + inner) as f64)?;
        Ok(len)
    }

    /// The forward message at each step, as a matrix with a column for each of
    /// [`Self::message_names`].
    pub fn forward_table<'a>(
        &self,
        data: &Data,
        options: impl Into<TableOptions<'a>>,
    ) -> Result<Vec<f64>> {
        let TableOptions { scale, message, engine } = options.into();
        let (len, inference) = (self.table_width(data, 1)?, self.on(data)?.using(engine));
        let (problem, mut moved) = (inference.problem, None);
        if let Some(message) = message {
            let mut sweep =
                Sweep::new(Operator::forward(fixed_moves(&problem)?), None, engine.level);
            if !move_on(&mut sweep, relative_logs(message, len, scale)?) {
                return Err(impossible(&problem, 0));
            }
            moved.insert(sweep.weights()).offset += sweep.log_likelihood();
        }
        let inference =
            Inference::new(Problem { start: moved.as_ref().unwrap_or(problem.start), ..problem });
        inference.forward_messages(len, scale)
    }

    /// The backward message at each step, likewise. The last is all ones, or the end probabilities.
    pub fn backward_table<'a>(
        &self,
        data: &Data,
        options: impl Into<TableOptions<'a>>,
    ) -> Result<Vec<f64>> {
        let TableOptions { scale, message, engine } = options.into();
        let (len, inference) = (self.table_width(data, 1)?, self.on(data)?.using(engine));
        // Where no path explains the data, this names the first step at fault.
        let explained = || match inference.score_each()?.contains(&NOWHERE) && message.is_none() {
            true => inference.decode().map(drop),
            false => Ok(()),
        };
        if inference.problem.start.plain().contains(&0.0) {
            explained()?;
        }
        let (logs, shared) =
            message.map_or(Ok((vec![0.0; len], 0.0)), |given| relative_logs(given, len, scale))?;
        let mut last = Weights::from_logs(logs.repeat(inference.problem.states() / len));
        last.offset += shared;
        let end = inference.problem.end.filter(|_| message.is_none()).unwrap_or(&last);
        let table = Inference::new(Problem { end: Some(end), ..inference.problem })
            .backward_messages(len, scale);
        table.or_else(|error| explained().and(Err(error)))
    }

    /// Viterbi's table and its back-pointers. Ties go to the lower state.
    pub fn viterbi_table<'a>(
        &self,
        data: &Data,
        options: impl Into<TableOptions<'a>>,
    ) -> Result<ViterbiTable> {
        let TableOptions { scale, message, engine } = options.into();
        if message.is_some() {
            return Err(Error::invalid("message", "Viterbi's table does not go on from one"));
        }
        let (len, inference) = (self.table_width(data, 2)?, self.on(data)?.using(engine));
        let (problem, inner) = (&inference.problem, inference.problem.states());
        let best = BestWays {
            problem,
            arrivals: arrivals(fixed_moves(problem)?),
            scores: inference.best_scores()?.0,
            len,
            has_origins: self.form().dynamics == Dynamics::Arcs,
        };
        let mut pointers: Vec<isize> = pages::zeros(data.rows() * len);
        let rows = Scan::task_rows(inner);
        let messages = Messages::by_tasks(
            problem,
            pages::zeros(data.rows() * len),
            pointers.chunks_mut(rows * len),
            |task, pointers| best.fill(task, pointers),
        )?;
        Ok(ViterbiTable { values: messages.converted(scale, engine)?, pointers })
    }
}

impl Inference<'_> {
    /// See [`Hmm::forward_table`]. A message has `len` entries.
    pub(crate) fn forward_messages(&self, len: usize, scale: Scale) -> Result<Vec<f64>> {
        Messages::table(self, Side::After, len, scale)
    }

    /// What the chain predicts with time and its transitions reversed. An error names the last row
    /// from which no path leads to the end.
    pub(crate) fn backward_messages(&self, len: usize, scale: Scale) -> Result<Vec<f64>> {
        let (problem, data) = (self.problem, self.problem.data);
        let mut values = Buffer::new(data.rows() * data.width());
        data.read_rows(0, &mut values);
        reverse_rows(&mut values, data.width());
        let lengths: Vec<_> =
            (0..data.sequences()).rev().map(|at| data.sequence(at).len()).collect();
        let labels: Vec<_> = data.labels().unwrap_or_default().iter().rev().copied().collect();
        let mut reversed = Data::new(&values[..], data.width())?.with_lengths(&lengths)?;
        if !data.may_have_gaps() {
            reversed = reversed.complete();
        }
        if !labels.is_empty() {
            reversed = reversed.with_labels(&labels)?;
        }
        let (moves, ones) =
            (fixed_moves(&problem)?.transposed(), Weights::from_logs(vec![0.0; problem.states()]));
        let (start, moves) = (problem.end.unwrap_or(&ones), Moves::Fixed(&moves));
        let backward = Inference::new(Problem { start, moves, data: &reversed, ..problem });
        let mut table =
            Messages::table(&backward, Side::Before, len, scale).map_err(|error| match error {
                Error::Impossible { row, .. } => impossible(&problem, data.rows() - 1 - row),
                Error::Observation { .. } => problem.fault(),
                other => other,
            })?;
        reverse_rows(&mut table, len);
        Ok(table)
    }

    /// The table of [`Job::BestScores`], and each sequence's best log-probability but for its end.
    pub(crate) fn best_scores(&self) -> Result<(Buffer, Vec<f64>)> {
        let problem = Problem { end: None, ..self.problem };
        let mut scores = Buffer::new(problem.data.rows() * problem.states());
        let logs = kernel::run(&problem, Job::BestScores(&Output::new(&mut scores)))?.logs;
        Ok((scores, logs))
    }
}

fn reverse_rows(table: &mut [f64], width: usize) {
    let (front, back) = table.split_at_mut(table.len() / width / 2 * width);
    with_few!(width => for (a, b) in front.chunks_exact_mut(width).zip(back.rchunks_exact_mut(width)) {
        a.iter_mut().zip(b).for_each(|(a, b)| std::mem::swap(a, b));
    });
}
