//! `markovite._native`: the narrow, private bridge between the Python package and the core.
//!
//! `python/markovite/_native.pyi` declares what is here.

mod answers;
mod arrays;
mod chain;
mod choices;
mod cluster;
mod columns;
mod emission;
mod error;
mod estimator;
mod family;
mod files;
mod fit;
mod large;
mod law;
mod limits;
mod mdp;
mod model;
mod names;
mod observations;
mod online;
mod options;
mod parameters;
mod plan;
mod query;
mod shard;
mod stream;
mod trellis;

use pyo3::prelude::*;

type Object<'py> = Bound<'py, PyAny>;

#[pymodule]
mod _native {
    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    use crate::{
        answers::{
            class_probabilities, dwell_times, forecast, gradient, parameters, residuals,
            stationary, uncertainty, with_values,
        },
        chain::{Vocabulary, delay, lagged},
        choices::{choose_columns, choose_family},
        columns::{
            are_numbers, changed, chromosome_column, distinct_items, distinct_strings, group,
            is_name_of_dates, often_go_back, put_in_order, read_numbers, seconds, take_changes,
        },
        emission::Emission,
        estimator::{
            Beliefs, Snapshot, check_covariances, dirichlet_posterior, dirichlet_terms,
            distribution, expect, log_densities, log_lattice, long_run, maximise, sample_stream,
            snapshot, train, weigh,
        },
        family::{Family, Spec},
        files::{from_json, load, run_command},
        fit::probe_file,
        large::{DataFiles, answer_to_file, memory_bytes},
        law::register_law,
        mdp::{DecisionProcess, follow_plan, load_process, simulate_process, solve_process},
        model::Model,
        names::{find_name, unknown_name},
        observations::join,
        online::partial_fit,
        options::{fit_model, fit_shards},
        plan::{PlanExecutor, PlanningTask},
        query::ask_tables,
        shard::{ask_shard, read_shard},
        stream::{Filter, FixedLag, OnlineViterbi},
        trellis::{ask_further, message_names, step_message},
    };
}
