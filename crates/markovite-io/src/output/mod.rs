//! Writing tables.

mod csv;
mod held;
mod retagged;
mod segment_table;
mod segments;
mod sink;
mod steps;

pub use csv::Csv;
pub use held::HeldRows;
pub use retagged::write_retagged;
pub use segment_table::write_segments;
pub use segments::{Segment, each_segments, segments};
pub use sink::Sink;
pub use steps::{StepWriter, write_steps};
