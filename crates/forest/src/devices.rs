//! Which device grows and applies a job's trees. Under `auto` the GPU is woken if a rough count of
//! the work says that it pays, and the CPU does again whatever the GPU fails at.

use std::ops::Range;

use ::gpu::Device;
use column::{Error, Result};
use exec::cost::{Forecast, Meanwhile};
use exec::{Accelerator, Interrupt, Job, Report};

use crate::bag::small_sample_notice;
use crate::gpu::apply::{Grove, size};
use crate::{Data, Forest, Matrix, Parameters, Workers};

/// The seconds that a thread and that a GPU take for a key of a node's row.
const KEY_SECONDS: (f64, f64) = (4e-9, 2e-11);
/// The same for a row's step down a tree that fits the cache.
const STEP_SECONDS: (f64, f64) = (4e-9, 1e-11);
/// The seconds to set up on an open GPU, and for each tree and each byte that goes there.
const SET_UP_SECONDS: f64 = 5e-3;
const TREE_SECONDS: f64 = 2e-5;
const BYTE_SECONDS: f64 = 6e-11;

/// The devices of one job. It works with the threads of the current rayon pool.
pub struct Devices<'a> {
    /// What ends the growing early.
    pub interrupt: Option<&'a Interrupt>,
    job: &'a Job,
    accelerator: Accelerator<Device>,
    /// The seconds of all work so far on the CPU, and what they would have been on a GPU.
    seconds: (f64, f64),
    used: Option<Device>,
    notices: Vec<String>,
}

impl<'a> Devices<'a> {
    /// Opens the GPU if the job asks for it by name.
    pub fn new(job: &'a Job) -> Result<Self> {
        let accelerator = Accelerator::new(job, 0);
        if job.needs_gpu() {
            accelerator.start(|| job.open_gpu())?;
        }
        let seconds = (0.0, 0.0);
        Ok(Self { interrupt: None, job, accelerator, seconds, used: None, notices: Vec::new() })
    }

    /// Whether the last work was done on a GPU.
    pub fn is_on_gpu(&self) -> bool {
        self.accelerator.get().is_some()
    }

    /// Adds the GPU's part and any notices to a report.
    pub fn report(self, report: &mut Report) {
        if let Some(device) = &self.used {
            report.note_gpu(device);
        }
        report.gpu_fault = report.gpu_fault.take().or(self.accelerator.start_fault().cloned());
        report.notices.extend(self.notices);
    }

    /// Wakes the GPU if it pays, now that so many more seconds of work on each device are known. As
    /// much work as has come may yet follow, so the earlier work counts too.
    fn consider(&mut self, cpu: f64, gpu: f64, set_up: f64) {
        self.seconds.0 += cpu;
        self.seconds.1 += gpu;
        let (cpu, gpu) = self.seconds;
        let forecast = Forecast { cpu, gpu, set_up, meanwhile: Meanwhile::Rest };
        let pays = self.job.tuning.wake_at_once || forecast.pays(self.job.is_warm());
        if pays && self.accelerator.wake() {
            // If it cannot start, the CPU does the work.
            let _ = self.accelerator.start(|| self.job.open_gpu());
        }
    }

    /// What `work` gives, or nothing if it is left to the CPU. The user is then told that memory is
    /// `lacking`, or what became of the work when the GPU was `lost`.
    fn on_gpu<R>(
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

    fn workers(&self) -> Workers<'static> {
        Workers { vectors: self.job.tuning.vectors, ..Workers::new(None) }
    }

    /// Grows the trees with these numbers. `progress` is told how many are done.
    pub fn grow(
        &mut self,
        (data, parameters): (&Data, &Parameters),
        numbers: Range<u64>,
        progress: &(dyn Fn(u64) + Sync),
    ) -> Result<Forest> {
        let (rules, trees) =
            (parameters.rules(data)?, numbers.end.saturating_sub(numbers.start) as f64);
        self.notices.extend(small_sample_notice(data, parameters)?);
        let levels = (data.rows as f64).log2().min(rules.most_depth.into());
        let keys = trees * data.rows as f64 * levels * f64::from(rules.candidates + 2);
        let threads = trees.clamp(1.0, self.job.threads as f64);
        let bytes = data.rows as f64 * (4.0 * data.features as f64 + 8.0 * trees);
        self.consider(
            keys * KEY_SECONDS.0 / threads,
            keys * KEY_SECONDS.1,
            set_up_seconds(trees, bytes),
        );

        let workers = Workers { progress, interrupt: self.interrupt, ..self.workers() };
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

    /// Applies a forest to any number of matrices. On a GPU its trees stay there in between.
    pub fn predictor<'b>(&'b mut self, forest: &'b Forest) -> Predictor<'a, 'b> {
        Predictor { devices: self, forest, grove: None }
    }
}

fn set_up_seconds(trees: f64, bytes: f64) -> f64 {
    SET_UP_SECONDS + trees * TREE_SECONDS + bytes * BYTE_SECONDS
}

/// A forest and the devices that apply it.
pub struct Predictor<'a, 'b> {
    devices: &'b mut Devices<'a>,
    forest: &'b Forest,
    grove: Option<Grove<'b>>,
}

impl<'b> Predictor<'_, 'b> {
    /// As [`Forest::predict`].
    pub fn predict(&mut self, matrix: Matrix<'_>) -> Result<Vec<f64>> {
        let (forest, workers) = (self.forest, self.devices.workers());
        let means =
            self.on_gpu(matrix, |grove| Ok(forest.means(&grove.totals(matrix, forest.width())?)))?;
        means.map_or_else(|| forest.predict(matrix, workers), Ok)
    }

    /// As [`Forest::leaves`].
    pub fn leaves(&mut self, matrix: Matrix<'_>) -> Result<Vec<u32>> {
        let leaves = self.on_gpu(matrix, |grove| Ok(grove.leaves(matrix)?))?;
        leaves.map_or_else(|| self.forest.leaves(matrix, self.devices.workers()), Ok)
    }

    fn on_gpu<R>(
        &mut self,
        matrix: Matrix<'_>,
        work: impl FnOnce(&mut Grove<'b>) -> Result<R>,
    ) -> Result<Option<R>> {
        assert_eq!(matrix.features, self.forest.features);
        let (trees, grove) = (self.forest.trees(), &mut self.grove);
        let depth = |tree: &crate::Tree| 1.5 * (tree.leaves() as f64).log2();
        let steps = matrix.rows() as f64 * trees.iter().map(depth).sum::<f64>();
        let bytes = trees.iter().map(size).sum::<usize>() as f64;
        // A step in a tree that has outgrown the cache waits for memory.
        let step = STEP_SECONDS.0 * (bytes / trees.len() as f64 / 2e5).sqrt().clamp(1.0, 4.0);
        let on_cpu = steps * step / self.devices.job.threads as f64;
        let on_gpu = steps * STEP_SECONDS.1 + size_of_val(matrix.values) as f64 * BYTE_SECONDS;
        self.devices.consider(on_cpu, on_gpu, set_up_seconds(trees.len() as f64, bytes));

        let lacking = "a tree and a row do not fit the GPU's memory, so the CPU applied the trees";
        self.devices.on_gpu(lacking, "the CPU did the rest", |device| {
            let mut own = grove.take().map_or_else(|| Grove::new(device, trees), Ok)?;
            work(&mut own).inspect(|_| *grove = Some(own))
        })
    }
}
