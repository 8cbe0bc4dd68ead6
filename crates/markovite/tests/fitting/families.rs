//! Mixtures and multinomials, against models that say the same in other words.

use markovite::{Engine, Repair, SimdLevel, reference};

use crate::*;

/// The chain of plain Gaussians that has a state for each of a mixture's components.
fn unfolded(model: &Hmm) -> Hmm {
    let Emission::Mixture(mixture) = model.emission() else { panic!("not a mixture") };
    let (weights, each, moves) =
        (mixture.weights(), mixture.components(), model.transitions().to_dense());
    let all = weights.len();
    let start = (0..all).map(|at| model.start()[at / each] * weights[at]).collect();
    let entry =
        |at: usize| moves[at / all / each * model.states() + at % all / each] * weights[at % all];
    let moves = Transitions::new(all, &(0..all * all).map(entry).collect::<Vec<_>>()).unwrap();
    Hmm::new(start, moves, mixture.gaussian().clone()).unwrap()
}

#[test]
fn a_mixture_scores_and_steps_as_its_unfolded_chain_does() {
    use CovarianceKind::{Diagonal, Full, Spherical, Tied};
    for (covariance, components) in
        [(Diagonal, 1), (Diagonal, 7), (Spherical, 2), (Full, 3), (Tied, 2)]
    {
        let model = random_model(FamilyKind::Mixture { components, covariance }, 3, 1);
        let mut values = model.sample(&[900], 0).unwrap().values;
        values[10] = 500.0;
        for (lengths, simd) in [&[900][..], &[30; 30]]
            .into_iter()
            .flat_map(|l| SimdLevel::available().into_iter().map(move |s| (l, s)))
        {
            let data = Data::new(&values, 2).unwrap().with_lengths(lengths).unwrap();
            let [folded, flat] = [model.clone(), unfolded(&model)].map(|model| {
                let mut options = plain(model);
                (options.iterations, options.engine) = (1, Engine::default().with_simd(simd));
                run(&data, &options)
            });
            assert_near(&folded.history, &flat.history, 1e-10 * flat.history[0].abs());
            assert_near(&locations(&folded.model), &locations(&flat.model), 1e-8);
            let Emission::Mixture(mixture) = folded.model.emission() else { panic!() };
            assert_near(spreads(&sticky(mixture.gaussian().clone())), spreads(&flat.model), 1e-6);
            let visits = unfolded(&model).on(&data).unwrap().statistics().unwrap().visits;
            let shares = visits
                .chunks(components)
                .flat_map(|row| row.iter().map(|v| v / row.iter().sum::<f64>()));
            assert_near(mixture.weights(), &shares.collect::<Vec<_>>(), 1e-9);
        }
    }
}

#[test]
fn the_kernels_agree_with_the_reference() {
    for kind in [MIXTURE, FamilyKind::Multinomial] {
        let model = random_model(kind, 3, 2);
        let mut values = model.sample(&[700], 0).unwrap().values;
        values[..4].copy_from_slice(&[0.0, 0.0, 3000.0, 1500.0]);
        let data = Data::new(&values, 2).unwrap();
        let inference = model.on(&data).unwrap();
        assert_near(
            &inference.smooth().unwrap(),
            &reference::Reference::new(inference, 0).unwrap().smooth().concat(),
            1e-9,
        );
    }
}

#[test]
fn interleaved_components_find_their_states() {
    let gaussian =
        Gaussian::new(4, vec![0.0, 20.0, 10.0, 30.0], Covariance::Diagonal(vec![1.0; 4]));
    let truth = sticky(Mixture::new(2, vec![0.5, 0.5, 0.3, 0.7], gaussian.unwrap()).unwrap());
    let sample = truth.sample(&[1000], 0).unwrap();
    let data = Data::new(&sample.values, 1).unwrap();
    let fitted = run(&data, &FitOptions::new(2, MIXTURE));
    assert_eq!(fitted.model.decode(&data).unwrap().path, sample.states);
}

#[test]
fn a_component_on_equal_values_or_on_none_is_reported() {
    let values = [two_levels(), vec![20.0; 10]].concat();
    let gaussian =
        Gaussian::new(4, vec![0.0, -900.0, 10.0, 19.0], Covariance::Diagonal(vec![1.0; 4]));
    let model = sticky(Mixture::new(2, vec![0.5; 4], gaussian.unwrap()).unwrap());
    let fitted = run(&Data::new(&values, 1).unwrap(), &FitOptions::from_model(model));
    assert_near(&locations(&fitted.model), &[0.0, -900.0, 10.0, 20.0], 1e-9);
    let floored = Repair::FlooredVariance { state: 1, column: 0 };
    assert_eq!(fitted.repairs, [Repair::IdleComponent { state: 0, component: 1 }, floored]);
}

#[test]
fn a_multinomial_scores_counts_and_samples_their_total() {
    let family = Multinomial::new(1, vec![0.2, 0.0, 0.3, 0.5], 6).unwrap();
    let model = Hmm::new(vec![1.0], Transitions::new(1, &[1.0]).unwrap(), family).unwrap();
    let score = |counts: &[u8]| model.score(&Data::new(counts, 4).unwrap()).unwrap();
    assert_near(
        &[score(&[1, 0, 2, 3]), score(&[0; 4])],
        &[(60.0 * 0.2 * 0.09 * 0.125f64).ln(), 0.0],
        1e-12,
    );
    assert_eq!(score(&[1, 1, 0, 0]), f64::NEG_INFINITY);

    let values = model.sample(&[5000], 0).unwrap().values;
    assert!(values.chunks(4).all(|row| row.iter().sum::<f64>() == 6.0));
    let fitted = run(&Data::new(&values, 4).unwrap(), &FitOptions::new(1, FamilyKind::Multinomial));
    assert_near(&locations(&fitted.model), &[0.2, 0.0, 0.3, 0.5], 0.01);
    assert!(matches!(fitted.model.emission(), Emission::Multinomial(found) if found.trials() == 6));
}
