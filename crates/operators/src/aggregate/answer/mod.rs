//! A finished group-by. It holds the groups and their order, and `values` works out a
//! cell only when it is asked for, so that printing is parallel and needs no second copy.

mod keys;
mod lookalikes;
mod moments;
mod order;
mod values;

use column::{Kind, Names, Result, Value};
use exec::Report;
use formats::input::{Reading, Source};
use formats::output::Rows;
use rayon::ThreadPool;

pub use moments::deviation_of;
pub use values::Totals;

use crate::Answer;
use crate::aggregate::plan::{GroupValue, Outline};
use keys::KeyColumn;
use order::Ranked;

struct Grouped {
    totals: Totals,
    outline: Outline,
    keys: Vec<KeyColumn>,
    rows: Vec<Ranked>,
}

impl Answer {
    pub(crate) fn of_groups(
        totals: Totals,
        outline: Outline,
        source: &Source,
        pool: ThreadPool,
        mut report: Report,
    ) -> Result<Self> {
        let key_column = |key| KeyColumn::new(&totals, &outline, key, source);
        let keys = pool.install(|| Vec::from_iter((0..outline.keys.len()).map(key_column)));
        let rows =
            pool.install(|| order::arrange(&totals, &outline, &keys, &mut report.notices))?;
        Ok(Self::new(Grouped { totals, outline, keys, rows }, pool, report))
    }
}

impl Grouped {
    /// If a column is a key that takes a type: which key, and how its texts are read.
    fn typed_key(&self, column: usize) -> Option<(usize, &Reading)> {
        let GroupValue::Key(key, _) = self.outline.columns[column] else { return None };
        Some((key, self.keys[key].typed()?))
    }
}

impl Rows for Grouped {
    fn names(&self) -> &Names {
        &self.outline.names
    }

    fn count(&self) -> usize {
        self.rows.len()
    }

    fn kind(&self, column: usize) -> Kind {
        match self.typed_key(column) {
            Some((_, reading)) => reading.kind,
            None => self.outline.columns[column].kind(),
        }
    }

    fn value(&self, row: usize, column: usize) -> Value<'_> {
        let Some((key, reading)) = self.typed_key(column) else { return self.spelled(row, column) };
        let text = self.totals.key(self.rows[row].group, key);
        text.map_or(Value::Missing, |text| keys::typed_value(reading, text))
    }

    fn spelled(&self, row: usize, column: usize) -> Value<'_> {
        self.totals.value(self.rows[row].group, self.outline.columns[column])
    }

    /// Rounding could make one of two keys.
    fn is_computed(&self, column: usize) -> bool {
        self.typed_key(column).is_none_or(|(_, reading)| reading.kind != Kind::Float)
    }

    fn prefetch(&self, row: usize) {
        order::prefetch_after(&self.totals, &self.rows, row);
    }
}
