// Finds a row's group, or makes it. `src/key.rs` must agree.
#pragma once
#include "groupby/kernels/layout.h"
#include "expr/kernels/evaluate.cuh"

// In place of an entry's number: the row is not one that the GPU can take.
constexpr u32 NO_GROUP = 0xFFFFFFFF;
// In an index slot, in place of the number: the entry is being written.
constexpr u32 CLAIMED = 0xFFFFFFFF;

DEVICE u64 fold(u64 left, u64 right) { return __umul64hi(left, right) ^ left * right; }
DEVICE bool is_long(u64 second_word) { return (second_word & ~OFFSET_MASK) == LONG_KEY; }

DEVICE u64 hash_of(const Store& store, u64 first_word, u64 second_word) {
    return fold(first_word ^ store.seeds[0], second_word ^ store.seeds[1]);
}

// A cell's word that starts at byte `at`, which is at most its length.
DEVICE u64 key_word(Text text, u32 at) {
    u64 word = text.word(at);
    u32 bits = 8 * (text.length - at);
    return bits < 64 ? (word & ((1ull << bits) - 1)) | CELL_CLOSE << bits : word;
}

// Unless some keys are COMPUTED, all are cells, and there is no spare.
template <bool COMPUTED>
struct Key {
    const AggregateArguments& job;
    const Record& record;
    Spare* spare;
    u64 first = 0, second = 0, hash = 0;
    u32 words = 0;

    DEVICE Text text_of_key(u32 key) const {
        if (!COMPUTED || job.key_slots[key] != NO_SLOT) return record.cell(job.key_slots[key]);
        Value value = computed_text(record, job.key_programs[key], TYPE_TEXT, *spare);
        return value.length ? value.text() : Text{spare->bytes(), 0};
    }

    // Visits the words after the first two.
    template <class Visit>
    DEVICE void each_later_word(Visit visit) const {
        u32 number = 0;
        ROLLED
        for (u32 key = 0; key < job.key_count; key++) {
            Text text = text_of_key(key);
            ROLLED
            for (u32 at = number < 2 ? 16 - 8 * number : 0; at <= text.length; at += 8) {
                visit(number + at / 8, key_word(text, at));
            }
            number += text.length / 8 + 1;
        }
    }

    DEVICE Key(const AggregateArguments& job, const Record& record, Spare* spare)
        : job(job), record(record), spare(spare) {
        ROLLED
        for (u32 key = 0; key < job.key_count; key++) {
            Text text = text_of_key(key);
            if (key == 0) first = key_word(text, 0);
            u32 at = 8 - 8 * words;
            if (words < 2 && at <= text.length) second = key_word(text, at);
            words += text.length / 8 + 1;
        }
        hash = hash_of(job.store, first, second);
        if (words <= 2) return;
        each_later_word([&](u32, u64 word) { hash = fold(hash ^ word, job.store.seeds[2]); });
    }

    DEVICE bool is_key_of(u32 group) const {
        const Store& store = job.store;
        auto load = [&](const u64* word) {
            return group < u32(store.settled) ? *word : load_fresh(word);
        };
        const u64* entry = store.entries + u64(group) * store.stride;
        u64 other_first = load(entry), other_second = load(entry + 1);
        if (words <= 2) return other_first == first && other_second == second;
        if (other_first != hash || !is_long(other_second)) return false;
        const u64* other = store.arena + (other_second & OFFSET_MASK) + 1;
        if (load(other - 1) != words) return false;
        u64 differences = (load(other) ^ first) | (load(other + 1) ^ second);
        each_later_word([&](u32 number, u64 word) { differences |= word ^ load(other + number); });
        return differences == 0;
    }

    // Checks a new key, and gives a long one a place in the arena. Fails if that has no room.
    DEVICE bool prepare(u64& place, bool& full) const {
        ROLLED
        for (u32 key = 0; key < job.key_count; key++) {
            if (!is_utf8(text_of_key(key))) return false;
        }
        if (words <= 2) return true;
        const Store& store = job.store;
        u64 offset = atomicAdd(&store.counts->arena, u64(1 + words));
        if (offset + 1 + words > store.arena_words) {
            full = true;
            return false;
        }
        u64* stored = store.arena + offset + 1;
        stored[-1] = words, stored[0] = first, stored[1] = second;
        each_later_word([&](u32 number, u64 word) { stored[number] = word; });
        place = LONG_KEY | offset;
        return true;
    }

    DEVICE u32 add_entry(u64 place, bool& full) const {
        const Store& store = job.store;
        u32 group = atomicAdd(&store.counts->groups, 1u);
        full |= group >= store.group_limit;
        u64* entry = store.entries + u64(group) * store.stride;
        entry[0] = place ? hash : first, entry[1] = place ? place : second;
        ROLLED
        for (u32 word = ROWS_WORD; word < store.stride; word++) entry[word] = 0;
        ROLLED
        for (u32 at = 0; at < store.measures; at++)
            store.heads[u64(group) * store.measures + at] = 0;
        return group;
    }

    // The number of the key's entry. `full` is set if the store has passed a limit.
    DEVICE u32 find_group(bool& full) const {
        const Store& store = job.store;
        u64 tag = hash >> 32 << 32, place = 0;
        bool prepared = false;
        ROLLED
        for (u32 at = u32(hash);;) {
            u64* slot = store.index + (at & store.index_mask);
            u64 held = *slot;
            if (u32(held) - 1 >= u32(store.settled)) held = load_fresh(slot);
            if (held == 0) {
                if (!prepared && !prepare(place, full)) return NO_GROUP;
                prepared = true;
                if (atomicCAS(slot, 0ull, tag | CLAIMED) != 0) continue;
                u32 group = add_entry(place, full);
                __threadfence();
                store_fresh(slot, tag | (group + 1));
                return group;
            }
            if (held >> 32 == hash >> 32) {
                if (u32(held) == CLAIMED) {
                    pause();
                    continue;
                }
                if (is_key_of(u32(held) - 1)) return u32(held) - 1;
            }
            at++;
        }
    }
};
