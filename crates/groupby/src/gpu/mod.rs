//! The host side of `kernels/groupby.cu`: it launches the kernels on a batch, makes room when they
//! stop, and fetches the rows that they leave to the CPU. `store` holds the groups' memory,
//! and `logs` that of held values.

mod logs;
mod resident;
mod store;

use std::ops::Range;

use column::Shape;
use exec::Tuning;
use expr::LeftOut;
use expr::gpu::Reader;
use expr::layout::{NO_SLOT, Span, Whole};
use gpu::{Buffer, Device, Feed, Kernel, Module, Result};
use rayon::ThreadPool;

pub use logs::DeviceLogs;
pub use resident::time_resident;

use crate::cpu::Tally;
use crate::layout::*;
use crate::plan::Plan;
use crate::shards::Shards;
use store::DeviceGroups;

static MODULE: Module = gpu::module!("groupby");

/// The size of a batch on a device with `room` bytes free. Batches, their scan and the values
/// that one of them may have held take at most half, and the groups get the rest.
pub fn batch_bytes(room: usize, plan: &Plan, tuning: &Tuning) -> usize {
    let held = plan.held.len() * DeviceLogs::BYTES_PER_VALUE;
    tuning.batch_bytes.min(room / 2 / (Feed::BATCHES + Reader::BYTES_PER_BYTE + held))
}

/// A job's kernels and memory on the GPU.
pub struct Engine {
    reader: Reader,
    groups: DeviceGroups,
    aggregate: Kernel<AggregateArguments>,
    key_slots: Buffer<u32>,
    key_programs: Buffer<Span>,
    values: Buffer<Argument>,
    measures: Buffer<Measure>,
    fractional: Buffer<u32>,
    cursors: Buffer<u32>,
    deferred: Buffer<Span>,
    blocks: usize,
    pub logs: Option<DeviceLogs>,
    /// How often the groups were moved to the host to make room.
    pub spills: u64,
}

impl Engine {
    pub fn new(device: &Device, plan: &Plan, batch_bytes: usize, tuning: &Tuning) -> Result<Self> {
        let reader = Reader::new(device, &plan.programs, batch_bytes)?;
        let key_slots = Vec::from_iter(
            plan.keys.iter().map(|&key| plan.programs.plain_slot(key).unwrap_or(NO_SLOT)),
        );
        let computed_keys = key_slots.contains(&NO_SLOT);
        let logs = (!plan.held.is_empty())
            .then(|| DeviceLogs::new(device, plan, batch_bytes, computed_keys));
        let (logs, room) = (logs.transpose()?, device.room()?);
        // Every thread needs room for one more row, so little memory means few threads.
        let affordable = room / 4 / (DeviceGroups::bytes_per_row(plan) * BLOCK_THREADS as usize);
        let blocks =
            affordable.clamp(1, (device.info().multiprocessors * RESIDENT_BLOCKS) as usize);
        let threads = blocks * BLOCK_THREADS as usize;
        let kernel = if computed_keys { "aggregate_by_expressions" } else { "aggregate_rows" };
        Ok(Self {
            reader,
            groups: DeviceGroups::new(device, plan, threads, room, tuning.gpu_groups)?,
            aggregate: Kernel::load(device, &MODULE, kernel, BLOCK_THREADS)?,
            key_slots: Buffer::from_slice(device, &key_slots)?,
            key_programs: Buffer::from_slice(device, &plan.keys)?,
            values: Buffer::from_slice(device, &plan.arguments)?,
            measures: Buffer::from_slice(device, &plan.measures)?,
            fractional: Buffer::zeroed(device, plan.arguments.len())?,
            cursors: Buffer::new(device, threads / 32)?,
            deferred: Buffer::new(device, 2 * threads)?,
            blocks,
            logs,
            spills: 0,
        })
    }

    /// See [`Reader::measure`].
    pub fn measure(&mut self, text: &Buffer<u8>, length: usize, shape: &Shape) -> Result<Whole> {
        self.reader.measure(text, length, shape)
    }

    /// Aggregates the first `length` bytes of `text`, and gives the records that it left out, in
    /// order and without their line ends.
    pub fn add(
        &mut self,
        (text, length): (&Buffer<u8>, usize),
        shape: &Shape,
        plan: &Plan,
        (shards, pool): (&Shards<'_>, &ThreadPool),
    ) -> Result<Vec<Range<usize>>> {
        let table = self.reader.scan(text, length, shape)?;
        let cache_slots = CACHE_WORDS / (1 + 2 * (plan.stride as u32 - ROWS_WORD));
        // A block costs as much to start and end as several rows to a thread.
        let blocks = self.blocks.min(length.div_ceil(16 * BLOCK_THREADS as usize));
        if let Some(logs) = &mut self.logs
            && !logs.start_batch(self.reader.records().get(0)? as usize)?
        {
            self.spill(shards, pool)?;
        }
        let mut deferred = Vec::new();
        for launch in 0.. {
            let arguments = AggregateArguments {
                table,
                store: self.groups.store(cache_slots),
                key_slots: self.key_slots.pointer(),
                key_programs: self.key_programs.pointer(),
                values: self.values.pointer(),
                measures: self.measures.pointer(),
                fractional: self.fractional.pointer(),
                cursors: self.cursors.pointer(),
                deferred: self.deferred.pointer(),
                filter: plan.filter,
                key_count: plan.keys.len() as u32,
                value_count: plan.arguments.len() as u32,
                resume: u32::from(launch > 0),
                cache_slots,
            };
            // SAFETY: the table is this batch's, the store is below its limits, and the rest was
            // sized in `new` for this plan and at least this many blocks.
            unsafe {
                match &self.logs {
                    Some(logs) => logs.launch(blocks, arguments)?,
                    None => self.aggregate.launch(blocks, &arguments)?,
                }
            };
            let counts = self.groups.fetch_counts()?;
            let spans = self.deferred.to_vec(0..counts.deferred as usize)?.into_iter();
            deferred
                .extend(spans.map(|span| span.start as usize..(span.start + span.length) as usize));
            if counts.stopped == 0 {
                break;
            }
            match self.groups.grow() {
                Err(gpu::Error::OutOfMemory(_)) => self.spill(shards, pool)?,
                grown => grown?,
            }
        }
        deferred.sort_unstable_by_key(|record| record.start);
        Ok(deferred)
    }

    /// Merges the groups into the shards, and tells the logs which group each entry became.
    fn drain(&mut self, shards: &Shards<'_>, pool: &ThreadPool) -> Result<()> {
        let groups = self.groups.drain(shards, pool, self.logs.is_some())?;
        if let Some(logs) = &mut self.logs {
            logs.groups = groups;
        }
        Ok(())
    }

    /// Moves the groups and their held values to the host.
    fn spill(&mut self, shards: &Shards<'_>, pool: &ThreadPool) -> Result<()> {
        self.drain(shards, pool)?;
        if let Some(logs) = &mut self.logs {
            let sealed = logs.spill()?;
            shards.held.lock().push(sealed);
        }
        self.spills += 1;
        Ok(())
    }

    /// Moves the groups to the host. Held values stay.
    pub fn finish(&mut self, shards: &Shards<'_>, pool: &ThreadPool) -> Result<Tally> {
        let left_out = LeftOut { blank: self.groups.fetch_counts()?.blank_rows, bad: 0 };
        self.drain(shards, pool)?;
        let fractional = self.fractional.to_vec(0..self.fractional.len())?;
        Ok(Tally { seen: self.reader.seen()?, fractional, left_out })
    }
}
