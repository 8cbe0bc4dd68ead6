//! The tuned forward, backward and Viterbi recursions. They know no emission family.
//!
//! The textbook recursion is one short chain of dependent operations, which leaves a processor
//! idle. So [`lanes`] advances sixteen pieces of the data at once, one in each vector lane:
//! [`whole`] sequences, or pieces of a long one, which [`seams`] joins exactly.
//! What cannot go that way (too few pieces,
//! a chain that never forgets, numbers out of [`range`]) goes to [`solo`], which puts the states
//! in the lanes.

mod buffer;
mod drive;
mod lanes;
mod path;
mod plan;
mod problem;
mod range;
mod reader;
mod seams;
mod sink;
mod solo;
mod source;
mod vector;
mod whole;

pub(crate) use drive::run;
pub(crate) use fearless_simd::Level;
pub(crate) use path::score_path;
pub(crate) use problem::{Moves, Operators, Problem};
pub(crate) use range::raise_likelihoods;
pub(crate) use sink::{Job, Output};
pub(crate) use source::{Block, EXP_COST, Scores, Source, Support};
pub(crate) use vector::lookup::{look_up_rows, tally_rows};
pub(crate) use vector::math::logarithms;
pub(crate) use vector::moments::{add_columns, add_products, diagonal_moments, full_moments};
pub(crate) use vector::quadratic::{Whitening, diagonal_quadratics, full_quadratics};
pub(crate) use vector::transpose::{transpose, transpose_distributions};
pub(crate) use vector::{Lanes, Row, with_simd};
