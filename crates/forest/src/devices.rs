//! Which device works on a job's trees. Under `auto` the GPU is woken if a rough count of
//! the work says that it pays. The CPU works until it is ready, and does again whatever it fails at.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread::Builder;
use std::time::Duration;

use ::gpu::Device;
use column::{Error, Result};
use exec::cost::Forecast;
use exec::{Accelerator, Interrupt, Job, Report};

use crate::bag::small_sample_notice;
use crate::gpu::load_kernels;
use crate::{Data, Forest, Parameters, Workers};

/// The seconds that a thread and that a GPU of size 1 take for a key of a node's row.
const KEY_SECONDS: (f64, f64) = (4e-9, 2e-11);
/// The seconds to set up on an open GPU, and for each tree that goes there.
const SET_UP_SECONDS: f64 = 5e-3;
const TREE_SECONDS: f64 = 2e-5;
/// The share of the link's speed at which ordinary memory reaches the GPU.
const LINK_SHARE: f64 = 0.5;
/// How long machine code may take to load on a GPU that is open, before the CPU starts on the work.
const LOADING: Duration = Duration::from_millis(30);

/// The devices of one job. It works with the threads of the current rayon pool.
pub struct Devices<'a> {
    /// What ends the growing early.
    pub interrupt: Option<&'a Interrupt>,
    pub(crate) job: &'a Job,
    accelerator: Arc<Accelerator<Device>>,
    /// It is raised when a GPU that was woken is ready.
    relief: Interrupt,
    /// The seconds of all work so far on the CPU, and what they would have been on a GPU.
    seconds: (f64, f64),
    used: Option<Device>,
    /// The option for which the CPU grew the trees.
    rare_option: Option<&'static str>,
    notices: Vec<String>,
}

impl<'a> Devices<'a> {
    /// Opens the GPU if the job asks for it by name.
    pub fn new(job: &'a Job) -> Result<Self> {
        let accelerator = Arc::new(Accelerator::new(job));
        if job.needs_gpu() {
            accelerator.start(|| job.open_gpu())?;
        }
        let seconds = (0.0, 0.0);
        Ok(Self {
            interrupt: None,
            job,
            accelerator,
            relief: Interrupt::default(),
            seconds,
            used: None,
            rare_option: None,
            notices: Vec::new(),
        })
    }

    /// Whether the last work was done on a GPU.
    pub fn is_on_gpu(&self) -> bool {
        self.used.is_some() && self.accelerator.get().is_some()
    }

    /// What kept the growing from the GPU, if an option did.
    pub fn cpu_only(&self) -> Option<String> {
        self.rare_option.map(|option| format!("{option} runs only on the CPU"))
    }

    /// Adds the GPU's part and any notices to a report.
    pub fn report(mut self, report: &mut Report) {
        if self.job.needs_gpu() {
            self.notices.extend(self.cpu_only());
        }
        // Each fold of a cross-validation may say the same.
        self.notices.dedup();
        if let Some(device) = &self.used {
            report.note_gpu(device);
        }
        report.gpu_fault = report.gpu_fault.take().or(self.accelerator.start_fault().cloned());
        report.notices.extend(self.notices);
    }

    /// Wakes the GPU if it pays, now that so many more seconds of work on each device are known. As
    /// much work as has come may yet follow, so the earlier work counts too.
    pub(crate) fn consider(&mut self, cpu: f64, gpu: f64, set_up: f64) {
        self.seconds.0 += cpu;
        self.seconds.1 += gpu;
        self.consider_once(self.seconds.0, self.seconds.1, set_up);
    }

    /// The same, where the caller has counted the earlier work.
    pub(crate) fn consider_once(&self, cpu: f64, gpu: f64, set_up: f64) {
        self.wake_if_it_pays(Forecast { cpu, gpu, set_up, overhead: 0.0, has_head_start: false });
    }

    /// Is told of a table before it is read, so that the GPU can open in the meantime.
    pub fn expect(&self, rows: f64, features: f64, trees: f64) {
        // The parameters are not settled yet, and these are the default's candidates.
        let keys = trees * rows * rows.max(1.0).log2() * (features.sqrt() + 2.0);
        self.wake_if_it_pays(Forecast {
            cpu: keys * KEY_SECONDS.0 / trees.clamp(1.0, self.job.threads as f64),
            gpu: keys * KEY_SECONDS.1 / self.job.power.size,
            set_up: self.set_up_seconds(trees, rows * (4.0 * features + 8.0 * trees)),
            overhead: 0.0,
            has_head_start: false,
        });
    }

    /// Opens the GPU at once, since the rows are there.
    pub(crate) fn follow_rows(&self) {
        if self.accelerator.wake() {
            // If that fails, the CPU fetches them.
            let _ = self.accelerator.start(|| self.job.open_gpu());
        }
    }

    fn wake_if_it_pays(&self, forecast: Forecast) {
        if self.job.wakes_for(&forecast) && self.accelerator.wake() {
            self.start_gpu();
        }
    }

    /// Starts the GPU on a thread that nobody waits for. If it cannot start, the CPU does the work.
    fn start_gpu(&self) {
        let accelerator = self.accelerator.clone();
        let job = self.job.clone();
        let relief = self.relief.clone();
        let (running, ended) = mpsc::channel::<()>();
        let _ = Builder::new().spawn(move || {
            let _running = running;
            let set_up =
                || job.open_gpu().and_then(|device| load_kernels(&device).map(|()| device));
            if accelerator.start(set_up).is_ok() {
                relief.raise();
            }
        });
        if self.job.is_warm() {
            let _ = ended.recv_timeout(LOADING);
        }
    }

    /// Whether the GPU has been woken, and may yet become ready.
    pub(crate) fn is_starting(&self) -> bool {
        Arc::strong_count(&self.accelerator) > 1 && self.accelerator.get().is_none()
    }

    /// The seconds to set up so many trees on the GPU, and to send so many bytes there.
    pub(crate) fn set_up_seconds(&self, trees: f64, bytes: f64) -> f64 {
        SET_UP_SECONDS + trees * TREE_SECONDS + self.sending_seconds(bytes)
    }

    pub(crate) fn sending_seconds(&self, bytes: f64) -> f64 {
        bytes / (LINK_SHARE * self.job.power.link)
    }

    /// What `work` gives, or nothing if it is left to the CPU. The user is then told that memory is
    /// `lacking`, or what became of the work when the GPU was `lost`.
    pub(crate) fn on_gpu<R>(
        &mut self,
        lacking: &str,
        lost: &str,
        work: impl FnOnce(&Device) -> Result<R>,
    ) -> Result<Option<R>> {
        let Some(device) = self.accelerator.get() else { return Ok(None) };
        let error = match work(device) {
            Err(Error::Gpu(error @ gpu::Error::OutOfMemory(_))) => {
                self.notices.push(lacking.into());
                error
            }
            Err(Error::Gpu(error)) if !self.job.needs_gpu() => {
                self.notices.push(format!("{error}; {lost}"));
                error
            }
            done => {
                self.used = Some(device.clone());
                return done.map(Some);
            }
        };
        self.accelerator.lose(error);
        Ok(None)
    }

    pub(crate) fn workers(&self) -> Workers<'static> {
        Workers { vectors: self.job.tuning.vectors, ..Workers::new(None) }
    }

    /// Grows the trees with these numbers. `progress` is told how many are done.
    pub fn grow(
        &mut self,
        data: &Data,
        parameters: &Parameters,
        numbers: Range<u64>,
        progress: &(dyn Fn(u64) + Sync),
    ) -> Result<Forest> {
        let rules = parameters.rules(data)?;
        let trees = numbers.end.saturating_sub(numbers.start) as f64;
        self.notices.extend(small_sample_notice(data, parameters)?);
        self.rare_option = parameters.rare_option(data);
        if self.rare_option.is_some() {
            let workers = Workers { progress, interrupt: self.interrupt, ..self.workers() };
            return Forest::grow(data, parameters, numbers, workers);
        }
        if data.on_gpu.is_some() {
            self.follow_rows();
        }
        let levels = (data.rows as f64).log2().min(rules.most_depth.into());
        let keys = trees * data.rows as f64 * levels * f64::from(rules.candidates + 2);
        let threads = trees.clamp(1.0, self.job.threads as f64);
        let bytes = data.rows as f64 * (4.0 * data.features as f64 + 8.0 * trees);
        self.consider(
            keys * KEY_SECONDS.0 / threads,
            keys * KEY_SECONDS.1 / self.job.power.size,
            self.set_up_seconds(trees, bytes),
        );

        // Trees that are grown again do not count twice.
        let most_done = AtomicU64::new(0);
        let progress = &|done: u64| progress(most_done.fetch_max(done, Relaxed).max(done));
        let workers = Workers { progress, interrupt: self.interrupt, ..self.workers() };
        if self.is_starting() {
            // A GPU is so much faster that the threads' trees are not worth keeping once it is ready.
            let racing = Workers { relief: Some(&self.relief), ..workers };
            match Forest::grow(data, parameters, numbers.clone(), racing) {
                Err(_) if self.relief.check().is_err() => {}
                done => return done,
            }
        }
        let grow = |gpu: Option<&Device>| {
            Forest::grow(data, parameters, numbers.clone(), Workers { gpu, ..workers })
        };
        let lacking =
            "the data and one tree do not fit the GPU's memory, so the CPU grew the trees";
        match self.on_gpu(lacking, "the CPU grew the trees", |device| grow(Some(device)))? {
            Some(forest) => Ok(forest),
            None => grow(None),
        }
    }
}
