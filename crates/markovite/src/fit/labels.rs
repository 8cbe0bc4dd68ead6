//! Starting values for data in which some or all steps have a known state.

use std::ops::ControlFlow;

use super::{FitOptions, Frozen, Parts, Priors, Rules, Watcher, normalise, search};
use crate::order::cheapest_assignment;
use crate::{Emission, FamilyKind, Hmm, Result, Transitions, UNLABELLED};

/// Plain models whose states are numbered as the labels are: one from the labelled steps alone, if
/// they show every state; and one from a search that ignores them, if they leave anything open.
pub(super) fn starting_models(
    states: usize,
    parts: &Parts,
    options: &FitOptions,
    rules: &Rules,
    watcher: Watcher,
) -> Result<(Vec<Hmm>, ControlFlow<()>)> {
    rules.data.check_labels(states)?;
    let labels = rules.data.labels().unwrap_or_default();
    let mut counts = vec![0usize; states + 1];
    labels.iter().for_each(|&label| counts[states.min(label as usize)] += 1);
    let unlabelled = &rules.data.clone().without_labels();
    let blind = &Rules { data: unlabelled, backend: None, ..*rules };
    // Labels say nothing of a mixture's components.
    let suffice = parts.are_empty() && !matches!(options.family, FamilyKind::Mixture { .. });
    let (mut models, mut flow) = (Vec::new(), ControlFlow::Continue(()));
    if suffice && (counts[states] == 0 || !counts[..states].contains(&0)) {
        models.push(from_labels(states, labels, search::blank(states, options, blind)?, blind)?);
    }
    if models.is_empty() || counts[states] > labels.len() / 2 && options.starts() != Some(1) {
        let found;
        (found, flow) = search::starting_model(states, parts, options, blind, watcher)?;
        models.push(if parts.are_empty() { aligned(&found, labels, blind)? } else { found });
    }
    Ok((models, flow))
}

/// The estimate from the labelled steps. The others go to a spare state, which is then dropped.
fn from_labels(states: usize, labels: &[u32], blank: Emission, rules: &Rules) -> Result<Hmm> {
    let spared: Vec<_> = labels.iter().map(|&label| label.min(states as u32)).collect();
    let data = &rules.data.clone().with_labels(&spared)?;
    let priors = &Priors { smoothing: 1.0, ..Priors::default() };
    let rules = &Rules { data, priors, frozen: Frozen::default(), stationary: false, ..*rules };
    let even = |count: usize| vec![1.0 / count as f64; count];
    let all = states + 1;
    let alike = blank.family().blend(&vec![vec![(0, 1.0)]; all])?;
    let alike = Hmm::new(even(all), Transitions::new(all, &even(all).repeat(all))?, alike)?;
    let counted = rules.round(&alike)?.next;
    let table = counted.table();
    let mut moves: Vec<_> =
        table.rows().take(states).flat_map(|row| &row[..states]).copied().collect();
    moves.chunks_exact_mut(states).for_each(|row| _ = normalise(row));
    let kept: Vec<_> = (0..states).map(|state| vec![(state, 1.0)]).collect();
    Hmm::new(
        even(states),
        Transitions::new(states, &moves)?,
        counted.emission().family().blend(&kept)?,
    )
}

/// `model` with its states in the order in which its best path agrees most with the labels.
fn aligned(model: &Hmm, labels: &[u32], rules: &Rules) -> Result<Hmm> {
    let model = model.reordered(&model.canonical_order())?;
    let (states, path) = (model.states(), model.on(rules.data)?.using(rules.engine).decode()?.path);
    // Where the labels do not decide, the order stays.
    let apart =
        |at: usize| (at / states).abs_diff(at % states).pow(2) as f64 / states.pow(3) as f64;
    let mut costs: Vec<_> = (0..states * states).map(apart).collect();
    for (&label, state) in labels.iter().zip(path).filter(|pair| *pair.0 != UNLABELLED) {
        costs[label as usize * states + state] -= 1.0;
    }
    model.reordered(&cheapest_assignment(&costs, states))
}
