// Finds a key's group, or makes it. `src/aggregate/key.rs` must agree.
//
// A key has its `first` and `second` words, its count of `words` and its `hash`. It can visit
// `each_later_word`, and say whether it `is_valid`.
#pragma once
#include "operators/kernels/aggregate/layout.h"

// In place of an entry's number: the row is not one that the GPU can take.
constexpr u32 NO_GROUP = 0xFFFFFFFF;
// In an index slot, in place of the number: the entry is being written.
constexpr u32 CLAIMED = 0xFFFFFFFF;

DEVICE u64 fold(u64 left, u64 right) { return __umul64hi(left, right) ^ left * right; }
DEVICE bool is_long(u64 second_word) { return (second_word & ~OFFSET_MASK) == LONG_KEY; }

DEVICE u64 hash_of(const Store& store, u64 first_word, u64 second_word) {
    return fold(first_word ^ store.seeds[0], second_word ^ store.seeds[1]);
}

template <class Key>
DEVICE bool is_key_of(const Store& store, const Key& key, u32 group) {
    auto load = [&](const u64* word) {
        return group < u32(store.settled) ? *word : load_fresh(word);
    };
    const u64* entry = store.entries + u64(group) * store.stride;
    u64 other_first = load(entry), other_second = load(entry + 1);
    if (key.words <= 2) return other_first == key.first && other_second == key.second;
    if (other_first != key.hash || !is_long(other_second)) return false;
    const u64* other = store.arena + (other_second & OFFSET_MASK) + 1;
    if (load(other - 1) != key.words) return false;
    u64 differences = (load(other) ^ key.first) | (load(other + 1) ^ key.second);
    key.each_later_word([&](u32 number, u64 word) { differences |= word ^ load(other + number); });
    return differences == 0;
}

// Checks a new key, and gives a long one a place in the arena. Fails if that has no room.
template <class Key>
DEVICE bool prepare(const Store& store, const Key& key, u64& place, bool& full) {
    if (!key.is_valid()) return false;
    if (key.words <= 2) return true;
    u64 offset = atomicAdd(&store.counts->arena, u64(1 + key.words));
    if (offset + 1 + key.words > store.arena_words) {
        full = true;
        return false;
    }
    u64* stored = store.arena + offset + 1;
    stored[-1] = key.words, stored[0] = key.first, stored[1] = key.second;
    key.each_later_word([&](u32 number, u64 word) { stored[number] = word; });
    place = LONG_KEY | offset;
    return true;
}

template <class Key>
DEVICE u32 add_entry(const Store& store, const Key& key, u64 place, bool& full) {
    u32 group = atomicAdd(&store.counts->groups, 1u);
    full |= group >= store.group_limit;
    u64* entry = store.entries + u64(group) * store.stride;
    entry[0] = place ? key.hash : key.first, entry[1] = place ? place : key.second;
    ROLLED
    for (u32 word = ROWS_WORD; word < store.stride; word++) entry[word] = 0;
    ROLLED
    for (u32 at = 0; at < store.measures; at++) store.heads[u64(group) * store.measures + at] = 0;
    return group;
}

// The number of the key's entry. `full` is set if the store has passed a limit.
template <class Key>
DEVICE u32 find_group(const Store& store, const Key& key, bool& full) {
    u64 tag = key.hash >> 32 << 32, place = 0;
    bool prepared = false;
    ROLLED
    for (u32 at = u32(key.hash);;) {
        u64* slot = store.index + (at & store.index_mask);
        u64 held = *slot;
        if (u32(held) - 1 >= u32(store.settled)) held = load_fresh(slot);
        if (held == 0) {
            if (!prepared && !prepare(store, key, place, full)) return NO_GROUP;
            prepared = true;
            if (atomicCAS(slot, 0ull, tag | CLAIMED) != 0) continue;
            u32 group = add_entry(store, key, place, full);
            __threadfence();
            store_fresh(slot, tag | (group + 1));
            return group;
        }
        if (held >> 32 == key.hash >> 32) {
            if (u32(held) == CLAIMED) {
                pause();
                continue;
            }
            if (is_key_of(store, key, u32(held) - 1)) return u32(held) - 1;
        }
        at++;
    }
}
