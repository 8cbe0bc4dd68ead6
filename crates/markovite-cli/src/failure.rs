//! How a command ends when it does not succeed.

use std::io::{self, Write};

/// The input is at fault, or a file cannot be read or written.
pub const INPUT: u8 = 1;
/// The command line is at fault.
pub const USAGE: u8 = 2;
/// It is proved that no plan exists.
pub const UNSOLVABLE: u8 = 3;
/// A limit was reached; an answer may still exist.
pub const GAVE_UP: u8 = 4;
/// A given plan does not work.
pub const INVALID_PLAN: u8 = 5;
/// Ctrl-C ended the work early.
pub const INTERRUPTED: u8 = 130;

pub type Result<T> = std::result::Result<T, Failure>;

/// A message and an exit code. Any error converts to one with the code [`INPUT`].
#[derive(Debug)]
pub struct Failure {
    code: u8,
    message: String,
}

impl Failure {
    pub fn new(code: u8, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    /// Prints the message, if there is one, and returns the exit code.
    pub fn report(self) -> u8 {
        if !self.message.is_empty() {
            writeln!(io::stderr(), "error: {}", self.message).ok();
        }
        self.code
    }
}

impl<E: std::error::Error + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        // A reader such as `head` has all that it wants.
        let mut causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
        let closed = |cause: &io::Error| cause.kind() == io::ErrorKind::BrokenPipe;
        if causes.any(|cause| cause.downcast_ref().is_some_and(closed)) {
            return Self::new(0, "");
        }
        Self::new(INPUT, error.to_string())
    }
}
