//! Times, and the gaps between them that end a sequence.

use std::str::FromStr;

use jiff::civil::{DateTime, Time};
use jiff::fmt::strtime;
use jiff::tz::Offset;
use jiff::{Span, SpanRelativeTo, Timestamp};

use super::dates::{Lead, moment};
use crate::names::quoted;
use crate::table::Cell;
use crate::table::number::{is_number, parse, plain};
use crate::{Buffer, Result, Table};

/// The longest wait between two rows of one sequence.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Gap {
    /// In the units of a column of numbers.
    Units(f64),
    /// For a column of dates or times.
    Seconds(f64),
}

impl FromStr for Gap {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let seconds = || {
            let unit = (jiff::Unit::Second, SpanRelativeTo::days_are_24_hours());
            text.parse::<Span>().ok()?.total(unit).ok().map(Self::Seconds)
        };
        let gap = text.parse().ok().map(Self::Units).or_else(seconds);
        gap.filter(|gap| gap.length() >= 0.0)
            .ok_or_else(|| "expected a number, or a span such as 90s, 30m, 6h, 2d or 1w".into())
    }
}

impl Gap {
    fn length(self) -> f64 {
        let (Self::Units(length) | Self::Seconds(length)) = self;
        length
    }

    /// Whether it is longer from `before` to `after`, by more than the rounding of either.
    pub(super) fn is_exceeded(self, before: f64, after: f64) -> bool {
        after - before > self.length() + 4.0 * f64::EPSILON * before.abs().max(after.abs())
    }
}

/// The time of each row, in the units of `gap`.
pub(super) fn read(
    table: &Table,
    column: usize,
    gap: Gap,
    format: Option<&str>,
) -> Result<Buffer<f64>> {
    let marks = table.marks(column);
    table.convert(&[column], false, |_, cell: Cell| {
        match (cell, gap, format) {
            (Cell::Integer(time), Gap::Units(_), _) => return Ok(time as f64),
            (Cell::Number(time), Gap::Units(_), _) if time.is_finite() => return Ok(time),
            (Cell::Time(ticks, clock), Gap::Seconds(_), None) => {
                if let Some(moment) = clock.moment(ticks) {
                    return Ok(seconds(moment));
                }
            }
            _ => {}
        }
        let text = cell.text();
        match (gap, format) {
            _ if text.is_empty() => Err("the time is missing".into()),
            (Gap::Units(_), _) => {
                parse(&text, marks).ok().filter(|t| t.is_finite()).ok_or_else(|| {
                    format!(
                        "{} is not a number; for dates, give --gap a unit, as in 2d",
                        quoted(&text)
                    )
                })
            }
            (_, Some(format)) => formatted(&text, format).map_err(|cause| {
                format!("{} does not match --time-format: {cause}", quoted(&text))
            }),
            (_, None) => iso(&text).ok_or_else(|| {
                let hint = match is_number(&text) {
                    true => "for numbers, give --gap without a unit",
                    false => "describe it with --time-format, such as '%d/%m/%Y %H:%M'",
                };
                format!(
                    "{} is not a time like 2024-01-31 or 2024-01-31 09:30; {hint}",
                    quoted(&text)
                )
            }),
        }
    })
}

/// A number that rises with the time in `text`, which is a date or a number; or else NaN.
pub(super) fn rank(text: &str, format: Option<&str>, lead: Lead) -> f64 {
    let time = match format {
        Some(format) => formatted(text, format).ok(),
        None => plain(text).or_else(|| moment(text, lead)),
    };
    time.unwrap_or(f64::NAN)
}

fn seconds(time: Timestamp) -> f64 {
    time.as_duration().as_secs_f64()
}

pub(super) fn iso(text: &str) -> Option<f64> {
    if text.get(4..5) == Some("/") {
        return iso(&text.replace('/', "-"));
    }
    if text.get(2..3) == Some(":") {
        return Some(text.parse::<Time>().ok()?.duration_since(Time::midnight()).as_secs_f64());
    }
    let zoned =
        text.ends_with(['Z', 'z']) || text.get(11..).is_some_and(|t| t.contains(['+', '-']));
    match zoned {
        true => text.parse().ok().map(seconds),
        false => Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok().map(seconds),
    }
}

fn formatted(text: &str, format: &str) -> std::result::Result<f64, jiff::Error> {
    let parts = strtime::parse(format, text)?;
    parts.to_timestamp().or_else(|_| Offset::UTC.to_timestamp(parts.to_datetime()?)).map(seconds)
}
