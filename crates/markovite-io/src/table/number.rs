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

/// What is known of the decimal mark in one column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Marks {
    Known(Decimal),
    /// A point is decimal, as is a comma that cannot separate thousands.
    Usual,
    /// Either mark is decimal only where it cannot separate thousands.
    Doubtful,
}

/// How one column's numbers are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Notation {
    pub marks: Marks,
    /// The sign that goes with them, of those in [`UNITS`].
    pub unit: Option<&'static str>,
}

impl Notation {
    pub const USUAL: Self = Self { marks: Marks::Usual, unit: None };
}

const PERCENT: &str = "%";
/// What a spreadsheet's formats put before or after a number. Of two that end alike, the longer is first.
const UNITS: [&str; 18] = [
    PERCENT, "US$", "R$", "A$", "C$", "$", "€", "£", "¥", "₹", "₩", "₽", "zł", "kr", "USD", "EUR",
    "GBP", "CHF",
];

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
    let amount = Amount::of(text);
    amount
        .under(Decimal::Point)
        .or_else(|| amount.under(Decimal::Comma))
        .is_some_and(f64::is_finite)
}

/// Whether `text` is a number with a fraction, and then a unit or a scale: `1.25B`, `7,5 kg`.
pub(crate) fn is_quantity(text: &str) -> bool {
    let digits = text.trim_end_matches(|c: char| !c.is_ascii_digit());
    digits.contains(['.', ',']) && is_number(digits)
}

/// The value of `text`: NaN if it is missing.
#[inline]
pub(crate) fn parse(text: &str, notation: Notation) -> Result<f64, String> {
    let quick = match notation.marks {
        _ if notation.unit.is_some() => None,
        Marks::Known(Decimal::Point) | Marks::Usual => plain(text),
        Marks::Known(Decimal::Comma) => with_plain_comma(text),
        Marks::Doubtful => None,
    };
    quick.map_or_else(|| parse_unusual(text, notation), Ok)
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

#[inline(never)]
fn parse_unusual(text: &str, Notation { marks, unit }: Notation) -> Result<f64, String> {
    // SAS, Stata and FRED write a point where a number is missing. Among symbols, it is one.
    if is_missing(text) || text == "." {
        return Ok(f64::NAN);
    }
    let amount = Amount::of(text);
    let value = amount.value(marks).map_err(|cause| format!("{} {cause}", quoted(text)))?;
    // A sum of money can do without its sign, but 5 among percentages could be 5% or 500%.
    let may_be_bare = unit != Some(PERCENT) || value == 0.0;
    match unit {
        _ if amount.unit == unit || amount.unit.is_none() && may_be_bare => Ok(value),
        Some(unit) => {
            Err(format!("{} is not in {unit}, as the column's other numbers are", quoted(text)))
        }
        None => Err(format!("{} has a unit, which the column's other numbers lack", quoted(text))),
    }
}

/// A number without what a spreadsheet's format has put around it.
struct Amount<'a> {
    digits: &'a str,
    is_negative: bool,
    unit: Option<&'static str>,
}

impl<'a> Amount<'a> {
    /// Takes `-$5`, `$-5`, `($5)`, `$(5)`, `-5 €` and the like.
    fn of(text: &'a str) -> Self {
        let (text, mut sign) = without_sign(text.trim());
        let (mut digits, mut unit) = (text, None);
        let is_digit = |c: char| c.is_ascii_digit();
        if !(text.starts_with(is_digit) && text.ends_with(is_digit)) {
            let without = |&unit: &&'static str| {
                Some((
                    text.strip_prefix(unit).or_else(|| text.strip_suffix(unit))?.trim(),
                    Some(unit),
                ))
            };
            (digits, unit) = UNITS.iter().find_map(without).unwrap_or((text, None));
        }
        if unit.is_some() && sign.is_none() {
            (digits, sign) = without_sign(digits);
        }
        Self { digits, is_negative: sign == Some('-'), unit }
    }

    fn value(&self, marks: Marks) -> Result<f64, String> {
        if let Marks::Known(decimal) = marks
            && let Some(value) = self.under(decimal)
        {
            return Ok(value);
        }
        match (marks, self.under(Decimal::Point), self.under(Decimal::Comma)) {
            (_, None, None) => Err("is not a number".into()),
            (Marks::Known(decimal), ..) => Err(format!(
                "is not a number if the decimal mark is a {}, as it is taken to be here (--decimal)",
                if decimal == Decimal::Point { "point" } else { "comma" },
            )),
            (Marks::Usual, Some(value), _) if !self.digits.contains(',') => Ok(value),
            (_, Some(point), Some(comma)) if point != comma => Err(format!(
                "could be {point} or {comma}; say which with --decimal point or --decimal comma"
            )),
            (_, Some(value), _) | (_, _, Some(value)) => Ok(value),
        }
    }

    /// The value under this decimal mark, where thousands may be set apart in threes.
    fn under(&self, decimal: Decimal) -> Option<f64> {
        let (mark, other) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
        let (mut text, mut len) = ([0; 96], 0);
        // The digits since the last mark of thousands, once there has been one.
        let (mut group, mut is_whole) = (None, true);
        for letter in self.digits.chars() {
            let byte = match letter {
                _ if letter == mark => {
                    is_whole = false;
                    b'.'
                }
                _ if is_whole
                    && [other, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'].contains(&letter) =>
                {
                    let leads = (1..=3).contains(&len) && text[0] != b'0';
                    group.replace(0).map_or(leads, |digits| digits == 3).then_some(())?;
                    continue;
                }
                '+' | '-' | '\u{2212}' if len == 0 => return None,
                '\u{2212}' => b'-',
                _ => u8::try_from(letter).ok()?,
            };
            if let Some(digits) = group.as_mut().filter(|_| is_whole) {
                byte.is_ascii_digit().then(|| *digits += 1)?;
            }
            *text.get_mut(len)? = byte;
            len += 1;
        }
        group.is_none_or(|digits| digits == 3).then_some(())?;
        // An exponent, unlike a division, gives 1.1% the very bits of 0.011.
        let exponent: &[u8] = if self.unit == Some(PERCENT) { b"e-2" } else { b"" };
        text.get_mut(len..len + exponent.len())?.copy_from_slice(exponent);
        let value: f64 = fast_float2::parse(&text[..len + exponent.len()]).ok()?;
        Some(if self.is_negative { -value } else { value })
    }
}

/// Accounts put a negative number in brackets.
fn without_sign(text: &str) -> (&str, Option<char>) {
    let bracketed = || text.strip_prefix('(')?.strip_suffix(')');
    match (text.strip_prefix(['-', '\u{2212}']).or_else(bracketed), text.strip_prefix('+')) {
        (Some(rest), _) => (rest, Some('-')),
        (_, Some(rest)) => (rest, Some('+')),
        _ => (text, None),
    }
}

/// The decimal mark that most of `cells` prove by being numbers under it alone.
pub(crate) fn proven_mark<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Decimal> {
    let (mut points, mut commas) = (0, 0);
    for amount in cells.filter(|cell| cell.contains(['.', ','])).map(Amount::of) {
        match (amount.under(Decimal::Point), amount.under(Decimal::Comma)) {
            (Some(_), None) => points += 1,
            (None, Some(_)) => commas += 1,
            _ => {}
        }
    }
    (points + commas > 0).then_some(if commas > points { Decimal::Comma } else { Decimal::Point })
}

/// The unit that at least half of the numbers among `cells` have.
pub(crate) fn usual_unit<'a>(cells: impl Iterator<Item = &'a str>) -> Option<&'static str> {
    let units: Vec<_> =
        cells.filter(|cell| is_number(cell)).map(|cell| Amount::of(cell).unit).collect();
    let is_usual = |&unit: &&str| {
        2 * units.iter().filter(|&&own| own == Some(unit)).count() >= units.len().max(1)
    };
    units.iter().any(Option::is_some).then(|| UNITS.into_iter().find(is_usual)).flatten()
}

/// Some texts of one column as numbers, or else the index of the first that is none, and why.
pub fn read_numbers(texts: &[String]) -> Result<Vec<f64>, (usize, String)> {
    let sample = || texts.iter().take(400).map(String::as_str);
    let marks = proven_mark(sample()).map_or(Marks::Usual, Marks::Known);
    let notation = Notation { marks, unit: usual_unit(sample()) };
    let read =
        |(at, text): (usize, &String)| parse(text.trim(), notation).map_err(|cause| (at, cause));
    texts.iter().enumerate().map(read).collect()
}

/// Whether most of `texts` are meant as measurements, even if they cannot all be read.
pub fn are_measurements(texts: &[String]) -> bool {
    2 * texts.iter().filter(|text| is_number(text) || is_quantity(text)).count() > texts.len()
}
