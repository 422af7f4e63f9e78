//! Makes a relation in temporary files, from tables that have its columns.

use arrow_schema::FieldRef;
use column::Result;
use exec::Memory;
use rayon::prelude::*;

use super::parts::Parts;
use super::stored::Relation;
use crate::table::{Table, check_rows};

pub struct Spiller {
    /// How many rows it has so far.
    pub rows: usize,
    /// Those of the relation. The doubles that it is given may become carried decimals by these.
    pub fields: Vec<FieldRef>,
    columns: Vec<Parts>,
    memory: Memory,
}

impl Spiller {
    pub fn new<'a>(fields: impl IntoIterator<Item = &'a FieldRef>, memory: &Memory) -> Self {
        let fields = Vec::from_iter(fields.into_iter().cloned());
        let columns = fields.iter().map(|_| Parts::default()).collect();
        Self { rows: 0, fields, columns, memory: memory.clone() }
    }

    /// Adds rows, on the threads of the current pool.
    pub fn push(&mut self, table: &Table) -> Result<()> {
        self.rows += table.rows;
        check_rows(self.rows)?;
        let columns = self.columns.par_iter_mut().zip_eq(&table.columns);
        columns.try_for_each(|(parts, column)| parts.push(&column.values, &self.memory))
    }

    pub fn finish(self) -> Relation {
        Relation::of_parts(self.rows, self.fields.into_iter().zip(self.columns))
    }
}

impl Relation {
    /// The same rows in temporary files.
    pub fn saved(&self, memory: &Memory) -> Result<Self> {
        if self.is_saved() {
            return Ok(self.clone());
        }
        let mut spiller = Spiller::new(self.fields(), memory);
        for wave in self.waves(memory.share()) {
            spiller.push(&self.load(wave)?)?;
        }
        Ok(spiller.finish())
    }
}
