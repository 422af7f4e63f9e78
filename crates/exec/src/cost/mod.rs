//! The cost model behind `--device auto`.
//!
//! A [`Forecast`] says how long the rest of a job would take on each device, and [`Forecast::pays`]
//! weighs that against the time to open and close the GPU. A job that streams its input gets its
//! forecast from its [`Throughput`] so far, and one of long tasks from a [`TaskSample`].

mod tasks;
mod throughput;

pub use tasks::TaskSample;
pub use throughput::{Reading, Throughput};

/// Seconds from the decision until a cold GPU can be used, while the threads work on.
const COLD_START: f64 = 0.22;
/// The same while all threads rest.
const QUIET_START: f64 = 0.18;
/// Seconds that a process spends closing the GPU when it ends.
const COLD_EXIT: f64 = 0.08;

/// What the threads do while the GPU starts.
#[derive(Debug, Clone, Copy)]
pub enum Meanwhile {
    /// They all rest, which makes the start quicker.
    Rest,
    /// They do this share of their usual work.
    Work(f64),
}

/// The seconds that the rest of a job would take.
#[derive(Debug, Clone, Copy)]
pub struct Forecast {
    /// On the CPU alone.
    pub cpu: f64,
    /// On a GPU that is set up.
    pub gpu: f64,
    /// To set it up on a GPU that is open.
    pub set_up: f64,
    /// What becomes of that time, and of the opening.
    pub meanwhile: Meanwhile,
}

impl Forecast {
    /// Whether the job ends sooner if the GPU is woken now. `warm` says that it is open already.
    pub fn pays(&self, warm: bool) -> bool {
        let (opening, working) = match self.meanwhile {
            Meanwhile::Rest => (QUIET_START, 0.0),
            Meanwhile::Work(share) => (COLD_START, share),
        };
        let start = self.set_up + if warm { 0.0 } else { opening };
        let exit = if warm { 0.0 } else { COLD_EXIT };
        let share_left = (1.0 - working * start / self.cpu).max(0.0);
        start + share_left * self.gpu + exit < self.cpu
    }
}

/// How many of a job's threads rest while the GPU starts, which busy cores would slow.
pub fn resting_threads(threads: usize) -> usize {
    threads / 4
}
