//! The block sort. Rotations go by their bytes, and equal ones by their starts.
//!
//! A block is some copies of a root that repeats nothing shorter. From its least rotation on, the
//! root's rotations sort as its suffixes do, and those take linear time whatever the data.
//! Where the last of many copies is cut short, a few of them stand for all.
//! `kernels/bzip2_sort.cu` comes to the same order in another way.

use libsais::SuffixArrayConstruction;

use super::period::{common_prefix, short_period};

/// So many copies of a period, and the cut one, have every kind of rotation that more copies have.
const SORTED_COPIES: usize = 4;

#[derive(Default)]
pub struct Sorter {
    /// The block twice, so that every rotation is a slice.
    twice: Vec<u8>,
    /// The sorted rotations of the root, as offsets from the least.
    suffixes: Vec<i32>,
}

/// The start of the first least rotation, and the length of the root.
fn least_rotation(twice: &[u8]) -> (usize, usize) {
    let length = twice.len() / 2;
    let key = |at: usize| twice[at..].first_chunk().map(|&eight| u64::from_be_bytes(eight));
    // Of all starts before `rival`, only `best` can still be the least.
    let mut best = 0;
    let mut rival = 1;
    loop {
        if length >= 8 {
            let least = key(best);
            rival += (rival..length).take_while(|&at| key(at) > least).count();
        }
        if rival >= length {
            return (best, length);
        }
        // When one loses after `same` bytes, so does each start within those bytes.
        match common_prefix(&twice[best..][..length], &twice[rival..][..length]) {
            same if same == length => return (best, rival - best),
            same if twice[best + same] < twice[rival + same] => rival += same + 1,
            same => {
                best = rival.max(best + same + 1);
                rival = best + 1;
            }
        }
    }
}

impl Sorter {
    /// Sorts the root of a block that is not empty, and gives the start of the least rotation.
    fn sort_root(&mut self, block: &[u8]) -> usize {
        self.twice.clear();
        self.twice.extend_from_slice(block);
        self.twice.extend_from_slice(block);
        let (start, period) = least_rotation(&self.twice);
        self.suffixes.resize(period, 0);
        SuffixArrayConstruction::for_text(&self.twice[start..][..period])
            .in_borrowed_buffer(&mut self.suffixes)
            .single_threaded()
            .run()
            .expect("memory for the suffix sort");
        start
    }

    /// Fills `last` with the last byte of each rotation, and gives the row of the block itself.
    pub fn transform(&mut self, block: &[u8], last: &mut Vec<u8>) -> usize {
        last.clear();
        if block.is_empty() {
            return 0;
        }
        if let Some(period) = short_period(block).filter(|&one| !block.len().is_multiple_of(one)) {
            return self.transform_cut_copies(block, period, last);
        }
        let start = self.sort_root(block);
        let period = self.suffixes.len();
        let before = &self.twice[(start + period - 1) % period..][..period];
        let bytes = self.suffixes.iter().map(|&suffix| before[suffix as usize]);
        match block.len() / period {
            1 => last.extend(bytes),
            copies => bytes.for_each(|byte| last.resize(last.len() + copies, byte)),
        }
        let own = ((period - start) % period) as i32;
        let near = self.suffixes.chunks(64).position(|some| some.contains(&own));
        let near = 64 * near.expect("every suffix is there");
        let row = near + self.suffixes[near..].iter().take_while(|&&other| other != own).count();
        row * (block.len() / period)
    }

    /// Transforms copies of a least period, the last cut short, by sorting only a few of them.
    ///
    /// Rotations that start whole periods apart, far from the cut, read the same until the later
    /// one meets it. So they are neighbours in the order, and all but the block itself end alike.
    fn transform_cut_copies(&mut self, block: &[u8], period: usize, last: &mut Vec<u8>) -> usize {
        let left_out = block.len() / period - SORTED_COPIES;
        let few = &block[left_out * period..];
        let start = self.sort_root(few);
        let mut origin = 0;
        for &suffix in &self.suffixes {
            let before = (start + suffix as usize + few.len() - 1) % few.len();
            if before == few.len() - 1 {
                origin = last.len();
            }
            let copies = if before < period { 1 + left_out } else { 1 };
            last.resize(last.len() + copies, few[before]);
        }
        origin
    }
}

/// The last byte of each sorted rotation, and the row of the block itself.
pub fn transform(block: &[u8]) -> (Vec<u8>, usize) {
    let mut last = Vec::new();
    let origin = Sorter::default().transform(block, &mut last);
    (last, origin)
}

/// The start of each rotation, in sorted order.
pub fn rotations(block: &[u8]) -> Vec<u32> {
    if block.is_empty() {
        return Vec::new();
    }
    let mut sorter = Sorter::default();
    let start = sorter.sort_root(block);
    let period = sorter.suffixes.len();
    let copies = |&suffix| ((start + suffix as usize) % period..block.len()).step_by(period);
    sorter.suffixes.iter().flat_map(copies).map(|at| at as u32).collect()
}
