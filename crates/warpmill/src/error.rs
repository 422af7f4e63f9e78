//! The library's one error type.

use std::{fmt, io};

/// Why a job failed. Its text is the command line's message.
#[derive(Debug)]
pub struct Error(pub(crate) column::Error);

/// The result of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Where the blame for an [`Error`] lies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request makes no sense, as with a faulty expression.
    Usage,
    /// The input does not hold what was asked for, as with a bad number or an unknown column.
    Data,
    /// The system could not read or write.
    Io(io::ErrorKind),
    /// The GPU is absent, out of memory, or failed.
    Gpu,
}

impl Error {
    /// Where the blame lies.
    pub fn kind(&self) -> ErrorKind {
        match &self.0 {
            column::Error::Usage(_) => ErrorKind::Usage,
            column::Error::Data(_) => ErrorKind::Data,
            column::Error::Io { error, .. } => ErrorKind::Io(error.kind()),
            column::Error::Gpu(_) => ErrorKind::Gpu,
        }
    }

    /// The name of the file at fault.
    pub fn file(&self) -> Option<&str> {
        match &self.0 {
            column::Error::Data(column::DataError { file, .. })
            | column::Error::Io { file, .. } => Some(file),
            _ => None,
        }
    }

    /// The line at fault, from 1.
    pub fn line(&self) -> Option<u64> {
        let column::Error::Data(error) = &self.0 else { return None };
        error.line
    }

    /// The number of the column at fault, from 1.
    pub fn column(&self) -> Option<usize> {
        let column::Error::Data(error) = &self.0 else { return None };
        error.column.as_ref().map(|(number, _)| *number)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // It may hold a file's name, and be shown on a terminal.
        out.write_str(&formats::output::escape_controls(&self.0.to_string()))
    }
}

impl std::error::Error for Error {}
