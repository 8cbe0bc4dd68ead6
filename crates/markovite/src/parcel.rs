//! A model as it must reach another process for an E-step.
//!
//! The model file will not do: a fit's models may have weights that do not sum to 1, and a Gaussian
//! may take its sums about other points than its means.

use std::vec::IntoIter;

use crate::{
    Array, Categorical, Description, Emission, Engine, Entry, Error, Form, Hmm, Poisson, Product,
    Result, Transitions,
};

const PRODUCT: &str = "product";
const CATEGORICAL: &str = "categorical";

/// All that a model's statistics and scores depend on, to the last bit, as flat lists. It is for
/// a [`Backend`](crate::Backend) to send to the same release, and not a format to keep.
#[derive(Debug, Clone, PartialEq)]
pub struct Parcel {
    /// The names of families and keys.
    pub words: Vec<String>,
    /// Counts and parameters.
    pub numbers: Vec<f64>,
    /// The form of the chain.
    pub form: Form,
}

impl Parcel {
    /// Packs `model`, without its names and metadata.
    pub fn of(model: &Hmm) -> Self {
        let mut parcel =
            Self { words: Vec::new(), numbers: Vec::new(), form: model.form().clone() };
        parcel.put(model.start());
        let moves = model.transitions();
        for row in (0..model.states()).map(|state| moves.row(state)) {
            parcel.put(&moves.weights.plain()[row.clone()]);
            if row.len() < model.states() {
                parcel.numbers.extend(row.map(|at| moves.target(at) as f64));
            }
        }
        parcel.put_emission(model.emission());
        parcel
    }

    /// The model that [`Self::of`] packed.
    pub fn open(self) -> Result<Hmm> {
        let mut rest =
            Contents { words: self.words.into_iter(), numbers: self.numbers.into_iter() };
        let start = rest.list()?;
        let row = |_| {
            let weights = rest.list()?;
            let full = weights.len() == start.len();
            let targets = (0..weights.len()).map(|at| if full { Ok(at) } else { rest.count() });
            Ok(targets.collect::<Result<Vec<_>>>()?.into_iter().zip(weights))
        };
        let moves = Transitions::from_rows((0..start.len()).map(row).collect::<Result<Vec<_>>>()?);
        let any = Hmm::new(vec![1.0], Transitions::new(1, &[1.0])?, Poisson::new(1, vec![1.0])?)?;
        Ok(any.reformed(start, moves, rest.emission()?, self.form))
    }

    fn put(&mut self, list: &[f64]) {
        self.numbers.push(list.len() as f64);
        self.numbers.extend(list);
    }

    fn put_emission(&mut self, emission: &Emission) {
        self.numbers.push(emission.states() as f64);
        match emission {
            Emission::Product(product) => {
                self.words.push(PRODUCT.into());
                self.numbers.push(product.parts().len() as f64);
                product.parts().for_each(|part| self.put_emission(part));
            }
            Emission::Categorical(family) => {
                self.words.push(CATEGORICAL.into());
                self.put(&family.probs());
            }
            _ => {
                let Description { family, entries } = emission.describe(None);
                self.words.push(family);
                self.numbers.push(entries.len() as f64);
                entries.into_iter().for_each(|(key, entry)| self.put_entry(key, entry));
                emission.moved_centres().into_iter().for_each(|centres| self.put(centres));
            }
        }
    }

    fn put_entry(&mut self, key: String, entry: Entry) {
        self.words.push(key);
        self.numbers.push(f64::from(matches!(entry, Entry::Names(_))));
        match entry {
            Entry::Numbers(Array { shape, values }) => {
                self.put(&shape.iter().map(|&length| length as f64).collect::<Vec<_>>());
                self.put(&values);
            }
            Entry::Names(names) => {
                self.numbers.push(names.len() as f64);
                self.words.extend(names);
            }
            Entry::Parts(_) => unreachable!("only a product has parts"),
        }
    }
}

struct Contents {
    words: IntoIter<String>,
    numbers: IntoIter<f64>,
}

fn cut_short() -> Error {
    Error::invalid("parcel", "it is cut short, or comes from another release")
}

impl Contents {
    fn word(&mut self) -> Result<String> {
        self.words.next().ok_or_else(cut_short)
    }

    fn count(&mut self) -> Result<usize> {
        self.numbers.next().map(|count| count as usize).ok_or_else(cut_short)
    }

    fn list(&mut self) -> Result<Vec<f64>> {
        let count = self.count()?;
        let is_there = count <= self.numbers.len();
        is_there.then(|| self.numbers.by_ref().take(count).collect()).ok_or_else(cut_short)
    }

    fn emission(&mut self) -> Result<Emission> {
        let (states, family) = (self.count()?, self.word()?);
        if family == PRODUCT {
            let parts = (0..self.count()?).map(|_| self.emission()).collect::<Result<_>>()?;
            return Ok(Product::new(parts)?.into());
        }
        if family == CATEGORICAL {
            let weights = self.list()?;
            let (symbols, mut by_symbol) =
                (weights.len() / states, vec![1.0; weights.len() + states]);
            crate::kernel::transpose(&weights, symbols, &mut by_symbol[..weights.len()]);
            let even = Categorical::new(states, &vec![1.0 / symbols as f64; weights.len()])?;
            return Ok(even
                .with_counts(Engine::default().level, by_symbol, &vec![1.0; states])
                .into());
        }
        let entries = (0..self.count()?).map(|_| self.entry()).collect::<Result<_>>()?;
        Description { family, entries }
            .build(Some(states))?
            .0
            .with_moved_centres(&mut || self.list())
    }

    fn entry(&mut self) -> Result<(String, Entry)> {
        let (key, is_names) = (self.word()?, self.count()? == 1);
        if is_names {
            let names = (0..self.count()?).map(|_| self.word()).collect::<Result<_>>()?;
            return Ok((key, Entry::Names(names)));
        }
        let shape = self.list()?.into_iter().map(|length| length as usize).collect();
        Ok((key, Entry::Numbers(Array { shape, values: self.list()? })))
    }
}
