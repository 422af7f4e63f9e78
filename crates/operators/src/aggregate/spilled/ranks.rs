//! Selects from saved values. Groups whose values fit the memory get segments as usual. A larger one is
//! narrowed down by a radix selection, which reads its pages once for each digit.

use std::ops::Range;

use column::Result;
use exec::Memory;
use rayon::prelude::*;
use select::{Selector, Values};

use crate::aggregate::answer::Totals;
use crate::aggregate::groups::Group;
use crate::aggregate::layout::HELD_DOUBLE;
use crate::aggregate::log::{Page, ranked};
use crate::aggregate::saved::{SavedPage, SavedShard};
use crate::aggregate::segments::{choose, select_from};

const DIGIT_BITS: u32 = 11;
const SIGN: u64 = 1 << 63;

/// One held measure's values in one shard.
struct ShardValues<'a> {
    pages: &'a [SavedPage],
    /// For each saved entry, its group's number.
    numbers: &'a [u32],
    fractional: bool,
}

/// For each group of these shards and each rank, the words of the two values that the rank needs.
pub fn pick(
    totals: &Totals,
    held: usize,
    shards: Range<usize>,
    saved: &[SavedShard],
    numbers: &[Vec<u32>],
    memory: &Memory,
) -> Result<Vec<i64>> {
    let wanted = &totals.plan.held[held];
    let most_values = memory.share() / size_of::<i64>() / rayon::current_num_threads();
    let of_shard = |(shard, numbers): (usize, &Vec<u32>)| {
        let fractional = totals.is_fractional(wanted.measure);
        let values = ShardValues { pages: saved[shard].pages(held), numbers, fractional };
        let count_of = |index: usize| {
            totals.count(Group(shard as u32, index as u32 + 1), wanted.measure) as usize
        };
        let groups = totals.shards[shard].count();
        let mut picked = Vec::new();
        let mut first = 0;
        while first < groups {
            let mut bounds = vec![0];
            for index in first..groups {
                let end = bounds[bounds.len() - 1] + count_of(index);
                if end > most_values {
                    break;
                }
                bounds.push(end);
            }
            if bounds.len() == 1 {
                let mut ranks = vec![0; 2 * wanted.ranks.len()];
                choose(&wanted.ranks, count_of(first) as u64, &mut ranks);
                picked.extend(values.narrow(first, ranks)?);
                first += 1;
                continue;
            }
            let placed = values.place(first, &bounds)?;
            let selector = &mut Selector::on_cpu();
            picked.extend(select_from(selector, Values::on_host(&placed), &bounds, &wanted.ranks)?);
            first += bounds.len() - 1;
        }
        Ok(picked)
    };
    let picked: Vec<_> =
        shards.into_par_iter().zip(numbers).map(of_shard).collect::<Result<_>>()?;
    Ok(picked.concat())
}

impl ShardValues<'_> {
    /// Shows `visit` each value of a page: its group's index in the shard, and the word that ranks it.
    fn each(&self, page: &SavedPage, mut visit: impl FnMut(usize, i64)) -> Result<()> {
        let Page { tags, words } = page.load()?;
        for (&tag, &word) in tags.iter().zip(&words) {
            let number = self.numbers[(tag & !HELD_DOUBLE) as usize - 1];
            visit(number as usize - 1, ranked(tag, word, self.fractional));
        }
        Ok(())
    }

    /// The values of the groups from the `first` on, each in its segment.
    fn place(&self, first: usize, bounds: &[usize]) -> Result<Vec<i64>> {
        let (&count, starts) = bounds.split_last().expect("there is a segment");
        let mut placed = vec![0; count];
        let mut cursors = starts.to_vec();
        for page in self.pages {
            self.each(page, |group, word| {
                if let Some(cursor) = cursors.get_mut(group.wrapping_sub(first)) {
                    placed[*cursor] = word;
                    *cursor += 1;
                }
            })?;
        }
        Ok(placed)
    }

    /// The words that have these ranks from 0 in one group.
    fn narrow(&self, group: usize, mut ranks: Vec<u64>) -> Result<Vec<i64>> {
        // Each is the leading bits of one of the words, and its rank is among those that share them.
        let mut prefixes = vec![0; ranks.len()];
        let mut unknown_bits = u64::BITS;
        while unknown_bits > 0 {
            let bits = DIGIT_BITS.min(unknown_bits);
            unknown_bits -= bits;
            let mut different = prefixes.clone();
            different.sort_unstable();
            different.dedup();
            let counts = self.count_digits(group, &different, bits, unknown_bits)?;
            for (prefix, rank) in prefixes.iter_mut().zip(&mut ranks) {
                let own = &counts[different.partition_point(|other| other < prefix) << bits..];
                let mut digit = 0;
                while *rank >= own[digit] {
                    *rank -= own[digit];
                    digit += 1;
                }
                *prefix = *prefix << bits | digit as u64;
            }
        }
        Ok(prefixes.into_iter().map(|word| (word ^ SIGN) as i64).collect())
    }

    /// For each prefix and each digit of so many `bits` after it, how many of a group's words have both.
    fn count_digits(
        &self,
        group: usize,
        prefixes: &[u64],
        bits: u32,
        later_bits: u32,
    ) -> Result<Vec<u64>> {
        let zeros = || vec![0; prefixes.len() << bits];
        let count = |pages: &[SavedPage]| {
            let mut counts = zeros();
            for page in pages {
                self.each(page, |own_group, word| {
                    let leading = (word as u64 ^ SIGN) >> later_bits;
                    if own_group == group
                        && let Ok(at) = prefixes.binary_search(&(leading >> bits))
                    {
                        counts[at << bits | (leading % (1 << bits)) as usize] += 1;
                    }
                })?;
            }
            Ok(counts)
        };
        let add =
            |all: Vec<u64>, own: Vec<u64>| Ok(all.iter().zip(own).map(|(a, b)| a + b).collect());
        let share = self.pages.len().div_ceil(rayon::current_num_threads());
        self.pages.par_chunks(share).map(count).try_reduce(zeros, add)
    }
}
