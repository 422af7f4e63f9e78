//! The functions on text. They count characters, not bytes. `kernels/texts.cuh` and
//! `kernels/built_texts.cuh` must agree.

use std::ops::Range;

use column::{Error, Kind, quoted};

use crate::layout::*;

fn is_continuation(byte: u8) -> bool {
    byte >> 6 == 2
}

/// The offset of the character after the one at `at`.
fn next_character(text: &[u8], at: usize) -> usize {
    at + 1 + text[at + 1..].iter().take_while(|&&byte| is_continuation(byte)).count()
}

/// How many characters it has.
pub fn length(text: &[u8]) -> i64 {
    text.iter().filter(|&&byte| !is_continuation(byte)).count() as i64
}

/// The bytes of `count` characters from `start`, which counts from 1, or from the end if negative.
pub fn substring(text: &[u8], start: i64, count: i64) -> Range<usize> {
    let first = if start < 0 { length(text) + start } else { start - 1 };
    let offset = |characters: i64| {
        let mut offsets = std::iter::successors(Some(0), |&at| {
            (at < text.len()).then(|| next_character(text, at))
        });
        offsets.nth(characters.max(0) as usize).unwrap_or(text.len())
    };
    offset(first)..offset(first.saturating_add(count.max(0)))
}

/// Whether it has another text at a place: anywhere, at its start or at its end.
pub(crate) fn has_part(text: &[u8], part: &[u8], place: u32) -> bool {
    match place {
        AT_START => text.starts_with(part),
        AT_END => text.ends_with(part),
        _ => memchr::memmem::find(text, part).is_some(),
    }
}

/// Whether it matches a pattern in which `%` is any text and `_` any character.
pub fn like(text: &[u8], pattern: &[u8]) -> bool {
    // Only the last `%` ever needs to take more.
    let mut at = 0;
    let mut next = 0;
    let mut retry = None;
    while at < text.len() {
        (at, next) = match (pattern.get(next), retry) {
            (Some(b'%'), _) if next + 1 == pattern.len() => return true,
            (Some(b'%'), _) => *retry.insert((at, next + 1)),
            (Some(b'_'), _) => (next_character(text, at), next + 1),
            (Some(&byte), _) if byte == text[at] => (at + 1, next + 1),
            (_, Some((from, after))) => {
                let mut from = next_character(text, from);
                // The `%` takes all that comes before the next place where the rest could match.
                if pattern[after] != b'_' {
                    let Some(skipped) = memchr::memchr(pattern[after], &text[from..]) else {
                        return false;
                    };
                    from += skipped;
                }
                *retry.insert((from, after))
            }
            (_, None) => return false,
        };
    }
    pattern[next..].iter().all(|&byte| byte == b'%')
}

/// The value of text where a bool is asked for. That takes more words than make a column of bools.
pub fn to_bool(text: &[u8]) -> Option<bool> {
    let word = column::notation::trim(text);
    let is_any =
        |words: [&str; 5]| words.iter().any(|own| word.eq_ignore_ascii_case(own.as_bytes()));
    if is_any(["true", "t", "yes", "y", "1"]) {
        Some(true)
    } else if is_any(["false", "f", "no", "n", "0"]) {
        Some(false)
    } else {
        None
    }
}

/// The error for a constant that is not of a type.
pub(super) fn refuse_constant(text: &[u8], kind: Kind) -> Error {
    Error::Usage(format!("the constant {} is not {}", quoted(text), kind.noun()))
}

/// The letter that stands for all cases of this one, wherever in a word it is. So `Σ`, `σ` and the
/// final `ς` are one, and a text keeps its count of characters.
fn fold_case(letter: char) -> char {
    let mut upper = letter.to_uppercase();
    let upper = if upper.len() == 1 { upper.next() } else { None };
    upper.unwrap_or(letter).to_lowercase().next().unwrap_or(letter)
}

/// Appends a text in another case. What is not UTF-8 stays as it is, to be refused where it is used.
#[inline]
pub(crate) fn change_case(operation: u32, text: &[u8], out: &mut Vec<u8>) {
    if text.is_ascii() {
        return match operation {
            UPPER => out.extend(text.iter().map(u8::to_ascii_uppercase)),
            _ => out.extend(text.iter().map(u8::to_ascii_lowercase)),
        };
    }
    let Ok(text) = str::from_utf8(text) else { return out.extend_from_slice(text) };
    let changed = match operation {
        LOWER => text.to_lowercase(),
        UPPER => text.to_uppercase(),
        _ => text.chars().map(fold_case).collect(),
    };
    out.extend_from_slice(changed.as_bytes());
}

/// Appends the result of an operation that builds new text.
pub fn build(operation: u32, operands: &[&[u8]], out: &mut Vec<u8>) {
    match (operation, operands) {
        (LOWER..=FOLD_CASE, [text]) => change_case(operation, text, out),
        (TRIM, [text]) => out.extend_from_slice(column::notation::trim(text)),
        (REPLACE, [text, old, new]) => {
            let mut done = 0;
            for at in memchr::memmem::find_iter(text, old).take_while(|_| !old.is_empty()) {
                out.extend_from_slice(&text[done..at]);
                out.extend_from_slice(new);
                done = at + old.len();
            }
            out.extend_from_slice(&text[done..]);
        }
        _ => operands.iter().for_each(|text| out.extend_from_slice(text)),
    }
}
