//! The options of an input as people type them: in flags, in Python's keywords and in SQL's `read(…)`.

use std::str::FromStr;

use formats::input::Options;

use crate::{ColumnType, Input};

/// Reads a byte, which may be spelled as `\t` or `\x1f`.
pub fn one_byte(text: &str) -> Result<u8, String> {
    match text.as_bytes() {
        [byte] => Ok(*byte),
        b"\\t" | b"tab" => Ok(b'\t'),
        [b'\\', b'x', _, _] => {
            u8::from_str_radix(&text[2..], 16).map_err(|error| error.to_string())
        }
        _ => Err("it must be one byte, such as ';', '\\t' or '\\x1f'".into()),
    }
}

/// Reads a count of bytes, which may have a unit.
pub fn size(text: &str) -> Result<usize, String> {
    let bytes = parse_size::parse_size(text).ok().and_then(|bytes| bytes.try_into().ok());
    bytes.ok_or("a size is bytes, or has a unit as in 500MB or 2GiB".into())
}

/// Reads the name of a type.
pub fn column_type(name: &str) -> Result<ColumnType, String> {
    Ok(match name.trim().to_lowercase().as_str() {
        "text" | "string" => ColumnType::Text,
        "float64" | "float" | "double" => ColumnType::Float64,
        "int64" | "int" | "integer" => ColumnType::Int64,
        "bool" | "boolean" => ColumnType::Bool,
        "date" => ColumnType::Date,
        "timestamp" => ColumnType::Timestamp,
        "int8" => ColumnType::Int8,
        "int16" => ColumnType::Int16,
        "int32" => ColumnType::Int32,
        "uint8" => ColumnType::UInt8,
        "uint16" => ColumnType::UInt16,
        "uint32" => ColumnType::UInt32,
        "uint64" => ColumnType::UInt64,
        "float32" => ColumnType::Float32,
        "time" => ColumnType::Time,
        "duration" => ColumnType::Duration,
        "binary" => ColumnType::Binary,
        other => return decimal_type(other).ok_or(format!("a type is {TYPE_NAMES}")),
    })
}

const TYPE_NAMES: &str = "int64, float64, bool, date, timestamp or text, or else decimal(P,S), int8 to \
                          int32, uint8 to uint64, float32, time, duration or binary";

/// Reads `decimal(10,2)`.
fn decimal_type(name: &str) -> Option<ColumnType> {
    let (digits, places) = name.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
    Some(ColumnType::Decimal(digits.trim().parse().ok()?, places.trim().parse().ok()?))
}

/// Columns with their types. A name may hold commas, since each type ends an item.
pub fn typed_columns(text: &str) -> Result<Types, String> {
    let mut types = Vec::new();
    let mut start = 0;
    for end in text.match_indices(',').map(|(at, _)| at).chain([text.len()]) {
        let Some((name, kind)) = text[start..end].rsplit_once(':') else { continue };
        // The comma in `decimal(10,2)` ends nothing.
        if kind.contains('(') && !kind.contains(')') {
            continue;
        }
        let Ok(kind) = column_type(kind) else { break };
        types.push((name.into(), kind));
        start = end + 1;
    }
    match start > text.len() {
        true => Ok(Types(types)),
        false => Err(format!("each is NAME:TYPE, with {TYPE_NAMES}")),
    }
}

#[derive(Clone)]
pub struct Types(pub Vec<(String, ColumnType)>);

fn parsed<T: FromStr>(text: &str, wanted: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("it must be {wanted}"))
}

/// Sets an option of `read(…)`. Each has the name of its flag, and some have DuckDB's too.
pub fn set_option(options: Options, name: &str, value: &str) -> Result<Options, String> {
    let input = Input { origins: Vec::new(), options };
    match with_option(input, name, value) {
        Ok(Some(input)) => Ok(input.options),
        Ok(None) => Err(match name {
            // These do more here than in DuckDB, so they are not simply taken.
            "union_by_name" | "null_padding" => format!("read() has pad in place of {name}"),
            "ignore_errors" => format!("read() has skip_bad in place of {name}"),
            _ => format!("read() has no option {name}; it has the input flags, such as no_header"),
        }),
        Err(cause) => Err(format!("{name} is {value:?}, but {cause}")),
    }
}

fn with_option(input: Input, name: &str, value: &str) -> Result<Option<Input>, String> {
    let is_on = || parsed::<bool>(value, "true or false");
    Ok(Some(match name {
        "delimiter" | "delim" | "sep" => input.delimiter(one_byte(value)?),
        "header" => input.header(is_on()?),
        "no_header" => input.header(!is_on()?),
        "footer" => input.footer(parsed(value, "a count of rows")?),
        "pad" => input.pad(is_on()?),
        "quote" if value.is_empty() => input.quote(None),
        "quote" => input.quote(Some(one_byte(value)?)),
        "no_quote" => input.quote(if is_on()? { None } else { Some(b'"') }),
        "comment" => input.comment(one_byte(value)?),
        "escape" => input.escape(one_byte(value)?),
        "skip" => input.skip(parsed(value, "a count of lines")?),
        "decimal" => input.decimal(one_byte(value)?),
        "thousands" => input.thousands(parsed(value, "one character")?),
        "encoding" => input.encoding(value),
        "sheet" => input.sheet(value),
        "date_format" | "dateformat" => input.date_format(value),
        "keep_blank_rows" => input.keep_blank_rows(is_on()?),
        "null" | "nullstr" => input.null(value),
        "types" => {
            let Types(types) = typed_columns(value)?;
            types.into_iter().fold(input, |input, (column, kind)| input.column_type(column, kind))
        }
        "all_text" | "all_varchar" => input.all_text(is_on()?),
        "filename" => match is_on() {
            Ok(true) => input.filename("filename"),
            Ok(false) => input,
            Err(_) => input.filename(value),
        },
        "hive_partitioning" if is_on()? => input,
        "trim" => input.trim(is_on()?),
        "skip_bad" => input.skip_bad(is_on()?),
        "max_record" => input.max_record(size(value)?),
        _ => return Ok(None),
    }))
}
