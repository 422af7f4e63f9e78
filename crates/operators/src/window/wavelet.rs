//! A wavelet matrix, which finds the k-th least of any run of numbers in one step for each of their bits.
//!
//! It has a level for each bit, from the highest. A level keeps that bit of every number, and then passes the
//! numbers on with the zeros before the ones. So the zeros of a run are a run of the next level, as are its ones.

use std::ops::Range;

const BLOCK: usize = u32::BITS as usize;

/// The bits of [`BLOCK`] numbers.
struct Block {
    ones_before: u32,
    bits: u32,
}

struct Level {
    blocks: Vec<Block>,
    zeros: usize,
}

impl Level {
    fn new(numbers: &[u32], bit: u32) -> Self {
        let mut blocks = Vec::with_capacity(numbers.len() / BLOCK + 2);
        let mut ones_before = 0;
        for block in numbers.chunks(BLOCK) {
            let bits = block.iter().rfold(0, |bits, number| bits << 1 | number >> bit & 1);
            blocks.push(Block { ones_before, bits });
            ones_before += bits.count_ones();
        }
        // A run may end after the last block.
        blocks.push(Block { ones_before, bits: 0 });
        Self { blocks, zeros: numbers.len() - ones_before as usize }
    }

    fn ones_before(&self, place: usize) -> usize {
        let block = &self.blocks[place / BLOCK];
        let earlier_bits = block.bits & ((1 << (place % BLOCK)) - 1);
        (block.ones_before + earlier_bits.count_ones()) as usize
    }
}

pub struct WaveletMatrix {
    levels: Vec<Level>,
}

impl WaveletMatrix {
    pub fn new(mut numbers: Vec<u32>) -> Self {
        let greatest = numbers.iter().copied().max().unwrap_or(0);
        let mut levels = Vec::new();
        let mut passed_on = vec![0; numbers.len()];
        for bit in (0..u32::BITS - greatest.leading_zeros()).rev() {
            let level = Level::new(&numbers, bit);
            let mut next_places = [0, level.zeros];
            for &number in &numbers {
                let place = &mut next_places[(number >> bit & 1) as usize];
                passed_on[*place] = number;
                *place += 1;
            }
            std::mem::swap(&mut numbers, &mut passed_on);
            levels.push(level);
        }
        Self { levels }
    }

    /// The number of this rank, from 0, among those at some places.
    pub fn select(&self, mut places: Range<usize>, mut rank: usize) -> u32 {
        let mut number = 0;
        for level in &self.levels {
            let ones = level.ones_before(places.start)..level.ones_before(places.end);
            let zeros = places.start - ones.start..places.end - ones.end;
            number <<= 1;
            if rank < zeros.len() {
                places = zeros;
            } else {
                number |= 1;
                rank -= zeros.len();
                places = level.zeros + ones.start..level.zeros + ones.end;
            }
        }
        number
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selects_as_a_sort_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 1..200 {
            let greatest = u32::MAX >> random.u32(..32);
            let numbers = Vec::from_iter((0..length).map(|_| random.u32(..=greatest)));
            let matrix = WaveletMatrix::new(numbers.clone());
            let start = random.usize(..length);
            for places in [0..length, start..random.usize(start..=length)] {
                let mut sorted = numbers[places.clone()].to_vec();
                sorted.sort_unstable();
                let selected = (0..places.len()).map(|rank| matrix.select(places.clone(), rank));
                assert_eq!(Vec::from_iter(selected), sorted);
            }
        }
    }
}
