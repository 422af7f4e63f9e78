//! Runs a job whose output follows the order of its input.
//!
//! Each thread takes a chunk and works on it: itself, or through one of a few engines on the GPU
//! once that is ready. It can still get at the chunk then, so it does whatever the GPU leaves or
//! fails at, and nothing is lost with the GPU. The calling thread takes the results in order.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{self, Scope};
use std::time::Duration;

use column::Result;
use gpu::{Device, Ring};
use parking_lot::Mutex;

use super::ordered::{OnDrop, Ordered};
use super::{Decoder, Job, Monitor, Opener, Report, SLOT_EXTRA, Target};

/// Enough for the copies and the waits of one to hide behind those of the others.
const ENGINES: usize = 6;

/// The work on a job's chunks.
pub trait Stage: Sync + Sized {
    /// One thread's memory.
    type Worker;
    /// What works on one chunk at a time on the GPU.
    type Engine: Send;
    /// What comes of a chunk, or of a part of one.
    type Parcel: Send;
    /// How much device memory an engine takes for each byte of a chunk.
    const BYTES_PER_BYTE: usize;

    /// The table that it reads, if the GPU may help to decode that.
    fn source(&self) -> Option<&dyn Decoder> {
        None
    }
    /// Makes a thread's memory.
    fn worker(&self) -> Self::Worker;
    /// Makes an engine for chunks of at most `capacity` bytes.
    fn engine(&self, device: &Device, capacity: usize) -> gpu::Result<Self::Engine>;
    /// Reads the next chunk into `slot` and sends what comes of it. Says whether to go on.
    fn take_turn(&self, worker: &mut Self::Worker, slot: &mut [u8], turn: &Turn<'_, Self>) -> bool;
}

struct Station<E> {
    engines: Vec<Mutex<E>>,
    capacity: usize,
    slot_bytes: usize,
    turns: AtomicUsize,
    ring: Ring,
    device: Device,
}

/// What a stage can use in its turn.
pub struct Turn<'a, S: Stage> {
    job: &'a Job<'a>,
    stage: &'a S,
    monitor: Monitor<'a>,
    threads: usize,
    station: OnceLock<Station<S::Engine>>,
    lost: OnceLock<gpu::Error>,
    ordered: Ordered<S::Parcel>,
}

impl<S: Stage> Turn<'_, S> {
    /// Has an engine work on a chunk of `length` bytes. It gives nothing if there is no engine, if
    /// the GPU fails, or if the chunk is left to the CPU.
    pub fn with_engine<R>(
        &self,
        length: usize,
        work: impl FnOnce(&mut S::Engine) -> gpu::Result<Option<R>>,
    ) -> Option<R> {
        let station = self
            .station
            .get()
            .filter(|station| length <= station.capacity && self.lost.get().is_none())?;
        let idle = station.engines.iter().find_map(Mutex::try_lock);
        let mut engine = idle.unwrap_or_else(|| {
            station.engines[station.turns.fetch_add(1, Relaxed) % station.engines.len()].lock()
        });
        work(&mut engine).map_err(|error| self.lose(error)).ok()?
    }

    /// Counts bytes that the GPU did, and the rows among them that it left to the CPU.
    pub fn count_on_gpu(&self, bytes: usize, deferred: usize) {
        self.monitor.count_on_gpu(bytes);
        self.monitor.report().deferred_rows += deferred as u64;
    }

    /// Counts bytes that the CPU did, in this much time besides reading and waiting.
    pub fn count_on_cpu(&self, bytes: usize, computing: Duration) {
        self.monitor.count_on_cpu(bytes, computing);
    }

    /// Counts bytes in which no record starts, for the device that would have had them.
    pub fn count_empty(&self, bytes: usize) {
        match self.with_engine(0, |_| Ok(Some(()))) {
            Some(()) => self.count_on_gpu(bytes, 0),
            None => self.count_on_cpu(bytes, Duration::ZERO),
        }
    }

    /// Sends a parcel of chunk `number`, and says whether more are wanted. Every chunk has a last.
    pub fn send(&self, number: u64, parcel: S::Parcel, last: bool) -> bool {
        self.ordered.send(number, parcel, last)
    }

    fn lose(&self, error: gpu::Error) {
        self.lost.get_or_init(|| error);
        if let Target::Gpu(_) = self.job.target {
            self.ordered.close();
        }
    }

    fn start_gpu(&self, open: Opener<'_>) -> gpu::Result<()> {
        let (device, ring) =
            self.monitor.phase("open the GPU", || self.job.open_gpu(open, self.threads))?;
        // A chunk is longer than its slot if its last record is.
        let (affordable, slot) = (
            device.room()? * 3 / 4 / S::BYTES_PER_BYTE,
            self.job.tuning.gpu_chunk_bytes + SLOT_EXTRA,
        );
        let (capacity, count) = (
            affordable.min(slot * 5 / 4),
            (affordable / (slot * 5 / 4)).clamp(1, ENGINES.min(self.threads)),
        );
        let engines = (0..count).map(|_| self.stage.engine(&device, capacity).map(Mutex::new));
        let engines =
            self.monitor.phase("set the GPU up", || engines.collect::<gpu::Result<_>>())?;
        self.stage.source().map(|source| source.lend_gpu(&device)).transpose()?;
        self.station.get_or_init(|| Station {
            engines,
            capacity,
            slot_bytes: slot.min((capacity * 4).div_ceil(5)),
            turns: 0.into(),
            ring,
            device,
        });
        Ok(())
    }

    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let (_leaving, mut worker) = (OnDrop(|| self.ordered.leave()), self.stage.worker());
        let mut take_turn = |slot: &mut [u8]| {
            let go_on = self.stage.take_turn(&mut worker, slot, self);
            let for_source = || self.monitor.wake_for(self.stage.source()?);
            if let Some(open) = self.monitor.tick().or_else(for_source).filter(|_| go_on) {
                scope.spawn(move || self.monitor.wake(|| self.start_gpu(open)));
            }
            self.monitor.rest();
            go_on
        };
        let (mut slot, mut go_on) = (vec![0; self.job.tuning.cpu_chunk_bytes + SLOT_EXTRA], true);
        while go_on {
            let Some(station) = self.station.get().filter(|_| self.lost.get().is_none()) else {
                go_on = take_turn(&mut slot);
                continue;
            };
            let mut feed = || {
                let mut lane = station.ring.lane()?;
                while go_on && self.lost.get().is_none() {
                    lane.with_slot(|slot| go_on = take_turn(&mut slot[..station.slot_bytes]))?;
                }
                Ok(())
            };
            feed().unwrap_or_else(|error| self.lose(error));
        }
    }
}

/// Runs a stage over input of this size, and passes its parcels to `consume` until that gives
/// false. `cpu_only` is what keeps the job from the GPU.
pub fn run_in_order<S: Stage>(
    job: &Job<'_>,
    stage: &S,
    (size, cpu_only): (Option<u64>, Option<&'static str>),
    mut consume: impl FnMut(S::Parcel) -> Result<bool>,
) -> Result<Report> {
    let (monitor, threads) = (Monitor::new(job, size, cpu_only), job.threads_for(size));
    let turn = Turn {
        job,
        stage,
        monitor,
        threads,
        station: OnceLock::new(),
        lost: OnceLock::new(),
        ordered: Ordered::new(threads),
    };
    turn.monitor.gpu_at_start()?.map(|open| turn.start_gpu(open)).transpose()?;
    thread::scope(|scope| {
        let (_closing, turn) = (OnDrop(|| turn.ordered.close()), &turn);
        (0..threads).for_each(|_| drop(scope.spawn(move || turn.work(scope))));
        let mut write = |parcel| turn.monitor.writing(|| consume(parcel));
        while turn.ordered.receive().map_or(Ok(false), &mut write)? {}
        Result::<()>::Ok(())
    })?;
    let mut report = turn.monitor.finish();
    if let Some(station) = turn.station.get() {
        report.note_gpu(&station.device);
        stage.source().inspect(|source| source.note_decoding(&mut report));
    }
    match (turn.lost.into_inner(), job.target) {
        (Some(error), Target::Gpu(_)) => return Err(error.into()),
        (Some(error), _) => report.notices.push(format!("{error}; the CPU did the rest")),
        (None, _) => {}
    }
    Ok(report)
}
