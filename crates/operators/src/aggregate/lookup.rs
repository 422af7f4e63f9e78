//! Finds the group of each row of a block in one thread's table.
//!
//! Most rows have a short key that is in its first slot, which takes no branch to see. The rest are
//! [`Misses`]. Keys that are computed, long or many are first sought by a [`RowCache`] of earlier rows.

use column::{Block, Cause, CellBuffer, Cells, Number};
use expr::layout::{KIND_BAD, Span};
use expr::{Evaluator, Programs, RowCache};

use crate::aggregate::key::{self, Inline};
use crate::aggregate::local::LocalTable;
use crate::aggregate::misses::Misses;
use crate::aggregate::plan::Plan;

/// The key of a job's only group, if it has no keys.
const NO_KEYS: Inline = [0, 0];
/// How many words of a cell are copied at once, whatever its length.
const WINDOW_WORDS: usize = 4;

/// The memory of the search.
#[derive(Default)]
pub struct Lookup {
    cells: Vec<CellBuffer>,
    misses: Misses,
    cached: Vec<u32>,
}

impl Lookup {
    /// Writes to the table's `starts` the first word of each row's entry, or 0 if its key is bad.
    /// Cells that a key's program refuses go to `bad`.
    pub fn find_groups(
        &mut self,
        plan: &Plan,
        block: &mut Block<'_>,
        table: &mut LocalTable,
        evaluator: &mut Evaluator,
        bad: &mut Vec<(usize, Number)>,
    ) {
        table.rows += block.len();
        let is_cached = table.is_searched()
            && table.cache.as_mut().is_some_and(|cache| {
                cache.look_up(&plan.programs, block, evaluator, &mut self.cached)
            });
        if is_cached {
            return self.find_new_rows(plan, block, table, evaluator, bad);
        }
        self.find_by_keys(plan, block, table, evaluator, bad);
        if table.cache.is_none() && self.were_keys_costly(plan, block) {
            table.cache = Some(RowCache::new(&plan.programs, &plan.keys));
        }
    }

    /// Whether the keys of the last block were computed, or were typed and mostly had to be built. The cells
    /// of a text file take as long to look up as to build.
    fn were_keys_costly(&self, plan: &Plan, block: &Block<'_>) -> bool {
        let were_built = !plan.keys.is_empty() && 4 * self.misses.count() > block.len();
        plan.computes_keys() || were_built && block.batch().is_some()
    }

    /// Adds the starts of the rows that were not cached to those of the others.
    fn find_new_rows(
        &mut self,
        plan: &Plan,
        block: &mut Block<'_>,
        table: &mut LocalTable,
        evaluator: &mut Evaluator,
        bad: &mut Vec<(usize, Number)>,
    ) {
        let mut cache = table.cache.take().expect("it has looked the rows up");
        let new_rows = cache.new_rows().to_vec();
        if !new_rows.is_empty() {
            let mut refused = Vec::new();
            block.with_only(&new_rows, |new| {
                self.find_by_keys(plan, new, table, evaluator, &mut refused);
            });
            for (place, value) in refused {
                table.starts[place] = 0;
                bad.push((new_rows[place] as usize, value));
            }
            for (&row, &start) in new_rows.iter().zip(&table.starts) {
                self.cached[row as usize] = start;
                // A bad key is reported each time.
                if start != 0 {
                    cache.learn(row, start);
                }
            }
        }
        std::mem::swap(&mut table.starts, &mut self.cached);
        table.cache = Some(cache);
    }

    fn find_by_keys(
        &mut self,
        plan: &Plan,
        block: &mut Block<'_>,
        table: &mut LocalTable,
        evaluator: &mut Evaluator,
        bad: &mut Vec<(usize, Number)>,
    ) {
        block.vectors.run(
            #[inline(always)]
            || self.find_with_vectors(plan, block, table, evaluator, bad),
        );
    }

    #[inline(always)]
    fn find_with_vectors(
        &mut self,
        plan: &Plan,
        block: &mut Block<'_>,
        table: &mut LocalTable,
        evaluator: &mut Evaluator,
        bad: &mut Vec<(usize, Number)>,
    ) {
        let Self { cells, misses, .. } = self;
        let columns = key_cells(plan, block, evaluator, cells, bad);
        table.starts.resize(block.len(), 0);
        match columns[..] {
            [] => {
                let start = table.groups.start_of(plan.hasher.short(NO_KEYS), &NO_KEYS);
                return table.starts.fill(start);
            }
            [only] => find_short_keys(plan, &columns, key::each_of_one(only), table, misses),
            [left, right] => {
                find_short_keys(plan, &columns, key::each_of_two(left, right), table, misses)
            }
            _ => {
                table.starts.fill(0);
                misses.list(&columns, &mut table.starts);
            }
        }

        let searched = table.is_searched();
        let LocalTable { groups, starts, .. } = table;
        misses.build_keys(
            plan.hasher,
            searched.then_some(groups),
            #[inline(always)]
            |row, words| build_key(&columns, row, words),
        );
        for (row, hash, key) in misses.keys() {
            let group = match if searched { groups.find(hash, key) } else { None } {
                Some(group) => group,
                None => match first_not_utf8(&columns, row, key) {
                    None if searched => groups.insert(hash, key),
                    None => groups.append(hash, key),
                    Some(column) => {
                        let slot = plan.programs.first_slot(plan.keys[column]);
                        block.report(row, slot, Cause::NotUtf8);
                        0
                    }
                },
            };
            starts[row] = group * plan.stride as u32;
        }
    }
}

/// Finds the groups of the rows whose keys are short and need no closer look, and lists the other rows.
#[inline(always)]
fn find_short_keys(
    plan: &Plan,
    columns: &[Cells<'_>],
    keys: impl Iterator<Item = Inline>,
    table: &mut LocalTable,
    misses: &mut Misses,
) {
    // An empty text has the short key of a missing one, which must not become a group.
    let may_add = columns.iter().all(|cells| cells.empty_texts().is_empty());
    let cells = columns.len();
    let if_good = move |key| (may_add & key::is_short_and_ascii(key, cells)).then_some(key);
    if table.is_searched() {
        table.groups.probe(keys, &mut table.starts);
        misses.list(columns, &mut table.starts);
        let key_of = |row| if_good(key::of_row(columns, row));
        misses.settle_short_keys(plan.hasher, &mut table.groups, &mut table.starts, key_of);
    } else {
        table.groups.append_each(keys.map(if_good), &mut table.starts);
        misses.list(columns, &mut table.starts);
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
        columns.push(cells_of(&plan.programs, key, block, evaluator, buffer, bad));
    }
    columns
}

/// The texts that a program gives. Cells that it refuses go to `bad`.
#[inline(always)]
pub fn cells_of<'a, 'block: 'a>(
    programs: &Programs,
    program: Span,
    block: &Block<'block>,
    evaluator: &mut Evaluator,
    buffer: &'a mut CellBuffer,
    bad: &mut Vec<(usize, Number)>,
) -> Cells<'a> {
    if let Some(slot) = programs.plain_slot(program) {
        return block.cells(slot, buffer);
    }
    let values = evaluator.run(programs, program, block).iter().copied().enumerate();
    bad.extend(values.filter(|(_, value)| value.kind == KIND_BAD));
    buffer.hold(evaluator.texts())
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
    let high_bytes = key.iter().map(|word| (word & key::HIGH_BITS).count_ones());
    // In ASCII, each cell has one byte with its high bit set, which closes it or marks it as empty.
    if high_bytes.sum::<u32>() as usize == columns.len() {
        return None;
    }
    columns.iter().position(|cells| str::from_utf8(cells.get(row)).is_err())
}
