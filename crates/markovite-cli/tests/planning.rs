//! `plan`, `validate` and `execute`.

mod common;

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use common::Desk;
use serde_json::{Value, json};

const PROBLEM: &str = include_str!("../../../examples/blocks/problem.pddl");
const PLAN: &str = "(unstack c a)\n(putdown c)\n(pickup b)\n(stack b c)\n(pickup a)\n(stack a b)\n";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("d", include_str!("../../../examples/blocks/domain.pddl"));
    desk.write("p", PROBLEM);
    desk
}

/// Sends each line only once the one before is answered. Returns the answers and the exit code.
fn converse(desk: &Desk, line: &str, observations: &str) -> (Vec<Value>, Option<i32>) {
    let mut child = desk
        .command(line)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    let ask = |observation| {
        writeln!(child.stdin.as_ref()?, "{observation}").ok()?;
        serde_json::from_str(&answers.next()?.ok()?).ok()
    };
    (observations.lines().map_while(ask).collect(), child.wait().unwrap().code())
}

#[test]
fn a_plan_is_written_and_validated() {
    let desk = desk();
    assert_eq!(desk.run("plan d p"), PLAN);
    let answer = desk.json("plan d p --optimal --table -o tower.plan");
    assert_eq!((&answer["cost"], desk.read("tower.plan").as_str()), (&json!(6.0), PLAN));
    assert_eq!(
        answer["table"]["kernels"][5],
        json!(["(clear b)", "(holding a)", "(on b c)", "(on c table)"])
    );
    assert_eq!(desk.json("validate d p tower.plan")["cost"], 6.0);
    desk.write("both", desk.read("d") + PROBLEM);
    assert!(desk.run("validate both tower.plan --table").contains("|*(holding c)"));
}

#[test]
fn each_way_of_failing_has_its_exit_code() {
    let desk = desk();
    desk.write("typo", PROBLEM.replace("(on A B)", "(onn A B)"));
    desk.refuses(1, "plan d typo", &["typo:8:38", "did you mean `on`?"]);
    desk.refuses(2, "plan d p -o p", &["is an input"]);
    desk.write(
        "cycle",
        PROBLEM.replace("(on C table) (on B C)", "(on C A) (on B C)").replace("(clear A)", ""),
    );
    desk.refuses(3, "plan d cycle -o none.plan", &["proved unsolvable"]);
    assert!(!desk.path("none.plan").exists());
    desk.refuses(4, "plan d p --memory-limit 0", &["gave up", "memory limit"]);
    desk.write("bad.plan", "(pickup a)");
    desk.refuses(5, "validate d p bad.plan", &["step 1, (pickup a), needs (clear a)"]);
    let flaw: Value =
        serde_json::from_str(&desk.ends(5, "validate d p bad.plan --json").0).unwrap();
    assert_eq!(
        flaw,
        json!({"valid": false, "step": 1, "action": "(pickup a)", "unmet": ["(clear a)"]})
    );
}

#[test]
fn execution_answers_line_by_line() {
    let desk = desk();
    let surprises = include_str!("../../../examples/blocks/surprises.jsonl");
    let (answers, code) = converse(&desk, "execute d p", surprises);
    let kernels: Vec<_> = answers.iter().filter_map(|answer| answer["kernel"].as_u64()).collect();
    assert_eq!((kernels, code), (vec![1, 2, 3, 4, 3, 3, 4, 5, 6], Some(0)));
    assert_eq!(answers[9]["status"], "done");

    let (answers, code) = converse(&desk, "execute d p --retries 1", surprises);
    assert_eq!((&answers[5]["status"], code), (&json!("gave_up"), Some(4)));
    let (answers, code) = converse(&desk, "execute d p", "[]");
    assert_eq!((&answers[0]["status"], code), (&json!("unsolvable"), Some(3)));
    assert_eq!(converse(&desk, "execute d p", r#"["(on a z)"]"#), (vec![], Some(1)));
}
