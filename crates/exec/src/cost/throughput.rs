//! The forecast of a job that streams its input, from the rate at which the CPU has done so.

use std::collections::VecDeque;

use gpu::Power;

use super::{
    COLD_EXIT, COLD_START, Decoding, Forecast, WARM_SET_UP, at_full_pace, resting_threads,
};

/// Bytes of text a second that the kernels take on a GPU of size 1.
const KERNEL_RATE: f64 = 110e9;
/// The least seconds of history that a rate is taken over. Later it is the second half of the job.
const WINDOW: f64 = 0.006;
/// For this many seconds threads start and fault pages in, so their rate may yet treble.
const WARMING: f64 = 0.025;
/// A writer that is busier than this by then may turn out to be the limit, so the choice waits.
const IDLE_WRITER: f64 = 0.05;
/// Seconds that input of unknown length must keep the CPU busy before the GPU is woken.
const PATIENCE: f64 = 0.5;
/// Seconds that a takeover loses by stopping a scan that is under way, and freeing what that has gathered.
const STOPPING: f64 = 0.01;

/// What a job does with the values that it holds, if it holds any.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Selecting {
    /// It holds none.
    #[default]
    Nothing,
    /// It selects from all of them where they lie.
    FromAll,
    /// It first moves them into their groups.
    ByGroup,
}

impl Selecting {
    /// What that adds to a job's time on the CPU.
    fn share(self) -> f64 {
        match self {
            Self::Nothing => 0.0,
            Self::FromAll => 0.1,
            Self::ByGroup => 0.45,
        }
    }
}

/// What a GPU would do if it took a job over.
#[derive(Debug, Clone, Copy)]
pub struct Anew {
    /// What it would decode, for the whole job and for the scans that follow.
    pub pages: Decoding,
    /// The threads' seconds for the scans that follow.
    pub later: f64,
    /// A thread's seconds, after the scan, for each of the job's [`Reading::results`], if a GPU would spare them.
    pub per_result: f64,
}

/// How far a job has come.
#[derive(Debug, Clone, Copy, Default)]
pub struct Reading {
    /// Seconds since it began.
    pub elapsed: f64,
    /// Bytes done.
    pub bytes: u64,
    /// Seconds that its threads together spent on those bytes.
    pub working: f64,
    /// Seconds that they spent on work that a GPU would take over.
    pub computing: f64,
    /// Seconds spent on the output by the one thread that takes it all.
    pub writing: f64,
    /// Rows or groups that it has gathered.
    pub results: u64,
}

/// How a job is likely to go on.
#[derive(Debug, Clone, Copy)]
struct Trend {
    /// The bytes a second that the threads will do.
    rate: f64,
    results_per_byte: f64,
}

impl Trend {
    /// By two readings.
    fn between(then: Reading, now: Reading) -> Self {
        let bytes = (now.bytes - then.bytes) as f64;
        let rate = bytes / (now.elapsed - then.elapsed);
        Self {
            rate: if now.elapsed < WARMING { 3.0 * rate } else { rate },
            results_per_byte: now.results.saturating_sub(then.results) as f64 / bytes,
        }
    }

    /// By the time that the threads have spent on their chunks so far, which takes only one reading.
    fn by_time_of_threads(now: Reading, threads: usize) -> Option<Self> {
        if now.elapsed < WARMING || now.bytes == 0 || now.working == 0.0 {
            return None;
        }
        let seconds = now.working * at_full_pace(now.elapsed) / now.elapsed;
        Some(Self {
            rate: threads as f64 * now.bytes as f64 / seconds,
            results_per_byte: now.results as f64 / now.bytes as f64,
        })
    }
}

/// Watches a job on the CPU.
#[derive(Debug)]
pub struct Throughput {
    total: Option<u64>,
    threads: usize,
    warm: bool,
    power: Power,
    selecting: Selecting,
    anew: Option<Anew>,
    may_join: bool,
    overhead: f64,
    history: VecDeque<Reading>,
}

impl Throughput {
    /// A job of `total` bytes, if known, on `threads` threads. `warm` says that the GPU is open.
    pub fn new(total: Option<u64>, threads: usize, warm: bool, power: Power) -> Self {
        Self {
            total,
            threads,
            warm,
            power,
            selecting: Selecting::Nothing,
            anew: None,
            may_join: true,
            overhead: 0.0,
            history: VecDeque::new(),
        }
    }

    /// Says whether the job holds values to select from.
    pub fn hold_values(&mut self, selecting: Selecting) {
        self.selecting = selecting;
    }

    /// Says whether a GPU could join the threads, and whether it could do the whole job anew.
    pub fn allow(&mut self, may_join: bool, anew: Option<Anew>) {
        self.may_join = may_join;
        self.anew = anew;
    }

    /// Says that a GPU would bring this [`Forecast::overhead`].
    pub fn expect_overhead(&mut self, seconds: f64) {
        self.overhead = seconds;
    }

    /// Takes a reading, and says whether to wake the GPU now.
    pub fn wants_gpu(&mut self, now: Reading) -> bool {
        let Some(then) = self.start_of_window(now) else {
            // The first chunks may be so long that a second reading would come late.
            let trend = Trend::by_time_of_threads(now, self.threads);
            return trend.is_some_and(|trend| self.gains_by_takeover(now, trend));
        };
        let trend = Trend::between(then, now);
        if self.gains_by_takeover(now, trend) {
            return true;
        }
        let seconds = now.elapsed - then.elapsed;
        let computing = (now.computing - then.computing) / seconds / self.threads as f64;
        let writing = (now.writing - then.writing) / seconds;
        if !self.may_join || now.elapsed < WARMING && writing > IDLE_WRITER {
            return false;
        }
        // The rest of the threads' time goes on reading. A GPU spares neither that nor the writing.
        let kept = (1.0 - computing).max(writing);
        let Some(total) = self.total else { return kept < 0.4 };

        let rate = trend.rate;
        let left = total.saturating_sub(now.bytes) as f64;
        let feeding_rate = rate / kept.max(1e-3);
        let gpu_rate = feeding_rate.min(self.power.link).min(KERNEL_RATE * self.power.size);
        // The threads that are not needed to feed the GPU go on as they were.
        let rate_with_gpu = gpu_rate + (1.0 - gpu_rate / feeding_rate) * rate;
        let mut forecast = Forecast {
            cpu: left / rate,
            gpu: left / rate_with_gpu,
            set_up: if self.warm { WARM_SET_UP } else { 0.0 },
            overhead: self.overhead,
            has_head_start: true,
        };
        forecast.cpu += self.selecting_seconds(&forecast);
        forecast.pays(self.warm)
    }

    /// Takes the power of the GPU that it has woken, and says whether that gains by a takeover.
    pub fn confirms_takeover(&mut self, now: Reading, power: Power) -> bool {
        self.warm = true;
        self.power = power;
        // Most threads have rested meanwhile, so only their own time tells their pace.
        match Trend::by_time_of_threads(now, self.threads) {
            Some(trend) => self.gains_by_takeover(now, trend),
            None => self.anew.is_some_and(|anew| anew.pages.suits(self.threads, power)),
        }
    }

    /// What a GPU spares of the selecting after a scan. Values that the threads gather while it starts would have
    /// to be sent, which spares little.
    fn selecting_seconds(&self, scan: &Forecast) -> f64 {
        self.selecting.share() * (scan.cpu - scan.start(self.warm)).max(0.0)
    }

    fn gains_by_takeover(&self, now: Reading, trend: Trend) -> bool {
        let (Some(anew), Some(total)) = (self.anew, self.total) else { return false };
        let left = total.saturating_sub(now.bytes) as f64;
        let scans = left / trend.rate + anew.later;
        let mut forecast = Forecast {
            cpu: scans,
            gpu: anew.pages.gpu_seconds(self.power),
            set_up: 0.0,
            overhead: STOPPING,
            has_head_start: false,
        };
        forecast.cpu += self.selecting_seconds(&forecast);

        // Only a scan can be taken over, so what follows counts only if one still runs when the GPU is ready.
        let working = self.threads - resting_threads(self.threads, true);
        if self.warm || scans * self.threads as f64 / working as f64 > COLD_START + COLD_EXIT {
            let results = now.results as f64 + trend.results_per_byte * left;
            forecast.cpu += anew.per_result * results / self.threads as f64;
        }
        forecast.pays(self.warm)
    }

    /// Keeps a reading, and gives the one that a rate is taken from, once there is enough history.
    fn start_of_window(&mut self, now: Reading) -> Option<Reading> {
        let window = if self.total.is_some() { WINDOW.max(now.elapsed / 2.0) } else { PATIENCE };
        while self.history.get(1).is_some_and(|next| now.elapsed - next.elapsed >= window) {
            self.history.pop_front();
        }
        if now.bytes > self.history.back().map_or(0, |last| last.bytes) {
            self.history.push_back(now);
        }
        let then = *self.history.front()?;
        (now.elapsed - then.elapsed >= window && now.bytes > then.bytes).then_some(then)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a steady job of 16 threads wakes the GPU.
    fn wakes(total: Option<f64>, rate: f64, computing: f64, warm: bool) -> bool {
        let mut throughput =
            Throughput::new(total.map(|total| total as u64), 16, warm, Power::USUAL);
        (1..1000).map(|tick| tick as f64 * 0.002).any(|elapsed| {
            let bytes = (rate * elapsed) as u64;
            let computing = 16.0 * computing * elapsed;
            throughput.wants_gpu(Reading { elapsed, bytes, computing, ..Reading::default() })
        })
    }

    #[test]
    fn only_long_jobs_wake_a_cold_gpu() {
        assert!(wakes(Some(13e9), 14e9, 0.8, false));
        assert!(wakes(Some(1e9), 1e9, 0.95, false));
        assert!(!wakes(Some(3e9), 14e9, 0.8, false));
        assert!(wakes(Some(3e9), 14e9, 0.8, true));
        assert!(!wakes(Some(1e6), 1e9, 0.9, true));
    }

    #[test]
    fn a_job_that_waits_for_its_writer_leaves_the_gpu_asleep() {
        // The threads start at a quarter of their pace, which the writer keeps up with.
        let wakes = |total: Option<u64>, writer_rate: f64| {
            let mut throughput = Throughput::new(total, 16, false, Power::USUAL);
            (1..700).map(|tick| tick as f64 * 0.002).any(|elapsed| {
                let bytes = 1.4e9 * (elapsed - 0.75 * elapsed.min(0.012));
                let computing = 16.0 * 0.7 * elapsed;
                let writing = bytes / writer_rate;
                let bytes = bytes as u64;
                throughput.wants_gpu(Reading {
                    elapsed,
                    bytes,
                    computing,
                    writing,
                    ..Reading::default()
                })
            })
        };
        for total in [Some(2_000_000_000), None] {
            assert!(!wakes(total, 1.45e9) && wakes(total, 10e9) && wakes(total, 300e9));
        }
    }

    /// Whether a scan of 4 GB/s on 16 threads, which no GPU could join, wakes one to take it over.
    fn is_taken_over(total: f64, anew: Option<Anew>, results_at: impl Fn(u64) -> u64) -> bool {
        let mut throughput = Throughput::new(Some(total as u64), 16, false, Power::USUAL);
        throughput.allow(false, anew);
        (1..100).map(|tick| tick as f64 * 0.002).any(|elapsed| {
            let bytes = (4e9 * elapsed) as u64;
            let computing = 16.0 * elapsed;
            let results = results_at(bytes);
            throughput.wants_gpu(Reading {
                elapsed,
                bytes,
                computing,
                results,
                ..Reading::default()
            })
        })
    }

    /// A usual GPU takes 0.1 s for these.
    const PAGES: Decoding =
        Decoding { cells: 0, bytes: 1_500_000_000, compressed_bytes: 0, inflated_bytes: 0 };
    const ANEW: Anew = Anew { pages: PAGES, later: 0.0, per_result: 150e-9 };

    #[test]
    fn a_gpu_takes_over_if_the_scans_are_long_enough_together() {
        assert!(is_taken_over(2.4e9, Some(ANEW), |_| 0));
        assert!(!is_taken_over(24e9, None, |_| 0));
        assert!(!is_taken_over(1.2e9, Some(ANEW), |_| 0));
        assert!(is_taken_over(1.2e9, Some(Anew { later: 0.2, ..ANEW }), |_| 0));
    }

    #[test]
    fn the_first_of_some_long_chunks_tells_of_a_takeover() {
        // One of four threads ends a chunk of 4 MB.
        let wakes = |elapsed: f64, chunks: u64, anew| {
            let mut throughput = Throughput::new(Some(chunks << 22), 4, false, Power::USUAL);
            throughput.allow(false, anew);
            let first = Reading { elapsed, bytes: 1 << 22, working: elapsed, ..Reading::default() };
            throughput.wants_gpu(first)
        };
        assert!(wakes(0.03, 150, Some(ANEW)));
        assert!(!wakes(0.03, 150, None));
        // Its time would be enough, but for the thread's slow start.
        assert!(!wakes(0.03, 70, Some(ANEW)));
        assert!(!wakes(0.005, 10_000, Some(ANEW)));
    }

    #[test]
    fn a_gpu_that_turns_out_slow_takes_nothing_over() {
        let pages = Decoding { compressed_bytes: PAGES.bytes, ..PAGES };
        let confirms = |bytes, link| {
            let mut throughput = Throughput::new(Some(pages.bytes), 4, false, Power::USUAL);
            throughput.allow(false, Some(Anew { pages, ..ANEW }));
            let now = Reading { elapsed: 0.2, bytes, working: 0.2, ..Reading::default() };
            throughput.confirms_takeover(now, Power { link, size: 1.0 })
        };
        // Before any chunk has ended, only the footers tell of the threads.
        for bytes in [0, 150_000_000] {
            assert!(confirms(bytes, 24e9));
            assert!(!confirms(bytes, 0.8e9));
        }
    }

    #[test]
    fn results_that_keep_coming_count_towards_a_takeover() {
        assert!(is_taken_over(1.2e9, Some(ANEW), |bytes| bytes / 50));
        assert!(!is_taken_over(1.2e9, Some(ANEW), |bytes| (bytes / 50).min(100_000)));
        // This scan would be over before the GPU has opened.
        assert!(!is_taken_over(0.05e9, Some(ANEW), |bytes| bytes));
    }

    #[test]
    fn an_overhead_keeps_the_gpu_from_middling_jobs() {
        let wakes = |total: f64, overhead| {
            let mut throughput = Throughput::new(Some(total as u64), 16, false, Power::USUAL);
            throughput.expect_overhead(overhead);
            (1..300).map(|tick| tick as f64 * 0.002).any(|elapsed| {
                let bytes = (1.9e9 * elapsed) as u64;
                let computing = 16.0 * 0.45 * elapsed;
                throughput.wants_gpu(Reading { elapsed, bytes, computing, ..Reading::default() })
            })
        };
        assert!(wakes(1.5e9, 0.0) && !wakes(1.5e9, 0.25) && wakes(5e9, 0.25));
    }

    #[test]
    fn held_values_wake_only_a_gpu_that_is_ready_before_they_are_read() {
        let wakes = |seconds: f64, selecting| {
            let mut throughput =
                Throughput::new(Some((seconds * 16e9) as u64), 16, false, Power::USUAL);
            throughput.hold_values(selecting);
            (1..100).map(|tick| tick as f64 * 0.002).any(|elapsed| {
                let bytes = (16e9 * elapsed) as u64;
                let computing = 16.0 * 0.8 * elapsed;
                throughput.wants_gpu(Reading { elapsed, bytes, computing, ..Reading::default() })
            })
        };
        assert!(!wakes(0.27, Selecting::ByGroup));
        assert!(wakes(0.34, Selecting::ByGroup) && !wakes(0.34, Selecting::Nothing));
    }

    #[test]
    fn slow_input_leaves_the_gpu_asleep() {
        assert!(!wakes(Some(5e9), 0.5e9, 0.005, false));
        assert!(!wakes(None, 1.4e9, 0.1, false));
        assert!(wakes(None, 0.5e9, 0.9, false));
    }
}
