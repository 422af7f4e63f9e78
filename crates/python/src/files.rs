//! Writes files as the command's `-o` does. An old file is replaced only by a whole one that is on
//! the disk.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use warpmill::internal::{Destination, TableFile};

/// A file to write a table to. It is read from the tuple of this name in `_request.py`.
#[derive(FromPyObject)]
pub struct OutputFile {
    path: PathBuf,
    to: Option<String>,
    compression: Option<String>,
}

impl From<OutputFile> for TableFile {
    fn from(OutputFile { path, to, compression }: OutputFile) -> Self {
        Self { path, format: to, compression }
    }
}

fn write_bytes(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let destination = Destination::open(path)?;
    destination.file().write_all(bytes)?;
    destination.finish()
}

#[pyfunction]
pub fn write_file(py: Python<'_>, path: PathBuf, bytes: &[u8]) -> PyResult<()> {
    let Err(error) = py.detach(|| write_bytes(&path, bytes)) else { return Ok(()) };
    let Some(number) = error.raw_os_error() else { return Err(error.into()) };
    // These are the arguments that Python's own `open` gives its errors.
    let cause: String = py.import("os")?.call_method1("strerror", (number,))?.extract()?;
    Err(PyOSError::new_err((number, cause, path.into_os_string())))
}
