//! The host side of `kernels/apply.cu`.

use std::ops::Range;

use bytemuck::{Pod, cast, cast_slice};
use gpu::{Buffer, Device, Kernel, Module, Result, Shuttle};
use rayon::prelude::*;

use crate::layout::{APPLY_THREADS, ApplyArguments};
use crate::{Matrix, Tree};

pub(super) static MODULE: Module = gpu::module!("apply");

/// How many items a thread carries at a time.
const PIECE: usize = 1 << 18;
/// More rows than this gain nothing.
const BATCH_ROWS: usize = 1 << 22;

/// A forest's trees on the GPU: all of them if they fit, and else one batch after another.
pub struct Grove<'a> {
    device: Device,
    kernel: Kernel<ApplyArguments>,
    shuttle: Shuttle,
    trees: &'a [Tree],
    /// Where each tree's parts start while its batch is in the arena.
    starts: Vec<[usize; 4]>,
    batches: Vec<Range<usize>>,
    arena: Buffer<u8>,
    loaded: Option<usize>,
}

fn parts(tree: &Tree) -> [&[u8]; 4] {
    let Tree { splits, classes, means, shares, .. } = tree;
    [cast_slice(splits), cast_slice(classes), cast_slice(means), cast_slice(shares)]
}

/// The bytes that a tree takes on the GPU.
pub fn size(tree: &Tree) -> usize {
    parts(tree).iter().map(|part| part.len().next_multiple_of(8)).sum()
}

impl<'a> Grove<'a> {
    pub fn new(device: &Device, trees: &'a [Tree]) -> Result<Self> {
        let (room, mut firsts, mut starts) = (device.room()? / 2, vec![0], Vec::new());
        let (mut used, mut most) = (0, 0);
        for (place, tree) in trees.iter().enumerate() {
            if used > 0 && used + size(tree) > room {
                firsts.push(place);
                used = 0;
            }
            starts.push(parts(tree).map(|part| {
                let end = used + part.len().next_multiple_of(8);
                std::mem::replace(&mut used, end)
            }));
            most = most.max(used);
        }
        firsts.push(trees.len());
        Ok(Self {
            device: device.clone(),
            kernel: Kernel::load(device, &MODULE, "apply_tree", APPLY_THREADS)?,
            shuttle: Shuttle::new(device),
            trees,
            starts,
            batches: firsts.windows(2).map(|pair| pair[0]..pair[1]).collect(),
            arena: Buffer::new(device, most)?,
            loaded: None,
        })
    }

    fn load(&mut self, batch: usize) -> Result<()> {
        if self.loaded.take() != Some(batch) {
            self.batches[batch].clone().into_par_iter().try_for_each(|place| {
                let mut parts = parts(&self.trees[place]).into_iter().zip(self.starts[place]);
                parts.try_for_each(|(part, start)| self.shuttle.write(&self.arena, start, part))
            })?;
        }
        self.loaded = Some(batch);
        Ok(())
    }

    /// Gives each row `width` totals.
    pub fn totals(&mut self, matrix: Matrix<'_>, width: usize) -> Result<Vec<f64>> {
        self.apply(matrix, width, width)
    }

    /// Gives each row its leaf in each tree.
    pub fn leaves(&mut self, matrix: Matrix<'_>) -> Result<Vec<u32>> {
        self.apply(matrix, 0, self.trees.len())
    }

    fn apply<T>(&mut self, matrix: Matrix<'_>, width: usize, each: usize) -> Result<Vec<T>>
    where
        T: Pod + Send + Sync,
    {
        let features = matrix.features;
        let fitting = self.device.room()? / 10 * 9 / (4 * features + size_of::<T>() * each);
        let most = fitting.min(matrix.rows()).clamp(1, BATCH_ROWS);
        let values = Buffer::<u32>::new(&self.device, most * features)?;
        let mut found = Buffer::<T>::new(&self.device, most * each)?;
        let mut results = Vec::with_capacity(matrix.rows() * each);
        for part in matrix.values.chunks(most * features) {
            let rows = part.len() / features;
            part.par_chunks(PIECE).enumerate().try_for_each(|(number, piece)| {
                self.shuttle.write(&values, number * PIECE, cast_slice(piece))
            })?;
            found.zero(0..rows * each)?;
            for batch in 0..self.batches.len() {
                self.load(batch)?;
                for place in self.batches[batch].clone() {
                    let [splits, classes, means, shares] =
                        self.starts[place].map(|start| self.arena.pointer_at(start));
                    let arguments = ApplyArguments {
                        values: values.pointer(),
                        splits: cast(splits),
                        classes: cast(classes),
                        means: cast(means),
                        shares: cast(shares),
                        totals: cast(found.pointer()),
                        leaves: cast(found.pointer_at(if width == 0 { place } else { 0 })),
                        trees: self.trees.len() as u64,
                        rows: rows as u32,
                        features: features as u32,
                        split_count: self.trees[place].splits.len() as u32,
                        width: width as u32,
                        is_regression: self.trees[place].classes.is_empty().into(),
                        is_first: (place == 0).into(),
                    };
                    // SAFETY: all was just written. A tree is whole, and has this forest's features
                    // and classes, whether it was grown or read from a file.
                    unsafe {
                        self.kernel.launch(rows.div_ceil(APPLY_THREADS as usize), &arguments)?
                    };
                }
            }
            results.append(&mut self.shuttle.fetch(&found, 0..rows * each)?);
        }
        Ok(results)
    }
}
