//! `markovite policy`

mod common;

use common::{Desk, assert_near};

const LOCK: &str = "state,action,next,probability,cost
shut,try,open,0.25,1\nshut,try,shut,0.75,1\nshut,kick,open,0.5,1\nshut,kick,<jammed>,0.5,1
<jammed>,wait,<jammed>,1,0\n";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("robot.csv", include_str!("../../../examples/robot.csv"));
    desk.write("d.pddl", include_str!("../../../examples/slippery-blocks/domain.pddl"));
    desk.write("p.pddl", include_str!("../../../examples/slippery-blocks/problem.pddl"));
    desk.write("lock.csv", LOCK);
    desk
}

#[test]
fn the_robots_table_reads_back_as_a_policy() {
    let desk = desk();
    desk.run("policy robot.csv --discount 0.9 -o best.csv");
    assert!(desk.read("best.csv").starts_with("state,action,value\nl1,l1-l4,816.36363"));
    let line = "policy robot.csv --discount 0.9 --evaluate best.csv --start l2";
    assert_near(&desk.json(line)["value"], 701.0, 1e-6);
    desk.refuses(1, "policy robot.csv", &["\"l4\" is unbounded", "discount"]);
}

#[test]
fn the_robots_fixed_plan_arrives_four_times_in_five() {
    let desk = desk();
    desk.write("plan.txt", "l1-l2\r\nl2-l3\r\n\r\nl3-l4\r\n");
    let outcome = desk.json("policy robot.csv --plan plan.txt --goal l4 --objective probability");
    assert_near(&outcome["value"], 0.8, 1e-12);
    assert_near(&outcome["stuck_probability"], 0.2, 1e-12);
}

#[test]
fn a_dead_end_costs_infinity_and_is_avoided() {
    let desk = desk();
    let table = desk.run("policy lock.csv --goal open --svg graph.svg");
    assert_eq!(table, "state,action,value\nshut,try,4\n<jammed>,wait,inf\nopen,,0\n");
    assert!(desk.read("graph.svg").contains("&lt;jammed&gt;"));
    let hurried = desk.json("policy lock.csv --goal open --objective probability --horizon 2");
    assert_near(&hurried["value"], 0.625, 1e-12);
    desk.write("named.csv", LOCK.replace("open", "goal"));
    assert_near(&desk.json("policy named.csv")["value"], 4.0, 1e-6);
    desk.refuses(1, "policy lock.csv", &["\"open\" has no action"]);
    desk.refuses(1, "policy lock.csv --goal opne", &["did you mean \"open\""]);
}

#[test]
fn a_task_lists_the_states_that_its_policy_visits() {
    let desk = desk();
    desk.run("policy d.pddl p.pddl -o best.csv");
    assert_eq!(desk.read("best.csv").lines().count(), 1 + 7);
    assert_near(&desk.json("policy d.pddl p.pddl --evaluate best.csv")["value"], 6.9, 1e-6);
    assert!(desk.run("policy d.pddl p.pddl --simulate 100").contains("(stack a b)"));
    desk.write("plan", "(unstack c a)(putdown c)(pickup b)(stack b c)(pickup a)(stack a b)");
    assert_near(&desk.json("policy d.pddl p.pddl --plan plan")["goal_probability"], 0.576, 1e-12);
    desk.refuses(1, "policy d.pddl p.pddl --memory-limit 0", &["memory limit"]);
}
