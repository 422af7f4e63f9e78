//! The part of the compressed input that is still needed. Offsets count from the input's start.

use std::io::{self, Read};

use crate::Fault;
use crate::bits::Reader;

pub struct Input<R> {
    reader: R,
    bytes: Vec<u8>,
    /// The offset of the first of them.
    base: u64,
    ended: bool,
    /// An error that was met while reading ahead waits here, until the bytes after it are needed.
    error: Option<io::Error>,
}

impl<R: Read> Input<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, bytes: Vec::new(), base: 0, ended: false, error: None }
    }

    /// The `count` bytes at `offset`, or as many as can be had.
    pub fn get(&mut self, offset: u64, count: usize) -> &[u8] {
        let start = (offset - self.base) as usize;
        let lacking = (start + count).saturating_sub(self.bytes.len());
        if lacking > 0 && !self.ended {
            let read = (&mut self.reader).take(lacking as u64).read_to_end(&mut self.bytes);
            self.ended = !read.as_ref().is_ok_and(|&read| read == lacking);
            self.error = read.err();
        }
        &self.bytes[start.min(self.bytes.len())..(start + count).min(self.bytes.len())]
    }

    /// The `count` bits from bit `at` on.
    pub fn bits(&mut self, at: u64, count: u32) -> io::Result<u64> {
        let skipped = (at % 8) as usize;
        let bytes = self.get(at / 8, (skipped + count as usize).div_ceil(8));
        let mut reader = Reader::new(bytes, skipped);
        let bits = reader.take(count);
        if reader.overran() { Err(self.shortage()) } else { Ok(bits) }
    }

    /// Fails if the input ended because it could not be read.
    pub fn check(&mut self) -> io::Result<()> {
        self.error.take().map_or(Ok(()), Err)
    }

    /// Why bytes that a stream needs are not there.
    pub fn shortage(&mut self) -> io::Error {
        self.error.take().unwrap_or(Fault::Cut.into())
    }

    /// Says that no byte before `offset` will be asked for.
    pub fn release(&mut self, offset: u64) {
        let count = (offset - self.base) as usize;
        if count > self.bytes.len() / 2 {
            self.bytes.drain(..count);
            self.base = offset;
        }
    }
}
