//! Packs the ranks of several criteria into one. Most bits of a rank are the same in all groups, and
//! without those the keys of a group-by usually fit one rank together. One sort then does the work of
//! several, each of which would visit every group at a random place in memory.

use rayon::prelude::*;

/// The bits in which the ranks of one criterion differ.
#[derive(Clone, Copy)]
pub struct Spread {
    in_any: u128,
    in_all: u128,
}

impl Spread {
    const OF_NONE: Self = Self { in_any: 0, in_all: u128::MAX };

    /// That of each of so many criteria, among some items.
    pub fn of_each<T, R: Iterator<Item = u128>>(
        items: impl ParallelIterator<Item = T>,
        criteria: usize,
        ranks: impl Fn(T) -> R + Sync,
    ) -> Vec<Self> {
        let start = || vec![Self::OF_NONE; criteria];
        let add = |mut spreads: Vec<Self>, item: T| {
            for (spread, own) in spreads.iter_mut().zip(ranks(item)) {
                *spread = spread.merge(Self { in_any: own, in_all: own });
            }
            spreads
        };
        let merge = |left: Vec<Self>, right: Vec<Self>| {
            left.into_iter().zip(right).map(|(left, right)| left.merge(right)).collect()
        };
        items.fold(start, add).reduce(start, merge)
    }

    fn merge(self, other: Self) -> Self {
        Self { in_any: self.in_any | other.in_any, in_all: self.in_all & other.in_all }
    }

    /// Whether any rank has one of these bits.
    pub fn has(self, bits: u128) -> bool {
        self.in_any & bits != 0
    }

    pub fn bits(self) -> u32 {
        (self.in_any & !self.in_all).count_ones()
    }

    pub fn packer(self) -> Packer {
        let mut differing = self.in_any & !self.in_all;
        let mut stretches = Vec::new();
        while differing != 0 {
            let above = differing.leading_zeros();
            let length = (differing << above).leading_ones().min(u64::BITS);
            let shift = u128::BITS - above - length;
            stretches.push(Stretch { shift, length });
            differing &= (1 << shift) - 1;
        }
        Packer(stretches)
    }
}

/// Neighbouring bits that differ.
struct Stretch {
    shift: u32,
    length: u32,
}

/// The stretches of one criterion, from the highest.
pub struct Packer(Vec<Stretch>);

impl Packer {
    /// Appends the differing bits of a rank to those of the earlier criteria.
    #[inline]
    pub fn append(&self, packed: u128, rank: u128) -> u128 {
        self.0.iter().fold(packed, |packed, &Stretch { shift, length }| {
            let bits = (rank >> shift) as u64 & u64::MAX >> (u64::BITS - length);
            packed << length | u128::from(bits)
        })
    }
}
