//! Gathers the batches of a plan into a table.

use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_select::take::take_record_batch;
use column::Result;
use rayon::prelude::*;

use super::{Column, Table, check_rows, of_arrow};

/// Picks the rows of a table that may still be wanted once more have come.
pub type Thin<'a> = &'a (dyn Fn(&Table) -> Result<Vec<u32>> + Sync);

pub struct Collector<'a> {
    /// The first has no rows.
    batches: Vec<RecordBatch>,
    rows: usize,
    is_stated: &'a (dyn Fn(&str) -> bool + Sync),
    thin: Option<Thin<'a>>,
    /// How many rows it holds before it thins them out.
    most_rows: usize,
}

impl<'a> Collector<'a> {
    pub fn new(
        is_stated: &'a (dyn Fn(&str) -> bool + Sync),
        thin: Option<Thin<'a>>,
        most_rows: usize,
    ) -> Self {
        Self { batches: Vec::new(), rows: 0, is_stated, thin, most_rows }
    }

    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        self.rows += batch.num_rows();
        self.batches.push(batch);
        check_rows(self.rows)?;
        if let Some(thin) = self.thin
            && self.rows >= self.most_rows
        {
            let mut kept = thin(&self.table()?)?;
            kept.par_sort_unstable();
            self.keep(&kept)?;
            // Each row that stays is looked at again, so the waves must grow much faster than those.
            self.most_rows = self.most_rows.max(8 * self.rows);
        }
        Ok(())
    }

    /// Keeps only these rows, which are in order.
    fn keep(&mut self, mut rows: &[u32]) -> Result<()> {
        self.rows = rows.len();
        let mut start = 0;
        for batch in self.batches.split_off(1) {
            let end = start + batch.num_rows() as u32;
            let own;
            (own, rows) = rows.split_at(rows.partition_point(|&row| row < end));
            if !own.is_empty() {
                let places = UInt32Array::from_iter_values(own.iter().map(|row| row - start));
                self.batches.push(take_record_batch(&batch, &places).map_err(of_arrow)?);
            }
            start = end;
        }
        Ok(())
    }

    /// All its rows. That runs on the threads of the current pool.
    pub fn table(&self) -> Result<Table> {
        let column = |(at, field): (usize, &arrow_schema::FieldRef)| {
            let parts: Vec<ArrayRef> =
                self.batches[1..].iter().map(|batch| batch.column(at).clone()).collect();
            Column::of_parts(field, &parts, (self.is_stated)(field.name()))
        };
        let fields = self.batches[0].schema_ref().fields();
        let columns = fields.par_iter().enumerate().map(column).collect::<Result<_>>()?;
        Ok(Table { rows: self.rows, columns })
    }
}
