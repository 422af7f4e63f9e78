//! A small result whose cells are all worked out already.

use std::borrow::Cow;

use column::{Error, Kind, Names, Result, Value};
use expr::{Expr, exclude, parse_items};

use super::ResultRows;

/// Columns of equal length.
pub struct Listing {
    names: Names,
    columns: Vec<Column>,
}

#[derive(Clone)]
struct Column {
    kind: Kind,
    computed: bool,
    cells: Vec<Value<'static>>,
}

impl Listing {
    /// Each column has its name, its type and its cells.
    pub fn new<'a>(
        columns: impl IntoIterator<Item = (&'a str, Kind, Vec<Value<'static>>)>,
    ) -> Self {
        let split = |(name, kind, cells): (&str, _, _)| {
            (name.to_owned(), Column { kind, computed: true, cells })
        };
        let (names, columns): (Vec<_>, _) = columns.into_iter().map(split).unzip();
        Self { names: Names::distinct(&names), columns }
    }

    /// Says that a column's numbers are the user's own, so that they are never rounded.
    pub fn given(&mut self, column: usize) {
        self.columns[column].computed = false;
    }

    /// Keeps the first rows.
    pub fn truncate(&mut self, rows: usize) {
        self.columns.iter_mut().for_each(|column| column.cells.truncate(rows));
    }

    /// The columns that `--select` and `--exclude` leave. They take names alone.
    pub fn choose(&self, select: Option<&str>, excluded: Option<&str>) -> Result<Self> {
        let mut chosen = Vec::new();
        for item in parse_items(select.unwrap_or("*"), &self.names)? {
            let unknown = |cause| Error::Usage(format!("in the result, {cause}"));
            match &item.expr {
                Expr::Everything => chosen.extend(self.names.all().iter().cloned().zip(0..)),
                Expr::Column(name) => {
                    let found = self.names.find(name);
                    chosen.push((
                        item.name,
                        found.ok_or_else(|| unknown(self.names.explain_unknown(name)))?,
                    ));
                }
                _ => return Err(unknown("--select takes only the names of columns".into())),
            }
        }
        let column = |(name, at): (String, usize)| (name, self.columns[at].clone());
        let (names, columns): (Vec<_>, _) =
            exclude(chosen, excluded)?.into_iter().map(column).unzip();
        Ok(Self { names: Names::distinct(&names), columns })
    }
}

impl ResultRows for Listing {
    fn names(&self) -> &Names {
        &self.names
    }

    fn count(&self) -> usize {
        self.columns.first().map_or(0, |column| column.cells.len())
    }

    fn kind(&self, column: usize) -> Kind {
        self.columns[column].kind
    }

    fn is_computed(&self, column: usize) -> bool {
        self.columns[column].computed
    }

    fn value(&self, row: usize, column: usize) -> Value<'_> {
        match &self.columns[column].cells[row] {
            Value::Text(text) => Value::Text(Cow::Borrowed(text)),
            other => other.clone(),
        }
    }
}
