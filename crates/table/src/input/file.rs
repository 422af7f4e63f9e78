//! Chunks of a file, which many threads read at once.

use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use fsm::{StateMap, Vectors};

use super::cut::{Growing, OVERLAP, cut};
use super::relay::Relay;
use super::{Part, Place, Taken};
use crate::dialect::{RECORD_START, Sought};

/// A share is read in pieces of this size, so that each is still in the cache for its map.
const PIECE: usize = 256 << 10;

/// The part of a file that no thread has claimed.
pub(super) struct Cursor {
    part: Arc<Part>,
    landmark: (u64, u64),
    left: Range<u64>,
    end_of_file: u64,
    number: u64,
    relay: Arc<Relay>,
}

/// One thread's share of a file. It must be read, because later shares wait for its map.
pub(super) struct Share {
    pub place: Place,
    length: usize,
    end_of_file: u64,
    number: u64,
    relay: Arc<Relay>,
}

impl Cursor {
    /// The rows in `rows`, the first of which is on `line`.
    pub fn new(part: Arc<Part>, rows: Range<u64>, line: u64) -> Self {
        const { assert!(RECORD_START == 0) };
        let (landmark, end_of_file) = ((rows.start, line), rows.end);
        Self { part, landmark, left: rows, end_of_file, number: 0, relay: Arc::default() }
    }

    /// Keeps to the records that start in these bytes, at whose first the grammar has this state.
    pub fn narrowed(self, (bytes, state): &(Range<u64>, u8)) -> Self {
        let left = bytes.start..bytes.end.min(self.end_of_file);
        Self { left, relay: Relay::starting_in(*state).into(), ..self }
    }

    pub fn claim(&mut self, size: usize) -> Option<Share> {
        let length = self.left.end.saturating_sub(self.left.start).min(size as u64);
        let (part, offset, landmark) = (self.part.clone(), self.left.start, self.landmark);
        let share = Share {
            place: Place { part, offset, landmark },
            length: length as usize,
            end_of_file: self.end_of_file,
            number: self.number,
            relay: self.relay.clone(),
        };
        self.left.start += length;
        self.number += 1;
        (length > 0).then_some(share)
    }
}

impl Share {
    pub fn read<'a>(
        &self,
        mut bytes: Growing<'a>,
        limit: usize,
        vectors: Vectors,
    ) -> io::Result<Taken<'a>> {
        let part = &self.place.part;
        let (grammar, file) = (&part.shape.grammar, part.file.as_ref().expect("a file's part"));
        let mut offset = self.place.offset;
        let mut read = |buffer: &mut [u8]| {
            let count = (self.end_of_file - offset).min(buffer.len() as u64) as usize;
            file.read_exact_at(&mut buffer[..count], offset).map_err(|error| {
                match error.kind() {
                    io::ErrorKind::UnexpectedEof => {
                        io::Error::other("the file shrank as it was read")
                    }
                    _ => error,
                }
            })?;
            offset += count as u64;
            Ok(count)
        };
        // After a failed read the later states are wrong, but this error comes before theirs.
        let mut map = StateMap::IDENTITY;
        let outcome = (0..self.length).step_by(PIECE).try_for_each(|start| {
            let end = self.length.min(start + PIECE);
            bytes.extend(end - start + if end == self.length { OVERLAP } else { 0 }, &mut read)?;
            map = map.then(grammar.map(&bytes.bytes()[start..end], vectors));
            io::Result::Ok(())
        });
        let state = self.relay.start_state(self.number, map);
        outcome?;

        let start = match grammar.seek(&bytes.bytes()[..self.length], 0, state) {
            Sought::Start(start) if start < self.length => start,
            _ => return Ok(Taken { chunk: None, failure: None, bytes: self.length, number: 0 }),
        };
        let cut = cut(grammar, &mut bytes, (start, self.length, map.apply(state)), limit, read)?;
        let place = Place { offset: self.place.offset + start as u64, ..self.place.clone() };
        Ok(Taken::new(bytes, start, cut, place, self.length))
    }
}

/// Where a file's last line ends, if the line ends after it are not counted.
pub(super) fn end_of_last_line(file: &std::fs::File, rows: Range<u64>) -> io::Result<u64> {
    let (mut end, mut buffer) = (rows.end, [0; OVERLAP]);
    while end > rows.start {
        let piece = &mut buffer[..(end - rows.start).min(OVERLAP as u64) as usize];
        end -= piece.len() as u64;
        file.read_exact_at(piece, end)?;
        match crate::text::trim_line_ends(piece).len() {
            0 => continue,
            kept => return Ok(end + kept as u64),
        }
    }
    Ok(end)
}
