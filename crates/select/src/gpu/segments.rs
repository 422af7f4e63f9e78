//! The host side of `kernels/segments.cu`: many segments to a launch, as rows in the arena.

use gpu::{Kernel, Module, Result};
use rayon::prelude::*;

use super::Memory;
use super::source::Source;
use crate::layout::{ROW_HEAD, SEGMENT_THREADS, SHORT_SEGMENT, SegmentArguments};
use crate::passes::Pair;
use crate::selector::Work;
use crate::values::Question;

static MODULE: Module = gpu::module!("segments");

const HEAD: usize = ROW_HEAD as usize;
/// A block reads its segment again for every rank, so past this many reads of values in all it
/// is quicker to give the segment the whole GPU.
const BLOCK_READS: usize = 1 << 22;

/// Answers for the segments that a warp or a block can take, and gives the numbers of the others.
pub(super) fn answer_short(
    memory: &mut Memory,
    source: &mut Source,
    work: &Work,
    slots: &mut [u64],
    nans: &mut [u64],
) -> Result<Vec<usize>> {
    let most_rows = memory.arena.len() / (HEAD + work.width);
    let searches = if matches!(work.question, Question::Top) { 1 } else { work.width };
    let longest = match most_rows {
        0 => 0,
        _ => work.tuning.long_segment.min(source.stretch()).min(BLOCK_READS / searches),
    };
    let (mut short, mut medium, mut long) = (Vec::new(), Vec::new(), Vec::new());
    for number in 0..work.parts.count() {
        match work.parts.range(number).len() {
            0 => {}
            length if length > longest => long.push(number),
            length if length > SHORT_SEGMENT as usize => medium.push(number),
            _ => short.push(number),
        }
    }
    let warps = SEGMENT_THREADS as usize / 32;
    for (name, rows_per_block, mut numbers) in
        [("select_short", warps, short), ("select_medium", 1, medium)]
    {
        // Ranks are chosen as if there were no NaNs, and once more where that was wrong.
        while !numbers.is_empty() {
            let kernel = Kernel::load(&memory.device, &MODULE, name, SEGMENT_THREADS)?;
            let mut launcher = Launcher { kernel, rows_per_block, memory, source, work };
            let (mut rest, mut again) = (&numbers[..], Vec::new());
            while let Some(&first) = rest.first() {
                let end = work.parts.range(first).start + launcher.source.stretch();
                let fitting = rest.partition_point(|&number| work.parts.range(number).end <= end);
                let batch;
                (batch, rest) = rest.split_at(fitting.min(most_rows));
                let rows = launcher.run(batch, nans)?;
                for (&number, row) in batch.iter().zip(rows.chunks(HEAD + work.width)) {
                    slots[number * work.width..][..work.width].copy_from_slice(&row[HEAD..]);
                    if row[1] != nans[number] && matches!(work.question, Question::Ranks(_)) {
                        nans[number] = row[1];
                        again.push(number);
                    }
                }
            }
            numbers = again;
        }
    }
    Ok(long)
}

struct Launcher<'a, 'b> {
    kernel: Kernel<SegmentArguments>,
    rows_per_block: usize,
    memory: &'a mut Memory,
    source: &'a mut Source<'b>,
    work: &'a Work<'a>,
}

impl Launcher<'_, '_> {
    /// The rows of these segments, which fit the arena and lie in one stretch, once answered.
    fn run(&mut self, batch: &[usize], nans: &[u64]) -> Result<Vec<u64>> {
        let Work { parts, question, width, .. } = *self.work;
        let values = parts.range(batch[0]).start..parts.range(batch[batch.len() - 1]).end;
        let mut rows = vec![0; batch.len() * (HEAD + width)];
        rows.par_chunks_mut(HEAD + width).zip(batch).with_min_len(1 << 10).for_each(
            |(row, &number)| {
                let range = parts.range(number);
                (row[0], row[1]) = ((range.start - values.start) as u64, range.len() as u64);
                if let Question::Ranks(choose) = question {
                    choose(range.len() as u64, nans[number], &mut row[HEAD..]);
                    assert!(row[HEAD..].iter().all(|&rank| rank < range.len() as u64));
                }
            },
        );
        self.memory.arena.write(0, &rows)?;
        let arguments = SegmentArguments {
            array: self.source.array(values)?,
            rows: self.memory.arena.pointer(),
            count: batch.len() as u64,
            slots: width as u32,
            top: matches!(question, Question::Top).into(),
        };
        // SAFETY: the rows were just written. Their segments lie in the array, have the lengths
        // that this kernel takes, and hold every rank that is asked of them.
        unsafe { self.kernel.launch(batch.len().div_ceil(self.rows_per_block), &arguments)? };
        self.memory.arena.read(0, &mut rows)?;
        if arguments.top != 0 {
            rows.par_chunks_mut(HEAD + width).for_each(|row| {
                bytemuck::cast_slice_mut::<_, Pair>(&mut row[HEAD..]).sort_unstable();
            });
        }
        Ok(rows)
    }
}
