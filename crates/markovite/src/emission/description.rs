//! A family as named arrays: what model files, tables and other languages work from.

use super::{Emission, catalogue};
use crate::names::{did_you_mean, listed, quoted};
use crate::{Error, Result, check};

/// A rectangular array in row-major order. A single number has an empty shape.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Array {
    /// The length along each axis.
    pub shape: Vec<usize>,
    /// The entries.
    pub values: Vec<f64>,
}

impl Array {
    /// The values, if the shape is one of `shapes`; the first is the one that a message names.
    pub fn shaped(self, key: &str, shapes: &[&[usize]]) -> Result<Vec<f64>> {
        if shapes.contains(&&self.shape[..]) {
            return Ok(self.values);
        }
        let words = |shape: &[usize]| match shape {
            [] => "a single number".to_owned(),
            [count] => format!("a list of {count} numbers"),
            [rows, columns] => format!("{rows} rows of {columns} numbers"),
            [count, rows, columns] => format!("{count} matrices of {rows} x {columns} numbers"),
            more => format!("{} axes", more.len()),
        };
        let cause = format!("expected {}, found {}", words(shapes[0]), words(&self.shape));
        Err(Error::invalid(key, cause))
    }
}

/// What a key of a [`Description`] holds.
#[derive(Debug, Clone, PartialEq)]
pub enum Entry {
    /// Parameters, or a setting.
    Numbers(Array),
    /// Names of columns or symbols.
    Names(Vec<String>),
    /// The parts of a product.
    Parts(Vec<Description>),
}

/// A family's name and its parameters, under the keys that the model file uses.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Description {
    /// One of [`families`](super::families).
    pub family: String,
    /// Each key, and what it holds.
    pub entries: Vec<(String, Entry)>,
}

impl Description {
    pub(super) fn new(family: impl Into<String>) -> Self {
        Self { family: family.into(), entries: Vec::new() }
    }

    /// The same, with one more array.
    pub(super) fn with(mut self, key: &str, shape: &[usize], values: impl Into<Vec<f64>>) -> Self {
        let array = Array { shape: shape.into(), values: values.into() };
        self.entries.push((key.into(), Entry::Numbers(array)));
        self
    }

    pub(super) fn with_names(mut self, key: &str, names: Option<&[String]>) -> Self {
        self.entries.extend(names.map(|names| (key.into(), Entry::Names(names.into()))));
        self
    }

    pub(super) fn with_given(self, what: Option<&str>) -> Self {
        self.with_names("given", what.map(|what| vec![what.into()]).as_deref())
    }

    /// What `key` holds.
    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.0 == key).map(|entry| &entry.1)
    }

    /// The names that `key` holds.
    pub fn names(&self, key: &str) -> Option<&[String]> {
        let Some(Entry::Names(names)) = self.get(key) else { return None };
        Some(names)
    }

    /// The family that this describes, and its columns' names if it gives them. Without `states`,
    /// their number is that of the first array's rows.
    pub fn build(self, states: Option<usize>) -> Result<(Emission, Option<Vec<String>>)> {
        let family =
            catalogue::find(&self.family).map_err(|cause| Error::invalid("family", cause))?;
        let mut known: Vec<_> = family.keys.iter().map(|key| key.name).collect();
        known.push("family");
        if let Some((key, _)) = self.entries.iter().find(|(key, _)| !known.contains(&&**key)) {
            let hint = did_you_mean(key, &known);
            let hint = hint.unwrap_or_else(|| format!("; expected one of {}", listed(&known)));
            return Err(Error::invalid(key, format!("this family has no such key{hint}")));
        }
        let rows = |key: &catalogue::Key| match self.get(key.name) {
            Some(Entry::Numbers(array)) if key.required => array.shape.first().copied(),
            _ => None,
        };
        let states = states.or_else(|| family.keys.iter().find_map(rows));
        let mut fields = Fields { states, columns: None, rest: self };
        fields.columns = fields.names("columns")?;
        let emission = family.build(&mut fields)?;
        let columns = fields.columns.map(|names| emission.kind().with_lag_names(names));
        columns.iter().try_for_each(|names| emission.check_columns(names))?;
        Ok((emission, columns))
    }
}

/// A description that a family is taking its parameters out of.
pub(super) struct Fields {
    pub states: Option<usize>,
    pub columns: Option<Vec<String>>,
    rest: Description,
}

impl Fields {
    pub fn states(&self) -> usize {
        self.states.unwrap_or(1)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.rest.entries.iter().map(|entry| &*entry.0)
    }

    pub fn take(&mut self, key: &str) -> Option<Entry> {
        let at = self.keys().position(|other| other == key)?;
        Some(self.rest.entries.remove(at).1)
    }

    pub fn names(&mut self, key: &str) -> Result<Option<Vec<String>>> {
        match self.take(key) {
            None => Ok(None),
            Some(Entry::Names(names)) => Ok(Some(names)),
            Some(_) => Err(Error::invalid(key, "expected a list of names")),
        }
    }

    pub fn array(&mut self, key: &str) -> Result<Option<Array>> {
        match self.take(key) {
            None => Ok(None),
            Some(Entry::Numbers(array)) => Ok(Some(array)),
            Some(_) => Err(Error::invalid(key, "expected numbers")),
        }
    }

    /// Whether the second column holds `what`, which is all that this family can be given.
    pub fn is_given(&mut self, what: &str) -> Result<bool> {
        match &self.names("given")?.unwrap_or_default()[..] {
            [] => Ok(false),
            [only] if only == what => Ok(true),
            _ => {
                Err(Error::invalid("given", format!("this family can only be given [\"{what}\"]")))
            }
        }
    }

    pub fn missing(key: &str) -> Error {
        Error::invalid("emission", format!("the key {} is missing", quoted(key)))
    }

    /// A matrix of `rows` rows, each as wide as `width` if that is known. One column may be a list.
    pub fn matrix(&mut self, key: &str, rows: usize, width: Option<usize>) -> Result<Vec<f64>> {
        let array = self.array(key)?.ok_or_else(|| Self::missing(key))?;
        let width = width.unwrap_or(array.shape.get(1).copied().unwrap_or(1));
        let shapes: [&[usize]; 2] = [&[rows, width], &[rows]];
        array.shaped(key, &shapes[..if width == 1 { 2 } else { 1 }])
    }

    /// A matrix with a column for each of the data's.
    pub fn table(&mut self, key: &str, rows: usize) -> Result<Vec<f64>> {
        self.matrix(key, rows, self.columns.as_ref().map(Vec::len))
    }

    pub fn number(&mut self, key: &str) -> Result<Option<f64>> {
        self.array(key)?.map(|array| Ok(array.shaped(key, &[&[]])?[0])).transpose()
    }

    /// A whole number from 0 to 2^52.
    pub fn count(&mut self, key: &str) -> Result<Option<u64>> {
        let number = self.number(key)?;
        match number.filter(|&x| x != (x as u64).min(1 << 52) as f64) {
            Some(x) => {
                Err(Error::invalid(key, format!("{x} is not a whole number from 0 to 2^52")))
            }
            None => Ok(number.map(|x| x as u64)),
        }
    }
}

impl Emission {
    /// The family's name and parameters, with these names for its columns.
    pub fn describe(&self, columns: Option<&[String]>) -> Description {
        if let Self::Product(product) = self {
            return product.describe_parts(columns);
        }
        let Description { family, entries } = self.family().describe();
        let mut description = Description::new(family).with_names("columns", columns);
        description.entries.extend(entries);
        description
    }

    /// Checks that `names` has one for each column. Only a column that is given, such as a number
    /// of trials, may be one that is there already.
    pub fn check_columns(&self, names: &[String]) -> Result<()> {
        self.kind().check_columns(names, self.width())
    }
}

/// Checks that there are `width` names, and that the `observed` ones differ.
pub(super) fn check_names(names: &[String], width: usize, observed: &[bool]) -> Result<()> {
    check::length("columns", names.len(), width)?;
    let own = names.iter().zip(observed).filter(|pair| *pair.1).map(|pair| pair.0.clone());
    let own: Vec<_> = own.collect();
    check::names("columns", &own, own.len())
}
