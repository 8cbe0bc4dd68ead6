//! Runs of one state, as BED for a genome and as CSV for anything else.

use std::ops::Range;

use markovite::Engine;

use super::csv::is_formula;
use super::{Csv, Sink};
use crate::observations::Input;
use crate::{Format, Observations, Result, parallel};

/// A stretch of one sequence in one state.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Segment {
    /// Which sequence.
    pub sequence: usize,
    /// Its steps, counted through all sequences.
    pub steps: Range<usize>,
    /// The position of its first step within the sequence.
    pub position: usize,
    /// Its state.
    pub state: usize,
}

/// The longest stretches of `path` that stay in one state and one sequence.
pub fn segments(
    observations: &Observations,
    path: &[usize],
    engine: Engine,
) -> Result<Vec<Segment>> {
    const PIECE: usize = 1 << 18;
    let changes = parallel::try_map(engine, (1..path.len()).step_by(PIECE), |first| {
        let mut changes = Vec::new();
        let (before, now) = (&path[first - 1..], &path[first..path.len().min(first + PIECE)]);
        for ((before, now), first) in
            before.chunks(32).zip(now.chunks(32)).zip((first..).step_by(32))
        {
            // Most groups have no change, and are passed at vector speed.
            if before.iter().zip(now).fold(0, |differences, (a, b)| differences | (a ^ b)) != 0 {
                changes.extend(
                    (0..now.len()).filter(|&at| before[at] != now[at]).map(|at| first + at),
                );
            }
        }
        Ok(changes)
    })?;
    let (mut changes, mut segments) = (changes.into_iter().flatten().peekable(), Vec::new());
    for (sequence, steps) in observations.sequences().enumerate() {
        let mut start = steps.start;
        while start < steps.end {
            let end = changes.next_if(|&change| change <= steps.end).unwrap_or(steps.end);
            let position = start - steps.start;
            segments.push(Segment { sequence, steps: start..end, position, state: path[start] });
            start = end;
        }
    }
    Ok(segments)
}

/// Writes `segments`: as BED if the input is FASTA or has chromosome, start and end columns.
pub fn write_segments(
    sink: &mut Sink,
    observations: &Observations,
    segments: &[Segment],
    state_names: &[String],
) -> Result<()> {
    let all = |test: fn(&Input) -> bool| observations.inputs.iter().all(test);
    let engine = observations.inputs[0].table.engine;
    let firsts = || segments.iter().map(|segment| segment.steps.start).collect::<Vec<_>>();
    let lasts = || segments.iter().map(|segment| segment.steps.end - 1).collect::<Vec<_>>();
    let bed_states: Vec<_> = state_names.iter().map(|name| bed_field(name)).collect();
    if all(|input| input.table.format == Format::Fasta) {
        let starts: Vec<_> = observations.sequences().map(|steps| steps.start).collect();
        let names: Vec<_> =
            observations.pick(&starts, |_| Some(0))?.iter().map(|n| bed_field(n)).collect();
        return sink.put_rows(engine, segments.len(), |index, line| {
            let Segment { sequence, ref steps, position, state } = segments[index];
            let (mut start, mut end) = (itoa::Buffer::new(), itoa::Buffer::new());
            let (start, end) = (start.format(position), end.format(position + steps.len()));
            bed_line(line, [&names[sequence], start, end, &bed_states[state]]);
        });
    }
    if all(|input| input.roles.intervals.is_some()) {
        let pick =
            |steps: &[usize], at: usize| observations.pick(steps, |r| r.intervals.map(|c| c[at]));
        let columns = [pick(&firsts(), 0)?, pick(&firsts(), 1)?, pick(&lasts(), 2)?];
        return sink.put_rows(engine, segments.len(), |index, line| {
            let [name, start, end] = columns.each_ref().map(|texts| bed_field(&texts[index]));
            bed_line(line, [&name, &whole(start), &whole(end), &bed_states[segments[index].state]]);
        });
    }
    let names = observations.sequence_names()?;
    let times = observations.times(&firsts())?.zip(observations.times(&lasts())?);
    let mut header = Csv::default();
    header
        .texts(names.iter().map(|(heading, _)| heading))
        .texts(["start", "end", "length", "state"]);
    if let Some(((heading, _), _)) = &times {
        header.texts([format!("first_{heading}"), format!("last_{heading}")]);
    }
    header.end_row();
    sink.put(header.as_bytes())?;
    let states = Csv::prepare(state_names);
    sink.put_rows(engine, segments.len(), |index, csv| {
        let Segment { sequence, ref steps, position, state } = segments[index];
        csv.texts(names.iter().map(|(_, texts)| &texts[sequence]));
        csv.integer(position + 1)
            .integer(position + steps.len())
            .integer(steps.len())
            .cells(&states[state]);
        if let Some(((_, firsts), (_, lasts))) = &times {
            csv.text(&firsts[index]).text(&lasts[index]);
        }
    })
}

/// BED has no quotes, and many of its readers split at any blank.
fn bed_field(text: &str) -> String {
    let apostrophe = if is_formula(text) { "'" } else { "" };
    format!("{apostrophe}{}", text.replace(|c: char| c.is_whitespace() || c == '"', "_"))
}

/// A coordinate in plain digits: R writes 100000 as `1e+05`.
fn whole(text: String) -> String {
    text.parse::<f64>().map_or(text, |value| value.to_string())
}

fn bed_line(line: &mut Csv, fields: [&str; 4]) {
    for field in fields {
        line.bytes.extend_from_slice(field.as_bytes());
        line.bytes.push(b'\t');
    }
}
