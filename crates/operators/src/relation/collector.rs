//! Gathers batches into a relation. It works on the threads of the current pool.

use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_schema::{FieldRef, Fields};
use arrow_select::take::take_record_batch;
use column::Result;
use exec::Memory;
use rayon::prelude::*;

use super::spiller::Spiller;
use super::stored::{ROW_BYTES, Relation};
use crate::table::carriage::{Contents, plain_type};
use crate::table::{Column, Table, check_rows, compacted, concatenate, of_arrow, size_of};

/// Picks the rows of a table that may still be wanted once more have come.
#[derive(Clone, Copy)]
pub struct Thin<'a> {
    /// The names of the columns that it looks at.
    pub columns: &'a [&'a str],
    /// Gives those rows.
    pub pick: &'a (dyn Fn(&Table) -> Result<Vec<u32>> + Sync),
}

pub struct Collector<'a> {
    fields: Fields,
    /// For each column, whether a file states its type.
    is_stated: Vec<bool>,
    memory: &'a Memory,
    /// The rows that are in memory, their count and their size.
    batches: Vec<RecordBatch>,
    rows: usize,
    bytes: usize,
    /// What thins those out, and how many it waits for.
    thinning: Option<(Thin<'a>, usize)>,
    /// The rows before those, and what each of their columns holds.
    saved: Option<(Spiller, Vec<Contents>)>,
}

impl<'a> Collector<'a> {
    pub fn new(fields: Fields, is_stated: Vec<bool>, memory: &'a Memory) -> Self {
        Self {
            fields,
            is_stated,
            memory,
            batches: Vec::new(),
            rows: 0,
            bytes: 0,
            thinning: None,
            saved: None,
        }
    }

    /// Has it keep only the rows that `thin` picks, each time that it holds `most_rows`.
    pub fn thin_by(&mut self, thin: Thin<'a>, most_rows: usize) {
        self.thinning = Some((thin, most_rows));
    }

    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        self.hold(batch);
        check_rows(self.rows)?;
        let mut most_bytes = self.memory.share();
        if let Some((thin, most_rows)) = self.thinning
            && (self.rows >= most_rows || self.bytes > most_bytes)
        {
            let mut kept = (thin.pick)(&self.table(&|name| thin.columns.contains(&name))?)?;
            if kept.len() < self.rows {
                kept.par_sort_unstable();
                self.keep(&kept)?;
            }
            // Each row that stays is looked at again, so the waves must grow much faster than those.
            self.thinning = Some((thin, most_rows.max(8 * self.rows)));
            most_bytes /= 2;
        }
        if self.bytes > most_bytes { self.save() } else { Ok(()) }
    }

    fn hold(&mut self, batch: RecordBatch) {
        self.rows += batch.num_rows();
        self.bytes +=
            batch.num_rows() * ROW_BYTES + batch.columns().iter().map(size_of).sum::<usize>();
        self.batches.push(batch);
    }

    fn take_batches(&mut self) -> Vec<RecordBatch> {
        self.rows = 0;
        self.bytes = 0;
        std::mem::take(&mut self.batches)
    }

    /// Keeps only these rows, which are in order.
    fn keep(&mut self, mut rows: &[u32]) -> Result<()> {
        let mut start = 0;
        let mut shares = Vec::new();
        for batch in self.take_batches() {
            let end = start + batch.num_rows() as u32;
            let own;
            (own, rows) = rows.split_at(rows.partition_point(|&row| row < end));
            shares.push((batch, start, own));
            start = end;
        }
        let kept_of = |(batch, start, own): (RecordBatch, u32, &[u32])| {
            let places = UInt32Array::from_iter_values(own.iter().map(|row| row - start));
            let kept = take_record_batch(&batch, &places)?;
            let columns = kept.columns().iter().cloned().map(compacted).collect();
            RecordBatch::try_new(kept.schema(), columns)
        };
        let kept = shares.into_par_iter().filter(|(.., own)| !own.is_empty()).map(kept_of);
        for batch in Vec::from_par_iter(kept) {
            self.hold(batch.map_err(of_arrow)?);
        }
        Ok(())
    }

    /// What `make` gives for each column that is `wanted`, from its place, its field and its parts in memory.
    fn each_column<T: Send>(
        &self,
        wanted: &(dyn Fn(&str) -> bool + Sync),
        make: impl Fn(usize, &FieldRef, &[ArrayRef]) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let column = |(at, field)| {
            let parts = Vec::from_iter(self.batches.iter().map(|batch| batch.column(at).clone()));
            make(at, field, &parts)
        };
        let fields = self.fields.par_iter().enumerate();
        fields.filter(|(_, field)| wanted(field.name())).map(column).collect()
    }

    /// The rows that are in memory, with the columns that are `wanted`.
    fn table(&self, wanted: &(dyn Fn(&str) -> bool + Sync)) -> Result<Table> {
        let columns = self.each_column(wanted, |at, field, parts| {
            Column::of_parts(field, parts, self.is_stated[at])
        })?;
        Ok(Table { rows: self.rows, columns })
    }

    fn save(&mut self) -> Result<()> {
        let plain = self.each_column(&|_| true, |at, field, parts| {
            let values = concatenate(parts, &plain_type(field))?;
            Ok((Contents::of(&values, self.is_stated[at]), Column::new(field.name(), values)))
        })?;
        let (contents, columns): (Vec<_>, _) = plain.into_iter().unzip();
        let table = Table { rows: self.rows, columns };
        self.take_batches();

        let start = || (Spiller::new(&self.fields, self.memory), contents.clone());
        let (spiller, all_contents) = self.saved.get_or_insert_with(start);
        for (all, own) in all_contents.iter_mut().zip(contents) {
            *all = all.merge(own);
        }
        spiller.push(&table)
    }

    pub fn finish(mut self) -> Result<Relation> {
        if self.saved.is_some() {
            self.save()?;
        }
        let Some((mut spiller, contents)) = self.saved.take() else {
            return Ok(self.table(&|_| true)?.into());
        };
        for (at, field) in spiller.fields.iter_mut().enumerate() {
            *field = contents[at].field(field, self.is_stated[at]).into();
        }
        Ok(spiller.finish())
    }
}
