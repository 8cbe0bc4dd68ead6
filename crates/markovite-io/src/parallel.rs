//! Work on the engine's threads, with results in order.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use markovite::Engine;

use crate::Result;

/// The result of `work` for each item, or the error of the first item that fails.
pub(crate) fn try_map<I: Iterator + Send, T: Send>(
    engine: Engine,
    items: I,
    work: impl Fn(I::Item) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let results = Mutex::new(Vec::new());
    let first_failure = AtomicUsize::new(usize::MAX);
    engine.for_each(items.enumerate(), |(index, item)| {
        if index < first_failure.load(Ordering::Relaxed) {
            let result = work(item);
            if result.is_err() {
                first_failure.fetch_min(index, Ordering::Relaxed);
            }
            results.lock().expect("no worker panics while it holds the lock").push((index, result));
        }
    });
    let mut results = results.into_inner().expect("the workers have ended");
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
