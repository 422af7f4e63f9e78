//! What the trees say of the training rows that their samples lack. The samples are drawn again.

use column::{Error, Result};
use rayon::prelude::*;

use crate::bag::Sampler;
use crate::{Data, Forest, cpu};

/// A thread takes at most so many rows at a time, and with many classes only about so many totals.
const BLOCK_ROWS: usize = 1 << 12;
const BLOCK_TOTALS: usize = 1 << 20;

/// A bit for each row, which is set if a tree's sample has it.
struct Seen(Vec<u64>);

impl Seen {
    fn new(rows: usize, sample: impl Iterator<Item = usize>) -> Self {
        let mut words = vec![0; rows.div_ceil(64)];
        for row in sample {
            words[row / 64] |= 1 << (row % 64);
        }
        Self(words)
    }

    fn has(&self, row: usize) -> bool {
        self.0[row / 64] >> (row % 64) & 1 == 1
    }
}

impl Forest {
    /// The sampler that draws its trees' rows again. With other weights it would draw other rows, and
    /// a tree would then be scored on rows that it has seen.
    pub(crate) fn sampler<'a>(&'a self, data: &'a Data) -> Result<Sampler<'a>> {
        let sampler = Sampler::new(data, &self.parameters)?;
        if sampler.checksum() != self.sampling {
            let cause = "the rows of the earlier trees were not drawn by these weights, so --oob \
                         could score rows that they have seen; leave out --oob or --warm-start";
            return Err(Error::Usage(cause.into()));
        }
        Ok(sampler)
    }

    /// The rows that were drawn for each tree, by their places in the matrix. Of the data only the
    /// classes and the weights count.
    pub fn samples(&self, data: &Data) -> Result<Vec<Vec<i32>>> {
        let sampler = self.sampler(data)?;
        let places = |number| sampler.sample(number).map(|row| data.order[row] as i32).collect();
        Ok(self.trees.par_iter().map(|tree| places(tree.number)).collect())
    }

    /// Gives `visit` the place in the matrix and the prediction of each row that some tree's sample
    /// lacks. It gives what to tell the user if there are other rows.
    pub fn out_of_bag(
        &self,
        data: &Data,
        mut visit: impl FnMut(usize, &[f64]),
    ) -> Result<Option<String>> {
        let data = &*data.on_host()?;
        let sampler = self.sampler(data)?;
        let seen =
            self.trees.par_iter().map(|tree| Seen::new(data.rows, sampler.sample(tree.number)));
        let seen = Vec::from_par_iter(seen);
        let block_rows = (BLOCK_TOTALS / self.width()).clamp(1, BLOCK_ROWS);
        let starts = Vec::from_iter((0..data.rows).step_by(block_rows));
        let mut unscored = data.rows;
        for wave in starts.chunks(2 * rayon::current_num_threads()) {
            let blocks = wave.par_iter().map(|&start| {
                self.predict_unseen(data, &seen, start, block_rows.min(data.rows - start))
            });
            for (rows, means) in Vec::from_par_iter(blocks) {
                unscored -= rows.len();
                for (row, means) in rows.into_iter().zip(means.chunks(self.values())) {
                    visit(data.order[row], means);
                }
            }
        }
        Ok((unscored > 0).then(|| {
            format!(
                "the out-of-bag scores leave out {unscored} of the {} rows, which every tree has \
                 seen; more --trees or a smaller --max-samples leave out fewer",
                data.rows
            )
        }))
    }

    /// Of `count` rows from `start` on, those that some tree has not seen, and their predictions.
    fn predict_unseen(
        &self,
        data: &Data,
        seen: &[Seen],
        start: usize,
        count: usize,
    ) -> (Vec<usize>, Vec<f64>) {
        let width = self.width();
        let mut totals = vec![0.0; count * width];
        let mut votes = vec![0; count];
        for (tree, seen) in self.trees.iter().zip(seen) {
            let unseen = Vec::from_iter((0..count).filter(|row| !seen.has(start + row)));
            let key = |at: usize, feature| data.column(feature)[start + unseen[at]];
            cpu::apply::walk(tree, unseen.len(), key, |at, leaf| {
                let row = unseen[at];
                tree.add(leaf, votes[row] == 0, &mut totals[row * width..][..width]);
                votes[row] += 1;
            });
        }
        let mut rows = Vec::new();
        let mut means = Vec::new();
        for (row, totals) in totals.chunks(width).enumerate() {
            if votes[row] > 0 {
                rows.push(start + row);
                self.push_mean(totals, votes[row], &mut means);
            }
        }
        (rows, means)
    }
}
