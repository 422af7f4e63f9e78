//! Tells from the filter's own columns whether a batch has a row to keep. If not, its other columns
//! need not be decoded.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow_array::RecordBatch;
use column::cell_text::Fallible;
use column::{Rows, Shape, Vectors};
use expr::layout::{KIND_BAD, Span};
use expr::{Evaluator, Programs, Walker};

use super::cursor::Assembly;

/// Where most batches have a row to keep, the sieve only costs time. It then rests for so many
/// stretches.
const RESTING_STRETCHES: usize = 30;

pub(in crate::input) struct Sieve {
    /// The table's columns that the filter reads, in rising order.
    pub columns: Vec<usize>,
    pub assembly: Assembly,
    pub shape: Shape,
    pub programs: Programs,
    pub filter: Span,
    /// For how many more stretches it rests.
    pub resting: AtomicUsize,
}

impl Sieve {
    /// For each of a stretch's batches, whether it is needed, or nothing if most are.
    pub fn needed<I>(&self, batches: impl FnOnce() -> Fallible<I>) -> Option<Vec<bool>>
    where
        I: Iterator<Item = Fallible<RecordBatch>>,
    {
        if self.resting.fetch_update(Relaxed, Relaxed, |more| more.checked_sub(1)).is_ok() {
            return None;
        }
        let mut needed = Vec::new();
        let mut count = 0;
        // The job itself will meet any damage.
        for batch in batches().ok()? {
            let is_needed = self.has_row_to_keep(&batch.ok()?).ok()?;
            needed.push(is_needed);
            count += usize::from(is_needed);
            if count > 1 && 2 * count > needed.len() {
                self.resting.store(RESTING_STRETCHES, Relaxed);
                return None;
            }
        }
        Some(needed)
    }

    /// A row that the filter refuses counts, so that the job reports it.
    fn has_row_to_keep(&self, decoded: &RecordBatch) -> Fallible<bool> {
        let rows = Rows::Batches(Box::new(self.assembly.batch(0, decoded)?));
        let mut evaluator = Evaluator::new(&self.programs);
        let mut walker = Walker::new(Vectors::best(), 16 << 10, true);
        let mut is_found = false;
        let walked = walker.walk((&rows, &self.shape), &self.programs, false, &mut |block| {
            let verdicts = evaluator.run(&self.programs, self.filter, block);
            is_found = verdicts.iter().any(|verdict| verdict.is_true() || verdict.kind == KIND_BAD);
            !is_found
        });
        Ok(is_found || walked.is_err())
    }
}
