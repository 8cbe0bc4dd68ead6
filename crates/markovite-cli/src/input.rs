//! The options that say which data to read, and how.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::ValueEnum;
use markovite::{EmissionSpec, Hmm, Inference};
use markovite_io::{
    Decimal, Delimiter, Feed, Files, Format, Gap, Memory, Observations, ReadOptions, Selection,
    Sink, Source, Table, symbols_of,
};

use crate::context::{Context, OutputArgs};
use crate::failure::Result;

/// A model, the data to apply it to, and where the answer goes.
#[derive(clap::Args)]
pub struct QueryArgs {
    /// The model file
    pub model: PathBuf,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    pub data: DataArgs,
}

/// What a job needs of memory: see [`Files`].
#[derive(Clone, Copy, Default)]
pub struct Need {
    pub answer_bytes: usize,
    pub obstacle: Option<&'static str>,
}

impl Need {
    /// Choosing among counts of states takes a path of each.
    pub const FIT: Self = Self { answer_bytes: 8, obstacle: None };

    fn whole(model: &Hmm) -> Self {
        Self { answer_bytes: 8 * model.states(), obstacle: Some("this command") }
    }
}

/// What [`QueryArgs`] name, read and matched up.
pub struct Query {
    pub model: Hmm,
    pub observations: Observations,
    pub engine: markovite::Engine,
}

impl QueryArgs {
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.data.files.iter().chain([&self.model])
    }

    pub fn sink(&self) -> Result<Sink> {
        self.output.open(self.inputs())
    }

    /// With all of the data in memory.
    pub fn open(&self, context: &Context) -> Result<(Query, Sink)> {
        self.open_for(context, Need::whole)
    }

    /// With the data in a temporary file, if it is too large for memory and `need` allows that.
    pub fn open_for(
        &self,
        context: &Context,
        need: impl FnOnce(&Hmm) -> Need,
    ) -> Result<(Query, Sink)> {
        let sink = self.sink()?;
        let model = markovite_io::load(&self.model)?;
        let observations = self.data.for_job(&model, need(&model), context)?;
        let engine = observations.engine(context.engine);
        Ok((Query { model, observations, engine }, sink))
    }
}

impl Query {
    /// Puts a question to the core. Its complaints come back with their file, line and column.
    pub fn ask<T>(&self, question: impl FnOnce(Inference) -> markovite::Result<T>) -> Result<T> {
        self.with_data(|data| question(self.model.on(data)?.using(self.engine)))
    }

    /// Likewise, for a question that takes the data itself.
    pub fn with_data<T>(
        &self,
        question: impl FnOnce(&markovite::Data) -> markovite::Result<T>,
    ) -> Result<T> {
        Ok(question(&self.observations.data()?)
            .map_err(|error| self.observations.explain(error))?)
    }
}

#[derive(clap::Args)]
pub struct DataArgs {
    /// Data files, or - for standard input; no sequence spans two files
    #[arg(value_name = "DATA", required_unless_present = "symbols")]
    pub files: Vec<PathBuf>,
    /// Symbols in place of a file, as RRGB or as 'rain rain sun'
    #[arg(
        long,
        value_name = "TEXT",
        conflicts_with = "files",
        allow_hyphen_values = true,
        help_heading = "Data"
    )]
    symbols: Option<String>,
    /// The columns to model, by name or number, or as log-return(A), return(A) or change(A) [default: the model's, or those that look like data]
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Data")]
    pub columns: Vec<String>,
    /// The column, or columns, that tell sequences apart; '' for none [default: the model's]
    #[arg(long, value_name = "COLUMN", value_delimiter = ',', help_heading = "Data")]
    pub by: Vec<String>,
    /// The column of times [default: the first that looks like one]
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    time: Option<String>,
    /// Start a new sequence after a longer wait than this: 30m, 6h, 2d, or a plain number
    #[arg(long, value_name = "SPAN", help_heading = "Data")]
    gap: Option<Gap>,
    /// How the times are written, such as '%d/%m/%Y %H:%M' [default: ISO 8601]
    #[arg(long, value_name = "FORMAT", help_heading = "Data")]
    time_format: Option<String>,
    /// Take the rows in the order of the file, even if its newest dates come first
    #[arg(long, help_heading = "Data")]
    file_order: bool,
    /// The most memory to use, such as 512M or 4G; larger data goes through temporary files [default: half of the machine's]
    #[arg(long, value_name = "SIZE", help_heading = "Data")]
    memory: Option<Memory>,
    #[command(flatten)]
    read: ReadArgs,
    /// Set by a command that has a use of its own for these columns.
    #[arg(skip)]
    pub reserved: Vec<String>,
    #[arg(skip)]
    pub covariates: Vec<String>,
}

impl DataArgs {
    pub fn for_model(&self, model: &Hmm, context: &Context) -> Result<Observations> {
        self.for_job(model, Need::whole(model), context)
    }

    pub fn for_job(&self, model: &Hmm, need: Need, context: &Context) -> Result<Observations> {
        let files = self.to_read(self.options_for(model, context), need);
        let observations = match self.typed(&files.options)? {
            Some(table) => Observations::for_model(vec![table], &files.selection, model),
            None => files.for_model(model),
        };
        Ok(noted(observations?, context))
    }

    pub fn is_piped(&self) -> bool {
        self.files == [PathBuf::from("-")]
    }

    /// Standard input, as its rows arrive.
    pub fn feed<'a>(&self, model: &'a Hmm, context: &Context) -> Result<Feed<'a>> {
        let reading = (self.options_for(model, context), self.selection());
        Ok(Feed::open("standard input", std::io::stdin(), reading, model)?)
    }

    fn options_for(&self, model: &Hmm, context: &Context) -> ReadOptions {
        let mut options = self.read_options(context);
        if self.columns.is_empty() {
            options.expected_names.extend_from_slice(model.columns().unwrap_or_default());
        }
        options.expected_symbols = symbols_of(model).unwrap_or_default().into_owned();
        options
    }

    pub fn for_fit(
        &self,
        family: Option<&EmissionSpec>,
        context: &Context,
    ) -> Result<Observations> {
        let mut options = self.read_options(context);
        options
            .expected_names
            .extend(family.iter().flat_map(|spec| [spec.observed(), spec.given()].concat()));
        let files = self.to_read(options, Need::FIT);
        let observations = match self.typed(&files.options)? {
            Some(table) => Observations::for_fit(vec![table], &files.selection, family),
            None => files.for_fit(family),
        };
        Ok(noted(observations?, context))
    }

    fn read_options(&self, context: &Context) -> ReadOptions {
        let expected_names = self
            .columns
            .iter()
            .chain(&self.by)
            .chain(&self.time)
            .chain(&self.reserved)
            .cloned()
            .collect();
        ReadOptions {
            expected_names,
            memory: self.memory.unwrap_or_default(),
            ..self.read.options(context)
        }
    }

    fn to_read(&self, options: ReadOptions, Need { answer_bytes, obstacle }: Need) -> Files {
        Files {
            paths: self.files.clone(),
            options,
            selection: self.selection(),
            answer_bytes,
            obstacle,
        }
    }

    /// The table that --symbols gives.
    fn typed(&self, options: &ReadOptions) -> markovite_io::Result<Option<Table>> {
        let Some(text) = &self.symbols else { return Ok(None) };
        let options =
            ReadOptions { format: Some(Format::Symbols), encoding: None, ..options.clone() };
        Table::read(Source::new("--symbols", Vec::from(&**text))?, &options).map(Some)
    }

    fn selection(&self) -> Selection {
        Selection {
            columns: self.columns.clone(),
            by: self.by.clone(),
            time: self.time.clone(),
            time_format: self.time_format.clone(),
            gap: self.gap,
            file_order: self.file_order,
            covariates: self.covariates.clone(),
            reserved: self.reserved.clone(),
        }
    }
}

pub fn noted(observations: Observations, context: &Context) -> Observations {
    observations.notes().iter().for_each(|note| context.note(format_args!("note: {note}")));
    observations
}

/// The options that settle what a file leaves in doubt.
#[derive(clap::Args)]
pub struct ReadArgs {
    /// The kind of file [default: from its content and name]
    #[arg(long, help_heading = "Files")]
    format: Option<FormatName>,
    /// The encoding of text that has no byte-order mark, such as windows-1252 [default: UTF-8]
    #[arg(long, value_name = "NAME", help_heading = "Files")]
    encoding: Option<String>,
    /// What separates fields: a character, or tab, blanks or none
    #[arg(long, value_name = "CHAR", value_parser = delimiter, help_heading = "Files")]
    delimiter: Option<Delimiter>,
    /// The decimal mark
    #[arg(long, value_name = "MARK", help_heading = "Files")]
    decimal: Option<DecimalName>,
    /// The table's first row names its columns
    #[arg(long, conflicts_with = "no_header", help_heading = "Files")]
    header: bool,
    /// The table's first row is data
    #[arg(long, help_heading = "Files")]
    no_header: bool,
    /// Lines that are not part of the table, such as 1-3,108
    #[arg(long, value_name = "LINES", value_delimiter = ',', value_parser = lines, help_heading = "Files")]
    skip_lines: Vec<RangeInclusive<usize>>,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    #[value(alias = "tsv")]
    Csv,
    Fasta,
    Symbols,
    Conllu,
    Tagged,
    Parquet,
    Npy,
}

#[derive(Clone, Copy, ValueEnum)]
enum DecimalName {
    #[value(alias = ".")]
    Point,
    #[value(alias = ",")]
    Comma,
}

impl ReadArgs {
    pub fn options(&self, context: &Context) -> ReadOptions {
        ReadOptions {
            format: self.format.map(|name| match name {
                FormatName::Csv => Format::Csv,
                FormatName::Fasta => Format::Fasta,
                FormatName::Symbols => Format::Symbols,
                FormatName::Conllu => Format::Conllu,
                FormatName::Tagged => Format::Tagged,
                FormatName::Parquet => Format::Parquet,
                FormatName::Npy => Format::Npy,
            }),
            encoding: self.encoding.clone(),
            delimiter: self.delimiter,
            decimal: self.decimal.map(|name| match name {
                DecimalName::Point => Decimal::Point,
                DecimalName::Comma => Decimal::Comma,
            }),
            header: (self.header || self.no_header).then_some(self.header),
            skip_lines: self.skip_lines.clone(),
            engine: context.engine,
            ..ReadOptions::default()
        }
    }
}

fn delimiter(text: &str) -> std::result::Result<Delimiter, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(Delimiter::Byte(b'\t')),
        b"blanks" | b" " => Ok(Delimiter::Blanks),
        b"none" => Ok(Delimiter::None),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(Delimiter::Byte(byte)),
        _ => Err("expected one ASCII character, or tab, blanks or none"),
    }
}

fn lines(text: &str) -> std::result::Result<RangeInclusive<usize>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.parse(), last.parse()) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("expected a line number, or a range such as 1-3"),
    }
}
