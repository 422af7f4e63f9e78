//! One pass over the input. A step takes a chunk of text or a batch of typed rows, and aggregates it
//! or, once the GPU is ready and has room, sends it there.

mod feeder;
mod sifted;

use std::time::{Duration, Instant};

use column::{Batch, Fault, Rows};
use exec::cost::Selecting;
use exec::{Decoder, Demand, Finished, Flow, InputSlot, Job, Report, Scheduler, ThreadPool, Work};
use formats::input::{Chunk, Failure, Place, Source, Taken};
use parking_lot::Mutex;

use super::cpu::{Aggregator, Tally};
use super::gpu::{Feeding, Packer};
use super::plan::Plan;
use super::shards::Shards;
use crate::offload::crowds_the_gpu;
use feeder::Feeder;
pub use feeder::GpuShare;

/// Why a pass failed.
pub enum Halt {
    /// The GPU failed after it had taken some of the input.
    GpuLost(gpu::Error),
    Failed(column::Error),
}

impl From<column::Error> for Halt {
    fn from(error: column::Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Halt> for column::Error {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::GpuLost(error) => error.into(),
            Halt::Failed(error) => error,
        }
    }
}

/// What a scan leaves besides the groups.
pub struct Scanned {
    pub tally: Tally,
    pub report: Report,
    /// It is handed back so that freeing it need not delay the answer.
    pub gpu: Option<GpuShare>,
}

/// A typed chunk that a thread has begun.
struct OpenChunk {
    batches: Box<dyn Iterator<Item = Result<Batch, Fault>>>,
    place: Place,
    bytes_per_row: f64,
}

struct Worker<'a> {
    cpu: Aggregator<'a>,
    packer: Packer<'a>,
    slot: InputSlot,
    spare: Vec<u8>,
    open: Option<OpenChunk>,
}

struct Scan<'a> {
    job: &'a Job,
    plan: &'a Plan,
    source: &'a Source,
    shards: &'a Shards<'a>,
    pool: &'a ThreadPool,
    feeding: Feeding,
    tally: Mutex<Tally>,
    failure: Mutex<Option<Failure>>,
}

/// Aggregates all input into the shards.
pub fn scan<'a>(
    job: &'a Job,
    source: &'a Source,
    shards: &'a Shards<'a>,
    pool: &'a ThreadPool,
) -> Result<Scanned, Halt> {
    let plan = shards.plan;
    let feeding = if source.is_typed_input() { Feeding::Packed } else { Feeding::Text };
    let cpu_only = match feeding {
        Feeding::Text => plan.cpu_only().or(plan.programs.cpu_only).or(source.cpu_only()),
        Feeding::Packed if plan.are_keys_apart => Some("stats of typed input"),
        // The threads evaluate the expressions of packed rows.
        Feeding::Packed => plan.cpu_only(),
    };
    let crowding = crowds_the_gpu(job, &plan.programs);
    if let (Some(_), Some(sifting), None) = (cpu_only, source.sifting(), crowding) {
        return Ok(sifted::scan(job, source, sifting, shards)?);
    }
    let selecting = match (plan.held.is_empty(), plan.keys.is_empty()) {
        (true, _) => Selecting::Nothing,
        (false, true) => Selecting::FromAll,
        (false, false) => Selecting::ByGroup,
    };
    let demand = Demand { cpu_only: cpu_only.or(crowding), selecting, ..source.demand() };
    let tally = Tally::new(plan).into();
    let work = Scan { job, plan, source, shards, pool, feeding, tally, failure: Mutex::default() };

    let scheduler = Scheduler::new(job, work, demand).map_err(column::Error::from)?;
    scheduler.run(|()| Ok(Flow::Continue))?;
    if let Some(gpu) = scheduler.gpu() {
        let fetch = || Feeder { scheduler: &scheduler, gpu }.finish();
        if let Err(error) = scheduler.monitor.phase("fetch the groups", fetch) {
            scheduler.lose_gpu(error);
        }
    }
    let Finished { work, gpu, loss, report } = scheduler.finish();
    if let Some(error) = loss {
        return Err(Halt::GpuLost(error));
    }
    if let Some(failure) = work.failure.into_inner() {
        return Err(failure.into_error().into());
    }
    Ok(Scanned { tally: work.tally.into_inner(), report, gpu })
}

impl<'a> Work for Scan<'a> {
    type Worker = Worker<'a>;
    type Gpu = GpuShare;
    type Output = ();

    fn worker(&self) -> Worker<'a> {
        Worker {
            cpu: self.aggregator(),
            packer: Packer::new(self.plan),
            slot: InputSlot::new(&self.job.tuning),
            spare: Vec::new(),
            open: None,
        }
    }

    fn start_gpu(&self, scheduler: &Scheduler<Self>) -> gpu::Result<GpuShare> {
        let (device, ring) = exec::open_with_ring(scheduler)?;
        scheduler.monitor.phase("set the GPU up", || {
            let share = GpuShare::new(&device, ring, self.plan, self.feeding, &self.job.tuning)?;
            self.source.lend_gpu(&device)?;
            Ok(share)
        })
    }

    fn step(&self, worker: &mut Worker<'a>, scheduler: &Scheduler<Self>) -> Flow {
        if self.shards.has_failed() {
            self.source.stop();
        }
        if let Some(takeover) = &self.job.takeover {
            takeover.note_results(self.shards.count());
            // The rest of a chunk would keep the GPU waiting.
            worker.open.take_if(|_| takeover.has_happened());
        }
        // Input that is decoded on the GPU would have to come back for the CPU.
        let is_backed_up = !self.source.is_decoding()
            && scheduler.gpu().is_some_and(|gpu| gpu.is_backed_up() || worker.slot.is_backed_up());
        let stepped = scheduler.share_step(is_backed_up, |gpu| {
            match (gpu.map(|gpu| Feeder { scheduler, gpu }), self.feeding) {
                (feeder, _) if worker.open.is_some() => self.add_batch(worker, scheduler, feeder),
                (Some(feeder), Feeding::Text) => feeder.send_text(worker),
                _ => Ok(self.add_chunk(worker, scheduler)),
            }
        });
        stepped.unwrap_or_else(|error| {
            self.lose(scheduler, error);
            Flow::Stop
        })
    }

    fn retire(&self, worker: Worker<'a>) {
        let tally = worker.cpu.finish();
        self.tally.lock().merge(&tally);
    }

    fn wants_gpu(&self) -> bool {
        self.source.wants_gpu()
    }
}

impl<'a> Scan<'a> {
    fn aggregator(&self) -> Aggregator<'a> {
        Aggregator::new(self.plan, self.shards, &self.job.tuning)
    }

    fn fail(&self, failure: Failure) {
        self.source.stop();
        failure.keep_if_first(&mut self.failure.lock());
    }

    /// The GPU takes its groups with it, so the rest of the pass would be in vain.
    fn lose(&self, scheduler: &Scheduler<Self>, error: gpu::Error) {
        self.source.stop();
        scheduler.lose_gpu(error);
    }

    fn unpack<'b>(&self, taken: Taken<'b>) -> Option<Chunk<'b>> {
        if let Some(failure) = taken.failure {
            self.fail(failure);
        }
        taken.chunk
    }

    fn add_on_cpu(&self, chunk: &Chunk<'_>, cpu: &mut Aggregator<'_>) {
        if let Err(fault) = cpu.add(chunk.shaped()) {
            self.fail(chunk.failure(fault));
        }
    }

    /// Aggregates the next chunk if it is text, and else opens it for the next steps.
    fn add_chunk(&self, worker: &mut Worker<'a>, scheduler: &Scheduler<Self>) -> Flow {
        let Some(taken) = self.source.take(worker.slot.for_cpu(), &mut worker.spare) else {
            return Flow::Stop;
        };
        let began = Instant::now();
        let bytes = taken.bytes;
        match self.unpack(taken) {
            Some(Chunk { rows: Rows::Batches(batches), place }) => {
                let bytes_per_row = bytes as f64 / batches.rows() as f64;
                worker.open = Some(OpenChunk { batches: batches.decode(), place, bytes_per_row });
                return Flow::Continue;
            }
            Some(chunk) => self.add_on_cpu(&chunk, &mut worker.cpu),
            None => {}
        }
        count_on_cpu(scheduler, &worker.cpu, bytes, began.elapsed());
        Flow::Continue
    }

    /// Takes the next batch of the open chunk. A chunk may be a million rows, and the choice of
    /// device cannot wait for so many.
    fn add_batch(
        &self,
        worker: &mut Worker<'a>,
        scheduler: &Scheduler<Self>,
        feeder: Option<Feeder<'_, 'a>>,
    ) -> gpu::Result<Flow> {
        let Some(mut open) = worker.open.take() else { return Ok(Flow::Continue) };
        let batch = match open.batches.next() {
            Some(Ok(batch)) => batch,
            Some(Err(fault)) => {
                self.fail(Failure::in_chunk(&open.place, &[], fault));
                return Ok(Flow::Continue);
            }
            None => {
                if let Some(gpu) = scheduler.gpu() {
                    Feeder { scheduler, gpu }.send_packed(&mut worker.packer, &mut worker.slot)?;
                }
                return Ok(Flow::Continue);
            }
        };
        let bytes = (open.bytes_per_row * batch.rows() as f64).ceil() as usize;
        let chunk = Chunk { rows: Rows::Batches(Box::new(batch)), place: open.place.clone() };
        let added = match feeder {
            Some(feeder) if self.feeding == Feeding::Packed => {
                feeder.pack(worker, &chunk, bytes)?
            }
            _ => {
                let added = worker.cpu.add(chunk.shaped());
                // The threads would still decode and evaluate, so a GPU spares only the merging.
                let merging = worker.cpu.take_merging_time();
                count_on_cpu(scheduler, &worker.cpu, bytes, merging);
                added
            }
        };
        match added {
            Ok(()) => worker.open = Some(open),
            Err(fault) => self.fail(chunk.failure(fault)),
        }
        Ok(Flow::Continue)
    }
}

/// Counts bytes that a thread has aggregated, with the time of its steps that a GPU has too. That spares it
/// nothing where keys are new, since their groups must come back and be merged.
fn count_on_cpu(
    scheduler: &Scheduler<Scan<'_>>,
    cpu: &Aggregator<'_>,
    bytes: usize,
    time: Duration,
) {
    let spared = if cpu.meets_mostly_new_keys() { Duration::ZERO } else { time };
    scheduler.monitor.count_on_cpu(bytes, spared);
}
