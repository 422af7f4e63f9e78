//! The joins of a `from`.

use column::{Names, quoted};
use expr::Expr;
use expr::layout::{EQUAL, GREATER};
use operators::join::JoinKind;
use sqlparser::ast::{self, JoinConstraint, JoinOperator, TableFactor};

use super::assemble::{Steps, refuse_aggregates};
use super::level::{Field, Level, find_field};
use super::tables::{apply_alias, parts_of};
use super::{Binder, Relation};
use crate::fault::{Fault, Result};
use crate::node::{Node, Operator, column};

/// A join's kind, which is none for an inner one, and what ties its tables.
fn kind_of(join: &ast::Join) -> Result<(Option<JoinKind>, &JoinConstraint)> {
    use JoinOperator::*;
    // The parser has been given `global` for `asof`.
    Ok(match (&join.join_operator, join.global) {
        (Join(on) | Inner(on) | CrossJoin(on), false) => (None, on),
        (Left(on) | LeftOuter(on), false) => (Some(JoinKind::Left), on),
        (Right(on) | RightOuter(on), false) => (Some(JoinKind::Right), on),
        (FullOuter(on), false) => (Some(JoinKind::Full), on),
        (Semi(on) | LeftSemi(on), false) => (Some(JoinKind::Semi), on),
        (Anti(on) | LeftAnti(on), false) => (Some(JoinKind::Anti), on),
        (Join(on) | Inner(on), true) => (Some(JoinKind::AsOf), on),
        (Left(on) | LeftOuter(on), true) => (Some(JoinKind::LeftAsOf), on),
        (_, true) => return Err(Fault::unsupported("a right or full `asof` join")),
        _ => return Err(Fault::unsupported(format_args!("`{}`", join.to_string().trim()))),
    })
}

/// The list of a table that is `unnest(…)`, and its alias.
fn unnested(factor: &TableFactor) -> Option<(&ast::Expr, Option<&ast::TableAlias>)> {
    let (TableFactor::Table {
        name,
        args: Some(ast::TableFunctionArgs { args, .. }),
        alias,
        with_ordinality: false,
        ..
    }
    | TableFactor::Function { name, args, alias, with_ordinality: false, .. }) = factor
    else {
        return None;
    };
    let [ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(lists))] = &args[..] else {
        return None;
    };
    name.to_string().eq_ignore_ascii_case("unnest").then_some((lists, alias.as_ref()))
}

/// The rows of two tables beside each other, and the conditions on them.
struct Pair {
    left: Relation,
    right: Relation,
    kind: Option<JoinKind>,
    conditions: Vec<Expr>,
}

impl Pair {
    fn join(self) -> Relation {
        let Self { mut left, right, kind, conditions } = self;
        if !matches!(kind, Some(JoinKind::Semi | JoinKind::Anti)) {
            left.fields.extend(right.fields);
        }
        let operator = match kind {
            Some(kind) => Operator::Join(kind, conditions),
            None => Operator::Inner(conditions),
        };
        Relation::new(Node::new(operator, vec![left.node, right.node]), left.fields)
    }
}

impl Binder<'_> {
    pub(super) fn from(&mut self, tables: &[ast::TableWithJoins]) -> Result<Relation> {
        let mut all = None;
        for table in tables {
            all = Some(match (all, unnested(&table.relation)) {
                (Some(left), Some((lists, alias))) => {
                    let first = self.unnest_beside(left, lists, alias)?;
                    self.joins(first, &table.joins)?
                }
                (Some(left), None) => {
                    let right = self.joined(table)?;
                    Pair { left, right, kind: None, conditions: Vec::new() }.join()
                }
                (None, _) => self.joined(table)?,
            });
        }
        Ok(all.unwrap_or_else(|| self.one_row()))
    }

    fn one_row(&mut self) -> Relation {
        Relation::new(Node::new(Operator::Numbers(self.new_id(), 1), Vec::new()), Vec::new())
    }

    pub(super) fn joined(&mut self, table: &ast::TableWithJoins) -> Result<Relation> {
        let first = self.factor(&table.relation)?;
        self.joins(first, &table.joins)
    }

    fn factor(&mut self, factor: &TableFactor) -> Result<Relation> {
        let Some((lists, alias)) = unnested(factor) else { return self.table(factor) };
        let left = self.one_row();
        self.unnest_beside(left, lists, alias)
    }

    /// A row for each item of each row's list.
    fn unnest_beside(
        &mut self,
        left: Relation,
        lists: &ast::Expr,
        alias: Option<&ast::TableAlias>,
    ) -> Result<Relation> {
        const NAME: &str = "unnest";
        self.count_part()?;
        if let ast::Expr::Array(list) = lists {
            let mut right = self.values(&Vec::from_iter(list.elem.chunks(1)))?;
            right.fields[0].name = NAME.into();
            apply_alias(&mut right, alias)?;
            return Ok(Pair { left, right, kind: None, conditions: Vec::new() }.join());
        }
        let (lists, level) = self.within(Level::over(left.fields), |binder| binder.expr(lists))?;
        refuse_aggregates(&lists, "unnest() in `from`")?;
        let id = self.id_for(NAME);
        let node = Steps::new(level.steps, None).provide(left.node, &lists);
        let node = node.then(Operator::Unnest(id.clone(), lists));
        let mut relation = Relation::new(node, vec![Field::new(NAME.into(), id)]);
        apply_alias(&mut relation, alias)?;
        relation.fields.splice(..0, level.fields);
        Ok(relation)
    }

    fn joins(&mut self, mut left: Relation, joins: &[ast::Join]) -> Result<Relation> {
        for join in joins {
            let (kind, constraint) = kind_of(join)?;
            let is_cross = matches!(join.join_operator, JoinOperator::CrossJoin(_));
            if let (true, Some((lists, alias))) = (is_cross, unnested(&join.relation)) {
                left = self.unnest_beside(left, lists, alias)?;
                continue;
            }
            let pair =
                Pair { left, right: self.factor(&join.relation)?, kind, conditions: Vec::new() };
            left = match constraint {
                JoinConstraint::None if is_cross => pair.join(),
                JoinConstraint::On(tree) => self.join_on(pair, tree)?,
                JoinConstraint::Using(names) => {
                    let names = names.iter().map(|name| Ok(parts_of(name)?[0].value.clone()));
                    self.join_using(pair, &names.collect::<Result<Vec<_>>>()?)?
                }
                JoinConstraint::Natural => {
                    self.readings.are_all_used = true;
                    let names = shared_names(&pair)?;
                    self.join_using(pair, &names)?
                }
                _ => {
                    return Err("a join needs `on` or `using`; `cross join` gives all pairs".into());
                }
            };
        }
        Ok(left)
    }

    fn join_on(&mut self, mut pair: Pair, tree: &ast::Expr) -> Result<Relation> {
        let level = Level::over([&pair.left.fields[..], &pair.right.fields[..]].concat());
        let (condition, level) = self.within(level, |binder| binder.expr(tree))?;
        refuse_aggregates(&condition, "`on`")?;
        if level.steps.is_empty() {
            pair.conditions.push(condition);
            return Ok(pair.join());
        }
        let mut steps = Steps::new(level.steps, None);
        steps.refuse_windows(&condition, "`on`")?;
        if pair.kind.is_some() {
            return Err(Fault::unsupported(
                "this subquery in the `on` of a join that is not inner",
            ));
        }
        let Relation { node, fields, .. } = pair.join();
        Ok(Relation::new(steps.filter(node, condition), fields))
    }

    /// Joins by the columns of these names. Each is then one column, in the place of the left one.
    fn join_using(&mut self, mut pair: Pair, names: &[String]) -> Result<Relation> {
        let is_asof = matches!(pair.kind, Some(JoinKind::AsOf | JoinKind::LeftAsOf));
        let mut merged = Vec::new();
        for (place, name) in names.iter().enumerate() {
            let left_at = used_column(&pair.left.fields, name, "left")?;
            let right_at = used_column(&pair.right.fields, name, "right")?;
            let left = column(&pair.left.fields[left_at].id);
            let right = column(&pair.right.fields[right_at].id);
            let test = if is_asof && place + 1 == names.len() { GREATER | EQUAL } else { EQUAL };
            pair.conditions.push(left.clone().test(test, right.clone()));
            pair.right.fields[right_at].is_hidden = true;

            let own_name = pair.left.fields[left_at].name.clone();
            let id = match pair.kind {
                Some(JoinKind::Right) => pair.right.fields[right_at].id.clone(),
                Some(JoinKind::Full) => {
                    let id = self.id_for(&own_name);
                    merged.push((id.clone(), left.or_else(right)));
                    id
                }
                _ => continue,
            };
            pair.left.fields[left_at].is_hidden = true;
            pair.left.fields.insert(left_at, Field::new(own_name, id));
        }
        let Relation { node, fields, .. } = pair.join();
        Ok(Relation::new(node.compute(merged), fields))
    }
}

fn used_column(fields: &[Field], name: &str, side: &str) -> Result<usize> {
    let Some(at) = find_field(fields, None, name)? else {
        let names = Names::new(fields.iter().map(|field| field.name.clone()).collect());
        let using = quoted(name.as_bytes());
        return Err(format!(
            "on the {side} of the join using {using}, {}",
            names.explain_unknown(name)
        )
        .into());
    };
    if let Some(reading) = &fields[at].reading {
        reading.mentions.lock().add_name(name);
    }
    Ok(at)
}

/// The names that both sides of a natural join have.
fn shared_names(pair: &Pair) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for field in pair.left.fields.iter().filter(|field| field.is_listed()) {
        if find_field(&pair.right.fields, None, &field.name)?.is_some() {
            names.push(field.name.clone());
        }
    }
    if names.is_empty() {
        return Err("the tables of a natural join have no name in common".into());
    }
    Ok(names)
}
