//! Strings of bits, with the highest bit of each byte first.

/// Reads bits. Past the end there are zeros, so a caller need only ask now and then if it overran.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    bytes: &'a [u8],
    pub position: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], position: usize) -> Self {
        Self { bytes, position }
    }

    /// The next 57 bits or more, at the top of a word.
    #[inline(always)]
    pub fn peek(&self) -> u64 {
        let at = self.position / 8;
        let word = match self.bytes.get(at..at + 8) {
            Some(bytes) => bytes.try_into().expect("eight bytes"),
            None => padded(self.bytes.get(at..).unwrap_or_default()),
        };
        u64::from_be_bytes(word) << (self.position % 8)
    }

    /// Takes 1 to 57 bits.
    #[inline]
    pub fn take(&mut self, count: u32) -> u64 {
        let bits = self.peek() >> (64 - count);
        self.position += count as usize;
        bits
    }

    pub fn overran(&self) -> bool {
        self.position > 8 * self.bytes.len()
    }
}

#[cold]
fn padded(bytes: &[u8]) -> [u8; 8] {
    std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))
}

/// A growing string of bits.
#[derive(Default)]
pub struct Bits {
    /// The whole bytes.
    pub bytes: Vec<u8>,
    /// The lowest `loose` bits of this word come after them.
    word: u64,
    loose: u32,
}

impl Bits {
    /// Appends 1 to 56 bits. `value` has no others.
    #[inline(always)]
    pub fn put(&mut self, value: u64, count: u32) {
        self.word = self.word << count | value;
        self.loose += count;
        let whole = self.bytes.len() + self.loose as usize / 8;
        self.bytes.extend_from_slice(&(self.word << (64 - self.loose)).to_be_bytes());
        self.bytes.truncate(whole);
        self.loose %= 8;
    }

    /// Appends the first `count` bits of `bytes`.
    pub fn append(&mut self, bytes: &[u8], count: usize) {
        let words = &bytes.as_chunks().0[..count / 64];
        let loose = self.loose;
        let start = self.bytes.len();
        self.bytes.resize(start + 8 * words.len(), 0);
        for (out, &word) in self.bytes[start..].as_chunks_mut().0.iter_mut().zip(words) {
            let word = u64::from_be_bytes(word);
            *out = (self.word << 1 << (63 - loose) | word >> loose).to_be_bytes();
            self.word = word;
        }
        let mut reader = Reader::new(bytes, 64 * words.len());
        while reader.position < count {
            let step = (count - reader.position).min(56) as u32;
            self.put(reader.take(step), step);
        }
    }

    /// Fills the last byte with zeros, and gives how many bits there were before.
    pub fn pad(&mut self) -> usize {
        let count = 8 * self.bytes.len() + self.loose as usize;
        if self.loose > 0 {
            self.put(0, 8 - self.loose);
        }
        count
    }
}
