//! Markovite's files: the model file, readers of data, and writers of tables.
//!
//! - [`load`], [`save`], [`from_json`] and [`to_json`] handle model files.
//! - [`Table`] gives any data file as named columns of numbers or text.
//! - [`Observations`] draws a model's data from tables, and places the core's errors in them.
//! - [`Feed`] and [`HeldRows`] do that for a pipe, as its rows arrive.
//! - [`Files`] does it within a limit on [`Memory`], which an [`Answer`] keeps to as well.
//! - [`Sink`] and [`Csv`] write tables in which text stays text.

mod answer;
mod atomic;
mod buffer;
mod error;
mod family;
mod formats;
mod large;
mod model_file;
mod observations;
mod output;
mod parallel;
mod positioned;
mod source;
mod table;

pub use answer::{Answer, PathQuestion, Question, TableQuestion};
pub use atomic::AtomicFile;
pub use buffer::Buffer;
pub use error::{Error, Place, Result};
pub use family::suggest_family;
pub use formats::{Format, ReadOptions};
pub use large::Memory;
pub use markovite::names;
pub use model_file::form::{form_from_json, form_to_json};
pub use model_file::{FORMAT, from_json, load, save, schema, to_json};
pub use observations::dates;
pub use observations::{
    Batch, Feed, Files, Gap, Labelling, Observations, Selection, Sequences, group,
    interval_columns, symbols_of,
};
pub use output::{
    Csv, HeldRows, Segment, Sink, StepWriter, each_segments, segments, write_retagged,
    write_segments, write_steps,
};
pub use source::Source;
pub use table::{Decimal, Delimiter, Labels, MAX_COLUMNS, Table, are_measurements, read_numbers};
