//! `warpmill._native`, the extension module of the Python package. Internal: use the package.
//!
//! The Python side checks and arranges arguments into a `request`, with a `reading` for its input.
//! The work runs without the interpreter's lock, and `waiting` has it end on Ctrl-C. `jobs` and `statements` give a
//! `table`, `batches` or `files`, and `shared` has the steps of those that machines share. Their
//! `errors` and notices name `keywords`. Other libraries give and take tables as a `c_stream`, or as
//! `device_tables` through `c_device`, and a `table_column` also gives its `values`. `select` and `forest` work on
//! an `array`, which may have come through `dlpack`, as do the `tensors` of a table. Selection from a tensor is
//! as a rule only `queued`. `python/warpmill/_native.pyi` has the types of all this.

mod array;
mod batches;
mod bz2;
mod c_device;
mod c_stream;
mod cluster;
mod device_tables;
mod dlpack;
mod errors;
mod extent;
mod files;
mod forest;
mod jobs;
mod keywords;
mod memory;
mod queued;
mod reading;
mod request;
mod select;
mod shared;
mod statements;
mod table;
mod table_column;
mod tensors;
mod values;
mod waiting;

use pyo3::prelude::*;

/// Runs the command line, and ends the process.
#[pyfunction]
fn run_command(words: Vec<std::ffi::OsString>) {
    // SAFETY: only the package's script calls this, and it starts no other thread.
    unsafe { warpmill::internal::main(words) }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        array::Array,
        batches::{Batches, export_batches},
        bz2::{Decoder, Encoder, pushed::PushedDecoder},
        dlpack::gpu_stream,
        files::write_file,
        forest::{Model, examples::bounds, rows::GpuRows},
        jobs::{convert, group_by, scan, stats, write_table},
        queued::QueuedRows,
        request::{KeptText, discover},
        run_command,
        select::{kth, neighbours, picks, quantiles, top},
        shared::{
            divisible_rows, end_states, finish, gather, json_outline, merge_json_outlines,
            merge_surveys, ranked_words, read_portion, survey, write_portion,
        },
        statements::Session,
        table::Table,
        table_column::Column,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
