//! What each column holds, judged from its name and a sample of its rows.

use std::collections::HashSet;

use super::{Selection, dates, time};
use crate::names::folded;
use crate::table::number::{are_measurements, is_missing, is_number, parse};
use crate::{Format, Result, Table};

const SAMPLE_CELLS: usize = 200_000;
const SAMPLE_ROWS: usize = 500;
const FIRST_COLUMNS: usize = 16;

/// Words that make a column a time or a place, whatever it holds...
const TIMES: &str = "date datetime timestamp year month quarter index idx position pos start end \
    chromstart chromend unnamed: datum jahr fecha";
/// ...and those that do so only if it rises: a `time` or a `step` can be a measurement too.
const TIMES_IF_RISING: &str =
    "time t step trial frame epoch period week day hour minute second no row";
const IDENTIFIERS: &str = "id uuid sequence seq series subject participant session track chrom chr \
    chromosome contig file";
const ANSWERS: [&str; 4] = ["state", "label", "regime", "input state"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Numbers that can be modelled.
    Measurement,
    /// Text that can be modelled.
    Symbol,
    /// A date, a time or a counter.
    Time,
    /// It may tell sequences apart.
    Identifier,
    /// Empty, constant, free text, or the states themselves.
    Other,
}

pub(super) struct Profile {
    pub role: Role,
    /// The values in the sample, but for missing ones.
    pub values: Vec<String>,
}

impl Profile {
    /// Whether the values come in several runs of equal ones.
    pub fn has_runs(&self) -> bool {
        let runs = self.values.chunk_by(|a, b| a == b).count();
        runs > 1 && 2 * runs <= self.values.len()
    }

    /// The values as numbers that rise with the time, if they are the dates of a column of this name.
    pub fn dates(&self, name: &str, selection: &Selection) -> Option<Vec<f64>> {
        (selection.time.is_some() || !self.is_numeric() || dates::is_name_of_dates(name))
            .then_some(())?;
        let format = selection.time_format.as_deref();
        dates::best_reading(dates::Lead::possible(self.values.first()?), |lead| {
            Some(self.values.iter().map(|text| time::rank(text, format, lead)).collect())
        })
    }

    /// Whether the `times` of the same rows often repeat, but never with one of these values.
    pub fn tells_apart(&self, times: &Self) -> bool {
        let (rows, pairs) = (self.values.len(), self.values.iter().zip(&times.values));
        matches!(self.role, Role::Identifier | Role::Symbol)
            && rows == times.values.len()
            && 3 * times.values.iter().collect::<HashSet<_>>().len() < 2 * rows
            && pairs.collect::<HashSet<_>>().len() == rows
    }

    pub fn is_numeric(&self) -> bool {
        2 * self.values.iter().filter(|value| is_number(value)).count() > self.values.len()
    }
}

/// If the `needed` columns are known, those of a wide table that cannot be times or keys are skipped.
pub(super) fn profiles(table: &Table, needed: Option<&[usize]>) -> Result<Vec<Profile>> {
    let (width, is_needed) =
        (table.names().len(), HashSet::<_>::from_iter(needed.unwrap_or_default()));
    let is_telling = |word: &String| {
        [TIMES, TIMES_IF_RISING, IDENTIFIERS]
            .iter()
            .any(|list| list.split_whitespace().any(|own| own == word))
    };
    let is_wanted = |column: &usize| {
        needed.is_none()
            || *column < FIRST_COLUMNS
            || is_needed.contains(column)
            || words(&table.names()[*column]).iter().any(is_telling)
    };
    let (wanted, mut columns) =
        (Vec::from_iter((0..width).filter(is_wanted)), vec![Vec::new(); width]);
    // An array's columns have no names and hold only numbers, so a few values tell all.
    let enough = if table.format == Format::Npy { 4 } else { usize::MAX };
    let most = SAMPLE_ROWS.min(SAMPLE_CELLS / wanted.len()).max(10);
    let whole = table.each_sampled_row(most, &wanted, |row| {
        for &column in &wanted {
            let text = (columns[column].len() < enough).then(|| row.cell(column).text());
            columns[column]
                .extend(text.filter(|text| !is_missing(text)).map(|text| text.into_owned()));
        }
    })?;
    let profile = |(column, values)| {
        let mut profile = Profile { role: Role::Other, values };
        profile.role = role(table, column, &profile, whole);
        profile
    };
    let derived =
        table.derived.iter().map(|_| Profile { role: Role::Other, values: vec!["0.5".into()] });
    Ok(columns.into_iter().enumerate().map(profile).chain(derived).collect())
}

/// The words of a name: `subjectID` and `subject.id` both end in `id`.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if "#.-()[]".contains(letter) { ' ' } else { letter });
    }
    folded(&spaced).split(' ').map(str::to_owned).collect()
}

fn role(table: &Table, column: usize, profile: &Profile, whole: bool) -> Role {
    let (name, values) = (&table.names()[column], &profile.values);
    let words = words(name);
    let among = |list: &str, word: &String| list.split_whitespace().any(|entry| entry == word);
    // "per year" and "price index" are measurements; "start date" and "user id" are not.
    let last = &words[words.len() - 1];
    let named = |list| {
        let settles = ["id", "date", "timestamp"].contains(&&**last);
        among(list, last) && (words.len() == 1 || settles)
    };
    let distinct = values.iter().collect::<HashSet<_>>().len();
    if values.is_empty() || ANSWERS.contains(&&*folded(name)) {
        return Role::Other;
    }
    if named(IDENTIFIERS) {
        return Role::Identifier;
    }
    if named(TIMES) || name.is_empty() {
        return Role::Time;
    }
    if table.format == Format::Npy {
        return Role::Measurement;
    }
    if distinct == 1 && whole && values.len() > 1 {
        return Role::Other;
    }
    if !profile.is_numeric() {
        if are_measurements(values) {
            return Role::Other;
        }
        let dated = |text: &&String| {
            let digits = text.bytes().filter(u8::is_ascii_digit).count();
            digits >= 4 && (text.contains(['-', '/', ':', '.', ' ', 'Q']))
        };
        let free = values.len() >= 20 && 10 * distinct > 9 * values.len();
        return match (2 * values.iter().filter(dated).count() > values.len(), free) {
            (true, _) => Role::Time,
            (false, true) => Role::Other,
            (false, false) => Role::Symbol,
        };
    }
    let numbers: Vec<_> =
        values.iter().filter_map(|v| parse(v, table.marks(column)).ok()).collect();
    let timely = words.iter().any(|word| among(TIMES_IF_RISING, word) || among(TIMES, word));
    if counts_up(&numbers, timely) { Role::Time } else { Role::Measurement }
}

/// Whether `numbers` run like a clock or a counter, which may start again for each sequence.
fn counts_up(numbers: &[f64], timely: bool) -> bool {
    let steps: Vec<_> = numbers.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let share = |test: &dyn Fn(f64) -> bool| {
        steps.iter().filter(|&&step| test(step)).count() as f64 / steps.len().max(1) as f64
    };
    let first = steps.first().copied().filter(|&step| step != 0.0);
    let regular = first.map_or(0.0, |first| share(&|step| (step / first - 1.0).abs() < 1e-6));
    if timely {
        return regular >= 0.5 || share(&|step| step >= 0.0) >= 0.9 || share(&|s| s < 0.0) == 1.0;
    }
    let whole = numbers.iter().all(|number| number.fract() == 0.0);
    steps.len() >= 4 && regular >= 0.9 || steps.len() >= 9 && whole && share(&|s| s > 0.0) == 1.0
}
