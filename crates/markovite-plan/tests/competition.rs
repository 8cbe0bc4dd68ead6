//! The competition tasks, against Fast Downward's recorded results.

use std::path::PathBuf;

use markovite_plan::{Options, Task, TriangleTable, World, plan, validate};

#[test]
fn every_task_is_solved_and_optimal_costs_agree() {
    let Some(root) = std::env::var_os("MARKOVITE_REFERENCE_DATA") else {
        return eprintln!("skipped: MARKOVITE_REFERENCE_DATA is not set");
    };
    let root = PathBuf::from(root).join("planning");
    let results = std::fs::read_to_string(root.join("fast-downward.tsv")).unwrap();
    let rows: Vec<Vec<&str>> =
        results.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    assert_eq!(rows.len(), 50);
    let mut cost_ratios = 0.0;
    for row in &rows {
        let folder = root.join("pddl").join(row[0]);
        let task =
            Task::load(&[folder.join("domain.pddl"), folder.join(format!("{}.pddl", row[1]))])
                .unwrap();
        let solve = |optimal| {
            let found = plan(&task, &Options { optimal, ..Options::default() }).unwrap();
            assert_eq!(validate(&task, &found.steps), Ok(found.cost), "{row:?}");
            let table = TriangleTable::new(&task, &found.steps).unwrap();
            assert!(table.highest_kernel(&World::initial(&task)).is_some(), "{row:?}");
            found.cost
        };
        cost_ratios += solve(false) / row[5].parse::<f64>().unwrap();
        if let Ok(cost) = row[10].parse::<f64>() {
            assert_eq!(solve(true), cost, "{row:?}");
        }
    }
    assert!(cost_ratios / 50.0 <= 1.15, "plans cost {} of LAMA's", cost_ratios / 50.0);
}
