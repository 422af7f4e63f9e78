//! The dialect that sqlparser reads for us.

use std::any::TypeId;

use sqlparser::dialect::DuckDbDialect;

/// DuckDB's, but for its named arguments: `sum(x = 1)` counts a test.
#[derive(Debug)]
pub struct Dialect;

macro_rules! supported {
    ($($feature:ident,)*) => {$(
        fn $feature(&self) -> bool {
            true
        }
    )*};
}

impl sqlparser::dialect::Dialect for Dialect {
    fn dialect(&self) -> TypeId {
        TypeId::of::<DuckDbDialect>()
    }

    fn is_delimited_identifier_start(&self, letter: char) -> bool {
        ['"', '`'].contains(&letter)
    }

    fn is_identifier_start(&self, letter: char) -> bool {
        letter.is_alphabetic() || "_#@".contains(letter)
    }

    fn is_identifier_part(&self, letter: char) -> bool {
        self.is_identifier_start(letter) || letter.is_ascii_digit() || letter == '$'
    }

    supported! {
        supports_comma_separated_trim,
        supports_cte_materialization,
        supports_filter_during_aggregation,
        supports_from_first_select,
        supports_group_by_expr,
        supports_nested_comments,
        supports_order_by_all,
        supports_select_wildcard_exclude,
        supports_select_wildcard_replace,
        supports_string_escape_constant,
        supports_trailing_commas,
        supports_window_clause_named_window_reference,
        supports_window_function_null_treatment_arg,
    }
}
