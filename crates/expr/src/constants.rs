//! A job's instructions on the GPU, with the texts and the tables that they name.

use std::collections::HashMap;
use std::sync::LazyLock;

use column::Number;
use dashu_int::UBig;
use dashu_int::ops::BitTest;
use gpu::{Buffer, Device, Feed, Result};

use crate::layout::*;
use crate::{Programs, cases};

/// All that a kernel needs to run a job's programs.
pub struct Constants {
    /// Where the host's have the number of a table, these have its index among the texts.
    instructions: Buffer<Instruction>,
    checks: Buffer<Span>,
    texts: Buffer<Span>,
    strings: Buffer<u8>,
    powers: Buffer<u64>,
}

/// The powers of a [`Table`].
pub static POWERS: LazyLock<Vec<u64>> = LazyLock::new(powers);

/// The powers of ten that fit a word, then the top 128 bits of each power of five as Eisel and
/// Lemire's algorithm wants them: rounded up where the power is small and negative, else down.
fn powers() -> Vec<u64> {
    let of_five = |exponent: i32| {
        let mut power = UBig::from(5u8).pow(exponent.unsigned_abs() as usize);
        if exponent < 0 {
            let bits =
                if exponent >= -27 { power.bit_len() + 127 } else { 2 * power.bit_len() + 128 };
            power = (UBig::ONE << bits) / power + 1u8;
        }
        let length = power.bit_len();
        let top = u128::try_from((power << 128) >> length).expect("128 bits are left");
        [(top >> 64) as u64, top as u64]
    };
    let of_ten = (0..=MOST_PLACES).map(|places| Number::power_of_ten(places) as u64);
    of_ten.chain((LEAST_POWER..=GREATEST_POWER).flat_map(of_five)).collect()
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
    /// Those of these programs.
    pub fn new(device: &Device, programs: &Programs) -> Result<Self> {
        Self::with_instructions(device, programs, programs.instructions.clone())
    }

    /// The same, with other instructions that name their texts and tables.
    pub fn with_instructions(
        device: &Device,
        programs: &Programs,
        mut instructions: Vec<Instruction>,
    ) -> Result<Self> {
        let mut places = Places::default();
        for text in &programs.texts {
            places.add(text.len());
        }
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
            powers: Buffer::from_slice(device, &POWERS)?,
        })
    }

    /// A table that has these, and no text.
    pub fn table(&self) -> Table {
        Table {
            instructions: self.instructions.pointer(),
            texts: self.texts.pointer(),
            strings: self.strings.pointer(),
            powers: self.powers.pointer(),
            checks: self.checks.pointer(),
            check_count: self.checks.len() as u32,
            ..bytemuck::Zeroable::zeroed()
        }
    }
}
