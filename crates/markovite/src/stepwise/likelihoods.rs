//! The likelihoods of a few steps, turned so that the states are in the lanes. The families compute
//! them as they do for the kernels, with a step in each lane.

use std::f64::consts::LN_2;

use fearless_simd::{Level, Simd};

use super::{NOWHERE, flat_mut, padded};
use crate::check::LARGEST_VALUE;
use crate::kernel::{Block, LANES, Lanes, Problem, Row, Source, Support, with_simd};

/// Up to this many rows, the likelihoods of every symbol are computed once.
const MOST_TABULATED_ROWS: usize = 1 << 10;

/// One observation's likelihoods.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    /// At most 0, and minus infinity past the last state.
    pub logs: &'a [Row],
    /// The same as plain numbers, raised to the floor of a [`super::Sweep`].
    pub plain: &'a [Row],
    /// The logarithm of what they all leave out.
    pub offset: f64,
}

#[inline(always)]
fn raised<S: Simd>(log: Lanes<S>) -> Lanes<S> {
    log.gt(log.same(NOWHERE)).keep(log.max(log.same(-480.0 * LN_2)).exp())
}

/// A table of steps, with room for [`LANES`] of them unless it is one of symbols.
#[derive(Debug, Clone, Default)]
pub struct Steps {
    rows: usize,
    logs: Vec<Row>,
    plain: Vec<Row>,
    offsets: Vec<f64>,
}

impl Steps {
    /// For each symbol of a source that has few, in order.
    pub fn of_symbols(source: &dyn Source, level: Level) -> Option<Self> {
        let (Support::Symbols(count), 1) = (source.support(), source.width()) else { return None };
        let mut table = Self { rows: source.states().div_ceil(LANES), ..Self::default() };
        (count * table.rows <= MOST_TABULATED_ROWS).then_some(())?;
        let mut likelihoods = Likelihoods::new(source, level);
        for symbol in 0..count {
            likelihoods.compute(source, &[symbol as f64], 1);
            let Step { logs, plain, offset } = likelihoods.step(0);
            table.logs.extend_from_slice(logs);
            table.plain.extend_from_slice(plain);
            table.offsets.push(offset);
        }
        Some(table)
    }

    /// The step of `symbol`, if that is the index of one.
    #[inline]
    pub fn of_symbol(&self, symbol: f64) -> Option<Step<'_>> {
        let index = symbol as u32;
        (f64::from(index) == symbol && (index as usize) < self.offsets.len())
            .then(|| self.at(index as usize))
    }

    #[inline]
    fn at(&self, step: usize) -> Step<'_> {
        let rows = step * self.rows..(step + 1) * self.rows;
        Step {
            logs: &self.logs[rows.clone()],
            plain: &self.plain[rows],
            offset: self.offsets[step],
        }
    }
}

/// Log-densities of the form peak - |scale (x - mean)|², with the states in the lanes.
#[derive(Debug)]
pub struct Quadratics {
    highest: f64,
    /// Less the highest.
    peaks: Vec<Row>,
    /// The means and the scales, for each row of states and each column.
    terms: Vec<[Row; 2]>,
}

impl Quadratics {
    /// The means and the scales are states x columns matrices.
    pub fn new([peaks, means, scales]: [&[f64]; 3]) -> Self {
        let (width, highest) =
            (means.len() / peaks.len(), peaks.iter().copied().fold(f64::MIN, f64::max));
        let mut terms = vec![[Row::ZERO; 2]; peaks.len().div_ceil(LANES) * width];
        for (at, (&mean, &scale)) in means.iter().zip(scales).enumerate() {
            let (state, column) = (at / width, at % width);
            let [means, scales] = &mut terms[state / LANES * width + column];
            (means.0[state % LANES], scales.0[state % LANES]) = (mean, scale);
        }
        let peaks: Vec<_> = peaks.iter().map(|peak| peak - highest).collect();
        Self { highest, peaks: padded(&peaks, NOWHERE), terms }
    }
}

#[derive(Debug, Clone)]
pub struct Likelihoods {
    level: Level,
    observations: Vec<Row>,
    by_state: Vec<Row>,
    /// The family's offsets, and each step's largest log-likelihood.
    shared: Box<[[Row; 1]; 2]>,
    steps: Steps,
}

impl Likelihoods {
    pub fn new(source: &dyn Source, level: Level) -> Self {
        let rows = source.states().div_ceil(LANES);
        let (logs, plain) =
            (vec![Row([NOWHERE; LANES]); LANES * rows], vec![Row::ZERO; LANES * rows]);
        Self {
            level,
            observations: vec![Row::ZERO; source.width()],
            by_state: vec![Row::ZERO; source.states()],
            shared: Box::new([[Row::ZERO]; 2]),
            steps: Steps { rows, logs, plain, offsets: vec![0.0; LANES] },
        }
    }

    /// Takes up to [`LANES`] rows, all within the source's support.
    pub fn compute(&mut self, source: &dyn Source, values: &[f64], count: usize) {
        let Self { level, observations, by_state, shared, steps } = self;
        let (width, [offsets, tops]) = (observations.len(), &mut **shared);
        with_simd!(*level, simd => {
            for (row, &first) in observations.iter_mut().zip(values) {
                row.store(Lanes::splat(simd, first));
            }
            for step in 1..count {
                for (row, &value) in observations.iter_mut().zip(&values[step * width..]) {
                    row.0[step] = value;
                }
            }
            source.logs(*level, &mut Block { observations, likelihoods: by_state, offsets });
            let mut largest = Lanes::splat(simd, f64::MIN);
            let mut are_numbers = largest.eq(largest);
            for logs in by_state.iter() {
                largest = largest.max(logs.load(simd));
                are_numbers = are_numbers & largest.same(f64::MAX).ge(logs.load(simd));
            }
            // A user's own family may fail. Such a step is refused, never answered without a state.
            if are_numbers.not().any() {
                largest = are_numbers.keep(largest);
                for logs in by_state.iter_mut() {
                    logs.store(are_numbers.select(logs.load(simd), largest.same(NOWHERE)));
                }
            }
            tops[0].store(largest);
            if count == 1 {
                // Every lane holds the one step. Choosing lanes, and adding the offset as a single
                // number, spare the stall of loading a vector that was stored in pieces.
                let lanes = Row(std::array::from_fn(|lane| lane as f64)).load(simd);
                for (row, states) in by_state.chunks(LANES).enumerate() {
                    let (mut turned, mut lane) = (lanes.same(NOWHERE), lanes.same(0.0));
                    for logs in states {
                        turned = lanes.eq(lane).select(logs.load(simd), turned);
                        lane = lane + 1.0;
                    }
                    steps.logs[row].store(turned - largest);
                    steps.plain[row].store(raised(turned - largest));
                }
                return steps.offsets[0] = offsets[0].0[0] + tops[0].0[0];
            }
            (offsets[0].load(simd) + largest).store(&mut steps.offsets);
            let (stride, mut plain) = (steps.rows * LANES, Row::ZERO);
            let (all_logs, all_plain) = (flat_mut(&mut steps.logs), flat_mut(&mut steps.plain));
            for (state, logs) in by_state.iter_mut().enumerate() {
                let relative = logs.load(simd) - largest;
                logs.store(relative);
                plain.store(raised(relative));
                for step in 0..LANES {
                    all_logs[step * stride + state] = logs.0[step];
                    all_plain[step * stride + state] = plain.0[step];
                }
            }
        });
    }

    /// The step of an observation that is complete, valid, and not far from every state.
    #[inline]
    pub fn of_quadratics(&mut self, family: &Quadratics, observation: &[f64]) -> Option<Step<'_>> {
        observation.iter().all(|x| x.abs() <= LARGEST_VALUE).then_some(())?;
        let Steps { rows, logs, plain, .. } = &mut self.steps;
        let (logs, plain) = (&mut logs[..*rows], &mut plain[..*rows]);
        let is_near = with_simd!(self.level, simd => {
            let (mut terms, mut is_near) = (family.terms.iter(), false);
            for ((peak, log_out), plain_out) in family.peaks.iter().zip(logs.iter_mut()).zip(plain.iter_mut()) {
                let mut log = peak.load(simd);
                for (&x, [mean, scale]) in observation.iter().zip(&mut terms) {
                    let z = (mean.load(simd) - x) * scale.load(simd);
                    log = log - z * z;
                }
                is_near |= log.gt(log.same(-30.0)).any();
                log_out.store(log);
                plain_out.store(raised(log));
            }
            is_near
        });
        is_near.then_some(Step { logs, plain, offset: family.highest })
    }

    #[inline]
    pub fn step(&self, step: usize) -> Step<'_> {
        self.steps.at(step)
    }
}

/// The likelihoods of a problem's rows, which have been checked, in any order.
pub struct Reading<'a> {
    problem: Problem<'a>,
    likelihoods: Likelihoods,
    values: Vec<f64>,
    /// The first row of those in hand.
    first: Option<usize>,
}

impl<'a> Reading<'a> {
    pub fn new(problem: &Problem<'a>) -> Self {
        let likelihoods = Likelihoods::new(problem.source, problem.engine.level);
        let values = vec![0.0; LANES * problem.data.width()];
        Self { problem: *problem, likelihoods, values, first: None }
    }

    #[inline]
    pub fn step(&mut self, row: usize) -> Step<'_> {
        let first = row - row % LANES;
        if self.first.replace(first) != Some(first) {
            self.fill(first);
        }
        self.likelihoods.step(row - first)
    }

    fn fill(&mut self, first: usize) {
        let Problem { data, source, .. } = self.problem;
        let count = LANES.min(data.rows() - first);
        data.read_rows(first, &mut self.values[..count * data.width()]);
        self.likelihoods.compute(source, &self.values, count);
        if data.labels().is_none() {
            return;
        }
        let Steps { rows, logs, plain, .. } = &mut self.likelihoods.steps;
        for (step, state) in
            (0..count).flat_map(|step| (0..source.states()).map(move |state| (step, state)))
        {
            if !self.problem.allows(first + step, state) {
                let at = step * *rows * LANES + state;
                (flat_mut(logs)[at], flat_mut(plain)[at]) = (NOWHERE, 0.0);
            }
        }
    }
}
