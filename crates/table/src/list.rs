//! Lists within a cell: their grammar, written once as [`step`], and the text of their items.
//! `crates/convert/kernels/items.cuh` must agree.

use std::ops::Range;
use std::sync::LazyLock;

use fsm::{Machine, Step};

use crate::layout::*;

/// Where a quote opens a string.
const START: u8 = 0;
const PLAIN: u8 = 1;
const DOUBLE_QUOTED: u8 = 2;
const SINGLE_QUOTED: u8 = 3;
/// A backslash leads from each of the last three states to the one this much higher.
const ESCAPE: u8 = 3;

fn step(state: u8, byte: u8) -> Step {
    let (next, label) = match (state, byte) {
        (4.., _) => (state - ESCAPE, 0),
        (_, b'\\') => (state.max(PLAIN) + ESCAPE, 0),
        (DOUBLE_QUOTED, b'"') | (SINGLE_QUOTED, b'\'') => (START, 0),
        (DOUBLE_QUOTED | SINGLE_QUOTED, _) => (state, 0),
        (_, b'[' | b'{' | b'(') => (START, LIST_OPEN),
        (_, b']' | b'}' | b')') => (START, LIST_CLOSE),
        (_, b',') => (START, LIST_COMMA),
        (START, b'"') => (DOUBLE_QUOTED, 0),
        (START, b'\'') => (SINGLE_QUOTED, 0),
        (_, b':') => (START, 0),
        (_, b' ' | b'\t' | b'\n' | b'\r') => (state, 0),
        (_, _) => (PLAIN, 0),
    };
    Step { next, label: label as u8 }
}

/// The grammar's machine.
pub(crate) static MACHINE: LazyLock<Machine> =
    LazyLock::new(|| Machine::new(SINGLE_QUOTED + ESCAPE + 1, step));

/// What is between the brackets, if the text starts and ends with a pair.
#[inline(always)]
pub(crate) fn inside(text: &[u8]) -> Option<&[u8]> {
    match text {
        [b'[', inner @ .., b']'] | [b'{', inner @ .., b'}'] | [b'(', inner @ .., b')'] => {
            Some(inner)
        }
        _ => None,
    }
}

/// A bit for each of 32 bytes that `test` takes.
#[inline(always)]
fn bits_of(bytes: &[u8; 32], test: impl Fn(u8) -> bool) -> u32 {
    let mut bits = 0;
    for (at, &byte) in bytes.iter().enumerate() {
        bits |= u32::from(test(byte)) << at;
    }
    bits
}

/// Lists the stretches between the commas at the top level, and says whether brackets and quotes
/// are balanced. Blank text has none.
#[inline(always)]
pub(crate) fn split(text: &[u8], items: &mut Vec<Range<u32>>) -> bool {
    items.clear();
    let (mut depth, mut start, mut balanced, mut state) = (0u32, 0, true, START);
    let mut mark = |at: usize, label: u8| match u32::from(label) {
        LIST_OPEN => (depth, balanced) = (depth + 1, balanced && depth + 1 < MOST_LIST_DEPTH),
        LIST_CLOSE => (depth, balanced) = (depth.saturating_sub(1), balanced && depth > 0),
        _ if depth == 0 => items.push(std::mem::replace(&mut start, at as u32 + 1)..at as u32),
        _ => {}
    };
    // Until a quote or a backslash comes, the state does not matter to the marks.
    let (mut done, mut after_mark) = (0, 0);
    for piece in text.chunks(32) {
        let mut bytes = [0; 32];
        match piece.first_chunk() {
            Some(whole) => bytes = *whole,
            None => bytes[..piece.len()].copy_from_slice(piece),
        }
        if bits_of(&bytes, |byte| (byte == b'"') | (byte == b'\'') | (byte == b'\\')) != 0 {
            state =
                MACHINE.run(START, &text[after_mark..], |at, label| mark(after_mark + at, label));
            break;
        }
        let mut marks = bits_of(&bytes, |byte| {
            (byte | 32 == b'{') | (byte | 32 == b'}') | (byte | 1 == b')') | (byte == b',')
        });
        while marks != 0 {
            let at = marks.trailing_zeros() as usize;
            mark(done + at, step(START, bytes[at]).label);
            (after_mark, marks) = (done + at + 1, marks & (marks - 1));
        }
        done += 32;
    }
    if start > 0 || !text.trim_ascii().is_empty() {
        items.push(start..text.len() as u32);
    }
    balanced && depth == 0 && state <= PLAIN
}

/// Appends an item's text. A string loses its quotes and escapes, `null` is missing, and a nested
/// list stays as it is.
#[inline(always)]
pub(crate) fn write_item(item: &[u8], out: &mut Vec<u8>) {
    match item {
        b"null" | b"NULL" => {}
        [quote @ (b'"' | b'\''), inner @ .., last] if last == quote => unescape(inner, *quote, out),
        _ if inside(item).is_none() && item.contains(&b'\\') => unescape(item, b'\\', out),
        _ => out.extend_from_slice(item),
    }
}

/// JSON's escapes, an escape before any other sign, and doubled quotes.
fn unescape(mut text: &[u8], quote: u8, out: &mut Vec<u8>) {
    let unit = |text: &[u8]| {
        let digits = text.strip_prefix(b"\\u")?.get(..4).filter(|digits| digits[0] != b'+')?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    while let [byte, rest @ ..] = text {
        let units = text.chunks(6).map_while(unit);
        if let Some(Ok(letter)) = char::decode_utf16(units).next() {
            out.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
            text = &text[6 * letter.len_utf16()..];
            continue;
        }
        let escaped = match (byte, rest.first()) {
            (b'\\', Some(b'n')) => Some(b'\n'),
            (b'\\', Some(b't')) => Some(b'\t'),
            (b'\\', Some(b'r')) => Some(b'\r'),
            (b'\\', Some(b'b')) => Some(8),
            (b'\\', Some(b'f')) => Some(12),
            (b'\\', Some(&next)) if next.is_ascii_punctuation() || next == b' ' => Some(next),
            (_, Some(&next)) if *byte == quote && next == quote => Some(quote),
            _ => None,
        };
        out.push(escaped.unwrap_or(*byte));
        text = &rest[usize::from(escaped.is_some())..];
    }
}
