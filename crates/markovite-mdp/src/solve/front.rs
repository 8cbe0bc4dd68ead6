//! Sweeps behind a moving front.
//!
//! A sweep over a whole map carries news one step further against its order, so it takes as many
//! sweeps as a journey has slips backwards: hundreds. But a value hardly depends on the nodes more
//! than a few dozen layers behind it. So the front admits a few layers for each sweep, a block of
//! nodes rests once its inputs do, and a node is updated some tens of times whatever the map's size.

use std::ops::Range;

use markovite_plan::Budget;

use super::largest_magnitude;
use super::system::System;
use crate::Result;

/// The front advances by this many layers, divided by the layers still awake, for each sweep.
const PACE: f64 = 80.0;
const LAYERS_PER_SWEEP: [f64; 2] = [0.5, 3.0];
/// Each block at rest earns the front this many more sweeps of a block.
const SWEEPS_FOR_REST: usize = 200;

struct Block {
    nodes: Range<usize>,
    /// The end of the nodes on which this block and the earlier ones depend.
    reach: usize,
    /// The blocks that depend on this one lie within these.
    readers: Range<usize>,
    /// How far its values have moved since its readers were last woken.
    drift: f64,
}

fn blocks(system: &System, nodes: &Range<usize>) -> Vec<Block> {
    let length = (nodes.len().isqrt() / 2).next_power_of_two().clamp(16, 256);
    let block = |(index, start): (usize, usize)| Block {
        nodes: start..nodes.end.min(start + length),
        reach: 0,
        readers: index..index + 1,
        drift: 0.0,
    };
    let mut blocks: Vec<_> = nodes.clone().step_by(length).enumerate().map(block).collect();
    let mut reach = 0;
    for index in 0..blocks.len() {
        let own = blocks[index].nodes.clone();
        reach = reach.max(own.end);
        for &target in system.targets_of(&own) {
            if let Some(inside) = (target as usize).checked_sub(nodes.start) {
                let readers = &mut blocks[inside >> length.ilog2()].readers;
                *readers = readers.start.min(index)..readers.end.max(index + 1);
                reach = reach.max(target as usize + 1);
            }
        }
        blocks[index].reach = reach;
    }
    blocks
}

/// Takes the front across the component `nodes`, and returns whether every block came to rest.
/// If none does, it stops after the work of `patience` whole sweeps.
/// The nodes from `known` on have no values yet, and get them as the front nears.
pub fn cross(
    system: &System,
    nodes: &Range<usize>,
    values: &mut [f64],
    mut known: usize,
    (threshold, patience): (f64, usize),
    budget: &Budget,
) -> Result<bool> {
    let mut blocks = blocks(system, nodes);
    let (count, length) = (blocks.len(), blocks[0].nodes.len() as f64);
    let mut awake = vec![true; count];
    let (mut first, mut position) = (0, 1.0);
    let (mut work, mut resting) = (0, 0);
    while first < count && work < patience * count + SWEEPS_FOR_REST * resting {
        let front = count.min(position as usize);
        let Block { reach, nodes: Range { end, .. }, .. } = blocks[front - 1];
        estimate(system, known..reach, values);
        known = known.max(reach);
        let mut swept = 0;
        for index in std::mem::replace(&mut first, front)..front {
            if !std::mem::take(&mut awake[index]) {
                continue;
            }
            swept += 1;
            let block = &mut blocks[index];
            block.drift += system.sweep(block.nodes.clone(), values);
            if block.drift > threshold && block.drift > noise(&values[block.nodes.clone()]) {
                block.drift = 0.0;
                awake[block.readers.clone()].fill(true);
                first = first.min(block.readers.start);
            }
        }
        budget.spend(swept * system.size(nodes) / count)?;
        work += swept;
        resting = front - swept;
        let layer = (reach - end).max(1) as f64 / length;
        let pace = (PACE * layer / swept as f64).clamp(LAYERS_PER_SWEEP[0], LAYERS_PER_SWEEP[1]);
        position += if swept == 0 { 1.0 } else { (pace * layer).max(0.25) };
    }
    estimate(system, known..nodes.end, values);
    Ok(first == count)
}

/// The change that rounding alone can keep up among `values`.
pub fn noise(values: &[f64]) -> f64 {
    16.0 * f64::EPSILON * largest_magnitude(values)
}

/// First values, which take a move to a later node for staying in place. The fall from the
/// earlier nodes counts double, since values that start too high draw the policy backwards.
pub fn estimate(system: &System, nodes: Range<usize>, values: &mut [f64]) {
    for node in nodes {
        let value_of = |row: usize| {
            let earlier = system.outcomes(row).filter(|&(target, _)| target < node);
            let (sum, mass) =
                earlier.fold((0.0, 0.0), |(s, m), (to, p)| (s + p * values[to], m + p));
            let value = (system.rewards[row] + sum) / (system.leaks[row] + mass);
            let fall = if mass > 0.0 { (sum / mass - value).max(0.0) } else { 0.0 };
            value.is_finite().then_some(value - fall)
        };
        let best = system.graph().choices(node).filter_map(value_of).reduce(f64::max);
        values[node] = best.unwrap_or(0.0);
    }
}
