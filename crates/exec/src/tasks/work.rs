//! The steps of a task queue's threads: a task on the CPU, or a batch in a lane of the GPU.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use gpu::{Device, Power};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::kind::{BatchSize, TaskKind};
use super::pending::Pending;
use crate::cost::{TaskSample, threads_beside_gpu};
use crate::{Flow, Job, Scheduler, Work};

/// Where memory is short, fewer lanes are better than batches of fewer tasks than this.
const LEAST_TASKS: usize = 8;
/// A thread and its tasks in flight take up to 16 MB, so this keeps a job under 2 GB.
const MOST_THREADS_BESIDE_GPU: usize = 32;

/// A lane that takes longer to set up is compiling its kernels.
const LANE_SET_UP: Duration = Duration::from_millis(100);

/// How a GPU's memory is shared out.
pub struct Lanes {
    device: Device,
    pub batch: BatchSize,
    pub count: usize,
    planned: Instant,
}

/// A lane's stream and memory.
pub struct Lane<K: TaskKind> {
    memory: K::Lane,
    batch: BatchSize,
}

pub enum Worker<K: TaskKind> {
    Cpu(K::Scratch),
    /// It is set up in its first step.
    Gpu(Option<Lane<K>>),
}

pub struct Tasks<K: TaskKind> {
    kind: K,
    pub pending: Mutex<Pending<K>>,
    for_workers: Condvar,
    for_lanes: Condvar,
    pub sample: Mutex<TaskSample>,
    began: Instant,
    /// Whether a lane has loaded its kernels. Until then the GPU is no help.
    has_lane: AtomicBool,
}

impl<K: TaskKind> Tasks<K> {
    pub fn new(kind: K, job: &Job) -> Self {
        Self {
            kind,
            pending: Pending::new().into(),
            for_workers: Condvar::new(),
            for_lanes: Condvar::new(),
            sample: TaskSample::new(job.threads, job.is_gpu_paid_for()).into(),
            began: Instant::now(),
            has_lane: false.into(),
        }
    }

    /// Shares out a device's memory, or `room` if that is less.
    pub fn plan_lanes(&self, device: &Device, room: usize) -> gpu::Result<Lanes> {
        let room = room.min(device.room()?);
        let (most_lanes, most_tasks) = self.kind.lanes();
        for count in (1..=most_lanes).rev() {
            let least_tasks = if count == 1 { 1 } else { most_tasks.min(LEAST_TASKS) };
            for tasks in (least_tasks..=most_tasks).rev() {
                let batch = self.kind.batch(tasks);
                if count * batch.memory + self.kind.shared_memory(tasks) <= room {
                    return Ok(Lanes {
                        device: device.clone(),
                        batch,
                        count,
                        planned: Instant::now(),
                    });
                }
            }
        }
        let least = self.kind.batch(1).memory + self.kind.shared_memory(1);
        Err(gpu::Error::OutOfMemory(least - room))
    }

    /// The GPU, once it takes tasks or if they are to wait for it.
    pub fn working_gpu(scheduler: &Scheduler<Self>) -> Option<&Lanes> {
        let lanes = scheduler.gpu()?;
        (scheduler.work.has_lane.load(Relaxed) || !lanes.device.is_optional()).then_some(lanes)
    }

    /// How many threads may work on the CPU.
    pub fn most_workers(scheduler: &Scheduler<Self>) -> usize {
        // Busy cores slow the lanes' setting up as they do their feeding.
        let setting_up = scheduler.gpu().filter(|lanes| lanes.planned.elapsed() < LANE_SET_UP);
        // An only thread is the owner's own.
        if scheduler.job.needs_gpu() || scheduler.threads == 1 {
            0
        } else if let Some(lanes) = Self::working_gpu(scheduler).or(setting_up) {
            threads_beside_gpu(scheduler.threads, Power::size_of(&lanes.device))
                .min(MOST_THREADS_BESIDE_GPU)
        } else {
            scheduler.threads
        }
    }

    /// Wakes a thread of each kind that has something to do.
    pub fn notify(&self, pending: &Pending<K>, scheduler: &Scheduler<Self>) {
        if pending.has_task_for_cpu() {
            self.for_workers.notify_one();
        }
        if scheduler.gpu().is_some_and(|lanes| pending.has_batch(lanes.batch)) {
            self.for_lanes.notify_one();
        }
    }

    /// Wakes all threads, so that those which are no longer wanted end.
    pub fn notify_all(&self, _locked: &Pending<K>) {
        self.for_workers.notify_all();
        self.for_lanes.notify_all();
    }

    fn tell_sample<R>(&self, tell: impl FnOnce(&mut TaskSample, f64) -> R) -> R {
        let mut sample = self.sample.lock();
        tell(&mut sample, self.began.elapsed().as_secs_f64())
    }

    /// Does a task on this thread, and says whether there was one.
    pub fn do_one(
        &self,
        pending: &mut MutexGuard<'_, Pending<K>>,
        scratch: &mut K::Scratch,
        scheduler: &Scheduler<Self>,
    ) -> bool {
        let Some((number, task)) = pending.take_for_cpu() else { return false };
        self.notify(pending, scheduler);
        let weight = K::weight(&task);
        let done = MutexGuard::unlocked(pending, move || {
            let suits_gpu = scheduler.accelerator.is_asleep() && K::suits_gpu(&task);
            self.tell_sample(|sample, now| sample.begin(now, weight, suits_gpu));
            let done = K::on_cpu(scratch, &task);
            self.tell_sample(|sample, now| sample.end(now, suits_gpu));
            done
        });
        pending.unfinished_weight -= weight;
        scheduler.send(number, done, true);
        true
    }

    fn step_on_cpu(&self, scratch: &mut K::Scratch, scheduler: &Scheduler<Self>) -> Flow {
        let mut pending = self.pending.lock();
        while !pending.is_closed && pending.workers <= Self::most_workers(scheduler) {
            if self.do_one(&mut pending, scratch, scheduler) {
                return Flow::Continue;
            }
            self.for_workers.wait(&mut pending);
        }
        pending.workers -= 1;
        // It may have been woken for a task, which another must then take.
        self.notify(&pending, scheduler);
        Flow::Stop
    }

    fn step_on_gpu(
        &self,
        lane: &mut Option<Lane<K>>,
        scheduler: &Scheduler<Self>,
    ) -> gpu::Result<Flow> {
        let mut pending = self.pending.lock();
        let Some(lanes) = scheduler.gpu() else { return Ok(Flow::Stop) };
        if pending.is_closed {
            return Ok(Flow::Stop);
        }
        let batch = BatchSize { is_certain: pending.is_long, ..lanes.batch };
        let Some(Lane { memory, .. }) =
            lane.as_mut().filter(|lane| lane.batch.is_certain == batch.is_certain)
        else {
            drop(pending);
            // The old memory must go before the new is taken.
            *lane = None;
            *lane = Some(Lane { memory: self.kind.lane(&lanes.device.fork()?, batch)?, batch });
            self.has_lane.store(true, Relaxed);
            return Ok(Flow::Continue);
        };
        if !pending.has_batch(batch) {
            self.for_lanes.wait(&mut pending);
            return Ok(Flow::Continue);
        }
        let (numbers, tasks) = pending.take_batch(batch);
        self.notify(&pending, scheduler);
        let results = match MutexGuard::unlocked(&mut pending, || K::on_gpu(memory, &tasks)) {
            Ok(results) => results,
            Err(error) => {
                // From now on no lane takes a batch, whose tasks would no longer be consecutive.
                scheduler.lose_gpu(error.clone());
                for (number, task) in numbers.into_iter().zip(tasks) {
                    pending.give_back(number, task);
                }
                return Err(error);
            }
        };
        pending.unfinished_weight -= tasks.iter().map(K::weight).sum::<usize>();
        for (number, done) in numbers.into_iter().zip(results) {
            scheduler.send(number, done, true);
        }
        drop(pending);
        drop(tasks);
        K::rest(memory);
        Ok(Flow::Continue)
    }
}

impl<K: TaskKind> Work for Tasks<K> {
    type Worker = Worker<K>;
    type Gpu = Lanes;
    type Output = K::Done;

    fn worker(&self) -> Worker<K> {
        Worker::Cpu(K::Scratch::default())
    }

    fn start_gpu(&self, scheduler: &Scheduler<Self>) -> gpu::Result<Lanes> {
        let lanes = self.plan_lanes(&scheduler.open_gpu()?, usize::MAX)?;
        // Only a long job wakes its GPU, while one that names it may be of any length.
        self.pending.lock().is_long = !scheduler.job.needs_gpu();
        Ok(lanes)
    }

    fn step(&self, worker: &mut Worker<K>, scheduler: &Scheduler<Self>) -> Flow {
        match worker {
            Worker::Cpu(scratch) => self.step_on_cpu(scratch, scheduler),
            Worker::Gpu(lane) => self.step_on_gpu(lane, scheduler).unwrap_or_else(|error| {
                scheduler.lose_gpu(error);
                self.notify_all(&self.pending.lock());
                Flow::Stop
            }),
        }
    }

    fn wants_gpu(&self) -> bool {
        self.tell_sample(TaskSample::wants_gpu)
    }
}
