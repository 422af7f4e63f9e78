//! A row's text as fixed pieces with cells between them. Every format but the aligned table is one.

use column::Names;
use column::text::{WINDOW, append};
use expr::layout::Span;

use super::Column;

/// How many bytes of a fixed text are copied at once. Most are a delimiter or a name.
const FIXED_WINDOW: usize = 16;

/// The first `length` of some bytes.
#[derive(Clone, Copy)]
struct Piece<'a> {
    from: &'a [u8],
    length: usize,
}

impl Piece<'_> {
    /// Copies it, and gives its length. If that is at most `N`, it takes no call.
    ///
    /// # Safety
    /// There is room for it, and for `N` bytes.
    #[inline(always)]
    unsafe fn copy_to<const N: usize>(self, to: *mut u8) -> usize {
        // SAFETY: the caller vouches for the room.
        unsafe {
            match self.from.first_chunk::<N>() {
                Some(window) if self.length <= N => to.cast::<[u8; N]>().write(*window),
                _ => to.copy_from_nonoverlapping(self.from[..self.length].as_ptr(), self.length),
            }
        }
        self.length
    }
}

/// Fixed texts, and between each two a column's cell.
#[derive(Debug, Clone)]
pub struct Template {
    /// The fixed texts, and then padding.
    pub text: Vec<u8>,
    /// Where each lies.
    pub fixed: Vec<Span>,
    /// The columns, of which there is one fewer.
    pub columns: Vec<usize>,
}

impl Template {
    fn new(cells: Vec<(Vec<u8>, usize)>, ending: Vec<u8>) -> Self {
        let (befores, columns): (Vec<_>, _) = cells.into_iter().unzip();
        let mut text = Vec::new();
        let mut fixed = Vec::new();
        for piece in befores.into_iter().chain([ending]) {
            fixed.push(Span { start: text.len() as u32, length: piece.len() as u32 });
            text.extend(piece);
        }
        text.extend([0; WINDOW]);
        Self { text, fixed, columns }
    }

    /// All columns in order, each after the text that `before` gives for it.
    pub(super) fn of_all(columns: usize, before: impl Fn(usize) -> Vec<u8>, ending: &str) -> Self {
        Self::new((0..columns).map(|column| (before(column), column)).collect(), ending.into())
    }

    /// Reads a user's line: `{name}` is a cell, `{{` and `}}` are braces, and `\t`, `\n` and `\\`
    /// are a tab, a line feed and a backslash.
    pub(super) fn parse(mut text: &str, names: &Names) -> Result<Self, String> {
        const ESCAPES: [(&str, char); 5] =
            [("{{", '{'), ("}}", '}'), ("\\t", '\t'), ("\\n", '\n'), ("\\\\", '\\')];
        let mut cells = Vec::new();
        let mut fixed = String::new();
        while let Some(first) = text.chars().next() {
            if let Some((escape, letter)) = ESCAPES.iter().find(|(code, _)| text.starts_with(code))
            {
                fixed.push(*letter);
                text = &text[escape.len()..];
            } else if first == '{' {
                let unclosed = "the template has a { without a }; {{ writes a brace";
                let (name, rest) = text[1..].split_once('}').ok_or(unclosed)?;
                let unknown = || format!("in the template, {}", names.explain_unknown(name));
                cells.push((
                    std::mem::take(&mut fixed).into(),
                    names.find(name).ok_or_else(unknown)?,
                ));
                text = rest;
            } else {
                fixed.push(first);
                text = &text[first.len_utf8()..];
            }
        }
        Ok(Self::new(cells, (fixed + "\n").into()))
    }

    /// Appends the lines of columns that are all text that is written as it is.
    #[inline(always)]
    pub(super) fn write_texts(
        &self,
        columns: &[&Column],
        rows: usize,
        out: &mut Vec<u8>,
        mut mark_end: impl FnMut(usize),
    ) {
        let mut fixed_texts = self.fixed.iter().map(|span| Piece {
            from: &self.text[span.start as usize..],
            length: span.length as usize,
        });
        let cells = self.columns.iter().map(|&at| columns[at]);
        let steps = Vec::from_iter(
            cells
                .zip(&mut fixed_texts)
                .map(|(column, before)| (before, &column.offsets[..=rows], &column.bytes[..])),
        );
        let ending = fixed_texts.next().expect("a text follows the last cell");
        let cell_bytes: usize = steps.iter().map(|(_, _, bytes)| bytes.len()).sum();
        let fixed_bytes: usize = self.fixed.iter().map(|span| span.length as usize).sum();
        out.reserve(cell_bytes + rows * fixed_bytes + WINDOW.max(FIXED_WINDOW));

        let room = out.as_mut_ptr();
        let mut end = out.len();
        for row in 0..rows {
            // SAFETY: each column has offsets for these rows. A copy fails unless they rise within its bytes, so
            // all that is copied fits the room, with a window to spare.
            unsafe {
                for &(before, offsets, bytes) in &steps {
                    let start = *offsets.get_unchecked(row);
                    let length = offsets.get_unchecked(row + 1).wrapping_sub(start) as usize;
                    let cell = Piece { from: &bytes[start as usize..], length };
                    end += before.copy_to::<FIXED_WINDOW>(room.add(end));
                    end += cell.copy_to::<WINDOW>(room.add(end));
                }
                end += ending.copy_to::<FIXED_WINDOW>(room.add(end));
            }
            mark_end(end);
        }
        // SAFETY: that many bytes were written, end to end.
        unsafe { out.set_len(end) };
    }

    #[inline(always)]
    pub(super) fn write(&self, out: &mut Vec<u8>, mut cell: impl FnMut(usize, &mut Vec<u8>)) {
        for (at, fixed) in self.fixed.iter().enumerate() {
            append(out, &self.text, fixed.start as usize, fixed.length as usize);
            if let Some(&column) = self.columns.get(at) {
                cell(column, out);
            }
        }
    }
}
