// The key of a row of text. `src/aggregate/key.rs` must agree.
#pragma once
#include "operators/kernels/aggregate/groups.cuh"
#include "expr/kernels/evaluate.cuh"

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

    DEVICE bool is_valid() const {
        ROLLED
        for (u32 key = 0; key < job.key_count; key++) {
            if (!is_utf8(text_of_key(key))) return false;
        }
        return true;
    }
};
