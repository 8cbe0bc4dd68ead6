//! PPDDL: outcomes, rewards, and the sizes of published state spaces.

use std::collections::HashSet;
use std::path::PathBuf;

use markovite_plan::ground::{GroundTask, state};
use markovite_plan::pddl::Metric;
use markovite_plan::{Limits, Source, Task};

#[test]
fn draws_are_independent_and_nest() {
    let text = "(define (domain d) (:predicates (a) (b) (c))
          (:action go :effect (and (decrease (reward) 1)
            (probabilistic 1/2 (and (a) (probabilistic 0.5 (and (c) (increase (reward) 5)))))
            (when (not (a)) (probabilistic 1/4 (b))))))
        (define (problem p) (:domain d) (:goal (c)) (:goal-reward 7) (:metric maximize (reward)))";
    let task = Task::parse(&[Source::new("both", text)]).unwrap();
    assert_eq!((task.metric(), task.goal_reward()), (Metric::Reward, 7.0));
    let ground = GroundTask::new(&task, &Limits::default()).unwrap();
    let mut seen = Vec::new();
    ground.actions[0].effect.for_each_outcome(&ground.initial, |outcome| {
        let names: String = state::facts(outcome.state)
            .map(|fact| task.fact_name(&ground.facts[fact as usize]))
            .collect();
        seen.push(format!("{names} {}/16 {}", outcome.probability * 16.0, outcome.reward));
    });
    seen.sort();
    let expected = [
        " 6/16 -1",
        "(a) 3/16 -1",
        "(a)(b) 1/16 -1",
        "(a)(b)(c) 1/16 4",
        "(a)(c) 3/16 4",
        "(b) 2/16 -1",
    ];
    assert_eq!(seen, expected);
}

#[test]
fn reachable_states_match_the_published_counts() {
    let Some(root) = std::env::var_os("MARKOVITE_REFERENCE_DATA") else {
        return eprintln!("skipped: MARKOVITE_REFERENCE_DATA is not set");
    };
    for (domain, count) in [("triangle-tireworld", 80), ("tireworld", 8670)] {
        let folder = PathBuf::from(&root).join("planning/ppddl").join(domain);
        let task = Task::load(&[folder.join("domain.pddl"), folder.join("p01.pddl")]).unwrap();
        let ground = GroundTask::new(&task, &Limits::default()).unwrap();
        let mut seen = HashSet::from([ground.initial.clone()]);
        let mut open = vec![ground.initial.clone()];
        while let Some(current) = open.pop() {
            for action in ground.actions.iter().filter(|action| action.precondition.holds(&current))
            {
                action.effect.for_each_outcome(&current, |outcome| {
                    if seen.insert(outcome.state.to_vec()) && !ground.goal.holds(outcome.state) {
                        open.push(outcome.state.to_vec());
                    }
                });
            }
        }
        assert_eq!(seen.len(), count, "{domain}");
    }
}
