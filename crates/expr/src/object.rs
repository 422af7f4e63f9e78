//! Objects within a cell, as JSON and Python write them, and the way into those and into lists.

use std::ops::Range;

use crate::list;

/// A member's name, and where its value is in the object's text.
pub struct Member {
    pub name: Vec<u8>,
    pub value: Range<u32>,
}

/// The members of a text, if it is an object. `{1,2}` is a list, as PostgreSQL writes them.
pub fn members(text: &[u8]) -> Option<Vec<Member>> {
    let [b'{', inner @ .., b'}'] = text else { return None };
    let mut pairs = Vec::new();
    list::split(inner, &mut pairs)?;
    let member = |pair: Range<u32>| {
        let written = &inner[pair.start as usize..pair.end as usize];
        let colon = pair.start + end_of_name(written)? as u32;
        let mut name = Vec::new();
        list::write_item(inner, &(pair.start..colon), false, &mut name);
        // The offsets are the whole text's, which has a brace before `inner`.
        Some(Member { name, value: colon + 2..pair.end + 1 })
    };
    pairs.into_iter().map(member).collect()
}

/// Where the colon after a quoted name is.
fn end_of_name(pair: &[u8]) -> Option<usize> {
    let mut at = pair.len() - pair.trim_ascii_start().len();
    let quote = *pair.get(at).filter(|byte| b"\"'".contains(byte))?;
    at += 1;
    while *pair.get(at)? != quote {
        at += if pair[at] == b'\\' { 2 } else { 1 };
    }
    let rest = pair[at + 1..].trim_ascii_start();
    rest.starts_with(b":").then_some(pair.len() - rest.len())
}

/// The text of an object's member of this name, or of a list's item of this number, unless that is
/// missing. The last of a repeated name counts. A string loses its quotes, unless it is wanted `as_written`.
pub(crate) fn reach(text: &[u8], key: &[u8], as_written: bool) -> Option<Vec<u8>> {
    let text = text.trim_ascii();
    let (text, range) = match members(text) {
        Some(members) => (text, members.into_iter().rfind(|member| member.name == key)?.value),
        None => {
            let number: isize = str::from_utf8(key).ok()?.parse().ok()?;
            let inner = list::inside(text)?;
            let mut items = Vec::new();
            list::split(inner, &mut items)?;
            // A negative number counts from the end.
            let place = match number {
                ..0 => items.len().checked_add_signed(number)?,
                _ => number.unsigned_abs().checked_sub(1)?,
            };
            (inner, items.get(place)?.clone())
        }
    };
    let written = text[range.start as usize..range.end as usize].trim_ascii();
    if list::is_null(written) {
        return None;
    }
    if as_written {
        return Some(written.into());
    }
    let mut value = Vec::new();
    list::write_item(text, &range, false, &mut value);
    Some(value)
}
