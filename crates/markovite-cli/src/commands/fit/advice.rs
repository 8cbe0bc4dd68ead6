//! Notes on fits that are right, but are seldom what a newcomer was after.

use markovite::{Data, Hmm};
use markovite_io::Observations;
use markovite_io::names::quoted;

use crate::context::Context;

/// A visit of fewer bases than this follows neighbouring letters, and is no region of a genome.
const SHORTEST_REGION: f64 = 20.0;

pub fn give(model: &Hmm, data: &Data, observations: &Observations, context: &Context) {
    if context.quiet {
        return;
    }
    if let Some(&column) = model.wandering_columns(data).first() {
        let name = &observations.column_names()[column];
        context.note(format_args!(
            "note: {} wanders like a price, so the states are only bands of its level. For regimes \
             in how it moves, model 'log-return({name})' or 'change({name})' with --columns.",
            quoted(name),
        ));
    }
    let are_brief = |times: Vec<f64>| times.iter().all(|&time| time < SHORTEST_REGION);
    let is_dna = observations.symbols().is_some_and(|symbols| symbols == ["A", "C", "G", "T"]);
    if is_dna && model.is_plain() && model.dwell_times().is_ok_and(are_brief) {
        context.note(
            "note: the states last only a few bases each, so they follow short patterns. For regions \
             of about 10,000 bases, add --fix stay=0.9999.",
        );
    }
}
