//! A semi-Markov chain, with the ages of each state's stay in the vector lanes.
//!
//! As a chain over inner states, nearly all of it is a shift by one age, and all ages of a state
//! share one likelihood. The other layouts cannot see that, and their tables outgrow every cache.
//! Inner state `age * states + state` has lasted so long and goes on, and age 0 is a stay's last
//! step; but the greatest age that a state can reach is a last step of its own.
//!
//! Numbers are scaled as [`crate::range`] describes, but every product is raised, by adding 1. If a
//! test then fails, or anything else is amiss, the job is left to the other layouts.

mod best;
mod counts;
mod filter;
mod smooth;
mod sweep;

use self::counts::StayCounts;
use self::sweep::Sweep;
use crate::Transitions;
use crate::buffer::Buffer;
use crate::drive::Answer;
use crate::job::Job;
use crate::plan::group;
use crate::problem::{Moves, Problem};
use crate::range::raise_weight;
use crate::sink::Sink;
use crate::weights::Weights;

/// With shorter stays, sixteen pieces in the lanes are quicker.
const LEAST_LONGEST: usize = 32;

#[derive(Debug)]
pub struct Stays {
    start: Weights,
    moves: Transitions,
    /// The greatest age that each state can reach.
    greatest: Vec<usize>,
    /// The greatest of those, up to whole vectors.
    ages: usize,
    plain: Chances,
    logs: Chances,
}

/// In one form of numbers, and padded to whole vectors.
#[derive(Debug)]
struct Chances {
    /// For each state and each age from 1, that a stay which has reached it stops there, or goes on.
    stops: Buffer,
    goes_on: Buffer,
    /// A row for each state that is left, and likewise for each that is entered.
    onward: Buffer,
    back: Buffer,
}

impl Stays {
    /// `hazards` has, for each state and age, the logarithms of the chances of stopping and of going
    /// on. Nothing, if the stays are too short for this form to be quicker.
    pub fn new(start: Weights, moves: Transitions, hazards: &[Vec<(f64, f64)>]) -> Option<Self> {
        let greatest: Vec<_> = hazards.iter().map(Vec::len).collect();
        let ages =
            greatest.iter().max().filter(|&&most| most >= LEAST_LONGEST)?.next_multiple_of(8);
        let (states, padded) = (moves.states(), moves.states().next_multiple_of(8));
        let chances = |form: fn(f64) -> f64| {
            let [mut stops, mut goes_on, mut onward, mut back] = [ages, ages, padded, padded]
                .map(|width| Buffer::filled(states * width, form(f64::NEG_INFINITY)));
            for (state, hazards) in hazards.iter().enumerate() {
                for (at, &(stop, go_on)) in (state * ages..).zip(hazards) {
                    (stops[at], goes_on[at]) = (form(stop), form(go_on));
                }
            }
            for ((from, to, _), &log) in moves.entries().zip(moves.weights.logs()) {
                (onward[from * padded + to], back[to * padded + from]) = (form(log), form(log));
            }
            Chances { stops, goes_on, onward, back }
        };
        let plain =
            chances(|log| if log.is_finite() { raise_weight(log.max(-400.0).exp()) } else { 0.0 });
        let logs = chances(|log| log);
        Some(Self { start, moves, greatest, ages, plain, logs })
    }
}

/// Nothing if the job is not of this kind, or if anything is amiss.
pub fn run(problem: &Problem, job: Job) -> Option<Answer> {
    let (stays, data) = (problem.stays?, problem.data);
    let is_inner = job.table().is_some_and(|output| output.inner);
    let known = match job {
        Job::Filter(output) => output.last_rows || !is_inner,
        Job::LogPredict(_) | Job::BestScores(_) | Job::TwoSidedScore => false,
        _ => !is_inner,
    };
    known.then_some(())?;
    let (source, moves) = (problem.source.repeats()?, Moves::Fixed(&stays.moves));
    let own = &Problem { start: &stays.start, moves, source, end: None, visible: None, ..*problem };
    let cycles = |sequence| data.sequence(sequence).len() * own.states() * (stays.ages / 2 + 16);
    let cycles: Vec<_> = (0..data.sequences()).map(cycles).collect();
    let mut tasks: Vec<_> =
        group(problem, job, &cycles).into_iter().map(|task| (task, None)).collect();
    problem.engine.for_each(tasks.iter_mut(), |(sequences, result)| {
        let (mut sink, mut counts) =
            (Sink::new(own, job), job.counts().then(|| StayCounts::new(stays)));
        let logs = sequences.clone().map(|sequence| {
            let sweep = Sweep::new(own, stays, sequence, job.maximises());
            match job {
                Job::Decode(_) => best::decode(sweep, &mut sink),
                _ if job.looks_back() => smooth::run(sweep, &mut sink, counts.as_mut()),
                _ => filter::run(sweep, &mut sink),
            }
        });
        *result = logs.collect::<Option<Vec<_>>>().map(|logs| (logs, sink.statistics, counts));
    });
    let mut results = tasks.into_iter().map(|task| task.1);
    let (mut logs, mut statistics, mut counts) = results.next()??;
    for result in results {
        let (more, part, stayed) = result?;
        logs.extend(more);
        statistics.merge(&part);
        counts.iter_mut().zip(stayed).for_each(|(counts, part)| counts.merge(&part));
    }
    if let Some(counts) = counts {
        statistics = counts.of_inner_chain(stays, problem.moves.fixed()?, statistics);
    }
    Some(Answer { logs, impossible: Vec::new(), statistics })
}
