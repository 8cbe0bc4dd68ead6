//! Each verb from Rust, on the first model of `benchmarks/verbs.py`, at its sizes and on one thread:
//! `cargo bench -p markovite --bench verbs`.

use std::hint::black_box;
use std::time::Instant;

use markovite::{
    Covariance, Data, Engine, ForecastOptions, Gaussian, Hmm, ResidualOptions, Result, Scale,
    TableOptions, Transitions,
};

const SIZES: [usize; 3] = [300, 70_000, 700_000];

/// The least of at least three calls, in nanoseconds.
fn least<T>(mut call: impl FnMut() -> Result<T>) -> Result<f64> {
    let (began, mut times) = (Instant::now(), Vec::new());
    while times.len() < 3 || began.elapsed().as_millis() < 50 {
        let before = Instant::now();
        black_box(call()?);
        times.push(before.elapsed().as_secs_f64());
    }
    Ok(1e9 * times.into_iter().fold(f64::MAX, f64::min))
}

fn measure(model: &Hmm, steps: usize) -> Result<Vec<(&'static str, f64)>> {
    let (values, engine) = (model.sample(&[steps], 0)?.values, Engine::default().with_threads(1));
    let data = &Data::new(&values, 1)?;
    let (inference, mut table) = (model.on(data)?.using(engine), vec![0.0; steps * model.states()]);
    let (mut ahead, mut residuals) = (ForecastOptions::new(1), ResidualOptions::default());
    (ahead.engine, residuals.engine) = (engine, engine);
    let scaled = TableOptions { engine, ..Default::default() };
    let logs = TableOptions { scale: Scale::Log, ..scaled };
    Ok(vec![
        ("score", least(|| inference.score())?),
        ("decode", least(|| inference.decode())?),
        ("filter", least(|| inference.filter())?),
        ("smooth", least(|| inference.smooth())?),
        ("statistics", least(|| inference.statistics())?),
        ("likeliest", least(|| inference.likeliest_states())?),
        ("gradient", least(|| model.gradient(data, engine))?),
        ("forecast", least(|| model.forecast(data, &ahead))?),
        ("residuals", least(|| model.residuals(data, &residuals))?),
        ("forward", least(|| model.forward_table(data, logs))?),
        ("backward", least(|| model.backward_table(data, scaled))?),
        ("viterbi_table", least(|| model.viterbi_table(data, logs))?),
        ("pairwise", least(|| inference.pairwise())?),
        ("best_paths", least(|| inference.best_paths(3))?),
        ("sample_paths", least(|| inference.sample_paths(1, 0))?),
        ("min_run", least(|| inference.decode_with_min_run(7))?),
        ("lag", least(|| inference.smooth_with_lag_into(25, &mut table))?),
        ("sample", least(|| model.sample(&[steps], 0))?),
    ])
}

fn main() -> Result<()> {
    let moves: Vec<_> = (0..16).map(|at| 0.025 + 0.9 * f64::from(at % 5 == 0)).collect();
    let levels = Gaussian::new(4, vec![2.0, 4.0, 6.0, 8.0], Covariance::Diagonal(vec![1.0; 4]))?;
    let model = Hmm::new(vec![0.25; 4], Transitions::new(4, &moves)?, levels)?;
    let times = SIZES.iter().map(|&steps| measure(&model, steps)).collect::<Result<Vec<_>>>()?;
    println!("nanoseconds a step, at {SIZES:?} steps");
    for (verb, (name, _)) in times[0].iter().enumerate() {
        let cell =
            |(times, steps): (&Vec<(_, f64)>, _)| format!("{:8.1}", times[verb].1 / steps as f64);
        println!("{name:15}{}", times.iter().zip(SIZES).map(cell).collect::<String>());
    }
    Ok(())
}
