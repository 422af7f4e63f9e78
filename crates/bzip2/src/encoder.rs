//! Writes one stream. Blocks are coded in any order, and joined in theirs at any bit offset.

use std::collections::VecDeque;
use std::io::{self, Write};

use crate::bits::Bits;
use crate::format::{END_MAGIC, LEVEL_BYTES, MAGIC_BITS, SIGNATURE, stream_crc};
use crate::runs::{Block, Packer};
use crate::workers::{Ticket, Workers};
use crate::{Job, cpu};

/// A block as it stands in the stream, from its magic number on.
pub(crate) struct Coded {
    pub bytes: Vec<u8>,
    pub bits: usize,
}

/// Compresses what is written to it. The stream is whole only after [`Encoder::finish`].
pub struct Encoder<W> {
    out: W,
    packer: Packer,
    workers: Workers<cpu::BlockEncoder>,
    under_way: VecDeque<Ticket<Coded>>,
    /// What is coded and not yet written.
    joined: Bits,
    crc: u32,
    /// After an error some bits may be lost, so the stream must never get its end.
    failed: bool,
}

impl<W: Write> Encoder<W> {
    /// Starts a stream whose blocks hold `level` times 100,000 bytes.
    pub fn new(out: W, level: u32, job: &Job) -> io::Result<Self> {
        if !(1..=9).contains(&level) {
            let cause = format!("the level must be from 1 to 9, not {level}");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        }
        let mut joined = Bits::default();
        joined.bytes.extend(SIGNATURE.iter().chain(&[b'0' + level as u8]));
        Ok(Self {
            out,
            packer: Packer::new(level as usize * LEVEL_BYTES),
            workers: Workers::new(job.threads),
            under_way: VecDeque::new(),
            joined,
            crc: 0,
            failed: false,
        })
    }

    /// Ends the stream, flushes the writer, and gives it back.
    pub fn finish(mut self) -> io::Result<W> {
        self.attempt(|this| {
            while let Some(block) = this.packer.drain() {
                this.code(block, this.under_way.is_empty())?;
            }
            this.collect(0)?;
            this.joined.put(END_MAGIC, MAGIC_BITS);
            this.joined.put(this.crc.into(), 32);
            this.joined.pad();
            this.out.write_all(&this.joined.bytes)?;
            this.out.flush()
        })?;
        Ok(self.out)
    }

    fn attempt(&mut self, step: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        if self.failed {
            return Err(io::Error::other("the stream was broken by an earlier error"));
        }
        step(self).inspect_err(|_| self.failed = true)
    }

    /// A block that is `alone` is not worth a thread.
    fn code(&mut self, block: Block, alone: bool) -> io::Result<()> {
        self.crc = stream_crc(self.crc, block.crc);
        let task = move |encoder: &mut cpu::BlockEncoder| encoder.encode(&block);
        if alone || self.workers.window() == 0 {
            return self.join(&self.workers.run(task));
        }
        self.under_way.push_back(self.workers.start(task)?);
        self.collect(self.workers.window())
    }

    /// Writes the oldest blocks until only `left` are under way.
    fn collect(&mut self, left: usize) -> io::Result<()> {
        while self.under_way.len() > left {
            let coded = self.under_way.pop_front().expect("more than none").wait();
            self.join(&coded)?;
        }
        Ok(())
    }

    fn join(&mut self, coded: &Coded) -> io::Result<()> {
        self.joined.append(&coded.bytes, coded.bits);
        self.out.write_all(&self.joined.bytes).map(|()| self.joined.bytes.clear())
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut rest = bytes;
        self.attempt(|this| {
            while let Some(block) = this.packer.push(&mut rest) {
                this.code(block, false)?;
            }
            Ok(())
        })?;
        Ok(bytes.len())
    }

    /// Writes the blocks that are full. It ends no block, since that would show in the output.
    fn flush(&mut self) -> io::Result<()> {
        self.attempt(|this| this.collect(0))?;
        self.out.flush()
    }
}
