//! Writing tables.

mod csv;
mod segments;
mod sink;
mod steps;

pub use csv::Csv;
pub use segments::{Segment, segments, write_segments};
pub use sink::Sink;
pub use steps::write_steps;
