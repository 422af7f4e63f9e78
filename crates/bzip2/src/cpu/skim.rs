//! Finds the end of a block whose bits come a few at a time.
//!
//! Nothing but its last symbol says where a block ends. The [`Skimmer`] reads the codes and drops
//! their symbols, and when the bits run out it goes on later from where it stood.

use super::Header;
use crate::Fault;
use crate::bits::Reader;
use crate::fault::require;
use crate::format::{GROUP, MOST_CODE_BITS};
use crate::layout::CodeTable;

/// How far one block has been read.
#[derive(Default)]
pub struct Skimmer {
    /// How many of its bits have been taken.
    taken: usize,
    /// Its header, whose codes are added as they come, and how many codes it will have.
    header: Option<(Header, usize)>,
    /// The lengths so far of the code that is being read, and the one that the next starts from.
    lengths: Vec<u8>,
    length: Option<usize>,
    /// How many symbols have been read.
    symbols: usize,
}

/// One piece of a block. It counts only if all of its bits have come.
enum Item {
    /// The header as far as its codes, and their count.
    Start(Header, usize),
    /// A code's first length, or a step from the present one.
    NewLength(usize),
    /// The present length is the next symbol's.
    KeptLength(usize),
    Symbol,
    End,
}

impl Skimmer {
    /// Reads on in the block that starts at the bit `start` of `bytes`, and gives the bit after its
    /// end if that has come. The block has not been checked yet.
    pub fn find_end(&mut self, bytes: &[u8], start: usize) -> Result<Option<usize>, Fault> {
        let mut bits = Reader::new(bytes, start + self.taken);
        loop {
            let item = self.read_item(&mut bits);
            // Past the end a reader gives zeros, so neither an item nor a fault is real there.
            if bits.overran() {
                return Ok(None);
            }
            match item? {
                Item::Start(header, codes) => self.header = Some((header, codes)),
                Item::NewLength(length) => self.length = Some(length),
                Item::KeptLength(length) => self.keep_length(length),
                Item::Symbol => self.symbols += 1,
                Item::End => return Ok(Some(bits.position)),
            }
            self.taken = bits.position - start;
        }
    }

    fn read_item(&self, bits: &mut Reader<'_>) -> Result<Item, Fault> {
        match &self.header {
            None => Header::read_start(bits).map(|(header, codes)| Item::Start(header, codes)),
            Some((header, codes)) if header.codes.len() < *codes => self.read_length(bits),
            Some((header, _)) => self.read_symbol(header, bits),
        }
    }

    fn read_length(&self, bits: &mut Reader<'_>) -> Result<Item, Fault> {
        let Some(length) = self.length else {
            return Ok(Item::NewLength(bits.take(5) as usize));
        };
        require((1..=MOST_CODE_BITS).contains(&length), "a code has not 1 to 20 bits")?;
        match bits.take(1) {
            0 => Ok(Item::KeptLength(length)),
            _ => Ok(Item::NewLength(length + 1 - 2 * bits.take(1) as usize)),
        }
    }

    fn keep_length(&mut self, length: usize) {
        let (header, _) = self.header.as_mut().expect("lengths follow the start");
        self.lengths.push(length as u8);
        if self.lengths.len() == header.alphabet() {
            header.codes.push(CodeTable::new(&self.lengths));
            self.lengths.clear();
            self.length = None;
        }
    }

    fn read_symbol(&self, header: &Header, bits: &mut Reader<'_>) -> Result<Item, Fault> {
        let selector = header.selectors.get(self.symbols / GROUP);
        let selector = selector.ok_or(Fault::Damaged("a block has too few selectors"))?;
        let code = &header.codes[usize::from(*selector)];
        let mut entry = code.quick(bits.peek());
        if entry.length() == 0 {
            // Codes are given out from zero up. If zeros complete none, no bits that come later do.
            entry = code.long(bits.peek()).ok_or(Fault::Damaged("some bits are no code"))?;
        }
        bits.position += entry.length();
        let is_last = entry.symbol() == header.alphabet() - 1;
        Ok(if is_last { Item::End } else { Item::Symbol })
    }
}
