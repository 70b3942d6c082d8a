//! `pfnn._native`: the calls that the Python package is made of. Requests and findings cross as JSON, and values as
//! buffers of `f64`. All that concerns NumPy, pandas and xarray is on the Python side.

mod analysis;
mod calls;
mod data;
mod function;
mod model;

use pyo3::prelude::*;

/// Runs the `pfnn` command with these `arguments`, and returns its exit status.
#[pyfunction]
fn command(py: Python, arguments: Vec<std::ffi::OsString>) -> u8 {
    use clap::Parser;
    let status = py.detach(|| pfnn_cli::Cli::parse_from(arguments).run());
    (0..=2).find(|&code| status == code.into()).unwrap_or(1)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        analysis::{compare, diagnose, sweep_system},
        command,
        data::{Data, is_time_name, read, simulate},
        function::evaluate_function,
        model::{Model, train},
    };
}
