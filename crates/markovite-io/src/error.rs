//! What can be wrong with a file, and where.

use std::fmt;

/// The result of reading or writing a file.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a file could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The operating system refused.
    #[error("{file}: {source}")]
    Io {
        /// The file, as the user named it.
        file: String,
        /// The system's reason.
        source: std::io::Error,
    },
    /// The content is not what it should be.
    #[error("{place}{}{cause}", if place.is_empty() { "" } else { ": " })]
    Invalid {
        /// Where the fault is.
        place: Place,
        /// What is wrong, and the option that settles it, if there is one.
        cause: String,
    },
}

impl Error {
    /// The system's refusal to read or write `file`.
    pub fn io(file: impl fmt::Display, source: std::io::Error) -> Self {
        Self::Io { file: file.to_string(), source }
    }

    /// The same fault, with a remark in brackets on how to settle it.
    pub(crate) fn with_advice(self, advice: &str) -> Self {
        match self {
            Self::Invalid { place, cause } => place.error(format!("{cause} ({advice})")),
            other => other,
        }
    }
}

/// A place in a file. Lines and rows count from 1.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Place {
    /// The file, as the user named it; empty for text that came from no file.
    pub file: String,
    /// The line, in a text file.
    pub line: Option<usize>,
    /// The row, in a file that has no lines.
    pub row: Option<usize>,
    /// The column: its name in quotes, or its number.
    pub column: Option<String>,
}

impl Place {
    /// A whole file.
    pub fn file(name: &str) -> Self {
        Self { file: name.to_owned(), ..Self::default() }
    }

    /// One line of a file.
    pub fn line(name: &str, line: usize) -> Self {
        Self { line: Some(line), ..Self::file(name) }
    }

    /// A fault at this place.
    pub fn error(self, cause: impl Into<String>) -> Error {
        Error::Invalid { place: self, cause: cause.into() }
    }

    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parts = [
            (!self.file.is_empty()).then(|| self.file.clone()),
            self.line.map(|line| format!("line {line}")),
            self.row.map(|row| format!("row {row}")),
            self.column.as_ref().map(|column| format!("column {column}")),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}
