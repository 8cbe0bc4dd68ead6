//! fit.

mod chains;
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

#[test]
fn the_nile_drops_after_1898() {
    let desk = Desk::new();
    let (table, notes) = desk.ends(0, "fit examples/nile.csv --states 2 -o nile.json");
    assert!(table.starts_with("states,log_likelihood,aic,bic\n2,"));
    assert!(
        notes.contains("\"volume\" as gaussian") && notes.contains("Not modelled: \"year\""),
        "{notes}"
    );
    let segments = desk.run("decode nile.json examples/nile.csv --segments");
    assert!(
        segments.ends_with("\n1,1,28,28,S1,1871,1898\n1,29,100,72,S0,1899,1970\n"),
        "{segments}"
    );
    assert_eq!(desk.run("fit examples/nile.csv --states 2 --threads 1"), desk.read("nile.json"));
    assert_eq!(desk.json("fit examples/nile.csv --states 1..3")["states"], 2);
}

#[test]
fn symbols_are_learnt_from_the_data() {
    let desk = Desk::new();
    desk.write("d.csv", "day,sky\n1,sun\n2,rain\n3,NA\n4,sun\n");
    let emission = &desk.json("fit d.csv --states 2")["model"]["emission"];
    assert_eq!(
        (&emission["columns"], &emission["symbols"]),
        (&json!(["sky"]), &json!(["rain", "sun"]))
    );
    desk.write("d.csv", "day,n\n1,4\n2,2.5\n3,NA\n");
    desk.refuses(1, "fit d.csv --states 2 --emission poisson", &["d.csv, line 3, column \"n\""]);
    assert_eq!(desk.json("fit d.csv --states 1")["model"]["emission"]["means"], json!([[3.25]]));
}

#[test]
fn the_earthquakes_give_the_published_fits() {
    let desk = Desk::new();
    if desk.has_reference("earthquakes.csv") {
        for (start, expected) in [("free", -328.5275), ("stationary", -329.4603)] {
            let fit = desk.json(&format!("fit earthquakes.csv --states 3 --start {start}"));
            assert_eq!(fit["emission"], "poisson");
            assert_near(&fit["log_likelihood"], expected, 1e-3);
        }
    }
}

/// A model of symbols, counts out of a column of trials, and angles.
const MIXED: &str = r#"{"format": 1, "start": [0.5, 0.5], "transitions": [[0.9, 0.1], [0.1, 0.9]],
  "emission": {"family": "product", "parts": [
    {"family": "categorical", "columns": ["sky"], "symbols": ["dry", "wet"], "probs": [[0.9, 0.1], [0.2, 0.8]]},
    {"family": "binomial", "columns": ["hits", "n"], "given": ["trials"], "trials": 9, "probs": [0.2, 0.7]},
    {"family": "von-mises", "columns": ["turn"], "directions": [0, 3], "concentrations": [4, 1]}]}}"#;

#[test]
fn mixed_columns_are_sampled_fitted_shown_and_reported() {
    let desk = Desk::new();
    desk.write("mixed.json", MIXED);
    let drawn = desk.run("sample mixed.json --steps 900");
    assert!(drawn.starts_with("sky,hits,n,turn,state\n"));
    desk.write("d.csv", drawn.replacen("\ndry,", "\nNA,", 30).replacen(",2,9,", ",,9,", 30));
    let families = "--emission sky=categorical,hits=binomial:trials=n,turn=von-mises";
    let fitted = desk.json(&format!("fit d.csv --states 2 {families} -o m.json"));
    assert_eq!(fitted["emission"], "categorical,binomial,von-mises");
    let truth = desk.json("score mixed.json d.csv")["log_likelihood"].as_f64().unwrap();
    assert_near(&fitted["log_likelihood"], truth + 8.0, 8.0);
    assert_eq!(desk.json("score m.json d.csv")["log_likelihood"], fitted["log_likelihood"]);
    assert!(desk.run("show mixed.json").contains("hits (binomial, trials from n)"));
    desk.run("report m.json d.csv -o r.html");
    assert_eq!(desk.read("r.html").matches(": the data and the model</h").count(), 3);

    let guessed = desk.json("fit d.csv --states 2 --columns sky,turn");
    assert_eq!(guessed["emission"], "categorical,gaussian");
    desk.refuses(
        2,
        "fit d.csv --states 2 --emission turn=vonmise",
        &["did you mean \"von-mises\""],
    );
    desk.refuses(2, "fit d.csv --init m.json --emission gamma", &["--emission does not agree"]);
    desk.write("bad.csv", "sky,hits,n,turn\ndry,1,9,0\nwet,3,9,180\n");
    desk.refuses(1, "score m.json bad.csv", &["line 3", "turn", "180 is not an angle in radians"]);
}

#[test]
fn elk() {
    let desk = Desk::new();
    if desk.has_reference("elk_steps.csv") {
        let fit = "fit elk_steps.csv --states 2 --by ID --start free --emission";
        let fitted = desk.json(&format!("{fit} step=zero-inflated-gamma,angle=von-mises"));
        assert_near(&fitted["log_likelihood"], -1892.9744, 1e-3);
        desk.refuses(
            1,
            &format!("{fit} step=gamma,angle=von-mises"),
            &["line", "zero-inflated-gamma"],
        );
    }
}

#[test]
fn an_autoregression_works_out_its_lags_for_each_sequence() {
    let desk = Desk::new();
    let emission = r#""gaussian-regression", "columns": ["x"], "lags": 1, "intercepts": [0, 4], "slopes": [0.8, -0.5], "variances": [1, 1]"#;
    desk.write(
        "ar.json",
        common::GAUSSIAN.replace(
            r#""gaussian", "columns": ["x"], "means": [[0], [10]], "variances": [[1], [1]]"#,
            emission,
        ),
    );
    desk.write("d.csv", "id,x\na,7\nb,100\na,5.6\n");
    let half = 0.5 * (1.0 + (-0.5 * 5.1f64.powi(2)).exp()) / std::f64::consts::TAU.sqrt();
    assert_near(&desk.json("score ar.json d.csv --by id")["log_likelihood"], half.ln(), 1e-12);

    desk.run("sample ar.json --steps 800 --sequences 3 -o s.csv");
    assert!(desk.read("s.csv").starts_with("sequence,x,state\n"));
    let fitted =
        desk.json("fit s.csv --by sequence --states 2 --emission gaussian:lags=1 -o m.json");
    let truth = desk.json("score ar.json s.csv --by sequence")["log_likelihood"].as_f64().unwrap();
    assert_near(&fitted["log_likelihood"], truth + 8.0, 8.0);
    assert!(desk.run("show m.json").contains("slopes: lag1(x)"));
    assert!(
        desk.run("decode m.json s.csv --by sequence").starts_with("sequence,x,input_state,state\n")
    );
    desk.run("report m.json s.csv --by sequence -o r.html");
    desk.refuses(
        1,
        "fit s.csv --states 2 --emission x=gaussian:covariates=x",
        &["depend on itself"],
    );
}
