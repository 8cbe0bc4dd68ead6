//! Keeping the work of a long fit: checkpoints, and Ctrl-C.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use markovite::{Checkpoints, Hmm};
use signal_hook::consts::SIGINT;
use signal_hook::flag;

use crate::context::{Context, open_output};
use crate::failure::Result;

#[derive(clap::Args)]
pub struct CheckpointArgs {
    /// Write the model so far to this file now and then
    #[arg(long, value_name = "MODEL", help_heading = "Long fits")]
    checkpoint: Option<PathBuf>,
    /// The least time between two checkpoints
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds, requires = "checkpoint", help_heading = "Long fits")]
    checkpoint_every: Duration,
    /// Carry on from the checkpoint, if it is there
    #[arg(long, requires = "checkpoint", help_heading = "Long fits")]
    resume: bool,
}

fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("expected a number of seconds from 0")
}

impl CheckpointArgs {
    /// Checks that the checkpoint can be written, and would replace none of the `inputs`.
    pub fn check<'a>(&self, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
        self.checkpoint.as_deref().map_or(Ok(()), |path| open_output(Some(path), inputs).map(drop))
    }

    /// The checkpoint to start from.
    pub fn resumed(&self, context: &Context) -> Option<&Path> {
        let path = self.checkpoint.as_deref().filter(|_| self.resume)?;
        let (name, found) = (path.display(), path.exists());
        match found {
            true => context.note(format_args!("Resuming from {name}.")),
            false => {
                context.note(format_args!("There is no {name} yet, so the fit starts afresh."))
            }
        }
        found.then_some(path)
    }

    /// A checkpoint that cannot be written is no reason to lose the fit.
    pub fn checkpoints<'a>(
        &'a self,
        finish: impl Fn(Hmm) -> Hmm + 'a,
        context: &'a Context,
    ) -> Option<Checkpoints<'a>> {
        let (path, mut warned) = (self.checkpoint.as_ref()?, false);
        Some(Checkpoints::new(self.checkpoint_every, move |model| {
            let failure = markovite_io::save(&finish(model), path).err();
            if let Some(error) = failure.as_ref().filter(|_| !warned) {
                context.warn(format_args!("no checkpoint was written: {error}"));
            }
            warned = failure.is_some();
        }))
    }
}

/// While this lives, the first Ctrl-C only raises a flag. A second ends the program.
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn catch() -> Result<Self> {
        let raised = Arc::new(AtomicBool::new(false));
        flag::register_conditional_default(SIGINT, raised.clone())?;
        flag::register(SIGINT, raised.clone())?;
        Ok(Self(raised))
    }

    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
