//! The ranges of keys that a pass looks at closely. Every key has exactly one bin: a part of a
//! window, or the whole gap between two.

use std::ops::RangeInclusive;

use crate::bins::Bins;
use crate::layout::{FEW_WINDOWS, MOST_BINS, WINDOW_SLOTS, Window};

pub const MOST_WINDOWS: usize = WINDOW_SLOTS as usize - 1;

pub struct Windows {
    /// The slot of the keys below all windows, and then the windows in order.
    pub slots: Vec<Window>,
    pub bin_count: usize,
    /// Whether the windows are few, and those wider than one key are expected to hold few keys.
    pub sparse: bool,
}

impl Windows {
    /// Shares the bins among `ranges`, which are in order and apart. Those that are wider than one
    /// key should hold about `share` of the keys.
    pub fn new(ranges: &[RangeInclusive<u64>], share: f64) -> Self {
        assert!((1..=MOST_WINDOWS).contains(&ranges.len()));
        let wide = ranges.iter().filter(|range| range.start() < range.end()).count();
        let each = (MOST_BINS as usize - 1 - 2 * ranges.len() + wide) / wide.max(1);
        let mut slots = vec![bytemuck::Zeroable::zeroed()];
        let mut first_bin = 1;
        for range in ranges {
            let span = range.end() - range.start();
            let shift = (0..64).find(|shift| span >> shift < each as u64).expect("two bins each");
            let gap_bin = first_bin + (span >> shift) as u32 + 1;
            slots.push(Window { low: *range.start(), span, first_bin, gap_bin, shift });
            first_bin = gap_bin + 1;
        }
        let sparse = ranges.len() <= FEW_WINDOWS as usize && share < 1.0 / 8.0;
        Self { slots, bin_count: first_bin as usize, sparse }
    }

    pub fn windows(&self) -> &[Window] {
        &self.slots[1..]
    }

    /// Whether `key` lies in a window.
    pub fn holds(&self, key: u64) -> bool {
        self.windows().iter().any(|window| key.wrapping_sub(window.low) <= window.span)
    }

    /// Fills in the gaps' bins, given how many of `count` keys are below each window.
    pub fn fill_gaps(&self, bins: &mut [u64], below: &[u64], count: u64) {
        let mut counted = 0;
        for (slot, &next) in
            self.slots.iter().zip(below[..self.windows().len()].iter().chain([&count]))
        {
            let inside: u64 = bins[slot.first_bin as usize..slot.gap_bin as usize].iter().sum();
            bins[slot.gap_bin as usize] = next - counted - inside;
            counted = next;
        }
    }
}

impl Bins for Windows {
    fn keys_of(&self, number: usize, last: u64) -> RangeInclusive<u64> {
        let slot = self.slots.partition_point(|window| (window.gap_bin as usize) < number);
        let Window { low, span, first_bin, gap_bin, shift } = self.slots[slot];
        if number == gap_bin as usize {
            let high = self.slots.get(slot + 1).map_or(last, |next| next.low - 1);
            return if slot == 0 { 0..=high } else { low + span + 1..=high };
        }
        let offset = (number as u64 - u64::from(first_bin)) << shift;
        low + offset..=low + span.min(offset | ((1 << shift) - 1))
    }

    fn bin_of(&self, key: u64) -> usize {
        self.slots[self.windows().partition_point(|window| window.low <= key)].bin(key).0
    }
}

impl Window {
    /// The bin of a key of this slot, and whether it is one to keep.
    #[inline(always)]
    pub(crate) fn bin(&self, key: u64) -> (usize, bool) {
        let offset = key - self.low;
        let inside = offset <= self.span;
        let within = self.first_bin.wrapping_add((offset >> self.shift) as u32);
        let bin = std::hint::select_unpredictable(inside, within, self.gap_bin);
        (bin as usize, inside & (self.shift != 0))
    }
}
