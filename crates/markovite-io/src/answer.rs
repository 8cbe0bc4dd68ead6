//! A path or a table of probabilities: in memory if the data is, and else in a file.

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;

use markovite::{Data, Engine, Hmm, Inference};

use crate::large::packing::Packing;
use crate::large::scatter::Scatter;
use crate::large::spill::Spill;
use crate::{Buffer, Memory, Observations, Result};

/// A question whose answer has something for each step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Question {
    /// A state: in a file, a byte, or two if there are more than 256 states.
    Path(PathQuestion),
    /// A probability of each state, as doubles.
    Table(TableQuestion),
}

/// Which path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PathQuestion {
    /// Viterbi's.
    Likeliest,
    /// The likeliest state at each step by itself.
    EachLikeliest,
    /// The likeliest whose runs are at least so long. It needs the data in memory.
    MinRun(usize),
}

/// Which probabilities.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TableQuestion {
    /// Given the whole sequence.
    Smooth,
    /// Given the sequence up to that step.
    Filter,
    /// Given it up to so many steps later. It needs the data in memory.
    Lag(usize),
}

impl PathQuestion {
    /// Writes the path, and returns its log-probability.
    pub fn write(self, inference: &Inference, path: &mut [usize]) -> markovite::Result<f64> {
        match self {
            Self::Likeliest => inference.decode_into(path),
            Self::EachLikeliest => inference.likeliest_states_into(path),
            Self::MinRun(least) => inference.decode_with_min_run_into(least, path),
        }
    }
}

impl TableQuestion {
    /// Writes the table, and returns the log-likelihood.
    pub fn write(self, inference: &Inference, table: &mut [f64]) -> markovite::Result<f64> {
        match self {
            Self::Smooth => inference.smooth_into(table),
            Self::Filter => inference.filter_into(table),
            Self::Lag(lag) => inference.smooth_with_lag_into(lag, table),
        }
    }
}

/// The answer to a [`Question`].
pub struct Answer {
    /// The path's log-probability, or the log-likelihood.
    pub log: f64,
    states: usize,
    /// For each state, the one that it is reported as, if some are merged.
    groups: Option<Vec<usize>>,
    content: Content,
}

enum Content {
    Path(Buffer<usize>),
    Table(Buffer<f64>),
    Stored(Spill, Packing),
}

/// The outer error is a file's, and the inner one is the core's.
type Outcome<T> = Result<markovite::Result<T>>;

impl Answer {
    /// Asks `model` about `observations`.
    pub fn new(
        question: Question,
        model: &Hmm,
        observations: &Observations,
        engine: Engine,
    ) -> Result<Self> {
        let (data, states) = (&observations.data()?, model.states());
        let inference = || model.on(data).map(|on| on.using(engine));
        let answer = match (observations.memory(), question) {
            (Some(memory), _) => {
                observations.check_room(states)?;
                Self::stored(question, (model, data, engine), memory, None)?
            }
            (None, Question::Path(question)) => {
                let mut path = Buffer::zeroed(data.rows())?;
                let log = inference().and_then(|on| question.write(&on, &mut path));
                log.map(|log| Self { log, states, groups: None, content: Content::Path(path) })
            }
            (None, Question::Table(question)) => {
                let mut table = Buffer::zeroed(data.rows() * states)?;
                let log = inference().and_then(|on| question.write(&on, &mut table));
                log.map(|log| Self { log, states, groups: None, content: Content::Table(table) })
            }
        };
        answer.map_err(|error| observations.explain(error))
    }

    /// Puts the answer in `file`, which is empty, and returns its logarithm.
    pub fn in_file(
        question: Question,
        asked: (&Hmm, &Data, Engine),
        memory: Memory,
        file: File,
    ) -> Outcome<f64> {
        Ok(Self::stored(question, asked, memory, Some(file))?.map(|answer| answer.log))
    }

    fn stored(
        question: Question,
        (model, data, engine): (&Hmm, &Data, Engine),
        memory: Memory,
        file: Option<File>,
    ) -> Outcome<Self> {
        let (states, steps) = (model.states(), data.rows());
        let on = match model.on(data) {
            Ok(on) => on.using(engine),
            Err(error) => return Ok(Err(error)),
        };
        let (step_bytes, digits) = match question {
            Question::Path(_) if states <= 256 => (1, if file.is_some() { 256 } else { states }),
            Question::Path(_) => (2, 256),
            Question::Table(_) => (8 * states, 256),
        };
        let scatter =
            Scatter::new(file, steps * step_bytes, Packing::of(digits), engine.threads())?;
        let path = |first: usize, states: &[usize]| match step_bytes {
            1 => scatter.put(first, states.len(), |done, out| {
                out.iter_mut().zip(&states[done..]).for_each(|(out, &state)| *out = state as u8);
            }),
            _ => scatter.put(2 * first, 2 * states.len(), |done, out| {
                let pairs = out.as_chunks_mut().0.iter_mut().zip(&states[done / 2..]);
                pairs.for_each(|(out, &state)| *out = (state as u16).to_ne_bytes());
            }),
        };
        let table = |first: usize, values: &[f64]| {
            let bytes: &[u8] = bytemuck::cast_slice(values);
            scatter.put(8 * first, bytes.len(), |done, out| {
                out.copy_from_slice(&bytes[done..][..out.len()]);
            });
        };
        let log = match question {
            Question::Path(PathQuestion::Likeliest) => on.decode_to(&path),
            Question::Path(PathQuestion::EachLikeliest) => {
                if !on.scores_paths_directly() && 24 * steps > memory.bytes() {
                    return Err(memory.refusal("taking each likeliest state of such a chain"));
                }
                on.likeliest_states_to(&path)
            }
            Question::Path(PathQuestion::MinRun(_)) => {
                return Err(memory.refusal("a least length of runs"));
            }
            Question::Table(TableQuestion::Smooth) => on.smooth_to(&table),
            Question::Table(TableQuestion::Filter) => on.filter_to(&table),
            Question::Table(TableQuestion::Lag(_)) => {
                return Err(memory.refusal("smoothing with a lag"));
            }
        };
        let (spill, packing) = scatter.finish()?;
        let mut answer =
            Self { log: f64::NAN, states, groups: None, content: Content::Stored(spill, packing) };
        let log = match question {
            Question::Path(PathQuestion::EachLikeliest) if log.is_ok() => {
                on.stretches_log_probability(&|steps| answer.read_states(steps).into_owned().into())
            }
            _ => log,
        };
        answer.check()?;
        Ok(log.map(|log| {
            answer.log = log;
            answer
        }))
    }

    /// The same answer, in which state `i` counts as `groups[i]`, if there are any.
    pub fn merged(self, groups: Option<Vec<usize>>) -> Self {
        Self { groups, ..self }
    }

    fn check(&self) -> Result<()> {
        match &self.content {
            Content::Stored(spill, _) => spill.check(),
            _ => Ok(()),
        }
    }

    fn read_states(&self, steps: Range<usize>) -> Cow<'_, [usize]> {
        match &self.content {
            Content::Path(path) => path[steps].into(),
            Content::Stored(spill, packing) if self.states <= 256 => {
                packing.read(spill, steps).into_iter().map(usize::from).collect()
            }
            Content::Stored(spill, packing) => {
                let bytes = packing.read(spill, 2 * steps.start..2 * steps.end);
                bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&pair| usize::from(u16::from_ne_bytes(pair)))
                    .collect()
            }
            Content::Table(_) => unreachable!("the question was not for a path"),
        }
    }

    /// A path's states at these steps.
    pub fn states(&self, steps: Range<usize>) -> Result<Cow<'_, [usize]>> {
        let mut states = self.read_states(steps);
        if let Some(groups) = &self.groups {
            states.to_mut().iter_mut().for_each(|state| *state = groups[*state]);
        }
        self.check().map(|()| states)
    }

    /// The first of these steps, and each at which a path changes its state, with that state.
    pub(crate) fn changes(&self, steps: Range<usize>) -> Result<Vec<(usize, usize)>> {
        let changes = match &self.content {
            _ if self.groups.is_some() => changes(&self.states(steps.clone())?, steps.start),
            Content::Stored(spill, packing) if self.states <= 256 => {
                changes(&packing.read(spill, steps.clone()), steps.start)
            }
            _ => changes(&self.read_states(steps.clone()), steps.start),
        };
        self.check().map(|()| changes)
    }

    /// A table's rows at these steps.
    pub(crate) fn probabilities(&self, steps: Range<usize>) -> Result<Cow<'_, [f64]>> {
        let table = self.read_probabilities(steps.clone())?;
        let Some(groups) = &self.groups else { return Ok(table) };
        let width = groups.iter().max().map_or(1, |last| last + 1);
        let mut sums = vec![0.0; steps.len() * width];
        for (sums, row) in sums.chunks_exact_mut(width).zip(table.chunks_exact(self.states)) {
            groups
                .iter()
                .zip(row)
                .for_each(|(&group, p)| sums[group] = f64::min(sums[group] + p, 1.0));
        }
        Ok(sums.into())
    }

    fn read_probabilities(&self, steps: Range<usize>) -> Result<Cow<'_, [f64]>> {
        let cells = steps.start * self.states..steps.end * self.states;
        match &self.content {
            Content::Table(table) => Ok(table[cells].into()),
            Content::Stored(spill, _) => {
                let mut table = vec![0.0; cells.len()];
                spill.read(8 * cells.start, bytemuck::cast_slice_mut(&mut table));
                spill.check().map(|()| table.into())
            }
            Content::Path(_) => unreachable!("the question was not for a table"),
        }
    }
}

/// Where each run of `path` starts, which is itself at step `first`, and its state.
pub(crate) fn changes<T: Copy + PartialEq + Into<usize>>(
    path: &[T],
    first: usize,
) -> Vec<(usize, usize)> {
    const GROUP: usize = 64;
    let mut changes = vec![(first, path[0].into())];
    let groups = path[..path.len() - 1].chunks(GROUP).zip(path[1..].chunks(GROUP));
    for ((before, now), first) in groups.zip((first + 1..).step_by(GROUP)) {
        // Most groups have no change, and are passed at vector speed.
        if before != now {
            let places = (0..now.len()).filter(|&at| before[at] != now[at]);
            changes.extend(places.map(|at| (first + at, now[at].into())));
        }
    }
    changes
}
