//! Writes gzip or zstd on all threads. The input is cut into parts of one size, so the bytes do not
//! depend on the threads.

use std::io::{self, Write};

use crc32fast::Hasher;
use exec::ThreadQueue;
use flate2::{Compress, Compression, FlushCompress};

use crate::gzip::{PLAIN_HEADER, WINDOW, trailer};

const GZIP_PART_BYTES: usize = 1 << 20;
const ZSTD_PART_BYTES: usize = 4 << 20;
/// The levels that the two programs have by default.
const GZIP_LEVEL: u32 = 6;
const ZSTD_LEVEL: i32 = 3;

/// A part's compressed bytes, and for gzip the checksum of its own.
type Compressed = io::Result<(Vec<u8>, Hasher)>;

/// Compresses what it is given. Unless it is finished, what it wrote is not whole.
pub struct Encoder<W> {
    out: W,
    is_gzip: bool,
    /// The part that is being filled, after so many bytes of the one before.
    part: Vec<u8>,
    history: usize,
    tasks: ThreadQueue<Compressed>,
    checksum: Hasher,
    length: u64,
    has_written: bool,
}

/// Blocks that may refer to the `history` before them. They end at a whole byte, so that those of all
/// parts are one stream.
fn deflate(history: &[u8], bytes: &[u8], is_last: bool) -> Compressed {
    let mut compressor = Compress::new(Compression::new(GZIP_LEVEL), false);
    if !history.is_empty() {
        compressor.set_dictionary(history)?;
    }
    // No input grows by as much, so one call does all.
    let mut blocks = Vec::with_capacity(2 * bytes.len() + 1024);
    let flush = if is_last { FlushCompress::Finish } else { FlushCompress::Sync };
    compressor.compress_vec(bytes, &mut blocks, flush)?;
    assert_eq!(compressor.total_in(), bytes.len() as u64);
    let mut checksum = Hasher::new();
    checksum.update(bytes);
    Ok((blocks, checksum))
}

fn zstd_frame(bytes: &[u8]) -> Compressed {
    let mut compressor = zstd::bulk::Compressor::new(ZSTD_LEVEL)?;
    compressor.include_checksum(true)?;
    Ok((compressor.compress(bytes)?, Hasher::new()))
}

impl<W: Write> Encoder<W> {
    /// Writes one member of gzip.
    pub fn gzip(out: W, threads: usize) -> io::Result<Self> {
        Ok(Self { is_gzip: true, ..Self::zstd(out, threads)? })
    }

    /// Writes frames of zstd, which can be decoded side by side too.
    pub fn zstd(out: W, threads: usize) -> io::Result<Self> {
        Ok(Self {
            out,
            is_gzip: false,
            part: Vec::new(),
            history: 0,
            tasks: ThreadQueue::new(threads)?,
            checksum: Hasher::new(),
            length: 0,
            has_written: false,
        })
    }

    fn submit_part(&mut self, is_last: bool) {
        let history = self.history;
        self.history = if self.is_gzip { WINDOW.min(self.part.len()) } else { 0 };
        let next = self.part[self.part.len() - self.history..].to_vec();
        let part = std::mem::replace(&mut self.part, next);
        match self.is_gzip {
            true => self.tasks.push(move || deflate(&part[..history], &part[history..], is_last)),
            false => self.tasks.push(move || zstd_frame(&part)),
        }
    }

    /// Writes the oldest part, and says whether there was one.
    fn write_part(&mut self) -> io::Result<bool> {
        let Some((bytes, checksum)) = self.tasks.next_result().transpose()? else {
            return Ok(false);
        };
        if self.is_gzip && !std::mem::replace(&mut self.has_written, true) {
            self.out.write_all(&PLAIN_HEADER)?;
        }
        self.checksum.combine(&checksum);
        self.out.write_all(&bytes)?;
        Ok(true)
    }

    /// Writes the rest, and gives the writer back.
    pub fn finish(mut self) -> io::Result<W> {
        self.submit_part(true);
        while self.write_part()? {}
        if self.is_gzip {
            self.out.write_all(&trailer(self.checksum.finalize(), self.length))?;
        }
        self.out.flush()?;
        Ok(self.out)
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let part_bytes = if self.is_gzip { GZIP_PART_BYTES } else { ZSTD_PART_BYTES };
        if self.part.len() == self.history + part_bytes {
            self.submit_part(false);
        }
        while self.tasks.is_full() {
            self.write_part()?;
        }
        let count = bytes.len().min(self.history + part_bytes - self.part.len());
        self.part.extend_from_slice(&bytes[..count]);
        self.length += count as u64;
        Ok(count)
    }

    /// It ends no part, since that would show in the bytes.
    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
