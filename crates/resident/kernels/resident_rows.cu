// Chooses rows, and copies and sums up their values.
#include "resident/kernels/singles.cuh"
#include "resident/kernels/view.cuh"

namespace {

DEVICE u32 bits_of(const MaskArguments& job, u32 word) {
    u32 rows = job.rows - word * WARP;
    u32 bits = job.mask[word] ^ job.flip;
    return rows < WARP ? bits & ((1u << rows) - 1) : bits;
}

DEVICE void put_word(u8* values, u32 width, u32 place, i64 word) {
    if (width == 8) {
        reinterpret_cast<i64*>(values)[place] = word;
    } else if (width == 4) {
        reinterpret_cast<u32*>(values)[place] = u32(word);
    } else if (width == 2) {
        reinterpret_cast<u16*>(values)[place] = u16(word);
    } else if (width == 1) {
        values[place] = u8(word);
    } else {
        reinterpret_cast<i64*>(values)[2 * u64(place)] = word;
        reinterpret_cast<i64*>(values)[2 * u64(place) + 1] = word >> 63;
    }
}

DEVICE Text text_or_none(const View& view, u32 row) {
    u32 entry = entry_of(view, row);
    return entry == GAP ? Text{nullptr, 0} : text_at(view, entry);
}

template <class T>
DEVICE void raise_to(T* greatest, u64 own) {
    own = warp_scan<Greatest>(own);
    if (lane() == WARP - 1 && own > load_fresh(greatest)) atomicMax(greatest, T(own));
}

}  // namespace

KERNEL(count_marked, MaskArguments, ROW_THREADS, ROW_BLOCKS) {
    each_row((arguments.rows + WARP - 1) / WARP, [&](u32 word, bool is_word) {
        if (is_word) arguments.counts[word] = __popc(bits_of(arguments, word));
    });
}

KERNEL(list_marked, MaskArguments, ROW_THREADS, ROW_BLOCKS) {
    each_row(arguments.rows, [&](u32 row, bool) {
        u32 bits = bits_of(arguments, row / WARP);
        if (bits >> lane() & 1)
            arguments.listed[arguments.counts[row / WARP] + __popc(bits & lanes_below())] = row;
    });
}

KERNEL(mark_rows, MarkArguments, ROW_THREADS, ROW_BLOCKS) {
    each_row(u32(arguments.count), [&](u32 place, bool is_row) {
        u32 row = is_row ? arguments.rows[place] : GAP;
        if (row != GAP) set_flags(arguments.mask + row / WARP, 1u << row % WARP);
    });
}

KERNEL(pick_rows, PickArguments, ROW_THREADS, ROW_BLOCKS) {
    each_row(arguments.count, [&](u32 place, bool is_row) {
        if (!is_row) return;
        u32 row = arguments.rows ? arguments.rows[place] : place;
        if (row != GAP) row = arguments.first + u32(row * arguments.step);
        arguments.picked[place] = arguments.from && row != GAP ? arguments.from[row] : row;
    });
}

KERNEL(copy_values, CopyArguments, ROW_THREADS, ROW_BLOCKS) {
    const View& view = arguments.view;
    bool has_missing = false;
    each_row(arguments.count, [&](u32 place, bool is_row) {
        u32 entry = is_row ? entry_of(view, arguments.first + place) : GAP;
        has_missing |= is_row && entry == GAP;
        if (arguments.validity) put_bit(arguments.validity, place, entry != GAP);
        if (!arguments.values) return;
        i64 word = entry == GAP ? arguments.filler : word_at(view, entry);
        if (arguments.change == IN_DAYS) word /= DAY_MICROS;
        if (arguments.change == INVERTED) word = ~word;
        if (arguments.width == 0) {
            put_bit(reinterpret_cast<u32*>(arguments.values), place, is_row && word);
        } else if (is_row) {
            put_word(arguments.values, arguments.width, place, word);
        }
    });
    if (has_missing) set_flags(arguments.has_missing, 1);
}

KERNEL(import_values, ImportArguments, ROW_THREADS, ROW_BLOCKS) {
    auto is_set = [](const u8* bits, u64 place) { return bits[place / 8] >> place % 8 & 1; };
    auto word = [&](u64 place) {
        View view = {};
        // A decimal of 16 bytes has all its digits in the first 8.
        view.values = arguments.values + place * arguments.width;
        view.width = lesser(arguments.width, 8u);
        return word_at(view, 0);
    };
    each_row(arguments.count, [&](u32 row, bool is_row) {
        if (!is_row) return;
        u64 from = arguments.offset + row;
        u32 to = arguments.first + row;
        u32 bit = 1u << to % WARP;
        bool is_present = !arguments.validity || is_set(arguments.validity, from);
        if (is_present && arguments.own_validity) atomicOr(arguments.own_validity + to / WARP, bit);
        if (arguments.has_texts) {
            u64 length = is_present ? word(from + 1) - word(from) : 0;
            StoredText text = {u64(arguments.text_bytes + word(from)), length};
            reinterpret_cast<StoredText*>(arguments.own_values)[to] = text;
        } else if (arguments.width > 0) {
            put_word(arguments.own_values, lesser(arguments.width, 8u), to, word(from));
        } else if (is_set(arguments.values, from)) {
            atomicOr(reinterpret_cast<u32*>(arguments.own_values) + to / WARP, bit);
        }
    });
}

KERNEL(measure_texts, PackArguments, ROW_THREADS, ROW_BLOCKS) {
    u64 bytes = 0;
    each_row(arguments.count, [&](u32 place, bool is_row) {
        if (!is_row) return;
        u32 length = text_or_none(arguments.view, arguments.first + place).length;
        arguments.offsets[place] = length;
        bytes += length;
    });
    add_to_total(arguments.total, bytes);
}

// A warp copies each of its texts in turn, so that a long one is no slower for each byte.
KERNEL(pack_texts, PackArguments, ROW_THREADS, ROW_BLOCKS) {
    each_row(arguments.count, [&](u32 place, bool is_row) {
        Text own = {nullptr, 0};
        u8* own_copy = arguments.bytes;
        if (is_row) {
            own = text_or_none(arguments.view, arguments.first + place);
            own_copy += arguments.offsets[place];
            if (arguments.texts) arguments.texts[place] = {u64(own_copy), own.length};
        }
        ROLLED
        for (u32 left = __ballot_sync(ALL_LANES, own.length); left; left &= left - 1) {
            u32 owner = __ffs(left) - 1;
            auto from = reinterpret_cast<const u8*>(__shfl_sync(ALL_LANES, u64(own.bytes), owner));
            auto to = reinterpret_cast<u8*>(__shfl_sync(ALL_LANES, u64(own_copy), owner));
            u32 length = __shfl_sync(ALL_LANES, own.length, owner);
            ROLLED
            for (u32 at = lane(); at < length; at += WARP) to[at] = from[at];
        }
    });
}

KERNEL(summarise_values, SummaryArguments, ROW_THREADS, ROW_BLOCKS) {
    const View& view = arguments.view;
    Summary own = {};
    each_row(u32(arguments.count), [&](u32 row, bool is_row) {
        u32 entry = is_row ? entry_of(view, row) : GAP;
        if (entry == GAP) return;
        i64 ordered = ordered_at(view, entry);
        own.present++;
        own.greatest = greater(own.greatest, ordered ^ SIGN_BIT);
        own.inverted_least = greater(own.inverted_least, ~(ordered ^ SIGN_BIT));
        if (view.kind != KIND_DOUBLE || ordered == 0) return;
        own.has_nan |= ordered > i64(INFINITE_BITS);
        Magnitude value = magnitude_of(word_at(view, entry), KIND_DOUBLE);
        u32 unit = value.exponent + BIT_BIAS;
        own.inverted_lowest_bit =
            greater(own.inverted_lowest_bit, ~(unit + __ffsll(value.size) - 1));
        own.highest_bit = greater(own.highest_bit, unit + 63 - __clzll(value.size));
    });
    Summary* all = arguments.summary;
    raise_to(&all->greatest, own.greatest);
    raise_to(&all->inverted_least, own.inverted_least);
    raise_to(&all->has_nan, own.has_nan);
    raise_to(&all->inverted_lowest_bit, own.inverted_lowest_bit);
    raise_to(&all->highest_bit, own.highest_bit);
    u32 present = warp_scan<Sum>(own.present);
    if (lane() == WARP - 1 && present) atomicAdd(&all->present, present);
}

KERNEL(test_ranges, TestArguments, ROW_THREADS, ROW_BLOCKS) {
    each_row(arguments.rows, [&](u32 row, bool passes) {
        ROLLED
        for (u32 at = 0; at < arguments.test_count && passes; at++) {
            const RangeTest& test = arguments.tests[at];
            u32 entry = entry_of(test.view, row);
            passes = entry != GAP;
            if (!passes || test.view.kind == OF_TEXTS) continue;
            i64 word = ordered_at(test.view, entry);
            passes = (word >= test.least && word <= test.greatest) != bool(test.is_outside);
        }
        put_bit(arguments.mask, row, passes);
    });
}

// `operators/src/table/carriage.rs` must agree.
KERNEL(shorten_doubles, ShortenArguments, ROW_THREADS, ROW_BLOCKS) {
    auto scaled = [](double value, double scale) {
        return value * scale + (__double_as_longlong(value) < 0 ? -0.5 : 0.5);
    };
    u32 misfits = 0;
    each_row(arguments.rows, [&](u32 row, bool is_row) {
        if (!is_row) return;
        u32 entry = entry_of(arguments.view, row);
        double value = entry == GAP ? 0 : __longlong_as_double(word_at(arguments.view, entry));
        double scale = 1;
        ROLLED
        for (u32 places = 1; places <= SHORT_DIGITS; places++) {
            scale *= 10;
            double digits = scaled(value, scale);
            if (arguments.digits) {
                if (places == arguments.places) arguments.digits[row] = i64(digits);
            } else if (!(misfits >> places & 1)) {
                bool fits = digits > -1e15 && digits < 1e15 && double(i64(digits)) / scale == value;
                misfits |= u32(!fits) << places;
            }
        }
    });
    set_flags(arguments.misfits, misfits);
}

KERNEL(widen_singles, WidenArguments, ROW_THREADS, ROW_BLOCKS) {
    each_row(u32(arguments.rows), [&](u32 row, bool is_row) {
        if (!is_row) return;
        u32 entry = entry_of(arguments.view, row);
        u32 bits = entry == GAP ? 0 : u32(word_at(arguments.view, entry));
        arguments.doubles[row] = double_of_single(arguments.powers, bits);
    });
}

KERNEL(make_sort_words, SortWordArguments, ROW_THREADS, ROW_BLOCKS) {
    each_row(arguments.rows, [&](u32 place, bool is_row) {
        if (!is_row) return;
        u32 row = arguments.order ? arguments.order[place] : place;
        u64 word = 0;
        ROLLED
        for (u32 at = 0; at < arguments.field_count; at++) {
            const SortField& field = arguments.fields[at];
            u32 entry = entry_of(field.view, row);
            u64 bits = 0;
            if (field.holds == HOLDS_MISSING) {
                bits = entry == GAP;
            } else if (entry != GAP && field.holds == HOLDS_DISTANCE) {
                bits = u64(ordered_at(field.view, entry)) - u64(field.least);
            } else if (entry != GAP) {
                Text text = text_at(field.view, entry);
                u64 start = text.length ? bytes_from(text, 0) : 0;
                bits = u64(__byte_perm(u32(start), 0, 0x0123)) << 32 |
                       __byte_perm(u32(start >> 32), 0, 0x0123);
            }
            word |= ((bits ^ field.flip) >> field.down & field.kept) << field.up;
        }
        arguments.words[place] = word;
    });
}
