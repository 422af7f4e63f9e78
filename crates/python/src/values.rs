//! Arrow's values of any type as Python's own. `_times.py` makes the dates and times.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, IntervalMonthDayNanoType, UInt64Type};
use arrow_array::{Array, ArrayRef};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, IntervalUnit};
use column::unit_name;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors;

type Values = Vec<Py<PyAny>>;

/// A value for each row, with `None` where one is missing.
pub fn values(py: Python<'_>, array: &dyn Array) -> PyResult<Values> {
    use DataType::*;

    let cast = |wider: &DataType| arrow_cast::cast(array, wider).map_err(errors::of_arrow);
    match array.data_type() {
        Null => Ok((0..array.len()).map(|_| py.None()).collect()),
        Boolean => objects(py, array.as_boolean()),
        Int8 | Int16 | Int32 | Int64 => objects(py, cast(&Int64)?.as_primitive::<Int64Type>()),
        UInt8 | UInt16 | UInt32 | UInt64 => {
            objects(py, cast(&UInt64)?.as_primitive::<UInt64Type>())
        }
        Float16 | Float32 | Float64 => objects(py, cast(&Float64)?.as_primitive::<Float64Type>()),
        Decimal32(_, places)
        | Decimal64(_, places)
        | Decimal128(_, places)
        | Decimal256(_, places) => decimals(py, array, *places),
        Utf8 | LargeUtf8 | Utf8View => objects(py, cast(&LargeUtf8)?.as_string::<i64>()),
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => {
            objects(py, cast(&LargeBinary)?.as_binary::<i64>())
        }

        Date32 | Date64 => {
            let days = counts(&cast(&Date32)?)?;
            times_module(py)?.call_method1("dates", (days,))?.extract()
        }
        Timestamp(unit, zone) => {
            let arguments = (counts(array)?, unit_name(*unit), zone.as_deref());
            times_module(py)?.call_method1("timestamps", arguments)?.extract()
        }
        Time32(unit) | Time64(unit) => {
            times_module(py)?.call_method1("times", (counts(array)?, unit_name(*unit)))?.extract()
        }
        Duration(unit) => {
            let arguments = (counts(array)?, unit_name(*unit));
            times_module(py)?.call_method1("durations", arguments)?.extract()
        }
        Interval(_) => {
            let widest = cast(&Interval(IntervalUnit::MonthDayNano))?;
            let intervals = widest.as_primitive::<IntervalMonthDayNanoType>();
            each_row(py, array, |row| {
                let interval = intervals.value(row);
                (interval.months, interval.days, interval.nanoseconds).into_py_any(py)
            })
        }

        List(_) => lists(py, array, |row| array.as_list::<i32>().value(row)),
        LargeList(_) => lists(py, array, |row| array.as_list::<i64>().value(row)),
        ListView(_) => lists(py, array, |row| array.as_list_view::<i32>().value(row)),
        LargeListView(_) => lists(py, array, |row| array.as_list_view::<i64>().value(row)),
        FixedSizeList(..) => lists(py, array, |row| array.as_fixed_size_list().value(row)),
        Struct(_) => structs(py, array),
        // A key may be repeated, or be a list, so a dictionary would not do.
        Map(..) => each_row(py, array, |row| {
            let entries = array.as_map().value(row);
            let keys = values(py, entries.column(0))?;
            let items = values(py, entries.column(1))?;
            Vec::from_iter(keys.into_iter().zip(items)).into_py_any(py)
        }),
        Union(..) => {
            each_row(py, array, |row| Ok(values(py, &array.as_union().value(row))?.remove(0)))
        }
        Dictionary(_, plain) => values(py, &cast(plain)?),
        RunEndEncoded(_, plain) => values(py, &cast(plain.data_type())?),
    }
}

fn objects<'py>(
    py: Python<'py>,
    cells: impl IntoIterator<Item = impl IntoPyObject<'py>>,
) -> PyResult<Values> {
    cells.into_iter().map(|cell| cell.into_py_any(py)).collect()
}

/// Asks for the value of each row that has one.
fn each_row(
    py: Python<'_>,
    array: &dyn Array,
    value: impl Fn(usize) -> PyResult<Py<PyAny>>,
) -> PyResult<Values> {
    (0..array.len())
        .map(|row| if array.is_null(row) { Ok(py.None()) } else { value(row) })
        .collect()
}

fn decimals(py: Python<'_>, array: &dyn Array, places: i8) -> PyResult<Values> {
    // A sum of integers that is too large for 64 bits is a decimal without places.
    let class = match places {
        0 => py.import("builtins")?.getattr("int")?,
        _ => py.import("decimal")?.getattr("Decimal")?,
    };
    let texts = ArrayFormatter::try_new(array, &FormatOptions::new()).map_err(errors::of_arrow)?;
    each_row(py, array, |row| Ok(class.call1((texts.value(row).to_string(),))?.unbind()))
}

fn times_module(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    py.import("warpmill._times")
}

/// Times as counts of their unit.
fn counts(array: &dyn Array) -> PyResult<Vec<Option<i64>>> {
    let counts = arrow_cast::cast(array, &DataType::Int64).map_err(errors::of_arrow)?;
    Ok(counts.as_primitive::<Int64Type>().iter().collect())
}

fn lists(py: Python<'_>, array: &dyn Array, items: impl Fn(usize) -> ArrayRef) -> PyResult<Values> {
    each_row(py, array, |row| values(py, &items(row))?.into_py_any(py))
}

fn structs(py: Python<'_>, array: &dyn Array) -> PyResult<Values> {
    let names = array.as_struct().column_names();
    let members = array.as_struct().columns().iter().map(|member| values(py, member));
    let members = members.collect::<PyResult<Vec<_>>>()?;
    each_row(py, array, |row| {
        let record = PyDict::new(py);
        for (name, member) in names.iter().zip(&members) {
            record.set_item(name, &member[row])?;
        }
        record.into_py_any(py)
    })
}
