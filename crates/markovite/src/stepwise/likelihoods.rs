//! The likelihoods of a few steps, turned so that the states are in the lanes. The families compute
//! them as they do for the kernels, with a step in each lane.

use fearless_simd::Level;

use super::{NOWHERE, flat_mut};
use crate::kernel::{Block, LANES, Lanes, Problem, Row, Source, with_simd};

/// One observation's log-likelihoods.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    /// At most 0, and minus infinity past the last state.
    pub logs: &'a [Row],
    /// What they all leave out.
    pub offset: f64,
}

#[derive(Debug, Clone)]
pub struct Likelihoods {
    level: Level,
    observations: Vec<Row>,
    by_state: Vec<Row>,
    by_step: Vec<Row>,
    offsets: [Row; 1],
}

impl Likelihoods {
    pub fn new(source: &dyn Source, level: Level) -> Self {
        Self {
            level,
            observations: vec![Row::ZERO; source.width()],
            by_state: vec![Row::ZERO; source.states()],
            by_step: vec![Row([NOWHERE; LANES]); source.states().next_multiple_of(LANES)],
            offsets: [Row::ZERO],
        }
    }

    /// Takes up to [`LANES`] rows, all within the source's support.
    pub fn compute(&mut self, source: &dyn Source, values: &[f64], steps: usize) {
        let Self { level, observations, by_state, by_step, offsets } = self;
        let width = observations.len();
        with_simd!(*level, simd => {
            for (row, &first) in observations.iter_mut().zip(values) {
                row.store(Lanes::splat(simd, first));
            }
            for step in 1..steps {
                for (row, &value) in observations.iter_mut().zip(&values[step * width..]) {
                    row.0[step] = value;
                }
            }
            source.logs(*level, &mut Block { observations, likelihoods: by_state, offsets });
            let mut largest = Lanes::splat(simd, f64::MIN);
            for logs in by_state.iter() {
                largest = largest.max(logs.load(simd));
            }
            let offset = offsets[0].load(simd) + largest;
            offsets[0].store(offset);
            if steps == 1 {
                // Every lane holds the one step. Choosing lanes spares the stall of loading a
                // vector that was stored in pieces.
                let lanes = Row(std::array::from_fn(|lane| lane as f64)).load(simd);
                for (states, out) in by_state.chunks(LANES).zip(by_step) {
                    let (mut turned, mut lane) = (lanes.same(NOWHERE), lanes.same(0.0));
                    for logs in states {
                        turned = lanes.eq(lane).select(logs.load(simd), turned);
                        lane = lane + 1.0;
                    }
                    out.store(turned - largest);
                }
                return;
            }
            let (stride, by_step) = (by_step.len(), flat_mut(by_step));
            for (state, logs) in by_state.iter_mut().enumerate() {
                logs.store(logs.load(simd) - largest);
                for (step, &log) in logs.0[..steps].iter().enumerate() {
                    by_step[step * stride + state] = log;
                }
            }
        });
    }

    #[inline]
    pub fn step(&self, step: usize) -> Step<'_> {
        let rows = self.by_step.len() / LANES;
        Step { logs: &self.by_step[step * rows..][..rows], offset: self.offsets[0].0[step] }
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
        let steps = LANES.min(data.rows() - first);
        data.read_rows(first, &mut self.values[..steps * data.width()]);
        self.likelihoods.compute(source, &self.values, steps);
        if data.labels().is_some() {
            let stride = self.likelihoods.by_step.len();
            let by_step = flat_mut(&mut self.likelihoods.by_step).chunks_exact_mut(stride);
            for (row, logs) in (first..first + steps).zip(by_step) {
                let barred = (0..source.states()).filter(|&state| !self.problem.allows(row, state));
                barred.for_each(|state| logs[state] = NOWHERE);
            }
        }
    }
}
