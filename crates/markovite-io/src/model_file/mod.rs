//! The model file: JSON that a person can write by hand, and that comes back bit for bit.

mod array;
mod emission;
pub(crate) mod form;
mod read;
mod write;

use std::path::Path;

use markovite::Hmm;

use crate::{AtomicFile, Result, Source};

/// The version of the format that this release writes, and the newest that it reads.
pub const FORMAT: u64 = 1;

/// The JSON Schema of the model file.
pub fn schema() -> String {
    // The families describe themselves, in the place that the rest keeps for them.
    let families = format!(
        "\"families\": {{\"oneOf\": [\n      {}\n    ]}}",
        emission::schemas().join(",\n      ")
    );
    include_str!("model.schema.json").replace("\"families\": {}", &families)
}

/// The model that `text` describes.
pub fn from_json(text: &str) -> Result<Hmm> {
    read::model("", text)
}

/// The text of a model file. It fails only if the model's metadata is not a JSON object.
pub fn to_json(model: &Hmm) -> Result<String> {
    write::model(model)
}

/// Reads a model file, which may be compressed; `-` is standard input.
pub fn load(path: impl AsRef<Path>) -> Result<Hmm> {
    let mut source = Source::open(path)?;
    source.decode(None)?;
    let text = str::from_utf8(&source.bytes).map_err(|fault| {
        source.place(fault.valid_up_to()).error("a model file is JSON text in UTF-8; this is not")
    })?;
    read::model(&source.name, text)
}

/// Writes a model file. If that fails, whatever was at `path` is still there.
pub fn save(model: &Hmm, path: impl AsRef<Path>) -> Result<()> {
    let text = to_json(model)?;
    AtomicFile::create(path)?.commit_with(text.as_bytes())
}

/// Checks that `json` is an object, nested no deeper than JSON readers allow.
fn check_metadata(json: &str) -> std::result::Result<(), String> {
    match serde_json::from_str::<serde_json::Value>(json) {
        Ok(value) if value.is_object() => Ok(()),
        Ok(_) => Err("metadata: it must be a JSON object".into()),
        Err(error) => Err(format!("metadata: {}", read::cause_of(&error))),
    }
}
