//! Makes the text of one batch after the other, and checks each frame's.

use std::hash::Hasher;
use std::io;

use twox_hash::XxHash64;

use super::block::{Batch, FrameEnd, FrameStart, STRIDE};
use super::ensure;
use super::sequences::{Offsets, Sequence};
use crate::damaged;
use crate::pool::Pool;

/// The text grows by at least so much before its last window moves to the front.
const LEAST_GROWTH: usize = 8 << 20;

/// The latest text of a frame.
pub struct Window {
    /// The text lies before `end`.
    bytes: Vec<u8>,
    end: usize,
    /// How far back a match may reach.
    reach: usize,
    offsets: Offsets,
    pool: Pool<Sequence>,
}

/// That of a batch.
pub struct Text {
    start: Option<FrameStart>,
    bytes: Vec<u8>,
    end: Option<FrameEnd>,
}

/// What a frame's text has had so far.
#[derive(Default)]
pub struct Checksums {
    hasher: Option<XxHash64>,
    length: u64,
}

/// Copies a match that is long, or that overlaps itself.
fn repeat(bytes: &mut [u8], from: usize, mut to: usize, end: usize) {
    while to < end {
        let count = (to - from).min(end - to);
        bytes.copy_within(from..from + count, to);
        to += count;
    }
}

/// Writes a batch's text from `at` on. The bytes have room for that and a stride.
fn copy_sequences(
    batch: &Batch,
    offsets: Offsets,
    bytes: &mut [u8],
    mut at: usize,
) -> io::Result<()> {
    let mut literals = &batch.literals[..];
    for sequence in &batch.sequences {
        let literal_bytes = usize::from(sequence.literal_bytes);
        bytes[at..at + STRIDE].copy_from_slice(&literals[..STRIDE]);
        if literal_bytes > STRIDE {
            bytes[at..at + literal_bytes].copy_from_slice(&literals[..literal_bytes]);
        }
        literals = &literals[literal_bytes..];
        at += literal_bytes;

        let match_bytes = usize::from(sequence.match_bytes);
        let offset = offsets.resolve(sequence.offset) as usize;
        if match_bytes <= offset.min(STRIDE) && offset <= at {
            bytes.copy_within(at - offset..at - offset + STRIDE, at);
        } else if match_bytes > 0 {
            ensure((1..=at).contains(&offset))?;
            repeat(bytes, at - offset, at, at + match_bytes);
        }
        at += match_bytes;
    }
    Ok(())
}

impl Window {
    pub fn new(pool: Pool<Sequence>) -> Self {
        Self { bytes: Vec::new(), end: 0, reach: 0, offsets: Offsets::AT_FRAME_START, pool }
    }

    pub fn execute(&mut self, batch: Batch) -> io::Result<Text> {
        if let Some(start) = batch.start {
            self.end = 0;
            self.reach = start.window_bytes;
            self.offsets = Offsets::AT_FRAME_START;
        }
        if self.end > self.reach + self.reach.max(LEAST_GROWTH) {
            self.bytes.copy_within(self.end - self.reach..self.end, 0);
            self.end = self.reach;
        }
        let start = self.end;
        self.end += batch.text_bytes;
        self.bytes.resize(self.bytes.len().max(self.end + STRIDE), 0);
        copy_sequences(&batch, self.offsets, &mut self.bytes, start)?;
        self.offsets = Offsets(batch.last_offsets.0.map(|offset| self.offsets.resolve(offset)));
        self.pool.put(batch.sequences);
        Ok(Text { start: batch.start, bytes: self.bytes[start..self.end].to_vec(), end: batch.end })
    }
}

impl Checksums {
    /// The bytes of the next text, unless they end a frame that is not as it says.
    pub fn check(&mut self, text: Text) -> io::Result<Vec<u8>> {
        if let Some(start) = text.start {
            *self = Self { hasher: start.has_checksum.then(XxHash64::default), length: 0 };
        }
        self.length += text.bytes.len() as u64;
        if let Some(hasher) = &mut self.hasher {
            hasher.write(&text.bytes);
        }
        if let Some(end) = text.end {
            let checksum = self.hasher.as_ref().map(|hasher| hasher.finish() as u32);
            if end.checksum != checksum || end.length.is_some_and(|length| length != self.length) {
                return Err(damaged("a frame fails its checksum"));
            }
        }
        Ok(text.bytes)
    }
}
