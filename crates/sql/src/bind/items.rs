//! The output columns of a select.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use column::{Names, quoted};
use expr::Expr;
use sqlparser::ast::{self, SelectItem};

use super::Binder;
use super::level::{Field, find_field};
use super::tables::parts_of;
use crate::fault::{Fault, Result, refuse_any};
use crate::input::Reading;
use crate::node::column;

pub struct Item {
    pub name: String,
    pub expr: Expr,
    /// The file that it has come from under this name.
    pub reading: Option<Arc<Reading>>,
}

pub fn item_of(field: &Field) -> Item {
    Item { name: field.name.clone(), expr: column(&field.id), reading: field.reading.clone() }
}

impl Binder<'_> {
    pub(super) fn add_items(&mut self, tree: &SelectItem, items: &mut Vec<Item>) -> Result<()> {
        match tree {
            SelectItem::Wildcard(options) => self.add_all(None, options, items)?,
            SelectItem::QualifiedWildcard(
                ast::SelectItemQualifiedWildcardKind::ObjectName(table),
                options,
            ) => {
                let table = Vec::from_iter(parts_of(table)?.iter().map(|part| part.value.as_str()))
                    .join(".");
                self.add_all(Some(&table), options, items)?;
            }
            SelectItem::ExprWithAlias { expr, alias } => {
                let expr = self.expr(expr)?;
                self.level().aliases.push((alias.value.clone(), expr.clone()));
                items.push(Item { name: alias.value.clone(), expr, reading: None });
            }
            SelectItem::UnnamedExpr(tree) => {
                let expr = self.expr(tree)?;
                let item = match tree {
                    ast::Expr::Identifier(name) => self.item_named(name, expr),
                    ast::Expr::CompoundIdentifier(path) => {
                        self.item_named(&path[path.len() - 1], expr)
                    }
                    _ => Item { name: tree.to_string(), expr, reading: None },
                };
                items.push(item);
            }
            _ => return Err(Fault::unsupported(format_args!("`{tree}`"))),
        }
        Ok(())
    }

    /// The item for a column that was found by a name. It is spelled as its table spells it.
    fn item_named(&mut self, typed: &ast::Ident, expr: Expr) -> Item {
        let typed = &typed.value;
        let is_meant = |field: &&Field| {
            // Two fields may share a column, and a column's own name may have points.
            matches!(&expr, Expr::Column(id) if *id == field.id)
                && !field.is_member
                && field.name.to_lowercase().trim_end().ends_with(typed.to_lowercase().trim())
        };
        match self.level().fields.iter().find(is_meant) {
            Some(field) => item_of(field),
            None => Item { name: typed.clone(), expr, reading: None },
        }
    }

    /// Adds the items of `*`, or of `table.*`.
    pub(super) fn add_all(
        &mut self,
        table: Option<&str>,
        options: &ast::WildcardAdditionalOptions,
        items: &mut Vec<Item>,
    ) -> Result<()> {
        refuse_any(&[
            (options.opt_ilike.is_some(), "* ilike"),
            (options.opt_except.is_some(), "* except"),
            (options.opt_rename.is_some(), "* rename"),
            (options.opt_alias.is_some(), "* as"),
        ])?;
        self.readings.are_all_used = true;
        let is_meant = |field: &&Field| field.is_in(table) && !field.is_member;
        let mut fields = Vec::from_iter(self.level().fields.iter().filter(is_meant).cloned());
        if let (Some(table), true) = (table, fields.is_empty()) {
            return Err(
                format!("there is no table {} in this `from`", quoted(table.as_bytes())).into()
            );
        }
        for field in &mut fields {
            field.is_hidden = false;
            if let Some(reading) = &field.reading {
                reading.is_exhaustive.store(true, Relaxed);
            }
        }

        let excluded = match &options.opt_exclude {
            None => &[][..],
            Some(ast::ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
            Some(ast::ExcludeSelectItem::Multiple(names)) => names,
        };
        let mut own = Vec::from_iter(fields.iter().map(|field| Some(item_of(field))));
        for name in excluded {
            for at in places_of(&fields, &parts_of(name)?)? {
                own[at] = None;
            }
        }
        for replacement in options.opt_replace.iter().flat_map(|replace| &replace.items) {
            let expr = self.expr(&replacement.expr)?;
            for at in places_of(&fields, &[&replacement.column_name])? {
                own[at] =
                    Some(Item { name: fields[at].name.clone(), expr: expr.clone(), reading: None });
            }
        }
        if own.iter().all(Option::is_none) && !own.is_empty() {
            return Err("`exclude` leaves no column".into());
        }
        items.extend(own.into_iter().flatten());
        Ok(())
    }
}

/// The places of the fields that `exclude` or `replace` means by a name: one in each table that has it.
fn places_of(fields: &[Field], path: &[&ast::Ident]) -> Result<Vec<usize>> {
    let (table, name) = match path {
        [table, name] => (Some(table.value.as_str()), name),
        _ => (None, &path[0]),
    };
    let mut places = Vec::new();
    let mut start = 0;
    for own in fields.chunk_by(|one, other| one.table == other.table) {
        places.extend(find_field(own, table, &name.value)?.map(|at| start + at));
        start += own.len();
    }
    if places.is_empty() || path.len() > 2 {
        let names = Names::new(fields.iter().map(|field| field.name.clone()).collect());
        return Err(Fault::from(names.explain_unknown(&name.value)).at(name.span.start));
    }
    Ok(places)
}
