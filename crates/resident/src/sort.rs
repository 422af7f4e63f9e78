//! Puts rows in order. Their keys are fields of bits, end to end, which a stable radix sort takes a word at a
//! time from the last on.

use std::ops::Range;

use arrow_schema::DataType;
use bytemuck::Zeroable;
use gpu::primitives::Sort;
use gpu::{Buffer, Pointer};

use crate::launch::Entry;
use crate::layout::*;
use crate::{Column, Entries, Gpu, Meaning, Result, RowNumbers, Words, decline};

/// So many rows stand for all when the best are sought.
const SAMPLE_ROWS: usize = 1 << 15;
/// Seeking the best first pays if one row in so many is wanted, or fewer.
const SELECTIVE: usize = 4;

/// One key of an order.
#[derive(Clone)]
pub struct Key {
    /// What is compared.
    pub column: Column,
    /// Whether the greatest value comes first.
    pub is_descending: bool,
    /// Whether missing values come before the others, in either direction.
    pub nulls_first: bool,
}

impl Key {
    /// The usual order of a column, with its missing values last.
    pub fn ascending(column: Column) -> Self {
        Self { column, is_descending: false, nulls_first: false }
    }
}

struct Field {
    column: Column,
    holds: u32,
    least: i64,
    bits: u32,
    is_flipped: bool,
}

/// The fields of some keys, as far as they are known.
struct Fields {
    all: Vec<Field>,
    /// Whether they settle the order. If not, the last has only the start of a text.
    is_whole: bool,
}

impl Fields {
    fn of(keys: &[Key]) -> Result<Self> {
        let mut all = Vec::new();
        for Key { column, is_descending, nulls_first } in keys {
            let field = |column: &Column, holds, bits, is_flipped| Field {
                column: column.clone(),
                holds,
                least: 0,
                bits,
                is_flipped,
            };
            if column.may_be_missing() {
                all.push(field(column, HOLDS_MISSING, 1, *nulls_first));
            }
            let ordered = if column.meaning() == Meaning::Text {
                column.ranks()?
            } else {
                Some(column.clone())
            };
            let Some(ordered) = ordered else {
                all.push(field(column, HOLDS_PREFIX, u64::BITS, *is_descending));
                return Ok(Self { all, is_whole: false });
            };
            let bounds = ordered.bounds()?;
            let bits = u64::BITS - bounds.spread().leading_zeros();
            all.push(Field {
                least: bounds.least,
                ..field(&ordered, HOLDS_DISTANCE, bits, *is_descending)
            });
        }
        Ok(Self { all, is_whole: true })
    }

    fn bits(&self) -> u32 {
        self.all.iter().map(|field| field.bits).sum()
    }

    /// A word for each of so many rows, or of those in `order`, with these bits of its fields.
    fn words(
        &self,
        gpu: &Gpu,
        bits: Range<u32>,
        order: Pointer<u32>,
        rows: usize,
    ) -> Result<Buffer<u64>> {
        let words = gpu.buffer(rows)?;
        let mut arguments = SortWordArguments {
            order,
            words: words.pointer(),
            rows: rows as u32,
            ..Zeroable::zeroed()
        };
        let mut start = 0;
        for field in &self.all {
            let end = start + field.bits;
            let shared = start.max(bits.start)..end.min(bits.end);
            start = end;
            if shared.is_empty() {
                continue;
            }
            let Some(place) = arguments.fields.get_mut(arguments.field_count as usize) else {
                return decline("so many keys");
            };
            *place = SortField {
                view: field.column.view(),
                least: field.least,
                flip: if field.is_flipped { u64::MAX } else { 0 },
                kept: u64::MAX >> (u64::BITS - shared.len() as u32),
                holds: field.holds,
                down: end - shared.end,
                up: (bits.end - shared.end).into(),
            };
            arguments.field_count += 1;
        }
        // SAFETY: this file's callers give only rows that the keys have.
        unsafe { gpu.launch(Entry::of_rows("make_sort_words"), rows, &arguments)? };
        Ok(words)
    }
}

fn numbers_of(rows: RowNumbers) -> Buffer<u32> {
    std::sync::Arc::into_inner(rows.numbers).expect("they are new")
}

fn widen_keys(keys: &[Key]) -> Result<Vec<Key>> {
    keys.iter().map(|key| Ok(Key { column: key.column.widened()?, ..*key })).collect()
}

fn take_keys(gpu: &Gpu, keys: &[Key], rows: &RowNumbers) -> Result<Vec<Key>> {
    let columns = Column::take_all(gpu, keys.iter().map(|key| &key.column), rows)?;
    Ok(keys.iter().zip(columns).map(|(key, column)| Key { column, ..*key }).collect())
}

/// The rows whose first bits are no worse than those of the `limit`th best of a sample.
fn better_than_a_sample(gpu: &Gpu, keys: &[Key], rows: usize, limit: usize) -> Result<RowNumbers> {
    let fields = Fields::of(keys)?;
    // A range is of words with a sign.
    let bits = fields.bits().min(u64::BITS - 1);
    let count = SAMPLE_ROWS.max(limit * SELECTIVE).min(rows);
    let sample = RowNumbers::spaced(gpu, 0, rows / count, count)?;
    let mut sampled = fields.words(gpu, 0..bits, sample.pointer(), count)?;
    Sort::new(gpu.device(), count)?.sort((&mut sampled, &mut numbers_of(sample)), count, bits)?;
    let worst = sampled.get(limit - 1)?;

    let words = fields.words(gpu, 0..bits, Pointer::NULL, rows)?;
    let words = Entries::new(gpu, rows, Words::signed(words)).into_column(DataType::Int64);
    words.rows_between(0, worst as i64)?.set_rows(gpu)
}

/// Some of so many rows, in their own order, among which are the first `limit` by these keys and all that tie
/// with those. It gives nothing if it leaves none out.
pub fn contenders(
    gpu: &Gpu,
    keys: &[Key],
    mut rows: usize,
    limit: usize,
) -> Result<Option<RowNumbers>> {
    let mut keys = widen_keys(keys)?;
    let mut kept: Option<RowNumbers> = None;
    while limit > 0 && limit <= rows / SELECTIVE {
        let better = better_than_a_sample(gpu, &keys, rows, limit)?;
        if better.count() > rows / 2 {
            break;
        }
        keys = take_keys(gpu, &keys, &better)?;
        rows = better.count();
        kept = Some(match kept {
            Some(kept) => kept.take(gpu, &better)?,
            None => better,
        });
    }
    Ok(kept)
}

/// The numbers of so many rows in their order, as far as the first `limit`. Ties keep the order that they had.
pub fn sorted_rows(gpu: &Gpu, keys: &[Key], rows: usize, limit: usize) -> Result<RowNumbers> {
    let keys = &widen_keys(keys)?;
    // So few rows are sorted as quickly as a sample of them is.
    let kept = if rows > SAMPLE_ROWS { contenders(gpu, keys, rows, limit)? } else { None };
    let (keys, rows) = match &kept {
        Some(kept) => (take_keys(gpu, keys, kept)?, kept.count()),
        None => (keys.to_vec(), rows),
    };
    let fields = Fields::of(&keys)?;
    if !fields.is_whole {
        return decline("an order by so many different texts");
    }

    let mut order = numbers_of(RowNumbers::of_range(gpu, 0..rows)?);
    let mut sort = Sort::new(gpu.device(), rows)?;
    let mut end = fields.bits();
    while end > 0 {
        let start = end.saturating_sub(u64::BITS);
        let mut words = fields.words(gpu, start..end, order.pointer(), rows)?;
        sort.sort((&mut words, &mut order), rows, end - start)?;
        end = start;
    }
    if limit < rows {
        order = order.resized(limit, limit)?;
    }
    let order = RowNumbers::new(order, false);
    kept.map_or(Ok(order.clone()), |kept| kept.take(gpu, &order))
}
