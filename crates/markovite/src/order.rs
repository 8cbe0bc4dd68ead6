//! Putting a model's states in another order. The likelihood of any data stays the same.

use crate::form::Table;
use crate::{Dynamics, Error, Hmm, Result, check};

impl Hmm {
    /// The model whose state `i` is this one's state `order[i]`. Names that were given to the
    /// states move with them.
    pub fn reordered(&self, order: &[usize]) -> Result<Self> {
        check::length("order", order.len(), self.states())?;
        let mut places = vec![usize::MAX; order.len()];
        for (place, &state) in order.iter().enumerate() {
            let cause = match places.get(state) {
                Some(&usize::MAX) => {
                    places[state] = place;
                    continue;
                }
                Some(_) => format!("state {state} appears twice"),
                None => format!("there is no state {state} among {}", order.len()),
            };
            return Err(Error::invalid(format!("order[{place}]"), cause));
        }
        let arcs =
            |from: &usize| order.iter().map(|to| from * order.len() + to).collect::<Vec<_>>();
        let emitters = match self.form().dynamics {
            Dynamics::Arcs => order.iter().flat_map(arcs).collect(),
            _ => order.to_vec(),
        };
        let recipes: Vec<_> = emitters.into_iter().map(|state| vec![(state, 1.0)]).collect();
        let start = order.iter().map(|&state| self.start()[state]).collect();
        let emission = self.emission().family().blend(&recipes)?;
        let model = if self.is_plain() {
            self.successor(start, self.transitions().reordered(order, &places), emission)
        } else {
            let (table, dynamics) = self.reordered_chain(order);
            self.with_table(start, &table, emission, (self.form().prior, dynamics))
        };
        match self.given_state_names() {
            Some(names) => {
                model.with_state_names(order.iter().map(|&state| names[state].clone()).collect())
            }
            None => Ok(model),
        }
    }

    fn reordered_chain(&self, order: &[usize]) -> (Table, Dynamics) {
        let table = &self.table();
        let columns = || order.iter().copied().chain(table.states..table.width);
        let rows = self.histories().renumbered(order).into_iter();
        let cells = rows.flat_map(|history| columns().map(move |at| table.row(history)[at]));
        let dynamics = match &self.form().dynamics {
            Dynamics::Durations(stays) => Dynamics::Durations(stays.reordered(order)),
            Dynamics::Covariates(covariates) => Dynamics::Covariates(covariates.reordered(order)),
            other => other.clone(),
        };
        (table.with_cells(cells.collect()), dynamics)
    }

    /// The emission's state that speaks for `state`: if the arcs emit, that of staying in it.
    fn emitter(&self, state: usize) -> usize {
        if self.form().dynamics == Dynamics::Arcs { state * (self.states() + 1) } else { state }
    }

    /// The model with its states in increasing order of `keys`, one for each state.
    pub fn sorted_by(&self, keys: &[f64]) -> Result<Self> {
        check::length("keys", keys.len(), self.states())?;
        if let Some(at) = keys.iter().position(|key| key.is_nan()) {
            return Err(Error::invalid(format!("keys[{at}]"), "NaN has no place in an order"));
        }
        self.reordered(&sorting(keys))
    }

    /// The order that a fit gives its states, for [`Self::reordered`]: by mean, rate or mean symbol
    /// index, column by column, and then by spread.
    pub fn canonical_order(&self) -> Vec<usize> {
        let keys = self.emission().family().sort_keys();
        sorting(&(0..self.states()).map(|state| &keys[self.emitter(state)]).collect::<Vec<_>>())
    }

    /// The order, for [`Self::reordered`], in which the states are most like `earlier`'s: each has
    /// one partner, and the distances between partners' emissions have the least sum.
    pub fn alignment(&self, earlier: &Self) -> Result<Vec<usize>> {
        let (ours, theirs) = (self.emission(), earlier.emission());
        let shape = |model: &Self| {
            (model.states(), model.emission().width(), model.emission().kind().names())
        };
        if shape(self) != shape(earlier) {
            let describe = |model: &Self| {
                let (kind, width) = (model.emission().kind(), model.emission().width());
                format!("{} states of {kind} in {width} columns", model.states())
            };
            let cause =
                format!("it has {}, but this one has {}", describe(earlier), describe(self));
            return Err(Error::invalid("earlier model", cause));
        }
        let stay = |model: &Self, state: usize| model.transitions().log_weight(state, state).exp();
        let cost = |partner: usize, state: usize| {
            // The logarithm keeps one state that has moved far from upsetting the others.
            let distance =
                ours.family().distance(self.emitter(state), theirs, earlier.emitter(partner));
            let distance = distance.min(1e300).ln_1p();
            distance + 1e-3 * (stay(self, state) - stay(earlier, partner)).powi(2)
        };
        let states = self.states();
        let costs: Vec<_> = (0..states * states).map(|at| cost(at / states, at % states)).collect();
        Ok(cheapest_assignment(&costs, states))
    }

    /// The model with its states in the order of `earlier`'s, and with their names.
    pub fn aligned_with(&self, earlier: &Self) -> Result<Self> {
        self.reordered(&self.alignment(earlier)?)?
            .with_state_names(earlier.state_names().into_owned())
    }
}

/// The indices of `keys`, in their increasing order.
fn sorting<K: PartialOrd>(keys: &[K]) -> Vec<usize> {
    let mut order: Vec<_> = (0..keys.len()).collect();
    order.sort_by(|&a, &b| keys[a].partial_cmp(&keys[b]).unwrap_or(std::cmp::Ordering::Equal));
    order
}

/// A column for each row of a square matrix, all different, with the least total cost. Rows join
/// one at a time, each by a shortest augmenting path (the Hungarian method).
pub(crate) fn cheapest_assignment(costs: &[f64], size: usize) -> Vec<usize> {
    let (mut row_prices, mut column_prices) = (vec![0.0; size], vec![0.0; size + 1]);
    // The extra column holds the row that is joining.
    let mut owners: Vec<Option<usize>> = vec![None; size + 1];
    for joining in 0..size {
        owners[size] = Some(joining);
        let (mut slack, mut before) = (vec![f64::INFINITY; size], vec![size; size]);
        let (mut reached, mut column) = (vec![false; size + 1], size);
        while let Some(row) = owners[column] {
            reached[column] = true;
            let mut nearest = (f64::INFINITY, size);
            for other in (0..size).filter(|&other| !reached[other]) {
                let reduced = costs[row * size + other] - row_prices[row] - column_prices[other];
                if reduced < slack[other] {
                    (slack[other], before[other]) = (reduced, column);
                }
                if slack[other] < nearest.0 {
                    nearest = (slack[other], other);
                }
            }
            for other in 0..=size {
                match owners[other] {
                    Some(owner) if reached[other] => {
                        row_prices[owner] += nearest.0;
                        column_prices[other] -= nearest.0;
                    }
                    _ => slack[other] -= nearest.0,
                }
            }
            column = nearest.1;
        }
        while column != size {
            owners[column] = owners[before[column]];
            column = before[column];
        }
    }
    sorting(&owners[..size])
}
