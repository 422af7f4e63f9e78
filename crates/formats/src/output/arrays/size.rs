//! About how many bytes an array's values take when each is written out.

use arrow_array::Array;
use arrow_schema::DataType;
use column::array_access::{ByteValues, Lists};

use super::Picks;

/// What each row and each item counts for, besides its text.
const CELL_BYTES: usize = 8;

/// The size depends on the values alone, not on their layout, and the sizes of parts add up to that
/// of the whole. So it can decide where a file's groups end.
pub fn size_of_values(array: &dyn Array) -> usize {
    let cells = CELL_BYTES * array.len();
    if array.data_type().is_primitive() || *array.data_type() == DataType::Boolean {
        return cells;
    }
    match ByteValues::of(array) {
        Some(ByteValues::Offsets(offsets, _)) if array.null_count() == 0 => {
            cells + (offsets[array.len()] - offsets[0]) as usize
        }
        Some(ByteValues::Views(views, _)) if array.null_count() == 0 => {
            cells + views.iter().map(|&view| view as u32 as usize).sum::<usize>()
        }
        _ => cells + size_of_contents(&Picks::all(array)),
    }
}

fn size_of_contents(picks: &Picks<'_>) -> usize {
    if let Some(values) = ByteValues::of(picks.array) {
        return picks.present().map(|row| values.get(row).len()).sum();
    }
    if let Some(lists) = Lists::of(picks.array) {
        let items = picks.items(&lists, 0);
        return CELL_BYTES * items.rows.len() + size_of_contents(&items);
    }
    match picks.array.data_type() {
        DataType::Struct(members) => {
            let contents = (0..members.len()).map(|member| size_of_contents(&picks.member(member)));
            CELL_BYTES * members.len() * picks.present().count() + contents.sum::<usize>()
        }
        DataType::Union(members, _) => {
            members.iter().map(|(type_id, _)| size_of_contents(&picks.variant(type_id))).sum()
        }
        _ => 0,
    }
}
