//! A row's text as fixed pieces with cells between them. Every format but the aligned table is one.

use crate::Names;
use crate::layout::Span;
use crate::text::append;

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
        let (mut text, mut fixed) = (Vec::new(), Vec::new());
        for piece in befores.into_iter().chain([ending]) {
            fixed.push(Span { start: text.len() as u32, length: piece.len() as u32 });
            text.extend(piece);
        }
        text.extend([0; 32]);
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
        let (mut cells, mut fixed) = (Vec::new(), String::new());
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
