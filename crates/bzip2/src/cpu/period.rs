//! Finds where bytes repeat themselves.

use memchr::memmem;

/// Bytes with fewer copies of a period do not count as periodic.
const LEAST_COPIES: usize = 8;
/// A start of this length seldom comes again by chance.
const SOUGHT_FIRST: usize = 32;

pub fn common_prefix(left: &[u8], right: &[u8]) -> usize {
    let words = left.as_chunks::<8>().0.iter().zip(right.as_chunks::<8>().0);
    let at = 8 * words.take_while(|(a, b)| a == b).count();
    at + left[at..].iter().zip(&right[at..]).take_while(|(a, b)| a == b).count()
}

/// The least period of bytes that are many copies of it, of which the last may be cut short.
pub fn short_period(bytes: &[u8]) -> Option<usize> {
    let longest = bytes.len() / LEAST_COPIES;
    let mut shift = 0;
    let mut sought = SOUGHT_FIRST.min(longest);
    while shift < longest {
        shift += 1 + memmem::find(&bytes[shift + 1..longest + sought], &bytes[..sought])?;
        let same = common_prefix(bytes, &bytes[shift..]);
        if shift + same == bytes.len() {
            return Some(shift);
        }
        // A shift that holds so long and then fails rules out all periods (Fine and Wilf).
        if same >= longest {
            break;
        }
        sought = (2 * same).min(longest);
    }
    None
}
