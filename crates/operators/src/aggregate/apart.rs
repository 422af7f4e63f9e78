//! Counts each of a row's keys by itself, as a profile does with its columns. All keys share one table,
//! so a thousand columns cost no more than their texts do. `kernels/aggregate/apart.cuh` must agree.

use column::{Block, Cause, CellBuffer, Cells};
use expr::Evaluator;

use super::groups::Groups;
use super::key::{self, EMPTY_TEXT, Inline, UNBUILT};
use super::layout::{KEY_NUMBER_SHIFT, ROWS_WORD};
use super::lookup::{key_cells, push_cell};
use super::misses::Misses;
use super::plan::Plan;

/// The bits of a key's last word that its cell may have.
const CELL_BITS: u64 = (1 << KEY_NUMBER_SHIFT) - 1;
/// The longest cell that fits an entry's two words, with its closing byte and its key's number.
const LONGEST_INLINE: u32 = 8 + KEY_NUMBER_SHIFT / 8 - 1;

/// Which of the plan's keys a group is of.
pub fn number_of(key: &[u64]) -> usize {
    (key[key.len() - 1] >> KEY_NUMBER_SHIFT) as usize
}

/// A group's text, unless that is missing.
#[inline]
pub fn text_of(key: &[u64]) -> Option<&[u8]> {
    let last = key.len() - 1;
    let (closing, word) = match key[last] & CELL_BITS {
        0 => (last - 1, key[last - 1]),
        word => (last, word),
    };
    let length = 8 * closing + word.ilog2() as usize / 8;
    (length > 0 || word == EMPTY_TEXT).then(|| &bytemuck::cast_slice(key)[..length])
}

/// One thread's memory.
#[derive(Default)]
pub struct Counter {
    buffers: Vec<CellBuffer>,
    misses: Misses,
    /// For each row, the first word of its cell's entry.
    starts: Vec<u32>,
}

impl Counter {
    /// Counts a block's cells. If some rows are bad, it only takes those out, and gives false.
    #[inline(always)]
    pub fn add(
        &mut self,
        plan: &Plan,
        block: &mut Block<'_>,
        evaluator: &mut Evaluator,
        groups: &mut Groups,
    ) -> bool {
        let Self { buffers, misses, starts } = self;
        let mut bad = Vec::new();
        let columns = key_cells(plan, block, evaluator, buffers, &mut bad);
        bad.into_iter().for_each(|(row, value)| block.report_if_bad(row, value));
        for (cells, &program) in columns.iter().zip(&plan.keys) {
            for row in cells.rows_not_utf8() {
                block.report(row, plan.programs.first_slot(program), Cause::NotUtf8);
            }
        }
        if block.drop_bad_rows(plan.skip_bad) {
            return false;
        }
        starts.resize(block.len(), 0);
        for (number, &cells) in (0..).zip(&columns) {
            let numbered = |[first, second]: Inline| [first, second | number << KEY_NUMBER_SHIFT];
            let keys = key::each_of_one(cells).zip(cells.lengths());
            let short =
                |(key, &length)| if length <= LONGEST_INLINE { numbered(key) } else { UNBUILT };
            groups.probe(keys.map(short), starts);
            misses.list(&[cells], starts);
            // A cell of no bytes may be an empty text.
            let is_short = |row: usize| (1..=LONGEST_INLINE).contains(&cells.lengths()[row]);
            let short_key_of = |row| is_short(row).then(|| numbered(key::of_row(&[cells], row)));
            misses.settle_short_keys(plan.hasher, groups, starts, short_key_of);
            misses.build_keys(plan.hasher, Some(groups), |row, words| {
                build_key(&cells, row, number, words)
            });
            for (row, hash, key) in misses.keys() {
                starts[row] = groups.start_of(hash, key);
            }
            let words = groups.words_mut();
            starts.iter().for_each(|&start| words[(start + ROWS_WORD) as usize] += 1);
        }
        true
    }
}

/// Appends the key of a row's cell in the column with this number.
#[inline(always)]
fn build_key(cells: &Cells<'_>, row: usize, number: u64, words: &mut Vec<u64>) {
    let start = words.len();
    push_cell(cells, row, words);
    if words.len() < start + 2 || words[words.len() - 1] > CELL_BITS {
        words.push(0);
    }
    let last = words.len() - 1;
    words[last] |= number << KEY_NUMBER_SHIFT;
}
