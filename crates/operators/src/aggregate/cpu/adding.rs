//! Adds the values of one block to the totals of their groups.

use column::Number;

use super::{AWAY, Steps};
use crate::aggregate::doubles::Row;
use crate::aggregate::groups::Groups;
use crate::aggregate::layout::{GREATEST, LEAST, Measure, ROWS_WORD, SUM, SUM_WORDS};
use crate::aggregate::local::LocalTable;
use crate::aggregate::totals::{each_wide_term, extreme_word, term_of};

impl Steps<'_> {
    #[cold]
    pub(super) fn add_wide(&mut self, index: u32, measure: &Measure) {
        let LocalTable { groups, starts, .. } = &mut self.table;
        for (row, &start) in starts.iter().enumerate() {
            let operand =
                |at: u32| self.values[at as usize].operand(row, self.plan.homes[at as usize]);
            let [x, y] = [measure.x, measure.y].map(operand);
            if x.1.or(y.1).is_none() || !(x.0.is_present() && y.0.is_present()) {
                add_away(groups, start, index, measure, x.0, y.0);
                continue;
            }
            let group = groups.group_at(start);
            for (part, _) in measure.parts() {
                each_wide_term(part, x, y, |term| groups.add_term(group, index, term));
            }
        }
    }

    pub(super) fn add_general(&mut self, index: u32, measure: &Measure) {
        let [x, y] = [measure.x, measure.y].map(|argument| &self.values[argument as usize]);
        let LocalTable { groups, starts, .. } = &mut self.table;
        if x.all_at_home && y.all_at_home {
            return measure.add_all_at_home(groups.words_mut(), starts, &x.digits, &y.digits);
        }
        let [x_home, y_home] = [measure.x, measure.y].map(|at| self.plan.homes[at as usize]);
        for (row, &start) in starts.iter().enumerate() {
            if x.digits[row] != AWAY && y.digits[row] != AWAY {
                let entry = &mut groups.words_mut()[start as usize..];
                measure.add_at_home(entry, x.digits[row], y.digits[row]);
            } else {
                add_away(
                    groups,
                    start,
                    index,
                    measure,
                    x.number(row, x_home),
                    y.number(row, y_home),
                );
            }
        }
    }

    #[inline(always)]
    pub(super) fn add_doubles(&mut self, index: u32, measure: &Measure) {
        let homes = &self.plan.homes;
        let [x, y] = [measure.x, measure.y].map(|argument| &self.values[argument as usize]);
        let LocalTable { groups, starts, .. } = &mut self.table;
        let rows = starts.iter().zip(&x.digits).zip(&y.digits);
        let rows = rows.map(|((&start, &x), &y)| Row { start: start as usize, x, y });
        let is_at_home = |row: &Row| row.x != AWAY && row.y != AWAY;
        measure.add_doubles(homes, groups.words_mut(), rows.clone().filter(is_at_home));
        if x.all_at_home && y.all_at_home {
            return;
        }
        let [x_home, y_home] = [measure.x, measure.y].map(|at| homes[at as usize]);
        for (at, _) in rows.enumerate().filter(|(_, row)| !is_at_home(row)) {
            add_away(
                groups,
                starts[at],
                index,
                measure,
                x.number(at, x_home),
                y.number(at, y_home),
            );
        }
    }
}

/// Zeroes the starts of the rows that do not count in another table.
pub(super) fn keep_counted(starts: &mut [u32], others: &[u32]) {
    for (start, &other) in starts.iter_mut().zip(others) {
        *start = if other == 0 { 0 } else { *start };
    }
}

/// Adds a row that is not at home to the `index`th measure of the entry at `start`.
#[inline(always)]
pub(super) fn add_away(
    groups: &mut Groups,
    start: u32,
    index: u32,
    measure: &Measure,
    x: Number,
    y: Number,
) {
    if !(x.is_present() && y.is_present()) {
        groups.words_mut()[(start + measure.missing) as usize] += 1;
        return;
    }
    let group = groups.group_at(start);
    for (part, _) in measure.parts() {
        groups.add_term(group, index, term_of(part, x, y));
    }
}

/// Adds values that are all at home to a measure with no products, and counts the rows if asked. It gains
/// nothing from vectors, and its loops keep more in registers in a function of their own.
#[inline(never)]
pub(super) fn add_simple(
    words: &mut [u64],
    starts: &[u32],
    digits: &[i64],
    measure: &Measure,
    count: bool,
) {
    // The usual sets of parts each get a loop in which nothing is left to decide.
    match [SUM, LEAST, GREATEST].map(|part| measure.words[part as usize] != 0) {
        [true, false, false] => {
            add_rows(words, starts, digits, count, measure, [true, false, false])
        }
        [true, true, true] => add_rows(words, starts, digits, count, measure, [true; 3]),
        kept => add_rows(words, starts, digits, count, measure, kept),
    }
}

/// Tells the compiler that a branch is seldom taken, so that the usual way has no jump.
#[cold]
fn seldom() {}

/// `kept` says whether there is a sum, a least and a greatest. They follow the count of missing values.
#[inline(always)]
fn add_rows(
    words: &mut [u64],
    starts: &[u32],
    digits: &[i64],
    count: bool,
    measure: &Measure,
    kept: [bool; 3],
) {
    let first = measure.missing as usize + 1;
    for (&start, &value) in starts.iter().zip(digits) {
        // SAFETY: a start is that of an entry, and the plan keeps a measure's words within one.
        unsafe {
            let entry = words.as_mut_ptr().add(start as usize);
            *entry.add(ROWS_WORD as usize) += u64::from(count);
            let mut word = entry.add(first);
            if kept[0] {
                let total = word.cast::<i128>();
                total.write_unaligned(total.read_unaligned().wrapping_add(value.into()));
                word = word.add(SUM_WORDS as usize);
            }
            for (part, kept) in [(LEAST, kept[1]), (GREATEST, kept[2])] {
                if kept && *word < extreme_word(part, value) {
                    seldom();
                    *word = extreme_word(part, value);
                }
                word = word.add(kept.into());
            }
        }
    }
}
