//! Chooses a block's code tables, and one of them for each group of symbols.
//!
//! The alphabet is cut into a range for each table, and a group starts with the table whose range
//! has most of its symbols. Then, in each round, every table gets the code lengths that suit its
//! groups, and all groups move at once to the table that codes them shortest. A table costs a bit
//! more for each neighbouring group that had another, since a selector that repeats is cheap. Among
//! equals the first table wins. Its twin is `kernels/bzip2_tables.cu`.

use crate::format::{GROUP, MOST_SYMBOLS, MOST_TABLES};
use crate::layout::{
    self, FIFTH_TABLE_AT, FOURTH_TABLE_AT, LONGEST_CODE, SIXTH_TABLE_AT, TABLE_ROUNDS,
    THIRD_TABLE_AT,
};

const MORE_TABLES_AT: [u32; 4] = [THIRD_TABLE_AT, FOURTH_TABLE_AT, FIFTH_TABLE_AT, SIXTH_TABLE_AT];
const COST_BITS: usize = layout::COST_BITS as usize;

type Counts = [u32; MOST_SYMBOLS];
pub type Lengths = [u8; MOST_SYMBOLS];

pub struct Tables {
    pub lengths: Vec<Lengths>,
    pub selectors: Vec<u8>,
}

/// A symbol's count in quarters, drawn a little towards those of its neighbours, since a table is
/// written as the steps between their lengths. An absent symbol needs a code too.
fn weight(counts: &[u32], symbol: usize) -> u32 {
    let own = counts[symbol] as i32;
    let pull =
        |other| counts.get(other).map_or(0, |&count: &u32| (count as i32 - own).clamp(-8, 8));
    (4 * own + pull(symbol.wrapping_sub(1)) + pull(symbol + 1)).max(2) as u32
}

/// Huffman's lengths. Symbols are taken by weight and then by number, and before a subtree of equal
/// weight. While a code is too long, all weights are halved.
fn code_lengths(counts: &[u32]) -> Lengths {
    let leaves = counts.len();
    let mut order = Vec::from_iter((0..leaves).map(|symbol| (weight(counts, symbol), symbol)));
    order.sort_unstable();
    let mut weights = [0; 2 * MOST_SYMBOLS];
    let mut parents = [0; 2 * MOST_SYMBOLS];
    weights.iter_mut().zip(&order).for_each(|(weight, leaf)| *weight = leaf.0);
    loop {
        let mut leaf = 0;
        let mut subtree = leaves;
        for node in leaves..2 * leaves - 1 {
            weights[node] = 0;
            for _ in 0..2 {
                let is_leaf =
                    leaf < leaves && (subtree == node || weights[leaf] <= weights[subtree]);
                let child = if is_leaf { &mut leaf } else { &mut subtree };
                weights[node] += weights[*child];
                parents[*child] = node;
                *child += 1;
            }
        }
        let mut depths = [0u8; 2 * MOST_SYMBOLS];
        (0..2 * leaves - 2).rev().for_each(|node| depths[node] = depths[parents[node]] + 1);
        // The first leaf is among the deepest.
        if u32::from(depths[0]) <= LONGEST_CODE {
            let mut lengths = [0; MOST_SYMBOLS];
            order.iter().zip(depths).for_each(|(&(_, symbol), depth)| lengths[symbol] = depth);
            return lengths;
        }
        weights[..leaves].iter_mut().for_each(|weight| *weight = *weight / 2 + 1);
    }
}

/// A word of costs for each symbol, with room for any nine bits.
type Costs = [u64; 512];

/// The table under which a group costs least, with `extra` added.
#[inline]
fn cheapest(group: &[u16], costs: &Costs, tables: usize, extra: impl Fn(u8) -> u64) -> u8 {
    let all: u64 = group.iter().map(|&symbol| costs[usize::from(symbol) % 512]).sum();
    let cost = |table| (all >> (COST_BITS * table)) % (1 << COST_BITS) + extra(table as u8);
    let least = (0..tables).map(|table| 8 * cost(table) + table as u64).min();
    (least.expect("two tables or more") % 8) as u8
}

/// A symbol costs 1 outside its range. A range ends where it comes nearest to an equal share of the
/// symbols that no earlier range has.
fn range_costs(symbols: &[u16], tables: usize) -> Costs {
    let mut counts = [0; 512];
    symbols.iter().for_each(|&symbol| counts[usize::from(symbol) % 512] += 1);
    let ones: u64 = (0..tables).map(|table| 1 << (COST_BITS * table)).sum();
    let mut table = 0;
    let mut left = symbols.len();
    let mut taken = 0;
    counts.map(|count: usize| {
        if taken > 0 && table + 1 < tables && (2 * taken + count) * (tables - table) > 2 * left {
            table += 1;
            left -= taken;
            taken = 0;
        }
        taken += count;
        ones - (1 << (COST_BITS * table))
    })
}

/// The tables for symbols below `alphabet`.
pub fn choose(symbols: &[u16], alphabet: usize) -> Tables {
    let tables =
        2 + MORE_TABLES_AT.iter().filter(|&&count| symbols.len() >= count as usize).count();
    let costs = range_costs(symbols, tables);
    let first = |group| cheapest(group, &costs, tables, |_| 0);
    let mut selectors = Vec::from_iter(symbols.chunks(GROUP).map(first));
    let mut counts: [Counts; MOST_TABLES] = [[0; MOST_SYMBOLS]; MOST_TABLES];
    for (group, &table) in symbols.chunks(GROUP).zip(&selectors) {
        let counts = &mut counts[usize::from(table)];
        group.iter().for_each(|&symbol| counts[usize::from(symbol)] += 1);
    }
    let fit = |counts: &[Counts]| {
        Vec::from_iter(counts[..tables].iter().map(|counts| code_lengths(&counts[..alphabet])))
    };
    for _ in 0..TABLE_ROUNDS {
        let mut costs = [0u64; 512];
        for (table, lengths) in fit(&counts).iter().enumerate() {
            for (cost, &length) in costs.iter_mut().zip(lengths) {
                *cost |= u64::from(length) << (COST_BITS * table);
            }
        }
        let mut before = None;
        for (number, group) in symbols.chunks(GROUP).enumerate() {
            let own = selectors[number];
            let after = selectors.get(number + 1).copied();
            let unlike = |table| u64::from(before != Some(table)) + u64::from(after != Some(table));
            let best = cheapest(group, &costs, tables, unlike);
            before = Some(own);
            selectors[number] = best;
            // Few groups move, so the counts are mended and not made anew.
            if let Ok([from, to]) = counts.get_disjoint_mut([own, best].map(usize::from)) {
                for &symbol in group {
                    from[usize::from(symbol)] -= 1;
                    to[usize::from(symbol)] += 1;
                }
            }
        }
    }
    Tables { lengths: fit(&counts), selectors }
}
