//! A last row that sums up the others, which would pass for one huge observation.

use super::delimited::Delimited;
use super::fields::{Delimiter, Fields};
use super::number::is_number;
use crate::Result;
use crate::names::{folded, quoted};

/// What a row that sums up the others is called.
pub(super) const TOTALS: [&str; 6] = ["total", "totals", "grand total", "sum", "average", "mean"];

impl Delimited {
    /// `ordinary` words have turned out to be data.
    pub(super) fn refuse_totals(&self, ordinary: &[&str]) -> Result<()> {
        let Some(range) = self.blocks.last().map(|block| block.range.clone()) else {
            return Ok(());
        };
        let has_more_above = self.source.earlier_lines > 0;
        match summing_row(self.source.text(range.clone())?, self.delimiter, has_more_above) {
            Some((start, word, label)) if !ordinary.contains(&word) => {
                let place = self.source.place(range.start + start);
                let (label, line) = (quoted(&label), place.line.unwrap_or(0));
                Err(place.error(format!(
                    "this row, {label}, seems to sum up the others; leave it out with --skip-lines {line}"
                )))
            }
            _ => Ok(()),
        }
    }
}

/// If the last row of `text` seems to sum up the others: where it starts, and the word of
/// [`TOTALS`] that it has, also as it is spelt there.
pub(super) fn summing_row(
    text: &str,
    delimiter: Delimiter,
    has_more_above: bool,
) -> Option<(usize, &'static str, String)> {
    let rows = text.trim_end_matches(|c: char| c.is_whitespace() || ",;|".contains(c));
    let (above, last) = rows.rsplit_once('\n').or(has_more_above.then_some(("", rows)))?;
    let mut fields = Fields::new(last, delimiter);
    fields.advance().ok().filter(|&found| found)?;
    let mut cells = (0..fields.len()).map(|index| fields.get(index));
    let word = |cell: &str| {
        let own = cell.starts_with(char::is_alphabetic).then(|| folded(cell))?;
        TOTALS.into_iter().find(|&word| word == own.trim_end_matches(':'))
    };
    let (word, label) = cells.clone().find_map(|cell| Some((word(cell)?, cell)))?;
    let body = above.split_once('\n').map_or(above, |(_, rest)| rest);
    (!body.contains(label) && cells.any(is_number))
        .then(|| (rows.len() - last.len(), word, label.into()))
}
