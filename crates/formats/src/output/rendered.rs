//! The cells of an Arrow column as text, for the formats that are text.

use arrow_schema::Field;
use column::cell_text::CellText;
use column::{Kind, json};

use super::Column;

/// A column of text that stands for an Arrow column.
pub(super) struct Rendered {
    pub column: Column,
    /// Whether its cells are JSON already, and not strings that JSON must quote.
    pub is_json: bool,
}

impl Rendered {
    pub fn new(source: &Column, field: &Field, for_json: bool) -> Self {
        let holds_json = field.extension_type_name() == Some(json::EXTENSION);
        let is_json = for_json && (holds_json || !field.data_type().is_string());
        let mut column = Column::new(Kind::Text);
        let mut text = Vec::new();
        for array in &source.arrays {
            let cells = CellText::of_checked(array, Some(field));
            column.offsets.reserve(array.len());
            for row in 0..array.len() {
                let start = column.bytes.len();
                if cells.is_null(row) {
                    column.push_text(b"");
                    continue;
                }
                match (is_json, holds_json) {
                    (false, _) => cells.write_bytes(row, &mut column.bytes),
                    (true, false) => cells.write_json(row, &mut column.bytes),
                    (true, true) => {
                        text.clear();
                        cells.write_bytes(row, &mut text);
                        json::write_standard(&text, &mut column.bytes);
                    }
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
