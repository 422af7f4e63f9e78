//! Chooses and orders the groups: `--having`, `--sort`, the keys, `--limit`.
//!
//! The groups are sorted on one criterion, and each run of ties on the next. A criterion gives
//! every group a 128-bit rank that settles nearly all comparisons without a look at the group. Many
//! groups are first sorted on several criteria at once, by `packing` their ranks.

use std::cmp::Ordering;

use column::{Exact, Kind};
use formats::input::Reading;
use rayon::prelude::*;

use super::columns::Columns;
use super::having;
use super::keys::{KeyColumn, is_plain_integer, word_of_text};
use super::packing::Spread;
use super::values::{Totals, key_value};
use crate::aggregate::groups::Group;
use crate::aggregate::key::key_number;
use crate::aggregate::layout::ROWS_WORD;
use crate::aggregate::plan::{GroupValue, Outline};
use crate::sample_sort;

/// In a rank: groups whose ranks differ in nothing but this bit may still differ.
const UNSURE: u64 = 1;
const MISSING: [u64; 2] = [u64::MAX, !UNSURE];
/// Just before the missing values: NaN, and the words that stand for none, such as `NA`.
const NO_NUMBER: [u64; 2] = [u64::MAX, MISSING[1] - 2];
/// Shorter runs are not worth other threads.
const PARALLEL_FROM: usize = 4096;
/// Where at most one group in so many is wanted, those are selected before they are sorted.
const SELECTED_SHARE: usize = 8;

#[derive(Debug, Clone, Copy)]
pub struct Ranked {
    rank: [u64; 2],
    pub group: Group,
}

#[derive(Clone, Copy)]
enum By<'a> {
    KeyBytes(usize),
    /// A key whose texts are plain numbers.
    KeyValue(usize),
    /// A key whose texts are read as their column's type, and by their bytes among equals.
    KeyRead {
        key: usize,
        reading: &'a Reading,
        is_apart: bool,
    },
    Number(GroupValue),
    Text(GroupValue),
}

struct Criterion<'a> {
    totals: &'a Totals,
    by: By<'a>,
    descending: bool,
}

/// Asks for the memory of the groups that come a little after `at`.
#[inline]
pub fn prefetch_after(totals: &Totals, items: &[Ranked], at: usize) {
    /// Requests that come together walk the page tables side by side.
    const BURST: usize = 16;
    if !at.is_multiple_of(BURST) {
        return;
    }
    let burst = |ahead: usize| items.iter().skip(at + ahead * BURST).take(BURST);
    for &Ranked { group: Group(shard, number), .. } in burst(2) {
        totals.shards[shard as usize].prefetch_entry(number);
    }
    for &Ranked { group: Group(shard, number), .. } in burst(1) {
        totals.shards[shard as usize].prefetch_key(number);
    }
}

/// A word that orders as the double does.
fn rank_of_double(double: f64) -> u64 {
    let bits = (double + 0.0).to_bits();
    if double < 0.0 { !bits } else { bits | 1 << 63 }
}

/// Two words that order as the text's start does, and whether there is more of it.
#[inline]
fn rank_of_text(text: &[u8]) -> (u64, u64, bool) {
    // A copy of a length that varies is a call, and reading it back as words stalls.
    let word_at = |at: usize| u64::from_be_bytes(*text[at..].first_chunk().expect("it is so long"));
    let half_at = |at: usize| {
        u64::from(u32::from_be_bytes(*text[at..].first_chunk().expect("it is so long")))
    };
    let length = text.len();
    let (high, low) = match length {
        0..4 => {
            let start = text.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
            (start << (56 - 8 * length) << 8, 0)
        }
        4..8 => (half_at(0) << 32 | half_at(length - 4) << (64 - 8 * length), 0),
        8..16 => (word_at(0), word_at(length - 8) << (120 - 8 * length) << 8),
        _ => (word_at(0), word_at(8) & !0xFF),
    };
    (high, low | (2 * length.min(16) as u64), length > 15)
}

/// Whether a whole number is the only one with its nearest double.
fn is_small(double: f64) -> bool {
    double.abs() < (1u64 << 53) as f64
}

impl Criterion<'_> {
    fn rank_all(&self, items: &mut [Ranked]) {
        for at in 0..items.len() {
            prefetch_after(self.totals, items, at);
            items[at].rank = self.rank(items[at].group);
        }
    }

    fn rank(&self, group: Group) -> [u64; 2] {
        let (high, low, unsure) = match self.by {
            By::KeyBytes(key) => return self.rank_by_bytes(self.totals.key(group, key)),
            By::Text(value) => {
                let text = self.totals.text(group, value);
                return self.rank_by_bytes(text.as_deref().map(str::as_bytes));
            }
            By::KeyValue(key) => match self.totals.key(group, key) {
                None => return MISSING,
                Some([]) => (0, 2, false),
                Some(text) => {
                    let Some(number) = key_number(text) else { return NO_NUMBER };
                    let double = number.to_f64();
                    (rank_of_double(double), 0, !(is_plain_integer(text) && is_small(double)))
                }
            },
            By::KeyRead { key, reading, is_apart } => {
                let Some(text) = self.totals.key(group, key) else { return MISSING };
                match word_of_text(reading, text) {
                    // The low word keeps the greatest integer from the rank of no value.
                    Some(word) => (word as u64 ^ 1 << 63, 1 << 63, !is_apart),
                    None => return [NO_NUMBER[0], NO_NUMBER[1] | UNSURE],
                }
            }
            // The commonest order of all needs no exact number.
            By::Number(GroupValue::Rows) => {
                (self.totals.entry(group)[ROWS_WORD as usize], 0, false)
            }
            By::Number(value) => {
                let Some(number) = self.totals.number(group, value) else { return MISSING };
                let double = number.to_f64();
                let unsure = match number {
                    _ if double.is_nan() => return NO_NUMBER,
                    Exact::Integer(_) => !is_small(double),
                    other => matches!(other, Exact::Decimal(..)),
                };
                (rank_of_double(double), 0, unsure)
            }
        };
        self.directed(high, low, unsure)
    }

    #[inline(always)]
    fn rank_by_bytes(&self, text: Option<&[u8]>) -> [u64; 2] {
        let Some(text) = text else { return MISSING };
        let (high, low, unsure) = rank_of_text(text);
        self.directed(high, low, unsure)
    }

    #[inline(always)]
    fn directed(&self, high: u64, low: u64, unsure: bool) -> [u64; 2] {
        let flip = if self.descending { u64::MAX } else { 0 };
        [high ^ flip, (low ^ flip) & !UNSURE | u64::from(unsure)]
    }

    #[inline(always)]
    fn compare(&self, left: &Ranked, right: &Ranked) -> Ordering {
        self.compare_with(left, self.totals, right)
    }

    /// Compares one of its own groups with one of some `others`.
    #[inline(always)]
    fn compare_with(&self, left: &Ranked, others: &Totals, right: &Ranked) -> Ordering {
        let sure = |item: &Ranked| joined(item.rank) & !u128::from(UNSURE);
        match sure(left).cmp(&sure(right)) {
            Ordering::Equal if (left.rank[1] | right.rank[1]) & UNSURE != 0 => {
                self.compare_whole(left.group, others, right.group)
            }
            order => order,
        }
    }

    #[cold]
    fn compare_whole(&self, left: Group, others: &Totals, right: Group) -> Ordering {
        let totals = self.totals;
        let order = match self.by {
            By::KeyBytes(key) | By::KeyRead { key, .. } => {
                totals.key(left, key).cmp(&others.key(right, key))
            }
            By::KeyValue(key) => match [totals.key(left, key), others.key(right, key)] {
                [left, right] if left == right => Ordering::Equal,
                [left, right] => {
                    let value = |text: Option<_>| {
                        text.and_then(|text| key_value(text, Kind::Number))
                            .expect("all keys are numbers")
                    };
                    value(left).break_tie(&value(right)).then(left.cmp(&right))
                }
            },
            By::Text(value) => totals.text(left, value).cmp(&others.text(right, value)),
            By::Number(value) => {
                let both = totals.number(left, value).zip(others.number(right, value));
                both.map_or(Ordering::Equal, |(left, right)| left.break_tie(&right))
            }
        };
        if self.descending { order.reverse() } else { order }
    }
}

fn joined([high, low]: [u64; 2]) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

/// A group's rank by each criterion. One walk along its key finds the cells that come in order.
#[inline(always)]
fn ranks<'a>(criteria: &'a [Criterion<'a>], group: Group) -> impl Iterator<Item = u128> + use<'a> {
    let mut cells = criteria[0].totals.keys(group);
    let mut next = 0;
    criteria.iter().map(move |criterion| match criterion.by {
        By::KeyBytes(key) if key == next => {
            next += 1;
            joined(criterion.rank_by_bytes(cells.next().flatten()))
        }
        _ => joined(criterion.rank(group)),
    })
}

/// How many of the first criteria fit one rank, and are enough to part nearly all of so many items.
fn packable(spreads: &[Spread], items: usize) -> usize {
    /// Values do not fill their bits evenly, so this many more are wanted than would number the items.
    const SPARE_BITS: u32 = 12;
    let mut bits = 0;
    let fits = |spread: &&Spread| {
        let is_needed = bits < items.ilog2() + SPARE_BITS;
        bits += spread.bits();
        is_needed && bits <= u128::BITS && !spread.has(UNSURE.into())
    };
    spreads.iter().take_while(fits).count()
}

/// Sorts all items, unless fewer than two criteria can be packed. It says whether it has. It is faster if
/// a copy of them fits `spare_bytes`.
fn sort_packed(items: &mut Vec<Ranked>, criteria: &[Criterion<'_>], spare_bytes: usize) -> bool {
    const SAMPLE: usize = 256;
    let spreads_of = |step: usize, criteria: &[Criterion<'_>]| {
        let groups = items.par_iter().step_by(step).map(|item| item.group);
        Spread::of_each(groups, criteria.len(), |group| ranks(criteria, group))
    };
    let likely = packable(&spreads_of(items.len().div_ceil(SAMPLE), criteria), items.len());
    if likely < 2 {
        return false;
    }
    let spreads = spreads_of(1, &criteria[..likely]);
    let count = packable(&spreads, items.len());
    if count < 2 {
        return false;
    }

    let packers = Vec::from_iter(spreads[..count].iter().map(|spread| spread.packer()));
    items.par_iter_mut().for_each(|item| {
        let mut packed = 0;
        for (packer, rank) in packers.iter().zip(ranks(criteria, item.group)) {
            packed = packer.append(packed, rank);
        }
        item.rank = [(packed >> 64) as u64, packed as u64];
    });
    let key = |item: &Ranked| joined(item.rank);
    if size_of_val(&items[..]) <= spare_bytes {
        let share = items.len().div_ceil(4 * rayon::current_num_threads());
        *items = sample_sort::sort(&Vec::from_iter(items.chunks(share)), key).items;
    } else {
        items.par_sort_unstable_by_key(key);
    }
    let ties = items.par_chunk_by_mut(|left, right| left.rank == right.rank);
    ties.for_each(|run| sort(run, &criteria[count..], usize::MAX));
    true
}

/// Sorts at least the first `limit` items.
fn sort(mut items: &mut [Ranked], criteria: &[Criterion<'_>], limit: usize) {
    if items.len() <= 1 {
        return;
    }
    let Some((criterion, later)) = criteria.split_first() else { return };
    let compare = |left: &Ranked, right: &Ranked| criterion.compare(left, right);
    let tied = |left: &Ranked, right: &Ranked| compare(left, right).is_eq();
    if items.len() < PARALLEL_FROM {
        criterion.rank_all(items);
        items.sort_unstable_by(compare);
        return items.chunk_by_mut(tied).for_each(|run| sort(run, later, limit));
    }
    items.par_chunks_mut(PARALLEL_FROM).for_each(|items| criterion.rank_all(items));
    if limit < items.len() / SELECTED_SHARE {
        let (_, &mut last, rest) = items.select_nth_unstable_by(limit, compare);
        let mut ties = 0;
        for at in 0..rest.len() {
            if tied(&rest[at], &last) {
                rest.swap(at, ties);
                ties += 1;
            }
        }
        items = &mut items[..limit + 1 + ties];
    }
    items.par_sort_unstable_by(compare);
    if !later.is_empty() {
        items.par_chunk_by_mut(tied).for_each(|run| sort(run, later, limit));
    }
}

/// How the groups are ordered by one key.
fn by_key<'a>(outline: &Outline, keys: &'a [KeyColumn], key: usize) -> By<'a> {
    match (outline.keys[key], &keys[key].reading) {
        (value, _) if value.kind().is_time() => By::Number(value),
        _ if outline.keys_by_bytes => By::KeyBytes(key),
        _ if keys[key].all_numbers => By::KeyValue(key),
        (_, Some(reading)) => By::KeyRead { key, reading, is_apart: keys[key].is_apart },
        (_, None) => By::KeyBytes(key),
    }
}

/// Whether a key is ordered by its bytes.
pub fn is_by_bytes(outline: &Outline, keys: &[KeyColumn], key: usize) -> bool {
    matches!(by_key(outline, keys, key), By::KeyBytes(_))
}

fn criteria<'a>(
    totals: &'a Totals,
    outline: &Outline,
    keys: &'a [KeyColumn],
) -> Vec<Criterion<'a>> {
    let chosen = outline.sort.iter().map(|&(value, descending)| match value {
        GroupValue::Key(key, _) => (by_key(outline, keys, key), descending),
        _ if value.kind() == Kind::Text => (By::Text(value), descending),
        _ => (By::Number(value), descending),
    });
    let by_keys = (0..keys.len()).map(|key| (by_key(outline, keys, key), false));
    chosen.chain(by_keys).map(|(by, descending)| Criterion { totals, by, descending }).collect()
}

fn unranked(group: Group) -> Ranked {
    Ranked { rank: [0; 2], group }
}

/// All groups, in no order.
pub fn all_of(totals: &Totals) -> Vec<Ranked> {
    let indices = (0..totals.numbering.count()).into_par_iter();
    indices.map(|index| unranked(totals.numbering.group(index))).collect()
}

/// Keeps the first `limit` of these groups, in order.
pub fn sort_first(totals: &Totals, columns: &Columns, items: &mut Vec<Ranked>, limit: usize) {
    let Columns { outline, keys, spare_bytes, .. } = columns;
    let criteria = criteria(totals, outline, keys);
    let sorts_many = items.len() >= PARALLEL_FROM && limit >= items.len() / SELECTED_SHARE;
    if !(sorts_many && criteria.len() > 1 && sort_packed(items, &criteria, *spare_bytes)) {
        sort(items, &criteria, limit);
    }
    items.truncate(limit);
}

/// The groups of the answer, in order.
pub fn arrange(totals: &Totals, columns: &Columns) -> Vec<Ranked> {
    let outline = &columns.outline;
    let mut items = match outline.having {
        Some(test) => having::passing(totals, test).map(unranked).collect(),
        None => all_of(totals),
    };
    sort_first(totals, columns, &mut items, outline.limit.unwrap_or(usize::MAX));
    items
}

/// For each of some `others`, how many of these `sorted` groups come before it.
pub fn places_of(
    others: &Totals,
    totals: &Totals,
    sorted: &[Group],
    outline: &Outline,
    keys: &[KeyColumn],
) -> Vec<usize> {
    let own_criteria = criteria(totals, outline, keys);
    let other_criteria = criteria(others, outline, keys);
    let compare = |group: Group, other: Group| {
        let mut orderings = own_criteria.iter().zip(&other_criteria).map(|(own, theirs)| {
            let left = Ranked { rank: own.rank(group), group };
            own.compare_with(&left, others, &Ranked { rank: theirs.rank(other), group: other })
        });
        orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
    };
    let place =
        |other: Ranked| sorted.partition_point(|&group| compare(group, other.group).is_lt());
    all_of(others).into_iter().map(place).collect()
}
