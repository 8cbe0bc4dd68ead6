//! FASTA, symbol text, CoNLL-U, NumPy and Parquet.

mod common;

use common::{assert_refused, for_symbols, sequences, table, table_with};
use markovite_io::{Observations, Selection, Table};

const BASES: [&str; 4] = ["A", "C", "G", "T"];
const BALLS: [&str; 3] = ["R", "G", "B"];

fn learnt(name: &str, bytes: impl AsRef<[u8]>) -> Observations {
    Observations::for_fit(vec![table(name, bytes)], &Selection::default(), None).unwrap()
}

#[test]
fn fasta_has_records_lower_case_and_unknown_bases() {
    let text = ">one first\r\nACgt\r\nNn\r\n\r\n>empty\n>two\nT R\nA";
    let observations = for_symbols("-", text, &BASES).unwrap();
    assert_eq!(sequences(&observations), [vec![0., 1., 2., 3., -1., -1.], vec![3., -1., 0.]]);
    assert_eq!(observations.sequence_names().unwrap()[0].1, ["one", "two"]);
    assert_eq!(learnt("-", ">a\nacgtNNACGT\n").symbols().unwrap(), BASES);
    assert_eq!(learnt("-", ">a\nMKNX\n").symbols().unwrap(), ["K", "M", "N"]);
    let wrong = ">a\nACGT\nACGT\n>b\nACGT\nACGT\nAC!T\n";
    assert_refused(for_symbols("g.fa", wrong, &BASES), &["g.fa, line 7, column 3", "\"!\""]);
}

#[test]
fn symbols_may_be_letters_words_or_a_column() {
    for text in [
        "RRGB",
        "R R G B\n",
        "R,R,G,B\n",
        "R\nR\nG\nB\n",
        "ball\nR\nR\nG\nB\n",
        "1 R\n2 R\n3 G\n4 B",
    ] {
        assert_eq!(
            sequences(&for_symbols("-", text, &BALLS).unwrap()),
            [[0., 0., 1., 2.]],
            "{text:?}"
        );
    }
    assert_eq!(
        sequences(&for_symbols("-", "RRG\n\nBG\n", &BALLS).unwrap()),
        [&[0., 0., 1.][..], &[2., 1.]]
    );
    assert_refused(for_symbols("-", "RRXG", &BALLS), &["line 1, column 3", "no symbol \"X\""]);
    assert_refused(for_symbols("-", "sun rian", &["rain", "sun"]), &["did you mean \"rain\"?"]);
    assert_eq!(sequences(&learnt("-", "sun rain sun\nrain sun\n")), [&[1., 0., 1.][..], &[0., 1.]]);
    assert_eq!(learnt("-", "RRGBRG\nGGBR\n").sequences().len(), 2);
}

#[test]
fn conllu_skips_ranges_and_empty_nodes() {
    let word = |id: &str, form: &str| format!("{id}\t{form}\t_\tX\t_\t_\t_\t_\t_\t_\n");
    let first = [word("1-2", "ab"), word("1", "#a"), word("2", "null"), word("2.1", "c")].concat();
    let observations = learnt("-", format!("# sent_id = s1\n{first}\n{}", word("1", "\"")));
    assert_eq!(observations.symbols().unwrap(), ["\"", "#a", "null"]);
    assert_eq!(sequences(&observations), [&[1., 2.][..], &[0.]]);
    assert_eq!(observations.sequence_names().unwrap()[0].1, ["s1", "2"]);
}

fn npy(kind: &str, fortran: &str, shape: &str, bytes: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{kind}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), bytes]
        .concat()
}

#[test]
fn npy_has_either_order_and_either_endianness() {
    let floats = [1.5f64, 2., 3., 4., 5., 6.].map(f64::to_le_bytes).concat();
    let shorts = [1i16, 3, 5, 2, 4, -6].map(i16::to_be_bytes).concat();
    let read = |file: Vec<u8>| sequences(&learnt("a.npy", file));
    assert_eq!(read(npy("<f8", "False", "(6,)", &floats)), [[1.5, 2., 3., 4., 5., 6.]]);
    assert_eq!(read(npy(">i2", "True", "(3, 2)", &shorts)), [[1., 2., 3., 4., 5., -6.]]);
    assert_eq!(read(npy("<f8", "True", "(2, 3, 1)", &floats)), [[1.5, 3., 5.], [2., 4., 6.]]);
    let open = |file: Vec<u8>| table_with("a.npy", file, &Default::default());
    assert_refused(open(npy("<f8", "False", "(99999999999, 9)", &floats)), &["cut short"]);
    assert_refused(open(npy("|O", "False", "(6,)", &floats)), &["|O"]);
}

#[test]
fn parquet_keeps_its_types_and_nulls() {
    for file in [&include_bytes!("data/snappy.parquet")[..], include_bytes!("data/zstd.parquet")] {
        let table = table("-", file);
        let texts = |name| {
            let labels = table.labels(table.column(name).unwrap()).unwrap();
            [0, 1, 2].map(|row| labels.get(row).to_owned())
        };
        assert_eq!(texts("day"), ["1969-12-31", "2024-02-29", ""]);
        assert_eq!(texts("at")[1], "2024-01-31T09:30:01Z");
        assert_eq!(texts("id"), ["9007199254740993", "", "-4"]);
        assert_eq!(texts("x"), ["1.5", "", "-3.25"]);
        assert_eq!(texts("price"), ["1.25", "-0.5", ""]);
        assert_eq!(texts("ball"), ["R", "", "G"]);
        assert!(table.notes()[0].contains("list"));
        assert_refused(table.numbers(&[5]), &["row 1, column \"ball\""]);
        assert_refused(table_with("t", &file[..file.len() / 2], &Default::default()), &["Parquet"]);
    }
}

#[test]
fn damaged_parquet_never_panics() {
    let whole = include_bytes!("data/snappy.parquet");
    let refused = |at: &usize| {
        let mut file = whole.to_vec();
        file[*at] ^= 0x5a;
        let read =
            |table: Table| (0..table.names().len()).try_for_each(|at| table.labels(at).map(drop));
        table_with("t", file, &Default::default()).and_then(read).is_err()
    };
    assert!((4..whole.len()).filter(refused).count() > 100);
}

#[test]
fn titles_above_tagged_words_are_not_words() {
    let words = "The\tDET\ndog\tNOUN\n\nIt\tPRON\nran\tVERB\n\n".repeat(3);
    for top in ["My corpus, part 1\n\n", "Corpus\t\nExported:\ttoday\n\t\nword\ttag\n"] {
        let table = table("a.tsv", format!("{top}{words}"));
        assert_eq!(
            table.labels(table.column("word").unwrap()).unwrap().names,
            ["The", "dog", "It", "ran"]
        );
        assert!(table.notes()[0].ends_with("the words start here"));
    }
    assert_eq!(table("a.tsv", format!("\"word\"\t\"tag\"\n{words}")).rows().unwrap(), 12);
    let swapped = table_with("a.tsv", format!("tag\tword\n{words}"), &Default::default());
    assert_refused(swapped, &["line 1", "swap"]);
}
