// Sorts the samples of a batch's blocks by prefix doubling. `bzip2_samples.cu` picks them, and
// makes the order of `cpu/sort.rs` from theirs.
//
// All are sorted by their first keys. Each group that is still tied is then sorted by the ranks of
// the samples `depth` on, which doubles the depth. Large groups go through the device's radix sort
// together, and small ones are sorted in shared memory. Samples that can never be parted are equal.
#include "collectives.cuh"
#include "layout.h"

namespace {

// A small group's members keep their index in it below a rank.
DEVICE u32 index_of(u32 word) { return word % SMALL_GROUP; }
DEVICE u32 rank_of(u32 word) { return word / SMALL_GROUP; }

// What a round does to one sample.
struct Sample {
    const RotationArguments& arguments;
    u32 number;
    // Where its block's items start in an array by position, and its place among those.
    u32 base;
    u32 place;
    PlainBlock& block;

    DEVICE Sample(const RotationArguments& all, u32 own)
        : arguments(all),
          number(own),
          base((own >> RANK_BITS) * all.batch.stride),
          place(own % (1 << RANK_BITS)),
          block(all.batch.blocks[own >> RANK_BITS]) {}

    DEVICE u32 entry() const { return arguments.samples[base + place]; }

    DEVICE u32 later_rank() const {
        u32 later = place + arguments.depth;
        return arguments.ranks[base + (later >= block.samples ? later - block.samples : later)];
    }

    // If a round parts nothing in a block, no later one will.
    DEVICE bool may_part() const {
        return arguments.depth < block.samples && 2 * block.parted_at >= arguments.depth;
    }

    DEVICE void move_to(u32 rank) const {
        arguments.ranks[base + place] = rank;
        if (block.parted_at != arguments.depth) block.parted_at = arguments.depth;
    }

    // Gives it a row among its equals. Every sample of a block has as many of those as the first.
    DEVICE void settle(u32 rank, u32 within, u32 entry) const {
        arguments.sorted_samples[base + rank + within] = entry;
        if (rank == 0 && within >= block.copies) atomicMax(&block.copies, within + 1);
    }
};

// The first index whose key is that of `index`.
DEVICE u32 head_of(const u64* keys, u32 index) {
    u64 key = keys[index];
    u32 step = 1;
    for (; step <= index && keys[index - step] == key; step *= 2) index -= step;
    while (step /= 2) {
        if (step <= index && keys[index - step] == key) index -= step;
    }
    return index;
}

enum class Fate { None, Settled, Small, Large };

DEVICE u32 own_share() { return blockIdx.x * (THREADS / WARP) + warp(); }

// Has all lanes of a warp `visit` each index of its share of the sorted keys, with the first index
// that has the same key.
template <class Visit>
DEVICE void visit_share(const RotationArguments& arguments, Visit visit) {
    const u64* keys = arguments.keys;
    u32 first = own_share() * WARP_SHARE, count = arguments.count;
    u32 earlier_head = head_of(keys, first);
    for (u32 base = first; base < lesser(first + WARP_SHARE, count); base += WARP) {
        u32 index = lesser(base + lane(), count - 1);
        u64 key = keys[index];
        bool is_head = index == 0 || keys[index - 1] != key;
        bool is_tail = index + 1 == count || keys[index + 1] != key;
        Sample sample(arguments, arguments.numbers[index]);
        u32 heads = __ballot_sync(ALL_LANES, is_head), own = heads & (2 * lanes_below() + 1);
        u32 head = own ? base + 31 - __clz(own) : earlier_head;
        if (heads) earlier_head = base + 31 - __clz(heads);
        Fate fate = Fate::Small;
        if (base + lane() >= count) {
            fate = Fate::None;
        } else if ((is_head && is_tail) || !sample.may_part()) {
            fate = Fate::Settled;
        } else if (head + SMALL_GROUP < count && keys[head + SMALL_GROUP] == key) {
            fate = Fate::Large;
        }
        visit(sample, index, head, fate);
    }
}

// The latest start of a group in the high half of a word, and a count in the low half.
struct HeadAndCount {
    using Value = u32;
    static DEVICE u32 identity() { return 0; }

    static DEVICE u32 then(u32 first, u32 second) {
        return greater(first >> 16, second >> 16) << 16 | u16(first + second);
    }
};

}  // namespace

// A thread for each member of a large group.
KERNEL(bzip2_large_keys, RotationArguments, THREADS, 4) {
    u32 index = blockIdx.x * THREADS + threadIdx.x;
    if (index >= arguments.count) return;
    u32 rank = Sample(arguments, arguments.numbers[index]).later_rank();
    arguments.keys[index] = u64(arguments.groups[index]) << RANK_BITS | rank;
}

// A thread for each member of a small group.
KERNEL(bzip2_small_keys, RotationArguments, THREADS, 4) {
    u32 index = blockIdx.x * THREADS + threadIdx.x;
    if (index >= arguments.small_count) return;
    u64 member = arguments.members[index];
    u32 rank = Sample(arguments, u32(member)).later_rank();
    arguments.small_keys[index] = rank * SMALL_GROUP + index_of(member >> 32);
}

// A warp for each share.
KERNEL(bzip2_tally_ties, RotationArguments, THREADS, 4) {
    if (own_share() * WARP_SHARE >= arguments.count) return;
    u32 both = 0;
    visit_share(arguments, [&](const Sample&, u32, u32, Fate fate) {
        both += (fate == Fate::Large) << 16 | (fate == Fate::Small);
    });
    both = warp_scan<Sum>(both);
    if (lane() != WARP - 1) return;
    arguments.large_tallies[own_share()] = both >> 16;
    arguments.small_tallies[own_share()] = u16(both);
}

// A warp for each share. It ranks every sample, and either settles it or lists it as tied.
KERNEL(bzip2_rank_samples, RotationArguments, THREADS, 4) {
    if (own_share() * WARP_SHARE >= arguments.count) return;
    u32 large = arguments.large_tallies[own_share()], small = arguments.small_tallies[own_share()];
    bool is_first = arguments.depth == 1;
    auto group_at = [&](u32 index) { return u32(arguments.keys[index] >> arguments.group_shift); };
    visit_share(arguments, [&](const Sample& sample, u32 index, u32 head, Fate fate) {
        u32 larges = __ballot_sync(ALL_LANES, fate == Fate::Large);
        u32 smalls = __ballot_sync(ALL_LANES, fate == Fate::Small);
        u32 group = group_at(index), rank = head + arguments.shifts[group], within = index - head;
        // The first part of a group keeps its rank.
        if (fate != Fate::None && (is_first || (head > 0 && group_at(head - 1) == group))) {
            sample.move_to(rank);
        }
        if (fate == Fate::Settled) {
            sample.settle(rank, within, sample.entry());
        } else if (fate == Fate::Small) {
            arguments.next_members[small + __popc(smalls & lanes_below())] =
                u64(rank * SMALL_GROUP + within) << 32 | sample.number;
        } else if (fate == Fate::Large) {
            u32 place = large + __popc(larges & lanes_below());
            arguments.next_numbers[place] = sample.number;
            arguments.groups[place] = (place - within) / SMALL_GROUP;
            if (within == 0) arguments.next_shifts[place / SMALL_GROUP] = rank - place;
        }
        large += __popc(larges);
        small += __popc(smalls);
    });
}

// A block of threads for the small groups that start in each SMALL_TILE of the list. A member's
// place is the count of lesser keys in its group. Neighbouring threads have neighbouring slots, and
// ask for all that they need from memory before they wait for any.
KERNEL(bzip2_part_groups, RotationArguments, THREADS, 6) {
    constexpr u32 SLOTS = SMALL_TILE + SMALL_GROUP, ITEMS = SLOTS / THREADS;
    // No number has this bit, and no sum of steps.
    constexpr u32 STAYS = 1u << 31;
    static_assert(SLOTS % THREADS == 0);
    __shared__ u32 keys[SLOTS + 1], sorted[SLOTS + 1], numbers[SLOTS];
    __shared__ u16 ends[SMALL_TILE];
    u32 first = blockIdx.x * SMALL_TILE, count = lesser(SLOTS, arguments.small_count - first);
    auto is_own = [&](u32 slot) {
        return slot < count && slot - index_of(keys[slot]) < SMALL_TILE;
    };

    u32 olds[ITEMS], own[ITEMS];
    UNROLL
    for (u32 item = 0, slot = threadIdx.x; item < ITEMS; item++, slot += THREADS) {
        u32 index = first + lesser(slot, count - 1), key = arguments.small_keys[index];
        u64 member = arguments.members[index];
        keys[slot] = slot < count ? key : 0;
        olds[item] = member >> 32;
        own[item] = u32(member);
    }
    if (threadIdx.x == 0) keys[SLOTS] = 0;
    UNROLL
    for (u32& number : own) number |= Sample(arguments, number).may_part() ? STAYS : 0;
    __syncthreads();
    for (u32 slot = threadIdx.x; slot < count; slot += THREADS) {
        if (is_own(slot) && index_of(keys[slot + 1]) == 0) ends[slot - index_of(keys[slot])] = slot;
    }
    __syncthreads();
    UNROLL
    for (u32 item = 0, slot = threadIdx.x; item < ITEMS; item++, slot += THREADS) {
        if (!is_own(slot)) continue;
        u32 key = keys[slot], start = slot - index_of(key), place = start, end = ends[start];
        for (u32 other = start; other <= end; other++) place += keys[other] < key;
        sorted[place] = rank_of(key);
        numbers[place] = own[item];
    }
    __syncthreads();

    // For the scan, a thread has consecutive slots. A slot keeps its old index and rank.
    auto starts_part = [&](u32 slot) {
        return index_of(keys[slot]) == 0 || sorted[slot - 1] != sorted[slot];
    };
    u32 steps[ITEMS], all = 0;
    UNROLL
    for (u32 item = 0, slot = threadIdx.x * ITEMS; item < ITEMS; item++, slot++) {
        steps[item] = 0;
        if (!is_own(slot)) continue;
        bool is_head = starts_part(slot), is_alone = is_head && starts_part(slot + 1);
        steps[item] = (is_head ? slot << 16 : 0) | (!is_alone && numbers[slot] >= STAYS);
        all = HeadAndCount::then(all, steps[item]);
    }
    auto [through, total] = block_scan<HeadAndCount, THREADS>(all);
    u32 listed = threadIdx.x == 0 ? atomicAdd(arguments.next_count, u32(u16(total))) : 0;
    UNROLL
    for (u32 item = 0, slot = threadIdx.x * ITEMS; item < ITEMS; item++, slot++) {
        through = HeadAndCount::then(through, steps[item]);
        sorted[slot] = through | steps[item] % 2 * STAYS;
    }
    listed = block_broadcast(listed);

    UNROLL
    for (u32 item = 0, slot = threadIdx.x; item < ITEMS; item++, slot += THREADS) {
        if (!is_own(slot) || sorted[slot] >= STAYS) continue;
        own[item] = Sample(arguments, numbers[slot] % STAYS).entry();
    }
    UNROLL
    for (u32 item = 0, slot = threadIdx.x; item < ITEMS; item++, slot += THREADS) {
        if (!is_own(slot)) continue;
        u32 sums = sorted[slot], row = rank_of(olds[item]) + index_of(olds[item]);
        u32 within = slot - (sums % STAYS >> 16), rank = row - within;
        Sample sample(arguments, numbers[slot] % STAYS);
        if (rank != rank_of(olds[item])) sample.move_to(rank);
        if (sums < STAYS) {
            sample.settle(rank, within, own[item]);
        } else {
            arguments.next_members[listed + u16(sums) - 1] =
                u64(rank * SMALL_GROUP + within) << 32 | sample.number;
        }
    }
}
