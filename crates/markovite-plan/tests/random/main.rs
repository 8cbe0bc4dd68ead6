//! Properties of the planner on random tasks, against exhaustive search.

mod model;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use markovite_plan::{
    Claim, Decision, Error, Executor, Fact, Observation, Options, Patience, Source, Step, Task,
    TriangleTable, World, plan, validate,
};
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

/// Feeds an executor random surprises, and checks each answer against the kernels' definition.
fn checked_decisions(task: Task, facts: &[Fact], observations: usize, rng: &mut Pcg64) -> usize {
    let patience = Patience { retries: usize::MAX, replans: usize::MAX };
    let mut observed = World::initial(&task);
    let mut executor = Executor::new(task.into(), None, Options::default(), patience).unwrap();
    for checked in 0..observations {
        let mut seen = Observation { failed: rng.random_bool(0.2), ..Observation::default() };
        observed = if seen.failed { observed } else { executor.expected().clone() };
        let claim = Claim { fact: facts.choose(rng).unwrap().clone(), value: rng.random_bool(0.7) };
        match rng.random_range(0..8) {
            0 => _ = observed.set(&claim),
            1 if claim.value => seen.add.push(claim.fact.clone()),
            1 => seen.delete.push(claim.fact.clone()),
            _ => {}
        }
        if seen.add.len() + seen.delete.len() > 0 {
            observed.set(&claim);
        } else if observed != *executor.expected() && !seen.failed
            || rng.random_bool(0.5)
            || observed.satisfies(&claim)
        {
            seen.state = Some(observed.facts().cloned().collect());
        }
        let highest = |table: &TriangleTable| {
            let holds =
                |&number: &usize| table.kernel(number).all(|claim| observed.satisfies(claim));
            (1..=table.steps().len() + 1).rfind(holds)
        };
        let before = executor.table().map(highest);
        let Ok(Decision::Act { kernel, replanned, .. }) = executor.observe(&seen) else {
            return checked;
        };
        assert_eq!(replanned, before == Some(None));
        assert_eq!(Some(kernel), executor.table().and_then(highest));
    }
    observations
}

#[test]
fn an_executor_takes_the_highest_true_kernel_after_any_surprises() {
    let mut checked = 0;
    for (_, _, task, mut rng) in cases(3000) {
        let facts: Vec<_> =
            (0..FACTS).map(|bit| task.parse_fact(&fact_name(bit)).unwrap()).collect();
        checked += checked_decisions(task, &facts, 20, &mut rng);
    }
    assert!(checked > 1000, "only {checked} decisions");
}

#[test]
fn so_it_does_in_a_plan_of_hundreds_of_steps() {
    let list = |each: fn(usize) -> String| (0..300).map(each).collect::<String>();
    let (cells, doors) =
        (list(|at| format!("c{at} ")), list(|at| format!("(next c{at} c{})", at + 1)));
    let text = format!(
        "(define (domain corridor) (:predicates (at ?x) (next ?x ?y))
           (:action go :parameters (?x ?y) :precondition (and (at ?x) (next ?x ?y))
             :effect (and (not (at ?x)) (at ?y))))
         (define (problem far) (:domain corridor) (:objects {cells} c300)
           (:init (at c0) {doors}) (:goal (at c300)))"
    );
    let task = Task::parse(&[Source::new("corridor", &text)]).unwrap();
    let facts: Vec<_> =
        (0..300).map(|at| task.parse_fact(&format!("(at c{at})")).unwrap()).collect();
    let rng = &mut Pcg64::seed_from_u64(0);
    let checked: usize = (0..10).map(|_| checked_decisions(task.clone(), &facts, 100, rng)).sum();
    assert!(checked > 200, "only {checked} decisions");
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
