//! Packs typed rows for the GPU, as `kernels/aggregate/layout.h` describes them.
//!
//! The thread that has decoded a batch has its values in its cache, so it also runs the expressions.
//! Only the keys and the arguments of the rows that pass the filter cross the bus.

use column::{Block, CellBuffer, Cells};
use expr::Evaluator;

use crate::aggregate::key::{self, Inline};
use crate::aggregate::layout::{KIND_DOUBLE, KIND_MISSING, LONG_KEY, PACKED_KINDS_WORD};
use crate::aggregate::lookup::{build_key, first_not_utf8, key_cells};
use crate::aggregate::plan::Plan;

/// The size of a chunk of packed rows, which have their long keys after them.
#[derive(Debug, Clone, Copy)]
pub struct Packed {
    pub rows: usize,
    pub arena_words: usize,
}

/// How many words a packed row has.
pub fn row_words(plan: &Plan) -> usize {
    first_value_word(plan) + plan.arguments.len()
}

fn first_value_word(plan: &Plan) -> usize {
    PACKED_KINDS_WORD as usize + plan.arguments.len().div_ceil(8)
}

/// One thread's rows that have yet to be sent.
pub struct Packer<'a> {
    plan: &'a Plan,
    words: Vec<u64>,
    arena: Vec<u64>,
    cells: Vec<CellBuffer>,
    key: Vec<u64>,
}

impl<'a> Packer<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self { plan, words: Vec::new(), arena: Vec::new(), cells: Vec::new(), key: Vec::new() }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.words[..]) + size_of_val(&self.arena[..])
    }

    /// Packs all of a block's rows, or none. Those with a fault, with a value that only the CPU can
    /// add up, or of more than `most_bytes` together are left as they are.
    pub fn add(&mut self, block: &Block<'_>, evaluator: &mut Evaluator, most_bytes: usize) -> bool {
        let bytes_before = self.bytes();
        let words_before = self.words.len();
        let arena_before = self.arena.len();
        self.words.resize(words_before + block.len() * row_words(self.plan), 0);
        let is_packed = block.vectors.run(
            #[inline(always)]
            || {
                self.write_values(words_before, block, evaluator)
                    && self.write_keys(words_before, block, evaluator)
            },
        );
        if is_packed && self.bytes() - bytes_before <= most_bytes {
            return true;
        }
        self.words.truncate(words_before);
        self.arena.truncate(arena_before);
        false
    }

    #[inline(always)]
    fn write_values(&mut self, start: usize, block: &Block<'_>, evaluator: &mut Evaluator) -> bool {
        let plan = self.plan;
        for (index, argument) in plan.arguments.iter().enumerate() {
            let numbers = evaluator.run(&plan.programs, argument.program, block);
            let kind_word = PACKED_KINDS_WORD as usize + index / 8;
            let value_word = first_value_word(plan) + index;
            let mut is_for_cpu = false;
            for (row, number) in self.words[start..].chunks_exact_mut(row_words(plan)).zip(numbers)
            {
                row[kind_word] |= u64::from(number.kind) << (index % 8 * 8);
                row[value_word] = number.bits as u64;
                let is_nan =
                    (number.kind == KIND_DOUBLE) & f64::from_bits(number.bits as u64).is_nan();
                is_for_cpu |= (number.kind > KIND_MISSING) | is_nan;
            }
            if is_for_cpu || !evaluator.wide_rows().is_empty() {
                return false;
            }
        }
        true
    }

    #[inline(always)]
    fn write_keys(&mut self, start: usize, block: &Block<'_>, evaluator: &mut Evaluator) -> bool {
        let Self { plan, words, arena, cells, key } = self;
        let mut bad = Vec::new();
        let columns = key_cells(plan, block, evaluator, cells, &mut bad);
        if write_short_keys(&columns, words[start..].chunks_exact_mut(row_words(plan))) {
            return bad.is_empty();
        }
        for (index, row) in words[start..].chunks_exact_mut(row_words(plan)).enumerate() {
            key.clear();
            build_key(&columns, index, key);
            if first_not_utf8(&columns, index, key).is_some() {
                return false;
            }
            if let [first, second] = key[..] {
                row[..2].copy_from_slice(&[first, second]);
            } else {
                row[..2].copy_from_slice(&[plan.hasher.words(key), LONG_KEY | arena.len() as u64]);
                arena.push(key.len() as u64);
                arena.extend_from_slice(key);
            }
        }
        bad.is_empty()
    }

    /// Moves its rows to a chunk of just their size.
    pub fn move_to(&mut self, chunk: &mut [u8]) -> Packed {
        let (rows, arena) = chunk.split_at_mut(size_of_val(&self.words[..]));
        rows.copy_from_slice(bytemuck::cast_slice(&self.words));
        arena.copy_from_slice(bytemuck::cast_slice(&self.arena));
        let rows = self.words.len() / row_words(self.plan);
        let packed = Packed { rows, arena_words: self.arena.len() };
        self.words.clear();
        self.arena.clear();
        packed
    }
}

/// Writes each row's key, and says whether that is all there is to do: whether all are short and ASCII.
#[inline(always)]
fn write_short_keys<'a>(columns: &[Cells<'_>], rows: impl Iterator<Item = &'a mut [u64]>) -> bool {
    let mut are_plain = columns.iter().all(|cells| cells.empty_texts().is_empty());
    let write = |(row, key): (&mut [u64], Inline)| {
        are_plain &= key::is_short_and_ascii(key, columns.len());
        row[..2].copy_from_slice(&key);
    };
    match *columns {
        [only] => rows.zip(key::each_of_one(only)).for_each(write),
        [left, right] => rows.zip(key::each_of_two(left, right)).for_each(write),
        _ => return false,
    }
    are_plain
}
