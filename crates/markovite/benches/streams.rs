//! The cost of one observation in each stream: `cargo bench -p markovite --bench streams`.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use markovite::{
    Categorical, Covariance, Emission, Filter, FixedLag, Gaussian, Hmm, OnlineViterbi, Transitions,
};

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call goes on to the system's allocator as it is.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// A sticky chain, which may move anywhere, or only to the next state.
fn model(states: usize, left_to_right: bool, emission: Emission) -> markovite::Result<Hmm> {
    let chance = |at: usize| match (at / states, at % states) {
        (from, to) if !left_to_right => 0.1 / states as f64 + 0.9 * f64::from(from == to),
        (from, to) if from + 1 == states => f64::from(from == to),
        (from, to) => 0.9 * f64::from(from == to) + 0.1 * f64::from(from + 1 == to),
    };
    let moves = Transitions::new(states, &Vec::from_iter((0..states * states).map(chance)))?;
    Hmm::new(vec![1.0 / states as f64; states], moves, emission)
}

fn levels(states: usize) -> markovite::Result<Emission> {
    let means =
        (0..states).map(|state| 2.0 * state as f64 / (states as f64 / 4.0).max(1.0)).collect();
    Ok(Gaussian::new(states, means, Covariance::Diagonal(vec![1.0; states]))?.into())
}

/// Prints the best of five passes, in nanoseconds a step, and the allocations in the last.
fn report(
    name: &str,
    values: &[f64],
    mut push: impl FnMut(&[f64]) -> markovite::Result<()>,
) -> markovite::Result<()> {
    let (mut best, mut allocations) = (f64::INFINITY, 0);
    for _ in 0..5 {
        let (began, before) = (Instant::now(), ALLOCATIONS.load(Relaxed));
        values.chunks(1).try_for_each(|row| push(black_box(row)))?;
        best = best.min(began.elapsed().as_secs_f64());
        allocations = ALLOCATIONS.load(Relaxed) - before;
    }
    println!(
        "  {name:<16} {:>8.1} ns, {allocations} allocations",
        1e9 * best / values.len() as f64
    );
    Ok(())
}

fn main() -> markovite::Result<()> {
    let dice: Vec<_> = (0..24).map(|at| if at / 6 == at % 6 { 0.5 } else { 0.1 }).collect();
    let models = [
        ("4 Gaussian states", model(4, false, levels(4)?)?, 100_000),
        ("4 categorical states", model(4, false, Categorical::new(4, &dice)?.into())?, 100_000),
        ("4 Gaussian states, left to right", model(4, true, levels(4)?)?, 100_000),
        ("16 Gaussian states", model(16, false, levels(16)?)?, 50_000),
        ("64 Gaussian states", model(64, false, levels(64)?)?, 10_000),
    ];
    for (name, model, steps) in models {
        println!("{name}");
        let values = model.sample(&[steps], 0)?.values;
        let mut filter = Filter::new(model.clone());
        report("filter", &values, |row| filter.push(row).map(|answer| _ = black_box(answer)))?;
        for lag in [1, 10, 100, 1000, 10_000].into_iter().filter(|lag| 5 * lag <= steps) {
            let mut smoother = FixedLag::new(model.clone(), lag)?;
            report(&format!("lag {lag}"), &values, |row| {
                smoother.push(row).map(|answer| _ = black_box(answer))
            })?;
        }
        let mut decoder = OnlineViterbi::new(model, None)?;
        report("online Viterbi", &values, |row| decoder.push(row).map(|path| _ = black_box(path)))?;
    }
    Ok(())
}
