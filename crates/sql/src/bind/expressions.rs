//! Finds the names in expressions, and hands their calls and subqueries on.

use std::sync::Arc;

use column::names::loosen;
use column::{Names, quoted};
use expr::{Expr, MOST_DEPTH, Resolver, convert};
use sqlparser::ast;
use sqlparser::tokenizer::Location;

use super::Binder;
use crate::fault::{Fault, Result};
use crate::node::column;

/// The most parts of an item that is used by its name, since each use is a copy.
const MOST_ALIAS_PARTS: usize = 2000;

impl Resolver for Binder<'_> {
    type Error = Fault;

    fn resolve(&mut self, tree: &ast::Expr, depth: usize) -> Result<Option<Expr>> {
        let outer_depth = std::mem::replace(&mut self.depth, depth);
        let resolved = match tree {
            ast::Expr::Identifier(name) => self.name(std::slice::from_ref(name)).map(Some),
            ast::Expr::CompoundIdentifier(path) => self.name(path).map(Some),
            ast::Expr::CompoundFieldAccess { root, access_chain } => {
                self.access(root, access_chain)
            }
            ast::Expr::Function(function) => self.call(function),
            _ => self.subquery_test(tree),
        };
        self.depth = outer_depth;
        resolved.map_err(|fault| fault.at(place_of(tree)))
    }
}

/// Where an expression starts, or else line 0.
pub fn place_of(mut tree: &ast::Expr) -> Location {
    use ast::Expr as Sql;
    loop {
        tree = match tree {
            Sql::Identifier(name) => return name.span.start,
            Sql::CompoundIdentifier(path) => return path[0].span.start,
            Sql::Value(value) => return value.span.start,
            Sql::Case { case_token, .. } => return case_token.0.span.start,
            Sql::Function(function) => {
                let name = function.name.0.first().and_then(|part| part.as_ident());
                return name.map_or(Location::empty(), |name| name.span.start);
            }
            Sql::Nested(first) | Sql::BinaryOp { left: first, .. } => first,
            Sql::UnaryOp { expr, .. } | Sql::Cast { expr, .. } | Sql::In { expr, .. } => expr,
            Sql::Between { expr, .. } | Sql::Like { expr, .. } => expr,
            _ => return Location::empty(),
        };
    }
}

impl Binder<'_> {
    pub(super) fn expr(&mut self, tree: &ast::Expr) -> Result<Expr> {
        convert(tree, self, self.depth + 1).map_err(|fault| fault.at(place_of(tree)))
    }

    pub(super) fn exprs<'t>(
        &mut self,
        trees: impl IntoIterator<Item = &'t ast::Expr>,
    ) -> Result<Vec<Expr>> {
        trees.into_iter().map(|tree| self.expr(tree)).collect()
    }

    /// The value of a count that is typed as a number. `what` is its use.
    pub(super) fn count(&mut self, tree: &ast::Expr, what: &str) -> Result<usize> {
        let count = self.expr(tree)?.as_integer().and_then(|count| usize::try_from(count).ok());
        let cause = || format!("{what} takes a whole number that is not negative");
        count.ok_or_else(|| Fault::from(cause()).at(place_of(tree)))
    }

    /// `t.a[1]`, which the parser gives as `t` and all that follows.
    fn access(&mut self, root: &ast::Expr, chain: &[ast::AccessExpr]) -> Result<Option<Expr>> {
        let (
            ast::Expr::Identifier(first),
            [ast::AccessExpr::Dot(ast::Expr::Identifier(second)), rest @ ..],
        ) = (root, chain)
        else {
            return Ok(None);
        };
        let root = ast::Expr::CompoundIdentifier(vec![first.clone(), second.clone()]).into();
        self.expr(&ast::Expr::CompoundFieldAccess { root, access_chain: rest.into() }).map(Some)
    }

    fn name(&mut self, path: &[ast::Ident]) -> Result<Expr> {
        let path = Vec::from_iter(path.iter().map(|part| part.value.as_str()));
        if path.len() > MOST_DEPTH {
            return Err(format!("a name has more than {MOST_DEPTH} parts").into());
        }
        let Some(found) = self.find(self.levels.len() - 1, &path)? else {
            return Err(self.unknown(&path));
        };
        if found.size() > MOST_ALIAS_PARTS || self.depth + found.depth() > MOST_DEPTH {
            let name = quoted(path.join(".").as_bytes());
            return Err(
                format!("{name} stands for too much to be repeated; give it in a `with`").into()
            );
        }
        Ok(found)
    }

    /// What a name means in a level. One that belongs to a level further out becomes a parameter.
    fn find(&mut self, at: usize, path: &[&str]) -> Result<Option<Expr>> {
        // In `town.town`, a table further out wins over a member of this level's column `town`.
        let is_outer = self.levels[..at].iter().any(|level| level.has_qualified(path))
            && !self.levels[at].has_qualified(path);
        let found = if is_outer { None } else { self.levels[at].find(path)? };
        if found.is_some() || at == 0 {
            return Ok(found);
        }
        let Some(outer) = self.find(at - 1, path)? else { return Ok(None) };
        if !self.levels[at].sees_outer {
            let name = quoted(path.join(".").as_bytes());
            let place = "within a subquery's `from`, `union`, `intersect` or `except`";
            return Err(Fault::unsupported(format_args!(
                "the outer query's column {name} {place}"
            )));
        }
        let known = self.levels[at].parameters.iter().find(|(_, own)| *own == outer);
        if let Some((id, _)) = known {
            return Ok(Some(column(id)));
        }
        let id = self.id_for(path[path.len() - 1]);
        self.levels[at].parameters.push((id.clone(), outer));
        Ok(Some(column(&id)))
    }

    /// The fault of a name that means nothing. The files that could have had it learn that it is sought.
    fn unknown(&mut self, path: &[&str]) -> Fault {
        let level = &self.levels[self.levels.len() - 1];
        let has_table = |table| level.fields.iter().any(|field| field.is_in(Some(table)));
        let whole = path.join(".");
        let (table, name) = match path {
            [table, name, ..] if has_table(table) => (Some(*table), *name),
            _ => (None, whole.as_str()),
        };
        let fields = Vec::from_iter(level.fields.iter().filter(|field| field.is_in(table)));

        let mut readings = Vec::from_iter(fields.iter().filter_map(|field| field.reading.as_ref()));
        readings.dedup_by(|one, other| Arc::ptr_eq(one, other));
        // A name such as `c2` would make any file go without its header.
        if let [reading] = readings[..] {
            let mut mentions = reading.mentions.lock();
            let was_sought = mentions.has(name);
            mentions.add_name(name);
            self.readings.have_new_mention |= !was_sought && mentions.has(name);
        }
        let names = Names::new(fields.iter().map(|field| field.name.clone()).collect());
        let mut cause = names.explain_unknown(name);
        // The rest of such a name was taken for an alias.
        let first_word = format!("{} ", loosen(name));
        if let Some(spaced) = names.all().iter().find(|own| loosen(own).starts_with(&first_word)) {
            cause +=
                &format!("; a name with spaces needs double quotes: {}", expr::spelled(spaced));
        }
        cause.into()
    }
}
