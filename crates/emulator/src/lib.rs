//! Runs Warpmill's real kernels and host code on a machine without a GPU. For tests only.
//!
//! The build script compiles the kernels for the CPU. `block` runs a block's threads as fibers in
//! a seeded random order, and [`Emulator`] puts that behind [`gpu::Backend`]. Blocks run one after
//! another, so races between blocks and faults of memory ordering show only on a real GPU.

mod backend;
mod block;
mod trials;

use std::env;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

pub use backend::Emulator;
use gpu::Device;
pub use trials::{each_fault, each_stall, fuzz};

/// Whether `WARPMILL_TEST_GPU` is `only`, as it is under a sanitizer. That takes milliseconds for
/// each launch, so tests then leave out the runs that only repeat a kernel's work in smaller chunks.
pub fn is_sanitized() -> bool {
    env::var_os("WARPMILL_TEST_GPU").is_some_and(|wanted| wanted == "only")
}

/// The real GPU, if there is one. With `WARPMILL_TEST_GPU` set, its absence fails the test.
pub fn real_gpu() -> Option<Device> {
    static GPU: LazyLock<gpu::Result<Device>> =
        LazyLock::new(|| if is_sanitized() { Device::open_serial(0) } else { Device::open(0) });
    match &*GPU {
        Ok(device) => Some(device.with_budget(usize::MAX)),
        Err(error) if env::var_os("WARPMILL_TEST_GPU").is_some() => panic!("{error}"),
        Err(_) => None,
    }
}

/// The devices that a test body runs on: the emulator, unless a sanitizer is at work, and
/// the real GPU if there is one.
pub fn devices() -> Vec<Device> {
    let emulator = (!is_sanitized()).then(|| Device::new(Arc::new(Emulator::new(1))));
    emulator.into_iter().chain(real_gpu()).collect()
}

/// A path in the folder of public test files that `WARPMILL_TEST_DATA` names. Without that
/// variable the test is reported as skipped.
pub fn test_data(path: &str) -> Option<PathBuf> {
    let folder = env::var_os("WARPMILL_TEST_DATA");
    if folder.is_none() {
        // The harness captures `eprintln!`, but not a write to the stream.
        let notice = format!("skipped: a test of {path}, because WARPMILL_TEST_DATA is not set\n");
        let _ = std::io::Write::write_all(&mut std::io::stderr(), notice.as_bytes());
    }
    Some(PathBuf::from(folder?).join(path))
}
