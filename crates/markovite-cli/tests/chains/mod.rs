//! Chains of every form, labels and taggers, through the command and the model file.

use serde_json::json;

use crate::common::{Desk, GAUSSIAN, assert_near};

const SENTENCES: &str = "the\tDET\ndog\tNOUN\nbarked\tVERB\n\na\tDET\ncat\tNOUN\njumped\tVERB\n\n\
    Rex\tNAME\nwalked\tVERB\n\nTom\tNAME\nlikes\tVERB\nAnna\tNAME\n\nthe\tDET\nnull\tNOUN\ntalked\tVERB\n\n";

#[test]
fn the_textbook_examples() {
    let desk = Desk::new();
    desk.write("umbrella.json", include_str!("../../../../examples/umbrella.json"));
    desk.write("bbba.json", include_str!("../../../../examples/bbba.json"));
    desk.write("days.txt", "yes yes no\n");
    assert_near(&desk.json("smooth umbrella.json days.txt")["probabilities"][1][0], 0.799161, 1e-6);
    assert_near(
        &desk.json("score bbba.json --symbols bbba")["log_likelihood"],
        0.0279f64.ln(),
        1e-12,
    );
    let best = desk.json("decode bbba.json --symbols aabb");
    assert_eq!((&best["origins"], &best["path"]), (&json!([0]), &json!([0, 1, 1, 1])));
    assert!(
        desk.run("decode bbba.json --symbols aabb")
            .ends_with("from,state\n1,1,a,1,1\n1,2,a,1,2\n1,3,b,2,2\n1,4,b,2,2\n")
    );
    assert!(desk.run("show bbba.json").contains("1 to 2  0.3000  0.1000"));
}

#[test]
fn every_form_is_fitted_saved_shown_and_sampled() {
    let desk = Desk::new();
    let sample = desk.run("sample g.json --steps 60 --sequences 4");
    let with_covariate = |(at, line): (usize, &str)| match at {
        0 => format!("{line},z\n"),
        _ => format!("{line},{}\n", at % 7),
    };
    desk.write("d.csv", sample.lines().enumerate().map(with_covariate).collect::<String>());
    for (options, shown) in [
        ("--order 3 --end", "After 3 states"),
        ("--prior-state --start stationary", "before the first step"),
        ("--emits arcs", "S0 to S1"),
        ("--durations poisson", "Steps of a stay: poisson"),
        ("--durations negative-binomial", "shape"),
        ("--durations free --longest 70", "at most 70"),
        ("--covariates z,lag(x)", "lag(x)"),
        ("--emission gaussian:lags=2 --switching mean", "switching mean"),
        ("--tie stay", "Transitions"),
        ("--fix means[S0,x]=0.4321,S0:S1=0.1 --tie variances[S0,x],variances[S1,x]", "0.4321"),
    ] {
        let fit = desk
            .json(&format!("fit d.csv --columns x --by sequence --states 2 {options} -o m.json"));
        let score = desk.json("score m.json d.csv --by sequence");
        assert_near(&score["log_likelihood"], fit["log_likelihood"].as_f64().unwrap(), 1e-9);
        assert_eq!(desk.run("show m.json --json"), desk.read("m.json"), "{options}");
        assert!(desk.run("show m.json").contains(shown), "{options}");
        let again = desk.json("fit d.csv --by sequence --init m.json -o again.json");
        let gain =
            again["log_likelihood"].as_f64().unwrap() - fit["log_likelihood"].as_f64().unwrap();
        assert!(gain > -0.05, "{options}: {gain}");
        desk.write("s.csv", desk.run("sample m.json --steps 2000 --sequences 3"));
        assert!(
            desk.json("decode m.json s.csv --by sequence")["accuracy"].as_f64().unwrap() > 0.99,
            "{options}"
        );
    }
}

#[test]
fn faults_in_a_form_name_their_place() {
    let desk = Desk::new();
    for (keys, message) in [
        (r#""end": [0.1, 0]"#, "transitions[0] with its end: the probabilities sum to 1.1"),
        (r#""later": [[[1, 0], [0, 1]]]"#, "later[0]: expected 4 rows of 2 numbers"),
        (r#""prior": [1, 0]"#, "a start or a prior, not both"),
        (
            r#""durations": {"family": "free", "probs": [[1], [1]]}"#,
            "transitions[0][0]: with durations",
        ),
        (
            r#""durations": {"family": "poisson", "means": [2, 3]}"#,
            "takes \"means\" and \"longest\"",
        ),
        (
            r#""durations": {"family": "poisson", "means": [2, 3], "longest": 900000000000}"#,
            "MB; the limits",
        ),
    ] {
        desk.write("bad.json", GAUSSIAN.replacen('{', &format!("{{{keys},"), 1));
        desk.refuses(1, "show bad.json", &[message]);
    }
    desk.refuses(
        1,
        "fit examples/nile.csv --states 12 --order 9",
        &["order 9 over 12 states would need 5.6e9"],
    );
    desk.refuses(1, "fit examples/nile.csv --states 2 --fix S0:S2=0.5", &["there is no state 2"]);
}

#[test]
fn labels_and_weights_from_columns() {
    let desk = Desk::new();
    desk.write(
        "d.csv",
        "id,x,mood,n\na,0,calm,3\nb,11,wild,1\na,2,,3\nb,1,calm,1\na,9,wild,3\nb,13,wild,1\n",
    );
    desk.run(
        "fit d.csv --by id --labels mood --weights n --emission gaussian --start free -o m.json",
    );
    let model = desk.json("show m.json");
    assert_eq!((&model["states"], &model["labels"]), (&json!(["calm", "wild"]), &json!("mood")));
    assert_near(&model["start"][0], 0.75, 1e-9);
    assert_near(&model["emission"]["means"][1][0], 10.2, 1e-4);
    desk.write("e.csv", "x,mood\n0,calm\n1,wild\n10,wild\n2,NA\n1,sleepy\n");
    assert_eq!(desk.json("decode m.json e.csv")["accuracy"], 0.5);
    desk.refuses(1, "fit e.csv --init m.json --labels mood", &["line 6", "no state \"sleepy\""]);
    desk.refuses(1, "fit d.csv --states 2 --columns x --weights n", &["line 3", "one weight"]);
    desk.refuses(2, "fit d.csv --labels mood --states 1", &["2 labels"]);
}

#[test]
fn a_tagger_changes_only_the_tags() {
    let desk = Desk::new();
    desk.write("train.tsv", SENTENCES);
    desk.run("fit train.tsv --order 2 -o tagger.json");
    desk.write("new.txt", "word\ttag\r\nZoë\tDET\r\nsnored\tVERB\r\n\r\n\r\nthe\t_\r\nnull\tNOUN");
    let tagged = "word\ttag\r\nZoë\tNAME\r\nsnored\tVERB\r\n\r\n\r\nthe\tDET\r\nnull\tNOUN";
    assert_eq!(desk.run("decode tagger.json new.txt"), tagged);
    assert_near(&desk.json("decode tagger.json new.txt")["accuracy"], 2.0 / 3.0, 1e-12);
    desk.write("quoted.tsv", "\"the\"\t\"DET\"\n\"dog\"\t\"NOUN\"\n");
    assert_eq!(desk.json("decode tagger.json quoted.tsv")["accuracy"], 1.0);
    desk.write("table.txt", "word;tag\nthe;DET\ndog;NOUN\n");
    assert_eq!(
        desk.run("decode tagger.json table.txt"),
        "word,tag,state\nthe,DET,DET\ndog,NOUN,NOUN\n"
    );
    desk.write("bare.txt", "Zoë\nsnored\n");
    assert_eq!(desk.run("decode tagger.json bare.txt"), "Zoë\tNAME\nsnored\tVERB\n");
    let conllu = "# text = #dogs\n1-2\tthedog\t_\t_\t_\t_\t_\t_\t_\t_\n1\tthe\tthe\t_\tDT\t_\t2\tdet\t_\t_\n\
                  2\tdog\tdog\tX\tNN\t_\t0\troot\t_\t_\n2.1\tis\tbe\tX\t_\t_\t_\t_\t_\t_\n\n";
    desk.write("new.conllu", conllu);
    let expected = conllu.replace("the\t_\tDT", "the\tDET\tDT").replace("dog\tX", "dog\tNOUN");
    assert_eq!(desk.run("decode tagger.json new.conllu"), expected);
    let full =
        "1\tthe\tthe\tX\tDT\ta=b\t2\tdet\t2:det\tc=d\n2\tdog\tdog\tNOUN\tNN\t_\t0\troot\t_\t_\n";
    desk.write("unnamed", full);
    assert_eq!(desk.run("decode tagger.json unnamed"), full.replace("\tX", "\tDET"));
}

#[test]
fn the_tagger_on_the_english_treebank() {
    let desk = Desk::new();
    std::fs::create_dir(desk.path("ud_english_ewt")).unwrap();
    let [train, test] =
        ["train.conllu.gz", "test.conllu"].map(|part| format!("ud_english_ewt/en_ewt-ud-{part}"));
    if desk.has_reference(&train) && desk.has_reference(&test) {
        desk.run(&format!("fit {train} --order 2 -o tagger.json"));
        assert!(
            desk.json(&format!("decode tagger.json {test}"))["accuracy"].as_f64().unwrap() >= 0.93
        );
    }
}

#[test]
fn the_published_fits_with_covariates() {
    let desk = Desk::new();
    if !(desk.has_reference("speed.csv") && desk.has_reference("elk_steps.csv")) {
        return;
    }
    let elk = "elk_steps.csv --by ID --emission step=zero-inflated-gamma";
    for (arguments, expected) in [
        ("speed.csv --columns rt".into(), -88.7306),
        ("speed.csv --columns rt --covariates lag(Pacc)".into(), -44.1995),
        ("speed.csv --columns rt,corr --covariates lag(Pacc)".into(), -255.5337),
        (format!("{elk},angle_old=von-mises --covariates dist_water_z"), -1887.446),
        (format!("{elk},angle=von-mises --covariates dist_water"), -1884.7466),
        (format!("{elk},angle=von-mises"), -1892.9744),
    ] {
        let fit = desk.json(&format!("fit {arguments} --states 2 --start free"));
        assert_near(&fit["log_likelihood"], expected, 1e-3);
    }
}

#[test]
fn hamiltons_model_of_growth() {
    let desk = Desk::new();
    if !(desk.has_reference("hamilton_gnp.csv") && desk.has_reference("hamilton_gnp_expected.csv"))
    {
        return;
    }
    let options = "--states 2 --emission gaussian:lags=4 --switching mean --start stationary";
    let fit = desk.json(&format!("fit hamilton_gnp.csv {options} -o m.json"));
    assert_near(&fit["log_likelihood"], -181.26339, 1e-5);
    assert_eq!(fit["parameters"], 9);
    let model = desk.json("show m.json");
    for (state, (stay, mean)) in
        [(0.754673, -0.358811), (0.904085, 1.163516)].into_iter().enumerate()
    {
        assert_near(&model["transitions"][state][state], stay, 1e-4);
        assert_near(&model["emission"]["intercepts"][state], mean, 1e-4);
    }
    for (column, verb) in [(1, "filter"), (2, "smooth")] {
        let found = desk.json(&format!("{verb} m.json hamilton_gnp.csv"));
        for (at, line) in desk.read("hamilton_gnp_expected.csv").lines().skip(1).enumerate() {
            let expected = line.split(',').nth(column).unwrap().parse().unwrap();
            assert_near(&found["probabilities"][at + 4][1], expected, 2e-4);
        }
    }
}
