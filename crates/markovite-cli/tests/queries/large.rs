//! Data that goes through temporary files gives the bytes that it gives in memory.

use std::fmt::Write;
use std::fs::File;

use crate::common::{Desk, assert_near};

const SMALL: &str = "--memory 64M";

const ISLANDS: &str = r#"{"format": 1, "states": ["sea", "island"], "start": [0.5, 0.5],
  "transitions": [[0.99, 0.01], [0.02, 0.98]],
  "emission": {"family": "categorical", "symbols": ["A", "C", "G", "T"],
               "probs": [[0.4, 0.1, 0.1, 0.4], [0.1, 0.4, 0.4, 0.1]]}}"#;

fn noise(step: usize) -> usize {
    let mixed = step.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40
}

fn bases(count: usize) -> String {
    let base = |at: usize| [b"AATTATAcGT", b"CCGGCGCgAT"][noise(at / 300) % 2][noise(at) % 10];
    (0..count).map(|at| char::from(base(at))).collect()
}

fn wrapped(letters: &str, width: usize, end: &str) -> String {
    letters.as_bytes().chunks(width).flat_map(|line| [str::from_utf8(line).unwrap(), end]).collect()
}

fn level(step: usize) -> f64 {
    (noise(step / 50) % 2 * 10) as f64 + (noise(step) % 4000) as f64 / 1000.0 - 2.0
}

/// The command must give the same with little memory, and must then need a temporary folder.
#[track_caller]
fn assert_same(desk: &Desk, line: &str) {
    let (held, stored) = (desk.ends(0, line), desk.ends(0, &format!("{line} {SMALL}")));
    let differing = held.0.lines().zip(stored.0.lines()).find(|(a, b)| a != b && a.len() < 999);
    assert!(held.0 == stored.0, "{line}: {differing:?}");
    assert_eq!(held.1, stored.1, "{line}");
    if cfg!(unix) {
        let mut command = desk.command(&format!("{line} {SMALL}"));
        let stderr = command.env("TMPDIR", desk.path("nowhere")).output().unwrap().stderr;
        assert!(String::from_utf8(stderr).unwrap().contains("(see TMPDIR)"), "{line}");
    }
}

#[test]
fn fasta_is_cut_anywhere() {
    let (desk, letters) = (Desk::new(), bases(1_600_000));
    desk.write("m.json", ISLANDS);
    // Batches of nothing but N, a line of several batches, records without names, and an empty one.
    let unknown = wrapped(&"N".repeat(1_100_000), 60, "\n");
    let short: String = (0..999).map(|at| format!(">\n{}\n", &letters[at..at + 700])).collect();
    let lines = wrapped(&letters, 70, "\r\n");
    desk.write("a.fa", format!(">gap first\n{unknown}>long\n{letters}\n>none\n{short}>x\n{lines}"));
    desk.write("b.fa", format!(">x\n{letters}"));
    assert_same(&desk, "score m.json a.fa b.fa");
    assert_same(&desk, "decode m.json a.fa b.fa --segments");
    assert_same(&desk, "decode m.json b.fa --segments --json");
    assert_same(&desk, "decode m.json b.fa b.fa");
    assert_same(&desk, "decode m.json b.fa --likeliest --segments --json");
    assert_same(&desk, "fit a.fa --states 2 --iterations 2 --restarts 1");

    let mut piped = desk.command(&format!("decode m.json - --segments {SMALL}"));
    let piped = piped.stdin(File::open(desk.path("b.fa")).unwrap()).output().unwrap();
    assert!(piped.stdout == desk.run("decode m.json b.fa --segments").as_bytes());

    desk.write("bad.fa", format!(">x\n{lines}>y\n{letters}{letters}Z"));
    let place = "bad.fa, line 22861, column 3200001: the model has no symbol \"Z\"";
    desk.refuses(1, &format!("score m.json bad.fa {SMALL}"), &[place]);
}

/// 60,000 rows, of which the later have a new kind, and a quoted note that spans two lines.
fn table(site: impl Fn(usize) -> usize) -> String {
    let mut text = String::from("An export\n\ntime,site,x,kind,state,note\n");
    for step in 0..60_000 {
        let (x, kind) = (level(step), ["up", "flat", "down"][noise(step) % (2 + step / 40_000)]);
        let (site, state) = (site(step), if x > 1.5 { "high" } else { "low" });
        writeln!(text, "{step},s{site},{x:.3},{kind},{state},\"a note, \n which is about as long as such notes are\"").unwrap();
    }
    text
}

#[test]
fn tables_keep_their_rows_and_sequences() {
    let desk = Desk::new();
    desk.write("runs.csv", table(|step| step / 17_000));
    desk.write("mixed.csv", table(|step| noise(step / 7) % 5));
    desk.write("other.csv", "x,site,extra\n1,s0,a\n9,s0,b\n");
    assert_same(&desk, "decode g.json runs.csv --by site --segments");
    assert_same(&desk, "filter g.json runs.csv");
    assert_same(&desk, "score g.json mixed.csv other.csv --by site --json");
    assert_same(&desk, "decode g.json mixed.csv --by site --json");
    assert_same(&desk, "smooth g.json mixed.csv other.csv --by site");
    assert_same(&desk, "smooth g.json mixed.csv --by site --json");
    assert_same(&desk, "decode g.json mixed.csv other.csv --by site --segments");
    for columns in ["x", "kind", "x,kind", "x --emission gaussian:lags=2"] {
        let options = "--states 2 --iterations 3 --restarts 1 --by site";
        assert_same(&desk, &format!("fit mixed.csv --columns {columns} {options}"));
    }

    // The kernels find the first fault, and the reader the second.
    for value in ["1e999", "ten"] {
        desk.write("bad.csv", table(|step| step % 3) + &format!("0,s1,{value},up,low,\n"));
        let line = format!("score g.json bad.csv --by site {SMALL}");
        desk.refuses(1, &line, &["bad.csv, line 120004, column \"x\""]);
    }
}

/// Five shops' days, with a long wait now and then. The counts stop being whole near the end.
fn panel() -> String {
    let mut text = String::from("day,shop,x,price,count,state,weight,note\n");
    for step in 0..60_000 {
        let (shop, x) = (noise(step / 3) % 5, level(step));
        let (day, price) = (step + step / 7001 * 900, 50.0 + x);
        let count = (noise(step) % 3) as f64 + if step > 59_000 { 0.5 } else { 0.0 };
        let state = ["low", "high", ""][if step % 9 == 0 { 2 } else { usize::from(x > 5.0) }];
        writeln!(text, "{day},s{shop},{x:.3},{price:.3},{count},{state},{shop},{:50}.", "")
            .unwrap();
    }
    text.replace("  ", "--")
}

#[test]
fn gaps_covariates_changes_labels_and_weights_reach_across_batches() {
    let (desk, text) = (Desk::new(), panel());
    desk.write("a.csv", &text);
    assert_same(&desk, "score g.json a.csv --by shop --gap 500");
    assert_same(&desk, "decode g.json a.csv --by shop --gap 500 --segments");
    let fit = "fit a.csv --states 2 --iterations 2 --restarts 1 --by shop";
    for options in [
        "--columns count",
        "--columns x --labels state --weights weight",
        "--columns x --gap 500 --covariates count,lag(price)",
        "--columns log-return(price) --emission gaussian:lags=2 --covariates lag(x)",
    ] {
        assert_same(&desk, &format!("{fit} {options}"));
    }
    desk.write("m.json", desk.run(&format!("{fit} --columns return(price) --covariates lag(x)")));
    assert_same(&desk, "smooth m.json a.csv");

    // A sixth shop's rows are far apart, and so in different batches.
    let (header, rows) = text.split_once('\n').unwrap();
    desk.write("b.csv", format!("{header}\n0,s9,1,1,1,low,1,\n{rows}-1,s9,1,1,1,lo,2,\n"));
    let line = format!("fit b.csv --columns x --init g.json --by shop {SMALL}");
    desk.refuses(1, &format!("{line} --gap 500"), &["line 60003", "the time goes back"]);
    desk.refuses(1, &format!("{line} --weights weight"), &["line 60003", "changes here"]);
    desk.refuses(1, &format!("{line} --labels state"), &["line 60003", "no state \"lo\""]);
}

#[test]
fn a_filter_keeps_its_state_after_a_large_file() {
    let desk = Desk::new();
    desk.write("a.csv", panel());
    let held = desk.run("filter g.json a.csv --state held.json");
    let stored = desk.run(&format!("filter g.json a.csv --state stored.json {SMALL}"));
    crate::live::assert_same_table(&stored, &held);
    let state = |name| serde_json::from_str::<serde_json::Value>(&desk.read(name)).unwrap();
    let (held, stored) = (state("held.json"), state("stored.json"));
    assert_eq!(stored["steps"], 60_000);
    assert_near(&stored["log_likelihood"], held["log_likelihood"].as_f64().unwrap(), 1e-6);
}

#[test]
fn utf_16_is_read_in_batches() {
    let desk = Desk::new();
    let text = format!("\u{feff}{}", table(|step| step % 2).replace("note,", "n\u{1f600}te,"));
    desk.write("a.csv", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    assert_same(&desk, "decode g.json a.csv --by site");
}

#[test]
fn lines_of_symbols_are_cut_between_two() {
    let (desk, letters) = (Desk::new(), bases(2_400_000).to_uppercase());
    desk.write("m.json", ISLANDS);
    desk.write("a.txt", format!("{letters}\r\n\r\n{}", wrapped(&letters, 9000, "\r\n")));
    assert_same(&desk, "decode m.json a.txt --segments");
    let fit = "--states 2 --iterations 1 --restarts 1 --format symbols";
    for separator in [" ", ","] {
        // More words than a byte can number turn up late.
        let word = |at: usize| format!("w{}{separator}", noise(at) % (3 + at / 3000));
        desk.write("b.txt", String::from_iter((0..900_000).map(word)));
        assert_same(&desk, &format!("fit b.txt {fit}"));
    }
    desk.write("bad.txt", format!("ACGT\n{letters}{letters}Z"));
    desk.refuses(1, &format!("score m.json bad.txt {SMALL}"), &["line 2, column 4800001"]);
    desk.write("late.txt", format!("{letters}{letters}\nAC GT\n"));
    desk.refuses(1, &format!("fit late.txt {fit} {SMALL}"), &["separate their symbols otherwise"]);
}

#[test]
fn tagged_words_are_counted_and_written_back() {
    let desk = Desk::new();
    let (mut tagged, mut conllu) = (String::from("word\ttag\n"), String::new());
    for at in 0..270_000 {
        let (word, tag) =
            (noise(at) % 700, ["NOUN", "VERB", "DET"][(noise(at) % 700 + at % 2) % 3]);
        let end = if at % 20 == 19 { "\n" } else { "" };
        writeln!(tagged, "someword{word}\t{tag}{end}").unwrap();
        if at < 115_000 {
            let name = if at % 40 == 0 { format!("# sent_id = s{at}\n") } else { String::new() };
            let number = at % 20 + 1;
            writeln!(conllu, "{name}{number}\tsomeword{word}\t_\t{tag}\t_\t_\t0\troot\t_\t_{end}")
                .unwrap();
        }
    }
    desk.write("a.tsv", tagged);
    desk.write("a.conllu", conllu);
    for file in ["a.tsv", "a.conllu"] {
        assert_same(&desk, &format!("fit {file}"));
        desk.write("m.json", desk.run(&format!("fit {file}")));
        assert_same(&desk, &format!("score m.json {file}"));
        assert_same(&desk, &format!("decode m.json {file} {file}"));
    }
}

#[test]
fn an_array_is_read_in_batches() {
    let desk = Desk::new();
    let array = |fortran: &str, shape: &str| {
        let header =
            format!("{{'descr': '<f8', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
        let mut bytes =
            [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes()].concat();
        bytes.extend((0..600_000).flat_map(|step| level(step).to_le_bytes()));
        bytes
    };
    for (fortran, shape) in
        [("True", "(200000, 3)"), ("False", "(7, 42000, 2)"), ("False", "(600000,)")]
    {
        desk.write("x.npy", array(fortran, shape));
        let column = if shape.ends_with(",)") { 1 } else { 2 };
        assert_same(&desk, &format!("decode g.json x.npy --columns {column} --segments"));
    }
    let bytes = array("False", "(600000,)");
    desk.write("x.npy", &bytes[..bytes.len() - 9]);
    desk.refuses(1, &format!("score g.json x.npy {SMALL}"), &["cut short"]);
}

#[test]
fn what_needs_memory_says_so() {
    let desk = Desk::new();
    desk.write("m.json", ISLANDS);
    desk.write("a.fa", format!(">x\n{}", "ACGT".repeat(2_000_000)));
    let line = format!("decode m.json a.fa --min-run 3 {SMALL}");
    desk.refuses(1, &line, &["too large for 64 MiB", "--min-run needs all of it"]);
    desk.write("a.fa", ">x\nA\n".repeat(1_000_000));
    desk.refuses(1, &format!("score m.json a.fa {SMALL}"), &["sequences fill half of the 64 MiB"]);
    desk.refuses(2, "score m.json a.fa --memory 5", &["at least 64M"]);
}

/// In memory, the path alone would pass the cap, which is found without `--memory`.
#[cfg(target_os = "linux")]
#[test]
fn a_genome_is_scored_decoded_and_fitted_under_a_real_cap() {
    let (desk, lines) = (Desk::new(), wrapped(&bases(2_000_000), 80, "\n"));
    desk.write("m.json", ISLANDS);
    desk.write("a.fa", format!(">one\n{}>two\n{}", lines.repeat(7), lines.repeat(2)));
    for line in [
        "score m.json a.fa",
        "decode m.json a.fa --segments",
        "fit a.fa --init m.json --iterations 1",
    ] {
        let script = format!("ulimit -v 131072 && exec \"$0\" {line}");
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_markovite")]).current_dir(desk.path(""));
        let capped = shell.output().unwrap();
        assert!(capped.status.success(), "{line}: {}", String::from_utf8_lossy(&capped.stderr));
        assert!(capped.stdout == desk.run(line).as_bytes(), "{line}");
    }
}

#[test]
fn a_batch_may_have_no_symbols() {
    let (desk, note) = (Desk::new(), "x".repeat(90));
    let sky = |step: usize| {
        if (9000..50_000).contains(&step) { "NA" } else { ["sun", "rain"][step / 7 % 2] }
    };
    let rows = |sky: &dyn Fn(usize) -> &'static str| -> String {
        (0..60_000).map(|step| format!("{},{note}\n", sky(step))).collect()
    };
    desk.write("gap.csv", format!("sky,note\n{}", rows(&sky)));
    desk.write("none.csv", format!("sky,note\n{}", rows(&|_| "NA")));
    let options = "--states 2 --columns sky --emission categorical --iterations 2 --restarts 1";
    assert_same(&desk, &format!("fit gap.csv {options}"));
    desk.refuses(1, &format!("fit none.csv {options} {SMALL}"), &["every value is missing"]);
}
