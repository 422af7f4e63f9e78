//! Calls with `over`, and `unnest`.

use column::names::loosen;
use column::names::without_number;
use column::quoted;
use expr::layout::IS_MISSING;
use expr::{Expr, Family, TypedCall};
use operators::sort::{Direction, SortKey};
use operators::window::{Bound, Function, WHOLE_FRAME, Window};
use sqlparser::ast::{self, BinaryOperator, WindowFrameBound, WindowFrameUnits, WindowSpec};

use super::Binder;
use super::level::Step;
use crate::fault::{Fault, Result, refuse_any};
use crate::node::{Operator, column};

/// The rows that an aggregate sums up.
pub enum Partition {
    /// Those of a group, whose keys are not known yet.
    Group,
    /// Those with the same values of these.
    Keys(Vec<Expr>),
}

pub fn direction_of(options: &ast::OrderByOptions) -> Result<Direction> {
    refuse_any(&[(matches!(options.sort, Some(ast::OrderBySort::Using(_))), "order by … using")])?;
    Ok(Direction {
        is_descending: options.sort == Some(ast::OrderBySort::Desc),
        nulls_first: options.nulls_first == Some(true),
    })
}

impl Binder<'_> {
    pub(super) fn sort_keys(&mut self, trees: &[ast::OrderByExpr]) -> Result<Vec<SortKey>> {
        let key = |tree: &ast::OrderByExpr| {
            Ok(SortKey { expr: self.expr(&tree.expr)?, direction: direction_of(&tree.options)? })
        };
        trees.iter().map(key).collect()
    }

    /// What stands for a window's values.
    pub(super) fn add_window(&mut self, window: Window, is_by_group: bool) -> Result<Expr> {
        let is_same = |step: &&Step| {
            step.is_by_group == is_by_group
                && matches!(&step.operator, Operator::Window(_, own) if *own == window)
        };
        if let Some(step) = self.level().steps.iter().find(is_same) {
            return Ok(column(&step.id));
        }
        self.count_part()?;
        let id = match &window.function {
            // A message about a picked value names the column that it is from.
            Function::Picked { value: Expr::Column(own), .. } => self.id_for(without_number(own)),
            _ => self.new_id(),
        };
        let operator = Operator::Window(id.clone(), window);
        self.level().steps.push(Step { id: id.clone(), operator, subquery: None, is_by_group });
        Ok(column(&id))
    }

    pub(super) fn unnest(&mut self, typed: &TypedCall<'_>) -> Result<Expr> {
        let (&[lists], true, None) = (&typed.arguments[..], typed.is_plain(), typed.filter) else {
            return Err("unnest() takes one list".into());
        };
        let lists = self.expr(lists)?;
        for step in &self.level().steps {
            match &step.operator {
                Operator::Unnest(id, own) if *own == lists => return Ok(column(id)),
                Operator::Unnest(..) => {
                    return Err(Fault::unsupported("a second unnest() in one select"));
                }
                _ => {}
            }
        }
        let id = self.new_id();
        let operator = Operator::Unnest(id.clone(), lists);
        self.level().steps.push(Step {
            id: id.clone(),
            operator,
            subquery: None,
            is_by_group: false,
        });
        Ok(column(&id))
    }

    pub(super) fn window_call(
        &mut self,
        known: &'static expr::Function,
        typed: &TypedCall<'_>,
        over: &ast::WindowType,
    ) -> Result<Expr> {
        let spec = match over {
            ast::WindowType::WindowSpec(spec) => self.completed(spec, usize::MAX)?,
            ast::WindowType::NamedWindow(name) => self.named_window(name, usize::MAX)?,
        };
        let partition = self.exprs(&spec.partition_by)?;
        let order = self.sort_keys(&spec.order_by)?;
        let frame = self.frame(&spec)?;
        let window = |function| Window {
            function,
            partition: partition.clone(),
            order: order.clone(),
            frame: frame.clone(),
        };

        let mut own = self.parts_of(known, typed)?;
        let has_clause = own.is_distinct || own.filter.is_some() || !own.order.is_empty();
        let picks_a_row = matches!(known.name(), "first" | "last") && !has_clause;
        if known.family == Family::Windows || picks_a_row {
            if has_clause {
                let clauses = "`distinct`, `filter` or `order by`";
                return Err(Fault::unsupported(format_args!("{clauses} in {}()", typed.name)));
            }
            return self.window_function(known.name(), own.arguments, window);
        }
        if !own.is_plain() && frame != WHOLE_FRAME {
            let call =
                format!("{}({})", typed.name, if own.is_distinct { "distinct …" } else { "" });
            return Err(Fault::unsupported(format_args!(
                "{call} over less than a whole partition"
            )));
        }
        own.order.extend(order.iter().cloned());
        let value = self.aggregate(own, &Partition::Keys(partition.clone()))?;
        value.rewritten(&mut |part| match part {
            Expr::Call(name, arguments) => {
                self.add_window(window(Function::of_aggregate(name, arguments)?), false).map(Some)
            }
            _ => Ok(None),
        })
    }

    /// A function that is not an aggregate, over a `window`.
    fn window_function(
        &mut self,
        name: &str,
        mut arguments: Vec<Expr>,
        window: impl Fn(Function) -> Window,
    ) -> Result<Expr> {
        let function = match name {
            "row_number" => Function::RowNumber,
            "rank" => Function::Rank,
            "dense_rank" => Function::DenseRank,
            "percent_rank" => Function::PercentRank,
            "first" | "first_value" => Function::First(arguments.remove(0)),
            "last" | "last_value" => Function::Last(arguments.remove(0)),
            "ntile" => match arguments[0].as_integer() {
                Some(parts @ 1..) => Function::Ntile(parts as usize),
                _ => return Err("ntile() takes a whole number from 1".into()),
            },
            _ => {
                let Some(rows) = arguments.get(1).map_or(Some(1), Expr::as_integer) else {
                    return Err(format!("{name}() takes a whole number of rows").into());
                };
                let rows = if name == "lag" { rows.saturating_neg() } else { rows };
                let value =
                    self.add_window(window(Function::Lead(arguments[0].clone(), rows)), false)?;
                let Some(otherwise) = arguments.get(2) else { return Ok(value) };
                // The third argument is for a row that is not there, and not for a missing value.
                let is_there =
                    self.add_window(window(Function::Lead(Expr::Truth(true), rows)), false)?;
                return Ok(Expr::choice(is_there.unary(IS_MISSING), otherwise.clone(), value));
            }
        };
        self.add_window(window(function), false)
    }

    /// The window of this name, among the first `count` that the select defines.
    fn named_window(&mut self, name: &ast::Ident, count: usize) -> Result<WindowSpec> {
        let mut earlier = self.level().named_windows.iter().take(count).enumerate();
        let Some((at, ast::NamedWindowDefinition(_, found))) =
            earlier.find(|(_, own)| loosen(&own.0.value) == loosen(&name.value))
        else {
            let cause = format!("there is no window {}", quoted(name.value.as_bytes()));
            return Err(Fault::from(cause).at(name.span.start));
        };
        match found.clone() {
            ast::NamedWindowExpr::NamedWindow(other) => self.named_window(&other, at),
            ast::NamedWindowExpr::WindowSpec(spec) => self.completed(&spec, at),
        }
    }

    /// A window with what it takes from the one that it names.
    fn completed(&mut self, spec: &WindowSpec, count: usize) -> Result<WindowSpec> {
        let Some(name) = &spec.window_name else { return Ok(spec.clone()) };
        let mut whole = self.named_window(name, count)?;
        if !spec.partition_by.is_empty() || !spec.order_by.is_empty() && !whole.order_by.is_empty()
        {
            return Err(
                "a window cannot replace the partition or the order of the one that it names"
                    .into(),
            );
        }
        whole.order_by.extend(spec.order_by.iter().cloned());
        whole.window_frame = spec.window_frame.clone().or(whole.window_frame);
        Ok(whole)
    }

    fn frame(&mut self, spec: &WindowSpec) -> Result<[Bound; 2]> {
        let Some(frame) = &spec.window_frame else {
            let end = if spec.order_by.is_empty() { Bound::Unbounded } else { Bound::Peers };
            return Ok([Bound::Unbounded, end]);
        };
        let end = frame.end_bound.as_ref().unwrap_or(&WindowFrameBound::CurrentRow);
        refuse_any(&[
            (frame.units == WindowFrameUnits::Groups, "groups between"),
            (frame.start_bound == WindowFrameBound::Following(None), "between unbounded following"),
            (*end == WindowFrameBound::Preceding(None), "and unbounded preceding"),
        ])?;
        let counts_rows = frame.units == WindowFrameUnits::Rows;
        Ok([
            self.bound(&frame.start_bound, counts_rows, spec)?,
            self.bound(end, counts_rows, spec)?,
        ])
    }

    fn bound(
        &mut self,
        bound: &WindowFrameBound,
        counts_rows: bool,
        spec: &WindowSpec,
    ) -> Result<Bound> {
        let (distance, is_before) = match bound {
            WindowFrameBound::CurrentRow if counts_rows => return Ok(Bound::Rows(0)),
            WindowFrameBound::CurrentRow => return Ok(Bound::Peers),
            WindowFrameBound::Preceding(None) | WindowFrameBound::Following(None) => {
                return Ok(Bound::Unbounded);
            }
            WindowFrameBound::Preceding(Some(distance)) => (distance, true),
            WindowFrameBound::Following(Some(distance)) => (distance, false),
        };
        if counts_rows {
            let rows = self.count(distance, "a frame of `rows`")? as i64;
            return Ok(Bound::Rows(if is_before { -rows } else { rows }));
        }
        let [key] = &spec.order_by[..] else {
            return Err("a frame of `range` with a distance needs one key in `order by`".into());
        };
        let is_less = is_before != direction_of(&key.options)?.is_descending;
        let op = if is_less { BinaryOperator::Minus } else { BinaryOperator::Plus };
        let limit =
            ast::Expr::BinaryOp { left: key.expr.clone().into(), op, right: distance.clone() };
        self.expr(&limit).map(Bound::Value)
    }
}
