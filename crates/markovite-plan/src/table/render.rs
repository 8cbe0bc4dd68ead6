//! A triangle table for people, and for programs.

use serde_json::{Value, json};

use super::{Entry, TriangleTable};
use crate::Task;

/// A plan with more steps than this never fits a terminal as a grid.
const MAX_GRID_STEPS: usize = 24;

impl TriangleTable {
    /// The literals of all kernels as PDDL, sorted; and for each kernel, the places of its own.
    pub fn kernel_names(&self, task: &Task) -> (Vec<String>, Vec<Vec<u32>>) {
        let marked = self.entries.iter().filter(|entry| !entry.marks.is_empty());
        let mut named: Vec<_> = marked.map(|entry| (entry.claim.name(task), entry)).collect();
        named.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let mut kernels = vec![Vec::new(); self.steps.len() + 1];
        for (place, (_, entry)) in (0..).zip(&named) {
            entry.kernels().for_each(|number| kernels[number - 1].push(place));
        }
        (named.into_iter().map(|(name, _)| name).collect(), kernels)
    }

    /// The object `{"steps", "entries", "kernels"}`.
    pub fn to_json(&self, task: &Task) -> Value {
        let entry = |entry: &Entry| {
            json!({
                "literal": entry.claim.name(task),
                "column": entry.column,
                "first_row": entry.column + 1,
                "last_row": entry.last_row,
                "marked_rows": entry.marks,
            })
        };
        let (names, kernels) = self.kernel_names(task);
        let named = |places: &Vec<u32>| places.iter().map(|&at| &*names[at as usize]).collect();
        let mut table = json!({
            "steps": self.steps.iter().map(|step| task.step_name(step)).collect::<Vec<_>>(),
            "entries": self.entries.iter().map(entry).collect::<Vec<_>>(),
        });
        table["kernels"] = kernels.iter().map::<Value, _>(named).collect();
        table
    }

    /// The table and its kernels as text: a grid if that fits in `width` characters, else a list.
    pub fn to_text(&self, task: &Task, width: usize) -> String {
        let mut lines = self.grid(task, width).unwrap_or_else(|| self.listing(task, width));
        lines.extend([
            String::new(),
            "Kernels: what must hold for the steps from here on to reach the goal".to_owned(),
        ]);
        let (names, kernels) = self.kernel_names(task);
        for (row, places) in self.rows().zip(kernels) {
            lines.push(self.title(task, row));
            lines.extend(wrap("    ", places.iter().map(|&at| &names[at as usize]), width));
        }
        lines.iter().flat_map(|line| [line.trim_end(), "\n"]).collect()
    }

    fn rows(&self) -> std::ops::RangeInclusive<usize> {
        1..=self.steps.len() + 1
    }

    fn title(&self, task: &Task, row: usize) -> String {
        format!(
            "{row} {}",
            self.steps.get(row - 1).map_or_else(|| "goal".to_owned(), |step| task.step_name(step))
        )
    }

    fn grid(&self, task: &Task, width: usize) -> Option<Vec<String>> {
        if self.steps.len() > MAX_GRID_STEPS {
            return None;
        }
        let mut cells: Vec<Vec<Vec<String>>> =
            self.rows().map(|row| vec![Vec::new(); row]).collect();
        let mut widths = vec![2; cells.len()];
        for entry in &self.entries {
            let name = entry.claim.name(task);
            widths[entry.column] = widths[entry.column].max(name.chars().count() + 1);
            for row in entry.column + 1..=entry.last_row {
                let mark = if entry.marks.contains(&row) { '*' } else { ' ' };
                cells[row - 1][entry.column].push(format!("{mark}{name}"));
            }
        }
        let rule = |columns: usize| {
            widths
                .iter()
                .take(columns)
                .map(|&width| format!("+{}", "-".repeat(width)))
                .collect::<String>()
                + "+"
        };
        let numbers =
            widths.iter().enumerate().map(|(column, width)| format!(" {column:^width$}")).collect();
        let mut lines =
            vec!["Triangle table (* marks what the row's step needs)".to_owned(), numbers, rule(1)];
        for (row, cells) in self.rows().zip(&cells) {
            for line in 0..cells.iter().map(Vec::len).fold(1, usize::max) {
                let padded = cells.iter().zip(&widths).map(|(cell, &width)| {
                    format!("|{:width$}", cell.get(line).map_or("", String::as_str))
                });
                let title = if line == 0 { self.title(task, row) } else { String::new() };
                lines.push(format!("{}| {title}", padded.collect::<String>()));
            }
            lines.push(rule(row + 1));
        }
        lines.iter().all(|line| line.chars().count() <= width).then_some(lines)
    }

    fn listing(&self, task: &Task, width: usize) -> Vec<String> {
        let mut marked: Vec<Vec<&Entry>> = vec![Vec::new(); self.steps.len() + 1];
        for entry in &self.entries {
            entry.marks.iter().for_each(|&row| marked[row - 1].push(entry));
        }
        let mut lines =
            vec!["Triangle table by rows: what each step needs, and from which column".to_owned()];
        for (row, entries) in self.rows().zip(marked) {
            lines.push(self.title(task, row));
            for cell in entries.chunk_by(|a, b| a.column == b.column) {
                let names = cell.iter().map(|entry| format!("*{}", entry.claim.name(task)));
                lines.extend(wrap(&format!("    from {}: ", cell[0].column), names, width));
            }
        }
        lines
    }
}

/// Fills lines with whole `items`, indenting later lines as far as the first one's `prefix`.
fn wrap(
    prefix: &str,
    items: impl IntoIterator<Item = impl AsRef<str>>,
    width: usize,
) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = prefix.to_owned();
    for item in items {
        let item = item.as_ref();
        if line.len() > prefix.len() && line.len() + item.len() > width {
            lines.push(std::mem::replace(&mut line, " ".repeat(prefix.len())));
        }
        line.extend([item, " "]);
    }
    lines.push(line);
    lines
}
