//! Properties of the planner on random tasks, against exhaustive search.

mod model;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use markovite_plan::{Error, Options, Source, Step, Task, TriangleTable, World, plan, validate};
use model::{FACTS, Model, fact_name};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

fn cases(count: u64) -> impl Iterator<Item = (Model, bool, Task, Pcg64)> {
    (0..count).map(|seed| {
        let mut rng = Pcg64::seed_from_u64(seed);
        let (model, costs) = (Model::random(&mut rng, seed as usize % 4), rng.random());
        let task = Task::parse(&[Source::new("random", &model.text(costs))]).unwrap();
        (model, costs, task, rng)
    })
}

/// Uniform-cost search, which is breadth-first search when every action costs 1.
fn least_cost(model: &Model, costs: bool) -> Option<f64> {
    let actions = model.actions();
    let mut open = BinaryHeap::from([Reverse((0, model.init))]);
    let mut closed = HashSet::new();
    while let Some(Reverse((quarters, state))) = open.pop() {
        if model.is_goal(state) {
            return Some(f64::from(quarters) / 4.0);
        }
        if closed.insert(state) {
            let successors = actions
                .iter()
                .filter_map(|(_, schema, values)| model.apply(state, *schema, values));
            open.extend(
                successors
                    .map(|(next, cost)| Reverse((quarters + if costs { cost } else { 4 }, next))),
            );
        }
    }
    None
}

fn reaches_goal(model: &Model, task: &Task, start: u32, steps: &[Step]) -> bool {
    let actions = model.actions();
    let end = steps.iter().try_fold(start, |state, step| {
        let (_, schema, values) = actions.iter().find(|action| action.0 == task.step_name(step))?;
        Some(model.apply(state, *schema, values)?.0)
    });
    end.is_some_and(|state| model.is_goal(state))
}

#[test]
fn costs_and_unsolvability_agree_with_exhaustive_search() {
    let (mut long_plans, mut searched_in_vain) = (0, 0);
    for (model, costs, task, _) in cases(20_000) {
        let best = least_cost(&model, costs);
        for optimal in [false, true] {
            match (plan(&task, &Options { optimal, ..Options::default() }), best) {
                (Ok(found), Some(best)) => {
                    assert!(
                        reaches_goal(&model, &task, model.init, &found.steps),
                        "{}",
                        model.text(costs)
                    );
                    assert_eq!(validate(&task, &found.steps), Ok(found.cost));
                    assert!(
                        found.cost == best || (!optimal && found.cost > best),
                        "{}",
                        model.text(costs)
                    );
                    long_plans += usize::from(found.steps.len() >= 4);
                }
                (Err(Error::Unsolvable(reason)), None) => {
                    searched_in_vain += usize::from(reason.contains("searched"))
                }
                (found, _) => panic!("{found:?} against {best:?} for {}", model.text(costs)),
            }
        }
    }
    assert!(
        long_plans > 100 && searched_in_vain > 20,
        "too easy: {long_plans}, {searched_in_vain}"
    );
}

#[test]
fn the_rest_of_a_plan_works_from_every_state_in_its_kernel() {
    let mut checked = 0;
    for (model, costs, task, mut rng) in cases(6000) {
        let Ok(found) = plan(&task, &Options::default()) else {
            continue;
        };
        let table = TriangleTable::new(&task, &found.steps).unwrap();
        let facts: Vec<_> =
            (0..FACTS).map(|bit| task.parse_fact(&fact_name(bit)).unwrap()).collect();
        assert!(table.kernel(1).all(|claim| World::initial(&task).satisfies(claim)));
        let kernels = 1..=found.steps.len() + 1;
        for number in kernels.clone().flat_map(|number| [number; 20]) {
            let state =
                table.kernel(number).fold(rng.random_range(0..1 << FACTS), |state: u32, claim| {
                    let bit = facts.iter().position(|fact| *fact == claim.fact).unwrap();
                    state & !(1 << bit) | u32::from(claim.value) << bit
                });
            assert!(
                reaches_goal(&model, &task, state, &found.steps[number - 1..]),
                "{}",
                model.text(costs)
            );
            let world: World = (0..FACTS)
                .filter(|bit| state >> bit & 1 == 1)
                .map(|bit| facts[bit].clone())
                .collect();
            let highest = kernels
                .clone()
                .rfind(|&number| table.kernel(number).all(|claim| world.satisfies(claim)));
            assert!(highest >= Some(number));
            assert_eq!(table.highest_kernel(&world), highest);
            checked += 1;
        }
    }
    assert!(checked > 10_000, "only {checked} states");
}

#[test]
fn validation_agrees_with_the_oracle_on_random_walks() {
    let mut verdicts = [0; 2];
    for (model, costs, task, mut rng) in cases(1500) {
        let (actions, mut state, mut text) = (model.actions(), model.init, String::new());
        for _ in 0..20 {
            let (name, schema, values) = actions.choose(&mut rng).unwrap();
            let next = model.apply(state, *schema, values);
            if next.is_some() || rng.random_bool(0.02) {
                state = next.map_or(state, |next| next.0);
                text += name;
            }
        }
        let steps = task.parse_plan(&Source::new("walk", &text)).unwrap();
        let valid = reaches_goal(&model, &task, model.init, &steps);
        assert_eq!(validate(&task, &steps).is_ok(), valid, "{text} for {}", model.text(costs));
        verdicts[usize::from(valid)] += 1;
    }
    assert!(verdicts.iter().all(|&count| count > 50), "{verdicts:?}");
}
