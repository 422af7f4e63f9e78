//! The loop over a chunk's blocks, which every job on the CPU runs.

use column::{Block, Fault, Rows, Shape, Slicer, Splitter};
use fsm::Vectors;

use super::explode::Exploder;
use crate::Programs;

/// How many rows were left out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LeftOut {
    /// Those that had delimiters but no text.
    pub blank: u64,
    /// Those with faults.
    pub bad: u64,
}

impl std::ops::AddAssign for LeftOut {
    fn add_assign(&mut self, other: Self) {
        self.blank = self.blank + other.blank;
        self.bad = self.bad + other.bad;
    }
}

impl LeftOut {
    /// What the user is told of them.
    pub fn notices(self) -> impl Iterator<Item = String> {
        let counts =
            [(self.blank, "empty"), (self.bad, "bad")].into_iter().filter(|(count, _)| *count > 0);
        counts.map(|(count, kind)| {
            format!("left out {count} {kind} row{}", if count == 1 { "" } else { "s" })
        })
    }
}

/// One thread's memory for reading rows.
pub struct Walker {
    /// What it has left out so far.
    pub left_out: LeftOut,
    splitter: Splitter,
    slicer: Slicer,
    exploder: Exploder,
}

/// One walk over a chunk.
struct Walk<'a> {
    programs: &'a Programs,
    skip_bad: bool,
    left_out: &'a mut LeftOut,
    first_fault: Option<Fault>,
}

impl Walker {
    /// Makes blocks of about `size` bytes. Without `shortcuts` the machine reads every byte.
    pub fn new(vectors: Vectors, size: usize, shortcuts: bool) -> Self {
        Self {
            left_out: LeftOut::default(),
            splitter: Splitter::new(vectors, size, shortcuts),
            slicer: Slicer::new(vectors, size),
            exploder: Exploder::default(),
        }
    }

    /// The same with blocks of typed rows that are so many times as long.
    #[must_use]
    pub fn with_longer_slices(self, factor: usize) -> Self {
        Self { slicer: self.slicer.longer(factor), ..self }
    }

    /// Visits a chunk's rows, a block at a time, until `visit` gives false. It stops after the block
    /// of the first fault, its own or `visit`'s, unless bad rows are skipped.
    pub fn walk(
        &mut self,
        (rows, shape): (&Rows<'_>, &Shape),
        programs: &Programs,
        skip_bad: bool,
        visit: &mut dyn FnMut(&mut Block<'_>) -> bool,
    ) -> Result<(), Fault> {
        let Self { left_out, splitter, slicer, exploder } = self;
        let mut walk = Walk { programs, skip_bad, left_out, first_fault: None };
        let mut go_on = true;
        match rows {
            Rows::Text(text) => {
                let mut start = 0;
                while go_on && start < text.bytes().len() {
                    let (mut block, end) = splitter.split(*text, start, shape, programs.nulls());
                    go_on = walk.step(&mut block, exploder, visit);
                    start = end;
                }
            }
            Rows::Batches(batches) => {
                let mut batches = batches.decode();
                while go_on && let Some(batch) = batches.next().transpose()? {
                    let mut start = 0;
                    while go_on && start < batch.rows() {
                        let (mut block, end) = slicer.slice(&batch, start, shape, programs.nulls());
                        go_on = walk.step(&mut block, exploder, visit);
                        start = end;
                    }
                }
            }
        }
        walk.first_fault.map_or(Ok(()), Err)
    }
}

impl Walk<'_> {
    /// Visits a block, or the items of its lists. Says whether to go on.
    fn step(
        &mut self,
        block: &mut Block<'_>,
        exploder: &mut Exploder,
        visit: &mut dyn FnMut(&mut Block<'_>) -> bool,
    ) -> bool {
        let programs = self.programs;
        let skip_bad = self.skip_bad;
        let wants_more = match &programs.explosion {
            None => visit(block),
            Some(explosion) => block.vectors.run(
                #[inline(always)]
                || {
                    let visit_items =
                        &mut |items: &mut Block<'_>| visit(items) & self.settle(items);
                    exploder.run(block, programs, explosion, skip_bad, visit_items)
                },
            ),
        };
        wants_more & self.settle(block)
    }

    /// Counts what a block left out. Says whether to go on.
    fn settle(&mut self, block: &mut Block<'_>) -> bool {
        self.left_out.blank += block.blank_rows;
        let mut faults = block.faults();
        self.left_out.bad += faults.len() as u64;
        if self.first_fault.is_none() && !self.skip_bad {
            self.first_fault = faults.next();
        }
        self.first_fault.is_none()
    }
}
