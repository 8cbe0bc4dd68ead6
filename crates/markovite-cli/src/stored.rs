//! `decode`, `smooth` and `filter` on data that is too large for memory.

use std::fmt::Write;

use markovite_io::{Batch, Csv, Question, Segment, Sink, StoredAnswer};

use crate::context::{Context, Number};
use crate::failure::Result;
use crate::input::Query;
use crate::judge::JudgeArgs;

/// A JSON array is handed to the output in parts of about this size.
const PART_BYTES: usize = 1 << 16;

fn ask(query: &Query, question: Question) -> Result<StoredAnswer> {
    let Query { model, observations, engine } = query;
    observations.check_room(model.states())?;
    let answer = StoredAnswer::new(question, (model, &observations.data()?, *engine), None)?;
    Ok(answer.map_err(|error| observations.explain(error))?)
}

/// A JSON object whose last value is a long array.
struct LongObject {
    sink: Sink,
    text: String,
    separator: &'static str,
}

impl LongObject {
    /// `fields` are the keys and values before that of the array, which is `name`.
    fn new(sink: Sink, fields: &[(&str, String)], name: &str) -> Self {
        let fields: Vec<_> =
            fields.iter().map(|(key, value)| format!("\"{key}\":{value}")).collect();
        Self { sink, text: format!("{{{},\"{name}\":[", fields.join(",")), separator: "" }
    }

    fn push(&mut self, item: impl std::fmt::Display) -> markovite_io::Result<()> {
        write!(self.text, "{}{item}", std::mem::replace(&mut self.separator, ",")).ok();
        if self.text.len() >= PART_BYTES {
            self.sink.put(&self.text)?;
            self.text.clear();
        }
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        self.sink.put(self.text + "]}\n")?;
        Ok(self.sink.finish()?)
    }
}

fn steps_in_order_of_rows(batch: &Batch) -> impl Iterator<Item = usize> + use<> {
    (0..batch.observations.steps()).map(batch.observations.steps_by_row())
}

pub fn decode(
    query: &Query,
    mut sink: Sink,
    (segments, judge): (bool, &JudgeArgs),
    context: &Context,
) -> Result<()> {
    let (observations, states) = (&query.observations, query.model.state_names());
    let answer = ask(query, Question::Decode)?;
    let accuracy = judge.stored_accuracy(query, &answer, context)?;
    if context.json {
        let mut fields = vec![("log_probability", serde_json::to_string(&Number(answer.log))?)];
        fields.extend(accuracy.map(|share| ("accuracy", serde_json::json!(share).to_string())));
        fields.push(("states", serde_json::to_string(&states)?));
        let mut object = LongObject::new(sink, &fields, if segments { "segments" } else { "path" });
        if segments {
            observations.each_segments(&answer, |found| {
                found.iter().try_for_each(|Segment { sequence, steps, position, state }| {
                    let end = position + steps.len();
                    object.push(format_args!(
                        r#"{{"sequence":{sequence},"start":{position},"end":{end},"state":{state}}}"#
                    ))
                })
            })?;
        } else {
            observations.each_batch(|batch| {
                let path = batch.path(&answer)?;
                steps_in_order_of_rows(&batch).try_for_each(|step| object.push(path[step]))
            })?;
        }
        return object.finish();
    }
    if segments {
        observations.write_segments(&mut sink, &answer, &states)?;
    } else {
        let cells = Csv::prepare(&states);
        observations.write_header(&mut sink, &["state".into()])?;
        observations.each_batch(|batch| {
            let path = batch.path(&answer)?;
            batch.write(&mut sink, |step, csv| {
                csv.cells(&cells[usize::from(path[step])]);
            })
        })?;
    }
    Ok(sink.finish()?)
}

pub fn probabilities(
    query: &Query,
    mut sink: Sink,
    question: Question,
    context: &Context,
) -> Result<()> {
    let (observations, states) = (&query.observations, query.model.state_names());
    let answer = ask(query, question)?;
    if context.json {
        let fields = [
            ("log_likelihood", serde_json::to_string(&Number(answer.log))?),
            ("states", serde_json::to_string(&states)?),
        ];
        let mut object = LongObject::new(sink, &fields, "probabilities");
        observations.each_batch(|batch| {
            let whole_step = batch.whole_steps();
            steps_in_order_of_rows(&batch).try_for_each(|step| {
                let mut row = Vec::with_capacity(states.len());
                answer.probabilities(whole_step(step), |probability| row.push(probability));
                object.push(serde_json::Value::from(row))
            })?;
            answer.check()
        })?;
        return object.finish();
    }
    observations.write_header(&mut sink, &states)?;
    observations.each_batch(|batch| {
        let whole_step = batch.whole_steps();
        batch.write(&mut sink, |step, csv| {
            answer.probabilities(whole_step(step), |probability| {
                csv.number(probability);
            });
        })?;
        answer.check()
    })?;
    Ok(sink.finish()?)
}
