//! Which way the rows run in time. Many exports, of prices above all, put the newest row first.

use std::ops::Deref;

use jiff::civil::Date;

use super::profile::words;
use super::time::iso;

const DAY: f64 = 86_400.0;
const MONTHS: &str =
    "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";

/// A row whose time is out of order, and how.
pub type Flaw = (usize, &'static str);

/// What a column's times say of the order of its rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Order {
    /// Whether some sequences ran from the newest row to the oldest, and have been turned round.
    pub is_turned: bool,
    /// What the user should know of a sequence that is taken as it is.
    pub doubt: Option<Flaw>,
}

/// Whether numbers under this name are dates. Others, such as days to go, may fall as time goes on.
pub fn is_name_of_dates(name: &str) -> bool {
    match &words(name)[..] {
        [.., last] if ["date", "timestamp"].contains(&&**last) => true,
        [only] => ["datetime", "year", "datum", "jahr", "fecha"].contains(&&**only),
        _ => false,
    }
}

/// Which number comes first in a date that does not show it, such as `01/02/03`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Lead {
    Year,
    Month,
    Day,
}

impl Lead {
    /// Those that may hold in a column with this date.
    pub fn possible(example: &str) -> &'static [Self] {
        let mut numbers = example.split(|c: char| !c.is_ascii_digit());
        match numbers.position(|digits| digits.len() >= 4) {
            Some(0) => &[Self::Year],
            Some(_) => &[Self::Month, Self::Day],
            None => &[Self::Year, Self::Month, Self::Day],
        }
    }
}

/// Dates in any usual form as seconds, with NaN for what is no date; or `None` if most are none.
pub fn seconds<S: AsRef<str>>(texts: &[S]) -> Option<Vec<f64>> {
    let read = |lead| {
        Some(texts.iter().map(|text| moment(text.as_ref(), lead).unwrap_or(f64::NAN)).collect())
    };
    best_reading(Lead::possible(texts.first()?.as_ref()), read)
}

/// Numbers such as 31012024, which do not rise with the time, as ones that do.
fn unpacked(times: &[f64]) -> Option<Vec<f64>> {
    let is_packed =
        |time: f64| (1e6..32e6).contains(&time) && (1900.0..2100.0).contains(&(time % 1e4));
    times.iter().all(|&time| time.is_nan() || is_packed(time)).then_some(())?;
    let date = |time: f64, lead| {
        let (first, second) = ((time / 1e6).floor(), (time / 1e4).floor() % 100.0);
        let (month, day) = if lead == Lead::Day { (second, first) } else { (first, second) };
        if month <= 12.0 { time % 1e4 * 1e4 + month * 100.0 + day } else { f64::NAN }
    };
    let read = |lead| Some(times.iter().map(|&time| date(time, lead)).collect());
    best_reading(&[Lead::Month, Lead::Day], read)
}

/// What `read` gives for whichever of `leads` finds more dates, or else keeps them more in order.
pub(super) fn best_reading<T: Deref<Target = [f64]>>(
    leads: &[Lead],
    read: impl Fn(Lead) -> Option<T>,
) -> Option<T> {
    let dated = |times: &T| times.iter().filter(|time| time.is_finite()).count();
    let merit = |times: &T| {
        let Moves { rises, falls, .. } = Moves::of(times.iter().copied());
        (dated(times), rises.abs_diff(falls), rises)
    };
    let best = leads.iter().copied().filter_map(read).max_by_key(merit)?;
    (2 * dated(&best) > best.len()).then_some(best)
}

pub(super) fn moment(text: &str, lead: Lead) -> Option<f64> {
    if let Some(seconds) = (text.get(4..5) == Some("-")).then(|| iso(text)).flatten() {
        return Some(seconds);
    }
    let (date, clock) = match text.find(':') {
        Some(colon) => {
            text.split_at(text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len())
        }
        None => (text, ""),
    };
    let mut parts = date.split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty());
    let numbers = [parts.next()?, parts.next().unwrap_or(""), parts.next().unwrap_or("")];
    let mut named = None;
    // A longer word shows a name, such as `marker12` or `chr1_9000`, unless it is part of a date.
    for word in date.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| word.len() > 2) {
        let begins =
            |name: &str| name.get(..word.len()).is_some_and(|own| own.eq_ignore_ascii_case(word));
        match MONTHS.split(' ').position(begins) {
            Some(at) => named = Some(at as i8 + 1),
            None => WEEKDAYS.split(' ').any(begins).then_some(())?,
        }
    }
    let number = |text: &str| text.parse::<i8>().ok();
    let (year, month, day) = match (numbers, named) {
        // Any leap year will do for a day that has none.
        ([day, "", ""], Some(month)) if lead == Lead::Day && day.len() <= 2 => {
            ("00", month, number(day)?)
        }
        ([year, "", ""], Some(month)) => (year, month, 1),
        ([year, day, ""], Some(month)) if year.len() == 4 => (year, month, number(day)?),
        ([day, year, ""], Some(month)) => (year, month, number(day)?),
        // A quarter sorts as a month does.
        ([year, month, ""] | [month, year, ""], None) if year.len() == 4 && !date.contains('.') => {
            (year, number(month)?, 1)
        }
        ([year, month, day], None) if year.len() == 4 || lead == Lead::Year && day.len() <= 2 => {
            (year, number(month)?, number(day)?)
        }
        ([day, month, year], None) if lead == Lead::Day => (year, number(month)?, number(day)?),
        ([month, day, year], None) => (year, number(month)?, number(day)?),
        _ => return None,
    };
    let year = match (year.len(), year.parse::<i16>().ok()?) {
        (4, year) => year,
        (2, year) => year + if year < 69 { 2000 } else { 1900 },
        _ => return None,
    };
    let since_1970 = Date::new(year, month, day).ok()?.duration_since(Date::constant(1970, 1, 1));
    Some(since_1970.as_secs_f64() + time_of_day(clock))
}

fn time_of_day(clock: &str) -> f64 {
    let parts = clock
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .map_while(|part| part.parse::<f64>().ok());
    let seconds: f64 = parts.zip([3600.0, 60.0, 1.0]).map(|(count, unit)| count * unit).sum();
    match clock.trim_end().as_bytes() {
        [.., b'a' | b'A', b'm' | b'M'] => seconds % (DAY / 2.0),
        [.., b'p' | b'P', b'm' | b'M'] => seconds % (DAY / 2.0) + DAY / 2.0,
        _ => seconds,
    }
}

/// How often the time rises, falls and stays from one row to the next.
#[derive(Default)]
struct Moves {
    rises: usize,
    falls: usize,
    ties: usize,
}

impl Moves {
    fn of(times: impl Iterator<Item = f64>) -> Self {
        let (mut moves, mut before) = (Self::default(), f64::NAN);
        for now in times.filter(|time| !time.is_nan()) {
            moves.rises += usize::from(now > before);
            moves.falls += usize::from(now < before);
            moves.ties += usize::from(now == before);
            before = now;
        }
        moves
    }
}

/// Whether the times of some rows go back so often that all of them must be looked at.
pub fn often_go_back(times: &[f64]) -> bool {
    let Moves { rises, falls, .. } = Moves::of(times.iter().copied());
    3 * falls > rises
}

/// Turns round each sequence whose times only go back. `rows` has the row of each step, and
/// `lengths` must add up to its own.
///
/// With `takes_changes`, a step from one series into another would become a huge return, so times
/// that ever go back, or that often repeat, are refused.
pub fn put_in_order(
    times: &[f64],
    lengths: &[usize],
    rows: &mut [usize],
    takes_changes: bool,
) -> Result<Order, Flaw> {
    let unpacked = unpacked(times);
    let times = unpacked.as_deref().unwrap_or(times);
    let mut order = Order { is_turned: false, doubt: None };
    let (mut repeat, mut repeats, mut moves) = (None, 0, 0);
    for bounds in crate::table::running_totals(lengths.iter().copied()).windows(2) {
        let rows = &mut rows[bounds[0]..bounds[1]];
        let Moves { rises, falls, ties } = Moves::of(rows.iter().map(|&row| times[row]));
        // The first row at which `test` holds of the time and the one before.
        let first = |test: fn(&f64, &f64) -> bool, cause| {
            let dated = rows.iter().copied().filter(|&row| !times[row].is_nan());
            let mut pairs = dated.clone().skip(1).zip(dated);
            let found = pairs.find(|&(now, before)| test(&times[now], &times[before]));
            (found.map_or(0, |pair| pair.0), cause)
        };
        (repeats, moves) = (repeats + ties, moves + rises + falls);
        if ties > 0 && repeat.is_none() {
            repeat =
                Some(first(f64::eq, "the time repeats, as if the rows were of several series"));
        }
        match (rises, falls) {
            (_, 0) => {}
            // Last year's rows may follow this year's, and yet each year's be in order.
            (0, _) if ties > 3 * falls => {
                let cause = "the time goes back, but mostly repeats, which leaves the order of the rows in doubt";
                return Err(first(f64::lt, cause));
            }
            (0, _) => {
                order.is_turned = true;
                rows.reverse();
            }
            _ if falls > 3 * rises => {
                return Err(first(
                    f64::gt,
                    "the newest rows come first, but here the time goes forward",
                ));
            }
            _ if takes_changes => {
                return Err(first(f64::lt, "the time goes back, as if another series began"));
            }
            _ if 3 * falls > rises && order.doubt.is_none() => {
                order.doubt = Some(first(f64::lt, "the time goes back, as it often does below"));
            }
            _ => {}
        }
    }
    repeat.filter(|_| takes_changes && 2 * repeats > moves).map_or(Ok(order), Err)
}
