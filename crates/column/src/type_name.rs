//! The names of columns' types.

use arrow_schema::{DataType, Field, IntervalUnit, TimeUnit};

/// Arrow's and NumPy's name for a unit of time.
pub fn unit_name(unit: TimeUnit) -> &'static str {
    match unit {
        TimeUnit::Second => "s",
        TimeUnit::Millisecond => "ms",
        TimeUnit::Microsecond => "us",
        TimeUnit::Nanosecond => "ns",
    }
}

/// A type's name in `--types` if it has one there, and else Arrow's in lower case.
pub fn type_name(data_type: &DataType) -> String {
    use DataType::*;
    use TimeUnit::Microsecond;

    let of = |field: &Field| type_name(field.data_type());
    let named = |field: &Field| format!("{}: {}", field.name(), of(field));
    match data_type {
        Null | Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 | UInt64 | Float16
        | Float32 | Float64 | Date64 => data_type.to_string().to_lowercase(),
        Boolean => "bool".into(),
        // These differ only in how they lie in memory.
        Utf8 | LargeUtf8 | Utf8View => "text".into(),
        Binary | LargeBinary | BinaryView => "binary".into(),
        Decimal32(digits, places)
        | Decimal64(digits, places)
        | Decimal128(digits, places)
        | Decimal256(digits, places) => format!("decimal({digits},{places})"),
        FixedSizeBinary(bytes) => format!("fixed_size_binary[{bytes}]"),

        Date32 => "date".into(),
        Timestamp(Microsecond, None) => "timestamp".into(),
        Timestamp(unit, None) => format!("timestamp[{}]", unit_name(*unit)),
        Timestamp(unit, Some(zone)) => format!("timestamp[{}, {zone}]", unit_name(*unit)),
        Time64(Microsecond) => "time".into(),
        Time32(unit) => format!("time32[{}]", unit_name(*unit)),
        Time64(unit) => format!("time64[{}]", unit_name(*unit)),
        Duration(Microsecond) => "duration".into(),
        Duration(unit) => format!("duration[{}]", unit_name(*unit)),
        Interval(IntervalUnit::YearMonth) => "month_interval".into(),
        Interval(IntervalUnit::DayTime) => "day_time_interval".into(),
        Interval(IntervalUnit::MonthDayNano) => "month_day_nano_interval".into(),

        List(item) => format!("list<{}>", of(item)),
        LargeList(item) => format!("large_list<{}>", of(item)),
        ListView(item) => format!("list_view<{}>", of(item)),
        LargeListView(item) => format!("large_list_view<{}>", of(item)),
        FixedSizeList(item, length) => format!("fixed_size_list<{}>[{length}]", of(item)),
        Struct(fields) => format!("struct<{}>", joined(fields.iter().map(|field| named(field)))),
        Union(fields, _) => {
            format!("union<{}>", joined(fields.iter().map(|(_, field)| named(field))))
        }
        Map(entries, _) => match entries.data_type() {
            Struct(pair) => format!("map<{}>", joined(pair.iter().map(|field| of(field)))),
            other => format!("map<{}>", type_name(other)),
        },
        Dictionary(index, value) => {
            format!("dictionary<{}, {}>", type_name(index), type_name(value))
        }
        RunEndEncoded(ends, value) => format!("run_end_encoded<{}, {}>", of(ends), of(value)),
    }
}

fn joined(names: impl Iterator<Item = String>) -> String {
    Vec::from_iter(names).join(", ")
}
