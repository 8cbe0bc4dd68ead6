//! A transition matrix times one message, as a list of terms for each eight outputs.
//!
//! A term is a vector of eight weights and a source in the message. The source is either one
//! state, copied to every lane, which suits dense and scattered matrices; or eight consecutive
//! states, which makes the term a piece of a diagonal and suits banded ones.

use fearless_simd::{Level, Simd};

use crate::buffer::Buffer;
use crate::problem::Direction;
use crate::range::raise_weight;
use crate::reader::Form;
use crate::vector::{Oct, with_simd};
use crate::weights::Weights;
use crate::{Engine, Transitions};

/// The zeros on each side of a message, so that a diagonal may stick out.
pub const MARGIN: usize = 8;

/// Models with fewer states than this are padded to it, and share one compiled loop.
pub const FEW: usize = 4;

/// Which terms there are.
#[derive(Debug)]
pub struct Layout {
    pub diagonal: bool,
    /// How many terms each eight outputs have.
    pub counts: Vec<u32>,
    /// Each term's index in the message, margin included.
    pub sources: Vec<u32>,
    /// Where each entry of the matrix, row by row, stands among the terms' weights.
    pub slots: Vec<usize>,
}

impl Layout {
    pub fn of(transitions: &Transitions, direction: Direction) -> &Self {
        transitions.operators.layouts[direction as usize].get_or_init(|| {
            let states = transitions.states();
            // A shifted load must wait for the stores that it straddles, which small models feel.
            if states <= 8 || transitions.nonzeros() == states * states {
                let entries = transitions.entries().map(|(from, to, _)| (from, to));
                return Box::new(Self::dense(states, direction, entries));
            }
            let entries: Vec<_> =
                transitions.entries().map(|(from, to, _)| direction.orient(from, to)).collect();
            let [copied, diagonal] =
                [false, true].map(|diagonal| Self::sparse(states, &entries, diagonal));
            Box::new(if 3 * diagonal.sources.len() < 2 * copied.sources.len() {
                diagonal
            } else {
                copied
            })
        })
    }

    pub fn dense(
        states: usize,
        direction: Direction,
        entries: impl Iterator<Item = (usize, usize)>,
    ) -> Self {
        let (groups, states) = (states.div_ceil(8), states.max(FEW));
        let slot = |(from, to)| {
            let (input, output) = direction.orient(from, to);
            (output / 8 * states + input) * 8 + output % 8
        };
        let mut slots = Vec::with_capacity(states * states);
        entries.for_each(|entry| slots.push(slot(entry)));
        let sources = (0..groups * states).map(|term| (MARGIN + term % states) as u32).collect();
        Self { diagonal: false, counts: vec![states as u32; groups], sources, slots }
    }

    fn sparse(states: usize, entries: &[(usize, usize)], diagonal: bool) -> Self {
        let source = |&(input, output): &(usize, usize)| {
            MARGIN + input - if diagonal { output % 8 } else { 0 }
        };
        let mut members = vec![Vec::new(); states.div_ceil(8)];
        entries.iter().enumerate().for_each(|(index, entry)| members[entry.1 / 8].push(index));
        let mut layout = Self {
            diagonal,
            counts: Vec::new(),
            sources: Vec::new(),
            slots: vec![0; entries.len()],
        };
        // The term that each source had last, which is this group's if it is `first` or later.
        let mut terms = vec![None; states + 2 * MARGIN];
        for members in members {
            let first = layout.sources.len();
            for source in members.iter().map(|&index| source(&entries[index])) {
                if terms[source].is_none_or(|term| term < first) {
                    terms[source] = Some(first);
                    layout.sources.push(source as u32);
                }
            }
            layout.sources[first..].sort_unstable();
            (first..layout.sources.len())
                .for_each(|term| terms[layout.sources[term] as usize] = Some(term));
            for index in members {
                layout.slots[index] =
                    terms[source(&entries[index])].unwrap_or(0) * 8 + entries[index].1 % 8;
            }
            layout.counts.push((layout.sources.len() - first) as u32);
        }
        layout
    }

    #[inline(always)]
    pub fn pattern(&self) -> Pattern<'_> {
        Pattern { diagonal: self.diagonal, counts: &self.counts, sources: &self.sources }
    }
}

/// The part of a [`Layout`] that a step reads.
#[derive(Clone, Copy)]
pub struct Pattern<'a> {
    pub diagonal: bool,
    counts: &'a [u32],
    sources: &'a [u32],
}

impl<'a> Pattern<'a> {
    /// That of every model with up to [`FEW`] states. As a constant, it unrolls every loop.
    pub const FEW: Self = {
        const FIRST: u32 = MARGIN as u32;
        Self {
            diagonal: false,
            counts: &[FEW as u32],
            sources: &[FIRST, FIRST + 1, FIRST + 2, FIRST + 3],
        }
    };

    /// For each eight outputs, the index of their first term and their terms' sources.
    #[inline(always)]
    pub fn groups(self) -> impl Iterator<Item = (usize, &'a [u32])> {
        self.counts.iter().scan(0, move |next, &count| {
            let first = std::mem::replace(next, *next + count as usize);
            Some((first, &self.sources[first..*next]))
        })
    }
}

/// A term's part of `message`.
#[inline(always)]
pub fn fetch<S: Simd, const DIAGONAL: bool>(simd: S, message: &[f64], source: u32) -> Oct<S> {
    let source = source as usize;
    if DIAGONAL {
        Oct::load(simd, &message[source..source + 8])
    } else {
        Oct::splat(simd, message[source])
    }
}

/// Numbers in one [`Form`]. Only [`Form::Split`] has exponents.
#[derive(Debug, Clone, Default)]
pub struct Planes {
    pub values: Buffer,
    pub exponents: Buffer,
}

impl Planes {
    pub fn zeros(form: Form, len: usize) -> Self {
        let values = Buffer::filled(len, if form == Form::Logs { f64::NEG_INFINITY } else { 0.0 });
        let exponents = if form == Form::Split {
            Buffer::filled(len, f64::NEG_INFINITY)
        } else {
            Buffer::default()
        };
        Self { values, exponents }
    }

    /// `weights`, each at its slot among `len` zeros.
    pub fn placed(
        form: Form,
        weights: &Weights,
        len: usize,
        slots: impl Iterator<Item = usize>,
    ) -> Self {
        let mut planes = Self::zeros(if form == Form::Scaled { form } else { Form::Logs }, len);
        let values = &mut planes.values[..];
        match form {
            Form::Scaled => slots
                .zip(weights.plain())
                .for_each(|(slot, &weight)| values[slot] = raise_weight(weight)),
            _ => slots.zip(weights.logs()).for_each(|(slot, &log)| values[slot] = log),
        }
        if form == Form::Split {
            planes.split_logs(Engine::default().level);
        }
        planes
    }

    /// Turns logarithms, in whole vectors, into mantissas and exponents.
    pub fn split_logs(&mut self, level: Level) {
        let exponents = self.exponents.resize(self.values.len());
        with_simd!(level, simd => {
            for (values, exponents) in self.values.chunks_exact_mut(8).zip(exponents.chunks_exact_mut(8)) {
                let (mantissa, exponent) = Oct::load(simd, values).exp_split();
                mantissa.store(values);
                exponent.store(exponents);
            }
        });
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        View { values: &self.values, exponents: &self.exponents }
    }

    #[inline(always)]
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        ViewMut { values: &mut self.values, exponents: &mut self.exponents }
    }
}

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub values: &'a [f64],
    pub exponents: &'a [f64],
}

pub struct ViewMut<'a> {
    pub values: &'a mut [f64],
    pub exponents: &'a mut [f64],
}

impl View<'_> {
    /// All but the first `count` numbers.
    #[inline(always)]
    pub fn skip(self, count: usize) -> Self {
        Self {
            values: &self.values[count..],
            exponents: self.exponents.get(count..).unwrap_or_default(),
        }
    }
}

impl<'a> ViewMut<'a> {
    /// A view of `planes`, filled from `view`.
    #[inline(always)]
    pub fn copy_of<const LEN: usize>(
        view: View,
        planes: &'a mut [[f64; LEN]; 2],
        has_exponents: bool,
    ) -> Self {
        let ([values, exponents], len) = (planes, if has_exponents { LEN } else { 0 });
        values.copy_from_slice(&view.values[..LEN]);
        exponents[..len].copy_from_slice(&view.exponents[..len]);
        Self { values, exponents: &mut exponents[..len] }
    }

    #[inline(always)]
    pub fn copy_from<const LEN: usize>(&mut self, planes: &[[f64; LEN]; 2], has_exponents: bool) {
        self.values[..LEN].copy_from_slice(&planes[0]);
        if has_exponents {
            self.exponents[..LEN].copy_from_slice(&planes[1]);
        }
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        View { values: self.values, exponents: self.exponents }
    }
}

/// The weights of a [`Layout`]'s terms.
#[derive(Debug)]
pub struct Terms(pub Planes);

impl Terms {
    pub fn of(transitions: &Transitions, direction: Direction, form: Form) -> &Self {
        transitions.operators.terms[direction as usize][form as usize].get_or_init(|| {
            let layout = Layout::of(transitions, direction);
            let slots = layout.slots.iter().copied();
            Box::new(Self(Planes::placed(
                form,
                &transitions.weights,
                8 * layout.sources.len(),
                slots,
            )))
        })
    }
}
