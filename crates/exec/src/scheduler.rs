//! The one scheduler. Every thread runs the same loop: take a step of the work, on the GPU if that
//! is ready and else on the CPU, and then see whether it is time to wake the GPU.

use std::thread::{self, Builder};
use std::time::Instant;

use column::Result;
use gpu::{Device, Patience};

use crate::cost::{Pace, Selecting, Throughput, bytes_to_weigh, resting_threads};
use crate::queue::OrderedQueue;
use crate::rest::Rest;
use crate::threads::cannot_start;
use crate::{Accelerator, Job, Monitor, Report, Takeover, Target};

/// Whether to go on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    /// There may be more to do.
    Continue,
    /// There is not.
    Stop,
}

impl Flow {
    /// Continues if this holds.
    pub fn continue_if(holds: bool) -> Self {
        if holds { Self::Continue } else { Self::Stop }
    }
}

/// What a scheduler runs.
pub trait Work: Sync + Sized {
    /// One thread's memory.
    type Worker;
    /// What it sets up on the GPU, for all threads.
    type Gpu: Send + Sync;
    /// What its steps send.
    type Output: Send;

    /// Makes a thread's memory.
    fn worker(&self) -> Self::Worker;
    /// Opens the GPU and sets up on it.
    fn start_gpu(&self, scheduler: &Scheduler<Self>) -> gpu::Result<Self::Gpu>;
    /// Takes the next piece of work and does it, on [`Scheduler::gpu`] if there is one.
    fn step(&self, worker: &mut Self::Worker, scheduler: &Scheduler<Self>) -> Flow;
    /// Takes a thread's memory after its last step.
    fn retire(&self, _worker: Self::Worker) {}
    /// Whether it has a reason of its own to wake the GPU, besides its throughput.
    fn wants_gpu(&self) -> bool {
        false
    }
}

/// What a scheduler must know of its work beforehand.
#[derive(Debug, Clone, Copy, Default)]
pub struct Demand {
    /// How many bytes it reads, if that is known.
    pub size: Option<u64>,
    /// Whether so few bytes may stand for so many rows that it is worth all threads anyway.
    pub is_dense: bool,
    /// What keeps it from the GPU, if anything.
    pub cpu_only: Option<&'static str>,
    /// Whether it holds values to select from.
    pub selecting: Selecting,
    /// Whether the GPU is slow at first, and gets faster with the rows that it sees.
    pub gpu_learns: bool,
    /// Whether it bounds its own outputs. If not, a thread that is far ahead waits to send.
    pub bounds_outputs: bool,
}

impl Demand {
    /// How many of a job's threads it is worth.
    pub fn threads(&self, job: &Job) -> usize {
        if self.is_dense { job.threads } else { job.threads_for(self.size) }
    }

    /// How many outputs its threads may be ahead of the one that is consumed.
    fn window(&self, job: &Job) -> u64 {
        if self.bounds_outputs {
            return u64::MAX;
        }
        // Encoded groups are written in bursts, which threads with small outputs should not have to wait for.
        let outputs_each = if job.cores.is_some() && !self.is_dense { 4 } else { 2 };
        outputs_each * self.threads(job) as u64
    }
}

/// Some work, and the threads and the GPU that do it.
pub struct Scheduler<W: Work> {
    /// The work.
    pub work: W,
    /// What it may use.
    pub job: Job,
    /// How many threads it is worth.
    pub threads: usize,
    /// Its counts.
    pub monitor: Monitor,
    is_cpu_only: bool,
    gpu_learns: bool,
    rest: Rest,
    pub(crate) accelerator: Accelerator<W::Gpu>,
    pub(crate) outputs: OrderedQueue<W::Output>,
}

/// What is left when a scheduler's threads have ended.
pub struct Finished<W: Work> {
    /// The work.
    pub work: W,
    /// What it set up on the GPU.
    pub gpu: Option<W::Gpu>,
    /// Why the GPU stopped after it had started.
    pub loss: Option<gpu::Error>,
    /// How it went.
    pub report: Report,
}

/// Runs a function when it is dropped, so also on a panic.
struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl<W: Work> Scheduler<W> {
    /// Starts the clock, and the GPU if the job has asked for it by name.
    pub fn new(job: &Job, work: W, demand: Demand) -> gpu::Result<Self> {
        let Demand { size, cpu_only, selecting, gpu_learns, .. } = demand;
        let threads = demand.threads(job);
        // Once the GPU is open, each job decides for itself.
        let is_paid_for = job.is_gpu_paid_for();
        let later_bytes = if is_paid_for { 0 } else { job.later_bytes };
        let all_bytes = size.map(|size| bytes_to_weigh(size, later_bytes));
        let mut throughput = Throughput::new(all_bytes, threads, is_paid_for, job.power);
        throughput.hold_values(selecting);
        throughput.allow(cpu_only.is_none(), job.takeover.as_ref().map(|own| own.anew));
        throughput.expect_overhead(job.gpu_overhead);
        let report = Report { threads, cpu_only, ..Report::default() };
        let scheduler = Self {
            work,
            job: job.clone(),
            threads,
            monitor: Monitor::new(size, job.progress.clone(), throughput, report),
            is_cpu_only: cpu_only.is_some(),
            gpu_learns,
            rest: Rest::default(),
            accelerator: Accelerator::new(job),
            outputs: OrderedQueue::new(demand.window(job)),
        };
        if job.needs_gpu() && scheduler.is_cpu_only {
            // Work that cannot use the GPU still fails without one, so that a script finds out.
            job.open_gpu()?;
        } else if job.needs_gpu() {
            scheduler.start_gpu()?;
        }
        Ok(scheduler)
    }

    /// What the work has set up on the GPU, while that works.
    pub fn gpu(&self) -> Option<&W::Gpu> {
        self.accelerator.get()
    }

    /// Runs a step that either device can do. It gets the GPU if that is the faster for this thread,
    /// and is not backed up with work. So the threads that it cannot keep busy work on beside it.
    pub fn share_step<R>(&self, is_backed_up: bool, step: impl FnOnce(Option<&W::Gpu>) -> R) -> R {
        let prefers_gpu = || {
            let (cpu, gpu) = self.monitor.paces();
            let is_learning = self.gpu_learns && Pace::is_too_soon(cpu, gpu, self.monitor.size);
            let is_favoured = is_learning || Pace::favours_gpu(cpu, gpu, self.threads);
            self.job.needs_gpu() || is_favoured && !is_backed_up
        };
        let gpu = match self.gpu() {
            Some(gpu) if prefers_gpu() => Some(gpu),
            _ => None,
        };
        let began = Instant::now();
        let result = step(gpu);
        self.monitor.count_step(gpu.is_some(), began.elapsed());
        result
    }

    /// Opens the job's GPU, and notes how long that took. Unless the job needs it, neither this nor
    /// the loading of its kernels outlasts the job's work.
    pub fn open_gpu(&self) -> gpu::Result<Device> {
        let patience = &self.accelerator.patience;
        let job = self.job.clone();
        self.monitor.phase("open the GPU", || match job.target {
            Target::Auto { warm: true, .. } => Ok(job.open_gpu()?.with_patience(patience)),
            Target::Auto { .. } => {
                Ok(patience.wait_for(move || job.open_gpu())?.with_patience(patience))
            }
            _ => job.open_gpu(),
        })
    }

    /// Gives the GPU up after a fault. If the job needs it, no more outputs are wanted.
    pub fn lose_gpu(&self, error: gpu::Error) {
        self.accelerator.lose(error);
        if self.job.needs_gpu() {
            self.outputs.close();
        }
    }

    /// Sends a part of output `number`. Each number from 0 on has a last part.
    pub fn send(&self, number: u64, output: W::Output, is_last: bool) -> Flow {
        Flow::continue_if(self.outputs.send(number, output, is_last))
    }

    pub(crate) fn start_gpu(&self) -> gpu::Result<()> {
        if !self.job.needs_gpu() && !self.job.is_warm() {
            let threads = resting_threads(self.threads, self.job.takeover.is_some());
            self.rest.begin(threads, self.job.gpu_opening_since.unwrap_or_else(Instant::now));
        }
        let started = self.accelerator.start(|| {
            self.offer_takeover()?;
            self.work.start_gpu(self)
        });
        self.rest.end();
        started
    }

    /// Opens the GPU for the job's takeover, if it has one. It fails unless the GPU is then to join the threads.
    fn offer_takeover(&self) -> gpu::Result<()> {
        let Some(takeover) = &self.job.takeover else { return Ok(()) };
        let device = self.open_gpu()?;
        // It was woken as a usual GPU, and may have turned out to be a slower one.
        let gains = || {
            self.job.tuning.wake_at_once
                || self.monitor.confirms_takeover(device.power(), takeover.results())
        };
        if takeover.prepare(&device) && gains() && !self.monitor.is_nearly_done() {
            takeover.end_job();
        }
        if takeover.has_happened() {
            return Err(Patience::too_late());
        }
        if self.is_cpu_only {
            return Err(gpu::Error::Unavailable("it was too slow, too small or not ready".into()));
        }
        Ok(())
    }

    /// Reports progress, and says whether the caller must now have [`Self::start_gpu`] run.
    pub(crate) fn tick(&self) -> bool {
        let takeover = self.job.takeover.as_deref();
        let may_wake = (!self.is_cpu_only || takeover.is_some()) && self.accelerator.is_asleep();
        let verdict = self.monitor.tick(may_wake, takeover.map_or(0, Takeover::results));
        let pays = verdict.is_some_and(|pays| pays || self.job.tuning.wake_at_once);
        (pays || may_wake && self.work.wants_gpu()) && self.accelerator.wake()
    }

    /// A thread's loop. `wake` must run [`Self::start_gpu`] on another thread.
    pub(crate) fn take_steps(&self, mut worker: W::Worker, wake: impl Fn()) {
        while self.work.step(&mut worker, self) == Flow::Continue {
            if self.tick() {
                wake();
            }
            self.rest.join_if_wanted();
        }
        // The work is running out, and a thread that rests may hold some of it.
        self.rest.end();
        self.work.retire(worker);
    }

    /// Does all the work. The calling thread gives the outputs to `consume`, in order.
    pub fn run(&self, mut consume: impl FnMut(W::Output) -> Result<Flow>) -> Result<()> {
        thread::scope(|scope| {
            let _closing = OnDrop(|| {
                self.outputs.close();
                self.accelerator.abandon_start();
            });
            // If the GPU cannot start, the threads go on without it.
            let wake = || drop(Builder::new().spawn_scoped(scope, || self.start_gpu()));
            if self.job.takeover.as_ref().is_some_and(|own| own.is_certain)
                && self.accelerator.wake()
            {
                wake();
            }
            for _ in 0..self.threads {
                let sender = self.outputs.sender();
                let work = move || {
                    let _sender = sender;
                    self.take_steps(self.work.worker(), wake);
                };
                let started = Builder::new().spawn_scoped(scope, work);
                started.map_err(|error| cannot_start(self.threads, error))?;
            }
            while let Some(output) = self.outputs.receive() {
                if self.monitor.writing(|| consume(output))? == Flow::Stop {
                    break;
                }
            }
            Ok(())
        })
    }

    /// Stops the clock.
    pub fn finish(self) -> Finished<W> {
        if let Target::Auto { warm: false, .. } = self.job.target
            && let Some(time) = self.monitor.time_at_work()
        {
            self.job.lost_time.add_scan(time);
        }
        let mut report = self.monitor.finish();
        report.gpu_fault = self.accelerator.start_fault().cloned();
        let loss = self.accelerator.loss().cloned();
        Finished { work: self.work, gpu: self.accelerator.into_inner(), loss, report }
    }
}
