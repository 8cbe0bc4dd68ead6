//! The rows that starts race on: all of short data, or pieces from all over long data.

use std::ops::Range;

use crate::fit::Rules;
use crate::{Data, Result};

/// As many pieces as the kernels advance together.
const BATCH: usize = 16;
/// Cutting shorter pieces than this would lose too much of what the chain says.
const SHORTEST_PIECE: usize = 40;

pub(crate) struct Excerpt {
    pub values: Vec<f64>,
    pub lengths: Vec<usize>,
    width: usize,
}

impl Excerpt {
    /// About `rows` rows. If a piece may begin `anywhere`, sequences are cut so that they fill the
    /// kernels' lanes; otherwise each piece begins a sequence.
    pub fn new(rules: &Rules, rows: usize, anywhere: bool) -> Self {
        let data = rules.data;
        let pieces = match anywhere {
            false => beginnings(data, rows),
            true if rows >= data.rows() => cut(data),
            true => spaced(data, rows),
        };
        rules.backend.inspect(|backend| backend.prefetch(&pieces));
        let mut excerpt = Self { values: Vec::new(), lengths: Vec::new(), width: data.width() };
        pieces.into_iter().for_each(|piece| excerpt.push(data, piece));
        excerpt
    }

    /// Adds a short piece around `row`.
    pub fn push_around(&mut self, data: &Data, row: usize) {
        let whole = data.sequence(data.locate(row).0);
        let first = row.saturating_sub(SHORTEST_PIECE).max(whole.start);
        self.push(data, first..whole.end.min(row + SHORTEST_PIECE));
    }

    fn push(&mut self, data: &Data, piece: Range<usize>) {
        let first = self.values.len();
        self.values.resize(first + piece.len() * self.width, 0.0);
        data.read_rows(piece.start, &mut self.values[first..]);
        self.lengths.push(piece.len());
    }

    pub fn rows(&self) -> usize {
        self.values.len() / self.width
    }

    /// Whether it is `data` itself, uncut.
    pub fn is_all_of(&self, data: &Data) -> bool {
        (self.rows(), self.lengths.len()) == (data.rows(), data.sequences())
    }

    pub fn data(&self) -> Result<Data<'_>> {
        Data::new(&self.values, self.width)?.with_lengths(&self.lengths)
    }
}

/// Whole sequences at even intervals, or the first rows of any that is too long to copy.
fn beginnings(data: &Data, rows: usize) -> Vec<Range<usize>> {
    let mut room = 4 * rows;
    let chosen = (0..data.sequences()).step_by(data.rows().div_ceil(rows));
    let within_room = |whole: Range<usize>| {
        let len = whole.len().min(room);
        room -= len;
        (len > 0).then_some(whole.start..whole.start + len)
    };
    chosen.map(|index| data.sequence(index)).map_while(within_room).collect()
}

/// How many pieces `rows` rows should make: one batch, or enough that none is worth cutting again.
fn piece_count(rows: usize) -> usize {
    BATCH * rows.div_ceil(BATCH * 380).min(4)
}

fn cut(data: &Data) -> Vec<Range<usize>> {
    let length = data.rows() / piece_count(data.rows());
    let pieces = |whole: Range<usize>| {
        let count = if length < SHORTEST_PIECE { 1 } else { (whole.len() / length).max(1) };
        let edge = move |index: usize| whole.start + whole.len() * index / count;
        (0..count).map(move |index| edge(index)..edge(index + 1))
    };
    (0..data.sequences()).map(|index| data.sequence(index)).flat_map(pieces).collect()
}

fn spaced(data: &Data, rows: usize) -> Vec<Range<usize>> {
    let count = piece_count(rows).max(2 * BATCH);
    let mut pieces = Vec::new();
    for index in 0..count {
        let mut first = index * data.rows() / count;
        let end = first + (rows / count).max(1);
        while first < end {
            let last = data.sequence(data.locate(first).0).end.min(end);
            pieces.push(first..last);
            first = last;
        }
    }
    pieces
}
