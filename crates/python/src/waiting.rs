//! Python runs its signal handlers only on its own thread, between the steps of a program. So long
//! work has a thread of its own, and the caller's waits for it a moment at a time.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use exec::Interrupt;
use parking_lot::Mutex;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

const MOMENT: Duration = Duration::from_millis(50);
/// As much as a program's first thread has, where the command line plans its jobs.
const STACK_BYTES: usize = 8 << 20;

pub fn spawn<R: Send + 'static>(
    work: impl FnOnce() -> R + Send + 'static,
) -> PyResult<JoinHandle<R>> {
    crate::memory::start_purging();
    Ok(Builder::new().stack_size(STACK_BYTES).spawn(work)?)
}

/// The result of a thread that is about to end.
pub fn join<R: Send>(py: Python<'_>, thread: JoinHandle<R>) -> R {
    py.detach(|| thread.join()).unwrap_or_else(|panic| resume_unwind(panic))
}

/// The next message, unless its sender has gone. It fails if a signal's handler does.
pub fn receive<T: Send>(py: Python<'_>, receiver: &Mutex<Receiver<T>>) -> PyResult<Option<T>> {
    loop {
        match py.detach(|| receiver.lock().recv_timeout(MOMENT)) {
            Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            received => return Ok(received.ok()),
        }
    }
}

type Task = Box<dyn FnOnce() + Send>;

/// Threads that wait for more work, since starting one takes longer than a small query. They end with it.
#[derive(Default)]
pub struct Workers {
    idle: Mutex<Vec<Sender<Task>>>,
}

impl Workers {
    fn take(&self) -> PyResult<Sender<Task>> {
        if let Some(worker) = self.idle.lock().pop() {
            return Ok(worker);
        }
        let (worker, tasks) = channel::<Task>();
        spawn(move || expr::with_deep_stack(|| tasks.into_iter().for_each(|task| task())))?;
        Ok(worker)
    }

    /// Runs `work`. If a signal's handler fails first, so does this, and the work is asked to end.
    pub fn run<R: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(Interrupt) -> R + Send + 'static,
    ) -> PyResult<R> {
        let interrupt = Interrupt::default();
        let watched = interrupt.clone();
        let (sender, receiver) = channel();
        let task = move || drop(sender.send(catch_unwind(AssertUnwindSafe(|| work(watched)))));
        let worker = self.take()?;
        worker.send(Box::new(task)).expect("it waits for work");
        let outcome = receive(py, &receiver.into()).inspect_err(|_| interrupt.raise())?;
        self.idle.lock().push(worker);
        Ok(outcome.expect("each task answers").unwrap_or_else(|panic| resume_unwind(panic)))
    }
}

/// Runs `work` on a thread of its own. See [`Workers::run`].
pub fn run<R: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(Interrupt) -> R + Send + 'static,
) -> PyResult<R> {
    Workers::default().run(py, work)
}

/// The process that something belongs to. A fork has its memory, but not its threads.
#[derive(Clone, Copy, PartialEq)]
pub struct Process(u32);

impl Process {
    pub fn current() -> Self {
        Self(std::process::id())
    }

    pub fn check(self) -> PyResult<()> {
        match self == Self::current() {
            true => Ok(()),
            false => {
                Err(PyRuntimeError::new_err("it was opened before a fork; open it again here"))
            }
        }
    }
}
