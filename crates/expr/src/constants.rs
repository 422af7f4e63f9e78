//! A job's instructions on the GPU, with the texts and the tables that they name.

use std::collections::HashMap;

use gpu::{Buffer, Device, Feed, Result};

use crate::layout::*;
use crate::{Programs, cases};

pub(crate) struct Constants {
    /// Where the host's have the number of a table, these have its index among the texts.
    pub instructions: Buffer<Instruction>,
    pub checks: Buffer<Span>,
    pub texts: Buffer<Span>,
    pub strings: Buffer<u8>,
}

/// The places of texts and tables, end to end.
#[derive(Default)]
struct Places<'a> {
    spans: Vec<Span>,
    end: usize,
    tables: Vec<(usize, &'a [u8])>,
    /// The index of each table, by its address.
    indices: HashMap<*const u8, u32>,
}

impl<'a> Places<'a> {
    fn add(&mut self, length: usize) -> u32 {
        self.spans.push(Span { start: self.end as u32, length: length as u32 });
        self.end += length;
        self.spans.len() as u32 - 1
    }

    /// The index of a table, which is given an aligned place if it has none.
    fn table<T: bytemuck::Pod>(&mut self, table: &'a [T]) -> u32 {
        let bytes: &[u8] = bytemuck::cast_slice(table);
        if let Some(&index) = self.indices.get(&bytes.as_ptr()) {
            return index;
        }
        self.end = self.end.next_multiple_of(size_of::<T>());
        self.tables.push((self.end, bytes));
        let index = self.add(bytes.len());
        self.indices.insert(bytes.as_ptr(), index);
        index
    }
}

impl Constants {
    pub fn new(device: &Device, programs: &Programs) -> Result<Self> {
        let mut places = Places::default();
        for text in &programs.texts {
            places.add(text.len());
        }
        let mut instructions = programs.instructions.clone();
        for own in &mut instructions {
            match own.operation {
                LOWER..=FOLD_CASE => own.operand = places.table(cases::table(own.operation)),
                MATCH => {
                    own.operand = places.table(programs.matchers[own.operand as usize].states());
                    if own.test != 0 {
                        own.bits = places.table(cases::table(own.test)).into();
                    }
                }
                PROBE => {
                    own.operand = places.table(programs.key_filters[own.operand as usize].words());
                }
                FIND_ROW | FETCH => {
                    let partner = &programs.partners[own.operand as usize];
                    own.operand = places.table(&partner.column().words);
                    own.test = partner.column().number_kind;
                    if own.operation == FIND_ROW {
                        own.bits = places.table(&partner.index().slots).into();
                        own.slot = places.table(partner.index().filter.words());
                    }
                }
                _ => {}
            }
        }

        let mut strings = Buffer::zeroed(device, places.end + Feed::PADDING)?;
        strings.write(0, &programs.texts.concat())?;
        for (start, table) in places.tables {
            strings.write(start, table)?;
        }
        Ok(Self {
            instructions: Buffer::from_slice(device, &instructions)?,
            checks: Buffer::from_slice(device, &programs.checks)?,
            texts: Buffer::from_slice(device, &places.spans)?,
            strings,
        })
    }
}
