//! Lists with commas: keys, aggregates, selections and sort orders.

use column::{Error, Names, Result, quoted};

use super::syntax::{parse, parse_aliased};
use super::{Compiler, Expr};
use crate::Catalog;

/// An output column.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Item {
    /// What `as` gave, or else the text as typed.
    pub name: String,
    /// Whether `as` gave the name.
    pub renamed: bool,
    /// Its value.
    pub expr: Expr,
    typed: String,
}

impl Item {
    /// The column with this name.
    pub fn column(name: &str) -> Self {
        Self {
            name: name.into(),
            renamed: false,
            expr: Expr::Column(name.into()),
            typed: name.into(),
        }
    }

    /// An expression that has been read already, under a name.
    pub fn named(name: String, expr: Expr) -> Self {
        Self { typed: name.clone(), name, renamed: true, expr }
    }

    /// Its text as typed, with any `as`.
    pub fn expression(&self) -> &str {
        &self.typed
    }
}

/// One key of a sort order.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct SortItem {
    /// What is compared.
    pub expr: Expr,
    /// Whether the greatest comes first.
    pub descending: bool,
}

/// Splits at the commas outside parentheses and quotes. A stretch that is a column's name is an
/// item, whatever it holds.
fn split_list<'a>(text: &'a str, names: &Names) -> Result<Vec<&'a str>> {
    /// How many commas a name may hold and still be found without quotes.
    const COMMAS_IN_NAME: usize = 4;
    let mut items = Vec::new();
    let mut rest = text;
    loop {
        let ends = rest.match_indices(',').map(|(at, _)| at).chain([rest.len()]);
        let named = ends.take(1 + COMMAS_IN_NAME).find(|&end| names.find(&rest[..end]).is_some());
        let end = named.unwrap_or_else(|| top_level_comma(rest));
        let item = rest[..end].trim();
        if item.is_empty() {
            return Err(Error::Usage(format!(
                "the list {} has an empty item",
                quoted(text.as_bytes())
            )));
        }
        items.push(item);
        match rest.get(end + 1..) {
            Some(next) => rest = next,
            None => return Ok(items),
        }
    }
}

fn top_level_comma(text: &str) -> usize {
    let mut depth = 0;
    let mut quote = None;
    for (at, byte) in text.bytes().enumerate() {
        match (quote, byte) {
            (Some(open), _) if byte == open => quote = None,
            (Some(_), _) => {}
            (None, b'"' | b'\'' | b'`') => quote = Some(byte),
            (None, b'(') => depth += 1,
            (None, b')') => depth -= 1,
            (None, b',') if depth <= 0 => return at,
            _ => {}
        }
    }
    text.len()
}

/// Parses output columns.
pub fn parse_items(text: &str, names: &Names) -> Result<Vec<Item>> {
    let item = |typed: &str| {
        let (expr, alias) = parse_aliased(typed, names)?;
        Ok(Item {
            renamed: alias.is_some(),
            name: alias.unwrap_or(typed.into()),
            expr,
            typed: typed.into(),
        })
    };
    split_list(text, names)?.into_iter().map(item).collect()
}

/// Parses a sort order, such as `a desc, b`.
pub fn parse_sort_items(text: &str, names: &Names) -> Result<Vec<SortItem>> {
    let item = |typed: &str| {
        let is_a_name = names.find(typed).is_some();
        let split = if is_a_name { None } else { typed.rsplit_once(char::is_whitespace) };
        let (typed, descending) = match split {
            Some((rest, word)) if word.eq_ignore_ascii_case("desc") => (rest, true),
            Some((rest, word)) if word.eq_ignore_ascii_case("asc") => (rest, false),
            _ => (typed, false),
        };
        Ok(SortItem { expr: parse(typed, names)?, descending })
    };
    split_list(text, names)?.into_iter().map(item).collect()
}

/// Takes the columns that `--exclude` lists out of named ones.
pub fn exclude<T>(mut columns: Vec<(String, T)>, text: Option<&str>) -> Result<Vec<(String, T)>> {
    let Some(text) = text else { return Ok(columns) };
    let names = Names::new(columns.iter().map(|(name, _)| name.clone()).collect());
    let find = |typed: &str| {
        let unknown = || Error::Usage(format!("in --exclude, {}", names.explain_unknown(typed)));
        names.find(typed).or_else(|| names.find(typed.trim_matches('"'))).ok_or_else(unknown)
    };
    let excluded = split_list(text, &names)?.into_iter().map(find).collect::<Result<Vec<_>>>()?;
    let mut index = 0..;
    columns.retain(|_| index.next().is_some_and(|index| !excluded.contains(&index)));
    match columns.is_empty() {
        true => Err(Error::Usage("--exclude leaves no column".into())),
        false => Ok(columns),
    }
}

/// The columns that `--select` and `--exclude` choose, each with its name. `all` are those of `*`.
pub fn choose_columns(
    source: &dyn Catalog,
    all: Vec<usize>,
    select: Option<&str>,
    excluded: Option<&str>,
) -> Result<Vec<(String, Expr)>> {
    let column = |at: usize| {
        (source.names().all()[at].clone(), Expr::Column(source.names().all()[at].clone()))
    };
    let compiler = Compiler::new(source, false);
    let mut columns = Vec::new();
    let mut has_all = select.is_none();
    for item in select.map_or(Ok(Vec::new()), |text| parse_items(text, source.names()))? {
        match &item.expr {
            Expr::Everything => {
                columns.extend(all.iter().copied().map(column));
                has_all = true;
            }
            Expr::Column(name) if !item.renamed => columns.push(column(source.find(name)?)),
            expr => {
                if !item.renamed {
                    compiler.check_unnamed_output(&item.typed, expr)?;
                }
                columns.push((item.name, item.expr));
            }
        }
    }
    if select.is_none() {
        columns.extend(all.into_iter().map(column));
    }
    if has_all {
        source.want_every_column();
    }
    exclude(columns, excluded)
}
