//! Times whole processes.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// The fastest of some runs.
pub struct Timing {
    pub seconds: f64,
    pub median: f64,
    /// Its peak resident memory.
    pub megabytes: f64,
    /// What it wrote to standard error.
    pub said: String,
}

impl Timing {
    /// Whether it is too long to be worth repeating.
    pub fn is_long(&self) -> bool {
        self.seconds > 3.5
    }
}

fn once(command: &mut Command, output: &Path) -> Result<Timing> {
    command.stdout(File::create(output)?).stderr(Stdio::piped());
    // A child's peak memory starts at its parent's, so ours is brought down first.
    // SAFETY: it only hands free memory back to the system.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0)
    };
    let _ = std::fs::write("/proc/self/clear_refs", "5");
    let start = Instant::now();
    let mut child = command.spawn().with_context(|| format!("cannot start {command:?}"))?;
    let mut said = String::new();
    let mut status = 0;
    child.stderr.take().context("a pipe")?.read_to_string(&mut said)?;
    // SAFETY: a usage is plain integers, and the child is ours and has not been waited for.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
        usage
    };
    let seconds = start.elapsed().as_secs_f64();
    ensure!(status == 0, "{command:?} failed:\n{said}");
    Ok(Timing { seconds, median: seconds, megabytes: usage.ru_maxrss as f64 / 1e3, said })
}

/// Runs a command `runs` times or until a run is long, with its output in a file.
pub fn best_of(runs: u32, command: &mut Command, output: &Path) -> Result<Timing> {
    let mut timings: Vec<Timing> = Vec::new();
    while timings.len() < runs as usize && !timings.last().is_some_and(Timing::is_long) {
        timings.push(once(command, output)?);
    }
    timings.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    let median = timings[timings.len() / 2].seconds;
    Ok(Timing { median, ..timings.swap_remove(0) })
}
