//! The rows of a table that an index lists or that probe one, and the pairs that they make.

use rayon::prelude::*;

use crate::keys::Key;
use crate::parallel::{concatenate, rows_where};
use crate::table::gather;

/// Some rows of a table. A row's *place* is its number among them.
pub enum RowSelection {
    /// All of so many.
    All(usize),
    Listed(Vec<u32>),
}

impl RowSelection {
    /// Those of so many rows that have a value for each key.
    pub fn with_values(keys: &[&Key], rows: usize) -> Self {
        if !keys.iter().any(|key| key.has_nulls()) {
            return Self::All(rows);
        }
        Self::Listed(rows_where(rows, |row| !keys.iter().any(|key| key.is_null(row))))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::All(rows) => *rows,
            Self::Listed(rows) => rows.len(),
        }
    }

    #[inline(always)]
    pub fn at(&self, place: usize) -> u32 {
        match self {
            Self::All(_) => place as u32,
            Self::Listed(rows) => rows[place],
        }
    }

    /// The rows at these places.
    pub fn at_all(&self, mut places: Vec<u32>) -> Vec<u32> {
        if let Self::Listed(rows) = self {
            places.par_iter_mut().for_each(|place| *place = rows[*place as usize]);
        }
        places
    }
}

/// Rows of two sides, which go together in order.
#[derive(Default)]
pub struct Pairs {
    pub left: Vec<u32>,
    pub right: Vec<u32>,
}

impl Pairs {
    pub fn concatenate(mut parts: Vec<Self>) -> Self {
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let (left, right): (Vec<_>, Vec<_>) =
            parts.into_iter().map(|part| (part.left, part.right)).unzip();
        Self { left: concatenate(&left), right: concatenate(&right) }
    }

    pub fn mirrored(self) -> Self {
        Self { left: self.right, right: self.left }
    }

    /// Those at these places.
    pub fn select(&self, places: &[u32]) -> Self {
        Self { left: gather(&self.left, places), right: gather(&self.right, places) }
    }
}
