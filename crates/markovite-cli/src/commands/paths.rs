//! Several paths at once, for `decode`; and a given one, for `score`.

use std::path::Path;

use markovite_io::names::{did_you_mean, listed, quoted};
use markovite_io::{Csv, ReadOptions, Sink, Table, write_steps};
use serde::Serialize;
use serde_json::json;

use crate::context::{Array, Context, Number, write_json};
use crate::failure::{Failure, INPUT, Result};
use crate::input::Query;

#[derive(Serialize)]
struct Paths<'a, P> {
    #[serde(skip_serializing_if = "Option::is_none")]
    log_probability: Option<f64>,
    states: &'a [String],
    paths: P,
}

#[derive(Serialize)]
struct Ranked<'a> {
    sequence: usize,
    log_probability: f64,
    path: &'a [usize],
}

/// Writes a column for each of `count` paths. A sequence may have fewer.
fn write_columns(
    query: &Query,
    mut sink: Sink,
    count: usize,
    state: impl Fn(usize, usize) -> Option<usize> + Sync,
) -> Result<()> {
    let cells = Csv::prepare(&query.model.state_names());
    let names: Vec<_> = (1..=count).map(|path| format!("state_{path}")).collect();
    write_steps(&mut sink, &query.observations, &names, |step, csv| {
        for path in 0..count {
            match state(path, step) {
                Some(state) => csv.cells(&cells[state]),
                None => csv.text(""),
            };
        }
    })?;
    Ok(sink.finish()?)
}

pub fn best(query: &Query, sink: Sink, count: usize, context: &Context) -> Result<()> {
    let best = query.ask(|inference| inference.best_paths(count))?;
    if context.json {
        let paths = Array(best.iter().enumerate().flat_map(|(sequence, paths)| {
            paths.iter().map(move |one| Ranked {
                sequence,
                log_probability: one.log_probability,
                path: &one.path,
            })
        }));
        let log_probability = Some(best.iter().map(|paths| paths[0].log_probability).sum());
        return write_json(
            sink,
            &Paths { log_probability, states: &query.model.state_names(), paths },
        );
    }
    if let [paths] = &best[..] {
        for (number, one) in (1..).zip(paths) {
            context.note(format_args!("state_{number}: log-probability {}", one.log_probability));
        }
    }
    let data = query.observations.data()?;
    write_columns(query, sink, best.iter().map(Vec::len).max().unwrap_or(0), |path, step| {
        let (sequence, position) = data.locate(step);
        best[sequence].get(path).map(|one| one.path[position])
    })
}

pub fn drawn(query: &Query, sink: Sink, count: usize, seed: u64, context: &Context) -> Result<()> {
    let (paths, steps) =
        (query.ask(|inference| inference.sample_paths(count, seed))?, query.observations.steps());
    if context.json {
        let step_of = &query.observations.steps_by_row();
        let paths =
            Array(paths.chunks(steps).map(|path| Array((0..steps).map(|row| path[step_of(row)]))));
        return write_json(
            sink,
            &Paths { log_probability: None, states: &query.model.state_names(), paths },
        );
    }
    write_columns(query, sink, count, |path, step| Some(paths[path * steps + step]))
}

/// `given` is a table with a `state` column, or else the states' names.
pub fn score(query: &Query, mut sink: Sink, given: &str, context: &Context) -> Result<()> {
    let states = query.model.state_names();
    let find = |name: &str| {
        // The apostrophe is the one that our tables put before text that looks like a formula.
        let is_named = |state: &String| state == name || name.strip_prefix('\'') == Some(state);
        states.iter().position(is_named).ok_or_else(|| {
            let hint = did_you_mean(name, &states)
                .unwrap_or_else(|| format!("; it has {}", listed(&states)));
            format!("the model has no state {}{hint}", quoted(name))
        })
    };
    let by_row: Vec<_> = if Path::new(given).is_file() {
        let options = ReadOptions {
            expected_names: vec!["state".into()],
            engine: context.engine,
            ..Default::default()
        };
        let table = Table::open(given, &options)?;
        let column = table.column("state")?;
        let labels = table.labels(column)?;
        let found: Vec<_> = labels.names.iter().map(|name| find(name)).collect();
        let state = |(row, &code): (usize, &u32)| {
            found[code as usize]
                .clone()
                .map_err(|cause| table.place(row, Some(column)).error(cause))
        };
        labels.codes.iter().enumerate().map(state).collect::<markovite_io::Result<_>>()?
    } else {
        let separator = if given.contains(',') { ',' } else { ' ' };
        let names = given.split(separator).map(str::trim).filter(|name| !name.is_empty());
        let refuse = |cause| Failure::new(INPUT, format!("--path is not a file, and {cause}"));
        names.map(|name| find(name).map_err(refuse)).collect::<Result<_>>()?
    };
    let steps = query.observations.steps();
    if by_row.len() != steps {
        return Err(Failure::new(
            INPUT,
            format!("--path has {} states, but the data has {steps} steps", by_row.len()),
        ));
    }
    let (mut path, step_of) = (vec![0; steps], query.observations.steps_by_row());
    by_row.into_iter().enumerate().for_each(|(row, state)| path[step_of(row)] = state);
    let log_probability = query.ask(|inference| inference.path_log_probability(&path))?;
    if context.json {
        return write_json(
            sink,
            &json!({"log_probability": Number(log_probability), "steps": steps}),
        );
    }
    let mut csv = Csv::default();
    csv.texts(["steps", "log_probability"]).end_row();
    csv.integer(steps).number(log_probability).end_row();
    sink.put(csv.as_bytes())?;
    Ok(sink.finish()?)
}
