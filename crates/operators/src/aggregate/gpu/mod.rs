//! The host side of the kernels in `kernels/aggregate`: it launches them on a batch, makes room when
//! they stop, and fetches the rows that they leave to the CPU. `store` holds the groups' memory, and
//! `logs` that of held values. The `packer` readies typed rows.

mod logs;
mod packer;
mod store;

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Zeroable;
use column::{Number, Shape};
use exec::{ThreadPool, Tuning};
use expr::LeftOut;
use expr::gpu::Reader;
use gpu::{Buffer, Device, Error, Feed, Kernel, Module, Result, Ring};

pub use logs::DeviceLogs;
pub use packer::{Packed, Packer};

use super::cpu::Tally;
use super::layout::*;
use super::log::VALUE_BYTES;
use super::plan::Plan;
use super::shards::Shards;
use store::DeviceGroups;

static TOTALS: Module = gpu::module!("aggregate/groupby");
static HOLDING: Module = gpu::module!("aggregate/holding");
static COMPUTED_TOTALS: Module = gpu::module!("aggregate/groupby_computed");
static COMPUTED_HOLDING: Module = gpu::module!("aggregate/holding_computed");
static APART: Module = gpu::module!("aggregate/apart");
static PACKED: Module = gpu::module!("aggregate/packed");

/// The most memory that is set aside for one more row of each thread.
const MOST_SLACK_BYTES: usize = 1 << 30;

/// The size of a batch on a device with `room` bytes free. Batches, their scan and the values
/// that one of them may have held take at most half, and the groups get the rest.
pub fn batch_bytes(room: usize, plan: &Plan, tuning: &Tuning) -> usize {
    let held = plan.held.len() * VALUE_BYTES;
    let reading = Reader::BYTES_PER_BYTE + Reader::room_per_byte(&plan.programs);
    tuning.batch_bytes.min(room / 2 / (Feed::BATCHES + reading + held))
}

/// What a job sends to the GPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feeding {
    /// Whole records, which it scans, parses and evaluates.
    Text,
    /// The keys and the arguments of typed rows.
    Packed,
}

/// The kernel that adds rows to their groups, and what it reads them through.
enum Adder {
    Totals(Kernel<AggregateArguments>, Reader),
    Holding(Kernel<HoldArguments>, Reader),
    Packed(Kernel<PackedArguments>, Buffer<u64>),
}

impl Adder {
    fn new(device: &Device, plan: &Plan, feeding: Feeding, batch_bytes: usize) -> Result<Self> {
        if feeding == Feeding::Packed {
            let powers =
                Vec::from_iter((0..=MOST_PLACES).map(|power| Number::power_of_ten(power) as u64));
            let kernel = Kernel::load(device, &PACKED, "aggregate_packed", BLOCK_THREADS)?;
            return Ok(Self::Packed(kernel, Buffer::from_slice(device, &powers)?));
        }
        let reader = Reader::new(device, &plan.programs, batch_bytes)?;
        let computes_keys = plan.computes_keys();
        if plan.held.is_empty() {
            let (module, name) = match computes_keys {
                _ if plan.are_keys_apart => (&APART, "count_keys_apart"),
                true => (&COMPUTED_TOTALS, "aggregate_by_expressions"),
                false => (&TOTALS, "aggregate_rows"),
            };
            Ok(Self::Totals(Kernel::load(device, module, name, BLOCK_THREADS)?, reader))
        } else {
            let (module, name) = match computes_keys {
                true => (&COMPUTED_HOLDING, "hold_by_expressions"),
                false => (&HOLDING, "hold_rows"),
            };
            Ok(Self::Holding(Kernel::load(device, module, name, BLOCK_THREADS)?, reader))
        }
    }

    fn reader(&mut self) -> &mut Reader {
        match self {
            Self::Totals(_, reader) | Self::Holding(_, reader) => reader,
            Self::Packed(..) => unreachable!("a job that packs its rows sends no text"),
        }
    }
}

/// A job's kernels and memory on the GPU.
pub struct GpuAggregator {
    device: Device,
    adder: Adder,
    groups: DeviceGroups,
    key_slots: Buffer<u32>,
    key_programs: Buffer<Span>,
    values: Buffer<Argument>,
    measures: Buffer<Measure>,
    fractional: Buffer<u32>,
    cursors: Buffer<u32>,
    deferred: Buffer<Span>,
    /// Where the packed chunks of the batch are.
    chunks: Buffer<PackedChunk>,
    blocks: usize,
    pub logs: Option<DeviceLogs>,
    /// How often the groups were moved to the host to make room.
    pub spills: u64,
}

impl GpuAggregator {
    pub fn new(
        device: &Device,
        ring: &Arc<Ring>,
        plan: &Plan,
        feeding: Feeding,
        batch_bytes: usize,
        tuning: &Tuning,
    ) -> Result<Self> {
        let adder = Adder::new(device, plan, feeding, batch_bytes)?;
        let key_slots = Vec::from_iter(
            plan.keys.iter().map(|&key| plan.programs.plain_slot(key).unwrap_or(NO_SLOT)),
        );
        let logs = (!plan.held.is_empty())
            .then(|| DeviceLogs::new(device, ring.clone(), plan, batch_bytes));
        let logs = logs.transpose()?;
        let room = device.room()?;
        // Every thread needs room for one more row, so little memory means few threads.
        let affordable = (room / 4).min(MOST_SLACK_BYTES)
            / (DeviceGroups::bytes_per_row(plan) * BLOCK_THREADS as usize);
        let blocks =
            affordable.clamp(1, (device.info().multiprocessors * RESIDENT_BLOCKS) as usize);
        let threads = blocks * BLOCK_THREADS as usize;
        Ok(Self {
            device: device.clone(),
            adder,
            groups: DeviceGroups::new(device, plan, threads, room, tuning.gpu_groups)?,
            key_slots: Buffer::from_slice(device, &key_slots)?,
            key_programs: Buffer::from_slice(device, &plan.keys)?,
            values: Buffer::from_slice(device, &plan.arguments)?,
            measures: Buffer::from_slice(device, &plan.measures)?,
            fractional: Buffer::zeroed(device, plan.arguments.len())?,
            cursors: Buffer::new(device, threads / 32)?,
            deferred: Buffer::new(device, 2 * threads)?,
            chunks: Buffer::new(device, 1)?,
            blocks,
            logs,
            spills: 0,
        })
    }

    /// See [`Reader::measure`].
    pub fn measure(&mut self, text: &Buffer<u8>, length: usize, shape: &Shape) -> Result<Whole> {
        self.adder.reader().measure(text, length, shape)
    }

    /// Aggregates the first `length` bytes of `text`, and gives the records that it left out, in
    /// order and without their line ends.
    pub fn add_text(
        &mut self,
        text: &Buffer<u8>,
        length: usize,
        shape: &Shape,
        shards: &Shards<'_>,
        pool: &ThreadPool,
    ) -> Result<Vec<Range<usize>>> {
        let table = self.adder.reader().scan(text, length, shape)?;
        if self.logs.is_some() {
            let records = self.adder.reader().records().get(0)?;
            self.make_room_to_hold(records as usize, shards, pool)?;
        }
        // A block costs as much to start and end as several rows to a thread.
        let blocks = self.blocks.min(length.div_ceil(16 * BLOCK_THREADS as usize));
        self.launch_until_done(table, shards, pool, |engine, aggregate| {
            // SAFETY: the table is this batch's, the store is below its limits, and the rest was
            // sized in `new` for this plan and at least this many blocks.
            unsafe {
                match &engine.adder {
                    Adder::Totals(kernel, _) => kernel.launch(blocks, &aggregate),
                    Adder::Holding(kernel, _) => kernel
                        .launch(blocks, &HoldArguments { aggregate, holding: engine.holding() }),
                    Adder::Packed(..) => unreachable!("it has a reader"),
                }
            }
        })
    }

    /// Aggregates packed chunks, which lie end to end in `bytes`.
    pub fn add_packed(
        &mut self,
        bytes: &Buffer<u8>,
        chunks: &[Packed],
        shards: &Shards<'_>,
        pool: &ThreadPool,
    ) -> Result<()> {
        let row_words = packer::row_words(shards.plan);
        let mut places = Vec::new();
        let mut rows = 0;
        let mut words = 0;
        for chunk in chunks {
            let arena = words + chunk.rows * row_words;
            places.push(PackedChunk {
                first_row: rows as u32,
                rows: words as u32,
                arena: arena as u32,
            });
            rows += chunk.rows;
            words = arena + chunk.arena_words;
        }
        if places.len() > self.chunks.len() {
            self.chunks = Buffer::new(&self.device, 2 * places.len())?;
        }
        self.chunks.write(0, &places)?;
        self.make_room_to_hold(rows, shards, pool)?;

        // The CPU can no longer take a row, so there must be room even if all long keys are new.
        let arena_words = words - rows * row_words;
        match self.groups.reserve_arena(arena_words) {
            Err(Error::OutOfMemory(_)) => {
                self.spill(shards, pool)?;
                self.groups.reserve_arena(arena_words)?;
            }
            reserved => reserved?,
        }
        let blocks = self.blocks.min(rows.div_ceil(BLOCK_THREADS as usize));
        self.launch_until_done(Table::zeroed(), shards, pool, |engine, mut aggregate| {
            let Adder::Packed(kernel, powers) = &engine.adder else {
                unreachable!("a job that sends text packs no rows")
            };
            aggregate.table.powers = powers.pointer();
            let arguments = PackedArguments {
                aggregate,
                holding: engine.holding(),
                bytes: bytes.pointer(),
                chunks: engine.chunks.pointer(),
                chunk_count: places.len() as u32,
                rows: rows as u32,
            };
            // SAFETY: the chunks are this batch's, and the store is below its limits.
            unsafe { kernel.launch(blocks, &arguments) }
        })?;
        Ok(())
    }

    fn holding(&self) -> Holding {
        self.logs.as_ref().map_or_else(Holding::zeroed, DeviceLogs::holding)
    }

    fn make_room_to_hold(
        &mut self,
        rows: usize,
        shards: &Shards<'_>,
        pool: &ThreadPool,
    ) -> Result<()> {
        if let Some(logs) = &mut self.logs
            && !logs.start_batch(rows)?
        {
            self.spill(shards, pool)?;
        }
        Ok(())
    }

    /// A launch stops when the store passes a limit, and the next goes on once there is room. Gives
    /// the records that were deferred.
    fn launch_until_done(
        &mut self,
        table: Table,
        shards: &Shards<'_>,
        pool: &ThreadPool,
        launch: impl Fn(&Self, AggregateArguments) -> Result<()>,
    ) -> Result<Vec<Range<usize>>> {
        let plan = shards.plan;
        let cache_slots = CACHE_WORDS / (1 + 2 * (plan.stride as u32 - ROWS_WORD));
        let mut deferred = Vec::new();
        for round in 0.. {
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
                resume: u32::from(round > 0),
                cache_slots,
            };
            launch(self, arguments)?;
            let counts = self.groups.fetch_counts()?;
            let spans = self.deferred.to_vec(0..counts.deferred as usize)?.into_iter();
            deferred
                .extend(spans.map(|span| span.start as usize..(span.start + span.length) as usize));
            if counts.stopped == 0 {
                break;
            }
            match self.groups.grow() {
                Err(Error::OutOfMemory(_)) => self.spill(shards, pool)?,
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
            pool.install(|| logs.spill(shards.memory.share(), |sealed| shards.hold(sealed)))?;
        }
        self.spills += 1;
        Ok(())
    }

    /// Moves the groups to the host. Held values stay.
    pub fn finish(&mut self, shards: &Shards<'_>, pool: &ThreadPool) -> Result<Tally> {
        let left_out = LeftOut { blank: self.groups.fetch_counts()?.blank_rows, bad: 0 };
        self.drain(shards, pool)?;
        let fractional = self.fractional.to_vec(0..self.fractional.len())?;
        let seen = match &self.adder {
            Adder::Totals(_, reader) | Adder::Holding(_, reader) => reader.seen()?,
            // The threads have seen the cells.
            Adder::Packed(..) => vec![0; shards.plan.programs.columns.len()],
        };
        Ok(Tally { seen, fractional, left_out })
    }
}
