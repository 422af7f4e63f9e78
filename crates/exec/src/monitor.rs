//! Counts a job's progress, reports it, and says when to wake the GPU.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use gpu::{Pace, Reading};
use parking_lot::{Mutex, MutexGuard, RwLock};

use super::{Decoder, Job, Opener, Report, Target};

/// How often progress is reported and the pace is read.
const TICK: Duration = Duration::from_millis(1);

/// What all threads of one pass over the input share.
pub struct Monitor<'a> {
    job: &'a Job<'a>,
    size: Option<u64>,
    began: Instant,
    /// When the next tick is due, and the pace until the GPU has been woken.
    next: Mutex<(Instant, Option<Pace>)>,
    /// It is locked while the GPU starts, and so many more threads are to wait for it.
    starting: RwLock<()>,
    to_rest: AtomicUsize,
    cpu_bytes: AtomicU64,
    gpu_bytes: AtomicU64,
    computing_nanoseconds: AtomicU64,
    /// The time of the writes that have ended, and when any other began.
    writes: Mutex<(Duration, Option<Instant>)>,
    report: Mutex<Report>,
}

impl<'a> Monitor<'a> {
    /// Starts the clock on input of this size. `cpu_only` is what keeps the job from the GPU.
    pub fn new(job: &'a Job<'a>, size: Option<u64>, cpu_only: Option<&'static str>) -> Self {
        let threads = job.threads_for(size);
        let pace = match (job.target, cpu_only) {
            (Target::Auto { warm, .. }, None) => Some(Pace::new(size, threads, warm)),
            _ => None,
        };
        let (cpu_bytes, gpu_bytes, computing_nanoseconds, writes) = Default::default();
        let (began, report) =
            (Instant::now(), Report { threads, cpu_only, ..Report::default() }.into());
        Self {
            job,
            size,
            began,
            next: (began, pace).into(),
            starting: RwLock::default(),
            to_rest: Pace::resting(threads).into(),
            cpu_bytes,
            gpu_bytes,
            computing_nanoseconds,
            writes,
            report,
        }
    }

    /// Has all threads rest while the GPU starts. The values that they held meanwhile would have to
    /// follow the others there, which costs as much as they gain.
    pub fn hold_values(&mut self) {
        *self.to_rest.get_mut() = usize::MAX;
        self.next.get_mut().1.iter_mut().for_each(Pace::hold_values);
    }

    /// The way to the GPU, if the job must start with it. One that cannot use it still needs it.
    pub fn gpu_at_start(&self) -> gpu::Result<Option<Opener<'a>>> {
        match (self.job.target, self.report().cpu_only) {
            (Target::Gpu(open), None) => Ok(Some(open)),
            (Target::Gpu(open), Some(_)) => open().map(|_| None),
            _ => Ok(None),
        }
    }

    /// Counts bytes that the CPU did, in this much time besides reading them.
    pub fn count_on_cpu(&self, bytes: usize, computing: Duration) {
        self.cpu_bytes.fetch_add(bytes as u64, Relaxed);
        self.computing_nanoseconds.fetch_add(computing.as_nanos() as u64, Relaxed);
    }

    /// Counts bytes that the GPU did.
    pub fn count_on_gpu(&self, bytes: usize) {
        self.gpu_bytes.fetch_add(bytes as u64, Relaxed);
    }

    /// Runs `write` on the thread that takes all the output, and counts its time.
    pub fn writing<R>(&self, write: impl FnOnce() -> R) -> R {
        self.writes.lock().1 = Some(Instant::now());
        let result = write();
        *self.writes.lock() = (self.time_writing(), None);
        result
    }

    fn time_writing(&self) -> Duration {
        let (ended, began) = *self.writes.lock();
        ended + began.map_or(Duration::ZERO, |began| began.elapsed())
    }

    /// Reports progress if it is time, and gives the way to open the GPU if it should be woken.
    pub fn tick(&self) -> Option<Opener<'a>> {
        let now = Instant::now();
        let mut next = self.next.try_lock().filter(|next| now >= next.0)?;
        next.0 = now + TICK;
        let bytes = self.cpu_bytes.load(Relaxed) + self.gpu_bytes.load(Relaxed);
        if let Some(progress) = self.job.progress {
            progress(bytes, self.size);
        }
        let elapsed = (now - self.began).as_secs_f64();
        let computing = self.computing_nanoseconds.load(Relaxed) as f64 / 1e9;
        let writing = self.time_writing().as_secs_f64();
        let (reading, wake) =
            (Reading { elapsed, bytes, computing, writing }, self.job.tuning.wake_at_once);
        next.1.take_if(|pace| wake || pace.wants_gpu(reading))?;
        self.job.target.opener()
    }

    /// Gives the way to open the GPU if the input's decoder wants it, and it has not been woken.
    pub fn wake_for(&self, source: &dyn Decoder) -> Option<Opener<'a>> {
        source.wants_gpu().then(|| self.next.lock().1.take())??;
        self.job.target.opener()
    }

    /// Starts the GPU beside the working threads. If that fails, they go on without it.
    pub fn wake(&self, start: impl FnOnce() -> gpu::Result<()>) {
        let _starting = self.starting.write();
        let fault = start().err();
        self.report().gpu_fault = fault;
    }

    /// Between two chunks: waits until the GPU has started, if this thread is one of those to rest.
    pub fn rest(&self) {
        if self.starting.is_locked_exclusive()
            && self.to_rest.fetch_update(Relaxed, Relaxed, |more| more.checked_sub(1)).is_ok()
        {
            drop(self.starting.read());
        }
    }

    /// The report so far.
    pub fn report(&self) -> MutexGuard<'_, Report> {
        self.report.lock()
    }

    /// Runs `work`, and notes its time under this name.
    pub fn phase<R>(&self, name: &'static str, work: impl FnOnce() -> R) -> R {
        let (began, result) = (Instant::now(), work());
        self.report().phases.push((name, began.elapsed()));
        result
    }

    /// The report, with the whole time as the phase "scan".
    pub fn finish(self) -> Report {
        let (cpu_bytes, gpu_bytes) = (self.cpu_bytes.into_inner(), self.gpu_bytes.into_inner());
        let mut report = Report { cpu_bytes, gpu_bytes, ..self.report.into_inner() };
        report.phases.insert(0, ("scan", self.began.elapsed()));
        report.phases.push(("write during the scan", self.writes.into_inner().0));
        report
    }
}
