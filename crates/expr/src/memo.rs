//! Remembers what a regular expression made of recent texts. A column of URLs or of browsers' names has each
//! many times, and a look-up takes a fraction of the time of a search.

use foldhash::HashMap;

/// One starts again at this size, so that it stays in a core's cache. All those of a thread have twice that.
const MOST_BYTES: usize = 1 << 20;
/// What an entry takes besides its texts.
const ENTRY_BYTES: usize = 96;
/// Once it has been full to no avail, it passes over so many texts for each that it held.
const REST: usize = 32;

/// One thread's results of one call.
#[derive(Debug, Default)]
pub(crate) struct Memo {
    results: HashMap<Box<[u8]>, Option<Box<[u8]>>>,
    bytes: usize,
    most_bytes: usize,
    hits: usize,
    /// How many more texts it passes over.
    resting: usize,
}

impl Memo {
    /// One of so many that a thread has.
    pub fn new(count: usize) -> Self {
        Self { most_bytes: MOST_BYTES.min(2 * MOST_BYTES / count), ..Self::default() }
    }

    /// Puts a text's result into `out`, which is empty, and has `write` make it if it is not known.
    pub fn write(
        &mut self,
        text: &[u8],
        out: &mut Vec<u8>,
        write: impl FnOnce(&mut Vec<u8>) -> Option<()>,
    ) -> Option<()> {
        if self.resting > 0 {
            self.resting -= 1;
            return write(out);
        }
        if let Some(known) = self.results.get(text) {
            self.hits += 1;
            return known.as_ref().map(|result| out.extend_from_slice(result));
        }
        let outcome = write(out);
        self.results.insert(text.into(), outcome.map(|()| out[..].into()));
        self.bytes += ENTRY_BYTES + text.len() + out.len();
        if self.bytes > self.most_bytes {
            let held = self.results.len();
            let resting = if self.hits < held { REST * held } else { 0 };
            *self = Self { resting, most_bytes: self.most_bytes, ..Self::default() };
        }
        outcome
    }
}
