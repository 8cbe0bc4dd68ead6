//! One short sequence of a small chain that [mixes](crate::Transitions::mixes).
//!
//! Such a job is over in a microsecond or two, and the other layouts take as long to set up. Here the
//! likelihoods come in one block, whose sixteen lanes are consecutive stretches. The recursions then
//! run through it in scalar registers, forward and backward side by side to hide each other's waits.

use std::f64::consts::LN_2;

use crate::buffer::Buffer;
use crate::drive::Answer;
use crate::job::Job;
use crate::lanes::join;
use crate::problem::Problem;
use crate::range::{FULL, TOP, raise_weight};
use crate::reader::{Form, Reader};
use crate::sink::{Sink, Spans};
use crate::vector::math::power_of_two;
use crate::vector::moments::add_products;
use crate::vector::{LANES, Lanes, Row, with_simd};

/// From about here on, pieces in lanes are faster.
const MOST_STEPS: usize = 2048;
/// A message is rescaled when its sum falls below this.
const LOW: f64 = power_of_two(TOP - 80);
/// Raising a likelihood adds at most 1 to a sum, which cannot matter to one as large as this.
const TRUSTED_SUM: f64 = power_of_two(200);

/// Nothing if the job is not of this kind, or if anything is amiss: the general path then says what.
pub fn run(problem: &Problem, job: Job) -> Option<Answer> {
    let (data, transitions) = (problem.data, problem.moves.fixed()?);
    let plain = problem.end.is_none() && problem.visible.is_none() && data.weights().is_none();
    let short = data.sequences() == 1 && data.rows() <= MOST_STEPS;
    let known = job.looks_back() || matches!(job, Job::Score);
    if !(known && plain && short && problem.states() <= 4 && transitions.mixes()) {
        return None;
    }
    let decoding = matches!(job, Job::Decode(_));
    let (steps, mut reader) = (data.rows().div_ceil(LANES), Reader::emissions(problem));
    let spans = Spans::consecutive(0, data.rows(), steps);
    let mut likelihoods = Buffer::of_rows(steps * problem.states());
    let form = if decoding { Form::Logs } else { Form::Scaled };
    reader.likelihoods(form, &spans.starts, likelihoods.rows_mut()).ok()?;
    let offsets = with_simd!(reader.level, simd => {
        let (lens, mut sum) = (Row(spans.lens.map(|len| len as f64)).load(simd), Lanes::splat(simd, 0.0));
        for (step, offset) in reader.offsets().iter().enumerate() {
            sum = sum + lens.gt(lens.same(step as f64)).keep(offset.load(simd));
        }
        sum.sum()
    });
    let weights = if decoding { transitions.weights.logs() } else { transitions.weights.plain() };
    let mut sink = Sink::new(problem, job);
    let brief = Brief { problem, weights, likelihoods: likelihoods.rows(), spans, steps, reader };
    let log = match problem.states() {
        2 => brief.run::<2>(&mut sink),
        3 => brief.run::<3>(&mut sink),
        4 => brief.run::<4>(&mut sink),
        _ => None,
    }? + offsets;
    let logs = vec![log + problem.offset(data.rows())];
    log.is_finite().then(|| Answer { logs, impossible: Vec::new(), statistics: sink.statistics })
}

struct Brief<'a> {
    problem: &'a Problem<'a>,
    weights: &'a [f64],
    likelihoods: &'a [Row],
    spans: Spans,
    /// Of each lane.
    steps: usize,
    reader: Reader<'a>,
}

/// Where a row of the data lies in the block.
#[derive(Clone, Copy)]
struct Place {
    step: usize,
    lane: usize,
}

impl Place {
    #[inline(always)]
    fn read<const N: usize>(self, block: &[[Row; N]]) -> [f64; N] {
        block[self.step].each_ref().map(|row| row.0[self.lane % LANES])
    }

    #[inline(always)]
    fn write<const N: usize>(self, block: &mut [[Row; N]], values: [f64; N]) {
        for (row, value) in block[self.step].iter_mut().zip(values) {
            row.0[self.lane % LANES] = value;
        }
    }

    #[inline(always)]
    fn next(self, steps: usize) -> Self {
        let Self { step, lane } = self;
        if step + 1 < steps {
            Self { step: step + 1, lane }
        } else {
            Self { step: 0, lane: lane + 1 }
        }
    }

    #[inline(always)]
    fn previous(self, steps: usize) -> Self {
        let Self { step, lane } = self;
        if step > 0 {
            Self { step: step - 1, lane }
        } else {
            Self { step: steps - 1, lane: lane.wrapping_sub(1) }
        }
    }
}

/// A recursion between two steps.
struct Sweep<const N: usize> {
    /// For each output, the weight of each input.
    weights: [[f64; N]; N],
    message: [f64; N],
    predicted: [f64; N],
    /// The power of two that has been taken out.
    exponent: i32,
}

impl<const N: usize> Sweep<N> {
    #[inline(always)]
    fn advance(&mut self, likelihoods: [f64; N]) -> Option<()> {
        self.message = std::array::from_fn(|state| self.predicted[state] * likelihoods[state]);
        let sum: f64 = self.message.iter().sum();
        if !(LOW..4.0 * FULL).contains(&sum) {
            let excess = (sum >= TRUSTED_SUM).then(|| (sum.to_bits() >> 52) as i32 - 1023 - TOP)?;
            self.message = self.message.map(|value| value * power_of_two(-excess));
            self.exponent += excess;
        }
        self.predicted = self.weights.map(|weights| dot(weights, self.message));
        Some(())
    }
}

#[inline(always)]
fn dot<const N: usize>(a: [f64; N], b: [f64; N]) -> f64 {
    let term = |at: usize| if at < N { a[at] * b[at] } else { -0.0 };
    (term(0) + term(1)) + (term(2) + term(3))
}

impl Brief<'_> {
    /// Returns the logarithm, without the likelihoods' offsets.
    fn run<const N: usize>(mut self, sink: &mut Sink) -> Option<f64> {
        let (job, rows, steps) = (sink.job, self.problem.data.rows(), self.steps);
        let likelihoods = self.likelihoods.as_chunks::<N>().0;
        let by_source: [[f64; N]; N] = self.weights.as_chunks().0.try_into().ok()?;
        let by_target = std::array::from_fn(|to| by_source.map(|row| row[to]));
        if job.maximises() {
            return self.decode(by_target, sink);
        }
        let start =
            std::array::from_fn(|state| raise_weight(self.problem.start.plain()[state]) * FULL);
        let sweep =
            |weights, predicted| Sweep { weights, message: [0.0; N], predicted, exponent: -TOP };
        let (mut forward, mut backward) = (sweep(by_target, start), sweep(by_source, [FULL; N]));
        let mut front = Place { step: 0, lane: 0 };
        let mut back = Place { step: (rows - 1) % steps, lane: (rows - 1) / steps };
        let (total, exponent) = if job.smooths() {
            let mut tables = Buffer::filled(3 * steps * N * LANES, 0.0);
            let (alphas, rest) = tables.rows_mut().as_chunks_mut::<N>().0.split_at_mut(steps);
            let (betas, later) = rest.split_at_mut(steps);
            for _ in 0..rows {
                forward.advance(front.read(likelihoods))?;
                front.write(alphas, forward.message);
                back.write(betas, backward.predicted);
                if job.counts() {
                    back.write(later, backward.message);
                }
                backward.advance(back.read(likelihoods))?;
                (front, back) = (front.next(steps), back.previous(steps));
            }
            self.deliver(alphas, betas, later, sink)?;
            (forward.message.iter().sum(), forward.exponent)
        } else {
            for _ in 0..rows / 2 {
                forward.advance(front.read(likelihoods))?;
                backward.advance(back.read(likelihoods))?;
                (front, back) = (front.next(steps), back.previous(steps));
            }
            if rows % 2 == 1 {
                forward.advance(front.read(likelihoods))?;
            }
            // The backward sweep has crossed the move between the two.
            (dot(forward.message, backward.predicted), forward.exponent + backward.exponent)
        };
        let (mantissa, more) = libm::frexp(total);
        Some((2.0 * mantissa).ln() + f64::from(exponent + more - 1) * LN_2)
    }

    /// Gives the sink the posteriors and the counts. `later` has each step's next backward message.
    fn deliver<const N: usize>(
        &mut self,
        alphas: &[[Row; N]],
        betas: &mut [[Row; N]],
        later: &mut [[Row; N]],
        sink: &mut Sink,
    ) -> Option<()> {
        let (level, counting) = (self.reader.level, sink.job.counts());
        with_simd!(level, simd => {
            for ((alpha, beta), later) in alphas.iter().zip(&mut *betas).zip(&mut *later) {
                let inverse = join(alpha, &{ *beta }, Lanes::splat(simd, 1.0), beta).1;
                for row in later.iter_mut().filter(|_| counting) {
                    row.store(row.load(simd) * inverse);
                }
            }
        });
        if counting {
            let counts = &mut sink.statistics;
            add_products(
                level,
                (alphas.as_flattened(), N),
                (later.as_flattened(), N),
                &mut counts.transitions,
            );
            counts
                .transitions
                .iter_mut()
                .zip(self.weights)
                .for_each(|(count, weight)| *count *= weight);
            counts.start.copy_from_slice(&Place { step: 0, lane: 0 }.read(betas));
        }
        sink.posteriors(self.problem, &mut self.reader, &self.spans, betas.as_flattened()).ok()
    }

    fn decode<const N: usize>(&self, by_target: [[f64; N]; N], sink: &mut Sink) -> Option<f64> {
        let (rows, logs) = (self.problem.data.rows(), self.likelihoods.as_chunks::<N>().0);
        let mut predicted: [f64; N] = self.problem.start.logs().try_into().ok()?;
        let mut table = Buffer::new(rows * N);
        let (table, mut place) = (table.as_chunks_mut::<N>().0, Place { step: 0, lane: 0 });
        let plus = |a: [f64; N], b: [f64; N]| -> [f64; N] {
            std::array::from_fn(|state| a[state] + b[state])
        };
        let larger = |a: f64, b: f64| if b > a { b } else { a };
        for scores in table.iter_mut() {
            *scores = plus(predicted, place.read(logs));
            predicted = by_target
                .map(|weights| plus(*scores, weights).into_iter().reduce(larger).unwrap_or(0.0));
            place = place.next(self.steps);
        }
        let best = |scores: [f64; N]| {
            (1..N).fold((0, scores[0]), |best, state| {
                if scores[state] > best.1 { (state, scores[state]) } else { best }
            })
        };
        let (mut state, log) = best(table[rows - 1]);
        sink.path(0, rows, |path| {
            path[rows - 1] = state;
            // States mostly persist, so the branches on them are foreseen and nothing waits.
            for (out, &scores) in path.iter_mut().zip(&table[..rows - 1]).rev() {
                let arrivals = plus(scores, by_target[state]);
                if arrivals.iter().filter(|&&score| score >= arrivals[state]).count() > 1 {
                    state = best(arrivals).0;
                }
                *out = state;
            }
        });
        Some(log)
    }
}
