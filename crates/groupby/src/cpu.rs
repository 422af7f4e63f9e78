//! One thread's aggregation. Each step is a short loop over a whole block: the filter, each
//! argument, the keys, each measure. The groups are its own, and go to the shards when they outgrow
//! the cache, unless there are so few in all that the thread can keep them.

use column::{
    Block, Cause, CellBuffer, Fault, Number, Rows, Shape, UNPARSED, parse_short_decimals,
};
use exec::Tuning;
use expr::layout::{KIND_BAD, PUSH_NUMBER};
use expr::{Evaluator, LeftOut, Walker};

use crate::groups::Groups;
use crate::held::{Log, Sealed};
use crate::layout::{GREATEST, LEAST, Measure, ROWS_WORD, SUM, SUM_WORDS};
use crate::lookup::Lookup;
use crate::plan::Plan;
use crate::shards::Shards;
use crate::totals::{at_home, extreme_word, term_of};

/// In place of a value's digits: it is not at home.
const AWAY: i64 = UNPARSED;
/// When a full table has merged few rows, searching it is waste. It is then only a list for this
/// many fills.
const UNSEARCHED_FILLS: u32 = 30;
/// A table may outgrow its usual size this many times, if all of the job's groups fill half of that.
const MOST_GROWTH: usize = 16;

/// What a scan learns besides the groups.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    /// For each slot that was guessed to hold numbers, what else it held.
    pub seen: Vec<u32>,
    /// For each argument, whether it was ever anything but an integer.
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
    digits: Vec<i64>,
    all_at_home: bool,
    /// Good only where the digits are [`AWAY`].
    away: Vec<Number>,
}

impl Values {
    #[inline(always)]
    fn number(&self, row: usize, places: u32) -> Number {
        match self.digits[row] {
            AWAY => self.away[row],
            bits => Number { bits, kind: places },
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
    groups: Groups,
    tally: Tally,
    evaluator: Evaluator,
    cells: CellBuffer,
    values: Vec<Values>,
    /// For each held measure, the values of the rows in `groups`.
    logs: Vec<Log>,
    /// For each row, the first word of its entry.
    starts: Vec<u32>,
    bad: Vec<(usize, Number)>,
    spare: Vec<u64>,
    lookup: Lookup,
    /// How many rows went into the groups.
    rows: usize,
    /// How many more times the table is filled without a search.
    unsearched: u32,
    /// The size at which the groups go to the shards, as a rule and now.
    usual_bytes: usize,
    flush_bytes: usize,
}

impl<'a> Aggregator<'a> {
    pub fn new(plan: &'a Plan, shards: &'a Shards<'a>, tuning: &Tuning) -> Self {
        let steps = Steps {
            plan,
            groups: Groups::new(plan, true),
            tally: Tally::new(plan),
            evaluator: Evaluator::new(&plan.programs),
            cells: CellBuffer::default(),
            values: plan.arguments.iter().map(|_| Values::default()).collect(),
            logs: plan.held.iter().map(|_| Log::default()).collect(),
            starts: Vec::new(),
            bad: Vec::new(),
            spare: Vec::new(),
            lookup: Lookup::default(),
            rows: 0,
            unsearched: 0,
            usual_bytes: tuning.thread_table_bytes,
            flush_bytes: tuning.thread_table_bytes,
        };
        let walker = Walker::new(tuning.vectors, tuning.block_bytes, tuning.shortcuts);
        Self { shards, walker, steps }
    }

    /// Aggregates whole records, and stops at the first bad one unless those are skipped.
    pub fn add(&mut self, rows: (&Rows<'_>, &Shape)) -> Result<(), Fault> {
        let Self { shards, walker, steps } = self;
        let plan = steps.plan;
        walker.walk(rows, &plan.programs, plan.skip_bad, &mut |block| {
            block.vectors.run(
                #[inline(always)]
                || steps.add_block(block),
            );
            if steps.groups.bytes() > steps.flush_bytes {
                steps.flush(shards);
            }
            true
        })
    }

    /// Moves the groups to the shards.
    pub fn flush(&mut self) {
        self.steps.flush(self.shards);
    }

    pub fn finish(mut self) -> Tally {
        self.flush();
        Tally {
            seen: self.steps.evaluator.seen,
            left_out: self.walker.left_out,
            ..self.steps.tally
        }
    }
}

impl Steps<'_> {
    fn flush(&mut self, shards: &Shards<'_>) {
        let Self { groups, logs, rows, unsearched, usual_bytes, flush_bytes, .. } = self;
        if groups.count() == 0 {
            return;
        }
        let merged = shards.absorb(groups.entries());
        let all_bytes =
            shards.settled_count().map(|count| count * (groups.bytes() / groups.count()));
        let most = MOST_GROWTH * *usual_bytes;
        let all_fit = all_bytes.is_some_and(|bytes| 2 * bytes <= most);
        *flush_bytes = if all_fit { most } else { *usual_bytes };
        *unsearched = match *unsearched {
            _ if all_fit => 0,
            0 if 2 * *rows < 3 * groups.count() => UNSEARCHED_FILLS,
            left => left.saturating_sub(1),
        };
        if !logs.is_empty() {
            let logs = logs.iter_mut().map(std::mem::take).collect();
            shards.held.lock().push(Sealed { groups: merged.collect(), logs });
        }
        groups.clear();
        *rows = 0;
    }

    #[inline(always)]
    fn add_block(&mut self, block: &mut Block<'_>) {
        self.evaluator.filter(&self.plan.programs, self.plan.filter, block);
        if !self.plan.text_extremes.is_empty() {
            self.drop_bad_texts(block);
        }
        self.bad.clear();
        for index in 0..self.values.len() {
            self.evaluate(index, block);
        }
        self.bad.iter().for_each(|&(row, value)| block.report_if_bad(row, value));
        let (table, reported) = ((&mut self.groups, self.unsearched == 0), self.bad.len());
        self.lookup.find_groups(
            (self.plan, block),
            table,
            (&mut self.evaluator, &mut self.bad),
            &mut self.starts,
        );
        self.bad[reported..].iter().for_each(|&(row, value)| block.report_if_bad(row, value));
        self.rows += block.len();
        self.bad.iter().for_each(|&(row, _)| self.starts[row] = 0);
        for (extreme, &(program, part)) in self.plan.text_extremes.iter().enumerate() {
            self.evaluator.run(&self.plan.programs, program, block);
            for (text, start) in self.evaluator.texts().zip(&self.starts) {
                let text = text.unwrap_or_default();
                self.groups.reach_text(start / self.plan.stride as u32, (extreme, part), text);
            }
        }

        for (held, log) in self.plan.held.iter().zip(&mut self.logs) {
            let argument = self.plan.measures[held.measure].x as usize;
            let (values, places) = (&self.values[argument], self.plan.arguments[argument].places);
            let rows = (&self.starts[..], self.plan.stride);
            if values.all_at_home {
                log.add_digits(rows, &values.digits, places);
            } else {
                log.add(rows, |row| values.number(row, places));
            }
        }

        let mut rows_counted = false;
        for (index, measure) in (0..).zip(&self.plan.measures) {
            let (x, words) = (&self.values[measure.x as usize], self.groups.words_mut());
            if let (true, [_, 0, 0, _, _]) =
                (x.all_at_home && measure.x == measure.y, measure.words)
            {
                add_simple(words, &self.starts, &x.digits, measure, !rows_counted);
                rows_counted = true;
            } else {
                self.add_general(index, measure);
            }
        }
        if !rows_counted {
            let words = self.groups.words_mut();
            self.starts.iter().for_each(|&start| words[(start + ROWS_WORD) as usize] += 1);
        }
    }

    /// Takes out the rows that an extreme of text would refuse.
    fn drop_bad_texts(&mut self, block: &mut Block<'_>) {
        let programs = &self.plan.programs;
        for &(program, _) in &self.plan.text_extremes {
            block.report_bad(self.evaluator.run(programs, program, block));
            for (row, _) in self
                .evaluator
                .texts()
                .enumerate()
                .filter(|(_, text)| str::from_utf8(text.unwrap_or_default()).is_err())
            {
                block.report(row, programs.first_slot(program), Cause::NotUtf8);
            }
        }
        block.drop_bad_rows(true);
    }

    #[inline(always)]
    fn evaluate(&mut self, index: usize, block: &Block<'_>) {
        let (argument, programs) = (self.plan.arguments[index], &self.plan.programs);
        let Values { digits, all_at_home, away } = &mut self.values[index];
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
                        *digits = settle(
                            row,
                            Evaluator::number(cells.get(row), cells.notation(), only.slot),
                        );
                        settled += 1;
                    }
                }
            }
            _ => {
                let numbers = self.evaluator.run(programs, argument.program, block);
                digits.clear();
                digits.extend(numbers.iter().enumerate().map(|(row, &number)| settle(row, number)));
            }
        }
        fractional |= settled < block.len() && argument.places > 0;
        self.tally.fractional[index] |= u32::from(fractional);
    }

    fn add_general(&mut self, index: u32, measure: &Measure) {
        let [x, y] = [measure.x, measure.y].map(|argument| &self.values[argument as usize]);
        let places = |argument: u32| self.plan.arguments[argument as usize].places;
        if x.all_at_home && y.all_at_home {
            return measure.add_all_at_home(
                self.groups.words_mut(),
                &self.starts,
                (&x.digits, &y.digits),
            );
        }
        for (row, &start) in self.starts.iter().enumerate() {
            let entry = &mut self.groups.words_mut()[start as usize..];
            if x.digits[row] != AWAY && y.digits[row] != AWAY {
                measure.add_at_home(entry, x.digits[row], y.digits[row]);
                continue;
            }
            let (x, y) = (x.number(row, places(measure.x)), y.number(row, places(measure.y)));
            if x.is_present() && y.is_present() {
                let group = start / self.plan.stride as u32;
                measure
                    .parts()
                    .for_each(|(part, _)| self.groups.add_term(group, index, term_of(part, x, y)));
            } else {
                entry[measure.missing as usize] += 1;
            }
        }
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
