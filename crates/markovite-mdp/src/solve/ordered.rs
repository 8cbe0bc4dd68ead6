//! The general method: reduce, then relax and try for a proof until one holds.

use markovite_plan::Budget;

use super::certify::{Greedy, Guess, Proof};
use super::front::noise;
use super::reduce::reduce;
use super::relax::{Relaxation, Start};
use super::system::System;
use super::{Method, Options, Solution, largest_magnitude};
use crate::error::invalid;
use crate::{Error, Mdp, Result};

/// Each attempt tightens the threshold, so by this one only rounding is in the way.
const STRICT_ATTEMPTS: usize = 8;
const ATTEMPTS: usize = 12;
/// The error, relative to the largest value, to settle for after the strict attempts.
const RELATIVE_FALLBACK: f64 = 1e-10;

pub fn solve(
    mdp: &Mdp,
    estimates: Option<&[f64]>,
    options: &Options,
    budget: &Budget,
) -> Result<Solution> {
    let (mut system, reduction) = reduce(mdp, estimates, options, budget)?;
    let (values, rows, error_bound) = converge(&mut system, options, budget)?;
    drop(system);
    let (values, choices) = reduction.expand(&values, &rows);
    let policy = mdp.actions_of(&choices).collect();
    Ok(Solution { values, policy, error_bound, method: Method::OrderedValueIteration })
}

/// The value and the best row of each node, and the error bound.
fn converge(
    system: &mut System,
    options: &Options,
    budget: &Budget,
) -> Result<(Vec<f64>, Vec<u32>, f64)> {
    let mut values = vec![0.0; system.nodes()];
    // Once rounding stops progress, the values so far move here and `values` holds corrections.
    let (mut base, mut refinements) = (values.clone(), 0);
    let share = if options.discount < 1.0 { (1.0 - options.discount) / 4.0 } else { 1e-4 };
    let (mut threshold, mut start) = (options.tolerance * share, Start::Unknown);
    for attempt in 0..ATTEMPTS {
        Relaxation { threshold, most_rounds: usize::MAX, budget }.run(
            system,
            &mut values,
            start,
        )?;
        let totals: Vec<_> = base.iter().zip(&values).map(|(base, value)| base + value).collect();
        if !totals.iter().all(|total| total.abs() < 1e300) {
            return Err(invalid!("the values are too large for 64-bit floats"));
        }
        let size = largest_magnitude(&totals);
        let relative =
            if attempt < STRICT_ATTEMPTS { 32.0 * f64::EPSILON } else { RELATIVE_FALLBACK };
        let rounding = f64::from(1 + refinements) * f64::EPSILON * size;
        let limit = options.tolerance.max(relative * size) - rounding;

        let greedy = Greedy::new(system, &values, options.engine);
        let plain_weights = match options.discount < 1.0 {
            true => vec![1.0; totals.len()],
            false => totals.iter().map(|total| -total).collect(),
        };
        let plain = greedy.guess(system, plain_weights);
        let guess = match plain.filter(|guess| guess.width <= limit || attempt < 2) {
            Some(guess) => Some(guess),
            None if system.ends_under(&greedy.rows) => {
                guess_by_tolls(system, &greedy, if refinements > 0 { 1e-3 } else { 1.0 }, budget)?
            }
            None => {
                (start, threshold) = (Start::TooHigh, threshold / 100.0);
                continue;
            }
        };
        let width = guess.as_ref().map_or(f64::INFINITY, |guess| guess.width);
        let proof = Proof { values: &values, greedy: &greedy, limit, attempt, budget };
        let mut proved = match guess.filter(|_| width <= limit) {
            Some(guess) => proof.by_guess(system, &guess)?,
            None => None,
        };
        if proved.is_none() && refinements > 0 {
            proved = proof.by_solving(system, &totals)?;
        }
        if let Some((bound, rows)) = proved {
            return Ok((totals, rows, bound + rounding));
        }

        let factor = if width > limit { (limit / width / 4.0).max(1e-6) } else { 1e-2 };
        threshold = factor * threshold.min(largest_magnitude(&greedy.residuals));
        start = Start::Close;
        if threshold < noise(&values) {
            system.subtract(&values);
            values.fill(0.0);
            (base, refinements) = (totals, refinements + 1);
        }
    }
    Err(Error::Precision(options.tolerance))
}

/// The expected total of a toll on each step falls along any policy that ends. Tolls in proportion
/// to the residuals give the tightest bound, but the smaller `least_toll`, the more they cost to sum.
fn guess_by_tolls(
    system: &System,
    greedy: &Greedy,
    least_toll: f64,
    budget: &Budget,
) -> Result<Option<Guess>> {
    let largest = largest_magnitude(&greedy.residuals);
    let tolls = greedy.residuals.iter().map(|residual| (residual / largest).max(least_toll));
    let mut totals = vec![0.0; system.nodes()];
    let relaxation = Relaxation { threshold: least_toll / 4.0, most_rounds: 8, budget };
    relaxation.run(&system.tolls_of(&greedy.rows, tolls), &mut totals, Start::Unknown)?;
    totals.iter_mut().for_each(|total| *total = -*total);
    Ok(greedy.guess(system, totals))
}
