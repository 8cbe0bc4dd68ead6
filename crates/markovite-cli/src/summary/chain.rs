//! The tables that describe a chain of any form.

use markovite::{Covariates, Durations, Dynamics, Emission, Hmm};

use super::{Section, WIDEST, distributions, probability, rounded};

/// Above this, the long run would keep the tables waiting.
const LONG_RUN_STATES: usize = 256;

/// What the model's own matrix of transitions describes.
pub fn transitions_title(model: &Hmm) -> &'static str {
    match model.form().dynamics {
        Dynamics::Order(_) => "The first move",
        Dynamics::Covariates(_) => "Transitions at the covariates' centres",
        Dynamics::Durations(_) => "Transitions at the end of a stay",
        _ => "Transitions",
    }
}

pub(super) fn sections(model: &Hmm) -> Vec<Section> {
    let (states, form) = (model.state_names(), model.form());
    let title = transitions_title(model);
    let mut ends = form.end.iter().flatten();
    let outcomes: Vec<_> =
        states.iter().cloned().chain(form.end.as_ref().map(|_| "(end)".into())).collect();
    let mut table = |title: &str, histories: &[String], matrix: &[f64]| {
        let rows = matrix.chunks(states.len()).flat_map(|row| row.iter().chain(ends.next()));
        let cells: Vec<_> = rows.copied().collect();
        distributions(&format!("{title}, from the row to the column"), histories, &outcomes, &cells)
    };
    let mut sections =
        vec![of_states(model), table(title, &states, &model.transitions().to_dense())];
    let mut histories = states.to_vec();
    for (later, length) in form.later().iter().zip(2..) {
        let longer = |history| states.iter().map(move |state| format!("{history} {state}"));
        histories = histories.iter().flat_map(longer).collect();
        sections.push(table(&format!("After {length} states"), &histories, later));
    }
    match &form.dynamics {
        Dynamics::Durations(durations) => sections.push(of_durations(durations, &states)),
        Dynamics::Covariates(covariates) => sections.push(of_covariates(covariates, &states)),
        Dynamics::Arcs => sections.extend(of_arcs(model)),
        _ => {}
    }
    sections
}

fn of_states(model: &Hmm) -> Section {
    let form = model.form();
    let first = if form.prior || form.dynamics == Dynamics::Arcs {
        "before the first step"
    } else {
        "start"
    };
    let is_brief = form.order() == 1 || model.states() <= WIDEST;
    let times = is_brief.then(|| model.dwell_times().ok()).flatten();
    let steps = |state: usize| {
        times.as_ref().map(|times| match times[state] {
            f64::INFINITY => "for ever".into(),
            time if time.is_nan() => String::new(),
            time => rounded(time),
        })
    };
    let shares = (model.states() <= LONG_RUN_STATES).then(|| model.stationary().ok()).flatten();
    let share = |state: usize| shares.as_ref().map(|shares| probability(shares[state]));
    let headings =
        [Some(first), share(0).map(|_| "long-run share"), steps(0).map(|_| "mean steps a visit")];
    let row = |state: usize| {
        [probability(model.start()[state])]
            .into_iter()
            .chain(share(state))
            .chain(steps(state))
            .collect()
    };
    Section::new(
        "States",
        headings.into_iter().flatten(),
        model.state_names().iter().zip((0..).map(row)),
    )
}

fn of_durations(durations: &Durations, states: &[String]) -> Section {
    let title =
        format!("Steps of a stay: {}, at most {}", durations.kind().name(), durations.longest());
    let (headings, columns) = match durations {
        Durations::Poisson { means, .. } => (vec!["mean"], vec![means]),
        Durations::NegativeBinomial { means, shapes, .. } => {
            (vec!["mean", "shape"], vec![means, shapes])
        }
        Durations::Free { probs, longest } => {
            let lengths: Vec<_> = (1..=*longest).map(|steps| steps.to_string()).collect();
            return distributions(&title, states, &lengths, probs);
        }
    };
    let row = |state: usize| columns.iter().map(|values| rounded(values[state])).collect();
    Section::new(title, headings, states.iter().zip((0..).map(row)))
}

fn of_covariates(covariates: &Covariates, states: &[String]) -> Section {
    let cells = |values: &[f64]| values.iter().copied().map(rounded).collect();
    let mut rows = vec![("centre".to_owned(), cells(&covariates.centres))];
    for (at, slopes) in covariates.coefficients.chunks(covariates.names.len()).enumerate() {
        if slopes.iter().any(|&slope| slope != 0.0) {
            rows.push((
                format!("{} to {}", states[at / states.len()], states[at % states.len()]),
                cells(slopes),
            ));
        }
    }
    let rows = rows.iter().map(|(name, cells): &(_, Vec<_>)| (name, cells.clone()));
    Section::new(
        "Change in a move's log-odds for one unit of each covariate",
        &covariates.names,
        rows,
    )
}

/// The textbook's table, where the symbols are few.
fn of_arcs(model: &Hmm) -> Option<Section> {
    let Emission::Categorical(family) = model.emission() else { return None };
    let symbols = model.emission().symbols(0).filter(|symbols| symbols.len() <= WIDEST)?;
    let (probs, moves) = (family.probs(), model.transitions().to_dense());
    let joint: Vec<_> =
        probs.iter().enumerate().map(|(at, p)| p * moves[at / symbols.len()]).collect();
    Some(distributions("P(symbol, next state | state)", &model.emitter_names(), &symbols, &joint))
}
