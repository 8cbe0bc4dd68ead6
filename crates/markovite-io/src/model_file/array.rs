//! Nested JSON arrays of numbers, read straight into one flat vector.

use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, SeqAccess, Visitor};

/// Covariance matrices, one for each state, are the deepest arrays.
const MAX_DEPTH: usize = 3;

/// An array as JSON writes it.
#[derive(Debug, Default)]
pub(super) struct Array(markovite::Array);

impl Array {
    /// The values, if the shape is one of `shapes`; the first is the one that a message names.
    pub fn shaped(self, key: &str, shapes: &[&[usize]]) -> markovite::Result<Vec<f64>> {
        self.0.shaped(key, shapes)
    }

    pub fn into_entry(self) -> markovite::Entry {
        markovite::Entry::Numbers(self.0)
    }
}

impl std::ops::Deref for Array {
    type Target = markovite::Array;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Array {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut reader = Reader::default();
        Level { reader: &mut reader, depth: 0 }.deserialize(deserializer)?;
        let shape = reader.lengths.into_iter().flatten().collect();
        Ok(Self(markovite::Array { shape, values: reader.values }))
    }
}

#[derive(Default)]
struct Reader {
    lengths: [Option<usize>; MAX_DEPTH],
    /// How many brackets the first number was inside.
    rank: Option<usize>,
    values: Vec<f64>,
}

struct Level<'a> {
    reader: &'a mut Reader,
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for Level<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Level<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number or a list of numbers")
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        if *self.reader.rank.get_or_insert(self.depth) != self.depth {
            return Err(E::custom("numbers and lists are mixed in one list"));
        }
        self.reader.values.push(value);
        Ok(())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        self.visit_f64(value as f64)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        self.visit_f64(value as f64)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Self { reader, depth } = self;
        if depth == MAX_DEPTH {
            return Err(Error::custom(format!("lists are nested more than {MAX_DEPTH} deep")));
        }
        let mut length = 0;
        while items.next_element_seed(Level { reader, depth: depth + 1 })?.is_some() {
            length += 1;
        }
        match *reader.lengths[depth].get_or_insert(length) {
            0 => Err(Error::custom("this list is empty")),
            first if first == length => Ok(()),
            first => Err(Error::custom(format!(
                "this row has {length} entries, but the first has {first}"
            ))),
        }
    }
}
