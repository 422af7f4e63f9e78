//! Groups in memory as the rows of a result. A cell is worked out only when it is asked for, so that
//! printing is parallel and needs no second copy.

use std::sync::Arc;

use column::time::Zone;
use column::{Kind, Names, Value};
use formats::input::Reading;
use formats::output::{ResultRows, Rounding};

use super::columns::Columns;
use super::digits::keeps_digits;
use super::keys;
use super::order::{self, Ranked};
use super::values::Totals;
use crate::aggregate::plan::GroupValue;

pub struct Grouped {
    pub totals: Totals,
    pub columns: Arc<Columns>,
    pub rows: Vec<Ranked>,
}

impl Grouped {
    /// If a column is a key that takes a type: which key, and how its texts are read.
    fn typed_key(&self, column: usize) -> Option<(usize, &Reading)> {
        let GroupValue::Key(key, _) = self.columns.outline.columns[column] else { return None };
        Some((key, self.columns.keys[key].typed()?))
    }
}

impl ResultRows for Grouped {
    fn names(&self) -> &Names {
        &self.columns.outline.names
    }

    fn count(&self) -> usize {
        self.rows.len()
    }

    fn kind(&self, column: usize) -> Kind {
        match self.typed_key(column) {
            Some((_, reading)) => reading.kind,
            None => self.columns.outline.columns[column].kind(),
        }
    }

    fn value(&self, row: usize, column: usize) -> Value<'_> {
        let Some((key, reading)) = self.typed_key(column) else { return self.spelled(row, column) };
        let text = self.totals.key(self.rows[row].group, key);
        text.map_or(Value::Missing, |text| keys::typed_value(reading, text))
    }

    fn spelled(&self, row: usize, column: usize) -> Value<'_> {
        self.totals.value(self.rows[row].group, self.columns.outline.columns[column])
    }

    /// One walk along the key finds all its cells, if the columns have them in order.
    fn quick_texts<'a>(&'a self, row: usize, texts: &mut [Option<&'a [u8]>]) {
        let mut cells = self.totals.keys(self.rows[row].group);
        let mut next = 0;
        for (text, column) in texts.iter_mut().zip(&self.columns.outline.columns) {
            if let GroupValue::Key(key, Kind::Text) = *column
                && key >= next
            {
                *text = cells.nth(key - next).flatten();
                next = key + 1;
            }
        }
    }

    /// Rounding could make one of two keys.
    fn is_computed(&self, column: usize) -> bool {
        self.typed_key(column).is_none_or(|(_, reading)| reading.kind != Kind::Float)
    }

    fn keeps_digits(&self, column: usize) -> bool {
        let outline = &self.columns.outline;
        keeps_digits(&self.totals, outline, outline.columns[column])
    }

    fn rounding(&self, column: usize) -> Rounding {
        self.columns.roundings[column]
    }

    fn zone(&self, column: usize) -> Option<&Zone> {
        self.columns.outline.zones[column].as_ref()
    }

    fn prefetch(&self, row: usize) {
        order::prefetch_after(&self.totals, &self.rows, row);
    }
}
