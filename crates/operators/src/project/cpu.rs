//! One thread's conversion. A block's rows are filtered, worked out column by column, and written
//! as lines while they are still in the cache.

use column::{Block, Cause, CellBuffer, Fault, Kind, Rows, Shape};
use exec::Tuning;
use expr::{Evaluator, LeftOut, Walker};
use formats::output::{Piece, Prepared};

use crate::project::arrays;
use crate::project::projection::Projection;

/// A chunk that gives more than this is sent on in parts.
const PART_BYTES: usize = 4 << 20;
/// The same for typed rows. A chunk of those is a whole row group, and its thread must wait for its
/// turn once it has two parts.
const TYPED_PART_BYTES: usize = 28 << 20;

pub struct Converter<'a> {
    walker: Walker,
    rows: Unsent<'a>,
}

/// The rows that have yet to be sent on.
struct Unsent<'a> {
    plan: &'a Projection,
    evaluator: Evaluator,
    cells: CellBuffer,
    digits: Vec<i64>,
    spare_digits: Vec<u64>,
    piece: Piece,
    /// Their lines, if pieces are written as they come.
    lines: Option<Vec<u8>>,
}

impl<'a> Converter<'a> {
    pub fn new(plan: &'a Projection, tuning: &Tuning) -> Self {
        let piece = Piece::new(&plan.types);
        let lines = (plan.writer.has_lines() && !plan.counted).then(Vec::new);
        let rows = Unsent {
            plan,
            evaluator: Evaluator::new(&plan.programs),
            cells: CellBuffer::default(),
            digits: Vec::new(),
            spare_digits: Vec::new(),
            piece,
            lines,
        };
        let walker = Walker::new(tuning.vectors, tuning.block_bytes, tuning.shortcuts);
        // Each block makes an array of each column that passes through, and the writer pays for each.
        Self { walker: walker.with_longer_slices(8), rows }
    }

    /// Converts whole records as far as the first bad one, unless those are skipped. All but the
    /// last of the rows go to `send`, which says whether more are wanted.
    pub fn convert(
        &mut self,
        input: (&Rows<'_>, &Shape),
        mut send: impl FnMut(Prepared) -> bool,
    ) -> (Prepared, LeftOut, Option<Fault>) {
        let plan = self.rows.plan;
        let rows = &mut self.rows;
        let most_bytes = match input.0 {
            Rows::Batches(_) if !plan.counted => TYPED_PART_BYTES,
            _ => PART_BYTES,
        };
        let walked = self.walker.walk(input, &plan.programs, plan.skip_bad, &mut |block| {
            block.vectors.run(
                #[inline(always)]
                || rows.add(block),
            );
            rows.lines.as_ref().map_or(rows.piece.bytes(), Vec::len) < most_bytes
                || send(rows.take())
        });
        (rows.take(), std::mem::take(&mut self.walker.left_out), walked.err())
    }
}

impl Unsent<'_> {
    #[inline(always)]
    fn add(&mut self, block: &mut Block<'_>) {
        let plan = self.plan;
        for &check in &plan.programs.checks {
            block.report_bad(self.evaluator.run(&plan.programs, check, block));
        }
        self.evaluator.filter(&plan.programs, plan.filter, block);
        self.evaluator.filter(&plan.programs, plan.probe, block);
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
        let outputs = self.plan.outputs.iter().zip(&self.plan.is_cast);
        for ((output, &is_cast), column) in outputs.zip(&mut self.piece.columns) {
            if let Some(field) = &column.field {
                let slot = programs.first_slot(output.program);
                let array = if is_cast {
                    block.report_bad(self.evaluator.run_exactly(programs, output.program, block));
                    let is_computed = output.program.length > 1 && output.kind != Kind::Text;
                    arrays::cast(block, slot, is_computed, &self.evaluator, field.data_type())
                } else {
                    arrays::kept(block, slot, field.data_type())
                };
                column.push_array(array);
                continue;
            }
            if let Some(slot) = programs.stored_slot(output.program)
                && block.array(slot).is_none()
                && column.push_decimals(
                    block.cells(slot, &mut self.cells),
                    &mut self.digits,
                    &mut self.spare_digits,
                )
            {
                continue;
            }
            match programs.plain_slot(output.program) {
                Some(slot) => column.push_cells(block.cells(slot, &mut self.cells)),
                None => {
                    block.report_bad(self.evaluator.run(programs, output.program, block));
                    match output.kind {
                        Kind::Text => column.push_texts(self.evaluator.texts()),
                        _ => column.push_wide(self.evaluator.values(), self.evaluator.wide_rows()),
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
