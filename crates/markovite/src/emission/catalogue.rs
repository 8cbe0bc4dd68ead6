//! The families by name: their keys, and how each is built.

use super::description::Fields;
use super::law::{self, Law, LawKind, Univariate};
use super::spec::{Options, names};
use super::{
    Emission, FamilyKind, categorical, gaussian, multinomial, poisson, product, regression,
};
use crate::Result;
use crate::names::{did_you_mean, listed, quoted};

/// The families of several columns. Those of one are in [`law::all`].
const BLUEPRINTS: [&Blueprint; 8] = [
    &categorical::BLUEPRINT,
    &gaussian::BLUEPRINT,
    &poisson::BLUEPRINT,
    &gaussian::MIXTURE,
    &multinomial::BLUEPRINT,
    &regression::GAUSSIAN,
    &regression::POISSON,
    &product::BLUEPRINT,
];

pub(super) const ZERO_INFLATED: &str = "zero-inflated-";

/// The values that a parameter may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Range {
    /// Any number.
    Real,
    /// A positive number, in the data's units or their inverse.
    Positive,
    /// A positive number without units, such as a shape or degrees of freedom.
    Shape,
    /// A rate, which may be 0.
    Rate,
    /// From 0 to 1.
    Probability,
    /// Radians.
    Angle,
}

impl Range {
    /// The least and the greatest that the mathematics allows.
    pub fn bounds(self) -> (f64, f64) {
        match self {
            Self::Real | Self::Angle => (f64::NEG_INFINITY, f64::INFINITY),
            Self::Positive | Self::Shape | Self::Rate => (0.0, f64::INFINITY),
            Self::Probability => (0.0, 1.0),
        }
    }

    /// The least and the greatest that a model may hold.
    pub fn limits(self) -> (f64, f64) {
        match self {
            Self::Real => (-1e150, 1e150),
            Self::Positive => (1e-150, 1e150),
            Self::Shape => (1e-8, 1e10),
            Self::Rate => (0.0, 1e15),
            Self::Probability => (0.0, 1.0),
            Self::Angle => (-7.0, 7.0),
        }
    }
}

/// What the entries in a row of probabilities belong to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Outcomes {
    Symbols,
    Columns,
    Components,
}

/// What a key holds. In a mixture, each component counts as a state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyForm {
    /// A list of names.
    Names,
    /// One number, which a fit does not estimate.
    Setting,
    /// A list of such numbers.
    Settings,
    /// A list of descriptions.
    Parts,
    /// A row for each state, that sums to 1.
    Distributions(Outcomes),
    /// A row for each state and a number for each column. One column may be a plain list.
    Table(Range),
    /// Like a table; but a plain list has one variance for all of a state's columns.
    Variances,
    /// A covariance matrix for each state.
    Covariances,
    /// One covariance matrix for all states.
    SharedCovariance,
}

/// One key of a family's description.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Key {
    /// As the model file spells it.
    pub name: &'static str,
    /// As a heading.
    pub title: &'static str,
    /// What it holds.
    pub form: KeyForm,
    /// Whether every description has it.
    pub required: bool,
}

impl Key {
    pub(super) const COLUMNS: Self = Self::optional("columns", "Names of columns", KeyForm::Names);
    pub(super) const GIVEN: Self =
        Self::optional("given", "What the second column holds", KeyForm::Names);

    pub(super) const fn new(name: &'static str, title: &'static str, form: KeyForm) -> Self {
        Self { name, title, form, required: true }
    }

    pub(super) const fn optional(name: &'static str, title: &'static str, form: KeyForm) -> Self {
        Self { name, title, form, required: false }
    }

    /// A number for each state and column.
    pub const fn table(name: &'static str, title: &'static str, range: Range) -> Self {
        Self::new(name, title, KeyForm::Table(range))
    }
}

/// How a family of several columns is named, chosen and built.
pub(super) struct Blueprint {
    pub name: &'static str,
    pub keys: &'static [Key],
    /// What may follow its name in the text of an emission.
    pub options: &'static [&'static str],
    pub choose: fn(&Options) -> Result<FamilyKind>,
    pub build: fn(&mut Fields) -> Result<Emission>,
}

/// A family's name, and the keys of its descriptions.
#[derive(Clone)]
pub struct Listing {
    /// As the model file and `--emission` spell it.
    pub name: String,
    /// All but `family`.
    pub keys: Vec<Key>,
    blueprint: Option<&'static Blueprint>,
    /// Where both have one name, the law serves only for what the blueprint lacks.
    law: Option<(&'static dyn Law, bool)>,
}

impl Listing {
    /// What may follow its name in the text of an emission.
    pub fn options(&self) -> Vec<&'static str> {
        let own = self.blueprint.map_or(&[][..], |blueprint| blueprint.options).iter().copied();
        own.chain(self.law.iter().flat_map(|(law, _)| law.facts().options())).collect()
    }

    /// The family, and the names of the columns that it is given.
    pub(super) fn choose(&self, options: &Options) -> Result<(FamilyKind, Vec<String>)> {
        let serves = |own: &&Blueprint| options.keys().all(|key| own.options.contains(&key));
        match (self.blueprint.filter(serves), self.law) {
            (Some(blueprint), _) => {
                let covariates = options.get("covariates").map_or(Ok(Vec::new()), names)?;
                let exposure = options.get("exposure").map(str::to_owned);
                Ok(((blueprint.choose)(options)?, exposure.into_iter().chain(covariates).collect()))
            }
            (None, Some((law, inflated))) => LawKind::choose(law, inflated, options),
            (None, None) => unreachable!("the options were checked against the listing's"),
        }
    }

    pub(super) fn build(&self, fields: &mut Fields) -> Result<Emission> {
        let serves = |own: &&Blueprint| {
            fields.keys().all(|name| own.keys.iter().any(|key| key.name == name))
        };
        match (self.blueprint.filter(serves), self.law) {
            (Some(blueprint), _) => (blueprint.build)(fields),
            (None, Some((law, inflated))) => Ok(Univariate::build(law, inflated, fields)?.into()),
            (None, None) => unreachable!("the keys were checked against the listing's"),
        }
    }
}

/// Every family that can be named.
pub fn families() -> Vec<Listing> {
    let listed = |blueprint: &'static Blueprint| Listing {
        name: blueprint.name.into(),
        keys: blueprint.keys.into(),
        blueprint: Some(blueprint),
        law: None,
    };
    let mut all = Vec::from(BLUEPRINTS.map(listed));
    let laws = law::all();
    let plain = laws.iter().map(|&law| (law, false));
    let inflated = laws.iter().filter(|law| law.facts().support.inflates()).map(|&law| (law, true));
    for (law, inflated) in plain.chain(inflated) {
        let (name, keys) = (law.facts().name_if(inflated), law.facts().keys_if(inflated));
        match all.iter_mut().find(|listing| listing.name == name) {
            Some(listing) => {
                let new = |key: &Key| listing.keys.iter().all(|old| old.name != key.name);
                let new: Vec<_> = keys.into_iter().filter(new).collect();
                listing.keys.extend(new);
                listing.law = Some((law, inflated));
            }
            None => all.push(Listing { name, keys, blueprint: None, law: Some((law, inflated)) }),
        }
    }
    all
}

/// The family of this name, or else a sentence that says what there is.
pub(super) fn find(name: &str) -> std::result::Result<Listing, String> {
    let mut all = families();
    if let Some(at) = all.iter().position(|listing| listing.name == name) {
        return Ok(all.swap_remove(at));
    }
    let names: Vec<_> = all.iter().map(|listing| &*listing.name).collect();
    let hint = did_you_mean(name, &names);
    let hint = hint.unwrap_or_else(|| format!("; expected one of {}", listed(&names)));
    Err(format!("unknown family {}{hint}", quoted(name)))
}
