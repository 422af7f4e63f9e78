//! The forecast of a job of long tasks, from the time that the threads spend on the first ones.
//!
//! A task takes tens of milliseconds, so the time of unfinished ones counts too. The longer a job
//! is, the sooner that shows it to be long enough.

use gpu::Power;

use super::{Forecast, Reading, Throughput, at_full_pace};

/// Seconds from an open GPU to its first results.
const FIRST_BATCH: f64 = 0.08;
/// The least seconds of work for each thread that say anything about the rest.
const SAMPLE: f64 = 0.004;

/// Watches the tasks on the CPU. All times are in seconds from its making.
pub struct TaskSample {
    /// What all tasks will weigh, if that is known.
    pub whole: Option<u64>,
    threads: usize,
    warm: bool,
    /// For a job of unknown length.
    throughput: Throughput,
    /// Its bytes are the weight of the tasks that have begun.
    progress: Reading,
    begun: usize,
    /// How many threads are at tasks that a GPU would do faster.
    busy: usize,
}

impl TaskSample {
    /// A job on so many threads. `warm` says that the GPU is open.
    pub fn new(threads: usize, warm: bool) -> Self {
        let throughput = Throughput::new(None, threads, warm, Power::USUAL);
        let progress = Reading::default();
        Self { whole: None, threads, warm, throughput, progress, begun: 0, busy: 0 }
    }

    fn advance(&mut self, now: f64) {
        self.progress.computing += (now - self.progress.elapsed) * self.busy as f64;
        self.progress.elapsed = now;
    }

    /// Notes that a thread has begun a task.
    pub fn begin(&mut self, now: f64, weight: usize, suits_gpu: bool) {
        self.advance(now);
        self.progress.bytes += weight as u64;
        self.begun += 1;
        self.busy += usize::from(suits_gpu);
    }

    /// Notes that it has ended one.
    pub fn end(&mut self, now: f64, suits_gpu: bool) {
        self.advance(now);
        self.busy -= usize::from(suits_gpu);
    }

    /// Whether to wake the GPU now.
    pub fn wants_gpu(&mut self, now: f64) -> bool {
        self.advance(now);
        let Some(whole) = self.whole else { return self.throughput.wants_gpu(self.progress) };
        let Reading { bytes, computing, .. } = self.progress;
        let each = computing / self.threads as f64;
        if self.begun < self.threads || each < SAMPLE {
            return false;
        }
        let cpu = at_full_pace(each) * whole.saturating_sub(bytes) as f64 / bytes as f64;
        // The GPU is so much faster that its time and the threads' head start about cancel.
        Forecast { cpu, gpu: 0.0, set_up: FIRST_BATCH, overhead: 0.0, has_head_start: false }
            .pays(self.warm)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The millisecond at which it wakes the GPU, if 16 threads take `each` for a block, and 10 more for
    /// their first.
    fn wakes_at(waves: usize, each: usize, suits_gpu: bool, is_known: bool) -> Option<usize> {
        let mut sample = TaskSample::new(16, false);
        sample.whole = is_known.then_some(16_000 * waves as u64);
        (0..10 + waves * each).find(|&tick| {
            let now = tick as f64 / 1e3;
            let is_next = tick > 10 && (tick - 10) % each == 0;
            if is_next {
                (0..16).for_each(|_| sample.end(now, suits_gpu));
            }
            if is_next || tick == 0 {
                (0..16).for_each(|_| sample.begin(now, 1000, suits_gpu));
            }
            sample.wants_gpu(now)
        })
    }

    #[test]
    fn a_long_job_is_known_before_any_block_ends() {
        assert_eq!(wakes_at(220, 30, true, true), Some(6));
        assert_eq!(wakes_at(35, 80, true, true), Some(22));
    }

    #[test]
    fn a_job_that_would_end_before_the_gpu_has_helped_leaves_it_asleep() {
        assert_eq!(wakes_at(23, 13, true, true), None);
        assert_eq!(wakes_at(1, 900, true, true), None);
        assert_eq!(wakes_at(220, 30, false, true), None);
    }

    #[test]
    fn a_job_of_unknown_length_must_last_half_a_second() {
        assert_eq!(wakes_at(220, 30, true, false), Some(500));
        assert_eq!(wakes_at(220, 30, false, false), None);
    }

    #[test]
    fn one_slow_block_does_not_speak_for_the_job() {
        let mut sample = TaskSample::new(16, false);
        sample.whole = Some(1 << 20);
        sample.begin(0.0, 40, true);
        assert!(!sample.wants_gpu(0.1));
    }

    #[test]
    fn a_tiny_block_does_not_speak_for_the_job() {
        let mut sample = TaskSample::new(1, false);
        sample.whole = Some(1 << 20);
        sample.begin(0.0, 40, true);
        sample.end(0.001, true);
        assert!(!sample.wants_gpu(0.1));
    }
}
