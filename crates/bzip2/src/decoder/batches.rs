//! Sends the candidates to the GPU in batches. While one is handed out, the next is under way.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::Arc;

use parking_lot::Mutex;

use super::input::Input;
use super::scout::{Candidate, Scout};
use crate::cpu::{BlockDecoder, Packed};
use crate::gpu::BatchDecoder;
use crate::workers::{Ticket, Workers};
use crate::{Fault, Job};

/// How far ahead candidates are looked for, in blocks that did not compress.
const REACH: usize = 128;

/// A candidate's first bit, and what the GPU made of it.
type Tried = (u64, Result<Packed, Fault>);

pub struct Batches {
    decoder: Arc<Mutex<BatchDecoder>>,
    most_blocks: usize,
    most_input: usize,
    ready: VecDeque<Tried>,
    under_way: Option<Ticket<gpu::Result<VecDeque<Tried>>>>,
}

impl Batches {
    pub fn new(device: &gpu::Device, job: &Job) -> gpu::Result<Self> {
        let decoder = BatchDecoder::new(device, job.batch_blocks, 2 * job.span_bytes)?;
        let BatchDecoder { most_blocks, most_input, .. } = decoder;
        let decoder = Arc::new(decoder.into());
        Ok(Self { decoder, most_blocks, most_input, ready: VecDeque::new(), under_way: None })
    }

    /// The next candidate from bit `from` on.
    pub fn next(
        &mut self,
        (scout, input): (&mut Scout, &mut Input<impl Read>),
        workers: &mut Workers<BlockDecoder>,
        from: u64,
    ) -> io::Result<Option<Tried>> {
        loop {
            let mut ready = std::iter::from_fn(|| self.ready.pop_front());
            if let Some(tried) = ready.find(|&(start, _)| start >= from) {
                return Ok(Some(tried));
            }
            let candidates = self.gather(|| scout.next(input, from, REACH));
            let decoder = self.decoder.clone();
            let next = (!candidates.is_empty()).then(|| {
                workers.start(move |_| {
                    let blocks = decoder.lock().decode(&candidates)?;
                    Ok(candidates.iter().map(|candidate| candidate.start).zip(blocks).collect())
                })
            });
            match std::mem::replace(&mut self.under_way, next.transpose()?) {
                Some(ticket) => self.ready = ticket.wait().map_err(io::Error::other)?,
                None if self.under_way.is_none() => return Ok(None),
                None => {}
            }
        }
    }

    fn gather(&self, mut next: impl FnMut() -> Option<Candidate>) -> Vec<Candidate> {
        let (mut batch, mut bytes) = (Vec::<Candidate>::new(), 0);
        while batch.len() < self.most_blocks
            && bytes <= self.most_input
            && let Some(candidate) = next()
        {
            if !batch.last().is_some_and(|last| Arc::ptr_eq(&last.span, &candidate.span)) {
                bytes += candidate.span.bytes.len();
            }
            batch.push(candidate);
        }
        batch
    }
}
