//! Between a mixture and the chain that has a state for each of its components.
//!
//! EM cannot move a component from one state to another. In the unfolded chain each component
//! learns its own moves, and those that come and go alike are then grouped into states again.

use super::guess::with_even_start;
use crate::emission::{Family, Recipe};
use crate::fit::normalise;
use crate::kernel::Source;
use crate::{Emission, Error, Gaussian, Hmm, Mixture, Result};

/// The share of each row of transitions that is spread evenly, so that EM can raise any move.
const LOOSENING: f64 = 0.03;

pub(super) fn gaussian(emission: &Emission) -> Result<&Gaussian> {
    let Emission::Gaussian(gaussian) = emission else {
        return Err(Error::invalid("emission", "a mixture's components are Gaussians"));
    };
    Ok(gaussian)
}

/// The chain with a state for each component of `model`, if that is a mixture.
pub(super) fn unfolded(model: &Hmm) -> Option<Hmm> {
    let Emission::Mixture(mixture) = model.emission() else { return None };
    let (states, each, weights) = (model.states(), mixture.components(), mixture.weights());
    let (all, moves) = (weights.len(), model.transitions().to_dense());
    let entry = |at: usize| {
        let (from, to) = (at / all, at % all);
        moves[from / each * states + to / each] * weights[to] + LOOSENING / all as f64
    };
    with_even_start((0..all * all).map(entry).collect(), mixture.gaussian().clone().into()).ok()
}

/// The expected moves of a chain, and groups of its states.
struct Grouping {
    counts: Vec<f64>,
    group_of: Vec<usize>,
}

impl Grouping {
    /// The moves between `groups` groups.
    fn pooled(&self, groups: usize) -> Vec<f64> {
        let mut pooled = vec![0.0; groups * groups];
        for (row, &from) in self.counts.chunks_exact(self.group_of.len()).zip(&self.group_of) {
            row.iter()
                .zip(&self.group_of)
                .for_each(|(count, &to)| pooled[from * groups + to] += count);
        }
        pooled
    }

    /// The log-likelihood of the moves if only the groups matter, but for a constant.
    fn merit(&self, groups: usize) -> f64 {
        let pooled = self.pooled(groups);
        let term = |count: f64| if count > 0.0 { count * count.ln() } else { 0.0 };
        let margins = |group: usize| {
            term(pooled[group * groups..][..groups].iter().sum())
                + term(pooled[group..].iter().step_by(groups).sum())
        };
        pooled.iter().copied().map(term).sum::<f64>() - (0..groups).map(margins).sum::<f64>()
    }

    /// Exchanges states between groups for as long as that helps. Unless the groups are to stay
    /// `even`, a state may also move alone.
    fn improve(&mut self, groups: usize, even: bool) {
        let (all, mut best) = (self.group_of.len(), self.merit(groups));
        for _ in 0..all {
            let before = best;
            for (a, b) in (0..all).flat_map(|a| (0..all).map(move |b| (a, b))) {
                let (ours, theirs) = (self.group_of[a], self.group_of[b]);
                let has_company = self.group_of.iter().filter(|&&group| group == ours).count() > 1;
                let alone = a < b && !even && has_company;
                if ours == theirs || a < b && !alone {
                    continue;
                }
                (self.group_of[a], self.group_of[b]) = (theirs, if alone { theirs } else { ours });
                match self.merit(groups) {
                    merit if merit > best + 1e-6 => best = merit,
                    _ => (self.group_of[a], self.group_of[b]) = (ours, theirs),
                }
            }
            if best == before {
                break;
            }
        }
    }

    /// Joins the two groups that lose least by it, until there are only `groups`.
    fn agglomerate(&mut self, groups: usize) {
        let term = |count: f64| if count > 0.0 { count * count.ln() } else { 0.0 };
        let gain = |a: f64, b: f64| term(a + b) - term(a) - term(b);
        for count in (groups + 1..=self.group_of.len()).rev() {
            let pooled = self.pooled(count);
            let at = |from: usize, to: usize| pooled[from * count + to];
            let merit = |(a, b): (usize, usize)| {
                let others = (0..count).filter(|&k| k != a && k != b);
                let within = [at(a, a), at(a, b), at(b, a), at(b, b)];
                let out = |from| (0..count).map(|k| at(from, k)).sum::<f64>();
                let into = |to| (0..count).map(|k| at(k, to)).sum::<f64>();
                others.map(|k| gain(at(a, k), at(b, k)) + gain(at(k, a), at(k, b))).sum::<f64>()
                    + term(within.iter().sum())
                    - within.map(term).iter().sum::<f64>()
                    - gain(out(a), out(b))
                    - gain(into(a), into(b))
            };
            let pairs = (0..count).flat_map(|b| (0..b).map(move |a| (merit((a, b)), a, b)));
            let Some((_, a, b)) = pairs.max_by(|x, y| x.0.total_cmp(&y.0)) else { return };
            for group in &mut self.group_of {
                *group = if *group == b { a } else { *group - usize::from(*group > b) };
            }
        }
    }
}

/// Mixtures of `states` states with `each` components, from the states of `model`: one from the
/// likeliest groups of any size, and one from groups of one size.
pub(super) fn grouped(model: &Hmm, visits: &[f64], states: usize, each: usize) -> Vec<Hmm> {
    let all = model.states();
    let mut counts = model.transitions().to_dense();
    counts.iter_mut().enumerate().for_each(|(at, p)| *p *= visits[at / all]);
    let mut grouping = Grouping { counts, group_of: (0..all).collect() };
    grouping.agglomerate(states);
    grouping.improve(states, false);
    let mut models = vec![folded(model, visits, &grouping, states, each)];
    let mut order: Vec<_> = (0..all).collect();
    order.sort_by_key(|&state| grouping.group_of[state]);
    if all == states * each
        && order.iter().zip(0..).any(|(&state, at)| grouping.group_of[state] != at / each)
    {
        order.iter().zip(0..).for_each(|(&state, at)| grouping.group_of[state] = at / each);
        grouping.improve(states, true);
        models.push(folded(model, visits, &grouping, states, each));
    }
    models.into_iter().flatten().collect()
}

fn folded(
    model: &Hmm,
    visits: &[f64],
    grouping: &Grouping,
    states: usize,
    each: usize,
) -> Result<Hmm> {
    let mut groups = vec![Vec::new(); states];
    for (state, &group) in grouping.group_of.iter().enumerate() {
        groups[group].push((state, visits[state] + 0.1));
    }
    let moves = grouping.pooled(states).iter().map(|count| count + 0.5).collect();
    with_even_start(moves, mixture_of(gaussian(model.emission())?, &groups, each)?)
}

/// A mixture with a state for each recipe, made from all of its states' components.
pub(super) fn blended(mixture: &Mixture, recipes: &[Recipe]) -> Result<Emission> {
    let each = mixture.components();
    let components = |&(state, weight): &(usize, f64)| {
        (state * each..(state + 1) * each)
            .map(move |at| (at, weight * mixture.weights()[at] + 1e-9))
    };
    let groups: Vec<_> =
        recipes.iter().map(|recipe| recipe.iter().flat_map(components).collect()).collect();
    mixture_of(mixture.gaussian(), &groups, each)
}

/// A state for each group of `family`'s states, which come with their weights. One with too many
/// has its nearest merged; one with too few, its heaviest halved.
fn mixture_of(family: &Gaussian, groups: &[Vec<(usize, f64)>], each: usize) -> Result<Emission> {
    let (states, width) = (groups.len(), family.width());
    let (mut recipes, mut weights, mut shifts) = (Vec::<Recipe>::new(), Vec::new(), Vec::new());
    for (group, members) in groups.iter().enumerate() {
        let mut parts: Vec<_> =
            members.iter().map(|&(state, weight)| (weight, vec![(state, 1.0)], 0.0)).collect();
        while parts.len() > each {
            let now = family.blend(&parts.iter().map(|part| part.1.clone()).collect::<Vec<_>>())?;
            let loss = |a: usize, b: usize| {
                let (total, distance) =
                    (parts[a].0 + parts[b].0, now.family().distance(a, &now, b));
                total * (8.0 * distance * parts[a].0 * parts[b].0 / (total * total)).ln_1p()
            };
            let pairs = (0..parts.len()).flat_map(|b| (0..b).map(move |a| (loss(a, b), a, b)));
            let (_, a, b) = pairs.min_by(|x, y| x.0.total_cmp(&y.0)).unwrap_or((0.0, 0, 1));
            let other = parts.remove(b);
            let total = parts[a].0 + other.0;
            let scaled = |(weight, recipe, _): &(f64, Recipe, f64)| {
                recipe
                    .iter()
                    .map(|&(state, share)| (state, share * weight / total))
                    .collect::<Recipe>()
            };
            parts[a] = (total, [scaled(&parts[a]), scaled(&other)].concat(), 0.0);
        }
        while parts.len() < each {
            parts.sort_by(|a, b| b.0.total_cmp(&a.0));
            let ((weight, recipe, shift), step) = (parts[0].clone(), 0.6 / parts.len() as f64);
            parts[0] = (weight / 2.0, recipe.clone(), shift - step);
            parts.push((weight / 2.0, recipe, shift + step));
        }
        for (weight, recipe, shift) in parts {
            weights.push(weight);
            recipes.push(recipe);
            shifts.push(shift);
        }
        normalise(&mut weights[group * each..]);
    }
    let blended = family.blend(&recipes)?;
    let blended = gaussian(&blended)?;
    let mean = |(at, mean): (usize, &f64)| {
        mean + shifts[at / width]
            * blended.covariance_entry(at / width, at % width, at % width).sqrt()
    };
    let means = blended.means().iter().enumerate().map(mean).collect();
    let components = Gaussian::new(states * each, means, blended.covariance().clone())?;
    Ok(Mixture::new(states, weights, components)?.into())
}
