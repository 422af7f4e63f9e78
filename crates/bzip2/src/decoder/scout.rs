//! Finds where blocks may start. The magic number can lie at any bit, and can also occur by chance
//! within a block, so a place is only a candidate until the block before it ends there.

use std::collections::VecDeque;
use std::io::Read;
use std::sync::{Arc, LazyLock};

use memchr::memmem::Finder;

use super::input::Input;
use crate::bits::Reader;
use crate::format::{BLOCK_MAGIC, MAGIC_BITS};

/// A copy of some input, which the tasks for the blocks that start in it share.
pub struct Span {
    /// The bit of the input at which it starts.
    start: u64,
    pub bytes: Vec<u8>,
}

pub struct Candidate {
    /// The bit of the input at which its magic number starts.
    pub start: u64,
    pub span: Arc<Span>,
}

impl Candidate {
    pub fn bits(&self) -> Reader<'_> {
        Reader::new(&self.span.bytes, (self.start - self.span.start) as usize)
    }
}

pub struct Scout {
    span_bytes: usize,
    /// The first byte that has not been searched.
    next: u64,
    ended: bool,
    found: VecDeque<Candidate>,
}

/// The bits of `bytes` at which the magic number starts, in order.
fn search(bytes: &[u8]) -> Vec<usize> {
    // Wherever it starts in a byte, it fills the next five.
    static FINDERS: LazyLock<[Finder<'static>; 8]> = LazyLock::new(|| {
        let five = |shift: usize| (BLOCK_MAGIC << (16 - shift)).to_be_bytes();
        std::array::from_fn(|shift| Finder::new(&five(shift)[1..6]).into_owned())
    });
    let mut places = Vec::new();
    for (shift, finder) in FINDERS.iter().enumerate() {
        let near = finder.find_iter(&bytes[1..]).map(|before| 8 * before + shift);
        places.extend(near.filter(|&at| Reader::new(bytes, at).take(MAGIC_BITS) == BLOCK_MAGIC));
    }
    places.sort_unstable();
    places
}

impl Scout {
    pub fn new(span_bytes: usize) -> Self {
        Self { span_bytes, next: 0, ended: false, found: VecDeque::new() }
    }

    /// Whether it is known that there are no more candidates.
    pub fn is_done(&self) -> bool {
        self.ended && self.found.is_empty()
    }

    /// The next candidate from bit `from` on, if there is one within the room of `blocks` blocks.
    pub fn next(
        &mut self,
        input: &mut Input<impl Read>,
        from: u64,
        blocks: usize,
    ) -> Option<Candidate> {
        // The last block of a span ends in this much more, unless it was coded very badly.
        let overlap = self.span_bytes / 2;
        self.next = self.next.max(from / 8);
        loop {
            if let Some(candidate) =
                std::iter::from_fn(|| self.found.pop_front()).find(|found| found.start >= from)
            {
                return Some(candidate);
            }
            if self.ended || self.next > from / 8 + (blocks * overlap) as u64 {
                return None;
            }
            let bytes = input.get(self.next, self.span_bytes + overlap).to_vec();
            self.ended = bytes.len() <= self.span_bytes;
            if !bytes.is_empty() {
                let span = Arc::new(Span { start: 8 * self.next, bytes });
                let places = search(&span.bytes[..span.bytes.len().min(self.span_bytes + 6)]);
                let own = places.into_iter().filter(|at| at / 8 < self.span_bytes);
                self.found.extend(
                    own.map(|at| Candidate { start: span.start + at as u64, span: span.clone() }),
                );
            }
            self.next += self.span_bytes as u64;
        }
    }
}
