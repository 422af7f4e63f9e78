//! The host side of `kernels/segments.cu`: many segments to a launch, as rows in the arena.

use std::ops::RangeInclusive;

use gpu::{Kernel, Module, Result};
use rayon::prelude::*;

use super::Memory;
use super::source::Source;
use crate::layout::{ROW_HEAD, SEGMENT_THREADS, SHORT_SEGMENT, SegmentArguments};
use crate::passes::Pair;
use crate::values::Question;
use crate::work::Work;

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
    let length = |number| work.parts.range(number).len();
    let with_length = |lengths: RangeInclusive<usize>| -> Vec<usize> {
        let numbers = (0..work.parts.count()).into_par_iter().with_min_len(1 << 14);
        numbers.filter(|&number| lengths.contains(&length(number))).collect()
    };
    let fitting = if most_rows == 0 { 0 } else { source.stretch() };
    let usual = work.tuning.long_segment.min(BLOCK_READS / searches).min(fitting);
    // Long segments take turns, and blocks work side by side, so with many a block can take more.
    let mut long = with_length(usual + 1..=usize::MAX);
    let longest = usual.max(work.tuning.long_segment / searches * (long.len() / 2)).min(fitting);
    long.retain(|&number| length(number) > longest);
    let shortest_medium = longest.min(SHORT_SEGMENT as usize) + 1;
    let (short, medium) =
        (with_length(1..=shortest_medium - 1), with_length(shortest_medium..=longest));
    let warps = SEGMENT_THREADS as usize / 32;
    for (name, rows_per_block, mut numbers) in
        [("select_short", warps, short), ("select_medium", 1, medium)]
    {
        // Ranks are chosen as if there were no NaNs, and once more where that was wrong.
        while !numbers.is_empty() {
            let kernel = load(&memory.device, name)?;
            let mut launcher = Launcher { kernel, rows_per_block, memory, source, work };
            let (mut rest, mut again) = (&numbers[..], Vec::new());
            while let Some(&first) = rest.first() {
                let end = work.parts.range(first).start + launcher.source.stretch();
                let fitting = rest.partition_point(|&number| work.parts.range(number).end <= end);
                let batch;
                (batch, rest) = rest.split_at(fitting.min(most_rows));
                launcher.launch(batch, nans)?;
                again.extend(launcher.fetch(batch, slots, nans)?);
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
    /// How many rows a thread carries at a time.
    fn piece_rows(&self) -> usize {
        self.work.tuning.piece.div_ceil(HEAD + self.work.width)
    }

    /// Starts on these segments, which fit the arena and lie in one stretch.
    fn launch(&mut self, batch: &[usize], nans: &[u64]) -> Result<()> {
        let Work { parts, question, width, .. } = *self.work;
        let values = parts.range(batch[0]).start..parts.range(batch[batch.len() - 1]).end;
        let (Memory { arena, shuttle, .. }, piece_rows) = (&*self.memory, self.piece_rows());
        batch.par_chunks(piece_rows).enumerate().try_for_each(|(piece, numbers)| {
            let mut rows = vec![0; numbers.len() * (HEAD + width)];
            for (row, &number) in rows.chunks_mut(HEAD + width).zip(numbers) {
                let range = parts.range(number);
                (row[0], row[1]) = ((range.start - values.start) as u64, range.len() as u64);
                if let Question::Ranks(choose) = question {
                    choose(range.len() as u64, nans[number], &mut row[HEAD..]);
                    assert!(row[HEAD..].iter().all(|&rank| rank < range.len() as u64));
                }
            }
            shuttle.write(arena, piece * piece_rows * (HEAD + width), &rows)
        })?;
        let arguments = SegmentArguments {
            array: self.source.array(values)?,
            rows: arena.pointer(),
            count: batch.len() as u64,
            slots: width as u32,
            top: matches!(question, Question::Top).into(),
        };
        // SAFETY: the rows were just written. Their segments lie in the array, have the lengths
        // that this kernel takes, and hold every rank that is asked of them.
        unsafe { self.kernel.launch(batch.len().div_ceil(self.rows_per_block), &arguments) }
    }

    /// Fills in the batch's answers, and gives the segments whose count of NaNs was not as thought.
    fn fetch(
        &self,
        batch: &[usize],
        mut slots: &mut [u64],
        mut nans: &mut [u64],
    ) -> Result<Vec<usize>> {
        let (&Work { question, width, .. }, piece_rows) = (self.work, self.piece_rows());
        let mut pieces = Vec::new();
        for (piece, numbers) in batch.chunks(piece_rows).enumerate().rev() {
            let own = (slots.split_off_mut(numbers[0] * width..), nans.split_off_mut(numbers[0]..));
            pieces.push((piece, numbers, own.0.zip(own.1).expect("the numbers are in order")));
        }
        let (Memory { arena, shuttle, .. }, words) = (&*self.memory, HEAD + width);
        let again = pieces.into_par_iter().rev().map(|(piece, numbers, (slots, nans))| {
            let (first, mut again) = (piece * piece_rows * words, Vec::new());
            let rows = shuttle.fetch(arena, first..first + numbers.len() * words)?;
            for (&number, row) in numbers.iter().zip(rows.chunks(words)) {
                let at = number - numbers[0];
                let own = &mut slots[at * width..][..width];
                own.copy_from_slice(&row[HEAD..]);
                if let Question::Top = question {
                    bytemuck::cast_slice_mut::<_, Pair>(own).sort_unstable();
                } else if row[1] != nans[at] {
                    nans[at] = row[1];
                    again.push(number);
                }
            }
            Ok(again)
        });
        Ok(again.collect::<Result<Vec<_>>>()?.concat())
    }
}

pub fn load(device: &gpu::Device, name: &str) -> Result<Kernel<SegmentArguments>> {
    Kernel::load(device, &MODULE, name, SEGMENT_THREADS)
}
