//! Fitting each number of states that was asked for, and choosing among them.

use super::single::fit_one_count;
use super::survey::Survey;
use super::{
    Backend, Candidate, Checkpoints, FitOptions, Fitted, Rules, Start, Stop, Watcher, validate,
};
use crate::{Data, Hmm, Result, Values, first_rows};

pub(super) fn fit_each_count(
    data: &Data,
    backend: Option<&dyn Backend>,
    options: &FitOptions,
    mut checkpoints: Option<&mut Checkpoints>,
    watcher: Watcher,
) -> Result<Fitted> {
    validate::options(options, data)?;
    if options.tagger {
        let counted = crate::tagging::counted(data, options)?;
        let fitted = fit_each_count(data, backend, &counted, None, watcher)?;
        return Ok(Fitted { stopped: Stop::Converged, ..fitted });
    }
    let default = options.default_priors();
    let survey = &Survey::on(data, backend);
    let rules = Rules {
        backend,
        engine: options.engine,
        frozen: options.frozen,
        constraints: &options.constraints,
        stationary: options.start == Some(Start::Stationary),
        ..Rules::new(survey, options.priors.as_ref().unwrap_or(&default))
    };
    let mut candidate = |states: usize| -> Result<Fitted> {
        let mut fitted =
            fit_one_count(states, options, &rules, checkpoints.as_deref_mut(), watcher)?;
        let compared = options.states.start() < options.states.end() && backend.is_none();
        if compared
            && fitted.stopped != Stop::Interrupted
            && !assess(&mut fitted.candidates[0], &fitted.model, options, &rules, watcher)?
        {
            fitted.stopped = Stop::Interrupted;
        }
        Ok(fitted)
    };
    let mut best = candidate(*options.states.start())?;
    for states in options.states.clone().skip(1) {
        if best.stopped == Stop::Interrupted {
            break;
        }
        let mut next = candidate(states)?;
        best.candidates.append(&mut next.candidates);
        if next.bic < best.bic {
            best = Fitted { candidates: best.candidates, ..next };
        } else if next.stopped == Stop::Interrupted {
            best.stopped = Stop::Interrupted;
        }
    }
    Ok(best)
}

/// Adds the ICL of `model`, which was fitted to all of the data, and the held-out log-likelihood of
/// a fresh fit to the first part. It says whether the caller lets the fit go on.
fn assess(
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
