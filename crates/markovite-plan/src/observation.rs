//! What an executor is told about the world.

use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::error::unknown;
use crate::{Claim, Error, Fact, Result, Task, World};

/// The state, told in full or as differences. The default says that all went as expected.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Observation {
    /// Every fact that holds.
    pub state: Option<Vec<Fact>>,
    /// Every fact that holds among those that actions change; the others stay as they were.
    pub fluents: Option<Vec<Fact>>,
    /// Facts that hold, whatever was expected.
    pub add: Vec<Fact>,
    /// Facts that do not hold, whatever was expected.
    pub delete: Vec<Fact>,
    /// The last action did nothing, so the state before it is the one to expect.
    pub failed: bool,
}

impl Observation {
    /// Reads a list of facts, which is the `state`, or an object with this struct's fields.
    pub fn from_json(task: &Task, text: &str) -> Result<Self> {
        let facts = |value: &Value| -> Result<Vec<Fact>> {
            let wrong =
                || Error::input(r#"expected a list of facts such as ["(on a b)", "(clear a)"]"#);
            value
                .as_array()
                .ok_or_else(wrong)?
                .iter()
                .map(|fact| task.parse_fact(fact.as_str().ok_or_else(wrong)?))
                .collect()
        };
        let value = serde_json::from_str(text)
            .map_err(|cause| Error::input(format!("not JSON: {cause}")))?;
        let Value::Object(fields) = &value else {
            return Ok(Self { state: Some(facts(&value)?), ..Self::default() });
        };
        let mut observation = Self::default();
        for (key, value) in fields {
            match key.as_str() {
                "state" => observation.state = Some(facts(value)?),
                "fluents" => observation.fluents = Some(facts(value)?),
                "add" => observation.add = facts(value)?,
                "delete" => observation.delete = facts(value)?,
                "failed" => {
                    observation.failed = value
                        .as_bool()
                        .ok_or_else(|| Error::input("`failed` must be true or false"))?
                }
                _ => {
                    return Err(Error::input(unknown(
                        "key",
                        key,
                        ["state", "fluents", "add", "delete", "failed"],
                    )));
                }
            }
        }
        Ok(observation)
    }

    /// Checks that its parts agree.
    pub(crate) fn check(&self, task: &Task) -> Result<()> {
        if self.state.is_some() && self.fluents.is_some() {
            return Err(Error::input("give `state` or `fluents`, not both"));
        }
        let deleted: FxHashSet<_> = self.delete.iter().collect();
        match self.add.iter().find(|fact| deleted.contains(fact)) {
            Some(fact) => {
                Err(Error::input(format!("{} is in both `add` and `delete`", task.fact_name(fact))))
            }
            None => Ok(()),
        }
    }

    /// What to make true, in order, for the `assumed` world to become the one that it describes.
    pub(crate) fn claims(&self, task: &Task, assumed: &World) -> Vec<Claim> {
        let claim = |value: bool| move |fact: &Fact| Claim { fact: fact.clone(), value };
        let mut claims = Vec::new();
        if let Some(told) = self.state.as_ref().or(self.fluents.as_ref()) {
            let (changing, told) = (task.fluent_predicates(), FxHashSet::from_iter(told));
            let is_covered =
                |fact: &&Fact| self.state.is_some() || changing[fact.predicate as usize];
            let gone = assumed.facts().filter(is_covered).filter(|fact| !told.contains(fact));
            claims.extend(gone.map(claim(false)));
            claims.extend(told.into_iter().filter(|fact| !assumed.holds(fact)).map(claim(true)));
        }
        claims.extend(self.add.iter().map(claim(true)).chain(self.delete.iter().map(claim(false))));
        claims
    }
}
