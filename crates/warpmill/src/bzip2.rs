//! The bzip2 format, on all cores and on a GPU.
//!
//! [`compress`] and [`decompress`] work on bytes in memory, and an [`Encoder`] and a [`Decoder`]
//! on streams of any length, in bounded memory. The output is one standard stream, which depends on
//! the data and the level alone. [`transform`], [`rotations`] and [`inverse`] are the block sort.
//!
//! Under [`Device::Auto`](crate::Device::Auto) the threads start at once, and a GPU joins them if
//! the job is long. If that is absent or fails, the threads do its share.
//!
//! ```
//! use std::io::{Read, Write};
//! use warpmill::{Resources, bzip2};
//!
//! let resources = Resources::new();
//! let mut encoder = bzip2::Encoder::new(Vec::new(), 9, &resources)?;
//! encoder.write_all(b"one file, ")?;
//! let mut joined = encoder.finish()?;
//! joined.extend(bzip2::compress(b"and another", 1, &resources)?);
//!
//! let mut text = String::new();
//! bzip2::Decoder::new(&joined[..], &resources)?.limit(1 << 20).read_to_string(&mut text)?;
//! assert_eq!(text, "one file, and another");
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! # Errors
//!
//! Those of a reader or a writer are passed on. The others have these kinds:
//!
//! | [`io::ErrorKind`] | Cause |
//! |---|---|
//! | `InvalidData` | The input is not bzip2, or is damaged. For [`decompress`], other bytes follow it. |
//! | `UnexpectedEof` | It is empty, or ends within a stream. |
//! | `FileTooLarge` | It holds more than the limit. |
//! | `InvalidInput` | A level, an origin or the length of a block is out of range. |
//! | `Other` | The GPU that was asked for is absent, out of memory, or failed. Or a file shrank as it was read. |
//!
//! After an error, an encoder or a decoder only gives more errors.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use crate::Resources;
use crate::resources::Progress;

/// Compresses `data` at a `level` from 1 to 9, which is the size of a block in 100,000 bytes.
pub fn compress(data: &[u8], level: u32, resources: &Resources) -> io::Result<Vec<u8>> {
    let mut encoder = Encoder::new(Vec::new(), level, resources)?;
    encoder.0.expect(data.len() as u64);
    encoder.write_all(data)?;
    encoder.finish()
}

/// Decompresses all the streams of `data`. A few bytes can hold gigabytes, so data from strangers
/// needs a `limit` on the size of the result.
///
/// It is an error if other bytes follow a stream, since they could be a later stream whose start is
/// damaged. A [`Decoder`] ends at such bytes, as bzip2 itself does, and tells of them:
///
/// ```
/// use warpmill::{Resources, bzip2};
///
/// let resources = Resources::new();
/// let stream = bzip2::compress(b"data", 9, &resources)?;
/// let joined = [&stream[..], b"junk", &stream].concat();
/// assert!(bzip2::decompress(&joined, None, &resources).is_err());
///
/// let mut decoder = bzip2::Decoder::new(&joined[..], &resources)?;
/// assert_eq!(std::io::read_to_string(&mut decoder)?, "data");
/// assert!(decoder.has_trailing_bytes());
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn decompress(data: &[u8], limit: Option<u64>, resources: &Resources) -> io::Result<Vec<u8>> {
    let mut out = Vec::new();
    let mut decoder = Decoder::new(data, resources)?.limit(limit.unwrap_or(u64::MAX));
    decoder.0.expect(data.len() as u64);
    decoder.read_to_end(&mut out)?;
    if decoder.has_trailing_bytes() {
        let cause = "other bytes follow the compressed data; a bzip2::Decoder leaves them out";
        return Err(io::Error::new(io::ErrorKind::InvalidData, cause));
    }
    Ok(out)
}

/// Tells of the bytes of input that have been taken.
struct Meter {
    done: u64,
    report: Option<Arc<Progress>>,
}

impl Meter {
    fn new(resources: &Resources) -> Self {
        Self { done: 0, report: resources.progress.clone() }
    }

    fn add(&mut self, count: usize) {
        self.done += count as u64;
        self.report.as_ref().inspect(|report| report(self.done, None));
    }
}

/// Compresses what is written to it. One that is dropped without [`finish`](Self::finish) leaves a
/// stream that decoders refuse as cut short.
///
/// `flush` writes the blocks that are full, but ends none, since that would change the output.
pub struct Encoder<W>(::bzip2::Encoder<W>, Meter);

impl<W: Write> Encoder<W> {
    /// Starts a stream at a `level` from 1 to 9, which is the size of a block in 100,000 bytes.
    pub fn new(writer: W, level: u32, resources: &Resources) -> io::Result<Self> {
        let encoder = ::bzip2::Encoder::new(writer, level, &resources.bzip2_job())?;
        Ok(Self(encoder, Meter::new(resources)))
    }

    /// Compresses the rest of a file, and says how many bytes that was. This is the fastest way in:
    /// several threads read a long file, and its size lets the job wake the GPU at once.
    pub fn read_file(&mut self, file: &File) -> io::Result<u64> {
        let before = self.1.done;
        self.0.read_file(file, |count| self.1.add(count)).map(|()| self.1.done - before)
    }

    /// Why a GPU that had begun to work has stopped, in words that may change.
    pub fn gpu_fault(&self) -> Option<String> {
        self.0.gpu_fault().map(|fault| fault.to_string())
    }

    /// Ends the stream, flushes the writer, and gives it back.
    pub fn finish(self) -> io::Result<W> {
        self.0.finish()
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A long write is taken in parts, so that its progress shows.
        for part in bytes.chunks(1 << 20) {
            self.0.write_all(part)?;
            self.1.add(part.len());
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<W> fmt::Debug for Encoder<W> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Encoder").finish_non_exhaustive()
    }
}

struct Metered<R>(R, Meter);

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| self.1.add(count))
    }
}

/// Decompresses all the streams of a reader as one. It gives no byte of a block before the block
/// has passed its checksum. It reads megabytes ahead, so the reader needs no buffer.
///
/// It ends at bytes that follow a stream and do not start another. Where the input should hold
/// nothing else, ask [`has_trailing_bytes`](Self::has_trailing_bytes) at the end.
pub struct Decoder<R>(::bzip2::Decoder<Metered<R>>);

impl Decoder<File> {
    /// Decodes the rest of a file. This is the fastest way in: several threads read a long file, and
    /// its size lets the job wake the GPU at once.
    pub fn from_file(mut file: File, resources: &Resources) -> io::Result<Self> {
        let mut decoder = Self::new(file.try_clone()?, resources)?;
        let mut meter = Meter::new(resources);
        if let Ok(start) = file.stream_position() {
            let mut moved = file.try_clone()?;
            decoder.0.know_file((&file, start), move |done| {
                // Whoever shares the file finds it as a reader would have left it.
                let _ = moved.seek(SeekFrom::Start(start + done));
                meter.add((done - meter.done) as usize);
            });
        }
        Ok(decoder)
    }
}

impl<R: Read> Decoder<R> {
    /// It reads nothing until it is read from.
    pub fn new(reader: R, resources: &Resources) -> io::Result<Self> {
        let reader = Metered(reader, Meter::new(resources));
        Ok(Self(::bzip2::Decoder::new(reader, &resources.bzip2_job())?))
    }

    /// Makes it an error to read on if there is more output than this.
    #[must_use]
    pub fn limit(self, bytes: u64) -> Self {
        Self(self.0.limit(bytes))
    }

    /// Why a GPU that had begun to work has stopped, in words that may change.
    pub fn gpu_fault(&self) -> Option<String> {
        self.0.gpu_fault().map(|fault| fault.to_string())
    }

    /// Whether it has ended at bytes that follow a stream and do not start another.
    pub fn has_trailing_bytes(&self) -> bool {
        self.0.has_trailing_bytes()
    }
}

impl<R: Read> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl<R: Read> BufRead for Decoder<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.0.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.0.consume(count);
    }
}

impl<R> fmt::Debug for Decoder<R> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Decoder").finish_non_exhaustive()
    }
}

fn require(holds: bool, cause: &str) -> io::Result<()> {
    if holds { Ok(()) } else { Err(io::Error::new(io::ErrorKind::InvalidInput, cause)) }
}

fn check_length(block: &[u8]) -> io::Result<()> {
    require(block.len() <= ::bzip2::MOST_TRANSFORMED, "a block has at most 16 MiB")
}

/// The start of each rotation of a block of at most 16 MiB, in the order of their bytes. Equal
/// rotations are in the order of their starts.
///
/// ```
/// assert_eq!(warpmill::bzip2::rotations(b"baba")?, [1, 3, 0, 2]);
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn rotations(block: &[u8]) -> io::Result<Vec<u32>> {
    check_length(block).map(|()| ::bzip2::rotations(block))
}

/// The Burrows-Wheeler transform of a block of at most 16 MiB: the last byte of each of its sorted
/// [`rotations`], and its origin, which is the place of the block itself among them.
///
/// ```
/// use warpmill::bzip2::{inverse, transform};
///
/// assert_eq!(transform(b"banana")?, (b"nnbaaa".to_vec(), 3));
/// assert_eq!(inverse(b"nnbaaa", 3)?, b"banana");
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn transform(block: &[u8]) -> io::Result<(Vec<u8>, usize)> {
    check_length(block).map(|()| ::bzip2::transform(block))
}

/// The block whose [`transform`] is `last` and `origin`. The origin of an empty block is 0.
pub fn inverse(last: &[u8], origin: usize) -> io::Result<Vec<u8>> {
    check_length(last)?;
    require(origin < last.len().max(1), "the origin must lie within the block")?;
    Ok(if last.is_empty() { Vec::new() } else { ::bzip2::inverse(last, origin) })
}
