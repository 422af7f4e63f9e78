//! The move-to-front list. A row of 16 bytes moves as one number, with its first byte lowest, and
//! most ranks fall in the first row, which stays in registers.

const ROW: usize = 16;
const ONES: u128 = u128::MAX / 255;

/// For each place, the bits of a row up to and including that byte.
static THROUGH: [u128; ROW] = {
    let (mut masks, mut place) = ([0; ROW], 0);
    while place < ROW {
        masks[place] = u128::MAX >> (8 * (ROW - 1 - place));
        place += 1;
    }
    masks
};

/// Puts `byte` at the start of a row, and drops the byte at `place`.
#[inline(always)]
fn shift_in(row: u128, byte: u8, place: usize) -> u128 {
    row ^ (row ^ (row << 8 | u128::from(byte))) & THROUGH[place % ROW]
}

/// The first place of `byte` in a row, or `ROW`.
#[inline(always)]
fn place_of(row: u128, byte: u8) -> usize {
    let wanted = u128::from(u64::from(byte) * ONES as u64);
    let unlike = row ^ (wanted << 64 | wanted);
    (unlike.wrapping_sub(ONES) & !unlike & ONES << 7).trailing_zeros() as usize / 8
}

/// The rows of a list.
pub struct Rows([[u8; ROW]; 256 / ROW]);

impl Rows {
    pub fn new(bytes: impl IntoIterator<Item = u8>) -> Self {
        let mut rows = [[0; ROW]; 256 / ROW];
        rows.as_flattened_mut().iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte);
        Self(rows)
    }

    /// The list, at work.
    #[inline(always)]
    pub fn recent(&mut self) -> Recent<'_> {
        Recent { front: u128::from_le_bytes(self.0[0]), rows: &mut self.0 }
    }
}

pub struct Recent<'a> {
    /// It stands in for the first of the rows.
    front: u128,
    rows: &'a mut [[u8; ROW]; 256 / ROW],
}

impl Recent<'_> {
    /// Gives the rank of a byte of the list, and moves it to the front.
    #[inline(always)]
    pub fn rank_of(&mut self, byte: u8) -> usize {
        let place = place_of(self.front, byte);
        if place < ROW {
            self.front = shift_in(self.front, byte, place);
            return place;
        }
        let mut carried = self.push_front(byte);
        for (number, stored) in self.rows.iter_mut().enumerate().skip(1) {
            let row = u128::from_le_bytes(*stored);
            let place = place_of(row, byte);
            if place < ROW {
                *stored = shift_in(row, carried, place).to_le_bytes();
                return number * ROW + place;
            }
            *stored = (row << 8 | u128::from(carried)).to_le_bytes();
            carried = (row >> 120) as u8;
        }
        unreachable!("the list has every byte of the block")
    }

    /// Gives the byte of a rank below 256, and moves it to the front.
    #[inline(always)]
    pub fn byte_at(&mut self, rank: usize) -> u8 {
        if rank < ROW {
            let byte = (self.front >> (8 * rank)) as u8;
            self.front = shift_in(self.front, byte, rank);
            return byte;
        }
        let byte = self.rows.as_flattened()[rank];
        let carried = self.push_front(byte);
        let list = self.rows.as_flattened_mut();
        list.copy_within(ROW..rank, ROW + 1);
        list[ROW] = carried;
        byte
    }

    /// Gives the byte that leaves the first row.
    #[inline(always)]
    fn push_front(&mut self, byte: u8) -> u8 {
        let last = (self.front >> 120) as u8;
        self.front = self.front << 8 | u128::from(byte);
        last
    }
}
