//! The report.

mod common;

use common::{Desk, GAUSSIAN};

#[test]
fn the_page_is_self_contained_and_keeps_text_as_text() {
    let desk = Desk::new();
    desk.write("m.json", GAUSSIAN.replace("low", "<b>&").replace("\"x\"", "\"<i>\""));
    desk.write("d.csv", "date,<i>\n<u>,0\n</svg>,10\n\u{1},9\n");
    let page = desk.run("report m.json d.csv --svg plots");
    for name in ["series-1", "posterior", "diagram", "density-1", "dwell", "forecast-1"] {
        let svg = desk.read(&format!("plots/{name}.svg"));
        assert!(
            svg.starts_with("<svg ") && page.contains(&svg) && svg.contains("&lt;b&gt;&amp;"),
            "{name}"
        );
    }
    assert_eq!(page.matches("</svg>").count(), 6);
    for unwanted in ["<b>", "<i>", "<u>", "\u{1}", "<script", "src=", "href=", "url(", "NaN", "inf"]
    {
        assert!(!page.contains(unwanted), "{unwanted}");
    }
}

#[test]
fn the_page_does_not_grow_with_the_data() {
    let desk = Desk::new();
    for model in ["g.json", "examples/urns.json"] {
        for steps in [1, 2000, 200_000] {
            desk.run(&format!("sample {model} --steps {steps} -o s.csv"));
            let page = desk.run(&format!("report {model} s.csv"));
            assert!(
                page.len() < 300_000 && !page.contains("NaN"),
                "{model}, {steps}: {}",
                page.len()
            );
        }
    }
}

#[test]
fn a_fitted_model_of_any_form_gets_its_checks_and_intervals() {
    let desk = Desk::new();
    for form in [
        "",
        "--order 2",
        "--durations poisson",
        "--columns volume --covariates year",
        "--emission volume=gaussian:lags=1",
    ] {
        desk.run(&format!("fit examples/nile.csv --states 2 {form} -o m.json"));
        let page = desk.run("report m.json examples/nile.csv");
        // The Nile changes state once, so a covariate's effect has no maximum.
        let intervals = if form.contains("covariates") { "There are none" } else { "95% interval" };
        for part in ["against the normal", "autocorrelation of", "volume: forecast", intervals] {
            assert!(page.contains(part) && !page.contains("NaN"), "{form}: {part}");
        }
    }
}
