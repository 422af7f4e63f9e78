//! Finds the bytes that end cells, 64 bytes at a time.
//!
//! Where quotes are used in the ordinary way, a byte is within quotes if an odd number of them
//! precede it, which is one carry-less multiplication. Any other 64 bytes go through the machine.

use std::ops::Range;

use fsm::Vectors;

use crate::dialect::{AFTER_CR, AFTER_QUOTE, CELL_START, QUOTED, RECORD_START, UNQUOTED};
#[cfg(target_arch = "x86_64")]
use crate::lanes::x86;
use crate::lanes::{Lanes, Portable, WIDTH};
use crate::layout::{RECORD_END, STRAY_QUOTE};
use crate::{Dialect, Grammar, Spaces, Text};

/// After so many vectors with no quote and no CR, the text is taken for plain. In a table with a quoted
/// column, a lower count would switch between the two loops in every row.
const PLAIN_RUN: usize = 4;

/// The ends of the cells in a block of whole records.
#[derive(Debug, Default)]
pub(crate) struct Marks {
    /// The offset just before the block, wrapping, and then the offset of each cell's end.
    pub offsets: Vec<u32>,
    /// How many of the cells end records.
    pub records: usize,
    /// Whether a quote or a carriage return may be in the block.
    pub quotes: bool,
    pub returns: bool,
    /// Whether a cell may have an escape, or a quote anywhere but at its two ends.
    pub inner_quotes: bool,
    /// Whether anything may follow a cell's closing quote.
    pub stray_quotes: bool,
}

/// The state after 64 ordinary bytes, from what the last one is: within quotes, a quote, a CR, a line feed,
/// or the end of a cell. The first of those that holds decides. It is random, so no branch tests it.
#[inline(always)]
fn state_after(classes: [u64; 5]) -> u8 {
    const STATES: [u8; 6] = [QUOTED, AFTER_QUOTE, AFTER_CR, RECORD_START, CELL_START, UNQUOTED];
    let holding = classes.iter().rfold(1, |holding, bits| holding << 1 | bits >> 63);
    STATES[holding.trailing_zeros() as usize]
}

/// What [`mark_plain_text`] has passed over.
struct PlainText {
    end: usize,
    records: usize,
}

/// Marks the cells of `range` for as long as it has no quote and no CR. It starts outside quotes, and takes
/// only whole vectors. Most text is like this, so it has a loop with no state.
#[inline(always)]
unsafe fn mark_plain_text<L: Lanes>(
    dialect: Dialect,
    text: Text<'_>,
    range: Range<usize>,
    offsets: &mut Vec<u32>,
) -> PlainText {
    let quote = dialect.quote.unwrap_or(b'\r');
    let mut at = range.start;
    let mut records = 0;
    let mut count = offsets.len();
    offsets.reserve(range.len());
    for bytes in text.bytes()[range].as_chunks::<WIDTH>().0 {
        // SAFETY: the caller vouches for the instructions, and there is room for a mark for each byte.
        unsafe {
            if L::has_either(bytes, b'\r', quote) {
                break;
            }
            let feeds = L::equal(bytes, b'\n');
            let ends = L::equal(bytes, dialect.delimiter) | feeds;
            L::write_offsets(ends, at as u32, offsets.as_mut_ptr().add(count));
            count += ends.count_ones() as usize;
            records += feeds.count_ones() as usize;
        }
        at += WIDTH;
    }
    // SAFETY: so many were written.
    unsafe { offsets.set_len(count) };
    PlainText { end: at, records }
}

impl Marks {
    /// Marks the records from `start` on, until they take about `size` bytes, and gives their end.
    /// The text is whole records. Without `shortcuts` the machine reads every byte.
    pub fn find(
        &mut self,
        grammar: &Grammar,
        text: Text<'_>,
        start: usize,
        size: usize,
        vectors: Vectors,
        shortcuts: bool,
    ) -> usize {
        macro_rules! find_with {
            ($lanes:ty) => {
                vectors.run(
                    #[inline(always)]
                    // SAFETY: a `Vectors` vouches for its instructions.
                    || unsafe { self.find_with::<$lanes>(grammar, text, start, size, shortcuts) },
                )
            };
        }
        #[cfg(target_arch = "x86_64")]
        if vectors.has_avx2() {
            return if vectors.has_avx512() {
                find_with!(x86::Avx512)
            } else {
                find_with!(x86::Avx2)
            };
        }
        find_with!(Portable)
    }

    #[inline(always)]
    unsafe fn find_with<L: Lanes>(
        &mut self,
        grammar: &Grammar,
        text: Text<'_>,
        start: usize,
        size: usize,
        shortcuts: bool,
    ) -> usize {
        let dialect = grammar.dialect;
        let length = text.bytes().len();
        let unusual = !shortcuts
            || dialect.comment.or(dialect.escape).is_some()
            || dialect.spaces != Spaces::Kept;
        let (quote, quote_mask) = dialect.quote.map_or((0, 0), |quote| (quote, u64::MAX));
        let mut offsets = std::mem::take(&mut self.offsets);
        offsets.clear();
        offsets.push((start as u32).wrapping_sub(1));
        let mut records = 0;
        let mut seen_quotes = 0;
        let mut seen_returns = 0;
        let mut inner_quotes = 0;
        let mut stray_quotes = 0;
        let mut state = RECORD_START;
        let mut at = start;
        let mut plain_vectors = 0;
        let shortcuts = shortcuts && !dialect.joins_spaces();

        while at < length && (at < start + size || records == 0) {
            let bytes = text.window::<WIDTH>(at);
            let real = if length - at < WIDTH { (1 << (length - at)) - 1 } else { u64::MAX };
            // SAFETY: the caller vouches for the instructions.
            let [delimiters, feeds, returns, quotes] = unsafe {
                [
                    L::equal(bytes, dialect.delimiter) & real,
                    L::equal(bytes, b'\n') & real,
                    L::equal(bytes, b'\r') & real,
                    L::equal(bytes, quote) & real & quote_mask,
                ]
            };
            let mut ends = 0;
            let mut record_ends = 0;
            seen_quotes |= quotes;
            seen_returns |= returns;
            let was = |wanted| u64::from(state == wanted);
            // SAFETY: as above.
            let within = unsafe { L::odd_prefixes(quotes) } ^ was(QUOTED).wrapping_neg();
            let separators = (delimiters | feeds | returns) & !within;
            let after_closing = (quotes & !within) << 1 | was(AFTER_QUOTE);
            let may_open = separators << 1 | u64::from(state <= CELL_START) | after_closing;
            let mut comments = 0;
            let mut escapes = 0;
            // SAFETY: as above.
            unsafe {
                if let Some(byte) = dialect.comment {
                    comments = L::equal(bytes, byte);
                }
                if let Some(byte) = dialect.escape {
                    escapes = L::equal(bytes, byte);
                }
            }
            inner_quotes |= escapes;
            let skips_last = dialect.spaces != Spaces::Kept && bytes[WIDTH - 1] == b' ';

            let ordinary = (quotes & within & !may_open) | comments | escapes == 0 && !skips_last;
            if ordinary && shortcuts && state <= AFTER_QUOTE {
                ends = separators & !(feeds & (returns << 1 | was(AFTER_CR)));
                record_ends = ends & !delimiters;
                inner_quotes |= after_closing & !separators & real;
                stray_quotes |= after_closing & !separators & !quotes & real;
                state = state_after([within, quotes, returns, feeds, ends]);
            } else {
                inner_quotes |= seen_quotes;
                let bytes = &bytes[..WIDTH.min(length - at)];
                state = grammar.machine.run(state, bytes, |offset, label| {
                    let is_stray = u64::from(u32::from(label) == STRAY_QUOTE);
                    stray_quotes |= is_stray;
                    ends |= (is_stray ^ 1) << offset;
                    record_ends |= u64::from(u32::from(label) == RECORD_END) << offset;
                });
            }
            offsets.reserve(WIDTH);
            // SAFETY: there is room for 64 more, and one is written for each set bit.
            unsafe {
                L::write_offsets(ends, at as u32, offsets.as_mut_ptr().add(offsets.len()));
                offsets.set_len(offsets.len() + ends.count_ones() as usize);
            }
            records += record_ends.count_ones() as usize;
            at += WIDTH;

            let block_end = length.min(start + size);
            plain_vectors = if returns | quotes == 0 { plain_vectors + 1 } else { 0 };
            let is_outside_quotes = state <= UNQUOTED;
            if plain_vectors >= PLAIN_RUN && is_outside_quotes && !unusual && at < block_end {
                // SAFETY: the caller vouches for the instructions.
                let plain =
                    unsafe { mark_plain_text::<L>(dialect, text, at..block_end, &mut offsets) };
                at = plain.end;
                records += plain.records;
                state = match text.bytes()[at - 1] {
                    b'\n' => RECORD_START,
                    byte if byte == dialect.delimiter => CELL_START,
                    _ => UNQUOTED,
                };
            }
        }

        let ends_cell = |&offset: &u32| text.bytes()[offset as usize] == dialect.delimiter;
        assert!(records > 0, "a chunk is whole records");
        while offsets.last().is_some_and(ends_cell) {
            offsets.pop();
        }
        let last = offsets[offsets.len() - 1] as usize;
        *self = Self {
            offsets,
            records,
            quotes: seen_quotes != 0,
            returns: seen_returns != 0,
            inner_quotes: inner_quotes != 0,
            stray_quotes: stray_quotes != 0,
        };
        last + 1 + usize::from(text.bytes()[last..].starts_with(b"\r\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Records whose quotes and CRs are so far apart that plain runs start and end at any place.
    fn records(random: &mut fastrand::Rng) -> Vec<u8> {
        let rarity = random.choice([20, 300, 3000]).unwrap();
        let mut text = String::new();
        for _ in 0..random.usize(..3000) {
            let pieces: &[&str] = match random.u32(..rarity) {
                0 => &["\r\n", "\r", ",\"a,\n\"\"\",", "\n\"\"\n", "a\"", ",\"a\"b,"],
                _ => &["a", "abc", ",", "\n"],
            };
            text += random.choice(pieces).unwrap();
        }
        (text + "a\n").into()
    }

    #[test]
    fn the_shortcuts_find_the_marks_of_the_machine() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let quote = random.choice([Some(b'"'), None]).unwrap();
            let grammar = Grammar::new(Dialect { quote, ..Dialect::CSV });
            let mut bytes = records(&mut random);
            let text = Text::pad(&mut bytes);
            let size = random.usize(1..6000);
            let found = |vectors, shortcuts| {
                let mut marks = Marks::default();
                let end = marks.find(&grammar, text, 0, size, vectors, shortcuts);
                (end, marks.offsets, marks.records, marks.stray_quotes)
            };
            for vectors in Vectors::available() {
                assert_eq!(found(vectors, true), found(vectors, false));
            }
        }
    }
}
