//! fit.

mod common;

use common::{Desk, assert_near};
use serde_json::json;

#[test]
fn one_plain_round_on_the_urns_is_the_textbook_one() {
    let desk = Desk::new();
    let fit = desk
        .json("fit --symbols RRGGBRGR --init examples/urns.json --plain --iterations 1 -o m.json");
    assert_near(&fit["log_likelihood"], -7.601973293, 1e-9);
    assert_eq!((&fit["iterations"], &fit["stopped"]), (&json!(1), &json!("iteration limit")));
    let model = desk.json("show m.json");
    assert_near(&model["transitions"][0][2], 0.503263, 1e-6);
    assert_near(&model["emission"]["probs"][0][0], 0.433277, 1e-6);
    assert_eq!(model["states"][0], "U1");
}

#[test]
fn a_starting_model_can_be_partly_frozen_and_is_never_overwritten() {
    let desk = Desk::new();
    desk.write("d.csv", "x\n1\n3\n11\n13\n");
    let model = &desk.json("fit d.csv --init g.json --freeze transitions")["model"];
    assert_eq!(model["transitions"], json!([[0.9, 0.1], [0.1, 0.9]]));
    assert_near(&model["emission"]["means"][1][0], 12.0, 1e-6);
    desk.refuses(2, "fit d.csv --init g.json -o g.json", &["is an input"]);
    desk.refuses(2, "fit d.csv --init g.json --states 3", &["--states"]);
    desk.refuses(2, "fit d.csv --states 3..2", &["2..6"]);
}
