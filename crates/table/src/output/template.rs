//! A row's text as fixed pieces with cells between them. Every format but the aligned table is one.

use crate::Names;

/// Pairs of a fixed text and a column, then a last fixed text.
#[derive(Debug)]
pub(super) struct Template {
    cells: Vec<(Vec<u8>, usize)>,
    ending: Vec<u8>,
}

impl Template {
    /// All columns in order, each after the text that `before` gives for it.
    pub fn of_all(columns: usize, before: impl Fn(usize) -> Vec<u8>, ending: &str) -> Self {
        let cells = (0..columns).map(|column| (before(column), column)).collect();
        Self { cells, ending: ending.into() }
    }

    /// Reads a user's line: `{name}` is a cell, `{{` and `}}` are braces, and `\t`, `\n` and `\\`
    /// are a tab, a line feed and a backslash.
    pub fn parse(mut text: &str, names: &Names) -> Result<Self, String> {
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
        Ok(Self { cells, ending: (fixed + "\n").into() })
    }

    #[inline]
    pub fn write(&self, out: &mut Vec<u8>, mut cell: impl FnMut(usize, &mut Vec<u8>)) {
        for (before, column) in &self.cells {
            out.extend_from_slice(before);
            cell(*column, out);
        }
        out.extend_from_slice(&self.ending);
    }
}
