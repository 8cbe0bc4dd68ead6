//! Reads a block of steps for every lane, checks it, and has its likelihoods computed.

use fearless_simd::Level;

use super::buffer::Buffer;
use super::lanes::Extent;
use super::problem::{Moves, Problem};
use super::source::{Block, Scores, Source};
use super::vector::transpose::gather;
use super::vector::{LANES, Row, with_simd};
use super::visible::Known;
use crate::Values;

/// Some value is outside the support; [`Problem::validate`] says which.
#[derive(Debug, Clone, Copy)]
pub struct BadValue;

/// How weights are represented.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Plain numbers, as in [`super::range`].
    Scaled,
    /// Logarithms.
    Logs,
    /// A plane of mantissas and a plane of exponents. These are read as logarithms.
    Split,
}

enum Origin<'a> {
    Emission(&'a dyn Source),
    Matrices(Scores),
}

impl Origin<'_> {
    fn source(&self) -> &dyn Source {
        match self {
            Self::Emission(source) => *source,
            Self::Matrices(scores) => scores,
        }
    }
}

pub struct Reader<'a> {
    pub level: Level,
    origin: Origin<'a>,
    values: Values<'a>,
    rows: usize,
    known: Option<Known<'a>>,
    observations: Buffer,
    offsets: Buffer,
    staging: Buffer,
    /// Whether a value may be missing.
    gaps: bool,
}

impl<'a> Reader<'a> {
    /// Reads the observations.
    pub fn emissions(problem: &Problem<'a>) -> Self {
        Self::new(
            problem,
            Origin::Emission(problem.source),
            problem.data.values(),
            problem.data.rows(),
        )
    }

    /// The same, but gives likelihoods that repeat only once: see [`Source::repeats`].
    pub fn distinct(problem: &Problem<'a>) -> Self {
        Self::emissions(&Problem {
            source: problem.source.repeats().unwrap_or(problem.source),
            ..*problem
        })
    }

    /// Reads a transition matrix for each move, if there are such, as if each entry were a state.
    pub fn matrices(problem: &Problem<'a>) -> Option<Self> {
        let Moves::PerStep(matrices) = problem.moves else { return None };
        let states = problem.states() * problem.states();
        Some(Self::new(
            problem,
            Origin::Matrices(Scores { states }),
            matrices.into(),
            matrices.len() / states,
        ))
    }

    fn new(problem: &Problem<'a>, origin: Origin<'a>, values: Values<'a>, rows: usize) -> Self {
        let [observations, offsets, staging] = Default::default();
        let known = Known::of(problem).filter(|_| matches!(origin, Origin::Emission(_)));
        Self {
            level: problem.engine.level,
            origin,
            values,
            rows,
            known,
            observations,
            offsets,
            staging,
            gaps: problem.data.may_have_gaps(),
        }
    }

    pub fn states(&self) -> usize {
        self.origin.source().states()
    }

    pub fn extent(&self) -> Extent {
        let Extent(address, size) = self.values.extent();
        Extent(address, size * self.origin.source().width())
    }

    /// The offsets of the last block that [`Self::likelihoods`] filled.
    #[inline(always)]
    pub fn offsets(&self) -> &[Row] {
        self.offsets.rows()
    }

    /// `steps` rows from each of `starts`. Past the end of the data, they are padding.
    pub fn observe(&mut self, starts: &[usize; LANES], steps: usize) -> Result<&[Row], BadValue> {
        let (width, support) = (self.origin.source().width(), self.origin.source().support());
        let (run, total) = (steps * width, self.rows);
        let rows = self.observations.take_rows(run);
        let inside = starts.iter().all(|start| start + steps <= total);
        let (words, integers): (Option<&[f64]>, _) = match self.values {
            Values::F64(values) if inside => (Some(values), false),
            Values::I64(values) if inside => (Some(bytemuck::cast_slice(values)), true),
            _ => (None, false),
        };
        let valid = with_simd!(self.level, simd => {
            let mut firsts = starts.map(|start| start * width);
            let words = if let Some(words) = words {
                words
            } else {
                let staging = self.staging.resize(LANES * run);
                for (lane, out) in staging.chunks_exact_mut(run).enumerate() {
                    let (real, beyond) = out.split_at_mut(total.saturating_sub(starts[lane]).min(steps) * width);
                    self.values.read(firsts[lane].min(total * width), real);
                    beyond.fill(support.padding());
                    firsts[lane] = lane * run;
                }
                &staging[..]
            };
            gather(simd, words, &firsts, rows);
            let mut valid = support.holds(Row::ZERO.load(simd));
            for row in rows.iter_mut() {
                let mut x = row.load(simd);
                if integers {
                    x = x.integer_bits_to_float();
                    row.store(x);
                }
                valid = valid & support.holds(x);
            }
            !valid.not().any()
        });
        let rows = self.observations.rows();
        if valid || self.gaps && support.allows(self.level, rows) {
            Ok(rows)
        } else {
            Err(BadValue)
        }
    }

    /// Fills `out`, which has a row for each step and state, from each of `starts` on.
    pub fn likelihoods(
        &mut self,
        form: Form,
        starts: &[usize; LANES],
        out: &mut [Row],
    ) -> Result<(), BadValue> {
        let steps = out.len() / self.states();
        self.observe(starts, steps)?;
        let block = &mut Block {
            observations: self.observations.rows(),
            likelihoods: out,
            offsets: self.offsets.take_rows(steps),
        };
        match form {
            Form::Scaled => self.origin.source().scaled(self.level, block),
            Form::Logs | Form::Split => self.origin.source().relative_logs(self.level, block),
        }
        if let Some(known) = &self.known {
            known.apply(self.level, form, starts, block.likelihoods);
        }
        Ok(())
    }
}
