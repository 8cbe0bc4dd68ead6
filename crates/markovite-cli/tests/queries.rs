//! score, decode, smooth, filter, sample and show.

mod answers;
mod common;
#[path = "queries/exports.rs"]
mod exports;
#[path = "queries/further.rs"]
mod further;
#[path = "queries/large.rs"]
mod large;
#[path = "queries/live.rs"]
mod live;

use std::io::Read;
use std::process::Stdio;

use common::{Desk, GAUSSIAN, assert_near};
use serde_json::json;

const URNS: &str = "examples/urns.json --symbols RRGGBRGR";

#[test]
fn the_urns_give_the_textbook_answers() {
    let desk = Desk::new();
    assert_near(&desk.json(&format!("score {URNS}"))["log_likelihood"], -8.879929649, 1e-9);
    let best = desk.json(&format!("decode {URNS}"));
    assert_near(&best["log_probability"], -13.073801811, 1e-9);
    assert_eq!(best["path"], json!([2, 2, 1, 0, 2, 2, 0, 2]));
    assert_eq!(
        desk.json(&format!("decode {URNS} --likeliest"))["path"],
        json!([2, 2, 1, 0, 1, 2, 1, 2])
    );
    assert_near(&desk.json(&format!("smooth {URNS}"))["probabilities"][0][2], 0.561256, 1e-6);
    let filtered = desk.json(&format!("filter {URNS}"));
    assert_near(&filtered["probabilities"][0][2], 0.6, 1e-12);
    assert_near(&filtered["probabilities"][7][2], 0.587276, 1e-6);
    assert!(
        desk.run(&format!("decode {URNS}"))
            .starts_with("sequence,position,symbol,state\n1,1,R,U3\n")
    );
    assert!(
        desk.run(&format!("smooth {URNS}"))
            .starts_with("sequence,position,symbol,U1,U2,U3\n1,1,R,0.34665")
    );
}

#[test]
fn lambda_goes_to_bed() {
    let desk = Desk::new();
    if !desk.has_reference("lambda_virus.fa") {
        return;
    }
    let emission = json!({"family": "categorical", "symbols": ["A", "C", "G", "T"],
        "probs": [[0.27, 0.21, 0.2, 0.32], [0.25, 0.25, 0.3, 0.2]]});
    let transitions = [[0.9998, 0.0002], [0.0002, 0.9998]];
    let model =
        json!({"format": 1, "start": [0.5, 0.5], "transitions": transitions, "emission": emission});
    desk.write("m.json", model.to_string());
    assert_near(&desk.json("score m.json lambda_virus.fa")["log_likelihood"], -66685.130186, 1e-6);
    let bed = desk.run("decode m.json lambda_virus.fa --segments");
    let starts: Vec<_> = bed.lines().map(|line| line.split('\t').nth(1).unwrap()).collect();
    assert_eq!(starts, ["0", "176", "22499", "31531", "33186", "38365", "46403"]);
    assert!(bed.ends_with("\t46403\t48502\tS0\n"));
}

#[test]
fn rows_keep_their_order_and_their_text() {
    let desk = Desk::new();
    desk.write("d.csv", "id;X;state\n007;-0,5;=1+1\nb;10;\"a,\"\"b\"\"\"\n007;0;-2+3\nb;9;-\n");
    let expected = "id,X,input_state,state\n007,-0.5,'=1+1,low\nb,10,\"a,\"\"b\"\"\",high\n007,0,'-2+3,low\nb,9,-,high\n";
    assert_eq!(desk.run("decode g.json d.csv --by id"), expected);
    assert_eq!(desk.json("decode g.json d.csv --by id")["path"], json!([0, 1, 0, 1]));
    assert_eq!(desk.json("score g.json d.csv --by id")["sequences"][1]["key"], json!({"id": "b"}));
    desk.write("e.csv", "x,day\n10,Mon\n");
    let both = desk.run("decode g.json d.csv e.csv");
    assert!(
        both.starts_with("file,id,X,input_state,day,state\n")
            && both.ends_with("e.csv,,10,,Mon,high\n")
    );
}

#[test]
fn segments_are_csv_or_bed() {
    let desk = Desk::new();
    desk.write("d.csv", "year,x\n1990,0\n1991,1\n1992,10\n");
    let expected = "sequence,start,end,length,state,first_year,last_year\n1,1,2,2,low,1990,1991\n1,3,3,1,high,1992,1992\n";
    assert_eq!(desk.run("decode g.json d.csv --segments"), expected);
    desk.write(
        "d.tsv",
        "#chrom\tstart\tend\tx\nchr1\t0\t50\t0\nchr1\t50\t1e+05\t1\nchr2\t5\t9\t0\n",
    );
    assert_eq!(
        desk.run("decode g.json d.tsv --segments"),
        "chr1\t0\t100000\tlow\nchr2\t5\t9\tlow\n"
    );
}

#[test]
fn faults_in_the_data_name_file_line_and_column() {
    let desk = Desk::new();
    desk.write("d.csv", "id,x\na,1\n\nb,inf\na,2\n");
    desk.refuses(
        1,
        "decode g.json d.csv --by id -o out.csv",
        &["d.csv, line 4, column \"x\"", "inf"],
    );
    assert!(!desk.path("out.csv").exists());
    desk.write("d.csv", "id,x\na,1\nb,NA\n");
    desk.refuses(1, "score g.json d.csv --by di", &["no column \"di\""]);
    desk.refuses(1, "score g.json absent.csv", &["absent.csv"]);
    desk.refuses(1, "score d.csv g.json", &["d.csv", "not a model file"]);
    desk.refuses(1, "score g.json --symbols 12", &["takes numbers"]);
    desk.refuses(2, "score g.json", &["DATA"]);

    let emission = json!({"family": "categorical", "probs": [[0.7, 0.3, 0]]});
    desk.write(
        "c.json",
        json!({"format": 1, "start": [1], "transitions": [[1]], "emission": emission}).to_string(),
    );
    assert_eq!(desk.json("score c.json --symbols 021")["log_likelihood"], "-inf");
    assert_eq!(desk.run("score c.json --symbols 021"), "sequence,steps,log_likelihood\n1,3,-inf\n");
    desk.refuses(1, "smooth c.json --symbols 021", &["impossible", "step 2 of sequence 1"]);
    desk.refuses(1, "score c.json --symbols 0,-1", &["no symbol \"-1\""]);
}

#[test]
fn an_output_never_overwrites_an_input() {
    let desk = Desk::new();
    desk.write("d.csv", "x\n1\n");
    std::fs::hard_link(desk.path("d.csv"), desk.path("link.csv")).unwrap();
    for output in ["d.csv", "./examples/../d.csv", "link.csv", "g.json"] {
        desk.refuses(2, &format!("decode g.json d.csv -o {output}"), &["is an input"]);
    }
    let mut piped = desk.command("decode g.json - -o d.csv");
    let piped = piped.stdin(std::fs::File::open(desk.path("d.csv")).unwrap()).output().unwrap();
    assert_eq!(piped.status.code(), Some(2));
    assert_eq!((desk.read("d.csv"), desk.read("g.json")), ("x\n1\n".into(), GAUSSIAN.into()));
}

#[test]
fn a_sample_reads_back_the_same_on_any_threads() {
    let desk = Desk::new();
    desk.run("sample g.json --steps 20000 --sequences 3 --seed 1 -o s.csv");
    assert_eq!(
        desk.read("s.csv"),
        desk.run("sample g.json --steps 20000 --sequences 3 --seed 1 --threads 1")
    );
    let decoded = desk.run("decode g.json s.csv --by sequence --threads 3");
    assert_eq!(decoded, desk.run("decode g.json s.csv --by sequence --threads 1"));
    let right =
        decoded.lines().filter(|line| line.ends_with("low,low") || line.ends_with("high,high"));
    assert_eq!(right.count(), 60_000);
    desk.run("sample examples/urns.json --steps 9 -o u.csv");
    assert_eq!(desk.json("score examples/urns.json u.csv")["steps"], 9);
    desk.refuses(1, "sample g.json --steps 99999999999999", &["memory"]);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let desk = Desk::new();
    let mut command = desk.command("sample g.json --steps 300000");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &[][..]));
}

#[test]
fn show_prints_the_parameters() {
    let desk = Desk::new();
    let shown = desk.run("show examples/urns.json");
    assert!(
        shown.contains("3 states") && shown.contains("  U2  0.6000  0.2000  0.2000\n"),
        "{shown}"
    );
    assert_eq!(desk.json("show g.json")["emission"]["means"], json!([[0], [10.0]]));
}

#[test]
fn every_command_has_an_example_and_a_completion() {
    let desk = Desk::new();
    let (help, completions) = (desk.run("--help"), desk.run("completions bash"));
    let listed = help
        .lines()
        .skip_while(|&line| line != "Commands:")
        .skip(1)
        .map_while(|l| l.split_whitespace().next());
    let commands: Vec<_> = listed.filter(|&command| command != "help").collect();
    assert!(commands.contains(&"decode"));
    for command in commands {
        assert!(
            desk.run(&format!("{command} --help")).contains(&format!("\n  markovite {command} ")),
            "{command}"
        );
        assert!(completions.contains(command));
    }
}
