//! The engines' errors as Python's exceptions, with keyword arguments for their flags.

use std::io;

use column::Error;
use formats::output::escape_controls;
use pyo3::exceptions::{PyEOFError, PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;

use crate::keywords::Keywords;

pyo3::import_exception!(warpmill, DataError);
pyo3::import_exception!(warpmill, GpuError);

const ENOENT: i32 = 2;

/// With the system's number, Python picks the subclass, such as `FileNotFoundError`.
fn os_error(error: &io::Error, message: String) -> PyErr {
    match (error.raw_os_error(), error.kind()) {
        (Some(number), _) => PyOSError::new_err((number, message)),
        // As for a pattern that matches no file.
        (None, io::ErrorKind::NotFound) => PyOSError::new_err((ENOENT, message)),
        (None, io::ErrorKind::OutOfMemory) => PyMemoryError::new_err(message),
        (None, _) => PyOSError::new_err(message),
    }
}

/// The exception for a job that has no inputs to name.
pub fn of_job(error: impl Into<Error>) -> PyErr {
    of_job_with(error.into(), &Keywords::default())
}

pub fn of_job_with(mut error: Error, keywords: &Keywords) -> PyErr {
    match &mut error {
        // Python has worded its own exceptions.
        Error::Io { error, .. } if error.get_ref().is_some_and(|inner| inner.is::<PyErr>()) => {
            return std::mem::replace(error, io::ErrorKind::Other.into()).into();
        }
        Error::Usage(cause) => *cause = keywords.respell_usage(cause),
        Error::Data(fault) => fault.cause = keywords.respell(&fault.cause),
        Error::Io { error, .. } if error.kind() == io::ErrorKind::OutOfMemory => {
            *error = io::Error::new(error.kind(), keywords.respell(&error.to_string()));
        }
        Error::Io { .. } | Error::Gpu(_) => {}
    }
    // It may hold a file's name, and a traceback prints it as it is.
    let message = escape_controls(&error.to_string()).into_owned();
    match error {
        Error::Usage(_) => PyValueError::new_err(message),
        Error::Data(column::DataError { file, line, column, .. }) => {
            DataError::new_err((message, file, line, column.map(|(number, _)| number)))
        }
        Error::Io { error, .. } => os_error(&error, message),
        Error::Gpu(_) => GpuError::new_err(message),
    }
}

pub fn of_library(error: warpmill::Error) -> PyErr {
    of_job(warpmill::internal::cause(error))
}

/// The exception that the standard `bz2` has for the same fault.
pub fn of_bzip2(error: io::Error) -> PyErr {
    match (error.get_ref(), error.kind()) {
        (Some(inner), _) if inner.is::<PyErr>() => error.into(),
        (Some(inner), _) if inner.is::<gpu::Error>() => GpuError::new_err(error.to_string()),
        (_, io::ErrorKind::UnexpectedEof) => PyEOFError::new_err(error.to_string()),
        (_, io::ErrorKind::InvalidInput) => PyValueError::new_err(error.to_string()),
        _ => os_error(&error, error.to_string()),
    }
}

pub fn of_arrow(error: arrow_schema::ArrowError) -> PyErr {
    match error {
        arrow_schema::ArrowError::IoError(message, error) => os_error(&error, message),
        other => PyValueError::new_err(other.to_string()),
    }
}
