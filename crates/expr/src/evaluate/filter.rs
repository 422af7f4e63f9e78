//! Filters a block. One false side of an `and` decides alone, so the next is worked out only on the rows
//! that are left.

use arrow_schema::DataType;
use column::{Block, Number};

use super::{Evaluator, RowCache};
use crate::layout::{AND, NO_SLOT, Span};
use crate::{Programs, decimals};

/// The verdicts that are remembered, by their numbers from 1.
const VERDICTS: [Number; 3] = [Number::integer(0), Number::integer(1), Number::MISSING];

/// Whether a later side of an `and` may still change a verdict.
fn is_open(verdict: &Number) -> bool {
    !verdict.is_present() | (verdict.bits != 0)
}

impl Evaluator {
    /// Keeps the rows on which a program is true, and reports the cells that it refuses.
    pub fn filter(&mut self, programs: &Programs, program: Span, block: &mut Block<'_>) {
        if program.length == 0 {
            return;
        }
        let mut running_verdicts = std::mem::take(&mut self.running_verdicts);
        running_verdicts.clear();
        self.narrow(programs, program, block, &mut running_verdicts);
        if !running_verdicts.is_empty() {
            block.report_bad(&running_verdicts);
            block.retain(running_verdicts.iter().map(|verdict| verdict.is_true()));
        }
        self.running_verdicts = running_verdicts;
    }

    /// Leaves out the rows on which a condition is false. `running_verdicts` has the verdict so far on
    /// each of the others, once any is missing or bad.
    fn narrow(
        &mut self,
        programs: &Programs,
        condition: Span,
        block: &mut Block<'_>,
        running_verdicts: &mut Vec<Number>,
    ) {
        if block.is_empty() {
            return;
        }
        if let Some([first, second]) = programs.sides_of_and(condition) {
            self.narrow(programs, first, block, running_verdicts);
            return self.narrow(programs, second, block, running_verdicts);
        }
        let verdicts = match self.direct.whole(programs, programs.program(condition), block) {
            Some(verdicts) if running_verdicts.is_empty() && verdicts.are_known() => {
                return block.retain(verdicts.truths());
            }
            Some(verdicts) => {
                self.stack.resize_with(self.stack.len().max(1), Vec::new);
                verdicts.write_numbers(&mut self.stack[0]);
                self.values()
            }
            None => self.test(programs, condition, block),
        };
        if !running_verdicts.is_empty() {
            decimals::logic(AND, running_verdicts, verdicts);
        } else if verdicts.iter().fold(true, |all, verdict| all & verdict.is_present()) {
            return block.retain(verdicts.iter().map(|verdict| verdict.bits != 0));
        } else {
            running_verdicts.extend(verdicts);
        }

        block.retain(running_verdicts.iter().map(is_open));
        // Verdicts come in no pattern, so this does not branch on one as `Vec::retain` does.
        let mut kept = 0;
        for row in 0..running_verdicts.len() {
            running_verdicts[kept] = running_verdicts[row];
            kept += usize::from(is_open(&running_verdicts[row]));
        }
        running_verdicts.truncate(kept);
    }

    /// A condition's verdict on each row. On a column of texts it runs only on those that are new.
    fn test(&mut self, programs: &Programs, condition: Span, block: &mut Block<'_>) -> &[Number] {
        let slot = programs.first_slot(condition);
        let may_cache = slot != NO_SLOT
            && programs.explosion.is_none()
            && block.array(slot).is_some_and(|(array, _)| *array.data_type() == DataType::Utf8View);
        if !may_cache {
            return self.run(programs, condition, block);
        }
        let known = self.caches.remove(&condition.start);
        let mut cache = known.unwrap_or_else(|| RowCache::new(programs, &[condition]));
        let mut numbers = std::mem::take(&mut self.cached);
        if cache.look_up(programs, block, self, &mut numbers) {
            self.complete(programs, condition, block, &mut cache, &numbers);
        } else {
            self.run(programs, condition, block);
        }
        self.cached = numbers;
        self.caches.insert(condition.start, cache);
        self.values()
    }

    /// Leaves the verdicts that were cached as `numbers` on the stack, with those of the new rows.
    fn complete(
        &mut self,
        programs: &Programs,
        condition: Span,
        block: &mut Block<'_>,
        cache: &mut RowCache,
        numbers: &[u32],
    ) {
        let new_rows = cache.new_rows().to_vec();
        let fresh = block.with_only(&new_rows, |new| self.run(programs, condition, new).to_vec());
        let verdicts = &mut self.stack[0];
        verdicts.clear();
        verdicts.extend(numbers.iter().map(|number| VERDICTS[number.saturating_sub(1) as usize]));
        for (row, verdict) in new_rows.into_iter().zip(fresh) {
            verdicts[row as usize] = verdict;
            // A refused cell is reported each time.
            if let Some(place) = VERDICTS.iter().position(|&known| known == verdict) {
                cache.learn(row, place as u32 + 1);
            }
        }
    }
}
