//! A run that a GPU has decoded, and that stays there until it is read.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use bytemuck::Zeroable;
use gpu::{Buffer, Kernel, Result, Staging};
use parking_lot::Mutex;

use super::WINDOW;
use super::checksums::Part;
use super::codes::Bits;
use super::frame::Trailer;
use super::inflate::{Inflater, Output, Stage};
use super::input::{Slice, read_slices};
use crate::layout::{GzipArguments, Piece};

/// How much text comes to the host at a time.
const FETCHED_BYTES: usize = 8 << 20;

/// What a lane holds of its last batch. A window lies before each run, among both symbols and text.
pub struct Decoded {
    pub resolve: Kernel<GzipArguments>,
    pub pieces: Buffer<Piece>,
    pub symbols: Buffer<u16>,
    pub text: Buffer<u8>,
}

/// Keeps a lane from its next batch.
pub struct Lease {
    pub decoded: Arc<Mutex<Decoded>>,
    /// The batch's input.
    pub slices: Arc<[Slice]>,
    pub _lent: Sender<()>,
}

/// A run whose window is not known yet.
pub struct Unresolved {
    pub lease: Arc<Lease>,
    /// Where it starts in the batch's input.
    pub first_bit: usize,
    /// Its pieces among the batch's, and for each the trailer that follows it, if one does.
    pub pieces: Range<usize>,
    pub trailers: Vec<Option<Trailer>>,
    /// Its place among the symbols and in the text.
    pub place: Range<usize>,
}

/// A run as text.
pub struct Resident {
    lease: Arc<Lease>,
    place: Range<usize>,
    pub parts: Vec<Part>,
    pub origin: Arc<Origin>,
}

/// All that the CPU needs to decode a run again, if the GPU is lost.
pub struct Origin {
    slices: Arc<[Slice]>,
    first_bit: usize,
    window: Vec<u8>,
}

impl Unresolved {
    /// Makes its text from the window before it, and gives the window after it.
    pub fn resolve(self, window: &[u8], next_window: &mut [u8]) -> Result<Resident> {
        let Self { lease, first_bit, pieces, trailers, place } = self;
        let mut decoded = lease.decoded.lock();
        decoded.text.write(place.start - WINDOW, window)?;
        let arguments = GzipArguments {
            pieces: decoded.pieces.pointer_at(pieces.start),
            symbols: decoded.symbols.pointer(),
            text: decoded.text.pointer(),
            ..Zeroable::zeroed()
        };
        // SAFETY: the batch has decoded these pieces, into places that both buffers have.
        unsafe { decoded.resolve.launch(pieces.len(), &arguments)? };
        decoded.text.read(place.end - WINDOW, next_window)?;
        let part_of = |(piece, trailer): (Piece, _)| Part {
            checksum: piece.checksum,
            length: piece.length as usize,
            trailer,
        };
        let parts = decoded.pieces.to_vec(pieces)?.into_iter().zip(trailers).map(part_of).collect();
        drop(decoded);
        let origin = Origin { slices: lease.slices.clone(), first_bit, window: window.into() };
        Ok(Resident { lease, place, parts, origin: origin.into() })
    }
}

impl Resident {
    pub fn len(&self) -> usize {
        self.place.len()
    }

    fn in_batch(&self, range: Range<usize>) -> Range<usize> {
        self.place.start + range.start..self.place.start + range.end
    }

    /// Copies a range of its text to other memory of its GPU.
    pub fn copy(&self, range: Range<usize>, target: &mut Buffer<u8>, start: usize) -> Result<()> {
        target.copy_range(start, &self.lease.decoded.lock().text, self.in_batch(range))?;
        target.device().synchronize()
    }
}

impl Origin {
    /// So many of the run's first bytes.
    pub fn decode(&self, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        read_slices(&self.slices, &mut bytes)?;
        let mut bits = Bits { bytes: &bytes, at: self.first_bit };
        let mut out = Output::new(Vec::new(), self.window.iter().copied(), length);
        let mut inflater = Inflater::default();
        inflater.stage = Stage::Block;
        while !out.is_full() {
            let changed = |_| io::Error::other("the file changed as it was read");
            inflater.step(&mut bits, &mut out).map_err(changed)?;
        }
        Ok(out.decoded()[..length].into())
    }
}

/// Brings the text of a run to the host.
#[derive(Default)]
pub struct Fetcher {
    staging: Option<Staging>,
    fetched: Range<usize>,
}

impl Fetcher {
    /// Must be called before the next run is fetched.
    pub fn forget(&mut self) {
        self.fetched = 0..0;
    }

    /// The first bytes of a range of its text.
    pub fn fetch(&mut self, resident: &Resident, range: Range<usize>) -> Result<&[u8]> {
        let text = &resident.lease.decoded.lock().text;
        let staging = match &mut self.staging {
            Some(staging) => staging,
            none => none.insert(Staging::new(text.device(), FETCHED_BYTES)?),
        };
        if !self.fetched.contains(&range.start) {
            self.fetched = 0..0;
            let count = staging.fetch(text, resident.in_batch(range.clone()))?.len();
            self.fetched = range.start..range.start + count;
        }
        Ok(&staging.bytes()[range.start - self.fetched.start..self.fetched.len()])
    }
}
