//! Writes one stream. The `cutter` makes blocks where `block_size` says, they are coded in any
//! order, and their bits are joined in theirs.

mod block_size;
mod cutter;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use gpu::Device;

use crate::bits::Bits;
use crate::format::{END_MAGIC, MAGIC_BITS, SIGNATURE, stream_crc};
use crate::gpu::{BatchEncoder, SharedSort};
use crate::readers::Readers;
use crate::{Extent, Job, cpu};
pub(crate) use cutter::Block;
use cutter::Cutter;
use exec::{BatchSize, TaskKind, TaskQueue};

/// A block as it stands in the stream, from its magic number on.
pub(crate) struct Coded {
    pub bytes: Vec<u8>,
    pub bits: usize,
    pub crc: u32,
}

struct Encoding {
    block_bytes: usize,
    batch_blocks: usize,
    sort: SharedSort,
}

impl TaskKind for Encoding {
    type Task = Block;
    type Done = Coded;
    type Scratch = cpu::BlockEncoder;
    type Lane = BatchEncoder;

    fn lanes(&self) -> (usize, usize) {
        let (lanes, blocks) = BatchEncoder::lanes(self.block_bytes);
        (lanes, blocks.min(self.batch_blocks))
    }

    fn batch(&self, tasks: usize) -> BatchSize {
        BatchEncoder::batch(tasks, self.block_bytes)
    }

    fn shared_memory(&self, tasks: usize) -> usize {
        SharedSort::memory(tasks, self.block_bytes)
    }

    fn weight(block: &Block) -> usize {
        block.lengths.raw
    }

    /// The threads sort only a few copies of a period, where a GPU takes its most rounds.
    fn suits_gpu(block: &Block) -> bool {
        !block.seems_periodic()
    }

    fn on_cpu(encoder: &mut cpu::BlockEncoder, block: &Block) -> Coded {
        encoder.encode(block)
    }

    fn lane(&self, device: &Device, batch: BatchSize) -> gpu::Result<BatchEncoder> {
        BatchEncoder::new(device, batch, self.block_bytes, &self.sort)
    }

    fn on_gpu(encoder: &mut BatchEncoder, blocks: &[Block]) -> gpu::Result<Vec<Coded>> {
        encoder.encode(blocks)
    }
}

/// Compresses what is written to it. The stream is whole only after [`Encoder::finish`].
pub struct Encoder<W> {
    out: W,
    cutter: Cutter,
    tasks: TaskQueue<Encoding>,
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
        let encoding =
            Encoding { block_bytes, batch_blocks: job.batch_blocks, sort: SharedSort::default() };
        let tasks = TaskQueue::new(encoding, &job.resources())?;
        let mut joined = Bits::default();
        joined.bytes.extend(SIGNATURE.iter().chain(&[b'0' + level as u8]));
        Ok(Self { out, cutter: Cutter::new(block_bytes), tasks, joined, crc: 0, failed: false })
    }

    /// Says about how many bytes the input has, so that a long job wakes its spare GPU early.
    pub fn expect(&mut self, bytes: u64) {
        self.tasks.expect(bytes);
    }

    /// Has a GPU share the work from now on, if `room` bytes of its memory are enough.
    pub fn add_gpu(&mut self, device: &Device, room: usize) {
        self.tasks.add_gpu(device, room);
    }

    /// Why a GPU that had begun to work stopped.
    pub fn gpu_fault(&self) -> Option<gpu::Error> {
        self.tasks.gpu_fault()
    }

    /// Takes the rest of a file, and tells `report` of each count of bytes. It fails if the file
    /// shrinks meanwhile.
    pub fn read_file(&mut self, file: &File, mut report: impl FnMut(usize)) -> io::Result<()> {
        self.attempt(|this| {
            let Some(extent) = Extent::of_rest(file)? else {
                return this.read_all(file, report);
            };
            this.expect(extent.length);
            let mut read = 0;
            let mut tally = |count: usize| {
                read += count as u64;
                report(count);
            };
            this.read_with_threads(file, &mut tally)?;
            this.read_all(file, &mut tally)?;
            extent.check_end(read)
        })
    }

    /// Has threads read a file if it is long, and leaves its position after what they read.
    fn read_with_threads(
        &mut self,
        mut file: &File,
        mut report: impl FnMut(usize),
    ) -> io::Result<()> {
        let mut at = file.stream_position()?;
        let mut readers = self.cutter.readers(file, at, self.tasks.threads());
        while let Some(chunk) = readers.as_mut().map(Readers::next).transpose()? {
            at += chunk.count as u64;
            report(chunk.count);
            if chunk.is_last() {
                file.seek(SeekFrom::Start(at))?;
                readers = None;
            }
            let blocks = self.cutter.add_prepared(chunk);
            self.code(blocks)?;
        }
        Ok(())
    }

    fn read_all(&mut self, mut reader: impl Read, mut report: impl FnMut(usize)) -> io::Result<()> {
        loop {
            match reader.read(self.cutter.room()) {
                Ok(0) => return Ok(()),
                Ok(count) => {
                    report(count);
                    let blocks = self.cutter.add(count);
                    self.code(blocks)?;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Ends the stream, flushes the writer, and gives it back.
    pub fn finish(mut self) -> io::Result<W> {
        self.attempt(|this| {
            this.cutter.finish().into_iter().for_each(|block| this.tasks.push(block));
            this.write_blocks(TaskQueue::next_result)?;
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

    fn code(&mut self, blocks: Vec<Block>) -> io::Result<()> {
        blocks.into_iter().try_for_each(|block| {
            self.tasks.push(block);
            self.write_blocks(TaskQueue::next_result_if_due)
        })
    }

    fn write_blocks(
        &mut self,
        next: fn(&mut TaskQueue<Encoding>) -> io::Result<Option<Coded>>,
    ) -> io::Result<()> {
        while let Some(coded) = next(&mut self.tasks)? {
            self.crc = stream_crc(self.crc, coded.crc);
            self.joined.append(&coded.bytes, coded.bits);
            self.out.write_all(&self.joined.bytes)?;
            self.joined.bytes.clear();
        }
        Ok(())
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|this| this.read_all(bytes, drop)).map(|()| bytes.len())
    }

    /// Writes the blocks that are full. It ends no block, since that would show in the output.
    fn flush(&mut self) -> io::Result<()> {
        self.attempt(|this| this.write_blocks(TaskQueue::next_result))?;
        self.out.flush()
    }
}
