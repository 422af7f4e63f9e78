//! One queue of blocks, from which threads take one at a time and a GPU takes batches.
//!
//! Tasks start in order and their results are given in order, whoever did them. `state` is what all
//! share, `threads` has the loops of a CPU worker and of a GPU lane, and `alarm` says when to wake a
//! spare GPU. A lane has a stream of its own, so that one's copies and narrow kernels overlap
//! another's wide ones. Threads start when they are first needed.

mod alarm;
mod state;
mod threads;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use gpu::{Device, Error};
use parking_lot::MutexGuard;

use crate::Job;
use state::{Gpu, State};
use threads::Shared;

/// How often a caller that waits asks whether to wake the spare GPU.
const TICK: Duration = Duration::from_millis(2);

/// The most that a lane takes at a time, and the device memory that it then needs.
#[derive(Clone, Copy)]
pub struct Batch {
    pub tasks: usize,
    pub weight: usize,
    pub memory: usize,
    /// Whether such batches are sure to come. A lane then takes all its memory at once, since
    /// allocating can wait for the other lanes' kernels.
    pub is_certain: bool,
}

/// One direction of the format.
pub trait Work: Send + Sync + 'static {
    type Task: Send;
    type Done: Send;
    /// A thread's working memory, and a lane's.
    type Scratch: Default;
    type Lane;

    /// How many lanes, with batches of how many tasks, keep a large GPU busy.
    fn lanes(&self) -> (usize, usize);
    fn batch(&self, tasks: usize) -> Batch;
    /// How many bytes of input a task stands for.
    fn weight(task: &Self::Task) -> usize;
    /// Whether a GPU would do it faster than the threads. Only such tasks are a reason to wake one.
    fn suits_gpu(_: &Self::Task) -> bool {
        true
    }
    fn on_cpu(scratch: &mut Self::Scratch, task: &Self::Task) -> Self::Done;
    fn lane(&self, device: &Device, batch: Batch) -> gpu::Result<Self::Lane>;
    fn on_gpu(lane: &mut Self::Lane, tasks: &[Self::Task]) -> gpu::Result<Vec<Self::Done>>;
    /// Waits until the results of a lane's last batch no longer need its memory.
    fn rest(_: &mut Self::Lane) {}
}

pub struct Crew<W: Work> {
    shared: Arc<Shared<W>>,
    /// For the tasks that the caller does itself.
    pub scratch: W::Scratch,
    process: u32,
}

impl<W: Work> Crew<W> {
    pub fn new(work: W, job: &Job) -> io::Result<Self> {
        let (shared, process) = (Shared::new(work, job), std::process::id());
        let crew = Self { shared, scratch: Default::default(), process };
        if let Some(device) = &job.gpu {
            crew.shared.start_gpu(device, usize::MAX, false).map_err(io::Error::other)?;
        }
        Ok(crew)
    }

    /// Says what all tasks will weigh, so that a long job can wake its spare GPU early.
    pub fn expect(&mut self, weight: u64) {
        self.state().tell_alarm(|alarm, _| alarm.whole = Some(weight));
    }

    /// Has a GPU share the work from now on, within `room` bytes of its memory, unless one does.
    pub fn add_gpu(&mut self, device: &Device, room: usize) {
        if !self.has_gpu() && self.gpu_fault().is_none() {
            let _ = self.shared.start_gpu(device, room, false);
        }
    }

    pub fn threads(&self) -> usize {
        self.state().threads
    }

    fn has_gpu(&self) -> bool {
        matches!(self.state().gpu, Gpu::Working { .. })
    }

    /// Why a GPU that had begun to work stopped.
    pub fn gpu_fault(&self) -> Option<Error> {
        if let Gpu::Lost(error) = &self.state().gpu { Some(error.clone()) } else { None }
    }

    /// Gives the GPU up. That is an error if the threads may not take over.
    pub fn lose_gpu(&mut self, error: Error) -> io::Result<()> {
        self.shared.lose_gpu(&mut self.state(), error);
        self.state().check()
    }

    fn state(&self) -> MutexGuard<'_, State<W>> {
        self.shared.state.lock()
    }

    /// How many tasks should be under way to keep everything busy.
    pub fn window(&self) -> usize {
        self.state().window()
    }

    pub fn push(&mut self, task: W::Task) {
        let mut state = self.state();
        self.shared.wake_if_due(&mut state);
        state.push(task);
        self.shared.rouse(&mut state);
    }

    /// Forgets the oldest task, which then need not run.
    pub fn skip(&mut self) {
        self.state().pop();
    }

    /// Waits for the oldest result, if there is any task.
    pub fn next(&mut self) -> io::Result<Option<W::Done>> {
        self.next_while(State::has_tasks)
    }

    /// The oldest result if it is ready. It waits only while there is no room for another task.
    pub fn next_if_due(&mut self) -> io::Result<Option<W::Done>> {
        self.next_while(State::is_full)
    }

    fn next_while(&mut self, waits: fn(&State<W>) -> bool) -> io::Result<Option<W::Done>> {
        let (shared, mut state) = (&self.shared, self.shared.state.lock());
        state.is_awaited = !state.is_ready() && waits(&state);
        let outcome = loop {
            assert!(!state.has_panicked, "a task does not panic");
            if state.is_ready() || !waits(&state) {
                break Ok(if state.is_ready() { state.pop() } else { None });
            }
            if let Err(error) = state.check() {
                break Err(error);
            }
            state.is_awaited |= state.is_first_queued();
            shared.rouse(&mut state);
            if state.needs_caller() && shared.do_one(&mut state, &mut self.scratch) {
                continue;
            }
            if state.is_asleep() {
                shared.for_caller.wait_for(&mut state, TICK);
                shared.wake_if_due(&mut state);
            } else {
                shared.for_caller.wait(&mut state);
            }
        };
        state.is_awaited = false;
        shared.rouse(&mut state);
        outcome
    }
}

impl<W: Work> Drop for Crew<W> {
    /// The caller must hold no result, since a lane may be waiting for that.
    fn drop(&mut self) {
        // A fork has no threads to wait for, and may find the lock held for ever.
        if self.process == std::process::id() {
            self.shared.close();
        }
    }
}
