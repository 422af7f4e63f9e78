//! Finds the bytes that end cells, 64 bytes at a time.
//!
//! Where quotes are used in the ordinary way, a byte is within quotes if an odd number of them
//! precede it, which is one carry-less multiplication. Any other 64 bytes go through the machine.

use fsm::Vectors;

use crate::dialect::{AFTER_CR, AFTER_QUOTE, CELL_START, QUOTED, RECORD_START, UNQUOTED};
use crate::layout::{RECORD_END, STRAY_QUOTE};
use crate::{Grammar, Spaces, Text};

const WIDTH: usize = 64;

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

/// The operations on 64 bytes. They need the instructions that their type is named for.
trait Lanes {
    /// A bit for each byte that equals `byte`.
    unsafe fn equal(bytes: &[u8; WIDTH], byte: u8) -> u64;

    /// A bit wherever an odd number of bits is set at or below it.
    #[inline(always)]
    unsafe fn odd_prefixes(mut bits: u64) -> u64 {
        for shift in [1, 2, 4, 8, 16, 32] {
            bits ^= bits << shift;
        }
        bits
    }

    /// Writes `base` plus the number of each set bit, and then anything up to 64 words in all.
    #[inline(always)]
    unsafe fn write_offsets(mut bits: u64, base: u32, mut out: *mut u32) {
        // Ordinary text has up to 12, so that the loop's end is not mispredicted.
        let mut write = |count| {
            for _ in 0..count {
                // SAFETY: the rounds of 12 and then 4 stop at 64.
                unsafe {
                    out.write(base + bits.trailing_zeros());
                    out = out.add(1);
                }
                bits &= bits.wrapping_sub(1);
            }
            bits != 0
        };
        let mut more = write(12);
        while more {
            more = write(4);
        }
    }
}

struct Portable;

impl Lanes for Portable {
    #[inline(always)]
    unsafe fn equal(bytes: &[u8; WIDTH], byte: u8) -> u64 {
        let flags = bytes.map(|other| u8::from(other == byte));
        let gather =
            |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080);
        flags.as_chunks().0.iter().fold(0, |bits, eight| bits >> 8 | gather(eight) & 0xFF << 56)
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Lanes, WIDTH};

    pub struct Avx2;
    pub struct Avx512;

    impl Lanes for Avx2 {
        #[inline(always)]
        unsafe fn equal(bytes: &[u8; WIDTH], byte: u8) -> u64 {
            let [low, high]: [__m256i; 2] = cast(*bytes);
            // SAFETY: the caller vouches for the instructions.
            unsafe {
                let wanted = _mm256_set1_epi8(byte as i8);
                let low = _mm256_movemask_epi8(_mm256_cmpeq_epi8(low, wanted)) as u32;
                let high = _mm256_movemask_epi8(_mm256_cmpeq_epi8(high, wanted)) as u32;
                u64::from(high) << 32 | u64::from(low)
            }
        }

        #[inline(always)]
        unsafe fn odd_prefixes(bits: u64) -> u64 {
            // SAFETY: the caller vouches for the instructions.
            let product = unsafe { _mm_clmulepi64_si128(cast([bits, 0]), cast([!0u64, 0]), 0) };
            cast::<_, [u64; 2]>(product)[0]
        }
    }

    impl Lanes for Avx512 {
        #[inline(always)]
        unsafe fn equal(bytes: &[u8; WIDTH], byte: u8) -> u64 {
            // SAFETY: the caller vouches for the instructions.
            unsafe { _mm512_cmpeq_epi8_mask(cast(*bytes), _mm512_set1_epi8(byte as i8)) }
        }

        #[inline(always)]
        unsafe fn odd_prefixes(bits: u64) -> u64 {
            // SAFETY: this set includes that one.
            unsafe { Avx2::odd_prefixes(bits) }
        }

        #[inline(always)]
        unsafe fn write_offsets(bits: u64, base: u32, out: *mut u32) {
            let numbers: [u8; WIDTH] = std::array::from_fn(|at| at as u8);
            // SAFETY: the caller vouches for the instructions, and for room for 64 words.
            unsafe {
                let mut packed = _mm512_maskz_compress_epi8(bits, cast(numbers));
                for written in [0, 16, 32, 48] {
                    let wide = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(packed));
                    let offsets = _mm512_add_epi32(wide, _mm512_set1_epi32(base as i32));
                    _mm512_storeu_si512(out.add(written).cast(), offsets);
                    if bits.count_ones() as usize <= written + 16 {
                        break;
                    }
                    packed = _mm512_alignr_epi32(packed, packed, 4);
                }
            }
        }
    }
}

impl Marks {
    /// Marks the records from `start` on, until they take about `size` bytes, and gives their end.
    /// The text is whole records. Without `shortcuts` the machine reads every byte.
    pub fn find(
        &mut self,
        (grammar, text): (&Grammar, Text<'_>),
        (start, size): (usize, usize),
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
        let shortcuts = shortcuts && !dialect.joins_spaces();
        // After 64 bytes with no quote or CR, their cell ends, from which the state follows.
        let mut after_plain = None;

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
            let mut ends = delimiters | feeds;
            let mut record_ends = feeds;
            if returns | quotes == 0 && !unusual && after_plain.is_some() {
                after_plain = Some(ends);
            } else {
                if let Some(ends) = after_plain.take() {
                    state = if ends >> 63 == 1 { CELL_START } else { UNQUOTED };
                }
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

                let ordinary =
                    (quotes & within & !may_open) | comments | escapes == 0 && !skips_last;
                if ordinary && shortcuts && state <= AFTER_QUOTE {
                    ends = separators & !(feeds & (returns << 1 | was(AFTER_CR)));
                    record_ends = ends & !delimiters;
                    inner_quotes |= after_closing & !separators & real;
                    stray_quotes |= after_closing & !separators & !quotes & real;
                    state = match [
                        within >> 63,
                        quotes >> 63,
                        returns >> 63,
                        feeds >> 63,
                        ends >> 63,
                    ] {
                        [1, ..] => QUOTED,
                        [_, 1, ..] => AFTER_QUOTE,
                        [_, _, 1, ..] => AFTER_CR,
                        [_, _, _, 1, _] => RECORD_START,
                        [.., 1] => CELL_START,
                        _ => UNQUOTED,
                    };
                    if returns | quotes | within == 0 && !unusual {
                        after_plain = Some(ends);
                    }
                } else {
                    ends = 0;
                    record_ends = 0;
                    inner_quotes |= seen_quotes;
                    let bytes = &bytes[..WIDTH.min(length - at)];
                    state = grammar.machine.run(state, bytes, |offset, label| {
                        let is_stray = u64::from(u32::from(label) == STRAY_QUOTE);
                        stray_quotes |= is_stray;
                        ends |= (is_stray ^ 1) << offset;
                        record_ends |= u64::from(u32::from(label) == RECORD_END) << offset;
                    });
                }
            }
            offsets.reserve(WIDTH);
            // SAFETY: there is room for 64 more, and one is written for each set bit.
            unsafe {
                L::write_offsets(ends, at as u32, offsets.as_mut_ptr().add(offsets.len()));
                offsets.set_len(offsets.len() + ends.count_ones() as usize);
            }
            records += record_ends.count_ones() as usize;
            at += WIDTH;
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
