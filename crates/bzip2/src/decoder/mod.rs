//! Follows the streams of an input from block to block, while workers decode the candidates ahead.
//!
//! A worker's result is used only if the walk arrives at its very bit and it succeeded. Any other
//! block is decoded on the spot, so errors do not depend on the threads. No byte of a block is
//! given out before its checksum has passed.

mod batches;
mod input;
mod scout;

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

use crate::bits::Reader;
use crate::cpu::{BlockDecoder, Decoded};
use crate::fault::require;
use crate::format::{BLOCK_MAGIC, END_MAGIC, LEVEL_BYTES, MAGIC_BITS, SIGNATURE, stream_crc};
use crate::workers::{Ticket, Workers};
use crate::{Fault, Job};
use batches::Batches;
use input::Input;
pub(crate) use scout::Candidate;
use scout::Scout;

/// The codes of a block take less than 3 MB. Only its tables can be padded to any length.
const MOST_CODED_BYTES: usize = 64 << 20;

/// What the walk knows of the stream that it is in.
struct Stream {
    block_bytes: usize,
    crc: u32,
}

/// Decompresses all the streams of a reader, one after another.
pub struct Decoder<R> {
    input: Input<R>,
    scout: Scout,
    span_bytes: usize,
    workers: Workers<BlockDecoder>,
    batches: Option<Batches>,
    /// The candidates that workers have, each with its first bit.
    under_way: VecDeque<(u64, Ticket<Result<Decoded, Fault>>)>,
    /// The bit that the walk has reached.
    at: u64,
    stream: Option<Stream>,
    block: Decoded,
    /// How much of the block's present slice has been read.
    used: usize,
    given: u64,
    gpu_blocks: u64,
    limit: u64,
    /// Once the walk is over: whether other bytes follow the last stream, or why it failed.
    outcome: Option<Result<bool, (io::ErrorKind, String)>>,
}

impl<R: Read> Decoder<R> {
    /// It reads nothing until it is read from, and then reads ahead.
    pub fn new(reader: R, job: &Job) -> io::Result<Self> {
        let batches = job.gpu.as_ref().map(|device| Batches::new(device, job));
        Ok(Self {
            batches: batches.transpose().map_err(io::Error::other)?,
            input: Input::new(reader),
            scout: Scout::new(job.span_bytes),
            span_bytes: job.span_bytes,
            workers: Workers::new(job.threads),
            under_way: VecDeque::new(),
            at: 0,
            stream: None,
            block: Decoded::default(),
            used: 0,
            given: 0,
            gpu_blocks: 0,
            limit: u64::MAX,
            outcome: None,
        })
    }

    /// Makes it an error to read past this many bytes of output.
    pub fn limit(self, bytes: u64) -> Self {
        Self { limit: bytes, ..self }
    }

    /// Whether it has come to bytes after a stream that start no other, and ended there.
    pub fn has_trailing_bytes(&self) -> bool {
        self.outcome == Some(Ok(true))
    }

    /// How many of the blocks so far came from the GPU.
    pub fn gpu_blocks(&self) -> u64 {
        self.gpu_blocks
    }

    /// Moves to the next slice of output, or over a header or the end of a stream.
    fn step(&mut self) -> io::Result<()> {
        self.used = 0;
        if self.block.advance()? {
            return Ok(());
        }
        self.input.release(self.at / 8);
        let Some(Stream { block_bytes, crc }) = self.stream else { return self.enter_stream() };
        match self.input.bits(self.at, MAGIC_BITS)? {
            BLOCK_MAGIC => {
                let block = self.decode_block()?;
                require(block.length <= block_bytes, "a block is too long for its level")?;
                self.stream = Some(Stream { block_bytes, crc: stream_crc(crc, block.crc) });
                self.at += block.bits as u64;
                self.block = block;
            }
            END_MAGIC => {
                let stated = self.input.bits(self.at + u64::from(MAGIC_BITS), 32)?;
                require(stated == u64::from(crc), "a stream fails its checksum")?;
                self.at = (self.at + u64::from(MAGIC_BITS) + 32).next_multiple_of(8);
                self.stream = None;
            }
            _ => return Err(Fault::Damaged("a block lacks its magic number").into()),
        }
        Ok(())
    }

    fn enter_stream(&mut self) -> io::Result<()> {
        let is_first = self.at == 0;
        let header = self.input.get(self.at / 8, 4);
        let is_signed = header.iter().zip(SIGNATURE).all(|(byte, wanted)| byte == wanted);
        match *header {
            [_, _, _, digit @ b'1'..=b'9'] if is_signed => {
                let block_bytes = usize::from(digit - b'0') * LEVEL_BYTES;
                self.stream = Some(Stream { block_bytes, crc: 0 });
                self.at += 32;
            }
            [] if !is_first => self.outcome = Some(self.input.check().map(|()| Ok(false))?),
            _ if is_signed && header.len() < 4 => return Err(self.input.shortage()),
            _ if is_first => return Err(Fault::NotBzip2.into()),
            _ => self.outcome = Some(Ok(true)),
        }
        Ok(())
    }

    /// Gives the workers candidates from the walk's place on, until they have enough.
    fn look_ahead(&mut self) -> io::Result<()> {
        let (at, window) = (self.at, self.workers.window());
        self.under_way.retain(|&(start, _)| start >= at);
        if let Some(batches) = &mut self.batches {
            while self.under_way.len() <= window
                && let Some((start, block)) =
                    batches.next((&mut self.scout, &mut self.input), &mut self.workers, at)?
            {
                let ticket = self.workers.start(move |decoder| decoder.check(block?))?;
                self.under_way.push_back((start, ticket));
            }
            return Ok(());
        }
        while self.under_way.len() < window
            && let Some(candidate) = self.scout.next(&mut self.input, at, window)
        {
            // An only block is not worth a thread.
            if self.under_way.is_empty() && self.scout.is_done() {
                break;
            }
            let start = candidate.start;
            let ticket = self.workers.start(move |decoder| decoder.decode(candidate.bits()))?;
            self.under_way.push_back((start, ticket));
        }
        Ok(())
    }

    fn decode_block(&mut self) -> io::Result<Decoded> {
        self.look_ahead()?;
        let is_tried = self.under_way.front().is_some_and(|&(start, _)| start == self.at);
        let tried = is_tried.then(|| self.under_way.pop_front()).flatten();
        match tried.map(|(_, ticket)| ticket.wait()) {
            Some(Ok(block)) => {
                self.gpu_blocks += u64::from(self.batches.is_some());
                Ok(block)
            }
            // The CPU words the error. If it finds none, the fault is not the data's.
            Some(Err(Fault::Damaged(_))) if self.batches.is_some() => {
                self.decode_here()?;
                Err(io::Error::other(gpu::Error::Failed("it decoded a block wrongly".into())))
            }
            _ => self.decode_here(),
        }
    }

    /// Decodes the block at the walk's place on this thread, with as much input as it takes.
    fn decode_here(&mut self) -> io::Result<Decoded> {
        let mut count = self.span_bytes / 2;
        loop {
            let bytes = self.input.get(self.at / 8, count);
            let reader = Reader::new(bytes, (self.at % 8) as usize);
            match self.workers.run(|decoder| decoder.decode(reader)) {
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

impl<R: Read> BufRead for Decoder<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.used == self.block.slice.len() {
            match &self.outcome {
                Some(Ok(_)) => return Ok(&[]),
                Some(Err((kind, cause))) => return Err(io::Error::new(*kind, cause.clone())),
                None => self.step().inspect_err(|error| {
                    self.outcome = Some(Err((error.kind(), error.to_string())));
                    self.under_way.clear();
                })?,
            }
        }
        let rest = &self.block.slice[self.used..];
        match self.limit.saturating_sub(self.given) {
            0 => Err(Fault::TooLarge(self.limit).into()),
            room => Ok(&rest[..room.min(rest.len() as u64) as usize]),
        }
    }

    fn consume(&mut self, count: usize) {
        let count = count.min(self.block.slice.len() - self.used);
        self.used += count;
        self.given += count as u64;
    }
}

impl<R: Read> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
