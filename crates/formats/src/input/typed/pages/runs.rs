//! Reads the hybrid of runs and packed groups that the format calls RLE. Levels and a dictionary's indices have it.

use arrow_buffer::Buffer;
use column::Vectors;

use super::unpack::{GROUP, WIDEST, unpack};
use super::{take_number, take_varint};

/// How many numbers are decoded ahead.
const AHEAD: usize = 1024;

enum RunKind {
    Repeated(u32),
    /// Its groups start the bytes that are left.
    Packed,
}

pub struct Runs {
    bytes: Buffer,
    /// How many of the bytes have been read.
    read: usize,
    /// How many bits a number has.
    width: usize,
    /// The run that has begun, and how many more numbers it has.
    run: RunKind,
    left_in_run: usize,
    /// The numbers that are decoded, and how many of them have been taken.
    numbers: Vec<u32>,
    taken: usize,
    vectors: Vectors,
}

impl Runs {
    pub fn new(bytes: Buffer, width: usize) -> Option<Self> {
        if width > WIDEST {
            return None;
        }
        Some(Self {
            bytes,
            read: 0,
            width,
            run: RunKind::Packed,
            left_in_run: 0,
            numbers: Vec::new(),
            taken: 0,
            vectors: Vectors::best(),
        })
    }

    /// Whether it starts with a run of at least so many ones. It is asked before any number is taken.
    pub fn starts_with_ones(&mut self, count: usize) -> bool {
        self.begin_run().is_some()
            && matches!(self.run, RunKind::Repeated(1))
            && self.left_in_run >= count
    }

    /// Shows `visit` the next `count` numbers, some at a time. It gives nothing if there are fewer.
    #[inline(always)]
    pub fn take(&mut self, mut count: usize, mut visit: impl FnMut(&[u32])) -> Option<()> {
        while count > 0 {
            if self.taken == self.numbers.len() {
                self.decode_ahead()?;
            }
            let part = count.min(self.numbers.len() - self.taken);
            visit(&self.numbers[self.taken..][..part]);
            self.taken += part;
            count -= part;
        }
        Some(())
    }

    /// What follows a page's last number may be anything, so it fails only if it can decode none.
    fn decode_ahead(&mut self) -> Option<()> {
        self.numbers.clear();
        self.taken = 0;
        while self.numbers.len() < AHEAD && (self.left_in_run > 0 || self.begin_run().is_some()) {
            self.decode_part();
        }
        (!self.numbers.is_empty()).then_some(())
    }

    /// Reads the header of a run, which must have a number. Otherwise it reads nothing.
    fn begin_run(&mut self) -> Option<()> {
        let mut bytes = self.bytes.get(self.read..)?;
        let header = u32::try_from(take_varint(&mut bytes)?).ok()? as usize;
        let (run, count) = if header.is_multiple_of(2) {
            let value = take_number(&mut bytes, self.width.div_ceil(8))?;
            (RunKind::Repeated(value), header / 2)
        } else {
            // Some writers cut the last group short.
            let room = (8 * bytes.len()).checked_div(self.width).unwrap_or(usize::MAX);
            if room.div_ceil(GROUP) < header / 2 {
                return None;
            }
            (RunKind::Packed, room.min(header / 2 * GROUP))
        };
        if count == 0 {
            return None;
        }
        self.read = self.bytes.len() - bytes.len();
        self.run = run;
        self.left_in_run = count;
        Some(())
    }

    /// Decodes the rest of the run, or its next [`AHEAD`] numbers.
    fn decode_part(&mut self) {
        let count = self.left_in_run.min(AHEAD);
        let before = self.numbers.len();
        self.left_in_run -= count;
        if let RunKind::Repeated(value) = self.run {
            return self.numbers.resize(before + count, value);
        }
        let groups = count.div_ceil(GROUP);
        self.numbers.resize(before + groups * GROUP, 0);
        let room = self.numbers[before..].as_chunks_mut().0;
        unpack(&self.bytes[self.read..], self.width, room, self.vectors);
        self.numbers.truncate(before + count);
        self.read += groups * self.width;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_each_width_come_back_from_runs_and_groups() {
        let mut random = fastrand::Rng::with_seed(1);
        for width in 0..=WIDEST {
            let mut number = || (random.u64(..) & ((1 << width) - 1)) as u32;
            let repeated = number();
            let packed = Vec::from_iter((0..AHEAD + 3 * GROUP - 2).map(|_| number()));
            let groups = packed.len().div_ceil(GROUP);

            let mut bytes = vec![2 * 5];
            bytes.extend(&repeated.to_le_bytes()[..width.div_ceil(8)]);
            bytes.extend([(2 * groups + 1) as u8 | 0x80, ((2 * groups) >> 7) as u8]);
            let start = bytes.len();
            // The last group is cut short.
            bytes.resize(start + (packed.len() * width).div_ceil(8), 0);
            for bit in 0..packed.len() * width {
                bytes[start + bit / 8] |=
                    ((packed[bit / width] >> (bit % width) & 1) as u8) << (bit % 8);
            }

            let mut runs = Runs::new(bytes.into(), width).unwrap();
            let mut found = Vec::new();
            for count in [3, 7, packed.len() - 5] {
                runs.take(count, |numbers| found.extend_from_slice(numbers)).unwrap();
            }
            assert_eq!(found, [&[repeated; 5][..], &packed].concat(), "{width} bits");
            assert_eq!(runs.take(GROUP, |_| {}), None);
        }
    }
}
