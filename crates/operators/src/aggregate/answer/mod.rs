//! A finished group-by. It holds the groups and their order, and `values` works out a
//! cell only when it is asked for, so that printing is parallel and needs no second copy.

mod keys;
mod lookalikes;
mod moments;
mod order;
mod values;

use column::{Kind, Names, Result, Value};
use exec::Report;
use expr::Catalog;
use expr::layout::PUSH_INPUT;
use formats::input::{Reading, Source};
use formats::output::Rows;
use rayon::ThreadPool;

pub use moments::deviation_of;
pub use values::Totals;

use crate::Answer;
use crate::aggregate::plan::{Function, GroupValue, Outline};
use keys::KeyColumn;
use order::Ranked;

struct Grouped {
    totals: Totals,
    outline: Outline,
    keys: Vec<KeyColumn>,
    rows: Vec<Ranked>,
}

/// What all groups have in each key.
pub struct Keys(Vec<KeyColumn>);

impl Keys {
    /// It runs on the threads of the current pool.
    pub fn new(totals: &Totals, outline: &Outline, source: &Source) -> Self {
        Self(
            (0..outline.keys.len())
                .map(|key| KeyColumn::new(totals, outline, key, source))
                .collect(),
        )
    }

    /// The columns that spell one value in several ways where that must be one group, with their types.
    pub fn split_columns(&self, outline: &Outline, source: &Source) -> Vec<(String, Kind)> {
        let mut split = Vec::new();
        for (key, column) in self.0.iter().zip(&outline.key_columns) {
            if let (true, Some(reading), Some(column)) = (key.is_split, &key.reading, column) {
                split.push((source.names().all()[*column].clone(), reading.kind));
            }
        }
        split
    }
}

impl Answer {
    pub(crate) fn of_groups(
        totals: Totals,
        outline: Outline,
        Keys(keys): Keys,
        pool: ThreadPool,
        mut report: Report,
    ) -> Result<Self> {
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

    /// In SQL, a value that comes from the input's must still equal that, and differ from the others.
    fn keeps_digits_of(&self, value: GroupValue) -> bool {
        let Totals { plan, wide, .. } = &self.totals;
        match value {
            GroupValue::Key(..) => self.outline.is_by_value,
            GroupValue::Aggregate(Function::Min | Function::Max, ..)
                if self.outline.is_intermediate =>
            {
                true
            }
            GroupValue::Aggregate(_, measure, _) => {
                self.outline.is_by_value && wide[plan.measures[measure].x as usize]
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

    fn keeps_digits(&self, column: usize) -> bool {
        self.keeps_digits_of(self.outline.columns[column])
    }

    fn prefetch(&self, row: usize) {
        order::prefetch_after(&self.totals, &self.rows, row);
    }
}
