//! The model file: exact round trips, messages, and safe writing.

mod common;

use std::collections::BTreeSet;

use common::assert_refused;
use markovite::{Categorical, Covariance, Emission, Gaussian, Hmm, Poisson, Transitions};
use markovite_io::{from_json, load, save, schema, to_json};

const POISSON: &str = r#"{
  "format": 1,
  "start": [0.5, 0.5],
  "transitions": [[0.9, 0.1], [0.2, 0.8]],
  "emission": {"family": "poisson", "columns": ["count"], "rates": [[13], [20]]}
}"#;

/// Numbers in (0, 1) that use all of their bits.
fn fractions(mut state: u64) -> impl FnMut() -> f64 {
    move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        ((state >> 11) + 1) as f64 / (1u64 << 53) as f64
    }
}

#[test]
fn every_family_comes_back_bit_for_bit() {
    for seed in 0..200 {
        let mut next = fractions(seed);
        let mut pair = || Some(next()).map(|p| [p, 1.0 - p]).unwrap();
        let (start, chain, probs) =
            (pair(), [pair(), pair()].concat(), [pair(), [0.0, 1.0]].concat());
        let scale = 10f64.powi(seed as i32 - 100);
        let mut values = |count| (0..count).map(|_| next() * scale).collect::<Vec<_>>();
        let matrix = |v: &[f64]| vec![v[0] + v[2], v[2], v[2], v[1] + v[2]];
        let covariances = [
            Covariance::Diagonal(values(4)),
            Covariance::Spherical(values(2)),
            Covariance::Full([matrix(&values(3)), matrix(&values(3))].concat()),
            Covariance::Tied(matrix(&values(3))),
        ];
        let mut emissions: Vec<Emission> =
            covariances.map(|spread| Gaussian::new(2, values(4), spread).unwrap().into()).into();
        emissions.push(Poisson::new(2, vec![next(), 1e9 * next()]).unwrap().into());
        let symbols = vec!["\"é\"".into(), "\n".into()];
        emissions
            .push(Categorical::new(2, &probs).unwrap().with_symbol_names(symbols).unwrap().into());
        for emission in emissions {
            let model =
                Hmm::new(start.into(), Transitions::new(2, &chain).unwrap(), emission).unwrap();
            assert_eq!(from_json(&to_json(&model).unwrap()).unwrap(), model);
        }
    }
}

#[test]
fn metadata_is_kept_as_it_was_typed() {
    let metadata = r#"{"z": 1.50, "a": [123456789012345678901234567890]}"#;
    let with =
        |json: &str| from_json(&POISSON.replacen('{', &format!("{{\"metadata\": {json},"), 1));
    let model = with(metadata).unwrap();
    assert_eq!(from_json(&to_json(&model).unwrap()).unwrap().metadata(), Some(metadata));
    assert_refused(with("[1]"), &["metadata", "object"]);
    assert_refused(
        with(&format!("{{\"a\": {}{}}}", "[".repeat(100_000), "]".repeat(100_000))),
        &["nested"],
    );
    assert_refused(to_json(&model.with_metadata(Some("{".into()))), &["metadata"]);
}

#[test]
fn one_column_may_be_a_plain_list() {
    let plain = from_json(&POISSON.replace("[[13], [20]]", "[13, 20]")).unwrap();
    assert_eq!(plain, from_json(POISSON).unwrap());
}

#[test]
fn mistakes_are_named_with_their_place() {
    let cases: [(&str, &str, &[&str]); 12] = [
        ("transitions", "transitons", &["line 4", "did you mean \"transitions\"?"]),
        ("rates", "rate", &["line 5", "did you mean \"rates\"?"]),
        ("poisson", "Poison", &["unknown family", "did you mean \"poisson\"?"]),
        ("\"columns\"", "\"means\": [1, 2], \"columns\"", &["means", "no such key"]),
        ("[0.2, 0.8]", "[0.3, 0.8]", &["line 4", "transitions[1]", "1.1"]),
        ("[0.2, 0.8]", "[1]", &["line 4", "1 entries"]),
        ("[[0.9, 0.1], [0.2, 0.8]]", "[0.9, 0.1, 0.2, 0.8]", &["expected 2 rows of 2 numbers"]),
        ("[[13], [20]]", "[[13], 20]", &["mixed"]),
        ("[[13], [20]]", "[[[[13]]]]", &["nested"]),
        ("[0.5, 0.5]", "[]", &["empty"]),
        ("\"format\": 1,", "\"format\": 2, \"new\": 0,", &["format 2"]),
        ("\"format\": 1,", "", &["\"format\" is missing"]),
    ];
    for (right, wrong, parts) in cases {
        assert_refused(from_json(&POISSON.replace(right, wrong)), parts);
    }
}

#[test]
fn the_schema_has_the_keys_that_the_reader_takes() {
    let accepted = |text: String| -> BTreeSet<String> {
        let message = from_json(&text).unwrap_err().to_string();
        message
            .split_once("one of")
            .unwrap()
            .1
            .split('"')
            .skip(1)
            .step_by(2)
            .map(Into::into)
            .collect()
    };
    let schema: serde_json::Value = serde_json::from_str(&schema()).unwrap();
    let keys = |value: &serde_json::Value| -> BTreeSet<String> {
        value["properties"].as_object().into_iter().flat_map(|map| map.keys().cloned()).collect()
    };
    assert_eq!(keys(&schema), accepted(POISSON.replace("start", "?")));
    let families = schema["$defs"]["families"]["oneOf"].as_array().unwrap();
    assert_eq!(families.len(), markovite::families().len());
    for family in families {
        let name = family["properties"]["family"]["const"].as_str().unwrap();
        let text = POISSON.replace("poisson", name).replace("\"columns", "\"?\": 0, \"columns");
        assert_eq!(keys(family), accepted(text));
    }
}

#[test]
fn a_failed_save_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let (path, model) = (folder.path().join("model.json"), from_json(POISSON).unwrap());
    save(&model, &path).unwrap();
    assert!(save(&model.clone().with_metadata(Some("?".into())), &path).is_err());
    let mut unfinished = markovite_io::AtomicFile::create(&path).unwrap();
    std::io::Write::write_all(&mut unfinished, b"{").unwrap();
    drop(unfinished);
    assert_eq!(load(&path).unwrap(), model);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    assert_refused(save(&model, folder.path().join("absent/model.json")), &["absent/model.json"]);
}
