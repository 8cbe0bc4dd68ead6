//! What the parser accepts, what it refuses and how, and the limits.

use std::time::Duration;

use markovite_plan::{Error, GaveUp, Limits, Options, Source, Task, TriangleTable, plan, validate};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

const DOMAIN: &str = "(define (domain post) (:requirements :adl :action-costs)
(:types van bike - vehicle town parcel)
(:constants depot - town)
(:predicates (at ?x - (either vehicle parcel) ?t - town) (in ?p - parcel ?v - vehicle))
(:functions (total-cost) - number (distance ?a ?b - town) - number)
(:action drive :parameters (?v - vehicle ?a ?b - town)
 :precondition (and (at ?v ?a) (not (= ?a ?b)))
 :effect (and (at ?v ?b) (not (at ?v ?a)) (increase (total-cost) (distance ?a ?b))
  (forall (?p - parcel) (when (in ?p ?v) (and (at ?p ?b) (not (at ?p ?a)))))))
(:action load :parameters (?p - parcel ?v - van)
 :precondition (exists (?t - town) (and (at ?p ?t) (at ?v ?t))) :effect (in ?p ?v)))";

const PROBLEM: &str = "(define (problem round) (:domain post)
(:objects v - van b - bike north south - town letter cake - parcel)
(:init (at v depot) (at b depot) (at letter depot) (at cake south) (= (total-cost) 0)
 (= (distance depot north) 1.5) (= (distance north south) 0.25) (= (distance depot south) 2))
(:goal (and (at letter south) (or (at cake north) (at cake south))))
(:metric minimize (total-cost)))";

fn parse(domain: &str, problem: &str) -> Result<Task, Error> {
    Task::parse(&[Source::new("d", domain), Source::new("p", problem)])
}

fn cheapest(task: &Task) -> Result<(String, f64), Error> {
    let found = plan(task, &Options { optimal: true, ..Options::default() })?;
    Ok((task.plan_file(&found.steps), found.cost))
}

#[test]
fn files_as_people_save_them_give_one_plan() {
    let expected =
        Ok(("(load letter v)\n(drive v depot north)\n(drive v north south)\n".to_owned(), 1.75));
    let both = format!("{PROBLEM}{DOMAIN}");
    let utf16: Vec<u8> =
        format!("\u{feff}{both}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        both.clone().into_bytes(),
        both.to_uppercase().replace('\n', " ; (note\r\n").into_bytes(),
        both.replace('\n', "; note\r")
            .replace(") (", ")(")
            .replace(" ?", "?")
            .replace("- ", "-")
            .into_bytes(),
        [b"\xef\xbb\xbf; Latin-1: \xe9\n(in-package \"PDDL\")", both.as_bytes(), b"\x1a"].concat(),
        utf16,
    ];
    for bytes in variants {
        assert_eq!(
            cheapest(&Task::parse(&[Source::from_bytes("both", &bytes)]).unwrap()),
            expected
        );
    }
}

#[test]
fn kernels_hold_the_disjunct_used_and_what_decides_effects() {
    let task = parse(DOMAIN, &PROBLEM.replace("(at cake south) (=", "(at cake north) (=")).unwrap();
    let steps = task
        .parse_plan(&Source::new(
            "plan",
            "(load letter v) (drive v depot north) (drive v north south)",
        ))
        .unwrap();
    let (names, kernels) = TriangleTable::new(&task, &steps).unwrap().kernel_names(&task);
    let kernel: Vec<_> = kernels[2].iter().map(|&at| &names[at as usize]).collect();
    assert_eq!(kernel, ["(at cake north)", "(at v north)", "(in letter v)", "(not (in cake v))"]);
}

#[test]
fn faults_are_named_and_placed() {
    let cases = [
        (
            "(and (at ?v ?a)",
            "(and (att ?v ?a)",
            "d:7:22: unknown predicate `att`; did you mean `at`?",
        ),
        ("(and (at ?v ?a)", "(and (at ?v)", "d:7:21: `at` takes 2 arguments, but has 1"),
        (
            "(and (at ?v ?a)",
            "(and (at ?vv ?a)",
            "d:7:25: unknown variable `?vv`; did you mean `?v`?",
        ),
        ("(not (= ?a ?b)))", "(not (= ?a ?b))", "d:7:16: this `(` is never closed"),
        ("depot - town)", "depot - twon)", "d:3:21: unknown type `twon`; did you mean `town`?"),
        ("depot - town)", "depot - town))", "d:4:1: there is a `)` too many before this section"),
        (":effect (in", ":efect (in", "unknown keyword `:efect`; did you mean `:effect`?"),
        (":adl", ":adll", "unknown requirement `:adll`; did you mean `:adl`?"),
        (
            "(at letter south)",
            "(at leter south)",
            "p:5:17: unknown object `leter`; did you mean `letter`?",
        ),
        (
            "(at letter south)",
            "(at south letter)",
            "p:5:17: `south` is not of type `(either vehicle parcel)`",
        ),
        (
            "(:action load",
            "(:durative-action load",
            "d:10:1: durative actions (`:durative-action`) are not supported",
        ),
        (
            "(:action load",
            "(:derived load",
            "d:10:1: derived predicates (`:derived`) are not supported",
        ),
        (
            "(not (= ?a ?b))",
            "(< (distance ?a ?b) 2)",
            "conditions on numeric state are not supported",
        ),
        ("(increase (total-cost)", "(decrease (distance ?a ?a)", "effects on numeric state"),
        ("(at v depot)", "(at 5 (at v depot))", "timed initial literals are not supported"),
        (
            ":effect (in ?p ?v)",
            ":effect (probabilistic 1/2 (in ?p ?v))",
            "compute a policy instead",
        ),
        (":effect (in ?p ?v)", ":effect (probabilistic 0.6 (in ?p ?v) 0.5 ())", "sum to 1.1"),
        ("0.25", "-0.25", "(drive v north south) costs -0.25: negative action costs"),
        ("(at letter south)", "(in letter b)", "proved unsolvable: the goal needs (in letter b)"),
        (
            "(at letter south)",
            "(at v north) (at v south)",
            "(at v north) and (at v south), which never hold together",
        ),
    ];
    for (from, to, expected) in cases {
        let outcome = parse(&DOMAIN.replace(from, to), &PROBLEM.replace(from, to))
            .and_then(|task| cheapest(&task));
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn deep_nesting_is_planned_up_to_the_limit_and_refused_past_it() {
    let nested = |pairs| {
        let goal = format!(
            "{}(at letter south){}",
            "(or (in cake v) (and (at b depot) ".repeat(pairs),
            "))".repeat(pairs)
        );
        parse(DOMAIN, &PROBLEM.replace("(at letter south)", &goal))
    };
    let task = nested(97).unwrap();
    assert!(validate(&task, &plan(&task, &Options::default()).unwrap().steps).is_ok());
    assert!(nested(100_000).unwrap_err().to_string().contains("nested more than 200 deep"));
}

#[test]
fn limits_stop_a_huge_grounding() {
    let objects: String = (0..100).map(|number| format!(" o{number}")).collect();
    let task = parse(
        "(define (domain d) (:predicates (p ?a ?b ?c ?d ?e)) (:action a :parameters (?a ?b ?c ?d ?e) :effect (p ?a ?b ?c ?d ?e)))",
        &format!("(define (problem p) (:domain d) (:objects {objects}) (:goal (p o1 o1 o1 o1 o1)))"),
    )
    .unwrap();
    let stop = |limits| plan(&task, &Options { optimal: false, limits }).unwrap_err();
    let time = Duration::from_millis(5);
    assert_eq!(stop(Limits { time: Some(time), ..Limits::default() }), GaveUp::Time(time).into());
    assert_eq!(
        stop(Limits { memory: 1 << 20, ..Limits::default() }),
        GaveUp::Memory(1 << 20).into()
    );
}

#[test]
fn mutated_files_never_panic_and_their_plans_are_valid() {
    let spaced = format!("{DOMAIN}{PROBLEM}").replace('(', " ( ").replace(')', " ) ");
    let original: Vec<&str> = spaced.split_whitespace().collect();
    let extra = [
        "()",
        "-",
        "?",
        ";",
        "é\u{0}",
        "1/0",
        "1e308",
        "nan",
        "(not)",
        "(and)",
        "probabilistic",
        "imply",
        "reward",
    ];
    let words = [&original[..], &extra].concat();
    let mut rng = Pcg64::seed_from_u64(1);
    let mut solved = 0;
    for round in 0..30_000 {
        let mut tokens = original.clone();
        for _ in 0..rng.random_range(1..4) {
            let (here, there) =
                (rng.random_range(0..tokens.len()), rng.random_range(0..tokens.len()));
            match rng.random_range(0..4) {
                0 => tokens.swap(here, there),
                1 => tokens[here] = "",
                2 => tokens[here] = words.choose(&mut rng).unwrap(),
                _ => tokens.insert(here, extra.choose(&mut rng).unwrap()),
            }
        }
        let text = tokens.join(" ");
        let Ok(task) = Task::parse(&[Source::new("fuzz", &text)]) else {
            continue;
        };
        if let Ok(found) = plan(&task, &Options { optimal: round % 2 == 0, ..Options::default() }) {
            assert_eq!(validate(&task, &found.steps), Ok(found.cost), "{text}");
            solved += 1;
        }
    }
    assert!(solved > 100, "only {solved} mutants were solved");
}
