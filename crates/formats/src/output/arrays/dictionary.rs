//! Numbers distinct values in the order in which they first come.

use std::collections::HashMap;

use column::array_access::ByteValues;
use column::cell_text::CellText;
use foldhash::fast::RandomState;

use super::Picks;

/// The values that have a number so far. Each is known by bytes that only equal values share.
#[derive(Default)]
pub struct Numbering {
    numbers: HashMap<Box<[u8]>, usize, RandomState>,
}

impl Numbering {
    /// Appends each row's number to `keys`, and gives the rows whose values are new.
    pub fn add<'a>(&mut self, picks: &Picks<'a>, keys: &mut Vec<Option<usize>>) -> Picks<'a> {
        let mut identities = Identities::of(picks);
        let mut fresh = Vec::new();
        // An entry of a dictionary is looked up once, however many rows have it.
        let mut known = HashMap::<usize, usize, RandomState>::default();
        for &row in &picks.rows {
            let Some(row) = row else {
                keys.push(None);
                continue;
            };
            let mut look_up = || {
                let identity = identities.get(row);
                if let Some(&number) = self.numbers.get(identity) {
                    return number;
                }
                let number = self.numbers.len();
                self.numbers.insert(identity.into(), number);
                fresh.push(Some(row));
                number
            };
            let number = match picks.dictionary {
                Some(_) => *known.entry(row).or_insert_with(look_up),
                None => look_up(),
            };
            keys.push(Some(number));
        }
        Picks { array: picks.array, rows: fresh, dictionary: None }
    }
}

enum Identities<'a> {
    Bytes(ByteValues<'a>),
    /// Values of one width, and that width.
    Fixed(arrow_buffer::Buffer, usize),
    /// Any others are known by their JSON.
    Json(CellText<'a>, Vec<u8>),
}

impl<'a> Identities<'a> {
    fn of(picks: &Picks<'a>) -> Self {
        if let Some(values) = ByteValues::of(picks.array) {
            return Self::Bytes(values);
        }
        match picks.array.data_type().primitive_width() {
            Some(width) => Self::Fixed(picks.array.to_data().buffers()[0].clone(), width),
            None => Self::Json(CellText::of_checked(picks.array, None), Vec::new()),
        }
    }

    fn get(&mut self, row: usize) -> &[u8] {
        match self {
            Self::Bytes(values) => values.get(row),
            Self::Fixed(bytes, width) => &bytes[row * *width..][..*width],
            Self::Json(cells, text) => {
                text.clear();
                cells.write_json(row, text);
                text
            }
        }
    }
}
