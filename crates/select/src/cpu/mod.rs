//! Selection on the CPU. A thread takes whole short segments, and all threads share a long one.

mod grid;
mod passes;
mod short;
mod sift;

use rayon::prelude::*;

use crate::coding::Bits;
use crate::layout::Coding;
use crate::work::Work;
use short::Scratch;

/// Fills every segment's slots and its number of NaNs.
pub fn answer(work: &Work, bytes: &[u8], slots: &mut [u64], nans: &mut [u64]) {
    match work.coding.width {
        1 => answer_for::<u8>(work, bytes, slots, nans),
        2 => answer_for::<u16>(work, bytemuck::cast_slice(bytes), slots, nans),
        4 => answer_for::<u32>(work, bytemuck::cast_slice(bytes), slots, nans),
        _ => answer_for::<u64>(work, bytemuck::cast_slice(bytes), slots, nans),
    }
}

/// The keys at `places` in a sorted sample of the values.
pub fn sketch(bytes: &[u8], coding: &Coding, size: usize, places: &[u64]) -> Vec<u64> {
    match coding.width {
        1 => passes::sketch::<u8>(bytes, coding, size, places),
        2 => passes::sketch::<u16>(bytemuck::cast_slice(bytes), coding, size, places),
        4 => passes::sketch::<u32>(bytemuck::cast_slice(bytes), coding, size, places),
        _ => passes::sketch::<u64>(bytemuck::cast_slice(bytes), coding, size, places),
    }
}

fn answer_for<B: Bits>(work: &Work, values: &[B], slots: &mut [u64], nans: &mut [u64]) {
    let segments = slots.par_chunks_mut(work.width).zip(nans).enumerate();
    segments.for_each_init(Scratch::<B::Key>::new, |scratch, (number, (slots, nans))| {
        let values = &values[work.parts.range(number)];
        if values.len() > work.tuning.long_segment {
            let mut passes = passes::Threads::new(values, work.coding, work.tuning);
            *nans = work.drive(&mut passes, values.len(), slots).expect("only a GPU fails");
        } else if !values.is_empty() {
            *nans = work.tuning.vectors.run(
                #[inline(always)]
                || scratch.answer(work, values, slots),
            );
        }
    });
}
