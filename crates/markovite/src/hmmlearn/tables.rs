//! The tables that hooks take and give.

use crate::fit::{BLOCK_ROWS, LaneBlock};
use crate::kernel::{Block, LANES, Row, Support};
use crate::stepwise::{NOWHERE, Operator, Reading, Sweep, checked_moves, flat};
use crate::{Categorical, Data, Emission, Engine, Hmm, Inference, Result, Transitions, check};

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
    let (moves, rows, level) = (checked_moves(problem)?, problem.data.rows(), problem.engine.level);
    check::length("table", table.len(), rows * states)?;
    problem.validate(0..1)?;
    table.fill(NOWHERE);
    let mut sweep = match forward {
        true => Sweep::new(Operator::forward(moves), Some(problem.start), level),
        false => Sweep::new(Operator::backward(moves), None, level),
    };
    let (mut reading, mut logs) = (Reading::new(problem), sweep.posterior.clone());
    for done in 0..rows {
        let row = if forward { done } else { rows - 1 - done };
        // A forward message includes its own step, and a backward one only the later steps.
        if (forward || done > 0) && !sweep.step(reading.step(row + usize::from(!forward))) {
            break;
        }
        match forward {
            true => sweep.write_log_posterior(&mut logs),
            false => sweep.message.write_logs(level, &mut logs),
        }
        let left_out =
            done as f64 * moves.weights.offset + f64::from(forward) * problem.start.offset;
        let shared = sweep.log_likelihood() + left_out;
        table[row * states..][..states]
            .iter_mut()
            .zip(flat(&logs))
            .for_each(|(to, log)| *to = log + shared);
    }
    Ok(())
}

/// See [`Hmm::stationary`]; the chain may begin anywhere.
pub fn stationary(transitions: Transitions) -> Result<Vec<f64>> {
    let states = transitions.states();
    let silent = Categorical::new(states, &vec![1.0; states])?;
    Hmm::new(vec![1.0 / states as f64; states], transitions, silent)?.stationary()
}
