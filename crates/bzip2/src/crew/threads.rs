//! The threads of a crew: workers on the CPU, and a thread for each lane of a GPU.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::{Builder, JoinHandle};

use gpu::{Device, Error};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::state::{Gpu, State};
use super::{Batch, Work};
use crate::Job;

/// Where memory is short, fewer lanes are better than batches of fewer tasks than this.
const LEAST_TASKS: usize = 8;

pub struct Shared<W: Work> {
    work: W,
    batch_blocks: usize,
    pub state: Mutex<State<W>>,
    pub for_caller: Condvar,
    for_workers: Condvar,
    for_lanes: Condvar,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl<W: Work> Shared<W> {
    pub fn new(work: W, job: &Job) -> Arc<Self> {
        let (for_caller, for_workers, for_lanes, threads) = Default::default();
        let (batch_blocks, state) = (job.batch_blocks, State::new(job).into());
        Arc::new(Self { work, batch_blocks, state, for_caller, for_workers, for_lanes, threads })
    }

    /// Says whether the thread started.
    fn spawn(self: &Arc<Self>, run: impl FnOnce(&Arc<Self>) + Send + 'static) -> bool {
        let shared = self.clone();
        let thread = Builder::new().spawn(move || {
            if catch_unwind(AssertUnwindSafe(|| run(&shared))).is_err() {
                shared.state.lock().has_panicked = true;
                shared.for_caller.notify_one();
            }
        });
        thread.map(|thread| self.threads.lock().push(thread)).is_ok()
    }

    /// Starts or wakes whoever has something to do.
    pub fn rouse(self: &Arc<Self>, state: &mut State<W>) {
        while state.needs_worker() && self.spawn(Self::work_on_cpu) {
            state.workers += 1;
        }
        if state.has_task_for_cpu() {
            self.for_workers.notify_one();
        }
        if state.has_batch() {
            self.for_lanes.notify_one();
        }
    }

    /// Forgets all tasks, and waits for the threads to end.
    pub fn close(&self) {
        let mut state = self.state.lock();
        state.is_closed = true;
        while state.has_tasks() {
            state.pop();
        }
        drop(state);
        self.for_workers.notify_all();
        self.for_lanes.notify_all();
        for thread in std::iter::from_fn(|| self.threads.lock().pop()) {
            let _ = thread.join();
        }
    }

    fn work_on_cpu(self: &Arc<Self>) {
        let (mut scratch, mut state) = (Default::default(), self.state.lock());
        while !state.is_closed && state.workers <= state.most_workers() {
            if !self.do_one(&mut state, &mut scratch) {
                self.for_workers.wait(&mut state);
            }
        }
        state.workers -= 1;
        self.rouse(&mut state);
    }

    /// Does a task on this thread, and says whether there was one.
    pub fn do_one(
        self: &Arc<Self>,
        state: &mut MutexGuard<'_, State<W>>,
        scratch: &mut W::Scratch,
    ) -> bool {
        let Some((number, task)) = state.take_for_cpu() else { return false };
        self.rouse(state);
        let weight = W::weight(&task);
        let suits_gpu = state.is_asleep() && MutexGuard::unlocked(state, || W::suits_gpu(&task));
        state.tell_alarm(|alarm, now| alarm.begin(now, weight, suits_gpu));
        let done = MutexGuard::unlocked(state, move || W::on_cpu(scratch, &task));
        state.tell_alarm(|alarm, now| alarm.end(now, suits_gpu));
        state.finish(number, weight, done);
        self.for_caller.notify_one();
        self.wake_if_due(state);
        true
    }

    /// Has a thread start the spare GPU if it is time. If that cannot be had, the workers go on.
    pub fn wake_if_due(self: &Arc<Self>, state: &mut State<W>) {
        let Some(spare) = state.gpu_to_wake() else { return };
        let start = move |shared: &Arc<Self>| {
            let _ = (spare.open)().and_then(|device| shared.start_gpu(&device, usize::MAX, true));
            let mut state = shared.state.lock();
            if let Gpu::Waking = state.gpu {
                state.gpu = Gpu::None;
                shared.rouse(&mut state);
            }
        };
        state.gpu = if self.spawn(start) { Gpu::Waking } else { Gpu::None };
    }

    /// Shares out the device's memory, or `room` if that is less, and starts the first lane, or all
    /// if the job is known to be long.
    pub fn start_gpu(
        self: &Arc<Self>,
        device: &Device,
        room: usize,
        is_long: bool,
    ) -> gpu::Result<()> {
        let (room, (lanes, tasks)) = (room.min(device.room()?), self.work.lanes());
        let most = tasks.min(self.batch_blocks);
        let plan = |lanes: usize| {
            let least = if lanes == 1 { 1 } else { most.min(LEAST_TASKS) };
            let mut batches = (least..=most).rev().map(|tasks| self.work.batch(tasks));
            batches.find(|batch| lanes * batch.memory <= room).map(|batch| (batch, lanes))
        };
        let lacking = || Error::OutOfMemory(self.work.batch(1).memory - room);
        let (batch, lanes) = (1..=lanes).rev().find_map(plan).ok_or_else(lacking)?;
        let mut state = self.state.lock();
        state.gpu = Gpu::Working { batch, lanes };
        // The caller now has room for more tasks.
        state.is_awaited = false;
        match is_long {
            true => {
                self.start_lanes(&mut state, device, Batch { is_certain: true, ..batch }, lanes)
            }
            false => self.start_lanes(&mut state, device, batch, 1),
        }
        self.for_caller.notify_one();
        Ok(())
    }

    fn start_lanes(
        self: &Arc<Self>,
        state: &mut State<W>,
        device: &Device,
        batch: Batch,
        count: usize,
    ) {
        for _ in 0..count {
            let device = device.clone();
            let run = move |shared: &Arc<Self>| {
                if let Err(error) = shared.work_on_gpu(&device, batch) {
                    shared.lose_gpu(&mut shared.state.lock(), error);
                }
            };
            if !state.is_closed && !self.spawn(run) {
                self.lose_gpu(state, Error::Failed("a thread for it could not start".into()));
            }
        }
    }

    pub fn lose_gpu(&self, state: &mut State<W>, error: Error) {
        if !matches!(state.gpu, Gpu::Lost(_)) {
            state.gpu = Gpu::Lost(error);
        }
        self.for_caller.notify_one();
        self.for_workers.notify_all();
        self.for_lanes.notify_all();
    }

    fn work_on_gpu(self: &Arc<Self>, device: &Device, mut batch: Batch) -> gpu::Result<()> {
        let own = device.fork()?;
        // The lock is released before the lane is freed.
        let mut lane = self.work.lane(&own, batch)?;
        let mut state = self.state.lock();
        while let (false, &Gpu::Working { lanes, .. }) = (state.is_closed, &state.gpu) {
            if !state.has_batch() {
                self.for_lanes.wait(&mut state);
                continue;
            }
            if !batch.is_certain && state.has_full_batch() {
                batch.is_certain = true;
                self.start_lanes(&mut state, device, batch, lanes - 1);
                lane = MutexGuard::unlocked(&mut state, || {
                    drop(lane);
                    self.work.lane(&own, batch)
                })?;
                continue;
            }
            let (first, tasks) = state.take_batch(batch);
            self.rouse(&mut state);
            match MutexGuard::unlocked(&mut state, || W::on_gpu(&mut lane, &tasks)) {
                Ok(results) => {
                    for ((number, task), done) in (first..).zip(&tasks).zip(results) {
                        state.finish(number, W::weight(task), done);
                    }
                    self.for_caller.notify_one();
                    MutexGuard::unlocked(&mut state, || {
                        drop(tasks);
                        W::rest(&mut lane);
                    });
                }
                Err(error) => {
                    (first..).zip(tasks).for_each(|(number, task)| state.give_back(number, task));
                    self.lose_gpu(&mut state, error);
                }
            }
        }
        Ok(())
    }
}
