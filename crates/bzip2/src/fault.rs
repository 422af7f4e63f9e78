//! What can be wrong with compressed data.

use std::io;

/// Why data cannot be decoded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// It does not start as a stream does.
    #[error("this is not bzip2 data")]
    NotBzip2,
    /// It ends within a stream.
    #[error("the compressed data is cut short")]
    Cut,
    /// It breaks a rule of the format, or fails a checksum.
    #[error("the compressed data is damaged: {0}")]
    Damaged(&'static str),
    /// It holds more than the caller's limit.
    #[error("the data is larger than the limit of {0} bytes")]
    TooLarge(u64),
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        let kind = match fault {
            Fault::NotBzip2 | Fault::Damaged(_) => io::ErrorKind::InvalidData,
            Fault::Cut => io::ErrorKind::UnexpectedEof,
            Fault::TooLarge(_) => io::ErrorKind::FileTooLarge,
        };
        Self::new(kind, fault)
    }
}

/// Fails with `cause` unless the rule `holds`.
pub(crate) fn require(holds: bool, cause: &'static str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault::Damaged(cause)) }
}
