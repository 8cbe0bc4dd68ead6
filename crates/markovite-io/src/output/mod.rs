//! Writing tables.

mod csv;
mod held;
mod segments;
mod sink;
mod steps;
mod stored;

pub use csv::Csv;
pub use held::HeldRows;
pub use segments::{Segment, segments, write_segments};
pub use sink::Sink;
pub use steps::write_steps;
pub use stored::Batch;
