//! Makes a row of each item of a list. The evaluators do that as they read, so here a source only
//! gets the items as new columns.

use column::{Error, Result, quoted};
use expr::layout::{INDEX_COLUMN, ITEM_COLUMN, MOST_PARTS, PART_COLUMN};
use expr::{Catalog, Explosion, Expr, parse_items};
use formats::input::Source;

/// A list column whose items become rows.
#[derive(Debug, Clone, Default)]
pub struct List {
    /// The column, or an expression that gives text.
    pub column: String,
    /// What is between the items of plain text. Without it, lists are in brackets.
    pub separator: Option<String>,
    /// The columns over which each item's own items are spread, with commas between.
    pub into: Option<String>,
    /// The column that numbers the items.
    pub index: Option<String>,
    /// Whether an empty list gives one row.
    pub keep_empty: bool,
}

/// Has the source explode a list, and gives the columns that are written unless others are chosen.
pub fn explode(list: &List, source: &mut Source) -> Result<Vec<usize>> {
    let Ok([item]) = <[_; 1]>::try_from(parse_items(&list.column, source.names())?) else {
        return Err(Error::Usage("one list is exploded at a time".into()));
    };
    let replaced =
        if let Expr::Column(name) = &item.expr { Some(source.find(name)?) } else { None };
    let name = replaced
        .filter(|_| !item.renamed)
        .map_or(item.name, |column| source.names().all()[column].clone());
    let parts =
        list.into.iter().flat_map(|names| names.split(',')).map(|name| name.trim().to_owned());
    let parts = Vec::from_iter(parts.zip(PART_COLUMN..));
    let explosion = Explosion {
        parts: parts.len(),
        separator: list.separator.clone().map(String::into_bytes),
        keep_empty: list.keep_empty,
        ..Explosion::default()
    };
    let mut added = Vec::from_iter(list.index.clone().map(|name| (name, INDEX_COLUMN)));
    added.extend(if parts.is_empty() { vec![(name, ITEM_COLUMN)] } else { parts });

    let names = source.names().all();
    for (at, (name, _)) in added.iter().enumerate() {
        let in_table = names
            .iter()
            .position(|other| other == name)
            .is_some_and(|column| Some(column) != replaced);
        if name.is_empty() || in_table || added[..at].iter().any(|(other, _)| other == name) {
            return Err(Error::Usage(format!(
                "the new column {} needs a name of its own",
                quoted(name.as_bytes())
            )));
        }
    }
    if list.separator.as_deref() == Some("") {
        return Err(Error::Usage("--sep cannot be empty".into()));
    }
    let mut columns = source.all_columns()?;
    let end = columns.len();
    columns
        .splice(replaced.map_or(end..end, |at| at..at + 1), names.len()..names.len() + added.len());
    source.explode(&item.expr, explosion, added).map(|()| columns)
}

/// What in an explosion only the CPU can do, if anything.
pub fn cpu_only(explosion: &Explosion) -> Option<&'static str> {
    if explosion.separator.as_ref().is_some_and(|separator| separator.len() > 1) {
        Some("a separator of several bytes")
    } else if explosion.parts > MOST_PARTS as usize {
        Some("so long an --into")
    } else {
        None
    }
}
