//! One thread's aggregation. Each step is a short loop over a whole block: the filter, each
//! argument, the keys, each measure.

mod adding;
mod arguments;

use std::time::{Duration, Instant};

use column::{Block, Cause, CellBuffer, Fault, Number, Rows, Shape, UNPARSED, Wide};
use exec::Tuning;
use expr::{Evaluator, LeftOut, Walker};

use crate::aggregate::apart::Counter;
use crate::aggregate::home::Home;
use crate::aggregate::local::LocalTable;
use crate::aggregate::lookup::{Lookup, cells_of};
use crate::aggregate::plan::Plan;
use crate::aggregate::shards::Shards;
use crate::aggregate::totals::Operand;
use adding::{add_simple, keep_counted};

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
        let seen = vec![0; plan.programs.columns.len()];
        let fractional = vec![0; plan.arguments.len()];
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
    /// How many keys it has looked up.
    keys_met: usize,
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
            keys_met: 0,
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

    /// Whether three in four of all keys so far were new, both to this thread's table and then to the shards.
    pub fn meets_mostly_new_keys(&self) -> bool {
        let Steps { table, keys_met, .. } = &self.steps;
        let entries = table.flushed + table.groups.count();
        entries as f64 * self.shards.share_of_new() > 0.75 * *keys_met as f64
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
            self.keys_met += block.len() * self.plan.keys.len();
            return self.count_apart(block);
        }
        self.keys_met += block.len();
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
            let Self { plan, evaluator, cells, bad, .. } = self;
            let cells = cells_of(&plan.programs, program, block, evaluator, cells, bad);
            for (text, &start) in cells.texts().zip(&*starts) {
                if let Some(text) = text {
                    groups.reach_text(groups.group_at(start), extreme, part, text);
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
            // Arrow's texts were checked as they were read.
            let array = programs.plain_slot(program).and_then(|slot| block.array(slot));
            if array.is_some_and(|(array, _)| array.data_type().is_string()) {
                continue;
            }
            let mut bad = Vec::new();
            let cells =
                cells_of(programs, program, block, &mut self.evaluator, &mut self.cells, &mut bad);
            for (row, value) in bad {
                block.report_if_bad(row, value);
            }
            for row in cells.rows_not_utf8() {
                block.report(row, programs.first_slot(program), Cause::NotUtf8);
            }
        }
        block.drop_bad_rows(true);
    }
}
