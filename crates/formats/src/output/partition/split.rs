//! Splits a group of rows by the values of its keys.

use std::collections::HashMap;
use std::io;

use arrow_array::{Array, ArrayRef};
use arrow_schema::{Schema, SchemaRef};
use column::cell_text::CellText;
use foldhash::fast::RandomState;
use rayon::prelude::*;

use super::names::push_folder;
use crate::output::Batch;
use crate::output::arrays::Canonical;
use crate::output::arrow_file::of_arrow;

pub struct Splitter {
    schema: SchemaRef,
    keys: Vec<usize>,
    /// The other columns, which the files have.
    others: Vec<usize>,
    pub stored: SchemaRef,
}

/// The rows that go to one folder.
struct Part {
    path: String,
    rows: Vec<Option<usize>>,
}

impl Splitter {
    pub fn new(schema: SchemaRef, keys: Vec<usize>) -> Self {
        let others = Vec::from_iter((0..schema.fields().len()).filter(|at| !keys.contains(at)));
        let fields = Vec::from_iter(others.iter().map(|&at| schema.fields()[at].clone()));
        let stored = Schema::new_with_metadata(fields, schema.metadata().clone()).into();
        Self { schema, keys, others, stored }
    }

    /// Gives each folder's path and its rows, in the order in which the folders first come. The
    /// rows are copies, so a few that wait long do not keep the whole group in memory.
    pub fn split(&self, group: &[Batch]) -> io::Result<Vec<(String, Batch)>> {
        let mut columns = Vec::new();
        for (at, field) in self.schema.fields().iter().enumerate() {
            let arrays = Vec::from_iter(group.iter().map(|batch| batch.columns[at].as_ref()));
            columns.push(Canonical::new(field).concatenate(&arrays).map_err(of_arrow)?);
        }
        let copy = |part: Part| {
            let mut arrays = Vec::new();
            for &at in &self.others {
                let array = Canonical::new(self.schema.field(at)).pick(&columns[at], &part.rows);
                arrays.push(array.map_err(of_arrow)?);
            }
            Ok((part.path, Batch::new(&self.stored, part.rows.len(), arrays)))
        };
        self.parts(&columns).into_par_iter().map(copy).collect()
    }

    fn parts(&self, columns: &[ArrayRef]) -> Vec<Part> {
        let cells_of =
            |&at: &usize| CellText::of_checked(&columns[at], Some(self.schema.field(at)));
        let keys = Vec::from_iter(self.keys.iter().map(cells_of));
        let mut parts = Vec::new();
        let mut places = HashMap::<Vec<u8>, usize, RandomState>::default();
        let mut identity = Vec::new();
        for row in 0..columns[0].len() {
            identity.clear();
            for cells in &keys {
                cells.write_bytes(row, &mut identity);
                // UTF-8 has neither of these bytes.
                identity.push(if cells.is_null(row) { 0xFE } else { 0xFF });
            }
            let place = match places.get(&identity) {
                Some(&place) => place,
                None => {
                    places.insert(identity.clone(), parts.len());
                    parts.push(Part { path: self.path_of(&keys, row), rows: Vec::new() });
                    parts.len() - 1
                }
            };
            parts[place].rows.push(Some(row));
        }
        parts
    }

    fn path_of(&self, keys: &[CellText<'_>], row: usize) -> String {
        let mut path = String::new();
        for (&at, cells) in self.keys.iter().zip(keys) {
            let mut text = Vec::new();
            cells.write_bytes(row, &mut text);
            let text = String::from_utf8_lossy(&text);
            let value = if cells.is_null(row) { None } else { Some(&*text) };
            push_folder(self.schema.field(at).name(), value, &mut path);
        }
        path
    }
}
