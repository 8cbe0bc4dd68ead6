//! The progress of a long fit.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use markovite::Progress;

use crate::context::Context;

/// One line on the terminal, rewritten as a long fit goes on, and erased at its end.
pub struct Meter {
    /// When to write next; never, if no one is watching.
    due: Option<Instant>,
    shown: bool,
}

impl Meter {
    const ERASE: &str = "\r\x1b[K";

    pub fn new(context: &Context) -> Self {
        let watched = !context.quiet && io::stderr().is_terminal();
        Self { due: watched.then(|| Instant::now() + Duration::from_millis(500)), shown: false }
    }

    pub fn show(&mut self, progress: &Progress) {
        if self.due.is_some_and(|due| Instant::now() >= due) {
            let Progress { states, round, log_likelihood, .. } = progress;
            let stage = if progress.searching { "racing starts" } else { "fitting" };
            let line = format!(
                "{states} states, {stage}: round {round}, log-likelihood {log_likelihood:.3}"
            );
            write!(io::stderr(), "{}{line}", Self::ERASE).ok();
            (self.due, self.shown) = (Some(Instant::now() + Duration::from_millis(100)), true);
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if self.shown {
            write!(io::stderr(), "{}", Self::ERASE).ok();
        }
    }
}
