//! What a task queue does with a span of the input.

use std::ops::Range;

use exec::{BatchSize, TaskKind};
use gpu::Device;

use super::Sizes;
use super::batch::BatchDecoder;
use super::inflate::{Inflater, Output};
use super::input::{Slice, read_slices};
use super::piece::{self, Boundary};
use super::resident::Unresolved;
use crate::pool::Pool;

/// The blocks that start in a range of the input.
pub struct Span {
    pub own: Range<u64>,
    /// It goes on past those bytes, for the last block to end in.
    pub slice: Slice,
    pub sizes: Sizes,
    pub pool: Pool<u16>,
}

/// Blocks that follow each other, decoded with placeholders.
pub struct Run {
    /// The bit at which the first starts, if it is one.
    pub start: u64,
    pub end: Boundary,
    pub symbols: Symbols,
}

pub enum Symbols {
    OnHost(Output<u16>),
    OnDevice(Unresolved),
}

pub struct Decoding(pub Sizes);

impl TaskKind for Decoding {
    type Task = Span;
    /// The runs that start in it, in order.
    type Done = Vec<Run>;
    type Scratch = (Inflater, Vec<u8>);
    type Lane = BatchDecoder;

    fn lanes(&self) -> (usize, usize) {
        BatchDecoder::LANES
    }

    fn batch(&self, tasks: usize) -> BatchSize {
        BatchDecoder::batch(tasks, self.0)
    }

    fn weight(span: &Span) -> usize {
        (span.own.end - span.own.start) as usize
    }

    fn on_cpu(scratch: &mut Self::Scratch, span: &Span) -> Vec<Run> {
        let (inflater, bytes) = scratch;
        // The walk will meet the same error, and tell of it.
        if read_slices(std::slice::from_ref(&span.slice), bytes).is_err() {
            return Vec::new();
        }
        let length = Self::weight(span);
        let sought = length.min(span.sizes.sought_bytes());
        let room = span.sizes.most_piece_bytes();
        let mut out = Output::new(span.pool.take(), piece::placeholders(), room);
        let Some((start, end)) = piece::decode(inflater, bytes, 8 * sought, 8 * length, &mut out)
        else {
            span.pool.put(out.symbols);
            return Vec::new();
        };
        let first_bit = 8 * span.own.start;
        let end = Boundary { bit: first_bit + end.bit, ..end };
        vec![Run { start: first_bit + start as u64, end, symbols: Symbols::OnHost(out) }]
    }

    fn lane(&self, device: &Device, batch: BatchSize) -> gpu::Result<BatchDecoder> {
        BatchDecoder::new(device, batch, self.0)
    }

    fn on_gpu(decoder: &mut BatchDecoder, spans: &[Span]) -> gpu::Result<Vec<Vec<Run>>> {
        let slices = spans.iter().map(|span| span.slice.clone()).collect();
        let mut by_span = Vec::from_iter(spans.iter().map(|_| Vec::new()));
        for (start, end, run) in decoder.decode(slices, spans[spans.len() - 1].own.end)? {
            let place = spans.partition_point(|span| 8 * span.own.end <= start);
            by_span[place].push(Run { start, end, symbols: Symbols::OnDevice(run) });
        }
        Ok(by_span)
    }

    fn rest(decoder: &mut BatchDecoder) {
        decoder.rest();
    }
}
