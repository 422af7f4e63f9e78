//! One pass over the input. Every thread runs the same loop: take a chunk, and aggregate it or,
//! once the GPU is ready, send it there. Feeding the GPU is several times faster than aggregating,
//! so from then on all threads feed.

use std::ops::Range;
use std::sync::OnceLock;
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use column::{Fault, Rows};
use exec::{Decoder, Job, Monitor, Opener, Report};
use formats::input::{Chunk, Excerpt, Failure, Place, Source, Taken};
use gpu::{Batch, Buffer, Device, Feed, Ring};
use parking_lot::Mutex;
use rayon::ThreadPool;

use crate::cpu::{Aggregator, Tally};
use crate::gpu::{DeviceLogs, Engine, batch_bytes};
use crate::plan::Plan;
use crate::shards::Shards;

/// More deferred records than this in a chunk are fetched by fetching the chunk.
const FETCHED_SINGLY: usize = 16;

/// A job's share of a GPU.
pub struct Station {
    engine: Mutex<Engine>,
    feed: Feed<Place>,
    ring: Ring,
    device: Device,
}

impl Station {
    /// The values that are held on the GPU, once the scan is over.
    pub fn take_held(&mut self) -> Option<DeviceLogs> {
        self.engine.get_mut().logs.take()
    }
}

/// Why a scan ended early.
pub enum Stop {
    Input(Failure),
    /// The GPU could not be started.
    NoGpu(gpu::Error),
    /// The GPU failed after it had taken some of the input.
    GpuLost(gpu::Error),
}

pub struct Scan<'a> {
    job: &'a Job<'a>,
    plan: &'a Plan,
    source: &'a Source,
    shards: &'a Shards<'a>,
    pool: &'a ThreadPool,
    station: OnceLock<Station>,
    monitor: Monitor<'a>,
    tally: Mutex<Tally>,
    failure: Mutex<Option<Failure>>,
    lost: OnceLock<gpu::Error>,
}

impl<'a> Scan<'a> {
    pub fn new(
        job: &'a Job<'a>,
        plan: &'a Plan,
        source: &'a Source,
        (shards, pool): (&'a Shards<'a>, &'a ThreadPool),
    ) -> Self {
        let (mut monitor, tally) =
            (Monitor::new(job, source.size(), plan.programs.cpu_only), Tally::new(plan).into());
        if !plan.held.is_empty() {
            monitor.hold_values();
        }
        let (station, failure, lost) = Default::default();
        Self { job, plan, source, shards, pool, station, monitor, tally, failure, lost }
    }

    /// Aggregates all input into the shards. The station is handed back so that freeing it need
    /// not delay the answer.
    pub fn run(self) -> Result<(Tally, Report, Option<Station>), Stop> {
        if let Some(open) = self.monitor.gpu_at_start().map_err(Stop::NoGpu)? {
            self.start_gpu(open).map_err(Stop::NoGpu)?;
        }
        thread::scope(|scope| {
            for _ in 1..self.pool.current_num_threads() {
                scope.spawn(|| self.work(scope));
            }
            self.work(scope);
        });
        if let Some(station) = self.station.get().filter(|_| self.lost.get().is_none()) {
            self.monitor
                .phase("fetch the groups", || self.finish_gpu(station))
                .unwrap_or_else(|error| self.lose(error));
        }
        if let Some(error) = self.lost.into_inner() {
            return Err(Stop::GpuLost(error));
        }
        if let Some(failure) = self.failure.into_inner() {
            return Err(Stop::Input(failure));
        }
        Ok((self.tally.into_inner(), self.monitor.finish(), self.station.into_inner()))
    }

    fn start_gpu(&self, open: Opener<'_>) -> gpu::Result<()> {
        let (tuning, threads) = (&self.job.tuning, self.pool.current_num_threads());
        let (device, ring) =
            self.monitor.phase("open the GPU", || self.job.open_gpu(open, threads))?;
        self.monitor.phase("set the GPU up", || {
            let batch = batch_bytes(device.room()?, self.plan, tuning);
            let feed = Feed::new(&device, batch)?;
            let engine = Engine::new(&device, self.plan, batch, tuning)?.into();
            self.source.lend_gpu(&device)?;
            self.station.get_or_init(|| Station { engine, feed, ring, device });
            Ok(())
        })
    }

    fn finish_gpu(&self, station: &Station) -> gpu::Result<()> {
        let mut cpu = self.aggregator();
        station.feed.flush(|batch| self.run_batch(station, batch, &mut cpu))?;
        let mut engine = station.engine.lock();
        if self.failure.lock().is_none() {
            self.tally.lock().merge(&engine.finish(self.shards, self.pool)?);
            self.tally.lock().merge(&cpu.finish());
        }
        let mut report = self.monitor.report();
        report.note_gpu(&station.device);
        self.source.note_decoding(&mut report);
        report.spills = engine.spills;
        Ok(())
    }

    fn aggregator(&self) -> Aggregator<'a> {
        Aggregator::new(self.plan, self.shards, &self.job.tuning)
    }

    fn fail(&self, failure: Failure) {
        self.source.stop();
        failure.keep_if_first(&mut self.failure.lock());
    }

    fn lose(&self, error: gpu::Error) {
        self.source.stop();
        self.lost.get_or_init(|| error);
    }

    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let (mut cpu, mut spare) = (self.aggregator(), Vec::new());
        let mut slot = vec![0; self.job.tuning.cpu_chunk_bytes + exec::SLOT_EXTRA];
        while self.station.get().is_none() {
            let Some(taken) = self.source.take(&mut slot, &mut spare) else { break };
            let (began, bytes) = (Instant::now(), taken.bytes);
            if let Some(chunk) = self.unpack(taken) {
                self.add_on_cpu(&chunk, &mut cpu);
            }
            self.monitor.count_on_cpu(bytes, began.elapsed());
            if let Some(open) = self.monitor.tick().or_else(|| self.monitor.wake_for(self.source)) {
                scope.spawn(move || self.monitor.wake(|| self.start_gpu(open)));
            }
            self.monitor.rest();
        }
        if let Some(station) = self.station.get() {
            cpu.flush();
            self.feed(station, &mut cpu, &mut spare).unwrap_or_else(|error| self.lose(error));
        }
        let tally = cpu.finish();
        self.tally.lock().merge(&tally);
    }

    fn unpack<'b>(&self, taken: Taken<'b>) -> Option<Chunk<'b>> {
        taken.failure.into_iter().for_each(|failure| self.fail(failure));
        taken.chunk
    }

    fn add_on_cpu(&self, chunk: &Chunk<'_>, cpu: &mut Aggregator<'_>) {
        if let Err(fault) = cpu.add(chunk.shaped()) {
            self.fail(chunk.failure(fault));
        }
    }

    fn feed(
        &self,
        station: &Station,
        cpu: &mut Aggregator<'_>,
        spare: &mut Vec<u8>,
    ) -> gpu::Result<()> {
        let capacity = station.feed.capacity();
        let slot_bytes = self.job.tuning.gpu_chunk_bytes.min(capacity / 2) + exec::SLOT_EXTRA;
        let mut send = |slot: &mut [u8]| {
            if self.source.is_decoding() && self.feed_in_place(station, cpu)? {
                return Ok(true);
            }
            let Some(taken) = self.source.take(&mut slot[..slot_bytes], spare) else {
                return Ok(false);
            };
            let fits = taken.chunk.as_ref().is_none_or(|chunk| {
                chunk.rows.text().is_some_and(|text| text.bytes().len() <= capacity)
            });
            match fits {
                true => self.monitor.count_on_gpu(taken.bytes),
                false => self.monitor.count_on_cpu(taken.bytes, Duration::ZERO),
            }
            match self.unpack(taken) {
                Some(Chunk { rows: Rows::Text(text), place }) if fits => {
                    let alike = |a: &Place, b: &Place| a.part.shape == b.part.shape;
                    let run = |batch: &Batch<Place>| self.run_batch(station, batch, cpu);
                    // SAFETY: the text is in a lane's slot, or in `spare`, which is not pinned.
                    unsafe { station.feed.push(text.bytes(), place, alike, run)? };
                }
                Some(chunk) => self.add_on_cpu(&chunk, cpu),
                None => {}
            }
            self.monitor.tick();
            Ok(true)
        };
        let mut lane = station.ring.lane()?;
        while lane.with_slot(&mut send)?? {}
        Ok(())
    }

    /// Runs a batch that is decoded on the GPU, and says whether there was one.
    fn feed_in_place(&self, station: &Station, cpu: &mut Aggregator<'_>) -> gpu::Result<bool> {
        let fill = |target: &mut Buffer<u8>| {
            let measure =
                |text: &_, length, shape: &_| station.engine.lock().measure(text, length, shape);
            let taken =
                self.source.take_on_device((target, station.feed.capacity()), measure, None);
            Ok(taken?.map(|lodged| (lodged.length, lodged.place)))
        };
        station.feed.fill(fill, |batch| {
            self.monitor.count_on_gpu(batch.used());
            self.monitor.tick();
            self.run_batch(station, batch, cpu)
        })
    }

    fn run_batch(
        &self,
        station: &Station,
        batch: &Batch<Place>,
        cpu: &mut Aggregator<'_>,
    ) -> gpu::Result<()> {
        let (text, shape) = ((&batch.bytes, batch.used()), &batch.chunks[0].1.part.shape);
        let mut engine = station.engine.lock();
        if self.lost.get().is_some() {
            return Ok(());
        }
        let deferred = engine.add(text, shape, self.plan, (self.shards, self.pool));
        // A failed launch leaves the store in any state, so no other may follow it.
        let deferred = deferred.inspect_err(|error| self.lose(error.clone()))?;
        drop(engine);
        self.monitor.report().deferred_rows += deferred.len() as u64;
        for (chunk, place) in &batch.chunks {
            let [from, to] =
                [chunk.start, chunk.end].map(|at| deferred.partition_point(|r| r.start < at));
            if from < to {
                self.add_deferred(batch, (chunk, place), &deferred[from..to], cpu)?;
            }
        }
        Ok(())
    }

    /// Fetches records of one chunk that the GPU left out, and aggregates them on the CPU.
    fn add_deferred(
        &self,
        batch: &Batch<Place>,
        (chunk, place): (&Range<usize>, &Place),
        records: &[Range<usize>],
        cpu: &mut Aggregator<'_>,
    ) -> gpu::Result<()> {
        let whole = || batch.bytes.to_vec(chunk.clone());
        let fetched = (records.len() > FETCHED_SINGLY).then(whole).transpose()?;
        let excerpt = match &fetched {
            Some(bytes) => Excerpt::new(
                records.iter().map(|one| &bytes[one.start - chunk.start..][..one.len()]),
            ),
            None => {
                let each = records.iter().map(|record| batch.bytes.to_vec(record.clone()));
                Excerpt::new(each.collect::<gpu::Result<Vec<_>>>()?)
            }
        };
        if let Err(fault) = cpu.add((&Rows::Text(excerpt.text()), &place.part.shape)) {
            let (index, within) = excerpt.locate(fault.offset);
            let offset = records[index].start - chunk.start + within;
            self.fail(Failure::in_chunk(
                place,
                &fetched.map_or_else(whole, Ok)?,
                Fault { offset, ..fault },
            ));
        }
        Ok(())
    }
}
