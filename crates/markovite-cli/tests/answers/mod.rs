//! Forecasts, residuals, intervals, selection and classes.

use crate::common::{Desk, GAUSSIAN, assert_near};

#[test]
fn a_forecast_has_a_row_for_each_sequence_and_step() {
    let desk = Desk::new();
    desk.write("d.csv", "id,x\n=a,-5\nb,15\n");
    let table = desk.run("forecast g.json d.csv --by id --steps 2 --quantiles 0.45");
    let rows: Vec<Vec<_>> = table.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(rows[0], ["id", "step", "low", "high", "x_mean", "x_q0.45"]);
    assert_eq!((rows.len(), &rows[2][..2]), (5, &["'=a", "2"][..]));
    for (cell, expected) in rows[1][2..].iter().zip([0.9, 0.1, 1.0, 0.0]) {
        assert!((cell.parse::<f64>().unwrap() - expected).abs() < 1e-9, "{table}");
    }
    let urns = desk.json("forecast examples/urns.json --symbols RRGGBRGR --steps 1");
    let next = 0.323229 * 0.1 + 0.089495 * 0.6 + 0.587276 * 0.3;
    assert_near(&urns["probabilities"][0][0], next, 1e-6);
    assert_near(&urns["dwell_times"][1], 1.25, 1e-12);
    assert_near(&urns["stationary"][0], 1.0 / 3.0, 1e-12);
    assert_eq!(urns["columns"][0]["symbols"][2], "B");
    desk.refuses(1, "forecast g.json d.csv --steps 1 --quantiles 95", &["between 0 and 1"]);
}

#[test]
fn residuals_follow_their_rows() {
    let desk = Desk::new();
    desk.write("d.csv", "id,x\na,5\nb,NA\na,0\n");
    let table = desk.run("residuals g.json d.csv --by id");
    assert!(table.starts_with("id,x,x_residual\n") && table.contains("b,NA,\n"), "{table}");
    let residuals = &desk.json("residuals g.json d.csv --by id")["residuals"];
    assert_near(&residuals[0][0], 0.0, 1e-9);
    assert_near(&residuals[2][0], -0.674_489_75, 1e-8);
}

#[test]
fn the_nile_has_a_selection_table_and_intervals() {
    let desk = Desk::new();
    let table = desk.run("fit examples/nile.csv --states 1..2 -o m.json");
    assert!(table.starts_with("states,log_likelihood,aic,bic,icl,held_out\n1,"), "{table}");
    assert!(!table.contains(",\n"));
    let table = desk.run("uncertainty m.json examples/nile.csv");
    let row = |name: &str| table.lines().find(|line| line.contains(name)).unwrap();
    assert!(row("transitions[S0, S1]").ends_with("boundary"), "{table}");
    let error: f64 = row("means[S0, volume]").split(',').nth(3).unwrap().parse().unwrap();
    assert!((14.6..15.2).contains(&error), "{table}");
}

#[test]
fn each_sequence_gets_a_class() {
    let desk = Desk::new();
    desk.write("far.json", GAUSSIAN.replace("[10]", "[12]"));
    desk.write("d.csv", "id,x\na,11\nb,13\n");
    let line = "classify d.csv --by id --model near=g.json --model far.json --priors 3,1";
    assert!(desk.run(line).starts_with("id,class,near,far\na,near,0.7"));
    assert_near(&desk.json(line)["probabilities"][1][1], 1.0 / (1.0 + 3.0 * (-4f64).exp()), 1e-12);
    desk.refuses(
        2,
        "classify d.csv --model g.json --model examples/urns.json",
        &["different columns"],
    );
}
