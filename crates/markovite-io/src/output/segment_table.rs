//! Writing runs of one state: as BED for a genome, and as CSV for anything else.

use markovite::Engine;

use super::csv::is_formula;
use super::segments::{each_segments, extend, segments};
use super::{Csv, Segment, Sink};
use crate::large::spill::Spill;
use crate::observations::Input;
use crate::{Answer, Format, Observations, Result};

/// Ends a field of a segment in a temporary file. No UTF-8 text holds this byte.
const END: u8 = 0xff;

/// Writes the segments of `path`: as BED if the input is FASTA or has chromosome, start and end
/// columns.
pub fn write_segments(
    sink: &mut Sink,
    observations: &Observations,
    path: &Answer,
    state_names: &[String],
) -> Result<()> {
    let table = SegmentTable::new(observations, state_names)?;
    sink.put(table.header.as_bytes())?;
    if matches!(table.style, Style::Letters | Style::Plain) {
        each_segments(observations, path, table.engine, |some| table.write(sink, some, &[]))
    } else if observations.stored.is_some() {
        table.write_from_batches(sink, observations, path)
    } else {
        let all = segments(observations, &path.states(0..observations.steps())?, table.engine)?;
        table.write(sink, &all, &table.edges(observations, &all)?)
    }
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

/// The start or time of a segment's first row, the end or time of its last, and any chromosome.
type Edges = [String; 3];

/// How the segments of some observations are written.
struct SegmentTable {
    header: Csv,
    style: Style,
    /// Columns that name the sequences.
    names: Vec<(String, Vec<String>)>,
    states: Vec<String>,
    engine: Engine,
}

impl SegmentTable {
    fn new(observations: &Observations, state_names: &[String]) -> Result<Self> {
        let all = |test: fn(&Input) -> bool| observations.inputs.iter().all(test);
        let Input { table, roles, .. } = &observations.inputs[0];
        let (mut header, mut names) = (Csv::default(), Vec::new());
        let mut states: Vec<_> = state_names.iter().map(|name| bed_field(name)).collect();
        let style = if all(|input| input.table.format == Format::Fasta) {
            let records = observations.record_names()?.iter().map(|name| bed_field(name)).collect();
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

    fn edges(&self, observations: &Observations, segments: &[Segment]) -> Result<Vec<Edges>> {
        let firsts: Vec<_> = segments.iter().map(|segment| segment.steps.start).collect();
        let lasts: Vec<_> = segments.iter().map(|segment| segment.steps.end - 1).collect();
        let [starts, ends, chromosomes] = if self.style == Style::Timed {
            let mut times = observations.pick(&[&firsts[..], &lasts].concat(), |own| own.time)?;
            let ends = times.split_off(firsts.len());
            [times, ends, vec![String::new(); firsts.len()]]
        } else {
            let pick = |steps, at: usize| observations.pick(steps, |own| Some(own.intervals?[at]));
            [pick(&firsts, 1)?, pick(&lasts, 2)?, pick(&firsts, 0)?]
        };
        Ok(starts.into_iter().zip(ends).zip(chromosomes).map(|((a, b), c)| [a, b, c]).collect())
    }

    /// A batch has the text at the edges of its own segments, but sequences may be interleaved. So
    /// those go to a temporary file, from which they are joined in the order of the steps.
    fn write_from_batches(
        &self,
        sink: &mut Sink,
        observations: &Observations,
        path: &Answer,
    ) -> Result<()> {
        let (mut spill, mut places) = (Spill::new()?, Vec::new());
        observations.each_batch(|batch| {
            let found = segments(batch.observations, &batch.path(path)?, self.engine)?;
            let (mut edges, mut bytes) =
                (self.edges(batch.observations, &found)?.into_iter(), Vec::new());
            for (own, (_, run)) in
                found.chunk_by(|a, b| a.sequence == b.sequence).zip(batch.sequences())
            {
                let before = bytes.len();
                for (segment, edges) in own.iter().zip(&mut edges) {
                    bytes.extend(
                        [segment.steps.len(), segment.state].map(usize::to_ne_bytes).as_flattened(),
                    );
                    edges.iter().for_each(|text| bytes.extend(text.bytes().chain([END])));
                }
                places.push((run.start, run.sequence, spill.len + before..spill.len + bytes.len()));
            }
            spill.append(&bytes)
        })?;
        places.sort_unstable_by_key(|&(start, ..)| start);
        let (mut found, mut edges) = (Vec::new(), Vec::<Edges>::new());
        for (mut start, sequence, place) in places {
            let mut bytes = vec![0; place.len()];
            spill.read(place.start, &mut bytes);
            spill.check()?;
            let mut rest = &bytes[..];
            while let Some((numbers, texts)) = rest.split_first_chunk::<16>() {
                let ([len, state], mut texts): ([usize; 2], _) =
                    (bytemuck::cast(*numbers), texts.splitn(4, |&byte| byte == END));
                let mut own = [(); 3].map(|()| {
                    String::from_utf8_lossy(texts.next().unwrap_or_default()).into_owned()
                });
                let position = start - observations.sequence_starts[sequence];
                match (
                    extend(
                        &mut found,
                        Segment { sequence, steps: start..start + len, position, state },
                    ),
                    edges.last_mut(),
                ) {
                    (true, Some(last)) => last[1] = std::mem::take(&mut own[1]),
                    _ => edges.push(own),
                }
                (start, rest) = (start + len, texts.next().unwrap_or_default());
            }
            if let last @ 4096.. = found.len() - 1 {
                self.write(sink, &found[..last], &edges)?;
                found.drain(..last);
                edges.drain(..last);
            }
        }
        self.write(sink, &found, &edges)
    }

    fn write(&self, sink: &mut Sink, segments: &[Segment], edges: &[Edges]) -> Result<()> {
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
                    let [start, end, name] = edges[index].each_ref().map(|text| bed_field(text));
                    bed_line(csv, [&name, &whole(start), &whole(end), &states[state]]);
                }
                Style::Timed | Style::Plain => {
                    csv.texts(names.iter().map(|(_, texts)| &texts[sequence]));
                    csv.integer(position + 1)
                        .integer(position + steps.len())
                        .integer(steps.len())
                        .cells(&cells[state])
                        .texts(edges.get(index).into_iter().flat_map(|edges| &edges[..2]));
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
