//! How much memory a job may use.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::LazyLock;

use markovite::Engine;

use crate::{Error, Place};

const LEAST: usize = 64 << 20;
/// Where the system does not say what it has.
const MODEST: usize = 4 << 30;
/// A thread's tables, and the addresses that the allocator sets aside for it.
const THREAD_BYTES: usize = 192 << 20;

/// A limit on memory. The default is half of the machine's, or the process's own limit if less.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Memory(Option<usize>);

impl Memory {
    /// The limit.
    pub fn bytes(self) -> usize {
        static DEFAULT: LazyLock<usize> = LazyLock::new(system_limit);
        self.0.unwrap_or_else(|| *DEFAULT)
    }

    /// `engine`, with no more threads than there is room for.
    pub fn engine(self, engine: Engine) -> Engine {
        engine.with_threads(engine.threads().min(self.bytes() / THREAD_BYTES).max(1))
    }

    /// `obstacle` is the subject of a sentence.
    pub(crate) fn refusal(self, obstacle: &str) -> Error {
        Place::default().error(format!(
            "the data is too large for {self} of memory, and {obstacle} needs all of it there; allow \
             more with --memory",
        ))
    }
}

fn system_limit() -> usize {
    let number_after = |label: &str, path: &Path| -> Option<usize> {
        let text = std::fs::read_to_string(path).ok()?;
        text.split_once(label)?.1.split_whitespace().next()?.parse().ok()
    };
    let half = number_after("MemTotal:", "/proc/meminfo".as_ref()).map_or(MODEST, |kib| kib * 512);
    let mut limits = Vec::from(
        ["Max address space", "Max data size"]
            .map(|label| number_after(label, "/proc/self/limits".as_ref())),
    );
    // Containers and batch queues set their limit on a control group, or on one above it.
    for line in std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default().lines() {
        let (root, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        limits.extend(groups.map(|own| number_after("", &Path::new(root).join(own).join(file))));
    }
    limits.into_iter().flatten().fold(half, usize::min).max(LEAST)
}

impl FromStr for Memory {
    type Err = String;

    /// `512M`, `1.5G` or `2 GiB`, in powers of 1024; or a number of bytes.
    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_ascii_lowercase();
        let number = lower.trim_end_matches(char::is_alphabetic);
        let unit = lower[number.len()..].trim_end_matches('b').trim_end_matches('i');
        let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == unit);
        let size = number.trim().parse::<f64>().ok().zip(power);
        match size.map(|(number, power)| (number * 1024f64.powi(power as i32)) as usize) {
            Some(bytes @ LEAST..) => Ok(Self(Some(bytes))),
            _ => Err(format!("expected a size of at least {}M, such as 512M or 4G", LEAST >> 20)),
        }
    }
}

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} MiB", self.bytes() >> 20)
    }
}
