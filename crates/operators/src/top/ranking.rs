//! What the best rows are the best in.

use column::{Error, Names, Result};
use expr::layout::Span;
use expr::{Compiler, Programs, parse, parse_items};

/// The rows with the best values, which are then the only ones.
#[derive(Debug, Clone, Default)]
pub struct Top {
    /// The column or expression.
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
    pub value: Span,
    /// The programs that give the keys' texts.
    pub keys: Vec<Span>,
    pub rows: usize,
    /// All ones if the smallest value is the best, and else zero.
    pub flip: i64,
}

impl Ranking {
    pub fn bind(top: &Top, compiler: &mut Compiler<'_>, names: &Names) -> Result<Self> {
        if top.rows == 0 {
            return Err(Error::Usage("K is 0, but it must be a whole number from 1".into()));
        }
        let column = parse(&top.column, names)?;
        compiler.refuse_constant("COLUMN", &top.column, &column)?;
        let value = compiler.ranked(&column)?.program;
        let mut keys = Vec::new();
        for item in top.by.as_deref().map_or(Ok(Vec::new()), |text| parse_items(text, names))? {
            compiler.refuse_constant("a key", item.expression(), &item.expr)?;
            keys.push(compiler.key(&item.expr)?.program);
        }
        Ok(Self { value, keys, rows: top.rows, flip: -i64::from(top.smallest) })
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
