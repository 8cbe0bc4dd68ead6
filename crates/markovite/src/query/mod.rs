//! The queries beyond scoring, decoding, smoothing and filtering. Most start from a table of
//! messages that the kernels give.

mod best_paths;
mod best_ways;
mod counts;
mod draws;
mod filtered;
mod lag;
mod messages;
mod one_step;
mod pairs;
mod runs;
mod scale;
mod trellis;

pub use counts::Counts;
pub use scale::Scale;
pub use trellis::{TableOptions, ViterbiTable};

use crate::kernel::Problem;
use crate::{Data, Error, Result, Transitions};

fn fixed_moves<'a>(problem: &Problem<'a>) -> Result<&'a Transitions> {
    let cause = "this query needs one transition matrix for all steps";
    problem.moves.fixed().ok_or_else(|| Error::invalid("transitions", cause))
}

/// Divides some paths through `data` into parts of at least `steps` steps, at the ends of sequences.
/// Each comes with its first sequence.
fn by_sequences<'p>(
    data: &Data,
    mut paths: &'p mut [usize],
    steps: usize,
) -> Vec<(usize, &'p mut [usize])> {
    let (rows, mut parts, mut done) = (data.rows(), Vec::new(), 0);
    while !paths.is_empty() {
        let last = done + steps.min(paths.len()) - 1;
        let end = last - last % rows + data.sequence(data.locate(last % rows).0).end;
        parts.push((
            data.locate(done % rows).0,
            paths.split_off_mut(..end - done).unwrap_or_default(),
        ));
        done = end;
    }
    parts
}

/// One way into a state.
#[derive(Clone, Copy)]
struct Arrival {
    from: usize,
    plain: f64,
    log: f64,
}

/// The ways into each state, from the lowest state up.
fn arrivals(transitions: &Transitions) -> Vec<Vec<Arrival>> {
    let mut arrivals = vec![Vec::new(); transitions.states()];
    for ((from, to, plain), &log) in transitions.entries().zip(transitions.weights.logs()) {
        arrivals[to].push(Arrival { from, plain, log });
    }
    arrivals
}
