//! From the last column to symbols. A byte becomes one more than its move-to-front rank, but a run
//! of rank 0 becomes its length in the digits 1 and 2 (symbols 0 and 1), lowest first. Its twin is
//! `kernels/bzip2_symbols.cu`.

use super::recent::Ranks;

/// How many bytes of the column are searched for changes at a time.
const TILE: usize = 2048;

/// The digits of the lengths below 255. Those of `n` are the bits of `n + 1` but for the highest.
static DIGITS: [[u16; 8]; 256] = {
    let mut digits = [[0; 8]; 256];
    let mut at = 0;
    while at < 256 * 8 {
        digits[at / 8][at % 8] = ((at / 8) >> (at % 8) & 1) as u16;
        at += 1;
    }
    digits
};

/// Writes the digits of a run's length at the start of `out`, and gives their count.
#[inline(always)]
fn write_run(length: usize, out: &mut [u16]) -> usize {
    let bits = length + 1;
    let count = (length + 1).ilog2() as usize;
    match DIGITS.get(bits) {
        Some(digits) => out[..8].copy_from_slice(digits),
        None => (0..count).for_each(|digit| out[digit] = (bits >> digit & 1) as u16),
    }
    count
}

/// Gives the symbols of a column whose bytes are `used`, in order. The last one ends the block.
pub fn symbols<'a>(last: &[u8], used: &[u8], out: &'a mut Vec<u16>) -> &'a [u16] {
    out.resize(out.len().max(last.len() + 9), 0);
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<'a>(last: &[u8], used: &[u8], out: &'a mut [u16]) -> &'a [u16] {
            write_symbols(last, used, out)
        }
        // SAFETY: the CPU has these instructions.
        return unsafe { with_avx2(last, used, out) };
    }
    write_symbols(last, used, out)
}

#[inline(always)]
fn write_symbols<'a>(last: &[u8], used: &[u8], out: &'a mut [u16]) -> &'a [u16] {
    let mut ranks = Ranks::new(used.iter().copied());
    let mut count = 0;
    let mut run_start = 0;
    let mut previous = used[0];
    let mut changes = [0; TILE];
    // Listing the changes first spares both loops a branch that cannot be predicted.
    for (number, tile) in last.chunks(TILE).enumerate() {
        let mut found = 0;
        for (at, &byte) in tile.iter().enumerate() {
            changes[found % TILE] = at as u16;
            found += usize::from(byte != previous);
            previous = byte;
        }
        for &at in &changes[..found] {
            let at = number * TILE + usize::from(at);
            count += write_run(at - run_start, &mut out[count..]);
            out[count] = u16::from(ranks.rank_of(last[at])) + 1;
            count += 1;
            run_start = at + 1;
        }
    }
    count += write_run(last.len() - run_start, &mut out[count..]);
    out[count] = used.len() as u16 + 1;
    &out[..=count]
}
