//! Chunks of a file, which many threads read at once.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use column::dialect::{RECORD_START, Sought};
use column::text::count_lines;
use fsm::{StateMap, Vectors};

use super::cut::{Growing, OVERLAP, cut};
use super::relay::Relay;
use super::{Place, Taken};

/// A share is read in pieces of this size, so that each is still in the cache for its map.
const PIECE: usize = 256 << 10;

/// The part of a file that no thread has claimed.
pub(super) struct Cursor {
    file: Arc<File>,
    /// That of the first row.
    start: Place,
    left: Range<u64>,
    end_of_file: u64,
    number: u64,
    relay: Arc<Relay>,
}

/// One thread's share of a file. It must be read, because later shares wait for its map.
pub(super) struct Share {
    file: Arc<File>,
    pub place: Place,
    length: usize,
    end_of_file: u64,
    number: u64,
    relay: Arc<Relay>,
}

impl Cursor {
    /// The rows from `start` to the offset `end`.
    pub fn new(file: Arc<File>, start: Place, end: u64) -> Self {
        const { assert!(RECORD_START == 0) };
        let left = start.offset..end;
        Self { file, start, left, end_of_file: end, number: 0, relay: Arc::default() }
    }

    /// Keeps to the records that start in these bytes, at whose first the grammar has this state.
    pub fn narrowed(self, bytes: &Range<u64>, state: u8) -> Self {
        let left = bytes.start..bytes.end.min(self.end_of_file);
        Self { left, relay: Relay::starting_in(state).into(), ..self }
    }

    pub fn claim(&mut self, size: usize) -> Option<Share> {
        let length = self.left.end.saturating_sub(self.left.start).min(size as u64);
        let share = Share {
            file: self.file.clone(),
            place: Place { offset: self.left.start, ..self.start.clone() },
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
        let grammar = &self.place.part.shape.grammar;
        let mut offset = self.place.offset;
        let mut read = |buffer: &mut [u8]| {
            let count = (self.end_of_file - offset).min(buffer.len() as u64) as usize;
            read_at(&self.file, &mut buffer[..count], offset)?;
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
        let cut = cut(grammar, &mut bytes, start, self.length, map.apply(state), limit, read)?;
        let place = Place { offset: self.place.offset + start as u64, ..self.place.clone() };
        Ok(Taken::new(bytes, start, cut, place, self.length))
    }
}

fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => io::Error::other("the file shrank as it was read"),
        _ => error,
    })
}

/// These bytes of a file.
pub(super) fn read(file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    read_at(file, &mut bytes, range.start)?;
    Ok(bytes)
}

/// How many lines end in these bytes of a file.
pub(super) fn count_lines_in(file: &File, range: Range<u64>) -> io::Result<u64> {
    let mut lines = 0;
    let mut after_cr = false;
    for start in range.clone().step_by(PIECE) {
        let piece = read(file, start..range.end.min(start + PIECE as u64))?;
        lines += count_lines(&piece) - u64::from(after_cr && piece[0] == b'\n');
        after_cr = piece.ends_with(b"\r");
    }
    Ok(lines)
}

/// Where a file's last line ends, if the line ends after it are not counted.
pub(super) fn end_of_last_line(file: &File, rows: Range<u64>) -> io::Result<u64> {
    let mut end = rows.end;
    let mut buffer = [0; OVERLAP];
    while end > rows.start {
        let piece = &mut buffer[..(end - rows.start).min(OVERLAP as u64) as usize];
        end -= piece.len() as u64;
        read_at(file, piece, end)?;
        match column::text::trim_line_ends(piece).len() {
            0 => continue,
            kept => return Ok(end + kept as u64),
        }
    }
    Ok(end)
}
