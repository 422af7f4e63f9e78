//! What can go wrong with a job, in words for its user.

use std::fmt;

/// A job's failure.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request makes no sense, whatever the input holds.
    #[error("{0}")]
    Usage(String),
    /// The input does not hold what was asked for.
    #[error("{0}")]
    Data(DataError),
    /// The system could not read or write a file.
    #[error("{file}: {error}")]
    Io {
        /// The file's name.
        file: String,
        /// What the system said.
        error: std::io::Error,
    },
    /// The GPU is absent or failed.
    #[error(transparent)]
    Gpu(#[from] gpu::Error),
}

/// A result whose error is a job's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl From<select::Error> for Error {
    fn from(error: select::Error) -> Self {
        match error {
            select::Error::Gpu(error) => Self::Gpu(error),
            other => Self::Usage(other.to_string()),
        }
    }
}

impl Error {
    pub fn io(file: &str) -> impl Fn(std::io::Error) -> Self {
        move |error| Self::Io { file: file.into(), error }
    }

    /// A fault in a file that has no one column.
    pub fn data(file: &str, line: Option<u64>, cause: String) -> Self {
        Self::Data(DataError { file: file.into(), line, column: None, cause })
    }
}

/// A place in the input, and what is wrong there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DataError {
    /// The file's name.
    pub file: String,
    /// The line, from 1.
    pub line: Option<u64>,
    /// The column's number, from 1, and its name if the header gives one.
    pub column: Option<(usize, Option<String>)>,
    /// What is wrong.
    pub cause: String,
}

impl fmt::Display for DataError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: ", self.file)?;
        match (self.line, &self.column) {
            (Some(line), Some((number, Some(name)))) => {
                write!(out, "line {line}, column {number} ({}): ", quoted(name.as_bytes()))?
            }
            (Some(line), Some((number, None))) => write!(out, "line {line}, column {number}: ")?,
            (Some(line), None) => write!(out, "line {line}: ")?,
            (None, _) => {}
        }
        out.write_str(&self.cause)
    }
}

/// A user's text for a message: in quotes, cut short, and with control characters escaped.
pub fn quoted(text: &[u8]) -> String {
    const MOST_CHARACTERS: usize = 60;
    let text = String::from_utf8_lossy(&text[..text.len().min(4 * MOST_CHARACTERS + 4)]);
    let mut shown: String = text.chars().take(MOST_CHARACTERS).collect();
    if shown.len() < text.len() {
        shown.push('…');
    }
    format!("{shown:?}")
}
