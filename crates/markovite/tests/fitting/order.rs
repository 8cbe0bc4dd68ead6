//! Reordering and aligning states.

use crate::*;

#[test]
fn reordering_renumbers_the_states_and_nothing_else() {
    let order = [2, 0, 3, 1];
    for kind in families() {
        let truth = random_model(kind, 4, 0);
        let values = truth.sample(&[200], 0).unwrap().values;
        let data = Data::new(&values, truth.emission().width()).unwrap();
        let names = ["a", "b", "c", "d"].map(String::from).to_vec();
        let model =
            run(&data, &FitOptions::from_model(truth)).model.with_state_names(names).unwrap();
        let moved = model.reordered(&order).unwrap();
        assert_eq!(*moved.state_names(), ["c", "a", "d", "b"]);
        let expected: Vec<_> = model
            .smooth(&data)
            .unwrap()
            .chunks(4)
            .flat_map(|row| order.map(|old| row[old]))
            .collect();
        assert_near(&moved.smooth(&data).unwrap(), &expected, 1e-9);
        assert_eq!(moved.aligned_with(&model).unwrap(), model);
        assert_eq!(moved.sorted_by(&[2.0, 0.0, 3.0, 1.0]).unwrap(), model);
    }
}

#[test]
fn alignment_has_the_least_total_distance() {
    let mut generator = rand_pcg::Pcg64Mcg::seed_from_u64(0);
    for _ in 0..50 {
        let [old, new] = [0, 1].map(|_| [0; 4].map(|_| generator.random_range(0.0..8.0)));
        let cost = |order: &[usize]| -> f64 {
            old.iter()
                .zip(order)
                .map(|(mean, &state): (&f64, _)| ((mean - new[state]).powi(2) / 8.0).ln_1p())
                .sum()
        };
        let orders = (0..256).map(|code| [0, 2, 4, 6].map(|shift| (code >> shift) & 3));
        let permutations = orders.filter(|order| (0..4).all(|state| order.contains(&state)));
        let least = permutations.map(|order| cost(&order)).fold(f64::INFINITY, f64::min);
        assert_near(
            &[cost(&with_means(&new).alignment(&with_means(&old)).unwrap())],
            &[least],
            1e-9,
        );
    }
}

#[test]
fn symbols_are_aligned_by_name() {
    let named = |names: [&str; 2]| {
        let family = Categorical::new(2, &[0.9, 0.1, 0.2, 0.8]).unwrap();
        sticky(family.with_symbol_names(names.map(String::from).to_vec()).unwrap())
    };
    assert_eq!(named(["x", "y"]).alignment(&named(["y", "x"])).unwrap(), [1, 0]);
}

#[test]
fn bad_orders_are_named() {
    let model = with_means(&[0.0, 1.0]);
    let message = |result: markovite::Result<Hmm>| result.unwrap_err().to_string();
    assert_eq!(message(model.reordered(&[1, 1])), "order[1]: state 1 appears twice");
    assert_eq!(message(model.reordered(&[2, 0])), "order[0]: there is no state 2 among 2");
    assert!(message(model.sorted_by(&[0.0, f64::NAN])).starts_with("keys[1]"));
    assert!(message(model.aligned_with(&with_means(&[0.0; 3]))).contains("3 states"));
}
