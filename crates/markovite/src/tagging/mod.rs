//! Taggers: models of labelled text, estimated by counting and smoothing.
//!
//! A tagger is an ordinary categorical model with end probabilities. Beside the words that it has
//! seen, it has a symbol for each class of [`spelling`], which stands for the words that it has not.

mod lexicon;
mod ngrams;
mod spelling;

pub use spelling::Vocabulary;

use crate::{
    Categorical, Data, Dynamics, Error, FamilyKind, FitOptions, FormKind, Hmm, Init, Result,
    Transitions,
};

/// The options of a fit that only scores the tagger that `options` ask for.
pub(crate) fn counted(data: &Data, options: &FitOptions) -> Result<FitOptions> {
    let mut counted = FitOptions::from_model(estimate(data, options)?);
    (counted.iterations, counted.engine, counted.columns) =
        (0, options.engine, options.columns.clone());
    Ok(counted)
}

/// The tagger, whose first symbols are the data's own.
fn estimate(data: &Data, options: &FitOptions) -> Result<Hmm> {
    let refuse = |cause: &str| Err(Error::invalid("tagger", cause));
    let (Some(words), Some(labels), FamilyKind::Categorical { .. }, 1) =
        (&options.symbols, data.labels(), &options.family, data.width())
    else {
        return refuse("it needs one column of words, and labels");
    };
    let (states, order) = (*options.states.end(), options.form.order);
    let counted = matches!(&options.init, Init::Parts(parts) if parts.are_empty());
    if !counted
        || options.is_textbook()
        || options.priors.is_some()
        || !options.constraints.is_empty()
    {
        return refuse("it is estimated from counts alone, with its own smoothing");
    }
    if !(FormKind { order: 1, end: false, ..options.form.clone() }).is_plain() {
        return refuse(&format!("it cannot have {}", options.form));
    }
    let even = |count: usize| vec![1.0 / count as f64; count];
    let blank = Categorical::new(1, &even(words.len()))?;
    let anything = Hmm::new(even(1), Transitions::new(1, &[1.0])?, blank)?;
    data.check_labels(states)?;
    anything.on(&data.clone().without_labels())?.using(options.engine).score()?;

    let numbered = || (0..states).map(|state| format!("S{state}")).collect();
    let tags = options.state_names.clone().unwrap_or_else(numbered);
    let emission = lexicon::estimate(data, labels, words, &tags)?;
    let (start, table) = ngrams::estimate(data, labels, states, order);
    anything
        .with_table(start, &table, emission.into(), (false, Dynamics::FirstOrder))
        .with_state_names(tags)
}
