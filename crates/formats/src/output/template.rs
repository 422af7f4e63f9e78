//! A row's text as fixed pieces with cells between them. Every format but the aligned table is one.

use std::mem::MaybeUninit;

use column::Names;
use column::text::{WINDOW, append};
use expr::layout::Span;

use super::Column;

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
        let columns = Vec::from_iter(
            self.columns.iter().map(|&at| (&columns[at].offsets[..=rows], &columns[at].bytes[..])),
        );
        let cell_bytes: usize = columns.iter().map(|(_, bytes)| bytes.len()).sum();
        out.reserve(cell_bytes + rows * (self.text.len() - WINDOW) + WINDOW);
        let before = out.len();
        let room = out.spare_capacity_mut();
        let mut written = 0;
        let mut copy = |bytes: &[u8], start: u32, length: u32| {
            let from = &bytes[start as usize..];
            let to = &mut room[written..];
            let length = length as usize;
            match (from.first_chunk::<WINDOW>(), to.first_chunk_mut::<WINDOW>()) {
                (Some(from), Some(to)) if length <= WINDOW => {
                    // SAFETY: both arrays have the same layout. `map` would be a call where it is not inlined.
                    *to = unsafe {
                        std::mem::transmute::<[u8; WINDOW], [MaybeUninit<u8>; WINDOW]>(*from)
                    };
                }
                _ => to
                    .iter_mut()
                    .zip(&from[..length])
                    .for_each(|(to, &from)| *to = MaybeUninit::new(from)),
            }
            written += length;
            written
        };
        for row in 0..rows {
            for (fixed, (offsets, bytes)) in self.fixed.iter().zip(&columns) {
                copy(&self.text, fixed.start, fixed.length);
                copy(bytes, offsets[row], offsets[row + 1] - offsets[row]);
            }
            let last = &self.fixed[columns.len()];
            mark_end(before + copy(&self.text, last.start, last.length));
        }
        // SAFETY: that many bytes were written, end to end.
        unsafe { out.set_len(out.len() + written) };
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
