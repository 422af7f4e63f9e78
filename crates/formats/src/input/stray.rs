//! The cell that a notice shows where text stands among numbers.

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
