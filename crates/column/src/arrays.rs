//! Reads some rows of an array of Arrow's as the values that expressions work on.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::StringViewArray;
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, GenericStringArray, OffsetSizeTrait};
use arrow_schema::{DataType, Field, TimeUnit};

use crate::cell_text::CellText;
use crate::digits::print_integers;
use crate::layout::{DAY_MICROS, FIRST_TIME, FORM_DAY, FORM_FINE, FORM_LOCAL, FORM_ZONED};
use crate::layout::{LAST_TIME, MOST_PLACES, Notation, SECOND_MICROS};
use crate::text::append;
use crate::{Cell, CellBuffer, Cells, Kind, Number, Text, Vectors, Wide, Words};

/// The type of the values in a dictionary or in runs. Any other type is its own.
pub fn value_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => value_type(values),
        DataType::RunEndEncoded(_, values) => value_type(values.data_type()),
        other => other,
    }
}

/// The type that a column has in expressions. There is none if its values must decide, because some
/// of them may have more digits than a number or a time holds.
pub fn kind_of(field: &Field) -> Option<Kind> {
    use DataType::*;
    Some(match *value_type(field.data_type()) {
        _ if stands_for_text(field) => Kind::Text,
        Null | UInt64 | Timestamp(TimeUnit::Nanosecond, _) => return None,
        Boolean => Kind::Bool,
        Date32 | Date64 => Kind::Date,
        Timestamp(_, None) => Kind::Timestamp,
        Timestamp(_, Some(_)) => Kind::Utc,
        Decimal32(digits, places)
        | Decimal64(digits, places)
        | Decimal128(digits, places)
        | Decimal256(digits, places) => match places {
            _ if u32::from(digits) > MOST_PLACES => return None,
            ..0 => return None,
            0 => Kind::Integer,
            _ => Kind::Float,
        },
        Duration(_) | Float16 | Float32 | Float64 => Kind::Float,
        ref other if other.is_integer() => Kind::Integer,
        _ => Kind::Text,
    })
}

/// Whether a column holds text and nothing that stands for more.
pub fn is_text(field: &Field) -> bool {
    value_type(field.data_type()).is_string() && field.extension_type_name().is_none()
}

/// The type in which a column passes between operators.
pub fn plain_type(field: &Field) -> DataType {
    if is_text(field) { DataType::Utf8View } else { value_type(field.data_type()).clone() }
}

/// The key in the metadata of a column that passes between operators in another type than its own.
pub const CARRIED: &str = "warpmill.carried";

/// Whether a column is such.
pub fn is_carried(field: &Field) -> bool {
    field.metadata().contains_key(CARRIED)
}

/// The field of a column that is carried in this type.
pub fn carried_field(name: &str, data_type: DataType) -> Field {
    carried_as("", name, data_type)
}

/// The same with a `mark` that says what the column stands for.
pub fn carried_as(mark: &str, name: &str, data_type: DataType) -> Field {
    let metadata = HashMap::from([(CARRIED.to_owned(), mark.to_owned())]);
    Field::new(name, data_type, true).with_metadata(metadata)
}

/// Whether a column has this mark.
pub fn is_carried_as(mark: &str, field: &Field) -> bool {
    field.metadata().get(CARRIED).is_some_and(|own| own == mark)
}

/// The mark of lists that pass as their text.
pub const LISTS: &str = "lists";

/// Whether a column has an extension type whose stored values would mean nothing to a user.
fn stands_for_text(field: &Field) -> bool {
    matches!(field.extension_type_name(), Some("pandas.period" | "arrow.uuid"))
}

/// The same values without a dictionary, runs or an extension type. Texts are not copied.
pub(crate) fn unpacked(array: &ArrayRef, field: &Field) -> ArrayRef {
    if stands_for_text(field) {
        let printer = CellText::of_checked(array, Some(field));
        let text = |row| {
            if printer.is_null(row) {
                return None;
            }
            let mut bytes = Vec::new();
            printer.write_bytes(row, &mut bytes);
            String::from_utf8(bytes).ok()
        };
        return Arc::new(StringViewArray::from_iter((0..array.len()).map(text)));
    }
    let plain = match value_type(array.data_type()) {
        same if same == array.data_type() => return array.clone(),
        text if text.is_string() => &DataType::Utf8View,
        DataType::Binary | DataType::LargeBinary => &DataType::BinaryView,
        other => other,
    };
    // What cannot be unpacked is still read right, by way of its text.
    arrow_cast::cast(array, plain).unwrap_or_else(|_| array.clone())
}

/// About how many bytes an array's longest cell has.
pub(crate) fn longest_cell(array: &dyn Array) -> usize {
    let of_views = |views: &[u128]| views.iter().map(|&view| view as u32).fold(0, u32::max);
    match array.data_type() {
        DataType::Utf8 => longest_step(array.as_string::<i32>().value_offsets()),
        DataType::LargeUtf8 => longest_step(array.as_string::<i64>().value_offsets()),
        DataType::Binary => longest_step(array.as_binary::<i32>().value_offsets()),
        DataType::LargeBinary => longest_step(array.as_binary::<i64>().value_offsets()),
        DataType::Utf8View => of_views(array.as_string_view().views()) as usize,
        DataType::BinaryView => of_views(array.as_binary_view().views()) as usize,
        DataType::Dictionary(..) => longest_cell(array.as_any_dictionary().values()),
        DataType::RunEndEncoded(..) => longest_cell(array.as_any_ree().values()),
        other => other.primitive_width().unwrap_or_else(|| {
            array.to_data().get_slice_memory_size().unwrap_or(0) / array.len().max(1)
        }),
    }
}

fn longest_step<O: OffsetSizeTrait>(offsets: &[O]) -> usize {
    let steps = offsets.iter().zip(&offsets[1..]).map(|(&start, &end)| end - start);
    steps.max().map_or(0, O::as_usize)
}

/// The first of some rows, if each of the others follows the one before. The rows of items may repeat.
#[inline(always)]
pub(crate) fn first_of_consecutive(rows: &[u32]) -> Option<usize> {
    let first = rows.first().copied().unwrap_or(0);
    if rows.last().is_some_and(|&last| (last - first) as usize + 1 != rows.len()) {
        return None;
    }
    let pairs = rows.iter().zip(rows.iter().skip(1));
    let all_follow = pairs.fold(true, |all, (&row, &next)| all & (row + 1 == next));
    all_follow.then_some(first as usize)
}

/// Appends what `read` makes of each row's value, or a missing one.
#[inline(always)]
fn gather<T: ArrowPrimitiveType>(
    array: &dyn Array,
    rows: &[u32],
    out: &mut Vec<Number>,
    read: impl Fn(T::Native) -> Number,
) {
    let array = array.as_primitive::<T>();
    let values = &array.values()[..];
    match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        None => out.extend(rows.iter().map(|&row| read(values[row as usize]))),
        Some(nulls) => out.extend(rows.iter().map(|&row| match nulls.is_valid(row as usize) {
            true => read(values[row as usize]),
            false => Number::MISSING,
        })),
    }
}

/// A float32 stands for its shortest decimal, so that 0.1 stays 0.1.
fn of_single(value: f32) -> Number {
    let shortest = fast_float2::parse(ryu::Buffer::new().format(value));
    Number::stored(shortest.expect("ryu writes numbers"))
}

/// A decimal is exact if it has at most 18 places and its digits fit 64 bits.
#[inline(always)]
fn of_decimal(digits: i128, places: i8) -> Number {
    match i64::try_from(digits) {
        Ok(bits) if (0..=MOST_PLACES as i8).contains(&places) => {
            Number { bits, kind: places as u32 }
        }
        _ => match wide_decimal(digits, places) {
            Some(wide) => wide.nearest(),
            None => of_huge_decimal(&digits, places),
        },
    }
}

fn wide_decimal(digits: i128, places: i8) -> Option<Wide> {
    let wide = match u32::try_from(places) {
        Ok(places) => Wide { digits, places }.trimmed(),
        Err(_) => Wide {
            digits: Wide { digits, places: 0 }.scaled(places.unsigned_abs().into())?,
            places: 0,
        },
    };
    (wide.count_of_digits().max(wide.places) <= crate::MOST_DIGITS).then_some(wide)
}

/// Whether some of an array's [`numbers`] may be only the nearest to their values.
pub fn may_be_wide(array: &dyn Array) -> bool {
    use DataType::*;
    matches!(array.data_type(), UInt64 | Decimal128(..) | Decimal256(..))
}

/// The exact value of a row of such an array.
pub fn wide(array: &dyn Array, row: usize) -> Option<Wide> {
    match *array.data_type() {
        DataType::UInt64 => wide_decimal(array.as_primitive::<UInt64Type>().value(row).into(), 0),
        DataType::Decimal128(_, places) => {
            wide_decimal(array.as_primitive::<Decimal128Type>().value(row), places)
        }
        DataType::Decimal256(_, places) => {
            wide_decimal(array.as_primitive::<Decimal256Type>().value(row).to_i128()?, places)
        }
        _ => None,
    }
}

#[cold]
fn of_huge_decimal(digits: &dyn std::fmt::Display, places: i8) -> Number {
    match Cell::parse(format!("{digits}e{}", -i32::from(places)).as_bytes()) {
        Cell::Number(number) => number,
        _ => unreachable!("it was written as a number"),
    }
}

/// Appends the rows' numbers, and says whether the array has such. A duration is its seconds.
#[inline(always)]
pub fn numbers(array: &dyn Array, rows: &[u32], out: &mut Vec<Number>) -> bool {
    let integer = |value: i64| Number::integer(value);
    match *array.data_type() {
        DataType::Int8 => gather::<Int8Type>(array, rows, out, |value| integer(value.into())),
        DataType::Int16 => gather::<Int16Type>(array, rows, out, |value| integer(value.into())),
        DataType::Int32 => gather::<Int32Type>(array, rows, out, |value| integer(value.into())),
        DataType::Int64 => gather::<Int64Type>(array, rows, out, integer),
        DataType::UInt8 => gather::<UInt8Type>(array, rows, out, |value| integer(value.into())),
        DataType::UInt16 => gather::<UInt16Type>(array, rows, out, |value| integer(value.into())),
        DataType::UInt32 => gather::<UInt32Type>(array, rows, out, |value| integer(value.into())),
        DataType::UInt64 => {
            gather::<UInt64Type>(array, rows, out, |value| of_decimal(value.into(), 0))
        }
        DataType::Float16 => {
            gather::<Float16Type>(array, rows, out, |value| of_single(value.to_f32()))
        }
        DataType::Float32 => gather::<Float32Type>(array, rows, out, of_single),
        DataType::Float64 => gather::<Float64Type>(array, rows, out, Number::stored),
        DataType::Decimal32(_, places) => {
            gather::<Decimal32Type>(array, rows, out, |digits| of_decimal(digits.into(), places))
        }
        DataType::Decimal64(_, places) if (0..=MOST_PLACES as i8).contains(&places) => {
            gather::<Decimal64Type>(array, rows, out, |bits| Number { bits, kind: places as u32 })
        }
        DataType::Decimal64(_, places) => {
            gather::<Decimal64Type>(array, rows, out, |digits| of_decimal(digits.into(), places))
        }
        DataType::Decimal128(_, places) => {
            gather::<Decimal128Type>(array, rows, out, |digits| of_decimal(digits, places))
        }
        DataType::Decimal256(_, places) => {
            gather::<Decimal256Type>(array, rows, out, |digits| match digits.to_i128() {
                Some(digits) => of_decimal(digits, places),
                None => of_huge_decimal(&digits, places),
            })
        }
        DataType::Duration(TimeUnit::Second) => {
            gather::<DurationSecondType>(array, rows, out, integer)
        }
        DataType::Duration(TimeUnit::Millisecond) => {
            gather::<DurationMillisecondType>(array, rows, out, |bits| Number { bits, kind: 3 })
        }
        DataType::Duration(TimeUnit::Microsecond) => {
            gather::<DurationMicrosecondType>(array, rows, out, |bits| Number { bits, kind: 6 })
        }
        DataType::Duration(TimeUnit::Nanosecond) => {
            gather::<DurationNanosecondType>(array, rows, out, |bits| Number { bits, kind: 9 })
        }
        _ => return false,
    }
    true
}

/// Appends the rows' bools, and says whether the array has such.
pub fn bools(array: &dyn Array, rows: &[u32], out: &mut Vec<Number>) -> bool {
    let Some(bools) = array.as_boolean_opt() else { return false };
    out.extend(rows.iter().map(|&row| match bools.is_valid(row as usize) {
        true => Number::truth(bools.value(row as usize)),
        false => Number::MISSING,
    }));
    true
}

/// The form of an array's times.
pub(crate) fn form_of(array: &dyn Array) -> u32 {
    match array.data_type() {
        DataType::Timestamp(_, None) => FORM_LOCAL,
        DataType::Timestamp(_, Some(_)) => FORM_ZONED,
        _ => FORM_DAY,
    }
}

/// Appends the rows' times, and says whether the array has such. A time that is outside the years 1
/// to 9999, or has none of these `forms`, is `refused`.
#[inline(always)]
pub fn times(
    array: &dyn Array,
    rows: &[u32],
    forms: u32,
    refused: Number,
    out: &mut Vec<Number>,
) -> bool {
    let form = form_of(array);
    let time = |count: i64, micros: i64| match count.saturating_mul(micros) {
        time @ FIRST_TIME..=LAST_TIME if forms & form != 0 => Number::integer(time),
        _ => refused,
    };
    match array.data_type() {
        DataType::Date32 => {
            gather::<Date32Type>(array, rows, out, |days| time(days.into(), DAY_MICROS))
        }
        DataType::Date64 => gather::<Date64Type>(array, rows, out, |millis| {
            time(millis.div_euclid(86_400_000), DAY_MICROS)
        }),
        DataType::Timestamp(TimeUnit::Second, _) => {
            gather::<TimestampSecondType>(array, rows, out, |seconds| time(seconds, SECOND_MICROS))
        }
        DataType::Timestamp(TimeUnit::Millisecond, _) => {
            gather::<TimestampMillisecondType>(array, rows, out, |millis| time(millis, 1000))
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            gather::<TimestampMicrosecondType>(array, rows, out, |micros| time(micros, 1))
        }
        DataType::Timestamp(TimeUnit::Nanosecond, _) => {
            gather::<TimestampNanosecondType>(array, rows, out, |nanos| {
                let loses_digits = forms & FORM_FINE == 0 && nanos % 1000 != 0;
                if loses_digits { refused } else { time(nanos.div_euclid(1000), 1) }
            })
        }
        _ => return false,
    }
    true
}

/// The rows' texts. Values of other types are written as they are printed.
#[inline(always)]
pub fn cells<'a>(array: &'a dyn Array, rows: &[u32], buffer: &'a mut CellBuffer) -> Cells<'a> {
    let CellBuffer { starts, lengths, empty_texts, copied, integers } = buffer;
    starts.resize(rows.len(), 0);
    lengths.resize(rows.len(), 0);
    copied.clear();
    let text = match array.data_type() {
        DataType::Utf8 => locate(array.as_string::<i32>(), rows, (starts, lengths), copied),
        DataType::LargeUtf8 => locate(array.as_string::<i64>(), rows, (starts, lengths), copied),
        DataType::Utf8View => copy_views(array.as_string_view(), rows, (starts, lengths), copied),
        integer if integer.is_signed_integer() => {
            print_signed(array, rows, (starts, lengths), integers, copied)
        }
        _ => print(array, rows, (starts, lengths), copied),
    };
    empty_texts.clear();
    let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
    if nulls.is_some() || lengths.iter().fold(false, |any, &length| any | (length == 0)) {
        for ((place, &row), length) in (0..).zip(rows).zip(&mut *lengths) {
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row as usize)) {
                *length = 0;
            } else if *length == 0 {
                empty_texts.push(place);
            }
        }
    }
    Cells { text, starts, lengths, empty_texts, notation: &Notation::PLAIN }
}

/// Where each cell starts in some text, and its length.
type Spans<'a> = (&'a mut [u32], &'a mut [u32]);

/// Finds texts in their array's own buffer. They are copied only if too little follows them there.
#[inline(always)]
fn locate<'a, O: OffsetSizeTrait>(
    array: &'a GenericStringArray<O>,
    rows: &[u32],
    (starts, lengths): Spans<'_>,
    copied: &'a mut Vec<u8>,
) -> Text<'a> {
    let offsets = array.value_offsets();
    let first = rows.first().map_or(0, |&row| offsets[row as usize].as_usize());
    let end = rows.last().map_or(0, |&row| offsets[row as usize + 1].as_usize());
    assert!(u32::try_from(end - first).is_ok(), "a text has 4 GiB");
    for ((start, length), &row) in starts.iter_mut().zip(lengths).zip(rows) {
        let [from, to] = [offsets[row as usize], offsets[row as usize + 1]].map(O::as_usize);
        // This keeps every cell within the text, which unchecked reads rely on.
        assert!(first <= from && from <= to && to <= end);
        *start = (from - first) as u32;
        *length = (to - from) as u32;
    }
    let onward = &array.value_data()[first..];
    if onward.len() >= end - first + Text::PADDING {
        return Text::new(onward, end - first);
    }
    copied.extend_from_slice(&onward[..end - first]);
    Text::pad(copied)
}

#[inline(always)]
fn copy_views<'a>(
    array: &StringViewArray,
    rows: &[u32],
    (starts, lengths): Spans<'_>,
    copied: &'a mut Vec<u8>,
) -> Text<'a> {
    /// A text of at most this many bytes lies in its view, after its length.
    const INLINE_BYTES: u32 = 12;
    let views = &array.views()[..];
    for ((start, length), &row) in starts.iter_mut().zip(lengths).zip(rows) {
        let view = views[row as usize];
        *start = copied.len() as u32;
        *length = view as u32;
        if *length <= INLINE_BYTES {
            copied.extend_from_slice(&(view >> 32).to_le_bytes());
        } else if array.is_valid(row as usize) {
            let buffer = (view >> 64) as u32;
            let offset = (view >> 96) as u32;
            let bytes = &array.data_buffers()[buffer as usize];
            append(copied, bytes, offset as usize, *length as usize);
        } else {
            *length = 0;
        }
    }
    Text::pad(copied)
}

/// It is compiled once, and not into each loop that asks for cells.
#[inline(never)]
fn print_signed<'a>(
    array: &dyn Array,
    rows: &[u32],
    (starts, lengths): Spans<'_>,
    integers: &mut Words,
    copied: &'a mut Vec<u8>,
) -> Text<'a> {
    Vectors::best().run(
        #[inline(always)]
        || {
            integers.read_numbers(array, rows).expect("an integer is a word");
            print_integers(integers.all(), starts, lengths, copied)
        },
    )
}

fn print<'a>(
    array: &dyn Array,
    rows: &[u32],
    (starts, lengths): Spans<'_>,
    copied: &'a mut Vec<u8>,
) -> Text<'a> {
    let printer = CellText::of_checked(array, None);
    for ((start, length), &row) in starts.iter_mut().zip(lengths).zip(rows) {
        *start = copied.len() as u32;
        printer.write_bytes(row as usize, copied);
        *length = copied.len() as u32 - *start;
    }
    Text::pad(copied)
}
