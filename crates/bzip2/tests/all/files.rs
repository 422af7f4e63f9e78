//! Long files, which several threads read.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};

use fastrand::Rng;
use warpmill_bzip2::{Decoder, Encoder, Job};

use crate::common::*;

/// A file that has these bytes from its present offset, which is 3.
fn file_of(bytes: &[u8]) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&[b"---", bytes].concat()).unwrap();
    file.seek(SeekFrom::Start(3)).map(|_| file).unwrap()
}

#[test]
fn a_file_is_cut_into_the_same_blocks_as_a_stream() {
    for (seed, length) in [(1, 1000), (2, 5 << 18), (3, 1_400_001)] {
        let random = &mut Rng::with_seed(seed);
        let mut data = b"xx".to_vec();
        while data.len() < length + 2 {
            data.extend(mixture(random, 20_000));
            data.extend(vec![random.u8(..); random.usize(..40_000)]);
        }
        data.truncate(length + 2);
        let job = Job { level_bytes: 30_000, ..Job::new(6) };
        let mut encoder = Encoder::new(Vec::new(), 1, &job).unwrap();
        let mut file = file_of(&data[2..]);
        let mut told = 0;
        encoder.write_all(&data[..2]).unwrap();
        encoder.read_file(&file, |count| told += count).unwrap();
        assert!(encoder.finish().unwrap() == compress_with(&job, &data, 1));
        assert_eq!((told, file.read(&mut [0]).unwrap()), (length, 0));
    }
}

#[test]
fn a_file_is_decoded_as_a_stream_is() {
    let whole = compress_with(&Job { level_bytes: 900, ..Job::new(1) }, &noise(1, 6000), 1);
    for stream in [&whole[..], &whole[..6000], &whole[..7555], &[&whole[..], b"-"].concat()] {
        let job = Job { span_bytes: 1000, ..Job::new(6) };
        let file = file_of(stream);
        // The threads alone read it.
        let mut decoder = Decoder::new(std::io::empty(), &job).unwrap();
        let mut data = Vec::new();
        decoder.know_file((&file, 3), drop);
        let ending = decoder.read_to_end(&mut data).map(|_| decoder.has_trailing_bytes());
        let ending = ending.map_err(|error| (error.kind(), error.to_string()));
        assert!((data, ending) == outcome_of(vec![job], stream));
    }
}
