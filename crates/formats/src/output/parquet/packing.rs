//! Packs bits, alone or between runs.

/// The shortest repeat that is looked for. It is a whole number of the format's groups of eight.
const RUN: usize = 32;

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
