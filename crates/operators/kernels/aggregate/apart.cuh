// Counts each of a row's keys by itself. `src/aggregate/apart.rs` must agree.
#pragma once
#include "operators/kernels/aggregate/keys.cuh"
#include "operators/kernels/aggregate/totals.cuh"

// One cell and its key's number.
struct LoneKey {
    Text text;
    u64 number;
    u64 first, second, hash;
    u32 words;

    DEVICE u64 word(u32 index) const {
        u64 own = 8 * index <= text.length ? key_word(text, 8 * index) : 0;
        return index + 1 == words ? own | number << KEY_NUMBER_SHIFT : own;
    }

    template <class Visit>
    DEVICE void each_later_word(Visit visit) const {
        ROLLED
        for (u32 index = 2; index < words; index++) visit(index, word(index));
    }

    DEVICE LoneKey(const Store& store, Text text, u32 number) : text(text), number(number) {
        constexpr u32 NUMBER_BYTES = 8 - KEY_NUMBER_SHIFT / 8;
        words = greater((text.length + NUMBER_BYTES) / 8 + 1, 2u);
        first = word(0);
        second = word(1);
        hash = hash_of(store, first, second);
        each_later_word([&](u32, u64 later) { hash = fold(hash ^ later, store.seeds[2]); });
    }

    DEVICE bool is_valid() const { return is_utf8(text); }
};

DEVICE u32 find_lone_key(const AggregateArguments& job, const Record& record, u32 key, Spare& spare,
                         bool& full) {
    Text text = {spare.bytes(), 0};
    if (job.key_slots[key] != NO_SLOT) {
        text = record.cell(job.key_slots[key]);
    } else {
        Value value = computed_text(record, job.key_programs[key], TYPE_TEXT, spare);
        if (value.kind > KIND_MISSING) return NO_GROUP;
        if (value.length) text = value.text();
    }
    return find_group(job.store, LoneKey(job.store, text, key), full);
}

// Counts the row under all its keys or under none, and says which.
DEVICE bool count_apart(const Cache& cache, const Record& record, Spare& spare, bool& full) {
    const AggregateArguments& job = cache.job;
    bool is_undoing = false;
    u32 key = 0;
    ROLLED
    while (key < job.key_count) {
        u32 group = find_lone_key(job, record, key, spare, full);
        if (group == NO_GROUP) {
            is_undoing = true;
        } else if (is_undoing) {
            // The count may still be in the cache. The entry then wraps until that is written back.
            atomicAdd(job.store.entries + u64(group) * job.store.stride + ROWS_WORD, ~0ull);
        } else {
            cache.totals_of(group).count(ROWS_WORD);
        }
        // Going back ends below the first key, where the number wraps.
        key += is_undoing ? -1 : 1;
    }
    return !is_undoing;
}
