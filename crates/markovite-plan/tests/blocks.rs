//! The textbook blocks world: its plan, its kernels, and three surprises.

use std::sync::Arc;

use markovite_plan::{
    Decision, Error, Executor, GaveUp, Observation, Options, Patience, Source, Task, TriangleTable,
    plan, validate,
};

const PLAN: &str = "(unstack c a)\n(putdown c)\n(pickup b)\n(stack b c)\n(pickup a)\n(stack a b)\n";

fn task() -> Task {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/blocks");
    Task::load(&[format!("{folder}/domain.pddl"), format!("{folder}/problem.pddl")]).unwrap()
}

fn table(task: &Task) -> TriangleTable {
    TriangleTable::new(task, &task.parse_plan(&Source::new("plan", PLAN)).unwrap()).unwrap()
}

/// The answer to the last of `observations`, which follow `steps` steps that went well.
fn answer(steps: usize, observations: &[&str], patience: Patience) -> Result<String, Error> {
    let task = Arc::new(task());
    let mut executor = Executor::new(task.clone(), None, Options::default(), patience)?;
    let mut decision = Decision::Done;
    for line in std::iter::repeat_n(&"{}", steps).chain(observations) {
        decision = executor.observe(&Observation::from_json(&task, line)?)?;
    }
    Ok(match decision {
        Decision::Act { step, kernel, replanned } => {
            format!("{kernel} {} {replanned}", task.step_name(&step))
        }
        Decision::Done => "done".to_owned(),
    })
}

#[test]
fn both_searches_find_the_six_steps() {
    let task = task();
    for optimal in [false, true] {
        let found = plan(&task, &Options { optimal, ..Options::default() }).unwrap();
        assert_eq!((task.plan_file(&found.steps).as_str(), found.cost), (PLAN, 6.0));
    }
}

#[test]
fn the_seven_kernels() {
    let task = task();
    let (names, kernels) = table(&task).kernel_names(&task);
    let kernels: Vec<_> = kernels
        .iter()
        .map(|own| own.iter().map(|&at| &*names[at as usize]).collect::<Vec<_>>().join(" "))
        .collect();
    let expected = [
        "(clear b) (clear c) (handempty) (on a table) (on b table) (on c a)",
        "(clear a) (clear b) (holding c) (on a table) (on b table)",
        "(clear a) (clear b) (clear c) (handempty) (on a table) (on b table) (on c table)",
        "(clear a) (clear c) (holding b) (on a table) (on c table)",
        "(clear a) (clear b) (handempty) (on a table) (on b c) (on c table)",
        "(clear b) (holding a) (on b c) (on c table)",
        "(clear a) (handempty) (on a b) (on b c) (on c table)",
    ];
    assert_eq!(kernels, expected);
}

#[test]
fn a_fact_is_marked_under_its_latest_achiever_and_shown_while_it_survives() {
    let task = task();
    let table = table(&task);
    let entries = table.entries().iter().filter(|entry| entry.claim.name(&task) == "(clear a)");
    let placed: Vec<_> =
        entries.map(|entry| (entry.column, entry.last_row, entry.marks.clone())).collect();
    assert_eq!(placed, [(1, 5, vec![5]), (6, 7, vec![7])]);
    assert!(table.to_text(&task, 120).contains("|*(holding c)"));
    assert!(table.to_text(&task, 60).contains("2 (putdown c)\n    from 1: *(holding c)\n"));
}

const A_ON_B: &str =
    r#"["(on a b)", "(on b table)", "(on c table)", "(clear a)", "(clear c)", "(handempty)"]"#;

#[test]
fn the_three_surprises() {
    let next = |steps, observation| answer(steps, &[observation], Patience::default()).unwrap();
    let b_falls = r#"{"delete": ["(on b c)"], "add": ["(on b table)", "(clear c)"]}"#;
    assert_eq!(next(4, b_falls), "3 (pickup b) false");
    let b_on_c = r#"{"add": ["(on b c)"], "delete": ["(on b table)", "(clear c)"]}"#;
    assert_eq!(next(2, b_on_c), "5 (pickup a) false");
    assert_eq!(next(2, A_ON_B), "1 (unstack a b) true");
    assert_eq!(next(6, "{}"), "done");
}

#[test]
fn patience_runs_out() {
    let patience = Patience { retries: 2, replans: 0 };
    let failures = [r#"{"failed": true}"#; 3];
    assert_eq!(answer(1, &failures[..2], patience).unwrap(), "1 (unstack c a) false");
    let retries = GaveUp::Retries { action: "(unstack c a)".to_owned(), attempts: 3 };
    assert_eq!(answer(1, &failures, patience), Err(retries.into()));
    assert_eq!(answer(2, &[A_ON_B], patience), Err(GaveUp::Replans(0).into()));
    assert!(matches!(answer(1, &["[]"], Patience::default()), Err(Error::Unsolvable(_))));
}

#[test]
fn validation_names_the_step_and_the_fact() {
    let task = task();
    let message = |text| {
        task.parse_plan(&Source::new("plan", text))
            .and_then(|steps| validate(&task, &steps))
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        message("0: (unstack c a) [1]\n1: (PICKUP b) [1]"),
        "invalid plan: step 2, (pickup b), needs (handempty), which does not hold"
    );
    assert_eq!(
        message(""),
        "invalid plan: after the last step, the goal needs (on c table), which does not hold"
    );
    assert_eq!(message("(pikup b)"), "plan:1:1: unknown action `pikup`; did you mean `pickup`?");
    assert_eq!(message("\n(pickup table)"), "plan:2:9: `table` is not of type `block`");
}
