//! From sqlparser's tree of a query to a tree of operators.
//!
//! A `query` is a `select` or one of the `sets`. A select reads what its `from` joins of `tables`, and a
//! `pivot` is a select too. The `expressions` of its `items` and clauses find their names in its `level`. A part of one that needs
//! an operator of its own, as `subqueries`, `windows` and some `aggregates` do, becomes a step of that
//! level. `assemble` then puts the clauses and the steps in order, with a `grouping` among them.

mod aggregates;
mod assemble;
mod expressions;
mod from;
mod grouping;
mod items;
mod level;
mod pivot;
mod query;
mod select;
mod sets;
mod subqueries;
mod tables;
mod windows;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use column::names::loosen;
use sqlparser::ast;

use crate::catalog::Catalog;
use crate::fault::Result;
use crate::input::Reading;
use crate::node::{BoundQuery, Correlation, Id, Node, Test};
use crate::push::push_down;
use crate::run::Context;
use crate::share;
use level::{Field, Level};
use query::{CommonTable, Role};

/// The most selects, tables, subqueries and windows of one statement. Those of a view or of a `with`
/// count each time that it is used.
const MOST_PARTS: usize = 2000;

/// A table within a query.
struct Relation {
    node: Node,
    fields: Vec<Field>,
    /// What it uses of the query around it, if it is a subquery that does.
    correlation: Option<Correlation>,
}

impl Relation {
    fn new(node: Node, fields: Vec<Field>) -> Self {
        Self { node, fields, correlation: None }
    }
}

/// The uses of inputs, in the order in which a query names them. They outlast one attempt to bind it.
#[derive(Default)]
struct Readings {
    all: Vec<Arc<Reading>>,
    /// How many this attempt has come to.
    reached: usize,
    /// Whether a name that was not found has been sought in some for the first time.
    have_new_mention: bool,
    /// Whether the query depends on columns that it does not name.
    are_all_used: bool,
}

struct Binder<'a> {
    catalog: &'a Catalog,
    context: &'a Context<'a>,
    readings: &'a mut Readings,
    /// The selects that are being bound, with the innermost last.
    levels: Vec<Level>,
    /// The tables of `with` that can be seen.
    common_tables: Vec<CommonTable>,
    constants: Vec<(Node, Test)>,
    /// The ids so far, in lower case.
    ids: HashSet<String>,
    /// For each name, how many ids it has had.
    repeats: HashMap<String, usize>,
    parts: usize,
    /// How deep the place lies that is being bound, in operations.
    depth: usize,
}

/// Binds a query, and gives its first columns new `names`.
pub fn bind(
    query: &ast::Query,
    names: &[ast::Ident],
    catalog: &Catalog,
    context: &Context<'_>,
) -> column::Result<BoundQuery> {
    let mut readings = Readings::default();
    loop {
        let binder = Binder {
            catalog,
            context,
            readings: &mut readings,
            levels: Vec::new(),
            common_tables: Vec::new(),
            constants: Vec::new(),
            ids: HashSet::new(),
            repeats: HashMap::new(),
            parts: 0,
            depth: 0,
        };
        let outcome = binder.bind(query, names);
        // A name such as `c2` tells that a file has no header, so its columns may now be others.
        let mut may_differ = outcome.is_err() && readings.have_new_mention;
        // So may those of JSON, once all its rows have been seen.
        if outcome.is_err() || readings.are_all_used {
            for reading in &readings.all {
                may_differ |= reading.stop_presuming();
            }
        }
        if !may_differ {
            return Ok(outcome?);
        }
        readings.reached = 0;
        readings.have_new_mention = false;
    }
}

impl Binder<'_> {
    fn bind(mut self, query: &ast::Query, names: &[ast::Ident]) -> Result<BoundQuery> {
        let mut relation = self.query(query, Role::Table)?;
        tables::rename_columns(&mut relation, names.iter())?;
        let mut query = BoundQuery {
            root: relation.node,
            columns: relation.fields.into_iter().map(|field| (field.name, field.id)).collect(),
            constants: self.constants,
        };
        share::settle(&mut query);
        let constants = query.constants.into_iter().map(|(node, test)| (push_down(node), test));
        Ok(BoundQuery {
            root: push_down(query.root),
            columns: query.columns,
            constants: constants.collect(),
        })
    }

    /// A new id for a column. Messages show it, so it is the column's name where that is free.
    fn id_for(&mut self, name: &str) -> Id {
        let is_plain = !name.starts_with('#') && !name.contains('\0') && name == name.trim();
        if !is_plain || name.is_empty() {
            return self.new_id();
        }
        let repeats = self.repeats.entry(loosen(name)).or_default();
        loop {
            *repeats += 1;
            let id = if *repeats == 1 { name.into() } else { format!("{name}:{repeats}") };
            if self.ids.insert(loosen(&id)) {
                return id;
            }
        }
    }

    /// A new id for a column that has no name.
    fn new_id(&mut self) -> Id {
        let id = format!("#{}", self.ids.len());
        self.ids.insert(id.clone());
        id
    }

    fn count_part(&mut self) -> Result<()> {
        self.parts += 1;
        if self.parts > MOST_PARTS {
            let parts = "selects, tables, subqueries and windows";
            return Err(format!("the statement has more than {MOST_PARTS} {parts}").into());
        }
        Ok(())
    }

    /// The innermost select.
    fn level(&mut self) -> &mut Level {
        self.levels.last_mut().expect("expressions are bound within a level")
    }

    /// Binds something within a new level, and gives that back too.
    fn within<T>(
        &mut self,
        level: Level,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Level)> {
        self.levels.push(level);
        let bound = bind(self)?;
        Ok((bound, self.levels.pop().expect("it was pushed")))
    }
}
