//! A small table with a probability distribution in each row, as part of a family: a mixture's
//! weights, a multinomial's probabilities.

use crate::fit::{Priors, normalise, priors, weighted_logs};
use crate::{Result, check};

/// Checks each row of a table that has one for each state. Returns their width.
pub(super) fn check(name: &str, table: &[f64], states: usize) -> Result<usize> {
    let width = check::columns(name, table, states)?;
    for (state, row) in table.chunks_exact(width).enumerate() {
        check::distribution(row, || format!("{name}[{state}]"))?;
    }
    Ok(width)
}

/// The likeliest table, given `counts` and the priors. A row without counts stays as in `old`.
pub(super) fn maximise(old: &[f64], counts: &[f64], width: usize, priors: &Priors) -> Vec<f64> {
    let mut table = prior_counts(old, width, priors);
    for ((row, counts), old) in
        table.chunks_exact_mut(width).zip(counts.chunks_exact(width)).zip(old.chunks_exact(width))
    {
        row.iter_mut().zip(counts).for_each(|(sum, count)| *sum = (*sum + count).max(0.0));
        if counts.iter().all(|&count| count == 0.0) || !normalise(row) {
            row.copy_from_slice(old);
        }
    }
    table
}

pub(super) fn log_prior(table: &[f64], width: usize, priors: &Priors) -> f64 {
    weighted_logs(&prior_counts(table, width, priors), table)
}

/// The table whose rows are in proportion to the squares of `roots`.
pub(super) fn from_roots(roots: &[f64], width: usize) -> Option<Vec<f64>> {
    let mut table: Vec<_> = roots.iter().map(|root| root * root).collect();
    table.chunks_exact_mut(width).all(normalise).then_some(table)
}

fn prior_counts(table: &[f64], width: usize, priors: &Priors) -> Vec<f64> {
    let mut counts: Vec<_> =
        (0..table.len()).map(|at| priors::entry(&priors.symbols, at)).collect();
    for (counts, row) in counts.chunks_exact_mut(width).zip(table.chunks_exact(width)) {
        let share = priors.smoothing / row.iter().filter(|&&p| p > 0.0).count() as f64;
        counts
            .iter_mut()
            .zip(row)
            .for_each(|(count, &p)| *count += if p > 0.0 { share } else { 0.0 });
    }
    counts
}

/// The derivative of the sum of `counts` times the logarithms of `table`, by each entry.
pub(super) fn gradient(table: &[f64], counts: &[f64]) -> Vec<f64> {
    table.iter().zip(counts).map(|(&p, count)| if p > 0.0 { count / p } else { 0.0 }).collect()
}
