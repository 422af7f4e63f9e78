//! Finds the group of each row of a block in one thread's table.
//!
//! Most rows have a short key that is in its first slot, which takes no branch to see. The rest
//! have their keys built and their slots fetched together, and are then looked up one by one.

use column::{Block, Cause, CellBuffer, Cells, Number};
use expr::Evaluator;
use expr::layout::KIND_BAD;

use crate::aggregate::key;
use crate::aggregate::local::LocalTable;
use crate::aggregate::plan::Plan;

/// How many words of a cell are copied at once, whatever its length.
const WINDOW_WORDS: usize = 4;

/// A key that was built: where it ends among the others, and its hash.
#[derive(Clone, Copy, Default)]
struct Built {
    end: usize,
    hash: u64,
}

/// The memory of the search.
#[derive(Default)]
pub struct Lookup {
    cells: Vec<CellBuffer>,
    /// The rows that take the long way, in order.
    missed: Vec<u32>,
    built: Vec<Built>,
    words: Vec<u64>,
}

impl Lookup {
    /// Writes to the table's `starts` the first word of each row's entry, or 0 if its key is bad.
    /// Cells that a key's program refuses go to `bad`.
    #[inline(always)]
    pub fn find_groups(
        &mut self,
        plan: &Plan,
        block: &mut Block<'_>,
        table: &mut LocalTable,
        evaluator: &mut Evaluator,
        bad: &mut Vec<(usize, Number)>,
    ) {
        let Self { cells, missed, built, words } = self;
        let searched = table.is_searched();
        let LocalTable { groups, starts, rows, .. } = table;
        *rows += block.len();
        let columns = key_cells(plan, block, evaluator, cells, bad);
        starts.resize(block.len(), 0);
        match columns[..] {
            [] => groups.probe(std::iter::repeat([0, 0]), starts),
            [only] if searched => {
                let keys = only.windows().zip(only.lengths());
                groups.probe(keys.map(|(window, &length)| key::of_one(window, length)), starts);
            }
            [left, right] if searched => {
                let lengths = left.lengths().iter().zip(right.lengths());
                let cells = left.windows().zip(right.windows()).zip(lengths);
                groups.probe(cells.map(|((a, b), (&m, &n))| key::of_two([a, b], [m, n])), starts);
            }
            _ => starts.fill(0),
        }

        // The probe took each empty text for a missing one.
        for &row in columns.iter().flat_map(|cells| cells.empty_texts()) {
            starts[row as usize] = 0;
        }
        list_zeros(starts, missed);

        words.clear();
        built.resize(missed.len(), Built::default());
        for (built, &row) in built.iter_mut().zip(&*missed) {
            build_key(&columns, row as usize, words);
            built.end = words.len();
        }

        let mut start = 0;
        for built in built.iter_mut() {
            built.hash = plan.hasher.words(&words[start..built.end]);
            if searched {
                groups.prefetch_slot(built.hash);
            }
            start = built.end;
        }

        let mut start = 0;
        for (&Built { end, hash }, &row) in built.iter().zip(&*missed) {
            let row = row as usize;
            let key = &words[start..end];
            let group = match if searched { groups.find(hash, key) } else { None } {
                Some(group) => group,
                None => match first_not_utf8(&columns, row, key) {
                    None if searched => groups.insert(hash, key),
                    None => groups.append(hash, key),
                    Some(column) => {
                        block.report(
                            row,
                            plan.programs.first_slot(plan.keys[column]),
                            Cause::NotUtf8,
                        );
                        0
                    }
                },
            };
            starts[row] = group * plan.stride as u32;
            start = end;
        }
    }
}

/// The texts of each key. Cells that a key's program refuses go to `bad`.
#[inline(always)]
pub fn key_cells<'a, 'block: 'a>(
    plan: &Plan,
    block: &Block<'block>,
    evaluator: &mut Evaluator,
    buffers: &'a mut Vec<CellBuffer>,
    bad: &mut Vec<(usize, Number)>,
) -> Vec<Cells<'a>> {
    buffers.resize_with(plan.keys.len(), CellBuffer::default);
    let mut columns = Vec::with_capacity(plan.keys.len());
    for (&key, buffer) in plan.keys.iter().zip(buffers) {
        columns.push(match plan.programs.plain_slot(key) {
            Some(slot) => block.cells(slot, buffer),
            None => {
                let values = evaluator.run(&plan.programs, key, block).iter().copied().enumerate();
                bad.extend(values.filter(|(_, value)| value.kind == KIND_BAD));
                buffer.hold(evaluator.texts())
            }
        });
    }
    columns
}

/// Lists the places of the values that are zero. As a rule they are few, so it tests 64 at a time.
#[inline(always)]
fn list_zeros(values: &[u32], places: &mut Vec<u32>) {
    places.clear();
    let (chunks, rest) = values.as_chunks::<64>();
    for (first, chunk) in (0..).step_by(64).zip(chunks) {
        let mut zeros = column::bits_of_flags(chunk.map(|value| u8::from(value == 0)));
        while zeros != 0 {
            places.push(first + zeros.trailing_zeros());
            zeros &= zeros - 1;
        }
    }
    for (place, &value) in (64 * chunks.len() as u32..).zip(rest) {
        if value == 0 {
            places.push(place);
        }
    }
}

/// Adds the words of one cell to a key.
#[inline(always)]
pub fn push_cell(cells: &Cells<'_>, row: usize, words: &mut Vec<u64>) {
    let length = cells.lengths()[row];
    if length == 0 && cells.empty_texts().binary_search(&(row as u32)).is_ok() {
        return words.push(key::EMPTY_TEXT);
    }
    let whole_words = length as usize / 8;
    let last = u64::from_le_bytes(*cells.window(row, 8 * whole_words));
    words.reserve(whole_words + WINDOW_WORDS);
    // SAFETY: the last window starts at the cell's last word or before it, so there is room for all.
    unsafe {
        let out = words.as_mut_ptr().add(words.len());
        let mut copied = 0;
        while copied == 0 || copied < whole_words {
            let window: &[u8; 8 * WINDOW_WORDS] = cells.window(row, 8 * copied);
            out.add(copied).cast::<[u8; 8 * WINDOW_WORDS]>().write(*window);
            copied += WINDOW_WORDS;
        }
        out.add(whole_words).write(key::last_word(last, length % 8));
        words.set_len(words.len() + whole_words + 1);
    }
}

/// Appends a row's key, which has at least two words.
#[inline(always)]
pub fn build_key(columns: &[Cells<'_>], row: usize, words: &mut Vec<u64>) {
    let start = words.len();
    for cells in columns {
        push_cell(cells, row, words);
    }
    while words.len() < start + 2 {
        words.push(0);
    }
}

/// The first of a row's cells that is not UTF-8, given its key.
#[inline(always)]
pub fn first_not_utf8(columns: &[Cells<'_>], row: usize, key: &[u64]) -> Option<usize> {
    let high_bytes = key.iter().map(|word| (word & 0x8080_8080_8080_8080).count_ones());
    // In ASCII, each cell has one byte with its high bit set, which closes it or marks it as empty.
    if high_bytes.sum::<u32>() as usize == columns.len() {
        return None;
    }
    columns.iter().position(|cells| str::from_utf8(cells.get(row)).is_err())
}
