//! Arrays that are nearly all nulls, in a layout that takes no room for those.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, Int32Array, RunArray, UInt32Array};
use arrow_schema::DataType;
use arrow_select::take::take;

/// Whether a type's nulls can be left out in this way.
pub fn can_be_sparse(data_type: &DataType) -> bool {
    data_type.is_primitive() || data_type.is_string() || *data_type == DataType::Boolean
}

/// An array with a run for each value and for each stretch of nulls, if it has few values.
pub fn sparse(array: &dyn Array) -> Option<ArrayRef> {
    let nulls = array.nulls().filter(|nulls| 4 * nulls.null_count() > 3 * nulls.len())?;
    let mut ends = Vec::new();
    // Each run's first row.
    let mut rows = Vec::new();
    let mut next = 0;
    for row in nulls.valid_indices().chain([array.len()]) {
        if row > next {
            rows.push(next as u32);
            ends.push(row as i32);
        }
        next = row + 1;
        if row < array.len() {
            rows.push(row as u32);
            ends.push(next as i32);
        }
    }
    let values = take(array, &UInt32Array::from(rows), None).ok()?;
    let runs = RunArray::<Int32Type>::try_new(&Int32Array::from(ends), &values).ok()?;
    Some(Arc::new(runs))
}
