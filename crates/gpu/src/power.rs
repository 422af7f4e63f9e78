//! How much a GPU can do, as far as a cost model needs to know.

use std::time::Instant;

use crate::{Buffer, Device, Pinned, Result, Stream};

/// What the link is timed with. Less would measure its delay.
const SAMPLE_BYTES: usize = 4 << 20;
/// Those of an H100, on which the kernels' own rates were measured.
const REFERENCE_MULTIPROCESSORS: f64 = 132.0;

/// The speed of a GPU and of its link.
#[derive(Debug, Clone, Copy)]
pub struct Power {
    /// The bytes a second that reach it from the host.
    pub link: f64,
    /// Its size, as a share of an H100's.
    pub size: f64,
}

impl Power {
    /// What a GPU is taken for until it is open: a good desktop card on PCIe 4.
    pub const USUAL: Self = Self { link: 24e9, size: 0.5 };

    /// Times a few copies, which takes some milliseconds.
    pub fn measure(device: &Device) -> Result<Self> {
        let target = Buffer::<u8>::new(device, SAMPLE_BYTES)?;
        let mut pinned = Pinned::new(SAMPLE_BYTES)?.pin(device);
        let mut link: f64 = 0.0;
        for _ in 0..3 {
            let began = Instant::now();
            let address = target.address_of(0, SAMPLE_BYTES);
            // SAFETY: the target was checked, and the source is not changed.
            unsafe {
                device.backend.upload(Stream::Transfer, address, &pinned.bytes()[..SAMPLE_BYTES])?
            };
            device.backend.synchronize(Stream::Transfer)?;
            link = link.max(SAMPLE_BYTES as f64 / began.elapsed().as_secs_f64());
        }
        Ok(Self { link, size: Self::size_of(device) })
    }

    /// A GPU's [`size`](Self::size).
    pub fn size_of(device: &Device) -> f64 {
        f64::from(device.info().multiprocessors) / REFERENCE_MULTIPROCESSORS
    }
}
