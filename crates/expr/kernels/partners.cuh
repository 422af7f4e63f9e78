// Finds a row's partner in a small table of a join. `src/partners.rs` must agree.
#pragma once
#include "expr/kernels/parse.cuh"

// The filter has a bit for each integer modulo its size. `src/key_filter.rs` must agree.
DEVICE bool may_have_key(Text filter, u64 key) {
    return filter.bytes[key / 8 & (filter.length - 1)] >> key % 8 & 1;
}

// One column of a small table.
struct PartnerColumn {
    const u64* words;

    DEVICE PartnerColumn(const Table& table, u32 index)
        : words(reinterpret_cast<const u64*>(job_text(table, index).bytes)) {}

    DEVICE Text text(u32 row) const {
        return {reinterpret_cast<const u8*>(words) + (words[row] >> 32), u32(words[row])};
    }
};

DEVICE u64 hash_of_text(Text text) {
    u64 hash = 1;
    ROLLED
    for (u32 at = 0; at < text.length; at++)
        hash = ((hash << 5 | hash >> 59) ^ text.bytes[at]) * KEY_MIXER;
    return hash;
}

// The row of the key that is `number`, or `text` if the partner has texts. The instruction has the
// indices of its slots, its keys and its filter.
DEVICE Number find_row(const Table& table, const Instruction& instruction, Number number,
                       Text text) {
    bool is_text = instruction.test == OF_TEXTS;
    if (!is_text) {
        Text filter = job_text(table, instruction.slot);
        if (!make_whole(table.powers, number) || !may_have_key(filter, number.bits))
            return missing();
    }
    PartnerColumn keys(table, instruction.operand);
    Text index = job_text(table, instruction.bits);
    const u32* slots = reinterpret_cast<const u32*>(index.bytes);
    u32 count = index.length / sizeof(u32);
    u64 hash = is_text ? hash_of_text(text) : u64(number.bits) * KEY_MIXER;
    ROLLED
    for (u32 place = (hash >> 32) * count >> 32; slots[place]; place = (place + 1) & (count - 1)) {
        u32 row = slots[place] - 1;
        if (is_text ? compare(keys.text(row), text) == EQUAL : keys.words[row] == u64(number.bits))
            return {row, 0};
    }
    return missing();
}
