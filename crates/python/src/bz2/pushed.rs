//! Decodes one stream whose bytes are handed over as they come, and says where it ends.
//!
//! The library's decoder pulls its input. So a skimmer finds the end of each block, and the block is
//! given to a decoder of its own as a stream that is cut short after it.

use std::io::{self, BufRead, Cursor};

use bzip2::Skimmer;
use parking_lot::Mutex;
use pyo3::prelude::*;
use warpmill::bzip2::Decoder;

use crate::array::Array;
use crate::errors;
use crate::request::Resources;

const BLOCK_MAGIC: u64 = 0x3141_5926_5359;
const END_MAGIC: u64 = 0x1772_4538_5090;
const MAGIC_BITS: usize = 48;
const CRC_BITS: usize = 32;
const HEADER_BYTES: usize = 4;
const MOST_BLOCK_BYTES: usize = 64 << 20;

#[derive(Default)]
struct Walk {
    resources: warpmill::Resources,
    header: Option<[u8; HEADER_BYTES]>,
    input: Vec<u8>,
    /// The bit of the input that the walk has reached.
    at: usize,
    /// How far the block that starts there has been read.
    skimmer: Skimmer,
    crc: u32,
    /// The block that is being given out. It has at least one more byte.
    block: Option<Decoder<Cursor<Vec<u8>>>>,
    ended: bool,
}

fn damaged(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}

/// The decoder, unless it has nothing more to give.
fn unless_spent<R: io::Read>(mut decoder: Decoder<R>) -> io::Result<Option<Decoder<R>>> {
    match decoder.fill_buf().map(drop) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
        filled => filled.map(|()| Some(decoder)),
    }
}

impl Walk {
    /// So many bits, at most 56, if they have come.
    fn bits(&self, at: usize, count: usize) -> Option<u64> {
        let bytes = self.input.get(at / 8..(at + count).div_ceil(8))?;
        let word = bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        Some(word >> (8 * bytes.len() - at % 8 - count) & ((1 << count) - 1))
    }

    /// Fails as soon as a byte has come that neither magic number has in that place.
    fn check_magic(&self) -> io::Result<()> {
        let come = 8 * self.input.len() - self.at;
        let count = (come - come % 8).min(MAGIC_BITS);
        let start = self.bits(self.at, count).expect("so many have come");
        if [BLOCK_MAGIC, END_MAGIC].iter().any(|magic| magic >> (MAGIC_BITS - count) == start) {
            return Ok(());
        }
        Err(damaged("the compressed data is damaged: a block lacks its magic number"))
    }

    /// The block from where the walk stands to the bit `end`, as a stream with this header.
    fn stream_of_block(&self, header: [u8; HEADER_BYTES], end: usize) -> Vec<u8> {
        let mut stream = header.to_vec();
        for at in (self.at..end).step_by(8) {
            let count = (end - at).min(8);
            let bits = self.bits(at, count).expect("the block has come");
            stream.push((bits << (8 - count)) as u8);
        }
        stream
    }

    /// Goes over a header, a block or the end, and says whether there was enough input to.
    fn step(&mut self) -> io::Result<bool> {
        let Some(header) = self.header else {
            let expected = [b'B'..=b'B', b'Z'..=b'Z', b'h'..=b'h', b'1'..=b'9'];
            if !expected.iter().zip(&self.input).all(|(range, byte)| range.contains(byte)) {
                return Err(damaged("this is not bzip2 data"));
            }
            self.header = self.input.first_chunk().copied();
            self.at = 8 * HEADER_BYTES;
            return Ok(self.header.is_some());
        };
        self.check_magic()?;
        let Some(magic) = self.bits(self.at, MAGIC_BITS) else { return Ok(false) };
        let Some(crc) = self.bits(self.at + MAGIC_BITS, CRC_BITS) else { return Ok(false) };
        if magic == END_MAGIC {
            if crc != u64::from(self.crc) {
                return Err(damaged("the compressed data is damaged: a stream fails its checksum"));
            }
            self.at = (self.at + MAGIC_BITS + CRC_BITS).next_multiple_of(8);
            self.ended = true;
            return Ok(true);
        }
        let Some(end) = self.skimmer.find_end(&self.input, self.at)? else {
            if self.input.len() - self.at / 8 > MOST_BLOCK_BYTES {
                return Err(damaged("the compressed data is damaged: a block has no end"));
            }
            return Ok(false);
        };
        let stream = Cursor::new(self.stream_of_block(header, end));
        let mut block = Decoder::new(stream, &self.resources)?;
        // This decodes and checks all of it.
        block.fill_buf()?;
        self.block = Some(block);
        self.crc = self.crc.rotate_left(1) ^ crc as u32;
        self.at = end;
        self.skimmer = Skimmer::default();
        Ok(true)
    }

    fn feed(&mut self, bytes: &[u8]) {
        let spent = self.at / 8;
        if self.header.is_some() && spent > self.input.len() / 2 {
            self.input.drain(..spent);
            self.at %= 8;
        }
        self.input.extend_from_slice(bytes);
    }

    fn read(&mut self, most: usize) -> io::Result<Option<Vec<u8>>> {
        while self.block.is_none() && !self.ended && self.step()? {}
        let Some(mut block) = self.block.take() else { return Ok(None) };
        let bytes = super::take(&mut block, most)?;
        self.block = unless_spent(block)?;
        Ok(Some(bytes))
    }
}

#[pyclass(frozen, module = "warpmill._native")]
pub struct PushedDecoder(Mutex<Walk>);

#[pymethods]
impl PushedDecoder {
    #[new]
    fn new(resources: Resources) -> PyResult<Self> {
        Ok(Self(Walk { resources: resources.get()?.threads(1), ..Walk::default() }.into()))
    }

    fn feed(&self, py: Python<'_>, bytes: &Array) {
        py.detach(|| self.0.lock().feed(bytes.as_slice()));
    }

    /// Up to so many bytes of one block, unless the stream has ended or more of it is needed.
    fn read(&self, py: Python<'_>, most: usize) -> PyResult<Option<Vec<u8>>> {
        py.detach(|| self.0.lock().read(most)).map_err(errors::of_bzip2)
    }

    /// The bytes after the stream, once it has ended.
    fn rest(&self, py: Python<'_>) -> Option<Vec<u8>> {
        py.detach(|| {
            let walk = self.0.lock();
            walk.ended.then(|| walk.input[walk.at / 8..].to_vec())
        })
    }
}
