//! The forecast of scans of Parquet, from what their footers tell.

use std::iter::Sum;

use super::Forecast;

/// The least seconds that a thread takes to decode and test a value.
const THREAD_SECONDS_PER_CELL: f64 = 2.8e-9;
/// And to read a byte of its pages.
const THREAD_SECONDS_PER_BYTE: f64 = 0.5e-9;
/// And to make a byte of what those inflate to.
const THREAD_SECONDS_PER_INFLATED_BYTE: f64 = 0.6e-9;
/// And besides that, for a byte of text. It inflates from short matches, and is then checked and searched or copied.
const THREAD_SECONDS_PER_TEXT_BYTE: f64 = 1.2e-9;
/// Bytes of pages a second that reach a GPU and are worked on there.
const GPU_RATE: f64 = 15e9;

/// How much some scans decode.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Decoding {
    /// Values.
    pub cells: u64,
    /// The size of their pages, as those are stored.
    pub bytes: u64,
    /// And once they are inflated.
    pub inflated_bytes: u64,
    /// How many of those are in columns of text.
    pub text_bytes: u64,
}

impl Decoding {
    /// Its time on so many threads at their best, and on a GPU that starts it anew.
    pub fn forecast(self, threads: usize) -> Forecast {
        let of_cells = self.cells as f64 * THREAD_SECONDS_PER_CELL;
        let of_pages = self.bytes as f64 * THREAD_SECONDS_PER_BYTE;
        let of_inflating = self.inflated_bytes as f64 * THREAD_SECONDS_PER_INFLATED_BYTE;
        let of_text = self.text_bytes as f64 * THREAD_SECONDS_PER_TEXT_BYTE;
        Forecast {
            cpu: (of_cells + of_pages + of_inflating + of_text) / threads as f64,
            gpu: self.bytes as f64 / GPU_RATE,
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
            all.inflated_bytes += scan.inflated_bytes;
            all.text_bytes += scan.text_bytes;
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// So many millions of each.
    fn millions(cells: u64, bytes: u64, inflated_bytes: u64) -> Decoding {
        Decoding {
            cells: cells * 1_000_000,
            bytes: bytes * 1_000_000,
            inflated_bytes: inflated_bytes * 1_000_000,
            text_bytes: 0,
        }
    }

    #[test]
    fn pages_that_inflate_to_more_are_sooner_worth_a_gpu() {
        assert!(!millions(100, 800, 800).forecast(4).pays(false));
        assert!(millions(100, 800, 2000).forecast(4).pays(false));
    }

    #[test]
    fn text_is_sooner_worth_a_gpu_than_numbers_of_the_same_size() {
        let numbers = millions(50, 500, 1000);
        let text = Decoding { text_bytes: numbers.inflated_bytes, ..numbers };
        assert!(!numbers.forecast(4).pays(false));
        assert!(text.forecast(4).pays(false));
        assert!(!text.forecast(16).pays(false));
    }

    #[test]
    fn few_threads_need_a_gpu_for_scans_that_many_do_alone() {
        let large = millions(350, 1500, 2000);
        assert!(large.forecast(4).pays(false));
        assert!(!large.forecast(16).pays(false));
        let small = millions(50, 250, 350);
        assert!(!small.forecast(4).pays(false));
        assert!(small.forecast(4).pays(true));
    }
}
