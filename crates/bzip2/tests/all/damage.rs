//! Damaged streams end in an error, and what was given before it is right.

use std::io::ErrorKind;

use fastrand::Rng;

use crate::common::*;

#[test]
fn every_cut_is_an_error() {
    let data = mixture(&mut Rng::with_seed(5), 700);
    let stream = their_compress(&data, 1);
    for length in (0..stream.len()).step_by(step()) {
        let (given, ending) = outcome(&stream[..length]);
        assert_eq!(ending.unwrap_err().0, ErrorKind::UnexpectedEof, "cut at {length}");
        assert!(data.starts_with(&given));
    }
}

/// Some flips do no harm, such as those in a table that no group uses.
fn check_flips(data: &[u8], stream: &[u8], bits: &[usize]) {
    let mut stream = stream.to_vec();
    bits.iter().for_each(|bit| stream[bit / 8] ^= 0x80 >> (bit % 8));
    let (given, ending) = outcome(&stream);
    assert!(data.starts_with(&given), "flips at {bits:?}");
    assert_eq!(ending.is_ok(), their_decompress(&stream).is_some(), "flips at {bits:?}");
    assert!(ending.is_err() || given == data);
}

#[test]
fn every_flipped_bit_is_judged_as_the_oracle_judges_it() {
    let data = b"she sells sea shells, zzzzzzzzzzzz";
    let stream = compress(data, 1);
    (0..8 * stream.len()).step_by(step()).for_each(|bit| check_flips(data, &stream, &[bit]));
}

#[test]
fn fuzz_flips_and_cuts_of_several_blocks() {
    emulator::fuzz(if emulator::is_sanitized() { 1 } else { 6 }, |random, _| {
        let data = mixture(random, 4000);
        let stream = compress_in_blocks(&data, 1, random.usize(300..900));
        let starts = magic_places(&stream);
        for round in 0..10 {
            // Most of a block's rules are in its header.
            let mut bit = || match round % 2 {
                0 => random.usize(..8 * stream.len()),
                _ => {
                    (starts[random.usize(..starts.len())] + random.usize(..300))
                        % (8 * stream.len())
                }
            };
            check_flips(&data, &stream, &Vec::from_iter((0..1 + round % 3).map(|_| bit())));
        }
        let (given, ending) = outcome(&stream[..random.usize(..stream.len())]);
        assert!(data.starts_with(&given) && ending.unwrap_err().0 == ErrorKind::UnexpectedEof);
    });
}

#[test]
fn a_lost_block_fails_the_checksum_of_the_stream() {
    let stream = compress(b"data", 9);
    // The end of a stream is its last 80 bits before the padding.
    let ends = (0..8).map(|padding| 8 * stream.len() - 80 - padding);
    let end = ends.into_iter().find(|&at| bits(&stream, at, 48) == 0x1772_4538_5090).unwrap();
    let trailer = (0..10).map(|byte| bits(&stream, end + 8 * byte, 8) as u8);
    refused(&Vec::from_iter(b"BZh9".iter().copied().chain(trailer)), "stream fails its checksum");
}
