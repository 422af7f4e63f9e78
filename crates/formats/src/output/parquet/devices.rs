//! Which device encodes a file's next row group. Under `auto` the threads start, and the GPU is woken if
//! their pace says that it pays. They also do any group that it is too busy for, or fails at.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use exec::cost::Forecast;
use exec::{Accelerator, Job, Report};
use gpu::Device;
use parking_lot::Mutex;

use super::gpu::{GpuEncoder, load_kernels};

/// The share of a group's time that is left to its thread, which reads the pages and sends them.
const HOST_SHARE: f64 = 0.5;
/// The seconds that it takes from all threads to make the encoders and to free them. Pinning their memory
/// stalls every thread that faults a page in.
pub const OVERHEAD_SECONDS: f64 = 0.5;

/// The devices that encode one Parquet file.
pub struct Devices {
    job: Job,
    accelerator: Arc<Accelerator<Device>>,
    idle: Mutex<Vec<GpuEncoder>>,
    encoders: Mutex<Encoders>,
    /// How much of the input has been read, if its size is known.
    share_read: Mutex<Option<f64>>,
    /// The threads' time on groups so far.
    cpu_time: Mutex<Duration>,
    gpu_pages: AtomicU64,
}

struct Encoders {
    made: usize,
    /// It falls once the GPU has had no room for one.
    most: usize,
}

impl Devices {
    pub(in crate::output) fn new(job: &Job) -> Self {
        // A group holds its queue for milliseconds, so more encoders would only wait. One is left for the scan.
        let most = (gpu::queues::count() - 1).clamp(1, job.threads);
        Self {
            job: job.clone(),
            accelerator: Accelerator::new(job).into(),
            idle: Mutex::default(),
            encoders: Encoders { made: 0, most }.into(),
            share_read: Mutex::default(),
            cpu_time: Mutex::default(),
            gpu_pages: 0.into(),
        }
    }

    /// Is told how many bytes of the input have been read, and of how many.
    pub(in crate::output) fn note_progress(&self, bytes: u64, size: Option<u64>) {
        *self.share_read.lock() = size.map(|size| bytes as f64 / size as f64);
    }

    /// Is told how long a thread took for a group.
    pub(in crate::output) fn note_cpu_time(&self, time: Duration) {
        let mut total = self.cpu_time.lock();
        *total += time;
        // Where the input's size is not known, as much as has come may yet follow.
        let share = self.share_read.lock().unwrap_or(0.5).clamp(1e-3, 1.0);
        let cpu = total.as_secs_f64() / self.job.threads as f64 * (1.0 - share) / share;
        let forecast = Forecast {
            cpu,
            gpu: HOST_SHARE * cpu,
            set_up: 0.0,
            overhead: OVERHEAD_SECONDS,
            has_head_start: true,
        };
        if self.job.wakes_for(&forecast) && self.accelerator.wake() {
            let accelerator = self.accelerator.clone();
            let job = self.job.clone();
            // Nobody waits for this thread. If the GPU cannot start, the others go on without it.
            let _ = std::thread::Builder::new().spawn(move || start(&accelerator, &job));
        }
    }

    /// Has an encoder on the GPU do some work. It gives nothing if the group is left to the CPU.
    pub(in crate::output) fn on_gpu<T>(
        &self,
        work: impl FnOnce(&mut GpuEncoder) -> gpu::Result<T>,
    ) -> gpu::Result<Option<T>> {
        let outcome = self.take_encoder().and_then(|encoder| {
            let Some(mut encoder) = encoder else { return Ok(None) };
            let done = work(&mut encoder)?;
            self.idle.lock().push(encoder);
            Ok(Some(done))
        });
        match outcome {
            Err(gpu::Error::OutOfMemory(_)) => {
                let mut encoders = self.encoders.lock();
                encoders.made = encoders.made.saturating_sub(1);
                encoders.most = encoders.made;
                Ok(None)
            }
            Err(error) if !self.job.needs_gpu() => {
                self.accelerator.lose(error);
                Ok(None)
            }
            outcome => outcome,
        }
    }

    fn take_encoder(&self) -> gpu::Result<Option<GpuEncoder>> {
        let mut encoders = self.encoders.lock();
        if self.job.needs_gpu() && self.accelerator.get().is_none() {
            start(&self.accelerator, &self.job)?;
        }
        let Some(device) = self.accelerator.get() else { return Ok(None) };
        if let Some(encoder) = self.idle.lock().pop() {
            return Ok(Some(encoder));
        }
        if encoders.made >= encoders.most {
            return Ok(None);
        }
        encoders.made += 1;
        drop(encoders);
        GpuEncoder::new(device).map(Some)
    }

    pub(in crate::output) fn count_gpu_pages(&self, pages: usize) {
        self.gpu_pages.fetch_add(pages as u64, Relaxed);
    }

    /// What the GPU has done.
    pub fn report(&self) -> Report {
        let mut report = Report { gpu_pages: self.gpu_pages.load(Relaxed), ..Report::default() };
        if let Some(device) = self.accelerator.get()
            && report.gpu_pages > 0
        {
            report.note_gpu(device);
        }
        let loss = self.accelerator.loss();
        report.notices.extend(loss.map(|error| format!("{error}; the CPU did the rest")));
        report
    }
}

fn start(accelerator: &Accelerator<Device>, job: &Job) -> gpu::Result<()> {
    accelerator.start(|| job.open_gpu().and_then(|device| load_kernels(&device).map(|_| device)))
}
