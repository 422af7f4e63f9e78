//! Groups of rows, and their totals. Those are integers, so the order of the rows never shows.

use std::sync::Arc;

use arrow_schema::DataType;
use bytemuck::Zeroable;
use gpu::{Buffer, Pointer};

use crate::launch::Entry;
use crate::layout::*;
use crate::{Column, Entries, Gpu, Index, Mask, Meaning, Result, RowNumbers, Words};

/// How many bits of a value a limb takes. Its total has room for those of all rows.
const LIMB_BITS: i32 = 32;
const WARP: usize = 32;

/// Which group each row is in. Groups are numbered in the order of their first rows.
#[derive(Clone)]
pub struct Groups {
    gpu: Gpu,
    rows: usize,
    /// Without keys there is one group, even of no rows.
    by_keys: Option<ByKeys>,
}

#[derive(Clone)]
struct ByKeys {
    firsts: RowNumbers,
    mask: Mask,
    counts: Arc<Buffer<u32>>,
    leaders: RowNumbers,
}

/// What one total takes of each row that has both its values, as in [`Total`].
#[derive(Clone, Copy)]
pub struct Addend<'a> {
    /// One of the `TAKES_` constants.
    pub takes: u32,
    /// Without them it counts the rows.
    pub values: Option<[&'a Column; 2]>,
    /// That of a limb's lowest bit.
    pub exponent: i32,
}

/// How an exact sum is made of totals.
#[derive(Clone, Copy)]
pub struct Sum {
    /// The exponent of its unit.
    pub exponent: i32,
    /// How many totals it has. Each has a unit of 2^32 times the one before.
    pub limbs: usize,
    /// How many bits its size may have.
    pub bits: i32,
    takes: u32,
}

impl Sum {
    /// That of a column's values in so many rows.
    pub fn of_values(x: &Column, rows: usize) -> Result<Self> {
        let bounds = x.bounds()?;
        let sum = Self::of_bits(bounds.lowest_bit, bounds.end_bit, rows, TAKES_LIMB);
        let fits_a_word = x.meaning() != Meaning::Double && sum.bits < i64::BITS as i32;
        Ok(if fits_a_word { Self { limbs: 1, takes: TAKES_WORD, ..sum } } else { sum })
    }

    /// That of their squares.
    pub fn of_squares(x: &Column, rows: usize) -> Result<Self> {
        Ok(Self { takes: TAKES_SQUARE_LIMB, ..Self::of_products(x, x, rows)? })
    }

    /// That of the products of two columns.
    pub fn of_products(x: &Column, y: &Column, rows: usize) -> Result<Self> {
        let x = x.bounds()?;
        let y = y.bounds()?;
        let lowest_bit = x.lowest_bit + y.lowest_bit;
        Ok(Self::of_bits(lowest_bit, x.end_bit + y.end_bit, rows, TAKES_PRODUCT_LIMB))
    }

    fn of_bits(lowest_bit: i32, end_bit: i32, rows: usize, takes: u32) -> Self {
        let bits = end_bit - lowest_bit;
        let limbs = (bits as usize).div_ceil(LIMB_BITS as usize).max(1);
        let row_bits = (usize::BITS - rows.leading_zeros()) as i32;
        Self { exponent: lowest_bit, limbs, bits: bits + row_bits, takes }
    }

    /// What its totals take.
    pub fn addends(self, values: [&Column; 2]) -> impl Iterator<Item = Addend<'_>> {
        (0..self.limbs as i32).map(move |limb| Addend {
            takes: self.takes,
            values: Some(values),
            exponent: self.exponent + limb * LIMB_BITS,
        })
    }

    /// The sums with these totals, if a word holds each. Those without a bit in `validity` are missing.
    pub fn in_words(limbs: &[Column], validity: Option<Mask>) -> Result<Option<Column>> {
        let gpu = limbs[0].gpu();
        let count = limbs[0].row_count();
        let words = match limbs {
            [only] => only.entries.words.clone(),
            [low, high] => {
                let sums = gpu.buffer::<i64>(count)?;
                let overflows = gpu.zeroed::<u32>(1)?;
                let arguments = JoinArguments {
                    low: low.entries.words.memory.pointer.cast(),
                    high: high.entries.words.memory.pointer.cast(),
                    sums: sums.pointer(),
                    overflows: overflows.pointer(),
                    count: count as u64,
                };
                // SAFETY: totals are a word for each group.
                unsafe { gpu.launch(Entry::of_keys("join_limbs"), count, &arguments)? };
                if overflows.get(0)? != 0 {
                    return Ok(None);
                }
                Words::signed(sums)
            }
            _ => return Ok(None),
        };
        let validity = validity.map(|validity| validity.bits.into());
        Ok(Some(
            Entries::new(gpu, count, words).with_validity(validity).into_column(DataType::Int64),
        ))
    }
}

impl Groups {
    /// Those of so many rows with these keys.
    pub fn new(gpu: &Gpu, keys: &[Column], rows: usize) -> Result<Self> {
        let mut groups = Self { gpu: gpu.clone(), rows, by_keys: None };
        if !keys.is_empty() {
            let Index { firsts, leaders: mask, .. } = Index::of_groups(gpu, keys, rows)?;
            let (leaders, counts) = mask.list(gpu, true)?;
            groups.by_keys = Some(ByKeys { firsts, mask, counts: counts.into(), leaders });
        }
        Ok(groups)
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.leaders().map_or(1, RowNumbers::count)
    }

    /// The first row of each, if they have keys.
    pub fn leaders(&self) -> Option<&RowNumbers> {
        self.by_keys.as_ref().map(|own| &own.leaders)
    }

    /// A column that orders the rows by their groups, if they have keys.
    pub fn numbers(&self) -> Option<Column> {
        self.by_keys.as_ref().map(|own| Column::of_rows(&self.gpu, &own.firsts))
    }

    /// The same groups, with only these of their rows.
    pub fn of_rows(&self, rows: &RowNumbers) -> Result<Self> {
        let mut fewer = Self { rows: rows.count(), ..self.clone() };
        if let Some(ByKeys { firsts, .. }) = &mut fewer.by_keys {
            *firsts = firsts.take(&self.gpu, rows)?;
        }
        Ok(fewer)
    }

    /// For each addend, a column with the total of each group.
    pub fn totals(&self, addends: &[Addend<'_>]) -> Result<Vec<Column>> {
        // A total may have two columns of its own.
        let has_pairs =
            addends.iter().filter_map(|own| own.values).any(|[x, y]| !std::ptr::eq(x, y));
        let mut columns = Vec::new();
        for addends in addends.chunks(MOST_TOTALS as usize >> u32::from(has_pairs)) {
            for words in self.add(addends)? {
                let entries = Entries::new(&self.gpu, self.count(), Words::signed(words));
                columns.push(entries.into_column(DataType::Int64));
            }
        }
        Ok(columns)
    }

    fn add<'a>(&self, addends: &[Addend<'a>]) -> Result<Vec<Buffer<u64>>> {
        let fitting = CACHED_WORDS as usize / addends.len().next_power_of_two();
        let slots = fitting.min(CACHED_SLOTS as usize);
        let mut arguments = TotalArguments {
            total_count: addends.len() as u32,
            rows: self.rows as u32,
            slots: slots as u32,
            copies: (slots / self.count().next_power_of_two()).clamp(1, WARP) as u32,
            ..Zeroable::zeroed()
        };
        if let Some(ByKeys { firsts, mask, counts, .. }) = &self.by_keys {
            arguments.grouping = Grouping {
                firsts: firsts.pointer(),
                mask: mask.pointer(),
                counts: counts.pointer(),
            };
        }
        let mut columns: Vec<&Column> = Vec::new();
        let mut buffers = Vec::new();
        for (total, addend) in arguments.totals.iter_mut().zip(addends) {
            let place_of = |column: &'a Column| {
                let known = columns.iter().position(|&other| std::ptr::eq(other, column));
                columns.extend(known.is_none().then_some(column));
                known.unwrap_or(columns.len() - 1) as u8
            };
            let [x, y] = addend.values.map_or([NO_COLUMN as u8; 2], |values| values.map(place_of));
            let buffer = self.gpu.zeroed::<u64>(self.count())?;
            let words: Pointer<u64> = buffer.pointer();
            *total = Total {
                words,
                exponent: addend.exponent,
                takes: addend.takes as u8,
                x,
                y,
                padding: 0,
            };
            buffers.push(buffer);
        }
        for (view, column) in arguments.views.iter_mut().zip(columns) {
            assert!(column.row_count() == self.rows);
            *view = column.view();
        }
        // SAFETY: each column has the rows, and each total a word for each group.
        unsafe { self.gpu.launch(Entry::ADD_TOTALS, self.rows, &arguments)? };
        Ok(buffers)
    }
}
