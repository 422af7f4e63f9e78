//! The cells of one column of a block.

use crate::layout::Notation;
use crate::{Text, Words};

/// The memory of one column's [`Cells`].
#[derive(Debug, Default)]
pub struct CellBuffer {
    pub(crate) starts: Vec<u32>,
    pub(crate) lengths: Vec<u32>,
    pub(crate) empty_texts: Vec<u32>,
    pub(crate) copied: Vec<u8>,
    pub(crate) integers: Words,
}

impl CellBuffer {
    /// Holds copies of texts as cells.
    pub fn hold<'a, 'b>(&'a mut self, texts: impl Iterator<Item = Option<&'b [u8]>>) -> Cells<'a> {
        let Self { starts, lengths, empty_texts, copied, .. } = self;
        starts.clear();
        lengths.clear();
        empty_texts.clear();
        copied.clear();
        for (row, text) in (0..).zip(texts) {
            if text.is_some_and(<[u8]>::is_empty) {
                empty_texts.push(row);
            }
            let text = text.unwrap_or_default();
            starts.push(copied.len() as u32);
            lengths.push(text.len() as u32);
            copied.extend_from_slice(text);
        }
        assert!(
            u32::try_from(copied.len()).is_ok(),
            "an expression gives 4 GiB of text for one record"
        );
        Cells { text: Text::pad(copied), starts, lengths, empty_texts, notation: &Notation::PLAIN }
    }
}

/// The texts of one column, for each row. An empty one is missing, unless it is among the
/// [`Cells::empty_texts`].
#[derive(Debug, Clone, Copy)]
pub struct Cells<'a> {
    /// Every cell lies within it.
    pub(crate) text: Text<'a>,
    pub(crate) starts: &'a [u32],
    pub(crate) lengths: &'a [u32],
    pub(crate) empty_texts: &'a [u32],
    pub(crate) notation: &'a Notation,
}

impl<'a> Cells<'a> {
    /// How they write numbers.
    #[inline(always)]
    pub fn notation(self) -> &'a Notation {
        self.notation
    }

    /// The text of one row's cell.
    #[inline(always)]
    pub fn get(self, row: usize) -> &'a [u8] {
        &self.text.bytes()[self.starts[row] as usize..][..self.lengths[row] as usize]
    }

    /// The rows whose texts are empty but not missing, in order. Delimited text has none.
    #[inline(always)]
    pub fn empty_texts(self) -> &'a [u32] {
        self.empty_texts
    }

    /// Each row's text, unless it is missing.
    #[inline(always)]
    pub fn texts(self) -> impl Iterator<Item = Option<&'a [u8]>> {
        let mut empty_texts = self.empty_texts.iter().peekable();
        (0..).zip(self.iter()).map(move |(row, text)| {
            (!text.is_empty() || empty_texts.next_if_eq(&&row).is_some()).then_some(text)
        })
    }

    /// The rows whose texts are not UTF-8.
    #[inline(always)]
    pub fn rows_not_utf8(self) -> impl Iterator<Item = usize> {
        let is_bad = |text: &[u8]| !text.is_ascii() && simdutf8::basic::from_utf8(text).is_err();
        let suspects = if self.are_short_and_ascii() { 0 } else { self.starts.len() };
        (0..suspects).filter(move |&row| is_bad(self.get(row)))
    }

    /// Whether each cell lies in one vector of ASCII, which takes no branch to see.
    #[inline(always)]
    fn are_short_and_ascii(self) -> bool {
        const VECTOR: usize = 16;
        let longest = self.lengths.iter().fold(0, |longest, &length| length.max(longest));
        if longest as usize > VECTOR {
            return false;
        }
        let any = self.windows().fold(0, |any, window| any | u128::from_ne_bytes(window));
        any.to_ne_bytes().is_ascii()
    }

    /// Each row's text.
    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = &'a [u8]> {
        (0..self.starts.len()).map(move |row| self.get(row))
    }

    /// The text that they lie in, and its padding.
    #[inline(always)]
    pub fn padded_text(self) -> &'a [u8] {
        self.text.padded()
    }

    /// Each cell's start and length in that text.
    #[inline(always)]
    pub fn spans(self) -> impl Iterator<Item = (u32, u32)> {
        self.starts.iter().copied().zip(self.lengths.iter().copied())
    }

    /// Each cell's length.
    #[inline(always)]
    pub fn lengths(self) -> &'a [u32] {
        self.lengths
    }

    /// The `N` bytes at each cell's start, whatever its length.
    #[inline(always)]
    pub fn windows<const N: usize>(self) -> impl Iterator<Item = [u8; N]> {
        // SAFETY: every cell lies within the text.
        self.starts.iter().map(move |&start| unsafe { self.text.window_unchecked(start as usize) })
    }

    /// Whether their `digits`, as short decimals, lose nothing of them: none is a code such as 007, or
    /// too long for a double.
    #[inline(always)]
    pub fn keep_whole(self, digits: &[i64]) -> bool {
        let is_code = |window: [u8; 4]| {
            let word = u32::from_le_bytes(window);
            let [first, second, ..] = (word >> (8 * u32::from(word as u8 == b'-'))).to_le_bytes();
            (first == b'0') & second.is_ascii_digit()
        };
        let has_code = self.windows().fold(false, |any, window| any | is_code(window));
        !has_code && digits.iter().fold(0, |any, digits| any | digits.unsigned_abs()) < 1 << 53
    }

    /// Each cell's last 8 bytes, or the 8 at its start if it is shorter.
    #[inline(always)]
    pub fn last_windows(self) -> impl Iterator<Item = [u8; 8]> {
        let starts = self.starts.iter().zip(self.lengths);
        // SAFETY: every cell lies within the text.
        starts.map(move |(start, length)| unsafe {
            self.text.window_unchecked((start + length.saturating_sub(8)) as usize)
        })
    }

    /// The `N` bytes from `offset` into a cell, which is at most its length.
    #[inline(always)]
    pub fn window<const N: usize>(self, row: usize, offset: usize) -> &'a [u8; N] {
        self.text.window(self.starts[row] as usize + offset)
    }
}
