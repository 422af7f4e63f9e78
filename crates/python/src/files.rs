//! Writes a file as the command's `-o` does.

use std::io::{self, Write};
use std::path::PathBuf;

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use warpmill::internal::Destination;

/// An old file is replaced only by a whole one that is on the disk.
#[pyfunction]
pub fn write_file(py: Python<'_>, path: PathBuf, bytes: &[u8]) -> PyResult<()> {
    let written: io::Result<()> = py.detach(|| {
        let destination = Destination::open(&path)?;
        destination.file().write_all(bytes)?;
        destination.finish()
    });
    let Err(error) = written else { return Ok(()) };
    let Some(number) = error.raw_os_error() else { return Err(error.into()) };
    // These are the arguments that Python's own `open` gives its errors.
    let cause: String = py.import("os")?.call_method1("strerror", (number,))?.extract()?;
    Err(PyOSError::new_err((number, cause, path.into_os_string())))
}
