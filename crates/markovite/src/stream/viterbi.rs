//! Online Viterbi.
//!
//! Whatever comes next, the best path will run on from the best path into one of the states that
//! are possible now. Where all of those agree, it is certain.

use std::sync::Arc;

use super::Intake;
use super::block::{FEWEST_ROWS, continuing};
use crate::kernel::{Buffer, Job, Output, Problem, pages};
use crate::stepwise::{Best, NOWHERE, Operator, Reading, Step, check_size, padded};
use crate::weights::Weights;
use crate::{Data, Engine, Error, Hmm, Inference, Result, Values, first_rows};

/// The rows of a block whose pointers stay in the cache until they are followed.
const ROWS_AT_ONCE: usize = 1024;

/// The likeliest path, each of whose states is given as soon as no later observation can change it.
#[derive(Debug)]
pub struct OnlineViterbi {
    intake: Intake,
    survivors: Survivors,
    decided: Vec<usize>,
    engine: Engine,
}

/// The best path into each inner state, over the steps that are undecided.
#[derive(Debug)]
struct Survivors {
    best: Best,
    /// The user's state for each inner one.
    visible: Vec<u16>,
    limit: usize,
    /// A row for each undecided step.
    pointers: Vec<u16>,
    undecided: usize,
    /// Each path's visible state at the first undecided step.
    origins: Vec<u16>,
    next_origins: Vec<u16>,
    /// The states that are possible now, and where their paths were at some earlier step.
    alive: Vec<u16>,
    earlier: Vec<u16>,
}

impl Survivors {
    fn check_room(&self) -> Result<()> {
        if self.undecided < self.limit {
            return Ok(());
        }
        let cause = format!(
            "the best path is still in doubt {} steps back, which is the most that is held; \
             raise that limit, or decode the data as a whole",
            self.limit
        );
        Err(Error::invalid("hold", cause))
    }

    /// Takes a step, and leaves it to [`Self::settle`] to find what is certain.
    #[inline]
    fn record(&mut self, step: Step) -> bool {
        let possible = self.best.step(step);
        if possible {
            self.pointers.extend(self.best.pointers().iter().map(|&from| from as u16));
            self.undecided += 1;
        }
        possible
    }

    /// Takes a step, and appends what it has made certain.
    fn step(&mut self, step: Step, decided: &mut Vec<usize>) -> bool {
        if !self.record(step) {
            return false;
        }
        let pointers = self.best.pointers();
        if self.undecided == 1 {
            self.origins.copy_from_slice(&self.visible);
        } else {
            for (origin, &from) in self.next_origins.iter_mut().zip(pointers) {
                *origin = self.origins[from];
            }
            std::mem::swap(&mut self.origins, &mut self.next_origins);
        }
        let alive =
            self.origins.iter().zip(self.best.scores()).filter(|(_, score)| **score > NOWHERE);
        let (low, high) =
            alive.fold((u16::MAX, 0), |(low, high), (&at, _)| (low.min(at), high.max(at)));
        if low == high {
            self.settle(decided);
        }
        true
    }

    fn settle(&mut self, decided: &mut Vec<usize>) {
        let alive = self.best.scores().iter().zip(0..).filter(|(score, _)| **score > NOWHERE);
        self.alive.clear();
        self.alive.extend(alive.map(|(_, state)| state));
        self.decide(decided);
    }

    /// Follows the paths of the states that are alive back, and appends all that they begin with.
    fn decide(&mut self, decided: &mut Vec<usize>) {
        let (states, first) = (self.visible.len(), decided.len());
        let visible = |state: u16| self.visible[usize::from(state)];
        let mut agreed = self.undecided;
        decided.resize(first + agreed, 0);
        self.earlier.clone_from(&self.alive);
        for step in (0..self.undecided).rev() {
            let leader = self.earlier[0];
            decided[first + step] = visible(leader).into();
            if self.earlier.iter().all(|&state| state == leader) {
                self.earlier.truncate(1);
            } else if self.earlier.iter().any(|&state| visible(state) != visible(leader)) {
                agreed = step;
                for (&now, &then) in self.alive.iter().zip(&self.earlier) {
                    self.origins[usize::from(now)] = visible(then);
                }
            }
            let pointers = &self.pointers[step * states..][..states];
            self.earlier.iter_mut().for_each(|state| *state = pointers[usize::from(*state)]);
        }
        decided.truncate(first + agreed);
        self.pointers.drain(..agreed * states);
        self.undecided -= agreed;
    }
}

impl OnlineViterbi {
    /// The most undecided steps that are held, unless another limit is given or they would take
    /// more than 2 GiB.
    pub const HOLD: usize = 1_000_000;

    /// A decoder that has seen nothing. A step that would leave more than `hold` undecided is an
    /// error: in a chain that never forgets its start, nothing may be certain before the end.
    pub fn new(model: impl Into<Arc<Hmm>>, hold: Option<usize>) -> Result<Self> {
        Self::using(model, hold, Engine::default())
    }

    /// The same, with a choice of instructions, and of threads for long blocks.
    pub fn using(model: impl Into<Arc<Hmm>>, hold: Option<usize>, engine: Engine) -> Result<Self> {
        let model = model.into();
        let chain = model.lowered();
        let states = chain.transitions.states();
        let limit = hold.unwrap_or(Self::HOLD.min((1 << 30) / states));
        if limit == 0 {
            return Err(Error::invalid("hold", "it must be at least 1"));
        }
        check_size("hold", &format!("holding {limit} steps"), 2.0 * limit as f64 * states as f64)?;
        let visible = |state| chain.visible.map_or(state, |visible| visible.of[state]) as u16;
        let survivors = Survivors {
            best: Best::new(Operator::forward(chain.transitions), chain.start, engine.level),
            visible: (0..states).map(visible).collect(),
            limit,
            pointers: Vec::new(),
            undecided: 0,
            origins: vec![0; states],
            next_origins: vec![0; states],
            alive: Vec::new(),
            earlier: Vec::new(),
        };
        Ok(Self { intake: Intake::new(model, engine), survivors, decided: Vec::new(), engine })
    }

    /// Takes one observation, and returns the states that it has made certain, which may be none.
    pub fn push(&mut self, observation: &[f64]) -> Result<&[usize]> {
        self.decided.clear();
        self.survivors.check_room()?;
        self.intake.one(observation, 0, |step| self.survivors.step(step, &mut self.decided))?;
        Ok(&self.decided)
    }

    /// Takes several observations, and appends to `path` the states that they make certain.
    pub fn extend<'a>(&mut self, rows: impl Into<Values<'a>>, path: &mut Vec<usize>) -> Result<()> {
        let values = rows.into();
        let rows = self.intake.rows(values)?;
        let mut first =
            if rows >= 8 * FEWEST_ROWS { self.by_kernels(values, path).unwrap_or(0) } else { 0 };
        while first < rows {
            self.survivors.check_room()?;
            let Survivors { limit, undecided, .. } = self.survivors;
            let end = rows.min(first + (limit - undecided).min(undecided.max(ROWS_AT_ONCE)));
            // Looking back over all that is undecided pays only after as many new steps.
            if end - first < undecided {
                self.intake.each(values, first..end, |_, step| self.survivors.step(step, path))?;
            } else {
                let outcome =
                    self.intake.each(values, first..end, |_, step| self.survivors.record(step));
                self.survivors.settle(path);
                outcome?;
            }
            first = end;
        }
        Ok(())
    }

    /// Decides all but the block's last rows, if those leave no doubt of the inner state before them.
    /// Returns how many rows that has taken.
    fn by_kernels(&mut self, values: Values, path: &mut Vec<usize>) -> Option<usize> {
        let (model, mut room, states) =
            (self.intake.model.clone(), Vec::new(), self.survivors.visible.len());
        let data = self.intake.whole(values, &mut room)?;
        let cut = data.rows() - (data.rows() / 16).clamp(FEWEST_ROWS, 8192);
        // A step with no evidence gives the scores at the block's first row, and their pointers.
        let (mut arrived, nothing) =
            (self.survivors.best.clone(), &padded(&vec![0.0; states], NOWHERE));
        arrived.step(Step { logs: nothing, plain: nothing, offset: 0.0 }).then_some(())?;
        let (start, head) =
            (Weights::from_logs(arrived.scores().into()), first_rows(&data, cut).ok()?);
        let (inference, mut scores) =
            (continuing(&model, &start, &head, self.engine), vec![0.0; states]);
        let log =
            inference.total(Job::BestScores(&Output::new(&mut scores).of_last_rows())).ok()?;
        let mut best = arrived.clone();
        best.adopt(&scores, log);

        let tail = data.values().slice(cut * data.width()..data.rows() * data.width())?;
        let tail = Data::new(tail, data.width()).ok()?;
        let certain = common_origin(best.clone(), &Problem { data: &tail, ..inference.problem })?;
        let end = Weights::from_probabilities(
            (0..states).map(|state| f64::from(state == certain)).collect(),
        );
        let mut inner = Buffer::new(cut);
        Inference::new(Problem { end: Some(&end), ..inference.problem })
            .total(Job::Decode(&Output::new(&mut inner)))
            .ok()?;

        let (inner, survivors): (&[usize], _) = (bytemuck::cast_slice(&inner), &mut self.survivors);
        survivors.alive = vec![arrived.pointers()[inner[0]] as u16];
        survivors.decide(path);
        path.reserve(data.rows());
        pages::prefer_huge_pages(path);
        path.extend(inner.iter().map(|&state| usize::from(survivors.visible[state])));
        survivors.best = best;
        self.intake.skip(values, 0..cut);
        Some(cut)
    }

    /// Ends the sequence: appends the rest of its path, returns the log-probability of the whole,
    /// and begins a new one.
    pub fn finish(&mut self, path: &mut Vec<usize>) -> Result<f64> {
        if self.intake.steps == 0 {
            return Ok(0.0);
        }
        let (survivors, end) = (&mut self.survivors, self.intake.model.lowered().end);
        let (last, score) = survivors.best.last(end).ok_or_else(|| self.intake.cannot_end())?;
        let log_probability =
            survivors.best.log_probability() + score + end.map_or(0.0, |end| end.offset);
        survivors.alive = vec![last as u16];
        survivors.decide(path);
        survivors.best.restart();
        self.intake.steps = 0;
        Ok(log_probability)
    }

    /// The observations so far.
    pub fn steps(&self) -> usize {
        self.intake.steps
    }

    /// How many of them have no state yet.
    pub fn undecided(&self) -> usize {
        self.survivors.undecided
    }
}

/// The state at `best`'s last step from which all paths through the problem's rows come, if any.
fn common_origin(mut best: Best, problem: &Problem) -> Option<usize> {
    problem.validate(0..1).ok()?;
    let (mut reading, mut origins) = (Reading::new(problem), Vec::from_iter(0..problem.states()));
    for row in 0..problem.data.rows() {
        best.step(reading.step(row)).then_some(())?;
        origins = best.pointers().iter().map(|&from| origins[from]).collect();
        let mut alive = origins.iter().zip(best.scores()).filter(|(_, score)| **score > NOWHERE);
        let (&first, _) = alive.next()?;
        if alive.all(|(&origin, _)| origin == first) {
            return Some(first);
        }
    }
    None
}
