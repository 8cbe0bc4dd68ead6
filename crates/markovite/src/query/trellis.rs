//! The textbook's messages: one step of them, and their whole tables.

use std::str::FromStr;

use crate::kernel::{Row, logarithms};
use crate::stepwise::{
    Best, Likelihoods, NOWHERE, Operator, Reading, Step, Sweep, check_size, checked_moves,
    exponentiate, first_largest, flat, impossible, normalise, padded,
};
use crate::{Data, Dynamics, Error, Hmm, Result, check};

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
    /// Converts logarithms, all of which leave out `shared`.
    fn convert(self, message: &mut [f64], shared: f64) -> Result<()> {
        if self == Self::Scaled {
            exponentiate(message);
            let none =
                || Error::invalid("message", "it is zero for every state, so it has no scale");
            return normalise(message).then_some(()).ok_or_else(none);
        }
        message.iter_mut().for_each(|log| *log += shared);
        if self == Self::Plain {
            let largest = first_largest(message.iter().copied()).1;
            if largest > NOWHERE && !largest.exp().is_normal() {
                let cause = format!(
                    "the probabilities reach e^{largest:.0}, beyond the range of 64-bit floats; \
                     ask for them scaled, or as logarithms"
                );
                return Err(Error::invalid("scale", cause));
            }
            message.iter_mut().for_each(|log| *log = log.exp());
        }
        Ok(())
    }
}

/// Viterbi's table, with a row for each step and a column for each of [`Hmm::message_names`].
#[derive(Debug, Clone, PartialEq)]
pub struct ViterbiTable {
    /// The joint probability of the observations so far and the best path into each state.
    pub values: Vec<f64>,
    /// The column that this path came from, unless it starts here or there is no such path.
    pub pointers: Vec<Option<usize>>,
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
    fn message_len(&self) -> Result<usize> {
        if let Dynamics::Durations(_) | Dynamics::SwitchingMean(_) = self.form().dynamics {
            self.require_plain("a table of messages")?;
        }
        Ok(self.histories().count())
    }

    /// The forward message P(observations so far, state) after one more `observation`, from the
    /// one before it, or from none at the first step. Both are logarithms under [`Scale::Log`].
    pub fn forward_step(
        &self,
        message: Option<&[f64]>,
        observation: &[f64],
        scale: Scale,
    ) -> Result<Vec<f64>> {
        let (chain, len, level) =
            (self.lowered(), self.message_len()?, crate::Engine::default().level);
        let likelihoods = self.likelihoods_of(observation)?;
        let mut sweep = Sweep::new(Operator::forward(chain.transitions), Some(chain.start), level);
        let mut possible = true;
        if let Some(message) = message {
            possible = resume_forward(&mut sweep, &relative_logs(message, len, scale)?);
        }
        let (mut inner, mut next) = (sweep.posterior.clone(), vec![NOWHERE; len]);
        if possible && sweep.step(likelihoods.step(0)) {
            write_forward(&sweep, &mut inner, &mut next);
        }
        scale.convert(&mut next, sweep.log_likelihood()).map(|()| next)
    }

    /// The backward message P(later observations | state) for the step before `observation`, from
    /// that for its own step, or from none at the last. Both are logarithms under [`Scale::Log`].
    pub fn backward_step(
        &self,
        message: Option<&[f64]>,
        observation: &[f64],
        scale: Scale,
    ) -> Result<Vec<f64>> {
        let (chain, len, level) =
            (self.lowered(), self.message_len()?, crate::Engine::default().level);
        let likelihoods = self.likelihoods_of(observation)?;
        let mut sweep = Sweep::new(Operator::backward(chain.transitions), chain.end, level);
        if let Some(message) = message {
            let (logs, shared) = relative_logs(message, len, scale)?;
            sweep.resume(&logs.repeat(sweep.states() / len), true, shared);
        }
        let (mut inner, mut earlier) = (sweep.posterior.clone(), vec![NOWHERE; len]);
        if sweep.step(likelihoods.step(0)) {
            write_backward(&sweep, &mut inner, &mut earlier);
        }
        scale.convert(&mut earlier, sweep.log_likelihood()).map(|()| earlier)
    }

    fn likelihoods_of(&self, observation: &[f64]) -> Result<Likelihoods> {
        check::length("observation", observation.len(), self.width())?;
        let data = Data::new(observation, self.width())?;
        let problem = self.on(&data)?.problem;
        checked_moves(&problem)?;
        let mut likelihoods = Likelihoods::new(problem.source, problem.engine.level);
        likelihoods.compute(problem.source, observation, 1);
        Ok(likelihoods)
    }

    fn blank_table(&self, data: &Data, bytes_each: usize) -> Result<(Vec<f64>, usize)> {
        let len = self.message_len()?;
        check_size("data", "its table", data.rows() as f64 * (len * bytes_each) as f64)?;
        Ok((vec![0.0; data.rows() * len], len))
    }

    /// The forward message at each step, as a matrix with a column for each of
    /// [`Self::message_names`].
    pub fn forward_table(&self, data: &Data, scale: Scale) -> Result<Vec<f64>> {
        self.forward_table_from(None, data, scale)
    }

    /// The same, with `message` in place of the start, before each sequence's first step.
    pub fn forward_table_from(
        &self,
        message: Option<&[f64]>,
        data: &Data,
        scale: Scale,
    ) -> Result<Vec<f64>> {
        let ((mut table, len), problem) = (self.blank_table(data, 8)?, &self.on(data)?.problem);
        let mut sweep =
            Sweep::new(Operator::forward(checked_moves(problem)?), None, problem.engine.level);
        let (mut reading, mut inner) = (Reading::new(problem), sweep.posterior.clone());
        let given = message.map(|message| relative_logs(message, len, scale)).transpose()?;
        for sequence in 0..data.sequences() {
            sweep.restart(Some(problem.start));
            if given.as_ref().is_some_and(|given| !resume_forward(&mut sweep, given)) {
                return Err(impossible(problem, data.sequence(sequence).start));
            }
            for row in data.sequence(sequence) {
                if !sweep.step(reading.step(row)) {
                    return Err(impossible(problem, row));
                }
                let message = &mut table[row * len..][..len];
                write_forward(&sweep, &mut inner, message);
                scale.convert(message, sweep.log_likelihood())?;
            }
        }
        Ok(table)
    }

    /// The backward message at each step, likewise. The last is all ones, or the end probabilities.
    pub fn backward_table(&self, data: &Data, scale: Scale) -> Result<Vec<f64>> {
        self.backward_table_from(None, data, scale)
    }

    /// The same, with `message` at each sequence's last step.
    pub fn backward_table_from(
        &self,
        message: Option<&[f64]>,
        data: &Data,
        scale: Scale,
    ) -> Result<Vec<f64>> {
        let ((mut table, len), inference) = (self.blank_table(data, 8)?, self.on(data)?);
        let problem = &inference.problem;
        let mut sweep =
            Sweep::new(Operator::backward(checked_moves(problem)?), None, problem.engine.level);
        let (mut reading, mut inner) = (Reading::new(problem), sweep.posterior.clone());
        let given = message.map(|message| relative_logs(message, len, scale)).transpose()?;
        if given.is_none() && inference.score_each()?.contains(&NOWHERE) {
            // This names the first step that no path explains.
            inference.decode()?;
        }
        for sequence in 0..data.sequences() {
            sweep.restart(problem.end);
            if let Some((logs, shared)) = &given {
                sweep.resume(&logs.repeat(sweep.states() / len), true, *shared);
            }
            for row in data.sequence(sequence).rev() {
                let message = &mut table[row * len..][..len];
                write_backward(&sweep, &mut inner, message);
                scale.convert(message, sweep.log_likelihood())?;
                if !sweep.step(reading.step(row)) {
                    return Err(impossible(problem, row));
                }
            }
        }
        Ok(table)
    }

    /// Viterbi's table and its back-pointers. Ties go to the lower state.
    pub fn viterbi_table(&self, data: &Data, scale: Scale) -> Result<ViterbiTable> {
        let ((mut values, len), problem) = (self.blank_table(data, 24)?, &self.on(data)?.problem);
        let operator = Operator::forward(checked_moves(problem)?);
        let mut best = Best::new(operator, problem.start, problem.engine.level);
        let (mut reading, mut pointers) = (Reading::new(problem), Vec::with_capacity(values.len()));
        let on_arcs = self.form().dynamics == Dynamics::Arcs;
        for rows in (0..data.sequences()).map(|sequence| data.sequence(sequence)) {
            best.restart();
            for row in rows.clone() {
                if !best.step(reading.step(row)) {
                    return Err(impossible(problem, row));
                }
                let message = &mut values[row * len..][..len];
                for (entry, value) in message.iter_mut().enumerate() {
                    let (arc, score) =
                        first_largest(best.scores()[entry..].iter().step_by(len).copied());
                    let from = match row > rows.start {
                        true => Some(best.pointers()[arc * len + entry] % len),
                        false => on_arcs.then_some(arc),
                    };
                    pointers.push(from.filter(|_| score > NOWHERE));
                    *value = score;
                }
                scale.convert(message, best.log_probability())?;
            }
        }
        Ok(ViterbiTable { values, pointers })
    }
}

/// A user's message as logarithms of at most 0, and what they leave out.
fn relative_logs(message: &[f64], len: usize, scale: Scale) -> Result<(Vec<f64>, f64)> {
    check::length("message", message.len(), len)?;
    let least = if scale == Scale::Log { NOWHERE } else { 0.0 };
    if let Some(at) = message.iter().position(|weight| !(least..=f64::MAX).contains(weight)) {
        let wanted = if scale == Scale::Log { "the logarithm of a weight" } else { "a weight" };
        return Err(Error::invalid(
            format!("message[{at}]"),
            format!("{} is not {wanted}", message[at]),
        ));
    }
    let logs = if scale == Scale::Log { message.to_vec() } else { logarithms(message) };
    let largest = logs.iter().copied().fold(f64::MIN, f64::max);
    Ok((logs.into_iter().map(|log| log - largest).collect(), largest))
}

/// Moves on from a user's message, and says whether any state can follow it.
fn resume_forward(sweep: &mut Sweep, (logs, shared): &(Vec<f64>, f64)) -> bool {
    let mut logs = logs.clone();
    logs.resize(sweep.states(), NOWHERE);
    sweep.resume(&logs, true, *shared);
    let ones = vec![1.0; logs.len()];
    let (logs, plain) = (&padded(&logarithms(&ones), NOWHERE), &padded(&ones, 0.0));
    sweep.step(Step { logs, plain, offset: 0.0 })
}

fn write_forward(sweep: &Sweep, inner: &mut [Row], message: &mut [f64]) {
    sweep.write_log_posterior(inner);
    let (inner, len) = (&flat(inner)[..sweep.states()], message.len());
    if inner.len() == len {
        return message.copy_from_slice(inner);
    }
    for (entry, log) in message.iter_mut().enumerate() {
        let mut arcs: Vec<_> = inner[entry..].iter().step_by(len).copied().collect();
        *log = exponentiate(&mut arcs) + arcs.iter().sum::<f64>().ln();
    }
}

/// Arcs into one state have the same future, so the first stand for all.
fn write_backward(sweep: &Sweep, inner: &mut [Row], message: &mut [f64]) {
    sweep.message.write_logs(sweep.level, inner);
    message.copy_from_slice(&flat(inner)[..message.len()]);
}
