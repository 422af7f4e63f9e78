//! The types in which a result's columns are stored. They are its own, unless Parquet lacks them.

use std::io;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, IntervalUnit, Schema, TimeUnit};
use column::quoted;
use parquet::arrow::{ARROW_SCHEMA_META_KEY, ArrowSchemaConverter};

/// The schema that the file has. An error names the first column that it cannot hold.
pub fn stored_schema(schema: &Schema) -> io::Result<Schema> {
    let mut fields = Vec::new();
    for field in schema.fields() {
        let converts = |stored: &FieldRef| {
            ArrowSchemaConverter::new().convert(&Schema::new([stored.clone()])).is_ok()
        };
        let Some(stored) = stored_field(field).filter(converts) else {
            return Err(io::Error::other(format!(
                "Parquet cannot hold the column {}, of the type {}; an Arrow file can",
                quoted(field.name().as_bytes()),
                field.data_type()
            )));
        };
        fields.push(stored);
    }
    let mut metadata = schema.metadata().clone();
    // This described the input's file.
    metadata.remove(ARROW_SCHEMA_META_KEY);
    Ok(Schema::new_with_metadata(fields, metadata))
}

fn stored_field(field: &Field) -> Option<FieldRef> {
    let mut stored = field.clone().with_data_type(stored_type(field.data_type())?);
    // The nulls of a run-end encoding are those of its values.
    if let DataType::RunEndEncoded(_, values) = field.data_type() {
        stored.set_nullable(field.is_nullable() || values.is_nullable());
    }
    Some(Arc::new(stored))
}

fn stored_type(data_type: &DataType) -> Option<DataType> {
    Some(match data_type {
        // Other readers would take these for plain integers, since Parquet has no such units.
        DataType::Timestamp(TimeUnit::Second, zone) => {
            DataType::Timestamp(TimeUnit::Millisecond, zone.clone())
        }
        DataType::Time32(TimeUnit::Second) => DataType::Time32(TimeUnit::Millisecond),
        DataType::Date64 => DataType::Date32,

        DataType::RunEndEncoded(_, values) => stored_type(values.data_type())?,
        DataType::Dictionary(keys, values) => {
            let values = stored_type(values)?;
            // Readers make dictionaries only of the types that pages have dictionaries for.
            if values.is_primitive() || values.is_string() || values.is_binary() {
                DataType::Dictionary(keys.clone(), values.into())
            } else {
                values
            }
        }
        DataType::List(item) => DataType::List(stored_field(item)?),
        DataType::LargeList(item) => DataType::LargeList(stored_field(item)?),
        DataType::ListView(item) => DataType::ListView(stored_field(item)?),
        DataType::LargeListView(item) => DataType::LargeListView(stored_field(item)?),
        DataType::FixedSizeList(item, length) => {
            DataType::FixedSizeList(stored_field(item)?, *length)
        }
        DataType::Map(entries, sorted) => DataType::Map(stored_field(entries)?, *sorted),
        DataType::Struct(members) => {
            let members = members.iter().map(|member| stored_field(member));
            DataType::Struct(members.collect::<Option<_>>()?)
        }
        DataType::Union(..)
        | DataType::Interval(IntervalUnit::MonthDayNano)
        | DataType::FixedSizeBinary(0) => return None,
        other => other.clone(),
    })
}
