//! The tables, and paths other than the best.

use crate::common::{Desk, assert_near};

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("bbba.json", include_str!("../../../../examples/bbba.json"));
    desk.write("umbrella.json", include_str!("../../../../examples/umbrella.json"));
    desk
}

/// The rows below the header, with numbers to ten places.
fn rounded(table: &str) -> Vec<String> {
    let cell = |text: &str| {
        text.parse::<f64>().map_or(text.into(), |x| ((x * 1e10).round() / 1e10).to_string())
    };
    table
        .lines()
        .skip(1)
        .map(|line| line.split(',').map(cell).collect::<Vec<_>>().join(" "))
        .collect()
}

#[test]
fn the_published_tables() {
    let desk = desk();
    let table = |which| {
        rounded(&desk.run(&format!("table {which} bbba.json --symbols bbba --scale plain")))
    };
    assert_eq!(
        table("forward"),
        ["0  1 0", "1 b 0.2 0.1", "2 b 0.05 0.07", "3 b 0.017 0.04", "4 a 0.0148 0.0131"]
    );
    assert_eq!(
        table("backward"),
        ["0  0.0279 0.0828", "1 b 0.063 0.153", "2 b 0.18 0.27", "3 b 0.7 0.4", "4 a 1 1"]
    );
    let viterbi = desk.json("table viterbi bbba.json --symbols aabb --scale plain");
    assert_near(&viterbi["values"][3][1], 0.03, 1e-15);
    assert_eq!(viterbi["pointers"].to_string(), "[[0,0],[0,0],[0,1],[0,1]]");
    let step = desk.json("table backward umbrella.json --symbols yes --message 1,1 --scale plain");
    assert_near(&step["values"][0][0], 0.69, 1e-15);
    let step = desk.json("table forward umbrella.json --symbols yes,yes --message 0.5,0.5");
    assert_near(&step["values"][2][0], 0.883357, 1e-6);
    let lagged = desk.json("smooth umbrella.json --symbols yes,yes,no --lag 1");
    assert_near(&lagged["probabilities"][0][0], 0.883357, 1e-6);
}

#[test]
fn pairs_add_up_to_the_counts_of_one_baum_welch_step() {
    let desk = desk();
    let [pairs, counts] = ["pairs", "counts"]
        .map(|which| desk.json(&format!("table {which} examples/urns.json --symbols RRGGBRGR")));
    let total = |at: usize| {
        pairs["values"].as_array().unwrap().iter().map(|row| row[at].as_f64().unwrap()).sum::<f64>()
    };
    assert_near(&counts["transitions"][0][1], total(1), 1e-12);
    assert_near(&(total(1) / (total(0) + total(1) + total(2))).into(), 0.382798, 1e-6);
    assert_near(&counts["starts"][0], 0.346655, 1e-6);
}

#[test]
fn several_paths_and_a_given_one() {
    let (desk, urns) = (desk(), "examples/urns.json --symbols RRGGBRGR");
    let best = desk.json(&format!("decode {urns} --best 3"));
    assert_eq!(best["paths"][2]["path"].to_string(), "[2,2,1,0,1,0,1,0]");
    let second = desk.json(&format!("score {urns} --path U3,U3,U2,U1,U2,U3,U1,U3"));
    assert_near(&second["log_probability"], -13.191584846, 1e-3);
    assert_near(
        &best["paths"][1]["log_probability"],
        second["log_probability"].as_f64().unwrap(),
        1e-12,
    );
    desk.refuses(1, &format!("score {urns} --path U3,U4"), &["no state \"U4\""]);

    desk.write("x.csv", "id,x\na,0\nb,10\na,10\na,0\na,0\n");
    let decode = |options| rounded(&desk.run(&format!("decode g.json x.csv --by id {options}")));
    assert_eq!(decode("--best 3")[1], "b 10 high low ");
    assert_eq!(decode("--draws 2")[..3], ["a 0 low low", "b 10 high high", "a 10 high high"]);
    assert_eq!(decode("--min-run 3")[1..3], ["b 10 high", "a 10 low"]);
    desk.run("decode g.json x.csv --by id -o path.csv");
    let best = desk.json("decode g.json x.csv --by id")["log_probability"].as_f64().unwrap();
    assert_near(
        &desk.json("score g.json x.csv --by id --path path.csv")["log_probability"],
        best,
        1e-12,
    );
}
