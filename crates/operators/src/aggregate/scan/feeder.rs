//! The steps of a scan whose GPU works: they send text or packed rows, and whoever fills a batch runs it.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use column::{Fault, Rows};
use exec::{Decoder, Flow, InputSlot, Scheduler, Tuning};
use formats::input::{Chunk, Excerpt, Failure, Place};
use gpu::{Buffer, Device, Feed, Ring};
use parking_lot::Mutex;

use super::{Scan, Worker};
use crate::aggregate::cpu::Aggregator;
use crate::aggregate::gpu::{DeviceLogs, Feeding, GpuAggregator, Packed, Packer, batch_bytes};
use crate::aggregate::plan::Plan;

/// More deferred records than this in a chunk are fetched by fetching the chunk.
const FETCHED_SINGLY: usize = 16;

/// What a chunk in a batch on the GPU is.
enum Sent {
    Text(Place),
    Packed(Packed),
}

/// A job's share of a GPU.
pub struct GpuShare {
    engine: Mutex<GpuAggregator>,
    feed: Feed<Sent>,
    /// The most bytes of a chunk, besides the end of its last record.
    chunk_bytes: usize,
    ring: Arc<Ring>,
    device: Device,
}

impl GpuShare {
    pub(super) fn new(
        device: &Device,
        ring: Arc<Ring>,
        plan: &Plan,
        feeding: Feeding,
        tuning: &Tuning,
    ) -> gpu::Result<Self> {
        let capacity = batch_bytes(device.room()?, plan, tuning);
        let feed = Feed::new(device, capacity)?;
        let engine = GpuAggregator::new(device, &ring, plan, feeding, capacity, tuning)?.into();
        let chunk_bytes = tuning.gpu_chunk_bytes.min(capacity / 2);
        Ok(Self { engine, feed, chunk_bytes, ring, device: device.clone() })
    }

    /// See [`Feed::is_backed_up`].
    pub(super) fn is_backed_up(&self) -> bool {
        self.feed.is_backed_up()
    }

    /// The values that are held on the GPU, once the scan is over.
    pub fn take_held(&mut self) -> Option<DeviceLogs> {
        self.engine.get_mut().logs.take()
    }
}

/// A scan whose GPU works.
#[derive(Clone, Copy)]
pub(super) struct Feeder<'s, 'a> {
    pub scheduler: &'s Scheduler<Scan<'a>>,
    pub gpu: &'s GpuShare,
}

impl<'a> Feeder<'_, 'a> {
    /// Reads the next chunk into pinned memory, and sends it.
    pub fn send_text(self, worker: &mut Worker<'a>) -> gpu::Result<Flow> {
        let Scheduler { work: scan, monitor, .. } = self.scheduler;
        let Worker { cpu, slot, spare, .. } = worker;
        if scan.source.is_decoding() && self.add_in_place(cpu)? {
            return Ok(Flow::Continue);
        }
        slot.for_gpu(&self.gpu.ring, |slot| {
            let slot = &mut slot[..self.gpu.chunk_bytes + exec::SLOT_EXTRA];
            let Some(taken) = scan.source.take(slot, spare) else { return Ok(Flow::Stop) };
            let bytes = taken.bytes;
            match scan.unpack(taken) {
                Some(Chunk { rows: Rows::Text(text), place })
                    if text.bytes().len() <= self.gpu.feed.capacity() =>
                {
                    monitor.count_on_gpu(bytes);
                    let alike = |a: &Sent, b: &Sent| match (a, b) {
                        (Sent::Text(a), Sent::Text(b)) => a.part.shape == b.part.shape,
                        _ => false,
                    };
                    let run = |batch: &_| self.add_text(batch, cpu);
                    // SAFETY: the text is in a lane's slot, or in `spare`, which is not pinned.
                    unsafe { self.gpu.feed.push(text.bytes(), Sent::Text(place), alike, run)? };
                }
                Some(chunk) => {
                    monitor.count_on_cpu(bytes, Duration::ZERO);
                    scan.add_on_cpu(&chunk, cpu);
                }
                None => monitor.count_on_gpu(bytes),
            }
            Ok(Flow::Continue)
        })?
    }

    /// Aggregates text that was decoded on the GPU, and says whether there was any.
    fn add_in_place(self, cpu: &mut Aggregator<'_>) -> gpu::Result<bool> {
        let GpuShare { engine, feed, .. } = self.gpu;
        let fill = |target: &mut Buffer<u8>| {
            let measure = |text: &_, length, shape: &_| engine.lock().measure(text, length, shape);
            let source = self.scheduler.work.source;
            let taken = source.take_on_device(target, feed.capacity(), measure, None)?;
            Ok(taken.map(|lodged| (lodged.length, Sent::Text(lodged.place))))
        };
        feed.fill(fill, |batch| {
            self.scheduler.monitor.count_on_gpu(batch.used());
            self.add_text(batch, cpu)
        })
    }

    /// Runs `add` unless the GPU is lost. A failed launch leaves the store in any state, so no other
    /// may follow it.
    fn with_engine<R: Default>(
        self,
        add: impl FnOnce(&mut GpuAggregator) -> gpu::Result<R>,
    ) -> gpu::Result<R> {
        let mut engine = self.gpu.engine.lock();
        if self.scheduler.gpu().is_none() {
            return Ok(R::default());
        }
        add(&mut engine)
            .inspect_err(|error| self.scheduler.work.lose(self.scheduler, error.clone()))
    }

    fn add_text(self, batch: &gpu::Batch<Sent>, cpu: &mut Aggregator<'_>) -> gpu::Result<()> {
        let Scan { shards, pool, .. } = self.scheduler.work;
        let chunks = Vec::from_iter(batch.chunks.iter().filter_map(|(range, sent)| match sent {
            Sent::Text(place) => Some((range, place)),
            Sent::Packed(_) => None,
        }));
        let shape = &chunks[0].1.part.shape;
        let deferred = self.with_engine(|engine| {
            engine.add_text(&batch.bytes, batch.used(), shape, shards, pool)
        })?;
        self.scheduler.monitor.report().deferred_rows += deferred.len() as u64;
        for (chunk, place) in chunks {
            let from = deferred.partition_point(|record| record.start < chunk.start);
            let to = deferred.partition_point(|record| record.start < chunk.end);
            if from < to {
                self.add_deferred(&batch.bytes, chunk, place, &deferred[from..to], cpu)?;
            }
        }
        Ok(())
    }

    /// Fetches records of one chunk that the GPU left out, and aggregates them on the CPU.
    fn add_deferred(
        self,
        text: &Buffer<u8>,
        chunk: &Range<usize>,
        place: &Place,
        records: &[Range<usize>],
        cpu: &mut Aggregator<'_>,
    ) -> gpu::Result<()> {
        let excerpt = if records.len() > FETCHED_SINGLY {
            let whole = text.to_vec(chunk.clone())?;
            Excerpt::new(records.iter().map(|one| &whole[one.start - chunk.start..][..one.len()]))
        } else {
            let each = records.iter().map(|record| text.to_vec(record.clone()));
            Excerpt::new(each.collect::<gpu::Result<Vec<_>>>()?)
        };
        if let Err(fault) = cpu.add((&Rows::Text(excerpt.text()), &place.part.shape)) {
            let (index, within) = excerpt.locate(fault.offset);
            let fault = Fault { offset: records[index].start - chunk.start + within, ..fault };
            self.scheduler.work.fail(Failure::in_chunk(place, &text.to_vec(chunk.clone())?, fault));
        }
        Ok(())
    }

    /// Packs a typed chunk's rows and sends them. The CPU takes the blocks that cannot be packed.
    pub fn pack(
        self,
        worker: &mut Worker<'a>,
        chunk: &Chunk<'_>,
        bytes: usize,
    ) -> gpu::Result<Result<(), Fault>> {
        let Worker { cpu, packer, slot, .. } = worker;
        let most_bytes = self.gpu.chunk_bytes;
        let mut sent = Ok(());
        let mut deferred_rows = 0;
        let added = cpu.add_unless(chunk.shaped(), |block, evaluator| {
            // A block is at most half of a chunk, so there is room for it after this.
            if packer.bytes() > most_bytes / 2 && sent.is_ok() {
                sent = self.send_packed(packer, slot);
            }
            let is_packed = sent.is_ok() && packer.add(block, evaluator, most_bytes / 2);
            deferred_rows += if is_packed { 0 } else { block.len() as u64 };
            is_packed
        });
        self.scheduler.monitor.count_on_gpu(bytes);
        if deferred_rows > 0 {
            self.scheduler.monitor.report().deferred_rows += deferred_rows;
        }
        sent.map(|()| added)
    }

    pub fn send_packed(self, packer: &mut Packer<'_>, slot: &mut InputSlot) -> gpu::Result<()> {
        if packer.bytes() == 0 {
            return Ok(());
        }
        slot.for_gpu(&self.gpu.ring, |slot| {
            let chunk = &mut slot[..packer.bytes()];
            let packed = Sent::Packed(packer.move_to(chunk));
            // SAFETY: the chunk is in a lane's slot.
            unsafe {
                self.gpu.feed.push(chunk, packed, |_, _| true, |batch| self.add_packed(batch))
            }
        })?
    }

    fn add_packed(self, batch: &gpu::Batch<Sent>) -> gpu::Result<()> {
        let Scan { shards, pool, .. } = self.scheduler.work;
        let chunks = Vec::from_iter(batch.chunks.iter().filter_map(|(_, sent)| match sent {
            Sent::Packed(packed) => Some(*packed),
            Sent::Text(_) => None,
        }));
        self.with_engine(|engine| engine.add_packed(&batch.bytes, &chunks, shards, pool))
    }

    /// Runs the last batch, and fetches the groups.
    pub fn finish(self) -> gpu::Result<()> {
        let scan = &self.scheduler.work;
        let mut cpu = scan.aggregator();
        self.gpu.feed.flush(|batch| match scan.feeding {
            Feeding::Text => self.add_text(batch, &mut cpu),
            Feeding::Packed => self.add_packed(batch),
        })?;
        let mut engine = self.gpu.engine.lock();
        if scan.failure.lock().is_none() {
            scan.tally.lock().merge(&engine.finish(scan.shards, scan.pool)?);
            scan.tally.lock().merge(&cpu.finish());
        }
        let mut report = self.scheduler.monitor.report();
        report.note_gpu(&self.gpu.device);
        scan.source.note_decoding(&mut report);
        report.spills = engine.spills;
        Ok(())
    }
}
