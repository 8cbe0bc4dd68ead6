//! The reference against a sum over every path.

use markovite::reference::Reference;
use markovite::{Categorical, Data, Hmm, Transitions};

use crate::random::{CHAINS, Random, assert_near};

/// Every path of `steps` steps, with its joint probability with the symbols.
fn every_path(model: &Hmm, probs: &[f64], symbols: &[u8]) -> Vec<(Vec<usize>, f64)> {
    let (n, moves) = (model.states(), model.transitions().to_dense());
    let weigh = |code: usize| {
        let path: Vec<_> = (0..symbols.len()).map(|t| code / n.pow(t as u32) % n).collect();
        let chain: f64 = path.windows(2).map(|pair| moves[pair[0] * n + pair[1]]).product();
        let emitted: f64 =
            path.iter().zip(symbols).map(|(state, &x)| probs[state * 2 + usize::from(x)]).product();
        let probability = model.start()[path[0]] * chain * emitted;
        (path, probability)
    };
    (0..n.pow(symbols.len() as u32)).map(weigh).collect()
}

fn marginal(paths: &[(Vec<usize>, f64)], holds: impl Fn(&[usize]) -> bool) -> f64 {
    let total: f64 = paths.iter().map(|path| path.1).sum();
    paths.iter().filter(|path| holds(&path.0)).map(|path| path.1).sum::<f64>() / total
}

#[test]
fn the_reference_agrees_with_enumeration() {
    for seed in 0..200 {
        let mut random = Random::new(seed);
        let (n, steps) = (1 + random.below(4), 1 + random.below(6));
        let probs: Vec<_> =
            random.values(n, 0.05, 0.95).into_iter().flat_map(|p| [p, 1.0 - p]).collect();
        let moves = random.transitions(CHAINS[seed as usize % 8], n);
        let start = random.transitions(CHAINS[2], n)[..n].to_vec();
        let model = Hmm::new(
            start,
            Transitions::new(n, &moves).unwrap(),
            Categorical::new(n, &probs).unwrap(),
        )
        .unwrap();
        let symbols: Vec<_> = (0..steps).map(|_| random.below(2) as u8).collect();
        let data = Data::new(&symbols, 1).unwrap();
        let reference = Reference::new(model.on(&data).unwrap(), 0).unwrap();
        let paths = every_path(&model, &probs, &symbols);

        let total: f64 = paths.iter().map(|path| path.1).sum();
        assert_near(&[reference.score()], &[total.ln()], 1e-13, "score");
        let best = paths.iter().map(|path| path.1).fold(0.0, f64::max).ln();
        let decoded = reference.decode();
        let own = paths.iter().find(|path| path.0 == decoded.path).unwrap().1.ln();
        assert_near(&[decoded.log_probability, own], &[best, best], 1e-13, "best path");
        for t in 0..steps {
            let so_far = every_path(&model, &probs, &symbols[..=t]);
            for (table, paths) in [(reference.smooth(), &paths), (reference.filter(), &so_far)] {
                let expected: Vec<_> =
                    (0..n).map(|state| marginal(paths, |path| path[t] == state)).collect();
                assert_near(&table[t], &expected, 1e-13, "posterior");
            }
        }
        let count = |at: usize| {
            (1..steps).map(|t| marginal(&paths, |path| path[t - 1] * n + path[t] == at)).sum()
        };
        assert_near(
            &reference.transition_counts(),
            &(0..n * n).map(count).collect::<Vec<_>>(),
            1e-13,
            "counts",
        );
    }
}
