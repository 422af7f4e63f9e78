//! The cost model behind `--device auto`. All of it is pure functions of what a job has measured.
//!
//! A [`Forecast`] says how long the rest of a job would take with a GPU and without, and
//! [`Forecast::pays`] weighs that against the time to open and close it. A job that streams its input
//! gets its forecast from its [`Throughput`] so far, and one of long tasks from a [`TaskSample`]. Scans of
//! Parquet have a first one from the size of their [`Decoding`]. Once the GPU works, the job's [`Pace`] on
//! each device says where a thread's next step goes. Jobs that are each too short to open a GPU for may be
//! worth it together, which their [`LostTime`] tells.

mod decoding;
mod lost_time;
mod pace;
#[cfg(test)]
mod simulation;
mod tasks;
mod throughput;

pub use decoding::Decoding;
pub use lost_time::LostTime;
pub use pace::Pace;
pub use tasks::TaskSample;
pub use throughput::{Anew, Reading, Selecting, Throughput};

/// Seconds from the decision until a cold GPU can be used, while the threads work on.
const COLD_START: f64 = 0.22;
/// Seconds that a process spends closing the GPU when it ends.
const COLD_EXIT: f64 = 0.08;
/// Seconds to set a job up on a GPU that is already open. A cold start includes them.
const WARM_SET_UP: f64 = 0.03;

/// The seconds that the rest of a job would take.
#[derive(Debug, Clone, Copy)]
pub struct Forecast {
    /// On the CPU alone.
    pub cpu: f64,
    /// With a GPU that is set up.
    pub gpu: f64,
    /// To set it up on a GPU that is open.
    pub set_up: f64,
    /// What the set-up and its undoing take from the threads, whatever they do meanwhile.
    pub overhead: f64,
    /// Whether the GPU is spared what the threads do while it starts.
    pub has_head_start: bool,
}

impl Forecast {
    /// The seconds until a GPU that is woken now can be used.
    fn start(&self, warm: bool) -> f64 {
        self.set_up + if warm { 0.0 } else { COLD_START }
    }

    /// Whether the job ends sooner if the GPU is woken now. `warm` says that its opening is paid for.
    pub fn pays(&self, warm: bool) -> bool {
        let start = self.start(warm);
        let exit = if warm { 0.0 } else { COLD_EXIT };
        let share_done = if self.has_head_start { (start / self.cpu).min(1.0) } else { 0.0 };
        start + (1.0 - share_done) * self.gpu + self.overhead + exit < self.cpu
    }
}

/// How long the work of a thread's first `seconds` would have taken it later on.
fn at_full_pace(seconds: f64) -> f64 {
    /// For so long it faults its memory in, and works at about a third of its pace.
    const SLOW_START: f64 = 0.015;
    seconds - seconds.min(SLOW_START) * 2.0 / 3.0
}

/// The bytes by which a job decides, if more will be read by the jobs after it. Those count for less, since a small
/// first file shows the threads at their slowest.
pub fn bytes_to_weigh(own: u64, later: u64) -> u64 {
    own + later / 3 * 2
}

/// How many of a job's threads take tasks of their own beside a GPU of this [size](gpu::Power::size).
/// Busy cores slow its feeding, which costs a large one more than they add, and even a small one needs a core.
pub fn threads_beside_gpu(threads: usize, size: f64) -> usize {
    let with_feeder = (threads as f64 * (1.0 - 0.75 * size.min(1.0))).ceil() as usize;
    with_feeder.saturating_sub(1)
}

/// How many of a job's threads rest while its GPU starts. If that will do the job anew, their work would be lost.
pub fn resting_threads(threads: usize, starts_anew: bool) -> usize {
    if starts_anew { threads - 1 } else { threads / 4 }
}
