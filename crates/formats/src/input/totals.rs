//! Adds up an input's columns, to see whether its last row holds their sums.

use std::io::Read;

use column::dialect::{RECORD_START, Sought};
use column::{Block, Cell, CellBuffer, Error, Number, Result, Rows, Shape, Text};
use expr::layout::{Notation, Slot};
use expr::{Programs, Walker};
use fsm::Vectors;

use super::sniff::Row;
use super::sniff::footer::{Total, label};
use super::{Options, numerals};

/// How many bytes are added up at a time.
const PIECE: usize = 1 << 20;

/// The sum of one column.
#[derive(Clone, Default)]
struct Sum {
    value: f64,
    /// The sum of the values' sizes, which bounds the rounding.
    size: f64,
    has_negative: bool,
}

/// What some rows have in the columns of a row that may be their total.
#[derive(Clone)]
pub(super) struct Tally {
    /// It has a slot for each sum, and then one for the label.
    shape: Shape,
    label: Option<String>,
    /// The numbers of the row.
    stated: Vec<Number>,
    sums: Vec<Sum>,
    pub rows: u64,
    /// How many of the rows have the label too.
    pub labelled_rows: u64,
}

impl Tally {
    /// A tally of no rows. `shape` has a slot for each of the table's columns.
    pub fn new(total: &Total, row: &Row<'_>, shape: &Shape) -> Self {
        let slot = |column: usize| {
            let notation = shape.slots.get(column).map_or(Notation::PLAIN, |slot| slot.notation);
            // A sum such as `1,234` needs no other cell to show what its comma is.
            Slot { column: column as u32, notation: Notation { doubtful: 0, ..notation } }
        };
        let stated =
            |&column: &usize| match slot(column).notation.parse(row.cell(column).as_bytes()) {
                Cell::Number(number) => number,
                _ => numerals::any_reading(row.cell(column)).expect("a sum is a number"),
            };
        let slots = total.sums.iter().copied().chain(total.label).map(slot).collect();
        Self {
            shape: Shape { slots, ..shape.clone() },
            label: total.label.map(|column| label(row.cell(column))),
            stated: total.sums.iter().map(stated).collect(),
            sums: vec![Sum::default(); total.sums.len()],
            rows: 0,
            labelled_rows: 0,
        }
    }

    /// Adds whole records. Bad ones are passed over, since the job itself will meet them.
    pub fn add(&mut self, records: &[u8], options: &Options) {
        let mut bytes = records.to_vec();
        if !bytes.is_empty() && !self.shape.grammar.ends_record(&bytes) {
            bytes.push(b'\n');
        }
        let shape = self.shape.clone();
        let programs = Programs::new(&options.nulls);
        let mut walker = Walker::new(Vectors::best(), 32 << 10, true);
        let _ = walker.walk(
            (&Rows::Text(Text::pad(&mut bytes)), &shape),
            &programs,
            true,
            &mut |block| {
                self.add_block(block);
                true
            },
        );
    }

    fn add_block(&mut self, block: &Block<'_>) {
        let mut buffer = CellBuffer::default();
        self.rows += block.len() as u64;
        for (slot, sum) in (0..).zip(&mut self.sums) {
            let cells = block.cells(slot, &mut buffer);
            for text in cells.iter() {
                if let Cell::Number(number) = cells.notation().parse(text)
                    && number.is_present()
                {
                    sum.value += number.to_f64();
                    sum.size += number.to_f64().abs();
                    sum.has_negative |= number.bits < 0;
                }
            }
        }
        if let Some(wanted) = &self.label {
            let is_labelled = |text: &&[u8]| label(&String::from_utf8_lossy(text)) == *wanted;
            let cells = block.cells(self.sums.len() as u32, &mut buffer);
            self.labelled_rows += cells.iter().filter(is_labelled).count() as u64;
        }
    }

    /// Adds the records of a reader, but for its last `spared` bytes.
    pub fn add_all(
        &mut self,
        mut reader: impl Read,
        spared: usize,
        name: &str,
        options: &Options,
    ) -> Result<()> {
        let mut bytes = Vec::new();
        loop {
            options.interrupt.check()?;
            let wanted = PIECE.max(spared);
            let read = (&mut reader).take(wanted as u64).read_to_end(&mut bytes);
            if read.map_err(Error::io(name))? < wanted {
                self.add(&bytes[..bytes.len().saturating_sub(spared)], options);
                return Ok(());
            }
            let usable = &bytes[..bytes.len() - spared];
            let half = usable.len() / 2;
            let state =
                self.shape.grammar.map(&usable[..half], Vectors::best()).apply(RECORD_START);
            match self.shape.grammar.seek(usable, half, state) {
                Sought::Start(end) => {
                    self.add(&bytes[..end], options);
                    bytes.drain(..end);
                }
                // The job will refuse a record that long.
                Sought::Pending(_) if half > options.max_record => return Ok(()),
                Sought::Pending(_) => {}
            }
        }
    }

    /// How far a stated sum may be from the true one: it may be rounded to the places that it shows.
    fn tolerance(stated: Number, sum: &Sum) -> f64 {
        0.5 * 0.1f64.powi(stated.kind as i32) + 1e-12 * sum.size
    }

    /// For each of the row's numbers, whether it is its column's sum.
    fn matches(&self) -> impl Iterator<Item = bool> {
        let is_near = |(&stated, sum): (&Number, &Sum)| {
            (stated.to_f64() - sum.value).abs() <= Self::tolerance(stated, sum)
        };
        self.stated.iter().zip(&self.sums).map(is_near)
    }

    /// Whether all of them are.
    pub fn adds_up(&self) -> bool {
        self.matches().all(|is_sum| is_sum)
    }

    /// Whether one is, and has too many digits to be so by chance.
    pub fn has_a_sum(&self) -> bool {
        self.matches().zip(&self.stated).any(|(is_sum, stated)| is_sum && stated.bits.abs() >= 10)
    }

    /// Whether every column has no negative value, and has already passed the row's number.
    pub fn is_exceeded(&self) -> bool {
        let is_past = |(&stated, sum): (&Number, &Sum)| {
            !sum.has_negative && sum.value - stated.to_f64() > Self::tolerance(stated, sum)
        };
        self.stated.iter().zip(&self.sums).all(is_past)
    }
}
