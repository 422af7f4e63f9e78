//! Decodes a batch of spans on the GPU, a warp to each dynamic block.
//!
//! The GPU finds every bit at which such a block may start, and measures the *piece* from there to the
//! next. The host chains those that follow each other into runs, and so gives each its place. Only they
//! are decoded, and their placeholders are then made to stand for the window before their run.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use bytemuck::Zeroable;
use exec::BatchSize;
use gpu::{Buffer, Device, Kernel, Module, Result, Staging};
use parking_lot::Mutex;

use super::frame::{TRAILER_BYTES, Trailer, header_length};
use super::inflate::Stage;
use super::input::{Slice, read_slices};
use super::piece::Boundary;
use super::resident::{Decoded, Lease, Unresolved};
use super::{Sizes, WINDOW};
use crate::layout::*;

static MODULE: Module = gpu::module!("gzip");

const STAGING_BYTES: usize = 8 << 20;
/// There is room for a piece in so many bytes of input. Any more are left to the CPU.
const BYTES_PER_PIECE: usize = 128;

/// Pieces that follow each other.
struct Chain {
    pieces: Vec<Piece>,
    trailers: Vec<Option<Trailer>>,
    /// Its bits count from the batch's start.
    end: Boundary,
}

pub struct BatchDecoder {
    find_blocks: Kernel<GzipArguments>,
    measure: Kernel<GzipArguments>,
    inflate: Kernel<GzipArguments>,
    link_windows: Kernel<GzipArguments>,
    link_bodies: Kernel<GzipArguments>,
    staging: Staging,
    bytes: Vec<u8>,
    input: Buffer<u8>,
    count: Buffer<u32>,
    decoded: Arc<Mutex<Decoded>>,
    /// The most text of a batch, with its windows.
    most_text: usize,
    /// It is closed once no result needs the text.
    lent: Option<Receiver<()>>,
}

/// The most input, text and pieces of a batch.
fn capacities(tasks: usize, sizes: Sizes) -> [usize; 3] {
    let input = tasks * sizes.span_bytes(0.0) + sizes.overlap_bytes();
    let text =
        tasks * sizes.piece_bytes + sizes.most_piece_bytes() * tasks.div_ceil(4) + 2 * WINDOW;
    [input, text, input / BYTES_PER_PIECE]
}

impl BatchDecoder {
    /// A lane spends most of its time on reading its input, so several keep the GPU busy.
    pub const LANES: (usize, usize) = (6, 32);

    pub fn batch(tasks: usize, sizes: Sizes) -> BatchSize {
        let [input, text, pieces] = capacities(tasks, sizes);
        let memory = input + INPUT_SLACK as usize + 3 * text + pieces * size_of::<Piece>() + 4096;
        BatchSize { tasks, weight: tasks * sizes.span_bytes(0.0), memory, is_certain: false }
    }

    pub fn new(device: &Device, batch: BatchSize, sizes: Sizes) -> Result<Self> {
        let [input, most_text, pieces] = capacities(batch.tasks, sizes);
        // A job that may be small takes memory for its text only as it needs it.
        let text = if batch.is_certain { most_text } else { 0 };
        let kernel = |name, threads| Kernel::load(device, &MODULE, name, threads);
        let decoded = Decoded {
            resolve: kernel("gzip_resolve", PIECE_THREADS)?,
            pieces: Buffer::new(device, pieces)?,
            symbols: Buffer::new(device, text)?,
            text: Buffer::new(device, text)?,
        };
        Ok(Self {
            find_blocks: kernel("gzip_find_blocks", PIECE_THREADS)?,
            measure: kernel("gzip_measure", INFLATE_THREADS)?,
            inflate: kernel("gzip_inflate", INFLATE_THREADS)?,
            link_windows: kernel("gzip_link_windows", LINK_THREADS)?,
            link_bodies: kernel("gzip_link_bodies", PIECE_THREADS)?,
            staging: Staging::new(device, input.min(STAGING_BYTES))?,
            bytes: Vec::new(),
            input: Buffer::new(device, input + INPUT_SLACK as usize)?,
            count: Buffer::new(device, 1)?,
            decoded: Arc::new(decoded.into()),
            most_text,
            lent: None,
        })
    }

    /// Waits until all runs of the last batch have been dropped.
    pub fn rest(&mut self) {
        let _ = self.lent.take().map(|lent| lent.recv());
    }

    /// The runs that start in some slices before the offset `end`, in order, each with its first bit and its end.
    pub fn decode(
        &mut self,
        slices: Arc<[Slice]>,
        end: u64,
    ) -> Result<Vec<(u64, Boundary, Unresolved)>> {
        self.rest();
        // The walk will meet the same error, and tell of it.
        if read_slices(&slices, &mut self.bytes).is_err() {
            return Ok(Vec::new());
        }
        let start = slices[0].range.start;
        let measured = self.measure_pieces((end - start) as usize)?;
        let chains = self.chain(&measured);
        let all = Vec::from_iter(chains.iter().flat_map(|chain| &chain.pieces).copied());
        self.inflate_pieces(&all)?;

        let (_lent, lent) = channel();
        self.lent = Some(lent);
        let lease = Arc::new(Lease { decoded: self.decoded.clone(), slices, _lent });
        let mut runs = Vec::new();
        let mut earlier_pieces = 0;
        for Chain { pieces, trailers, end } in chains {
            let first = pieces[0];
            let last = pieces[pieces.len() - 1];
            let run = Unresolved {
                lease: lease.clone(),
                first_bit: first.start as usize,
                pieces: earlier_pieces..earlier_pieces + pieces.len(),
                trailers,
                place: first.offset as usize..(last.offset + last.length) as usize,
            };
            earlier_pieces += pieces.len();
            let end = Boundary { bit: 8 * start + end.bit, ..end };
            runs.push((8 * start + u64::from(first.start), end, run));
        }
        Ok(runs)
    }

    fn arguments(&self, decoded: &Decoded) -> GzipArguments {
        GzipArguments {
            input: bytemuck::cast(self.input.pointer()),
            pieces: decoded.pieces.pointer(),
            found: self.count.pointer(),
            symbols: decoded.symbols.pointer(),
            input_bits: 8 * self.bytes.len() as u32,
            ..Zeroable::zeroed()
        }
    }

    /// Sends the input, and gives the pieces that may start in so many of its bytes, in order.
    fn measure_pieces(&mut self, sought_bytes: usize) -> Result<Vec<Piece>> {
        self.staging.send(&self.input, 0, &self.bytes)?;
        self.input.zero(self.bytes.len()..self.bytes.len() + INPUT_SLACK as usize)?;
        self.count.zero(0..1)?;
        let decoded = self.decoded.lock();
        let arguments = GzipArguments {
            sought_bits: 8 * sought_bytes as u32,
            count: decoded.pieces.len() as u32,
            ..self.arguments(&decoded)
        };
        let blocks = sought_bytes.div_ceil(size_of::<u32>() * PIECE_THREADS as usize);
        // SAFETY: the input has its slack, and no more pieces are listed than there is room for.
        unsafe { self.find_blocks.launch(blocks, &arguments)? };
        let count = self.count.get(0)?.min(arguments.count) as usize;
        // SAFETY: those pieces start within the input.
        unsafe { self.measure.launch(count, &arguments)? };
        let mut pieces = decoded.pieces.to_vec(0..count)?;
        pieces.retain(|piece| piece.verdict != PIECE_FAILED);
        pieces.sort_unstable_by_key(|piece| piece.start);
        Ok(pieces)
    }

    /// The trailer after a piece if it has one, and the place after that and any header. There is none if
    /// the input ends too soon.
    fn after(&self, piece: &Piece) -> Option<(Option<Trailer>, Boundary)> {
        if piece.verdict == PIECE_AT_BLOCK {
            return Some((None, Boundary { bit: piece.end.into(), stage: Stage::Block }));
        }
        let start = piece.end.div_ceil(8) as usize;
        let trailer = Trailer::read(&self.bytes[start..]).ok()?;
        let member = start + TRAILER_BYTES;
        let boundary = match header_length(&self.bytes[member..]) {
            Ok(length) => Boundary { bit: 8 * (member + length) as u64, stage: Stage::Block },
            Err(_) => Boundary { bit: 8 * member as u64, stage: Stage::Member },
        };
        Some((Some(trailer), boundary))
    }

    /// Chains pieces, and gives each a place, as far as there is room.
    fn chain(&self, pieces: &[Piece]) -> Vec<Chain> {
        let mut chains: Vec<Chain> = Vec::new();
        let mut offset = 0;
        for piece in pieces {
            let start = u64::from(piece.start);
            let Some((trailer, end)) = self.after(piece) else { continue };
            let reached = chains.last().map(|last| last.end);
            // It lies within another piece, so one of the two is false.
            if reached.is_some_and(|reached| start < reached.bit) {
                continue;
            }
            let follows = reached.is_some_and(|own| own.bit == start && own.stage == Stage::Block);
            offset += if follows { 0 } else { WINDOW };
            if offset + piece.length as usize > self.most_text {
                break;
            }
            if !follows {
                chains.push(Chain { pieces: Vec::new(), trailers: Vec::new(), end });
            }
            let chain = chains.last_mut().expect("there is one now");
            let run_offset = chain.pieces.first().map_or(offset as u32, |first| first.offset);
            chain.pieces.push(Piece { offset: offset as u32, run_offset, ..*piece });
            chain.trailers.push(trailer);
            chain.end = end;
            offset += piece.length as usize;
        }
        chains
    }

    fn inflate_pieces(&self, pieces: &[Piece]) -> Result<()> {
        let Some(last) = pieces.last() else { return Ok(()) };
        let mut decoded = self.decoded.lock();
        let device = self.input.device();
        let length = (last.offset + last.length) as usize;
        if decoded.text.len() < length {
            // The old memory must go before the new is taken.
            decoded.symbols = Buffer::new(device, 0)?;
            decoded.text = Buffer::new(device, 0)?;
            decoded.symbols = Buffer::new(device, length)?;
            decoded.text = Buffer::new(device, length)?;
        }
        decoded.pieces.write(0, pieces)?;
        let arguments = GzipArguments { count: pieces.len() as u32, ..self.arguments(&decoded) };
        // SAFETY: each piece was measured on this input, and its place has room for it and a window before it.
        unsafe {
            self.inflate.launch(pieces.len(), &arguments)?;
            self.link_windows.launch(pieces.len(), &arguments)?;
            self.link_bodies.launch(pieces.len(), &arguments)?;
        }
        device.synchronize()
    }
}
