//! The host side of `kernels/apply.cu`.

use bytemuck::{Pod, cast_slice};
use gpu::{Buffer, Device, Kernel, Module, Result};

use super::arena::{Arena, size_of_parts};
use super::matrix::AnyMatrix;
use crate::Tree;
use crate::layout::{APPLY_THREADS, ApplyArguments};

pub(super) static MODULE: Module = gpu::module!("apply");

/// More rows than this gain nothing.
const BATCH_ROWS: usize = 1 << 22;
/// A forest stays between jobs only if it takes at most this share of what is left for others.
const KEPT_SHARE: usize = 4;

/// A forest's trees on the GPU. Each call must be given the same ones.
pub struct Grove {
    kernel: Kernel<ApplyArguments>,
    arena: Arena<4>,
}

pub(super) fn parts(tree: &Tree) -> [&[u8]; 4] {
    let Tree { splits, classes, means, shares, .. } = tree;
    [cast_slice(splits), cast_slice(classes), cast_slice(means), cast_slice(shares)]
}

/// The bytes that a tree takes on the GPU.
pub fn size(tree: &Tree) -> usize {
    size_of_parts(&parts(tree))
}

impl Grove {
    pub fn new(device: &Device, trees: &[Tree]) -> Result<Self> {
        Ok(Self {
            kernel: Kernel::load(device, &MODULE, "apply_tree", APPLY_THREADS)?,
            arena: Arena::new(device, &Vec::from_iter(trees.iter().map(parts)))?,
        })
    }

    /// Whether it can serve a job that has this device, and so this budget.
    pub fn suits(&self, device: &Device) -> bool {
        self.arena.device().is_same(device) && self.arena.device().capacity() == device.capacity()
    }

    pub fn is_worth_keeping(&self) -> bool {
        let is_small = |room| KEPT_SHARE * self.arena.size() <= room;
        self.arena.batch_count() == 1 && self.arena.device().room().is_ok_and(is_small)
    }

    /// Gives each row `width` totals.
    pub fn totals(
        &mut self,
        trees: &[Tree],
        matrix: AnyMatrix<'_>,
        width: usize,
    ) -> Result<Vec<f64>> {
        self.apply(trees, matrix, width, width)
    }

    /// Gives each row its leaf in each tree.
    pub fn leaves(&mut self, trees: &[Tree], matrix: AnyMatrix<'_>) -> Result<Vec<u32>> {
        self.apply(trees, matrix, 0, trees.len())
    }

    fn apply<T>(
        &mut self,
        trees: &[Tree],
        matrix: AnyMatrix<'_>,
        width: usize,
        each: usize,
    ) -> Result<Vec<T>>
    where
        T: Pod + Send + Sync,
    {
        let all_parts = Vec::from_iter(trees.iter().map(parts));
        let device = self.arena.device();
        let features = matrix.features();
        let fitting = device.room()? / 10 * 9 / (4 * features + size_of::<T>() * each);
        let most = fitting.min(matrix.rows()).clamp(1, BATCH_ROWS);
        let room = matrix.room_on(device, most)?;
        let mut found = Buffer::<T>::new(device, most * each)?;
        let mut results = Vec::with_capacity(matrix.rows() * each);
        for part in matrix.chunks(most) {
            let rows = part.rows();
            let values = part.on_gpu(&self.arena.staging_pool, &room)?;
            found.zero(0..rows * each)?;
            for batch in 0..self.arena.batch_count() {
                for place in self.arena.load(batch, &all_parts)? {
                    let [splits, classes, means, shares] = self.arena.parts(place);
                    let arguments = ApplyArguments {
                        values,
                        splits: splits.cast(),
                        classes: classes.cast(),
                        means: means.cast(),
                        shares: shares.cast(),
                        totals: found.pointer().cast(),
                        leaves: found.pointer_at(if width == 0 { place } else { 0 }).cast(),
                        trees: trees.len() as u64,
                        rows: rows as u32,
                        features: features as u32,
                        split_count: trees[place].splits.len() as u32,
                        width: width as u32,
                        is_regression: trees[place].classes.is_empty().into(),
                        is_first: (place == 0).into(),
                    };
                    // SAFETY: all was just written. A tree is whole, and has this forest's features
                    // and classes, whether it was grown or read from a file.
                    unsafe {
                        self.kernel.launch(rows.div_ceil(APPLY_THREADS as usize), &arguments)?
                    };
                }
            }
            results.append(&mut self.arena.staging_pool.fetch(&found, 0..rows * each)?);
        }
        Ok(results)
    }
}
