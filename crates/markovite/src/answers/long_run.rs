//! Where a chain spends its time, and how long it stays.

use super::predict::fold;
use crate::fit::{normalise, stationary_distribution};
use crate::{Dynamics, Error, Hmm, Result, Transitions};

/// Elimination costs the cube of the number of states.
const MOST_STATES: usize = 2048;
/// The chance of starting again that stands for "never": it gives a chain that cannot return to
/// every state one stationary distribution, which is its limit from the start.
const HARDLY_EVER: f64 = 1e-130;
/// A share below this is one that only those restarts bring about.
const NO_SHARE: f64 = 1e-90;

impl Hmm {
    /// The share of the steps that each state takes in the long run. Where that depends on where
    /// the chain begins, it is for the model's own start; where sequences end, for many of them.
    /// Covariates are taken at their centres, here and in [`Self::dwell_times`].
    pub fn stationary(&self) -> Result<Vec<f64>> {
        let mut shares = vec![0.0; self.states()];
        match &self.form().dynamics {
            Dynamics::Order(_) => fold(&self.long_run_of_histories()?, &mut shares),
            dynamics => {
                shares = long_run(self.start(), self.transitions(), self.form().end.as_deref())?;
                if let Dynamics::Durations(stays) = dynamics {
                    shares.iter_mut().enumerate().for_each(|(state, p)| *p *= stays.mean(state));
                    normalise(&mut shares);
                }
            }
        }
        Ok(shares)
    }

    /// The mean number of steps in a visit to each state: infinite if it is never left. Above the
    /// first order it is the mean in the long run, and NaN for a state that has no share in that.
    pub fn dwell_times(&self) -> Result<Vec<f64>> {
        let states = self.states();
        let (shares, moves) = match &self.form().dynamics {
            Dynamics::Durations(stays) => return Ok((0..states).map(|s| stays.mean(s)).collect()),
            Dynamics::Order(_) => (self.long_run_of_histories()?, self.lowered().transitions),
            Dynamics::FirstOrder
            | Dynamics::Arcs
            | Dynamics::Covariates(_)
            | Dynamics::SwitchingMean(_) => (vec![1.0; states], self.transitions()),
        };
        let (mut steps, mut exits) = (vec![0.0; states], vec![0.0; states]);
        fold(&shares, &mut steps);
        for (from, _, p) in moves.entries().filter(|(from, to, _)| from % states != to % states) {
            exits[from % states] += shares[from] * p;
        }
        for (from, p) in self.form().end.iter().flatten().enumerate() {
            exits[from % states] += shares[from] * p;
        }
        Ok(steps.iter().zip(exits).map(|(steps, exits)| steps / exits).collect())
    }

    fn long_run_of_histories(&self) -> Result<Vec<f64>> {
        let inner = self.lowered();
        long_run(inner.start.plain(), inner.transitions, self.form().end.as_deref())
    }
}

fn long_run(start: &[f64], moves: &Transitions, end: Option<&[f64]>) -> Result<Vec<f64>> {
    let states = start.len();
    if states > MOST_STATES {
        let cause = format!("the long run is found for up to {MOST_STATES} states, not {states}");
        return Err(Error::invalid("model", cause));
    }
    if let Some(shares) = end.is_none().then(|| stationary_distribution(moves)).flatten() {
        return Ok(shares);
    }
    // The states that can be reached, with a likeliest start first: all others lead back to it.
    let mut reached: Vec<_> = (0..states).filter(|&state| start[state] > HARDLY_EVER).collect();
    reached.sort_by(|&a, &b| start[b].total_cmp(&start[a]));
    let mut places = vec![None; states];
    reached.iter().enumerate().for_each(|(place, &state)| places[state] = Some(place));
    let mut rows = Vec::new();
    while let Some(&from) = reached.get(rows.len()) {
        let again = end.map_or(0.0, |end| end[from]) + HARDLY_EVER;
        let mut row: Vec<_> = reached.iter().map(|&to| again * start[to]).collect();
        for at in moves.row(from).filter(|&at| moves.weights.plain()[at] > HARDLY_EVER) {
            let place = *places[moves.target(at)].get_or_insert_with(|| {
                reached.push(moves.target(at));
                reached.len() - 1
            });
            row.resize(reached.len(), 0.0);
            row[place] += moves.weights.plain()[at];
        }
        rows.push(row);
    }
    let restarting =
        Transitions::from_rows(rows.into_iter().map(|row| row.into_iter().enumerate()));
    let found = crate::fit::long_run_shares(&restarting)
        .ok_or_else(|| Error::invalid("transitions", "their long run is beyond 64-bit floats"))?;
    let share = |place: &Option<usize>| place.map(|at| found[at]).filter(|&p| p > NO_SHARE);
    Ok(places.iter().map(|place| share(place).unwrap_or(0.0)).collect())
}
