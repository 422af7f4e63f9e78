//! Puts relations one below another, in types that hold the values of all.

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Field, Schema};
use column::arrays::is_carried;
use column::{Error, MOST_DIGITS, Result, type_name};
use exec::Memory;

use super::collector::Collector;
use super::stored::Relation;
use crate::keys::{cast, common_type};
use crate::table::{Column, of_arrow};

/// The rows of relations that have as many columns, under the names of the first.
pub fn stack(relations: &[Relation], memory: &Memory) -> Result<Relation> {
    let fields = Vec::from_iter(relations.iter().map(|own| Vec::from_iter(own.fields())));
    let mut common = Vec::new();
    let mut is_stated = Vec::new();
    for at in 0..fields[0].len() {
        // A column with no values has no type that its cells could have shown.
        let mut typed = Vec::new();
        for (own, fields) in relations.iter().zip(&fields) {
            if own.has_values(at)? {
                typed.push(&**fields[at]);
            }
        }
        if typed.is_empty() {
            typed.push(fields[0][at]);
        }
        let field = common_field(&typed, at)?;
        // Doubles that were all made from decimals become those again.
        let has_doubles = typed.iter().any(|own| own.data_type().is_floating());
        is_stated.push(has_doubles || !field.data_type().is_floating());
        common.push(field);
    }

    let schema = Arc::new(Schema::new(common));
    let mut collector = Collector::new(schema.fields().clone(), is_stated, memory);
    for relation in relations {
        for wave in relation.waves(memory.share() / 2) {
            let options = RecordBatchOptions::new().with_row_count(Some(wave.len()));
            let as_common =
                |(column, field): (&Column, &Arc<Field>)| cast(&column.values, field.data_type());
            let table = relation.load(wave)?;
            let arrays =
                table.columns.iter().zip(schema.fields()).map(as_common).collect::<Result<_>>()?;
            let batch = RecordBatch::try_new_with_options(schema.clone(), arrays, &options);
            collector.push(batch.map_err(of_arrow)?)?;
        }
    }
    collector.finish()
}

/// The field that holds the values of all these, which are the column `at`.
fn common_field(typed: &[&Field], at: usize) -> Result<Field> {
    let mut field = typed[0].clone().with_nullable(true);
    for part in &typed[1..] {
        if part.data_type() == field.data_type() && is_carried(part) == is_carried(&field) {
            continue;
        }
        // Beside real decimals, those that are carried stay decimals too.
        let is_exact = |own: &Field| own.data_type().is_decimal() && !is_carried(own);
        let common = match is_exact(&field) || is_exact(part) {
            true => stacked_type(field.data_type(), part.data_type()),
            false => stacked_type(&own_type(&field), &own_type(part)),
        };
        let Some(common) = common else {
            let [one, other] = [&field, part].map(|field| type_name(&own_type(field)));
            return Err(Error::Usage(format!(
                "column {} is {one} in one query and {other} in another; cast one of them, as in x::text",
                at + 1
            )));
        };
        field = Field::new(field.name(), common, true);
    }
    Ok(field)
}

/// The type that a column has in the output.
fn own_type(field: &Field) -> DataType {
    match field.data_type() {
        decimal if decimal.is_decimal() && is_carried(field) => DataType::Float64,
        other => other.clone(),
    }
}

/// The type in which two are compared, as far as it suits a result.
fn stacked_type(left: &DataType, right: &DataType) -> Option<DataType> {
    let zone_of = |own: &DataType| match own {
        DataType::Timestamp(_, zone) => zone.clone(),
        _ => None,
    };
    match common_type(left, right)? {
        same if left == right => Some(same),
        DataType::Decimal256(_, places) => Some(DataType::Decimal128(MOST_DIGITS as u8, places)),
        // Instants and the readings of a clock do not mix.
        DataType::Timestamp(..) if zone_of(left).is_some() != zone_of(right).is_some() => None,
        DataType::Timestamp(unit, _) => Some(DataType::Timestamp(unit, zone_of(left))),
        number if number.is_numeric() => Some(number),
        _ => None,
    }
}
