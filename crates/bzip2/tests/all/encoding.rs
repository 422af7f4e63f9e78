//! What the encoder writes.

use std::io::{self, Read, Write};

use fastrand::Rng;
use warpmill_bzip2::{Decoder, Encoder, Job};

use crate::common::*;

#[test]
fn empty_input_gives_the_stream_of_14_bytes() {
    assert_eq!(compress(b"", 9), b"BZh9\x17\x72\x45\x38\x50\x90\0\0\0\0");
}

#[test]
fn levels_are_from_1_to_9() {
    for level in 1..=9 {
        assert_eq!(compress(b"level", level)[3], b'0' + level as u8);
    }
    for level in [0, 10] {
        let error = Encoder::new(io::sink(), level, &Job::new(1)).err().unwrap();
        assert_eq!(error.kind(), io::ErrorKind::InvalidInput);
    }
}

#[test]
fn any_mixture_makes_the_round_trip() {
    for seed in (0..45).step_by(step()) {
        let random = &mut Rng::with_seed(seed);
        let length = random.usize(..=1 << (seed % 15));
        compress_in_blocks(&mixture(random, length), 1, random.usize(5 + length / 5..=5 + length));
    }
}

#[test]
fn runs_of_every_length_make_the_round_trip() {
    let run = |length: usize| vec![length as u8; length];
    compress(&(1..800).flat_map(run).collect::<Vec<_>>(), 1);
}

#[test]
fn a_block_takes_the_whole_pieces_that_fit() {
    // No two neighbours are equal, and none is the byte of the run.
    let plain = |length| (0..length).map(|at: usize| (at * at % 100_003 % 100 * 2 + at % 2) as u8);
    for (room, run, blocks) in
        [(3, 3, 1), (2, 3, 2), (4, 4, 2), (5, 4, 1), (5, 255, 1), (5, 256, 2), (6, 256, 1)]
    {
        let data = Vec::from_iter(plain(100_000 - room).chain(vec![255; run]));
        let stream = compress_with(&Job::new(1), &data, 1);
        assert_eq!(magic_places(&stream).len(), blocks, "a run of {run} in room for {room}");
        assert!(their_decompress(&stream) == Some(data));
    }
}

#[test]
fn blocks_end_where_a_plain_count_of_pieces_says() {
    let first_crc = |data: &[u8]| bits(&their_compress(data, 1), 32 + 48, 32);
    for seed in 0..30 {
        let random = &mut Rng::with_seed(seed);
        let data = mixture(random, 20_000);
        let level_bytes = random.usize(300..3000);
        let mut starts = vec![0];
        let mut at = 0;
        let mut packed = 0;
        for piece in data.chunk_by(u8::eq).flat_map(|run| run.chunks(255)) {
            let size = if piece.len() < 4 { piece.len() } else { 5 };
            if packed + size > level_bytes {
                starts.push(at);
                packed = 0;
            }
            at += piece.len();
            packed += size;
        }
        starts.push(at);
        let stream = compress_with(&Job { level_bytes, ..Job::new(1) }, &data, 1);
        let crcs = magic_places(&stream).into_iter().map(|at| bits(&stream, at + 48, 32));
        assert!(crcs.eq(starts.windows(2).map(|ends| first_crc(&data[ends[0]..ends[1]]))));
    }
}

#[test]
fn the_bytes_do_not_depend_on_how_the_input_arrives() {
    for seed in 0..4 {
        let random = &mut Rng::with_seed(seed);
        let data = [noise(seed, 99_000), mixture(random, 300_000)].concat();
        let mut encoder = Encoder::new(Vec::new(), 1, &Job::new(2)).unwrap();
        let mut rest = &data[..];
        while !rest.is_empty() {
            let count = random.usize(..=rest.len().min(1 << (3 * seed)));
            encoder.write_all(rest.split_off(..count).unwrap()).unwrap();
            encoder.flush().unwrap();
        }
        assert!(encoder.finish().unwrap() == compress_with(&Job::new(1), &data, 1));
    }
}

#[test]
fn a_full_block_of_noise_has_at_most_18002_selectors() {
    let stream = compress_with(&Job::new(1), &noise(3, 900_000), 9);
    assert_eq!(magic_places(&stream), [32]);
    // After the header, the magic, the checksum, the origin, the bytes in use and the tables' count.
    assert!((17_900..=18_002).contains(&bits(&stream, 32 + 48 + 32 + 25 + 17 * 16 + 3, 15)));
    assert!(their_decompress(&stream) == Some(noise(3, 900_000)));
}

#[test]
fn periodic_data_and_a_fibonacci_word_make_the_round_trip() {
    let inputs = |bytes: usize| {
        let root = noise(2, bytes / 100);
        [b"ab".repeat(bytes), fibonacci_word(bytes), root.repeat(101), vec![251; 60 * bytes]]
    };
    for data in inputs(2048) {
        compress_in_blocks(&data, 1, 2048);
    }
    for data in inputs(900_000) {
        let stream = compress_with(&Job::new(2), &data, 9);
        assert!(
            fast_jobs()
                .iter()
                .filter(|job| matches!(job.target, exec::Target::Gpu(_)))
                .all(|job| compress_with(job, &data, 9) == stream)
        );
        assert!(stream.len() < data.len() / 10 && outcome_of(fast_jobs(), &stream).0 == data);
    }
}

/// Each byte is half as likely as the one before, so Huffman's codes come out too long.
#[test]
fn very_unequal_counts_make_the_round_trip() {
    let random = &mut Rng::with_seed(1);
    let likely = (0..200_000).map(|_| random.u32(..).trailing_zeros() as u8);
    compress(&Vec::from_iter(likely.chain(40..=255)), 9);
}

#[test]
fn more_than_4_gib_pass_through_a_pipe() {
    const PIECES: usize = 4100;
    let (reader, writer) = io::pipe().unwrap();
    let piece = |number: usize| vec![number as u8; 1 << 20];
    let feeder = std::thread::spawn(move || {
        let mut encoder = Encoder::new(writer, 1, &Job::new(2))?;
        (0..PIECES).try_for_each(|number| encoder.write_all(&piece(number)))?;
        encoder.finish().map(drop)
    });
    let mut decoder = Decoder::new(reader, &Job::new(2)).unwrap();
    let mut found = piece(0);
    for number in 0..PIECES {
        decoder.read_exact(&mut found).unwrap();
        assert!(found == piece(number));
    }
    assert_eq!(decoder.read(&mut found).unwrap(), 0);
    feeder.join().unwrap().unwrap();
}

#[test]
fn a_stream_whose_writer_failed_never_gets_its_end() {
    let mut room = [0; 1000];
    let mut encoder = Encoder::new(&mut room[..], 1, &Job::new(1)).unwrap();
    assert_eq!(encoder.write_all(&noise(1, 150_000)).unwrap_err().kind(), io::ErrorKind::WriteZero);
    assert!(encoder.finish().unwrap_err().to_string().contains("earlier error"));
}
