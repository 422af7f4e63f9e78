//! What the user is told where a file may not mean what it is read as.

use column::quoted;

use super::cause::types_flag;

/// The start of the first text in a column that is no number, and the chunk that has it.
#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(super) struct Stray {
    chunk: u64,
    length: usize,
    start: [u8; 32],
}

impl Stray {
    pub const NONE: Self = Self { chunk: 0, length: 0, start: [0; 32] };

    /// Says which chunk the next texts are from. They come in order.
    pub fn reach(&mut self, chunk: u64) {
        if self.length == 0 {
            self.chunk = chunk;
        }
    }

    /// Keeps a text unless it has one.
    pub fn offer(&mut self, text: &[u8]) {
        if self.length == 0 {
            self.start.iter_mut().zip(text).for_each(|(to, from)| *to = *from);
            self.length = text.len();
        }
    }

    /// The one that comes first.
    pub fn earlier(self, other: Self) -> Self {
        std::cmp::min_by_key(self, other, |one| (one.length == 0, one.chunk))
    }

    pub fn text(&self) -> Option<Vec<u8>> {
        let whole = self.start.get(..self.length).map(Vec::from);
        (self.length > 0).then(|| whole.unwrap_or_else(|| [&self.start, "…".as_bytes()].concat()))
    }
}

pub(super) fn stray_text(name: &str, text: &[u8]) -> String {
    format!(
        "the column {} is mostly numbers, but {} makes it text; --null TEXT makes that a missing value",
        quoted(name.as_bytes()),
        quoted(text)
    )
}

/// What is wrong with a column whose numbers are all like `1.234`.
pub(super) fn ambiguous_points(name: &str, example: &[u8]) -> String {
    format!(
        "in the column {}, the point of {} could be decimal or set off thousands; give --decimal . for the first, or --decimal , for the second",
        quoted(name.as_bytes()),
        quoted(example),
    )
}

pub(super) fn is_named_for_dates(name: &str) -> bool {
    let name = name.to_lowercase();
    let mut words = name.split(|sign: char| !sign.is_alphabetic());
    words.any(|word| ["date", "datum", "fecha", "dato"].contains(&word))
}

pub(super) fn serial_dates(name: &str) -> String {
    let name = quoted(name.as_bytes());
    format!(
        "the column {name} holds numbers; if they are a spreadsheet's dates, date '1899-12-30' + {name} reads them"
    )
}

/// What is wrong with a column of numbers that neither doubles nor decimals hold.
pub(super) fn no_type_holds(name: &str) -> String {
    format!(
        "the column {} has numbers that a double would round, beside others such as 1e-30 or inf that no decimal holds; {} rounds them, and {} keeps their text",
        quoted(name.as_bytes()),
        types_flag(name, "float64"),
        types_flag(name, "text"),
    )
}
