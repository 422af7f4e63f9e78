//! One thread's conversion. A block's rows are filtered, worked out column by column, and written
//! as lines while they are still in the cache.

use column::{Block, Cause, CellBuffer, Fault, Kind, Shape, Text};
use exec::Tuning;
use expr::{Evaluator, LeftOut, Walker};
use formats::output::{OutputType, Piece, Prepared};

use crate::plan::Plan;

/// A chunk that gives more than this is sent on in parts.
const PARCEL_BYTES: usize = 4 << 20;

pub struct Converter<'a> {
    walker: Walker,
    rows: Rows<'a>,
}

/// The rows that have yet to be sent on.
struct Rows<'a> {
    plan: &'a Plan,
    evaluator: Evaluator,
    cells: CellBuffer,
    digits: (Vec<i64>, Vec<u64>),
    piece: Piece,
    /// Their lines, if pieces are written as they come.
    lines: Option<Vec<u8>>,
}

impl<'a> Converter<'a> {
    pub fn new(plan: &'a Plan, tuning: &Tuning) -> Self {
        let (piece, lines) = (
            Piece::new(&OutputType::of_kinds(plan.kinds())),
            (plan.writer.has_lines() && !plan.counted).then(Vec::new),
        );
        let rows = Rows {
            plan,
            evaluator: Evaluator::new(&plan.programs),
            cells: CellBuffer::default(),
            digits: Default::default(),
            piece,
            lines,
        };
        Self { walker: Walker::new(tuning.vectors, tuning.block_bytes, tuning.shortcuts), rows }
    }

    /// Converts whole records as far as the first bad one, unless those are skipped. All but the
    /// last of the rows go to `send`, which says whether more are wanted.
    pub fn convert(
        &mut self,
        input: (Text<'_>, &Shape),
        mut send: impl FnMut(Prepared) -> bool,
    ) -> (Prepared, LeftOut, Option<Fault>) {
        let (plan, rows) = (self.rows.plan, &mut self.rows);
        let walked = self.walker.walk(input, &plan.programs, plan.skip_bad, &mut |block| {
            block.vectors.run(
                #[inline(always)]
                || rows.add(block),
            );
            rows.lines.as_ref().map_or(rows.piece.bytes(), Vec::len) < PARCEL_BYTES
                || send(rows.take())
        });
        (rows.take(), std::mem::take(&mut self.walker.left_out), walked.err())
    }
}

impl Rows<'_> {
    #[inline(always)]
    fn add(&mut self, block: &mut Block<'_>) {
        let plan = self.plan;
        self.evaluator.filter(&plan.programs, plan.filter, block);
        loop {
            self.evaluate(block);
            if !block.drop_bad_rows(plan.skip_bad) {
                break;
            }
            self.piece.truncate(self.piece.rows);
        }
        self.piece.rows += block.len();
        if let Some(lines) = &mut self.lines {
            plan.writer.write_lines(&self.piece, lines);
            self.piece.truncate(0);
        }
    }

    #[inline(always)]
    fn evaluate(&mut self, block: &mut Block<'_>) {
        let programs = &self.plan.programs;
        for (output, column) in self.plan.outputs.iter().zip(&mut self.piece.columns) {
            if let Some(slot) = programs.stored_slot(output.program)
                && column.push_decimals(block.cells(slot, &mut self.cells), &mut self.digits)
            {
                continue;
            }
            match programs.plain_slot(output.program) {
                Some(slot) => column.push_cells(block.cells(slot, &mut self.cells)),
                None => {
                    block.report_bad(self.evaluator.run(programs, output.program, block));
                    match output.kind {
                        Kind::Text => {
                            self.evaluator.texts().for_each(|text| column.push_text(text))
                        }
                        _ => column.push_values(self.evaluator.values()),
                    }
                }
            }
            if output.kind == Kind::Text {
                for row in column.rows_not_utf8(self.piece.rows) {
                    block.report(
                        row - self.piece.rows,
                        programs.first_slot(output.program),
                        Cause::NotUtf8,
                    );
                }
            }
        }
    }

    fn take(&mut self) -> Prepared {
        match &mut self.lines {
            Some(lines) => {
                Prepared::Text(std::mem::replace(lines, Vec::with_capacity(lines.len() * 9 / 8)))
            }
            None => {
                let next = self.piece.empty_twin();
                self.plan.prepare(std::mem::replace(&mut self.piece, next))
            }
        }
    }
}
