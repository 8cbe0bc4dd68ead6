//! Sixteen pieces of the data at once, one in each vector lane. A step is then a small matrix
//! product, which runs at the processor's full rate whatever the number of states.
//!
//! The pieces start together. One that ends early runs on over whatever follows it in the data,
//! and is ignored.
//!
//! With up to four states, a step is too short to hide the wait for a message that passes through
//! memory. So each recursion is also compiled for those counts, as `FEW`, with its messages in
//! registers. `FEW` is zero for any other count.

/// Calls a method whose last generic argument is [`Mover::few_states`].
macro_rules! unrolled {
    ($runner:ident.$method:ident($($argument:expr),*)) => {
        match $runner.mover.few_states() {
            2 => unrolled!(@as 2, $runner.$method($($argument),*)),
            3 => unrolled!(@as 3, $runner.$method($($argument),*)),
            4 => unrolled!(@as 4, $runner.$method($($argument),*)),
            _ => unrolled!(@as 0, $runner.$method($($argument),*)),
        }
    };
    (@as $few:literal, $runner:ident.$method:ident($($argument:expr),*)) => {
        crate::with_simd!($runner.reader.level, simd => $runner.$method::<_, $few>(simd, $($argument),*))
    };
}

mod ahead;
mod backward;
mod forgetting;
mod forward;
mod groups;
mod mover;
mod panels;
mod stages;
mod viterbi;

pub use ahead::Extent;
pub use backward::join;
use fearless_simd::Simd;
pub use forgetting::{Forgetting, coincide, forgetting_length, neutral_guess, read_message};
pub use panels::{Panels, SumProduct};

use super::buffer::Buffer;
use super::job::Job;
use super::plan::stores_likelihoods;
use super::problem::{Direction, Problem};
use super::range::{FULL, SEAM_FLOOR, TRUSTED};
use super::reader::{BadValue, Reader};
use super::sink::{Sink, Spans};
use super::vector::{LANES, Lanes, Mask, Row};
use crate::weights::Weights;
use mover::Mover;

/// A piece of a sequence, with the messages that reach it from the rest.
#[derive(Clone, Copy, Default)]
pub struct Lane<'a> {
    pub sequence: usize,
    pub start: usize,
    /// Zero for an idle lane.
    pub len: usize,
    /// The forward message of the step before, unless the sequence starts here.
    pub before: Option<&'a [f64]>,
    /// The backward message of the step after, its likelihood included, unless the sequence ends
    /// here. For Viterbi, the first entry is this piece's last state.
    pub after: Option<&'a [f64]>,
}

pub type Batch<'a> = [Lane<'a>; LANES];

/// How much of a job to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    /// All of it.
    Whole,
    /// Only what gives the message that leaves in this direction.
    Message(Direction),
    /// Scoring, with a backward sweep for the sake of its test.
    TwoSidedScore,
    /// The forward part of a job that looks back, which needs no message from after.
    Tables,
    /// The rest of such a job.
    Return,
}

/// What a batch gave, for each lane.
pub struct Outcome {
    /// The log-likelihood, if the sequence ends here.
    pub ending: Row,
    /// The piece's share of it, if the sequence goes on with a message scaled as at a seam.
    pub continuing: Row,
    /// The largest entry of the last forward message.
    pub top: Row,
    /// The least that the one-sided test saw.
    pub lowest: Row,
    /// The least that the two-sided test saw.
    pub lowest_product: Row,
    /// The forward message of the last step: a row for each state.
    pub last: Buffer,
    /// The backward message of the first step. For Viterbi, the best state before it.
    pub first: Buffer,
}

impl Outcome {
    /// Whether a lane's forward messages can be trusted. If it `continues` past a seam, the next
    /// piece tests what that seam's floor covers, but nothing more.
    pub fn passes_one_sided(&self, lane: usize, continues: bool) -> bool {
        self.lowest.0[lane] >= TRUSTED && (!continues || self.top.0[lane] >= FULL / SEAM_FLOOR)
    }
}

/// One thread's workspace.
pub struct Runner<'a> {
    problem: &'a Problem<'a>,
    states: usize,
    /// The steps in a block.
    block: usize,
    reader: Reader<'a>,
    mover: Mover<'a>,
    likelihoods: Buffer,
    messages: Buffer,
    scratch: Buffer,
    stores_likelihoods: bool,
    stages: Vec<stages::Stage>,
    /// How many steps [`Self::run_stages`] has run again: about how long the chain takes to forget.
    pub mended: usize,
    pub sink: Sink<'a>,
    pub outcome: Outcome,
}

impl<'a> Runner<'a> {
    pub fn new(problem: &'a Problem<'a>, job: Job<'a>) -> Self {
        let states = problem.states();
        // Blocks should stay in the first cache, but sums over short ones are mostly overhead.
        let sparse = problem.moves.fixed().is_some_and(panels::is_sparse);
        let shortest = if job.counts() { 16 >> u8::from(sparse) } else { 4 };
        let block = (96 / states.max(problem.data.width())).next_multiple_of(4).clamp(shortest, 32);
        let [likelihoods, messages, scratch] = Default::default();
        let [ending, continuing, top, lowest, lowest_product] = [Row::ZERO; 5];
        let [last, first] = [(); 2].map(|()| Buffer::filled(states * LANES, 0.0));
        Self {
            problem,
            states,
            block,
            reader: Reader::distinct(problem),
            mover: Mover::new(problem),
            likelihoods,
            messages,
            scratch,
            stores_likelihoods: false,
            stages: Vec::new(),
            mended: 0,
            sink: Sink::new(problem, job),
            outcome: Outcome { ending, continuing, top, lowest, lowest_product, last, first },
        }
    }

    pub fn run(&mut self, batch: &Batch, pass: Pass) -> Result<(), BadValue> {
        let shape = Shape::of(batch);
        if shape.steps == 0 {
            return Ok(());
        }
        let (job, all) = (self.sink.job, Part { skipped: 0, steps: shape.steps });
        let decoding = job.maximises();
        match pass {
            Pass::Message(Direction::Forward) => self.advance(batch, &shape, Keep::Nothing),
            Pass::Message(Direction::Backward) if !decoding => self.backward(batch, &shape, false),
            Pass::Whole if matches!(job, Job::Score) => self.forward(batch, &shape, Keep::Nothing),
            Pass::Whole if !job.looks_back() => self.advance(batch, &shape, Keep::Written),
            _ => {
                if pass != Pass::Return {
                    self.stores_likelihoods = stores_likelihoods(self.problem, shape.steps);
                    self.advance(batch, &shape, Keep::Tables(all))?;
                }
                match pass {
                    Pass::Tables => Ok(()),
                    Pass::Message(_) => self.trace_back(batch, &shape, false),
                    _ if decoding => self.trace_back(batch, &shape, true),
                    _ => self.backward(batch, &shape, true),
                }
            }
        }
    }

    /// The forward pass, in the job's arithmetic.
    fn advance(&mut self, batch: &Batch, shape: &Shape, keep: Keep) -> Result<(), BadValue> {
        match self.sink.job.maximises() {
            true => self.best_scores(batch, shape, keep),
            false => self.forward(batch, shape, keep),
        }
    }

    /// Hands over the statistics of every batch so far. Before any more are run, [`Self::sink`]
    /// must be replaced.
    pub fn finish(&mut self) -> crate::Statistics {
        self.mover.finish(&mut self.sink.statistics.transitions);
        std::mem::take(&mut self.sink.statistics)
    }
}

/// What becomes of a forward pass's messages.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keep {
    Nothing,
    /// Each block's go to the sink.
    Written,
    /// Every step's, and costly likelihoods, stay for the backward pass.
    Tables(Part),
}

impl Keep {
    fn part(self) -> Option<Part> {
        if let Self::Tables(part) = self { Some(part) } else { None }
    }
}

/// Where in the tables a pass writes.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Part {
    skipped: usize,
    /// The length of the whole tables.
    steps: usize,
}

impl Part {
    /// The rows of `buffer` from the `part` on, or else room for `steps` steps.
    fn rows(part: Option<Self>, buffer: &mut Buffer, steps: usize, states: usize) -> &mut [Row] {
        let Self { skipped, steps } = part.unwrap_or(Self { skipped: 0, steps });
        &mut buffer.take_rows(steps * states)[skipped * states..]
    }
}

/// Where a batch's lanes lie.
struct Shape {
    spans: Spans,
    /// The index of the matrix that leaves each lane's first step.
    moves: [usize; LANES],
    /// Each lane's last step; -1 for an idle one.
    last_steps: Row,
    shortest: usize,
    steps: usize,
}

impl Shape {
    fn of(batch: &Batch) -> Self {
        let (starts, lens) =
            (batch.each_ref().map(|lane| lane.start), batch.each_ref().map(|lane| lane.len));
        Self {
            spans: Spans { starts, lens },
            moves: batch.each_ref().map(|lane| lane.start - lane.sequence),
            last_steps: Row(lens.map(|len| len as f64 - 1.0)),
            shortest: lens.into_iter().filter(|&len| len > 0).min().unwrap_or(0),
            steps: lens.into_iter().max().unwrap_or(0),
        }
    }

    /// The lanes whose last step this is, if there are any.
    #[inline(always)]
    fn ending<S: Simd>(&self, simd: S, step: usize) -> Option<Mask<S, 2>> {
        if step + 1 < self.shortest {
            return None;
        }
        let ending = self.last_steps.load(simd).eq(Lanes::splat(simd, step as f64));
        if ending.any() { Some(ending) } else { None }
    }
}

/// The state at which each run of `distinct` likelihoods begins. `step_by` would cost a division.
#[inline(always)]
fn repeats(distinct: usize, states: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(0), move |first| {
        Some(first + distinct).filter(|&next| next < states)
    })
}

/// The end weights, if the chain has any, and 1 in the lanes whose piece ends its sequence.
fn closing<'a>(problem: &Problem<'a>, batch: &Batch) -> Option<(&'a Weights, Row)> {
    let closes = |lane: &Lane| lane.start + lane.len == problem.data.sequence(lane.sequence).end;
    Some((problem.end?, Row(batch.each_ref().map(|lane| f64::from(closes(lane))))))
}

/// Copies the messages that `pick` finds into the lanes of `rows`, and `absent` into the other
/// lanes. Returns 1 in the lanes that have one, unless none has.
fn place<'a>(
    batch: &Batch<'a>,
    pick: fn(&Lane<'a>) -> Option<&'a [f64]>,
    absent: f64,
    rows: &mut [Row],
) -> Option<Row> {
    let mut present = None;
    rows.fill(Row([absent; LANES]));
    for (index, lane) in batch.iter().enumerate() {
        if let Some(message) = pick(lane) {
            present.get_or_insert(Row::ZERO).0[index] = 1.0;
            rows.iter_mut().zip(message).for_each(|(row, &value)| row.0[index] = value);
        }
    }
    present
}

/// Where a message is worked on: in `few` if there is such an array, and else in `rows`.
#[inline(always)]
fn held<'r, const FEW: usize>(few: &'r mut [Row; FEW], rows: &'r mut [Row]) -> &'r mut [Row] {
    if FEW > 0 { few } else { rows }
}

/// Copies a message into or out of the place that [`held`] gave, if that is another place.
#[inline(always)]
fn copy_few<S: Simd, const FEW: usize>(simd: S, from: &[Row], to: &mut [Row]) {
    for (from, to) in from[..FEW].iter().zip(&mut to[..FEW]) {
        to.store(from.load(simd));
    }
}

/// Replaces the chosen lanes of `kept` with those of `rows`.
#[inline(always)]
fn keep_lanes<S: Simd>(simd: S, chosen: Mask<S, 2>, rows: &[Row], kept: &mut [Row]) {
    for (kept, row) in kept[..rows.len()].iter_mut().zip(rows) {
        kept.store(chosen.select(row.load(simd), kept.load(simd)));
    }
}

impl Mover<'_> {
    /// Fills `predicted` for each lane's first step, from `before` or from `start`.
    /// Returns the lanes that had a message before.
    #[inline(always)]
    fn enter<S: Simd, R: panels::Semiring, const FEW: usize>(
        &mut self,
        simd: S,
        (batch, shape): (&Batch, &Shape),
        start: impl Iterator<Item = f64>,
        scratch: &mut [Row],
        predicted: &mut [Row],
    ) -> Result<(Mask<S, 2>, Lanes<S>), BadValue> {
        let zero = Lanes::splat(simd, 0.0);
        let (mut continued, mut offset) = (zero.gt(zero), zero);
        if let Some(present) = place(batch, |lane| lane.before, R::ZERO, scratch) {
            continued = present.load(simd).gt(zero);
            let matrices = shape.moves.map(|index| index.saturating_sub(1));
            offset = continued.keep(self.apply::<S, R, FEW>(
                simd,
                (&matrices, 0),
                scratch,
                predicted,
            )?);
        }
        for (row, start) in predicted.iter_mut().zip(start) {
            row.store(continued.select(row.load(simd), zero.same(start)));
        }
        Ok((continued, offset))
    }
}
