//! Makes Arrow's lists and structs of cells that are JSON.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, ListArray, StringArray, StructArray,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, FieldRef, Fields};

use super::{Flaw, Parser, Token};

/// A value as it is written, unless it is missing.
type Written<'a> = Option<&'a [u8]>;

/// The values in a type, unless one does not fit it.
pub fn to_arrays(values: &[Written<'_>], data_type: &DataType) -> Option<ArrayRef> {
    Some(match data_type {
        DataType::List(item) => Arc::new(lists(values, item)?),
        DataType::Struct(fields) => Arc::new(structs(values, fields)?),
        DataType::Boolean => Arc::new(parsed::<_, BooleanArray>(values, parse::<bool>)?),
        DataType::Int64 => Arc::new(parsed::<_, Int64Array>(values, parse::<i64>)?),
        DataType::Float64 => Arc::new(parsed::<_, Float64Array>(values, parse::<f64>)?),
        _ => Arc::new(parsed::<_, StringArray>(values, string)?),
    })
}

fn parse<T: FromStr>(written: &[u8]) -> Option<T> {
    str::from_utf8(written).ok()?.parse().ok()
}

fn string(written: &[u8]) -> Option<String> {
    let mut parser = Parser::new(written, 0);
    match parser.value().ok()? {
        token @ (Token::PlainString | Token::EscapedString) => {
            String::from_utf8(parser.string_since(0, token).into_owned()).ok()
        }
        _ => None,
    }
}

fn parsed<T, A: FromIterator<Option<T>>>(
    values: &[Written<'_>],
    read: fn(&[u8]) -> Option<T>,
) -> Option<A> {
    values.iter().map(|value| value.map_or(Some(None), |written| read(written).map(Some))).collect()
}

/// Passes over a value, and gives it.
fn take_value<'a>(parser: &mut Parser<'a>) -> Result<Written<'a>, Flaw> {
    let start = parser.at;
    let token = parser.value()?;
    Ok((token != Token::Missing).then(|| parser.since(start)))
}

fn nulls_of(values: &[Written<'_>]) -> Option<NullBuffer> {
    Some(NullBuffer::from_iter(values.iter().map(Option::is_some)))
}

fn lists(values: &[Written<'_>], item: &FieldRef) -> Option<ListArray> {
    let mut items = Vec::new();
    let mut lengths = Vec::with_capacity(values.len());
    for value in values {
        let earlier = items.len();
        if let Some(written) = value {
            let mut parser = Parser::new(written, 0);
            if parser.peek() != b'[' {
                return None;
            }
            parser.items(|parser| take_value(parser).map(|own| items.push(own))).ok()?;
        }
        lengths.push(items.len() - earlier);
    }
    let items = to_arrays(&items, item.data_type())?;
    ListArray::try_new(item.clone(), OffsetBuffer::from_lengths(lengths), items, nulls_of(values))
        .ok()
}

fn structs(values: &[Written<'_>], fields: &Fields) -> Option<StructArray> {
    let places: HashMap<&[u8], usize> =
        fields.iter().map(|field| field.name().as_bytes()).zip(0..).collect();
    let mut members = vec![vec![None; values.len()]; fields.len()];
    for (row, value) in values.iter().enumerate() {
        let Some(written) = value else { continue };
        let mut parser = Parser::new(written, 0);
        if parser.peek() != b'{' {
            return None;
        }
        let read = parser.members(|parser, name| {
            let place = places.get(&*name).ok_or(Flaw::Expected("a known key"))?;
            members[*place][row] = take_value(parser)?;
            Ok(())
        });
        read.ok()?;
    }
    let arrays = members.iter().zip(fields).map(|(own, field)| to_arrays(own, field.data_type()));
    StructArray::try_new(fields.clone(), arrays.collect::<Option<_>>()?, nulls_of(values)).ok()
}
