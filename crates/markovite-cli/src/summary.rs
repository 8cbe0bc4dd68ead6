//! A model's parameters as small tables of rounded numbers, for the terminal and for the report.

mod chain;
mod emission;

pub use chain::transitions_title;
use markovite::Hmm;

/// A matrix with more columns than this gives way to each row's largest entries.
const WIDEST: usize = 12;
const LARGEST_SHOWN: usize = 5;

/// A table whose first row is its header, and whose first column names its rows.
pub struct Section {
    pub title: String,
    pub rows: Vec<Vec<String>>,
}

impl Section {
    pub fn new<'a>(
        title: impl Into<String>,
        columns: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = (&'a String, Vec<String>)>,
    ) -> Self {
        let header =
            [String::new()].into_iter().chain(columns.into_iter().map(Into::into)).collect();
        let rows = rows.into_iter().map(|(name, cells)| [vec![name.clone()], cells].concat());
        Self { title: title.into(), rows: [header].into_iter().chain(rows).collect() }
    }

    pub fn text(&self) -> String {
        let visible = |cell: &String| -> String {
            let escape =
                |c: char| if c.is_control() { c.escape_debug().collect() } else { c.to_string() };
            cell.chars().map(escape).collect()
        };
        let rows: Vec<Vec<_>> =
            self.rows.iter().map(|row| row.iter().map(visible).collect()).collect();
        let width = |at| {
            rows.iter().filter_map(|row| row.get(at)).map(|c: &String| c.chars().count()).max()
        };
        let widths: Vec<_> = (0..).map_while(width).collect();
        let mut text = visible(&self.title) + "\n";
        for row in &rows {
            let pad = |(at, (cell, &width)): (usize, (&String, &usize))| match at {
                0 => format!("  {cell:<width$}"),
                _ => format!("  {cell:>width$}"),
            };
            text += row.iter().zip(&widths).enumerate().map(pad).collect::<String>().trim_end();
            text += "\n";
        }
        text
    }
}

/// `count` and its noun.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn headline(model: &Hmm) -> String {
    let (states, family) =
        (counted(model.states(), "state"), model.emission().kind().names().replace(',', ", "));
    let form = if model.is_plain() { String::new() } else { format!(", {}", model.form().kind()) };
    format!("Hidden Markov model: {states}, {family} emissions{form}")
}

/// What `markovite show` prints.
pub fn text(model: &Hmm) -> String {
    let sections = sections(model).into_iter().map(|section| section.text());
    [headline(model) + "\n"].into_iter().chain(sections).collect::<Vec<_>>().join("\n")
}

pub fn sections(model: &Hmm) -> Vec<Section> {
    let mut sections = chain::sections(model);
    sections.extend(emission::sections(model));
    sections
}

fn distributions(title: &str, states: &[String], outcomes: &[String], matrix: &[f64]) -> Section {
    let rows = matrix.chunks(outcomes.len());
    if outcomes.len() <= WIDEST {
        let rows = rows.map(|row| row.iter().copied().map(probability).collect());
        return Section::new(title, outcomes, states.iter().zip(rows));
    }
    let largest = |row: &[f64]| {
        let mut order: Vec<_> = (0..row.len()).filter(|&at| row[at] > 0.0).collect();
        order.sort_by(|&a, &b| row[b].total_cmp(&row[a]));
        let cell = |&at: &usize| format!("{} {}", outcomes[at], probability(row[at]));
        order.iter().take(LARGEST_SHOWN).map(cell).collect()
    };
    let title = format!("{title} (the {LARGEST_SHOWN} likeliest of {})", outcomes.len());
    Section::new(
        title,
        (1..=LARGEST_SHOWN).map(|rank| rank.to_string()),
        states.iter().zip(rows.map(largest)),
    )
}

/// Four decimals, or as many more as it takes to give two digits of its distance from 0 or 1.
pub fn probability(value: f64) -> String {
    match value {
        0.0 | 1.0 => value.to_string(),
        ..0.000001 => format!("{value:.1e}"),
        ..1.0 => {
            format!(
                "{value:.*}",
                (1.0 - value.min(1.0 - value).log10().floor()).clamp(4.0, 8.0) as usize
            )
        }
        _ => format!("{value:.4}"),
    }
}

/// Four significant digits, or all of those before the point.
pub fn rounded(value: f64) -> String {
    resolved(value, value)
}

/// `value` with four significant digits, or more if it takes them to resolve `scale`.
pub fn resolved(value: f64, scale: f64) -> String {
    let magnitude = |x: f64| x.abs().log10().floor();
    let decimals = (3.0 - magnitude(value)).max(1.0 - magnitude(scale));
    match magnitude(value) {
        _ if value == 0.0 => "0".into(),
        -5.0..12.0 => format!("{value:.*}", decimals.clamp(0.0, 15.0) as usize),
        size => format!("{value:.*e}", (decimals + size).clamp(3.0, 15.0) as usize),
    }
}
