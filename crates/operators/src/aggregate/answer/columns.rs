//! What all rows of a group-by's answer have in common.

use column::{Kind, Result};
use exec::Memory;
use expr::Catalog;
use formats::input::Source;
use formats::output::Rounding;

use super::all::AllGroups;
use super::digits;
use super::keys::KeyColumn;
use crate::aggregate::plan::Outline;

/// The columns of the answer, and what all groups have in each key.
pub struct Columns {
    pub outline: Outline,
    pub keys: Vec<KeyColumn>,
    /// For each column, its [`digits::rounding`].
    pub roundings: Vec<Rounding>,
    /// The memory that a sort may take besides the groups and their list.
    pub spare_bytes: usize,
}

impl Columns {
    /// It runs on the threads of the current pool.
    pub fn new(
        all: &AllGroups,
        outline: Outline,
        source: &Source,
        memory: &Memory,
    ) -> Result<Self> {
        let keys = KeyColumn::of_all(all, &outline, source, memory)?;
        let rounding = |&value| digits::rounding(all, &outline, source, value);
        let roundings = outline.columns.iter().map(rounding).collect::<Result<_>>()?;
        Ok(Self { outline, keys, roundings, spare_bytes: memory.share() / 4 })
    }

    /// The columns that spell one value in several ways where that must be one group, with their types.
    pub fn split_columns(&self, source: &Source) -> Vec<(String, Kind)> {
        let mut split = Vec::new();
        for (key, column) in self.keys.iter().zip(&self.outline.key_columns) {
            if let (true, Some(reading), Some(column)) = (key.is_split, &key.reading, column) {
                split.push((source.names().all()[*column].clone(), reading.kind));
            }
        }
        split
    }
}
