//! Applies a forest on whichever device is the faster.

use column::Result;
use gpu::Device;

use crate::gpu::apply::{Grove, size};
use crate::gpu::explain::Walker;
use crate::shapley::LANES;
use crate::{AnyMatrix, Devices, Explainer, Forest, Matrix, Tree, Workers};

/// The seconds that a thread and that a GPU of size 1 take for a row's step down a tree that fits the cache.
const STEP_SECONDS: (f64, f64) = (4e-9, 1e-11);
/// The same for one update of a block's numbers at one point, as a tree is explained. The GPU's allows for the
/// slow doubles of most cards.
const UPDATE_SECONDS: (f64, f64) = (1.1e-8, 1e-10);
/// The least seconds that a GPU takes for an edge of one such walk.
const EDGE_SECONDS: f64 = 2e-6;
/// The seconds of a call on trees that are on the GPU already, and those of each tree's launch.
const CALL_SECONDS: f64 = 5e-4;
const LAUNCH_SECONDS: f64 = 1e-5;
/// How many rows the CPU predicts between its looks at a GPU that is starting.
const SLICE_ROWS: usize = 1 << 15;

/// A forest and the devices that apply it to any number of matrices. On a GPU its trees stay there in between,
/// and for later predictors too.
pub struct Predictor<'a, 'b> {
    devices: &'b mut Devices<'a>,
    forest: &'b Forest,
    grove: Option<Grove>,
    walker: Option<Walker>,
}

impl<'a, 'b> Predictor<'a, 'b> {
    pub fn new(devices: &'b mut Devices<'a>, forest: &'b Forest) -> Self {
        let grove = forest.kept.grove.lock().take();
        Self { devices, forest, grove, walker: None }
    }

    /// As [`Forest::predict`].
    pub fn predict<'m>(&mut self, matrix: impl Into<AnyMatrix<'m>>) -> Result<Vec<f64>> {
        let forest = self.forest;
        let workers = self.devices.workers();
        let on_cpu = |matrix: Matrix<'_>| forest.predict(matrix, workers);
        if !forest.fits_kernel() {
            return matrix.into().on_host(on_cpu);
        }
        let on_gpu = |grove: &mut Grove, matrix: AnyMatrix<'_>| {
            Ok(forest.means(&grove.totals(forest.trees(), matrix, forest.width())?))
        };
        self.apply(matrix.into(), on_gpu, on_cpu)
    }

    /// As [`Forest::leaves`].
    pub fn leaves<'m>(&mut self, matrix: impl Into<AnyMatrix<'m>>) -> Result<Vec<u32>> {
        let forest = self.forest;
        let workers = self.devices.workers();
        let on_gpu =
            |grove: &mut Grove, matrix: AnyMatrix<'_>| Ok(grove.leaves(forest.trees(), matrix)?);
        self.apply(matrix.into(), on_gpu, |matrix| forest.leaves(matrix, workers))
    }

    /// As [`Explainer::explain`]. The explainer is that of its forest.
    pub fn explain<'m>(
        &mut self,
        explainer: &Explainer<'_>,
        matrix: impl Into<AnyMatrix<'m>>,
    ) -> Result<Vec<f64>> {
        let matrix = matrix.into();
        assert!(std::ptr::eq(explainer.forest, self.forest));
        self.consider_explaining(explainer, matrix);
        let workers = Workers { interrupt: self.devices.interrupt, ..self.devices.workers() };
        let kept = &mut self.walker;
        let on_gpu = |device: &Device, matrix: AnyMatrix<'_>| {
            let mut walker = kept.take().map_or_else(|| Walker::new(device, explainer), Ok)?;
            walker.explain(explainer, matrix, workers).inspect(|_| *kept = Some(walker))
        };
        share(self.devices, matrix, LANES, on_gpu, |matrix| explainer.explain(matrix, workers))
    }

    fn apply<T>(
        &mut self,
        matrix: AnyMatrix<'_>,
        on_gpu: impl FnOnce(&mut Grove, AnyMatrix<'_>) -> Result<Vec<T>>,
        on_cpu: impl Fn(Matrix<'_>) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        self.consider_applying(matrix);
        let trees = self.forest.trees();
        let kept = &mut self.grove;
        let on_gpu = |device: &Device, matrix: AnyMatrix<'_>| {
            let suitable = kept.take().filter(|grove| grove.suits(device));
            let mut grove = suitable.map_or_else(|| Grove::new(device, trees), Ok)?;
            on_gpu(&mut grove, matrix).inspect(|_| *kept = Some(grove))
        };
        share(self.devices, matrix, SLICE_ROWS, on_gpu, on_cpu)
    }

    /// The seconds to bring some rows to the GPU. If they are there, that is opened.
    fn sending_seconds(&self, matrix: AnyMatrix<'_>) -> f64 {
        assert_eq!(matrix.features(), self.forest.features);
        match matrix {
            AnyMatrix::OnHost(matrix) => {
                self.devices.sending_seconds(size_of_val(matrix.values) as f64)
            }
            AnyMatrix::OnGpu(..) => {
                self.devices.follow_rows();
                0.0
            }
        }
    }

    fn consider_applying(&mut self, matrix: AnyMatrix<'_>) {
        let job = self.devices.job;
        let trees = self.forest.trees();
        let depth = |tree: &Tree| 1.5 * (tree.leaves() as f64).log2();
        let steps = matrix.rows() as f64 * trees.iter().map(depth).sum::<f64>();
        let bytes = trees.iter().map(size).sum::<usize>() as f64;
        // A step in a tree that has outgrown the cache waits for memory.
        let step = STEP_SECONDS.0 * (bytes / trees.len() as f64 / 2e5).sqrt().clamp(1.0, 4.0);
        let on_cpu = steps * step / job.threads as f64;
        let call = CALL_SECONDS + LAUNCH_SECONDS * trees.len() as f64;
        let on_gpu = call + steps * STEP_SECONDS.1 / job.power.size + self.sending_seconds(matrix);
        if self.grove.is_some() {
            return self.devices.consider(on_cpu, on_gpu, 0.0);
        }

        // Many small calls are worth sending the trees for, though no one of them is.
        let mut missed = self.forest.kept.missed_seconds.lock();
        let set_up = self.devices.set_up_seconds(trees.len() as f64, bytes);
        let is_faster = on_gpu < on_cpu;
        self.devices.consider_once(
            if is_faster { on_cpu + *missed } else { on_cpu },
            on_gpu,
            set_up,
        );
        *missed += (on_cpu - on_gpu).max(0.0);
    }

    fn consider_explaining(&mut self, explainer: &Explainer<'_>, matrix: AnyMatrix<'_>) {
        let job = self.devices.job;
        let trees = self.forest.trees();
        let points: usize =
            explainer.trees.iter().map(|own| 2 * own.tree.splits.len() * own.points.len()).sum();
        let updates =
            (points * (1 + self.forest.values())) as f64 * matrix.rows().div_ceil(LANES) as f64;
        let most_edges = trees.iter().map(|tree| 2 * tree.splits.len()).max().unwrap_or(0);
        let walking =
            (updates * UPDATE_SECONDS.1 / job.power.size).max(most_edges as f64 * EDGE_SECONDS);
        let on_gpu = walking + self.sending_seconds(matrix);
        let bytes = 2.0 * trees.iter().map(size).sum::<usize>() as f64;
        let set_up = self.devices.set_up_seconds(trees.len() as f64, bytes);
        self.devices.consider(updates * UPDATE_SECONDS.0 / job.threads as f64, on_gpu, set_up);
    }
}

impl Drop for Predictor<'_, '_> {
    fn drop(&mut self) {
        // One that was only passed through has been judged before, and asking the driver takes time.
        let is_unused = !self.devices.is_on_gpu();
        if let Some(grove) = self.grove.take().filter(|grove| is_unused || grove.is_worth_keeping())
        {
            *self.forest.kept.grove.lock() = Some(grove);
        }
    }
}

/// Has the CPU take so many rows at a time while the GPU starts, and whichever can take the rest.
fn share<T>(
    devices: &mut Devices<'_>,
    mut matrix: AnyMatrix<'_>,
    slice_rows: usize,
    on_gpu: impl FnOnce(&Device, AnyMatrix<'_>) -> Result<Vec<T>>,
    on_cpu: impl Fn(Matrix<'_>) -> Result<Vec<T>>,
) -> Result<Vec<T>> {
    let mut results = Vec::new();
    while devices.is_starting() && matrix.rows() > slice_rows {
        let (slice, rest) = matrix.split(slice_rows);
        results.extend(slice.on_host(&on_cpu)?);
        matrix = rest;
    }
    let lacking = "a tree and a row do not fit the GPU's memory, so the CPU applied the trees";
    let rest =
        match devices.on_gpu(lacking, "the CPU did the rest", |device| on_gpu(device, matrix))? {
            Some(rest) => rest,
            None => matrix.on_host(on_cpu)?,
        };
    if results.is_empty() {
        return Ok(rest);
    }
    results.extend(rest);
    Ok(results)
}
