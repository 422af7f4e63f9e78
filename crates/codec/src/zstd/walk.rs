//! Reads the headers of frames and blocks, and has the threads decode batches of those blocks.

use std::io::{self, BufRead, BufReader, Read};

use exec::ThreadQueue;

use super::bits::little_endian;
use super::block::{Batch, Block, FrameEnd, FrameStart, LatestCodes};
use super::sequences::Sequence;
use super::{INPUT_BYTES, MOST_BLOCK_BYTES, MOST_WINDOW_BITS, corrupt, ensure};
use crate::pool::Pool;
use crate::{Reader, cut_short, damaged};

const BATCH_BLOCKS: usize = 4;
const MAGIC: u64 = 0xFD2F_B528;
/// With any last four bits, it starts a frame to skip.
const SKIPPABLE_MAGIC: u64 = 0x184D_2A50;

/// The frame that a walk is in.
struct Frame {
    start: FrameStart,
    length: Option<u64>,
    codes: LatestCodes,
}

/// The batches of a stream, in order.
pub struct Walk {
    /// Gone after its end or its error.
    input: Option<Input>,
    frame: Option<Frame>,
    tasks: ThreadQueue<io::Result<Batch>>,
    pool: Pool<Sequence>,
}

struct Input(BufReader<Reader>);

impl Input {
    fn bytes(&mut self, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(count);
        self.0.by_ref().take(count as u64).read_to_end(&mut bytes)?;
        if bytes.len() < count { Err(cut_short()) } else { Ok(bytes) }
    }

    fn number(&mut self, bytes: usize) -> io::Result<u64> {
        Ok(little_endian(&self.bytes(bytes)?))
    }

    /// Passes the magic number of the next frame with text, and says whether there is one.
    fn find_frame(&mut self) -> io::Result<bool> {
        while !self.0.fill_buf()?.is_empty() {
            match self.number(4)? {
                MAGIC => return Ok(true),
                magic if magic & !15 == SKIPPABLE_MAGIC => {
                    let length = self.number(4)?;
                    if io::copy(&mut self.0.by_ref().take(length), &mut io::sink())? < length {
                        return Err(cut_short());
                    }
                }
                _ => return Err(damaged("other bytes follow its last frame")),
            }
        }
        Ok(false)
    }

    fn frame_header(&mut self) -> io::Result<Frame> {
        let descriptor = self.number(1)? as usize;
        let is_single_segment = descriptor & 0x20 != 0;
        let has_reserved_bit = descriptor & 8 != 0;
        let has_checksum = descriptor & 4 != 0;
        ensure(!has_reserved_bit)?;
        let window = if is_single_segment { None } else { Some(self.number(1)?) };
        if self.number([0, 1, 2, 4][descriptor & 3])? != 0 {
            return Err(damaged("it needs a dictionary"));
        }
        let length = match descriptor >> 6 {
            0 if !is_single_segment => None,
            1 => Some(256 + self.number(2)?),
            size_flag => Some(self.number(1 << size_flag)?),
        };
        let eighths = |window: u64| (8 + window % 8) << (7 + window / 8);
        let window_bytes = window.map(eighths).or(length).unwrap_or_default();
        if window_bytes > 1 << MOST_WINDOW_BITS {
            return Err(damaged("its window is over 2 GiB, which is the limit"));
        }
        let start = FrameStart { window_bytes: window_bytes as usize, has_checksum };
        Ok(Frame { start, length, codes: LatestCodes::default() })
    }

    /// The next block, and whether it is its frame's last.
    fn block(&mut self, codes: &mut LatestCodes) -> io::Result<(Block, bool)> {
        let header = self.number(3)? as usize;
        let size = header >> 3;
        ensure(size <= MOST_BLOCK_BYTES)?;
        let block = match header >> 1 & 3 {
            0 => Block::raw(self.bytes(size)?),
            1 => Block::repeated(self.number(1)? as u8, size),
            2 => Block::compressed(self.bytes(size)?, codes)?,
            _ => return Err(corrupt()),
        };
        Ok((block, header & 1 != 0))
    }
}

impl Walk {
    pub fn new(reader: Reader, pool: Pool<Sequence>, threads: usize) -> io::Result<Self> {
        let input = Input(BufReader::with_capacity(INPUT_BYTES, reader));
        Ok(Self { input: Some(input), frame: None, tasks: ThreadQueue::new(threads)?, pool })
    }

    /// Makes a task of the next blocks, and says whether there are any.
    fn push_batch(&mut self, input: &mut Input) -> io::Result<bool> {
        let is_first = self.frame.is_none();
        let mut frame = match self.frame.take() {
            Some(frame) => frame,
            None if input.find_frame()? => input.frame_header()?,
            None => return Ok(false),
        };
        let start = is_first.then_some(frame.start);
        let mut blocks = Vec::new();
        let mut end = None;
        while blocks.len() < BATCH_BLOCKS && end.is_none() {
            let (block, is_last) = input.block(&mut frame.codes)?;
            blocks.push(block);
            if is_last {
                let checksum =
                    if frame.start.has_checksum { Some(input.number(4)? as u32) } else { None };
                end = Some(FrameEnd { length: frame.length, checksum });
            }
        }
        self.frame = end.is_none().then_some(frame);
        let pool = self.pool.clone();
        self.tasks.push(move || Batch::decode(start, &blocks, end, pool.take()));
        Ok(true)
    }
}

impl Iterator for Walk {
    type Item = io::Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        while let Some(mut input) = self.input.take_if(|_| self.tasks.wants_more()) {
            match self.push_batch(&mut input) {
                Ok(goes_on) => self.input = goes_on.then_some(input),
                // It waits its turn, so that the threads do not change which error is the first.
                Err(error) => self.tasks.push(|| Err(error)),
            }
        }
        self.tasks.next_result()
    }
}
