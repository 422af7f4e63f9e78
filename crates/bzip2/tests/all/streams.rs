//! How the decoder goes from block to block and from stream to stream.

use std::cell::Cell;
use std::io::{self, Read};

use fastrand::Rng;
use warpmill_bzip2::{Decoder, Job};

use crate::common::*;

#[test]
fn joined_files_of_any_levels_are_read_as_one() {
    let parts = [their_compress(b"a line sp", 1), compress(b"", 5), compress(b"lit in two\n", 9)];
    assert_eq!(outcome(&parts.concat()), (b"a line split in two\n".into(), Ok(false)));
    let many = parts.concat().repeat(50);
    assert_eq!(decompress(&many).unwrap(), b"a line split in two\n".repeat(50));
}

#[test]
fn one_long_stream_of_another_encoder_is_read() {
    let data = [noise(1, 150_000), mixture(&mut Rng::with_seed(1), 400_000)].concat();
    let stream = their_compress(&data, 1);
    assert!(magic_places(&stream).len() > 2 && decompress(&stream).unwrap() == data);
}

#[test]
fn other_bytes_after_a_stream_end_the_data() {
    let stream = compress(b"data", 9);
    for tail in [&b"\0"[..], b"BZx", b"BZh0", &[b"-", &stream[..]].concat()] {
        assert_eq!(outcome(&[&stream, tail].concat()), (b"data".into(), Ok(true)));
    }
    for tail in ["B", "BZ", "BZh", "BZh9"] {
        refused(&[&stream, tail.as_bytes()].concat(), "cut short");
    }
    refused(&[&stream[..], b"BZh9 and no block"].concat(), "magic number");
    refused(b"", "cut short");
    refused(b"plain", "not bzip2");
}

/// The map of the bytes in use can spell the magic number.
#[test]
fn a_magic_number_within_each_block_is_data() {
    let used = Vec::from_iter((0..48).filter(|bit| BLOCK_MAGIC << bit & 1 << 47 != 0));
    let random = &mut Rng::with_seed(1);
    let mut at = 0;
    let data = Vec::from_iter((0..350_000).map(|_| {
        at = (at + random.usize(1..used.len())) % used.len();
        used[at] as u8
    }));
    let stream = compress_with(&Job::new(1), &data, 1);
    assert_eq!(magic_places(&stream).len(), 2 * 4);
    assert!(decompress(&stream).unwrap() == data);
}

#[test]
fn a_limit_is_an_error_only_where_there_is_more() {
    let stream = compress(b"0123456789", 9);
    let read =
        |limit| io::read_to_string(Decoder::new(&stream[..], &Job::new(1)).unwrap().limit(limit));
    assert_eq!(read(10).unwrap(), "0123456789");
    assert_eq!(read(9).unwrap_err().kind(), io::ErrorKind::FileTooLarge);
}

/// Gives its bytes a few at a time and counts them, and then fails.
struct Trickle<'a>(&'a [u8], &'a Cell<usize>);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (&self.0[self.1.get()..]).take(7).read(buffer)?;
        self.1.set(self.1.get() + count);
        if count == 0 { Err(io::ErrorKind::TimedOut.into()) } else { Ok(count) }
    }
}

#[test]
fn an_error_of_the_reader_comes_after_the_data_before_it_and_stays() {
    let stream = compress(b"whole", 9).repeat(2);
    for (job, length) in jobs().iter().zip([stream.len() / 2, stream.len() / 2 + 20].repeat(3)) {
        let given = Cell::new(0);
        let mut decoder = Decoder::new(Trickle(&stream[..length], &given), job).unwrap();
        let mut data = vec![];
        for _ in 0..2 {
            assert_eq!(decoder.read_to_end(&mut data).unwrap_err().kind(), io::ErrorKind::TimedOut);
        }
        assert_eq!(data, b"whole");
    }
}

#[test]
fn the_decoder_reads_a_bounded_way_ahead() {
    let one = compress(b"x", 9);
    let job = Job { span_bytes: 1000, ..Job::new(4) };
    for input in [one.repeat(10_000), [&one[..], &one, &[0; 400_000]].concat()] {
        let given = Cell::new(0);
        Decoder::new(Trickle(&input, &given), &job).unwrap().read_exact(&mut [0; 2]).unwrap();
        assert!(given.get() < 10_000, "{given:?}");
    }
}
