//! The text that says which family describes which columns.

use std::str::FromStr;

use super::{ColumnKind, Emission, Factor, FamilyKind, catalogue};
use crate::names::{did_you_mean, folded, listed, quoted};
use crate::{Error, Result};

const ALIASES: [(&str, &str); 6] = [
    ("normal", "gaussian"),
    ("t", "student-t"),
    ("student", "student-t"),
    ("lognormal", "log-normal"),
    ("vonmises", "von-mises"),
    ("negbin", "negative-binomial"),
];

/// Families for columns, as `--emission` takes them.
///
/// | text | meaning |
/// |---|---|
/// | `gamma` | that family for every column |
/// | `gamma,von-mises` | a family for each column, in order |
/// | `step=gamma,angle=von-mises` | a family for each of these columns |
/// | `x+y=gaussian:covariance=full` | one family for two columns, with an option |
/// | `hits=binomial:trials=shots` | trials from a column |
/// | `y=gaussian:covariates=a+b:lags=2` | a mean that follows two columns and two earlier steps |
///
/// ```
/// use markovite::EmissionSpec;
///
/// let spec: EmissionSpec = "hits=binomial:trials=shots,speed=gamma".parse()?;
/// let (columns, family) = spec.plan(&spec.observed())?;
/// assert_eq!(columns, ["hits", "shots", "speed"]);
/// assert_eq!(family.names(), "binomial,gamma");
/// # Ok::<(), markovite::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct EmissionSpec {
    terms: Vec<Term>,
    /// Whether only an option suggested the family.
    implied: bool,
}

#[derive(Debug, Clone, PartialEq)]
struct Term {
    columns: Vec<String>,
    family: String,
    options: Options,
}

/// The `key=value` pairs that follow a family's name.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Options(Vec<(String, String)>);

impl Options {
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|pair| &*pair.0)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|pair| pair.0 == key).map(|pair| &*pair.1)
    }

    /// A whole number from 1.
    pub fn count(&self, key: &str) -> Result<Option<usize>> {
        let parse = |text: &str| {
            let cause = || format!("{} is not a whole number from 1", quoted(text));
            text.parse().ok().filter(|&count| count > 0).ok_or_else(|| Error::invalid(key, cause()))
        };
        self.get(key).map(parse).transpose()
    }
}

fn refusal(cause: impl Into<String>) -> Error {
    Error::invalid("emission", cause)
}

impl Term {
    fn parse(text: &str) -> Result<Self> {
        let is_family = |name| catalogue::find(&family_name(name)).is_ok();
        let (columns, family) = match text.split_once('=') {
            Some((head, _)) if head.split_once(':').is_some_and(|(name, _)| is_family(name)) => {
                (Vec::new(), text)
            }
            Some((head, family)) => (names(head)?, family),
            None => (Vec::new(), text),
        };
        Self::new(columns, family)
    }

    fn new(columns: Vec<String>, text: &str) -> Result<Self> {
        let mut pieces = text.split(':');
        let mut family = family_name(pieces.next().unwrap_or_default());
        let regresses = |piece: &str| {
            ["cov", "lag"].iter().any(|key| folded(piece).starts_with(key))
                && !folded(piece).starts_with("covarian")
        };
        if ["gaussian", "poisson"].contains(&&*family) && pieces.clone().any(regresses) {
            family += "-regression";
        }
        let known = catalogue::find(&family).map_err(refusal)?.options();
        let mut options = Options::default();
        for piece in pieces {
            let (key, value) = piece.split_once('=').unwrap_or((piece, ""));
            let (key, value) = (folded(key), value.trim());
            let cause = if !known.contains(&&*key) {
                let all = if known.is_empty() { "none".into() } else { listed(&known) };
                let hint = did_you_mean(&key, &known).unwrap_or(format!("; it has {all}"));
                format!("{family} has no option {}{hint}", quoted(&key))
            } else if value.is_empty() || options.get(&key).is_some() {
                format!("the option {key} needs one value, as in {family}:{key}=VALUE")
            } else {
                options.0.push((key, value.into()));
                continue;
            };
            return Err(refusal(cause));
        }
        Ok(Self { columns, family, options })
    }

    /// Its family, and the names of the columns that it is given.
    fn choose(&self) -> Result<(FamilyKind, Vec<String>)> {
        catalogue::find(&self.family).map_err(refusal)?.choose(&self.options)
    }
}

pub(super) fn family_name(text: &str) -> String {
    let name = folded(text).replace(' ', "-");
    let (prefix, bare) = match name.strip_prefix(catalogue::ZERO_INFLATED) {
        Some(bare) => (catalogue::ZERO_INFLATED, bare),
        None => ("", &*name),
    };
    format!(
        "{prefix}{}",
        ALIASES.iter().find(|alias| alias.0 == bare).map_or(bare, |alias| alias.1)
    )
}

/// Names with `+` between them.
pub(super) fn names(text: &str) -> Result<Vec<String>> {
    let names: Vec<_> = text.split('+').map(|name| name.trim().to_owned()).collect();
    match names.iter().any(String::is_empty) {
        true => Err(refusal(format!("{} lacks the name of a column", quoted(text)))),
        false => Ok(names),
    }
}

impl FromStr for EmissionSpec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::checked(text.split(',').map(Term::parse).collect::<Result<_>>()?)
    }
}

impl FromStr for FamilyKind {
    type Err = Error;

    /// The family for data whose columns are in the order in which the text names them.
    fn from_str(text: &str) -> Result<Self> {
        let spec: EmissionSpec = text.parse()?;
        let mut observed = spec.observed();
        if observed.is_empty() {
            observed.extend((0..spec.terms.len()).map(|column| column.to_string()));
        }
        Ok(spec.plan(&observed)?.1)
    }
}

impl EmissionSpec {
    fn checked(terms: Vec<Term>) -> Result<Self> {
        if terms.is_empty()
            || terms.iter().any(|t| t.columns.is_empty() != terms[0].columns.is_empty())
        {
            return Err(refusal("name the columns of every family, or of none"));
        }
        terms.iter().try_for_each(|term| term.choose().map(drop))?;
        Ok(Self { terms, implied: false })
    }

    /// From the text of a family for each group of columns, whose names may hold any character.
    pub fn of_columns(families: Vec<(Vec<String>, String)>) -> Result<Self> {
        let terms = families.into_iter().map(|(columns, text)| Term::new(columns, &text));
        Self::checked(terms.collect::<Result<_>>()?)
    }

    /// `spec` with these options for each family that takes them and does not have them. Without
    /// a `spec`, the options say what the family is.
    pub fn with_options(
        spec: Option<Self>,
        covariance: Option<&str>,
        components: Option<usize>,
    ) -> Result<Option<Self>> {
        let implied = if components.is_some() { "mixture" } else { "gaussian" };
        let mut spec = match spec {
            Some(spec) => spec,
            None if covariance.is_none() && components.is_none() => return Ok(None),
            None => Self { implied: true, ..implied.parse()? },
        };
        let given = [
            ("covariance", covariance.map(str::to_owned), "a Gaussian or a mixture"),
            ("components", components.map(|count| count.to_string()), "a mixture"),
        ];
        for (key, value, owner) in given {
            let Some(value) = value else { continue };
            let takes = |family| catalogue::find(family).is_ok_and(|f| f.options().contains(&key));
            if !spec.terms.iter().any(|term| takes(&term.family)) {
                return Err(Error::invalid(
                    key,
                    format!("it is for {owner}, and the emission is not"),
                ));
            }
            for term in &mut spec.terms {
                let takes = catalogue::find(&term.family).is_ok_and(|f| f.options().contains(&key));
                if takes && term.options.get(key).is_none() {
                    term.options.0.push((key.into(), value.clone()));
                    term.choose()?;
                }
            }
        }
        Ok(Some(spec))
    }

    /// The columns that it names as modelled. If there are none, the caller chooses them.
    pub fn observed(&self) -> Vec<String> {
        self.terms.iter().flat_map(|term| term.columns.clone()).collect()
    }

    /// The columns that it names as given, such as trials.
    pub fn given(&self) -> Vec<String> {
        self.terms
            .iter()
            .flat_map(|term| term.choose().map_or(Vec::new(), |(_, given)| given))
            .collect()
    }

    /// Whether any column that it describes holds symbols, and whether any holds numbers.
    pub fn takes_symbols_and_numbers(&self) -> (bool, bool) {
        let symbols = |term: &Term| term.family == "categorical";
        (self.terms.iter().any(symbols), !self.terms.iter().all(symbols))
    }

    /// All of the data's columns in order, given ones and lags included, and their family. `observed`
    /// are the modelled columns: [`Self::observed`], if that has any.
    pub fn plan(&self, observed: &[String]) -> Result<(Vec<String>, FamilyKind)> {
        let named = !self.terms[0].columns.is_empty();
        let wanted = if named { self.observed().len() } else { self.terms.len() };
        if (named || wanted > 1) && wanted != observed.len() || observed.is_empty() {
            let (count, names) = (observed.len(), listed(observed));
            return Err(refusal(format!("it describes {wanted} columns, not {count}: {names}")));
        }
        let (mut columns, mut factors, mut rest) = (Vec::new(), Vec::new(), observed);
        for term in &self.terms {
            let count = if self.terms.len() == 1 { rest.len() } else { term.columns.len().max(1) };
            let own = rest.split_off(..count).unwrap_or_default();
            let (kind, given) = term.choose()?;
            if let Some(name) =
                own.iter().find(|name| given.iter().any(|other| folded(other) == folded(name)))
            {
                return Err(refusal(format!("{} cannot depend on itself", quoted(name))));
            }
            // A family of one column serves several by being repeated.
            for group in own.chunks(if kind.width().is_some() { 1 } else { count }) {
                columns.extend(group.iter().chain(&given).cloned());
                factors.push(Factor {
                    kind: kind.clone(),
                    width: kind.width().unwrap_or(group.len()),
                    symbols: None,
                });
            }
        }
        let kind =
            if factors.len() == 1 { factors.remove(0).kind } else { FamilyKind::Product(factors) };
        let columns = kind.with_lag_names(columns);
        kind.check_columns(&columns, columns.len())?;
        Ok((columns, kind))
    }

    /// The option that says something else than `emission` is, if any does.
    pub fn disagreement(&self, emission: &Emission) -> Option<&'static str> {
        let kinds = match emission.kind() {
            FamilyKind::Product(factors) => factors.into_iter().map(|factor| factor.kind).collect(),
            kind => vec![kind],
        };
        let mut theirs: Vec<_> = kinds.iter().map(FamilyKind::name).collect();
        let asked: Vec<_> =
            self.terms.iter().filter_map(|term| Some((term, term.choose().ok()?.0))).collect();
        let mut ours: Vec<_> = asked.iter().map(|(_, kind)| kind.name()).collect();
        ours.dedup();
        theirs.dedup();
        let lacks = |key: &str, same: &dyn Fn(&FamilyKind, &FamilyKind) -> bool| {
            let mut giving = asked.iter().filter(|(term, _)| term.options.get(key).is_some());
            giving.any(|(_, ours)| !kinds.iter().any(|theirs| same(ours, theirs)))
        };
        let components = |kind: &FamilyKind| match kind {
            FamilyKind::Mixture { components, .. } => *components,
            _ => 0,
        };
        let given = emission.columns().iter().filter(|&&kind| kind == ColumnKind::Given).count();
        if !self.implied && (ours != theirs || self.given().len() > given) {
            Some("emission")
        } else if lacks("covariance", &|a, b| a.covariance() == b.covariance()) {
            Some("covariance")
        } else {
            lacks("components", &|a, b| components(a) == components(b)).then_some("components")
        }
    }
}
