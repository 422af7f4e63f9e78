//! The forecast of scans of Parquet, from what their footers tell. It comes before any pace is measured, so its
//! rates are those of the fastest Xeons that were timed.

use std::iter::Sum;

use gpu::Power;

use super::Forecast;

/// The seconds that a thread takes to decode and test a value.
const THREAD_SECONDS_PER_CELL: f64 = 3e-9;
/// And to undo a byte of compressed pages. That time goes on their codes and matches, however long those are.
const THREAD_SECONDS_PER_COMPRESSED_BYTE: f64 = 1.25e-9;
/// And to read or copy a byte of what pages hold.
const THREAD_SECONDS_PER_INFLATED_BYTE: f64 = 0.1e-9;
/// Bytes of pages a second that the host reads, checks and hands to a GPU.
const FEEDING_RATE: f64 = 15e9;
/// And that the kernels inflate and work on, on a GPU of size 1. That leaves out the launches that wait for one long
/// page, which take no longer on a smaller GPU.
const KERNEL_RATE: f64 = 30e9;
/// With their filters and the steps after them, scans often take the threads so many times their decoding.
const WHOLE_WORK: f64 = 3.0;

/// How much some scans decode.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Decoding {
    /// Values.
    pub cells: u64,
    /// The size of their pages, as those are stored.
    pub bytes: u64,
    /// How much of that is compressed.
    pub compressed_bytes: u64,
    /// The size of all pages once they are inflated.
    pub inflated_bytes: u64,
}

impl Decoding {
    /// Its time on so many threads.
    pub fn cpu_seconds(self, threads: usize) -> f64 {
        let of_cells = self.cells as f64 * THREAD_SECONDS_PER_CELL;
        let of_codes = self.compressed_bytes as f64 * THREAD_SECONDS_PER_COMPRESSED_BYTE;
        let of_copies = self.inflated_bytes as f64 * THREAD_SECONDS_PER_INFLATED_BYTE;
        (of_cells + of_codes + of_copies) / threads as f64
    }

    /// Its time on a GPU.
    pub fn gpu_seconds(self, power: Power) -> f64 {
        self.bytes as f64 / FEEDING_RATE.min(power.link).min(KERNEL_RATE * power.size)
    }

    /// Whether a GPU that is open is fast enough to have it in place of so many threads.
    pub fn suits(self, threads: usize, power: Power) -> bool {
        self.gpu_seconds(power) <= WHOLE_WORK * self.cpu_seconds(threads)
    }

    /// Its time on the threads, and on a GPU that starts it anew.
    pub fn forecast(self, threads: usize, power: Power) -> Forecast {
        Forecast {
            cpu: self.cpu_seconds(threads),
            gpu: self.gpu_seconds(power),
            set_up: 0.0,
            overhead: 0.0,
            has_head_start: false,
        }
    }
}

impl Sum for Decoding {
    fn sum<I: Iterator<Item = Self>>(scans: I) -> Self {
        let mut all = Self::default();
        for scan in scans {
            all.cells += scan.cells;
            all.bytes += scan.bytes;
            all.compressed_bytes += scan.compressed_bytes;
            all.inflated_bytes += scan.inflated_bytes;
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// So many millions of each, in pages that are all compressed.
    fn millions(cells: u64, bytes: u64, inflated_bytes: u64) -> Decoding {
        Decoding {
            cells: cells * 1_000_000,
            bytes: bytes * 1_000_000,
            compressed_bytes: bytes * 1_000_000,
            inflated_bytes: inflated_bytes * 1_000_000,
        }
    }

    #[test]
    fn pages_that_inflate_quickly_are_not_worth_a_gpu() {
        let prose = millions(80, 1500, 4000);
        let repetitive = millions(80, 400, 4000);
        let uncompressed = Decoding { compressed_bytes: 0, ..millions(80, 4000, 4000) };
        assert!(prose.forecast(4, Power::USUAL).pays(false));
        assert!(!repetitive.forecast(4, Power::USUAL).pays(false));
        assert!(!uncompressed.forecast(4, Power::USUAL).pays(false));
    }

    #[test]
    fn few_threads_need_a_gpu_for_scans_that_many_do_alone() {
        let large = millions(350, 1500, 2000);
        assert!(large.forecast(4, Power::USUAL).pays(false));
        assert!(!large.forecast(16, Power::USUAL).pays(false));
        let small = millions(50, 250, 350);
        assert!(!small.forecast(4, Power::USUAL).pays(false));
        assert!(small.forecast(4, Power::USUAL).pays(true));
    }

    #[test]
    fn a_small_gpu_that_is_open_gets_scans_only_from_few_threads() {
        let scans = millions(350, 1500, 2000);
        let small = Power { link: 6e9, size: 0.1 };
        assert!(scans.suits(8, small));
        assert!(!scans.suits(32, small));
        assert!(scans.suits(32, Power::USUAL));
    }
}
