//! Chosen rows of an array, with dictionaries, runs and nulls resolved.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use column::array_access::{Encoded, Lists};

/// Rows of an array that is neither a dictionary nor run-end encoded.
#[derive(Clone)]
pub struct Picks<'a> {
    pub array: &'a dyn Array,
    /// Each is a row that is not null, or `None`. So nothing reads what lies under a null.
    pub rows: Vec<Option<usize>>,
    /// The dictionary's values, if the rows came from one.
    pub dictionary: Option<&'a dyn Array>,
}

impl<'a> Picks<'a> {
    pub fn all(array: &'a dyn Array) -> Self {
        Self::new(array, (0..array.len()).map(Some).collect())
    }

    pub fn new(mut array: &'a dyn Array, mut rows: Vec<Option<usize>>) -> Self {
        let mut dictionary = None;
        loop {
            if *array.data_type() == DataType::Null {
                rows.fill(None);
            }
            if let Some(nulls) = array.nulls() {
                for row in &mut rows {
                    *row = row.filter(|&row| nulls.is_valid(row));
                }
            }
            let Some(encoded) = Encoded::of(array) else {
                return Self { array, rows, dictionary };
            };
            for row in rows.iter_mut().flatten() {
                *row = (encoded.index)(*row);
            }
            if matches!(array.data_type(), DataType::Dictionary(..)) {
                dictionary = Some(encoded.values);
            }
            array = encoded.values;
        }
    }

    /// The rows that are not null.
    pub fn present(&self) -> impl Iterator<Item = usize> + '_ {
        self.rows.iter().flatten().copied()
    }

    /// The items of these rows of `lists`. A null stands for `null_items` of them, all null.
    pub fn items(&self, lists: &Lists<'a>, null_items: usize) -> Self {
        let mut items = Vec::new();
        for row in &self.rows {
            match *row {
                Some(row) => items.extend((lists.range)(row).map(Some)),
                None => items.resize(items.len() + null_items, None),
            }
        }
        Self::new(lists.items, items)
    }

    /// One member of these structs.
    pub fn member(&self, member: usize) -> Self {
        Self::new(self.array.as_struct().column(member), self.rows.clone())
    }

    /// For each of these rows of a union, its value if it has this type, or else a null.
    pub fn variant(&self, type_id: i8) -> Self {
        let union = self.array.as_union();
        let offset = |row: usize| (union.type_id(row) == type_id).then(|| union.value_offset(row));
        let rows = self.rows.iter().map(|row| row.and_then(offset));
        Self::new(union.child(type_id), rows.collect())
    }
}
