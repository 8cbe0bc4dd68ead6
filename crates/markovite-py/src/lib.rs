//! `markovite._native`: the narrow, private bridge between the Python package and the core.
//!
//! `python/markovite/_native.pyi` declares what is here.

mod arrays;
mod emission;
mod error;
mod estimator;
mod fit;
mod model;
mod observations;
mod plan;
mod query;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    use crate::{
        emission::Emission,
        estimator::{Snapshot, snapshot, train},
        model::Model,
        plan::{PlanExecutor, PlanningTask},
        query::ask_tables,
    };
}
