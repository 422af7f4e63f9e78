//! The corners of the format that no encoder here writes, with streams put together bit by bit.

use crate::common::*;

/// A stream of one block that uses the bytes from `a` on. Its symbols are two digits, a rank for
/// each further byte, and the end.
#[derive(Clone)]
struct Stream {
    level: u8,
    /// What it holds, for the checksums.
    data: Vec<u8>,
    origin: u64,
    tables: u64,
    /// The move-to-front rank of each.
    selectors: Vec<usize>,
    lengths: Vec<u64>,
    /// How often each table steps up and down again before its first length.
    padding: usize,
    codes: String,
}

fn crc(data: &[u8]) -> u64 {
    let step = |crc: u32, _| crc << 1 ^ if crc >> 31 == 1 { 0x04C1_1DB7 } else { 0 };
    (!data.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte) << 24, step))).into()
}

/// A column of `length` bytes, with the codes 0 and 10 for the digits and 11 for the end.
fn column(length: usize, data: &[u8]) -> Stream {
    let digits = (0..(length + 1).ilog2()).map(|bit| ["0", "10"][(length + 1) >> bit & 1]);
    let codes = digits.chain(["11"]).collect();
    let selectors = vec![0];
    let data = data.into();
    let lengths = vec![1, 2, 2];
    Stream { level: 1, data, origin: 0, tables: 2, selectors, lengths, padding: 0, codes }
}

impl Stream {
    fn bytes(&self) -> Vec<u8> {
        let Self { origin, tables, ref lengths, .. } = *self;
        let crc = crc(&self.data);
        let count = self.selectors.len();
        let mut text = format!("{BLOCK_MAGIC:048b}{crc:032b}{origin:025b}");
        let used = format!("0{:0<15}", "1".repeat(lengths.len() - 2));
        text += &format!("{:016b}{used}{tables:03b}{count:015b}", 0x8000 >> 6);
        text.extend(self.selectors.iter().map(|&rank| "1".repeat(rank) + "0"));
        for _ in 0..tables {
            text += &format!("{:05b}{}0", lengths[0], "1011".repeat(self.padding));
            for (&before, &length) in lengths.iter().zip(&lengths[1..]) {
                let step = if length > before { "10" } else { "11" };
                text += &(step.repeat(length.abs_diff(before) as usize) + "0");
            }
        }
        text += &format!("{}{:048b}{crc:032b}0000000", self.codes, 0x1772_4538_5090u64);
        let byte = |eight: &[u8]| eight.iter().fold(0, |byte, bit| byte << 1 | bit & 1);
        let bytes = text.as_bytes().chunks_exact(8).map(byte);
        [b'B', b'Z', b'h', b'0' + self.level].into_iter().chain(bytes).collect()
    }

    #[track_caller]
    fn is_read(&self) {
        assert!(their_decompress(&self.bytes()).unwrap() == self.data);
        assert!(decompress(&self.bytes()).unwrap() == self.data);
    }

    #[track_caller]
    fn is_refused(&self, words: &str) {
        assert!(their_decompress(&self.bytes()).is_none());
        refused(&self.bytes(), words);
    }
}

fn one() -> Stream {
    column(1, b"a")
}

#[test]
fn a_full_block_may_have_a_symbol_for_each_byte() {
    if emulator::is_sanitized() {
        return;
    }
    let mut data = Vec::new();
    let mut equal = 0;
    for byte in warpmill_bzip2::inverse(&b"ba".repeat(450_000), 1) {
        let last = data.last().copied().unwrap_or(0);
        data.extend(if equal == 4 { vec![last; byte.into()] } else { vec![byte] });
        equal = if equal == 4 { 0 } else { 1 + equal * u32::from(byte == last) };
    }
    let selectors = vec![0; 18_002];
    let lengths = vec![3, 3, 1, 2];
    let codes = "0".repeat(900_000);
    let full = Stream { level: 9, origin: 1, data, selectors, lengths, ..one() };
    Stream { codes: codes.clone() + "10", ..full.clone() }.is_read();
    Stream { codes: codes + &"0".repeat(50) + "10", ..full }.is_refused("too long");
}

#[test]
fn selectors_may_be_in_surplus_but_not_lacking() {
    Stream { selectors: vec![1; 32_767], ..one() }.is_read();
    Stream { selectors: vec![], ..one() }.is_refused("too few selectors");
    Stream { selectors: vec![2], ..one() }.is_refused("names no table");
}

#[test]
fn a_block_has_2_to_6_tables() {
    Stream { tables: 6, selectors: vec![5], ..one() }.is_read();
    for tables in [0, 1, 7] {
        Stream { tables, ..one() }.is_refused("2 to 6");
    }
}

#[test]
fn codes_have_1_to_20_bits() {
    let codes = format!("{:020b}{:020b}", 0, 2);
    Stream { lengths: vec![20; 3], codes, ..one() }.is_read();
    for lengths in [[20, 21, 20], [0, 1, 1], [1, 0, 1]] {
        Stream { lengths: lengths.into(), ..one() }.is_refused("1 to 20");
    }
}

#[test]
fn a_code_need_not_be_complete() {
    Stream { lengths: vec![2; 3], codes: "0010".into(), ..one() }.is_read();
    Stream { lengths: vec![2; 3], codes: "1110".into(), ..one() }.is_refused("no code");
    // There is no room for the second digit.
    Stream { lengths: vec![1, 12, 1], codes: "01".into(), ..one() }.is_read();
}

#[test]
fn tables_may_be_padded_past_what_is_read_at_a_time() {
    Stream { padding: 5000, ..one() }.is_read();
}

#[test]
fn the_origin_lies_in_the_block() {
    Stream { origin: 2, ..column(3, b"aaa") }.is_read();
    Stream { origin: 3, ..column(3, b"aaa") }.is_refused("origin");
    column(0, b"").is_refused("origin");
}

#[test]
fn four_equal_bytes_need_their_count() {
    column(5, &[b'a'; 4 + 97]).is_read();
    column(4, b"aaaa").is_refused("lacks its length");
}

#[test]
fn a_block_is_as_long_as_its_level_allows() {
    let full = vec![b'a'; 20_000 * (4 + 97)];
    column(100_000, &full).is_read();
    let over = column(100_001, &[&full[..], b"a"].concat());
    over.is_refused("too long");
    Stream { level: 2, ..over }.is_read();
    Stream { level: 9, ..column(900_001, b"") }.is_refused("too long");
    Stream { codes: "10".repeat(49) + "11", ..one() }.is_refused("too long");
}

#[test]
fn a_block_must_pass_its_checksum() {
    column(1, b"b").is_refused("block fails its checksum");
}
