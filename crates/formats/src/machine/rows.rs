//! The rows that a machine's marks stand for.

use crate::output::Piece;
use column::{Kind, Names, Number};

use super::Checked;

/// What a scan gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Wanted {
    /// Each emission's offset and label.
    #[default]
    Emissions,
    /// The text before each emission, with its offset and that emission's label. Text that ends
    /// with its input, or with its line if the machine starts again there, has no label.
    Spans,
    /// How often each label was emitted.
    Counts,
}

/// Why a span cannot be a row, and its offset.
pub struct BadSpan(pub u64, pub String);

/// What ends a span. The default is the end of its input.
#[derive(Clone, Copy, Default)]
pub struct Ending {
    /// The number of the label that is emitted there, or 0 for none.
    pub label: u32,
    pub ends_line: bool,
}

/// The columns of a result.
pub struct Layout<'a> {
    pub checked: &'a Checked,
    pub wanted: Wanted,
    /// The inputs' names, if there are several.
    pub inputs: Option<&'a [String]>,
    pub longest_span: usize,
}

impl Layout<'_> {
    pub fn columns(&self) -> (Names, Vec<Kind>) {
        let all = [
            ("file", Kind::Text),
            ("offset", Kind::Integer),
            ("label", Kind::Text),
            ("text", Kind::Text),
        ];
        let columns = match self.wanted {
            Wanted::Counts => &[all[2], ("count", Kind::Integer)],
            wanted => {
                &all[usize::from(self.inputs.is_none())..3 + usize::from(wanted == Wanted::Spans)]
            }
        };
        let (names, kinds) = columns.iter().map(|&(name, kind)| (name.to_owned(), kind)).unzip();
        (Names::new(names), kinds)
    }

    pub fn counts(&self, counts: &[u64], piece: &mut Piece) {
        for (label, &count) in self.checked.labels.iter().zip(&counts[1..]) {
            piece.columns[0].push_text(label.as_bytes());
            piece.columns[1].push_values(&[Number::integer(count as i64)]);
            piece.rows += 1;
        }
    }

    /// Adds an emission of the label with this number, or of none.
    #[inline]
    pub fn emission(&self, input: usize, offset: u64, label: u32, piece: &mut Piece) {
        let first = usize::from(self.inputs.is_some());
        if let Some(names) = self.inputs {
            piece.columns[0].push_text(names[input].as_bytes());
        }
        piece.columns[first].push_values(&[Number::integer(offset as i64)]);
        let name = self.checked.labels.get((label as usize).wrapping_sub(1));
        piece.columns[first + 1].push_text(name.map_or(b"", String::as_bytes));
        piece.rows += 1;
    }

    pub fn check_length(&self, offset: u64, length: usize) -> Result<(), BadSpan> {
        let cause =
            || format!("is longer than {} bytes; --max-record raises the limit", self.longest_span);
        if length > self.longest_span { Err(BadSpan(offset, cause())) } else { Ok(()) }
    }

    /// Adds a span that ends at an emission, at a line feed or at both. The CR of a CR LF is not
    /// part of it, and text with no label is left out if it is empty.
    #[inline]
    pub fn span(
        &self,
        input: usize,
        offset: u64,
        text: &[u8],
        ending: Ending,
        piece: &mut Piece,
    ) -> Result<(), BadSpan> {
        let Ending { label, ends_line } = ending;
        self.check_length(offset, text.len())?;
        let text = if ends_line { text.strip_suffix(b"\r").unwrap_or(text) } else { text };
        if !text.is_ascii() && str::from_utf8(text).is_err() {
            return Err(BadSpan(
                offset,
                "is not UTF-8; name the file's encoding, as in --encoding windows-1252".into(),
            ));
        }
        if label != 0 || !text.is_empty() {
            self.emission(input, offset, label, piece);
            piece.columns.last_mut().expect("a column of text").push_text(text);
        }
        Ok(())
    }
}
