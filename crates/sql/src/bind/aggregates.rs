//! Calls of aggregates. A group-by's own aggregates do not depend on the order of the rows. One that does
//! becomes a window over each group, of which the group-by then takes the one value.

use std::cmp::Ordering;

use expr::layout::EQUAL;
use expr::{Expr, Family, Function, TypedCall, unknown_function};
use operators::sort::{Direction, SortKey};
use operators::window::{self, WHOLE_FRAME, Window};
use sqlparser::ast;

use super::Binder;
use super::windows::Partition;
use crate::fault::{Fault, Result};

/// The parts of an aggregate's call.
pub struct Aggregate {
    pub function: &'static Function,
    pub arguments: Vec<Expr>,
    pub is_distinct: bool,
    pub order: Vec<SortKey>,
    pub filter: Option<Expr>,
}

impl Aggregate {
    fn counts_distinct(&self) -> bool {
        self.is_distinct && self.function.name() == "count"
    }

    /// Whether a group-by can work it out by itself.
    pub fn is_plain(&self) -> bool {
        self.function.family == Family::Aggregates && (!self.is_distinct || self.counts_distinct())
    }
}

impl Binder<'_> {
    /// The value of a call that needs more than its own row. It gives nothing for any other.
    pub(super) fn call(&mut self, function: &ast::Function) -> Result<Option<Expr>> {
        let Some(typed) = TypedCall::of(function) else { return Ok(None) };
        if typed.name == "unnest" {
            return self.unnest(&typed).map(Some);
        }
        let Some(known) = Function::named(&typed.name) else {
            return Err(unknown_function(&typed.name).into());
        };
        let is_aggregate = matches!(known.family, Family::Aggregates | Family::OrderedAggregates);
        match typed.over {
            Some(over) if is_aggregate || known.family == Family::Windows => {
                self.window_call(known, &typed, over).map(Some)
            }
            None if known.family == Family::Windows => {
                Err(format!("{}() needs a window, as in over (order by x)", typed.name).into())
            }
            None if is_aggregate => self.group_call(known, &typed).map(Some),
            _ => Ok(None),
        }
    }

    fn group_call(&mut self, function: &'static Function, typed: &TypedCall<'_>) -> Result<Expr> {
        if std::mem::replace(&mut self.level().is_in_aggregate, true) {
            return Err("an aggregate cannot lie within another".into());
        }
        let aggregate = self.parts_of(function, typed)?;
        let level = self.level();
        level.is_in_aggregate = false;
        level.has_aggregate = true;

        let columns = Vec::from_iter(aggregate.arguments.iter().flat_map(Expr::columns));
        let is_outer = |id: &&str| level.parameters.iter().any(|(own, _)| own == id);
        // SQL would give such a call to the outer query.
        if !columns.is_empty() && columns.iter().all(is_outer) {
            return Err(Fault::unsupported("an aggregate of only the outer query's columns"));
        }
        self.aggregate(aggregate, &Partition::Group)
    }

    pub(super) fn parts_of(
        &mut self,
        function: &'static Function,
        typed: &TypedCall<'_>,
    ) -> Result<Aggregate> {
        let arguments = self.exprs(typed.arguments.iter().copied())?;
        // This checks their count.
        expr::call(&typed.name, arguments.clone())?;
        if typed.is_distinct && arguments.is_empty() {
            return Err("`distinct` needs a value".into());
        }
        // DuckDB counts a quantile from the other end there.
        if function.name().starts_with("quantile") && !typed.order.is_empty() {
            return Err(Fault::unsupported("`order by` within a quantile"));
        }
        Ok(Aggregate {
            function,
            arguments,
            is_distinct: typed.is_distinct,
            order: self.sort_keys(typed.order)?,
            filter: typed.filter.map(|tree| self.expr(tree)).transpose()?,
        })
    }

    /// An aggregate of each partition, in terms of those that a group-by has.
    pub(super) fn aggregate(&mut self, mut own: Aggregate, partition: &Partition) -> Result<Expr> {
        if own.is_distinct && !own.counts_distinct() {
            own.filter = Some(self.is_first_of_its_value(&own, partition)?);
        }
        if own.function.family == Family::OrderedAggregates {
            let value = self.ordered(own, partition)?;
            return Ok(Expr::Call("min".into(), vec![value]));
        }
        let called = match own.counts_distinct() {
            true => Expr::Call(Expr::COUNT_DISTINCT.into(), own.arguments),
            false => expr::call(own.function.name(), own.arguments)?,
        };
        Ok(match own.filter {
            Some(filter) => called.filtered(&filter),
            None => called,
        })
    }

    /// Whether a row counts, and no earlier one that does has its arguments.
    fn is_first_of_its_value(&mut self, own: &Aggregate, partition: &Partition) -> Result<Expr> {
        let counts = own.filter.clone().map(Expr::holds);
        let keys = own.arguments.iter().cloned().chain(counts.clone()).collect();
        let number = self.over(partition, window::Function::RowNumber, keys, Vec::new())?;
        let is_first = number.test(EQUAL, Expr::integer(1));
        Ok(counts.into_iter().fold(is_first, Expr::and))
    }

    /// A column in which each partition has the aggregate's value, and otherwise missing ones.
    fn ordered(&mut self, own: Aggregate, partition: &Partition) -> Result<Expr> {
        let Aggregate { function, arguments, mut order, filter, .. } = own;
        let name = function.name();
        let value = arguments[0].clone();
        // The value, where its row counts.
        let counted = |value: Expr| match &filter {
            Some(filter) => Expr::choice(filter.clone().holds(), value, Expr::NULL),
            None => value,
        };
        if name == "string_agg" {
            let separator = match &arguments[1..] {
                [] => ",".into(),
                [Expr::Text(separator)] => separator.clone(),
                _ => return Err("the separator of string_agg() is a text in quotes".into()),
            };
            let joined = window::Function::Joined(counted(value), separator);
            return self.over(partition, joined, Vec::new(), order);
        }

        let mut required = Vec::new();
        if filter.is_some() {
            required.push(counted(Expr::Truth(true)));
        }
        let key = |expr, is_descending| SortKey {
            expr,
            direction: Direction { is_descending, nulls_first: false },
        };
        match name {
            "arg_min" | "arg_max" => {
                order.insert(0, key(arguments[1].clone(), name == "arg_max"));
                required.extend(arguments);
            }
            "mode" => {
                let count = window::Function::Count(counted(value.clone()));
                let repeats = self.over(partition, count, vec![value.clone()], Vec::new())?;
                order.insert(0, key(repeats, true));
                required.push(value.clone());
            }
            "any_value" => required.push(value.clone()),
            _ => {}
        }
        let end = if name == "last" { Ordering::Greater } else { Ordering::Less };
        self.over(partition, window::Function::Picked { value, required, end }, Vec::new(), order)
    }

    /// A function of each whole partition, which more `keys` may divide.
    fn over(
        &mut self,
        partition: &Partition,
        function: window::Function,
        mut keys: Vec<Expr>,
        order: Vec<SortKey>,
    ) -> Result<Expr> {
        if let Partition::Keys(own) = partition {
            keys.splice(..0, own.iter().cloned());
        }
        let window = Window { function, partition: keys, order, frame: WHOLE_FRAME };
        self.add_window(window, matches!(partition, Partition::Group))
    }
}
