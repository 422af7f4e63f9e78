//! Lists within a cell: their grammar, written once as [`step`], and the text of their items.
//! `operators/kernels/project/items.cuh` must agree.

use std::ops::Range;
use std::sync::LazyLock;

use column::text::append;
use fsm::{Machine, Step};

use crate::layout::*;

/// Where a quote opens a string.
const START: u8 = 0;
const PLAIN: u8 = 1;
const DOUBLE_QUOTED: u8 = 2;
const SINGLE_QUOTED: u8 = 3;
/// A backslash leads from each of the last three states to the one this much higher.
const ESCAPE: u8 = 3;

const fn step(state: u8, byte: u8) -> Step {
    let (next, label) = match (state, byte) {
        (4.., _) => (state - ESCAPE, 0),
        (_, b'\\') => (if state == START { PLAIN } else { state } + ESCAPE, 0),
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

/// For 16 bytes, a bit for each bracket or comma, and one for each quote or backslash.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn find_signs(bytes: [u8; 16]) -> (u32, u32) {
    use std::arch::x86_64::*;
    // SAFETY: every x86-64 CPU has these instructions.
    unsafe {
        let bytes = bytemuck::cast(bytes);
        let all = |byte: u8| _mm_set1_epi8(byte as i8);
        let equal =
            |ignored: u8, byte: u8| _mm_cmpeq_epi8(_mm_or_si128(bytes, all(ignored)), all(byte));
        let bits = |a, b, c| _mm_movemask_epi8(_mm_or_si128(_mm_or_si128(a, b), c)) as u32;
        let braces = _mm_or_si128(equal(32, b'{'), equal(32, b'}'));
        (
            bits(braces, equal(1, b')'), equal(0, b',')),
            bits(equal(0, b'"'), equal(0, b'\''), equal(0, b'\\')),
        )
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn find_signs(bytes: [u8; 16]) -> (u32, u32) {
    let bits = |test: fn(Step) -> bool| {
        bytes.iter().rfold(0, |bits, &byte| bits << 1 | u32::from(test(step(START, byte))))
    };
    (bits(|step| step.label != 0), bits(|step| step.next > PLAIN))
}

/// Lists the stretches between the commas at the top level. Blank text has none. If brackets and
/// quotes are balanced, it says whether the text is plain: free of quotes and backslashes.
#[inline(always)]
pub(crate) fn split(text: &[u8], items: &mut Vec<Range<u32>>) -> Option<bool> {
    const LABELS: [u8; 256] = {
        let mut labels = [0; 256];
        let mut byte = 0;
        while byte < 256 {
            labels[byte] = step(START, byte as u8).label;
            byte += 1;
        }
        labels
    };
    items.clear();
    // A depth below zero wraps, and so is too deep as well.
    let mut depth = 0u32;
    let mut deepest = 0;
    let mut start = 0;
    let mut state = None;
    let mut mark = |at: usize, label: u8| {
        let label = u32::from(label);
        if (label == LIST_COMMA) & (depth == 0) {
            items.push(std::mem::replace(&mut start, at as u32 + 1)..at as u32);
        }
        depth = (depth.wrapping_add(u32::from(label == LIST_OPEN)))
            .wrapping_sub(u32::from(label == LIST_CLOSE));
        deepest = deepest.max(depth);
    };
    // Until a quote or a backslash comes, the state does not matter to the marks.
    let mut after_mark = 0;
    for done in (0..text.len()).step_by(16) {
        let (bytes, seen) = match (text[done..].first_chunk(), text.last_chunk()) {
            (Some(whole), _) => (*whole, 0),
            (None, Some(last)) => (*last, done + 16 - text.len()),
            (None, None) => (std::array::from_fn(|at| text.get(at).copied().unwrap_or(0)), 0),
        };
        let (marks, quotes) = find_signs(bytes);
        if quotes != 0 {
            state = Some(
                MACHINE.run(START, &text[after_mark..], |at, label| mark(after_mark + at, label)),
            );
            break;
        }
        let mut marks = marks >> seen;
        while marks != 0 {
            let at = done + marks.trailing_zeros() as usize;
            mark(at, LABELS[usize::from(text[at])]);
            after_mark = at + 1;
            marks = marks & (marks - 1);
        }
    }
    if start > 0 || !text.trim_ascii().is_empty() {
        items.push(start..text.len() as u32);
    }
    (depth == 0 && deepest < MOST_LIST_DEPTH && state <= Some(PLAIN)).then_some(state.is_none())
}

/// Whether an item, without the spaces around it, is missing.
#[inline(always)]
pub(crate) fn is_null(written: &[u8]) -> bool {
    matches!(written, b"null" | b"NULL")
}

/// Appends the text of the item at `range`, which may be known to be `plain`. A string loses its quotes and escapes, `null` is missing, and a nested
/// list stays as it is.
#[inline(always)]
pub(crate) fn write_item(text: &[u8], range: &Range<u32>, plain: bool, out: &mut Vec<u8>) {
    let from_start = text[range.start as usize..range.end as usize].trim_ascii_start();
    let item = from_start.trim_ascii_end();
    match item {
        _ if is_null(item) => {}
        _ if plain => append(out, text, range.end as usize - from_start.len(), item.len()),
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
