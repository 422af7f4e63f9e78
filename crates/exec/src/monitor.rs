//! Counts a job's progress, reports it, and gives the cost model its readings.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use gpu::Power;
use parking_lot::{Mutex, MutexGuard};

use crate::cost::{Pace, Reading, Throughput};
use crate::{Progress, Report};

/// How often progress is reported and a reading is taken.
const TICK: Duration = Duration::from_millis(1);

struct Ticker {
    due: Instant,
    throughput: Throughput,
}

/// The time of the one thread that takes all the output.
#[derive(Default)]
struct Writes {
    ended: Duration,
    current_since: Option<Instant>,
}

/// The counts that all threads of a job share.
pub struct Monitor {
    pub(crate) size: Option<u64>,
    progress: Option<Progress>,
    began: Instant,
    ticker: Mutex<Ticker>,
    cpu_bytes: AtomicU64,
    gpu_bytes: AtomicU64,
    computing_nanoseconds: AtomicU64,
    cpu_step_nanoseconds: AtomicU64,
    gpu_step_nanoseconds: AtomicU64,
    writes: Mutex<Writes>,
    report: Mutex<Report>,
}

impl Monitor {
    /// Starts the clock on input of this size.
    pub(crate) fn new(
        size: Option<u64>,
        progress: Option<Progress>,
        throughput: Throughput,
        report: Report,
    ) -> Self {
        let began = Instant::now();
        Self {
            size,
            progress,
            began,
            ticker: Ticker { due: began, throughput }.into(),
            cpu_bytes: 0.into(),
            gpu_bytes: 0.into(),
            computing_nanoseconds: 0.into(),
            cpu_step_nanoseconds: 0.into(),
            gpu_step_nanoseconds: 0.into(),
            writes: Mutex::default(),
            report: report.into(),
        }
    }

    /// Counts bytes that the CPU did, and the time of it that a GPU would have spared.
    pub fn count_on_cpu(&self, bytes: usize, computing: Duration) {
        self.cpu_bytes.fetch_add(bytes as u64, Relaxed);
        self.computing_nanoseconds.fetch_add(computing.as_nanos() as u64, Relaxed);
    }

    /// Counts bytes that the GPU did.
    pub fn count_on_gpu(&self, bytes: usize) {
        self.gpu_bytes.fetch_add(bytes as u64, Relaxed);
    }

    /// Counts the whole time of a thread's step.
    pub(crate) fn count_step(&self, is_on_gpu: bool, time: Duration) {
        let total = if is_on_gpu { &self.gpu_step_nanoseconds } else { &self.cpu_step_nanoseconds };
        total.fetch_add(time.as_nanos() as u64, Relaxed);
    }

    /// The pace of those steps on the CPU, and on the GPU.
    pub(crate) fn paces(&self) -> (Pace, Pace) {
        let pace = |bytes: &AtomicU64, nanoseconds: &AtomicU64| Pace {
            bytes: bytes.load(Relaxed),
            seconds: nanoseconds.load(Relaxed) as f64 / 1e9,
        };
        let cpu = pace(&self.cpu_bytes, &self.cpu_step_nanoseconds);
        (cpu, pace(&self.gpu_bytes, &self.gpu_step_nanoseconds))
    }

    /// Runs `write` on the thread that takes all the output, and counts its time.
    pub(crate) fn writing<R>(&self, write: impl FnOnce() -> R) -> R {
        self.writes.lock().current_since = Some(Instant::now());
        let result = write();
        let ended = self.time_writing();
        *self.writes.lock() = Writes { ended, current_since: None };
        result
    }

    fn time_writing(&self) -> Duration {
        let writes = self.writes.lock();
        writes.ended + writes.current_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    fn bytes_done(&self) -> u64 {
        self.cpu_bytes.load(Relaxed) + self.gpu_bytes.load(Relaxed)
    }

    /// Whether too much is done to start anew.
    pub(crate) fn is_nearly_done(&self) -> bool {
        const TENTHS: u64 = 7;
        self.size.is_some_and(|size| 10 * self.bytes_done() > TENTHS * size)
    }

    /// Reports progress if it is time. Gives whether the GPU would pay, if that was looked at.
    pub(crate) fn tick(&self, may_wake: bool, results: u64) -> Option<bool> {
        let now = Instant::now();
        let mut ticker = self.ticker.try_lock()?;
        if now < ticker.due {
            return None;
        }
        ticker.due = now + TICK;
        if let Some(progress) = &self.progress {
            progress(self.bytes_done(), self.size);
        }
        may_wake.then(|| ticker.throughput.wants_gpu(self.reading(now, results)))
    }

    /// See [`Throughput::confirms_takeover`].
    pub(crate) fn confirms_takeover(&self, power: Power, results: u64) -> bool {
        let reading = self.reading(Instant::now(), results);
        self.ticker.lock().throughput.confirms_takeover(reading, power)
    }

    fn reading(&self, now: Instant, results: u64) -> Reading {
        Reading {
            elapsed: (now - self.began).as_secs_f64(),
            bytes: self.bytes_done(),
            working: self.cpu_step_nanoseconds.load(Relaxed) as f64 / 1e9,
            computing: self.computing_nanoseconds.load(Relaxed) as f64 / 1e9,
            writing: self.time_writing().as_secs_f64(),
            results,
        }
    }

    /// The time since it began, less any in which its output was taken. That of a stream is not known, since
    /// the threads may only have waited for it.
    pub(crate) fn time_at_work(&self) -> Option<Duration> {
        self.size.map(|_| self.began.elapsed().saturating_sub(self.time_writing()))
    }

    /// The report so far.
    pub fn report(&self) -> MutexGuard<'_, Report> {
        self.report.lock()
    }

    /// Runs `work`, and notes its time under this name.
    pub fn phase<R>(&self, name: &'static str, work: impl FnOnce() -> R) -> R {
        let began = Instant::now();
        let result = work();
        self.report().phases.push((name, began.elapsed()));
        result
    }

    /// The report, with the whole time as the phase "scan".
    pub(crate) fn finish(self) -> Report {
        let mut report = self.report.into_inner();
        report.cpu_bytes = self.cpu_bytes.into_inner();
        report.gpu_bytes = self.gpu_bytes.into_inner();
        report.phases.insert(0, ("scan", self.began.elapsed()));
        report.phases.push(("write during the scan", self.writes.into_inner().ended));
        report
    }
}
