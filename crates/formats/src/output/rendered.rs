//! The cells of an Arrow column as text, for the formats that are text.

use arrow_schema::Field;
use column::Kind;
use column::cell_text::CellText;

use super::Column;

/// A column of text that stands for an Arrow column.
pub(super) struct Rendered {
    pub column: Column,
    /// Whether its cells are JSON already, and not strings that JSON must quote.
    pub is_json: bool,
}

impl Rendered {
    pub fn new(source: &Column, field: &Field, for_json: bool) -> Self {
        let is_json = for_json && !field.data_type().is_string();
        let mut column = Column::new(Kind::Text);
        for array in &source.arrays {
            let cells = CellText::of_checked(array, Some(field));
            column.offsets.reserve(array.len());
            for row in 0..array.len() {
                let start = column.bytes.len();
                if cells.is_null(row) {
                    column.push_text(b"");
                    continue;
                }
                if is_json {
                    cells.write_json(row, &mut column.bytes);
                } else {
                    cells.write_bytes(row, &mut column.bytes);
                }
                if column.bytes.len() == start {
                    column.push_empty_text();
                } else {
                    column.offsets.push(column.bytes.len() as u32);
                }
            }
        }
        Self { column, is_json }
    }
}
