//! Cuts a chunk of text into blocks of rows.

use fsm::Vectors;

use crate::block::{Block, Body};
use crate::json::objects::{Found, Objects};
use crate::marks::Marks;
use crate::records::Records;
use crate::{Fault, Shape, Text};

/// Makes blocks of a chunk of text, and keeps their memory.
#[derive(Debug)]
pub struct Splitter {
    vectors: Vectors,
    size: usize,
    shortcuts: bool,
    marks: Marks,
    found: Found,
    rows: Vec<u32>,
    widths: Vec<u32>,
    faults: Vec<(u32, Fault)>,
}

impl Splitter {
    /// Makes blocks of about `size` bytes. Without `shortcuts` the machine reads every byte.
    pub fn new(vectors: Vectors, size: usize, shortcuts: bool) -> Self {
        Self {
            vectors,
            size,
            shortcuts,
            marks: Marks::default(),
            found: Found::default(),
            rows: Vec::new(),
            widths: Vec::new(),
            faults: Vec::new(),
        }
    }

    /// The block at `start` of `text`, which is whole records of a part with this shape, and where
    /// the next one starts.
    pub fn split<'a>(
        &'a mut self,
        text: Text<'a>,
        start: usize,
        shape: &'a Shape,
        nulls: &'a [Vec<u8>],
    ) -> (Block<'a>, usize) {
        let Self { vectors, size, shortcuts, marks, found, rows, widths, faults } = self;
        faults.clear();
        if let Some(keys) = &shape.keys {
            // Most of the bytes are names, or values that the job does not read.
            let end = found.find(text, start, 4 * *size, keys, rows, faults);
            let objects = Objects { text, found, keys: keys.all.len() };
            return (Block::new(Body::Objects(objects), shape, nulls, *vectors, rows, faults), end);
        }
        let end = marks.find(&shape.grammar, text, start, *size, *vectors, *shortcuts);
        let mut records = Records { text, shape, marks, widths: &[] };
        let mut blank_rows = 0;
        let is_regular = vectors.run(
            #[inline(always)]
            || records.take_regular_rows(rows),
        );
        if !is_regular {
            blank_rows = records.take_checked_rows(rows, widths, faults);
            records.widths = widths;
        }
        let mut block = Block::new(Body::Records(records), shape, nulls, *vectors, rows, faults);
        block.blank_rows = blank_rows;
        (block, end)
    }
}
