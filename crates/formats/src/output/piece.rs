//! Consecutive rows of a result, by columns. Both devices make these.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use column::text::append;
use column::{Cell, Cells, Exact, Kind, Number, Value, parse_short_decimals};
use expr::layout::{KIND_DOUBLE, KIND_MISSING};

use super::arrow;

/// The longest text that is copied as one vector.
const SHORT: usize = 16;

/// One column of a [`Piece`]. A text column has offsets and bytes, and any other the rest.
#[derive(Debug, Clone)]
pub struct Column {
    /// Its type.
    pub kind: Kind,
    /// Where each text starts, and where the last ends. A missing one is empty.
    pub offsets: Vec<u32>,
    /// The texts, which are UTF-8 each.
    pub bytes: Vec<u8>,
    /// The bits of each value, as a [`Number`] has them.
    pub bits: Vec<i64>,
    /// The kind of each.
    pub kinds: Vec<u8>,
}

impl Column {
    /// A column with no rows.
    pub fn new(kind: Kind) -> Self {
        Self { kind, offsets: vec![0], bytes: Vec::new(), bits: Vec::new(), kinds: Vec::new() }
    }

    /// Adds a row's text.
    #[inline]
    pub fn push_text(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        self.offsets.push(self.bytes.len() as u32);
    }

    /// Adds each row's text.
    #[inline(always)]
    pub fn push_cells(&mut self, cells: Cells<'_>) {
        let (text, bytes) = (cells.padded_text(), &mut self.bytes);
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
        (digits, spare): &mut (Vec<i64>, Vec<u64>),
    ) -> bool {
        let places = match cells.iter().next().map(|text| cells.notation().parse(text)) {
            Some(Cell::Number(first)) if self.kind == Kind::Float => first.kind,
            Some(Cell::Number(first)) if self.kind == Kind::Integer && first.kind == 0 => 0,
            _ => return false,
        };
        let is_code = |window: [u8; 4]| {
            let word = u32::from_le_bytes(window);
            let [first, second, ..] = (word >> (8 * u32::from(word as u8 == b'-'))).to_le_bytes();
            (first == b'0') & second.is_ascii_digit()
        };
        if !parse_short_decimals(cells, places, (digits, spare))
            || cells.windows().fold(false, |any, window| any | is_code(window))
            || digits.iter().fold(0, |any, digits| any | digits.unsigned_abs()) >= 1 << 53
        {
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

    /// One row's text.
    #[inline(always)]
    pub fn text(&self, row: usize) -> &[u8] {
        &self.bytes[self.offsets[row] as usize..self.offsets[row + 1] as usize]
    }

    /// The rows from `first` on whose text is not UTF-8.
    pub fn rows_not_utf8(&self, first: usize) -> impl Iterator<Item = usize> {
        let (offsets, bytes) =
            (&self.offsets[first..], &self.bytes[self.offsets[first] as usize..]);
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
            let text = Some(self.text(row)).filter(|text| !text.is_empty());
            return text.map_or(Value::Missing, |text| Value::Text(String::from_utf8_lossy(text)));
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
    pub fn new(kinds: &[Kind]) -> Self {
        Self { rows: 0, columns: kinds.iter().copied().map(Column::new).collect() }
    }

    /// The same columns with no rows, and room for a few more than these have.
    pub fn empty_twin(&self) -> Self {
        fn room<T>(list: &[T]) -> Vec<T> {
            Vec::with_capacity(list.len() * 9 / 8)
        }
        let twin = |Column { kind, offsets, bytes, bits, kinds }: &Column| {
            let mut offsets = room(offsets);
            offsets.push(0);
            Column {
                kind: *kind,
                offsets,
                bytes: room(bytes),
                bits: room(bits),
                kinds: room(kinds),
            }
        };
        Self { rows: 0, columns: self.columns.iter().map(twin).collect() }
    }

    /// Keeps the first rows of each column.
    pub fn truncate(&mut self, rows: usize) {
        self.rows = self.rows.min(rows);
        for column in &mut self.columns {
            column.offsets.truncate(rows.saturating_add(1));
            column.bytes.truncate(column.offsets[column.offsets.len() - 1] as usize);
            column.bits.truncate(rows);
            column.kinds.truncate(rows);
        }
    }

    /// About how much memory its rows take.
    pub fn bytes(&self) -> usize {
        self.columns.iter().map(|column| column.bytes.len() + 8 * self.rows).sum()
    }

    /// The same memory as Arrow's. Its floats must be doubles.
    pub(super) fn into_batch(self, schema: &SchemaRef) -> RecordBatch {
        let arrays = self.columns.into_iter().map(arrow::array_of).collect();
        RecordBatch::try_new(schema.clone(), arrays).expect("the schema has the columns' types")
    }
}
