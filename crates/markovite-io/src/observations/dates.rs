//! Which way the rows run in time. Many exports, of prices above all, put the newest row first.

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
    /// The time often goes back, first at this row.
    Mixed(usize),
    /// The time nearly always goes back, but at this row it goes forward.
    Broken(usize),
}

/// Dates in any usual form as seconds, with NaN for what is no date; or `None` if most are none.
/// Where day and month could be either way round, it is the way that keeps the rows more in order.
pub fn seconds<S: AsRef<str>>(texts: &[S]) -> Option<Vec<f64>> {
    let read = |day_first| -> Vec<_> {
        texts.iter().map(|text| moment(text.as_ref(), day_first).unwrap_or(f64::NAN)).collect()
    };
    let merit = |times: &Vec<f64>| {
        let (rises, falls) = moves(times.iter().copied());
        (times.iter().filter(|time| !time.is_nan()).count(), rises.abs_diff(falls), rises)
    };
    let has_year_first =
        texts.first()?.as_ref().bytes().take_while(u8::is_ascii_digit).count() == 4;
    let readings = if has_year_first { &[true][..] } else { &[false, true] };
    let best = readings.iter().copied().map(read).max_by_key(merit)?;
    (2 * merit(&best).0 > texts.len()).then_some(best)
}

fn moment(text: &str, day_first: bool) -> Option<f64> {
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

/// How often the time rises, and how often it falls.
fn moves(times: impl Iterator<Item = f64>) -> (usize, usize) {
    let (mut rises, mut falls, mut before) = (0, 0, f64::NAN);
    for now in times.filter(|time| !time.is_nan()) {
        rises += usize::from(now > before);
        falls += usize::from(now < before);
        before = now;
    }
    (rises, falls)
}

/// Whether the times of some rows go back so often that all of them must be looked at.
pub fn often_go_back(times: &[f64]) -> bool {
    let (rises, falls) = moves(times.iter().copied());
    3 * falls > rises
}

/// Turns round each sequence whose times only go back. `rows` has the row of each step, and is
/// changed only for [`Order::Turned`]; `lengths` must add up to its own.
pub fn put_in_order(times: &[f64], lengths: &[usize], rows: &mut [usize]) -> Order {
    let starts = crate::table::running_totals(lengths.iter().copied());
    let sequences = || starts.windows(2).map(|bounds| bounds[0]..bounds[1]);
    let counts: Vec<_> =
        sequences().map(|steps| moves(rows[steps].iter().map(|&row| times[row]))).collect();
    let (rises, falls) = counts.iter().fold((0, 0), |sum, own| (sum.0 + own.0, sum.1 + own.1));
    if let Some((steps, _)) = sequences().zip(&counts).find(|(_, own)| own.0 > 0 && own.1 > 0) {
        let dated: Vec<_> =
            rows[steps].iter().copied().filter(|&row| !times[row].is_nan()).collect();
        let first = |test: fn(&f64, &f64) -> bool| {
            dated
                .windows(2)
                .find(|pair| test(&times[pair[1]], &times[pair[0]]))
                .map_or(0, |pair| pair[1])
        };
        return match () {
            () if falls > 3 * rises => Order::Broken(first(f64::gt)),
            () if 3 * falls > rises => Order::Mixed(first(f64::lt)),
            () => Order::Forward,
        };
    }
    sequences()
        .zip(&counts)
        .filter(|(_, own)| own.1 > 0)
        .for_each(|(steps, _)| rows[steps].reverse());
    if falls > 0 { Order::Turned } else { Order::Forward }
}
