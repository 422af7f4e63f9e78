//! Puts tables one below another, in types that hold the values of all.

use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field, TimeUnit};
use column::{Error, MOST_DIGITS, Result, type_name};

use super::{Column, Table, check_rows, is_carried};
use crate::keys::{cast, places_of};

/// The rows of tables that have as many columns, under the names of the first.
pub fn stack(tables: &[Table]) -> Result<Table> {
    let rows = tables.iter().map(|table| table.rows).sum();
    check_rows(rows)?;
    let mut columns = Vec::new();
    for at in 0..tables[0].columns.len() {
        let parts = Vec::from_iter(tables.iter().map(|table| &table.columns[at]));
        columns.push(stack_columns(&parts, at)?);
    }
    Ok(Table { rows, columns })
}

fn stack_columns(parts: &[&Column], at: usize) -> Result<Column> {
    // A column with no values has no type that its cells could have shown.
    let has_values = |part: &&Column| part.values.logical_null_count() < part.values.len();
    let mut typed = Vec::from_iter(parts.iter().copied().filter(has_values));
    if typed.is_empty() {
        typed.push(parts[0]);
    }
    let mut field = Field::clone(&typed[0].field);
    for part in &typed[1..] {
        if part.field.data_type() == field.data_type()
            && is_carried(&part.field) == is_carried(&field)
        {
            continue;
        }
        let Some(common) = common_type(&own_type(&field), &own_type(&part.field)) else {
            let [one, other] = [&field, &*part.field].map(|field| type_name(&own_type(field)));
            return Err(Error::Usage(format!(
                "column {} is {one} in one query and {other} in another; cast one of them, as in x::text",
                at + 1
            )));
        };
        field = Field::new(field.name(), common, true);
    }
    let as_common = |part: &&Column| cast(&part.values, field.data_type());
    let arrays: Vec<ArrayRef> = parts.iter().map(as_common).collect::<Result<_>>()?;
    let has_doubles = typed.iter().any(|part| part.field.data_type().is_floating());
    Column::of_parts(&field, &arrays, has_doubles)
}

/// The type that a column has in the output.
fn own_type(field: &Field) -> DataType {
    match field.data_type() {
        DataType::Decimal64(..) if is_carried(field) => DataType::Float64,
        other => other.clone(),
    }
}

fn common_type(left: &DataType, right: &DataType) -> Option<DataType> {
    let both = |test: fn(&DataType) -> bool| test(left) && test(right);
    let is_int64 =
        |own: &DataType| *own == DataType::Boolean || own.is_integer() && *own != DataType::UInt64;
    if left == right {
        return Some(left.clone());
    }
    if both(is_int64) {
        return Some(DataType::Int64);
    }
    if let Some((left, right)) = places_of(left).zip(places_of(right)) {
        return Some(DataType::Decimal128(MOST_DIGITS as u8, left.max(right)));
    }
    if both(DataType::is_numeric) {
        return Some(DataType::Float64);
    }
    match (left, right) {
        (DataType::Timestamp(left, zone), DataType::Timestamp(right, other_zone))
            if zone.is_some() == other_zone.is_some() =>
        {
            Some(DataType::Timestamp(*left.max(right), zone.clone()))
        }
        (DataType::Timestamp(unit, None), DataType::Date32 | DataType::Date64)
        | (DataType::Date32 | DataType::Date64, DataType::Timestamp(unit, None)) => {
            Some(DataType::Timestamp(TimeUnit::Millisecond.max(*unit), None))
        }
        _ => None,
    }
}
