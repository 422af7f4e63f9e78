// Tests a text by walking a table of states. `src/states.rs` makes the table, and has its layout.
#pragma once
#include "expr/kernels/built_texts.cuh"

// Gives STATE_FAILS, STATE_MATCHES or STATE_UNDECIDED. With `cases`, it tests the text that those
// would make, and builds none.
OUTLINED u32 walk_states(const u16* states, const u16* cases, Text text) {
    u32 state = FIRST_STATE;
    auto step = [&](u32 byte) {
        if (state >= FIRST_STATE) state = states[state + states[byte]];
    };
    if (cases) {
        // It reads on after a match, since a later byte may be no UTF-8, and then no case changes.
        if (!each_byte_in_case(text, cases, step)) return STATE_UNDECIDED;
    } else {
        ROLLED
        for (u32 at = 0; at < text.length && state >= FIRST_STATE; at++) step(text.bytes[at]);
    }
    return state >= FIRST_STATE ? states[state] : state;
}
