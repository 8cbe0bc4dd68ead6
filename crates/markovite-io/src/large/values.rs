//! Observations in a temporary file.

use std::ops::Range;

use markovite::Store;

use super::packing::Packing;
use super::spill::Spill;
use crate::Result;

/// The values that are copied at a time.
const PIECE: usize = 1 << 16;
/// Four bases, N, and a missing one. Starting narrower would only mean repacking sooner.
const FEWEST_DIGITS: usize = 6;

/// Doubles, or the codes of one column of up to 255 symbols.
#[derive(Debug)]
pub(crate) struct SpilledValues {
    spill: Spill,
    count: usize,
    codes: Option<Codes>,
    /// Digits or bytes that have not been written yet.
    waiting: Vec<u8>,
}

/// A code's digit is one more, so that [`markovite::MISSING_CODE`] is 0.
#[derive(Debug)]
struct Codes {
    packing: Packing,
    /// What the digits of each byte stand for.
    values: Vec<[f64; 4]>,
}

impl SpilledValues {
    /// For codes of so many `symbols`, or else for doubles.
    pub fn new(symbols: Option<usize>) -> Result<Self> {
        let codes = symbols.map(|symbols| {
            let packing = Packing::of((symbols + 1).max(FEWEST_DIGITS));
            Codes { packing, values: Vec::new() }
        });
        Ok(Self { spill: Spill::new()?, count: 0, codes, waiting: Vec::new() })
    }

    pub fn are_codes(&self) -> bool {
        self.codes.is_some()
    }

    /// Makes room for codes of so many `symbols`. More than 255 turn into doubles.
    pub fn allow(&mut self, symbols: usize) -> Result<()> {
        if self.codes.as_ref().is_some_and(|codes| symbols >= codes.packing.radix) {
            let all = 0..self.count;
            *self = self.copied([all].into_iter(), (symbols < 256).then_some(symbols))?;
        }
        Ok(())
    }

    /// The values at these places, in this order.
    pub fn reordered(&mut self, places: impl Iterator<Item = Range<usize>>) -> Result<Self> {
        self.copied(places, self.codes.as_ref().map(|codes| codes.packing.radix - 1))
    }

    fn copied(
        &mut self,
        places: impl Iterator<Item = Range<usize>>,
        symbols: Option<usize>,
    ) -> Result<Self> {
        self.write(self.waiting.len())?;
        let mut copy = Self::new(symbols)?;
        let pieces = |Range { start, end }| {
            (start..end).step_by(PIECE).map(move |first: usize| first..end.min(first + PIECE))
        };
        for piece in places.flat_map(pieces) {
            let Some(Codes { packing, .. }) = &self.codes else {
                copy.push_floats(&self.floats(piece))?;
                continue;
            };
            let digits = packing.read(&self.spill, piece).into_iter();
            match symbols {
                Some(_) => copy.push_codes(digits.map(|digit| digit.wrapping_sub(1)))?,
                None => {
                    let value = |digit: u8| digit.checked_sub(1).map_or(f64::NAN, f64::from);
                    copy.push_floats(&digits.map(value).collect::<Vec<_>>())?;
                }
            }
        }
        self.check().map(|()| copy)
    }

    fn floats(&self, places: Range<usize>) -> Vec<f64> {
        let mut floats = vec![0.0; places.len()];
        self.spill.read(8 * places.start, bytemuck::cast_slice_mut(&mut floats));
        floats
    }

    pub fn push_codes(&mut self, codes: impl ExactSizeIterator<Item = u8>) -> Result<()> {
        self.count += codes.len();
        self.waiting.extend(codes.map(|code| code.wrapping_add(1)));
        self.write_if_full()
    }

    pub fn push_floats(&mut self, floats: &[f64]) -> Result<()> {
        self.count += floats.len();
        if self.waiting.is_empty() && floats.len() >= PIECE {
            return self.spill.append(bytemuck::cast_slice(floats));
        }
        self.waiting.extend_from_slice(bytemuck::cast_slice(floats));
        self.write_if_full()
    }

    fn write_if_full(&mut self) -> Result<()> {
        let each = self.codes.as_ref().map_or(1, |codes| codes.packing.per_byte);
        let len = self.waiting.len();
        if len >= 4 * PIECE { self.write(len - len % each) } else { Ok(()) }
    }

    fn write(&mut self, len: usize) -> Result<()> {
        match &self.codes {
            Some(codes) => self.spill.append(&codes.packing.pack(&self.waiting[..len]))?,
            None => self.spill.append(&self.waiting[..len])?,
        }
        self.waiting.drain(..len);
        Ok(())
    }

    /// Ends the writing. Where a column has a way, that gives the value of each of its numbers.
    pub fn finish(mut self, ways: &[Option<Vec<f64>>]) -> Result<Self> {
        self.write(self.waiting.len())?;
        self.waiting = Vec::new();
        if let Some(Codes { packing, values }) = &mut self.codes {
            let value = |digit: u8| match (digit.checked_sub(1), ways.first()) {
                (Some(code), Some(Some(way))) => *way.get(usize::from(code)).unwrap_or(&f64::NAN),
                (code, _) => code.map_or(f64::NAN, f64::from),
            };
            values.extend(packing.digits.iter().map(|own| [0, 1, 2, 3].map(|at| value(own[at]))));
        } else if ways.iter().any(Option::is_some) {
            let piece = PIECE.next_multiple_of(ways.len());
            for first in (0..self.count).step_by(piece) {
                let mut floats = self.floats(first..self.count.min(first + piece));
                for (value, way) in floats.iter_mut().zip(ways.iter().cycle()) {
                    if let Some(way) = way.as_ref().filter(|_| !value.is_nan()) {
                        *value = way[*value as usize];
                    }
                }
                self.spill.write(8 * first, bytemuck::cast_slice(&floats));
            }
        }
        self.check().map(|()| self)
    }

    /// The first failure to read or write, if there has been one.
    pub fn check(&self) -> Result<()> {
        self.spill.check()
    }

    #[inline(always)]
    fn unpack<const EACH: usize>(&self, values: &[[f64; 4]], from: usize, out: &mut [f64]) -> bool {
        let values: &[_; 256] = values.try_into().expect("the writing has ended");
        let (bytes, mut skip) = (from / EACH..(from + out.len()).div_ceil(EACH), from % EACH);
        let mut rest = out;
        self.spill.visit(bytes, |mut bytes| {
            let partly = |out: &mut [f64], byte: u8, skip: usize| {
                for (at, &value) in values[usize::from(byte)][..EACH].iter().enumerate() {
                    if let Some(out) = out.get_mut(at.wrapping_sub(skip)) {
                        *out = value;
                    }
                }
            };
            if skip > 0 {
                let head = rest.split_off_mut(..rest.len().min(EACH - skip)).unwrap_or_default();
                partly(head, bytes[0], std::mem::take(&mut skip));
                bytes = &bytes[1..];
            }
            let now = rest.split_off_mut(..rest.len().min(EACH * bytes.len())).unwrap_or_default();
            let (whole, tail) = now.as_chunks_mut::<EACH>();
            for (out, &byte) in whole.iter_mut().zip(bytes) {
                out.copy_from_slice(&values[usize::from(byte)][..EACH]);
            }
            if let Some(&byte) = bytes.get(whole.len()) {
                partly(tail, byte, 0);
            }
        })
    }
}

impl Store for SpilledValues {
    fn count(&self) -> usize {
        self.count
    }

    fn read(&self, from: usize, out: &mut [f64]) {
        let was_read = match &self.codes {
            Some(Codes { packing, values }) => match packing.per_byte {
                3 => self.unpack::<3>(values, from, out),
                2 => self.unpack::<2>(values, from, out),
                _ => self.unpack::<1>(values, from, out),
            },
            None => {
                let mut rest: &mut [u8] = bytemuck::cast_slice_mut(out);
                self.spill.visit(8 * from..8 * from + rest.len(), |bytes| {
                    rest.split_off_mut(..bytes.len()).unwrap_or_default().copy_from_slice(bytes);
                })
            }
        };
        if !was_read {
            out.fill(f64::INFINITY);
        }
    }
}
