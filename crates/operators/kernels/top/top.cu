// Lists the records that could be among the best, and those that only the CPU can judge. Once the
// bound has risen they are few, and the CPU ranks them. `src/top/mod.rs` must agree.
#include "operators/kernels/top/layout.h"
#include "expr/kernels/evaluate.cuh"

namespace {

constexpr u64 SIGN = 1ull << 63;

using Key = decltype(Floor::key);
constexpr u32 FLOOR_KEY_WORDS = sizeof(Key) / 8;

DEVICE u64 hash_of(const Key& key) {
    u64 hash = 0;
    for (u64 word : key) hash = (hash ^ word) * 0x9E3779B97F4A7C15ull, hash ^= hash >> 32;
    return hash;
}

DEVICE bool has_key(const Floor& floor, const Key& key) {
    u64 differences = 0;
    for (u32 at = 0; at < FLOOR_KEY_WORDS; at++) differences |= floor.key[at] ^ key[at];
    return differences == 0;
}

// The slot of the floor of a record's group, or NO_GROUP.
DEVICE u32 group_of(const BestArguments& job, const Record& record) {
    Key key = {};
    u8* out = reinterpret_cast<u8*>(key);
    ROLLED
    for (u32 number = 0, length = 0; number < job.key_count; number++) {
        Text text = record.cell(job.key_slots[number]);
        if (text.length >= sizeof key - length) return NO_GROUP;
        for (u32 at = 0; at < text.length; at++) out[length++] = text.bytes[at];
        out[length++] = CELL_CLOSE;
    }
    u64 hash = hash_of(key);
    ROLLED
    for (u32 probe = 0; probe < FLOOR_PROBES; probe++) {
        u32 slot = u32((hash + probe) & job.floors.mask);
        if (job.floors.slots[slot].tag == 0) break;
        if (has_key(job.floors.slots[slot], key)) return slot;
    }
    return NO_GROUP;
}

// Whether a value with this word is known to be too low for a group.
DEVICE bool is_under_floor(const BestArguments& job, u32 group, u64 word) {
    if (group == NO_GROUP) return false;
    const Floor& floor = job.floors.slots[group];
    return word < floor.word || (word == floor.word && floor.since < job.spot);
}

// Compares a row's values with the bound's, as the bytes that settle ties.
struct TieBreak {
    const Bound& bound;
    u32 length = 0;
    bool is_settled = false;
    bool is_lost = false;

    DEVICE void add(u8 byte) {
        // Only the CPU knows what follows the bytes that the bound has room for.
        if (is_settled || length == bound.rest_length) return;
        u8 other = bound.rest[length++];
        is_settled = byte != other;
        is_lost = byte < other;
    }

    DEVICE bool is_open() const { return !is_settled && length < bound.rest_length; }

    DEVICE void add_text(Text text, u8 flip) {
        ROLLED
        for (u32 at = 0; at < text.length && is_open(); at++) add(u8(text.bytes[at] + 1) ^ flip);
        add(flip);
    }

    DEVICE void add_word(i64 word) {
        ROLLED
        for (u32 at = 0; at < 8 && is_open(); at++) add(u8((u64(word) ^ SIGN) >> (56 - 8 * at)));
    }

    DEVICE void add_number(double value, i64 word) {
        constexpr double EXACT = 9007199254740992.0;
        add_word(word);
        // Only the CPU knows by how much a long integer exceeds its double.
        if (!(-EXACT < value && value < EXACT)) is_settled = true;
        add_word(0);
    }
};

DEVICE i64 word_of(double value) {
    i64 bits = __double_as_longlong(value);
    return bits < 0 ? bits ^ 0x7FFFFFFFFFFFFFFF : bits;
}

DEVICE i64 word_of(Text text) {
    u64 start = 0;
    UNROLL
    for (u32 at = 0; at < 8; at++) start = start << 8 | (at < text.length ? text.bytes[at] : 0);
    return i64(start ^ SIGN);
}

// What a row has for one of the values. Only the CPU can judge a kind above KIND_MISSING.
struct Score {
    u32 kind;
    i64 word;
};

DEVICE Score score_of(const Record& record, RankedValue ranked, TieBreak& tie_break) {
    Spare spare;
    Value value = ranked.is_text ? text_of(record, ranked.program, TYPE_TEXT, spare)
                                 : Value(evaluate(record, ranked.program));
    bool is_missing_best = ranked.missing == MISSING_IS_BEST;
    tie_break.add(value.is_present() != is_missing_best);
    if (!value.is_present()) return {value.kind, i64(is_missing_best ? ~SIGN : SIGN)};
    if (ranked.is_text) {
        if (!is_utf8(value.text())) return {KIND_BAD, 0};
        tie_break.add_text(value.text(), u8(ranked.flip));
        return {0, word_of(value.text()) ^ ranked.flip};
    }
    // Adding zero makes both zeros one value.
    double nearest = to_double(record.table.powers, value) + 0.0;
    i64 word = word_of(nearest) ^ ranked.flip;
    tie_break.add_number(nearest, word);
    return {0, word};
}

struct Standing {
    u32 group = NO_GROUP;
    i64 word = 0;
};

// Whether a record is to be listed. It fills in the standing of one that it can judge.
DEVICE bool is_wanted(const BestArguments& job, const Record& record, Standing& standing) {
    RecordKind kind = record.kind();
    if (kind == EMPTY_ROW) atomicAdd(job.counts + 1, 1u);
    if (kind != ROW) return kind == IRREGULAR;
    if (!passes_checks(record)) return true;
    if (job.filter.length) {
        Number passes = interpret(record, job.filter);
        if (!passes.is_true()) return passes.kind > KIND_MISSING;
    }
    TieBreak tie_break{job.bound};
    Score first = {};
    ROLLED
    for (u32 at = 0; at < job.value_count; at++) {
        Score score = score_of(record, job.values[at], tie_break);
        if (score.kind > KIND_MISSING) return true;
        if (at == 0) first = score;
    }
    if (first.kind == KIND_MISSING && job.values[0].missing == MISSING_IS_DROPPED) return false;
    standing = {job.key_count ? group_of(job, record) : 0, first.word};
    if (job.key_count) return !is_under_floor(job, standing.group, first.word ^ SIGN);
    return first.word > job.bound.word || (first.word == job.bound.word && !tie_break.is_lost);
}

}  // namespace

KERNEL(list_best, BestArguments, TOP_THREADS, TOP_BLOCKS) {
    if (threadIdx.x == 0) shared_copy<Table>() = arguments.table;
    __syncthreads();
    u32 index = blockIdx.x * TOP_THREADS + threadIdx.x;
    ROLLED
    for (; index < *arguments.table.records; index += gridDim.x * TOP_THREADS) {
        // Where values rise the last records are the best, so they are the ones to find room.
        Record record(arguments.table, *arguments.table.records - 1 - index);
        Standing standing;
        if (!is_wanted(arguments, record, standing)) continue;
        u32 place = atomicAdd(arguments.counts, 1u);
        if (place >= arguments.room) return;
        arguments.listed[place] = record.span();
        arguments.standings.groups[place] = standing.group;
        arguments.standings.places[place] = place;
        arguments.standings.words[place] = standing.word;
    }
}

KERNEL(gather_words, GatherWordArguments, TOP_THREADS, 1) {
    const Standings& standings = arguments.standings;
    u32 own = blockIdx.x * TOP_THREADS + threadIdx.x;
    if (own < arguments.count) standings.sorted_words[own] = standings.words[standings.places[own]];
}

KERNEL(raise_slots, RaiseSlotArguments, TOP_THREADS, 1) {
    u32 own = blockIdx.x * TOP_THREADS + threadIdx.x;
    if (own >= arguments.count) return;
    SlotFloor raised = arguments.raised[own];
    Floor& floor = arguments.floors.slots[raised.slot];
    atomicMax(&floor.word, raised.word);
    atomicMax(&floor.since, raised.since);
}

// A floor that finds no slot is dropped. So is one whose slot another thread may still be filling.
KERNEL(raise_floors, RaiseArguments, TOP_THREADS, 1) {
    u32 own = blockIdx.x * TOP_THREADS + threadIdx.x;
    if (own >= arguments.count) return;
    Floor raised = arguments.raised[own];
    u64 hash = hash_of(raised.key), tag = hash >> 32 << 32 | arguments.round;
    for (u32 probe = 0; probe < FLOOR_PROBES; probe++) {
        Floor& floor = arguments.floors.slots[(hash + probe) & arguments.floors.mask];
        u64 held = atomicCAS(&floor.tag, 0ull, tag);
        if (held == tag) return;
        if (held == 0) {
            for (u32 at = 0; at < FLOOR_KEY_WORDS; at++) floor.key[at] = raised.key[at];
        } else if (held >> 32 != tag >> 32 || !has_key(floor, raised.key)) {
            continue;
        }
        atomicMax(&floor.word, raised.word), atomicMax(&floor.since, raised.since);
        return;
    }
}
