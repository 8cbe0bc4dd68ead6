//! Runs a job on all of the data: in lanes where it can, and alone where it must.

use super::job::Job;
use super::plan::{Costs, Plan, group};
use super::problem::Problem;
use super::range::NEGLIGIBLE;
use super::reader::BadValue;
use super::{brief, seams, solo, stays, whole};
use crate::{Error, Result, Statistics};

pub struct Answer {
    /// Each sequence's log-likelihood, or its best path's log-probability.
    pub logs: Vec<f64>,
    /// The sequences that no path explains, in order.
    pub impossible: Vec<usize>,
    /// Empty unless the job counts.
    pub statistics: Statistics,
}

/// What the lanes have done.
#[derive(Default)]
pub struct Progress {
    pub logs: Vec<f64>,
    /// Each task's.
    pub statistics: Vec<Statistics>,
    /// The sequences that remain to be run alone.
    pub solo: Vec<usize>,
}

pub fn run(problem: &Problem, job: Job) -> Result<Answer> {
    let special = stays::run(problem, job).or_else(|| brief::run(problem, job));
    let Ok(mut answer) = special.map_or_else(|| try_run(problem, job), Ok) else {
        return Err(problem.fault());
    };
    let counts = answer.statistics.transitions.iter_mut();
    counts.filter(|count| **count < NEGLIGIBLE).for_each(|count| *count = 0.0);
    for &sequence in &answer.impossible {
        // The sweep stopped early, and a bad value further on is still an error.
        problem.validate(sequence..sequence + 1)?;
        let ignored = job.counts() && problem.data.weight(sequence) == 0.0;
        if !matches!(job, Job::Score) && !ignored {
            let row = solo::first_impossible_row(problem, sequence);
            return Err(Error::Impossible { sequence, position: problem.data.locate(row).1, row });
        }
    }
    Ok(answer)
}

fn try_run(problem: &Problem, job: Job) -> std::result::Result<Answer, BadValue> {
    let data = problem.data;
    let (mut plan, mut in_lanes) = (Plan::new(problem, job)?, job);
    if plan.out_of_range && matches!(job, Job::Score) {
        // A state that falls far behind for good fails only the one-sided test.
        let other = Plan::new(problem, Job::TwoSidedScore)?;
        if !other.pieces.is_empty() {
            (plan, in_lanes) = (other, Job::TwoSidedScore);
        }
    }
    let mut progress = whole::run(problem, in_lanes, &plan)?;
    if !plan.pieces.is_empty() {
        seams::run(problem, in_lanes, &mut plan, &mut progress)?;
    }
    let Progress { mut logs, statistics: mut parts, solo } = progress;

    let cost = Costs::of(problem, job).solo;
    let cycles: Vec<_> =
        solo.iter().map(|&sequence| (data.sequence(sequence).len() + 16) * cost).collect();
    let mut tasks: Vec<_> =
        group(problem, job, &cycles).into_iter().map(|task| (&solo[task], Err(BadValue))).collect();
    problem.engine.for_each(tasks.iter_mut(), |(sequences, result)| {
        *result = solo::run(problem, job, sequences)
    });
    let mut impossible = Vec::new();
    for (sequences, result) in tasks {
        let answer = result?;
        sequences.iter().zip(answer.logs).for_each(|(&sequence, log)| logs[sequence] = log);
        parts.push(answer.statistics);
        impossible.extend(answer.impossible);
    }
    impossible.sort_unstable();

    if problem.offset(1) != 0.0 || problem.offset(2) != 0.0 {
        for (sequence, log) in logs.iter_mut().enumerate() {
            *log += problem.offset(data.sequence(sequence).len());
        }
    }
    let merged = parts.into_iter().reduce(|mut total, part| {
        total.merge(&part);
        total
    });
    Ok(Answer { logs, impossible, statistics: merged.unwrap_or_default() })
}
