//! Output columns in one of Arrow's types: those that keep their files' type, and those that are
//! given one. A value that the type would not keep whole is a fault.

use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, BinaryArray, Decimal128Array, DurationMicrosecondArray, Float32Array,
    TimestampMicrosecondArray, new_null_array,
};
use arrow_cast::CastOptions;
use arrow_schema::DataType;
use column::arrays::value_type;
use column::{Block, Cause, Exact, MOST_DIGITS, Number, Wide, json, quoted};
use expr::Evaluator;

/// The same values in another type, unless one would change.
fn cast_strictly(array: &ArrayRef, data_type: &DataType) -> Option<ArrayRef> {
    let strictly = CastOptions { safe: false, ..CastOptions::default() };
    let cast = arrow_cast::cast_with_options(array, data_type, &strictly).ok()?;
    // Only here does a cast round without a word.
    if array.data_type().is_integer() && data_type.is_floating() {
        let back = arrow_cast::cast(&cast, array.data_type()).ok()?;
        return (back.to_data() == array.to_data()).then_some(cast);
    }
    Some(cast)
}

/// A block's values in another type. `report` is told the rows that do not fit it.
fn cast_or_report(array: &ArrayRef, data_type: &DataType, report: impl FnMut(usize)) -> ArrayRef {
    if let Some(cast) = cast_strictly(array, data_type) {
        return cast;
    }
    let is_unfit = |&row: &usize| cast_strictly(&array.slice(row, 1), data_type).is_none();
    let mut unfit = Vec::from_iter((0..array.len()).filter(is_unfit));
    if unfit.is_empty() {
        unfit.extend(0..array.len());
    }
    unfit.into_iter().for_each(report);
    new_null_array(data_type, array.len())
}

/// A block's rows of a typed column, in the type that it has in all inputs.
pub fn kept(block: &mut Block<'_>, slot: u32, data_type: &DataType) -> ArrayRef {
    // A text file that `--pad` lets in has no such column.
    let Some(array) = block.stored(slot) else { return new_null_array(data_type, block.len()) };
    let is_bytes = |data_type: &DataType| {
        value_type(data_type).is_string() || value_type(data_type).is_binary()
    };
    // The writers take texts in any layout.
    if array.data_type() == data_type || is_bytes(array.data_type()) && is_bytes(data_type) {
        return array;
    }
    cast_or_report(&array, data_type, |row| {
        block.report(row, slot, |text| {
            Cause::Refused(format!(
                "{} does not fit {data_type}, the type that the column has in the other files; \
                 --types gives it another",
                quoted(&text)
            ))
        });
    })
}

/// Whether a type's values are made from text, and not from numbers.
pub fn is_from_text(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Utf8 | DataType::Binary | DataType::Time64(_))
        || data_type.is_nested()
}

/// The values of the evaluator's last run, which are those of the column in `slot` or are computed from
/// it, in a type.
pub fn cast(
    block: &mut Block<'_>,
    slot: u32,
    is_computed: bool,
    evaluator: &Evaluator,
    data_type: &DataType,
) -> ArrayRef {
    let mut report = |row| {
        block.report(row, slot, |text| {
            let name = match data_type.is_nested() {
                true => column::type_name(data_type),
                false => data_type.to_string().to_lowercase().replace("decimal128", "decimal"),
            };
            let text = quoted(&text);
            Cause::Refused(match is_computed {
                true => {
                    format!("the result for {text} does not fit {name}; x::double gives a double")
                }
                false => {
                    format!("{text} does not fit {name}; --types gives the column another type")
                }
            })
        });
    };
    if data_type.is_nested() {
        let values = Vec::from_iter(evaluator.texts());
        return json::to_arrays(&values, data_type).unwrap_or_else(|| {
            let is_unfit = |&row: &usize| json::to_arrays(&values[row..=row], data_type).is_none();
            (0..values.len()).filter(is_unfit).for_each(report);
            new_null_array(data_type, values.len())
        });
    }
    if is_from_text(data_type) {
        let bytes: ArrayRef = Arc::new(BinaryArray::from_iter(evaluator.texts()));
        if *data_type == DataType::Binary {
            return bytes;
        }
        // Arrow would take a bare number for a count of microseconds.
        let lacks_colon = |text: Option<&[u8]>| text.is_some_and(|text| !text.contains(&b':'));
        if matches!(data_type, DataType::Time64(_)) {
            let rows = evaluator.texts().enumerate();
            rows.filter(|(_, text)| lacks_colon(*text)).for_each(|(row, _)| report(row));
        }
        let texts = cast_or_report(&bytes, &DataType::Utf8, &mut report);
        return cast_or_report(&texts, data_type, report);
    }
    match *data_type {
        DataType::Float32 => Arc::new(singles(evaluator.values(), report)),
        DataType::Decimal128(precision, places) => {
            let digits = digits(evaluator, precision.into(), places as u32, report);
            Arc::new(digits.with_data_type(data_type.clone()))
        }
        DataType::Timestamp(..) => {
            let times =
                evaluator.values().iter().map(|time| time.is_present().then_some(time.bits));
            Arc::new(TimestampMicrosecondArray::from_iter(times).with_data_type(data_type.clone()))
        }
        // Its numbers are seconds, and 18 digits fit its 64 bits.
        DataType::Duration(_) => {
            let micros: DurationMicrosecondArray =
                digits(evaluator, 18, 6, report).unary(|micros| micros as i64);
            Arc::new(micros)
        }
        _ => {
            let integers = digits(evaluator, MOST_DIGITS, 0, &mut report);
            let integers: ArrayRef =
                Arc::new(integers.with_data_type(DataType::Decimal128(MOST_DIGITS as u8, 0)));
            cast_or_report(&integers, data_type, report)
        }
    }
}

/// Each value's nearest float32, unless it is too large for one.
fn singles(values: &[Number], mut report: impl FnMut(usize)) -> Float32Array {
    let single = |(row, value): (usize, &Number)| {
        let double = value.is_present().then(|| value.to_f64())?;
        if double.is_finite() && !(double as f32).is_finite() {
            report(row);
        }
        Some(double as f32)
    };
    values.iter().enumerate().map(single).collect()
}

/// Each value's digits when it is written with so many places.
fn digits(
    evaluator: &Evaluator,
    precision: u32,
    places: u32,
    mut report: impl FnMut(usize),
) -> Decimal128Array {
    let mut wide_rows = evaluator.wide_rows().iter().peekable();
    // A double stands for its shortest decimal.
    let of_double =
        |double: f64| double.is_finite().then(|| Wide::of_exact(&Exact::shortest(double)))?;
    let digits = |(row, value): (usize, &Number)| {
        if !value.is_present() {
            return None;
        }
        let wide = match wide_rows.next_if(|(wide_row, _)| *wide_row == row) {
            Some((_, wide)) => Some(*wide),
            None => Wide::of_number(*value).or_else(|| of_double(value.to_f64())),
        };
        let digits = wide.and_then(|wide| wide.scaled(places));
        let fitting = digits.filter(|digits| digits.unsigned_abs() < 10u128.pow(precision));
        if fitting.is_none() {
            report(row);
        }
        fitting
    };
    evaluator.values().iter().enumerate().map(digits).collect()
}
