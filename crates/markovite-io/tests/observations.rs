//! Choosing columns, and dividing rows into sequences.

mod common;

use common::{assert_refused, for_symbols, sequences, table};
use markovite_io::{Observations, Result, Selection};

fn read(texts: &[&str], selection: &Selection) -> Result<Observations> {
    Observations::for_fit(texts.iter().map(|text| table("t.csv", text)).collect(), selection, None)
}

#[test]
fn dates_counters_and_identifiers_are_not_modelled() {
    let rows = |row: &dyn Fn(usize) -> String| (0..30).map(row).collect::<Vec<_>>().join("\n");
    let noise = |row: usize| row * 7 % 11;
    let cases = [
        ("year,x", rows(&|row| format!("{},{}", 1900 + row, noise(row))), "x"),
        (",userID,x", rows(&|row| format!("{row},{},{}", noise(row), noise(row))), "x"),
        ("when,x", rows(&|row| format!("{},{}", 45_000 + row * row, noise(row))), "x"),
        ("when,x", rows(&|row| format!("1/{row}/2024,{}", noise(row))), "x"),
        ("t,step", rows(&|row| format!("{},{}.5", row % 3, noise(row))), "step"),
        ("k,sky,state", rows(&|row| format!("{row},s{},S{}", row % 3, row % 2)), "sky"),
        ("site,x", rows(&|row| format!("s{},{}", row / 10, noise(row))), "x"),
    ];
    for (header, rows, modelled) in cases {
        let observations = read(&[&format!("{header}\n{rows}")], &Selection::default()).unwrap();
        assert_eq!(observations.column_names(), [modelled], "{header}");
    }
    assert_refused(
        read(&["a,b\nx,y\nz,w\n"], &Selection::default()),
        &["\"a\", \"b\"", "--columns"],
    );
}

#[test]
fn interleaved_rows_and_several_files_make_separate_sequences() {
    let selection = Selection { by: vec!["id".into()], ..Default::default() };
    let observations =
        read(&["id,x\nb,1\na,2\nb,3\n", "X;ID\n4;b\n5;c\n6;b\n"], &selection).unwrap();
    assert_eq!(sequences(&observations), [vec![1., 3.], vec![2.], vec![4., 6.], vec![5.]]);
    assert_eq!((0..6).map(observations.steps_by_row()).collect::<Vec<_>>(), [0, 2, 1, 3, 5, 4]);
    assert_eq!(observations.sequence_names().unwrap()[1].1, ["b", "a", "b", "c"]);
    assert_refused(read(&["id,x\na,1\n,2\n"], &selection), &["line 3", "--by"]);
}

#[test]
fn gaps_in_time_start_new_sequences() {
    let split = |times: [&str; 3], gap: &str, format: Option<&str>| {
        let text = format!("time,x\n{},5\n{},1\n{},4\n", times[0], times[1], times[2]);
        let (time, gap, time_format) =
            (Some("time".into()), gap.parse().ok(), format.map(Into::into));
        read(&[&text], &Selection { time, gap, time_format, ..Default::default() })
            .map(|o| sequences(&o))
    };
    let expected = [&[5., 1.][..], &[4.]];
    assert_eq!(split(["0.7", "0.8", "1.0"], "0.1", None).unwrap(), expected);
    assert_eq!(split(["2024-02-28", "2024-02-29", "2024-03-02"], "1d", None).unwrap(), expected);
    let zoned = ["2024-03-31 01:45+01:00", "2024-03-31 03:00+02:00", "2024-03-31T02:00Z"];
    assert_eq!(split(zoned, "30m", None).unwrap(), expected);
    let typed = ["31/01/2024", "01/02/2024", "01/03/2024"];
    assert_refused(split(typed, "2d", None), &["line 2", "--time-format"]);
    assert_eq!(split(typed, "2d", Some("%d/%m/%Y")).unwrap(), expected);
    assert_refused(split(["3", "2", "4"], "1", None), &["line 3", "goes back"]);
}

#[test]
fn a_symbol_has_one_meaning_however_it_is_stored() {
    let text = "t,s\n1,cafe\u{301}\n2,3.0\n3,NA\n4,null\n";
    let observations = for_symbols("t.csv", text, &["café", "3", "NA"]).unwrap();
    assert_eq!(sequences(&observations), [[0., 1., 2., -1.]]);
}

#[test]
fn the_family_suits_the_numbers() {
    let family = |values: &[f64], times: usize| {
        let rows: String = values.repeat(times).iter().map(|value| format!("{value}\n")).collect();
        read(&[&format!("x\n{rows}")], &Selection::default()).unwrap().family().0.name()
    };
    assert_eq!(family(&[1.0, 2.5, 3.0], 9), "gaussian");
    assert_eq!(family(&[1120., 963., 1210., 813., 1370., 995.], 9), "gaussian");
    assert_eq!(family(&[70., 71., 71., 70., 69.], 9), "gaussian");
    assert_eq!(family(&[13., 14., 8., 10., 16., 26., 32., 27., 18.], 9), "poisson");
    assert_eq!(family(&[0., 1., 0., 2., 0., 0., 1., 5., 3., 0.], 2), "poisson");
    assert_eq!(family(&[3., 1., 6., 2., 5., 4.], 9), "categorical");
    assert_eq!(family(&[0., 1., 1.], 2), "categorical");
}

#[test]
fn keys_and_symbols_that_look_alike_are_joined_or_pointed_out() {
    let read = |text: &str| {
        let selection = Selection { by: vec!["id".into()], ..Selection::default() };
        Observations::for_fit(vec![table("d.csv", text)], &selection, None).unwrap()
    };
    let accents = read("id,x\nS\u{fc}d,1.5\nSu\u{308}d,2.5\nNord,0.5\n");
    assert_eq!(sequences(&accents), [vec![1.5, 2.5], vec![0.5]]);
    assert!(accents.notes().is_empty());
    for slip in ["NORD", "Nord.", "\u{ff2e}ord"] {
        let keys = read(&format!("id,x\nNord,1.5\n{slip},2.5\nNord,0.5\n"));
        assert!(keys.notes()[0].contains(&format!("\"Nord\" and {slip:?} are taken to differ")));
    }
    let empty = for_symbols("d.csv", "x\nNA\nNA\n", &["a"]).unwrap();
    assert!(empty.notes().iter().any(|note| note.contains("is missing")));
    let symbols = read("id,x\na,rain\na,sun\na,Rain\na,rain\na,sun\na,sun\n");
    assert!(symbols.notes()[0].contains("\"Rain\" and \"rain\""));
}
