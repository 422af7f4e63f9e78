//! The values by which a block's rows are ranked, in forms that compare quickly.

use column::{Block, Cause, CellBuffer, Kind};
use expr::{Evaluator, Programs};

use super::best::{Score, score, wide_score};
use super::layout::{MISSING_IS_BEST, MISSING_IS_WORST};
use super::ranking::Criterion;

/// One value of each row.
#[derive(Default)]
pub struct Scores {
    /// That of a text has only its first bytes.
    pub all: Vec<Option<Score>>,
    /// For a text, each row's whole text, and where it ends.
    bytes: Vec<u8>,
    ends: Vec<usize>,
    spare: CellBuffer,
}

impl Criterion {
    /// The score of a row without the value, if that counts.
    pub fn score_of_missing(self) -> Option<Score> {
        match self.missing {
            MISSING_IS_WORST => Some((i64::MIN, 0)),
            MISSING_IS_BEST => Some((i64::MAX, 0)),
            _ => None,
        }
    }
}

impl Scores {
    /// Works a value out, and reports the rows that it refuses.
    pub fn evaluate(
        &mut self,
        evaluator: &mut Evaluator,
        programs: &Programs,
        criterion: Criterion,
        block: &mut Block<'_>,
    ) {
        let Criterion { value, flip, is_rounded, .. } = criterion;
        self.all.clear();
        self.bytes.clear();
        self.ends.clear();
        let values = evaluator.run(programs, value.program, block);
        block.report_bad(values);
        if value.kind != Kind::Text {
            self.all
                .extend(values.iter().map(|&value| value.is_present().then(|| score(value, flip))));
            if !is_rounded {
                for &(row, wide) in evaluator.wide_rows() {
                    self.all[row] = Some(wide_score(wide, flip));
                }
            }
            return;
        }
        for row in self.spare.hold(evaluator.texts()).rows_not_utf8() {
            block.report(row, programs.first_slot(value.program), Cause::NotUtf8);
        }
        for text in evaluator.texts() {
            let start = |text: &[u8]| {
                i64::from_be_bytes(std::array::from_fn(|at| text.get(at).copied().unwrap_or(0)))
            };
            self.all.push(text.map(|text| (start(text) ^ i64::MIN ^ flip, 0)));
            self.bytes.extend(text.unwrap_or_default());
            self.ends.push(self.bytes.len());
        }
    }

    /// Appends bytes that are greater for a better value of a row.
    /// `TieBreak` in `kernels/top/top.cu` must agree.
    pub fn write(&self, row: usize, criterion: Criterion, out: &mut Vec<u8>) {
        out.push((self.all[row].is_some() != (criterion.missing == MISSING_IS_BEST)).into());
        let Some((word, excess)) = self.all[row] else { return };
        let Some(&end) = self.ends.get(row) else {
            out.extend((word ^ i64::MIN).to_be_bytes());
            out.extend((excess ^ i64::MIN).to_be_bytes());
            return;
        };
        // UTF-8 has no byte 0xFF, so there is room for a closing byte below all others.
        let start = if row == 0 { 0 } else { self.ends[row - 1] };
        let closed = self.bytes[start..end].iter().map(|byte| byte + 1).chain([0]);
        out.extend(closed.map(|byte| byte ^ criterion.flip as u8));
    }
}
