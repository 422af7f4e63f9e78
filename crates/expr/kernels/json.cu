// Checks each line of JSON, and finds the values of a job's keys in it. A thread takes a line. It
// leaves any that is bad or unusual to the CPU, whose parser is `column/src/json/parser.rs`.
#include "expr/kernels/rows.cuh"

namespace {

// One thread would take too long over a longer line.
constexpr u32 MOST_LINE_BYTES = 1 << 18;
constexpr u64 ONES = 0x0101010101010101;

// The top bit of the first byte that is less than `limit`, and perhaps of later ones.
DEVICE u64 bytes_below(u64 word, u32 limit) { return (word - limit * ONES) & ~word & 0x80 * ONES; }

// The byte that a backslash and this letter stand for, or 0.
DEVICE u32 escaped_byte(u32 letter) {
    if (letter == '"' || letter == '\\' || letter == '/') return letter;
    return letter == 'n'   ? '\n'
           : letter == 'r' ? '\r'
           : letter == 't' ? '\t'
           : letter == 'b' ? 8
           : letter == 'f' ? 12
                           : 0;
}

constexpr u32 NO_UNIT = 1 << 16;

// The code unit of an escape such as `\u00e9`.
DEVICE u32 code_unit(const u8* escape) {
    if (escape[0] != '\\' || escape[1] != 'u') return NO_UNIT;
    u32 unit = 0;
    ROLLED
    for (u32 at = 2; at < 6; at++) {
        u32 figure = escape[at] - '0';
        u32 letter = (escape[at] | 32) - 'a';
        if (figure >= 10 && letter >= 6) return NO_UNIT;
        unit = unit << 4 | (figure < 10 ? figure : 10 + letter);
    }
    return unit;
}

// Writes the text of a good string, and gives its length. That is 0 if it has half of a surrogate
// pair.
OUTLINED u32 unescape(Text written, u8* out) {
    u32 length = 0;
    ROLLED
    for (u32 at = 0; at < written.length; at++) {
        const u8* next = written.bytes + at;
        u32 code = code_unit(next);
        if (code == NO_UNIT) {
            at += next[0] == '\\';
            out[length++] = u8(next[0] == '\\' ? escaped_byte(next[1]) : next[0]);
            continue;
        }
        at += 5;
        if (code >> 11 == 0xD800 >> 11) {
            u32 low = code_unit(next + 6);
            if (code >= 0xDC00 || low >> 10 != 0xDC00 >> 10) return 0;
            code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
            at += 6;
        }
        u32 later = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        out[length++] = u8(later ? 0xFF80 >> later | code >> 6 * later : code);
        ROLLED
        while (later--) out[length++] = u8(0x80 | (code >> 6 * later & 0x3F));
    }
    return length;
}

// Writes a good value without the spaces outside its strings, and gives its length.
OUTLINED u32 minify(Text written, u8* out) {
    u32 length = 0;
    bool is_in_string = false;
    ROLLED
    for (u32 at = 0; at < written.length; at++) {
        u8 byte = written.bytes[at];
        is_in_string ^= byte == '"';
        if (is_in_string || byte > ' ') out[length++] = byte;
        if (byte == '\\') out[length++] = written.bytes[++at];
    }
    return length;
}

// The parser of one line. Each step says whether the line is still plainly good.
struct Line {
    const JsonArguments& job;
    const u8* text;
    Span* values;
    u32 at;
    // The offset after the last space that it has passed outside a string.
    u32 after_space = 0;
    // How many arrays and objects are open, and from the lowest bit up whether each is an object.
    u32 depth = 0;
    u64 objects = 0;
    // The innermost open key that is sought, and the depth within its value.
    u32 outer = 0;
    u32 outer_depth = 1;

    // Passes over spaces, and gives the next byte.
    DEVICE u32 skip_spaces() {
        u32 byte = text[at];
        ROLLED
        for (; byte == ' ' || byte == '\t' || byte == '\r'; byte = text[at]) after_space = ++at;
        return byte;
    }

    DEVICE bool string(bool& has_escapes) {
        at++;
        ROLLED
        while (true) {
            u64 word = Text{text, 0}.word(at);
            u64 stops = bytes_below(word ^ '"' * ONES, 1) | bytes_below(word ^ '\\' * ONES, 1) |
                        bytes_below(word, ' ');
            if (!stops) {
                at += 8;
                continue;
            }
            u32 passed = (__ffsll(stops) - 1) / 8;
            u8 stop = u8(word >> 8 * passed);
            at += passed + 1;
            if (stop != '\\') return stop == '"';
            has_escapes = true;
            if (!escaped_byte(text[at]) && code_unit(text + at - 1) == NO_UNIT) return false;
            at++;
        }
    }

    DEVICE bool digits() {
        u32 start = at;
        ROLLED
        while (true) {
            u64 word = Text{text, 0}.word(at) ^ '0' * ONES;
            u64 others = ((word + (0x80 - 10) * ONES) | word) & 0x80 * ONES;
            at += others ? (__ffsll(others) - 1) / 8 : 8;
            if (others) return at > start;
        }
    }

    DEVICE bool number() {
        at += text[at] == '-';
        u32 start = at;
        if (!digits() || (text[start] == '0' && at > start + 1)) return false;
        if (text[at] == '.') {
            at++;
            if (!digits()) return false;
        }
        if ((text[at] | 32) != 'e') return true;
        at += 1 + (text[at + 1] == '+' || text[at + 1] == '-');
        return digits();
    }

    DEVICE bool word() {
        constexpr u32 NULL_WORD = 'n' | 'u' << 8 | 'l' << 16 | 'l' << 24;
        constexpr u32 TRUE_WORD = 't' | 'r' << 8 | 'u' << 16 | 'e' << 24;
        constexpr u32 FALSE_START = 'f' | 'a' << 8 | 'l' << 16 | 's' << 24;
        u64 bytes = Text{text, 0}.word(at);
        bool is_false = u32(bytes) == FALSE_START && u8(bytes >> 32) == 'e';
        at += 4 + is_false;
        return is_false || u32(bytes) == NULL_WORD || u32(bytes) == TRUE_WORD;
    }

    // The number of the key with this name within the outer one, or 0.
    DEVICE u32 find_key(Text name) const {
        ROLLED
        for (u32 key = outer + 1; key < job.keys[outer].end; key = job.keys[key].end) {
            Span own = job.keys[key].name;
            if (own.length == name.length &&
                compare({job.names + own.start, own.length}, name) == EQUAL)
                return key;
        }
        return 0;
    }

    // Passes over a name and its colon, and finds its key.
    DEVICE bool name(u32& key) {
        u32 start = at;
        bool has_escapes = false;
        if (text[at] != '"' || !string(has_escapes)) return false;
        if (depth == outer_depth && job.keys[outer].end > outer + 1) {
            Text own = {text + start + 1, at - start - 2};
            if (has_escapes) {
                u8* out = job.table.scratch + start + 1;
                own = {out, unescape(own, out)};
            }
            key = find_key(own);
            bool is_repeated = key && values[key].start;
            if (is_repeated || (has_escapes && !own.length)) return false;
        }
        if ((!key && depth == 1 && job.is_closed) || skip_spaces() != ':') return false;
        at++;
        skip_spaces();
        return true;
    }

    // Keeps the value that it has just passed for its key.
    DEVICE bool keep(u32 key, u32 start, bool has_escapes) {
        u32 first = text[start];
        Span value = {start, first == 'n' ? 0 : at - start};
        if (first == '"' && job.keys[key].is_read) {
            value = {start + 1, at - start - 2};
            const u8* own = text + value.start;
            bool is_like_a_date =
                value.length >= 8 && own[0] - u32('0') < 10 && own[4] == '-' && own[7] == '-';
            if (job.keys[key].is_presumed && (has_escapes || !is_like_a_date)) return false;
            if (has_escapes) {
                value.length = unescape({own, value.length}, job.table.scratch + value.start);
                value.start |= IN_SCRATCH;
            }
            // Only the CPU tells an empty text from a missing one.
            if (value.length == 0) return false;
        }
        values[key] = value;
        return true;
    }

    DEVICE bool open(u32 key) {
        if (depth == MOST_JSON_DEPTH || (key && job.keys[key].is_presumed)) return false;
        objects = objects << 1 | (text[at] == '{');
        depth++;
        if (key) {
            values[key].start = at;
            outer = key;
            outer_depth = depth;
        }
        at++;
        return true;
    }

    DEVICE bool close() {
        at++;
        objects >>= 1;
        if (depth-- != outer_depth || outer == 0) return true;
        const JsonKey& key = job.keys[outer];
        Span value = {values[outer].start, at - values[outer].start};
        if (key.is_read && after_space > value.start) {
            // The values within it may need the same scratch.
            if (key.end > outer + 1) return false;
            value.length =
                minify({text + value.start, value.length}, job.table.scratch + value.start);
            value.start |= IN_SCRATCH;
        }
        values[outer] = value;
        outer = key.parent;
        outer_depth--;
        return true;
    }

    DEVICE u32 closing_bracket() const { return objects & 1 ? '}' : ']'; }

    // Each round passes over one value or opening bracket, with its name and the brackets that
    // close after it.
    DEVICE bool object() {
        ROLLED
        while (true) {
            u32 key = 0;
            if ((objects & 1) && !name(key)) return false;
            u32 start = at;
            u32 first = text[at];
            if (first == '{' || first == '[') {
                if (!open(key)) return false;
                if (skip_spaces() != closing_bracket()) continue;
            } else {
                bool has_escapes = false;
                bool is_good = first == '"'   ? string(has_escapes)
                               : first <= '9' ? number()
                                              : word();
                if (!is_good || (key && !keep(key, start, has_escapes))) return false;
            }
            ROLLED
            while (skip_spaces() == closing_bracket()) {
                if (!close()) return false;
                if (depth == 0) return true;
            }
            if (text[at++] != ',') return false;
            skip_spaces();
        }
    }

    DEVICE RecordKind judge() {
        u32 first = skip_spaces();
        if (first == '\n') return NO_ROW;
        return first == '{' && object() && skip_spaces() == '\n' ? ROW : IRREGULAR;
    }
};

}  // namespace

KERNEL(find_json_values, JsonArguments, JSON_THREADS, JSON_BLOCKS) {
    const Table& table = arguments.table;
    u32 records = *table.records;
    u32 fitting = (arguments.room - lesser(records, arguments.room)) / (2 * table.json_keys);
    ROLLED
    for (u32 index = blockIdx.x * JSON_THREADS + threadIdx.x; index < records;
         index += gridDim.x * JSON_THREADS) {
        Record record(table, index);
        RecordKind kind = IRREGULAR;
        if (index < fitting && record.span().length <= MOST_LINE_BYTES) {
            Span* values = record.json_values();
            ROLLED
            for (u32 key = 1; key < table.json_keys; key++) values[key] = {0, 0};
            kind = Line{arguments, table.text, values, record.start}.judge();
        }
        arguments.marks[index] = record.end_of(0) << LABEL_BITS | kind;
    }
}
