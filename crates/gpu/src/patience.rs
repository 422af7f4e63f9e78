//! Waits for a slow call of the driver only for as long as its result is wanted.
//!
//! Opening a GPU can take seconds, and so can compiling PTX. Neither can be interrupted, so they run
//! on a thread that nobody joins.

use std::sync::Arc;
use std::thread::Builder;

use parking_lot::{Condvar, Mutex};

use crate::{Error, Result};

#[derive(Default)]
struct Shared {
    has_ended: Mutex<bool>,
    changed: Condvar,
}

/// Clones end together.
#[derive(Clone, Default)]
pub struct Patience(Arc<Shared>);

impl Patience {
    /// Makes every wait fail, now and from now on.
    pub fn end(&self) {
        *self.0.has_ended.lock() = true;
        self.0.changed.notify_all();
    }

    /// Whether it has ended.
    pub fn has_ended(&self) -> bool {
        *self.0.has_ended.lock()
    }

    /// The result of `call`, unless the patience ends first.
    pub fn wait_for<R: Send + 'static>(
        &self,
        call: impl FnOnce() -> Result<R> + Send + 'static,
    ) -> Result<R> {
        let (sender, receiver) = std::sync::mpsc::channel();
        let shared = self.0.clone();
        let work = move || {
            let _ = sender.send(call());
            let _locked = shared.has_ended.lock();
            shared.changed.notify_all();
        };
        let mut has_ended = self.0.has_ended.lock();
        if !*has_ended {
            let started = Builder::new().spawn(work);
            started.map_err(|error| {
                Error::Failed(format!("a thread for it could not start: {error}"))
            })?;
        }
        loop {
            if let Ok(result) = receiver.try_recv() {
                return result;
            }
            if *has_ended {
                return Err(Self::too_late());
            }
            self.0.changed.wait(&mut has_ended);
        }
    }

    /// The error of a wait that was given up.
    pub fn too_late() -> Error {
        Error::Unavailable("the job ended before it was ready".into())
    }
}
