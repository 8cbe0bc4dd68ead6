//! Limits on time and memory, and the meter that enforces them.

use std::cell::Cell;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::GaveUp;

/// When to give up.
#[derive(Clone)]
pub struct Limits {
    /// Wall-clock time; unlimited by default.
    pub time: Option<Duration>,
    /// Bytes held by the ground task and the search, as they count them; 4 GiB by default.
    pub memory: usize,
    /// Asked about ten times a second; the work stops when it returns true.
    pub interrupt: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: None, memory: (1_usize << 30).saturating_mul(4), interrupt: None }
    }
}

impl fmt::Debug for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Limits")
            .field("time", &self.time)
            .field("memory", &self.memory)
            .finish_non_exhaustive()
    }
}

/// Units of work, each some tens of nanoseconds at most, between two looks at the clock.
const WORK_BETWEEN_CHECKS: usize = 1 << 14;
const TIME_BETWEEN_INTERRUPTS: Duration = Duration::from_millis(100);

/// What one job has used of its [`Limits`].
pub struct Budget<'a> {
    limits: &'a Limits,
    started: Instant,
    next_interrupt: Cell<Duration>,
    work: Cell<usize>,
    held: Cell<usize>,
}

impl<'a> Budget<'a> {
    /// Starts the clock.
    pub fn new(limits: &'a Limits) -> Self {
        Self {
            limits,
            started: Instant::now(),
            next_interrupt: Cell::new(TIME_BETWEEN_INTERRUPTS),
            work: Cell::new(0),
            held: Cell::new(0),
        }
    }

    /// Counts `work` small steps, and now and then looks at the clock.
    #[inline]
    pub fn spend(&self, work: usize) -> Result<(), GaveUp> {
        self.work.set(self.work.get() + work);
        if self.work.get() < WORK_BETWEEN_CHECKS { Ok(()) } else { self.check_clock() }
    }

    /// Counts memory that stays in use until the job ends.
    pub fn hold(&self, bytes: usize) -> Result<(), GaveUp> {
        self.held.set(self.held.get() + bytes);
        self.fits(0)
    }

    /// Checks that there is room for `bytes` beside what is held.
    pub fn fits(&self, bytes: usize) -> Result<(), GaveUp> {
        if self.held.get() + bytes > self.limits.memory {
            return Err(GaveUp::Memory(self.limits.memory));
        }
        Ok(())
    }

    #[cold]
    fn check_clock(&self) -> Result<(), GaveUp> {
        self.work.set(0);
        let elapsed = self.started.elapsed();
        if let Some(limit) = self.limits.time.filter(|&limit| elapsed >= limit) {
            return Err(GaveUp::Time(limit));
        }
        if elapsed >= self.next_interrupt.get() {
            self.next_interrupt.set(elapsed + TIME_BETWEEN_INTERRUPTS);
            if self.limits.interrupt.as_ref().is_some_and(|interrupt| interrupt()) {
                return Err(GaveUp::Interrupted);
            }
        }
        Ok(())
    }
}
