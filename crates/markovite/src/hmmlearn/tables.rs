//! The tables that hooks take and give.

use std::ops::Range;

use crate::fit::{BLOCK_ROWS, LaneBlock};
use crate::kernel::{Block, LANES, Problem, Row, Support};
use crate::stepwise::NOWHERE;
use crate::{
    Categorical, Data, Emission, Engine, Error, Hmm, Inference, Result, Scale, Transitions, check,
};

/// Writes the log-likelihood of each row of `values` in each state.
pub fn log_densities(emission: &Emission, values: &[f64], table: &mut [f64]) -> Result<()> {
    let (family, states, width) = (emission.family(), emission.states(), emission.width());
    check::length("table", table.len() * width, values.len() * states)?;
    if !matches!(family.support(), Support::Reals) {
        let anywhere = vec![1.0 / states as f64; states];
        let moves = Transitions::from_rows((0..states).map(|state| [(state, 1.0)]));
        let (model, data) =
            (Hmm::new(anywhere, moves, emission.clone())?, Data::new(values, width)?);
        model.on(&data)?.problem.validate(0..1)?;
    }
    let (mut block, mut logs, level) = (LaneBlock::default(), Vec::new(), Engine::default().level);
    for (values, table) in
        values.chunks(BLOCK_ROWS * width).zip(table.chunks_mut(BLOCK_ROWS * states))
    {
        let observations = block.fill(values, width);
        let steps = observations.len() / width;
        logs.resize(steps * (states + 1), Row::ZERO);
        let (offsets, likelihoods) = logs.split_at_mut(steps);
        family.logs(level, &mut Block { observations, likelihoods, offsets });
        for (at, row) in table.chunks_exact_mut(states).enumerate() {
            let (step, lane) = (at / LANES, at % LANES);
            for (log, by_lane) in row.iter_mut().zip(&likelihoods[step * states..]) {
                *log = by_lane.0[lane] + offsets[step].0[lane];
            }
        }
    }
    Ok(())
}

/// Writes the logarithms of one sequence's forward table, or else of its backward one. Beyond a
/// step that no state allows, they are minus infinity.
pub fn log_lattice(inference: &Inference, forward: bool, table: &mut [f64]) -> Result<()> {
    let (problem, states) = (&inference.problem, inference.states());
    let (data, width) = (problem.data, problem.data.width());
    check::length("table", table.len(), data.rows() * states)?;
    table.fill(NOWHERE);
    let of = |rows: Range<usize>, table: &mut [f64]| {
        let Some(values) =
            data.values().slice(rows.start * width..rows.end * width).filter(|_| !rows.is_empty())
        else {
            return Ok(());
        };
        let part = Data::new(values, width)?;
        let part = Inference::new(Problem { data: &part, ..*problem });
        let messages =
            if forward { Inference::forward_messages } else { Inference::backward_messages };
        table[rows.start * states..rows.end * states].copy_from_slice(&messages(
            &part,
            states,
            Scale::Log,
        )?);
        Ok(())
    };
    let row = match of(0..data.rows(), table) {
        Err(Error::Impossible { row, .. }) => row,
        other => return other,
    };
    if forward {
        return of(0..row, table);
    }
    // A backward message leaves out its own step, so that row has one, whatever it holds.
    let mut values = vec![0.0; (data.rows() - row) * width];
    data.read_rows(row + 1, &mut values[width..]);
    let rest = Data::new(&values, width)?;
    match Inference::new(Problem { data: &rest, ..*problem }).backward_messages(states, Scale::Log)
    {
        Ok(messages) => table[row * states..].copy_from_slice(&messages),
        Err(_) => of(row + 1..data.rows(), table)?,
    }
    Ok(())
}

/// See [`Hmm::stationary`]; the chain may begin anywhere.
pub fn stationary(transitions: Transitions) -> Result<Vec<f64>> {
    let states = transitions.states();
    let silent = Categorical::new(states, &vec![1.0; states])?;
    Hmm::new(vec![1.0 / states as f64; states], transitions, silent)?.stationary()
}
