//! The allocator, and how the memory that it no longer needs goes back to the system.
//!
//! mimalloc keeps what is freed for a few seconds, which spares the next call its page faults. But
//! it looks at the clock only while it is being used, so an idle process would keep all for ever.
//! Another library may free a table's last buffer at any time, so a thread looks now and then.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread::{Builder, sleep};
use std::time::Duration;

/// It uses huge pages, which spare a large table most of its page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PURGE_PERIOD: Duration = Duration::from_secs(1);

/// The process that has the thread. A fork does not inherit it.
static PURGING_PROCESS: AtomicU32 = AtomicU32::new(0);

/// Starts the thread, unless this process has it.
pub fn start_purging() {
    let process = std::process::id();
    if PURGING_PROCESS.swap(process, Relaxed) == process {
        return;
    }
    let purge = || {
        loop {
            sleep(PURGE_PERIOD);
            // Without force, only what has been free for long enough goes.
            mimalloc::collect(false);
        }
    };
    if Builder::new().name("warpmill-purge".into()).spawn(purge).is_err() {
        // The call can do without it, and the next one tries again.
        PURGING_PROCESS.store(0, Relaxed);
    }
}
