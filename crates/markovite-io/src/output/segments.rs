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
        Ok(changes(path, first..path.len().min(first + PIECE)))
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

/// Those of these `steps` at which `path` is not in the state of the step before.
pub(super) fn changes<T: Copy + PartialEq>(path: &[T], steps: Range<usize>) -> Vec<usize> {
    let mut changes = Vec::new();
    let (before, now) = (&path[steps.start - 1..steps.end - 1], &path[steps.clone()]);
    for ((before, now), first) in before.chunks(32).zip(now.chunks(32)).zip(steps.step_by(32)) {
        // Most groups have no change, and are passed at vector speed.
        if before != now {
            changes.extend((0..now.len()).filter(|&at| before[at] != now[at]).map(|at| first + at));
        }
    }
    changes
}

/// Writes `segments`: as BED if the input is FASTA or has chromosome, start and end columns.
pub fn write_segments(
    sink: &mut Sink,
    observations: &Observations,
    segments: &[Segment],
    state_names: &[String],
) -> Result<()> {
    let table = SegmentTable::new(observations, state_names)?;
    let mut edges = Edges::default();
    if table.has_edges() {
        let firsts: Vec<_> = segments.iter().map(|segment| segment.steps.start).collect();
        let lasts: Vec<_> = segments.iter().map(|segment| segment.steps.end - 1).collect();
        edges = table.edges(observations, &firsts, &lasts)?;
    }
    sink.put(table.header.as_bytes())?;
    table.write(sink, segments, &edges)
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// BED, from positions in FASTA.
    Letters,
    /// BED, from the input's coordinates.
    Intervals,
    Timed,
    Plain,
}

/// For each segment, the chromosome and the start or time of its first row, and the end or time of
/// its last. Those that a style does not write are empty.
type Edges = [Vec<String>; 3];

/// How the segments of some observations are written.
pub(super) struct SegmentTable {
    pub header: Csv,
    style: Style,
    /// Columns that name the sequences.
    names: Vec<(String, Vec<String>)>,
    states: Vec<String>,
    engine: Engine,
}

impl SegmentTable {
    pub fn new(observations: &Observations, state_names: &[String]) -> Result<Self> {
        let all = |test: fn(&Input) -> bool| observations.inputs.iter().all(test);
        let Input { table, roles } = &observations.inputs[0];
        let (mut header, mut names) = (Csv::default(), Vec::new());
        let mut states: Vec<_> = state_names.iter().map(|name| bed_field(name)).collect();
        let style = if all(|input| input.table.format == Format::Fasta) {
            let starts: Vec<_> = observations.sequences().map(|steps| steps.start).collect();
            let fields = |texts: &[String]| texts.iter().map(|name| bed_field(name)).collect();
            let records = match observations.stored.as_ref().and_then(|stored| stored.keys.last()) {
                Some((_, texts)) => fields(texts),
                None => fields(&observations.pick(&starts, |_| Some(0))?),
            };
            names.push((String::new(), records));
            Style::Letters
        } else if all(|input| input.roles.intervals.is_some()) {
            Style::Intervals
        } else {
            (names, states) = (observations.sequence_names()?, state_names.into());
            header
                .texts(names.iter().map(|(heading, _)| heading))
                .texts(["start", "end", "length", "state"]);
            if let Some(heading) = roles.time.map(|column| &table.names()[column]) {
                header.texts([format!("first_{heading}"), format!("last_{heading}")]);
            }
            header.end_row();
            if roles.time.is_some() { Style::Timed } else { Style::Plain }
        };
        Ok(Self { header, style, names, states, engine: table.engine })
    }

    /// Whether it needs text from the input's rows.
    pub fn has_edges(&self) -> bool {
        matches!(self.style, Style::Intervals | Style::Timed)
    }

    /// That text, for segments that have these first and last steps.
    pub fn edges(
        &self,
        observations: &Observations,
        firsts: &[usize],
        lasts: &[usize],
    ) -> Result<Edges> {
        let timed = self.style == Style::Timed;
        let pick = |steps: &[usize], at: usize| {
            observations
                .pick(steps, |own| if timed { own.time } else { own.intervals.map(|c| c[at]) })
        };
        Ok([if timed { Vec::new() } else { pick(firsts, 0)? }, pick(firsts, 1)?, pick(lasts, 2)?])
    }

    pub fn write(&self, sink: &mut Sink, segments: &[Segment], edges: &Edges) -> Result<()> {
        let Self { names, states, .. } = self;
        let cells = Csv::prepare(states);
        sink.put_rows(self.engine, segments.len(), |index, csv| {
            let Segment { sequence, ref steps, position, state } = segments[index];
            match self.style {
                Style::Letters => {
                    let (mut start, mut end) = (itoa::Buffer::new(), itoa::Buffer::new());
                    let (start, end) = (start.format(position), end.format(position + steps.len()));
                    bed_line(csv, [&names[0].1[sequence], start, end, &states[state]]);
                }
                Style::Intervals => {
                    let [name, start, end] = edges.each_ref().map(|texts| bed_field(&texts[index]));
                    bed_line(csv, [&name, &whole(start), &whole(end), &states[state]]);
                }
                Style::Timed | Style::Plain => {
                    csv.texts(names.iter().map(|(_, texts)| &texts[sequence]));
                    csv.integer(position + 1)
                        .integer(position + steps.len())
                        .integer(steps.len())
                        .cells(&cells[state])
                        .texts(edges.iter().filter_map(|texts| texts.get(index)));
                }
            }
        })
    }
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
