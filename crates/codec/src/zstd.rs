//! The frames of a zstd stream. Short ones are decoded side by side, and a long one as it comes.

use std::io::{self, Cursor, Read};

use exec::ThreadQueue;
use zstd::stream::raw::{self, DParameter, InBuffer, Operation, OutBuffer};
use zstd::zstd_safe::find_frame_compressed_size;

use crate::ahead::{AnyBlocks, Blocks};
use crate::{Reader, cut_short};

/// The window of `zstd --long=31`, which is the format's largest. Memory is taken only as it fills.
const MOST_WINDOW_BITS: u32 = 31;
/// How much input is read at a time, and how much a task has at least.
const INPUT_BYTES: usize = 256 << 10;
/// A frame that takes more is not held in memory.
const MOST_FRAME_BYTES: usize = 16 << 20;
/// What a task decodes at most. Any more is decoded as it is read.
const MOST_TASK_BYTES: usize = 32 << 20;
/// What a long frame gives at a time.
const OUTPUT_BYTES: usize = 512 << 10;

pub struct Frames {
    reader: Reader,
    /// What has been read of it, of which so much is used.
    input: Vec<u8>,
    used: usize,
    has_ended: bool,
    tasks: ThreadQueue<AnyBlocks>,
    /// The rest of the oldest task's result.
    decoded: AnyBlocks,
    decoder: raw::Decoder<'static>,
    /// Whether that decoder is within a frame. It takes the first, so that a sample costs little.
    is_in_frame: bool,
}

fn decode(frames: Vec<u8>) -> io::Result<AnyBlocks> {
    let mut decoder = zstd::Decoder::with_buffer(Cursor::new(frames))?;
    decoder.window_log_max(MOST_WINDOW_BITS)?;
    Ok(Blocks::of(decoder).started(MOST_TASK_BYTES))
}

impl Frames {
    pub fn new(reader: Reader, threads: usize) -> io::Result<Self> {
        let mut decoder = raw::Decoder::new()?;
        decoder.set_parameter(DParameter::WindowLogMax(MOST_WINDOW_BITS))?;
        Ok(Self {
            reader,
            input: Vec::new(),
            used: 0,
            has_ended: false,
            tasks: ThreadQueue::new(threads)?,
            decoded: Box::new(std::iter::empty()),
            decoder,
            is_in_frame: true,
        })
    }

    fn read_more(&mut self) -> io::Result<()> {
        self.input.drain(..std::mem::take(&mut self.used));
        let count = (&mut self.reader).take(INPUT_BYTES as u64).read_to_end(&mut self.input)?;
        self.has_ended = count < INPUT_BYTES;
        Ok(())
    }

    /// The next short frames. There are none at the end, or before one that is long or damaged.
    fn take_short_frames(&mut self) -> io::Result<Vec<u8>> {
        let mut frames = Vec::new();
        while frames.len() < INPUT_BYTES {
            let rest = &self.input[self.used..];
            if let Ok(length) = find_frame_compressed_size(rest) {
                frames.extend_from_slice(&rest[..length]);
                self.used += length;
            } else if self.has_ended || rest.len() > MOST_FRAME_BYTES {
                break;
            } else {
                self.read_more()?;
            }
        }
        Ok(frames)
    }

    fn next_of_long_frame(&mut self) -> io::Result<Vec<u8>> {
        if self.used == self.input.len() && !self.has_ended {
            self.read_more()?;
        }
        let mut block = Vec::with_capacity(OUTPUT_BYTES);
        let mut input = InBuffer::around(&self.input[self.used..]);
        let lacking = self.decoder.run(&mut input, &mut OutBuffer::around(&mut block))?;
        self.used += input.pos();
        self.is_in_frame = lacking > 0;
        if self.is_in_frame && input.pos() == 0 && block.is_empty() {
            return Err(cut_short());
        }
        Ok(block)
    }

    fn next_block(&mut self) -> io::Result<Option<Vec<u8>>> {
        loop {
            if let Some(block) = self.decoded.next() {
                return block.map(Some);
            }
            if self.is_in_frame {
                return self.next_of_long_frame().map(Some);
            }
            while !self.tasks.is_full() {
                let frames = self.take_short_frames()?;
                if frames.is_empty() {
                    break;
                }
                let failed = |error| Box::new(std::iter::once(Err(error))) as AnyBlocks;
                self.tasks.push(move || decode(frames).unwrap_or_else(failed));
            }
            match self.tasks.next_result() {
                Some(decoded) => self.decoded = decoded,
                None if self.used == self.input.len() => return Ok(None),
                None => self.is_in_frame = true,
            }
        }
    }
}

impl Iterator for Frames {
    type Item = io::Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_block().transpose()
    }
}
