//! Exact evaluation of a policy, by dense elimination that shares nothing with the solver.

use markovite_mdp::{Mdp, Objective};

/// The values of `policy`, as rewards or probabilities; minus infinity where the total is, or
/// where the cost objective's goal may be missed. NaN where a loop's rewards are not all losses.
pub fn exact_values(
    mdp: &Mdp,
    policy: &[Option<u32>],
    objective: Objective,
    discount: f64,
) -> Vec<f64> {
    let states = mdp.states();
    let (mut moves, mut rewards) = (vec![vec![0.0; states]; states], vec![0.0; states]);
    for state in 0..states {
        match policy[state] {
            None => moves[state][state] = 1.0,
            Some(action) => {
                let choice = mdp.choice(state, action).expect("the policy's action exists");
                choice.outcomes().for_each(|(next, p)| moves[state][next as usize] += p);
                rewards[state] = choice.reward;
            }
        }
    }
    let mut reaches: Vec<Vec<_>> =
        (0..states).map(|a| (0..states).map(|b| a == b || moves[a][b] > 0.0).collect()).collect();
    for via in 0..states {
        let onward = reaches[via].clone();
        for row in reaches.iter_mut().filter(|row| row[via]) {
            row.iter_mut().zip(&onward).for_each(|(cell, onward)| *cell |= onward);
        }
    }
    let recurs = |a: usize| discount == 1.0 && (0..states).all(|b| !reaches[a][b] || reaches[b][a]);

    let mut rows = vec![vec![0.0; states + 1]; states];
    for (state, row) in rows.iter_mut().enumerate() {
        if objective == Objective::Probability {
            row[states] = f64::from(u8::from(mdp.is_goal(state)));
        }
        if !recurs(state) {
            (0..states).for_each(|next| row[next] = -discount * moves[state][next]);
            row[states] += if objective == Objective::Probability { 0.0 } else { rewards[state] };
        }
        row[state] += 1.0;
    }
    for pivot in 0..states {
        let scaled: Vec<_> = rows[pivot].iter().map(|cell| cell / rows[pivot][pivot]).collect();
        for row in &mut rows {
            let factor = row[pivot];
            row.iter_mut().zip(&scaled).for_each(|(cell, scaled)| *cell -= factor * scaled);
        }
        rows[pivot] = scaled;
    }
    let value = |state: usize| {
        let ends = || (0..states).filter(|&end| reaches[state][end] && recurs(end));
        match objective {
            Objective::Cost if ends().any(|end| !mdp.is_goal(end)) => f64::NEG_INFINITY,
            Objective::Reward if ends().any(|end| rewards[end] > 0.0) => f64::NAN,
            Objective::Reward if ends().any(|end| rewards[end] < 0.0) => f64::NEG_INFINITY,
            _ => rows[state][states],
        }
    };
    (0..states).map(value).collect()
}

pub fn within(a: f64, b: f64, bound: f64) -> bool {
    a == b || (a - b).abs() <= bound
}
