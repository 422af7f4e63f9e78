//! Answers the same questions of many rows on the GPU: by a search for each rank, or by a sort if those are many.

use gpu::{Buffer, Pointer, Result};

use super::pieces::{WinnerSort, batch_rows};
use super::quantiles::Questions;
use super::rows::Winners;
use crate::layout::AskArguments;

/// Sorting whole rows takes as long as a block's search for so many ranks, or as that of several blocks,
/// which read each piece more often.
const SEARCHES_IN_A_SORT: usize = 48;
const SHARED_SEARCHES_IN_A_SORT: usize = 16;

impl Questions<'_> {
    /// Queues all the work. The answers to the first question come first.
    ///
    /// # Safety
    /// There is room for those, the rows have one length below 2^30, and they have the ranks that are asked for.
    pub unsafe fn answer(&self, answers: Pointer<u8>) -> Result<()> {
        let rows = self.rows;
        let width = self.arguments.width as usize;
        let arguments = AskArguments { answers, answer_stride: rows.rows.count, ..self.arguments };
        let most_searches =
            if rows.wants_pieces() { SHARED_SEARCHES_IN_A_SORT } else { SEARCHES_IN_A_SORT };
        let searches_fit_block = rows.length() <= rows.block_keys() && width <= 2 * rows.length();
        if width > most_searches && !searches_fit_block {
            // SAFETY: the caller vouches for the answers.
            return unsafe { self.answer_by_sorting(arguments) };
        }
        let slots = Buffer::new(rows.device, rows.count() * width)?;
        // SAFETY: each row has its slots.
        unsafe {
            self.choose_ranks(slots.pointer())?;
            rows.ranks(slots.pointer(), width)?;
            self.launch("write_answers", AskArguments { slots: slots.pointer(), ..arguments })
        }
    }

    /// Sorts a batch of rows at a time, so that the memory does not grow with their count.
    ///
    /// # Safety
    /// As for [`Self::answer`].
    unsafe fn answer_by_sorting(&self, all: AskArguments) -> Result<()> {
        let rows = self.rows;
        let length = rows.length();
        let value_bytes = rows.rows.coding.width;
        let answer_bytes = if all.sides == 2 { size_of::<f64>() as u64 } else { value_bytes };
        let batch = batch_rows(rows, length);
        let sorted = Buffer::<u8>::new(rows.device, batch * length * value_bytes as usize)?;
        let indices = Buffer::new(rows.device, batch * length)?;
        let winners = Winners { values: sorted.pointer(), indices: indices.pointer() };
        // Lent memory is not given back before the call ends, so all batches must share this.
        let is_long = length > rows.block_keys();
        let mut long_sort =
            is_long.then(|| WinnerSort::new(&rows.part(0, batch), length)).transpose()?;

        for first in (0..rows.count()).step_by(batch) {
            let part = rows.part(first, batch);
            let arguments = AskArguments {
                rows: part.rows,
                nans: self.nans.as_ref().map_or(Pointer::NULL, |nans| nans.pointer_at(first)),
                answers: Pointer::at(all.answers.address() + first as u64 * answer_bytes),
                sorted: winners.values,
                ..all
            };
            // SAFETY: each value of the batch has room, and those are its rows' counts and answers.
            unsafe {
                match &mut long_sort {
                    Some(sort) => sort.run(&part, length, winners)?,
                    None => part.top(length, winners)?,
                }
                self.launch("write_answers", arguments)?;
            }
        }
        Ok(())
    }
}
