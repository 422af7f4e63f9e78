//! Follows the streams of an input from block to block, while a task queue decodes the candidates ahead.
//!
//! A result is used only if the walk arrives at its very bit and it succeeded. Any other block is
//! decoded on the spot, so errors do not depend on the threads or the device.

use std::collections::VecDeque;
use std::io::{self, Read};

use super::candidates::CandidateFinder;
use super::input::Input;
use super::work::{Decoding, Tried};
use crate::bits::Reader;
use crate::cpu::Decoded;
use crate::fault::require;
use crate::format::{BLOCK_MAGIC, END_MAGIC, LEVEL_BYTES, MAGIC_BITS, SIGNATURE, stream_crc};
use crate::gpu::Resident;
use crate::{Fault, Job};
use exec::TaskQueue;

/// The codes of a block take less than 3 MB. Only its tables can be padded to any length.
const MOST_CODED_BYTES: usize = 64 << 20;

/// A block that has passed its checksum.
pub enum Block {
    OnHost(Decoded),
    OnDevice(Resident),
}

/// What comes next.
pub enum Step {
    Block(Block),
    End { has_trailing_bytes: bool },
}

/// What the walk knows of the stream that it is in.
struct Stream {
    block_bytes: usize,
    crc: u32,
}

pub struct Walk<R> {
    pub input: Input<R>,
    finder: CandidateFinder,
    pub tasks: TaskQueue<Decoding>,
    /// The first bits of the candidates that the task queue has.
    under_way: VecDeque<u64>,
    /// The bit that it has reached, and that at which the latest block starts.
    at: u64,
    latest: u64,
    stream: Option<Stream>,
}

impl<R: Read> Walk<R> {
    pub fn new(reader: R, job: &Job) -> io::Result<Self> {
        Ok(Self {
            input: Input::new(reader, job.span_bytes),
            finder: CandidateFinder::default(),
            tasks: TaskQueue::new(
                Decoding { span_bytes: job.span_bytes, batch_blocks: job.batch_blocks },
                &job.resources(),
            )?,
            under_way: VecDeque::new(),
            at: 0,
            latest: 0,
            stream: None,
        })
    }

    /// Moves on. The block before must have been dropped.
    pub fn step(&mut self) -> io::Result<Step> {
        loop {
            self.input.release(self.at / 8);
            let Some(Stream { block_bytes, crc }) = self.stream else {
                let Some(end) = self.enter_stream()? else { continue };
                return Ok(end);
            };
            match self.input.bits(self.at, MAGIC_BITS)? {
                BLOCK_MAGIC => {
                    self.latest = self.at;
                    let block = self.decode_block()?;
                    let (Block::OnHost(Decoded { bits, length, crc: own, .. })
                    | Block::OnDevice(Resident { bits, length, crc: own, .. })) = block;
                    require(length <= block_bytes, "a block is too long for its level")?;
                    self.stream = Some(Stream { block_bytes, crc: stream_crc(crc, own) });
                    self.at += bits as u64;
                    return Ok(Step::Block(block));
                }
                END_MAGIC => {
                    let stated = self.input.bits(self.at + u64::from(MAGIC_BITS), 32)?;
                    require(stated == u64::from(crc), "a stream fails its checksum")?;
                    self.at = (self.at + u64::from(MAGIC_BITS) + 32).next_multiple_of(8);
                    self.stream = None;
                }
                _ => return Err(Fault::Damaged("a block lacks its magic number").into()),
            }
        }
    }

    /// Gives the end if no stream starts here.
    fn enter_stream(&mut self) -> io::Result<Option<Step>> {
        let is_first = self.at == 0;
        let header = self.input.get(self.at / 8, 4);
        let is_signed = header.iter().zip(SIGNATURE).all(|(byte, wanted)| byte == wanted);
        match *header {
            [_, _, _, digit @ b'1'..=b'9'] if is_signed => {
                let block_bytes = usize::from(digit - b'0') * LEVEL_BYTES;
                self.stream = Some(Stream { block_bytes, crc: 0 });
                self.at += 32;
                Ok(None)
            }
            [] if !is_first => {
                self.input.check().map(|()| Some(Step::End { has_trailing_bytes: false }))
            }
            _ if is_signed && header.len() < 4 => Err(self.input.shortage()),
            _ if is_first => Err(Fault::NotBzip2.into()),
            _ => Ok(Some(Step::End { has_trailing_bytes: true })),
        }
    }

    /// Takes back the candidates that start before a bit.
    pub fn skip_to(&mut self, bit: u64) {
        while self.under_way.front().is_some_and(|&start| start < bit) {
            self.under_way.pop_front();
            self.tasks.skip();
        }
    }

    /// Gives the task queue candidates from the walk's place on, until it has enough.
    fn look_ahead(&mut self) {
        self.skip_to(self.at);
        let window = self.tasks.window();
        while self.under_way.len() < window
            && let Some(candidate) = self.finder.next(&mut self.input, self.at, window)
        {
            self.under_way.push_back(candidate.start);
            self.tasks.push(candidate);
        }
    }

    fn decode_block(&mut self) -> io::Result<Block> {
        self.look_ahead();
        if self.under_way.front() != Some(&self.at) {
            return self.decode_here().map(Block::OnHost);
        }
        let tried = self.tasks.next_result()?;
        self.under_way.pop_front();
        match tried {
            Some(Tried::OnCpu(Ok(block))) => Ok(Block::OnHost(block)),
            Some(Tried::OnGpu(Ok(block))) => Ok(Block::OnDevice(block)),
            // The CPU words the error. If it finds none, the fault is not the data's.
            Some(Tried::OnGpu(Err(Fault::Damaged(_)))) => {
                let block = self.decode_here()?;
                self.tasks.lose_gpu(gpu::Error::Failed("it decoded a block wrongly".into()))?;
                Ok(Block::OnHost(block))
            }
            _ => self.decode_here().map(Block::OnHost),
        }
    }

    /// Decodes the latest block on this thread, with as much input as it takes.
    pub fn decode_here(&mut self) -> io::Result<Decoded> {
        let mut count = self.input.span_bytes / 2;
        loop {
            let bytes = self.input.get(self.latest / 8, count);
            match self.tasks.scratch.decode(Reader::new(bytes, (self.latest % 8) as usize)) {
                Err(Fault::Cut) if bytes.len() < count => return Err(self.input.shortage()),
                Err(Fault::Cut) => {
                    require(count < MOST_CODED_BYTES, "a block takes more than 64 MiB")?;
                    count = MOST_CODED_BYTES.min(4 * count);
                }
                outcome => return Ok(outcome?),
            }
        }
    }
}
