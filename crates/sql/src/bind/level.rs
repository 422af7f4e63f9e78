//! What the names in one select mean.

use std::sync::Arc;

use column::names::{is_loosely, loosen};
use column::quoted;
use expr::Expr;
use sqlparser::ast;

use crate::fault::Result;
use crate::input::Reading;
use crate::node::{Id, Ids, Node, Operator, column};

/// A column as a query knows it.
#[derive(Clone)]
pub struct Field {
    /// The name of its table, if that has one.
    pub table: Option<String>,
    pub name: String,
    pub id: Id,
    /// Whether it is found only with its table's name, as is the second of two that `using` joins.
    pub is_hidden: bool,
    /// Whether it is a member of the objects in another column, which `*` leaves out.
    pub is_member: bool,
    /// The file that it has come from under this name.
    pub reading: Option<Arc<Reading>>,
}

impl Field {
    pub fn new(name: String, id: Id) -> Self {
        Self { table: None, name, id, is_hidden: false, is_member: false, reading: None }
    }

    /// Whether a bare `*` stands for it.
    pub fn is_listed(&self) -> bool {
        !self.is_hidden && !self.is_member
    }

    /// Whether it is found with this name of a table before it, or with none.
    pub fn is_in(&self, table: Option<&str>) -> bool {
        match table {
            Some(table) => self.table.as_deref().is_some_and(|own| loosen(own) == loosen(table)),
            None => !self.is_hidden,
        }
    }
}

/// The place of the field that a name means. An exact name wins over one that differs in case.
pub fn find_field(fields: &[Field], table: Option<&str>, name: &str) -> Result<Option<usize>> {
    let loose = loosen(name);
    let is_candidate = |field: &Field| is_loosely(&field.name, &loose) && field.is_in(table);
    let mut found = Vec::from_iter((0..fields.len()).filter(|&at| is_candidate(&fields[at])));
    // Only a file can have names that differ just in case. Those of two tables are a clash.
    let is_of_one_table = found.iter().all(|&at| fields[at].table == fields[found[0]].table);
    if is_of_one_table && found.iter().any(|&at| fields[at].name == name) {
        found.retain(|&at| fields[at].name == name);
    }
    match found[..] {
        [] => Ok(None),
        [only] => Ok(Some(only)),
        [first, ..] => {
            let table = fields[first].table.as_deref().unwrap_or("t");
            let example = format!("{}.{}", expr::spelled(table), expr::spelled(name));
            let name = quoted(name.as_bytes());
            Err(format!("several columns are called {name}; name the table, as in {example}")
                .into())
        }
    }
}

/// An operator that adds the column for a part of an expression.
#[derive(Clone)]
pub struct Step {
    pub id: Id,
    pub operator: Operator,
    /// Its second input.
    pub subquery: Option<Node>,
    /// Whether it is a window for an aggregate, whose partitions lie within the groups.
    pub is_by_group: bool,
}

#[derive(Default)]
pub struct Level {
    /// The columns of its `from`.
    pub fields: Vec<Field>,
    /// Those of them that it has named.
    pub used: Ids,
    /// Its items that have names of their own.
    pub aliases: Vec<(String, Expr)>,
    pub named_windows: Vec<ast::NamedWindowDefinition>,
    pub steps: Vec<Step>,
    /// Whether it may use the columns of the level around it.
    pub sees_outer: bool,
    /// Those that it does, each with its id here.
    pub parameters: Vec<(Id, Expr)>,
    pub has_aggregate: bool,
    /// Whether the arguments of an aggregate are being bound.
    pub is_in_aggregate: bool,
    /// The keys, while a clause over the groups is being bound.
    pub group_keys: Option<Vec<Expr>>,
}

impl Level {
    pub fn over(fields: Vec<Field>) -> Self {
        Self { fields, ..Self::default() }
    }

    /// What a name such as `a`, `t.a` or `t.a.member` means here.
    pub fn find(&mut self, path: &[&str]) -> Result<Option<Expr>> {
        if let [table, rest @ ..] = path
            && let Some(found) = self.find_column(Some(table), rest)?
        {
            return Ok(Some(found));
        }
        let found = self.find_column(None, path)?;
        let [name] = path else { return Ok(found) };
        // Over groups a column that is no key has no value, so an item of its name must be meant.
        let has_value = |found: &Expr| {
            self.is_in_aggregate || self.group_keys.as_ref().is_none_or(|keys| keys.contains(found))
        };
        if found.as_ref().is_some_and(has_value) {
            return Ok(found);
        }
        Ok(self.alias(name).or(found))
    }

    /// Whether a name starts with one of its tables and a column of that, or is a column's as a whole.
    pub fn has_qualified(&self, path: &[&str]) -> bool {
        // A column's own name may have points, and members may follow it.
        for end in 2..=path.len() {
            let whole = loosen(&path[..end].join("."));
            let after_table = loosen(&path[1..end].join("."));
            for field in &self.fields {
                let name = loosen(&field.name);
                if name == whole || name == after_table && field.is_in(Some(path[0])) {
                    return true;
                }
            }
        }
        false
    }

    fn alias(&self, name: &str) -> Option<Expr> {
        let loose = loosen(name);
        let found = self.aliases.iter().rfind(|(own, _)| is_loosely(own, &loose));
        found.map(|(_, expr)| expr.clone())
    }

    /// A column's own name may have points, so the longest that there is counts, and the rest are members.
    fn find_column(&mut self, table: Option<&str>, path: &[&str]) -> Result<Option<Expr>> {
        for count in (1..=path.len()).rev() {
            let Some(at) = find_field(&self.fields, table, &path[..count].join("."))? else {
                continue;
            };
            let field = &self.fields[at];
            self.used.insert(field.id.clone());
            if let Some(reading) = &field.reading {
                reading.mentions.lock().add_name(&field.name);
            }
            let members = path[count..].iter();
            return Ok(Some(members.fold(column(&field.id), |value, name| value.member(name))));
        }
        Ok(None)
    }
}
