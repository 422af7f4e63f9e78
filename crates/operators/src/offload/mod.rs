//! Gives the work of an operator on whole tables to the GPU.
//!
//! Such an operator is one step, which cannot change its device halfway. So under `auto` it takes the GPU
//! only if that is ready and its [`Cost`] says that this pays. Else the CPU does it, while the GPU starts
//! for the operators that follow. Work that does not fit the GPU's memory is the CPU's too.

mod device;
pub mod layout;

use std::sync::{Arc, mpsc};
use std::thread::Builder;
use std::time::{Duration, Instant};

use column::Result;
use exec::cost::Forecast;
use exec::{Accelerator, Job, Report};

pub use device::{Gpu, MOST_ROWS, blocks};

/// Seconds to pin the slots, and to allocate and free the buffers.
const SET_UP: f64 = 0.01;
/// Machine code loads on an open GPU within this time. What takes longer is being compiled.
const LOADING: Duration = Duration::from_millis(20);

/// What some work would take.
pub struct Cost {
    /// Seconds of one thread that does it alone.
    pub on_cpu: f64,
    /// Seconds of one thread that prepares the GPU's input and takes its output.
    pub feeding: f64,
    /// The bytes that cross the link.
    pub bytes: usize,
    /// Seconds of a GPU of size 1.
    pub kernels: f64,
}

impl Cost {
    fn pays(&self, job: &Job) -> bool {
        let threads = job.threads as f64;
        let moving = (self.feeding / threads).max(self.bytes as f64 / job.power.link);
        let forecast = Forecast {
            cpu: self.on_cpu / threads,
            gpu: moving + self.kernels / job.power.size,
            set_up: SET_UP,
            overhead: 0.0,
            has_head_start: false,
        };
        job.wakes_for(&forecast)
    }
}

/// The GPU of one statement's operators.
pub struct Offload(Arc<Accelerator<Gpu>>);

impl Offload {
    pub fn new(job: &Job) -> Self {
        Self(Arc::new(Accelerator::new(job)))
    }

    /// Has the GPU do some work, and notes that in the report under this name. It gives nothing if the work
    /// is left to the CPU, as it also is if it gives nothing itself.
    pub fn run<T>(
        &self,
        job: &Job,
        name: &'static str,
        cost: &Cost,
        report: &mut Report,
        work: impl FnOnce(&Gpu) -> gpu::Result<Option<T>>,
    ) -> Result<Option<T>> {
        if job.needs_gpu() && self.0.get().is_none() {
            self.0.start(|| Gpu::open(job))?;
        } else if !job.needs_gpu() && !cost.pays(job) {
            return Ok(None);
        } else if self.0.wake() {
            self.start_in_background(job);
        }
        let Some(gpu) = self.0.get() else {
            report.gpu_fault = self.0.start_fault().cloned();
            return Ok(None);
        };

        let began = Instant::now();
        match work(gpu) {
            Ok(Some(result)) => {
                report.note_gpu(&gpu.device);
                report.gpu_bytes += cost.bytes as u64;
                report.phases.push((name, began.elapsed()));
                Ok(Some(result))
            }
            Ok(None) | Err(gpu::Error::OutOfMemory(_)) => Ok(None),
            Err(error) if job.needs_gpu() => Err(error.into()),
            Err(error) => {
                report.notices.push(format!("{error}; the CPU did the rest"));
                self.0.lose(error);
                Ok(None)
            }
        }
    }

    fn start_in_background(&self, job: &Job) {
        let (started, has_started) = mpsc::channel();
        let accelerator = self.0.clone();
        let own_job = job.clone();
        // If the thread or the GPU cannot start, the operators go on without them.
        let _ =
            Builder::new().spawn(move || started.send(accelerator.start(|| Gpu::open(&own_job))));
        if job.is_warm() {
            let _ = has_started.recv_timeout(LOADING);
        }
    }
}

/// Why a scan must stay on the CPU, if what it joins would take too much of the GPU's budget.
pub(crate) fn crowds_the_gpu(job: &Job, programs: &expr::Programs) -> Option<&'static str> {
    /// Each of several engines has a copy, and all those must fit in what the engines leave free.
    const LEAST_MULTIPLE: usize = 64;
    let is_crowded =
        job.gpu_memory.is_some_and(|most| LEAST_MULTIPLE * programs.joined_bytes() > most);
    is_crowded.then_some("a join with so many keys, within this --gpu-memory,")
}
