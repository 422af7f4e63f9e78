//! Held values in the order of their rows, as `kernels/aggregate/layout.h` describes them.

use column::Number;
use column::rank::reorder;
use expr::layout::KIND_DOUBLE;

use crate::aggregate::groups::Group;
use crate::aggregate::layout::HELD_DOUBLE;

/// What a value takes with its tag.
pub const VALUE_BYTES: usize = 12;
const PAGE_VALUES: usize = 1 << 18;
/// Every integer up to this size is a double.
const EXACT: u64 = 1 << 53;

#[derive(Default)]
pub struct Page {
    pub tags: Vec<u32>,
    pub words: Vec<i64>,
}

/// The values of one measure. Their tags name the entries of one table.
#[derive(Default)]
pub struct Log(pub Vec<Page>);

/// The logs of a table that has been merged, and the group that each of its entries became.
pub struct Sealed {
    pub groups: Vec<Group>,
    pub logs: Vec<Log>,
}

impl Sealed {
    /// How much memory it takes.
    pub fn bytes(&self) -> usize {
        let values = self.logs.iter().flat_map(|log| &log.0).map(|page| page.tags.len());
        size_of_val(&self.groups[..]) + values.sum::<usize>() * VALUE_BYTES
    }
}

/// For each row the first word of its entry, or 0 if it has none, and the size of an entry.
type EntryStarts<'a> = (&'a [u32], usize);

/// Divides a multiple of `stride` by it.
#[inline(always)]
fn entry_of(stride: usize) -> impl Fn(u32) -> u32 {
    let inverse = (1u64 << 32).div_ceil(stride as u64);
    move |start| ((u64::from(start) * inverse) >> 32) as u32
}

/// The word by which a held value is ranked.
#[inline(always)]
pub fn ranked(tag: u32, word: i64, fractional: bool) -> i64 {
    match (tag & HELD_DOUBLE != 0, fractional) {
        (true, true) => reorder(word),
        (false, true) => reorder((word as f64).to_bits() as i64),
        (true, false) => f64::from_bits(word as u64) as i64,
        (false, false) => word,
    }
}

impl Log {
    /// A page with room for so many more values. Pages grow, so that a short log stays small.
    fn page(&mut self, values: usize) -> &mut Page {
        let last = self.0.last().map_or((0, 0), |page| (page.tags.len(), page.tags.capacity()));
        if self.0.is_empty() || last.0 + values > last.1 {
            let room = (2 * last.1).min(PAGE_VALUES).max(values);
            self.0.push(Page { tags: Vec::with_capacity(room), words: Vec::with_capacity(room) });
        }
        self.0.last_mut().expect("one was just added")
    }

    /// Adds each row's value, unless it is missing.
    #[inline(always)]
    pub fn add(&mut self, (starts, stride): EntryStarts<'_>, value: impl Fn(usize) -> Number) {
        let page = self.page(starts.len());
        let entry = entry_of(stride);
        for (row, &start) in starts.iter().enumerate() {
            let value = value(row);
            if start != 0 && value.is_present() {
                // An integer may have been given places, and a large one must not lose by that.
                let large = value.kind != KIND_DOUBLE && value.bits.unsigned_abs() > EXACT;
                let (mark, word) = match large.then(|| value.whole()).flatten().unwrap_or(value) {
                    Number { bits, kind: 0 } => (0, bits),
                    other => (HELD_DOUBLE, other.to_f64().to_bits() as i64),
                };
                page.tags.push(entry(start) | mark);
                page.words.push(word);
            }
        }
    }

    /// Adds a decimal with these places for every row.
    #[inline(always)]
    pub fn add_digits(
        &mut self,
        rows @ (starts, stride): EntryStarts<'_>,
        digits: &[i64],
        places: u32,
    ) {
        // So small an integer becomes a double by an addition, which vectors have.
        const BIAS: f64 = (3u64 << 51) as f64;
        let small = |digits: i64| digits.wrapping_add(1 << 51) as u64 >> 52;
        let all_small = digits.iter().fold(0, |any, &digits| any | small(digits)) == 0;
        if starts.iter().fold(places > 0 && !all_small, |any, &start| any | (start == 0)) {
            return self.add(rows, |row| Number { bits: digits[row], kind: places });
        }
        let page = self.page(starts.len());
        let entry = entry_of(stride);
        let mark = if places == 0 { 0 } else { HELD_DOUBLE };
        page.tags.extend(starts.iter().map(|&start| entry(start) | mark));
        if places == 0 {
            return page.words.extend_from_slice(digits);
        }
        let scale = Number::power_of_ten(places) as f64;
        let double =
            |digits: i64| f64::from_bits(BIAS.to_bits().wrapping_add(digits as u64)) - BIAS;
        page.words.extend(digits.iter().map(|&digits| (double(digits) / scale).to_bits() as i64));
    }
}
