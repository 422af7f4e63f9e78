//! Counts how often each column has each text. All columns share the group-by's tables, in which
//! a key is the words of a cell and then its column's number.

use column::{Block, Cause, CellBuffer, Result};
use exec::{Job, Report, Tuning};
use expr::layout::Span;
use expr::{Evaluator, LeftOut, Walker};
use formats::input::{Chunk, Failure, Source};
use formats::stages::{Outcome, RowWork, run_on_cpu};

use crate::aggregate::groups::Groups;
use crate::aggregate::key;
use crate::aggregate::layout::ROWS_WORD;
use crate::aggregate::lookup::push_cell;
use crate::aggregate::plan::Plan;
use crate::aggregate::shards::Shards;

struct Counting<'a> {
    plan: &'a Plan,
    columns: &'a [Span],
    shards: &'a Shards<'a>,
    tuning: &'a Tuning,
}

struct Counter {
    groups: Groups,
    evaluator: Evaluator,
    buffers: Vec<CellBuffer>,
    words: Vec<u64>,
}

/// Counts the texts that each of these programs gives.
pub fn run(
    job: &Job,
    (plan, columns): (&Plan, &[Span]),
    source: &Source,
    shards: &Shards<'_>,
) -> Result<(Report, LeftOut)> {
    let (work, mut all) =
        (Counting { plan, columns, shards, tuning: &job.tuning }, LeftOut::default());
    let report = run_on_cpu(job, source, &work, Some("stats"), |output| {
        all += output.left_out;
        Failure::check(output.failure)
    })?;
    Ok((report, all))
}

impl RowWork for Counting<'_> {
    type Worker = (Counter, Walker);
    type Rows = ();

    fn worker(&self) -> Self::Worker {
        let counter = Counter {
            groups: Groups::new(self.plan, true),
            evaluator: Evaluator::new(&self.plan.programs),
            buffers: self.columns.iter().map(|_| CellBuffer::default()).collect(),
            words: Vec::new(),
        };
        let Tuning { vectors, block_bytes, shortcuts, .. } = *self.tuning;
        (counter, Walker::new(vectors, block_bytes, shortcuts))
    }

    fn on_cpu(
        &self,
        (counter, walker): &mut Self::Worker,
        chunk: &Chunk<'_>,
        _: impl FnMut(()) -> bool,
    ) -> Outcome<()> {
        let Plan { programs, skip_bad, .. } = self.plan;
        let walked = walker.walk(chunk.shaped(), programs, *skip_bad, &mut |block| {
            counter.evaluator.filter(programs, self.plan.filter, block);
            while !block.vectors.run(
                #[inline(always)]
                || counter.add(self, block),
            ) {}
            if counter.groups.bytes() > self.tuning.thread_table_bytes {
                counter.flush(self.shards);
            }
            true
        });
        ((), std::mem::take(&mut walker.left_out), walked.err())
    }

    fn leave(&self, (counter, _): &mut Self::Worker) {
        counter.flush(self.shards);
    }
}

impl Counter {
    fn flush(&mut self, shards: &Shards<'_>) {
        let _ = shards.absorb(self.groups.entries());
        self.groups.clear();
    }

    /// Counts a block's cells. If some rows are bad, it only takes those out, and gives false.
    #[inline(always)]
    fn add(
        &mut self,
        Counting { plan, columns, .. }: &Counting<'_>,
        block: &mut Block<'_>,
    ) -> bool {
        let mut all = Vec::with_capacity(columns.len());
        for (&program, buffer) in columns.iter().zip(&mut self.buffers) {
            let cells = match plan.programs.plain_slot(program) {
                Some(slot) => block.cells(slot, buffer),
                None => {
                    block.report_bad(self.evaluator.run(&plan.programs, program, block));
                    buffer.hold(self.evaluator.texts())
                }
            };
            for row in cells.rows_not_utf8() {
                block.report(row, plan.programs.first_slot(program), Cause::NotUtf8);
            }
            all.push(cells);
        }
        if block.drop_bad_rows(plan.skip_bad) {
            return false;
        }
        for (column, cells) in (0..).zip(&all) {
            for (row, (window, &length)) in cells.windows::<8>().zip(cells.lengths()).enumerate() {
                let short = [key::last_word(u64::from_le_bytes(window), length % 8), column];
                let key = if (1..8).contains(&length) {
                    &short[..]
                } else {
                    self.words.clear();
                    push_cell(cells, row, &mut self.words);
                    self.words.push(column);
                    &self.words
                };
                let hash = plan.hasher.words(key);
                let group =
                    self.groups.find(hash, key).unwrap_or_else(|| self.groups.insert(hash, key));
                self.groups.entry_mut(group)[ROWS_WORD as usize] += 1;
            }
        }
        true
    }
}
