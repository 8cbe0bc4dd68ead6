//! The queries beyond scoring, decoding, smoothing and filtering.

mod best_paths;
mod posterior;
mod runs;
mod trellis;

pub use posterior::Counts;
pub use trellis::{Scale, ViterbiTable};
