// Finds the first row with each key, the partners of other rows, and the totals of groups.
#include "resident/kernels/view.cuh"

namespace {

DEVICE u64 mixed(u64 hash, u64 word) {
    u64 factor = hash ^ word;
    return __umul64hi(factor, KEY_MIXER) ^ factor * KEY_MIXER;
}

// Where a row's key is, or where the search for it starts. It gives a gap if no row can have it.
DEVICE u32 first_slot(const IndexArguments& job, const Keys& keys, u32 row) {
    u64 code = keys.is_dense ? 0 : job.seed;
    ROLLED
    for (u32 key = 0; key < keys.count; key++) {
        const View& view = keys.views[key];
        u32 entry = entry_of(view, row);
        if (entry == GAP && job.skips_missing) return GAP;
        if (keys.is_dense) {
            u64 distance = entry == GAP ? 0 : u64(ordered_at(view, entry)) - u64(keys.least[key]);
            if (entry != GAP && distance >= keys.digits[key] - 1) return GAP;
            code = code * keys.digits[key] + (entry == GAP ? 0 : distance + 1);
        } else if (entry == GAP) {
            code = mixed(code, job.seed >> 1);
        } else if (view.kind != OF_TEXTS) {
            code = mixed(code, ordered_at(view, entry));
        } else {
            Text text = text_at(view, entry);
            code = mixed(code, text.length);
            ROLLED
            for (u32 at = 0; at < text.length; at += 8) code = mixed(code, bytes_from(text, at));
        }
    }
    return keys.is_dense ? u32(code) : u32(mixed(code, 0)) & job.slot_mask;
}

DEVICE bool are_equal(Text left, Text right) {
    if (left.length != right.length) return false;
    ROLLED
    for (u32 at = 0; at < left.length && left.bytes != right.bytes; at += 8) {
        if (bytes_from(left, at) != bytes_from(right, at)) return false;
    }
    return true;
}

DEVICE bool have_one_key(const Keys& left, u32 left_row, const Keys& right, u32 right_row) {
    ROLLED
    for (u32 key = 0; key < left.count; key++) {
        const View &own = left.views[key], &other = right.views[key];
        u32 a = entry_of(own, left_row), b = entry_of(other, right_row);
        bool is_equal = a == GAP || b == GAP   ? a == b
                        : own.kind == OF_TEXTS ? are_equal(text_at(own, a), text_at(other, b))
                                               : ordered_at(own, a) == ordered_at(other, b);
        if (!is_equal) return false;
    }
    return true;
}

// Gives the slot that a row's key has, which then holds no later row.
DEVICE u32 insert(const IndexArguments& job, u32 row) {
    u32 slot = first_slot(job, job.keys, row);
    if (slot == GAP) return GAP;
    // What the cache has may be out of date, but a slot never changes its key.
    u32 held = job.slots[slot];
    ROLLED
    while (!job.keys.is_dense) {
        if (held == 0) held = atomicCAS(job.slots + slot, 0u, ~row);
        if (held == 0) return slot;
        if (have_one_key(job.keys, row, job.keys, ~held)) break;
        slot = (slot + 1) & job.slot_mask;
        held = job.slots[slot];
    }
    if (held < ~row && load_fresh(job.slots + slot) < ~row) atomicMax(job.slots + slot, ~row);
    return slot;
}

DEVICE u32 find(const IndexArguments& job, u32 row) {
    u32 slot = first_slot(job, job.probes, row);
    if (slot == GAP) return GAP;
    ROLLED
    for (;; slot = (slot + 1) & job.slot_mask) {
        u32 first = ~job.slots[slot];
        if (first == GAP || job.keys.is_dense || have_one_key(job.probes, row, job.keys, first))
            return first;
    }
}

// Adds one for each lane to the count of its first row, and gives what that was before. The lanes
// that share the first lane's do so at once, which is what a key with many rows needs.
DEVICE u32 count_up(u32* counts, u32 first) {
    u32 common = __shfl_sync(ALL_LANES, first, 0);
    u32 sharing = __ballot_sync(ALL_LANES, first == common);
    u32 before = 0;
    if (first != GAP && (lane() == 0 || first != common))
        before = atomicAdd(counts + first, lane() == 0 ? u32(__popc(sharing)) : 1u);
    u32 shared = __shfl_sync(ALL_LANES, before, 0) + __popc(sharing & lanes_below());
    return first == common ? shared : before;
}

DEVICE u32 group_of(const Grouping& grouping, u32 row) {
    if (!grouping.firsts) return 0;
    u32 first = grouping.firsts[row];
    u32 earlier = grouping.mask[first / WARP] & ((1u << first % WARP) - 1);
    return grouping.counts[first / WARP] + __popc(earlier);
}

// The 32 bits of a number of 128 from a place on, which may lie outside it.
DEVICE u32 limb_at(u64 high, u64 low, i32 place) {
    if (place <= -32 || place >= 128) return 0;
    if (place <= 0) return u32(low << -place);
    return u32(place < 64 ? low >> place | high << (64 - place) : high >> (place - 64));
}

// What a row gives to a total. Zero changes none.
DEVICE u64 taken(const TotalArguments& job, const Total& total, u32 row) {
    if (total.x == NO_COLUMN) return 1;
    const View &x_view = job.views[total.x], &y_view = job.views[total.y];
    u32 x = entry_of(x_view, row);
    u32 y = total.y == total.x ? x : entry_of(y_view, row);
    if (x == GAP || y == GAP) return 0;
    if (total.takes == TAKES_ONE) return 1;
    if (total.takes == TAKES_WORD) return word_at(x_view, x);
    if (total.takes >= TAKES_GREATEST) {
        u64 word = ordered_at(x_view, x);
        if (total.takes == TAKES_GREATEST) return word ^ SIGN_BIT;
        if (total.takes == TAKES_LEAST) return ~(word ^ SIGN_BIT);
        return (total.takes == TAKES_GREATEST_ROW ? word : ~word) << 32 | u32(~row);
    }
    Magnitude left = magnitude_of(word_at(x_view, x), x_view.kind);
    Magnitude right = total.takes == TAKES_SQUARE_LIMB ? left : Magnitude{1, 0, false};
    if (total.takes == TAKES_PRODUCT_LIMB) right = magnitude_of(word_at(y_view, y), y_view.kind);
    i32 place = total.exponent - left.exponent - right.exponent;
    u64 limb = limb_at(__umul64hi(left.size, right.size), left.size * right.size, place);
    return left.is_negative != right.is_negative ? 0 - limb : limb;
}

DEVICE void add_globally(const Total& total, u32 group, u64 word) {
    if (total.takes < TAKES_GREATEST) {
        atomicAdd(total.words + group, word);
    } else if (word > total.words[group]) {
        atomicMax(total.words + group, word);
    }
}

// Shared memory adds only 32 bits at a time without a loop.
DEVICE void add_in_cache(const Total& total, u64* cached, u64 word) {
    if (total.takes >= TAKES_GREATEST) {
        if (word > load_fresh(cached)) atomicMax(cached, word);
        return;
    }
    u32* halves = reinterpret_cast<u32*>(cached);
    u32 low = u32(word);
    u32 high = u32(word >> 32) + (atomicAdd(halves, low) + low < low);
    if (high) atomicAdd(halves + 1, high);
}

}  // namespace

KERNEL(insert_keys, IndexArguments, ROW_THREADS, ROW_BLOCKS) {
    each_row(arguments.rows, [&](u32 row, bool is_row) {
        if (is_row) arguments.firsts[row] = insert(arguments, row);
    });
}

KERNEL(settle_firsts, IndexArguments, ROW_THREADS, ROW_BLOCKS) {
    bool has_repeats = false;
    each_row(arguments.rows, [&](u32 row, bool is_row) {
        u32 slot = is_row ? arguments.firsts[row] : GAP;
        u32 first = slot == GAP ? GAP : ~arguments.slots[slot];
        if (is_row) arguments.firsts[row] = first;
        has_repeats |= first != GAP && first != row;
        put_bit(arguments.mask, row, first == row);
    });
    if (has_repeats) set_flags(arguments.has_repeats, 1);
}

KERNEL(find_keys, IndexArguments, ROW_THREADS, ROW_BLOCKS) {
    each_row(arguments.rows, [&](u32 row, bool is_row) {
        u32 first = is_row ? find(arguments, row) : GAP;
        if (is_row) arguments.firsts[row] = first;
        put_bit(arguments.mask, row, first != GAP);
    });
}

// Without members it counts them. With them it counts again from zero, and so gives each a place.
KERNEL(gather_members, PairArguments, ROW_THREADS, ROW_BLOCKS) {
    each_row(arguments.rows, [&](u32 row, bool is_row) {
        u32 first = is_row ? arguments.firsts[row] : GAP;
        u32 before = count_up(arguments.sizes, first);
        if (arguments.members && first != GAP)
            arguments.members[arguments.starts[first] + before] = row;
    });
}

KERNEL(count_partners, PairArguments, ROW_THREADS, ROW_BLOCKS) {
    u64 pairs = 0;
    each_row(arguments.rows, [&](u32 row, bool is_row) {
        if (!is_row) return;
        u32 first = arguments.partners[row];
        u32 size = first == GAP ? 0 : arguments.sizes[first];
        arguments.places[row] = size;
        pairs += size;
    });
    add_to_total(arguments.total, pairs);
}

// Each pair has a thread, so a key with many rows is no slower.
KERNEL(list_partners, PairArguments, ROW_THREADS, ROW_BLOCKS) {
    each_row(arguments.pairs, [&](u32 pair, bool is_pair) {
        if (!is_pair) return;
        // The last row whose pairs start at or before this one.
        u32 low = 0, high = arguments.rows;
        while (high - low > 1) {
            u32 middle = (low + high) / 2;
            (arguments.places[middle] <= pair ? low : high) = middle;
        }
        u32 start = arguments.starts[arguments.partners[low]];
        arguments.left[pair] = low;
        arguments.right[pair] = arguments.members[start + pair - arguments.places[low]];
    });
}

// The first groups to claim a slot keep their totals in the block's cache. Few groups have a copy
// for each of several lanes.
KERNEL(add_totals, TotalArguments, TOTAL_THREADS, TOTAL_BLOCKS) {
    __shared__ u64 cached[CACHED_WORDS];
    // One more than a slot's group, or 0.
    __shared__ u32 owners[CACHED_SLOTS];
    u32 slots = arguments.slots, words = slots * arguments.total_count;
    for (u32 word = threadIdx.x; word < words; word += TOTAL_THREADS) cached[word] = 0;
    for (u32 slot = threadIdx.x; slot < slots; slot += TOTAL_THREADS) owners[slot] = 0;
    __syncthreads();

    each_row(arguments.rows, [&](u32 row, bool is_row) {
        if (!is_row) return;
        u32 group = group_of(arguments.grouping, row);
        u32 slot = (group * arguments.copies + (lane() & (arguments.copies - 1))) & (slots - 1);
        u32 owner = load_fresh(owners + slot);
        if (owner == 0) owner = atomicCAS(owners + slot, 0u, group + 1);
        bool is_cached = owner == 0 || owner == group + 1;
        ROLLED
        for (u32 at = 0; at < arguments.total_count; at++) {
            const Total& total = arguments.totals[at];
            u64 word = taken(arguments, total, row);
            if (word == 0) continue;
            if (is_cached) {
                add_in_cache(total, cached + at * slots + slot, word);
            } else {
                add_globally(total, group, word);
            }
        }
    });

    __syncthreads();
    for (u32 word = threadIdx.x; word < words; word += TOTAL_THREADS) {
        if (cached[word])
            add_globally(arguments.totals[word / slots], owners[word % slots] - 1, cached[word]);
    }
}

KERNEL(join_limbs, JoinArguments, ROW_THREADS, ROW_BLOCKS) {
    each_row(u32(arguments.count), [&](u32 group, bool is_group) {
        if (!is_group) return;
        i64 high = arguments.high[group] + (arguments.low[group] >> 32);
        arguments.sums[group] = i64(u64(high) << 32 | u32(arguments.low[group]));
        if (high != i32(high)) set_flags(arguments.overflows, 1);
    });
}
