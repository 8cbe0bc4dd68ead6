//! Random models: small ones against every policy, larger ones against exact evaluation.

mod common;

use common::{exact_values, within};
use markovite::Engine;
use markovite_mdp::{Builder, Error, Mdp, Method, Objective, Options, Solution};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// What the dense elimination of the check may itself be out by.
const CHECK_ROUNDING: f64 = 1e-9;

/// The last state is the goal. A successor is at most `reach` states away.
fn model(random: &mut Pcg64Mcg, states: u32, reach: u32, rewards: &[f64]) -> Mdp<'static> {
    let mut builder = Builder::default();
    for state in 0..states - 1 {
        let actions =
            if random.random_ratio(1, 3 * states) { 0 } else { random.random_range(1..4) };
        for action in 0..actions {
            let near = state.saturating_sub(reach)..states.min(state + reach + 1);
            let outcomes: Vec<_> = (0..random.random_range(1..4))
                .map(|_| (random.random_range(near.clone()), f64::from(random.random_range(1..9))))
                .collect();
            let total: f64 = outcomes.iter().map(|outcome| outcome.1).sum();
            let outcomes = outcomes.into_iter().map(|(next, weight)| (next, weight / total));
            builder.action(action, *rewards.choose(random).unwrap(), outcomes);
        }
        builder.end_state_or_dead_end();
    }
    builder.end_goal();
    builder.finish().unwrap()
}

/// Rewards that are all losses make a shortest-path problem, which is checked as one.
fn meaning(mdp: &Mdp, objective: Objective, discount: f64) -> Objective {
    let gains = (0..mdp.states()).flat_map(|state| mdp.choices(state)).any(|c| c.reward > 0.0);
    if objective == Objective::Reward && discount == 1.0 && !gains {
        Objective::Cost
    } else {
        objective
    }
}

fn all_policies(mdp: &Mdp) -> Vec<Vec<Option<u32>>> {
    (0..mdp.states()).fold(vec![Vec::new()], |policies, state| {
        let mut actions: Vec<_> = mdp.choices(state).map(|choice| Some(choice.action)).collect();
        actions.resize(actions.len().max(1), None);
        let extended = |policy: &Vec<_>| -> Vec<_> {
            actions.iter().map(|action| [&policy[..], &[*action]].concat()).collect()
        };
        policies.iter().flat_map(extended).collect()
    })
}

/// Checks that the policy earns the values, and returns what it earns.
fn check_policy(mdp: &Mdp, solution: &Solution, options: &Options, seed: u64) -> Vec<f64> {
    assert!(solution.error_bound <= options.tolerance, "seed {seed}");
    let sign = if options.objective == Objective::Cost { -1.0 } else { 1.0 };
    let earned = exact_values(mdp, &solution.policy, options.objective, options.discount);
    for (&earned, value) in earned.iter().zip(&solution.values) {
        let bound = solution.error_bound + CHECK_ROUNDING * earned.abs().clamp(1.0, 1e9);
        assert!(within(earned, sign * value, bound), "seed {seed}: {earned} for {value}");
    }
    earned
}

fn against_every_policy(objective: Objective, discounts: &[f64], rewards: &[f64]) {
    let mut solved = 0;
    for seed in 0..1500 {
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let states = random.random_range(2..8);
        let mdp = model(&mut random, states, states, rewards);
        let discount = *discounts.choose(&mut random).unwrap();
        let tolerance = *[1e-6, 1e-6, 0.1].choose(&mut random).unwrap();
        let objective = meaning(&mdp, objective, discount);
        let options = Options { objective, discount, tolerance, ..Options::default() };
        let values_as = |objective| -> Vec<_> {
            all_policies(&mdp).iter().map(|p| exact_values(&mdp, p, objective, discount)).collect()
        };
        let solution = match mdp.solve(&options) {
            Err(Error::Unbounded { .. }) => {
                let earning_loop = values_as(Objective::Reward).concat().iter().any(|v| v.is_nan());
                assert!(earning_loop, "seed {seed}");
                continue;
            }
            result => result.unwrap_or_else(|error| panic!("seed {seed}: {error}")),
        };
        solved += 1;
        let (all, sign) =
            (values_as(objective), if objective == Objective::Cost { -1.0 } else { 1.0 });
        let bound = solution.error_bound + CHECK_ROUNDING;
        for (state, value) in solution.values.iter().enumerate() {
            let best = all.iter().map(|values| values[state]).fold(f64::NEG_INFINITY, f64::max);
            assert!(within(best, sign * value, bound), "seed {seed}: {best} for {value}");
        }
        if solution.values.iter().all(|value| value.is_finite()) || objective != Objective::Reward {
            check_policy(&mdp, &solution, &options, seed);
        }
    }
    assert!(solved > 500);
}

#[test]
fn discounted_rewards_match_the_best_policy() {
    against_every_policy(Objective::Reward, &[0.0, 0.5, 0.9, 0.999], &[-3.0, 0.0, 0.3, 1.0]);
}

#[test]
fn costs_match_the_best_policy_despite_free_and_cheap_loops() {
    against_every_policy(Objective::Cost, &[1.0, 1.0, 0.95], &[0.0, 0.0, -1.0, -2.5]);
    against_every_policy(Objective::Cost, &[1.0], &[0.0, -1e-9, -1e-9, -1.0]);
}

#[test]
fn probabilities_match_the_best_policy() {
    against_every_policy(Objective::Probability, &[1.0], &[0.0, 1.0]);
}

#[test]
fn totals_of_both_signs_match_the_best_policy() {
    against_every_policy(Objective::Reward, &[1.0], &[0.0, 0.0, -1.0, -2.3, 0.7]);
    against_every_policy(Objective::Cost, &[1.0], &[0.0, -1.0, -2.3, 0.7]);
}

#[test]
fn no_action_improves_on_the_policy_of_a_larger_model() {
    for seed in 0..300 {
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let reach = *[2, 5, 80].choose(&mut random).unwrap();
        let mdp = model(&mut random, 80, reach, &[0.0, -0.1, -1.0, -7.0]);
        let (objective, discount) = [
            (Objective::Cost, 1.0),
            (Objective::Probability, 1.0),
            (Objective::Cost, 0.99),
            (Objective::Reward, 0.9999),
        ][seed as usize % 4];
        let options = Options { objective, discount, ..Options::default() };
        let solution = mdp.solve(&options).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let earned = check_policy(&mdp, &solution, &options, seed);
        for (state, own) in earned.iter().enumerate() {
            for choice in mdp.choices(state) {
                let now = if objective == Objective::Probability { 0.0 } else { choice.reward };
                let later: f64 = choice.outcomes().map(|(to, p)| p * earned[to as usize]).sum();
                assert!(now + discount * later <= own + 1e-6, "seed {seed}, state {state}");
            }
        }
    }
}

#[test]
fn a_long_horizon_agrees_with_the_discounted_methods_on_any_number_of_threads() {
    let mut random = Pcg64Mcg::seed_from_u64(1);
    let mut methods = Vec::new();
    for (reach, discount, steps) in [(9000, 0.7, 70), (3, 0.97, 800)] {
        let mdp = model(&mut random, 9000, reach, &[-1.0, 0.2, 0.5, 0.9, 1.0]);
        let on = |threads, horizon| {
            let engine = Engine::default().with_threads(threads);
            mdp.solve(&Options { discount, horizon, engine, ..Options::default() }).unwrap()
        };
        let (endless, long) = (on(1, None), on(3, Some(steps)));
        assert_eq!(endless, on(3, None));
        let bound = endless.error_bound + CHECK_ROUNDING;
        assert!(endless.values.iter().zip(&long.values).all(|(&a, &b)| within(a, b, bound)));
        methods.push(endless.method);
    }
    assert_eq!(methods, [Method::ModifiedPolicyIteration, Method::OrderedValueIteration]);
}

/// A square of ice with holes, on which a move goes ahead or to either side, each one time in three.
/// Only the step into the far corner earns anything.
fn lake(random: &mut Pcg64Mcg, side: u32) -> Mdp<'static> {
    let (mut builder, goal) = (Builder::default(), side * side - 1);
    for state in 0..goal {
        let (row, column) = (state / side, state % side);
        let moves = [
            row.saturating_sub(1) * side + column,
            row * side + (column + 1).min(side - 1),
            (row + 1).min(side - 1) * side + column,
            row * side + column.saturating_sub(1),
        ];
        for action in 0..if state > 0 && random.random_ratio(7, 100) { 0 } else { 4 } {
            let outcomes = [0, 1, 3].map(|slip| (moves[(action + slip) % 4], 1.0 / 3.0));
            let reward = outcomes.iter().filter(|outcome| outcome.0 == goal).map(|o| o.1).sum();
            builder.action(action as u32, reward, outcomes);
        }
        builder.end_state_or_dead_end();
    }
    builder.end_goal();
    builder.finish().unwrap()
}

#[test]
fn lakes_on_which_policies_linger_for_ages_are_solved() {
    for seed in 0..4 {
        let mdp = lake(&mut Pcg64Mcg::seed_from_u64(seed), 36);
        let by_chance = Options { objective: Objective::Probability, ..Options::default() };
        let (chances, totals) =
            (mdp.solve(&by_chance).unwrap(), mdp.solve(&Options::default()).unwrap());
        let earned = mdp.evaluate(&totals.policy, &by_chance).unwrap();
        assert!(chances.error_bound <= 1e-6 && totals.error_bound <= 1e-6);
        for other in [totals, earned] {
            assert!(within(chances.values[0], other.values[0], 2e-6), "seed {seed}");
        }
    }
}
