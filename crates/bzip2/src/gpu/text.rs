//! A decoded batch, which stays on the device with its runs packed.
//!
//! Its output is that of its blocks, end to end. One window of that is unpacked at a time, which
//! for most data is all of it. Blocks are copied out by a [`Fetcher`], which takes what follows
//! along, since that is nearly always what is wanted next.

use std::ops::Range;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Weak};

use bytemuck::Zeroable;
use gpu::{Buffer, Kernel, Result, Staging};
use parking_lot::Mutex;

use super::encode::RUNS;
use super::{Room, STAGING_BYTES, Supply, grown};
use crate::decoder::Candidate;
use crate::layout::{CodedBlock, RUN_THREADS, UnpackArguments};
use crate::runs::most_unpacked;

pub struct Text {
    check_blocks: Kernel<UnpackArguments>,
    unpack_runs: Kernel<UnpackArguments>,
    pub(super) blocks: Room<CodedBlock>,
    pub(super) bytes: Room<u8>,
    /// It holds the symbols, then the links, and then the window.
    pub(super) scratch: Room<u8>,
    shares: Room<u32>,
    /// Those of the last launch.
    arguments: UnpackArguments,
    count: usize,
    total: u64,
}

impl Text {
    /// The device memory for a row.
    pub const ROW_BYTES: usize = 5;

    /// Sets up for batches of at most so many blocks and rows.
    pub(super) fn new(supply: Supply<'_>, blocks: usize, rows: usize) -> Result<Self> {
        let device = supply.device;
        Ok(Self {
            check_blocks: Kernel::load(device, &RUNS, "bzip2_check_blocks", RUN_THREADS)?,
            unpack_runs: Kernel::load(device, &RUNS, "bzip2_unpack_runs", RUN_THREADS)?,
            blocks: supply.room(blocks)?,
            bytes: supply.room(rows)?,
            scratch: supply.room(4 * rows)?,
            shares: supply.room(blocks * RUN_THREADS as usize)?,
            arguments: Zeroable::zeroed(),
            count: 0,
            total: 0,
        })
    }

    /// Checks the blocks, gives them their places, and unpacks the first window.
    ///
    /// # Safety
    /// There are `count` blocks, each with `stride` bytes and four times as much scratch.
    pub unsafe fn check(&mut self, count: usize, stride: usize) -> Result<Vec<CodedBlock>> {
        let described = self.blocks.of(count)?;
        self.arguments = UnpackArguments {
            blocks: described.pointer(),
            text: self.bytes.of(0)?.pointer(),
            shares: self.shares.of(count * RUN_THREADS as usize)?.pointer(),
            stride: stride as u64,
            ..Zeroable::zeroed()
        };
        // SAFETY: the caller vouches for the blocks, and it does not use the window.
        unsafe { self.check_blocks.launch(count, &self.arguments)? };
        let mut blocks = described.to_vec(0..count)?;
        self.count = count;
        self.total = 0;
        for block in &mut blocks {
            block.start = self.total;
            self.total += u64::from(block.unpacked);
        }
        described.write(0, &blocks)?;
        self.window(0).map(|_| blocks)
    }

    /// Where the output from `start` on is, as far as it is unpacked. The device has done that.
    fn window(&mut self, start: u64) -> Result<(&Buffer<u8>, Range<usize>)> {
        let scratch = self.scratch.of(0)?;
        let arguments = &mut self.arguments;
        let margin = most_unpacked(arguments.stride as usize / RUN_THREADS as usize);
        if !(arguments.window_start..arguments.window_end).contains(&start) {
            arguments.window = scratch.pointer_at(margin);
            arguments.window_start = start;
            arguments.window_end = self.total.min(start + (scratch.len() - 2 * margin) as u64);
            // SAFETY: the blocks have been checked, and no share unpacks to more than the margin.
            unsafe { self.unpack_runs.launch(self.count, arguments)? };
            scratch.device().synchronize()?;
        }
        let place = |offset: u64| margin + (offset - arguments.window_start) as usize;
        Ok((scratch, place(start)..place(arguments.window_end)))
    }
}

/// Keeps a lane from its next batch.
pub struct Lease {
    text: Arc<Mutex<Text>>,
    _lent: Sender<()>,
}

impl Lease {
    /// The receiver is closed when the lease ends.
    pub fn new(text: &Arc<Mutex<Text>>) -> (Arc<Self>, Receiver<()>) {
        let (_lent, receiver) = channel();
        (Arc::new(Self { text: text.clone(), _lent }), receiver)
    }
}

/// A block on the device that has passed its checksum.
pub struct Resident {
    /// Where it starts in the stream, and how many bits it took.
    pub candidate: Candidate,
    pub bits: usize,
    /// Its length with runs packed.
    pub length: usize,
    pub crc: u32,
    /// How many of its bytes have been read.
    pub used: usize,
    /// Its place in the batch's output.
    place: Range<u64>,
    lease: Arc<Lease>,
}

impl Resident {
    pub(super) fn new(
        block: &CodedBlock,
        candidate: &Candidate,
        bits: usize,
        lease: &Arc<Lease>,
    ) -> Self {
        let length = block.length as usize;
        let place = block.start..block.start + u64::from(block.unpacked);
        let candidate = candidate.clone();
        let lease = lease.clone();
        Self { candidate, bits, length, crc: block.crc, used: 0, place, lease }
    }

    fn next(&self) -> u64 {
        self.place.start + self.used as u64
    }

    /// How many bytes have yet to be read.
    pub fn left(&self) -> usize {
        (self.place.end - self.next()) as usize
    }
}

/// A range of a batch's output that has been copied to some offset.
#[derive(Default)]
struct Copied {
    lease: Weak<Lease>,
    range: Range<u64>,
    offset: usize,
}

impl Copied {
    fn new(block: &Resident, count: usize, offset: usize) -> Self {
        let range = block.next()..block.next() + count as u64;
        Self { lease: Arc::downgrade(&block.lease), range, offset }
    }

    /// Where the copy has the block's next bytes, if it has any.
    fn find(&self, block: &Resident) -> Option<Range<usize>> {
        let place = |at: u64| self.offset + (at - self.range.start) as usize;
        (self.lease.as_ptr() == Arc::as_ptr(&block.lease) && self.range.contains(&block.next()))
            .then(|| place(block.next())..place(self.range.end.min(block.place.end)))
    }
}

/// Copies blocks that are not used up to the host, or to other memory of their device.
#[derive(Default)]
pub struct Fetcher {
    staging: Option<Staging>,
    on_host: Copied,
    on_device: Copied,
}

impl Fetcher {
    /// Sees that the host has the block's next bytes.
    pub fn fetch(&mut self, block: &Resident) -> Result<()> {
        if self.on_host.find(block).is_some() {
            return Ok(());
        }
        self.on_host = Copied::default();
        let mut text = block.lease.text.lock();
        let (buffer, range) = text.window(block.next())?;
        let wanted = range.len().min(STAGING_BYTES);
        let kept = self.staging.take().filter(|staging| staging.bytes().len() >= wanted);
        let new = || Staging::new(buffer.device(), grown(wanted, STAGING_BYTES));
        let count = self.staging.insert(kept.map_or_else(new, Ok)?).fetch(buffer, range)?.len();
        self.on_host = Copied::new(block, count, 0);
        Ok(())
    }

    /// The block's next bytes, as far as they have been fetched.
    pub fn fetched(&self, block: &Resident) -> &[u8] {
        let found = self.staging.as_ref().zip(self.on_host.find(block));
        found.map_or(&[], |(staging, range)| &staging.bytes()[range])
    }

    /// Must be called whenever anything else has written to the target of `copy`.
    pub fn forget_copy(&mut self) {
        self.on_device = Copied::default();
    }

    /// Puts the block's next bytes at the start of `room` in `target`, and says how many those are.
    /// It may change the rest of the room.
    pub fn copy(
        &mut self,
        block: &Resident,
        target: &mut Buffer<u8>,
        room: Range<usize>,
    ) -> Result<usize> {
        if let Some(found) = self.on_device.find(block).filter(|found| found.start == room.start) {
            return Ok(found.len());
        }
        let mut text = block.lease.text.lock();
        let (buffer, range) = text.window(block.next())?;
        let count = range.len().min(room.len());
        target.copy_range(room.start, buffer, range.start..range.start + count)?;
        target.device().synchronize()?;
        self.on_device = Copied::new(block, count, room.start);
        Ok(count.min(block.left()))
    }
}
