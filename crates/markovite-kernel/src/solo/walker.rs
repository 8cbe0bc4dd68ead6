//! The one loop that every sweep runs, in either direction and any arithmetic:
//! predicted = transitions x message; message = predicted x likelihood.

use std::marker::PhantomData;
use std::ops::Range;

use fearless_simd::Simd;

use super::stream::Stream;
use super::terms::{FEW, Layout, MARGIN, Pattern, Planes, Terms, View, ViewMut};
use crate::problem::{Direction, Problem};
use crate::range::{FULL, TRUSTED};
use crate::reader::{BadValue, Form, Reader};
use crate::sum::Sum;
use crate::vector::{Oct, with_simd};

/// Why a sweep ended early.
#[derive(Debug, Clone, Copy)]
pub enum Stop {
    BadValue,
    /// No path explains the data from the sweep's origin to this row.
    Impossible(usize),
    /// Scaled numbers failed a test of [`crate::range`].
    OutOfRange,
}

impl From<BadValue> for Stop {
    fn from(_: BadValue) -> Self {
        Self::BadValue
    }
}

/// How a message has been rescaled.
#[derive(Clone, Copy)]
pub struct Scale {
    /// What has been taken out so far: a power of two or, from logarithms, a logarithm.
    pub removed: f64,
    /// The same, for what the next step is to take out.
    pub pending: f64,
    /// What scaled numbers are multiplied by for that.
    pub factor: f64,
}

impl Scale {
    pub const NONE: Self = Self { removed: 0.0, pending: 0.0, factor: 1.0 };
}

/// A way to hold and combine numbers. Vectors are padded with zeros to whole groups of eight.
pub trait Arithmetic: Send {
    const FORM: Form;

    /// The doubles that [`Self::record`] needs for a step.
    fn record_size(states: usize) -> usize;

    /// Moves `message` one step.
    fn propagate<S: Simd, const DIAGONAL: bool>(
        simd: S,
        pattern: Pattern,
        weights: View,
        message: View,
        predicted: &mut ViewMut,
    );

    /// Writes predicted x likelihoods to `message`, after its margin, and lowers `lowest` to what
    /// the one-sided test sees. Returns whether any state is still possible.
    fn weigh<S: Simd>(
        predicted: View,
        likelihoods: View,
        scale: &mut Scale,
        lowest: &mut Oct<S>,
        message: &mut ViewMut,
    ) -> bool;

    /// Keeps what the return sweep needs of the `index`th step of a chunk.
    fn record<S: Simd>(simd: S, states: usize, step: &Step, index: usize, table: &mut [f64]);
}

/// What a visitor sees of a step.
pub struct Step<'a> {
    pub row: usize,
    /// Whether `predicted` came from `message` by a transition, and not from the sweep's origin.
    pub moved: bool,
    pub pattern: Pattern<'a>,
    pub weights: View<'a>,
    pub message: View<'a>,
    pub predicted: View<'a>,
    pub scale: Scale,
}

pub trait Visitor<A> {
    /// Whether the sweep must pass the one-sided test.
    fn one_sided(&self) -> bool {
        false
    }

    /// Called between the transition and the likelihoods.
    #[inline(always)]
    fn predicted<S: Simd>(&mut self, _simd: S, _step: &Step) -> Result<(), Stop> {
        Ok(())
    }

    /// Called after the likelihoods.
    #[inline(always)]
    fn weighed<S: Simd>(&mut self, _simd: S, _step: &Step) -> Result<(), Stop> {
        Ok(())
    }

    fn begin_block(&mut self, _rows: &Range<usize>) {}

    fn end_block(&mut self, _rows: &Range<usize>, _reader: &mut Reader) -> Result<(), Stop> {
        Ok(())
    }
}

/// A sweep's state between two steps.
#[derive(Clone)]
pub struct Front {
    pub direction: Direction,
    /// Whether there has been a step. Until then `predicted` holds the start, or the end.
    pub moving: bool,
    pub message: Planes,
    pub predicted: Planes,
    pub scale: Scale,
    /// The logarithms that the likelihoods and the transitions left out.
    pub offsets: Sum,
}

impl Front {
    pub fn new<A: Arithmetic>(problem: &Problem, direction: Direction) -> Self {
        let (states, padded) = (problem.states(), problem.states().next_multiple_of(8));
        let origin =
            if direction == Direction::Forward { Some(problem.start) } else { problem.end };
        let mut predicted = match origin {
            Some(weights) => Planes::placed(A::FORM, weights, padded, 0..states),
            None => ones(A::FORM, states),
        };
        match (A::FORM, origin) {
            (Form::Scaled, Some(_)) => predicted.values.iter_mut().for_each(|value| *value *= FULL),
            // Viterbi keeps its back-pointers in this plane.
            (Form::Logs, _) => predicted.exponents.resize(padded).fill(0.0),
            _ => {}
        }
        let message = Planes::zeros(A::FORM, padded + 2 * MARGIN);
        Self {
            direction,
            moving: false,
            message,
            predicted,
            scale: Scale::NONE,
            offsets: Sum::default(),
        }
    }
}

/// The backward message that follows the last step.
pub fn ones(form: Form, states: usize) -> Planes {
    let mut ones = Planes::zeros(form, states.next_multiple_of(8));
    ones.values[..states].fill(match form {
        Form::Scaled => FULL,
        Form::Logs => 0.0,
        Form::Split => 1.0,
    });
    ones.exponents.iter_mut().take(states).for_each(|exponent| *exponent = 0.0);
    ones
}

/// A matrix for each move, laid out as terms when its step comes.
struct Changing<'a> {
    stream: Stream<'a>,
    layouts: [Layout; 2],
    weights: Planes,
}

/// Sweeps over some rows of one sequence.
pub struct Walker<'a, A> {
    pub problem: &'a Problem<'a>,
    pub sequence: usize,
    emissions: Stream<'a>,
    changing: Option<Box<Changing<'a>>>,
    arithmetic: PhantomData<A>,
}

impl<'a, A: Arithmetic> Walker<'a, A> {
    pub fn new(problem: &'a Problem<'a>, sequence: usize, rows: Range<usize>) -> Self {
        let states = problem.states();
        let changing = Reader::matrices(problem).map(|reader| {
            let entries = || (0..states * states).map(|entry| (entry / states, entry % states));
            let layouts = [Direction::Forward, Direction::Backward]
                .map(|way| Layout::dense(states, way, entries()));
            let moves = (rows.start - sequence).saturating_sub(1)..rows.end - sequence;
            let weights = Planes::zeros(A::FORM, 8 * layouts[0].sources.len());
            Box::new(Changing { stream: Stream::new(reader, A::FORM, moves), layouts, weights })
        });
        let emissions = Stream::new(Reader::emissions(problem), A::FORM, rows);
        Self { problem, sequence, emissions, changing, arithmetic: PhantomData }
    }

    /// Advances `front` over `rows`, in its direction.
    pub fn walk(
        &mut self,
        front: &mut Front,
        rows: Range<usize>,
        visitor: &mut impl Visitor<A>,
    ) -> Result<(), Stop> {
        let mut blocks = self.emissions.grid.blocks(rows);
        let (forward, level) = (front.direction == Direction::Forward, self.problem.engine.level);
        while let Some(block) = if forward { blocks.next() } else { blocks.next_back() } {
            visitor.begin_block(&block);
            if self.problem.states() <= FEW && self.changing.is_none() {
                with_simd!(level, simd => self.walk_block::<_, true>(simd, front, block.clone(), visitor))?;
            } else {
                with_simd!(level, simd => self.walk_block::<_, false>(simd, front, block.clone(), visitor))?;
            }
            visitor.end_block(&block, &mut self.emissions.reader)?;
        }
        Ok(())
    }

    /// What `front` predicts for `row`, its next step, and the logarithm of a factor left out.
    pub fn predict(&mut self, front: &Front, row: usize) -> Result<(Planes, f64), Stop> {
        let (mut predicted, direction) = (front.predicted.clone(), front.direction);
        if !front.moving {
            return Ok((predicted, 0.0));
        }
        let (mut offset, fixed) = (0.0, self.fixed(direction));
        let (pattern, weights) =
            operator(fixed, &mut self.changing, direction, Some(row - self.sequence), &mut offset)?;
        with_simd!(self.problem.engine.level, simd => {
            propagate::<_, A>(simd, pattern, weights, front.message.view(), &mut predicted.view_mut());
        });
        Ok((predicted, offset))
    }

    fn fixed(&self, direction: Direction) -> Option<(Pattern<'a>, View<'a>)> {
        let transitions = self.problem.moves.fixed()?;
        Some((
            Layout::of(transitions, direction).pattern(),
            Terms::of(transitions, direction, A::FORM).0.view(),
        ))
    }

    #[inline(always)]
    fn walk_block<S: Simd, const SMALL: bool>(
        &mut self,
        simd: S,
        front: &mut Front,
        rows: Range<usize>,
        visitor: &mut impl Visitor<A>,
    ) -> Result<(), Stop> {
        let (states, direction) = (self.problem.states(), front.direction);
        let mut fixed = self.fixed(direction);
        let (likelihoods, offsets) = self.emissions.from(rows.start)?;
        let (mut message, mut predicted) = (front.message.view_mut(), front.predicted.view_mut());
        let (mut small_message, mut small_predicted) = ([[0.0; 8 + 2 * MARGIN]; 2], [[0.0; 8]; 2]);
        if SMALL {
            // A constant pattern and local copies let the compiler keep the message in registers.
            fixed = fixed
                .map(|(_, weights)| (Pattern::FEW, weights))
                .or_else(|| unreachable!("the matrix is fixed"));
            message = ViewMut::copy_of(message.view(), &mut small_message, A::FORM == Form::Split);
            predicted =
                ViewMut::copy_of(predicted.view(), &mut small_predicted, A::FORM != Form::Scaled);
        }
        let (mut scale, mut moved, mut offset) = (front.scale, front.moving, 0.0);
        let mut lowest = Oct::splat(simd, FULL);
        for done in 0..rows.len() {
            let index = if direction == Direction::Forward { done } else { rows.len() - 1 - done };
            let row = rows.start + index;
            let leaving = moved.then_some(row - self.sequence);
            let (pattern, weights) =
                operator(fixed, &mut self.changing, direction, leaving, &mut offset)?;
            if moved {
                propagate::<S, A>(simd, pattern, weights, message.view(), &mut predicted);
            }
            macro_rules! step {
                () => {
                    &Step {
                        row,
                        moved,
                        pattern,
                        weights,
                        message: message.view(),
                        predicted: predicted.view(),
                        scale,
                    }
                };
            }
            visitor.predicted(simd, step!())?;
            if !A::weigh(
                predicted.view(),
                likelihoods.skip(index * states),
                &mut scale,
                &mut lowest,
                &mut message,
            ) {
                return Err(Stop::Impossible(row));
            }
            if !moved {
                // The start is not a prediction: raising it is like raising a product.
                lowest = lowest.same(FULL);
            }
            offset += offsets[index];
            visitor.weighed(simd, step!())?;
            moved = true;
        }
        if SMALL {
            front.message.view_mut().copy_from(&small_message, A::FORM == Form::Split);
        }
        if A::FORM == Form::Logs {
            offset += std::mem::take(&mut scale.removed);
        }
        (front.scale, front.moving) = (scale, true);
        front.offsets.add(offset);
        let doubtful = visitor.one_sided() && lowest.same(TRUSTED).gt(lowest).any();
        if doubtful { Err(Stop::OutOfRange) } else { Ok(()) }
    }
}

/// The matrix by which a sweep reaches the step whose own matrix is `leaving`, if it needs one.
#[inline(always)]
fn operator<'o>(
    fixed: Option<(Pattern<'o>, View<'o>)>,
    changing: &'o mut Option<Box<Changing>>,
    direction: Direction,
    leaving: Option<usize>,
    offset: &mut f64,
) -> Result<(Pattern<'o>, View<'o>), BadValue> {
    match (fixed, changing) {
        (Some(fixed), _) => Ok(fixed),
        (None, Some(changing)) => {
            if let Some(leaving) = leaving {
                *offset += changing.prepare(direction, leaving)?;
            }
            Ok((changing.layouts[direction as usize].pattern(), changing.weights.view()))
        }
        (None, None) => unreachable!("moves are fixed or changing"),
    }
}

#[inline(always)]
fn propagate<S: Simd, A: Arithmetic>(
    simd: S,
    pattern: Pattern,
    weights: View,
    message: View,
    predicted: &mut ViewMut,
) {
    if pattern.diagonal {
        A::propagate::<S, true>(simd, pattern, weights, message, predicted);
    } else {
        A::propagate::<S, false>(simd, pattern, weights, message, predicted);
    }
}

impl Changing<'_> {
    /// Lays out a matrix for [`operator`]. Returns the logarithm of a factor left out.
    #[inline(never)]
    fn prepare(&mut self, direction: Direction, leaving: usize) -> Result<f64, BadValue> {
        let (matrix, offsets) =
            self.stream.from(leaving - usize::from(direction == Direction::Forward))?;
        let (slots, weights) = (&self.layouts[direction as usize].slots, self.weights.view_mut());
        for (from, to) in [(matrix.values, weights.values), (matrix.exponents, weights.exponents)] {
            slots.iter().zip(from).for_each(|(&slot, &value)| to[slot] = value);
        }
        Ok(offsets[0])
    }
}
