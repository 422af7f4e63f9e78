//! Groups in memory as the rows of a result. A cell is worked out only when it is asked for, so that
//! printing is parallel and needs no second copy.

use std::sync::Arc;

use column::time::Zone;
use column::{Kind, Names, Value};
use expr::layout::PUSH_INPUT;
use formats::input::Reading;
use formats::output::ResultRows;

use super::columns::Columns;
use super::keys;
use super::order::{self, Ranked};
use super::values::Totals;
use crate::aggregate::plan::{Function, GroupValue};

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

    /// In SQL, a value that comes from the input's must still equal that, and differ from the others.
    /// Nor is a sum rounded on its way to another operator.
    fn keeps_digits_of(&self, value: GroupValue) -> bool {
        let Totals { plan, wide, .. } = &self.totals;
        match value {
            GroupValue::Key(..) => self.columns.outline.is_by_value,
            GroupValue::Aggregate(Function::Min | Function::Max | Function::Sum, ..)
                if self.columns.outline.is_intermediate =>
            {
                true
            }
            GroupValue::Aggregate(_, measure, _) => {
                self.columns.outline.is_by_value && wide[plan.measures[measure].x as usize]
            }
            GroupValue::Computed(typed) => {
                let steps = plan.group_programs.program(typed.program).iter();
                let mut inputs = steps.filter(|step| step.operation == PUSH_INPUT);
                inputs.any(|input| self.keeps_digits_of(plan.inputs[input.slot as usize]))
            }
            _ => false,
        }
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
        self.keeps_digits_of(self.columns.outline.columns[column])
    }

    fn zone(&self, column: usize) -> Option<&Zone> {
        self.columns.outline.zones[column].as_ref()
    }

    fn prefetch(&self, row: usize) {
        order::prefetch_after(&self.totals, &self.rows, row);
    }
}
