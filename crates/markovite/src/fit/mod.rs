//! Estimating a model from data.
//!
//! [`selection`] tries each number of states, and [`single`] fits one: [`shape`] and [`search`] find
//! starting values, [`climb`] runs rounds from them, and [`step`] is one round.

mod backend;
mod checkpoint;
mod climb;
mod constraints;
mod counts;
mod formed;
mod labels;
mod leap;
mod lift;
mod online;
mod options;
mod pins;
pub(crate) mod priors;
mod report;
mod search;
mod selection;
mod shape;
mod simplified;
mod single;
mod solve;
mod stationary;
mod step;
mod summary;
pub(crate) mod survey;
mod validate;
mod variational;
mod weighted;

use std::ops::ControlFlow;

pub(crate) use backend::spaced_rows;
pub use backend::{Backend, Remote};
pub use checkpoint::Checkpoints;
pub use constraints::{Constraints, Structure};
pub(crate) use counts::Counts;
pub use online::{OnlineEm, OnlineMemory};
pub use options::{FitOptions, Frozen, Init, Parts, Start};
pub use priors::Priors;
pub use report::{Candidate, Fitted, Progress, Repair, Stop};
pub(crate) use search::Points;
pub(crate) use solve::solve;
pub use stationary::stationary_distribution;
pub(crate) use stationary::{long_run_shares, stationary_slopes};
pub use step::likeliest_rows;
pub(crate) use step::{Rules, normalise, weighted_logs};
pub use summary::{ColumnSummary, Summary};
pub(crate) use variational::{Beliefs, EmissionBeliefs, NormalWishart};
pub use variational::{Dirichlets, Posterior};
pub(crate) use weighted::{BLOCK_ROWS, LaneBlock, weighted_sums};

use crate::{Data, Error, Result};

/// The caller's progress callback.
type Watcher<'a> = &'a mut dyn FnMut(&Progress) -> ControlFlow<()>;

/// Fits a model to `data`. The result is finite and valid, or else an error says what is wrong.
///
/// `progress` is called after each round, on the calling thread. If it breaks, the fit ends with
/// the best model so far and [`Stop::Interrupted`].
///
/// ```
/// use std::ops::ControlFlow;
/// use markovite::{Data, FamilyKind, FitOptions, Stop, fit};
///
/// let counts = Data::new(&[30u8, 28, 33, 31, 2, 1, 3, 2, 29, 32][..], 1)?;
/// let options = FitOptions::new(2, FamilyKind::Poisson);
/// let fitted = fit(&counts, &options, |_| ControlFlow::Continue(()))?;
/// assert_eq!(fitted.stopped, Stop::Converged);
/// assert_eq!(fitted.model.decode(&counts)?.path, [1, 1, 1, 1, 0, 0, 0, 0, 1, 1]);
/// # Ok::<(), markovite::Error>(())
/// ```
pub fn fit(
    data: &Data,
    options: &FitOptions,
    progress: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Fitted> {
    fit_with(None, None, data, options, progress)
}

/// Like [`fit`], with any `backend` to run each pass over all of `data`, and any `checkpoints`.
/// Those are of one number of states.
pub fn fit_with(
    backend: Option<&dyn Backend>,
    mut checkpoints: Option<Checkpoints>,
    data: &Data,
    options: &FitOptions,
    mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Fitted> {
    if checkpoints.is_some() && options.states.start() < options.states.end() {
        let cause = "it holds one number of states, so it does not go with a range of them";
        return Err(Error::invalid("checkpoint", cause));
    }
    let fitted =
        selection::fit_each_count(data, backend, options, checkpoints.as_mut(), &mut progress)?;
    if let Some(mut checkpoints) = checkpoints {
        checkpoints.keep(fitted.model.clone());
    }
    Ok(fitted)
}
