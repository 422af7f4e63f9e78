// A node's random choices and the worth of a split. `src/choices.rs` must agree to the last bit.
#pragma once
#include "teams.cuh"

namespace forest {

DEVICE u64 draw(u64 key, u64 number) {
    u64 mixed = key + (number + 1) * GOLDEN;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9ull;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EBull;
    return mixed ^ mixed >> 31;
}

DEVICE u32 key_of(u32 bits) { return bits ^ (bits >> 31 ? 0xFFFFFFFF : 0x80000000); }

// The key of a feature's float, which may be missing. The two zeros are one.
DEVICE u32 key_of_feature(u32 bits) {
    float value = __uint_as_float(bits);
    return value != value ? MISSING_KEY : key_of(__float_as_uint(value + 0.0f));
}

DEVICE bool sends_left(const Split& split, u32 key) {
    return key == MISSING_KEY ? split.feature >= MISSING_LEFT : key <= split.cut;
}

DEVICE double value_of(u32 key) {
    return __uint_as_float(key ^ (key >> 31 ? 0x80000000 : 0xFFFFFFFF));
}

// The feature that a Fisher-Yates shuffle puts at place `first` plus this lane's column. Instead
// of making the swaps, the lane follows its place back through them.
DEVICE u32 feature_at(const Columns& team, u64 key, u32 first, u32 features) {
    auto swapped_with = [=](u32 place) {
        return place < features ? place + u32(__umul64hi(draw(~key, place), features - place)) : 0;
    };
    u32 place = first + team.column, own = swapped_with(place), feature = own;
    for (;; own = swapped_with(first + team.column)) {
        for (u32 column = team.width; column-- > 0;) {
            u32 other = team.of_column(own, column);
            if (first + column < place && other == feature) feature = first + column;
        }
        if (first == 0) return lesser(feature, features - 1);
        first -= team.width;
    }
}

// A row goes left if its key plus `shift` is at most `bound`. Wrapping takes a missing one left.
struct Cut {
    u32 shift, bound;

    DEVICE bool goes_left(u32 key) const { return key + shift <= bound; }
};

DEVICE Cut cut_between(u64 random, u32 least, u32 greatest, bool has_missing) {
    if (least == greatest) return {0, key_of(0x7F7FFFFF)};
    double low = value_of(least), share = double(random >> 11) / 9007199254740992.0;
    u32 cut = key_of(__float_as_uint(float(low + share * (value_of(greatest) - low)) + 0.0f));
    u32 shift = has_missing ? u32(random) & 1 : 0;
    return {shift, (cut < greatest ? cut : least) + shift};
}

DEVICE double logarithm(double value) {
    i64 bits = __double_as_longlong(value), exponent = (bits - 0x3FE6A09E667F3BCDll) >> 52;
    double near_one = __longlong_as_double(bits - (exponent << 52));
    double ratio = (near_one - 1) / (near_one + 1), series = 0;
    UNROLL
    for (i32 odd = 19; odd > 0; odd -= 2) series = series * (ratio * ratio) + 1.0 / odd;
    return double(exponent) + series * ratio * 2.8853900817779268;
}

DEVICE double term(u32 criterion, u64 amount) {
    double value = double(amount);
    return value * (criterion == ENTROPY && amount != 0 ? logarithm(value) : value);
}

DEVICE double purity(u32 criterion, double terms, u64 weight) {
    return criterion == ENTROPY ? terms - term(ENTROPY, weight) : terms / double(weight);
}

DEVICE double scale_of(u64 weight, double range) {
    return lesser(double(1ull << lesser(__clzll(weight) - 1, 40)) / range, 1e300);
}

}  // namespace forest
