//! Hands out the bytes of the blocks that the `walk` arrives at, to the host or to a GPU.
//!
//! Each `span` of the `input` is searched for `candidates`, and a task queue does their `work`. No byte
//! of a block is given out before its checksum has passed.

mod candidates;
mod input;
mod receipt;
mod span;
mod walk;
mod work;

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::ops::Range;

use gpu::{Buffer, Device};

use crate::gpu::Fetcher;
use crate::readers::length_from;
use crate::{Fault, Job};
pub(crate) use candidates::Candidate;
pub use receipt::Receipt;
use walk::{Block, Step, Walk};

/// Decompresses all the streams of a reader, one after another.
pub struct Decoder<R> {
    /// It may hold up a lane, so it is dropped before the walk waits for those.
    block: Block,
    /// How much of the present slice of a block on the host has been read.
    used: usize,
    fetcher: Fetcher,
    walk: Walk<R>,
    given: u64,
    gpu_blocks: u64,
    limit: u64,
    /// Once the walk is over: whether other bytes follow the last stream, or why it failed.
    outcome: Option<Result<bool, (io::ErrorKind, String)>>,
}

impl<R: Read> Decoder<R> {
    /// It reads nothing until it is read from, and then reads ahead.
    pub fn new(reader: R, job: &Job) -> io::Result<Self> {
        Ok(Self {
            block: Block::OnHost(Default::default()),
            used: 0,
            fetcher: Fetcher::default(),
            walk: Walk::new(reader, job)?,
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

    /// Says about how many bytes the input has, so that a long job wakes its spare GPU early.
    pub fn expect(&mut self, bytes: u64) {
        self.walk.tasks.expect(bytes);
    }

    /// Says, before anything is read, that the reader gives a file from an offset on. If that is
    /// long, threads read it by offsets in the reader's place, and tell `report` how far they are.
    pub fn know_file(
        &mut self,
        file: (&File, u64),
        report: impl FnMut(u64) + Send + Sync + 'static,
    ) {
        let (file, offset) = file;
        length_from(file, offset).inspect(|&length| self.expect(length));
        self.walk.input.read_ahead(file, offset, self.walk.tasks.threads(), Box::new(report));
    }

    /// Has a GPU share the work from now on, if `room` bytes of its memory are enough.
    pub fn add_gpu(&mut self, device: &Device, room: usize) {
        self.walk.tasks.add_gpu(device, room);
    }

    /// Why a GPU that had begun to work stopped.
    pub fn gpu_fault(&self) -> Option<gpu::Error> {
        self.walk.tasks.gpu_fault()
    }

    /// Whether it has come to bytes after a stream that start no other, and ended there.
    pub fn has_trailing_bytes(&self) -> bool {
        self.outcome == Some(Ok(true))
    }

    /// How many of the blocks so far came from the GPU.
    pub fn gpu_blocks(&self) -> u64 {
        self.gpu_blocks
    }

    /// Fills a `room` of `target`, which is on the decoder's own GPU if it has one, and says how
    /// many bytes that took. What the GPU decoded does not leave it. It stops short only at the end
    /// of the data or at an error of its own, which `read` then gives. All that it reads goes
    /// on the `receipt`, also if the GPU then fails.
    pub fn read_on_device(
        &mut self,
        target: &mut Buffer<u8>,
        room: Range<usize>,
        mut receipt: Option<&mut Receipt>,
    ) -> gpu::Result<usize> {
        let allowed = self.limit.saturating_sub(self.given).min(room.len() as u64) as usize;
        let mut rest = room.start..room.start + allowed;
        self.fetcher.forget_copy();
        while !rest.is_empty() && self.advance().unwrap_or(false) {
            let count = match &self.block {
                Block::OnDevice(block) => {
                    let count = self.fetcher.copy(block, target, rest.clone())?;
                    if let Some(receipt) = &mut receipt {
                        receipt.add_coded(&block.candidate, block.used..block.used + count);
                    }
                    count
                }
                Block::OnHost(block) => {
                    let bytes = &block.slice[self.used..];
                    let bytes = &bytes[..bytes.len().min(rest.len())];
                    self.fetcher.forget_copy();
                    target.write(rest.start, bytes)?;
                    if let Some(receipt) = &mut receipt {
                        receipt.add_bytes(bytes);
                    }
                    bytes.len()
                }
            };
            self.consume(count);
            rest.start += count;
        }
        Ok(rest.start - room.start)
    }

    fn left(&self) -> usize {
        match &self.block {
            Block::OnHost(block) => block.slice.len() - self.used,
            Block::OnDevice(block) => block.left(),
        }
    }

    /// Moves on until some bytes are left, and says whether there are any.
    fn advance(&mut self) -> io::Result<bool> {
        while self.left() == 0 {
            match &self.outcome {
                Some(Ok(_)) => return Ok(false),
                Some(Err((kind, cause))) => return Err(io::Error::new(*kind, cause.clone())),
                None => self.attempt(Self::step)?,
            }
        }
        Ok(true)
    }

    /// An error ends the walk.
    fn attempt(&mut self, step: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        step(self).inspect_err(|error| {
            self.outcome = Some(Err((error.kind(), error.to_string())));
            self.block = Block::OnHost(Default::default());
            self.used = 0;
            self.walk.skip_to(u64::MAX);
        })
    }

    /// Moves to the next slice of output, or to the end.
    fn step(&mut self) -> io::Result<()> {
        self.used = 0;
        if let Block::OnHost(block) = &mut self.block
            && block.advance()?
        {
            return Ok(());
        }
        self.block = Block::OnHost(Default::default());
        match self.walk.step()? {
            Step::Block(block) => self.block = block,
            Step::End { has_trailing_bytes } => self.outcome = Some(Ok(has_trailing_bytes)),
        }
        self.gpu_blocks += u64::from(matches!(self.block, Block::OnDevice(_)));
        Ok(())
    }

    /// Sees that the host has the next bytes. If the GPU fails, the CPU decodes the block again.
    fn fetch(&mut self) -> io::Result<()> {
        let Block::OnDevice(block) = &self.block else { return Ok(()) };
        let Err(error) = self.fetcher.fetch(block) else { return Ok(()) };
        self.walk.tasks.lose_gpu(error)?;
        let mut again = self.walk.decode_here()?;
        let used = again.seek(block.used)?;
        self.block = Block::OnHost(again);
        self.used = used;
        self.gpu_blocks -= 1;
        Ok(())
    }
}

impl<R: Read> BufRead for Decoder<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if !self.advance()? {
            return Ok(&[]);
        }
        self.attempt(Self::fetch)?;
        let rest = match &self.block {
            Block::OnHost(block) => &block.slice[self.used..],
            Block::OnDevice(block) => self.fetcher.fetched(block),
        };
        match self.limit.saturating_sub(self.given) {
            0 => Err(Fault::TooLarge(self.limit).into()),
            room => Ok(&rest[..room.min(rest.len() as u64) as usize]),
        }
    }

    fn consume(&mut self, count: usize) {
        let count = count.min(self.left());
        match &mut self.block {
            Block::OnHost(_) => self.used += count,
            Block::OnDevice(block) => block.used += count,
        }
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
