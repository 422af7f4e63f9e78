//! The host side of `kernels/apply.cu`.

use bytemuck::Pod;
use gpu::{Buffer, Device, Kernel, Module, Result};

use crate::layout::{APPLY_THREADS, ApplyArguments};
use crate::{Matrix, Tree};

static MODULE: Module = gpu::module!("apply");

fn fill<T: Pod>(buffer: &mut Buffer<T>, items: &[T]) -> Result<()> {
    if items.is_empty() { Ok(()) } else { buffer.write(0, items) }
}

/// Gives each row `width` totals as the bits of doubles, or with no width its leaf in each tree.
pub fn apply(
    device: &Device,
    trees: &[Tree],
    matrix: Matrix<'_>,
    width: usize,
) -> Result<Vec<u64>> {
    let kernel = Kernel::load(device, &MODULE, "apply_tree", APPLY_THREADS)?;
    let most = |count: fn(&Tree) -> usize| trees.iter().map(count).max().unwrap_or(0);
    let mut splits = Buffer::new(device, most(|tree| tree.splits.len()))?;
    let mut classes = Buffer::new(device, most(|tree| tree.classes.len()))?;
    let mut means = Buffer::new(device, most(|tree| tree.means.len()))?;
    let mut shares = Buffer::new(device, most(|tree| tree.shares.len()))?;
    let (features, words) = (matrix.features, width.max(1));
    let batch =
        (device.room()? / 10 * 9 / (4 * features + 8 * words)).min(matrix.rows()).clamp(1, 1 << 30);
    let (mut values, mut totals) =
        (Buffer::new(device, batch * features)?, Buffer::new(device, batch * words)?);

    let each = if width == 0 { trees.len() } else { width };
    let mut results = vec![0; matrix.rows() * each];
    for (part, results) in
        matrix.values.chunks(batch * features).zip(results.chunks_mut(batch * each))
    {
        let rows = part.len() / features;
        values.write(0, bytemuck::cast_slice(part))?;
        totals.zero(0..rows * words)?;
        for (place, tree) in trees.iter().enumerate() {
            fill(&mut splits, &tree.splits)?;
            fill(&mut classes, &tree.classes)?;
            fill(&mut means, bytemuck::cast_slice(&tree.means))?;
            fill(&mut shares, &tree.shares)?;
            let arguments = ApplyArguments {
                values: values.pointer(),
                splits: splits.pointer(),
                classes: classes.pointer(),
                means: means.pointer(),
                shares: shares.pointer(),
                totals: totals.pointer(),
                rows: rows as u32,
                features: features as u32,
                split_count: tree.splits.len() as u32,
                width: width as u32,
                is_regression: tree.classes.is_empty().into(),
                is_first: (place == 0).into(),
            };
            // SAFETY: all was just written. A tree is whole, and has this forest's features and
            // classes, whether it was grown or read from a file.
            unsafe { kernel.launch(rows.div_ceil(APPLY_THREADS as usize), &arguments)? };
            if width == 0 {
                results
                    .chunks_mut(each)
                    .zip(totals.to_vec(0..rows)?)
                    .for_each(|(row, leaf)| row[place] = leaf);
            }
        }
        if width > 0 {
            totals.read(0, results)?;
        }
    }
    Ok(results)
}
