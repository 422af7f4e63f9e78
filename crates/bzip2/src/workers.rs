//! Threads that start when first needed, and the working memory that their tasks hand on.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A thread and its blocks in flight take up to 16 MB, so this keeps a job under 2 GB.
const MOST_THREADS: usize = 96;

pub struct Workers<Scratch> {
    threads: usize,
    pool: Option<ThreadPool>,
    spare: Arc<Mutex<Vec<Scratch>>>,
}

/// The claim to a task's result. If it is dropped before the task starts, the task never runs.
pub struct Ticket<T> {
    /// The lock only makes a ticket `Sync`.
    result: Mutex<Receiver<T>>,
    _wanted: Arc<()>,
}

impl<T> Ticket<T> {
    pub fn wait(self) -> T {
        self.result.into_inner().recv().expect("a task does not panic")
    }
}

fn with_scratch<S: Default, T>(spare: &Mutex<Vec<S>>, task: impl FnOnce(&mut S) -> T) -> T {
    let scratch = spare.lock().pop();
    let mut scratch = scratch.unwrap_or_default();
    let result = task(&mut scratch);
    spare.lock().push(scratch);
    result
}

impl<Scratch: Default + Send + 'static> Workers<Scratch> {
    pub fn new(threads: usize) -> Self {
        Self { threads: threads.clamp(1, MOST_THREADS), pool: None, spare: Arc::default() }
    }

    /// How many tasks should be under way to keep all threads busy. With none, the caller works.
    pub fn window(&self) -> usize {
        if self.threads == 1 { 0 } else { 2 * self.threads + 2 }
    }

    /// Does a task on the caller's thread.
    pub fn run<T>(&self, task: impl FnOnce(&mut Scratch) -> T) -> T {
        with_scratch(&self.spare, task)
    }

    /// Queues a task. Tasks start in order.
    pub fn start<T: Send + 'static>(
        &mut self,
        task: impl FnOnce(&mut Scratch) -> T + Send + 'static,
    ) -> io::Result<Ticket<T>> {
        let pool = match &mut self.pool {
            Some(pool) => pool,
            none => {
                // A panic reaches the holder of the ticket, and must not end the process.
                let pool = ThreadPoolBuilder::new().num_threads(self.threads).panic_handler(drop);
                none.insert(pool.build().map_err(io::Error::other)?)
            }
        };
        let ((sender, result), wanted) = (sync_channel(1), Arc::new(()));
        let (spare, claim) = (self.spare.clone(), Arc::downgrade(&wanted));
        pool.spawn_fifo(move || {
            if claim.strong_count() > 0 {
                let _ = sender.send(with_scratch(&spare, task));
            }
        });
        Ok(Ticket { result: result.into(), _wanted: wanted })
    }
}
