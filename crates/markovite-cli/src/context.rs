//! What every command shares: the general options, and the ways to speak to the user.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use markovite::Engine;
use markovite_io::Sink;
use same_file::Handle;
use serde::{Serialize, Serializer};

use crate::failure::{Failure, Result, USAGE};

pub struct Context {
    pub json: bool,
    pub quiet: bool,
    pub engine: Engine,
}

impl Context {
    /// Tells the user of a choice or of progress, on standard error.
    pub fn note(&self, text: impl Display) {
        if !self.quiet {
            writeln!(io::stderr(), "{text}").ok();
        }
    }

    pub fn warn(&self, text: impl Display) {
        writeln!(io::stderr(), "warning: {text}").ok();
    }
}

/// The `-o` option.
#[derive(clap::Args)]
pub struct OutputArgs {
    /// Write to this file, which appears only once it is whole [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl OutputArgs {
    pub fn has_extension(&self, extension: &str) -> bool {
        self.output
            .as_deref()
            .and_then(Path::extension)
            .is_some_and(|own| own.eq_ignore_ascii_case(extension))
    }

    pub fn open<'a>(&self, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<Sink> {
        open_output(self.output.as_deref(), inputs)
    }
}

/// The file at `path`, or standard output, unless that is one of `inputs` under any name.
pub fn open_output<'a>(
    path: Option<&Path>,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<Sink> {
    // Opening a pipe only to look at it could block, or disturb its other end.
    let handle = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    if let Some((path, output)) = path.and_then(|path| Some((path, handle(path)?))) {
        let read = |input: &Path| if input == "-" { Handle::stdin().ok() } else { handle(input) };
        if inputs.into_iter().any(|input| read(input).as_ref() == Some(&output)) {
            let message =
                format!("{} is an input; write the output to another file", path.display());
            return Err(Failure::new(USAGE, message));
        }
    }
    Ok(Sink::create(path)?)
}

/// Writes `value` on one line, and finishes the output.
pub fn write_json(mut sink: Sink, value: &impl Serialize) -> Result<()> {
    sink.put_with(|writer| {
        let mut writer = BufWriter::with_capacity(1 << 16, writer);
        serde_json::to_writer(&mut writer, value)?;
        writeln!(writer).and_then(|()| writer.flush())
    })?;
    Ok(sink.finish()?)
}

/// A JSON array of what an iterator gives, which is written without being collected.
pub struct Array<I>(pub I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Array<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// A number in JSON, which has no infinities: those are the strings `"-inf"` and `"inf"`.
#[derive(Debug, Clone, Copy)]
pub struct Number(pub f64);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        match self.0.is_infinite() {
            true => serializer.collect_str(&self.0),
            false => serializer.serialize_f64(self.0),
        }
    }
}
