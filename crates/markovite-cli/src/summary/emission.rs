//! An emission's arrays as tables, by their form and whatever the family.

use markovite::{Dynamics, Emission, Hmm, KeyForm, LabelledArray};

use super::{Section, WIDEST, distributions, resolved, rounded};

pub(super) fn sections(model: &Hmm) -> Vec<Section> {
    let (arrays, states) = (model.emission_arrays(), model.emitter_names());
    let mut sections = Vec::new();
    for part in arrays.chunk_by(|a, b| a.columns == b.columns) {
        let first = sections.len();
        if part
            .iter()
            .all(|array| array.axes.is_empty() || matches!(array.key.form, KeyForm::Table(_)))
            && part.len() > 1
        {
            sections.push(side_by_side(model, part, &states));
            continue;
        }
        for array in part {
            sections.extend(of_array(array, part));
        }
        if matches!(model.emission(), Emission::Product(_)) {
            let heading = format!("{} ({}): ", part[0].columns.join(", "), part[0].family);
            sections[first..].iter_mut().for_each(|section| section.title.insert_str(0, &heading));
        }
    }
    sections
}

/// The parameters of a family of one column, as one table.
fn side_by_side(model: &Hmm, part: &[LabelledArray], states: &[String]) -> Section {
    let (settings, tables): (Vec<_>, Vec<_>) = part.iter().partition(|array| array.axes.is_empty());
    let (columns, mut title) = (&part[0].columns, part[0].family.clone());
    for setting in settings.iter().filter(|array| ["trials", "exposure"].contains(&array.key.name))
    {
        title += &match columns.get(1) {
            Some(column) => format!(", {} from {column}", setting.key.name),
            None => format!(", {} {}", setting.key.name, setting.values[0]),
        };
    }
    let is_hamiltons = matches!(model.form().dynamics, Dynamics::SwitchingMean(_));
    let headings = tables.iter().flat_map(|array| match &array.axes[1][..] {
        _ if is_hamiltons && array.key.name == "intercepts" => vec!["means".to_owned()],
        [own] if *own == columns[0] => vec![array.key.name.to_owned()],
        others => others.iter().map(|other| format!("{}: {other}", array.key.name)).collect(),
    });
    // A shape and a scale say little to the eye.
    let has = |key: &str| tables.iter().any(|array| array.key.name == key);
    let needs_mean = columns.len() == 1 && ["shapes", "log_means", "alphas"].into_iter().any(has);
    let column = model.column_names().iter().position(|name| *name == columns[0]);
    let column = column.filter(|_| needs_mean);
    let mean =
        |state, column| model.emission().mean(state, column, &vec![0.0; model.emission().width()]);
    let headings = headings.chain(column.map(|_| "(mean)".to_owned()));
    let row = |state: usize| {
        let cells = tables
            .iter()
            .flat_map(|array| &array.values[state * array.axes[1].len()..][..array.axes[1].len()]);
        cells.copied().chain(column.map(|column| mean(state, column))).map(rounded).collect()
    };
    Section::new(
        format!("{} ({title})", columns[0]),
        headings,
        states.iter().zip((0..states.len()).map(row)),
    )
}

fn of_array(array: &LabelledArray, part: &[LabelledArray]) -> Vec<Section> {
    let (title, columns) = (array.key.title, &array.columns);
    let means = part.iter().find(|other| matches!(other.key.form, KeyForm::Table(_)));
    let table = |title: &str, cell: &dyn Fn(usize, usize) -> String| {
        let rows = &means.unwrap_or(array).axes[0];
        let cells =
            (0..rows.len()).map(|row| (0..columns.len()).map(|column| cell(row, column)).collect());
        Section::new(title, columns, rows.iter().zip(cells))
    };
    match array.key.form {
        KeyForm::Names | KeyForm::Parts | KeyForm::Setting | KeyForm::Settings => Vec::new(),
        KeyForm::Distributions(_) => {
            vec![distributions(title, &array.axes[0], &array.axes[1], &array.values)]
        }
        KeyForm::Table(_) => vec![table(title, &|row, column| {
            let value = array.values[row * columns.len() + column];
            resolved(
                value,
                part.iter().find_map(|spread| deviation(spread, row, column)).unwrap_or(value),
            )
        })],
        KeyForm::Variances | KeyForm::Covariances | KeyForm::SharedCovariance => {
            let cell = |row, column| deviation(array, row, column).map_or(String::new(), rounded);
            [table("Standard deviations", &cell)].into_iter().chain(correlations(array)).collect()
        }
    }
}

/// The standard deviation that `array` gives a row and a column, if it is a spread.
fn deviation(array: &LabelledArray, row: usize, column: usize) -> Option<f64> {
    let width = array.columns.len();
    let at = match (array.key.form, array.axes.len()) {
        (KeyForm::Variances, 1) => row,
        (KeyForm::Variances, _) => row * width + column,
        (KeyForm::Covariances, _) => (row * width + column) * width + column,
        (KeyForm::SharedCovariance, _) => column * width + column,
        _ => return None,
    };
    Some(array.values[at].sqrt())
}

fn correlations(array: &LabelledArray) -> Vec<Section> {
    let (columns, width) = (&array.columns, array.columns.len());
    let section = |name: &str, matrix: &[f64]| {
        let deviation = |i: usize| matrix[i * width + i].sqrt();
        let cell = |i: usize, j: usize| {
            format!("{:.3}", matrix[i * width + j] / deviation(i) / deviation(j))
        };
        let rows = (0..width).map(|i| (0..width).map(|j| cell(i, j)).collect());
        Section::new(format!("Correlations in {name}"), columns, columns.iter().zip(rows))
    };
    match array.key.form {
        _ if width == 1 || width > WIDEST => vec![],
        KeyForm::SharedCovariance => vec![section("every state", &array.values)],
        KeyForm::Covariances => array.axes[0]
            .iter()
            .zip(array.values.chunks(width * width))
            .map(|(s, m)| section(s, m))
            .collect(),
        _ => vec![],
    }
}
