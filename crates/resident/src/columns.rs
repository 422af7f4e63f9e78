//! A column in device memory, and what is known of its values.

use std::sync::{Arc, OnceLock};

use arrow_array::ArrayRef;
use arrow_schema::{DataType, TimeUnit};
use bytemuck::Pod;
use gpu::{Buffer, Pointer};

use crate::launch::Entry;
use crate::layout::*;
use crate::{Gpu, Mask, Result, RowNumbers, decline};

/// Device memory, and what keeps it alive.
#[derive(Clone)]
pub struct Memory {
    /// Where it starts.
    pub pointer: Pointer<u8>,
    _owner: Arc<dyn Send + Sync>,
}

impl Memory {
    /// No memory of its own, for what only has to stay alive.
    pub(crate) fn keeping(owner: Arc<dyn Send + Sync>) -> Self {
        Self { pointer: Pointer::NULL, _owner: owner }
    }
}

impl<T: Pod + Send + Sync> From<Arc<Buffer<T>>> for Memory {
    fn from(buffer: Arc<Buffer<T>>) -> Self {
        Self { pointer: buffer.pointer().cast(), _owner: buffer }
    }
}

impl<T: Pod + Send + Sync> From<Buffer<T>> for Memory {
    fn from(buffer: Buffer<T>) -> Self {
        Arc::new(buffer).into()
    }
}

/// Values of one width.
#[derive(Clone)]
pub struct Words {
    /// Where they are.
    pub memory: Memory,
    /// In bytes. Values of no width are bits.
    pub width: u32,
    /// Whether narrow ones have no sign.
    pub is_unsigned: bool,
}

impl Words {
    /// Items with a sign.
    pub fn signed<T: Pod + Send + Sync>(buffer: Buffer<T>) -> Self {
        Self { memory: buffer.into(), width: size_of::<T>() as u32, is_unsigned: false }
    }
}

/// What a column's words stand for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// The digits of a number with so many places.
    Decimal(u32),
    /// The bits of a double.
    Double,
    /// 0 or 1.
    Bool,
    /// A count of so many microseconds.
    Time(i64),
    /// A [`StoredText`].
    Text,
    /// Nothing that a kernel knows, so they can only be moved.
    Opaque,
}

impl Meaning {
    /// That of a type.
    pub fn of(data_type: &DataType) -> Self {
        use DataType::*;
        match *data_type {
            Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 => Self::Decimal(0),
            Decimal32(..=18, places @ 0..=18)
            | Decimal64(..=18, places @ 0..=18)
            | Decimal128(..=18, places @ 0..=18) => Self::Decimal(places as u32),
            Float64 => Self::Double,
            Boolean => Self::Bool,
            Date32 => Self::Time(DAY_MICROS),
            Timestamp(TimeUnit::Second, _) => Self::Time(SECOND_MICROS),
            Timestamp(TimeUnit::Millisecond, _) => Self::Time(1000),
            Timestamp(TimeUnit::Microsecond, _) => Self::Time(1),
            Utf8 | LargeUtf8 | Utf8View => Self::Text,
            _ => Self::Opaque,
        }
    }

    /// The kind of [`View`] that has such values.
    pub fn kind(self) -> u32 {
        match self {
            Self::Decimal(places) => places,
            Self::Double => KIND_DOUBLE,
            Self::Text => OF_TEXTS,
            _ => 0,
        }
    }
}

/// What holds for all of a column's entries, and so for its rows. A double counts as the integer that orders
/// as it does.
#[derive(Debug, Clone, Copy, Default)]
pub struct Bounds {
    /// The least word, or 0 if there is none.
    pub least: i64,
    /// The greatest.
    pub greatest: i64,
    /// Whether some double is NaN.
    pub has_nan: bool,
    /// The exponent of the lowest bit that any value's size may have.
    pub lowest_bit: i32,
    /// And one more than that of the highest.
    pub end_bit: i32,
}

/// The values that the rows of columns lead to.
pub struct Entries {
    pub(crate) gpu: Gpu,
    pub(crate) count: usize,
    pub(crate) words: Words,
    pub(crate) validity: Option<Memory>,
    /// What its texts point into, and about how many bytes they have.
    pub(crate) texts: Vec<Memory>,
    pub(crate) text_bytes: usize,
    /// The values, if they are of a type that stays on the host.
    pub(crate) on_host: Option<ArrayRef>,
    bounds: OnceLock<Bounds>,
    /// For each text, how many different ones are less.
    pub(crate) ranks: OnceLock<Column>,
}

impl Entries {
    /// So many values, of which none is missing.
    pub fn new(gpu: &Gpu, count: usize, words: Words) -> Self {
        Self {
            gpu: gpu.clone(),
            count,
            words,
            validity: None,
            texts: Vec::new(),
            text_bytes: 0,
            on_host: None,
            bounds: OnceLock::new(),
            ranks: OnceLock::new(),
        }
    }

    /// The same with a bit for each that is not missing.
    #[must_use]
    pub fn with_validity(self, validity: Option<Memory>) -> Self {
        Self { validity, ..self }
    }

    /// The same, whose texts lie in this memory and have about so many bytes.
    #[must_use]
    pub fn with_texts(self, texts: Vec<Memory>, text_bytes: usize) -> Self {
        Self { texts, text_bytes, ..self }
    }

    /// The column with a row for each.
    pub fn into_column(self, data_type: DataType) -> Column {
        Column { data_type, len: self.count, rows: None, codes: None, entries: self.into() }
    }
}

/// A row leads through `rows` and then `codes` to an entry. Clones share all three.
#[derive(Clone)]
pub struct Column {
    pub(crate) data_type: DataType,
    pub(crate) len: usize,
    pub(crate) rows: Option<RowNumbers>,
    pub(crate) codes: Option<Words>,
    pub(crate) entries: Arc<Entries>,
}

impl Column {
    /// The numbers of some rows, of which none is a gap.
    pub fn of_rows(gpu: &Gpu, rows: &RowNumbers) -> Self {
        let words = Words { memory: rows.numbers.clone().into(), width: 4, is_unsigned: true };
        Entries::new(gpu, rows.count(), words).into_column(DataType::Int64)
    }

    /// The bits of a mask.
    pub fn of_mask(gpu: &Gpu, mask: &Mask, validity: Option<&Mask>) -> Self {
        let words = Words { memory: mask.bits.clone().into(), width: 0, is_unsigned: true };
        let validity = validity.map(|validity| validity.bits.clone().into());
        Entries::new(gpu, mask.rows, words).with_validity(validity).into_column(DataType::Boolean)
    }

    /// The GPU that it lies on.
    pub fn gpu(&self) -> &Gpu {
        &self.entries.gpu
    }

    /// Its type on the host.
    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// What its words stand for.
    pub fn meaning(&self) -> Meaning {
        if self.entries.on_host.is_some() { Meaning::Opaque } else { Meaning::of(&self.data_type) }
    }

    /// How many rows it has.
    pub fn row_count(&self) -> usize {
        self.len
    }

    /// The same words as another type, which orders them alike.
    #[must_use]
    pub fn as_type(&self, data_type: DataType) -> Self {
        Self { data_type, ..self.clone() }
    }

    /// Whether some value may be missing.
    pub fn may_be_missing(&self) -> bool {
        self.entries.validity.is_some() || self.has_gaps() || self.entries.on_host.is_some()
    }

    pub(crate) fn has_gaps(&self) -> bool {
        self.rows.as_ref().is_some_and(|rows| rows.has_gaps)
    }

    /// About how many bytes a row takes on the host.
    pub fn host_bytes_per_row(&self) -> usize {
        let Entries { count, text_bytes, on_host, .. } = &*self.entries;
        let more = on_host.as_ref().map_or(*text_bytes, |array| array.get_array_memory_size());
        self.data_type.primitive_width().unwrap_or(16) + more.div_ceil(*count.max(&1))
    }

    /// So many rows whose `codes` name these values.
    #[must_use]
    pub fn coded(self, codes: Words, len: usize) -> Self {
        assert!(self.rows.is_none() && self.codes.is_none());
        Self { codes: Some(codes), len, ..self }
    }

    /// Its entries, as a column of their own.
    pub(crate) fn dictionary(&self) -> Self {
        Self { len: self.entries.count, rows: None, codes: None, ..self.clone() }
    }

    /// Its rows, with the values of a column that has a row for each of its entries.
    pub(crate) fn through(&self, dictionary: &Self) -> Self {
        assert!(dictionary.rows.is_none() && dictionary.codes.is_none());
        let Self { data_type, entries, .. } = dictionary.clone();
        Self { data_type, entries, ..self.clone() }
    }

    /// Whether work on its entries is much less than on its rows.
    pub(crate) fn repeats_its_entries(&self) -> bool {
        self.entries.count <= self.len / 2
    }

    /// These of its rows.
    pub fn take(&self, gpu: &Gpu, rows: &RowNumbers) -> Result<Self> {
        Ok(Self::take_all(gpu, [self], rows)?.remove(0))
    }

    /// The same rows of several. Those that shared their rows' numbers still do.
    pub fn take_all<'a>(
        gpu: &Gpu,
        columns: impl IntoIterator<Item = &'a Self>,
        rows: &RowNumbers,
    ) -> Result<Vec<Self>> {
        let mut known: Vec<(&RowNumbers, RowNumbers)> = Vec::new();
        let mut taken = Vec::new();
        for column in columns {
            let own = match &column.rows {
                None => rows.clone(),
                Some(old) => {
                    let is_same =
                        |(other, _): &&(&RowNumbers, _)| Arc::ptr_eq(&other.numbers, &old.numbers);
                    let new = match known.iter().find(is_same) {
                        Some((_, new)) => new.clone(),
                        None => old.take(gpu, rows)?,
                    };
                    known.push((old, new.clone()));
                    new
                }
            };
            taken.push(Self { len: rows.count(), rows: Some(own), ..column.clone() });
        }
        Ok(taken)
    }

    /// A range of its rows.
    pub fn slice(&self, rows: std::ops::Range<usize>) -> Result<Self> {
        match rows.start {
            0 => Ok(self.head(rows.end)),
            _ => self.take(self.gpu(), &RowNumbers::of_range(self.gpu(), rows)?),
        }
    }

    /// Its first rows.
    #[must_use]
    pub fn head(&self, len: usize) -> Self {
        Self { len: len.min(self.len), ..self.clone() }
    }

    pub(crate) fn view(&self) -> View {
        let Entries { words, validity, .. } = &*self.entries;
        let meaning = self.meaning();
        View {
            rows: self.rows.as_ref().map_or(Pointer::NULL, RowNumbers::pointer),
            codes: self.codes.as_ref().map_or(Pointer::NULL, |codes| codes.memory.pointer),
            values: words.memory.pointer,
            validity: validity.as_ref().map_or(Pointer::NULL, |bits| bits.pointer.cast()),
            scale: if let Meaning::Time(micros) = meaning { micros } else { 1 },
            code_width: self.codes.as_ref().map_or(0, |codes| codes.width),
            width: words.width,
            kind: meaning.kind(),
            is_unsigned: words.is_unsigned.into(),
        }
    }

    /// Those of its entries, which are found once.
    pub fn bounds(&self) -> Result<Bounds> {
        if let Some(bounds) = self.entries.bounds.get() {
            return Ok(*bounds);
        }
        if matches!(self.meaning(), Meaning::Text | Meaning::Opaque) {
            return decline("a type that the GPU cannot compare");
        }
        let gpu = self.gpu();
        let count = self.entries.count;
        let summary = gpu.zeroed::<Summary>(1)?;
        let view = self.dictionary().view();
        let arguments = SummaryArguments { view, summary: summary.pointer(), count: count as u64 };
        // SAFETY: the view has so many entries.
        unsafe { gpu.launch(Entry::of_rows("summarise_values"), count, &arguments)? };
        let bounds = Bounds::of(summary.get(0)?, self.meaning());
        Ok(*self.entries.bounds.get_or_init(|| bounds))
    }
}

impl Bounds {
    fn of(summary: Summary, meaning: Meaning) -> Self {
        const SIGN: u64 = 1 << 63;
        if summary.present == 0 {
            return Self::default();
        }
        let least = (!summary.inverted_least ^ SIGN) as i64;
        let greatest = (summary.greatest ^ SIGN) as i64;
        let size = least.unsigned_abs().max(greatest.unsigned_abs());
        let (lowest_bit, end_bit) = match meaning {
            Meaning::Double if size > 0 => (
                !summary.inverted_lowest_bit as i32 - BIT_BIAS,
                summary.highest_bit as i32 - BIT_BIAS + 1,
            ),
            _ => (0, (u64::BITS - size.leading_zeros()) as i32),
        };
        Self { least, greatest, has_nan: summary.has_nan != 0, lowest_bit, end_bit }
    }

    /// How far the greatest word is from the least.
    pub fn spread(&self) -> u64 {
        self.greatest.abs_diff(self.least)
    }
}
