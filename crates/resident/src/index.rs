//! Finds the first row with each key. Groups, joins and distinct rows all stand on that.

use bytemuck::Zeroable;
use gpu::{Buffer, Pointer};

use crate::launch::Entry;
use crate::layout::{IndexArguments, Keys, MOST_KEYS};
use crate::{Column, Gpu, Mask, Meaning, Result, RowNumbers, decline};

/// Keys get a slot for each of their possible values if that takes at most so many for each row.
const DENSE_SLOTS_TO_A_ROW: u64 = 4;
const LEAST_DENSE_SLOTS: u64 = 1 << 12;
const MOST_SLOTS: u64 = 1 << 31;

/// What a missing value in a key is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    /// One more value, as in a group-by.
    IsAValue,
    /// Equal to nothing, as in a join.
    EqualsNothing,
}

/// The keys of some rows.
pub struct Index {
    pub(crate) gpu: Gpu,
    keys: Vec<Column>,
    arguments: IndexArguments,
    _slots: Buffer<u32>,
    has_repeats: Buffer<u32>,
    /// For each row the first that has its key, or a gap if that equals nothing.
    pub firsts: RowNumbers,
    /// The rows that are first.
    pub leaders: Mask,
}

/// What a search for some rows' keys has found.
pub struct Found {
    /// For each, the first indexed row with its key, or a gap.
    pub firsts: RowNumbers,
    /// Those that have one.
    pub mask: Mask,
}

/// Makes keys dense, and gives their count of slots, if that is at most so many.
fn make_dense(keys: &mut Keys, columns: &[Column], most_slots: u64) -> Result<Option<u64>> {
    let mut slots = 1u64;
    for (key, column) in columns.iter().enumerate() {
        if matches!(column.meaning(), Meaning::Text | Meaning::Double) {
            return Ok(None);
        }
        let bounds = column.bounds()?;
        keys.least[key] = bounds.least;
        // One digit is that of a missing value.
        keys.digits[key] = bounds.spread().saturating_add(2);
        slots = slots.saturating_mul(keys.digits[key]);
    }
    keys.is_dense = (slots <= most_slots).into();
    Ok((slots <= most_slots).then_some(slots))
}

fn with_views(mut keys: Keys, columns: &[Column], rows: usize) -> Keys {
    for (view, column) in keys.views.iter_mut().zip(columns) {
        assert!(column.row_count() >= rows);
        *view = column.view();
    }
    Keys { count: columns.len() as u32, ..keys }
}

impl Index {
    /// That of so many rows, in which about `sought` others will be sought.
    pub fn new(
        gpu: &Gpu,
        columns: Vec<Column>,
        rows: usize,
        missing: Missing,
        sought: usize,
    ) -> Result<Self> {
        if columns.len() > MOST_KEYS as usize {
            return decline("so many keys");
        }
        if columns.iter().any(|column| column.meaning() == Meaning::Opaque) {
            return decline("a key of a type that the GPU cannot compare");
        }
        let mut keys = with_views(Keys::zeroed(), &columns, rows);
        let most_dense = DENSE_SLOTS_TO_A_ROW * (rows + sought) as u64;
        let dense =
            make_dense(&mut keys, &columns, most_dense.clamp(LEAST_DENSE_SLOTS, MOST_SLOTS))?;
        let slot_count = dense.map_or((2 * rows).next_power_of_two(), |slots| slots as usize);

        let slots = gpu.zeroed(slot_count)?;
        let firsts = RowNumbers::new(gpu.buffer(rows)?, missing == Missing::EqualsNothing);
        let leaders = Mask::unfilled(gpu, rows)?;
        let has_repeats = gpu.zeroed(1)?;
        let arguments = IndexArguments {
            keys,
            probes: keys,
            slots: slots.pointer(),
            firsts: firsts.pointer(),
            mask: leaders.pointer(),
            // No file can be made to collide, and no result depends on it.
            seed: fastrand::u64(..),
            slot_mask: slot_count as u32 - 1,
            rows: rows as u32,
            skips_missing: (missing == Missing::EqualsNothing).into(),
            padding: 0,
            has_repeats: has_repeats.pointer(),
        };
        // SAFETY: the bounds hold for each key, and a hashed table is at most half full.
        unsafe {
            gpu.launch(Entry::of_keys("insert_keys"), rows, &arguments)?;
            gpu.launch(Entry::of_keys("settle_firsts"), rows, &arguments)?;
        }
        let gpu = gpu.clone();
        Ok(Self { gpu, keys: columns, arguments, _slots: slots, has_repeats, firsts, leaders })
    }

    /// That of rows that are grouped by any number of keys. It cannot be searched.
    pub fn of_groups(gpu: &Gpu, keys: &[Column], rows: usize) -> Result<Self> {
        let mut keys: Vec<Column> = keys.iter().map(Column::identities).collect::<Result<_>>()?;
        // The first row with some keys stands for them all.
        while keys.len() > MOST_KEYS as usize {
            let last = keys.split_off(keys.len() - MOST_KEYS as usize);
            keys.push(Column::of_rows(
                gpu,
                &Self::new(gpu, last, rows, Missing::IsAValue, 0)?.firsts,
            ));
        }
        Self::new(gpu, keys, rows, Missing::IsAValue, 0)
    }

    /// Whether two of its rows have one key.
    pub fn has_repeats(&self) -> Result<bool> {
        Ok(self.has_repeats.get(0)? != 0)
    }

    /// Seeks the keys of so many rows, whose words mean what its own do.
    pub fn find(&self, columns: &[Column], rows: usize) -> Result<Found> {
        assert!(columns.iter().map(Column::meaning).eq(self.keys.iter().map(Column::meaning)));
        let firsts = RowNumbers::new(self.gpu.buffer(rows)?, true);
        let mask = Mask::unfilled(&self.gpu, rows)?;
        let arguments = IndexArguments {
            probes: with_views(self.arguments.keys, columns, rows),
            firsts: firsts.pointer(),
            mask: mask.pointer(),
            rows: rows as u32,
            has_repeats: Pointer::NULL,
            ..self.arguments
        };
        // SAFETY: the index keeps its keys alive, and the kernel checks a probe against the bounds.
        unsafe { self.gpu.launch(Entry::of_keys("find_keys"), rows, &arguments)? };
        Ok(Found { firsts, mask })
    }
}
