//! Consecutive rows of a result, by columns. Both devices make these.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_schema::{FieldRef, Schema};
use column::text::append;
use column::{Cell, Cells, Exact, Kind, Number, Value, Wide, parse_short_decimals};
use expr::layout::{KIND_DOUBLE, KIND_MISSING};

use super::arrays::{Batch, size_of_values};
use super::arrow;

/// The longest text that is copied as one vector.
const SHORT: usize = 16;
/// The most that the values of arrays may take for a piece to be prepared at once.
const MOST_ARRAY_BYTES: usize = 32 << 20;

/// The type of a result's column.
#[derive(Debug, Clone, PartialEq)]
pub enum OutputType {
    /// One of ours.
    Own(Kind),
    /// Any of Arrow's. The result has the field's type and metadata, under its own name.
    Arrow(FieldRef),
}

impl OutputType {
    /// Our own types of these kinds.
    pub fn of_kinds(kinds: impl IntoIterator<Item = Kind>) -> Vec<Self> {
        kinds.into_iter().map(Self::Own).collect()
    }
}

/// One column of a [`Piece`]. One of text has offsets and bytes, one of Arrow's has arrays, and any
/// other has bits and kinds.
#[derive(Debug, Clone)]
pub struct Column {
    /// Its type. That of a column of Arrow's is text.
    pub kind: Kind,
    /// Its field, if it is a column of Arrow's.
    pub field: Option<FieldRef>,
    /// Where each text starts, and where the last ends. A missing one is empty.
    pub offsets: Vec<u32>,
    /// The texts, which are UTF-8 each.
    pub bytes: Vec<u8>,
    /// The bits of each value, as a [`Number`] has them.
    pub bits: Vec<i64>,
    /// The kind of each.
    pub kinds: Vec<u8>,
    /// The rows whose text is empty and yet not missing, in order. CSV has none.
    pub(super) empty_texts: Vec<u32>,
    /// The rows whose bits are only the nearest double to a decimal, in order, each with that decimal.
    pub(super) wide: Vec<(usize, Wide)>,
    pub(super) arrays: Vec<ArrayRef>,
    /// The size of the arrays' values.
    array_bytes: usize,
}

impl Column {
    /// A column with no rows.
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            field: None,
            offsets: vec![0],
            bytes: Vec::new(),
            bits: Vec::new(),
            kinds: Vec::new(),
            empty_texts: Vec::new(),
            wide: Vec::new(),
            arrays: Vec::new(),
            array_bytes: 0,
        }
    }

    /// The same for any type.
    pub fn of_type(output_type: &OutputType) -> Self {
        match output_type {
            OutputType::Own(kind) => Self::new(*kind),
            OutputType::Arrow(field) => {
                Self { field: Some(field.clone()), ..Self::new(Kind::Text) }
            }
        }
    }

    /// Adds rows to a column of Arrow's. Text and binary may have another layout than the field's,
    /// such as views or a dictionary.
    pub fn push_array(&mut self, array: ArrayRef) {
        if !array.is_empty() {
            self.array_bytes += size_of_values(&array);
            self.arrays.push(array);
        }
    }

    /// Adds a row whose text is there, but empty.
    pub fn push_empty_text(&mut self) {
        self.empty_texts.push(self.offsets.len() as u32 - 1);
        self.push_text(b"");
    }

    /// Whether a row's text is there, but empty.
    pub fn is_empty_text(&self, row: usize) -> bool {
        self.empty_texts.binary_search(&(row as u32)).is_ok()
    }

    /// The parts of its arrays that hold these rows.
    fn arrays_of(&self, rows: Range<usize>) -> Vec<ArrayRef> {
        let mut parts = Vec::new();
        let mut first = 0;
        for array in &self.arrays {
            let start = rows.start.max(first);
            let end = rows.end.min(first + array.len());
            if start < end {
                parts.push(array.slice(start - first, end - start));
            }
            first += array.len();
        }
        parts
    }

    fn truncate(&mut self, rows: usize) {
        self.offsets.truncate(rows.saturating_add(1));
        self.bytes.truncate(self.offsets[self.offsets.len() - 1] as usize);
        self.bits.truncate(rows);
        self.kinds.truncate(rows);
        self.empty_texts.truncate(self.empty_texts.partition_point(|&row| (row as usize) < rows));
        self.wide.retain(|(row, _)| *row < rows);
        if self.arrays.iter().map(|array| array.len()).sum::<usize>() > rows {
            self.arrays = self.arrays_of(0..rows);
            self.array_bytes = self.arrays.iter().map(|array| size_of_values(array)).sum();
        }
    }

    fn slice(&self, rows: Range<usize>) -> Self {
        let mut slice = Self { field: self.field.clone(), ..Self::new(self.kind) };
        if self.field.is_some() {
            self.arrays_of(rows).into_iter().for_each(|array| slice.push_array(array));
        } else if self.kind == Kind::Text {
            for row in rows {
                if self.is_empty_text(row) {
                    slice.push_empty_text();
                } else {
                    slice.push_text(self.text(row));
                }
            }
        } else {
            slice.bits = self.bits[rows.clone()].into();
            slice.kinds = self.kinds[rows.clone()].into();
            let wide = self.wide.iter().filter(|(row, _)| rows.contains(row));
            slice.wide = wide.map(|&(row, wide)| (row - rows.start, wide)).collect();
        }
        slice
    }

    /// Adds a row's text. An empty one is missing.
    #[inline]
    pub fn push_text(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        self.offsets.push(self.bytes.len() as u32);
    }

    /// Adds each row's text, unless it is missing.
    #[inline]
    pub fn push_texts<'a>(&mut self, texts: impl Iterator<Item = Option<&'a [u8]>>) {
        for text in texts {
            match text {
                Some([]) => self.push_empty_text(),
                text => self.push_text(text.unwrap_or_default()),
            }
        }
    }

    /// Adds each row's text.
    #[inline(always)]
    pub fn push_cells(&mut self, cells: Cells<'_>) {
        let first_row = self.offsets.len() as u32 - 1;
        self.empty_texts.extend(cells.empty_texts().iter().map(|row| first_row + row));
        let text = cells.padded_text();
        let bytes = &mut self.bytes;
        let lengths = cells.lengths().iter().map(|&length| length as usize);
        if lengths.clone().fold(0, usize::max) <= SHORT {
            // Each text is copied as one vector, whose excess the next overwrites.
            let mut end = bytes.len();
            bytes.resize(end + lengths.clone().sum::<usize>() + SHORT, 0);
            let room = &mut bytes[..];
            let copy = move |(window, length): ([u8; SHORT], usize)| {
                room[end..end + SHORT].copy_from_slice(&window);
                end += length;
                end as u32
            };
            self.offsets.extend(cells.windows().zip(lengths).map(copy));
            return bytes.truncate(bytes.len() - SHORT);
        }
        self.offsets.extend(cells.spans().map(|(start, length)| {
            append(bytes, text, start as usize, length as usize);
            bytes.len() as u32
        }));
    }

    /// Adds each row's integer or double, if all cells are short decimals with the same places that
    /// this type keeps whole. Says whether they were. `digits` and `spare` are working memory.
    #[inline(always)]
    pub fn push_decimals(
        &mut self,
        cells: Cells<'_>,
        digits: &mut Vec<i64>,
        spare: &mut Vec<u64>,
    ) -> bool {
        let places = match cells.iter().next().map(|text| cells.notation().parse(text)) {
            Some(Cell::Number(first)) if self.kind == Kind::Float => first.kind,
            Some(Cell::Number(first)) if self.kind == Kind::Integer && first.kind == 0 => 0,
            _ => return false,
        };
        if !parse_short_decimals(cells, places, digits, spare) || !cells.keep_whole(digits) {
            return false;
        }
        if self.kind == Kind::Float {
            let scale = Number::power_of_ten(places) as f64;
            self.bits.extend(digits.iter().map(|&digits| (digits as f64 / scale).to_bits() as i64));
            self.kinds.resize(self.bits.len(), KIND_DOUBLE as u8);
        } else {
            self.bits.extend_from_slice(digits);
            self.kinds.resize(self.bits.len(), 0);
        }
        true
    }

    /// Adds each row's value.
    #[inline(always)]
    pub fn push_values(&mut self, values: &[Number]) {
        self.bits.extend(values.iter().map(|value| value.bits));
        self.kinds.extend(values.iter().map(|value| value.kind.min(KIND_MISSING) as u8));
    }

    /// The same, where some rows have these decimals in place of their values.
    #[inline(always)]
    pub fn push_wide(&mut self, values: &[Number], wide: &[(usize, Wide)]) {
        let first_row = self.bits.len();
        self.wide.extend(wide.iter().map(|&(row, wide)| (first_row + row, wide)));
        self.push_values(values);
    }

    /// One row's text.
    #[inline(always)]
    pub fn text(&self, row: usize) -> &[u8] {
        &self.bytes[self.offsets[row] as usize..self.offsets[row + 1] as usize]
    }

    /// The rows from `first` on whose text is not UTF-8.
    pub fn rows_not_utf8(&self, first: usize) -> impl Iterator<Item = usize> {
        let offsets = &self.offsets[first..];
        let bytes = &self.bytes[self.offsets[first] as usize..];
        let starts_character =
            |&offset: &u32| self.bytes.get(offset as usize).is_none_or(|byte| byte >> 6 != 2);
        let good = bytes.is_ascii()
            || simdutf8::basic::from_utf8(bytes).is_ok() && offsets.iter().all(starts_character);
        (first..if good { first } else { self.offsets.len() - 1 })
            .filter(|&row| str::from_utf8(self.text(row)).is_err())
    }

    /// One row's value, unless it is a column of text.
    #[inline(always)]
    pub fn number(&self, row: usize) -> Number {
        Number { bits: self.bits[row], kind: self.kinds[row].into() }
    }

    pub(super) fn value(&self, row: usize) -> Value<'_> {
        if self.kind == Kind::Text {
            let text = self.text(row);
            if text.is_empty() && !self.is_empty_text(row) {
                return Value::Missing;
            }
            return Value::Text(String::from_utf8_lossy(text));
        }
        if let Ok(at) = self.wide.binary_search_by_key(&row, |(row, _)| *row) {
            let Wide { digits, places } = self.wide[at].1;
            return Value::Number(match self.kind {
                Kind::Float => Exact::Decimal(digits.into(), places),
                _ => self.wide[at].1.into(),
            });
        }
        match (self.number(row), self.kind) {
            (number, _) if !number.is_present() => Value::Missing,
            (number, Kind::Bool) => Value::Bool(number.is_true()),
            (number, kind) if kind.is_time() => Value::Time(number.bits, kind),
            (Number { bits, kind: 0 }, Kind::Float) => {
                Value::Number(Exact::Decimal(bits.into(), 0))
            }
            (number, _) => Value::Number(number.into()),
        }
    }
}

/// Columns of one length.
#[derive(Debug, Clone)]
pub struct Piece {
    /// That length.
    pub rows: usize,
    /// The columns.
    pub columns: Vec<Column>,
}

impl Piece {
    /// Columns of these types, with no rows.
    pub fn new(types: &[OutputType]) -> Self {
        Self { rows: 0, columns: types.iter().map(Column::of_type).collect() }
    }

    /// The same columns with no rows, and room for a few more than these have.
    pub fn empty_twin(&self) -> Self {
        fn room<T>(list: &[T]) -> Vec<T> {
            Vec::with_capacity(list.len() * 9 / 8)
        }
        let twin = |column: &Column| {
            let mut offsets = room(&column.offsets);
            offsets.push(0);
            Column {
                kind: column.kind,
                field: column.field.clone(),
                offsets,
                bytes: room(&column.bytes),
                bits: room(&column.bits),
                kinds: room(&column.kinds),
                empty_texts: Vec::new(),
                wide: Vec::new(),
                arrays: Vec::new(),
                array_bytes: 0,
            }
        };
        Self { rows: 0, columns: self.columns.iter().map(twin).collect() }
    }

    /// Keeps the first rows of each column.
    pub fn truncate(&mut self, rows: usize) {
        self.rows = self.rows.min(rows);
        for column in &mut self.columns {
            column.truncate(rows);
        }
    }

    /// About how much memory its rows take once they are written. A text that many rows of a
    /// dictionary share counts for each.
    pub fn bytes(&self) -> usize {
        let bytes = |column: &Column| match column.field {
            Some(_) => column.array_bytes,
            None => column.bytes.len() + 8 * self.rows,
        };
        self.columns.iter().map(bytes).sum()
    }

    /// Whether it should be written in parts, since its arrays could swell to many times their size.
    pub(super) fn is_too_large(&self) -> bool {
        let array_bytes: usize = self.columns.iter().map(|column| column.array_bytes).sum();
        self.rows > 1 && array_bytes > MOST_ARRAY_BYTES
    }

    /// Some of its rows.
    pub(super) fn slice(&self, rows: Range<usize>) -> Self {
        let columns = self.columns.iter().map(|column| column.slice(rows.clone()));
        Self { rows: rows.len(), columns: columns.collect() }
    }

    /// The same memory as Arrow's, with a batch's end wherever an array ends. Its floats must be
    /// doubles.
    pub(super) fn into_batches(mut self, schema: &Schema) -> Vec<Batch> {
        let mut ends = vec![0, self.rows];
        for column in &mut self.columns {
            if column.field.is_none() {
                let own = std::mem::replace(column, Column::new(column.kind));
                column.arrays.push(arrow::array_of(own));
            }
            let mut end = 0;
            for array in &column.arrays {
                end += array.len();
                ends.push(end.min(self.rows));
            }
        }
        ends.sort_unstable();
        ends.dedup();
        let batch = |pair: &[usize]| {
            let arrays = self.columns.iter().flat_map(|column| column.arrays_of(pair[0]..pair[1]));
            Batch::new(schema, pair[1] - pair[0], arrays.collect())
        };
        ends.windows(2).map(batch).collect()
    }
}
