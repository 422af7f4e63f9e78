//! Finds where blocks may start. The magic number can lie at any bit, and can also occur by chance
//! within a block, so a place is only a candidate until the block before it ends there.

use std::collections::VecDeque;
use std::io::Read;
use std::sync::Arc;

use super::input::Input;
use super::span::Span;
use crate::bits::Reader;

/// The most input that is held for the candidates ahead, besides the spans' overlap.
const MOST_REACH: usize = 320 << 20;

#[derive(Clone)]
pub struct Candidate {
    /// The bit of the input at which its magic number starts.
    pub start: u64,
    /// How many bytes it comes after the candidate before it.
    pub distance: usize,
    pub span: Arc<Span>,
}

impl Candidate {
    pub fn bits(&self) -> Reader<'_> {
        Reader::new(&self.span.bytes, (self.start - 8 * self.span.start) as usize)
    }
}

#[derive(Default)]
pub struct CandidateFinder {
    /// The first byte that has not been searched, and that of the latest candidate.
    next: u64,
    latest: u64,
    found: VecDeque<Candidate>,
}

impl CandidateFinder {
    /// The next candidate from bit `from` on, if there is one within the room of `blocks` blocks.
    pub fn next(
        &mut self,
        input: &mut Input<impl Read>,
        from: u64,
        blocks: usize,
    ) -> Option<Candidate> {
        let size = input.span_bytes;
        let reach = MOST_REACH.min(blocks * input.span_bytes / 2);
        self.next = self.next.max(from / 8);
        loop {
            if let Some(candidate) =
                std::iter::from_fn(|| self.found.pop_front()).find(|found| found.start >= from)
            {
                return Some(candidate);
            }
            if self.next > from / 8 + reach as u64 {
                return None;
            }
            let span = input.span(self.next)?;
            for &at in &span.places {
                let start = 8 * span.start + at as u64;
                let distance =
                    (start / 8 - std::mem::replace(&mut self.latest, start / 8)) as usize;
                self.found.push_back(Candidate { start, distance, span: span.clone() });
            }
            self.next = span.start + size as u64;
        }
    }
}
