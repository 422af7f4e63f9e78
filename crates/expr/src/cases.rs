//! The tables by which `kernels/built_texts.cuh` changes the case of a text.

use std::sync::OnceLock;

use crate::layout::*;
use crate::texts;

/// For each of the first [`CASE_CODES`] characters, the one that an operation makes of it. That is 0
/// where only the CPU can tell.
pub(crate) fn table(operation: u32) -> &'static [u16] {
    static TABLES: [OnceLock<Vec<u16>>; 3] = [const { OnceLock::new() }; 3];
    TABLES[(operation - LOWER) as usize].get_or_init(|| {
        let mut spare = Vec::new();
        let entry = |code| changed(operation, char::from_u32(code)?, &mut spare);
        (0..CASE_CODES).map(entry).map(|letter| letter.map_or(0, |own| own as u16)).collect()
    })
}

/// What a letter becomes, if that is always one letter of as many bytes.
fn changed(operation: u32, letter: char, spare: &mut Vec<u8>) -> Option<char> {
    // Its lower case depends on whether it ends a word.
    if (operation, letter) == (LOWER, 'Σ') {
        return None;
    }
    spare.clear();
    texts::change_case(operation, letter.encode_utf8(&mut [0; 4]).as_bytes(), spare);
    let changed: char = str::from_utf8(spare).ok()?.parse().ok()?;
    (changed.len_utf8() == letter.len_utf8()).then_some(changed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_later_character_has_a_case() {
        for letter in (FIRST_CASELESS..=char::MAX.into()).filter_map(char::from_u32) {
            assert!(letter.to_lowercase().eq([letter]) && letter.to_uppercase().eq([letter]));
        }
    }
}
