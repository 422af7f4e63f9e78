//! Whether the cells of a text file say any more than their values do.

use arrow_schema::DataType;
use column::Result;
use column::arrays::is_text;
use rayon::prelude::*;

use super::Relation;
use crate::keys::cast;

/// How many rows a thread compares at a time.
const SHARE: usize = 1 << 15;

/// Whether a relation has a column of `values` that are all printed as another has their `spellings`. It
/// runs on the threads of the current pool.
pub fn is_spelled_plainly(relation: &Relation, values: &str, spellings: &str) -> Result<bool> {
    let header = relation.header();
    let Some(own) = header.column(values) else { return Ok(false) };
    // Arrow prints only these types just as an output does.
    if !matches!(own.field.data_type(), DataType::Int64 | DataType::Date32) {
        return Ok(is_text(&own.field));
    }
    let differs_from = |start: usize| {
        let texts_of = |name: &str| {
            let rows = start..relation.rows.min(start + SHARE);
            let table = relation.only(|other| other == name).load(rows)?;
            cast(&table.columns[0].values, &DataType::Utf8View)
        };
        Ok(*texts_of(values)? != *texts_of(spellings)?)
    };
    let differences = (0..relation.rows).into_par_iter().step_by(SHARE).map(differs_from);
    let first: Option<Result<bool>> = differences.find_any(|own| !matches!(own, Ok(false)));
    Ok(first.transpose()?.is_none())
}
