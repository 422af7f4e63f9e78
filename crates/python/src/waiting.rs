//! Python runs its signal handlers only on its own thread, between the steps of a program. So long
//! work has a thread of its own, and the caller's waits for it a moment at a time.

use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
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
    py.detach(|| thread.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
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

/// Runs `work`. If a signal's handler fails first, so does this, and the work is asked to end.
pub fn run<R: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(Interrupt) -> R + Send + 'static,
) -> PyResult<R> {
    let (interrupt, (working, ended)) = (Interrupt::default(), sync_channel::<()>(0));
    let watched = interrupt.clone();
    let thread = spawn(move || {
        let _working = working;
        work(watched)
    })?;
    receive(py, &ended.into()).inspect_err(|_| interrupt.raise())?;
    Ok(join(py, thread))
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
