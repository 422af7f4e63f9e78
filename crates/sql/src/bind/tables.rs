//! The tables of a `from`: files, names and queries.

use std::path::Path;
use std::sync::Arc;

use column::names::loosen;
use column::{Names, quoted};
use formats::input::Options;
use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, Ident, TableFactor};

use super::level::Field;
use super::query::Role;
use super::{Binder, Relation};
use crate::catalog::Entry;
use crate::fault::{Fault, Result, refuse_any};
use crate::input::{Input, Reading, headings};
use crate::node::{Node, Operator, Scan, Shared};
use crate::share::is_worth_sharing;

/// All of these read any format.
const READERS: [&str; 8] = [
    "read",
    "read_csv",
    "read_csv_auto",
    "read_parquet",
    "read_json",
    "read_json_auto",
    "read_ndjson",
    "read_xlsx",
];

/// The words between the points of a name. There is at least one.
pub fn parts_of(name: &ast::ObjectName) -> Result<Vec<&Ident>> {
    let parts: Option<_> = name.0.iter().map(|part| part.as_ident()).collect();
    parts.ok_or_else(|| Fault::unsupported(format_args!("`{name}`")))
}

/// Gives the first columns of a table new names.
pub fn rename_columns<'i>(
    relation: &mut Relation,
    names: impl Iterator<Item = &'i Ident>,
) -> Result<()> {
    let count = relation.fields.len();
    let mut fields = relation.fields.iter_mut();
    for name in names {
        let Some(field) = fields.next() else {
            let cause = format!("there are more names than the table's {count} columns");
            return Err(Fault::from(cause).at(name.span.start));
        };
        field.name = name.value.clone();
        field.reading = None;
    }
    Ok(())
}

/// Makes the columns those of one table, whose names differ.
fn name_table(relation: &mut Relation, table: Option<&str>) {
    relation.fields.retain(|field| !field.is_hidden);
    let names =
        Names::distinct(&Vec::from_iter(relation.fields.iter().map(|field| field.name.clone())));
    for (field, name) in relation.fields.iter_mut().zip(names.all()) {
        field.table = table.map(String::from);
        field.name = name.clone();
    }
}

pub fn apply_alias(relation: &mut Relation, alias: Option<&ast::TableAlias>) -> Result<()> {
    let Some(alias) = alias else { return Ok(()) };
    refuse_any(&[(alias.columns.iter().any(|own| own.data_type.is_some()), "a type in an alias")])?;
    name_table(relation, Some(&alias.name.value));
    rename_columns(relation, alias.columns.iter().map(|own| &own.name))
}

/// The text of a value in `read(…)`, and of each item if it is a list.
fn texts_of(tree: &ast::Expr) -> Result<Vec<String>> {
    Ok(match tree {
        ast::Expr::Value(value) => {
            vec![value.value.clone().into_string().unwrap_or(value.to_string())]
        }
        ast::Expr::Array(list) => {
            list.elem.iter().map(texts_of).collect::<Result<Vec<_>>>()?.concat()
        }
        _ => {
            return Err(format!(
                "read() takes texts in single quotes, numbers and true, not `{tree}`"
            )
            .into());
        }
    })
}

impl Binder<'_> {
    pub(super) fn table(&mut self, factor: &TableFactor) -> Result<Relation> {
        self.count_part()?;
        let (mut relation, alias) = match factor {
            TableFactor::Table {
                name,
                alias,
                args,
                with_hints,
                version: None,
                with_ordinality: false,
                json_path: None,
                sample: None,
                ..
            } if with_hints.is_empty() => {
                let path = parts_of(name)?;
                let relation = match args {
                    Some(arguments) => self.read(&name.to_string(), &arguments.args),
                    None => self.named(&path),
                };
                (relation.map_err(|fault| fault.at(path[0].span.start))?, alias)
            }
            TableFactor::Derived { lateral: false, subquery, alias, sample: None } => {
                let mut relation = self.query(subquery, Role::Table)?;
                name_table(&mut relation, None);
                (relation, alias)
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                (self.joined(table_with_joins)?, alias)
            }
            TableFactor::Pivot {
                table,
                aggregate_functions,
                value_column,
                value_source,
                default_on_null: None,
                alias,
            } => {
                let from = self.table(table)?;
                (self.pivot(from, aggregate_functions, value_column, value_source)?, alias)
            }
            TableFactor::Derived { lateral: true, .. } => {
                return Err(Fault::unsupported("`lateral`"));
            }
            _ => return Err(Fault::unsupported(format_args!("`{factor}`"))),
        };
        apply_alias(&mut relation, alias.as_ref())?;
        Ok(relation)
    }

    /// The table of a `with`, of the catalog, or of a path.
    fn named(&mut self, path: &[&Ident]) -> Result<Relation> {
        let name = Vec::from_iter(path.iter().map(|part| part.value.as_str())).join(".");
        let is_file = path[0].quote_style == Some('\'');
        let common = self
            .common_tables
            .iter()
            .rposition(|own| loosen(&own.alias.name.value) == loosen(&name));
        let options = || self.catalog.options.clone();
        let mut relation = match (common, self.catalog.get(&name)) {
            (Some(at), _) if !is_file => {
                let table = &self.common_tables[at];
                let names = Vec::from_iter(table.alias.columns.iter().map(|own| own.name.clone()));
                self.view(table.id.clone(), &table.query.clone(), &names, at)?
            }
            (_, Some(entry)) if !is_file => match entry {
                Entry::View(query, names) => {
                    self.view(format!("view {}", loosen(&name)), query, names, 0)?
                }
                Entry::Input(input) => self.scan(|_| Ok(input.clone()))?,
                Entry::Path(path) => self.files(&[path], options())?,
                Entry::Ambiguous(one, other) => {
                    let name = quoted(name.as_bytes());
                    let [one, other] = [one, other].map(|path| path.display());
                    return Err(format!("the table {name} could be {one} or {other}").into());
                }
            },
            _ if is_file || name.contains(['.', '/']) => {
                let mut relation = self.files(&[Path::new(&name)], options())?;
                // `sales.csv` is the table `sales`.
                let file = name.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
                name_table(&mut relation, file.split('.').next());
                return Ok(relation);
            }
            _ => return Err(self.catalog.explain_unknown(&name).into()),
        };
        name_table(&mut relation, Some(&name));
        Ok(relation)
    }

    /// A query that was defined where only so many tables of `with` could be seen. All its uses have the
    /// same `table`.
    fn view(
        &mut self,
        table: String,
        query: &ast::Query,
        names: &[Ident],
        seen: usize,
    ) -> Result<Relation> {
        let later_tables = self.common_tables.split_off(seen);
        // Its names must not find the columns of the query that uses it.
        let levels = std::mem::take(&mut self.levels);
        let mut relation = self.query(query, Role::Table)?;
        self.levels = levels;
        self.common_tables.extend(later_tables);
        rename_columns(&mut relation, names.iter())?;
        if is_worth_sharing(&relation.node) {
            let columns = relation.fields.iter().map(|field| field.id.clone()).collect();
            relation.node = relation.node.then(Operator::Shared(Shared { table, columns }));
        }
        Ok(relation)
    }

    /// `read('x.txt', delimiter = ';')`.
    fn read(&mut self, function: &str, arguments: &[FunctionArg]) -> Result<Relation> {
        if !READERS.contains(&&*function.to_lowercase()) {
            return Err(Fault::unsupported(format_args!("the table function {function}()")));
        }
        let mut paths = Vec::new();
        let mut options = self.catalog.options.clone();
        for argument in arguments {
            let FunctionArg::Unnamed(FunctionArgExpr::Expr(tree)) = argument else {
                return Err(format!(
                    "an option is written as in delimiter = ';', and not `{argument}`"
                )
                .into());
            };
            let ast::Expr::BinaryOp { left: name, op: ast::BinaryOperator::Eq, right: value } =
                tree
            else {
                paths.extend(texts_of(tree)?);
                continue;
            };
            let name = name.to_string().to_lowercase();
            for value in texts_of(value)? {
                options = (self.catalog.set_option)(options, &name, &value)?;
            }
        }
        if paths.is_empty() {
            return Err(format!("{function}() needs a path").into());
        }
        self.files(&Vec::from_iter(paths.iter().map(Path::new)), options)
    }

    fn files(&mut self, paths: &[&Path], options: Options) -> Result<Relation> {
        self.scan(|binder| Input::of_paths(paths, options, binder.context).map(Arc::new))
    }

    /// The next use of an input. An earlier attempt may have found that already.
    fn scan(
        &mut self,
        input: impl FnOnce(&Self) -> column::Result<Arc<Input>>,
    ) -> Result<Relation> {
        if self.readings.reached == self.readings.all.len() {
            let reading = Reading::new(input(self)?);
            self.readings.all.push(Arc::new(reading));
        }
        let reading = self.readings.all[self.readings.reached].clone();
        self.readings.reached += 1;

        let source = reading.open(self.context)?;
        let mut fields = Vec::new();
        let mut columns = Vec::new();
        let mut all = source.all_columns()?;
        let listed = all.len();
        all.extend(source.members());
        for heading in headings(&source, all) {
            let id = self.id_for(&heading.name);
            fields.push(Field {
                reading: Some(reading.clone()),
                is_member: fields.len() >= listed,
                ..Field::new(heading.name.clone(), id.clone())
            });
            columns.push((id, heading));
        }
        Ok(Relation::new(Node::new(Operator::Scan(Scan { reading, columns }), Vec::new()), fields))
    }
}
