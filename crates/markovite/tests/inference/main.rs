//! Enumeration checks the reference, and the reference checks every kernel.

mod bad_input;
mod covariates;
mod enumeration;
mod forms;
mod hard_cases;
mod kernels;
mod long_data;
mod long_stays;
mod queries;
mod random;
mod stored;
mod streams;
mod switching;
mod textbook;
