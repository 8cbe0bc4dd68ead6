//! Numbers as people and spreadsheets write them.

use crate::names::quoted;

/// The mark between a number's whole part and its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// What is known of the marks in one column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Marks {
    Known(Decimal),
    /// A point is decimal, as is a comma that cannot separate thousands.
    Usual,
    /// Either mark is decimal only where it cannot separate thousands.
    Doubtful,
}

/// Whether `text` says that there is no value.
pub(crate) fn is_missing(text: &str) -> bool {
    let spellings = ["", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "\\n"];
    spellings.iter().any(|spelling| text.eq_ignore_ascii_case(spelling))
}

/// The value of `text` if it is written as programs write numbers.
#[inline]
pub(crate) fn plain(text: &str) -> Option<f64> {
    fast_float2::parse(text).ok()
}

/// Whether `text` is a finite number under either decimal mark.
pub(crate) fn is_number(text: &str) -> bool {
    let under = |decimal| written_with(decimal, text);
    under(Decimal::Point).or_else(|| under(Decimal::Comma)).is_some_and(f64::is_finite)
}

/// The value of `text`: NaN if it is missing.
#[inline]
pub(crate) fn parse(text: &str, marks: Marks) -> Result<f64, String> {
    let quick = match marks {
        Marks::Known(Decimal::Point) | Marks::Usual => plain(text),
        Marks::Known(Decimal::Comma) => with_plain_comma(text),
        Marks::Doubtful => None,
    };
    quick.map_or_else(|| parse_unusual(text, marks), Ok)
}

fn with_plain_comma(text: &str) -> Option<f64> {
    let mut copy = [0; 32];
    let copy = copy.get_mut(..text.len())?;
    for (out, byte) in copy.iter_mut().zip(text.bytes()) {
        *out = match byte {
            b',' => b'.',
            b'.' => b',',
            other => other,
        };
    }
    fast_float2::parse(copy).ok()
}

#[cold]
fn parse_unusual(text: &str, marks: Marks) -> Result<f64, String> {
    if is_missing(text) {
        return Ok(f64::NAN);
    }
    let (point, comma) = (written_with(Decimal::Point, text), written_with(Decimal::Comma, text));
    match (marks, point, comma) {
        (Marks::Known(Decimal::Point), Some(value), _) => Ok(value),
        (Marks::Known(Decimal::Comma), _, Some(value)) => Ok(value),
        (_, None, None) => Err(format!("{} is not a number", quoted(text))),
        (Marks::Known(decimal), ..) => Err(format!(
            "{} is not a number if the decimal mark is a {}, as it is taken to be here (--decimal)",
            quoted(text),
            if decimal == Decimal::Point { "point" } else { "comma" },
        )),
        (_, Some(point), Some(comma)) if point != comma => Err(format!(
            "{} could be {point} or {comma}; say which with --decimal point or --decimal comma",
            quoted(text),
        )),
        (_, Some(value), _) | (_, _, Some(value)) => Ok(value),
    }
}

/// The value of `text` under this decimal mark, where thousands may be set apart in threes.
fn written_with(decimal: Decimal, text: &str) -> Option<f64> {
    let (mark, other) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let text = text.trim().replace('\u{2212}', "-");
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(&text);
    let (whole, fraction) = unsigned.split_once(mark).unwrap_or((unsigned, ""));
    let groups: Vec<_> =
        whole.split([other, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}']).collect();
    if let [first, rest @ ..] = &groups[..]
        && !rest.is_empty()
    {
        let three_digits =
            |group: &&str| group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit());
        let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
        (leads && rest.iter().all(three_digits)).then_some(())?;
    }
    let sign = &text[..text.len() - unsigned.len()];
    let point = if whole.len() < unsigned.len() { "." } else { "" };
    plain(&format!("{sign}{}{point}{fraction}", groups.concat()))
}

/// The decimal mark that most of `cells` prove by being numbers under it alone.
pub(crate) fn proven_mark<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Decimal> {
    let (mut points, mut commas) = (0, 0);
    for cell in cells.filter(|cell| cell.contains(['.', ','])) {
        match (written_with(Decimal::Point, cell), written_with(Decimal::Comma, cell)) {
            (Some(_), None) => points += 1,
            (None, Some(_)) => commas += 1,
            _ => {}
        }
    }
    (points + commas > 0).then_some(if commas > points { Decimal::Comma } else { Decimal::Point })
}
