//! Takes compression off a stream of bytes, and puts it on. Internal: use the `warpmill` crate.
//!
//! A stream's first bytes say which [`Codec`] it has. Each decoder is a reader whose errors name its
//! format. Those of [`mod@gzip`] and `bzip2` work on all threads, and can be `lent` a GPU. Those of [`mod@zstd`]
//! and `xz` run `ahead` of their reader. An [`Encoder`] writes gzip or zstd.

mod ahead;
mod bzip2;
mod encoder;
pub mod gzip;
mod layout;
mod lent;
mod pool;
mod xz;
pub mod zip;
pub mod zstd;

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;

pub use ahead::with_start_decoded;
use ahead::{Ahead, Blocks};
pub use encoder::Encoder;
pub use lent::{Lent, Receipt};

/// Bytes that are read in order.
pub type Reader = Box<dyn Read + Send>;

/// A file, and the range of it that a reader gives.
pub type Whereabouts<'a> = Option<(&'a File, Range<u64>)>;

/// A format of compression.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    /// See [`gzip()`].
    Gzip,
    /// See [`zstd()`].
    Zstd,
    /// See [`bzip2()`].
    Bzip2,
    /// See [`zip`].
    Zip,
    /// See [`xz()`].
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

/// A decoder.
pub struct Decoding {
    /// What it gives.
    pub reader: Reader,
    /// The way to it for a job's GPU, if it can use one.
    pub lent: Option<Lent>,
}

impl Decoding {
    fn on_threads(format: &'static str, reader: impl Read + Send + 'static) -> Self {
        Self { reader: Box::new(Named(format, reader)), lent: None }
    }

    fn of_lent(format: &'static str, lent: Lent) -> Self {
        Self { lent: Some(lent.clone()), ..Self::on_threads(format, lent) }
    }
}

/// All members of a gzip stream.
pub fn gzip(reader: Reader, file: Whereabouts<'_>, threads: usize) -> io::Result<Decoding> {
    let lent = Lent::new(threads, |job| gzip::Decoder::new(reader, file, job, gzip::PIECE_BYTES))?;
    Ok(Decoding::of_lent("gzip", lent))
}

/// All streams of a bzip2 file.
pub fn bzip2(reader: Reader, file: Whereabouts<'_>, threads: usize) -> io::Result<Decoding> {
    let lent = Lent::new(threads, |job| bzip2::Decoder::new(reader, file, job))?;
    Ok(Decoding::of_lent("bzip2", lent))
}

/// All frames of a zstd stream.
pub fn zstd(reader: Reader, threads: usize) -> io::Result<Decoding> {
    let frames = zstd::Frames::new(reader, threads, zstd::MOST_FRAME_BYTES)?;
    Ok(Decoding::on_threads("zstd", Ahead::new(frames, threads)))
}

/// All streams of an xz file.
pub fn xz(reader: Reader, threads: usize) -> io::Result<Decoding> {
    let blocks = Blocks::of(xz::Streams::new(reader, threads)?);
    Ok(Decoding::on_threads("xz", Ahead::new(blocks, threads)))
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

fn damaged(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

fn cut_short() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "it is cut short")
}
