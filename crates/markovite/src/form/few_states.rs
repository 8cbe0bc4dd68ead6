//! Viterbi for a chain over histories, where each symbol leaves only a few states possible.
//!
//! A word has two or three tags of dozens, so nearly all of a dense step is spent on minus infinity.
//! This visits only the histories that are possible. Nothing else is left out, so it is exact.

use crate::kernel::Problem;
use crate::{Categorical, Data};

/// What one move costs here, in moves of the kernels.
const MOVE_COST: usize = 40;
const PROBED_ROWS: usize = 512;
const TASK_ROWS: usize = 8192;
/// The most histories that are remembered for one sequence. Beyond it, the kernels take over.
const MOST_KEPT: usize = 1 << 22;

/// A history that is possible at some step.
#[derive(Clone, Copy)]
struct Way {
    history: u32,
    /// The way of the step before that leads here best.
    from: u32,
    score: f64,
}

/// Writes the best path and returns each sequence's log-probability, if this way is the quicker and
/// the data is valid and possible.
pub(crate) fn decode(
    problem: &Problem,
    family: &Categorical,
    mut path: &mut [usize],
) -> Option<Vec<f64>> {
    let (data, states) = (problem.data, problem.visible_states());
    let full = problem.nonzeros() == problem.states() * states;
    if !full || data.labels().is_some() || !is_quicker(problem, family)? {
        return None;
    }
    let (mut logs, mut tasks, mut first) = (vec![f64::NAN; data.sequences()], Vec::new(), 0);
    let mut rest = &mut logs[..];
    for sequence in 0..data.sequences() {
        let rows = data.sequence(sequence).end - data.sequence(first).start;
        if rows >= TASK_ROWS || sequence + 1 == data.sequences() {
            tasks.push((
                first,
                rest.split_off_mut(..sequence + 1 - first)?,
                path.split_off_mut(..rows)?,
            ));
            first = sequence + 1;
        }
    }
    problem.engine.for_each(tasks.into_iter(), |(first, logs, mut path)| {
        let mut search = Search {
            problem,
            family,
            ways: Vec::new(),
            blocks: vec![0; problem.states() / states],
            allowed: Vec::new(),
        };
        for (log, sequence) in logs.iter_mut().zip(first..) {
            let own = path.split_off_mut(..data.sequence(sequence).len()).unwrap_or_default();
            let Some(found) = search.run(data.sequence(sequence).start, own) else { return };
            *log = found;
        }
    });
    logs.iter().all(|log| log.is_finite()).then_some(logs)
}

/// Each state's probability of the symbol in `row`, if that is valid.
fn probabilities<'a>(data: &Data, family: &'a Categorical, row: usize) -> Option<&'a [f64]> {
    let mut symbol = [0.0];
    data.read_rows(row, &mut symbol);
    family.of_symbol(symbol[0])
}

/// Judges by the first rows.
fn is_quicker(problem: &Problem, family: &Categorical) -> Option<bool> {
    let order = problem.states().checked_ilog(problem.visible_states())? as usize;
    let possible =
        |row| Some(probabilities(problem.data, family, row)?.iter().filter(|&&p| p > 0.0).count());
    let counts =
        (0..problem.data.rows().min(PROBED_ROWS)).map(possible).collect::<Option<Vec<_>>>()?;
    let moves = (0..counts.len())
        .map(|at| counts[at.saturating_sub(order)..=at].iter().product::<usize>() + 8);
    Some(MOVE_COST * moves.sum::<usize>() < problem.nonzeros() * counts.len())
}

struct Search<'a> {
    problem: &'a Problem<'a>,
    family: &'a Categorical,
    /// Those of every step so far.
    ways: Vec<Way>,
    /// For each history without its latest state, where the ways that complete it begin.
    blocks: Vec<usize>,
    /// The states that can emit the symbol in hand, and their log-likelihoods.
    allowed: Vec<(usize, f64)>,
}

impl Search<'_> {
    fn run(&mut self, first: usize, path: &mut [usize]) -> Option<f64> {
        let Self { problem, family, ways, blocks, allowed } = self;
        let (transitions, states) = (problem.moves.fixed()?, problem.visible_states());
        let (logs, mut latest) = (transitions.weights.logs(), 0..0);
        ways.clear();
        for row in first..first + path.len() {
            let possible = probabilities(problem.data, family, row)?.iter().enumerate();
            allowed.clear();
            allowed.extend(possible.filter(|(_, p)| **p > 0.0).map(|(state, p)| (state, p.ln())));
            if allowed.is_empty() || ways.len() > MOST_KEPT {
                return None;
            }
            if row == first {
                let begin = |&(state, _): &(usize, f64)| Way {
                    history: state as u32,
                    from: 0,
                    score: problem.log_start(state),
                };
                ways.extend(allowed.iter().map(begin));
            }
            for from in latest.clone() {
                let Way { history, score, .. } = ways[from];
                let entry = history as usize * states;
                let (next, logs) = (transitions.target(entry), &logs[entry..][..states]);
                let way = |&(state, _): &(usize, f64)| Way {
                    history: (next + state) as u32,
                    from: from as u32,
                    score: score + logs[state],
                };
                let block = &mut blocks[next / states];
                if *block >= latest.end
                    && ways
                        .get(*block)
                        .is_some_and(|way| way.history as usize == next + allowed[0].0)
                {
                    for (kept, way) in ways[*block..].iter_mut().zip(allowed.iter().map(way)) {
                        *kept = if way.score > kept.score { way } else { *kept };
                    }
                } else {
                    *block = ways.len();
                    ways.extend(allowed.iter().map(way));
                }
            }
            latest = latest.end..ways.len();
            ways[latest.clone()]
                .iter_mut()
                .zip(allowed.iter().cycle())
                .for_each(|(way, (_, log))| way.score += log);
        }
        let ended = |at: usize| (at, ways[at].score + problem.log_end(ways[at].history as usize));
        let (mut at, log) =
            latest.map(ended).reduce(|best, next| if next.1 > best.1 { next } else { best })?;
        for state in path.iter_mut().rev() {
            (*state, at) = (ways[at].history as usize % states, ways[at].from as usize);
        }
        Some(log)
    }
}
