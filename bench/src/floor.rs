//! The floor of every command that uses the GPU: a process that only opens it, and perhaps sends
//! it a file through pinned memory.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::Result;
use gpu::{Device, Feed, Ring};

use crate::Bench;
use crate::process::best_of;

const CHUNK: usize = 4 << 20;

/// The seconds of such a process.
pub fn time(bench: &Bench, file: Option<&Path>) -> Result<f64> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("--floor").args(file).env("CUDA_DEVICE_MAX_CONNECTIONS", "1");
    Ok(best_of(bench.runs, &mut command, Path::new("/dev/null"))?.seconds)
}

/// Is such a process.
pub fn run(file: Option<&Path>) -> Result<()> {
    let Some(file) = file.map(File::open).transpose()? else {
        std::mem::forget(Device::open(0)?);
        return Ok(());
    };
    let size = file.metadata()?.len();
    let threads = rayon::current_num_threads();
    let (device, ring) = rayon::join(|| Device::open(0), || Ring::new(threads, CHUNK));
    let device = device?;
    let next = AtomicU64::new(0);
    let ring = std::sync::Arc::new(ring?.pin(&device));
    let feed = Feed::new(&device, 16 * CHUNK)?;
    let send = |slot: &mut [u8]| -> Result<bool> {
        let offset = next.fetch_add(CHUNK as u64, Relaxed).min(size);
        let chunk = &mut slot[..CHUNK.min((size - offset) as usize)];
        if !chunk.is_empty() {
            file.read_exact_at(chunk, offset)?;
            // SAFETY: the chunk is in a lane's slot.
            unsafe { feed.push(chunk, (), |_, _| true, |_| Ok(()))? };
        }
        Ok(!chunk.is_empty())
    };
    let work = || {
        let mut lane = ring.lane()?;
        while lane.with_slot(send)?? {}
        Ok(())
    };
    rayon::broadcast(|_| work()).into_iter().collect::<Result<()>>()?;
    feed.flush(|_| Ok(()))?;
    std::mem::forget((device, ring, feed));
    Ok(())
}
