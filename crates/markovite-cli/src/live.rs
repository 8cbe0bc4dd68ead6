//! Answering the rows of standard input as they arrive.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use markovite::{Data, Dynamics, Filter, FilterState, FixedLag, Hmm, OnlineViterbi};
use markovite_io::{Csv, Error, Feed, HeldRows, Observations, Place, Sink};
use serde_json::{Value, json};

use crate::commands::decode;
use crate::context::{Context, Number, write_json};
use crate::failure::{Failure, GAVE_UP, INPUT, Result};
use crate::input::{Query, QueryArgs, noted};

/// The input in batches, and the rows that wait for their answers.
struct Session<'a> {
    feed: Option<Feed<'a>>,
    /// The one batch of an input that is not a pipe.
    files: Option<Observations>,
    held: HeldRows,
    sink: Sink,
    context: &'a Context,
    started: bool,
}

impl<'a> Session<'a> {
    fn open(
        args: &QueryArgs,
        model: &'a Hmm,
        added: Vec<String>,
        context: &'a Context,
    ) -> Result<Self> {
        let sink = args.sink()?;
        let (feed, files) = match args.data.is_piped() {
            true => (Some(args.data.feed(model, context)?), None),
            false => (None, Some(args.data.for_model(model, context)?)),
        };
        let held = HeldRows::new(added, context.engine);
        Ok(Self { started: false, feed, files, held, sink, context })
    }

    fn read(&mut self) -> Result<Option<Observations>> {
        let Some(feed) = &mut self.feed else { return Ok(self.files.take()) };
        let is_first = !std::mem::replace(&mut self.started, true);
        Ok(feed
            .next_batch()?
            .map(|batch| if is_first { noted(batch, self.context) } else { batch }))
    }

    fn next_batch(&mut self) -> Result<Option<Observations>> {
        let Some(batch) = self.read()? else { return Ok(None) };
        self.held.hold(&mut self.sink, &batch)?;
        Ok(Some(batch))
    }

    fn write_probabilities(&mut self, table: &[f64], states: usize) -> Result<()> {
        let fill = |row: usize, csv: &mut Csv| {
            table[row * states..][..states].iter().fold(csv, |csv, &chance| csv.number(chance));
        };
        Ok(self.held.write(&mut self.sink, table.len() / states, fill)?)
    }

    /// The core's complaint about the latest batch, with its line.
    fn explain(&self, batch: &Observations, error: markovite::Error) -> Failure {
        if let markovite::Error::Invalid { place, cause } = &error
            && place == "hold"
        {
            return Failure::new(GAVE_UP, format!("{cause} (see --hold)"));
        }
        let error = batch.explain(error);
        match &self.feed {
            Some(feed) => feed.place(error).into(),
            None => error.into(),
        }
    }

    /// Whether rows can be answered late. Among several sequences they cannot: nothing says when
    /// one has ended, so its last rows would hold up all that follow.
    fn is_one_live_sequence(&mut self) -> bool {
        let Some(feed) = &mut self.feed else { return false };
        if feed.has_keys() {
            self.context
                .note("note: with several sequences, the answers wait for the end of the input");
            feed.take_whole();
        }
        feed.is_live()
    }

    /// The input as a whole, with nothing written yet.
    fn into_whole(mut self, model: &Hmm, obstacle: Option<&'static str>) -> Result<Unanswered> {
        self.feed.iter_mut().for_each(|feed| feed.obstacle = obstacle);
        let observations = self.read()?.ok_or_else(|| Failure::new(INPUT, "there is no data"))?;
        let engine = observations.engine(self.context.engine);
        Ok(Some((Query { model: model.clone(), observations, engine }, self.sink)))
    }
}

/// The whole input, if it could not be answered as it arrived.
pub type Unanswered = Option<(Query, Sink)>;

pub fn filter(args: &QueryArgs, state: Option<&Path>, context: &Context) -> Result<Unanswered> {
    let model = &Arc::new(markovite_io::load(&args.model)?);
    let mut fresh = Filter::using(model.clone(), context.engine);
    if let Some(path) = state {
        resume(&mut fresh, path)?;
    }
    let mut session = Session::open(args, model, model.state_names().into(), context)?;
    if state.is_none() && !session.feed.as_ref().is_some_and(Feed::is_live) {
        return session.into_whole(model, None);
    }
    let (states, mut filters) = (model.states(), HashMap::new());
    let (mut by_step, mut by_row) = (Vec::new(), Vec::new());
    while let Some(batch) = session.next_batch()? {
        if let Some(obstacle) = batch.obstacle_to_more().filter(|_| state.is_some()) {
            return Err(Failure::new(INPUT, format!("--state does not go with {obstacle}")));
        }
        let (values, keys) = (batch.rows_for_stream(model)?, batch.sequence_names()?);
        let width = values.len() / batch.steps();
        by_step.resize(batch.steps() * states, 0.0);
        let mut faults = HashMap::new();
        for (sequence, steps) in batch.sequences().enumerate() {
            let key: Vec<_> = keys.iter().map(|(_, texts)| texts[sequence].clone()).collect();
            let number = filters.len();
            let (number, filter) = filters.entry(key).or_insert_with(|| (number, fresh.clone()));
            if state.is_some() && *number > 0 {
                return Err(Failure::new(
                    INPUT,
                    "--state is for one sequence, but the data has several",
                ));
            }
            let rows = &values[steps.start * width..steps.end * width];
            let outcome =
                filter.extend(rows, &mut by_step[steps.start * states..steps.end * states]);
            if let Err(mut fault) = outcome {
                let (markovite::Error::Observation { row, sequence, .. }
                | markovite::Error::Impossible { row, sequence, .. }) = &mut fault
                else {
                    return Err(fault.into());
                };
                (*row, *sequence) = (*row + steps.start, *number);
                faults.insert(*row, fault);
            }
        }
        let mut fault = None;
        by_row.clear();
        for step in (0..batch.steps()).map(batch.steps_by_row()) {
            if !faults.is_empty()
                && let Some(first) = faults.remove(&step)
            {
                fault = Some(session.explain(&batch, first));
                break;
            }
            by_row.extend_from_slice(&by_step[step * states..][..states]);
        }
        session.write_probabilities(&by_row, states)?;
        if let Some((path, (_, filter))) = state.zip(filters.values().next()) {
            save(filter, path)?;
        }
        fault.map_or(Ok(()), Err)?;
    }
    session.sink.finish()?;
    Ok(None)
}

pub fn smooth(args: &QueryArgs, lag: usize, context: &Context) -> Result<Unanswered> {
    let model = &Arc::new(markovite_io::load(&args.model)?);
    let mut session = Session::open(args, model, model.state_names().into(), context)?;
    if !session.is_one_live_sequence() {
        return session.into_whole(model, Some("--lag"));
    }
    let (mut smoother, mut table) =
        (FixedLag::using(model.clone(), lag, context.engine)?, Vec::new());
    while let Some(batch) = session.next_batch()? {
        let outcome = smoother.extend(&batch.rows_for_stream(model)?, &mut table);
        session.write_probabilities(&table, model.states())?;
        outcome.map_err(|error| session.explain(&batch, error))?;
        table.clear();
    }
    smoother.finish(&mut table)?;
    session.write_probabilities(&table, model.states())?;
    session.sink.finish()?;
    Ok(None)
}

pub fn decode(args: &QueryArgs, hold: Option<usize>, context: &Context) -> Result<Unanswered> {
    let model = &Arc::new(markovite_io::load(&args.model)?);
    let (mut decoder, mut path) =
        (OnlineViterbi::using(model.clone(), hold, context.engine)?, Vec::new());
    let on_arcs = model.form().dynamics == Dynamics::Arcs;
    let added = on_arcs.then_some("from").into_iter().chain(["state"]).map(String::from).collect();
    let mut session = Session::open(args, model, added, context)?;
    if !session.is_one_live_sequence() {
        return session.into_whole(model, decode::model_obstacle(model));
    }
    // An arc's row also names the state before it, which for the first depends on its observation.
    let (cells, mut first_row, mut last) = (Csv::prepare(&model.state_names()), Vec::new(), None);
    let mut write = |session: &mut Session, path: &[usize], first_row: &[f64]| -> Result<()> {
        if on_arcs && last.is_none() && !path.is_empty() {
            let origins = model.origins(&Data::new(first_row, model.width())?, &path[..1])?;
            last = origins.map(|origins| origins[0]);
        }
        session.held.write(&mut session.sink, path.len(), |row, csv| {
            if let Some(last) = last {
                csv.cells(&cells[if row == 0 { last } else { path[row - 1] }]);
            }
            csv.cells(&cells[path[row]]);
        })?;
        last = last.map(|last| path.last().copied().unwrap_or(last));
        Ok(())
    };
    while let Some(batch) = session.next_batch()? {
        if first_row.is_empty() {
            first_row.resize(model.width(), 0.0);
            batch.data()?.read_rows(0, &mut first_row);
        }
        let outcome = decoder.extend(&batch.rows_for_stream(model)?, &mut path);
        write(&mut session, &path, &first_row)?;
        outcome.map_err(|error| session.explain(&batch, error))?;
        path.clear();
    }
    decoder.finish(&mut path)?;
    write(&mut session, &path, &first_row)?;
    session.sink.finish()?;
    Ok(None)
}

fn save(filter: &Filter, path: &Path) -> Result<()> {
    let FilterState { steps, log_likelihood, predicted, in_logs, recent } = filter.state();
    let predicted: Vec<_> = predicted.into_iter().map(Number).collect();
    let state = json!({
        "steps": steps,
        "log_likelihood": log_likelihood,
        "predicted": predicted,
        "in_logs": in_logs,
        "recent": recent,
    });
    write_json(Sink::create(Some(path))?, &state)
}

/// Goes on from the state at `path`, if there is such a file.
fn resume(filter: &mut Filter, path: &Path) -> Result<()> {
    let name = path.display().to_string();
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Ok(Sink::create(Some(path)).map(drop)?);
        }
        result => result.map_err(|error| Error::io(&name, error))?,
    };
    let parse = |saved: Value| {
        let number =
            |value: &Value| value.as_f64().or((value == "-inf").then_some(f64::NEG_INFINITY));
        let cell = |value: &Value| value.as_f64().or(value.is_null().then_some(f64::NAN));
        Some(FilterState {
            steps: saved["steps"].as_u64()?.try_into().ok()?,
            log_likelihood: saved["log_likelihood"].as_f64()?,
            predicted: saved["predicted"].as_array()?.iter().map(number).collect::<Option<_>>()?,
            in_logs: saved["in_logs"].as_bool()?,
            recent: saved["recent"].as_array()?.iter().map(cell).collect::<Option<_>>()?,
        })
    };
    let state = serde_json::from_slice(&bytes).ok().and_then(parse);
    let state =
        state.ok_or_else(|| Place::file(&name).error("this is not a filter's saved state"))?;
    let misfit = |cause| Place::file(&name).error(format!("it does not fit this model: {cause}"));
    Ok(filter.resume(&state).map_err(misfit)?)
}
