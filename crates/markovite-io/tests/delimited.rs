//! Delimited text, as people really save it.

mod common;

use std::io::Write;

use common::{assert_refused, table, table_with};
use markovite::Engine;
use markovite_io::{Decimal, ReadOptions, Result};

const CLEAN: &str = "date,x\n2024-01-01,1.5\n2024-01-02,-1234.25\n2024-01-03,3\n";
const VALUES: [f64; 3] = [1.5, -1234.25, 3.0];

fn column(name: &str, bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Vec<f64>> {
    let table = table_with("t.csv", bytes, options)?;
    Ok(table.numbers(&[table.column(name)?])?.to_vec())
}

fn x(bytes: impl AsRef<[u8]>) -> Result<Vec<f64>> {
    column("x", bytes, &ReadOptions::default())
}

#[test]
fn every_dialect_gives_the_clean_result() {
    let european = CLEAN.replace(',', ";").replace('.', ",");
    let variants = [
        CLEAN.into(),
        CLEAN.trim_end().into(),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', "   "),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n \n,\n"),
        CLEAN.replace("date,x", " Date , X "),
        CLEAN.replace("-1234.25", "\"-1,234.25\""),
        CLEAN.replace("-1234.25", "\u{2212}1.23425E+03"),
        CLEAN.replace("date,x", "\"da\"\"te\n,\", \"x\""),
        CLEAN.replace("date,x", ",x"),
        CLEAN.replace("date,x", "# date,x"),
        CLEAN.replace("date,x", "\"x\"").replace(',', " "),
        european.clone(),
        european.replace("1234", "1.234"),
        european.replace("1234", "1\u{a0}234"),
        european.replace(';', "\t"),
        european.replace(';', " "),
        format!("\u{feff}{CLEAN}"),
        format!("Flow of the river\n{}", CLEAN.replace(',', " ")),
        format!("sep=;\n{european}"),
        format!("River flow\n{CLEAN}"),
        format!("River flow,\n,\n{CLEAN}"),
        format!("River flow, by day\n{CLEAN}"),
        format!("Source,Survey\nExported,2024-05-01\n\n{CLEAN}"),
        format!("# one, two\n# three\n{CLEAN}"),
        "x\n1.5\n-1234.25\n3\n".into(),
        "x\n1,5\n-1234,25\n3\n".into(),
        "River flow\nx\n1.5\n-1234.25\n3\n".into(),
        "# t x\n1 1.5\n2 -1234.25\n3 3\n".into(),
    ];
    for text in variants {
        assert_eq!(x(&text).map_err(|error| error.to_string()), Ok(VALUES.into()), "{text:?}");
    }
}

#[test]
fn a_table_without_a_header_keeps_its_first_row() {
    let options = ReadOptions::default();
    assert_eq!(column("2", CLEAN.replace("date,x\n", ""), &options).unwrap(), VALUES);
    assert_eq!(column("2", CLEAN.replace("date,x\n", "Flow\n\n"), &options).unwrap(), VALUES);
    assert_eq!(column("1", "0\n1\n2\n", &options).unwrap(), [0.0, 1.0, 2.0]);
    assert_eq!(column("1", "NA\n1\n2\n", &options).unwrap().len(), 3);
    assert_eq!(table("t.csv", "rain\nsun\nrain\n").rows().unwrap(), 3);
    assert_eq!(
        table("t.csv", "sky\nlight rain\nlight rain\n").labels(0).unwrap().names,
        ["light rain"]
    );
    // What pandas writes for a bare array.
    assert_eq!(column("0", ",0\n0,1.5\n1,2.5\n", &options).unwrap(), [1.5, 2.5]);
    assert_eq!(column("1", "0,1\n0.0,1.5\n1.0,2.5\n", &options).unwrap(), [1.5, 2.5]);
}

#[test]
fn missing_values_are_nan() {
    let values = x("t,x\n1,NA\n2,\n3,null\n4,NaN\n5,#N/A\n6,7\n").unwrap();
    assert_eq!(
        values.iter().map(|value| value.is_nan()).collect::<Vec<_>>(),
        [true, true, true, true, true, false]
    );
    assert!(x("x\n1\n\"\"\n2\n").unwrap()[1].is_nan());
}

#[test]
fn what_is_in_doubt_is_refused_with_its_place_and_option() {
    assert_refused(x("t\tx\n1\t1,234\n2\t987\n"), &["line 2", "column \"x\"", "--decimal"]);
    assert_refused(x("t\tx\n1\t963\n2\t1.120\n"), &["line 3", "--decimal"]);
    assert_eq!(x("t\tx\n1\t2\n2\t1.125\n").unwrap(), [2.0, 1.125]);
    assert_refused(x("t;x\n1;963\n2;1.120\n"), &["line 3", "--decimal"]);
    assert_refused(x(CLEAN.replace("1.5", "about 2")), &["line 2", "\"about 2\" is not a number"]);
    assert_refused(x(CLEAN.replace("x\n", "x\nday,kg\n")), &["line 2", "--skip-lines"]);
    assert_refused(x("x,y\n,(kg)\nrain,1\nsun,2\nrain,3\n"), &["line 2", "--skip-lines 2"]);
    assert_refused(x(format!("{CLEAN}Total,-1229.75\n")), &["line 5", "--skip-lines 5"]);
    assert_refused(x(format!("{CLEAN}2024-01-04\n")), &["line 5", "1 field"]);
    assert_refused(x(CLEAN.replace("1234", "1,234")), &["line 3", "3 fields"]);
    assert_refused(x(CLEAN.replace("1.5", "\"1.5")), &["line 2", "quote"]);
    assert_refused(x("t,x\n1,1,5\n2,2,5\n"), &["line 2", "3 fields"]);
    assert_refused(x("x,y\n1,5,1,5\n2,5,2,5\n"), &["line 2", "4 fields"]);
    assert_refused(x("x,x\n1,2\n3,4\n"), &["both called"]);
    assert_refused(x(" \n"), &["empty"]);
    assert_refused(column("data", CLEAN, &ReadOptions::default()), &["did you mean \"date\"?"]);
    assert_refused(x(vec!["1"; 100_002].join(",")), &["limit"]);

    let comma = ReadOptions { decimal: Some(Decimal::Comma), ..Default::default() };
    assert_eq!(column("x", "t;x\n1;963\n2;1.120\n", &comma).unwrap(), [963.0, 1120.0]);
    let skipping = ReadOptions { skip_lines: vec![5..=5], ..Default::default() };
    assert_eq!(column("x", format!("{CLEAN}Total,0\n"), &skipping).unwrap(), VALUES);
}

#[test]
fn encodings_come_from_a_mark_or_the_option() {
    let utf16: Vec<_> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(x(&utf16).unwrap(), VALUES);
    assert_refused(x(&utf16[2..]), &["--encoding"]);
    let latin = b"caf\xe9,x\na,1\nb,2\n";
    assert_refused(x(latin), &["line 1", "--encoding"]);
    let options = ReadOptions { encoding: Some("latin-1".into()), ..Default::default() };
    assert_eq!(table_with("t.csv", latin, &options).unwrap().names(), ["café", "x"]);
}

#[test]
fn compressed_files_are_read_to_their_end() {
    let gzip = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    let members = [gzip(&CLEAN[..20]), gzip(&CLEAN[20..]), gzip("")].concat();
    assert_eq!(x(&members).unwrap(), VALUES);
    assert_eq!(x(zstd::encode_all(CLEAN.as_bytes(), 0).unwrap()).unwrap(), VALUES);
    assert_refused(x(&members[..30]), &["cut short"]);
}

#[test]
fn blocks_join_up_around_quoted_line_ends_and_empty_rows() {
    const ROWS: usize = 60_000;
    let note = |row: usize| ["\"a\n,1\n\"\"b\"\"\"", "5\" pipe", "\"\""][row % 3];
    let row =
        |row: usize| format!("{},{row}\n{}", note(row), if row % 1000 == 999 { "\n" } else { "" });
    let text = "note,x\n".to_owned() + &(0..ROWS).map(row).collect::<String>();
    for threads in [1, 3] {
        let options =
            ReadOptions { engine: Engine::default().with_threads(threads), ..Default::default() };
        assert!(
            column("x", &text, &options).unwrap().into_iter().eq((0..ROWS).map(|row| row as f64))
        );
        let line = format!("line {}", text.lines().count() + 1);
        assert_refused(column("x", format!("{text}a,b\n"), &options), &[&line]);
    }
    assert_eq!(table("t.csv", &text).labels(0).unwrap().names, ["a\n,1\n\"b\"", "5\" pipe", ""]);
}

#[test]
fn a_large_file_is_read_and_left_as_it_was() {
    let row = format!("{},2\r", "a".repeat(1000));
    let text = format!("\u{feff}note,x\r{}", row.repeat(17_000));
    let file = tempfile::NamedTempFile::with_suffix(".csv").unwrap();
    std::fs::write(&file, &text).unwrap();
    let table = markovite_io::Table::open(&file, &ReadOptions::default()).unwrap();
    assert_eq!(table.numbers(&[1]).unwrap().iter().sum::<f64>(), 34_000.0);
    assert!(std::fs::read_to_string(&file).unwrap() == text);
}
