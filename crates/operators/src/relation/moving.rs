//! Moves a relation's columns to the GPU and back. It works on the threads of the current pool.

use arrow_schema::{DataType, Field, FieldRef};
use exec::Memory;
use resident::{Column, Gpu, Result, RowNumbers, decline};

use super::stored::{Relation, StoredColumn, Values};

impl Relation {
    /// So many rows of columns that lie on a GPU, each in its field's type.
    pub fn of_resident(rows: usize, columns: impl IntoIterator<Item = (FieldRef, Column)>) -> Self {
        let stored =
            |(field, column)| StoredColumn { field, values: Values::Resident(column), first: 0 };
        Self { rows, columns: columns.into_iter().map(stored).collect() }
    }

    /// One column with the numbers of some rows.
    pub(crate) fn of_rows(gpu: &Gpu, name: &str, rows: &RowNumbers) -> Self {
        let field = Field::new(name, DataType::Int64, true).into();
        Self::of_resident(rows.count(), [(field, Column::of_rows(gpu, rows))])
    }

    /// Whether some of its columns lie on a GPU.
    pub fn is_resident(&self) -> bool {
        self.columns.iter().any(|column| matches!(column.values, Values::Resident(_)))
    }

    /// The column of this name on a GPU, to which it is sent unless it lies there.
    pub(crate) fn column_on(&self, gpu: &Gpu, name: &str) -> Result<Column> {
        Ok(self.only(|own| own == name).columns_on(gpu)?.remove(0))
    }

    /// The same for all.
    pub(crate) fn columns_on(&self, gpu: &Gpu) -> Result<Vec<Column>> {
        if self.rows > resident::MOST_ROWS {
            return decline("so many rows");
        }
        let on_gpu = |StoredColumn { field, values, first }: &StoredColumn| {
            let rows = *first..first + self.rows;
            match values {
                Values::Resident(column) if column.gpu().device().is_same(gpu.device()) => {
                    column.slice(rows)
                }
                Values::Resident(_) => decline("a table on another GPU"),
                Values::Held(array) => Column::upload(gpu, field, &array.slice(*first, self.rows)),
                Values::Numbers => Ok(Column::of_rows(gpu, &RowNumbers::of_range(gpu, rows)?)),
                Values::Saved(_) => decline("a table in temporary files"),
            }
        };
        self.columns.iter().map(on_gpu).collect()
    }

    /// The same with all its columns on a GPU.
    pub(crate) fn moved_to(&self, gpu: &Gpu) -> Result<Self> {
        Ok(Self::of_resident(self.rows, self.fields().cloned().zip(self.columns_on(gpu)?)))
    }

    /// These of its rows, on a GPU.
    pub(crate) fn take_on(&self, gpu: &Gpu, rows: &RowNumbers) -> Result<Self> {
        let columns = Column::take_all(gpu, &self.columns_on(gpu)?, rows)?;
        Ok(Self::of_resident(rows.count(), self.fields().cloned().zip(columns)))
    }

    /// The same in memory, or in temporary files if it does not fit.
    pub(crate) fn to_host(&self, memory: &Memory) -> column::Result<Self> {
        match self.fits(memory.share()) {
            true => Ok(self.load(0..self.rows)?.into()),
            false => self.saved(memory),
        }
    }
}
