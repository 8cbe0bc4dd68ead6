//! The `emission` of a model file: a family's description as JSON, and the schema of each.

use std::fmt;

use markovite::{Description, Entry, Key, KeyForm, Listing};
use serde::de::{Deserialize, Deserializer, Error, IgnoredAny, MapAccess, Visitor};

use super::array::Array;
use super::write::{array, lines, names, object};
use crate::names::quoted;

pub(super) struct EmissionFile(pub Description);

impl<'de> Deserialize<'de> for EmissionFile {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Keys(
            markovite::families().into_iter().flat_map(|family| family.keys).collect(),
        ))
    }
}

/// The keys of all families, since `family` may come after them.
struct Keys(Vec<Key>);

impl<'de> Visitor<'de> for Keys {
    type Value = EmissionFile;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object with a \"family\"")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<EmissionFile, A::Error> {
        let (mut family, mut entries) = (None, Vec::<(String, Entry)>::new());
        while let Some(name) = map.next_key::<String>()? {
            if entries.iter().any(|entry| entry.0 == name) || name == "family" && family.is_some() {
                return Err(Error::custom(format!("the key {} appears twice", quoted(&name))));
            }
            let entry = match self.0.iter().find(|key| key.name == name).map(|key| key.form) {
                _ if name == "family" => {
                    family = Some(map.next_value()?);
                    continue;
                }
                Some(KeyForm::Names) => Entry::Names(map.next_value()?),
                Some(KeyForm::Parts) => Entry::Parts(
                    map.next_value::<Vec<EmissionFile>>()?.into_iter().map(|part| part.0).collect(),
                ),
                Some(_) => map.next_value::<Array>()?.into_entry(),
                // The family will refuse it, with a hint from its own keys.
                None if entries.len() < self.0.len() => {
                    map.next_value().map(|IgnoredAny| Entry::Names(Vec::new()))?
                }
                None => return Err(Error::custom(format!("unknown key {}", quoted(&name)))),
            };
            entries.push((name, entry));
        }
        let family = family.ok_or_else(|| Error::missing_field("family"))?;
        Ok(EmissionFile(Description { family, entries }))
    }
}

pub(super) fn text(description: &Description, depth: usize) -> String {
    let value = |entry: &Entry| match entry {
        Entry::Names(all) => names(all),
        Entry::Parts(parts) => {
            lines(['[', ']'], parts.iter().map(|part| text(part, depth + 2)), depth + 1)
        }
        Entry::Numbers(numbers) => match numbers.shape.split_last() {
            Some((_, outer)) => array(&numbers.values, outer, depth + 1),
            None => numbers.values[0].to_string(),
        },
    };
    let family = ("family", serde_json::Value::from(&*description.family).to_string());
    let entries = description.entries.iter().map(|(key, entry)| (&**key, value(entry)));
    object([family].into_iter().chain(entries).collect(), depth)
}

/// The JSON Schema of each family.
pub(super) fn schemas() -> Vec<String> {
    markovite::families().iter().map(schema).collect()
}

fn schema(family: &Listing) -> String {
    use serde_json::json;
    let named = |name: &str| json!({"$ref": format!("#/$defs/{name}")});
    let list_of = |name: &str| json!({"type": "array", "minItems": 1, "items": named(name)});
    let mut properties = json!({"family": {"const": family.name}});
    for key in &family.keys {
        properties[key.name] = match key.form {
            KeyForm::Names => named("names"),
            KeyForm::Setting => json!({"type": "number", "minimum": 0}),
            KeyForm::Settings => named("list"),
            KeyForm::Parts => list_of("families"),
            KeyForm::Distributions(_) => named("distributions"),
            KeyForm::Table(_) | KeyForm::Variances => named("byState"),
            KeyForm::Covariances => list_of("matrix"),
            KeyForm::SharedCovariance => named("matrix"),
        };
        properties[key.name]["title"] = key.title.into();
    }
    let required = family.keys.iter().filter(|key| key.required).map(|key| key.name);
    let required: Vec<_> = ["family"].into_iter().chain(required).collect();
    let mut schema = json!({"type": "object", "required": required, "additionalProperties": false, "properties": properties});
    let is_spread = |key: &&Key| {
        matches!(key.form, KeyForm::Variances | KeyForm::Covariances | KeyForm::SharedCovariance)
    };
    let spreads: Vec<_> =
        family.keys.iter().filter(is_spread).map(|key| json!({"required": [key.name]})).collect();
    if !spreads.is_empty() {
        schema["oneOf"] = spreads.into();
    }
    schema.to_string()
}
