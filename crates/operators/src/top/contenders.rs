//! Selects among the records that the GPU has listed in one chunk. Where values rise, as the times of a log
//! do, nearly every record beats all earlier chunks, and only its own can show that it is not among the best.

use gpu::primitives::Sort;
use gpu::{Buffer, Device, Error, Kernel, Result};
use select::{Order, Segments, Selector, Values};

use super::floors::MODULE;
use super::layout::{GatherWordArguments, NO_GROUP, Standings, TOP_THREADS};

/// The last of a group's best records in a chunk.
pub struct Cutoff {
    /// As [`Standings`] has them.
    pub group: u32,
    pub word: i64,
}

/// The memory of the [`Standings`] of one list.
pub struct Contenders {
    groups: Buffer<u32>,
    places: Buffer<u32>,
    words: Buffer<i64>,
    sorted_words: Buffer<i64>,
    selector: Selector,
    /// It is made when it is first needed, which for most inputs is never.
    sort: Option<Sort<u32>>,
}

impl Contenders {
    /// Sets up for lists of at most so many records.
    pub fn new(device: &Device, room: usize) -> Result<Self> {
        Ok(Self {
            groups: Buffer::new(device, room)?,
            places: Buffer::new(device, room)?,
            words: Buffer::new(device, room)?,
            sorted_words: Buffer::new(device, room)?,
            selector: Selector::on_gpu(device),
            sort: None,
        })
    }

    pub fn standings(&self) -> Standings {
        Standings {
            groups: self.groups.pointer(),
            places: self.places.pointer(),
            words: self.words.pointer(),
            sorted_words: self.sorted_words.pointer(),
        }
    }

    /// The cutoff of each group that has more than `rows` of the `count` records that were just listed. It
    /// gives none unless they could rule most of those out, and the device has room to find them.
    pub fn cutoffs(&mut self, count: usize, rows: usize) -> Result<Vec<Cutoff>> {
        match self.select(count, rows) {
            Err(Error::OutOfMemory(_)) => Ok(Vec::new()),
            outcome => outcome,
        }
    }

    fn select(&mut self, count: usize, rows: usize) -> Result<Vec<Cutoff>> {
        let groups = self.sort_by_group(count)?;
        let runs = Vec::from_iter(groups.chunk_by(u32::eq));
        let has_cutoff = |run: &[u32]| run[0] != NO_GROUP && run.len() > rows;
        let beaten: usize =
            runs.iter().filter(|run| has_cutoff(run)).map(|run| run.len() - rows).sum();
        if 2 * beaten < count {
            return Ok(Vec::new());
        }

        let gather = Kernel::load(self.groups.device(), &MODULE, "gather_words", TOP_THREADS)?;
        let arguments = GatherWordArguments { standings: self.standings(), count: count as u64 };
        // SAFETY: the list has so many places, and the selector's launches come after this one.
        let words: Values<i64> = unsafe {
            gather.launch(count.div_ceil(TOP_THREADS as usize), &arguments)?;
            Values::on_gpu(bytemuck::cast(self.sorted_words.pointer()), count)
        };
        let mut bounds = vec![0];
        for run in &runs {
            bounds.push(bounds[bounds.len() - 1] + run.len());
        }
        let words = words.divided(Segments::Bounds(&bounds)).expect("the runs have all the words");
        let choose = |length: u64, _, rank: &mut [u64]| rank[0] = length.min(rows as u64) - 1;
        let (last_words, _) = match self.selector.ranked(words, Order::Largest, 1, &choose) {
            Err(select::Error::Gpu(error)) => return Err(error),
            ranked => ranked.expect("each run has its rank"),
        };
        let cutoffs = runs.into_iter().zip(last_words).filter(|(run, _)| has_cutoff(run));
        Ok(cutoffs.map(|(run, word)| Cutoff { group: run[0], word }).collect())
    }

    /// Sorts the places by their groups, and gives those.
    fn sort_by_group(&mut self, count: usize) -> Result<Vec<u32>> {
        let sort = match &mut self.sort {
            Some(sort) => sort,
            None => self.sort.insert(Sort::new(self.groups.device(), self.groups.len())?),
        };
        sort.sort((&mut self.groups, &mut self.places), count, NO_GROUP.count_ones())?;
        self.groups.to_vec(0..count)
    }
}
