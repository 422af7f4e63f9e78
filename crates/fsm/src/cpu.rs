//! The map of a run of bytes on the CPU, where one byte shuffle advances all states at once.

use crate::{Machine, StateMap, Vectors};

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
