//! Many segments to a launch, for answers on the host. A batch's extents and answers lie in the arena.

use std::ops::{Range, RangeInclusive};

use gpu::{Pointer, Result};
use rayon::prelude::*;

use super::Memory;
use super::pieces::WINNER_BYTES;
use super::quantiles::count_nans;
use super::routes::{MIDDLING_ROW, SHORT_ROW};
use super::rows::{DeviceRows, Winners};
use super::source::Source;
use crate::layout::Rows;
use crate::values::{Choose, Question};
use crate::work::Work;

/// A block reads its segment again for every rank, so past this many reads of values in all it
/// is quicker to give the segment the whole GPU.
const BLOCK_READS: usize = 1 << 22;
/// Segments up to each of these lengths go together, since the longest of a batch chooses its kernel.
const CLASSES: [usize; 5] = [16, SHORT_ROW, 2048, MIDDLING_ROW, (1 << 30) - 1];
/// The words of a segment besides its slots: its extent, and its count of NaNs.
const HEAD: usize = 3;

/// Answers for the segments that a warp or a block can take, and gives the numbers of the others.
pub(super) fn answer_short(
    memory: &mut Memory,
    source: &mut Source,
    work: &Work,
    slots: &mut [u64],
    nans: &mut [u64],
) -> Result<Vec<usize>> {
    let is_top = matches!(work.question, Question::Top);
    // A sort of the winners takes memory beside the arena, and so is given a smaller batch.
    let words = HEAD + if is_top { work.width * (1 + WINNER_BYTES / 16) } else { work.width };
    let most_rows = memory.arena.len() / words;
    let searches = if is_top { 1 } else { work.width };
    let length = |number| work.parts.range(number).len();
    let with_length = |lengths: RangeInclusive<usize>| -> Vec<usize> {
        let numbers = (0..work.parts.count()).into_par_iter().with_min_len(1 << 14);
        numbers.filter(|&number| lengths.contains(&length(number))).collect()
    };
    let fitting = if most_rows == 0 { 0 } else { source.stretch().min(CLASSES[4]) };
    let usual = work.tuning.long_segment.min(BLOCK_READS / searches).min(fitting);
    // Long segments take turns, and blocks work side by side, so with many a block can take more.
    let mut long = with_length(usual + 1..=usize::MAX);
    let longest = usual.max(work.tuning.long_segment / searches * (long.len() / 2)).min(fitting);
    long.retain(|&number| length(number) > longest);

    let mut shortest = 1;
    for class in CLASSES {
        let numbers = with_length(shortest..=class.min(longest));
        shortest = class + 1;
        let mut rest = &numbers[..];
        while let Some(&first) = rest.first() {
            let end = work.parts.range(first).start + source.stretch();
            let fitting = rest.partition_point(|&number| work.parts.range(number).end <= end);
            let numbers = rest.split_off(..fitting.min(most_rows)).expect("it has so many");
            memory.arena.zero(Batch::nan_counts(numbers.len()))?;
            let batch = Batch::new(memory, source, work, numbers)?;
            match work.question {
                Question::Top => batch.top(slots)?,
                Question::Ranks(choose) => batch.ranks(choose, slots, nans)?,
            }
        }
    }
    Ok(long)
}

/// Segments that fit the arena and lie in one stretch. The arena has room for their extents, and then the rest.
struct Batch<'a> {
    memory: &'a Memory,
    work: &'a Work<'a>,
    numbers: &'a [usize],
    rows: DeviceRows<'a>,
}

impl<'a> Batch<'a> {
    fn new(
        memory: &'a Memory,
        source: &mut Source,
        work: &'a Work<'a>,
        numbers: &'a [usize],
    ) -> Result<Self> {
        let range_of = |number: usize| work.parts.range(number);
        let values = range_of(numbers[0]).start..range_of(numbers[numbers.len() - 1]).end;
        let array = source.array(values.clone())?;
        let lengths =
            numbers.par_iter().with_min_len(1 << 14).map(|&number| range_of(number).len());
        let longest = lengths.max().unwrap_or(0);
        let batch = |rows| {
            let rows = DeviceRows { device: &memory.device, rows, piece: work.tuning.piece };
            Self { memory, work, numbers, rows }
        };

        // The rows of a matrix need no extents, and sending those takes longer than a short row's answer.
        let has_no_gap = numbers[numbers.len() - 1] - numbers[0] + 1 == numbers.len();
        if has_no_gap && values.len() == longest * numbers.len() {
            let start = Pointer::at(array.bytes.address() + array.first * work.coding.width);
            return Ok(batch(Rows::compact(start, work.coding, numbers.len(), longest)));
        }
        let batch = batch(Rows {
            extents: memory.arena.pointer(),
            ..Rows::compact(array.bytes, work.coding, numbers.len(), longest)
        });
        batch.send(0, 2, |number, extent| {
            extent[0] = array.first + (range_of(number).start - values.start) as u64;
            extent[1] = range_of(number).len() as u64;
        })?;
        Ok(batch)
    }

    /// The words of the arena in which so many segments count their NaNs, from zero.
    fn nan_counts(segments: usize) -> Range<usize> {
        2 * segments..HEAD * segments
    }

    /// How many segments a thread carries at a time. Their values then fill whole words.
    fn piece_rows(&self) -> usize {
        self.work.tuning.piece.div_ceil(HEAD + self.work.width).next_multiple_of(8)
    }

    /// Sends `width` words for each segment, to the arena from word `start` on.
    fn send(
        &self,
        start: usize,
        width: usize,
        fill: impl Fn(usize, &mut [u64]) + Sync,
    ) -> Result<()> {
        let Memory { arena, staging_pool, .. } = self.memory;
        self.numbers.par_chunks(self.piece_rows()).enumerate().try_for_each(|(piece, numbers)| {
            let mut words = vec![0; numbers.len() * width];
            for (own, &number) in words.chunks_mut(width).zip(numbers) {
                fill(number, own);
            }
            staging_pool.write(arena, start + piece * self.piece_rows() * width, &words)
        })
    }

    /// Fetches `bytes` for each segment, from word `start` of the arena on. `take` gets those with the
    /// segment's `width` answers.
    fn fetch(
        &self,
        start: usize,
        bytes: usize,
        mut answers: &mut [u64],
        width: usize,
        take: impl Fn(&[u8], &mut [u64]) + Sync,
    ) -> Result<()> {
        let mut pieces = Vec::new();
        for (piece, numbers) in self.numbers.chunks(self.piece_rows()).enumerate().rev() {
            let own =
                answers.split_off_mut(numbers[0] * width..).expect("the numbers are in order");
            let first = start + piece * self.piece_rows() * bytes / 8;
            let words: Range<usize> = first..first + (numbers.len() * bytes).div_ceil(8);
            pieces.push((words, numbers, own));
        }
        let Memory { arena, staging_pool, .. } = self.memory;
        pieces.into_par_iter().try_for_each(|(words, numbers, answers)| {
            let words = staging_pool.fetch(arena, words)?;
            for (&number, own) in numbers.iter().zip(bytemuck::cast_slice(&words).chunks(bytes)) {
                take(own, &mut answers[(number - numbers[0]) * width..][..width]);
            }
            Ok(())
        })
    }

    fn pointer<T>(&self, word: usize) -> Pointer<T> {
        self.memory.arena.pointer_at(word).cast()
    }

    fn top(&self, slots: &mut [u64]) -> Result<()> {
        let Work { coding, width, .. } = *self.work;
        let k = width / 2;
        let indices = 2 * self.numbers.len();
        let values = indices + k * self.numbers.len();
        // SAFETY: the arena has two words for each winner.
        unsafe {
            self.rows
                .top(k, Winners { values: self.pointer(values), indices: self.pointer(indices) })?
        };

        let value_bytes = coding.width as usize;
        self.fetch(values, k * value_bytes, slots, width, |values, pairs| {
            for (pair, value) in pairs.chunks_mut(2).zip(values.chunks(value_bytes)) {
                pair[0] = coding.key_of_bytes(value);
            }
        })?;
        self.fetch(indices, k * 8, slots, width, |indices, pairs| {
            for (pair, &index) in pairs.chunks_mut(2).zip(indices.as_chunks().0) {
                pair[1] = u64::from_ne_bytes(index);
            }
        })
    }

    fn ranks(&self, choose: Choose<'_>, slots: &mut [u64], nans: &mut [u64]) -> Result<()> {
        let Work { coding, width, parts, .. } = *self.work;
        let counts = Self::nan_counts(self.numbers.len()).start;
        let ranks = HEAD * self.numbers.len();
        if coding.magnitude != 0 {
            // SAFETY: the arena has a zero for each segment.
            unsafe { count_nans(&self.rows, self.pointer(counts))? };
            self.fetch(counts, 4, nans, 1, |count, nans| {
                nans[0] = bytemuck::pod_read_unaligned::<u32>(count).into();
            })?;
        }

        self.send(ranks, width, |number, own| {
            let length = parts.range(number).len() as u64;
            choose(length, nans[number], own);
            assert!(own.iter().all(|&rank| rank < length));
        })?;
        // SAFETY: the ranks were just checked and sent.
        unsafe { self.rows.ranks(self.pointer(ranks), width)? };
        self.fetch(ranks, 8 * width, slots, width, |keys, own| {
            bytemuck::cast_slice_mut(own).copy_from_slice(keys);
        })
    }
}
