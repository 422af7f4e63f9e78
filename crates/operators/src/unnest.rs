//! Makes a row of each item of a table's lists.

use column::{Error, Result};

use crate::table::{Column, Table};
use crate::{Executor, List, rows};

/// A table with a row for each item of its rows' `lists`, and the items as a column of this name.
pub fn unnest(executor: &Executor<'_>, table: &Table, lists: &Column, name: &str) -> Result<Table> {
    const ROW: &str = "row";
    const LIST: &str = "list";
    let numbers = Column::of_rows(ROW, &Vec::from_iter(0..table.rows as u32));
    let lists = lists.named(LIST);
    let has_stated_items = lists.field.data_type().is_nested();
    let numbered = Table { rows: table.rows, columns: vec![numbers, lists] };
    let list = List { column: LIST.into(), ..List::default() };
    let query = rows::Query { list: Some(list), ..rows::Query::default() };
    let items =
        executor.collect_table(executor.read(&numbered.into()).rows(query), has_stated_items)?;
    let [numbers, values] = &items.columns[..] else {
        return Err(Error::Usage("unnest() takes a list; a.b gives a member of a struct".into()));
    };
    Ok(table.take(&numbers.as_rows())?.with(values.named(name)))
}
