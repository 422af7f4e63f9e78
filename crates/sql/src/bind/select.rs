//! The clauses of one select, as expressions.

use column::Names;
use expr::Expr;
use operators::sort::SortKey;
use sqlparser::ast::{self, GroupByExpr, OrderByKind};

use super::assemble::{Clauses, Distinct};
use super::expressions::place_of;
use super::items::{Item, item_of};
use super::level::Level;
use super::query::{Role, Tail};
use super::windows::direction_of;
use super::{Binder, Relation};
use crate::fault::{Fault, Result, refuse_any};
use crate::node::Operator;

fn refuse_other_dialects(select: &ast::Select) -> Result<()> {
    refuse_any(&[
        (select.top.is_some(), "top"),
        (select.into.is_some(), "into"),
        (select.exclude.is_some(), "exclude without *"),
        (select.select_modifiers.is_some() || select.value_table_mode.is_some(), "select as"),
        (!select.lateral_views.is_empty(), "lateral view"),
        (select.prewhere.is_some(), "prewhere"),
        (!select.connect_by.is_empty(), "connect by"),
        (!select.cluster_by.is_empty(), "cluster by"),
        (!select.distribute_by.is_empty(), "distribute by"),
        (!select.sort_by.is_empty(), "sort by"),
    ])
}

/// The item that a whole number stands for in `group by` and `order by`.
fn numbered<'i>(tree: &ast::Expr, items: &'i [Item]) -> Result<Option<&'i Item>> {
    let ast::Expr::Value(value) = tree else { return Ok(None) };
    let cause = match &value.value {
        ast::Value::Number(digits, _) => {
            let place = digits.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
            if let Some(item) = place.and_then(|place| items.get(place)) {
                return Ok(Some(item));
            }
            format!("{digits} is not the number of a column, from 1 to {}", items.len())
        }
        ast::Value::SingleQuotedString(text) => {
            format!("'{text}' is the same text in every row; a column's name goes in double quotes")
        }
        _ => return Ok(None),
    };
    Err(Fault::from(cause).at(place_of(tree)))
}

impl Binder<'_> {
    pub(super) fn select(
        &mut self,
        select: &ast::Select,
        tail: Tail<'_>,
        role: Role,
    ) -> Result<Relation> {
        let bound = self.select_unplaced(select, tail, role);
        bound.map_err(|fault| fault.at(select.select_token.0.span.start))
    }

    fn select_unplaced(
        &mut self,
        select: &ast::Select,
        tail: Tail<'_>,
        role: Role,
    ) -> Result<Relation> {
        refuse_other_dialects(select)?;
        self.count_part()?;
        let from = self.from(&select.from)?;
        let level = Level {
            named_windows: select.named_window.clone(),
            sees_outer: role == Role::Subquery,
            ..Level::over(from.fields)
        };
        let (clauses, level) = self.within(level, |binder| binder.clauses(select, tail))?;
        if clauses.items.is_empty() && select.from.is_empty() {
            return Err("`*` needs a `from`".into());
        }
        self.assemble(from.node, level, clauses)
    }

    /// All columns of a table, with an order and a limit.
    pub(super) fn select_all(&mut self, from: Relation, tail: Tail<'_>) -> Result<Relation> {
        let items = Vec::from_iter(from.fields.iter().map(item_of));
        let (order, level) =
            self.within(Level::over(from.fields), |binder| binder.order(tail, &items))?;
        let clauses =
            Clauses { items, order, offset: tail.offset, limit: tail.limit, ..Clauses::default() };
        self.assemble(from.node, level, clauses)
    }

    fn clauses(&mut self, select: &ast::Select, tail: Tail<'_>) -> Result<Clauses> {
        let mut items = Vec::new();
        for tree in &select.projection {
            self.add_items(tree, &mut items)?;
        }
        if select.flavor == ast::SelectFlavor::FromFirstNoSelect {
            self.add_all(None, &ast::WildcardAdditionalOptions::default(), &mut items)?;
        }
        let filter = select.selection.as_ref().map(|tree| self.expr(tree)).transpose()?;
        let mut keys = self.group_keys(&select.group_by, &items)?;
        if keys.is_some() || self.level().has_aggregate || select.having.is_some() {
            self.level().group_keys = Some(keys.get_or_insert_default().clone());
        }
        let having = select.having.as_ref().map(|tree| self.expr(tree)).transpose()?;
        let qualify = select.qualify.as_ref().map(|tree| self.expr(tree)).transpose()?;
        let order = self.order(tail, &items)?;
        let distinct = match &select.distinct {
            None | Some(ast::Distinct::All) => Distinct::No,
            Some(ast::Distinct::Distinct) => Distinct::Rows,
            Some(ast::Distinct::On(trees)) => Distinct::On(
                trees.iter().map(|tree| self.item_or_expr(tree, &items)).collect::<Result<_>>()?,
            ),
        };
        // Even an aggregate in `order by` makes one group of all rows.
        if self.level().has_aggregate {
            keys.get_or_insert_default();
        }
        Ok(Clauses {
            items,
            filter,
            keys,
            having,
            qualify,
            distinct,
            order,
            offset: tail.offset,
            limit: tail.limit,
        })
    }

    /// The keys of `group by`, if it is there.
    fn group_keys(&mut self, group_by: &GroupByExpr, items: &[Item]) -> Result<Option<Vec<Expr>>> {
        let (GroupByExpr::All(modifiers) | GroupByExpr::Expressions(_, modifiers)) = group_by;
        refuse_any(&[(!modifiers.is_empty(), "group by … with")])?;
        let GroupByExpr::Expressions(trees, _) = group_by else {
            let steps = &self.level().steps;
            let is_window = |id: &str| {
                steps
                    .iter()
                    .any(|step| step.id == id && matches!(step.operator, Operator::Window(..)))
            };
            let is_key = |expr: &&Expr| {
                let columns = expr.columns();
                !expr.has_call() && !columns.is_empty() && !columns.into_iter().any(is_window)
            };
            return Ok(Some(items.iter().map(|item| &item.expr).filter(is_key).cloned().collect()));
        };
        if trees.is_empty() {
            return Ok(None);
        }
        let mut keys = Vec::new();
        for tree in trees {
            match (numbered(tree, items)?, tree) {
                (Some(item), _) => keys.push(item.expr.clone()),
                (None, ast::Expr::Tuple(parts)) => keys.extend(self.exprs(parts)?),
                (None, _) => keys.push(self.expr(tree)?),
            }
        }
        Ok(Some(keys))
    }

    fn order(&mut self, tail: Tail<'_>, items: &[Item]) -> Result<Vec<SortKey>> {
        let mut keys = Vec::new();
        match tail.order.map(|order| &order.kind) {
            None => {}
            Some(OrderByKind::All(options)) => {
                let direction = direction_of(options)?;
                keys.extend(
                    items.iter().map(|item| SortKey { expr: item.expr.clone(), direction }),
                );
            }
            Some(OrderByKind::Expressions(trees)) => {
                for tree in trees {
                    let expr = self.item_or_expr(&tree.expr, items)?;
                    keys.push(SortKey { expr, direction: direction_of(&tree.options)? });
                }
            }
        }
        Ok(keys)
    }

    /// A key of an order. An item's number or name wins over a column of the `from`.
    fn item_or_expr(&mut self, tree: &ast::Expr, items: &[Item]) -> Result<Expr> {
        if let Some(item) = numbered(tree, items)? {
            return Ok(item.expr.clone());
        }
        if let ast::Expr::Identifier(name) = tree {
            let names = Names::new(items.iter().map(|item| item.name.clone()).collect());
            if let Some(at) = names.find(&name.value) {
                return Ok(items[at].expr.clone());
            }
        }
        self.expr(tree)
    }
}
