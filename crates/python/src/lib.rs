//! `warpmill._native`, the extension module of the Python package. Internal: use the package.
//!
//! The Python side checks and arranges arguments into a `request`. The work runs without the
//! interpreter's lock, and `waiting` has it end on Ctrl-C. `jobs` give a `table` or `batches`, and
//! `shared` has the steps of those that machines share. `select` and `forest` work on an `array`,
//! which may have come through `dlpack`. `files` writes a file as the command does.
//! `python/warpmill/_native.pyi` has the types of all this.

mod array;
mod batches;
mod bz2;
mod dlpack;
mod errors;
mod files;
mod forest;
mod jobs;
mod request;
mod select;
mod shared;
mod table;
mod waiting;

use pyo3::prelude::*;

/// It uses huge pages, which spare a large table most of its page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
        forest::Model,
        jobs::{convert, group_by, scan, stats},
        run_command,
        select::{kth, quantiles, top},
        shared::{
            divisible_rows, end_states, finish, gather, merge_surveys, ranked_words, survey,
            write_parquet,
        },
        table::{Table, copy_stream},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
