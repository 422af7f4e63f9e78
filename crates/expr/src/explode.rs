//! Turns a block's rows into rows for the items of their lists, a window at a time, so that a list
//! of any length takes bounded memory.

use std::collections::HashMap;
use std::ops::Range;

use column::{Block, Cause, Cell, Fault, Items, Text, quoted};

use crate::{Evaluator, Explosion, Programs, list, object};

/// A window ends at this many items, or once their rows would take this many bytes.
const WINDOW: (usize, usize) = (512, 256 << 10);

#[derive(Default)]
struct Window {
    rows: Vec<u32>,
    kept: Vec<u32>,
    numbers: Vec<u32>,
    text: Vec<u8>,
    ends: Vec<u32>,
    parts: Vec<Range<u32>>,
    /// The rows whose items do not fit the parts.
    refused: Vec<(usize, Cause)>,
    faults: Vec<(u32, Fault)>,
    bytes: usize,
}

impl Window {
    #[inline(always)]
    fn add(&mut self, explosion: &Explosion, text: &[u8], plain: bool, range: &Range<u32>) {
        let item = text[range.start as usize..range.end as usize].trim_ascii();
        match (explosion.parts, &explosion.separator) {
            (0, Some(_)) => self.text.extend_from_slice(item),
            (0, None) => list::write_item(text, range, plain, &mut self.text),
            _ => {}
        }
        self.ends.push(self.text.len() as u32);
        if explosion.parts == 0 {
            return;
        }
        if let Some(members) = object::members(item) {
            return self.add_members(explosion, item, &members);
        }
        // Braces and a colon without quoted names are neither a list nor an object.
        let inner = list::inside(item).unwrap_or(item);
        let is_object = explosion.is_object || item.starts_with(b"{") && item.contains(&b':');
        let is_list = !is_object;
        let Some(plain) = list::split(inner, &mut self.parts)
            .filter(|_| self.parts.len() == explosion.parts && is_list)
        else {
            if !matches!(item, b"" | b"null" | b"NULL") {
                self.refused.push((self.rows.len(), Cause::Parts(item.into(), explosion.parts)));
            }
            return self.ends.extend(std::iter::repeat_n(self.text.len() as u32, explosion.parts));
        };
        // With the rest of the list after them, short parts are copied as whole vectors.
        let onward = &text[inner.as_ptr().addr() - text.as_ptr().addr()..];
        for part in &self.parts {
            list::write_item(onward, part, plain, &mut self.text);
            self.ends.push(self.text.len() as u32);
        }
    }

    fn add_members(&mut self, explosion: &Explosion, text: &[u8], members: &[object::Member]) {
        let mut by_name = HashMap::new();
        for member in members {
            by_name.insert(&member.name[..], &member.value);
        }
        for name in &explosion.names {
            if let Some(value) = by_name.remove(name.as_bytes()) {
                list::write_item(text, value, false, &mut self.text);
            }
            self.ends.push(self.text.len() as u32);
        }
        if explosion.is_exhaustive
            && let Some(name) = by_name.into_keys().min()
        {
            let cause = format!(
                "the object has the member {}, which those of the first rows lack; --into names the members to keep",
                quoted(name)
            );
            self.refused.push((self.rows.len(), Cause::Refused(cause)));
        }
    }

    fn clear(&mut self) {
        for list in [&mut self.rows, &mut self.numbers, &mut self.ends] {
            list.clear();
        }
        self.ends.push(0);
        self.text.clear();
        self.faults.clear();
        self.bytes = 0;
    }

    fn flush(
        &mut self,
        records: &Block<'_>,
        explosion: &Explosion,
        visit: &mut dyn FnMut(&mut Block<'_>) -> bool,
    ) -> bool {
        let text = Text::pad(&mut self.text);
        let slot = explosion.slot;
        let items = Items {
            slot,
            text,
            ends: &self.ends,
            cells: 1 + explosion.parts,
            numbers: &self.numbers,
        };
        let mut block = records.with_items(items, &mut self.rows, &mut self.kept, &mut self.faults);
        for (row, cause) in self.refused.drain(..) {
            block.report(row, slot, |_| cause);
        }
        let go_on = visit(&mut block);
        self.clear();
        go_on
    }
}

/// The memory of an explosion.
#[derive(Default)]
pub(super) struct Exploder {
    evaluator: Evaluator,
    items: Vec<Range<u32>>,
    window: Window,
}

/// Lists the items of a cell, and gives the text that they lie in and whether that is known to be
/// plain, unless it is no list.
#[inline(always)]
fn split<'a>(
    cell: &'a [u8],
    separator: Option<&[u8]>,
    items: &mut Vec<Range<u32>>,
) -> Option<(&'a [u8], bool)> {
    let text = cell.trim_ascii();
    items.clear();
    match (separator, list::inside(text)) {
        _ if text.is_empty() => Some((text, true)),
        (Some(separator), _) => {
            let mut start = 0;
            for end in memchr::memmem::find_iter(cell, separator).chain([cell.len()]) {
                items.push(std::mem::replace(&mut start, end + separator.len()) as u32..end as u32);
            }
            Some((cell, false))
        }
        (None, Some(inner)) => list::split(inner, items).map(|plain| (inner, plain)),
        (None, None) => (Cell::parse(text) == Cell::Word).then_some((text, true)),
    }
}

/// The same for a cell that is its own only item, unless it is missing.
fn whole<'a>(cell: &'a [u8], items: &mut Vec<Range<u32>>) -> (&'a [u8], bool) {
    let text = if Cell::parse(cell) == Cell::Word { &[] } else { cell };
    items.clear();
    items.push(0..text.len() as u32);
    (text, false)
}

impl Exploder {
    /// Visits the items of a block's good rows, and says whether `visit` wants more. Unless bad
    /// rows are skipped, it stops at the first.
    #[inline(always)]
    pub fn run(
        &mut self,
        records: &mut Block<'_>,
        programs: &Programs,
        explosion: &Explosion,
        skip_bad: bool,
        visit: &mut dyn FnMut(&mut Block<'_>) -> bool,
    ) -> bool {
        let Self { evaluator, items, window } = self;
        evaluator.seen.resize(programs.columns.len(), 0);
        records.report_bad(evaluator.run(programs, explosion.list, records));
        if records.drop_bad_rows(skip_bad) {
            evaluator.run(programs, explosion.list, records);
        }
        window.clear();
        for (row, cell) in evaluator.texts().map(Option::unwrap_or_default).enumerate() {
            let text = match explosion.is_object {
                true => Some(whole(cell, items)),
                false => split(cell, explosion.separator.as_deref(), items),
            };
            let Some((text, plain)) = text else {
                records.report(row, explosion.slot, |_| Cause::NotList(cell.into()));
                if skip_bad { continue } else { break }
            };
            let rank = records.rank(row);
            let others = records.bytes_besides(row, explosion.slot);
            // The list itself may be a column of each row, too.
            let row_bytes = others + if explosion.repeated { cell.len() } else { 0 };
            let empty = (items.is_empty() && explosion.keep_empty).then_some((0, &(0..0)));
            for (number, range) in (1..).zip(items.iter()).chain(empty) {
                window.add(explosion, text, plain, range);
                window.rows.push(rank);
                window.numbers.push(number);
                window.bytes += row_bytes;
                let full = window.rows.len() >= WINDOW.0 || window.bytes >= WINDOW.1;
                if full && !window.flush(records, explosion, visit) {
                    return false;
                }
            }
        }
        window.flush(records, explosion, visit)
    }
}
