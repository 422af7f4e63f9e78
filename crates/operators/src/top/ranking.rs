//! What the best rows are the best in.

use column::{Error, Names, Result};
use expr::layout::Span;
use expr::{Compiler, Expr, Programs, Typed, parse, parse_items};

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

/// How rows are ranked.
pub struct Ranking {
    pub value: Typed,
    /// What settles ties, in turn.
    pub later_values: Vec<Typed>,
    /// The programs that give the keys' texts.
    pub keys: Vec<Span>,
    pub rows: usize,
    /// All ones if the smallest value is the best, and else zero.
    pub flip: i64,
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
        let mut values = Vec::new();
        for expr in parse_values(&top.column, names)? {
            compiler.refuse_constant("COLUMN", &top.column, &expr)?;
            let is_text = compiler.ranks_as_text(&expr)?;
            values.push(if is_text { compiler.as_text(&expr)? } else { compiler.ranked(&expr)? });
        }
        let mut keys = Vec::new();
        for item in top.by.as_deref().map_or(Ok(Vec::new()), |text| parse_items(text, names))? {
            compiler.refuse_constant("a key", item.expression(), &item.expr)?;
            keys.push(compiler.key(&item.expr)?.program);
        }
        let value = values.remove(0);
        Ok(Self {
            value,
            later_values: values,
            keys,
            rows: top.rows,
            flip: -i64::from(top.smallest),
        })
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
