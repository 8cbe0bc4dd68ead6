//! Runs a job on all of the data: in lanes where it can, and alone where it must.

use super::plan::{Costs, Plan, group};
use super::problem::Problem;
use super::range::NEGLIGIBLE;
use super::reader::BadValue;
use super::sink::Job;
use super::{seams, solo};
use crate::sum::Sum;
use crate::{Error, Result, Statistics};

pub struct Answer {
    /// Each sequence's log-likelihood, or its best path's log-probability.
    pub logs: Vec<f64>,
    /// Empty unless the job counts.
    pub statistics: Statistics,
}

pub fn run(problem: &Problem, job: Job) -> Result<Answer> {
    let Ok(answer) = try_run(problem, job) else {
        problem.validate(0..problem.data.sequences())?;
        // Another thread of the caller's must have written to a borrowed array.
        return Err(Error::invalid("data", "it changed while it was being read"));
    };
    for sequence in
        (0..answer.logs.len()).filter(|&sequence| answer.logs[sequence] == f64::NEG_INFINITY)
    {
        // The sweep stopped early, and a bad value further on is still an error.
        problem.validate(sequence..sequence + 1)?;
        if !matches!(job, Job::Score) {
            let row = solo::first_impossible_row(problem, sequence);
            return Err(Error::Impossible { sequence, position: problem.data.locate(row).1, row });
        }
    }
    Ok(answer)
}

fn try_run(problem: &Problem, job: Job) -> std::result::Result<Answer, BadValue> {
    let data = problem.data;
    let mut plan = Plan::new(problem, job)?;
    let mut logs = vec![0.0; data.sequences()];
    let mut parts = Vec::new();
    if !plan.pieces.is_empty() {
        parts = seams::run(problem, job, &mut plan)?;
        for pieces in plan.pieces[..plan.cut].chunk_by(|a, b| a.sequence == b.sequence) {
            logs[pieces[0].sequence] = Sum::of(pieces.iter().map(|piece| piece.log));
        }
        plan.pieces[plan.cut..].iter().for_each(|piece| logs[piece.sequence] = piece.log);
    }

    let cost = Costs::of(problem, job).solo;
    let cycles: Vec<_> =
        plan.solo.iter().map(|&sequence| (data.sequence(sequence).len() + 16) * cost).collect();
    let mut tasks: Vec<_> = group(problem, job, &cycles)
        .into_iter()
        .map(|task| (&plan.solo[task], Err(BadValue)))
        .collect();
    problem.engine.for_each(tasks.iter_mut(), |(sequences, result)| {
        *result = solo::run(problem, job, sequences)
    });
    for (sequences, result) in tasks {
        let answer = result?;
        sequences.iter().zip(answer.logs).for_each(|(&sequence, log)| logs[sequence] = log);
        parts.push(answer.statistics);
    }

    for (sequence, log) in logs.iter_mut().enumerate() {
        *log += problem.offset(data.sequence(sequence).len());
    }
    let merged = parts.into_iter().reduce(|mut total, part| {
        total.merge(&part);
        total
    });
    let mut statistics = merged.unwrap_or_default();
    statistics
        .transitions
        .iter_mut()
        .filter(|count| **count < NEGLIGIBLE)
        .for_each(|count| *count = 0.0);
    Ok(Answer { logs, statistics })
}
