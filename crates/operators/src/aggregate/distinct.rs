//! Distinct counts. The scan groups by the values of the first one too, on whichever device, and
//! these fine groups are then rolled up into the ones that were asked for. Each further count has
//! fine groups of its own, in a side table on the CPU.
//!
//! Only then is it known what a column holds. If that is numbers, bools or times, texts of one
//! value count once, and `NA` and its kin do not count.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use column::{Identity, Kind};
use exec::Memory;
use expr::Catalog;
use formats::input::{Census, Reading, Source};
use rayon::prelude::*;

use crate::aggregate::answer::Totals;
use crate::aggregate::groups::{Entries, Group, Groups};
use crate::aggregate::key;
use crate::aggregate::plan::{Outline, Plan};
use crate::aggregate::segments::Segments;
use crate::aggregate::shards::{self, Numbering, Shards};

/// The groups of the answer, with their distinct counts.
pub fn roll_up(
    mut plan: Plan,
    outline: &Outline,
    fine: Vec<Groups>,
    side_tables: Vec<Vec<Groups>>,
    fractional: &[u32],
    source: &Source,
) -> (Totals, Segments) {
    if plan.distinct.is_empty() {
        let totals = Totals::new(Arc::new(plan), outline, fine, fractional);
        let numbering = Numbering::new(&totals.shards);
        return (totals, Segments { numbering, rolled_into: Vec::new() });
    }
    plan.keys.pop();
    plan.side_tables.clear();
    let coarse = Shards::new(&plan, &Memory::unlimited());
    let rolled_into = fine
        .par_iter()
        .map(|groups| absorb_by_first_keys(plan.keys.len(), groups, &coarse))
        .collect();
    let coarse = coarse.into_groups();
    let mut totals = Totals::new(Arc::new(plan), outline, coarse, fractional);
    let segments = Segments { numbering: Numbering::new(&totals.shards), rolled_into };
    let first = count(&totals.plan, 0, &fine, &segments, source);
    totals.distinct.push(first);
    drop(fine);
    for (index, fine) in (1..).zip(side_tables) {
        let rolled_into = fine.par_iter().map(|groups| find_by_first_keys(&totals, groups));
        let numbering = Numbering::new(&totals.shards);
        let segments = Segments { numbering, rolled_into: rolled_into.collect() };
        let counts = count(&totals.plan, index, &fine, &segments, source);
        totals.distinct.push(counts);
    }
    (totals, segments)
}

/// Puts in `words` the key that a fine group has with only its first cells.
pub fn shorten(keys: usize, fine_key: &[u64], words: &mut Vec<u64>) {
    let cells = key::cells(fine_key).take(keys);
    let length = cells.map(|cell| cell.unwrap_or_default().len() / 8 + 1).sum();
    words.clear();
    words.extend_from_slice(&fine_key[..length]);
    words.resize(length.max(2), 0);
}

/// Merges fine groups into coarse ones, and tells which each became.
pub fn absorb_by_first_keys(keys: usize, fine: &Groups, coarse: &Shards<'_>) -> Vec<Group> {
    let plan = coarse.plan;
    let mut shortened = Groups::new(plan, false);
    let mut words = Vec::new();
    for number in 1..=fine.count() as u32 {
        shorten(keys, fine.key(number), &mut words);
        shortened.append(plan.hasher.words(&words), &words);
        shortened.entry_mut(number)[2..].copy_from_slice(&fine.entry(number)[2..]);
    }
    let Entries { words, arena, .. } = shortened.entries();
    coarse.absorb(Entries { words, arena, ..fine.entries() })
}

/// The group of the answer that each group of a side table belongs to.
fn find_by_first_keys(totals: &Totals, fine: &Groups) -> Vec<Group> {
    let mut words = Vec::new();
    let find = |number| {
        shorten(totals.plan.keys.len(), fine.key(number), &mut words);
        let hash = totals.plan.hasher.words(&words);
        shards::find(&totals.shards, hash, &words).expect("all tables count the same rows")
    };
    (1..=fine.count() as u32).map(find).collect()
}

/// The `index`th distinct count of each group, from the fine groups that have its values.
fn count(
    plan: &Plan,
    index: usize,
    fine: &[Groups],
    segments: &Segments,
    source: &Source,
) -> Vec<u64> {
    let keys = plan.keys.len();
    let groups = segments.numbering.count();
    let texts = texts_of(keys, fine).map(|(group, text)| (segments.of(group), text));
    // A key of such a type was written from its value, so each text is another value.
    if matches!(plan.distinct[index].kind, Kind::Integer | Kind::Date) {
        return count_each(texts.map(|(segment, _)| segment).collect(), groups);
    }
    let reading = reading_of(add_to_census(new_census(plan, index, source), keys, fine), source);
    let present = texts.filter(|(_, text)| !reading.is_missing(text));
    if reading.kind == Kind::Text {
        return count_each(present.map(|(segment, _)| segment).collect(), groups);
    }
    // Several texts may have one value.
    let values = present.map(|(segment, text)| (segment, identity(&reading, text)));
    let mut values = Vec::from_par_iter(values);
    values.par_sort_unstable();
    values.dedup();
    count_each(values.into_par_iter().map(|(segment, _)| segment).collect(), groups)
}

/// The text that follows so many cells in a fine group's key, unless it is missing.
pub fn counted_text(keys: usize, fine_key: &[u64]) -> Option<&[u8]> {
    key::cells(fine_key).nth(keys).expect("a cell for each key")
}

fn texts_of(keys: usize, fine: &[Groups]) -> impl ParallelIterator<Item = (Group, &[u8])> {
    fine.par_iter().zip(0..fine.len() as u32).flat_map_iter(move |(groups, shard)| {
        (1..=groups.count() as u32).filter_map(move |number| {
            Some((Group(shard, number), counted_text(keys, groups.key(number))?))
        })
    })
}

/// A census for the `index`th distinct count, which has seen no text.
pub fn new_census<'a>(plan: &Plan, index: usize, source: &'a Source) -> Census<'a> {
    Census::new(source, plan.distinct[index].column, plan.distinct[index].kind)
}

/// A new census after the texts of these fine groups.
pub fn add_to_census<'a>(new: Census<'a>, keys: usize, fine: &[Groups]) -> Census<'a> {
    new.after(texts_of(keys, fine).map(|(_, text)| text))
}

/// How the texts are read. The user is told what that assumes.
pub fn reading_of(census: Census<'_>, source: &Source) -> Reading {
    let reading = census.finish();
    if reading.kind != Kind::Text && !reading.has_wide_values {
        reading.notice.iter().for_each(|notice| source.notice(notice.clone()));
    }
    reading
}

/// Words that are equal for texts of equal value, in a column that is not text.
pub fn identity(reading: &Reading, text: &[u8]) -> [u64; 3] {
    if !reading.has_wide_values {
        let own = Identity::new(reading.value(text), reading.kind == Kind::Float);
        return [own.word as u64, own.excess as u64, 0];
    }
    match reading.wide(text) {
        Some(wide) => [wide.digits as u64, (wide.digits >> 64) as u64, wide.places.into()],
        None => [reading.value(text).bits as u64, 0, u64::MAX],
    }
}

/// How often each of so many segments is listed.
fn count_each(listed: Vec<usize>, segments: usize) -> Vec<u64> {
    let counts = Vec::from_iter((0..segments).map(|_| AtomicU64::new(0)));
    listed.par_chunk_by(|a, b| a == b).for_each(|run| {
        counts[run[0]].fetch_add(run.len() as u64, Relaxed);
    });
    counts.into_iter().map(AtomicU64::into_inner).collect()
}
