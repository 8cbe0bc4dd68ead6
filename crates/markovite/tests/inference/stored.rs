//! Observations and answers outside memory give the bits that they give inside it.

use std::ops::ControlFlow;
use std::sync::Mutex;

use markovite::{Data, FitOptions, Store, Values};

use crate::random::{CHAINS, FAMILIES, Random, data};

#[derive(Debug)]
struct Elsewhere<'a>(&'a [f64]);

impl Store for Elsewhere<'_> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn read(&self, from: usize, out: &mut [f64]) {
        out.copy_from_slice(&self.0[from..][..out.len()]);
    }
}

/// What `ask` hands over a stretch at a time, written over `blank`, and what it returns.
fn gathered<T: Copy + Send>(
    blank: Vec<T>,
    ask: impl FnOnce(&(dyn Fn(usize, &[T]) + Sync)) -> markovite::Result<f64>,
) -> (Vec<T>, f64) {
    let all = Mutex::new(blank);
    let log = ask(&|at, part| all.lock().unwrap()[at..][..part.len()].copy_from_slice(part));
    (all.into_inner().unwrap(), log.unwrap())
}

#[test]
fn stored_values_and_stretches_change_no_bit() {
    let mut random = Random::new(9);
    for case in 0..3 * CHAINS.len() {
        let states = [2, 5, 11][case % 3];
        let model = random.model(CHAINS[case / 3], case % FAMILIES, states);
        let many: Vec<_> = (0..40).map(|_| 1 + random.below(90)).collect();
        let lengths = [&[20_011][..], &many, &[3, 9_000, 700]][(case + case / 3) % 3];
        let values = random.observations(&model, lengths, false);
        let (held, store) = (data(&values, lengths), Elsewhere(&values));
        let stored = Data::new(Values::Stored(&store), held.width()).unwrap();
        let stored = stored.with_lengths(lengths).unwrap();
        let (inside, outside) = (model.on(&held).unwrap(), model.on(&stored).unwrap());

        assert_eq!(outside.score_each(), inside.score_each(), "case {case}");
        assert!(outside.statistics() == inside.statistics(), "case {case}");
        let best = inside.decode().unwrap();
        let found = gathered(vec![usize::MAX; held.rows()], |put| outside.decode_to(put));
        assert!(found == (best.path, best.log_probability), "case {case}");
        let blank = || vec![f64::NAN; held.rows() * states];
        let found = gathered(blank(), |put| outside.smooth_to(put)).0;
        assert!(found == inside.smooth().unwrap(), "case {case}");
        let found = gathered(blank(), |put| outside.filter_to(put)).0;
        assert!(found == inside.filter().unwrap(), "case {case}");

        if states == 2 {
            let mut options = FitOptions::new(2, model.emission().kind());
            (options.iterations, options.restarts) = (3, Some(2));
            let fit = |data| markovite::fit(data, &options, |_| ControlFlow::Continue(()));
            assert!(fit(&stored).map(|f| f.model) == fit(&held).map(|f| f.model), "case {case}");
        }
    }
}
