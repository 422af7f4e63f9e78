//! A temporary file that only grows, and gives the room of what is no longer needed back to the system.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

/// Making a hole can wait for the disk, so it is done only for so many bytes.
const LEAST_FREED: u64 = 1 << 20;

#[derive(Debug)]
pub struct SpillFile {
    file: File,
    end: AtomicU64,
    gaps: Mutex<Gaps>,
}

/// The runs of bytes that are no longer needed, by their starts. No two touch.
#[derive(Debug, Default)]
struct Gaps(BTreeMap<u64, Gap>);

#[derive(Debug)]
struct Gap {
    end: u64,
    /// How many of its bytes still take room.
    held: u64,
}

impl Gaps {
    /// Adds some bytes. It gives the gap that they are now part of, if that is worth a hole.
    fn add(&mut self, bytes: Range<u64>) -> Option<Range<u64>> {
        let mut start = bytes.start;
        let mut gap = Gap { end: bytes.end, held: bytes.end - bytes.start };
        if let Some(after) = self.0.remove(&bytes.end) {
            gap.end = after.end;
            gap.held += after.held;
        }
        if let Some((&before_start, before)) = self.0.range(..start).next_back()
            && before.end == start
        {
            start = before_start;
            gap.held += before.held;
        }
        let mut hole = None;
        if gap.held >= LEAST_FREED {
            hole = Some(start..gap.end);
            gap.held = 0;
        }
        self.0.insert(start, gap);
        hole
    }
}

impl SpillFile {
    pub fn new(file: File) -> Self {
        Self { file, end: 0.into(), gaps: Mutex::default() }
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// The offset of so many new bytes.
    pub fn reserve(&self, length: usize) -> u64 {
        self.end.fetch_add(length as u64, Relaxed)
    }

    /// Is told that nobody will read these bytes again.
    pub fn free(&self, bytes: Range<u64>) {
        if bytes.is_empty() {
            return;
        }
        let hole = self.gaps.lock().add(bytes);
        if let Some(hole) = hole {
            punch_hole(&self.file, hole);
        }
    }
}

/// Where this fails, the room is freed when the file closes.
#[cfg(target_os = "linux")]
fn punch_hole(file: &File, hole: Range<u64>) {
    use std::os::fd::AsRawFd;
    let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
    let length = hole.end - hole.start;
    // SAFETY: the file is open, and the call touches no memory.
    unsafe { libc::fallocate(file.as_raw_fd(), mode, hole.start as _, length as _) };
}

#[cfg(not(target_os = "linux"))]
fn punch_hole(_: &File, _: Range<u64>) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holes_are_few_cover_only_what_was_freed_and_leave_little() {
        const PIECE: u64 = 10_000;
        const PIECES: u64 = 2000;
        for step in [1, 7, 333, PIECES - 1] {
            let mut gaps = Gaps::default();
            let mut is_freed = [false; PIECES as usize];
            let mut is_punched = is_freed;
            let mut holes = 0;
            for piece in (0..PIECES).map(|turn| turn * step % PIECES) {
                is_freed[piece as usize] = true;
                if let Some(hole) = gaps.add(piece * PIECE..(piece + 1) * PIECE) {
                    let pieces = (hole.start / PIECE) as usize..(hole.end / PIECE) as usize;
                    assert!(!is_freed[pieces.clone()].contains(&false));
                    is_punched[pieces].fill(true);
                    holes += 1;
                }
            }
            let left = is_punched.iter().filter(|is_punched| !**is_punched).count() as u64;
            assert!(holes <= PIECES * PIECE / LEAST_FREED && left * PIECE < LEAST_FREED);
        }
    }
}
