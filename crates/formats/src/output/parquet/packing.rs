//! Packs bits, alone or between runs. The twin of `pack_numbers` in `kernels/encode.cu`.

use crate::layout::RUN_VALUES;

const RUN: usize = RUN_VALUES as usize;

/// How many bits a value takes.
pub fn width_of(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

pub fn put_varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Packs values of `width` bits, lowest first. The last group of eight is filled up with zeros.
fn pack(values: &[u16], width: u32, out: &mut Vec<u8>) {
    let (groups, rest) = values.as_chunks::<8>();
    let last = std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0));
    let mut end = out.len();
    // Eight values take `width` bytes. They are written as 16, whose excess the next overwrite.
    out.resize(end + values.len().div_ceil(8) * width as usize + 16, 0);
    let four = |values: &[u16]| {
        u128::from(values.iter().rfold(0, |word, &value| word << width | u64::from(value)))
    };
    let mut put = |group: &[u16; 8]| {
        let word = four(&group[..4]) | four(&group[4..]) << (4 * width);
        out[end..end + 16].copy_from_slice(&word.to_le_bytes());
        end += width as usize;
    };
    groups.iter().for_each(&mut put);
    if !rest.is_empty() {
        put(&last);
    }
    out.truncate(end);
}

/// One value so many times.
pub fn put_run(value: u16, count: usize, width: u32, out: &mut Vec<u8>) {
    put_varint(2 * count as u64, out);
    out.extend(&value.to_le_bytes()[..width.div_ceil(8) as usize]);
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
            pack(varied, width, out);
        }
        let Some(&first) = rest.first() else { return };
        let count =
            rest.chunks(RUN).take_while(|part| repeats(part, first)).map(<[u16]>::len).sum();
        put_run(first, count, width, out);
        values = &rest[count..];
    }
}
