//! A better order for a component whose nearest way out is often the wrong one, as among pits.

use std::collections::BinaryHeap;

use super::system::System;
use crate::graph::Predecessors;

/// The nodes as Dijkstra's algorithm would settle them, if a move to an unsettled node were a
/// move that stays in place.
pub fn best_first(system: &System) -> Vec<u32> {
    let graph = system.graph();
    let predecessors = Predecessors::new(graph, &vec![true; system.rewards.len()]);
    let mut values = vec![f64::NAN; system.nodes()];
    let worth = |row: usize, values: &[f64]| {
        let settled = system.outcomes(row).filter(|&(target, _)| !values[target].is_nan());
        let start = (system.rewards[row], system.leaks[row]);
        let (sum, mass) = settled.fold(start, |(s, m), (to, p)| (s + p * values[to], m + p));
        if mass > 0.0 { (sum / mass).max(f64::MIN) } else { f64::NEG_INFINITY }
    };
    let best =
        |node| graph.choices(node).map(|row| worth(row, &values)).fold(f64::NEG_INFINITY, f64::max);
    let mut offers: Vec<_> = (0..system.nodes()).map(best).collect();
    let exits = offers.iter().zip(0..).filter(|(offer, _)| offer.is_finite());
    let mut open: BinaryHeap<_> = exits.map(|(&offer, node)| (ordered(offer), node)).collect();
    let mut order = Vec::with_capacity(system.nodes());
    while let Some((_, node)) = open.pop() {
        if values[node as usize].is_nan() {
            values[node as usize] = offers[node as usize];
            order.push(node);
            for &[row, from] in predecessors.arrivals_at(node) {
                let offer = worth(row as usize, &values);
                if values[from as usize].is_nan() && offer > offers[from as usize] {
                    offers[from as usize] = offer;
                    open.push((ordered(offer), from));
                }
            }
        }
    }
    order.extend((0..).zip(&values).filter(|(_, value)| value.is_nan()).map(|(node, _)| node));
    order
}

/// An integer that sorts as `value` does.
fn ordered(value: f64) -> i64 {
    let bits = value.to_bits() as i64;
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
