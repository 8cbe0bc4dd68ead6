//! The options that say which data to read, and how.

use std::path::PathBuf;

use markovite::{EmissionSpec, Hmm, Inference};
use markovite_io::{
    Answer, Feed, Files, Gap, Memory, Observations, Question, ReadOptions, Selection, Sink,
};

use crate::context::{Context, OutputArgs};
use crate::failure::Result;
use crate::reading::ReadArgs;

/// A model, the data to apply it to, and where the answer goes.
#[derive(clap::Args)]
pub struct QueryArgs {
    /// The model file
    pub model: PathBuf,
    #[command(flatten)]
    pub output: OutputArgs,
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

    /// For a probability of each state at each step.
    pub fn table(model: &Hmm) -> Self {
        Self { answer_bytes: 8 * model.states() + 8, obstacle: None }
    }

    /// A lag takes the filter's table too.
    pub fn lagged(model: &Hmm) -> Self {
        Self { answer_bytes: 16 * model.states() + 8, obstacle: Some("--lag") }
    }

    fn whole(model: &Hmm) -> Self {
        Self { obstacle: Some("this command"), ..Self::table(model) }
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
    pub fn answer(&self, question: Question) -> Result<Answer> {
        Ok(Answer::new(question, &self.model, &self.observations, self.engine)?)
    }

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
        Ok(noted(self.to_read(need, context).for_model(model)?, context))
    }

    pub fn for_fit(
        &self,
        family: Option<&EmissionSpec>,
        context: &Context,
    ) -> Result<Observations> {
        Ok(noted(self.to_read(Need::FIT, context).for_fit(family)?, context))
    }

    pub fn is_piped(&self) -> bool {
        self.files == [PathBuf::from("-")]
    }

    /// Standard input, as its rows arrive.
    pub fn feed<'a>(&self, model: &'a Hmm, need: Need, context: &Context) -> Result<Feed<'a>> {
        Ok(Feed::open(std::io::stdin(), self.to_read(need, context), model)?)
    }

    fn to_read(&self, Need { answer_bytes, obstacle }: Need, context: &Context) -> Files {
        Files {
            paths: self.files.clone(),
            symbols: self.symbols.clone(),
            options: ReadOptions {
                memory: self.memory.unwrap_or_default(),
                ..self.read.options(context)
            },
            selection: self.selection(),
            answer_bytes,
            obstacle,
        }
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
