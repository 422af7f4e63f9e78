//! Inflates Snappy's raw format on the CPU, as `kernels/snappy.cuh` does on the GPU.
//!
//! Most elements are a few bytes long, and the time goes on finding where the next one starts. So a quick loop
//! takes a short literal and the copy after it from one word, and leaves all else to a careful step.

use super::{take_number, take_varint};

/// How many bytes the quick loop moves for each element.
const WINDOW: usize = 16;
/// The longest element whose tag has its length, which the quick loop moves as several windows.
const LONGEST: usize = 64;
/// A literal that is longer has its length in the next bytes.
const LONGEST_IN_TAG: usize = 60;
/// The longest literal that leaves the next tag in the same word as its own.
const LITERAL_IN_WORD: usize = 6;
/// The kinds of element, which the low bits of a tag give. The other two are copies.
const LITERAL: usize = 0;
const NEAR_COPY: usize = 1;
const FAR_COPY: usize = 3;

/// What a tag says.
#[derive(Clone, Copy)]
struct Tag {
    /// Its element's length, unless that is a long literal.
    length: u16,
    /// The bits of its distance that the tag has, and a mask for those that follow it.
    high_distance: u16,
    distance_mask: u32,
}

const TAGS: [Tag; 256] = {
    let mut tags = [Tag { length: 0, high_distance: 0, distance_mask: 0 }; 256];
    let mut byte = 0;
    while byte < 256 {
        let tag = &mut tags[byte];
        tag.length = (byte as u16 >> 2) + 1;
        match byte % 4 {
            LITERAL => {}
            NEAR_COPY => {
                tag.length = (byte as u16 >> 2) % 8 + 4;
                tag.high_distance = (byte as u16 >> 5) << 8;
                tag.distance_mask = 0xFF;
            }
            FAR_COPY => tag.distance_mask = u32::MAX,
            _ => tag.distance_mask = 0xFFFF,
        }
        byte += 1;
    }
    tags
};

/// What `stored` inflates to, if it is sound and that has this length.
pub fn inflate(mut stored: &[u8], length: usize) -> Option<Vec<u8>> {
    /// An element of three bytes gives at most 64.
    const MOST_GROWTH: usize = 22;
    if take_varint(&mut stored)? != length as u64 || length > MOST_GROWTH * stored.len() {
        return None;
    }
    let mut out = Vec::with_capacity(length + 2 * LONGEST);
    while !stored.is_empty() {
        stored = inflate_short_elements(stored, length, &mut out);
        stored = inflate_element(stored, length, &mut out)?;
    }
    (out.len() == length).then_some(out)
}

/// Inflates elements for as long as each is a few moves of a window, and gives the rest. That has at least a byte.
fn inflate_short_elements<'a>(stored: &'a [u8], most: usize, out: &mut Vec<u8>) -> &'a [u8] {
    assert!(out.capacity() >= most + 2 * LONGEST);
    let input = stored.as_ptr();
    let output = out.as_mut_ptr();
    let mut at = 0;
    let mut written = out.len();
    while at + LONGEST + WINDOW < stored.len() && written <= most {
        // SAFETY: a turn reads less than the longest element and a window, and writes at most two such elements. A
        // copy starts among the bytes that are written, and those of its window that are not lie past its length.
        unsafe {
            let mut word = u64::from_le_bytes(input.add(at).cast::<[u8; 8]>().read());
            if word as usize % 4 == LITERAL {
                let length = usize::from(word as u8 >> 2) + 1;
                if length <= WINDOW {
                    output.add(written).copy_from_nonoverlapping(input.add(at + 1), WINDOW);
                } else if length <= LONGEST_IN_TAG {
                    output.add(written).copy_from_nonoverlapping(input.add(at + 1), LONGEST);
                } else {
                    break;
                }
                written += length;
                at += 1 + length;
                if length > LITERAL_IN_WORD {
                    continue;
                }
                word >>= 8 * (1 + length);
            }

            let kind = word as usize % 4;
            let tag = TAGS[usize::from(word as u8)];
            let length = usize::from(tag.length);
            let after_tag = u32::from_le_bytes(input.add(at + 1).cast::<[u8; 4]>().read());
            let distance =
                (after_tag & tag.distance_mask) as usize + usize::from(tag.high_distance);
            // A second literal has the distance 0.
            if distance < length || distance > written || kind == FAR_COPY {
                break;
            }
            if length <= WINDOW {
                output.add(written).copy_from(output.add(written - distance), WINDOW);
            } else {
                output.add(written).copy_from(output.add(written - distance), LONGEST);
            }
            written += length;
            at += 1 + kind;
        }
    }
    // SAFETY: so many bytes are written.
    unsafe { out.set_len(written) };
    &stored[at..]
}

/// Inflates any one element, unless it is damaged or takes the bytes past `most`, and gives the rest.
fn inflate_element<'a>(mut stored: &'a [u8], most: usize, out: &mut Vec<u8>) -> Option<&'a [u8]> {
    let byte = usize::from(*stored.split_off_first()?);
    let tag = TAGS[byte];
    let mut length = usize::from(tag.length);
    let room = most.checked_sub(out.len())?;
    if byte % 4 == LITERAL {
        if length > LONGEST_IN_TAG {
            length = take_number(&mut stored, length - LONGEST_IN_TAG)? as usize + 1;
        }
        if length > room {
            return None;
        }
        out.extend_from_slice(stored.split_off(..length)?);
        return Some(stored);
    }

    let distance_bytes = tag.distance_mask.count_ones() as usize / 8;
    let distance =
        take_number(&mut stored, distance_bytes)? as usize + usize::from(tag.high_distance);
    let from = out.len().checked_sub(distance)?;
    if distance == 0 || length > room {
        return None;
    }
    // A copy may overlap itself, and then repeats what lies between.
    while length > 0 {
        let part = length.min(out.len() - from);
        out.extend_from_within(from..from + part);
        length -= part;
    }
    Some(stored)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Elements of each kind and size, also in forms that no compressor writes, and what they stand for.
    fn random_elements(random: &mut fastrand::Rng) -> (Vec<u8>, Vec<u8>) {
        let longest = random.choice([5, 20, 64]).unwrap();
        let mut stored = Vec::new();
        let mut plain = Vec::new();
        for _ in 0..random.usize(..200) {
            let length = random.usize(1..=longest);
            if plain.is_empty() || random.bool() {
                let bytes =
                    if length > 60 || random.u8(..20) == 0 { random.usize(1..=4) } else { 0 };
                stored.push(4 * if bytes == 0 { length - 1 } else { 59 + bytes } as u8);
                stored.extend(&(length - 1).to_le_bytes()[..bytes]);
                plain.extend((0..length).map(|_| random.u8(..)));
                stored.extend(&plain[plain.len() - length..]);
                continue;
            }
            let farthest = plain.len().min(random.choice([4, 40, 4000]).unwrap());
            let distance = random.usize(1..=farthest);
            if (4..12).contains(&length) && distance < 2048 && random.bool() {
                stored.extend(
                    [1 + 4 * (length - 4) + 32 * (distance >> 8), distance].map(|byte| byte as u8),
                );
            } else {
                let (kind, bytes) = if random.u8(..20) == 0 { (3, 4) } else { (2, 2) };
                stored.push(kind + 4 * (length as u8 - 1));
                stored.extend(&distance.to_le_bytes()[..bytes]);
            }
            (0..length).for_each(|_| plain.push(plain[plain.len() - distance]));
        }
        stored.splice(..0, [plain.len() as u8 | 0x80, (plain.len() >> 7) as u8]);
        (stored, plain)
    }

    #[test]
    fn fuzz_snappy() {
        emulator::fuzz(2000, |random, _| {
            let (mut stored, plain) = random_elements(random);
            assert_eq!(inflate(&stored, plain.len()).as_ref(), Some(&plain));
            assert_eq!(inflate(&stored, plain.len() + 1), None);

            let at = random.usize(2.min(stored.len() - 1)..stored.len());
            stored[at] = random.u8(..);
            stored.truncate(if random.u8(..5) == 0 { at } else { usize::MAX });
            let expected = snap::raw::Decoder::new().decompress_vec(&stored).ok();
            let expected = expected.filter(|own| own.len() == plain.len() && !stored.is_empty());
            assert_eq!(inflate(&stored, plain.len()), expected);
        });
    }
}
