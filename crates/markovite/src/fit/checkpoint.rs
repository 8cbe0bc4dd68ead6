//! Handing out the model of a fit that is still running, so that it can be kept.

use std::time::{Duration, Instant};

use crate::{Hmm, Result};

/// Takes a long fit's model now and then: see [`fit_with`](super::fit_with). A fit from such a
/// model, with the same options, carries on where that one was.
pub struct Checkpoints<'a> {
    every: Duration,
    last: Instant,
    keep: Box<dyn FnMut(Hmm) + 'a>,
}

impl<'a> Checkpoints<'a> {
    /// Calls `keep` after the first round that ends `every` later than the last call, and with the
    /// result. The search for starting values has no model to keep.
    pub fn new(every: Duration, keep: impl FnMut(Hmm) + 'a) -> Self {
        Self { every, last: Instant::now(), keep: Box::new(keep) }
    }

    pub(super) fn offer(&mut self, model: impl FnOnce() -> Result<Hmm>) -> Result<()> {
        if self.last.elapsed() >= self.every {
            self.keep(model()?);
        }
        Ok(())
    }

    pub(super) fn keep(&mut self, model: Hmm) {
        (self.keep)(model);
        self.last = Instant::now();
    }
}
