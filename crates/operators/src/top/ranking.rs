//! What the best rows are the best in.

use column::{Error, Kind, Names, Result};
use expr::layout::Span;
use expr::{Compiler, Expr, Programs, Typed, parse, parse_items};
use formats::input::Source;
use formats::output::OutputType;

use super::layout::{MISSING_IS_BEST, MISSING_IS_DROPPED, MISSING_IS_WORST};
use crate::project::Projection;
use crate::sort::Direction;

/// The rows with the best values, which are then the only ones.
#[derive(Debug, Clone, Default)]
pub struct Top {
    /// The column or expression. Any more, after commas, settle ties.
    pub column: String,
    /// How many rows, of each group if there are groups.
    pub rows: usize,
    /// Whether the smallest value is the best.
    pub smallest: bool,
    /// The keys of the groups.
    pub by: Option<String>,
}

/// The first rows of SQL's `order by … limit`. More may come, so a sort must follow.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct FirstRows {
    /// Each key's place among the output columns, and its direction.
    pub keys: Vec<(usize, Direction)>,
    /// How many are wanted.
    pub rows: usize,
}

/// One of the values that rows are ranked by.
#[derive(Clone, Copy)]
pub struct Criterion {
    pub value: Typed,
    /// All ones if the smallest value is the best, and else zero.
    pub flip: i64,
    /// What becomes of a row without the value, such as [`MISSING_IS_WORST`].
    pub missing: u32,
    /// Whether a long decimal counts as its nearest double.
    pub is_rounded: bool,
}

/// How rows are ranked.
pub struct Ranking {
    /// The later ones settle ties.
    pub criteria: Vec<Criterion>,
    /// The programs that give the keys' texts.
    pub keys: Vec<Span>,
    pub rows: usize,
}

/// One expression, whose columns' names may have commas, or else several.
fn parse_values(text: &str, names: &Names) -> Result<Vec<Expr>> {
    match (parse(text, names), parse_items(text, names)) {
        (Err(_), Ok(items)) if items.len() > 1 => {
            Ok(items.into_iter().map(|item| item.expr).collect())
        }
        (one, _) => Ok(vec![one?]),
    }
}

impl Ranking {
    pub fn bind(top: &Top, compiler: &mut Compiler<'_>, names: &Names) -> Result<Self> {
        if top.rows == 0 {
            return Err(Error::Usage("K is 0, but it must be a whole number from 1".into()));
        }
        let mut criteria = Vec::new();
        for expr in parse_values(&top.column, names)? {
            compiler.refuse_constant("COLUMN", &top.column, &expr)?;
            let is_text = compiler.ranks_as_text(&expr)?;
            criteria.push(Criterion {
                value: if is_text { compiler.as_text(&expr)? } else { compiler.ranked(&expr)? },
                flip: -i64::from(top.smallest),
                missing: if criteria.is_empty() { MISSING_IS_DROPPED } else { MISSING_IS_WORST },
                is_rounded: false,
            });
        }
        let mut keys = Vec::new();
        for item in top.by.as_deref().map_or(Ok(Vec::new()), |text| parse_items(text, names))? {
            compiler.refuse_constant("a key", item.expression(), &item.expr)?;
            keys.push(compiler.key(&item.expr)?.program);
        }
        Ok(Self { criteria, keys, rows: top.rows })
    }

    /// The ranking by a projection's own columns, which is the order of a sort of those. There is none
    /// where the sort is faster alone, or where a key's type is one of Arrow's.
    pub fn of_first_rows(first: &FirstRows, plan: &Projection, source: &Source) -> Option<Self> {
        /// All threads share one heap, which should not keep them waiting.
        const MOST_ROWS: usize = 10_000;
        if !(1..=MOST_ROWS).contains(&first.rows) || source.is_typed_input() || plan.skip_bad {
            return None;
        }
        let mut criteria = Vec::new();
        for &(column, direction) in &first.keys {
            let OutputType::Own(_) = plan.types[column] else { return None };
            criteria.push(Criterion {
                value: plan.outputs[column],
                flip: -i64::from(!direction.is_descending),
                missing: if direction.nulls_first { MISSING_IS_BEST } else { MISSING_IS_WORST },
                is_rounded: true,
            });
        }
        Some(Self { criteria, keys: Vec::new(), rows: first.rows })
    }

    /// Whether only rows that have the first value count.
    pub fn drops_missing(&self) -> bool {
        self.criteria[0].missing == MISSING_IS_DROPPED
    }

    /// Whether the word of a row's first value is not all that it is ranked by.
    pub fn has_rest(&self) -> bool {
        self.criteria[0].value.kind == Kind::Text || self.criteria.len() > 1
    }

    /// What in it only the CPU can do, if anything.
    pub fn cpu_only(&self, programs: &Programs, skip_bad: bool) -> Option<&'static str> {
        if self.keys.iter().any(|&key| programs.plain_slot(key).is_none()) {
            Some("top --by anything but plain columns")
        } else if skip_bad {
            Some("top --skip-bad")
        } else {
            None
        }
    }
}
