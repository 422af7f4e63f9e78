// Top-k and ranks of many rows in one launch.
//
// Short rows are sorted, several to a block. A longer row has a team, which narrows the wanted rank
// down by a digit of the keys at a time. Once few keys are left, it gathers and sorts those.
#include "bitonic.cuh"

using namespace selection;

namespace {

// Gives top-k one of its answers.
template <class Key>
DEVICE void write_winner(const RowArguments& arguments, u64 row, u64 slot, Pair<Key> winner) {
    const Coding& coding = arguments.rows.coding;
    const u64* origins = arguments.origins;
    arguments.slots[slot] =
        origins ? origins[row * arguments.rows.length + winner.index] : winner.index;
    store_bits(coding, arguments.top, slot, bits_of(coding, winner.key));
}

// Keys are found as a `Key`, and sorted as a `Narrow`.
template <class Key, class Narrow, u32 THREADS>
DEVICE void sort_rows(const RowArguments& arguments) {
    __shared__ Pairs<Narrow, Team<THREADS>> sorted;
    const Rows& rows = arguments.rows;
    u32 run_threads = arguments.sorted / SORTED_ITEMS;
    u32 run_bits = __ffs(run_threads) - 1;
    u64 first_row = u64(blockIdx.x) * (THREADS >> run_bits);
    u32 row_count = u32(lesser<u64>(THREADS >> run_bits, rows.count - first_row));

    // The threads of a row take turns, so that they read neighbouring values.
    Row row = row_at(rows, first_row + lesser(threadIdx.x >> run_bits, row_count - 1));
    auto index_of = [&](u32 item) {
        return item * run_threads + (threadIdx.x & (run_threads - 1));
    };
    Key bits[SORTED_ITEMS];
    UNROLL
    for (u32 item = 0; item < SORTED_ITEMS; item++)
        bits[item] = bits_at<Key>(rows.coding, row, lesser(index_of(item), row.length - 1));
    Pair<Narrow> own[SORTED_ITEMS];
    UNROLL
    for (u32 item = 0; item < SORTED_ITEMS; item++) {
        // Its index alone puts a value that the row lacks after any real one.
        u32 index = index_of(item);
        Key key = index < row.length ? key_of(rows.coding, bits[item]) : ~Key(0);
        own[item] = pair_of<Narrow>(index, key);
    }
    sort_runs(own, run_threads, row_count * run_threads, sorted);

    u32 width = u32(arguments.width);
    for (u32 at = threadIdx.x; at < row_count * width; at += THREADS) {
        u32 own_row = at / width;
        u32 first_place = own_row * arguments.sorted;
        u64 slot = first_row * width + at;
        u32 rank = arguments.top ? at - own_row * width : u32(arguments.slots[slot]);
        Pair<Key> found = unpacked(sorted.at(first_place + rank));
        if (arguments.top) {
            write_winner(arguments, first_row + own_row, slot, found);
        } else {
            arguments.slots[slot] = found.key;
        }
    }
}

// The pairs whose keys are `low` but for their lowest `key_bits`. Once no bit is left there, the
// same goes for their indices. So equal keys need no way of their own.
template <class Key>
struct Cell {
    Pair<Key> low;
    u32 key_bits;
    u32 index_bits;
    // How many pairs of the row come before those, and how many they are.
    u32 below;
    u32 count;

    DEVICE Pair<Key> high() const {
        Key key_span = key_bits == 0 ? 0 : ~Key(0) >> (8 * sizeof(Key) - key_bits);
        return {low.index + (1u << index_bits) - 1, low.key + key_span};
    }
};

// A team's search of one row.
template <class Key, class Team>
struct Search {
    static constexpr u32 DIGIT_BITS = Team::THREADS == WARP ? 8 : BLOCK_DIGIT_BITS;
    static constexpr u32 DIGITS = 1 << DIGIT_BITS;

    struct Shared {
        Pairs<Key, Team> pairs;
        u32 counts[DIGITS];
        Digit found;
        u32 gathered;
    };

    const Coding& coding;
    Row row;
    Shared& shared;
    // No key of this thread's share is less. For a small k, that spares most threads all later
    // reads.
    Key least;

    DEVICE Cell<Key> whole() const {
        return {{0, 0}, u32(8 * coding.width), u32(32 - __clz(row.length)), 0, row.length};
    }

    // Keeps the part of a cell that has this rank.
    DEVICE void narrow(Cell<Key>& cell, u32 rank) {
        u32 free_bits = cell.key_bits > 0 ? cell.key_bits : cell.index_bits;
        u32 shift = free_bits - lesser(free_bits, DIGIT_BITS);
        u32 digits = 1u << (free_bits - shift);
        if (cell.key_bits == 0) {
            each_key<Key, Team>(coding, row, [&](Key key, u32 index) {
                u32 digit = (index - cell.low.index) >> shift;
                if (key == cell.low.key && digit < digits) atomicAdd(&shared.counts[digit], 1u);
            });
        } else if (least <= cell.high().key) {
            least = ~Key(0);
            each_key<Key, Team>(coding, row, [&](Key key, u32) {
                least = lesser(least, key);
                Key digit = (key - cell.low.key) >> shift;
                if (digit < digits) atomicAdd(&shared.counts[u32(digit)], 1u);
            });
        }
        Team::sync();
        find_digit<Team, DIGITS>(shared.counts, rank - cell.below, shared.found);
        Team::sync();

        Digit found = shared.found;
        cell.below += found.below;
        cell.count = found.count;
        if (cell.key_bits > 0) {
            cell.low.key += Key(found.digit) << shift;
            cell.key_bits = shift;
        } else {
            cell.low.index += found.digit << shift;
            cell.index_bits = shift;
        }
    }

    // Sorts the `count` pairs whose keys are from `low` on, and that do not come after `high`.
    DEVICE void sort_between(Key low, Pair<Key> high, u32 count) {
        if (Team::thread() == 0) shared.gathered = 0;
        Team::sync();
        if (least <= high.key) {
            each_key<Key, Team>(coding, row, [&](Key key, u32 index) {
                if (key - low > high.key - low) return;
                if (key == high.key && index > high.index) return;
                shared.pairs.at(atomicAdd(&shared.gathered, 1u)) = {index, key};
            });
        }
        Team::sync();

        Pair<Key> own[SORTED_ITEMS];
        UNROLL
        for (u32 item = 0; item < SORTED_ITEMS; item++) {
            bool is_real = Team::thread() * SORTED_ITEMS + item < count;
            own[item] = is_real ? shared.pairs.items[item][Team::thread()] : Pair<Key>::padding();
        }
        u32 run_threads = 1u << (32 - __clz((count - 1) / SORTED_ITEMS));
        sort_runs(own, run_threads, run_threads, shared.pairs);
    }
};

template <class Key, class Team, u32 TEAMS>
DEVICE void select_rows(const RowArguments& arguments) {
    using TeamSearch = Search<Key, Team>;
    __shared__ typename TeamSearch::Shared all_shared[TEAMS];
    auto& shared = all_shared[threadIdx.x / Team::THREADS];
    u64 number = u64(blockIdx.x) * TEAMS + threadIdx.x / Team::THREADS;
    if (number >= arguments.rows.count * arguments.pieces) return;
    for (u32 digit = Team::thread(); digit < TeamSearch::DIGITS; digit += Team::THREADS)
        shared.counts[digit] = 0;

    u64 row_number = arguments.pieces == 1 ? number : number / arguments.pieces;
    u32 piece = u32(number - row_number * arguments.pieces);
    Row row = piece_at(arguments.rows, row_number, piece, arguments.pieces);
    TeamSearch search = {arguments.rows.coding, row, shared, 0};
    u32 width = u32(arguments.width);
    u64* slots = arguments.slots + number * width;

    // Top-k is one search, for its last rank, which keeps the keys below the cell too.
    bool is_top = arguments.top != nullptr;
    Cell<Key> cell = {};
    ROLLED
    for (u32 slot = is_top ? width - 1 : 0; slot < width; slot++) {
        u32 rank = is_top ? slot : u32(slots[slot]);
        Team::sync();
        // The two ranks of a quantile are as a rule in one cell.
        if (rank - cell.below >= cell.count) {
            cell = search.whole();
            auto kept = [&] { return is_top ? cell.below + cell.count : cell.count; };
            auto is_answer = [&] { return !is_top && cell.key_bits == 0; };
            ROLLED
            while (kept() > arguments.sorted && !is_answer()) search.narrow(cell, rank);
            if (!is_answer()) search.sort_between(is_top ? 0 : cell.low.key, cell.high(), kept());
        }
        if (!is_top && Team::thread() == 0)
            slots[slot] =
                cell.key_bits == 0 ? cell.low.key : shared.pairs.at(rank - cell.below).key;
    }
    if (!is_top) return;
    for (u32 slot = Team::thread(); slot < width; slot += Team::THREADS) {
        Pair<Key> winner = shared.pairs.at(slot);
        winner.index += row.start;
        write_winner(arguments, row_number, number * width + slot, winner);
    }
}

constexpr u32 WARPS = LOOSE_THREADS / WARP;

}  // namespace

KERNEL(sort_rows_16, RowArguments, ROW_THREADS_32, 3) {
    sort_rows<u32, u16, ROW_THREADS_32>(arguments);
}

KERNEL(sort_rows_32, RowArguments, ROW_THREADS_32, 3) {
    sort_rows<u32, u32, ROW_THREADS_32>(arguments);
}

KERNEL(sort_rows_64, RowArguments, ROW_THREADS_64, 3) {
    sort_rows<u64, u64, ROW_THREADS_64>(arguments);
}

KERNEL(select_by_warp_32, RowArguments, LOOSE_THREADS, 4) {
    select_rows<u32, Team<WARP>, WARPS>(arguments);
}

KERNEL(select_by_warp_64, RowArguments, LOOSE_THREADS, 3) {
    select_rows<u64, Team<WARP>, WARPS>(arguments);
}

KERNEL(select_by_block_32, RowArguments, ROW_THREADS_32, 2) {
    select_rows<u32, Team<ROW_THREADS_32>, 1>(arguments);
}

KERNEL(select_by_block_64, RowArguments, ROW_THREADS_64, 3) {
    select_rows<u64, Team<ROW_THREADS_64>, 1>(arguments);
}

// Each row is sorted pieces of `width` values. A thread finds one value's rank by a search of each.
KERNEL(merge_pieces, RowArguments, LOOSE_THREADS, 4) {
    const Rows& rows = arguments.rows;
    u64 number = u64(blockIdx.x) * LOOSE_THREADS + threadIdx.x;
    if (number >= rows.count * rows.length) return;
    u64 row_number = number / rows.length;
    Row row = row_at(rows, row_number);
    auto pair_at = [&](u32 index) {
        return Pair<u64>{index, key_of(rows.coding, bits_at<u64>(rows.coding, row, index))};
    };
    Pair<u64> own = pair_at(u32(number - row_number * rows.length));

    u32 k = u32(arguments.width);
    u32 rank = 0;
    ROLLED
    for (u32 start = 0; start < row.length && rank < k; start += k) {
        u32 low = start;
        u32 high = start + k;
        ROLLED
        while (low < high) {
            u32 middle = low + (high - low) / 2;
            if (pair_at(middle) < own) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        rank += low - start;
    }
    if (rank < k) write_winner(arguments, row_number, row_number * k + rank, own);
}
