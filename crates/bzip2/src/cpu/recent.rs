//! The move-to-front list, in a form for each direction. Its twin is `kernels/recent.cuh`.

/// The encoder's form: each byte's rank. Moving one changes all alike, which takes a few vector
/// instructions and no branch, however deep it was.
#[repr(align(64))]
pub struct Ranks([u8; 256]);

impl Ranks {
    pub fn new(bytes: impl IntoIterator<Item = u8>) -> Self {
        let mut ranks = [u8::MAX; 256];
        bytes.into_iter().zip(0..=u8::MAX).for_each(|(byte, rank)| ranks[usize::from(byte)] = rank);
        Self(ranks)
    }

    /// Gives the rank of a byte of the list, and moves it to the front.
    #[inline(always)]
    pub fn rank_of(&mut self, byte: u8) -> u8 {
        let own = self.0[usize::from(byte)];
        for rank in &mut self.0 {
            *rank = if *rank == own { 0 } else { rank.wrapping_add(u8::from(*rank < own)) };
        }
        own
    }
}

const ROW: usize = 16;

/// For each place, the bits of a row up to and including that byte.
static THROUGH: [u128; ROW] = {
    let mut masks = [0; ROW];
    let mut place = 0;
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

/// The decoder's form: the bytes in order. A row of 16 moves as one number, with its first byte
/// lowest, and most ranks fall in the first row, which stays in registers.
pub struct MoveToFrontList([u8; 256]);

impl MoveToFrontList {
    pub fn new(bytes: impl IntoIterator<Item = u8>) -> Self {
        let mut list = [0; 256];
        list.iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte);
        Self(list)
    }

    /// The list, at work.
    #[inline(always)]
    pub fn recent(&mut self) -> Recent<'_> {
        let front = u128::from_le_bytes(std::array::from_fn(|place| self.0[place]));
        Recent { front, list: &mut self.0 }
    }
}

pub struct Recent<'a> {
    /// It stands in for the first row of the list.
    front: u128,
    list: &'a mut [u8; 256],
}

impl Recent<'_> {
    /// Gives the byte of a rank below 256, and moves it to the front.
    #[inline(always)]
    pub fn byte_at(&mut self, rank: usize) -> u8 {
        if rank < ROW {
            let byte = (self.front >> (8 * rank)) as u8;
            self.front = shift_in(self.front, byte, rank);
            return byte;
        }
        let byte = self.list[rank];
        self.list.copy_within(ROW..rank, ROW + 1);
        self.list[ROW] = (self.front >> 120) as u8;
        self.front = self.front << 8 | u128::from(byte);
        byte
    }
}
