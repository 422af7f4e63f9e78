//! A query as a tree of operators.
//!
//! Each column has an *id* that no other has, and expressions name columns by those. An operator passes on
//! the columns of its inputs, unless it says otherwise.

use std::collections::HashSet;
use std::sync::Arc;

use expr::Expr;
use operators::join::JoinKind;
use operators::sets::SetOperation;
use operators::sort::SortKey;
use operators::window::Window;

use crate::input::{Heading, Reading};

pub type Id = String;
pub type Ids = HashSet<Id>;

/// A statement's query, with its names found.
pub struct BoundQuery {
    pub root: Node,
    /// Each output column's name and id.
    pub columns: Vec<(String, Id)>,
    /// The subqueries that have one value for all rows, each of which may use those before it. An
    /// [`Expr::Input`] stands for the one of its index.
    pub constants: Vec<(Node, Test)>,
}

#[derive(Clone)]
pub struct Node {
    pub operator: Operator,
    pub inputs: Vec<Node>,
}

#[derive(Clone)]
pub enum Operator {
    Scan(Scan),
    /// So many rows, with their numbers from 0.
    Numbers(Id, usize),
    /// The rows for which all conditions are true.
    Filter(Vec<Expr>),
    /// Adds columns.
    Compute(Vec<(Id, Expr)>),
    /// A row for each group, with only its keys and its aggregates.
    Aggregate {
        keys: Vec<(Id, Expr)>,
        calls: Vec<(Id, Expr)>,
    },
    /// The inner join of any number of inputs.
    Inner(Vec<Expr>),
    /// Any other join, of two.
    Join(JoinKind, Vec<Expr>),
    Sort(Vec<SortKey>),
    Limit {
        offset: usize,
        count: Option<usize>,
    },
    /// The first row with each value of these keys.
    Distinct(Vec<Expr>),
    /// Adds a window function's column.
    Window(Id, Window),
    /// The rows on which a window's value is at most so much, and perhaps others.
    Leaders(Window, usize),
    /// A row for each item of a list, with the item as a new column.
    Unnest(Id, Expr),
    Set(Set),
    /// Adds to the first input a column of what the second answers.
    Subquery(Subquery),
    /// Within a subquery, the values of its parameters for which it is asked.
    Domain(Correlation),
    /// The rows of its input, which are worked out once for all uses of one view or table of `with`.
    Shared(Shared),
}

#[derive(Clone)]
pub struct Shared {
    /// What all those uses have in common, and no other does.
    pub table: String,
    /// The ids that this use has for the table's columns.
    pub columns: Vec<Id>,
}

#[derive(Clone)]
pub struct Scan {
    pub reading: Arc<Reading>,
    pub columns: Vec<(Id, Heading)>,
}

/// Its columns are all new. Any spellings among them come last, and are not compared.
#[derive(Clone)]
pub struct Set {
    pub operation: SetOperation,
    pub keeps_repeats: bool,
    pub columns: Vec<Id>,
    /// For each input, the columns that go into those.
    pub sources: Vec<Vec<Id>>,
}

#[derive(Clone)]
pub struct Subquery {
    pub id: Id,
    pub test: Test,
    pub correlation: Correlation,
    /// Whether a filter above it keeps only the rows for which its answer is true.
    pub is_required: bool,
}

/// What is asked of a subquery. An id is that of its one column.
#[derive(Clone)]
pub enum Test {
    Exists,
    Scalar(Id),
    /// Whether it has this value of the outer query.
    Contains(Id, Expr),
}

/// What a subquery uses of the query around it.
#[derive(Clone)]
pub struct Correlation {
    /// The column that numbers the rows of its domain.
    pub number: Id,
    /// Each one's id within the subquery, and its value outside.
    pub parameters: Vec<(Id, Expr)>,
}

impl Scan {
    /// Whether its files are text, which does not state the types of its columns.
    pub fn is_text(&self) -> bool {
        self.columns.iter().any(|(_, heading)| !heading.is_stated)
    }

    /// The size of its files, if they are text and that is known.
    pub fn text_bytes(&self) -> u64 {
        if self.is_text() { self.reading.input.size().unwrap_or(0) } else { 0 }
    }
}

impl Test {
    /// The subquery's column that it reads.
    pub fn column(&self) -> Option<&Id> {
        match self {
            Self::Exists => None,
            Self::Scalar(id) | Self::Contains(id, _) => Some(id),
        }
    }
}

impl Subquery {
    /// Whether it is the list of `x in (…)`, and uses no outer column.
    pub fn is_plain_in(&self) -> bool {
        matches!(self.test, Test::Contains(..)) && self.correlation.parameters.is_empty()
    }

    /// Its expressions over the outer query.
    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        let mut exprs =
            Vec::from_iter(self.correlation.parameters.iter_mut().map(|(_, expr)| expr));
        if let Test::Contains(_, operand) = &mut self.test {
            exprs.push(operand);
        }
        exprs
    }
}

impl Operator {
    /// All its expressions.
    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        fn values(named: &mut [(Id, Expr)]) -> impl Iterator<Item = &mut Expr> {
            named.iter_mut().map(|(_, expr)| expr)
        }
        match self {
            Self::Scan(_) | Self::Numbers(..) | Self::Limit { .. } => Vec::new(),
            Self::Set(_) | Self::Domain(_) | Self::Shared(_) => Vec::new(),
            Self::Filter(exprs) | Self::Inner(exprs) => exprs.iter_mut().collect(),
            Self::Join(_, exprs) | Self::Distinct(exprs) => exprs.iter_mut().collect(),
            Self::Compute(columns) => values(columns).collect(),
            Self::Aggregate { keys, calls } => values(keys).chain(values(calls)).collect(),
            Self::Sort(keys) => keys.iter_mut().map(|key| &mut key.expr).collect(),
            Self::Window(_, window) | Self::Leaders(window, _) => window.exprs_mut(),
            Self::Unnest(_, lists) => vec![lists],
            Self::Subquery(subquery) => subquery.exprs_mut(),
        }
    }

    /// The columns that it makes.
    pub fn new_columns(&self) -> Vec<&Id> {
        fn ids<T>(named: &[(Id, T)]) -> impl Iterator<Item = &Id> {
            named.iter().map(|(id, _)| id)
        }
        match self {
            Self::Scan(scan) => ids(&scan.columns).collect(),
            Self::Numbers(id, _) | Self::Window(id, _) | Self::Unnest(id, _) => vec![id],
            Self::Compute(columns) => ids(columns).collect(),
            Self::Aggregate { keys, calls } => ids(keys).chain(ids(calls)).collect(),
            Self::Set(set) => set.columns.iter().collect(),
            Self::Subquery(subquery) => vec![&subquery.id],
            Self::Domain(domain) => ids(&domain.parameters).chain([&domain.number]).collect(),
            _ => Vec::new(),
        }
    }
}

impl Node {
    pub fn new(operator: Operator, inputs: Vec<Self>) -> Self {
        Self { operator, inputs }
    }

    /// It as the input of an operator.
    #[must_use]
    pub fn then(self, operator: Operator) -> Self {
        Self::new(operator, vec![self])
    }

    /// Its rows for which all these are true.
    #[must_use]
    pub fn filter(self, conditions: Vec<Expr>) -> Self {
        if conditions.is_empty() { self } else { self.then(Operator::Filter(conditions)) }
    }

    /// It with these columns too.
    #[must_use]
    pub fn compute(self, columns: Vec<(Id, Expr)>) -> Self {
        if columns.is_empty() { self } else { self.then(Operator::Compute(columns)) }
    }

    /// Visits it, and the nodes below it whose columns it passes on.
    pub fn each_visible<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        let visible = match self.operator {
            Operator::Aggregate { .. } | Operator::Set(_) => &[],
            Operator::Subquery(_) | Operator::Join(JoinKind::Semi | JoinKind::Anti, _) => {
                &self.inputs[..1]
            }
            _ => &self.inputs[..],
        };
        for input in visible {
            input.each_visible(visit);
        }
    }

    /// The size of the files of those of its scans that count, as far as that is known.
    pub fn bytes(&self, counts: fn(&Scan) -> bool) -> u64 {
        match &self.operator {
            Operator::Scan(scan) if counts(scan) => scan.reading.input.size().unwrap_or(0),
            _ => self.inputs.iter().map(|input| input.bytes(counts)).sum(),
        }
    }

    /// The columns that it gives.
    pub fn columns(&self) -> Ids {
        let mut ids = Ids::new();
        self.each_visible(&mut |node| ids.extend(node.operator.new_columns().into_iter().cloned()));
        ids
    }

    /// Visits all expressions in it and below it.
    pub fn each_expr(&mut self, visit: &mut impl FnMut(&mut Expr)) {
        self.operator.exprs_mut().into_iter().for_each(&mut *visit);
        for input in &mut self.inputs {
            input.each_expr(visit);
        }
    }
}

/// The value of a column.
pub fn column(id: &str) -> Expr {
    Expr::Column(id.into())
}

/// The id of the column that has another's cells as its file spells them. No name that a query can give
/// has this character.
pub fn spelling_of(id: &str) -> Id {
    format!("{id}\0")
}

/// The column whose spelling this one is, if it is such.
pub fn spelled_by(id: &str) -> Option<&str> {
    id.strip_suffix('\0')
}

/// Whether an id is that of a spelling.
pub fn is_spelling(id: &str) -> bool {
    spelled_by(id).is_some()
}
