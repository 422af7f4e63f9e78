// The calendar, and the reading of times by patterns. `src/time/` must agree.
#pragma once
#include "expr/kernels/notation.cuh"

constexpr i32 EPOCH_DAYS = 719468;

struct Date {
    i32 year, month, day;
};

DEVICE i32 days_before_year(i32 year) { return 365 * year + year / 4 - year / 100 + year / 400; }

DEVICE i32 day_number(i32 year, i32 month, i32 day) {
    i32 from_march = month < 3 ? month + 9 : month - 3;
    return days_before_year(year - (month < 3)) + (153 * from_march + 2) / 5 + day - 1 - EPOCH_DAYS;
}

DEVICE Date calendar(i64 time) {
    i32 days = i32(u64(time - FIRST_TIME) / DAY_MICROS) + i32(FIRST_TIME / DAY_MICROS) + EPOCH_DAYS;
    i32 year = (days + 2) * 400 / 146097;
    year -= days_before_year(year) > days;
    i32 in_year = days - days_before_year(year), month = (5 * in_year + 2) / 153;
    return {year + (month >= 10), month < 10 ? month + 3 : month - 9,
            in_year - (153 * month + 2) / 5 + 1};
}

OUTLINED i32 time_part(i64 time, u32 unit) {
    if (unit == WEEK) return i32(u64(time - FIRST_TIME) / DAY_MICROS % 7) + 1;
    if (unit <= DAY) {
        Date date = calendar(time);
        return unit == YEAR    ? date.year
               : unit == DAY   ? date.day
               : unit == MONTH ? date.month
                               : (date.month + 2) / 3;
    }
    i32 seconds = i32(u64(time - FIRST_TIME) / SECOND_MICROS % 86400);
    return unit == HOUR ? seconds / 3600 : unit == MINUTE ? seconds / 60 % 60 : seconds % 60;
}

DEVICE i64 time_floor(i64 time, u32 unit) {
    if (unit >= WEEK) {
        u64 seconds = unit == WEEK     ? 7 * 86400
                      : unit == DAY    ? 86400
                      : unit == HOUR   ? 3600
                      : unit == MINUTE ? 60
                                       : 1;
        return time - i64(u64(time - FIRST_TIME) % (seconds * SECOND_MICROS));
    }
    Date date = calendar(time);
    i32 months = unit == YEAR ? 12 : unit == QUARTER ? 3 : 1;
    return day_number(date.year, date.month - (date.month - 1) % months, 1) * DAY_MICROS;
}

DEVICE u32 lower_case(u32 byte) { return byte - 'A' < 26 ? byte + 32 : byte; }

// Whether the text starts with this word of lower-case letters, in any case.
OUTLINED bool starts_with(Text text, const char* word) {
    u32 at = 0;
    while (word[at] && at < text.length && lower_case(text.bytes[at]) == u32(word[at])) at++;
    return !word[at];
}

// Any step that fails clears `good`, and the later ones then do no harm.
struct TimeReader {
    Text text;
    i32 year = 0, month = 1, day = 1, day_of_year = 0, hour = 0, minute = 0, micros = 0, offset = 0;
    u32 form = FORM_DAY;
    bool good = true;

    DEVICE void skip(u32 count) { text.bytes += count, text.length -= count; }
    DEVICE u32 peek(u32 at = 0) const {
        return at < text.length ? lower_case(text.bytes[at]) : NO_BYTE;
    }

    DEVICE bool take(u32 byte) {
        bool found = peek() == byte;
        skip(found);
        return found;
    }

    DEVICE bool take(const char* word, u32 length) {
        bool found = starts_with(text, word);
        skip(found ? length : 0);
        return found;
    }

    DEVICE void spaces() {
        while (take(' ')) continue;
    }

    DEVICE i32 number(u32 least, u32 most, i32 limit) {
        i32 value = 0;
        u32 count = 0;
        ROLLED
        for (; count < most && is_digit(peek()); count++, skip(1))
            value = value * 10 + text.bytes[0] - '0';
        good &= count >= least && value < limit;
        return value;
    }

    DEVICE Text letters() {
        Text word = {text.bytes, 0};
        for (; peek() - 'a' < 26; skip(1)) word.length++;
        good &= word.length >= 3;
        return word;
    }

    DEVICE void month_name() {
        const char* name =
            "january february march april may june july august september october november "
            "december ";
        Text word = letters();
        ROLLED
        for (month = 1; month <= 12; month++) {
            u32 at = 0;
            while (at < word.length && lower_case(word.bytes[at]) == u32(name[at])) at++;
            if (at == word.length) return;
            while (*name++ != ' ') continue;
        }
        good = false;
    }

    DEVICE void seconds() {
        micros = number(2, 2, 60) * i32(SECOND_MICROS);
        if ((peek() != '.' && peek() != ',') || !is_digit(peek(1))) return;
        skip(1);
        ROLLED
        for (i32 scale = SECOND_MICROS / 10; is_digit(peek()); scale /= 10, skip(1)) {
            micros += (text.bytes[0] - '0') * scale;
            if (scale == 0 && text.bytes[0] != '0') form |= FORM_FINE;
        }
    }

    DEVICE bool half_day() {
        bool afternoon = peek() == 'p';
        if (hour < 1 || hour > 12 || !(afternoon || peek() == 'a') || peek(1) != 'm') return false;
        skip(2);
        hour = hour % 12 + 12 * afternoon;
        return true;
    }

    DEVICE void zone() {
        form = (form & FORM_FINE) | FORM_ZONED;
        if (take('z') || take("utc", 3) || take("gmt", 3)) return;
        i32 sign = take('-') ? -1 : take('+');
        good &= sign != 0;
        offset = 60 * number(2, 2, 24);
        if (take(':') || is_digit(peek())) offset += number(2, 2, 60);
        offset *= sign;
    }

    DEVICE void clock() {
        good &= take('t') || take(' ') || (take(',') && take(' '));
        hour = number(1, 2, 24), form = FORM_LOCAL;
        good &= take(':');
        minute = number(2, 2, 60);
        if (take(':')) seconds();
        spaces(), half_day(), spaces();
        if (text.length) zone();
    }

    DEVICE void code(u32 code) {
        switch (code) {
            case 'Y':
                year = number(4, 4, 10000);
                break;
            case 'y':
                year = number(2, 2, 100), year += year < 69 ? 2000 : 1900;
                break;
            case 'm':
                month = number(1, 2, 13);
                break;
            case 'd':
                day = number(1, 2, 32);
                break;
            case 'j':
                day_of_year = number(1, 3, 367), good &= day_of_year > 0;
                break;
            case 'b':
                month_name();
                break;
            case 'a':
                letters();
                break;
            case 'H':
                hour = number(1, 2, 24), form = greater(form, FORM_LOCAL);
                break;
            case 'M':
                minute = number(2, 2, 60);
                break;
            case 'S':
                seconds();
                break;
            case 'p':
                good &= half_day();
                break;
            case 'z':
                zone();
                break;
            default:
                good &= take('%');
        }
    }
};

// A time, and its form in place of a kind. The form is 0 if the pattern does not read the text.
OUTLINED Number read_by_pattern(Text text, Text pattern) {
    TimeReader reader = {trim(text)};
    ROLLED
    for (u32 at = 0; at < pattern.length && reader.good; at++) {
        u32 byte = pattern.bytes[at];
        if (byte == '%') {
            reader.code(pattern.bytes[++at]);
        } else {
            reader.good = reader.take(lower_case(byte));
            if (byte == ' ') reader.spaces();
        }
    }
    if (reader.good && reader.form == FORM_DAY && reader.text.length) reader.clock();
    i32 year = reader.year, month = reader.month;
    if (!reader.good || reader.text.length || !year || !month || !reader.day) return {0, 0};
    i32 days = reader.day_of_year ? day_number(year, 1, reader.day_of_year)
                                  : day_number(year, month, reader.day);
    i32 end = reader.day_of_year ? day_number(year + 1, 1, 1) : day_number(year, month + 1, 1);
    i64 minutes = (i64(days) * 24 + reader.hour) * 60 + reader.minute - reader.offset;
    i64 time = minutes * 60 * SECOND_MICROS + reader.micros;
    return {time, days < end && time >= FIRST_TIME && time <= LAST_TIME ? reader.form : 0};
}

DEVICE Number read_time(Text text, Text pattern) {
    Number time = read_by_pattern(text, pattern);
    return time.kind ? time : read_by_pattern(text, {reinterpret_cast<const u8*>("%Y-%m-%d"), 8});
}
