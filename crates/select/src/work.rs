//! A question as either device takes it.

use crate::layout::Coding;
use crate::passes::{Passes, Tuning};
use crate::values::{Parts, Question};
use crate::{ranks, top};

/// One question, with room for the answers of all segments.
pub(crate) struct Work<'a> {
    pub parts: Parts<'a>,
    pub coding: Coding,
    pub question: Question<'a>,
    pub tuning: Tuning,
    /// How many slots each segment has.
    pub width: usize,
}

impl Work<'_> {
    /// Answers for one long segment, and gives its number of NaNs.
    pub fn drive(
        &self,
        passes: &mut dyn Passes,
        count: usize,
        slots: &mut [u64],
    ) -> gpu::Result<u64> {
        match self.question {
            Question::Ranks(choose) => {
                let choose = |nans, slots: &mut [u64]| choose(count as u64, nans, slots);
                ranks::find(passes, &self.coding, count as u64, &self.tuning, &choose, slots)
            }
            Question::Top => top::find(
                passes,
                &self.coding,
                count as u64,
                &self.tuning,
                bytemuck::cast_slice_mut(slots),
            )
            .map(|()| 0),
        }
    }
}
