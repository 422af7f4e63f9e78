//! Public files from several encoders.

use std::fs;

use sha2::{Digest, Sha256};
use warpmill_bzip2::Job;

use crate::common::*;

#[test]
fn every_sample_decodes_to_its_hash() {
    let Some(folder) = emulator::test_data("bzip2") else { return };
    let list = fs::read_to_string(folder.join("expected.tsv")).unwrap();
    assert!(list.lines().count() > 20);
    for line in list.lines().skip(1) {
        let name = line.split('\t').next().unwrap();
        let stream = fs::read(folder.join(name)).unwrap();
        let unpacked: usize = line.split('\t').nth(1).unwrap().parse().unwrap();
        let size = if emulator::is_sanitized() { unpacked } else { stream.len() };
        let (data, ending) = outcome_of(if size < 100_000 { jobs() } else { fast_jobs() }, &stream);
        assert_eq!(ending, Ok(["lbzip2/gap.bz2", "lbzip2/trash.bz2"].contains(&name)), "{name}");
        assert_eq!(format!("{name}\t{}\t{:x}", data.len(), Sha256::digest(&data)), line);
    }
}

#[test]
fn real_text_comes_out_at_most_a_fifth_of_a_percent_larger_than_from_bzip2() {
    let Some(folder) = emulator::test_data("") else { return };
    let read = |name| fs::read(folder.join(name)).unwrap();
    let books =
        ["bzip2/go/Isaac.Newton-Opticks.txt.bz2", "bzip2/commons-compress/lorem-ipsum.txt.bz2"];
    let books = books.map(|name| their_decompress(&read(name)).unwrap());
    for text in books.into_iter().chain([read("forest/california_housing.csv")]) {
        for level in [1, 9] {
            let ours = compress_with(&Job::new(2), &text, level);
            let theirs = their_compress(&text, level).len();
            assert!(ours.len() * 1000 <= theirs * 1002, "{} against {theirs}", ours.len());
            assert!(their_decompress(&ours).unwrap() == text);
            assert!(fast_jobs().iter().all(|job| compress_with(job, &text, level) == ours));
        }
        compress(&text[..30_000], 9);
    }
}
