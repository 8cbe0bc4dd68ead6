//! Models whose answers are known, and input that must be refused.

mod common;

use std::path::{Path, PathBuf};

use common::{exact_values, within};
use markovite_io::{ReadOptions, Source, Table};
use markovite_mdp::{Builder, Limits, Loaded, Mdp, Objective, Options, Result};

fn table(rows: &str, goals: &[&str], objective: Objective) -> Result<Mdp<'static>> {
    let text = format!("state,action,next,probability,reward\n{}\n", rows.replace(' ', "\n"));
    let table = Table::read(Source::new("t.csv", Vec::from(text))?, &ReadOptions::default())?;
    let goals: Vec<_> = goals.iter().map(|&goal| goal.to_owned()).collect();
    Ok(Mdp::from_table(&table, &goals, objective)?.0)
}

fn load(paths: &[PathBuf], objective: Option<Objective>) -> Loaded {
    markovite_mdp::load(paths, &[], objective, ReadOptions::default(), &Limits::default()).unwrap()
}

fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name)
}

fn aiming_at(objective: Objective) -> Options {
    Options { objective, ..Options::default() }
}

#[test]
fn the_robot_has_its_known_values_policy_and_plan() {
    let robot = load(&[example("robot.csv")], None).mdp;
    let solution = robot.solve(&Options { discount: 0.9, ..Options::default() }).unwrap();
    let earned = exact_values(&robot, &solution.policy, Objective::Reward, 0.9);
    for (state, known) in [8980.0 / 11.0, 701.0, 800.0, 1000.0, 700.0].into_iter().enumerate() {
        assert!(within(solution.values[state], known, solution.error_bound));
        assert!(within(earned[state], known, 1e-9));
    }
    let actions: Vec<_> = solution.policy.iter().map(|a| robot.action_name(a.unwrap())).collect();
    assert_eq!(actions, ["l1-l4", "l2-l3", "l3-l4", "wait", "l5-l4"]);

    let names = robot.action_names();
    let plan =
        ["l1-l2", "l2-l3", "l3-l4"].map(|a| names.iter().position(|n| n == a).unwrap() as u32);
    let outcome = robot.evaluate_plan(0, &plan, 1.0).unwrap();
    assert_eq!((outcome.ends, outcome.stuck_probability), (vec![(3, 0.8), (4, 0.2)], 0.2));
}

#[test]
fn the_slippery_gripper_needs_its_expected_retries() {
    let files = ["domain", "problem"].map(|name| example(&format!("slippery-blocks/{name}.pddl")));
    let Loaded { mdp, objective, .. } = load(&files, None);
    let solution = mdp.solve(&aiming_at(objective)).unwrap();
    let known = 1.9 + 2.0 * 2.0 / 0.8;
    assert!(within(solution.values[0], known, 1e-6));
    assert!(within(exact_values(&mdp, &solution.policy, objective, 1.0)[0], -known, 1e-9));

    let length = |seed| mdp.simulate(&solution.policy, 0, 1000, seed).unwrap().len() as f64;
    // The standard error of this mean is .025.
    assert!(within((0..4000).map(length).sum::<f64>() / 4000.0, known, 0.1));
}

#[test]
fn competition_tasks_have_their_published_values() {
    let Some(root) = std::env::var_os("MARKOVITE_REFERENCE_DATA") else {
        return eprintln!("skipped: MARKOVITE_REFERENCE_DATA is not set");
    };
    let root = PathBuf::from(root).join("planning");
    let check = |files: &[PathBuf], objective, known: f64| {
        let Loaded { mdp, objective, .. } = load(files, objective);
        let solution = mdp.solve(&aiming_at(objective)).unwrap();
        assert!(within(solution.values[0], known, 1e-6), "{files:?}: {}", solution.values[0]);
        // What the policy earns, by following the distribution of states until it has ended.
        let (mut mass, mut earned) = (std::collections::BTreeMap::from([(0, 1.0)]), 0.0);
        for _ in 0..3000 {
            for (state, chance) in std::mem::take(&mut mass) {
                let choice = solution.policy[state].and_then(|action| mdp.choice(state, action));
                earned += chance
                    * match objective {
                        Objective::Probability => f64::from(u8::from(mdp.is_goal(state))),
                        Objective::Cost => choice.map_or(0.0, |choice| -choice.reward),
                        Objective::Reward => choice.map_or(0.0, |choice| choice.reward),
                    };
                for (next, p) in choice.iter().flat_map(|choice| choice.outcomes()) {
                    *mass.entry(next as usize).or_insert(0.0) += chance * p;
                }
            }
            mass.retain(|&state, _| solution.values[state] != 0.0 || mdp.is_goal(state));
        }
        assert!(within(earned, known, 1e-6), "{files:?}: the policy earns {earned}");
    };
    for line in std::fs::read_to_string(root.join("ppddl-values.tsv")).unwrap().lines().skip(1) {
        let cells: Vec<_> = line.split('\t').collect();
        let folder = root.join("ppddl").join(cells[0]);
        let files: Vec<_> = cells[1].split(' ').map(|file| folder.join(file)).collect();
        check(&files, Some(Objective::Probability), cells[3].parse().unwrap());
        if let Ok(steps) = cells[4].parse() {
            check(&files, Some(Objective::Cost), steps);
        }
    }
    check(&[root.join("ppddl/ippc2008-original-triangle-tireworld/p02.pddl")], None, 100.0);
}

/// A fair walk on 0..=length, where the last state is a goal, and the first is one if `either`.
fn walk(length: u32, either: bool) -> Mdp<'static> {
    let mut builder = Builder::default();
    if either {
        builder.end_goal()
    } else {
        builder.end_state_or_dead_end()
    }
    for state in 1..length {
        builder.action(0, -1.0, [(state - 1, 0.5), (state + 1, 0.5)]);
        builder.action(1, 0.0, [(state, 1.0)]);
        builder.end_state();
    }
    builder.end_goal();
    builder.finish().unwrap()
}

#[test]
fn a_long_fair_walk_is_solved_to_the_tolerance() {
    check_walk(1000, 1e-6);
    // Here a walk takes 6 million steps, whose rounding adds up past the tolerance.
    check_walk(5000, 1e-10 * 2500.0 * 2500.0);
}

fn check_walk(length: u32, widest_bound_on_steps: f64) {
    let steps = walk(length, true).solve(&aiming_at(Objective::Cost)).unwrap();
    let chances = walk(length, false).solve(&aiming_at(Objective::Probability)).unwrap();
    assert!(steps.error_bound <= widest_bound_on_steps && chances.error_bound <= 1e-6);
    for state in 1..length {
        let (at, length) = (f64::from(state), f64::from(length));
        assert!(within(steps.values[state as usize], at * (length - at), steps.error_bound));
        assert!(within(chances.values[state as usize], at / length, chances.error_bound + 1e-16));
        assert_eq!([steps.policy[state as usize], chances.policy[state as usize]], [Some(0); 2]);
    }
}

#[test]
fn rare_exits_do_not_pass_for_convergence() {
    let rows = "a,go,b,0.999999998,0 a,go,won,1e-9,0 a,go,lost,1e-9,0 b,go,a,1,0 lost,go,lost,1,0";
    let mdp = table(rows, &["won"], Objective::Probability).unwrap();
    assert!(within(mdp.solve(&aiming_at(Objective::Probability)).unwrap().values[0], 0.5, 1e-6));

    let mdp = table("a,go,b,1,1 b,go,a,1,0", &[], Objective::Reward).unwrap();
    let discount = 1.0 - 2.0_f64.powi(-24);
    let solution = mdp.solve(&Options { discount, ..Options::default() }).unwrap();
    assert!(within(solution.values[0], 1.0 / ((1.0 - discount) * (1.0 + discount)), 1e-6));
}

#[test]
fn the_best_action_changes_as_the_horizon_nears() {
    let mdp = table("a,take,a,1,1 a,invest,b,1,0 b,take,b,1,3", &[], Objective::Reward).unwrap();
    let solution = mdp.solve(&Options { horizon: Some(2), ..Options::default() }).unwrap();
    assert_eq!(solution.values, [3.0, 6.0]);
    assert_eq!(solution.policy, [Some(1), Some(0), Some(0), Some(0)]);
    let idle = mdp.evaluate(&[Some(0); 2], &Options { discount: 0.5, ..Options::default() });
    assert!(within(idle.unwrap().values[0], 2.0, 1e-6));
}

#[test]
fn faults_are_named() {
    let cases = [
        (
            "a,go,a,0.5,0 a,go,b,0.4,0 b,go,b,1,0",
            r#"state "a", action "go": the probabilities sum to 0.9"#,
        ),
        ("a,go,b,1,0", r#"state "b" has no action"#),
        ("a,go,a,1.5,0 a,go,a,-0.5,0", r#"line 2, column "probability": 1.5 is not a probability"#),
        ("a,go,a,1,0 b,go,a,1,", r#"line 3, column "reward": the number is missing"#),
        ("a,go,a,1,0 b,,a,1,0", r#"line 3, column "action": the name is missing"#),
        ("a,go,b,1,0 b,go,b,1,1", r#"state "b" is unbounded: a loop there gains"#),
        ("a,go,b,1,2 b,go,a,1,-1 b,end,c,1,0 c,go,c,1,0", "a loop there gains"),
        ("a,go,b,1,1 b,go,a,1,-1 b,end,c,1,0 c,go,c,1,0", "gains and losses cancel"),
        ("a,go,a,1,-1", r#"state "a" is unbounded: every policy risks losing"#),
    ];
    for (rows, expected) in cases {
        let result = table(rows, &[], Objective::Reward).and_then(|m| m.solve(&Options::default()));
        let message = result.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_state_space_past_the_memory_limit_is_refused() {
    let coins: String = (0..40).map(|coin| format!(" c{coin}")).collect();
    let text = format!(
        "(define (domain coins) (:predicates (heads ?c))
           (:action toss :effect (forall (?c) (probabilistic 0.5 (heads ?c)))))
         (define (problem all) (:domain coins) (:objects {coins}) (:goal (heads c0)))"
    );
    let task = markovite_plan::Task::parse(&[markovite_plan::Source::new("coins", &text)]).unwrap();
    let error = Mdp::from_task(&task, Objective::Cost, &Limits::default()).unwrap_err();
    assert!(error.to_string().contains("memory limit of 4096 MiB"), "{error}");
}
