// What comes before and after the search for ranks, so that quantiles need no visit to the host.
// The twin of `src/method.rs`.
#include "row.cuh"

using namespace selection;

namespace {

struct Position {
    u32 lower;
    double weight;

    DEVICE u32 upper() const { return lower + (weight > 0.0); }
};

DEVICE double place_among(const AskArguments& arguments, double n, double p) {
    double linear = (n - 1.0) * p;
    double inverted = n * p - 1.0;
    switch (arguments.place) {
        case PLACE_LINEAR:
            return linear;
        case PLACE_LOWER:
            return floor(linear);
        case PLACE_HIGHER:
            return ceil(linear);
        case PLACE_MIDPOINT:
            return (floor(linear) + ceil(linear)) / 2.0;
        case PLACE_NEAREST:
            return rint(linear);
        case PLACE_INVERTED_CDF:
            return ceil(inverted);
        case PLACE_AVERAGED_INVERTED_CDF:
            return inverted == floor(inverted) ? inverted + 0.5 : ceil(inverted);
        case PLACE_CLOSEST_OBSERVATION: {
            double place = inverted - 0.5;
            bool is_odd = place > 0.0 && place == floor(place) && u32(place) % 2 == 1;
            return is_odd ? place : floor(place) + 1.0;
        }
        default: {
            double alpha = arguments.alpha / 24.0;
            double beta = arguments.beta / 24.0;
            return n * p + (alpha + p * (1.0 - alpha - beta)) - 1.0;
        }
    }
}

// One thread's question of one row.
struct Question {
    u64 row;
    u32 number;
    Position position;
    bool has_answer;

    static DEVICE u64 own() { return u64(blockIdx.x) * LOOSE_THREADS + threadIdx.x; }

    DEVICE explicit Question(const AskArguments& arguments) {
        u32 place = u32(own() / arguments.rows.count);
        row = own() - place * arguments.rows.count;
        number = arguments.first + place;
        u32 nans = arguments.nans ? arguments.nans[row] : 0;
        u32 count = row_at(arguments.rows, row).length - (arguments.skips_nans ? nans : 0);
        has_answer = arguments.skips_nans ? count > 0 : nans == 0;
        if (arguments.place == PLACE_GIVEN) {
            position = {u32(arguments.asked[place]), 0.0};
            return;
        }
        double n = greater(count, 1u);
        double p = __longlong_as_double(arguments.asked[place]);
        double among = lesser(greater(place_among(arguments, n, p), 0.0), n - 1.0);
        position = {u32(among), among - floor(among)};
    }

    DEVICE u64* slots(const AskArguments& arguments) const {
        return arguments.slots + row * arguments.width + number * arguments.sides;
    }
};

constexpr u64 HALF_INFINITY = 0x7C00;
constexpr u64 DOUBLE_INFINITY = 0x7FFull << 52;

DEVICE double double_of_half(u32 bits) {
    u32 exponent = bits >> 10 & 31;
    u32 fraction = bits & 1023;
    // A whole number of the least step, which is 2^-24.
    double size = exponent == 0 ? fraction : u64(fraction + 1024) << (exponent - 1);
    size = exponent == 31 ? __longlong_as_double(DOUBLE_INFINITY) : size / (1 << 24);
    return bits >> 15 ? -size : size;
}

// The value of a key that is not NaN's. The smallest value has the least key.
DEVICE double double_of(const Coding& coding, u64 key) {
    if (coding.magnitude == 0)
        return coding.flip == 0 ? double(key) : double(i64(key - coding.flip));
    u64 bits = bits_of(coding, key);
    if (coding.width == 8) return __longlong_as_double(bits);
    if (coding.infinity == HALF_INFINITY) return double_of_half(u32(bits));
    return __uint_as_float(u32(bits) << (32 - 8 * coding.width));
}

DEVICE bool is_finite(double value) {
    return (__double_as_longlong(value) & DOUBLE_INFINITY) != DOUBLE_INFINITY;
}

DEVICE double interpolate(double lower, double upper, double weight) {
    if (weight == 0.0 || lower == upper) return lower;
    if (!is_finite(lower)) return !is_finite(upper) && weight > 0.5 ? upper : lower;
    if (!is_finite(upper)) return upper;
    double between = is_finite(upper - lower)
                         ? fma(upper - lower, weight, lower)
                         : fma(upper / 2.0 - lower / 2.0, weight, lower / 2.0) * 2.0;
    return lesser(between, upper);
}

}  // namespace

KERNEL(count_nans, NanArguments, LOOSE_THREADS, 4) {
    const Rows& rows = arguments.rows;
    u64 number = Question::own() / arguments.row_threads;
    if (number >= rows.count) return;
    Row row = row_at(rows, number);
    u32 nans = 0;
    u32 threads = u32(arguments.row_threads);
    for (u32 index = u32(Question::own() - number * threads); index < row.length; index += threads)
        nans += is_nan(rows.coding, bits_at<u64>(rows.coding, row, index));
    if (nans != 0) atomicAdd(&arguments.nans[number], nans);
}

KERNEL(choose_ranks, AskArguments, LOOSE_THREADS, 4) {
    if (Question::own() >= arguments.rows.count * arguments.count) return;
    Question question(arguments);
    u64* slots = question.slots(arguments);
    slots[0] = question.position.lower;
    if (arguments.sides == 2) slots[1] = question.position.upper();
}

KERNEL(write_answers, AskArguments, LOOSE_THREADS, 4) {
    const Rows& rows = arguments.rows;
    if (Question::own() >= rows.count * arguments.count) return;
    Question question(arguments);
    auto key_at = [&](u32 side, u32 rank) {
        if (!arguments.sorted) return question.slots(arguments)[side];
        i64 place = question.row * rows.length + rank;
        return key_of(rows.coding, load_bits(rows.coding, arguments.sorted, place));
    };
    u64 answer = question.number * arguments.answer_stride + question.row;
    u64 lower = key_at(0, question.position.lower);
    if (arguments.sides == 1) {
        u64 key = question.has_answer ? lower : rows.coding.nan;
        store_bits(rows.coding, arguments.answers, answer, bits_of(rows.coding, key));
        return;
    }
    u64 upper = key_at(1, question.position.upper());
    double between = interpolate(double_of(rows.coding, lower), double_of(rows.coding, upper),
                                 question.position.weight);
    u64 nan = DOUBLE_INFINITY | DOUBLE_INFINITY >> 1;
    reinterpret_cast<u64*>(arguments.answers)[answer] =
        question.has_answer ? __double_as_longlong(between) : nan;
}
