//! The parts of a call as it was typed.

use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArgumentClause};

/// A call, with those of its clauses that Warpmill has.
pub struct TypedCall<'a> {
    /// In lower case.
    pub name: String,
    /// `*` is no argument.
    pub arguments: Vec<&'a ast::Expr>,
    /// Whether `distinct` comes before them.
    pub is_distinct: bool,
    /// The `order by` after them.
    pub order: &'a [ast::OrderByExpr],
    /// The test of `filter (where …)`.
    pub filter: Option<&'a ast::Expr>,
    /// Its window.
    pub over: Option<&'a ast::WindowType>,
}

impl<'a> TypedCall<'a> {
    /// It gives nothing for a call with any other clause, which would change its meaning.
    pub fn of(function: &'a ast::Function) -> Option<Self> {
        let ast::Function {
            name,
            uses_odbc_syntax: false,
            parameters: ast::FunctionArguments::None,
            args: ast::FunctionArguments::List(list),
            within_group,
            filter,
            null_treatment: None,
            over,
        } = function
        else {
            return None;
        };
        let mut arguments = Vec::new();
        for argument in &list.args {
            match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(tree)) => arguments.push(tree),
                FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if list.args.len() == 1 => {}
                _ => return None,
            }
        }
        let order = match (&list.clauses[..], &within_group[..]) {
            ([], []) => &[][..],
            ([FunctionArgumentClause::OrderBy(order)], []) => order,
            _ => return None,
        };
        Some(Self {
            name: name.to_string().to_lowercase(),
            arguments,
            is_distinct: list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct),
            order,
            filter: filter.as_deref(),
            over: over.as_ref(),
        })
    }

    /// Whether it needs neither a window nor an order of the rows.
    pub fn is_plain(&self) -> bool {
        let counts_distinct = self.name == "count" && self.arguments.len() == 1;
        self.over.is_none() && self.order.is_empty() && (!self.is_distinct || counts_distinct)
    }
}
