//! Standard input, answered as it arrives.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use crate::common::Desk;

/// A running command. Reading a line that it does not write would block, so each answer proves
/// that it did not wait for more.
struct Talk(Child, BufReader<ChildStdout>);

impl Talk {
    fn start(desk: &Desk, line: &str) -> Self {
        let pipes = |mut command: std::process::Command| {
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
        };
        let mut child = pipes(desk.command(line)).unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self(child, output)
    }

    fn say(&mut self, text: &str, answers: usize) -> String {
        self.0.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
        let mut lines = String::new();
        (0..answers).for_each(|_| assert!(self.1.read_line(&mut lines).unwrap() > 0));
        lines
    }

    /// The rest of the output, standard error, and the exit code, after this last text.
    fn end(mut self, text: impl Into<Vec<u8>>) -> (String, String, Option<i32>) {
        let (mut input, text, mut rest) =
            (self.0.stdin.take().unwrap(), text.into(), String::new());
        std::thread::spawn(move || input.write_all(&text));
        self.1.read_to_string(&mut rest).unwrap();
        let output = self.0.wait_with_output().unwrap();
        (rest, String::from_utf8(output.stderr).unwrap(), output.status.code())
    }
}

#[track_caller]
pub fn assert_same_table(found: &str, expected: &str) {
    assert_eq!(found.lines().count(), expected.lines().count());
    for (ours, theirs) in found.split([',', '\n']).zip(expected.split([',', '\n'])) {
        let near = ours
            .parse::<f64>()
            .ok()
            .zip(theirs.parse::<f64>().ok())
            .is_some_and(|(a, b)| (a - b).abs() < 1e-9);
        assert!(ours == theirs || near, "{ours} is not {theirs}");
    }
}

#[test]
fn each_line_is_answered_before_the_next() {
    let desk = Desk::new();
    let lines = [
        "\u{feff}note;x\r\n",
        "a;0,5\r\n",
        "\"b\n",
        "c\";9,5\r\n",
        "\r\n=1+2;4",
        ",9\r\n",
        "d;NA\r\n",
    ];
    desk.write("x.csv", lines.concat() + "e;10");
    for (verb, answers) in [
        ("filter", [0, 2, 0, 2, 0, 1, 1]),
        ("smooth --lag 1", [0, 1, 0, 1, 0, 2, 1]),
        ("decode", [0, 1, 0, 1, 0, 2, 0]),
    ] {
        let mut talk = Talk::start(&desk, &format!("{verb} g.json -"));
        let early: String =
            lines.iter().zip(answers).map(|(line, count)| talk.say(line, count)).collect();
        assert_same_table(
            &(early + &talk.end("e;10").0),
            &desk.run(&format!("{verb} g.json x.csv")),
        );
    }
    let mut talk = Talk::start(&desk, "filter examples/urns.json -");
    assert!(talk.say("R\n", 2).starts_with("column1,U1,U2,U3\nR,0.3"));
    assert!(talk.say("B\n", 1).starts_with("B,"));
    let mut talk = Talk::start(&desk, "filter examples/urns.json -");
    talk.say("colour\n", 0);
    assert!(talk.say("R\n", 2).starts_with("colour,U1,U2,U3\nR,0.3"));
}

#[test]
fn a_long_pipe_gives_what_its_file_gives() {
    let desk = Desk::new();
    let row = |at: usize| format!("s{},{}\n", at % 7 / 3, (at * at % 101) as f64 / 10.0);
    let text = "id,x\n".to_owned() + &(0..200_000).map(row).collect::<String>();
    desk.write("x.csv", &text);
    for verb in ["filter", "filter --by id", "smooth --lag 30", "decode", "decode --by id"] {
        let (found, _, code) = Talk::start(&desk, &format!("{verb} g.json -")).end(&*text);
        assert_eq!(code, Some(0));
        assert_same_table(&found, &desk.run(&format!("{verb} g.json x.csv")));
    }
    let utf16: Vec<_> = "\u{feff}x\n1\n9\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(Talk::start(&desk, "decode g.json -").end(utf16).0, "x,state\n1,low\n9,high\n");
}

#[test]
fn a_fault_has_its_line_and_the_rows_before_it_their_answers() {
    let desk = Desk::new();
    for (bad, cause) in [("oops", "not a number"), ("inf", "not a finite"), ("1,2", "decimal mark")]
    {
        let mut talk = Talk::start(&desk, "filter g.json -");
        talk.say("x\n1.5\n", 2);
        talk.say("2\n", 1);
        let (rest, message, code) = talk.end(format!("3\n\n{bad}\n4\n"));
        assert!(rest.starts_with("3,") && rest.lines().count() == 1, "{rest}");
        assert!(message.contains("standard input, line 6") && message.contains(cause), "{message}");
        assert_eq!(code, Some(1));
    }
    let mut talk = Talk::start(&desk, "filter g.json -");
    talk.say("year,x\n2001,1.5\n", 2);
    assert_eq!(talk.say("2002,2.5\nTotal,4\n", 1)[..4], *"2002");
    assert!(talk.end("").1.contains("line 4: this row, \"Total\""));
    // Among names, a row is one of totals only if none follows.
    let mut talk = Talk::start(&desk, "filter g.json -");
    talk.say("name,x\nmin,1.5\n", 2);
    assert_eq!(talk.say("mean,2.5\n", 1)[..4], *"mean");
    assert_eq!(talk.say("max,3\nTotal,7\n", 1)[..3], *"max");
    assert!(talk.end("").1.contains("line 5: this row, \"Total\""));
    desk.write(
        "frozen.json",
        desk.read("g.json").replace("[[0.9, 0.1], [0.1, 0.9]]", "[[1, 0], [0, 1]]"),
    );
    let mut talk = Talk::start(&desk, "decode frozen.json - --hold 3");
    talk.say("x\n1\n", 1);
    let (_, message, code) = talk.end("1\n1\n1\n");
    assert!(message.contains("3 steps back") && code == Some(4), "{message}");
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let desk = Desk::new();
    let mut talk = Talk::start(&desk, "filter g.json -");
    talk.say("x\n1\n", 2);
    let Talk(mut child, output) = talk;
    drop(output);
    let mut input = child.stdin.take().unwrap();
    // Another test's child may hold the pipe for a moment, so one line might not be enough.
    while input.write_all(b"2\n").is_ok() {}
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}

#[test]
fn a_saved_state_is_resumed() {
    let desk = Desk::new();
    desk.write(
        "frozen.json",
        desk.read("g.json").replace("[[0.9, 0.1], [0.1, 0.9]]", "[[1, 0], [0, 1]]"),
    );
    let (first, second) = ("0\n".repeat(30), "10\n".repeat(31));
    desk.write("first.csv", format!("x\n{first}"));
    desk.write("both.csv", format!("x\n{first}{second}"));
    let early = desk.run("filter frozen.json first.csv --state s.json");
    let late =
        Talk::start(&desk, "filter frozen.json - --state s.json").end(format!("x\n{second}")).0;
    assert_same_table(
        &(early + late.split_once('\n').unwrap().1),
        &desk.run("filter frozen.json both.csv"),
    );
    assert!(desk.read("s.json").contains(r#""steps":61"#));
    desk.refuses(
        1,
        "filter examples/urns.json --symbols R --state s.json",
        &["s.json", "does not fit"],
    );
    desk.refuses(1, "filter g.json first.csv --state g.json", &["not a filter's saved state"]);
}

#[test]
fn arcs_say_where_they_come_from() {
    let desk = Desk::new();
    desk.write("bbba.json", include_str!("../../../../examples/bbba.json"));
    let mut talk = Talk::start(&desk, "decode bbba.json -");
    let header = talk.say("x\na\na\n", 1);
    assert_eq!(header + &talk.end("b\nb\n").0, "x,from,state\na,1,1\na,1,2\nb,2,2\nb,2,2\n");
}

#[test]
fn lags_reach_across_lines() {
    let desk = Desk::new();
    let rows = (0..60).map(|at: usize| {
        format!("{},{}\n", (at * at % 17) as f64 / 4.0, (at * 7 % 23) as f64 / 2.0)
    });
    let rows: Vec<_> = rows.collect();
    desk.write("x.csv", "z,y\n".to_owned() + &rows.concat());
    desk.run("fit x.csv --states 2 --emission y=gaussian:lags=2 --covariates lag(z) -o m.json");
    let mut talk = Talk::start(&desk, "filter m.json -");
    let header = talk.say(&format!("z,y\n{}", rows[0]), 2);
    let found: String = rows[1..].iter().map(|row| talk.say(row, 1)).collect();
    assert_same_table(&(header + &found), &desk.run("filter m.json x.csv"));
}
