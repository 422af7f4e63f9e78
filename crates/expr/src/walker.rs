//! The loop over a chunk's blocks, which every job on the CPU runs.

use column::{Block, Fault, Shape, Splitter, Text};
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
        (self.blank, self.bad) = (self.blank + other.blank, self.bad + other.bad);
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
    exploder: Exploder,
}

impl Walker {
    /// Makes blocks of about `size` bytes. Without `shortcuts` the machine reads every byte.
    pub fn new(vectors: Vectors, size: usize, shortcuts: bool) -> Self {
        let splitter = Splitter::new(vectors, size, shortcuts);
        Self { left_out: LeftOut::default(), splitter, exploder: Exploder::default() }
    }

    /// Visits the rows of whole records, a block at a time, until `visit` gives false. It stops
    /// after the block of the first fault, its own or `visit`'s, unless bad rows are skipped.
    pub fn walk(
        &mut self,
        (text, shape): (Text<'_>, &Shape),
        programs: &Programs,
        skip_bad: bool,
        visit: &mut dyn FnMut(&mut Block<'_>) -> bool,
    ) -> Result<(), Fault> {
        let (mut start, mut first, mut go_on) = (0, None, true);
        while go_on && start < text.bytes().len() {
            let mut block = self.splitter.split((text, start), shape, programs.nulls());
            let mut settle = |block: &mut Block<'_>| {
                self.left_out.blank += block.blank_rows;
                let mut faults = block.faults();
                self.left_out.bad += faults.len() as u64;
                first = first.take().or(faults.next().filter(|_| !skip_bad));
                first.is_none()
            };
            go_on = match &programs.explosion {
                None => visit(&mut block),
                Some(explosion) => block.vectors.run(
                    #[inline(always)]
                    || {
                        self.exploder.run(
                            &mut block,
                            (programs, explosion),
                            skip_bad,
                            &mut |items| visit(items) & settle(items),
                        )
                    },
                ),
            };
            go_on &= settle(&mut block);
            start = block.end;
        }
        first.map_or(Ok(()), Err)
    }
}
