//! Tables as spreadsheets, data vendors and genome browsers export them.

use crate::common::{Desk, assert_near};

const LEVELS: [f64; 8] = [0.0, 1.0, 0.5, 10.0, 9.0, 11.0, 10.5, 9.5];

fn table(header: &str, rows: impl Iterator<Item = String>) -> String {
    rows.fold(format!("{header}\n"), |text, row| text + &row + "\n")
}

fn lines_reversed(text: &str) -> String {
    let (header, rows) = text.split_once('\n').unwrap();
    table(header, rows.lines().rev().map(String::from))
}

#[test]
fn the_newest_rows_may_come_first() {
    let desk = Desk::new();
    let forms: [fn(usize) -> String; 13] = [
        |at| format!("2024-01-{:02}", 10 + at),
        |at| format!("2024-01-31T0{at}:30:00+01:00"),
        |at| format!("{}/{}/2023", 1 + at, 19 - at),
        |at| format!("{}.{}.2023", 28 - at, 1 + at),
        |at| format!("{}-{}-{}", 9 - at, ["Feb", "Dec"][at % 2], ["98", "99", "00", "01"][at / 2]),
        |at| format!("\"Mar {}, 2020\"", 7 + at),
        |at| format!("1/2/2020 {}:00 {}", (at + 8) % 12 + 1, if at < 3 { "AM" } else { "PM" }),
        |at| format!("{}Q{}", 1990 + at / 4, 1 + at % 4),
        |at| format!("Q{} {}", 1 + at % 4, 1990 + at / 4),
        |at| format!("2020-{:02}", 3 + at),
        |at| (20240101 + at).to_string(),
        |at| format!("23/{:02}/{}", 1 + at, 28 - at % 5),
        |at| {
            format!(
                "{} {}",
                ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug"][at],
                28 - at % 5
            )
        },
    ];
    for date in forms {
        let sorted = table("Date,x", (0..8).map(|at| format!("{},{}", date(at), LEVELS[at])));
        desk.write("old.csv", &sorted);
        desk.write("new.csv", lines_reversed(&sorted));
        let forecast = desk.run("forecast g.json old.csv --steps 1");
        assert!(forecast.contains("\n1,0.1"), "{sorted}{forecast}");
        assert_eq!(desk.run("forecast g.json new.csv --steps 1"), forecast, "{sorted}");
    }
    assert_eq!(
        desk.run("filter g.json new.csv"),
        lines_reversed(&desk.run("filter g.json old.csv"))
    );
    assert!(desk.run("forecast g.json new.csv --steps 1 --file-order").contains("\n1,0.9"));
    assert!(desk.ends(1, "filter g.json new.csv --state s.json").1.contains("--state does not go"));
}

#[test]
fn each_sequence_has_its_own_order_of_time() {
    let desk = Desk::new();
    let shop =
        |name| (0..8).rev().map(move |at| format!("{name},2024-01-0{},{}", 1 + at, LEVELS[at]));
    desk.write("two.csv", table("shop,day,x", shop("a").chain(shop("b"))));
    desk.refuses(1, "decode g.json two.csv", &["line 10", "goes forward", "--by"]);
    let segments = desk.run("decode g.json two.csv --by shop --segments");
    assert!(
        segments
            .ends_with("b,1,3,3,low,2024-01-01,2024-01-03\nb,4,8,5,high,2024-01-04,2024-01-08\n")
    );
    desk.write(
        "shuffled.csv",
        table("day,x", [3, 1, 4, 2, 8, 5, 7, 6].iter().map(|day| format!("2024-01-0{day},1.5"))),
    );
    assert!(
        desk.ends(0, "score g.json shuffled.csv")
            .1
            .contains("line 3, column \"day\": the time goes back")
    );
}

#[test]
fn one_sequence_among_many_may_run_backwards() {
    let desk = Desk::new();
    let shop = |shop: usize, days: [usize; 8]| {
        days.map(|at| format!("{shop},{}/1/2024,{}", 1 + at, LEVELS[at]))
    };
    let forward = [0, 1, 2, 3, 4, 5, 6, 7];
    let write = |last| {
        let rows = (0..200).flat_map(|at| shop(at, forward));
        let rows = rows.chain(shop(200, [0, 1, 3, 2, 4, 5, 6, 7])).chain(shop(201, last));
        desk.write("d.csv", table("shop,day,x", rows));
    };
    write(forward);
    let score = desk.run("forecast g.json d.csv --by shop --steps 1");
    write([7, 6, 5, 4, 3, 2, 1, 0]);
    assert_eq!(desk.run("forecast g.json d.csv --by shop --steps 1"), score);
    write([7, 6, 5, 3, 4, 2, 1, 0]);
    desk.refuses(1, "score g.json d.csv --by shop", &["line 1614", "goes forward"]);
}

#[test]
fn a_pipe_cannot_turn_a_late_sequence_round() {
    let desk = Desk::new();
    let forward = (0..400_000).map(|at| format!("a,{at},1"));
    let backward = (0..100).rev().map(|at| format!("b,{at},1"));
    desk.write("d.csv", table("shop,timestamp,x", forward.chain(backward)));
    let mut command = desk.command("filter g.json - --by shop");
    let output = command.stdin(std::fs::File::open(desk.path("d.csv")).unwrap()).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(errors.contains("line 400002") && errors.contains("too late"), "{errors}");
}

#[test]
fn only_dates_that_settle_the_order_turn_the_rows() {
    let desk = Desk::new();
    let is_turned = |header, first: fn(usize) -> String| {
        desk.write(
            "d.csv",
            table(header, (0..8).map(|at| format!("{},{}", first(at), LEVELS[at]))),
        );
        desk.run("forecast g.json d.csv --steps 1").contains("\n1,0.9")
    };
    assert!(is_turned("No,Date,x", |at| format!("{at},2024-01-0{}", 9 - at)));
    assert!(is_turned("trade_date,x", |at| (20240109 - at).to_string()));
    assert!(is_turned("when,x", |at| format!("Mon {} Sept 2024", 9 - at)));
    assert!(is_turned("date,x", |at| format!("12{}2023", 28 - at)));
    assert!(!is_turned("date,x", |at| format!("{}0{}2023", 28 - at, 1 + at)));
    // These run forward if the year is first, and back if it is last.
    assert!(!is_turned("date,x", |at| format!("23/0{}/{}", 1 + at, 28 - at)));
    assert!(!is_turned("site,x", |at| format!("chr1-{}", 9000 - at)));
    assert!(!is_turned("site,x", |at| format!("marker-{}", 9000 - at)));
    assert!(!is_turned("year to go,x", |at| (9 - at).to_string()));
    desk.write(
        "d.csv",
        table("year,x", (0..8).map(|at| format!("{},{}", 2020 - at / 4, LEVELS[at]))),
    );
    desk.refuses(1, "score g.json d.csv", &["line 6", "mostly repeats", "--file-order"]);
}

#[test]
fn numbers_keep_their_values_in_a_spreadsheets_formats() {
    let desk = Desk::new();
    let score = |cells: [&str; 4]| {
        desk.write(
            "d.csv",
            table("n;x", cells.iter().zip(1..).map(|(cell, n)| format!("{n};{cell}"))),
        );
        desk.ends(0, "score g.json d.csv").0
    };
    let money = score(["1200.5", "-3.25", "NA", "0.75"]);
    assert_eq!(score(["$1,200.50", "-$3.25", "", "$0.75"]), money);
    assert_eq!(score(["$1,200.50", "($3.25)", ".", "0.75"]), money);
    assert_eq!(score(["1.200,50 €", "-3,25\u{a0}€", "NA", "0,75 €"]), money);
    assert_eq!(score(["CHF 1'200.50", "CHF -3.25", "NA", "CHF 0.75"]), money);
    assert_eq!(score(["1,200.50", "(3.25)", ".", "+0.75"]), money);
    let shares = score(["0.011", "-0.0325", "0", "9.5"]);
    assert_eq!(score(["1.1%", "-3.25%", "0", "950%"]), shares);
    assert_eq!(score(["1,1 %", "\u{2212}3,25 %", "0 %", "+950 %"]), shares);
    assert!(desk.run("decode g.json d.csv").contains("\n1,\"1,1 %\",low\n"));
    for (cells, cause) in [
        ("1%\n2%\n3\n", "is not in %"),
        ("$1\n$2\n€3\n", "is not in $"),
        ("1\n2\n3%\n", "has a unit"),
        ("1\n2\n--3\n", "is not a number"),
    ] {
        desk.write("d.csv", format!("x\n{cells}"));
        desk.refuses(1, "score g.json d.csv", &["line 4", cause]);
    }
    desk.write("d.csv", "day,volume\n1,1.25B\n2,980.5M\n3,1.25B\n");
    desk.refuses(
        1,
        "fit d.csv --states 1 --columns volume",
        &["line 2", "\"1.25B\" is not a number"],
    );
}

#[test]
fn a_point_among_numbered_symbols_is_missing() {
    let desk = Desk::new();
    let fit = |gap| {
        desk.write("d.csv", format!("x\n0\n1\n{gap}\n1\n1\n0\n"));
        desk.ends(0, "fit d.csv --states 1 -o m.json");
        desk.run("score m.json d.csv")
    };
    assert_eq!(fit("."), fit("NA"));
}

#[test]
fn returns_are_worked_out_from_prices() {
    let desk = Desk::new();
    desk.write("p.csv", "date,id,Close\n2024-01-04,a,99\n2024-01-02,b,4\n2024-01-03,a,110\n2024-01-01,b,2\n2024-01-02,a,100\n");
    for (name, mean) in
        [("change", 1.0 / 3.0), ("return", 1.0 / 3.0), ("log-return", 1.98f64.ln() / 3.0)]
    {
        desk.run(&format!(
            "fit p.csv --states 1 --by id --columns {name}(close) --emission gaussian -o m.json"
        ));
        let model = desk.json("show m.json");
        assert_near(&model["emission"]["means"][0][0], mean, 1e-12);
        assert_eq!(model["emission"]["columns"][0], format!("{name}(close)"));
    }
    // The model names its column and its sequences, so the query needs neither.
    let residuals = desk.json("residuals m.json p.csv");
    let missing: Vec<_> =
        residuals["residuals"].as_array().unwrap().iter().map(|row| row[0].is_null()).collect();
    assert_eq!(missing, [false, false, false, true, true]);
    desk.write("p.csv", "Close\n1\n0\n");
    desk.refuses(1, "score m.json p.csv", &["line 3", "\"Close\"", "above 0"]);
}

#[test]
fn a_fit_to_prices_suggests_returns() {
    let desk = Desk::new();
    let draws = desk.json("sample g.json --steps 600");
    let draws = draws["values"].as_array().unwrap().iter().map(|row| row[0].as_f64().unwrap());
    let noise = |value: f64| value - 10.0 * (value / 10.0).round();
    let walk = draws.scan(100.0, |price, value| {
        *price += noise(value);
        Some(format!("{value},{price}"))
    });
    desk.write("d.csv", table("x,Close", walk));
    assert!(desk.ends(0, "fit d.csv --states 2").1.contains("\"Close\" wanders"));
    assert!(!desk.ends(0, "fit d.csv --states 2 --columns x,change(Close)").1.contains("wanders"));
}

#[test]
fn a_model_remembers_what_tells_its_sequences_apart() {
    let desk = Desk::new();
    desk.write(
        "d.csv",
        table("shop,x", (0..8).map(|at| format!("{},{}", ["a", "b"][at % 2], LEVELS[at]))),
    );
    desk.run("fit d.csv --states 2 --by SHOP -o m.json");
    assert_eq!(desk.json("show m.json")["by"][0], "shop");
    assert_eq!(desk.run("score m.json d.csv"), desk.run("score m.json d.csv --by shop"));
    assert_eq!(desk.run("score m.json d.csv --by=").lines().count(), 2);
    desk.refuses(2, "classify d.csv --model m.json --model g.json", &["give --by"]);
    desk.write("one.csv", "x\n1\n2\n");
    assert_eq!(desk.run("score m.json one.csv").lines().count(), 2);
}

#[test]
fn a_bedgraph_is_divided_by_chromosome() {
    let desk = Desk::new();
    let rows = "1\t0\t100\t0.5\n1\t100\t200\t9.5\n1\t200\t300\t10\n2\t0\t100\t11\n";
    desk.write("depth.bedGraph", format!("track type=bedGraph name=\"depth\"\n{rows}"));
    let bed = "1\t0\t100\tlow\n1\t100\t300\thigh\n2\t0\t100\thigh\n";
    assert_eq!(desk.run("decode g.json depth.bedGraph --segments"), bed);
    let named = |text: &str| text.lines().map(|line| format!("chr{line}\n")).collect::<String>();
    desk.write("depth.txt", named(rows));
    assert_eq!(desk.run("decode g.json depth.txt --segments"), named(bed));
}

#[test]
fn a_fit_to_dna_can_be_held_to_long_regions() {
    let desk = Desk::new();
    desk.write("a.fa", include_str!("../../../../examples/genome.fa"));
    assert!(desk.ends(0, "fit a.fa --states 2").1.contains("--fix stay=0.9999"));
    assert!(!desk.ends(0, "fit a.fa --states 2 --fix stay=0.9999 -o m.json").1.contains("note"));
    assert_near(&desk.json("show m.json")["transitions"][1][1], 0.9999, 1e-15);
    assert_eq!(desk.run("decode m.json a.fa --segments").lines().count(), 6);
}

#[test]
fn no_return_is_taken_from_one_asset_to_another() {
    let desk = Desk::new();
    let row = |(day, ticker)| {
        format!("2024-01-0{},{},{}", 1 + day, ["A", "B"][ticker], 5.0 + LEVELS[day])
    };
    let fit = "fit d.csv --states 1 --columns return(Close)";
    desk.write("d.csv", table("Date,Ticker,Close", (0..16).map(|at| row((at % 8, at / 8)))));
    desk.refuses(1, fit, &["line 10", "goes back", "--by"]);
    let apart = desk.run(&format!("{fit} --by Ticker"));
    desk.write("d.csv", table("Date,Ticker,Close", (0..16).map(|at| row((at / 2, at % 2)))));
    desk.refuses(1, fit, &["line 3", "repeats", "--by"]);
    assert_eq!(desk.run(&format!("{fit} --by Ticker")), apart);
    assert!(desk.ends(0, "fit d.csv --states 1").1.contains("add --by \"Ticker\""));
}

#[test]
fn states_can_be_reported_as_one() {
    let desk = Desk::new();
    let genome = include_str!("../../../../examples/genome.fa");
    desk.write("cpg.json", include_str!("../../../../examples/cpg.json"));
    desk.write("a.fa", genome);
    desk.run("decode cpg.json a.fa --merge -o a.bed");
    let bed = desk.read("a.bed");
    assert!(bed.starts_with("chrA\t0\t3005\tbackground\nchrA\t3005\t4011\tisland\n"), "{bed}");
    assert!(bed.contains("chrA\t6000\t6200\tgap\n"));

    let (apart, merged) =
        (desk.json("smooth cpg.json a.fa"), desk.json("smooth cpg.json a.fa --merge"));
    assert_eq!(merged["states"], serde_json::json!(["background", "island", "gap"]));
    let island = (4..8).map(|state| apart["probabilities"][3005][state].as_f64().unwrap()).sum();
    assert!((0.05..0.95).contains(&island));
    assert_near(&merged["probabilities"][3005][1], island, 1e-15);

    // Too much for this memory, so the path is in a file.
    desk.write("many.fa", genome.repeat(100));
    assert_eq!(
        desk.run("decode cpg.json many.fa --merge --segments --memory 64M"),
        bed.repeat(100)
    );
}
