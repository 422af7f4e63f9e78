//! The pairs of rows that have equal keys.

use bytemuck::Zeroable;
use gpu::Buffer;

use crate::launch::Entry;
use crate::layout::PairArguments;
use crate::{Found, Index, Result, RowNumbers, decline};

/// Pairs of a row that was sought and one of an index. They follow the former.
pub struct Pairs {
    /// The sought row of each, unless each of those has one pair.
    pub sought: Option<RowNumbers>,
    /// Its partner.
    pub indexed: RowNumbers,
}

/// How many partners the sought rows have.
struct Counts {
    arguments: PairArguments,
    sizes: Buffer<u32>,
    places: Buffer<u32>,
    total: u64,
}

impl Index {
    fn count(&self, found: &Found) -> Result<Counts> {
        let gpu = &self.gpu;
        let sizes = gpu.zeroed(self.firsts.count())?;
        let places = gpu.buffer(found.firsts.count())?;
        let total = gpu.zeroed(1)?;
        let arguments = PairArguments {
            firsts: self.firsts.pointer(),
            sizes: sizes.pointer(),
            partners: found.firsts.pointer(),
            places: places.pointer(),
            total: total.pointer(),
            rows: sizes.len() as u32,
            ..Zeroable::zeroed()
        };
        let of_sought = PairArguments { rows: places.len() as u32, ..arguments };
        // SAFETY: each indexed row has a size, and each sought one a place.
        unsafe {
            gpu.launch(Entry::of_keys("gather_members"), sizes.len(), &arguments)?;
            gpu.launch(Entry::of_keys("count_partners"), places.len(), &of_sought)?;
        }
        Ok(Counts { arguments, sizes, places, total: total.get(0)? })
    }

    /// How many pairs there are.
    pub fn count_pairs(&self, found: &Found) -> Result<u64> {
        match self.has_repeats()? {
            true => Ok(self.count(found)?.total),
            false => Ok(found.mask.set_rows(&self.gpu)?.count() as u64),
        }
    }

    /// All pairs, if there are at most so many.
    pub fn pairs(&self, found: &Found, most: usize) -> Result<Pairs> {
        let gpu = &self.gpu;
        if !self.has_repeats()? {
            let sought = found.mask.set_rows(gpu)?;
            if sought.count() == found.firsts.count() {
                return Ok(Pairs { sought: None, indexed: found.firsts.clone().without_gaps() });
            }
            let indexed = found.firsts.take(gpu, &sought)?.without_gaps();
            return Ok(Pairs { sought: Some(sought), indexed });
        }

        let Counts { arguments, sizes: mut starts, mut places, total } = self.count(found)?;
        if total > most as u64 {
            return decline("a join with so many pairs");
        }
        gpu.exclusive_sums(&mut starts)?;
        gpu.exclusive_sums(&mut places)?;
        let sizes = gpu.zeroed(starts.len())?;
        let members = gpu.buffer(starts.len())?;
        let sought = gpu.buffer(total as usize)?;
        let indexed = gpu.buffer(total as usize)?;
        let of_indexed = PairArguments {
            sizes: sizes.pointer(),
            starts: starts.pointer(),
            members: members.pointer(),
            left: sought.pointer(),
            right: indexed.pointer(),
            pairs: total as u32,
            ..arguments
        };
        let of_pairs = PairArguments { rows: places.len() as u32, ..of_indexed };
        // SAFETY: there is room for each member and each pair that was counted.
        unsafe {
            gpu.launch(Entry::of_keys("gather_members"), starts.len(), &of_indexed)?;
            gpu.launch(Entry::of_keys("list_partners"), total as usize, &of_pairs)?;
        }
        Ok(Pairs {
            sought: Some(RowNumbers::new(sought, false)),
            indexed: RowNumbers::new(indexed, false),
        })
    }
}
