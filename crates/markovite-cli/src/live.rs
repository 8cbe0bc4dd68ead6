//! Answering the rows of standard input as they arrive.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use markovite::{Data, Dynamics, Filter, FixedLag, Hmm, OnlineViterbi};
use markovite_io::{Csv, Feed, HeldRows, Observations, Sink};

use crate::context::Context;
use crate::failure::{Failure, GAVE_UP, INPUT, Result};
use crate::filter_state;
use crate::input::{Need, Query, QueryArgs, noted};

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
        (model, need): (&'a Hmm, Need),
        added: Vec<String>,
        context: &'a Context,
    ) -> Result<Self> {
        let sink = args.sink()?;
        let (feed, files) = match args.data.is_piped() {
            true => (Some(args.data.feed(model, need, context)?), None),
            false => (None, Some(args.data.for_job(model, need, context)?)),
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
            csv.numbers(&table[row * states..][..states]);
        };
        Ok(self.held.write(&mut self.sink, table.len() / states, fill)?)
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
    fn into_whole(mut self, model: &Hmm) -> Result<Unanswered> {
        let observations = self.read()?.ok_or_else(|| Failure::new(INPUT, "there is no data"))?;
        let engine = observations.engine(self.context.engine);
        Ok(Some((Query { model: model.clone(), observations, engine }, self.sink)))
    }
}

/// The whole input, if it could not be answered as it arrived.
pub type Unanswered = Option<(Query, Sink)>;

/// The core's complaint about a batch, with its line.
fn explain(batch: &Observations, error: markovite::Error) -> Failure {
    match error {
        markovite::Error::Invalid { place, cause } if place == "hold" => {
            Failure::new(GAVE_UP, format!("{cause} (see --hold)"))
        }
        error => batch.explain(error).into(),
    }
}

/// A filter for each sequence that has turned up, and its number.
struct Filters {
    fresh: Filter,
    by_key: HashMap<Vec<String>, (usize, Filter)>,
    states: usize,
}

impl Filters {
    /// The probabilities in the rows of `batch`, up to its first fault; and that fault.
    fn extend(&mut self, batch: &Observations) -> Result<(Vec<f64>, Result<()>)> {
        let (values, keys, states) =
            (batch.rows_for_stream()?, batch.sequence_names()?, self.states);
        let (width, mut by_step) =
            (values.len() / batch.steps(), vec![0.0; batch.steps() * states]);
        let mut faults = HashMap::new();
        for (sequence, steps) in batch.sequences().enumerate() {
            let key: Vec<_> = keys.iter().map(|(_, texts)| texts[sequence].clone()).collect();
            let number = self.by_key.len();
            let (number, filter) =
                self.by_key.entry(key).or_insert_with(|| (number, self.fresh.clone()));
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
        let mut by_row = Vec::with_capacity(by_step.len());
        for step in (0..batch.steps()).map(batch.steps_by_row()) {
            if !faults.is_empty()
                && let Some(first) = faults.remove(&step)
            {
                return Ok((by_row, Err(explain(batch, first))));
            }
            by_row.extend_from_slice(&by_step[step * states..][..states]);
        }
        Ok((by_row, Ok(())))
    }
}

pub fn filter(args: &QueryArgs, state: Option<&Path>, context: &Context) -> Result<Unanswered> {
    let model = &Arc::new(markovite_io::load(&args.model)?);
    let mut fresh = Filter::using(model.clone(), context.engine);
    state.map_or(Ok(()), |path| filter_state::resume(&mut fresh, path))?;
    let added = model.state_names().into();
    let mut session = Session::open(args, (model, Need::table(model)), added, context)?;
    if state.is_none() && !session.feed.as_ref().is_some_and(Feed::is_live) {
        return session.into_whole(model);
    }
    let mut filters = Filters { fresh, by_key: HashMap::new(), states: model.states() };
    let several = || Failure::new(INPUT, "--state is for one sequence, but the data has several");
    while let Some(arrived) = session.read()? {
        if let Some(obstacle) = arrived.obstacle_to_more() {
            return Err(Failure::new(INPUT, format!("--state does not go with {obstacle}")));
        }
        if state.is_some() && arrived.sequences().len() > 1 {
            return Err(several());
        }
        arrived.each_batch(|batch| {
            session.held.hold(&mut session.sink, batch.observations)?;
            let (table, outcome) = filters.extend(batch.observations)?;
            if state.is_some() && filters.by_key.len() > 1 {
                return Err(several());
            }
            session.write_probabilities(&table, model.states())?;
            if let Some((path, (_, filter))) = state.zip(filters.by_key.values().next()) {
                filter_state::save(filter, path)?;
            }
            outcome
        })?;
    }
    session.sink.finish()?;
    Ok(None)
}

pub fn smooth(args: &QueryArgs, lag: usize, context: &Context) -> Result<Unanswered> {
    let model = &Arc::new(markovite_io::load(&args.model)?);
    let mut session =
        Session::open(args, (model, Need::lagged(model)), model.state_names().into(), context)?;
    if !session.is_one_live_sequence() {
        return session.into_whole(model);
    }
    let (mut smoother, mut table) =
        (FixedLag::using(model.clone(), lag, context.engine)?, Vec::new());
    while let Some(batch) = session.next_batch()? {
        let outcome = smoother.extend(&batch.rows_for_stream()?, &mut table);
        session.write_probabilities(&table, model.states())?;
        outcome.map_err(|error| explain(&batch, error))?;
        table.clear();
    }
    smoother.finish(&mut table)?;
    session.write_probabilities(&table, model.states())?;
    session.sink.finish()?;
    Ok(None)
}

pub fn decode(
    args: &QueryArgs,
    hold: Option<usize>,
    need: impl FnOnce(&Hmm) -> Need,
    context: &Context,
) -> Result<Unanswered> {
    let model = &Arc::new(markovite_io::load(&args.model)?);
    let (mut decoder, mut path) =
        (OnlineViterbi::using(model.clone(), hold, context.engine)?, Vec::new());
    let on_arcs = model.form().dynamics == Dynamics::Arcs;
    let added = on_arcs.then_some("from").into_iter().chain(["state"]).map(String::from).collect();
    let mut session = Session::open(args, (model, need(model)), added, context)?;
    if !session.is_one_live_sequence() {
        return session.into_whole(model);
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
        let outcome = decoder.extend(&batch.rows_for_stream()?, &mut path);
        write(&mut session, &path, &first_row)?;
        outcome.map_err(|error| explain(&batch, error))?;
        path.clear();
    }
    decoder.finish(&mut path)?;
    write(&mut session, &path, &first_row)?;
    session.sink.finish()?;
    Ok(None)
}
