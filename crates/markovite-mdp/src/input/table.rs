//! Models from a table with the columns `state,action,next,probability,reward`.

use std::collections::HashMap;
use std::sync::Arc;

use markovite_io::names::{did_you_mean, folded, listed, quoted};
use markovite_io::{Labels, Table};

use crate::error::invalid;
use crate::{Error, Mdp, Names, Objective, Result, Transition};

/// The columns, in the order that a table without a header has them.
pub(super) const TABLE_COLUMNS: [&str; 5] = ["state", "action", "next", "probability", "reward"];
/// Other names for each, as [`folded`] writes them.
const ALIASES: [&[&str]; 5] =
    [&["from"], &[], &["next state", "to"], &["prob", "p"], &["rewards", "cost", "costs"]];

struct TableNames {
    states: Vec<String>,
    actions: Vec<String>,
}

impl Names for TableNames {
    fn state(&self, state: usize) -> String {
        self.states[state].clone()
    }

    fn action(&self, action: u32) -> Option<String> {
        self.actions.get(action as usize).cloned()
    }
}

impl Mdp<'static> {
    /// The model in `table`, whose states are numbered as they appear, and notes on how it was read.
    ///
    /// A column called `cost` holds negated rewards. Under [`Objective::Cost`] so does one called
    /// `reward` that has no negative number.
    pub fn from_table(
        table: &Table,
        goals: &[String],
        objective: Objective,
    ) -> Result<(Self, Vec<String>)> {
        let required = |index: usize| {
            let missing = || {
                let (wanted, found) = (TABLE_COLUMNS[index], listed(table.names()));
                invalid!("{}: there is no column {wanted:?}; the columns are {found}", table.name())
            };
            find_column(table, index)?.ok_or_else(missing)
        };
        table.plan_labels(&[required(0)?, required(1)?, required(2)?]);
        let (from, actions) = (labels(table, required(0)?)?, labels(table, required(1)?)?);
        let next = labels(table, required(2)?)?;
        let probabilities = numbers(table, required(3)?, "a probability", 0.0..=1.00001)?;
        let mut notes = table.notes().to_vec();
        let rewards = if objective == Objective::Probability {
            vec![0.0; probabilities.len()]
        } else {
            let column = required(4)?;
            let rewards = numbers(table, column, "a finite number", f64::MIN..=f64::MAX)?;
            let mut are_costs = holds_costs(table, column);
            if !are_costs && objective == Objective::Cost {
                are_costs = rewards.iter().all(|&reward| reward >= 0.0);
                notes.push(match are_costs {
                    true => "No reward is negative, so they are read as the costs.".to_owned(),
                    false => "The costs are the rewards, negated.".to_owned(),
                });
            }
            rewards.into_iter().map(|value| if are_costs { 0.0 - value } else { value }).collect()
        };

        let mut states = from.names.clone();
        let mut numbers: HashMap<_, _> = from.names.iter().zip(0..).collect();
        let number = |name| {
            *numbers.entry(name).or_insert_with(|| {
                states.push(name.clone());
                states.len() as u32 - 1
            })
        };
        let next_numbers: Vec<_> = next.names.iter().map(number).collect();
        let find_goal = |name: &String| {
            let unknown = || {
                let hint = did_you_mean(name, &states).unwrap_or_default();
                invalid!("{}: the goal {} is not a state{hint}", table.name(), quoted(name))
            };
            numbers.get(name).map(|&number| number as usize).ok_or_else(unknown)
        };
        let mut goals: Vec<_> = goals.iter().map(find_goal).collect::<Result<_>>()?;
        let transition = |row: usize| Transition {
            state: from.codes[row],
            action: actions.codes[row],
            next: next_numbers[next.codes[row] as usize],
            probability: probabilities[row],
            reward: rewards[row],
            ends: false,
        };
        let transitions: Vec<_> = (0..probabilities.len()).map(transition).collect();
        if goals.is_empty() {
            goals = evident_goals(&states, from.names.len(), &transitions, objective);
            let names: Vec<_> = goals.iter().map(|&goal| &states[goal]).collect();
            notes.extend(
                (!names.is_empty()).then(|| format!("Taken as goals: {}.", listed(&names))),
            );
        }
        let count = states.len();
        let names = Arc::new(TableNames { states, actions: actions.names });
        match Self::from_transitions(count, transitions, &goals, Some(names)) {
            Err(Error::Invalid(cause)) => Err(invalid!("{}: {cause}", table.name())),
            result => Ok((result?, notes)),
        }
    }
}

impl Objective {
    /// What a table asks for by its columns: cost, reward, or with neither, probability.
    pub fn of_table(table: &Table) -> Result<Self> {
        Ok(match find_column(table, 4)? {
            Some(column) if holds_costs(table, column) => Self::Cost,
            None if table.names().len() == 4 => Self::Probability,
            _ => Self::Reward,
        })
    }
}

/// The goals of a table for which none was named. Of the states that are never left and earn
/// nothing, they are the one called `goal`, or else, for a cost, all that have rows.
fn evident_goals(
    names: &[String],
    with_rows: usize,
    transitions: &[Transition],
    objective: Objective,
) -> Vec<usize> {
    let mut rests = vec![objective != Objective::Reward; names.len()];
    for Transition { state, next, probability, reward, .. } in transitions {
        rests[*state as usize] &= *probability == 0.0 || (state == next && *reward == 0.0);
    }
    let resting = (0..names.len()).filter(|&state| rests[state]);
    match resting.clone().find(|&state| names[state].eq_ignore_ascii_case("goal")) {
        Some(goal) => vec![goal],
        None => {
            resting.filter(|&state| state < with_rows && objective == Objective::Cost).collect()
        }
    }
}

fn holds_costs(table: &Table, column: usize) -> bool {
    folded(&table.names()[column]).starts_with("cost")
}

fn find_column(table: &Table, index: usize) -> Result<Option<usize>> {
    let names = table.names();
    if !table.has_header() {
        return Ok((index < names.len()).then_some(index));
    }
    let mut found = (0..names.len()).filter(|&column| {
        let name = folded(&names[column]);
        name == TABLE_COLUMNS[index] || ALIASES[index].contains(&&*name)
    });
    match (found.next(), found.next()) {
        (Some(first), Some(second)) => {
            let (both, wanted) = (listed(&[&names[first], &names[second]]), TABLE_COLUMNS[index]);
            Err(invalid!("{}: the columns {both} both give the {wanted}; keep one", table.name()))
        }
        (first, _) => Ok(first),
    }
}

fn labels(table: &Table, column: usize) -> Result<Labels> {
    let labels = table.labels(column)?;
    match labels.codes.iter().position(|&code| labels.names[code as usize].is_empty()) {
        Some(row) => Err(table.place(row, Some(column)).error("the name is missing").into()),
        None => Ok(labels),
    }
}

fn numbers(
    table: &Table,
    column: usize,
    kind: &str,
    range: std::ops::RangeInclusive<f64>,
) -> Result<Vec<f64>> {
    let numbers = table.numbers(&[column])?;
    let Some(row) = numbers.iter().position(|number| !range.contains(number)) else {
        return Ok(numbers.to_vec());
    };
    let cause = match numbers[row] {
        number if number.is_nan() => "the number is missing".to_owned(),
        number => format!("{number} is not {kind}"),
    };
    Err(table.place(row, Some(column)).error(cause).into())
}
