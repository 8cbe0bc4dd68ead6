//! A model's emission parameters with names on them: as tables to show, and as one list to
//! differentiate by.

use super::{ColumnKind, Description, Emission, Entry, Key, KeyForm, Outcomes, Range, catalogue};
use crate::{Hmm, Result, Statistics, check};

/// One of a family's arrays, with a label for each place along each axis.
#[derive(Debug, Clone, PartialEq)]
pub struct LabelledArray {
    /// Which array it is.
    pub key: Key,
    /// The family, or the part of a product, that it belongs to.
    pub family: String,
    /// The columns of that family.
    pub columns: Vec<String>,
    /// The labels along each axis. A setting has none.
    pub axes: Vec<Vec<String>>,
    /// The entries, in row-major order.
    pub values: Vec<f64>,
}

/// One number that a fit estimates.
#[derive(Debug, Clone, PartialEq)]
pub struct EmissionParameter {
    /// The array and the labels, such as `means[S0, x]`.
    pub name: String,
    /// The array that it is in.
    pub key: &'static str,
    /// Its value.
    pub value: f64,
    /// The least and the greatest that it can be.
    pub bounds: (f64, f64),
    /// Set for a probability. Those with the same number sum to 1, so that one of them is not
    /// free, and only the differences between their derivatives have a meaning.
    pub distribution: Option<usize>,
}

impl Key {
    pub(super) fn is_estimated(&self) -> bool {
        !matches!(self.form, KeyForm::Names | KeyForm::Setting | KeyForm::Settings | KeyForm::Parts)
    }
}

impl LabelledArray {
    /// The entries that are parameters, each with the entry that mirrors it in a symmetric matrix.
    fn free_entries(&self) -> impl Iterator<Item = (usize, Option<usize>)> + '_ {
        let symmetric = matches!(self.key.form, KeyForm::Covariances | KeyForm::SharedCovariance);
        let side = if symmetric { self.columns.len() } else { 1 };
        let count = if self.key.is_estimated() { self.values.len() } else { 0 };
        (0..count).filter_map(move |at| {
            let (i, j) = (at / side % side, at % side);
            (j <= i).then(|| (at, (j < i).then(|| at - (i * side + j) + j * side + i)))
        })
    }
}

impl Description {
    fn label(self, states: &[String], arrays: &mut Vec<LabelledArray>) {
        let keys = catalogue::find(&self.family).map_or(Vec::new(), |family| family.keys);
        let columns = self.names("columns").unwrap_or_default().to_vec();
        let symbols = self.names("symbols").map(<[_]>::to_vec);
        for (name, entry) in self.entries {
            let (key, array) = match (keys.iter().find(|key| key.name == name), entry) {
                (Some(&key), Entry::Numbers(array)) => (key, array),
                (_, Entry::Parts(parts)) => {
                    parts.into_iter().for_each(|part| part.label(states, arrays));
                    continue;
                }
                _ => continue,
            };
            let numbered = |count: usize| (0..count).map(|at| at.to_string()).collect::<Vec<_>>();
            let rows = |count: usize| match count / states.len() {
                1 => states.to_vec(),
                each => {
                    (0..count).map(|at| format!("{}/{}", states[at / each], at % each)).collect()
                }
            };
            let axes = match (key.form, &array.shape[..]) {
                (KeyForm::SharedCovariance, _) => vec![columns.clone(); 2],
                (KeyForm::Setting | KeyForm::Settings, _) | (_, []) => Vec::new(),
                (KeyForm::Variances, &[count]) => vec![rows(count)],
                (_, &[count]) => vec![rows(count), columns[..1].to_vec()],
                (KeyForm::Distributions(Outcomes::Symbols), &[count, width]) => {
                    vec![rows(count), symbols.clone().unwrap_or_else(|| numbered(width))]
                }
                (KeyForm::Distributions(Outcomes::Components), &[count, width]) => {
                    vec![rows(count), numbered(width)]
                }
                // A regression's slopes are on its last columns.
                (_, &[count, width]) => {
                    vec![rows(count), columns[columns.len() - width..].to_vec()]
                }
                (_, &[count, ..]) => vec![rows(count), columns.clone(), columns.clone()],
            };
            let (family, columns) = (self.family.clone(), columns.clone());
            arrays.push(LabelledArray { key, family, columns, axes, values: array.values });
        }
    }

    /// Overwrites the arrays, in the order in which [`Self::label`] lists them.
    fn refill(&mut self, arrays: &mut impl Iterator<Item = LabelledArray>) {
        for (_, entry) in &mut self.entries {
            match entry {
                Entry::Numbers(array) => {
                    array.values = arrays.next().map_or(Vec::new(), |new| new.values)
                }
                Entry::Parts(parts) => parts.iter_mut().for_each(|part| part.refill(arrays)),
                Entry::Names(_) => {}
            }
        }
    }
}

impl Hmm {
    /// The names of the model's columns, or stand-ins if it has none.
    pub fn column_names(&self) -> Vec<String> {
        let kind = self.emission().kind();
        match (self.columns(), &kind.without_lags(self.emission().columns())[..]) {
            (Some(names), _) => names.to_vec(),
            (None, [ColumnKind::Symbols]) => vec!["symbol".into()],
            (None, [_]) => kind.with_lag_names(vec!["value".into()]),
            (None, all) => kind
                .with_lag_names((1..=all.len()).map(|column| format!("value{column}")).collect()),
        }
    }

    /// The emission's arrays and settings, labelled with the names of states and columns.
    pub fn emission_arrays(&self) -> Vec<LabelledArray> {
        let mut arrays = Vec::new();
        self.emission()
            .describe(Some(&self.column_names()))
            .label(&self.emitter_names(), &mut arrays);
        arrays
    }

    /// Each emission parameter. Of a covariance matrix, only the lower triangle is listed.
    pub fn emission_parameters(&self) -> Vec<EmissionParameter> {
        let mut parameters = Vec::new();
        let in_product = matches!(self.emission(), Emission::Product(_));
        for array in self.emission_arrays() {
            let first = parameters.len();
            for (at, mirror) in array.free_entries() {
                let (mut labels, mut rest) = (Vec::new(), at);
                for axis in array.axes.iter().rev() {
                    labels.insert(0, &*axis[rest % axis.len()]);
                    rest /= axis.len();
                }
                if in_product && array.axes.last().is_none_or(|axis| axis[0] != array.columns[0]) {
                    labels.insert(1, &array.columns[0]);
                }
                let (range, distribution) = match array.key.form {
                    KeyForm::Distributions(_) => {
                        (Range::Probability, Some(first + at / array.axes[1].len()))
                    }
                    KeyForm::Table(range) => (range, None),
                    _ if mirror.is_some() => (Range::Real, None),
                    _ => (Range::Positive, None),
                };
                parameters.push(EmissionParameter {
                    name: format!("{}[{}]", array.key.name, labels.join(", ")),
                    key: array.key.name,
                    value: array.values[at],
                    bounds: range.bounds(),
                    distribution,
                });
            }
        }
        parameters
    }

    /// Where each of [`Self::emission_parameters`] is among the entries of the estimated arrays.
    pub(crate) fn emission_places(&self) -> Vec<Vec<usize>> {
        let (mut places, mut first) = (Vec::new(), 0);
        for array in self.emission_arrays().iter().filter(|array| array.key.is_estimated()) {
            let both =
                |(at, mirror)| [at].into_iter().chain(mirror).map(|at: usize| first + at).collect();
            places.extend(array.free_entries().map(both));
            first += array.values.len();
        }
        places
    }

    /// The emission that has these values in place of those of [`Self::emission_parameters`].
    pub fn emission_with(&self, values: &[f64]) -> Result<Emission> {
        let mut arrays = self.emission_arrays();
        let count = arrays.iter().map(|array| array.free_entries().count()).sum();
        check::length("parameters", values.len(), count)?;
        let mut values = values.iter();
        for array in &mut arrays {
            let entries: Vec<_> = array.free_entries().collect();
            for ((at, mirror), &value) in entries.into_iter().zip(&mut values) {
                (array.values[at], array.values[mirror.unwrap_or(at)]) = (value, value);
            }
        }
        let mut description = self.emission().describe(None);
        description.refill(&mut arrays.into_iter());
        Ok(description.build(Some(self.emission().states()))?.0)
    }

    /// The derivative of the log-likelihood by each of [`Self::emission_parameters`], from the
    /// `statistics` of an E-step under this model. It is 0 for a probability or rate that is 0.
    pub fn emission_gradient(&self, statistics: &Statistics) -> Vec<f64> {
        let whole = self.emission().family().gradient(&statistics.emission, &statistics.visits);
        let (mut gradient, mut first) = (Vec::new(), 0);
        for array in self.emission_arrays().iter().filter(|array| array.key.is_estimated()) {
            let slope = |at: usize| whole[first + at];
            gradient.extend(
                array.free_entries().map(|(at, mirror)| slope(at) + mirror.map_or(0.0, slope)),
            );
            first += array.values.len();
        }
        gradient
    }
}
