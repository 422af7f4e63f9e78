//! When a process that runs many short jobs, as a notebook does, should open its GPU.
//!
//! Nobody knows how many more will come. So, as in the ski rental problem, the GPU is opened once going
//! without it has cost as much as opening it would have.

use std::time::Duration;

use parking_lot::Mutex;

use super::{COLD_EXIT, COLD_START, WARM_SET_UP};

/// About the share of a scan's time that an open GPU spares.
const SPARED_SHARE: f64 = 0.5;

/// The seconds that an open GPU would have saved a process's scans.
#[derive(Debug, Default)]
pub struct LostTime(Mutex<f64>);

impl LostTime {
    /// Adds a scan that took this long. One that ends before even an open GPU is set up has lost nothing.
    pub(crate) fn add_scan(&self, time: Duration) {
        let seconds = time.as_secs_f64();
        if seconds > WARM_SET_UP {
            *self.0.lock() += SPARED_SHARE * seconds;
        }
    }

    /// Whether it is enough to open the GPU for the jobs to come. It then counts anew, in case that fails.
    pub fn take_if_worth_a_gpu(&self) -> bool {
        let mut lost = self.0.lock();
        let pays = *lost >= COLD_START + COLD_EXIT;
        if pays {
            *lost = 0.0;
        }
        pays
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After how many scans of so many milliseconds the GPU is opened.
    fn opens_after(milliseconds: u64) -> Option<usize> {
        let lost = LostTime::default();
        (1..10_000).find(|_| {
            lost.add_scan(Duration::from_millis(milliseconds));
            lost.take_if_worth_a_gpu()
        })
    }

    #[test]
    fn the_gpu_is_opened_once_enough_time_was_lost_without_it() {
        assert_eq!(opens_after(450), Some(2));
        assert_eq!(opens_after(70), Some(9));
    }

    #[test]
    fn scans_that_an_open_gpu_would_not_help_never_open_it() {
        assert_eq!(opens_after(25), None);
    }
}
