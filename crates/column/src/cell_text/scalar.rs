//! The text of the types that hold one value, other than text itself.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, PrimitiveArray};
use arrow_cast::display::array_value_to_string;
use arrow_schema::{DataType, Field, TimeUnit};

use super::period::Frequency;
use super::temporal;
use crate::array_access::ByteValues;
use crate::time::Zone;

/// What a value is in JSON.
#[derive(Clone, Copy)]
pub enum Class {
    /// A number, or true or false.
    Literal,
    /// A number, unless it is NaN or infinite.
    Float,
    String,
}

type Write<'a> = Box<dyn Fn(usize, &mut Vec<u8>) + Send + Sync + 'a>;

/// Writes the rows of one array that are not null.
pub struct Scalar<'a> {
    pub class: Class,
    pub write: Write<'a>,
}

fn write_integer(value: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// The shortest decimal that reads back as the same float of that width.
fn write_float(value: impl ryu::Float, out: &mut Vec<u8>) {
    out.extend_from_slice(ryu::Buffer::new().format(value).as_bytes());
}

/// Writes `unscaled / 10^scale`. The zeros that only fill the scale are left out, but one place
/// stays, to show that the column is not one of integers.
fn write_decimal(unscaled: &str, scale: i8, out: &mut Vec<u8>) {
    let digits = unscaled.trim_start_matches('-').as_bytes();
    let places = usize::from(scale.unsigned_abs());
    if scale <= 0 {
        out.extend_from_slice(unscaled.as_bytes());
        if digits != b"0" {
            out.resize(out.len() + places, b'0');
        }
        return;
    }
    if unscaled.starts_with('-') {
        out.push(b'-');
    }
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    out.push(b'.');
    out.resize(out.len() + places - fraction.len(), b'0');
    out.extend_from_slice(fraction);
    while matches!(out[..], [.., b'0'..=b'9', b'0']) {
        out.pop();
    }
}

fn write_hex(byte: u8, digits: &[u8; 16], out: &mut Vec<u8>) {
    out.push(digits[usize::from(byte >> 4)]);
    out.push(digits[usize::from(byte & 15)]);
}

/// Old writers store text as binary, so what is UTF-8 stays as it is.
fn write_binary(bytes: &[u8], out: &mut Vec<u8>) {
    for chunk in bytes.utf8_chunks() {
        out.extend_from_slice(chunk.valid().as_bytes());
        for &byte in chunk.invalid() {
            out.extend_from_slice(b"\\x");
            write_hex(byte, b"0123456789ABCDEF", out);
        }
    }
}

fn write_uuid(bytes: &[u8], out: &mut Vec<u8>) {
    for (at, &byte) in bytes.iter().enumerate() {
        if [4, 6, 8, 10].contains(&at) {
            out.push(b'-');
        }
        write_hex(byte, b"0123456789abcdef", out);
    }
}

impl<'a> Scalar<'a> {
    /// Gives `None` for the type Null, and for those that are text or nested.
    pub fn of(array: &'a dyn Array, field: Option<&Field>) -> Option<Self> {
        if let Some(scalar) = field.and_then(|field| Self::of_extension(array, field)) {
            return Some(scalar);
        }
        if let Some(values) = ByteValues::of(array) {
            return Some(Self::new(Class::String, move |row, out| {
                write_binary(values.get(row), out)
            }));
        }
        Some(match *array.data_type() {
            DataType::Boolean => {
                let truths = array.as_boolean();
                Self::new(Class::Literal, move |row, out| {
                    out.extend_from_slice(if truths.value(row) { b"true" } else { b"false" })
                })
            }
            DataType::Int8 => Self::each::<Int8Type>(array, Class::Literal, write_integer),
            DataType::Int16 => Self::each::<Int16Type>(array, Class::Literal, write_integer),
            DataType::Int32 => Self::each::<Int32Type>(array, Class::Literal, write_integer),
            DataType::Int64 => Self::each::<Int64Type>(array, Class::Literal, write_integer),
            DataType::UInt8 => Self::each::<UInt8Type>(array, Class::Literal, write_integer),
            DataType::UInt16 => Self::each::<UInt16Type>(array, Class::Literal, write_integer),
            DataType::UInt32 => Self::each::<UInt32Type>(array, Class::Literal, write_integer),
            DataType::UInt64 => Self::each::<UInt64Type>(array, Class::Literal, write_integer),
            DataType::Float16 => Self::each::<Float16Type>(array, Class::Float, |value, out| {
                write_float(value.to_f32(), out)
            }),
            DataType::Float32 => Self::each::<Float32Type>(array, Class::Float, write_float),
            DataType::Float64 => Self::each::<Float64Type>(array, Class::Float, write_float),
            DataType::Decimal32(_, scale) => Self::decimals::<Decimal32Type>(array, scale),
            DataType::Decimal64(_, scale) => Self::decimals::<Decimal64Type>(array, scale),
            DataType::Decimal128(_, scale) => Self::decimals::<Decimal128Type>(array, scale),
            DataType::Decimal256(_, scale) => {
                Self::each::<Decimal256Type>(array, Class::Literal, move |value, out| {
                    write_decimal(&value.to_string(), scale, out)
                })
            }
            DataType::Date32 => Self::counts(array, temporal::write_date),
            DataType::Date64 => Self::counts(array, |millis, out| {
                temporal::write_date(millis.div_euclid(1000 * temporal::DAY_SECONDS), out)
            }),
            DataType::Timestamp(unit, ref zone) => Self::timestamps(array, unit, zone.as_deref()),
            DataType::Time32(unit) | DataType::Time64(unit) | DataType::Duration(unit) => {
                Self::counts(array, move |count, out| temporal::write_duration(count, unit, out))
            }
            DataType::Interval(_) => Self::new(Class::String, move |row, out| {
                out.extend(array_value_to_string(array, row).unwrap_or_default().bytes())
            }),
            _ => return None,
        })
    }

    fn of_extension(array: &'a dyn Array, field: &Field) -> Option<Self> {
        match (field.extension_type_name()?, array.data_type()) {
            ("pandas.period", DataType::Int64) => {
                let frequency = Frequency::of_metadata(field.extension_type_metadata()?)?;
                Some(Self::counts(array, move |ordinal, out| frequency.write(ordinal, out)))
            }
            ("arrow.uuid", DataType::FixedSizeBinary(16)) => {
                let values = ByteValues::of(array)?;
                Some(Self::new(Class::String, move |row, out| write_uuid(values.get(row), out)))
            }
            _ => None,
        }
    }

    fn new(class: Class, write: impl Fn(usize, &mut Vec<u8>) + Send + Sync + 'a) -> Self {
        Self { class, write: Box::new(write) }
    }

    fn each<T: ArrowPrimitiveType>(
        array: &'a dyn Array,
        class: Class,
        write: impl Fn(T::Native, &mut Vec<u8>) + Send + Sync + 'a,
    ) -> Self {
        let array: &PrimitiveArray<T> = array.as_primitive();
        let values = array.values();
        Self::new(class, move |row, out| write(values[row], out))
    }

    fn decimals<T: ArrowPrimitiveType<Native: itoa::Integer>>(
        array: &'a dyn Array,
        scale: i8,
    ) -> Self {
        Self::each::<T>(array, Class::Literal, move |value, out| {
            write_decimal(itoa::Buffer::new().format(value), scale, out)
        })
    }

    /// For the types that count days or parts of seconds, in 32 or 64 bits.
    fn counts(array: &dyn Array, write: impl Fn(i64, &mut Vec<u8>) + Send + Sync + 'a) -> Self {
        let counts = array.to_data();
        if array.data_type().primitive_width() == Some(4) {
            Self::new(Class::String, move |row, out| {
                write(counts.buffer::<i32>(0)[row].into(), out)
            })
        } else {
            Self::new(Class::String, move |row, out| write(counts.buffer::<i64>(0)[row], out))
        }
    }

    fn timestamps(array: &dyn Array, unit: TimeUnit, zone: Option<&str>) -> Self {
        // A zone that is not known is taken as UTC, which shows the same instants.
        let zone = zone.map(|name| Zone::named(name).unwrap_or(Zone::UTC));
        Self::counts(array, move |count, out| {
            temporal::write_timestamp(count, unit, zone.as_ref(), out)
        })
    }
}
