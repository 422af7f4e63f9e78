//! Writes one stream. Blocks are coded in any order, and joined in theirs at any bit offset.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;

use crate::bits::{Bits, Reader};
use crate::format::{BLOCK_MAGIC, END_MAGIC, MAGIC_BITS, SIGNATURE, stream_crc};
use crate::gpu::BatchEncoder;
use crate::runs::{Block, Packer};
use crate::workers::{Ticket, Workers};
use crate::{Job, cpu};

/// A block as it stands in the stream, from its magic number on.
pub(crate) struct Coded {
    pub bytes: Vec<u8>,
    pub bits: usize,
}

/// How many batches may be under way: one on the GPU, and one being checked.
const BATCHES: usize = 2;

/// The blocks that wait for the GPU.
struct Batch {
    encoder: Arc<Mutex<BatchEncoder>>,
    blocks: Vec<Block>,
    most: usize,
}

/// The input may be removed once it is compressed, so what a GPU writes is first read back.
fn encode_and_check(encoder: &Mutex<BatchEncoder>, blocks: &[Block]) -> gpu::Result<Vec<Coded>> {
    let coded = encoder.lock().encode(blocks)?;
    let is_right = |decoder: &mut cpu::BlockDecoder, (block, coded): (&Block, &Coded)| {
        let mut bits = Reader::new(&coded.bytes, 0);
        decoder.read(bits).is_ok_and(|back| {
            let found = (bits.take(MAGIC_BITS), back.bits, back.crc, &back.bytes);
            found == (BLOCK_MAGIC, coded.bits, block.crc, &block.bytes)
        })
    };
    match blocks.par_iter().zip(&coded).map_init(Default::default, is_right).all(|right| right) {
        true => Ok(coded),
        false => Err(gpu::Error::Failed("it coded a block wrongly".into())),
    }
}

/// Compresses what is written to it. The stream is whole only after [`Encoder::finish`].
pub struct Encoder<W> {
    out: W,
    packer: Packer,
    workers: Workers<cpu::BlockEncoder>,
    batch: Option<Batch>,
    under_way: VecDeque<Ticket<gpu::Result<Vec<Coded>>>>,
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
        let block_bytes = level as usize * job.level_bytes;
        let batch = job.gpu.as_ref().map(|device| {
            let encoder = BatchEncoder::new(device, job.batch_blocks, block_bytes)?;
            let most = encoder.most_blocks;
            gpu::Result::Ok(Batch { encoder: Arc::new(encoder.into()), blocks: Vec::new(), most })
        });
        let mut joined = Bits::default();
        joined.bytes.extend(SIGNATURE.iter().chain(&[b'0' + level as u8]));
        Ok(Self {
            out,
            packer: Packer::new(block_bytes),
            batch: batch.transpose().map_err(io::Error::other)?,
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
            this.write_all_blocks()?;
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
        if let Some(batch) = &mut self.batch {
            batch.blocks.push(block);
            return if batch.blocks.len() == batch.most { self.send_batch() } else { Ok(()) };
        }
        let task = move |encoder: &mut cpu::BlockEncoder| encoder.encode(&block);
        if alone || self.workers.window() == 0 {
            return self.join(&self.workers.run(task));
        }
        self.under_way.push_back(self.workers.start(move |encoder| Ok(vec![task(encoder)]))?);
        self.collect(self.workers.window())
    }

    fn send_batch(&mut self) -> io::Result<()> {
        let Some(batch) = self.batch.as_mut().filter(|batch| !batch.blocks.is_empty()) else {
            return Ok(());
        };
        let (encoder, blocks) = (batch.encoder.clone(), std::mem::take(&mut batch.blocks));
        self.under_way.push_back(self.workers.start(move |_| encode_and_check(&encoder, &blocks))?);
        self.collect(BATCHES)
    }

    fn write_all_blocks(&mut self) -> io::Result<()> {
        self.send_batch()?;
        self.collect(0)
    }

    /// Writes the oldest blocks until only `left` tasks are under way.
    fn collect(&mut self, left: usize) -> io::Result<()> {
        while self.under_way.len() > left {
            let coded = self.under_way.pop_front().expect("more than none").wait();
            coded.map_err(io::Error::other)?.iter().try_for_each(|block| self.join(block))?;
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
        self.attempt(Self::write_all_blocks)?;
        self.out.flush()
    }
}
