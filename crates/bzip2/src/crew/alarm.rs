//! Says when a spare GPU is worth waking, from the time that the threads spend on their tasks.
//!
//! A block takes tens of milliseconds, so the time of unfinished ones counts too. The longer a job
//! is, the sooner that shows it to be long enough.

use gpu::{Pace, Reading};

/// Seconds from an open GPU to its first results.
const FIRST_BATCH: f64 = 0.08;
/// A thread's first seconds, in which it faults its memory in and works at about a third of its pace.
const WARMING: f64 = 0.015;
/// The least seconds of work for each thread that say anything about the rest.
const SAMPLE: f64 = 0.004;

pub struct Alarm {
    /// What all tasks will weigh, if that is known.
    pub whole: Option<u64>,
    threads: usize,
    is_open: bool,
    /// The rule for a job of unknown length.
    pace: Pace,
    /// Its bytes are the weight of the tasks that have begun.
    progress: Reading,
    begun: usize,
    /// How many threads are at tasks that a GPU would do faster.
    busy: usize,
}

impl Alarm {
    /// All times are in seconds from now.
    pub fn new(threads: usize, is_open: bool) -> Self {
        let (pace, progress) = (Pace::new(None, threads, is_open), Reading::default());
        Self { whole: None, threads, is_open, pace, progress, begun: 0, busy: 0 }
    }

    fn advance(&mut self, now: f64) {
        self.progress.computing += (now - self.progress.elapsed) * self.busy as f64;
        self.progress.elapsed = now;
    }

    pub fn begin(&mut self, now: f64, weight: usize, suits_gpu: bool) {
        self.advance(now);
        self.progress.bytes += weight as u64;
        self.begun += 1;
        self.busy += usize::from(suits_gpu);
    }

    pub fn end(&mut self, now: f64, suits_gpu: bool) {
        self.advance(now);
        self.busy -= usize::from(suits_gpu);
    }

    pub fn rings(&mut self, now: f64) -> bool {
        self.advance(now);
        let Some(whole) = self.whole else { return self.pace.wants_gpu(self.progress) };
        let Reading { bytes, computing, .. } = self.progress;
        let each = computing / self.threads as f64;
        let at_full_pace = each - each.min(WARMING) * 2.0 / 3.0;
        let to_come = at_full_pace * whole.saturating_sub(bytes) as f64 / bytes as f64;
        self.begun >= self.threads
            && each >= SAMPLE
            && to_come > Pace::cost_of_waking(self.is_open) + FIRST_BATCH
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The millisecond at which it rings, if 16 threads take `each` for a block, and 10 more for
    /// their first.
    fn rings_at(waves: usize, each: usize, suits_gpu: bool, is_known: bool) -> Option<usize> {
        let mut alarm = Alarm::new(16, false);
        alarm.whole = is_known.then_some(16_000 * waves as u64);
        (0..10 + waves * each).find(|&tick| {
            let (now, is_next) = (tick as f64 / 1e3, tick > 10 && (tick - 10) % each == 0);
            (0..16).filter(|_| is_next).for_each(|_| alarm.end(now, suits_gpu));
            (0..16)
                .filter(|_| is_next || tick == 0)
                .for_each(|_| alarm.begin(now, 1000, suits_gpu));
            alarm.rings(now)
        })
    }

    #[test]
    fn a_long_job_is_known_before_any_block_ends() {
        assert_eq!(rings_at(220, 30, true, true), Some(6));
        assert_eq!(rings_at(35, 80, true, true), Some(22));
    }

    #[test]
    fn a_job_that_would_end_before_the_gpu_has_helped_leaves_it_asleep() {
        assert_eq!(rings_at(23, 13, true, true), None);
        assert_eq!(rings_at(1, 900, true, true), None);
        assert_eq!(rings_at(220, 30, false, true), None);
    }

    #[test]
    fn a_job_of_unknown_length_must_last_half_a_second() {
        assert_eq!(rings_at(220, 30, true, false), Some(500));
        assert_eq!(rings_at(220, 30, false, false), None);
    }

    #[test]
    fn one_slow_block_does_not_speak_for_the_job() {
        let mut alarm = Alarm::new(16, false);
        alarm.whole = Some(1 << 20);
        alarm.begin(0.0, 40, true);
        assert!(!alarm.rings(0.1));
    }

    #[test]
    fn a_tiny_block_does_not_speak_for_the_job() {
        let mut alarm = Alarm::new(1, false);
        alarm.whole = Some(1 << 20);
        alarm.begin(0.0, 40, true);
        alarm.end(0.001, true);
        assert!(!alarm.rings(0.1));
    }
}
