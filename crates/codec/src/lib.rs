//! Takes compression off a stream of bytes. Internal: use the `warpmill` crate.
//!
//! A stream's first bytes say which [`Codec`] it has. Each decoder is a reader whose errors name its
//! format. [`Bzip2`] can also be lent a GPU.

mod bzip2;
mod gzip;
mod zip;

use std::fs::File;
use std::io::{self, Read, Seek};

pub use crate::bzip2::Bzip2;

/// The window of `zstd --long=31`, which is the format's largest. Memory is taken only as it fills.
const MOST_ZSTD_WINDOW_BITS: u32 = 31;

/// Bytes that are read in order.
pub type Reader = Box<dyn Read + Send>;

/// A format of compression.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    /// See [`gzip()`].
    Gzip,
    /// See [`zstd()`].
    Zstd,
    /// See [`bzip2()`].
    Bzip2,
    /// See [`zip()`].
    Zip,
    /// It is known, but has no decoder.
    Xz,
}

impl Codec {
    /// The codec of a stream that starts with these bytes, of which it looks at eight.
    pub fn detect(start: &[u8]) -> Option<Self> {
        Some(match start {
            [0x1F, 0x8B, ..] => Self::Gzip,
            // The second is a frame to skip.
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Self::Zstd,
            // A block or the end follows the signature.
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, 0x26, ..]
            | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, 0x72, 0x45, 0x38, ..] => Self::Bzip2,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            _ => return None,
        })
    }
}

/// All members of a gzip stream.
pub fn gzip(reader: Reader) -> Reader {
    Box::new(Named("gzip", gzip::Gzip::new(reader)))
}

/// All frames of a zstd stream.
pub fn zstd(reader: Reader) -> io::Result<Reader> {
    let mut decoder = zstd::Decoder::new(reader)?;
    decoder.window_log_max(MOST_ZSTD_WINDOW_BITS)?;
    Ok(Box::new(Named("zstd", decoder)))
}

/// All streams of a bzip2 file, and the decoder behind the reader. `file` is what `reader` reads,
/// with its first offset, if that is known.
pub fn bzip2(
    reader: Reader,
    file: Option<(&File, u64)>,
    threads: usize,
) -> io::Result<(Reader, Bzip2)> {
    let decoder = Bzip2::new(reader, file, threads)?;
    Ok((Box::new(Named("bzip2", decoder.clone())), decoder))
}

/// The one file of a zip archive.
pub fn zip(file: impl Read + Seek + Send + 'static) -> io::Result<Reader> {
    Ok(Box::new(Named("zip", zip::only_member(file)?)))
}

/// A decoder whose errors name its format.
struct Named<R>(&'static str, R);

impl<R: Read> Read for Named<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let explain = |error: io::Error| {
            io::Error::new(error.kind(), format!("cannot read it as {}: {error}", self.0))
        };
        self.1.read(buffer).map_err(explain)
    }
}
