//! What the user is told where a file may not mean what it is read as.

use crate::{Cell, quoted};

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

/// Whether a header looks like a row of data. Years and counts are common as names.
pub(super) fn is_data(header: &[String]) -> bool {
    let is_number = |name: &&String| matches!(Cell::parse(name.as_bytes()), Cell::Number(number) if number.is_present());
    let numbers = Vec::from_iter(header.iter().filter(is_number));
    let whole: Option<Vec<u32>> = numbers.iter().map(|name| name.parse().ok()).collect();
    let are_names = whole.is_some_and(|whole| {
        whole.iter().all(|number| (1800..2200).contains(number))
            || whole[0] <= 1 && whole.iter().copied().eq((whole[0]..).take(whole.len()))
    });
    2 * numbers.len() >= header.len() && !are_names
}
