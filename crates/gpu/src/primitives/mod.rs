//! The device-wide scan, compaction and radix sort that all engines share.
//!
//! Each is set up once for a greatest number of items, and then allocates nothing. Calls queue
//! their work and return; counts stay on the device, so kernels can follow without a round trip.

mod scan;
mod sort;

pub use scan::{Chain, Scan};
pub use sort::{Key, Sort};

/// Their kernels.
pub static MODULES: [&crate::Module; 2] = [&scan::MODULE, &sort::MODULE];
