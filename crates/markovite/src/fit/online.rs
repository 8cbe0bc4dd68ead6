//! Online EM: each batch adds its expected counts to those of the past, which slowly fade, and an
//! M-step follows.

use super::survey::Survey;
use super::{Frozen, Priors, Rules};
use crate::{Data, Emission, Engine, Error, Hmm, Result, Statistics};

/// The first model's start and each row of its transitions count as this many steps.
const IMAGINED_STEPS: f64 = 5.0;
/// A step's weight is this power of its place in the data, since early counts are of a poor model.
const FADING: i32 = 3;
/// The fewest steps of one long sequence that are smoothed together.
const BLOCK_ROWS: usize = 200;
/// A state keeps its emission until it has this many visits for each parameter, within these bounds.
const VISITS_EACH: f64 = 5.0;
const VISITS_NEEDED: (f64, f64) = (30.0, 1000.0);
/// Sums about a point at this Bhattacharyya distance, 100 deviations, lose four digits of a variance.
const FAR: f64 = 1250.0;
/// Each move of that point gains some ten digits, and no mean is beyond 1e150.
const MOST_MOVES: usize = 30;

/// A model that learns from data as it arrives, in constant memory.
///
/// ```
/// use markovite::{Data, Hmm, OnlineEm, Poisson, Transitions};
///
/// let chain = Transitions::new(2, &[0.9, 0.1, 0.1, 0.9])?;
/// let truth = Hmm::new(vec![0.5, 0.5], chain.clone(), Poisson::new(2, vec![3.0, 12.0])?)?;
/// let guess = Hmm::new(vec![0.5, 0.5], chain, Poisson::new(2, vec![1.0, 8.0])?)?;
/// let mut learner = OnlineEm::new(guess)?;
/// for seed in 0..50 {
///     learner.partial_fit(&Data::new(&truth.sample(&[200], seed)?.values, 1)?)?;
/// }
/// assert!((learner.model().emission_parameters()[1].value - 12.0).abs() < 0.3);
/// # Ok::<(), markovite::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct OnlineEm {
    model: Hmm,
    memory: OnlineMemory,
    /// Whether each batch continues one long sequence. Set it before the first.
    pub continuous: bool,
    /// For a process that drifts: the steps after which a step counts half. Without it the
    /// estimates converge.
    pub half_life: Option<f64>,
    /// The parameters that keep their values.
    pub frozen: Frozen,
    /// The threads and the instruction set.
    pub engine: Engine,
}

/// What an [`OnlineEm`] remembers beside its model.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct OnlineMemory {
    /// The faded counts of the steps so far, as the present model would have gathered them.
    pub statistics: Statistics,
    /// The means and the like that the emission's sums are about, if not the model's own: a state
    /// that waits for more visits may be far from them.
    pub locations: Vec<f64>,
    /// The number of those steps.
    pub steps: usize,
    /// The rows of a continuous sequence that wait for more.
    pub pending: Vec<f64>,
    /// P(state) at the first of those rows.
    pub entering: Vec<f64>,
    /// P(state) at the step after the last.
    pub expected: Vec<f64>,
}

impl OnlineEm {
    /// Starts from `model`, whose zeros, names and order of states are kept.
    pub fn new(model: Hmm) -> Result<Self> {
        let imagined = |row: &[f64]| row.iter().map(|p| IMAGINED_STEPS * p).collect();
        let statistics = Statistics {
            log_likelihood: 0.0,
            start: imagined(model.start()),
            visits: vec![0.0; model.states()],
            transitions: imagined(model.transitions().weights.plain()),
            emission: vec![0.0; model.emission().family().sums()],
        };
        let (entering, expected) = (model.start().into(), model.start().into());
        Self::resume(model, OnlineMemory { statistics, entering, expected, ..Default::default() })
    }

    /// Carries on from the [`Self::model`] and the [`Self::memory`] of another.
    pub fn resume(model: Hmm, memory: OnlineMemory) -> Result<Self> {
        model.require_plain("online EM")?;
        let Statistics { start, visits, transitions, emission, .. } = &memory.statistics;
        let by_state = [start, visits, &memory.entering, &memory.expected];
        if by_state.iter().any(|list| list.len() != model.states())
            || transitions.len() != model.transitions().nonzeros()
            || emission.len() != model.emission().family().sums()
            || !memory.locations.is_empty()
                && memory.locations.len() != model.emission().locations().len()
        {
            return Err(Error::invalid("memory", "it is that of another model"));
        }
        let (frozen, engine) = Default::default();
        Ok(Self { model, memory, continuous: false, half_life: None, frozen, engine })
    }

    /// The model so far.
    pub fn model(&self) -> &Hmm {
        &self.model
    }

    /// What must be kept with it to [`Self::resume`].
    pub fn memory(&self) -> &OnlineMemory {
        &self.memory
    }

    /// Learns from `batch`, and returns its log-likelihood under the model as it was before. After
    /// an error nothing has changed.
    pub fn partial_fit(&mut self, batch: &Data) -> Result<f64> {
        if let Some(steps) = self.half_life.filter(|steps| steps.is_nan() || *steps < 1.0) {
            return Err(Error::invalid("half_life", format!("{steps} is not one step or more")));
        }
        if !self.continuous {
            return self.learn(&self.model.clone(), batch);
        }
        if batch.sequences() > 1 || batch.labels().is_some() || batch.weights().is_some() {
            let cause = "a batch that continues a sequence is one piece, without labels or weights";
            return Err(Error::invalid("data", cause));
        }
        // Filtering at once refuses bad rows before they wait with the others.
        let mut table = vec![0.0; batch.rows() * self.model.states()];
        let ahead = self.model.with_start(self.memory.expected.clone());
        let log_likelihood = ahead.on(batch)?.using(self.engine).filter_into(&mut table)?;
        let (mut pending, waiting) = (self.memory.pending.clone(), self.memory.pending.len());
        pending.resize(waiting + batch.rows() * batch.width(), 0.0);
        batch.read_rows(0, &mut pending[waiting..]);
        if pending.len() >= BLOCK_ROWS * batch.width() {
            let block = Data::new(&pending, batch.width())?;
            self.learn(&self.model.with_start(self.memory.entering.clone()), &block)?;
            pending = Vec::new();
        }
        let (memory, last) = (&mut self.memory, &table[table.len() - self.model.states()..]);
        memory.expected.fill(0.0);
        for (from, to, p) in self.model.transitions().entries() {
            memory.expected[to] += last[from] * p;
        }
        if pending.is_empty() {
            memory.entering.clone_from(&memory.expected);
        }
        memory.pending = pending;
        Ok(log_likelihood)
    }

    /// Returns the log-likelihood of `data` under `entered`, which is the model but for its start.
    fn learn(&mut self, entered: &Hmm, data: &Data) -> Result<f64> {
        let (old, engine) = (&self.model, self.engine);
        let (survey, priors) = (Survey::new(data), Priors::weak());
        let frozen = Frozen { start: self.frozen.start || self.continuous, ..self.frozen };
        let rules = Rules { engine, frozen, ..Rules::new(&survey, &priors) };
        let (mut fresh, mut past) = (rules.statistics(entered)?, self.faded(data.rows()));
        let mut about = match &self.memory.locations[..] {
            [] => old.emission().clone(),
            locations => old.emission().with_locations(locations)?,
        };
        let (mut posteriors, mut moves_left, repairs) = (Vec::new(), MOST_MOVES, &mut Vec::new());
        let (mut all, estimate) = loop {
            if about != *old.emission() {
                if posteriors.is_empty() {
                    posteriors = entered.on(data)?.using(engine).smooth()?;
                }
                fresh.emission = about.sums_given(data, &posteriors, engine);
            }
            let mut all = past.clone();
            all.merge(&fresh);
            let estimate = match self.frozen.emission {
                true => about.clone(),
                false => {
                    about.family().maximise(all.emission.clone(), &all.visits, &rules, repairs)?
                }
            };
            let Some(nearer) = nearer(&about, &estimate)?.filter(|_| moves_left > 0) else {
                break (all, estimate);
            };
            about.carry(&nearer, &mut past.emission, &past.visits, engine)?;
            (about, moves_left) = (nearer, moves_left - 1);
        };

        let each = old.emission().parameters() as f64 / old.states() as f64;
        let needed = (VISITS_EACH * each).clamp(VISITS_NEEDED.0, VISITS_NEEDED.1);
        let held: Vec<_> = all.visits.iter().map(|&visits| visits < needed).collect();
        let estimate = if held.contains(&false) { estimate } else { about.clone() };
        let next_about = estimate.clone().holding(&about, &held)?;
        about.carry(&next_about, &mut all.emission, &all.visits, engine)?;
        let emission = estimate.holding(old.emission(), &held)?;
        let (start, moves) =
            rules.chain(old, all.start.clone(), all.transitions.clone(), &all.visits, repairs);
        self.memory.locations =
            if next_about == emission { Vec::new() } else { next_about.locations() };
        (self.model, self.memory.statistics) = (old.successor(start, moves, emission), all);
        self.memory.steps += data.rows();
        Ok(fresh.log_likelihood)
    }

    /// The past's counts, as they weigh beside `rows` new steps.
    fn faded(&self, rows: usize) -> Statistics {
        let (past, rows) = (self.memory.steps as f64, rows as f64);
        let weight = match self.half_life {
            _ if past == 0.0 => 1.0,
            Some(steps) => (-rows / steps).exp2(),
            None => (past / (past + rows)).powi(FADING),
        };
        let mut faded = self.memory.statistics.clone();
        let Statistics { start, visits, transitions, emission, .. } = &mut faded;
        [start, visits, transitions, emission].into_iter().flatten().for_each(|sum| *sum *= weight);
        faded
    }
}

/// `about`, with the states moved whose `estimate` is too far away for its sums to be accurate.
fn nearer(about: &Emission, estimate: &Emission) -> Result<Option<Emission>> {
    let (from, to) = (about.locations(), estimate.locations());
    if from == to {
        return Ok(None);
    }
    let unmoved = estimate.with_locations(&from)?;
    let is_near = |state: usize| estimate.family().distance(state, &unmoved, state) < FAR;
    let near: Vec<_> = (0..about.states()).map(is_near).collect();
    near.contains(&false).then(|| about.with_locations(&to)?.holding(about, &near)).transpose()
}
