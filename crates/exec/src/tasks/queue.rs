//! The owner's side of a task queue. It starts threads when they are first needed.

use std::io;
use std::sync::Arc;
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use gpu::Device;
use parking_lot::Mutex;

use super::kind::TaskKind;
use super::pending::Pending;
use super::work::{Tasks, Worker};
use crate::{Demand, Job, Scheduler};

/// How often an owner that waits looks at the GPU: whether to wake it, and whether it has started.
const TICK: Duration = Duration::from_millis(2);
/// A thread and its tasks in flight take up to 16 MB, so this keeps a job under 2 GB.
const MOST_THREADS: usize = 96;
/// The most input that unfinished tasks may hold.
const MOST_WEIGHT: usize = 384 << 20;

struct Shared<K: TaskKind> {
    scheduler: Scheduler<Tasks<K>>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl<K: TaskKind> Shared<K> {
    /// Says whether the thread started.
    fn spawn(self: &Arc<Self>, run: impl FnOnce(&Arc<Self>) + Send + 'static) -> bool {
        let shared = self.clone();
        let thread = Builder::new().spawn(move || {
            let _sender = shared.scheduler.outputs.sender();
            run(&shared);
        });
        thread.map(|thread| self.threads.lock().push(thread)).is_ok()
    }

    fn spawn_worker(self: &Arc<Self>, worker: fn() -> Worker<K>) -> bool {
        self.spawn(move |shared| shared.scheduler.take_steps(worker(), || shared.wake_gpu()))
    }

    /// If the GPU cannot start, the threads go on without it.
    fn wake_gpu(self: &Arc<Self>) {
        self.spawn(|shared| drop(shared.scheduler.start_gpu()));
    }

    /// Starts or wakes whoever has something to do.
    fn dispatch(self: &Arc<Self>, pending: &mut Pending<K>) {
        let scheduler = &self.scheduler;
        // An only task is not worth a thread.
        let tasks = if pending.len() > 1 { pending.len() } else { 0 };
        while pending.workers < Tasks::most_workers(scheduler).min(tasks)
            && self.spawn_worker(|| Worker::Cpu(Default::default()))
        {
            pending.workers += 1;
        }
        if let Some(lanes) = scheduler.gpu() {
            pending.is_long |= pending.has_full_batch(lanes.batch);
            while pending.lanes < if pending.is_long { lanes.count } else { 1 } {
                if !self.spawn_worker(|| Worker::Gpu(None)) {
                    scheduler
                        .lose_gpu(gpu::Error::Failed("a thread for it could not start".into()));
                    break;
                }
                pending.lanes += 1;
            }
        }
        scheduler.work.notify(pending, scheduler);
    }

    fn tick(self: &Arc<Self>) {
        if self.scheduler.tick() {
            self.wake_gpu();
        }
    }

    fn window(&self) -> usize {
        match (self.scheduler.gpu(), self.scheduler.threads) {
            (Some(lanes), _) => {
                (lanes.count + 1) * lanes.batch.tasks + 4 * Tasks::most_workers(&self.scheduler)
            }
            (None, 1) => 1,
            (None, threads) => 2 * threads + 2,
        }
    }

    /// Fails if nobody is left to do the tasks.
    fn check(&self) -> io::Result<()> {
        // A loss is noted before it closes the queue, so the queue is looked at first.
        let is_closed = self.scheduler.outputs.is_closed();
        match self.scheduler.accelerator.loss() {
            Some(error) if self.scheduler.job.needs_gpu() => Err(io::Error::other(error.clone())),
            _ if is_closed => panic!("a task does not panic"),
            _ => Ok(()),
        }
    }
}

/// Tasks that start in the order in which they are pushed, and give their results in that order.
pub struct TaskQueue<K: TaskKind> {
    shared: Arc<Shared<K>>,
    /// For the tasks that the owner does itself.
    pub scratch: K::Scratch,
    process: u32,
}

impl<K: TaskKind> TaskQueue<K> {
    /// With one thread and no GPU, all work is done on the owner's thread.
    pub fn new(kind: K, job: &Job) -> io::Result<Self> {
        let job =
            Job { threads: job.threads.clamp(1, MOST_THREADS), progress: None, ..job.clone() };
        let demand = Demand { bounds_outputs: true, ..Demand::default() };
        let scheduler = Scheduler::new(&job, Tasks::new(kind, &job), demand);
        let shared =
            Shared { scheduler: scheduler.map_err(io::Error::other)?, threads: Mutex::default() };
        let shared = Arc::new(shared);
        // A lane that is named sets itself up while the first tasks are read.
        shared.dispatch(&mut shared.scheduler.work.pending.lock());
        Ok(Self { shared, scratch: Default::default(), process: std::process::id() })
    }

    /// Says what all tasks will weigh, so that a long job can wake its GPU early.
    pub fn expect(&mut self, weight: u64) {
        self.shared.scheduler.work.sample.lock().whole = Some(weight);
    }

    /// Has a GPU share the work from now on, within `room` bytes of its memory, unless one does.
    pub fn add_gpu(&mut self, device: &Device, room: usize) {
        let Scheduler { work, accelerator, .. } = &self.shared.scheduler;
        if accelerator.get().is_none() && accelerator.loss().is_none() {
            let device = match device.is_optional() {
                true => device.with_patience(&accelerator.patience),
                false => device.clone(),
            };
            // If there is too little room, the threads go on alone.
            let _ = accelerator.start(|| work.plan_lanes(&device, room));
            self.shared.dispatch(&mut work.pending.lock());
        }
    }

    /// How many threads it may use.
    pub fn threads(&self) -> usize {
        self.shared.scheduler.threads
    }

    /// Why a GPU that had begun to work stopped.
    pub fn gpu_fault(&self) -> Option<gpu::Error> {
        self.shared.scheduler.accelerator.loss().cloned()
    }

    /// Gives the GPU up. That is an error if the threads may not take over.
    pub fn lose_gpu(&mut self, error: gpu::Error) -> io::Result<()> {
        let scheduler = &self.shared.scheduler;
        scheduler.lose_gpu(error);
        scheduler.work.notify_all(&scheduler.work.pending.lock());
        self.shared.check()
    }

    /// How many tasks should be under way to keep everything busy.
    pub fn window(&self) -> usize {
        self.shared.window()
    }

    /// Adds a task.
    pub fn push(&mut self, task: K::Task) {
        self.shared.tick();
        let mut pending = self.shared.scheduler.work.pending.lock();
        pending.push(task);
        self.shared.dispatch(&mut pending);
    }

    /// Forgets the oldest task, if there is any, which then need not run.
    pub fn skip(&mut self) {
        let mut pending = self.shared.scheduler.work.pending.lock();
        if pending.len() > 0 {
            pending.pop();
            self.shared.scheduler.outputs.skip();
        }
    }

    /// Waits for the oldest result, if there is any task.
    pub fn next_result(&mut self) -> io::Result<Option<K::Done>> {
        self.result_while(|_, pending| pending.len() > 0)
    }

    /// The oldest result if it is ready. It waits only while there is no room for another task.
    pub fn next_result_if_due(&mut self) -> io::Result<Option<K::Done>> {
        self.result_while(|shared, pending| {
            pending.len() >= shared.window() || pending.unfinished_weight >= MOST_WEIGHT
        })
    }

    fn result_while(
        &mut self,
        waits: fn(&Shared<K>, &Pending<K>) -> bool,
    ) -> io::Result<Option<K::Done>> {
        let shared = &self.shared;
        let scheduler = &shared.scheduler;
        let mut pending = scheduler.work.pending.lock();
        let mut is_first_round = true;
        let outcome = loop {
            if let Some(done) = scheduler.outputs.try_receive() {
                pending.pop();
                break Ok(Some(done));
            }
            if !waits(shared, &pending) {
                break Ok(None);
            }
            if let Err(error) = shared.check() {
                break Err(error);
            }
            // A GPU that starts during the wait gets no small batch of what was queued for the CPU.
            pending.is_awaited |=
                is_first_round && scheduler.gpu().is_some() || pending.is_first_queued();
            is_first_round = false;
            shared.dispatch(&mut pending);

            let is_alone = pending.workers == 0
                && Tasks::working_gpu(scheduler).is_none()
                && !scheduler.job.needs_gpu();
            if !(is_alone && scheduler.work.do_one(&mut pending, &mut self.scratch, scheduler)) {
                parking_lot::MutexGuard::unlocked(&mut pending, || scheduler.outputs.wait(TICK));
            }
            shared.tick();
        };
        pending.is_awaited = false;
        shared.dispatch(&mut pending);
        outcome
    }
}

impl<K: TaskKind> Drop for TaskQueue<K> {
    /// The owner must hold no result, since a lane may be waiting for that.
    fn drop(&mut self) {
        // A fork has no threads to wait for, and may find a lock held for ever.
        if self.process != std::process::id() {
            return;
        }
        let Scheduler { work, outputs, accelerator, .. } = &self.shared.scheduler;
        accelerator.wake();
        accelerator.patience.end();
        let mut pending = work.pending.lock();
        pending.is_closed = true;
        while pending.len() > 0 {
            pending.pop();
            outputs.skip();
        }
        work.notify_all(&pending);
        drop(pending);
        for thread in std::iter::from_fn(|| self.shared.threads.lock().pop()) {
            let _ = thread.join();
        }
    }
}
