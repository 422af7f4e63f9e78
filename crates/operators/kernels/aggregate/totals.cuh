// Adds rows to their groups' totals. `src/aggregate/totals.rs` must agree.
//
// A block keeps the totals of the groups and terms that it meets first in shared memory, as 32-bit
// limbs because only those atomics are native there, and adds them to the store when it ends. The
// cache is touched only by atomics in between.
#pragma once
#include "collectives.cuh"
#include "operators/kernels/aggregate/layout.h"
#include "expr/kernels/number.cuh"

constexpr u64 SIGN = 1ull << 63;
constexpr u32 CACHED_TERMS = 256;
constexpr u32 CACHED_TERM_WORDS = 9;

// A two's complement integer of up to 256 bits.
struct Wide {
    u64 limbs[4];
};

DEVICE Wide widen(i64 high, u64 low) {
    return {{low, u64(high), u64(high >> 63), u64(high >> 63)}};
}
DEVICE Wide product(i64 left, i64 right) {
    return widen(__mul64hi(left, right), u64(left) * u64(right));
}

// Adds limb by limb. Most additions end at the first, since what is left and the carry cancel.
template <u32 WORDS, class Limb>
DEVICE void add_wide(Limb* to, const Wide& value) {
    constexpr u32 PER_WORD = 8 / sizeof(Limb);
    Limb carry = 0;
    UNROLL
    for (u32 at = 0; at < WORDS * PER_WORD; at++) {
        Limb addend = Limb(value.limbs[at / PER_WORD] >> at % PER_WORD * 32) + carry;
        carry = addend < carry;
        if (addend) carry = Limb(atomicAdd(to + at, addend) + addend) < addend;
    }
}

template <u32 WORDS>
DEVICE void add_cached(u64* to, const u32* cached) {
    Wide value = {};
    UNROLL
    for (u32 at = 0; at < WORDS; at++)
        value.limbs[at] = u64(cached[2 * at + 1]) << 32 | cached[2 * at];
    add_wide<WORDS>(to, value);
}

// An extreme is kept as a word that is greater the more extreme the value is.
DEVICE u64 extreme_word(u32 part, i64 value) { return u64(part == LEAST ? ~value : value) ^ SIGN; }

DEVICE void raise(u64* to, u64 word) {
    if (load_fresh(to) < word) atomicMax(to, word);
}

// Whether a cache slot, whose first word names its owner, is or can become this one's.
DEVICE bool claim(u32* slot, u32 number) {
    u32 owner = atomicCAS(slot, 0u, number + 1);
    return owner == 0 || owner == number + 1;
}

// The index of the group's term with this tag, which is made if there is none.
DEVICE u32 find_term(const Store& store, u32 group, u32 measure, u32 tag, bool& full) {
    u32* head = store.heads + u64(group) * store.measures + measure;
    u32 made = 0;
    ROLLED
    for (u32 first = load_fresh(head);;) {
        for (u32 link = first; link; link = load_fresh(&store.terms[link - 1].next)) {
            if (load_fresh(&store.terms[link - 1].tag) != tag) continue;
            if (made) store.terms[made - 1].measure = UNUSED_TERM;
            return link - 1;
        }
        if (!made) made = atomicAdd(&store.counts->terms, 1u) + 1;
        full |= made > store.term_limit;
        store.terms[made - 1] = {{}, group, measure, tag, first};
        __threadfence();
        u32 now_first = atomicCAS(head, first, made);
        if (now_first == first) return made - 1;
        first = now_first;
    }
}

// A number as `digits * 10^-places * 2^exponent`.
struct Factor {
    i64 digits;
    u32 places;
    i32 exponent;
    bool is_double, is_infinite;

    DEVICE Factor(Number number) {
        is_double = number.kind == KIND_DOUBLE;
        digits = number.bits, places = is_double ? 0 : number.kind, exponent = 0;
        u32 biased = u32(number.bits >> 52) & 0x7FF;
        is_infinite = is_double && biased == 0x7FF;
        if (!is_double || number.bits == 0) return;
        i64 size = (number.bits & ((1ll << 52) - 1)) | i64(biased > 0) << 52;
        digits = number.bits < 0 ? -size : size, exponent = i32(greater(biased, 1u)) - 1075;
    }
};

// Adds one part of a row that is not at home, and says whether the store has passed a limit.
OUTLINED bool add_term(u32* cached_terms, u32 group, u32 measure, u32 part, Number x, Number y) {
    const Store& store = shared_copy<Store>();
    u32 tag = part;
    Wide value = {};
    if (part >= LEAST) {
        bool reversed = x.kind == KIND_DOUBLE && x.bits < 0;
        value.limbs[0] = extreme_word(part, reversed ? x.bits ^ i64(~SIGN) : x.bits);
        tag |= x.kind << PLACES_SHIFT;
    } else {
        Factor left(x), right(part == SUM ? Number{1, 0} : part == SQUARE ? x : y);
        u32 exponent = left.exponent + right.exponent + EXPONENT_BIAS,
            shift = exponent % RANGE_BITS;
        if (left.is_infinite || right.is_infinite) {
            tag |= (part == SUM && x.bits < 0 ? NEGATIVE_INFINITY : POSITIVE_INFINITY)
                   << RANGE_SHIFT;
        } else {
            tag |= (left.places + right.places) << PLACES_SHIFT | exponent / RANGE_BITS
                                                                      << RANGE_SHIFT;
            if (left.is_double || right.is_double) tag |= FROM_DOUBLES;
            value = product(left.digits, right.digits);
            UNROLL
            for (u32 at = 2; at > 0; at--) {
                value.limbs[at] =
                    value.limbs[at] << shift | value.limbs[at - 1] >> 1 >> (63 - shift);
            }
            value.limbs[0] <<= shift;
        }
    }
    bool full = false;
    u32 term = find_term(store, group, measure, tag, full);
    u32* slot = cached_terms + (term * 0x9E3779B1 >> 24) * CACHED_TERM_WORDS;
    if (part >= LEAST) {
        raise(store.terms[term].limbs, value.limbs[0]);
    } else if (claim(slot, term)) {
        add_wide<4>(slot + 1, value);
    } else {
        add_wide<4>(store.terms[term].limbs, value);
    }
    return full;
}

// One group's totals, in the cache if it has a slot there.
struct Totals {
    u64* entry;
    u32* cached;
    bool is_cached;

    DEVICE Totals(const Store& store, u32 group, u32* slot, bool is_cached)
        : entry(store.entries + u64(group) * store.stride), cached(slot), is_cached(is_cached) {}

    DEVICE u32* limbs(u32 word) const { return cached + 1 + 2 * (word - ROWS_WORD); }

    DEVICE void count(u32 word) const {
        if (is_cached) {
            atomicAdd(limbs(word), 1u);
        } else {
            atomicAdd(entry + word, 1ull);
        }
    }

    template <u32 WORDS>
    DEVICE void add(u32 word, const Wide& value) const {
        if (is_cached) {
            add_wide<WORDS>(limbs(word), value);
        } else {
            add_wide<WORDS>(entry + word, value);
        }
    }

    // The cache holds only extremes that fit 32 bits, with zero left over for none.
    DEVICE void reach(u32 word, u32 part, i64 value) const {
        u64 extreme = extreme_word(part, value), narrow = extreme - (SIGN - (1u << 31));
        if (is_cached && narrow - 1 < 0xFFFFFFFF) {
            atomicMax(limbs(word), u32(narrow));
        } else {
            raise(entry + word, extreme);
        }
    }

    DEVICE void add_at_home(const Measure& measure, i64 x, i64 y) const {
        if (u32 word = measure.words[SUM]) add<SUM_WORDS>(word, widen(x >> 63, x));
        if (u32 word = measure.words[SQUARE]) add<PRODUCT_WORDS>(word, product(x, x));
        if (u32 word = measure.words[PRODUCT]) add<PRODUCT_WORDS>(word, product(x, y));
        if (u32 word = measure.words[LEAST]) reach(word, LEAST, x);
        if (u32 word = measure.words[GREATEST]) reach(word, GREATEST, x);
    }

    DEVICE void write_back(const Measure& measure) const {
        add_cached<1>(entry + measure.missing, limbs(measure.missing));
        ROLLED
        for (u32 part = 0; part < PARTS; part++) {
            u32 word = measure.words[part];
            if (word == 0) continue;
            if (part == SUM) {
                add_cached<SUM_WORDS>(entry + word, limbs(word));
            } else if (part < LEAST) {
                add_cached<PRODUCT_WORDS>(entry + word, limbs(word));
            } else if (u32 narrow = *limbs(word)) {
                raise(entry + word, SIGN - (1u << 31) + narrow);
            }
        }
    }
};

// A slot is its owner and then two limbs for each word of totals. That is odd, which spreads the
// slots over the banks.
struct Cache {
    const AggregateArguments& job;
    u32* groups;
    u32* terms;

    DEVICE u32* slot(u32 number) const {
        return groups + number * (1 + 2 * (job.store.stride - ROWS_WORD));
    }

    // With few groups each lane has its own copy, so that a warp's atomics do not queue.
    DEVICE Totals totals_of(u32 group) const {
        u32 number = group * job.store.copies + (lane() & (job.store.copies - 1));
        if (number >= job.cache_slots) number = job.cache_slots ? number % job.cache_slots : 0;
        return {job.store, group, slot(number), job.cache_slots && claim(slot(number), group)};
    }

    // All threads call this and the next.
    DEVICE void clear() const {
        for (u32 at = threadIdx.x; at < CACHE_WORDS; at += BLOCK_THREADS) groups[at] = 0;
        for (u32 at = threadIdx.x; at < CACHED_TERMS * CACHED_TERM_WORDS; at += BLOCK_THREADS)
            terms[at] = 0;
        __syncthreads();
    }

    DEVICE void write_back() const {
        __syncthreads();
        ROLLED
        for (u32 number = threadIdx.x; number < job.cache_slots; number += BLOCK_THREADS) {
            if (*slot(number) == 0) continue;
            Totals totals(job.store, *slot(number) - 1, slot(number), true);
            add_cached<1>(totals.entry + ROWS_WORD, totals.limbs(ROWS_WORD));
            ROLLED
            for (u32 at = 0; at < job.store.measures; at++) totals.write_back(job.measures[at]);
        }
        if (threadIdx.x >= CACHED_TERMS) return;
        const u32* term = terms + threadIdx.x * CACHED_TERM_WORDS;
        if (*term) add_cached<4>(job.store.terms[*term - 1].limbs, term + 1);
    }
};
