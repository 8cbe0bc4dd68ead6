//! Writing tables.

mod csv;
mod held;
mod segments;
mod sink;
mod steps;

pub use csv::Csv;
pub use held::HeldRows;
pub use segments::{Segment, segments, write_segments};
pub use sink::Sink;
pub use steps::write_steps;
