//! Turns a block's rows into rows for the items of their lists, a window at a time, so that a list
//! of any length takes bounded memory.

use std::ops::Range;

use column::{Block, Cause, Cell, Fault, Items, Text};

use crate::{Evaluator, Explosion, Programs, list};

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
    /// The rows whose items have the wrong count of their own, each with its text.
    uneven: Vec<(usize, Vec<u8>)>,
    faults: Vec<(u32, Fault)>,
    bytes: usize,
}

impl Window {
    #[inline(always)]
    fn add(&mut self, explosion: &Explosion, (text, plain): (&[u8], bool), range: &Range<u32>) {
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
        // An object's members have names and no order.
        let (inner, is_object) =
            (list::inside(item).unwrap_or(item), item.starts_with(b"{") && item.contains(&b':'));
        let Some(plain) = list::split(inner, &mut self.parts)
            .filter(|_| self.parts.len() == explosion.parts && !is_object)
        else {
            if !matches!(item, b"" | b"null" | b"NULL") {
                self.uneven.push((self.rows.len(), item.into()));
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
        let (text, slot) = (Text::pad(&mut self.text), explosion.slot);
        let items = Items {
            slot,
            text,
            ends: &self.ends,
            cells: 1 + explosion.parts,
            numbers: &self.numbers,
        };
        let mut block =
            records.with_items(items, (&mut self.rows, &mut self.kept), &mut self.faults);
        for (row, item) in self.uneven.drain(..) {
            block.report(row, slot, |_| Cause::Parts(item, explosion.parts));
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

impl Exploder {
    /// Visits the items of a block's good rows, and says whether `visit` wants more. Unless bad
    /// rows are skipped, it stops at the first.
    #[inline(always)]
    pub fn run(
        &mut self,
        records: &mut Block<'_>,
        (programs, explosion): (&Programs, &Explosion),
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
            let Some(text) = split(cell, explosion.separator.as_deref(), items) else {
                records.report(row, explosion.slot, |_| Cause::NotList(cell.into()));
                if skip_bad { continue } else { break }
            };
            let (rank, others) = (records.rank(row), records.bytes_besides(row, explosion.slot));
            // The list itself may be a column of each row, too.
            let row_bytes = others + if explosion.repeated { cell.len() } else { 0 };
            let empty = (items.is_empty() && explosion.keep_empty).then_some((0, &(0..0)));
            for (number, range) in (1..).zip(items.iter()).chain(empty) {
                window.add(explosion, text, range);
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
