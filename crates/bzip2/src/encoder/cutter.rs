//! Holds the input in chunks, and hands it out as blocks without copying it.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::block_size::{BlockSizeCounter, Lengths, Summary};
use crate::cpu::short_period;
use crate::readers::{FileTail, Readers};

/// A chunk is still in the cache when it is counted.
const CHUNK_BYTES: usize = 256 << 10;
/// Only a stretch in which a block ends is counted again.
const SUMMARY_BYTES: usize = 8 << 10;

/// Memory that has been used once costs no page faults.
type Pool = Arc<Mutex<Vec<Vec<u8>>>>;

fn new_chunk(pool: &Pool) -> Vec<u8> {
    let used = pool.lock().pop();
    used.unwrap_or_else(|| vec![0; CHUNK_BYTES])
}

/// A chunk that another thread has filled, unless the file ends in it, and summed up.
pub struct Prepared {
    bytes: Vec<u8>,
    pub count: usize,
    summaries: Vec<Summary>,
}

impl Prepared {
    pub fn is_last(&self) -> bool {
        self.count < CHUNK_BYTES
    }
}

struct Chunk(Vec<u8>, Pool);

impl Drop for Chunk {
    fn drop(&mut self) {
        self.1.lock().push(std::mem::take(&mut self.0));
    }
}

type Part = (Arc<Chunk>, Range<usize>);

/// A block as it stands in the input. It is not empty.
pub struct Block {
    parts: Vec<Part>,
    pub lengths: Lengths,
}

impl Block {
    pub fn parts(&self) -> impl Iterator<Item = &[u8]> {
        self.parts.iter().map(|(chunk, range)| &chunk.0[range.clone()])
    }

    /// Whether all its long parts are many copies of something.
    pub fn seems_periodic(&self) -> bool {
        let long = self.lengths.raw.min(CHUNK_BYTES) / 2;
        self.parts().filter(|part| part.len() >= long).all(|part| short_period(part).is_some())
    }
}

pub struct Cutter {
    counter: BlockSizeCounter,
    /// The input that is in no block yet: these parts, and then the start of `open`.
    parts: VecDeque<Part>,
    open: Vec<u8>,
    filled: usize,
    pool: Pool,
}

impl Cutter {
    pub fn new(capacity: usize) -> Self {
        let (parts, open, filled, pool) = Default::default();
        Self { counter: BlockSizeCounter::new(capacity), parts, open, filled, pool }
    }

    /// Where the next input goes. It is not empty.
    pub fn room(&mut self) -> &mut [u8] {
        if self.open.is_empty() {
            self.open = new_chunk(&self.pool);
        }
        &mut self.open[self.filled..]
    }

    /// Takes `count` bytes that were put in the room, and gives the blocks that they complete.
    pub fn add(&mut self, count: usize) -> Vec<Block> {
        let mut rest = &self.open[self.filled..][..count];
        let full = Vec::from_iter(std::iter::from_fn(|| self.counter.take(&mut rest)));
        self.filled += count;
        if self.filled == CHUNK_BYTES || !full.is_empty() {
            self.seal();
        }
        full.into_iter().map(|lengths| self.cut(lengths)).collect()
    }

    /// Has some of a job's threads prepare the chunks of a file from an offset on, if that pays.
    pub fn readers(
        &self,
        file: &File,
        start: u64,
        threads: usize,
    ) -> Option<Readers<io::Result<Prepared>>> {
        let pool = self.pool.clone();
        Readers::start(file, start, threads, CHUNK_BYTES, move |rest: &FileTail, offset| {
            let mut bytes = new_chunk(&pool);
            let (count, error) = rest.read(offset, &mut bytes);
            let summaries = bytes[..count].chunks(SUMMARY_BYTES).map(Summary::of).collect();
            error.map_or(Ok(Prepared { bytes, count, summaries }), Err)
        })
    }

    /// Takes a chunk, and gives the blocks that it completes.
    pub fn add_prepared(&mut self, Prepared { bytes, count, summaries }: Prepared) -> Vec<Block> {
        let mut full = Vec::new();
        for (mut stretch, summary) in bytes[..count].chunks(SUMMARY_BYTES).zip(&summaries) {
            if !self.counter.skip(summary) {
                full.extend(std::iter::from_fn(|| self.counter.take(&mut stretch)));
            }
        }
        self.seal();
        self.open = bytes;
        self.filled = count;
        self.seal();
        full.into_iter().map(|lengths| self.cut(lengths)).collect()
    }

    /// The block that is left at the end of the input.
    pub fn finish(&mut self) -> Option<Block> {
        self.seal();
        (self.counter.block.raw > 0).then(|| self.cut(self.counter.block))
    }

    fn seal(&mut self) {
        if self.filled > 0 {
            let chunk = Chunk(std::mem::take(&mut self.open), self.pool.clone());
            self.parts.push_back((chunk.into(), 0..std::mem::take(&mut self.filled)));
        }
    }

    fn cut(&mut self, lengths: Lengths) -> Block {
        let mut parts = Vec::new();
        let mut left = lengths.raw;
        while left > 0 {
            let (chunk, range) = self.parts.pop_front().expect("the counter has seen its bytes");
            let end = range.end.min(range.start + left);
            if end < range.end {
                self.parts.push_front((chunk.clone(), end..range.end));
            }
            left -= end - range.start;
            parts.push((chunk, range.start..end));
        }
        Block { parts, lengths }
    }
}
