//! Decodes zstd (RFC 8878) on all threads, even if it is one frame.
//!
//! Short frames go to the library side by side. From the first long one on, a `walk` through the headers cuts
//! the stream into batches of a few `block`s. The threads decode their `literals` and `sequences`, with the
//! `bits` and `fse` tables of those. Only the copying within the `window` is done in order.

mod bits;
mod block;
mod fse;
mod literals;
mod sequences;
mod walk;
mod window;

use std::io::{self, Cursor, Read};

use exec::ThreadQueue;
use zstd::zstd_safe::find_frame_compressed_size;

use crate::Reader;
use crate::ahead::{AnyBlocks, Blocks, run_ahead};
use crate::pool::Pool;
use walk::Walk;
use window::{Checksums, Window};

/// The window of `zstd --long=31`, which is that program's largest. Memory is taken only as it fills.
const MOST_WINDOW_BITS: u32 = 31;
/// No block holds or gives more.
const MOST_BLOCK_BYTES: usize = 128 << 10;
/// How much input is read at a time, and how much a task has at least.
const INPUT_BYTES: usize = 256 << 10;
/// A frame that takes more is a long one. Tests make it tiny.
pub const MOST_FRAME_BYTES: usize = 8 << 20;
/// What a task decodes at most. Any more is decoded as it is read.
const MOST_TASK_BYTES: usize = 32 << 20;

/// The decoded bytes of all frames, a block at a time.
pub struct Frames {
    /// Gone once the walk has it.
    reader: Option<Reader>,
    /// What has been read of it, of which so much is used.
    input: Vec<u8>,
    used: usize,
    has_ended: bool,
    most_frame_bytes: usize,
    threads: usize,
    tasks: ThreadQueue<AnyBlocks>,
    /// The rest of the oldest task's result, or of the walk's.
    decoded: AnyBlocks,
}

/// What stands where the format does not allow it.
fn corrupt() -> io::Error {
    crate::damaged("a block is damaged")
}

fn ensure(holds: bool) -> io::Result<()> {
    if holds { Ok(()) } else { Err(corrupt()) }
}

fn decode_short(frames: Vec<u8>) -> io::Result<AnyBlocks> {
    let mut decoder = zstd::Decoder::with_buffer(Cursor::new(frames))?;
    decoder.window_log_max(MOST_WINDOW_BITS)?;
    Ok(Blocks::of(decoder).started(MOST_TASK_BYTES))
}

/// The walk, the copying and the checksums each get a thread, since the copying alone sets the pace.
fn decode_long(reader: Reader, threads: usize) -> io::Result<AnyBlocks> {
    let pool = Pool::new();
    let batches = run_ahead(Walk::new(reader, pool.clone(), threads)?, threads);
    let mut window = Window::new(pool);
    let texts = run_ahead(batches.map(move |batch| window.execute(batch?)), threads);
    let mut checksums = Checksums::default();
    Ok(Box::new(texts.map(move |text| checksums.check(text?))))
}

impl Frames {
    /// A frame of more than `most_frame_bytes` is a long one.
    pub fn new(reader: Reader, threads: usize, most_frame_bytes: usize) -> io::Result<Self> {
        Ok(Self {
            reader: Some(reader),
            input: Vec::new(),
            used: 0,
            has_ended: false,
            most_frame_bytes,
            threads,
            tasks: ThreadQueue::new(threads)?,
            decoded: Box::new(std::iter::empty()),
        })
    }

    /// The next short frames. There are none at the end, or before one that is long or damaged.
    fn take_short_frames(&mut self) -> io::Result<Vec<u8>> {
        let mut frames = Vec::new();
        while frames.len() < INPUT_BYTES
            && let Some(reader) = self.reader.as_mut()
        {
            let rest = &self.input[self.used..];
            if let Ok(length) =
                find_frame_compressed_size(&rest[..rest.len().min(self.most_frame_bytes)])
            {
                frames.extend_from_slice(&rest[..length]);
                self.used += length;
            } else if self.has_ended || rest.len() > self.most_frame_bytes {
                break;
            } else {
                self.input.drain(..std::mem::take(&mut self.used));
                let count = reader.take(INPUT_BYTES as u64).read_to_end(&mut self.input)?;
                self.has_ended = count < INPUT_BYTES;
            }
        }
        Ok(frames)
    }

    fn next_block(&mut self) -> io::Result<Option<Vec<u8>>> {
        loop {
            if let Some(block) = self.decoded.next() {
                return block.map(Some);
            }
            while self.tasks.wants_more() {
                let frames = self.take_short_frames()?;
                if frames.is_empty() {
                    break;
                }
                let failed = |error| Box::new(std::iter::once(Err(error))) as AnyBlocks;
                self.tasks.push(move || decode_short(frames).unwrap_or_else(failed));
            }
            if let Some(decoded) = self.tasks.next_result() {
                self.decoded = decoded;
                continue;
            }
            let Some(reader) = self.reader.take() else { return Ok(None) };
            if self.used >= self.input.len() {
                return Ok(None);
            }
            let start = Cursor::new(std::mem::take(&mut self.input).split_off(self.used));
            self.decoded = decode_long(Box::new(start.chain(reader)), self.threads)?;
        }
    }
}

impl Iterator for Frames {
    type Item = io::Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_block().transpose()
    }
}
