//! The host side of `kernels/explain.cu`. It runs waves of walks, each of some trees with some blocks of rows.

use bytemuck::{Zeroable, cast_slice};
use column::Result;
use gpu::{Buffer, Device, Kernel, Module};

use super::apply;
use super::arena::Arena;
use super::matrix::AnyMatrix;
use crate::layout::*;
use crate::shapley::{LANES, Lanes, WeighedTree};
use crate::{Explainer, Workers};

pub(super) static MODULE: Module = gpu::module!("explain");

/// So many walks keep a multiprocessor busy.
const WALKS: usize = 32;
/// A launch takes about so many updates of a sum in each walk, to stay far from a display's watchdog.
const LAUNCH_UPDATES: usize = 1 << 17;
/// What the rest of a step counts for.
const STEP_UPDATES: usize = 10;

/// An explainer's trees on the GPU. Each call must be given the same one.
pub struct Walker {
    walk_trees: Kernel<ExplainArguments>,
    add_walks: Kernel<ExplainArguments>,
    arena: Arena<6>,
}

fn parts<'a>(weighed: &'a WeighedTree<'_>) -> [&'a [u8]; 6] {
    let [splits, classes, means, shares] = apply::parts(weighed.tree);
    [
        splits,
        classes,
        means,
        shares,
        cast_slice(&weighed.weights_before),
        cast_slice(&weighed.points),
    ]
}

/// The memory of one wave.
struct Wave {
    most_blocks: usize,
    most_trees: usize,
    /// All that is the same for each launch.
    arguments: ExplainArguments,
    trees: Buffer<WeighedParts>,
    totals: Buffer<Lanes>,
    _state: (Buffer<u32>, Buffer<Level>, Buffer<Condition>),
    _numbers: [Buffer<Lanes>; 3],
}

impl Wave {
    fn new(device: &Device, explainer: &Explainer<'_>, rows: usize) -> gpu::Result<Self> {
        let Explainer { forest, trees } = explainer;
        let depths = trees.iter().map(|tree| tree.depth + 1).max().unwrap_or(1);
        let points = trees.iter().map(|tree| tree.points.len()).max().unwrap_or(1);
        let values = forest.values();
        let each = forest.features * values;
        // A walk is counted with a block's totals and rows, since it may be that block's only one.
        let walk_bytes = size_of::<Lanes>()
            * (depths * points * (1 + values) + 2 * each + forest.features)
            + depths * size_of::<Level>();
        let enough = WALKS * device.info().multiprocessors as usize;
        let most_walks = (device.room()? / 10 * 9 / walk_bytes).clamp(1, enough);
        // Trees come first. Rows that are too many go to a later wave, which reads no more memory for that.
        let most_trees = trees.len().min(most_walks);
        let most_blocks = (most_walks / most_trees).min(rows.div_ceil(LANES)).max(1);
        let walks = most_trees * most_blocks;

        let state = (
            Buffer::new(device, walks)?,
            Buffer::new(device, walks * depths)?,
            Buffer::new(device, walks * forest.features)?,
        );
        let products = Buffer::new(device, walks * depths * points)?;
        let sums = Buffer::new(device, walks * depths * points * values)?;
        let shapley = Buffer::new(device, walks * each)?;
        let totals = Buffer::new(device, most_blocks * each)?;
        let trees = Buffer::new(device, most_trees)?;
        let arguments = ExplainArguments {
            trees: trees.pointer(),
            depths: state.0.pointer(),
            levels: state.1.pointer(),
            conditions: state.2.pointer(),
            products: products.pointer().cast(),
            sums: sums.pointer().cast(),
            shapley: shapley.pointer().cast(),
            totals: totals.pointer().cast(),
            features: forest.features as u32,
            value_count: values as u32,
            is_regression: forest.is_regression().into(),
            most_depths: depths as u32,
            most_points: points as u32,
            steps: LAUNCH_UPDATES.div_ceil(STEP_UPDATES + points * values) as u32,
            ..Zeroable::zeroed()
        };
        let numbers = [products, sums, shapley];
        Ok(Self {
            most_blocks,
            most_trees,
            arguments,
            trees,
            totals,
            _state: state,
            _numbers: numbers,
        })
    }
}

impl Walker {
    pub fn new(device: &Device, explainer: &Explainer<'_>) -> gpu::Result<Self> {
        Ok(Self {
            walk_trees: Kernel::load(device, &MODULE, "walk_trees", EXPLAIN_THREADS)?,
            add_walks: Kernel::load(device, &MODULE, "add_walks", APPLY_THREADS)?,
            arena: Arena::new(device, &Vec::from_iter(explainer.trees.iter().map(parts)))?,
        })
    }

    /// As [`Explainer::explain`].
    pub fn explain(
        &mut self,
        explainer: &Explainer<'_>,
        matrix: AnyMatrix<'_>,
        workers: Workers<'_>,
    ) -> Result<Vec<f64>> {
        let all_parts = Vec::from_iter(explainer.trees.iter().map(parts));
        let mut wave = Wave::new(self.arena.device(), explainer, matrix.rows())?;
        let room = matrix.room_on(self.arena.device(), wave.most_blocks * LANES)?;
        let each = explainer.row_width();
        let mut found = vec![0.0; matrix.rows() * each];
        let wave_rows = wave.most_blocks * LANES;
        for (part, found) in matrix.chunks(wave_rows).zip(found.chunks_mut(wave_rows * each)) {
            let blocks = part.rows().div_ceil(LANES);
            wave.arguments.values = part.on_gpu(&self.arena.staging_pool, &room)?;
            wave.arguments.rows = part.rows() as u32;
            wave.arguments.blocks = blocks as u32;
            wave.totals.zero(0..blocks * each)?;
            for batch in 0..self.arena.batch_count() {
                let places = Vec::from_iter(self.arena.load(batch, &all_parts)?);
                for places in places.chunks(wave.most_trees) {
                    self.walk(explainer, places, &mut wave, workers)?;
                }
            }
            let totals = self.arena.staging_pool.fetch(&wave.totals, 0..blocks * each)?;
            for (totals, found) in totals.chunks(each).zip(found.chunks_mut(LANES * each)) {
                explainer.write_means(totals, found);
            }
        }
        Ok(found)
    }

    /// Adds the walks of the trees at these places, which are in the arena, to a wave's totals.
    fn walk(
        &self,
        explainer: &Explainer<'_>,
        places: &[usize],
        wave: &mut Wave,
        workers: Workers<'_>,
    ) -> Result<()> {
        let describe = |&place: &usize| {
            let [splits, classes, means, shares, weights_before, points] = self.arena.parts(place);
            WeighedParts {
                splits: splits.cast(),
                classes: classes.cast(),
                means: means.cast(),
                shares: shares.cast(),
                weights_before: weights_before.cast(),
                points: points.cast(),
                split_count: explainer.trees[place].tree.splits.len() as u32,
                point_count: explainer.trees[place].points.len() as u32,
            }
        };
        let trees = Vec::from_iter(places.iter().map(describe));
        wave.trees.write(0, &trees)?;

        let arguments = ExplainArguments { tree_count: trees.len() as u32, ..wave.arguments };
        let blocks = arguments.blocks as usize;
        // The edge to a leaf takes one step, and that to a split two.
        let most_steps = trees.iter().map(|tree| 3 * tree.split_count as usize).max().unwrap_or(0);
        for launch in 0..most_steps.div_ceil(arguments.steps as usize).max(1) {
            workers.go_on()?;
            let arguments = ExplainArguments { is_first: (launch == 0).into(), ..arguments };
            let walk_blocks = (blocks * trees.len()).div_ceil(EXPLAIN_THREADS as usize / LANES);
            // SAFETY: the wave has room for so many walks of the deepest tree, and the trees are whole.
            unsafe { self.walk_trees.run(walk_blocks, &arguments)? };
        }
        let numbers = blocks * explainer.row_width() * LANES;
        // SAFETY: all walks are over.
        Ok(unsafe { self.add_walks.launch(numbers.div_ceil(APPLY_THREADS as usize), &arguments) }?)
    }
}
