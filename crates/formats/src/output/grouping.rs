//! Cuts batches of any size into a file's groups, whose ends depend on the rows alone.

use arrow_schema::{DataType, SchemaRef};
use column::array_access::child_fields;

use super::arrays::Batch;

/// A group ends at this many rows, or with the row that takes it to this size.
pub const GROUP_ROWS: usize = 1 << 18;
pub const GROUP_BYTES: usize = 32 << 20;
const GROUP_WEIGHT: usize = GROUP_BYTES * Batch::BYTE_WEIGHT;

/// Gathers rows until they fill a group.
pub struct Grouper {
    schema: SchemaRef,
    most_rows: usize,
    open: Vec<Batch>,
    rows: usize,
    weight: usize,
}

/// Whether a type has runs whose ends are counted in 16 bits.
fn has_short_runs(data_type: &DataType) -> bool {
    match data_type {
        DataType::RunEndEncoded(ends, _) => ends.data_type().primitive_width() == Some(2),
        _ => child_fields(data_type).iter().any(|child| has_short_runs(child.data_type())),
    }
}

impl Grouper {
    pub fn new(schema: SchemaRef) -> Self {
        let short_runs = schema.fields().iter().any(|field| has_short_runs(field.data_type()));
        let most_rows = if short_runs { i16::MAX as usize } else { GROUP_ROWS };
        Self { schema, most_rows, open: Vec::new(), rows: 0, weight: 0 }
    }

    /// Adds rows, and gives the groups that they fill.
    pub fn push(&mut self, mut batch: Batch) -> Vec<Vec<Batch>> {
        let mut full = Vec::new();
        while batch.rows > 0 {
            let head = self.head_that_fits(&batch);
            batch = batch.after(&head);
            self.rows += head.rows;
            self.weight += head.weight;
            self.open.push(head);
            if self.rows == self.most_rows || self.weight >= GROUP_WEIGHT {
                full.extend(self.close());
            }
        }
        full
    }

    /// The first rows of a batch, as far as the one that ends the open group.
    fn head_that_fits(&self, batch: &Batch) -> Batch {
        let room = GROUP_WEIGHT - self.weight;
        let mut head = batch.head(&self.schema, batch.rows.min(self.most_rows - self.rows));
        let mut too_few = 0;
        while head.weight >= room && too_few + 1 < head.rows {
            let shorter = head.head(&self.schema, too_few.midpoint(head.rows));
            if shorter.weight < room {
                too_few = shorter.rows;
            } else {
                head = shorter;
            }
        }
        head
    }

    /// The rows of the open group.
    pub fn open_batches(&self) -> &[Batch] {
        &self.open
    }

    /// What they weigh.
    pub fn open_weight(&self) -> usize {
        self.weight
    }

    /// Ends the open group, if it has rows.
    pub fn close(&mut self) -> Option<Vec<Batch>> {
        if self.open.is_empty() {
            return None;
        }
        self.rows = 0;
        self.weight = 0;
        Some(std::mem::take(&mut self.open))
    }
}
