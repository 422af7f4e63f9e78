//! A forest's trees in device memory: all of them if they fit, and else one batch after another.

use std::ops::Range;

use gpu::{Buffer, Device, Pointer, Result, StagingPool};
use rayon::prelude::*;

/// The bytes that a tree takes there. It has some parts, which are each aligned to 8.
pub fn size_of_parts(parts: &[&[u8]]) -> usize {
    parts.iter().map(|part| part.len().next_multiple_of(8)).sum()
}

/// It holds no reference to the trees, so each call must be given the same ones.
pub struct Arena<const PARTS: usize> {
    pub staging_pool: StagingPool,
    bytes: Buffer<u8>,
    /// Where each tree's parts start while its batch is here.
    starts: Vec<[usize; PARTS]>,
    batches: Vec<Range<usize>>,
    loaded: Option<usize>,
}

impl<const PARTS: usize> Arena<PARTS> {
    /// Takes at most half of the room, unless one tree needs more.
    pub fn new(device: &Device, trees: &[[&[u8]; PARTS]]) -> Result<Self> {
        let room = device.room()? / 2;
        let mut firsts = vec![0];
        let mut starts = Vec::new();
        let mut used = 0;
        let mut most = 0;
        for (place, parts) in trees.iter().enumerate() {
            if used > 0 && used + size_of_parts(parts) > room {
                firsts.push(place);
                used = 0;
            }
            starts.push(parts.map(|part| {
                let start = used;
                used += part.len().next_multiple_of(8);
                start
            }));
            most = most.max(used);
        }
        firsts.push(trees.len());
        Ok(Self {
            staging_pool: StagingPool::new(device),
            bytes: Buffer::new(device, most)?,
            starts,
            batches: firsts.windows(2).map(|pair| pair[0]..pair[1]).collect(),
            loaded: None,
        })
    }

    pub fn device(&self) -> &Device {
        self.bytes.device()
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn batch_count(&self) -> usize {
        self.batches.len()
    }

    /// Brings a batch here, unless it is, and gives the places of its trees.
    pub fn load(&mut self, batch: usize, trees: &[[&[u8]; PARTS]]) -> Result<Range<usize>> {
        let places = self.batches[batch].clone();
        if self.loaded.take() != Some(batch) {
            places.clone().into_par_iter().try_for_each(|place| {
                let mut parts = trees[place].into_iter().zip(self.starts[place]);
                parts
                    .try_for_each(|(part, start)| self.staging_pool.write(&self.bytes, start, part))
            })?;
        }
        self.loaded = Some(batch);
        Ok(places)
    }

    /// The parts of a tree of that batch.
    pub fn parts(&self, place: usize) -> [Pointer<u8>; PARTS] {
        self.starts[place].map(|start| self.bytes.pointer_at(start))
    }
}
