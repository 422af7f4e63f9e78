//! Rows that may be too many for the memory.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, Int64Array, NullArray, RecordBatch, RecordBatchOptions, new_empty_array,
};
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use column::Result;
use exec::Memory;
use formats::input::{Origin, Stored};
use rayon::prelude::*;

use super::parts::{PART_ROWS, Part, Parts};
use crate::table::carriage::{carry_part, is_untyped, typed_field};
use crate::table::{Column, Table, compacted, concatenate, of_arrow, size_of};

/// What an operator needs for each row besides its values: its place in an order, or in an index.
pub(super) const ROW_BYTES: usize = 24;
/// So many rows fit any budget, so that dividing rows comes to an end.
const LEAST_ROWS: usize = 2;
const HEAD_ROWS: usize = 2000;

/// Columns of one length, whose names differ. Each is in memory, in temporary files or on a GPU.
#[derive(Clone, Default)]
pub struct Relation {
    /// That length.
    pub rows: usize,
    pub(super) columns: Vec<StoredColumn>,
}

#[derive(Clone)]
pub(super) struct StoredColumn {
    pub field: FieldRef,
    pub values: Values,
    /// Which of those is in the relation's first row.
    pub first: usize,
}

#[derive(Clone)]
pub(super) enum Values {
    Held(ArrayRef),
    Saved(Arc<Parts>),
    Resident(resident::Column),
    /// 0, 1, 2 and so on.
    Numbers,
}

impl From<Table> for Relation {
    fn from(table: Table) -> Self {
        let held = |Column { field, values }| StoredColumn {
            field,
            values: Values::Held(values),
            first: 0,
        };
        Self { rows: table.rows, columns: table.columns.into_iter().map(held).collect() }
    }
}

impl StoredColumn {
    fn bytes(&self, rows: usize) -> usize {
        match &self.values {
            Values::Held(values) => size_of(&values.slice(self.first, rows)),
            Values::Saved(parts) => rows * parts.bytes.div_ceil(parts.rows.max(1)),
            Values::Resident(column) => rows * column.host_bytes_per_row(),
            Values::Numbers => rows * 8,
        }
    }

    /// Its values in these rows. `load_parts` gives those of the parts that it is shown, end to end.
    fn load(
        &self,
        rows: &Range<usize>,
        load_parts: impl FnOnce(
            &[Part],
            &(dyn Fn(&Part) -> Result<ArrayRef> + Sync),
        ) -> Result<ArrayRef>,
    ) -> Result<ArrayRef> {
        let rows = self.first + rows.start..self.first + rows.end;
        match &self.values {
            _ if rows.is_empty() => Ok(new_empty_array(self.field.data_type())),
            Values::Held(values) => Ok(values.slice(rows.start, rows.len())),
            Values::Resident(column) => Ok(column.download(rows)?),
            Values::Numbers => {
                Ok(Arc::new(Int64Array::from_iter_values(rows.map(|row| row as i64))))
            }
            Values::Saved(parts) => {
                let load = |part: &Part| Ok(carry_part(part.load(&rows)?, &self.field));
                load_parts(parts.within(&rows), &load)
            }
        }
    }
}

impl Relation {
    pub(super) fn of_parts(rows: usize, columns: impl Iterator<Item = (FieldRef, Parts)>) -> Self {
        let saved = |(field, parts)| StoredColumn {
            field,
            values: Values::Saved(Arc::new(parts)),
            first: 0,
        };
        Self { rows, columns: columns.map(saved).collect() }
    }

    /// The names and types of its columns.
    pub fn fields(&self) -> impl Iterator<Item = &FieldRef> {
        self.columns.iter().map(|column| &column.field)
    }

    /// Its columns with no rows.
    pub fn header(&self) -> Table {
        let empty = |field: &FieldRef| Column {
            field: field.clone(),
            values: new_empty_array(field.data_type()),
        };
        Table { rows: 0, columns: self.fields().map(empty).collect() }
    }

    /// Whether none of its values is in memory.
    pub(super) fn is_saved(&self) -> bool {
        !self
            .columns
            .iter()
            .any(|column| matches!(column.values, Values::Held(_) | Values::Resident(_)))
    }

    /// Whether a column has any value that is not missing.
    pub(super) fn has_values(&self, column: usize) -> Result<bool> {
        let StoredColumn { values, first, .. } = &self.columns[column];
        Ok(match values {
            Values::Resident(own) if own.may_be_missing() => {
                own.download(*first..first + self.rows)?.logical_null_count() < self.rows
            }
            Values::Held(values) => {
                values.slice(*first, self.rows).logical_null_count() < self.rows
            }
            Values::Saved(parts) => parts.has_values && self.rows > 0,
            Values::Resident(_) | Values::Numbers => self.rows > 0,
        })
    }

    /// The same with only the columns whose names are `wanted`.
    #[must_use]
    pub fn only(&self, wanted: impl Fn(&str) -> bool) -> Self {
        let columns = self.columns.iter().filter(|column| wanted(column.field.name()));
        Self { rows: self.rows, columns: columns.cloned().collect() }
    }

    /// Trusts the types of those of its columns without values for which `had_values` says that they
    /// were filtered out.
    pub fn trust_types(&mut self, mut had_values: impl FnMut(&str) -> Result<bool>) -> Result<()> {
        for StoredColumn { field, .. } in &mut self.columns {
            if is_untyped(field) && had_values(field.name())? {
                *field = typed_field(field).into();
            }
        }
        Ok(())
    }

    /// Its columns of these names, each under a new one.
    #[must_use]
    pub fn renamed<'a>(&self, names: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let by_name: HashMap<&str, _> =
            self.columns.iter().map(|own| (own.field.name().as_str(), own)).collect();
        let rename = |(old, new): (&str, &str)| {
            let own = by_name[old];
            StoredColumn { field: Field::clone(&own.field).with_name(new).into(), ..own.clone() }
        };
        Self { rows: self.rows, columns: names.into_iter().map(rename).collect() }
    }

    /// The same with the columns of another that has as many rows.
    #[must_use]
    pub fn beside(mut self, other: Self) -> Self {
        self.columns.extend(other.columns);
        self
    }

    /// The same with a column of the rows' numbers.
    #[must_use]
    pub(crate) fn numbered(mut self, name: &str) -> Self {
        let field = Field::new(name, DataType::Int64, true).into();
        self.columns.push(StoredColumn { field, values: Values::Numbers, first: 0 });
        self
    }

    /// At most `limit` of its rows, after the first `offset`.
    #[must_use]
    pub fn slice(mut self, offset: usize, limit: usize) -> Self {
        let offset = offset.min(self.rows);
        self.rows = limit.min(self.rows - offset);
        self.columns.iter_mut().for_each(|column| column.first += offset);
        self
    }

    /// About how much memory it takes as the input of an operator.
    pub fn bytes(&self) -> usize {
        let values: usize = self.columns.iter().map(|column| column.bytes(self.rows)).sum();
        values + self.rows * ROW_BYTES
    }

    /// Whether it takes at most so many bytes, or cannot be divided.
    pub fn fits(&self, bytes: usize) -> bool {
        self.rows <= LEAST_ROWS || self.bytes() <= bytes
    }

    /// All its rows, in at least one stretch. Each takes about so many bytes, at most.
    pub fn waves(&self, bytes: usize) -> Vec<Range<usize>> {
        let count = self.bytes().div_ceil(bytes.max(1)).max(1);
        let size = self.rows.div_ceil(count).max(LEAST_ROWS);
        (0..self.rows.max(1))
            .step_by(size)
            .map(|start| start..self.rows.min(start + size))
            .collect()
    }

    /// Brings some of its rows into memory, on the threads of the current pool.
    pub fn load(&self, rows: Range<usize>) -> Result<Table> {
        let load = |column: &StoredColumn| {
            let values = column.load(&rows, |parts, load| {
                let arrays: Vec<ArrayRef> = parts.par_iter().map(load).collect::<Result<_>>()?;
                concatenate(&arrays, arrays[0].data_type())
            })?;
            Ok(Column { field: column.field.clone(), values })
        };
        Ok(Table {
            rows: rows.len(),
            columns: self.columns.par_iter().map(load).collect::<Result<_>>()?,
        })
    }

    /// All its rows, for `what` cannot do without any. It fails if they exceed the budget.
    pub fn load_whole(&self, what: &str, memory: &Memory) -> Result<Table> {
        memory.check(what, self.bytes())?;
        self.load(0..self.rows)
    }

    /// At most so many of its rows, which are those that [`spread`] gives.
    pub(crate) fn sample(&self, most: usize, memory: &Memory) -> Result<Table> {
        let chosen = spread(self.rows, most);
        let mut parts = vec![Vec::new(); self.columns.len()];
        for wave in self.waves(memory.share()) {
            let own = chosen.iter().filter(|&&row| wave.contains(&(row as usize)));
            let own = Vec::from_iter(own.map(|row| row - wave.start as u32));
            for (parts, column) in parts.iter_mut().zip(self.load(wave)?.take(&own)?.columns) {
                parts.push(compacted(column.values));
            }
        }
        let column = |(field, parts): (&FieldRef, Vec<ArrayRef>)| {
            Ok(Column { field: field.clone(), values: concatenate(&parts, field.data_type())? })
        };
        Ok(Table {
            rows: chosen.len(),
            columns: self.fields().zip(parts).map(column).collect::<Result<_>>()?,
        })
    }

    /// It as the input of a plan, which messages call `name`.
    pub fn origin(&self, name: &str) -> Origin {
        let mut all = self.clone();
        // An input without columns has no rows.
        if all.columns.is_empty() {
            let filler = Column::new("#", Arc::new(NullArray::new(self.rows)));
            all = Table { rows: self.rows, columns: vec![filler] }.into();
        }
        Origin::Stored(name.into(), Arc::new(all))
    }
}

/// The numbers of at most `most` of so many rows, in order.
pub(crate) fn spread(rows: usize, most: usize) -> Vec<u32> {
    if rows <= most {
        return (0..rows as u32).collect();
    }
    let mut random = fastrand::Rng::with_seed(rows as u64);
    let start = |at: usize| at * rows / most;
    (0..most).map(|at| random.usize(start(at)..start(at + 1)) as u32).collect()
}

impl Stored for Relation {
    fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(Vec::from_iter(self.fields().cloned())))
    }

    fn size(&self) -> usize {
        self.bytes()
    }

    fn stretches(&self, columns: &[usize]) -> Vec<Range<usize>> {
        // A part is read whole, so the stretches follow those of a column that has any.
        for &StoredColumn { ref values, first, .. } in columns.iter().map(|&at| &self.columns[at]) {
            if let Values::Saved(parts) = values {
                let all = first..first + self.rows;
                let own = |part: &Part| {
                    part.rows.start.max(first) - first..part.rows.end.min(all.end) - first
                };
                return parts
                    .within(&all)
                    .iter()
                    .map(own)
                    .filter(|rows| !rows.is_empty())
                    .collect();
            }
        }
        let size = 2 * PART_ROWS;
        // A look at the first rows takes the whole first stretch, which a GPU would have to send.
        let head = if self.is_resident() { HEAD_ROWS.min(self.rows) } else { 0 };
        let later = (head..self.rows).step_by(size).map(|start| start..self.rows.min(start + size));
        std::iter::once(0..head).filter(|rows| !rows.is_empty()).chain(later).collect()
    }

    fn resident_rows(&self) -> Option<usize> {
        self.is_resident().then_some(self.rows)
    }

    fn resident_column(&self, column: usize) -> Option<resident::Column> {
        let StoredColumn { values: Values::Resident(own), first, .. } = &self.columns[column]
        else {
            return None;
        };
        own.slice(*first..first + self.rows).ok()
    }

    fn load_batch(&self, rows: Range<usize>, columns: &[usize]) -> Result<RecordBatch> {
        let chosen = || columns.iter().map(|&at| &self.columns[at]);
        let schema = Schema::new(Vec::from_iter(chosen().map(|column| column.field.clone())));
        let arrays = chosen().map(|column| {
            column.load(&rows, |parts, load| {
                // The thread of a plan has no pool to help it.
                let arrays: Vec<ArrayRef> = parts.iter().map(load).collect::<Result<_>>()?;
                arrow_select::concat::concat(&Vec::from_iter(arrays.iter().map(AsRef::as_ref)))
                    .map_err(of_arrow)
            })
        });
        let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
        RecordBatch::try_new_with_options(schema.into(), arrays.collect::<Result<_>>()?, &options)
            .map_err(of_arrow)
    }
}
