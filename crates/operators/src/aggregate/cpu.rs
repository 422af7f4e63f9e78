//! One thread's aggregation. Each step is a short loop over a whole block: the filter, each
//! argument, the keys, each measure.

use std::time::{Duration, Instant};

use column::{
    Block, Cause, CellBuffer, Fault, Number, Rows, Shape, UNPARSED, Wide, parse_short_decimals,
};
use exec::Tuning;
use expr::layout::{KIND_BAD, KIND_DOUBLE, PUSH_NUMBER};
use expr::{Evaluator, LeftOut, Walker};

use crate::aggregate::apart::Counter;
use crate::aggregate::doubles::Row;
use crate::aggregate::groups::Groups;
use crate::aggregate::home::{Home, Window, at_home};
use crate::aggregate::layout::{
    GREATEST, LEAST, Measure, ROWS_WORD, SAW_FRACTION, SAW_WIDE, SUM, SUM_WORDS,
};
use crate::aggregate::local::LocalTable;
use crate::aggregate::lookup::Lookup;
use crate::aggregate::plan::Plan;
use crate::aggregate::shards::Shards;
use crate::aggregate::totals::{Operand, each_wide_term, extreme_word, term_of};

/// In place of a value's digits: it is not at home.
const AWAY: i64 = UNPARSED;

/// What a scan learns besides the groups.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    /// For each slot that was guessed to hold numbers, what else it held.
    pub seen: Vec<u32>,
    /// For each argument, whether it was ever a non-integer, and whether a wide decimal.
    pub fractional: Vec<u32>,
    pub left_out: LeftOut,
}

impl Tally {
    pub fn new(plan: &Plan) -> Self {
        let (seen, fractional) =
            (vec![0; plan.programs.columns.len()], vec![0; plan.arguments.len()]);
        Self { seen, fractional, ..Self::default() }
    }

    pub fn merge(&mut self, other: &Self) {
        let flags = self.seen.iter_mut().chain(&mut self.fractional);
        flags
            .zip(other.seen.iter().chain(&other.fractional))
            .for_each(|(own, other)| *own |= other);
        self.left_out += other.left_out;
    }
}

/// An argument's value on each row of a block.
#[derive(Default)]
struct Values {
    /// The word that its home keeps, which for a double is its bits.
    digits: Vec<i64>,
    all_at_home: bool,
    /// Good only where the digits are [`AWAY`].
    away: Vec<Number>,
    /// See [`Evaluator::wide_rows`]. They are away.
    wide: Vec<(usize, Wide)>,
}

impl Values {
    fn operand(&self, row: usize, home: Home) -> Operand {
        let wide = self.wide.binary_search_by_key(&row, |(row, _)| *row).ok();
        Operand(self.number(row, home), wide.map(|at| self.wide[at].1))
    }

    #[inline(always)]
    fn number(&self, row: usize, home: Home) -> Number {
        match self.digits[row] {
            AWAY => self.away[row],
            bits => Number { bits, kind: home.kind() },
        }
    }
}

pub struct Aggregator<'a> {
    shards: &'a Shards<'a>,
    walker: Walker,
    steps: Steps<'a>,
}

/// All that the steps over a block work with.
struct Steps<'a> {
    plan: &'a Plan,
    table: LocalTable,
    side_tables: Vec<LocalTable>,
    tally: Tally,
    evaluator: Evaluator,
    cells: CellBuffer,
    values: Vec<Values>,
    bad: Vec<(usize, Number)>,
    spare: Vec<u64>,
    lookup: Lookup,
    counter: Counter,
    merging_time: Duration,
}

impl<'a> Aggregator<'a> {
    pub fn new(plan: &'a Plan, shards: &'a Shards<'a>, tuning: &Tuning) -> Self {
        let steps = Steps {
            plan,
            table: LocalTable::new(shards, tuning),
            side_tables: shards
                .side_tables
                .iter()
                .map(|side| LocalTable::new(side, tuning))
                .collect(),
            tally: Tally::new(plan),
            evaluator: Evaluator::new(&plan.programs),
            cells: CellBuffer::default(),
            values: plan.arguments.iter().map(|_| Values::default()).collect(),
            bad: Vec::new(),
            spare: Vec::new(),
            lookup: Lookup::default(),
            counter: Counter::default(),
            merging_time: Duration::ZERO,
        };
        let walker = Walker::new(tuning.vectors, tuning.block_bytes, tuning.shortcuts);
        Self { shards, walker, steps }
    }

    /// Aggregates whole records, and stops at the first bad one unless those are skipped.
    pub fn add(&mut self, rows: (&Rows<'_>, &Shape)) -> Result<(), Fault> {
        self.add_unless(rows, |_, _| false)
    }

    /// The same, but each block is first offered to `take` once it is filtered. That gives whether it
    /// has taken it.
    pub fn add_unless(
        &mut self,
        rows: (&Rows<'_>, &Shape),
        mut take: impl FnMut(&Block<'_>, &mut Evaluator) -> bool,
    ) -> Result<(), Fault> {
        let Self { shards, walker, steps } = self;
        let plan = steps.plan;
        walker.walk(rows, &plan.programs, plan.skip_bad, &mut |block| {
            steps.evaluator.filter(&plan.programs, plan.filter, block);
            if !take(block, &mut steps.evaluator) {
                steps.add_filtered(block);
                steps.flush(shards, LocalTable::is_full);
            }
            true
        })
    }

    /// The time that has gone on moving groups to the shards since it was last asked for.
    pub fn take_merging_time(&mut self) -> Duration {
        std::mem::take(&mut self.steps.merging_time)
    }

    pub fn finish(mut self) -> Tally {
        self.steps.flush(self.shards, |_| true);
        Tally {
            seen: self.steps.evaluator.seen,
            left_out: self.walker.left_out,
            ..self.steps.tally
        }
    }
}

impl Steps<'_> {
    /// Moves the groups of the tables that are `due` to their shards.
    fn flush(&mut self, shards: &Shards<'_>, due: impl Fn(&LocalTable) -> bool) {
        let side_tables = self.side_tables.iter_mut().zip(&shards.side_tables);
        for (table, shards) in std::iter::once((&mut self.table, shards)).chain(side_tables) {
            if due(table) {
                let began = Instant::now();
                table.flush(shards);
                self.merging_time += began.elapsed();
            }
        }
    }

    fn add_filtered(&mut self, block: &mut Block<'_>) {
        if self.plan.are_keys_apart {
            return self.count_apart(block);
        }
        block.vectors.run(
            #[inline(always)]
            || self.add_block(block),
        );
    }

    fn count_apart(&mut self, block: &mut Block<'_>) {
        let Self { plan, counter, evaluator, table, .. } = self;
        while !block.vectors.run(
            #[inline(always)]
            || counter.add(plan, block, evaluator, &mut table.groups),
        ) {}
    }

    #[inline(always)]
    fn add_block(&mut self, block: &mut Block<'_>) {
        if !self.plan.text_extremes.is_empty() {
            self.drop_bad_texts(block);
        }
        self.bad.clear();
        for index in 0..self.values.len() {
            self.values[index].wide.clear();
            let faults = self.bad.len();
            let is_done = match self.plan.homes[index] {
                Home::Decimals(_) => self.evaluate(index, block),
                Home::Doubles(window) => self.evaluate_doubles(index, window, block),
            };
            if !is_done {
                self.bad.truncate(faults);
                self.evaluate_wide(index, block);
            }
        }
        self.bad.iter().for_each(|&(row, value)| block.report_if_bad(row, value));
        let reported = self.bad.len();
        let Self { plan, lookup, table, evaluator, bad, .. } = self;
        lookup.find_groups(plan, block, table, evaluator, bad);
        if !self.side_tables.is_empty() {
            self.find_side_groups(block);
        }
        self.bad[reported..].iter().for_each(|&(row, value)| block.report_if_bad(row, value));
        self.bad.iter().for_each(|&(row, _)| self.table.starts[row] = 0);
        self.count_in_side_tables();

        let LocalTable { groups, logs, starts, .. } = &mut self.table;
        for (extreme, &(program, part)) in self.plan.text_extremes.iter().enumerate() {
            self.evaluator.run(&self.plan.programs, program, block);
            for (text, &start) in self.evaluator.texts().zip(&*starts) {
                if let Some(text) = text {
                    groups.reach_text(groups.group_at(start), (extreme, part), text);
                }
            }
        }

        for (held, log) in self.plan.held.iter().zip(logs) {
            let argument = self.plan.measures[held.measure].x as usize;
            let values = &self.values[argument];
            let rows = (&starts[..], self.plan.stride);
            match self.plan.homes[argument] {
                Home::Decimals(places) if values.all_at_home => {
                    log.add_digits(rows, &values.digits, places)
                }
                home => log.add(rows, |row| values.number(row, home)),
            }
        }

        let mut rows_counted = false;
        for (index, measure) in (0..).zip(&self.plan.measures) {
            let x = &self.values[measure.x as usize];
            let has_no_products = matches!(measure.words, [_, 0, 0, _, _]);
            if !(x.wide.is_empty() && self.values[measure.y as usize].wide.is_empty()) {
                self.add_wide(index, measure);
            } else if measure.has_doubles(&self.plan.homes) {
                self.add_doubles(index, measure);
            } else if x.all_at_home && measure.x == measure.y && has_no_products {
                let words = self.table.groups.words_mut();
                add_simple(words, &self.table.starts, &x.digits, measure, !rows_counted);
                rows_counted = true;
            } else {
                self.add_general(index, measure);
            }
        }
        if !rows_counted {
            self.table.count_rows();
        }
    }

    /// Finds each row's entry in the side tables. A row whose key is bad in one counts in none.
    fn find_side_groups(&mut self, block: &mut Block<'_>) {
        for (plan, side) in self.plan.side_tables.iter().zip(&mut self.side_tables) {
            self.lookup.find_groups(plan, block, side, &mut self.evaluator, &mut self.bad);
            keep_counted(&mut self.table.starts, &side.starts);
        }
    }

    fn count_in_side_tables(&mut self) {
        for side in &mut self.side_tables {
            keep_counted(&mut side.starts, &self.table.starts);
            side.count_rows();
        }
    }

    /// Takes out the rows that an extreme of text would refuse.
    fn drop_bad_texts(&mut self, block: &mut Block<'_>) {
        let programs = &self.plan.programs;
        for &(program, _) in &self.plan.text_extremes {
            block.report_bad(self.evaluator.run(programs, program, block));
            for (row, text) in self.evaluator.texts().enumerate() {
                if text.is_some_and(|text| str::from_utf8(text).is_err()) {
                    block.report(row, programs.first_slot(program), Cause::NotUtf8);
                }
            }
        }
        block.drop_bad_rows(true);
    }

    /// Works out an argument's values. It gives up, and says so, if any is wide.
    #[inline(always)]
    fn evaluate(&mut self, index: usize, block: &Block<'_>) -> bool {
        let (argument, programs) = (self.plan.arguments[index], &self.plan.programs);
        let Values { digits, all_at_home, away, .. } = &mut self.values[index];
        let mut fractional = false;
        *all_at_home = true;
        let mut settle = |row: usize, number: Number| {
            fractional |= number.is_present() && number.kind > 0;
            at_home(number, argument.places).unwrap_or_else(|| {
                *all_at_home = false;
                away.resize(away.len().max(block.len()), Number::MISSING);
                away[row] = number;
                if number.kind == KIND_BAD {
                    self.bad.push((row, number));
                }
                AWAY
            })
        };
        let mut settled = block.len();
        match programs.program(argument.program) {
            [only] if only.operation == PUSH_NUMBER && block.array(only.slot).is_none() => {
                let cells = block.cells(only.slot, &mut self.cells);
                settled = 0;
                if !parse_short_decimals(cells, argument.places, (digits, &mut self.spare)) {
                    for (row, digits) in
                        digits.iter_mut().enumerate().filter(|(_, d)| **d == UNPARSED)
                    {
                        let number = Evaluator::number(cells.get(row), cells.notation(), only.slot);
                        if cells.notation().wide(cells.get(row), number).is_some() {
                            return false;
                        }
                        *digits = settle(row, number);
                        settled += 1;
                    }
                }
            }
            _ => {
                self.evaluator.run(programs, argument.program, block);
                if !self.evaluator.wide_rows().is_empty() {
                    return false;
                }
                let numbers = self.evaluator.values();
                digits.clear();
                // As a rule all have the places of their home, and one pass without a branch shows it.
                let mut are_at_home = true;
                digits.extend(numbers.iter().map(|number| {
                    are_at_home &= (number.kind == argument.places)
                        & (number.bits != i64::MIN)
                        & (number.bits != i64::MAX);
                    number.bits
                }));
                if are_at_home {
                    settled = 0;
                } else {
                    for (row, (digits, &number)) in digits.iter_mut().zip(numbers).enumerate() {
                        *digits = settle(row, number);
                    }
                }
            }
        }
        fractional |= settled < block.len() && argument.places > 0;
        self.tally.fractional[index] |= u32::from(fractional);
        true
    }

    /// As [`Self::evaluate`], for an argument whose home is a window of doubles.
    #[inline(always)]
    fn evaluate_doubles(&mut self, index: usize, window: Window, block: &Block<'_>) -> bool {
        let program = self.plan.arguments[index].program;
        self.evaluator.run(&self.plan.programs, program, block);
        if !self.evaluator.wide_rows().is_empty() {
            return false;
        }
        let numbers = self.evaluator.values();
        let Values { digits, all_at_home, away, .. } = &mut self.values[index];
        digits.clear();
        let word = |&number: &Number| if window.holds(number) { number.bits } else { AWAY };
        digits.extend(numbers.iter().map(word));

        let is_fractional = |number: &Number| (1..=KIND_DOUBLE).contains(&number.kind);
        self.tally.fractional[index] |= u32::from(numbers.iter().any(is_fractional));
        *all_at_home = !digits.contains(&AWAY);
        if !*all_at_home {
            numbers.clone_into(away);
            let rows = numbers.iter().copied().enumerate();
            self.bad.extend(rows.filter(|(_, number)| number.kind == KIND_BAD));
        }
        true
    }

    /// The same for a block with wide values, in which all are taken to be away.
    #[cold]
    fn evaluate_wide(&mut self, index: usize, block: &Block<'_>) {
        let values = &mut self.values[index];
        let program = self.plan.arguments[index].program;
        self.evaluator.run(&self.plan.programs, program, block).clone_into(&mut values.away);
        self.evaluator.wide_rows().clone_into(&mut values.wide);
        values.digits.clear();
        values.digits.resize(block.len(), AWAY);
        values.all_at_home = false;
        for row in 0..block.len() {
            let Operand(number, wide) = values.operand(row, self.plan.homes[index]);
            if number.kind == KIND_BAD {
                self.bad.push((row, number));
            } else if number.is_present() && wide.map_or(number.kind, |wide| wide.places) > 0 {
                self.tally.fractional[index] |= SAW_FRACTION;
            }
            if wide.is_some() {
                self.tally.fractional[index] |= SAW_WIDE;
            }
        }
    }

    #[cold]
    fn add_wide(&mut self, index: u32, measure: &Measure) {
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

    fn add_general(&mut self, index: u32, measure: &Measure) {
        let [x, y] = [measure.x, measure.y].map(|argument| &self.values[argument as usize]);
        let LocalTable { groups, starts, .. } = &mut self.table;
        if x.all_at_home && y.all_at_home {
            return measure.add_all_at_home(groups.words_mut(), starts, (&x.digits, &y.digits));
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
    fn add_doubles(&mut self, index: u32, measure: &Measure) {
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
fn keep_counted(starts: &mut [u32], others: &[u32]) {
    for (start, &other) in starts.iter_mut().zip(others) {
        *start = if other == 0 { 0 } else { *start };
    }
}

/// Adds a row that is not at home to the `index`th measure of the entry at `start`.
#[inline(always)]
fn add_away(groups: &mut Groups, start: u32, index: u32, measure: &Measure, x: Number, y: Number) {
    if !(x.is_present() && y.is_present()) {
        groups.words_mut()[(start + measure.missing) as usize] += 1;
        return;
    }
    let group = groups.group_at(start);
    for (part, _) in measure.parts() {
        groups.add_term(group, index, term_of(part, x, y));
    }
}

/// Adds values that are all at home to a measure with no products, and counts the rows if asked.
#[inline(always)]
fn add_simple(words: &mut [u64], starts: &[u32], digits: &[i64], measure: &Measure, count: bool) {
    // The usual sets of parts each get a loop in which nothing is left to decide.
    let rows = (words, starts, digits, count);
    match [SUM, LEAST, GREATEST].map(|part| measure.words[part as usize] != 0) {
        [true, false, false] => add_rows(rows, measure, [true, false, false]),
        [true, true, true] => add_rows(rows, measure, [true; 3]),
        kept => add_rows(rows, measure, kept),
    }
}

/// `kept` says whether there is a sum, a least and a greatest. They follow the count of missing values.
#[inline(always)]
fn add_rows(
    (words, starts, digits, count): (&mut [u64], &[u32], &[i64], bool),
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
                    *word = extreme_word(part, value);
                }
                word = word.add(kept.into());
            }
        }
    }
}
