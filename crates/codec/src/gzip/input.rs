//! The compressed bytes. Those of a file are read by the thread that decodes them. Offsets count from
//! the input's start.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::{Reader, Whereabouts};

/// How much of a stream is read at a time.
const BLOCK_BYTES: usize = 256 << 10;

pub enum Input {
    /// A file, and its range.
    File(Arc<File>, Range<u64>),
    Stream(Stream),
}

pub struct Stream {
    /// Gone after its end or its error.
    reader: Option<Reader>,
    /// It waits here until the bytes after it are needed.
    error: Option<io::Error>,
    /// The blocks that may still be needed, and the bytes that they hold.
    blocks: VecDeque<Arc<Vec<u8>>>,
    held: Range<u64>,
}

#[derive(Clone)]
enum Holder {
    /// A file, and the offset in it of the input's start.
    File(Arc<File>, u64),
    /// The blocks from the one that holds the first byte on.
    Blocks(Vec<Arc<Vec<u8>>>),
}

/// A range of the input that any thread can read.
#[derive(Clone)]
pub struct Slice {
    pub range: Range<u64>,
    holder: Holder,
}

impl Stream {
    fn read_up_to(&mut self, end: u64) {
        while let Some(reader) = &mut self.reader
            && self.held.end < end
        {
            let mut block = Vec::with_capacity(BLOCK_BYTES);
            self.error = reader.take(BLOCK_BYTES as u64).read_to_end(&mut block).err();
            if block.len() < BLOCK_BYTES {
                self.reader = None;
            }
            self.held.end += block.len() as u64;
            self.blocks.push_back(block.into());
        }
    }
}

impl Input {
    pub fn new(reader: Reader, file: Whereabouts<'_>) -> io::Result<Self> {
        Ok(match file {
            Some((file, range)) => Self::File(file.try_clone()?.into(), range),
            None => {
                let reader = Some(reader);
                Self::Stream(Stream { reader, error: None, blocks: VecDeque::new(), held: 0..0 })
            }
        })
    }

    /// As much of a range as there is.
    pub fn slice(&mut self, wanted: Range<u64>) -> Slice {
        let within = |length: u64| wanted.start.min(length)..wanted.end.min(length);
        match self {
            Self::File(file, all) => {
                let holder = Holder::File(file.clone(), all.start);
                Slice { range: within(all.end - all.start), holder }
            }
            Self::Stream(stream) => {
                stream.read_up_to(wanted.end);
                let range = within(stream.held.end);
                let first = (range.start - stream.held.start) as usize / BLOCK_BYTES;
                let end = ((range.end - stream.held.start) as usize).div_ceil(BLOCK_BYTES);
                let holder = Holder::Blocks(stream.blocks.range(first..end).cloned().collect());
                Slice { range, holder }
            }
        }
    }

    /// Says that no byte before `offset` will be asked for.
    pub fn release(&mut self, offset: u64) {
        let Self::Stream(stream) = self else { return };
        while stream.held.start + BLOCK_BYTES as u64 <= offset {
            stream.blocks.pop_front();
            stream.held.start += BLOCK_BYTES as u64;
        }
    }

    /// Fails if the input ended because it could not be read.
    pub fn check(&mut self) -> io::Result<()> {
        match self {
            Self::Stream(stream) => stream.error.take().map_or(Ok(()), Err),
            Self::File(..) => Ok(()),
        }
    }
}

impl Slice {
    /// Fills `bytes` from one of its offsets on.
    fn read_at(&self, offset: u64, mut bytes: &mut [u8]) -> io::Result<()> {
        let blocks = match &self.holder {
            Holder::Blocks(blocks) => blocks,
            Holder::File(file, start) => {
                return file.read_exact_at(bytes, start + offset).map_err(|error| {
                    match error.kind() {
                        io::ErrorKind::UnexpectedEof => {
                            io::Error::other("the file shrank as it was read")
                        }
                        _ => error,
                    }
                });
            }
        };
        let first_start = self.range.start - self.range.start % BLOCK_BYTES as u64;
        let mut at = (offset - first_start) as usize;
        while !bytes.is_empty() {
            let count = (&blocks[at / BLOCK_BYTES][at % BLOCK_BYTES..]).read(bytes)?;
            bytes = &mut bytes[count..];
            at += count;
        }
        Ok(())
    }
}

/// Puts the bytes of slices in the place of `bytes`. Each starts within the one before, or at its end.
pub fn read_slices(slices: &[Slice], bytes: &mut Vec<u8>) -> io::Result<()> {
    let start = slices[0].range.start;
    bytes.resize((slices[slices.len() - 1].range.end - start) as usize, 0);
    let mut filled = start;
    for slice in slices {
        let end = slice.range.end;
        slice.read_at(filled, &mut bytes[(filled - start) as usize..(end - start) as usize])?;
        filled = end;
    }
    Ok(())
}
