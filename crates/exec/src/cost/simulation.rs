//! Tries the model on simulated machines. Each job is a stream that its threads read, and then either
//! work on or send to a GPU, or else a scan of Parquet that a GPU may take over.

use gpu::Power;

use super::{Anew, COLD_EXIT, COLD_START, Decoding, Pace, Reading, Throughput, resting_threads};
use crate::rest;

const TICK: f64 = 0.001;
/// The bytes a second that one thread reads.
const READING: f64 = 5e9;

#[derive(Debug, Clone, Copy)]
struct Machine {
    threads: usize,
    power: Power,
    /// Seconds to open its GPU.
    opening: f64,
}

const fn machine(threads: usize, link: f64, size: f64, opening: f64) -> Machine {
    Machine { threads, power: Power { link, size }, opening }
}

/// A server and its card, desktops on PCIe 4 and 3, and a laptop whose GPU sleeps deeply.
const MACHINES: [Machine; 6] = [
    machine(16, 55e9, 1.0, 0.22),
    machine(4, 55e9, 1.0, 0.22),
    machine(8, 25e9, 0.6, 0.15),
    machine(8, 12e9, 0.2, 0.2),
    machine(32, 12e9, 0.3, 0.2),
    machine(8, 6e9, 0.1, 1.5),
];

#[derive(Debug, Clone, Copy)]
struct Job {
    bytes: f64,
    /// The bytes a second that one thread works on, once it has read them.
    working: f64,
    warm: bool,
}

impl Machine {
    fn cpu_rate(&self, job: Job) -> f64 {
        self.threads as f64 / (1.0 / READING + 1.0 / job.working)
    }

    fn gpu_rate(&self) -> f64 {
        (self.threads as f64 * READING).min(self.power.link).min(130e9 * self.power.size)
    }

    fn start_and_exit(&self, job: Job) -> (f64, f64) {
        if job.warm { (0.03, 0.0) } else { (self.opening, COLD_EXIT) }
    }

    fn on_better_device(&self, job: Job) -> f64 {
        let (start, exit) = self.start_and_exit(job);
        (job.bytes / self.cpu_rate(job)).min(start + job.bytes / self.gpu_rate() + exit)
    }

    fn under_auto(&self, job: Job) -> f64 {
        let known = if job.warm { self.power } else { Power::USUAL };
        let mut throughput = Throughput::new(Some(job.bytes as u64), self.threads, job.warm, known);
        let (start, exit) = self.start_and_exit(job);
        let mut ready_at = None;
        let mut paces = [Pace::default(); 2];
        let mut elapsed = 0.0;
        let mut done = 0.0;
        while done < job.bytes {
            let is_fed = ready_at.is_some_and(|ready_at| elapsed >= ready_at)
                && Pace::favours_gpu(paces[0], paces[1], self.threads);
            // Those threads that the GPU has no room for work alone.
            let gpu_rate = if is_fed { self.gpu_rate() } else { 0.0 };
            let feeding = gpu_rate / READING / self.threads as f64;
            let shares =
                [(1.0 - feeding, (1.0 - feeding) * self.cpu_rate(job)), (feeding, gpu_rate)];
            let seconds = TICK.min((job.bytes - done).max(1.0) / (shares[0].1 + gpu_rate));
            for (pace, (share, rate)) in paces.iter_mut().zip(shares) {
                pace.seconds += share * self.threads as f64 * seconds;
                pace.bytes += (rate * seconds) as u64;
                done += rate * seconds;
            }
            elapsed += seconds;
            let computing = done / job.working;
            let reading = Reading { elapsed, bytes: done as u64, computing, ..Reading::default() };
            if ready_at.is_none() && throughput.wants_gpu(reading) {
                ready_at = Some(elapsed + start);
            }
        }
        // A GPU that never opened need not be closed.
        elapsed + if ready_at.is_some_and(|ready_at| ready_at < elapsed) { exit } else { 0.0 }
    }
}

#[test]
fn auto_is_near_the_better_device_on_each_machine() {
    for machine in MACHINES {
        for working in [0.1e9, 0.5e9, 1.2e9, 4e9] {
            for (size, warm) in (0..24).flat_map(|size| [(size, false), (size, true)]) {
                let job = Job { bytes: 1e7 * 1.5f64.powi(size), working, warm };
                let auto = machine.under_auto(job);
                let better = machine.on_better_device(job);
                // A job must run for a while before its pace is known, and cannot know beforehand
                // that a GPU opens faster than most.
                let unforeseen = 0.035 + (COLD_START - machine.opening).max(0.0);
                assert!(
                    auto <= 1.1 * better + unforeseen,
                    "{auto} against {better}: {machine:?}, {job:?}"
                );
            }
        }
    }
}

/// A scan of Parquet, in a process whose GPU is closed.
#[derive(Debug, Clone, Copy)]
struct Scan {
    pages: Decoding,
    /// How many times as long the threads take as its footers tell.
    slowness: f64,
}

impl Machine {
    fn scan_on_cpu(&self, scan: Scan) -> f64 {
        scan.slowness * scan.pages.cpu_seconds(self.threads)
    }

    fn scan_on_gpu(&self, scan: Scan) -> f64 {
        self.opening + scan.pages.gpu_seconds(self.power) + COLD_EXIT
    }

    fn scan_under_auto(&self, scan: Scan) -> f64 {
        let longest_rest = rest::LONGEST.as_secs_f64();
        let total = scan.pages.bytes;
        let thread_rate = total as f64 / self.scan_on_cpu(scan) / self.threads as f64;
        let mut throughput = Throughput::new(Some(total), self.threads, false, Power::USUAL);
        throughput.allow(false, Some(Anew { pages: scan.pages, later: 0.0, per_result: 0.0 }));
        let is_certain = scan.pages.forecast(self.threads, Power::USUAL).pays(false);
        let mut woken_at = is_certain.then_some(0.0);
        let mut is_open = false;
        let mut now = Reading::default();
        while now.bytes < total {
            let is_resting = !is_open && woken_at.is_some_and(|at| now.elapsed < at + longest_rest);
            let resting = if is_resting { resting_threads(self.threads, true) } else { 0 };
            now.elapsed += TICK;
            now.working += TICK * (self.threads - resting) as f64;
            now.bytes = (now.working * thread_rate) as u64;
            match woken_at {
                None if throughput.wants_gpu(now) => woken_at = Some(now.elapsed),
                Some(at) if !is_open && now.elapsed >= at + self.opening => {
                    if throughput.confirms_takeover(now, self.power) {
                        return at + self.scan_on_gpu(scan);
                    }
                    is_open = true;
                }
                _ => {}
            }
        }
        now.elapsed + if is_open { COLD_EXIT } else { 0.0 }
    }
}

#[test]
fn a_scan_of_parquet_loses_at_most_the_opening_of_a_gpu_that_turns_out_slow() {
    for machine in MACHINES {
        for slowness in [0.5, 1.0, 3.0] {
            for size in 0..20 {
                let bytes = (1e7 * 1.5f64.powi(size)) as u64;
                let pages = Decoding {
                    cells: bytes / 4,
                    bytes,
                    compressed_bytes: bytes,
                    inflated_bytes: 2 * bytes,
                };
                let scan = Scan { pages, slowness };
                let auto = machine.scan_under_auto(scan);
                let better = machine.scan_on_cpu(scan).min(machine.scan_on_gpu(scan));
                // Only opening a GPU shows that it is worse than most, and only a scan that the threads are faster.
                let is_as_forecast = machine.power.size >= Power::USUAL.size && slowness >= 1.0;
                let unforeseen = if is_as_forecast { 0.1 } else { 0.4 };
                assert!(
                    auto <= 1.1 * better + unforeseen,
                    "{auto} against {better}: {machine:?}, {scan:?}"
                );
            }
        }
    }
}

#[test]
fn on_a_slow_link_both_devices_together_beat_either() {
    let desktop = machine(8, 6e9, 0.2, 0.2);
    let job = Job { bytes: 50e9, working: 1e9, warm: false };
    assert!(desktop.under_auto(job) < 0.65 * desktop.on_better_device(job));
}

#[test]
fn a_gpu_that_is_slower_to_feed_than_to_do_without_is_left() {
    let cpu = Pace { bytes: 1_000_000_000, seconds: 1.0 };
    assert!(Pace::favours_gpu(cpu, Pace { bytes: 1000, seconds: 0.1 }, 8));
    assert!(Pace::favours_gpu(cpu, Pace { bytes: 3_000_000_000, seconds: 1.0 }, 8));
    assert!(!Pace::favours_gpu(cpu, Pace { bytes: 500_000_000, seconds: 1.0 }, 8));
}

#[test]
fn a_gpu_that_learns_is_judged_after_a_share_of_the_job() {
    let cpu = Pace { bytes: 500_000_000, seconds: 1.0 };
    let slow = |seconds: f64| Pace { bytes: (300e6 * seconds) as u64, seconds };
    assert!(!Pace::favours_gpu(cpu, slow(1.0), 4));
    assert!(Pace::is_too_soon(cpu, slow(1.0), Some(5_000_000_000)));
    assert!(!Pace::is_too_soon(cpu, slow(3.0), Some(5_000_000_000)));
    // On a stream it is tried again as the job grows.
    assert!(!Pace::is_too_soon(cpu, slow(1.0), None));
    assert!(Pace::is_too_soon(Pace { bytes: 5_000_000_000, seconds: 10.0 }, slow(1.0), None));
}
