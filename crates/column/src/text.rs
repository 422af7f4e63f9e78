//! Bytes that can be read in whole words and vectors, even at their end.

/// Text followed by at least [`Text::PADDING`] bytes of arbitrary contents.
#[derive(Debug, Clone, Copy)]
pub struct Text<'a> {
    padded: &'a [u8],
}

impl<'a> Text<'a> {
    /// How many bytes follow the text.
    pub const PADDING: usize = 64;

    /// The first `len` bytes of `buffer`.
    pub fn new(buffer: &'a [u8], len: usize) -> Self {
        Self { padded: &buffer[..len + Self::PADDING] }
    }

    /// Pads `bytes`, and gives what they were.
    pub fn pad(bytes: &'a mut Vec<u8>) -> Self {
        bytes.resize(bytes.len() + Self::PADDING, 0);
        Self { padded: bytes }
    }

    /// The text itself.
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.padded[..self.padded.len() - Self::PADDING]
    }

    #[inline(always)]
    pub fn padded(self) -> &'a [u8] {
        self.padded
    }

    /// The `N` bytes from `start`, which is in the text or at its end.
    #[inline(always)]
    pub fn window<const N: usize>(self, start: usize) -> &'a [u8; N] {
        self.padded[start..].first_chunk().expect("a window within the padding")
    }

    /// As [`Text::window`], without the check.
    ///
    /// # Safety
    /// `start` is at most the length of the text.
    #[inline(always)]
    pub unsafe fn window_unchecked<const N: usize>(self, start: usize) -> [u8; N] {
        const { assert!(N <= Self::PADDING) };
        debug_assert!(start <= self.bytes().len());
        // SAFETY: the padding holds `N` bytes past any such start.
        unsafe { self.padded.as_ptr().add(start).cast::<[u8; N]>().read() }
    }
}

/// How many bytes are copied at once, whatever the length of a short text.
pub const WINDOW: usize = 32;

/// Appends a stretch of `bytes`. A short one is copied as one vector, with no call.
#[inline(always)]
pub fn append(out: &mut Vec<u8>, bytes: &[u8], start: usize, length: usize) {
    match bytes[start..].first_chunk::<WINDOW>() {
        Some(window) if length <= window.len() => {
            let end = out.len() + length;
            out.extend_from_slice(window);
            out.truncate(end);
        }
        _ => out.extend_from_slice(&bytes[start..][..length]),
    }
}

/// How many lines end in `text`: at a line feed, or at a carriage return that none follows.
pub fn count_lines(text: &[u8]) -> u64 {
    let lone = memchr::memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', text).count() + lone.count()) as u64
}

/// `text` without the line ends at its end.
pub fn trim_line_ends(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|byte| !matches!(byte, b'\n' | b'\r')).map_or(0, |at| at + 1)]
}
