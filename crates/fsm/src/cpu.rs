//! Maps and marks on the CPU, where one byte shuffle advances all states at once.

use crate::layout::LABEL_BITS;
use crate::{Machine, StateMap, Step, Vectors};

impl Machine {
    /// What `text` does to every state.
    pub fn map(&self, text: &[u8], vectors: Vectors) -> StateMap {
        #[cfg(target_arch = "x86_64")]
        if vectors.has_avx2() {
            // SAFETY: a `Vectors` vouches for its instructions.
            return unsafe { self.map_by_shuffles(text) };
        }
        let _ = vectors;
        let step = |map: StateMap, &byte: &u8| map.then(StateMap(self.next[usize::from(byte)]));
        text.iter().fold(StateMap::IDENTITY, step)
    }

    /// The same, but it works back from the end and stops once the start state no longer matters.
    pub fn map_from_end(&self, mut text: &[u8], vectors: Vectors) -> StateMap {
        let mut map = StateMap::IDENTITY;
        let mut window = 256;
        while !text.is_empty() && self.settled(map).is_none() {
            let (rest, last) = text.split_at(text.len().saturating_sub(window));
            text = rest;
            map = self.map(last, vectors).then(map);
            window *= 2;
        }
        map
    }

    /// Appends a mark for each emission, as the GPU's scanner lists them.
    pub fn mark(&self, state: u8, text: &[u8], vectors: Vectors, marks: &mut Vec<u32>) {
        // Each step waits for the one before, so several stretches of the text run side by side.
        const LANES: usize = 4;
        const STRETCH: usize = 2048;
        let mut state = state;
        let mut found = [[0u32; STRETCH]; LANES];
        let (rounds, rest) = text.as_chunks::<{ LANES * STRETCH }>();
        for (start, round) in (0..).step_by(LANES * STRETCH).zip(rounds) {
            let mut states = [state; LANES];
            let mut counts = [0; LANES];
            for (lane, before) in (1..LANES).zip(round.chunks(STRETCH)) {
                states[lane] = self.map_from_end(before, vectors).apply(states[lane - 1]);
            }
            for at in 0..STRETCH {
                for lane in 0..LANES {
                    let offset = lane * STRETCH + at;
                    let Step { next, label } = self.step(states[lane], round[offset]);
                    found[lane][counts[lane] % STRETCH] =
                        ((start + offset) as u32) << LABEL_BITS | u32::from(label);
                    (states[lane], counts[lane]) = (next, counts[lane] + usize::from(label != 0));
                }
            }
            found
                .iter()
                .zip(counts)
                .for_each(|(found, count)| marks.extend_from_slice(&found[..count]));
            state = states[LANES - 1];
        }
        let start = text.len() - rest.len();
        self.run(state, rest, |at, label| {
            marks.push(((start + at) as u32) << LABEL_BITS | u32::from(label))
        });
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn map_by_shuffles(&self, text: &[u8]) -> StateMap {
        use std::arch::x86_64::_mm_shuffle_epi8;

        use bytemuck::cast;

        let mut map = cast(StateMap::IDENTITY.0);
        for &byte in text {
            map = _mm_shuffle_epi8(cast(self.next[usize::from(byte)]), map);
        }
        StateMap(cast(map))
    }
}
