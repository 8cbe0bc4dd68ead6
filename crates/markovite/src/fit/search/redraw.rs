//! Moving one of a mixture's components to steps that its state explains badly. EM cannot take it
//! there, nor can regrouping, which only deals out the components that have been found.

use super::regroup::gaussian;
use crate::emission::Family;
use crate::fit::normalise;
use crate::kernel::Source;
use crate::sample::{Discrete, Generator};
use crate::{Data, Emission, Gaussian, Hmm, Mixture};

/// The component goes to the worst explained of this many steps.
const DRAWS: usize = 4;
/// Its weight there, against 1 for the others.
const WEIGHT: f64 = 0.25;

/// `model` with that `component` of that `state` merged into its nearest fellow, and then put anew.
/// `posteriors` is the steps x states table of `data` under `model`.
pub(super) fn redrawn(
    model: &Hmm,
    (data, posteriors): (&Data, &[f64]),
    (state, component): (usize, usize),
    generator: &mut Generator,
) -> Option<Hmm> {
    let Emission::Mixture(mixture) = model.emission() else { return None };
    let (states, each, width) = (model.states(), mixture.components(), mixture.width());
    // A step that follows the state may belong in it.
    let at = |step: usize| posteriors[step * states + state];
    let claim = |step: usize| at(step).max(0.5 * at(step.saturating_sub(1))) + f64::MIN_POSITIVE;
    let steps = Discrete::new((0..data.rows()).map(claim));
    let draw = |_| {
        let mut row = vec![0.0; width];
        data.read_rows(steps.draw(generator), &mut row);
        (mixture.log_density(&row, state), row)
    };
    let (_, row) = (0..DRAWS).map(draw).min_by(|a, b| a.0.total_cmp(&b.0))?;

    let (own, moved) = (state * each..(state + 1) * each, state * each + component);
    let (all, mut weights) =
        (Emission::from(mixture.gaussian().clone()), mixture.weights().to_vec());
    let apart = |other: &usize| mixture.gaussian().distance(moved, &all, *other);
    let fellows = own.clone().filter(|&other| other != moved);
    let fellow = fellows.min_by(|a, b| apart(a).total_cmp(&apart(b)))?;
    let share = (weights[moved] + 1e-9) / (weights[moved] + weights[fellow] + 2e-9);
    let mut recipes: Vec<_> = (0..weights.len()).map(|at| vec![(at, 1.0)]).collect();
    recipes[fellow] = vec![(moved, share), (fellow, 1.0 - share)];
    (weights[fellow], weights[moved]) = (weights[fellow] + weights[moved], WEIGHT);
    normalise(&mut weights[own]);

    let merged = all.family().blend(&recipes).ok()?;
    let merged = gaussian(&merged).ok()?;
    let mut means = merged.means().to_vec();
    let present = means[moved * width..].iter_mut().zip(row).filter(|pair| !pair.1.is_nan());
    present.for_each(|(mean, value)| *mean = value);
    let components = Gaussian::new(weights.len(), means, merged.covariance().clone()).ok()?;
    Some(model.with_emission(Mixture::new(states, weights, components).ok()?.into()))
}
