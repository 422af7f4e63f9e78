//! The type of a column that several inputs have.

use arrow_schema::{DataType, Field, FieldRef};
use column::arrays::value_type;

/// The field that holds the values of both whole, whichever comes first, if there is one.
pub(in crate::input) fn unite(left: &FieldRef, right: &FieldRef) -> Option<FieldRef> {
    let (data_type, metadata) = match (left.data_type(), right.data_type()) {
        (DataType::Null, other) => (other.clone(), right.metadata().clone()),
        (other, DataType::Null) => (other.clone(), left.metadata().clone()),
        _ if left.extension_type_name() != right.extension_type_name() => return None,
        _ if left.extension_type_metadata() != right.extension_type_metadata() => return None,
        (one, other) => (unite_types(one, other)?, left.metadata().clone()),
    };
    let field = Field::new(left.name(), data_type, left.is_nullable() || right.is_nullable());
    Some(field.with_metadata(metadata).into())
}

fn unite_types(left: &DataType, right: &DataType) -> Option<DataType> {
    use DataType::*;
    // Each input has a dictionary of its own, and together they may have more entries.
    if let (Dictionary(..), Dictionary(_, values)) = (left, right)
        && value_type(left) == &**values
    {
        return Some(Dictionary(Int32.into(), values.clone()));
    }
    if left == right {
        return Some(left.clone());
    }
    Some(match (value_type(left), value_type(right)) {
        (left, right) if left == right => left.clone(),
        (left, right) if left.is_string() && right.is_string() => Utf8,
        (Binary | LargeBinary | BinaryView, Binary | LargeBinary | BinaryView) => Binary,
        (Date32 | Date64, Date32 | Date64) => Date32,
        (Date32 | Date64, Timestamp(unit, None)) | (Timestamp(unit, None), Date32 | Date64) => {
            Timestamp(*unit, None)
        }
        (Timestamp(one, zone), Timestamp(other, other_zone)) => {
            let zone = match (zone, other_zone) {
                _ if zone == other_zone => zone.clone(),
                (Some(_), Some(_)) => Some("UTC".into()),
                _ => return None,
            };
            Timestamp(*one.max(other), zone)
        }
        (Duration(one), Duration(other)) => Duration(*one.max(other)),
        (List(one) | LargeList(one), List(other) | LargeList(other)) => List(unite(one, other)?),
        (Struct(one), Struct(other)) if one.len() == other.len() => {
            let member = |(one, other): (&FieldRef, &FieldRef)| {
                if one.name() == other.name() { unite(one, other) } else { None }
            };
            Struct(one.iter().zip(other).map(member).collect::<Option<_>>()?)
        }
        (left, right) => unite_numbers(left, right)?,
    })
}

fn unite_numbers(left: &DataType, right: &DataType) -> Option<DataType> {
    let is_narrow = |data_type: &DataType| data_type.is_integer() && *data_type != DataType::UInt64;
    if is_narrow(left) && is_narrow(right) {
        return Some(DataType::Int64);
    }
    // pandas stores integers as doubles in just those files where one is missing.
    // A float32 would get more digits as a double, so it unites with nothing.
    let is_double =
        |one: &DataType, other: &DataType| *one == DataType::Float64 && other.is_integer();
    if is_double(left, right) || is_double(right, left) {
        return Some(DataType::Float64);
    }
    let [(whole, places), (other_whole, other_places)] = [digits(left)?, digits(right)?];
    let places = places.max(other_places);
    let precision = whole.max(other_whole) + places;
    (precision <= 38).then_some(DataType::Decimal128(precision, places as i8))
}

/// How many digits an exact type has before its point, and after.
fn digits(data_type: &DataType) -> Option<(u8, u8)> {
    use DataType::*;
    match *data_type {
        Int8 | UInt8 | Int16 | UInt16 | Int32 | UInt32 => Some((10, 0)),
        Int64 | UInt64 => Some((20, 0)),
        Decimal32(all, places) | Decimal64(all, places) | Decimal128(all, places) => {
            let places = u8::try_from(places).ok()?;
            Some((all.checked_sub(places)?, places))
        }
        _ => None,
    }
}
