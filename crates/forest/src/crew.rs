//! Which device grows and applies a job's trees. Under `auto` the GPU is woken if a rough count of
//! the work says that it pays, and the CPU does again whatever the GPU fails at.

use std::ops::Range;

use ::gpu::Device;
use column::{Error, Result};
use exec::{Interrupt, Job, Report, Target};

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
pub struct Crew<'a> {
    /// What ends the growing early.
    pub interrupt: Option<&'a Interrupt>,
    job: &'a Job<'a>,
    gpu: Option<Device>,
    /// What a GPU would have saved so far, in seconds, while it may yet be woken.
    saving: Option<f64>,
    used: Option<Device>,
    fault: Option<gpu::Error>,
    notices: Vec<String>,
}

impl<'a> Crew<'a> {
    /// Opens the GPU if the job asks for it by name.
    pub fn new(job: &'a Job<'a>) -> Result<Self> {
        let (gpu, saving) =
            (job.named_gpu()?, matches!(job.target, Target::Auto { .. }).then_some(0.0));
        Ok(Self { interrupt: None, job, gpu, saving, used: None, fault: None, notices: Vec::new() })
    }

    /// Whether the last work was done on a GPU.
    pub fn is_on_gpu(&self) -> bool {
        self.gpu.is_some()
    }

    /// Adds the GPU's part and any notices to a report.
    pub fn report(self, report: &mut Report) {
        self.used.inspect(|device| report.note_gpu(device));
        report.gpu_fault = report.gpu_fault.take().or(self.fault);
        report.notices.extend(self.notices);
    }

    /// Wakes the GPU if it pays, now that it would save so many more seconds and cost so many once.
    fn consider(&mut self, seconds: f64, cost: f64) {
        self.saving = self.saving.map(|saving| saving + seconds);
        if let Some(opened) = self.saving.and_then(|saving| self.job.gpu_to_save(saving - cost)) {
            (self.gpu, self.saving, self.fault) = (opened.clone().ok(), None, opened.err());
        }
    }

    /// What `work` gives, or nothing if it is left to the CPU.
    fn on_gpu<R>(
        &mut self,
        (lacking, lost): (&str, &str),
        work: impl FnOnce(&Device) -> Result<R>,
    ) -> Result<Option<R>> {
        let Some(device) = &self.gpu else { return Ok(None) };
        self.notices.push(match (work(device), self.job.target) {
            (Err(Error::Gpu(gpu::Error::OutOfMemory(_))), _) => lacking.into(),
            (Err(Error::Gpu(error)), Target::Auto { .. }) => format!("{error}; {lost}"),
            (done, _) => {
                self.used = Some(device.clone());
                return done.map(Some);
            }
        });
        self.gpu = None;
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
        self.consider(keys * (KEY_SECONDS.0 / threads - KEY_SECONDS.1), cost(trees, bytes));

        let workers = Workers { progress, interrupt: self.interrupt, ..self.workers() };
        let grow = |gpu: Option<&Device>| {
            Forest::grow(data, parameters, numbers.clone(), Workers { gpu, ..workers })
        };
        let notices = (
            "the data and one tree do not fit the GPU's memory, so the CPU grew the trees",
            "the CPU grew the trees",
        );
        self.on_gpu(notices, |device| grow(Some(device)))?.map_or_else(|| grow(None), Ok)
    }

    /// Applies a forest to any number of matrices. On a GPU its trees stay there in between.
    pub fn predictor<'b>(&'b mut self, forest: &'b Forest) -> Predictor<'a, 'b> {
        Predictor { crew: self, forest, grove: None }
    }
}

fn cost(trees: f64, bytes: f64) -> f64 {
    SET_UP_SECONDS + trees * TREE_SECONDS + bytes * BYTE_SECONDS
}

/// A forest and the crew that applies it.
pub struct Predictor<'a, 'b> {
    crew: &'b mut Crew<'a>,
    forest: &'b Forest,
    grove: Option<Grove<'b>>,
}

impl<'b> Predictor<'_, 'b> {
    /// As [`Forest::predict`].
    pub fn predict(&mut self, matrix: Matrix<'_>) -> Result<Vec<f64>> {
        let (forest, workers) = (self.forest, self.crew.workers());
        let means =
            self.on_gpu(matrix, |grove| Ok(forest.means(&grove.totals(matrix, forest.width())?)))?;
        means.map_or_else(|| forest.predict(matrix, workers), Ok)
    }

    /// As [`Forest::leaves`].
    pub fn leaves(&mut self, matrix: Matrix<'_>) -> Result<Vec<u32>> {
        let leaves = self.on_gpu(matrix, |grove| Ok(grove.leaves(matrix)?))?;
        leaves.map_or_else(|| self.forest.leaves(matrix, self.crew.workers()), Ok)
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
        let saved = steps * (step / self.crew.job.threads as f64 - STEP_SECONDS.1);
        let sent = size_of_val(matrix.values) as f64 * BYTE_SECONDS;
        self.crew.consider(saved - sent, cost(trees.len() as f64, bytes));

        let notices = (
            "a tree and a row do not fit the GPU's memory, so the CPU applied the trees",
            "the CPU did the rest",
        );
        self.crew.on_gpu(notices, |device| {
            let mut own = grove.take().map_or_else(|| Grove::new(device, trees), Ok)?;
            work(&mut own).inspect(|_| *grove = Some(own))
        })
    }
}
