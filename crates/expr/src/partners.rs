//! The small tables of a join, in a form that the scan of the large one reads. A row then finds its
//! partner and takes its values on the spot, so the join needs no pass of its own.
//! `kernels/partners.cuh` must agree.

use std::fmt;

use arrow_array::cast::AsArray;
use arrow_array::{Array, StringViewArray};
use arrow_schema::{DataType, Field};
use column::{Cell, DOUBLE_DIGITS, Kind, Number, arrays, time};
use serde::{Deserialize, Serialize};

use crate::KeyFilter;
use crate::layout::*;
use crate::text_values::Texts;

/// Keys that crowd more than this were made to, and the usual join takes them.
const MOST_PROBES: usize = 256;

/// One column of a small table. [`FETCH`] reads its values, and [`FIND_ROW`] its index.
#[derive(Serialize, Deserialize)]
pub struct Partner {
    column: PartnerColumn,
    index: Option<Index>,
}

/// The values of a [`Partner`].
#[derive(Serialize, Deserialize)]
pub struct PartnerColumn {
    kind: Kind,
    /// That of all its numbers, or [`OF_TEXTS`].
    pub(crate) number_kind: u32,
    /// For each row a number's bits, or a text's start over its length. The texts follow.
    pub(crate) words: Vec<u64>,
}

/// A hash table of keys that all differ.
#[derive(Serialize, Deserialize)]
pub(crate) struct Index {
    /// Each has a row's number from 1, or 0. Their count is a power of two.
    pub slots: Vec<u32>,
    /// It spares most integers that have no partner the look at a far slot.
    pub filter: KeyFilter,
}

fn hash_of_integer(key: u64) -> u64 {
    key.wrapping_mul(KEY_MIXER)
}

fn hash_of_text(text: &[u8]) -> u64 {
    text.iter().fold(1, |hash: u64, &byte| hash_of_integer(hash.rotate_left(5) ^ u64::from(byte)))
}

impl PartnerColumn {
    /// A column's values, unless expressions would treat them otherwise than they do the column.
    pub fn new(field: &Field, values: &dyn Array) -> Option<Self> {
        let kind = arrays::kind_of(field)?;
        let rows = Vec::from_iter(0..values.len() as u32);
        let mut numbers = Vec::with_capacity(rows.len());
        let is_read = match (kind, field.data_type()) {
            _ if field.extension_type_name().is_some() => false,
            (Kind::Text, _) => return Self::of_texts(values.as_string_view_opt()?),
            (Kind::Bool, _) => arrays::bools(values, &rows, &mut numbers),
            (Kind::Date | Kind::Timestamp, _) => {
                let refused = Number::bad(0, kind);
                arrays::times(values, &rows, FORM_DAY | FORM_LOCAL, refused, &mut numbers)
            }
            (_, DataType::Float16 | DataType::Float32 | DataType::Duration(_)) => false,
            _ => arrays::numbers(values, &rows, &mut numbers),
        };
        if is_read { Self::of_numbers(kind, &numbers) } else { None }
    }

    fn of_numbers(kind: Kind, numbers: &[Number]) -> Option<Self> {
        let number_kind = numbers.iter().find(|number| number.is_present())?.kind;
        let is_decimal = (1..KIND_DOUBLE).contains(&number_kind);
        let word = |number: &Number| match number.kind {
            KIND_MISSING => Some(MISSING_WORD),
            own if own != number_kind || number.bits as u64 == MISSING_WORD => None,
            // What is computed from it is stored in doubles.
            _ if is_decimal && number.bits.abs() >= Number::power_of_ten(DOUBLE_DIGITS) => None,
            _ => Some(number.bits as u64),
        };
        Some(Self { kind, number_kind, words: numbers.iter().map(word).collect::<Option<_>>()? })
    }

    fn of_texts(texts: &StringViewArray) -> Option<Self> {
        let first_start = size_of::<u64>() * texts.len();
        let mut words = Vec::new();
        let mut bytes = Vec::new();
        for text in texts {
            let Some(text) = text else {
                words.push(MISSING_WORD);
                continue;
            };
            let start = first_start + bytes.len();
            // A place within them must stay clear of the mark of a missing value.
            i32::try_from(start + text.len()).ok()?;
            words.push((start as u64) << 32 | text.len() as u64);
            bytes.extend_from_slice(text.as_bytes());
        }
        bytes.resize(bytes.len().next_multiple_of(size_of::<u64>()), 0);
        words.extend(bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)));
        Some(Self { kind: Kind::Text, number_kind: OF_TEXTS, words })
    }

    /// The type of its values.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Their places, if they are integers or decimals.
    pub fn places(&self) -> Option<u32> {
        (self.kind.is_numeric() && self.number_kind < KIND_DOUBLE).then_some(self.number_kind)
    }

    /// Whether one of so many rows has a text that a column could give as a number or a time.
    pub fn has_readable_text(&self, rows: usize) -> bool {
        let is_readable = |text: &[u8]| {
            matches!(Notation::PLAIN.parse(text), Cell::Number(number) if number.is_present())
                || time::read(text, time::ISO).is_some()
        };
        self.kind == Kind::Text && (0..rows).filter_map(|row| self.text(row)).any(is_readable)
    }

    #[inline(always)]
    fn number(&self, row: usize) -> Number {
        match self.words[row] {
            MISSING_WORD => Number::MISSING,
            word => Number { bits: word as i64, kind: self.number_kind },
        }
    }

    #[inline(always)]
    fn text(&self, row: usize) -> Option<&[u8]> {
        let word = Some(self.words[row]).filter(|&word| word != MISSING_WORD)?;
        let bytes: &[u8] = bytemuck::cast_slice(&self.words);
        Some(&bytes[(word >> 32) as usize..][..word as u32 as usize])
    }

    fn hash(&self, row: usize) -> u64 {
        match self.kind {
            Kind::Text => hash_of_text(self.text(row).unwrap_or_default()),
            _ => hash_of_integer(self.words[row]),
        }
    }

    fn are_equal(&self, row: usize, other: usize) -> bool {
        match self.kind {
            Kind::Text => self.text(row) == self.text(other),
            _ => self.words[row] == self.words[other],
        }
    }
}

impl Index {
    /// The slots in which a key with this hash may be, in order.
    #[inline(always)]
    fn places(&self, hash: u64) -> impl Iterator<Item = usize> + use<> {
        let count = self.slots.len();
        let first = (((hash >> 32) * count as u64) >> 32) as usize;
        (first..).map(move |place| place & (count - 1))
    }

    /// The first row on a hash's way that `has_key`, or a missing value.
    #[inline(always)]
    fn find(&self, hash: u64, has_key: impl Fn(usize) -> bool) -> Number {
        let mut rows = self.places(hash).map_while(|place| self.slots[place].checked_sub(1));
        let found = rows.find(|&row| has_key(row as usize));
        found.map_or(Number::MISSING, |row| Number::integer(row.into()))
    }
}

impl Partner {
    /// One whose values are fetched.
    pub fn of_values(column: PartnerColumn) -> Self {
        Self { column, index: None }
    }

    /// One whose `rows` are found, if its values are texts or integers that all differ.
    pub fn of_keys(column: PartnerColumn, rows: usize) -> Option<Self> {
        let filter = match column.kind {
            Kind::Integer => KeyFilter::new(rows),
            Kind::Text => KeyFilter::new(0),
            _ => return None,
        };
        let mut index = Index { slots: vec![0; (2 * rows).next_power_of_two()], filter };
        for row in (0..rows).filter(|&row| column.words[row] != MISSING_WORD) {
            let is_free_or_same = |&place: &usize| match index.slots[place] {
                0 => true,
                other => column.are_equal(row, other as usize - 1),
            };
            let place = index.places(column.hash(row)).take(MOST_PROBES).find(is_free_or_same)?;
            if index.slots[place] != 0 {
                return None;
            }
            index.slots[place] = row as u32 + 1;
            index.filter.insert(column.words[row] as i64);
        }
        Some(Self { column, index: Some(index) })
    }

    /// Its values.
    pub fn column(&self) -> &PartnerColumn {
        &self.column
    }

    pub(crate) fn index(&self) -> &Index {
        self.index.as_ref().expect("only keys are sought")
    }

    /// How many bytes it takes on each device.
    pub fn bytes(&self) -> usize {
        let of_index = |own: &Index| size_of_val(&own.slots[..]) + size_of_val(own.filter.words());
        size_of_val(&self.column.words[..]) + self.index.as_ref().map_or(0, of_index)
    }

    /// The row whose key equals a number that is present.
    #[inline(always)]
    pub(crate) fn row_of_number(&self, number: Number) -> Number {
        let index = self.index();
        match number.whole() {
            Some(key) if index.filter.may_have(key) => {
                let word = key.bits as u64;
                index.find(hash_of_integer(word), |row| self.column.words[row] == word)
            }
            _ => Number::MISSING,
        }
    }

    /// Does [`FIND_ROW`] or [`FETCH`] on the values of a block.
    pub(crate) fn apply(&self, operation: u32, values: &mut [Number], texts: &mut Texts) {
        let present = values.iter_mut().filter(|value| value.is_present());
        match (operation, self.column.kind) {
            (FIND_ROW, Kind::Text) => {
                present.for_each(|key| *key = self.row_of_text(texts.get(*key)))
            }
            (FIND_ROW, _) => present.for_each(|key| *key = self.row_of_number(*key)),
            (_, Kind::Text) => present.for_each(|row| {
                *row = match self.column.text(row.bits as usize) {
                    Some(text) => texts.add(|bytes| bytes.extend_from_slice(text)),
                    None => Number::MISSING,
                }
            }),
            _ => present.for_each(|row| *row = self.column.number(row.bits as usize)),
        }
    }

    #[inline(always)]
    fn row_of_text(&self, key: &[u8]) -> Number {
        self.index().find(hash_of_text(key), |row| self.column.text(row) == Some(key))
    }
}

impl fmt::Debug for Partner {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Partner").finish_non_exhaustive()
    }
}
