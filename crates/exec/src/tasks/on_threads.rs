//! Tasks that only threads can do, each of which is a function.

use std::cell::Cell;
use std::io;
use std::marker::PhantomData;

use gpu::Device;

use super::{BatchSize, TaskKind, TaskQueue};
use crate::Job;

const NO_GPU: &str = "the queue has no GPU";

struct Functions<T>(PhantomData<fn() -> T>);

impl<T: Send + 'static> TaskKind for Functions<T> {
    type Task = Cell<Option<Box<dyn FnOnce() -> T + Send>>>;
    type Done = T;
    type Scratch = ();
    type Lane = ();

    fn weight(_: &Self::Task) -> usize {
        1
    }

    fn on_cpu(_: &mut (), task: &Self::Task) -> T {
        task.take().expect("a task is done once")()
    }

    fn lanes(&self) -> (usize, usize) {
        unreachable!("{NO_GPU}")
    }

    fn batch(&self, _: usize) -> BatchSize {
        unreachable!("{NO_GPU}")
    }

    fn lane(&self, _: &Device, _: BatchSize) -> gpu::Result<()> {
        unreachable!("{NO_GPU}")
    }

    fn on_gpu(_: &mut (), _: &[Self::Task]) -> gpu::Result<Vec<T>> {
        unreachable!("{NO_GPU}")
    }
}

/// Functions that run side by side, and give their results in the order in which they were pushed.
pub struct ThreadQueue<T: Send + 'static> {
    tasks: TaskQueue<Functions<T>>,
    waiting: usize,
    taken: usize,
}

impl<T: Send + 'static> ThreadQueue<T> {
    /// With one thread, each runs on the owner's when its result is asked for.
    pub fn new(threads: usize) -> io::Result<Self> {
        let tasks = TaskQueue::new(Functions(PhantomData), &Job::on_cpu(threads))?;
        Ok(Self { tasks, waiting: 0, taken: 0 })
    }

    /// Whether enough results are on their way to keep all threads busy.
    pub fn is_full(&self) -> bool {
        self.waiting > self.tasks.threads()
    }

    /// The opposite, for an owner that may want only the first results. The more it takes, the more are begun.
    pub fn wants_more(&self) -> bool {
        !self.is_full() && self.waiting <= self.taken
    }

    /// Adds a function.
    pub fn push(&mut self, task: impl FnOnce() -> T + Send + 'static) {
        self.waiting += 1;
        self.tasks.push(Cell::new(Some(Box::new(task))));
    }

    /// Waits for the oldest result, if there is any.
    pub fn next_result(&mut self) -> Option<T> {
        self.waiting = self.waiting.saturating_sub(1);
        self.taken += 1;
        self.tasks.next_result().expect("only a GPU fails")
    }
}
