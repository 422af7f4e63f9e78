//! Makes a row of each item of a table's lists.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, make_array};
use arrow_schema::{DataType, Field};
use column::array_access::{Lists, child_fields};
use column::{Error, Result, json};
use rayon::prelude::*;

use crate::parallel::shares;
use crate::table::{Column, Table, check_rows, concatenate};
use crate::{Executor, List, rows};

/// How many lists a thread parses at a time.
const SHARE: usize = 1 << 14;

/// The items of some lists, and the row that each comes from.
struct Items {
    rows: Vec<u32>,
    values: Column,
}

/// A table with a row for each item of its rows' `lists`, and the items as a column of this name.
pub fn unnest(executor: &Executor<'_>, table: &Table, lists: &Column, name: &str) -> Result<Table> {
    let items = if lists.field.data_type().is_list() {
        of_typed(&lists.values)?
    } else if let Some(parts) = as_lists_of_strings(&lists.values) {
        of_typed(&concatenate(&parts, parts[0].data_type())?)?
    } else {
        of_text(executor, lists)?
    };
    Ok(table.take(&items.rows)?.with(items.values.named(name)))
}

/// The items keep their type.
fn of_typed(array: &ArrayRef) -> Result<Items> {
    let lists = Lists::of(array).expect("its type is a list");
    check_rows(lists.items.len())?;
    let mut rows = Vec::new();
    let mut places = Vec::new();
    for row in (0..array.len()).filter(|&row| array.is_valid(row)) {
        places.extend((lists.range)(row).map(|place| place as u32));
        rows.resize(places.len(), row as u32);
    }
    check_rows(rows.len())?;
    let field = child_fields(array.data_type())[0];
    let all = Column::of_parts(field, &[make_array(lists.items.to_data())], true)?;
    Ok(Items { rows, values: all.take(&places)? })
}

/// Texts as typed lists, in at least one part, if all are JSON's lists of strings. Their items must stay text
/// whatever they hold, or `3.10` would be `3.1`.
fn as_lists_of_strings(array: &ArrayRef) -> Option<Vec<ArrayRef>> {
    let texts = array.as_string_view_opt().filter(|texts| !texts.is_empty())?;
    let data_type = DataType::List(Field::new_list_field(DataType::Utf8, true).into());
    let part = |rows: Range<usize>| {
        let own = texts.slice(rows.start, rows.len());
        json::to_arrays(&Vec::from_iter(own.iter().map(|text| text.map(str::as_bytes))), &data_type)
    };
    shares(texts.len(), SHARE).map(part).collect()
}

/// The items are cells, as those of `explode` are.
fn of_text(executor: &Executor<'_>, lists: &Column) -> Result<Items> {
    const ROW: &str = "row";
    const LIST: &str = "list";
    let rows = lists.values.len();
    let numbers = Column::of_rows(ROW, &Vec::from_iter(0..rows as u32));
    let numbered = Table { rows, columns: vec![numbers, lists.named(LIST)] };
    let list = List { column: LIST.into(), ..List::default() };
    let query = rows::Query { list: Some(list), ..rows::Query::default() };
    let items = executor.collect_table(executor.read(&numbered.into()).rows(query), false)?;
    let [numbers, values] = &items.columns[..] else {
        return Err(Error::Usage("unnest() takes a list; a.b gives a member of a struct".into()));
    };
    Ok(Items { rows: numbers.as_rows(), values: values.clone() })
}
