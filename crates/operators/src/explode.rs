//! Makes a row of each item of a list. The evaluators do that as they read, so here a source only
//! gets the items as new columns.

use std::collections::HashSet;

use arrow_schema::DataType;
use column::{Cell, Error, Result, quoted};
use expr::layout::{INDEX_COLUMN, ITEM_COLUMN, MOST_PARTS, PART_COLUMN};
use expr::{Catalog, Compiler, Evaluator, Explosion, Expr, object, parse_items};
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

/// If the first cells of an expression are objects, the names of their members, in the order in which
/// they first come.
fn member_names(expr: &Expr, source: &Source) -> Result<Option<Vec<String>>> {
    let mut compiler = Compiler::new(source, false);
    // A type knows those of all rows.
    if let Some(field) = compiler.cell_of(expr)?.and_then(|column| source.stated_field(column))
        && let DataType::Struct(members) = field.data_type()
        && !members.is_empty()
    {
        return Ok(Some(members.iter().map(|member| member.name().clone()).collect()));
    }
    let program = compiler.as_text(expr)?.program;
    let mut names = Vec::new();
    let mut seen = HashSet::new();
    Evaluator::visit_sample(source, &compiler.into_programs(), program, |evaluator| {
        let cells = evaluator.texts().flatten().map(<[u8]>::trim_ascii);
        for cell in cells.filter(|cell| Cell::parse(cell) == Cell::Text) {
            let Some(members) = object::members(cell) else {
                return false;
            };
            let all = members
                .into_iter()
                .map(|member| String::from_utf8_lossy(&member.name).into_owned());
            names.extend(all.filter(|name| seen.insert(name.clone())));
        }
        true
    });
    Ok((!names.is_empty()).then_some(names))
}

/// Has the source explode a list, and gives the columns that are written unless others are chosen.
pub fn explode(list: &List, source: &mut Source) -> Result<Vec<usize>> {
    let Ok([item]) = <[_; 1]>::try_from(parse_items(&list.column, source.names())?) else {
        return Err(Error::Usage("one list is exploded at a time".into()));
    };
    let replaced =
        if let Expr::Column(name) = &item.expr { Some(source.find(name)?) } else { None };
    let name = match replaced {
        Some(column) if !item.renamed => source.names().all()[column].clone(),
        _ => item.name,
    };
    if list.separator.as_deref() == Some("") {
        return Err(Error::Usage("--sep cannot be empty".into()));
    }
    let members = if list.separator.is_none() { member_names(&item.expr, source)? } else { None };
    let chosen = list
        .into
        .as_ref()
        .map(|names| names.split(',').map(|name| name.trim().to_owned()).collect());
    let explosion = Explosion {
        separator: list.separator.clone().map(String::into_bytes),
        keep_empty: list.keep_empty,
        is_object: members.is_some(),
        is_exhaustive: members.is_some() && chosen.is_none(),
        names: chosen.or(members).unwrap_or_default(),
        ..Explosion::default()
    };
    let explosion = Explosion { parts: explosion.names.len(), ..explosion };

    let names = source.names().all();
    let mut taken = HashSet::new();
    for column in (0..names.len()).filter(|&column| !source.is_member(column)) {
        taken.insert(names[column].clone());
    }
    if let Some(column) = replaced {
        taken.remove(&names[column]);
    }
    let mut added = Vec::from_iter(list.index.clone().map(|name| (name, INDEX_COLUMN)));
    for (part, column) in explosion.names.iter().zip(PART_COLUMN..) {
        // The user did not choose a member's name, so it is no mistake if a column has that too.
        let must_yield = explosion.is_exhaustive && (part.is_empty() || taken.contains(part));
        added.push((if must_yield { format!("{name}.{part}") } else { part.clone() }, column));
    }
    if explosion.parts == 0 {
        added.push((name, ITEM_COLUMN));
    }
    for (name, _) in &added {
        if name.is_empty() || !taken.insert(name.clone()) {
            let name = quoted(name.as_bytes());
            return Err(Error::Usage(format!("the new column {name} needs a name of its own")));
        }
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
    } else if explosion.is_object {
        Some("spreading objects")
    } else if explosion.parts > MOST_PARTS as usize {
        Some("so long an --into")
    } else {
        None
    }
}
