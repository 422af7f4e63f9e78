//! Chosen records as a text of their own.

use column::Text;

/// Copies of records, a line each.
pub struct Excerpt {
    padded: Vec<u8>,
    starts: Vec<usize>,
}

impl Excerpt {
    /// Copies records that lack their line ends.
    pub fn new(records: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut padded = Vec::new();
        let mut starts = Vec::new();
        for record in records {
            starts.push(padded.len());
            padded.extend_from_slice(record.as_ref());
            padded.push(b'\n');
        }
        Text::pad(&mut padded);
        Self { padded, starts }
    }

    /// All of them.
    pub fn text(&self) -> Text<'_> {
        Text::new(&self.padded, self.padded.len() - Text::PADDING)
    }

    /// Which record holds an offset of the text, and how far into it that is.
    pub fn locate(&self, offset: usize) -> (usize, usize) {
        let index = self.starts.partition_point(|&start| start <= offset) - 1;
        (index, offset - self.starts[index])
    }
}
