//! Counts each of a row's keys by itself, as a profile does with its columns. All keys share one table,
//! so a thousand columns cost no more than their texts do. `kernels/aggregate/apart.cuh` must agree.

use column::{Block, Cause, CellBuffer, Cells};
use expr::Evaluator;

use super::groups::Groups;
use super::key::{self, EMPTY_TEXT};
use super::layout::{KEY_NUMBER_SHIFT, ROWS_WORD};
use super::lookup::{key_cells, push_cell};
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
    words: Vec<u64>,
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
        let mut bad = Vec::new();
        let columns = key_cells(plan, block, evaluator, &mut self.buffers, &mut bad);
        bad.into_iter().for_each(|(row, value)| block.report_if_bad(row, value));
        for (cells, &program) in columns.iter().zip(&plan.keys) {
            for row in cells.rows_not_utf8() {
                block.report(row, plan.programs.first_slot(program), Cause::NotUtf8);
            }
        }
        if block.drop_bad_rows(plan.skip_bad) {
            return false;
        }
        for (number, cells) in (0..).zip(&columns) {
            for (row, (window, &length)) in cells.windows().zip(cells.lengths()).enumerate() {
                let mut inline = key::of_one(window, length);
                inline[1] |= number << KEY_NUMBER_SHIFT;
                let key = match length {
                    1..=LONGEST_INLINE => &inline[..],
                    _ => build_key(cells, row, number, &mut self.words),
                };
                let hash = plan.hasher.words(key);
                let group = groups.find(hash, key).unwrap_or_else(|| groups.insert(hash, key));
                groups.entry_mut(group)[ROWS_WORD as usize] += 1;
            }
        }
        true
    }
}

#[inline(always)]
fn build_key<'a>(cells: &Cells<'_>, row: usize, number: u64, words: &'a mut Vec<u64>) -> &'a [u64] {
    words.clear();
    push_cell(cells, row, words);
    if words.len() < 2 || words[words.len() - 1] > CELL_BITS {
        words.push(0);
    }
    let last = words.len() - 1;
    words[last] |= number << KEY_NUMBER_SHIFT;
    words
}
