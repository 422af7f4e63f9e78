// Chooses a block's code tables and selectors, step for step as `cpu/tables.rs` does and explains.
#include "collectives.cuh"
#include "layout.h"

namespace {

// One table's counts, and the room to make its code in.
struct Table {
    u32 counts[MOST_SYMBOLS];
    u32 leaf_weights[MOST_SYMBOLS];
    // The nodes of the tree, with the leaves first and in the order of their weights.
    u32 weights[2 * MOST_SYMBOLS];
    u16 parents[2 * MOST_SYMBOLS];
    u8 depths[2 * MOST_SYMBOLS];
    u16 leaf_of[MOST_SYMBOLS];
};

DEVICE u32 weight(const u32* counts, u32 symbol, u32 alphabet) {
    i32 own = counts[symbol], sum = 4 * own;
    if (symbol > 0) sum += greater(-8, lesser(i32(counts[symbol - 1]) - own, 8));
    if (symbol + 1 < alphabet) sum += greater(-8, lesser(i32(counts[symbol + 1]) - own, 8));
    return greater(sum, 2);
}

// One thread makes the depths from the sorted weights.
DEVICE void grow_tree(Table& table, u32 leaves) {
    for (u32 root = 2 * leaves - 2;;) {
        for (u32 node = leaves, leaf = 0, subtree = leaves; node <= root; node++) {
            u32 sum = 0;
            for (u32 side = 0; side < 2; side++) {
                bool is_leaf = leaf < leaves &&
                               (subtree == node || table.weights[leaf] <= table.weights[subtree]);
                u32 child = is_leaf ? leaf++ : subtree++;
                sum += table.weights[child];
                table.parents[child] = node;
            }
            table.weights[node] = sum;
        }
        table.depths[root] = 0;
        for (u32 node = root; node-- > 0;) {
            table.depths[node] = table.depths[table.parents[node]] + 1;
        }
        if (table.depths[0] <= LONGEST_CODE) return;
        for (u32 leaf = 0; leaf < leaves; leaf++) table.weights[leaf] = table.weights[leaf] / 2 + 1;
    }
}

// All threads make each symbol's word of costs from the counts.
DEVICE void fit(Table* tables, u32 count, u32 alphabet, u64* costs) {
    __syncthreads();
    for (u32 item = threadIdx.x; item < count * alphabet; item += CODING_THREADS) {
        Table& table = tables[item / alphabet];
        table.leaf_weights[item % alphabet] = weight(table.counts, item % alphabet, alphabet);
    }
    __syncthreads();
    for (u32 item = threadIdx.x; item < count * alphabet; item += CODING_THREADS) {
        Table& table = tables[item / alphabet];
        u32 symbol = item % alphabet, own = table.leaf_weights[symbol], leaf = 0;
        for (u32 other = 0; other < alphabet; other++) {
            leaf += table.leaf_weights[other] < own + (other < symbol);
        }
        table.weights[leaf] = own;
        table.leaf_of[symbol] = leaf;
    }
    __syncthreads();
    if (lane() == 0 && warp() < count) grow_tree(tables[warp()], alphabet);
    __syncthreads();
    if (u32 symbol = threadIdx.x; symbol < alphabet) {
        u64 cost = 0;
        for (u32 number = 0; number < count; number++) {
            cost |= u64(tables[number].depths[tables[number].leaf_of[symbol]])
                    << COST_BITS * number;
        }
        costs[symbol] = cost;
    }
    __syncthreads();
}

// One thread cuts the alphabet into ranges. A symbol costs 1 outside its own.
DEVICE void range_costs(const u32* counts, u32 alphabet, u32 left, u32 tables, u64* costs) {
    u64 ones = 0;
    for (u32 table = 0; table < tables; table++) ones |= 1ull << COST_BITS * table;
    for (u32 symbol = 0, table = 0, taken = 0; symbol < alphabet; symbol++) {
        u32 count = counts[symbol];
        if (taken > 0 && table + 1 < tables && (2 * taken + count) * (tables - table) > 2 * left) {
            table++;
            left -= taken;
            taken = 0;
        }
        taken += count;
        costs[symbol] = ones - (1ull << COST_BITS * table);
    }
}

struct Group {
    const u16* symbols;
    u32 count;

    // A table costs one more for each of `before` and `after` that it is not.
    DEVICE u32 cheapest(const u64* costs, u32 tables, u32 before, u32 after) const {
        u64 all = 0;
        for (u32 at = 0; at < count; at++) all += costs[symbols[at]];
        u32 least = ~0u;
        for (u32 table = 0; table < tables; table++) {
            u32 cost = u32(all >> COST_BITS * table) % (1 << COST_BITS);
            least = lesser(least, 8 * (cost + (table != before) + (table != after)) + table);
        }
        return least % 8;
    }

    DEVICE void add_to(u32* counts, i32 step) const {
        for (u32 at = 0; at < count; at++) atomicAdd(&counts[symbols[at]], u32(step));
    }
};

}  // namespace

static_assert(TABLE_ROUNDS % 2 == 0, "the last round must write the first half of the selectors");
static_assert(CODING_THREADS >= MOST_SYMBOLS && CODING_THREADS >= MOST_TABLES * WARP);

// A block of threads for each block.
KERNEL(bzip2_choose_tables, CodingArguments, CODING_THREADS, 1) {
    constexpr u32 NONE = MOST_TABLES;
    __shared__ Table tables[MOST_TABLES];
    __shared__ u64 costs[MOST_SYMBOLS];
    __shared__ u32 totals[MOST_SYMBOLS];
    PlainBlock& block = arguments.batch.blocks[blockIdx.x];
    u32 stride = arguments.batch.stride, length = block.symbols;
    const u16* symbols = arguments.symbols + blockIdx.x * stride;
    u8* halves = arguments.selectors + blockIdx.x * stride;
    u32 alphabet = symbols[length - 1] + 1, groups = (length + GROUP - 1) / GROUP;
    u32 count = 2 + (length >= THIRD_TABLE_AT) + (length >= FOURTH_TABLE_AT) +
                (length >= FIFTH_TABLE_AT) + (length >= SIXTH_TABLE_AT);
    auto group_at = [&](u32 number) {
        return Group{symbols + number * GROUP, lesser(GROUP, length - number * GROUP)};
    };

    if (threadIdx.x < alphabet) {
        totals[threadIdx.x] = 0;
        for (Table& table : tables) table.counts[threadIdx.x] = 0;
    }
    __syncthreads();
    for (u32 at = threadIdx.x; at < length; at += CODING_THREADS) {
        atomicAdd(&totals[symbols[at]], 1u);
    }
    __syncthreads();
    if (threadIdx.x == 0) range_costs(totals, alphabet, length, count, costs);
    __syncthreads();
    for (u32 number = threadIdx.x; number < groups; number += CODING_THREADS) {
        u32 best = halves[number] = group_at(number).cheapest(costs, count, NONE, NONE);
        group_at(number).add_to(tables[best].counts, 1);
    }

    ROLLED
    for (u32 round = 0;; round++) {
        fit(tables, count, alphabet, costs);
        if (round == TABLE_ROUNDS) break;
        const u8* old = halves + round % 2 * (stride / 2);
        u8* chosen = halves + (round + 1) % 2 * (stride / 2);
        for (u32 number = threadIdx.x; number < groups; number += CODING_THREADS) {
            Group group = group_at(number);
            u32 before = number > 0 ? old[number - 1] : NONE;
            u32 after = number + 1 < groups ? old[number + 1] : NONE;
            u32 best = chosen[number] = group.cheapest(costs, count, before, after);
            if (best == old[number]) continue;
            group.add_to(tables[old[number]].counts, -1);
            group.add_to(tables[best].counts, 1);
        }
    }
    if (u32 symbol = threadIdx.x; symbol < alphabet) {
        for (u32 table = 0; table < count; table++) {
            u32 bits = u32(costs[symbol] >> COST_BITS * table) % (1 << COST_BITS);
            block.lengths[table * MOST_SYMBOLS + symbol] = bits;
        }
    }
    if (threadIdx.x == 0) block.tables = count;
}
