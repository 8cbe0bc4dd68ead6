//! The tuned forward, backward and Viterbi recursions. They know no emission family.
//!
//! The textbook recursion is one short chain of dependent operations, which leaves a processor
//! idle. So `lanes` advances sixteen pieces of the data at once, one in each vector lane: `whole`
//! sequences, or pieces of a long one, which `seams` joins exactly. What cannot go that way (too
//! few pieces, a chain that never forgets, numbers out of `range`) goes to `solo`, which puts the
//! states in the lanes. The very smallest jobs go to `brief`, which has nothing to set up. A semi-Markov
//! chain with long stays goes to `stays`, which puts their ages in the lanes.
//!
//! This crate serves `markovite`, and promises no stable interface. It stands apart so that the
//! kernels, which are slow to compile, are not rebuilt with each change to a model.

#![allow(missing_docs)]

mod brief;
mod buffer;
pub mod check;
mod data;
mod drive;
mod engine;
mod error;
mod job;
mod lanes;
mod output;
pub mod pages;
mod path;
mod plan;
mod problem;
mod range;
mod reader;
mod scan;
mod seams;
mod sink;
mod solo;
mod source;
mod statistics;
mod stays;
pub mod sum;
pub mod transitions;
mod vector;
mod visible;
pub mod weights;
mod whole;

pub use buffer::Buffer;
pub use data::{Data, MISSING_CODE, Store, UNLABELLED, Values};
pub use drive::run;
pub use engine::{Engine, SimdLevel};
pub use error::{Error, Result};
pub use fearless_simd::Level;
pub use job::Job;
pub use output::Output;
pub use path::{score_path, score_stretches};
pub use problem::{Direction, Moves, Operators, Problem};
pub use range::raise_likelihoods;
pub use scan::Scan;
pub use source::{Block, EXP_COST, RowRule, Scores, Source, Support, refusal};
pub use statistics::Statistics;
pub use stays::Stays;
pub use transitions::{MAX_STATES, Transitions};
pub use vector::lookup::{look_up_rows, tally_rows};
pub use vector::math::{exponentiate, logarithms, power_of_two};
pub use vector::moments::{add_columns, add_products, diagonal_moments, full_moments};
pub use vector::quadratic::{Whitening, diagonal_quadratics, full_quadratics};
pub use vector::transpose::{transpose, transpose_distributions};
pub use vector::{LANES, Lanes, Mask, Row, Vector};
pub use visible::Visible;
