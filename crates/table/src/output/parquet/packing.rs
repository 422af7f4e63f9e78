//! Parquet's two encodings that pack bits: runs, and differences.

/// The shortest repeat that is looked for. It is a whole number of the format's groups of eight.
const RUN: usize = 32;
/// How many differences share a base, and how many a width.
const BLOCK: usize = 256;
const MINIBLOCK: usize = 64;

/// How many bits a value takes.
pub fn width_of(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

fn put_varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

fn put_zigzag(value: i64, out: &mut Vec<u8>) {
    put_varint(((value << 1) ^ (value >> 63)) as u64, out);
}

/// Packs values of `width` bits, lowest first, into the room for `count` of them.
pub fn pack(values: impl Iterator<Item = u64>, (count, width): (usize, u32), out: &mut Vec<u8>) {
    let (start, length) = (out.len(), (count * width as usize).div_ceil(8));
    out.resize(start + length + 8, 0);
    let (words, mut at) = (out[start..].as_chunks_mut::<8>().0, 0);
    let (mut word, mut filled) = (0, 0);
    for value in values {
        word |= value << filled;
        filled += width;
        if filled >= 64 {
            (words[at], at, filled) = (u64::to_le_bytes(word), at + 1, filled - 64);
            word = value >> 1 >> (width - 1 - filled);
        }
    }
    words[at] = word.to_le_bytes();
    out.truncate(start + length);
}

/// The hybrid of runs and packed groups, which the format calls RLE.
pub fn put_runs(mut values: &[u16], width: u32, out: &mut Vec<u8>) {
    let repeats =
        |part: &[u16], first: u16| part.iter().fold(0, |any, &one| any | one ^ first) == 0;
    while !values.is_empty() {
        let varied = values.chunks(RUN).take_while(|part| !repeats(part, part[0]));
        let (varied, rest) = values.split_at(varied.map(<[u16]>::len).sum());
        if !varied.is_empty() {
            let groups = varied.len().div_ceil(8);
            put_varint(2 * groups as u64 + 1, out);
            pack(varied.iter().map(|&value| value.into()), (8 * groups, width), out);
        }
        let Some(&first) = rest.first() else { return };
        let count =
            rest.chunks(RUN).take_while(|part| repeats(part, first)).map(<[u16]>::len).sum();
        put_varint(2 * count as u64, out);
        out.extend(&first.to_le_bytes()[..width.div_ceil(8) as usize]);
        values = &rest[count..];
    }
}

/// DELTA_BINARY_PACKED, of at least one value. Differences wrap, as the format says.
pub fn put_differences(values: &[i64], out: &mut Vec<u8>) {
    for field in [BLOCK, BLOCK / MINIBLOCK, values.len()] {
        put_varint(field as u64, out);
    }
    put_zigzag(values[0], out);
    let mut steps = Vec::with_capacity(BLOCK);
    for (earlier, later) in values.chunks(BLOCK).zip(values[1..].chunks(BLOCK)) {
        steps.clear();
        steps.extend(earlier.iter().zip(later).map(|(&from, &to)| to.wrapping_sub(from)));
        let least = steps.iter().copied().fold(i64::MAX, i64::min);
        let above = |step: &i64| step.wrapping_sub(least) as u64;
        let mut widths = [0; BLOCK / MINIBLOCK];
        for (width, part) in widths.iter_mut().zip(steps.chunks(MINIBLOCK)) {
            *width = width_of(part.iter().map(above).fold(0, |any, one| any | one)) as u8;
        }
        put_zigzag(least, out);
        out.extend(widths);
        for (&width, part) in widths.iter().zip(steps.chunks(MINIBLOCK)) {
            pack(part.iter().map(above), (MINIBLOCK, width.into()), out);
        }
    }
}
