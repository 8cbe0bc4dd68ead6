//! Which threads and which instructions do the work.

use std::sync::{Arc, LazyLock, Mutex};

use fearless_simd::Level;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

/// More threads than this gain nothing, and can exhaust the system's limit.
const MAX_THREADS: usize = 256;

/// An instruction set that the kernels are compiled for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SimdLevel {
    /// What every processor of the architecture has: SSE2 on x86-64, NEON on 64-bit Arm.
    Baseline,
    /// AVX2 with fused multiply-add.
    Avx2,
    /// AVX-512, from Ice Lake and Zen 4 on.
    Avx512,
}

impl SimdLevel {
    /// The levels that this processor has, from the narrowest to the widest.
    pub fn available() -> Vec<Self> {
        let all = [Self::Baseline, Self::Avx2, Self::Avx512];
        all.into_iter().filter(|level| level.token().is_some()).collect()
    }

    /// `baseline`, `avx2` or `avx512`, as `MARKOVITE_SIMD` spells them.
    pub fn name(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }

    fn token(self) -> Option<Level> {
        match self {
            Self::Baseline => Some(Level::baseline()),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => Level::new().as_avx2().map(Level::Avx2),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => Level::new().as_avx512().map(Level::Avx512),
            #[cfg(not(target_arch = "x86_64"))]
            _ => None,
        }
    }
}

/// The threads and the instruction set to use. Neither trades accuracy for speed, and the number
/// of threads changes no bit of any result.
///
/// The default is every core and the widest instructions. `MARKOVITE_THREADS` (or else
/// `OMP_NUM_THREADS`) and `MARKOVITE_SIMD` lower it; they are read once for each process.
#[derive(Debug, Clone, Copy)]
pub struct Engine {
    threads: usize,
    simd: SimdLevel,
    #[doc(hidden)]
    pub level: Level,
}

impl Default for Engine {
    fn default() -> Self {
        static DEFAULT: LazyLock<Engine> = LazyLock::new(|| {
            let variable = |name| std::env::var(name).ok();
            let threads = ["MARKOVITE_THREADS", "OMP_NUM_THREADS"]
                .into_iter()
                .find_map(|name| variable(name)?.trim().parse().ok().filter(|&count| count > 0))
                .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
            let asked = variable("MARKOVITE_SIMD");
            let named = |level: &SimdLevel| Some(level.name()) == asked.as_deref();
            let simd = SimdLevel::available().into_iter().find(named).unwrap_or(SimdLevel::Avx512);
            let narrowest =
                Engine { threads: 1, simd: SimdLevel::Baseline, level: Level::baseline() };
            narrowest.with_threads(threads).with_simd(simd)
        });
        *DEFAULT
    }
}

impl Engine {
    /// Uses up to this many threads, the caller's included.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: threads.clamp(1, MAX_THREADS), ..self }
    }

    /// Uses the widest instructions that the processor has, up to `limit`.
    pub fn with_simd(self, limit: SimdLevel) -> Self {
        let allowed = SimdLevel::available().into_iter().filter(|&simd| simd <= limit);
        let widest = allowed.filter_map(|simd| Some((simd, simd.token()?))).next_back();
        widest.map_or(self, |(simd, level)| Self { simd, level, ..self })
    }

    /// The most threads that a job uses.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// The instruction set in use.
    pub fn simd(&self) -> SimdLevel {
        self.simd
    }

    /// Runs `work` on each item, in any order, on this engine's threads.
    pub fn for_each<I>(&self, items: I, work: impl Fn(I::Item) + Sync)
    where
        I: Iterator + Send,
    {
        let helpers = self.threads.min(items.size_hint().1.unwrap_or(usize::MAX)).saturating_sub(1);
        let Some(pool) = (helpers > 0).then(|| pool(self.threads - 1)).flatten() else {
            return items.for_each(work);
        };
        let queue = Mutex::new(items);
        let take = || queue.lock().ok()?.next();
        let drain = || std::iter::from_fn(take).for_each(&work);
        pool.in_place_scope(|scope| {
            (0..helpers).for_each(|_| scope.spawn(|_| drain()));
            drain();
        });
    }
}

/// A pool of at least `size` threads that belongs to this process: those of a pool inherited
/// through `fork` do not exist, and waiting for them would hang. `None` means work alone.
fn pool(size: usize) -> Option<Arc<ThreadPool>> {
    static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);
    // Never block: a fork may have copied the lock while another thread held it.
    let mut current = POOL.try_lock().ok()?;
    let process = std::process::id();
    if let Some(inherited) = current.take_if(|(owner, _)| *owner != process) {
        std::mem::forget(inherited);
    }
    if current.as_ref().is_none_or(|(_, pool)| pool.current_num_threads() < size) {
        let builder = ThreadPoolBuilder::new().thread_name(|index| format!("markovite-{index}"));
        *current = Some((process, Arc::new(builder.num_threads(size).build().ok()?)));
    }
    current.as_ref().map(|(_, pool)| Arc::clone(pool))
}
