//! Which of several models each sequence came from.

use crate::fit::normalise;
use crate::{Data, Error, Hmm, Result, check};

/// P(class | sequence), as a sequences x classes matrix, where each class has one of `models`.
/// `priors` weigh the classes, which are otherwise equally likely.
pub fn classify(models: &[Hmm], priors: Option<&[f64]>, data: &Data) -> Result<Vec<f64>> {
    let symbols = |model: &Hmm| {
        let emission = model.emission();
        (0..emission.width()).map(|at| emission.symbols(at).map(|s| s.to_vec())).collect::<Vec<_>>()
    };
    if let Some(at) = models.iter().position(|model| symbols(model) != symbols(&models[0])) {
        let cause = "its columns or symbols differ from the first model's";
        return Err(Error::invalid(format!("models[{at}]"), cause));
    }
    let scores = models.iter().map(|model| model.on(data)?.score_each());
    class_probabilities(&scores.collect::<Result<Vec<_>>>()?, priors)
}

/// The same, from each class's log-likelihood of each sequence.
pub fn class_probabilities(scores: &[Vec<f64>], priors: Option<&[f64]>) -> Result<Vec<f64>> {
    let first = scores.first().ok_or_else(|| Error::invalid("models", "there are none"))?;
    scores.iter().try_for_each(|scores| check::length("scores", scores.len(), first.len()))?;
    let priors = priors.map_or_else(|| vec![1.0; scores.len()], <[f64]>::to_vec);
    check::length("priors", priors.len(), scores.len())?;
    if let Some(at) = priors.iter().position(|weight| !(0.0..=f64::MAX).contains(weight)) {
        let cause = format!("{} is not a finite weight of at least 0", priors[at]);
        return Err(Error::invalid(format!("priors[{at}]"), cause));
    }
    let logs: Vec<_> = priors.iter().map(|weight| weight.ln()).collect();
    let mut table = vec![0.0; first.len() * scores.len()];
    for (sequence, row) in table.chunks_exact_mut(scores.len()).enumerate() {
        row.iter_mut()
            .zip(scores)
            .zip(&logs)
            .for_each(|((out, own), log)| *out = own[sequence] + log);
        let largest = row.iter().copied().fold(f64::MIN, f64::max);
        row.iter_mut().for_each(|log| *log = (*log - largest).exp());
        if !normalise(row) {
            let cause = format!(
                "sequence {} of {} is impossible in every class",
                sequence + 1,
                first.len()
            );
            return Err(Error::invalid("data", cause));
        }
    }
    Ok(table)
}
