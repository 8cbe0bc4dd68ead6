//! The options that settle what a file leaves in doubt.

use std::ops::RangeInclusive;

use clap::ValueEnum;
use markovite_io::{Decimal, Delimiter, Format, ReadOptions};

use crate::context::Context;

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
