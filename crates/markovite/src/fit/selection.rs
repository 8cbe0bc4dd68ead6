//! The criteria for choosing a number of states that need more than the fit itself.

use super::{Candidate, FitOptions, Rules, Stop, Watcher, fit_each_count};
use crate::{Hmm, Result, Values, first_rows};

/// Adds the ICL of `model`, which was fitted to all of the data, and the held-out log-likelihood of
/// a fresh fit to the first part. It says whether the caller lets the fit go on.
pub(super) fn assess(
    candidate: &mut Candidate,
    model: &Hmm,
    options: &FitOptions,
    rules: &Rules,
    watcher: Watcher,
) -> Result<bool> {
    let data = rules.data;
    if matches!(data.values(), Values::Stored(_)) {
        return Ok(true);
    }
    let best_path = model.on(data)?.using(rules.engine).decode()?.log_probability;
    candidate.icl = Some(candidate.bic + 2.0 * (candidate.log_likelihood - best_path));

    let mut kept = data.rows() - (options.held_out * data.rows() as f64).round() as usize;
    if !(1..data.rows()).contains(&kept) {
        return Ok(true);
    }
    if model.form().end.is_some() {
        // A sequence that is cut would seem to end there.
        kept = data.sequence(data.locate(kept).0).start;
    }
    let mut options = options.clone();
    (options.states, options.family) = (model.states()..=model.states(), model.emission().kind());
    // The first part may be too little to fit, which says nothing against all of the data.
    let Ok(head) = first_rows(data, kept) else { return Ok(true) };
    let Ok(early) = fit_each_count(&head, None, &options, None, watcher) else { return Ok(true) };
    let whole = rules.score(&early.model);
    candidate.held_out = whole.ok().map(|whole| whole - early.log_likelihood);
    Ok(early.stopped != Stop::Interrupted)
}
