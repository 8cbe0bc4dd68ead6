//! Which way the rows run in time. Many exports, of prices above all, put the newest row first.

use std::ops::Deref;

use jiff::civil::Date;

use super::time::iso;

const DAY: f64 = 86_400.0;
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// What a column's times say of the order of its rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// They can be taken as they are.
    Forward,
    /// Some sequences ran from the newest row to the oldest, and have been turned round.
    Turned,
    /// They can be taken as they are, but the user should know this of the row.
    Doubtful(usize, &'static str),
    /// They cannot, as the row shows.
    Wrong(usize, &'static str),
}

/// Dates in any usual form as seconds, with NaN for what is no date; or `None` if most are none.
pub fn seconds<S: AsRef<str>>(texts: &[S]) -> Option<Vec<f64>> {
    let read = |day_first| {
        Some(
            texts.iter().map(|text| moment(text.as_ref(), day_first).unwrap_or(f64::NAN)).collect(),
        )
    };
    best_reading(texts.first()?.as_ref(), read)
}

/// What `read` gives with the day before the month, or after it: whichever finds more dates, or else
/// keeps them more in order. `example` is one of the dates.
pub(super) fn best_reading<T: Deref<Target = [f64]>>(
    example: &str,
    read: impl Fn(bool) -> Option<T>,
) -> Option<T> {
    let dated = |times: &T| times.iter().filter(|time| time.is_finite()).count();
    let merit = |times: &T| {
        let Moves { rises, falls, .. } = Moves::of(times.iter().copied());
        (dated(times), rises.abs_diff(falls), rises)
    };
    let has_year_first = example.bytes().take_while(u8::is_ascii_digit).count() >= 4;
    let readings = if has_year_first { &[true][..] } else { &[false, true] };
    let best = readings.iter().copied().filter_map(read).max_by_key(merit)?;
    (2 * dated(&best) > best.len()).then_some(best)
}

pub(super) fn moment(text: &str, day_first: bool) -> Option<f64> {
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
    let is_month = |word: &str| {
        MONTHS
            .iter()
            .position(|name| word.get(..3).is_some_and(|own| own.eq_ignore_ascii_case(name)))
    };
    let named = date.split(|c: char| !c.is_alphabetic()).find_map(is_month).map(|at| at as i8 + 1);
    let number = |text: &str| text.parse::<i8>().ok();
    let (year, month, day) = match (numbers, named) {
        ([year, "", ""], Some(month)) => (year, month, 1),
        ([year, day, ""], Some(month)) if year.len() == 4 => (year, month, number(day)?),
        ([day, year, ""], Some(month)) => (year, month, number(day)?),
        // A quarter sorts as a month does.
        ([year, month, ""] | [month, year, ""], None) if year.len() == 4 && !date.contains('.') => {
            (year, number(month)?, 1)
        }
        ([year, month, day], None) if year.len() == 4 => (year, number(month)?, number(day)?),
        ([day, month, year], None) if day_first => (year, number(month)?, number(day)?),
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

/// Turns round each sequence whose times only go back. `rows` has the row of each step, and is
/// changed only for [`Order::Turned`]; `lengths` must add up to its own.
///
/// With `takes_changes`, a step from one series into another would become a huge return, so times
/// that ever go back, or that often repeat, are refused.
pub fn put_in_order(
    times: &[f64],
    lengths: &[usize],
    rows: &mut [usize],
    takes_changes: bool,
) -> Order {
    let starts = crate::table::running_totals(lengths.iter().copied());
    let sequences = || starts.windows(2).map(|bounds| bounds[0]..bounds[1]);
    let each: Vec<_> =
        sequences().map(|steps| Moves::of(rows[steps].iter().map(|&row| times[row]))).collect();
    let total = |count: fn(&Moves) -> usize| each.iter().map(count).sum::<usize>();
    let (rises, falls, ties) =
        (total(|own| own.rises), total(|own| own.falls), total(|own| own.ties));
    // The first row at which `test` holds of the time and the one before, in such a sequence.
    let first = |among: fn(&Moves) -> bool, test: fn(&f64, &f64) -> bool| {
        let (steps, _) = sequences().zip(&each).find(|(_, own)| among(own))?;
        let dated = rows[steps].iter().copied().filter(|&row| !times[row].is_nan());
        dated
            .clone()
            .skip(1)
            .zip(dated)
            .find(|&(now, before)| test(&times[now], &times[before]))
            .map(|pair| pair.0)
    };
    let is_mixed = |own: &Moves| own.rises > 0 && own.falls > 0;
    if let Some(row) =
        first(|own| own.ties > 0, f64::eq).filter(|_| takes_changes && 2 * ties > rises + falls)
    {
        return Order::Wrong(row, "the time repeats, as if the rows were of several series");
    }
    if let Some((back, forward)) = first(is_mixed, f64::lt).zip(first(is_mixed, f64::gt)) {
        return if falls > 3 * rises {
            Order::Wrong(forward, "the newest rows come first, but here the time goes forward")
        } else if takes_changes {
            Order::Wrong(back, "the time goes back, as if another series began")
        } else if 3 * falls > rises {
            Order::Doubtful(back, "the time goes back, as it often does below")
        } else {
            Order::Forward
        };
    }
    sequences()
        .zip(&each)
        .filter(|(_, own)| own.falls > 0)
        .for_each(|(steps, _)| rows[steps].reverse());
    if falls > 0 { Order::Turned } else { Order::Forward }
}
