//! Functions on lists, which are text in brackets. Any other text gives a missing value.

use std::ops::Range;

use column::{Cell, Kind, Number};

use super::{Body, Call, Native, native};
use crate::list;

/// The text between a list's brackets, and where its items lie in that.
fn items_of(text: &[u8]) -> Option<(&[u8], Vec<Range<u32>>)> {
    let inner = list::inside(text.trim_ascii())?;
    let mut items = Vec::new();
    list::split(inner, &mut items)?;
    Some((inner, items))
}

fn length(call: &Call<'_>) -> Option<Number> {
    let (_, items) = items_of(call.texts[0])?;
    Some(Number::integer(items.len() as i64))
}

fn contains(call: &Call<'_>) -> Option<Number> {
    let (inner, items) = items_of(call.texts[0])?;
    let sought = call.texts[1];
    let mut text = Vec::new();
    let is_sought = |item: &Range<u32>| {
        let written = inner[item.start as usize..item.end as usize].trim_ascii();
        // 2.0 is 2, but the string "2.0" is not "2".
        if let (Cell::Number(own), Cell::Number(sought)) =
            (Cell::parse(written), Cell::parse(sought))
        {
            return own.compare(sought).is_eq();
        }
        text.clear();
        list::write_item(inner, item, false, &mut text);
        text == sought && !list::is_null(written)
    };
    Some(Number::truth(items.iter().any(is_sought)))
}

pub const LISTS: &[Native] = &[
    native("list_length", &[Kind::Text], Body::Number(Kind::Integer, length)),
    native("list_contains", &[Kind::Text; 2], Body::Number(Kind::Bool, contains)),
];
