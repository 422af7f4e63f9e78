//! What only a GPU has: batches, a budget of memory, and ways to fail.

use std::io::{self, Read, Write};

use exec::Target;
use fastrand::Rng;
use gpu::{Buffer, Device};
use warpmill_bzip2::{Decoder, Encoder, Job, Receipt};

use crate::common::*;

fn on(device: Device) -> Job {
    Job { target: Target::this_gpu(device), ..Job::new(1) }
}

fn try_compress(job: &Job, data: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = Encoder::new(Vec::new(), 1, job)?;
    encoder.write_all(data)?;
    encoder.finish()
}

/// The data, and how many blocks the GPU decoded.
fn try_decompress(job: &Job, stream: &[u8]) -> io::Result<(Vec<u8>, u64)> {
    let mut decoder = Decoder::new(stream, job)?;
    let mut data = Vec::new();
    decoder.read_to_end(&mut data).map(|_| (data, decoder.gpu_blocks()))
}

#[test]
fn a_batch_ends_before_its_blocks_run_out_of_numbers() {
    let data = noise(1, 270 * 6);
    let stream = compress_with(&Job { level_bytes: 6, ..Job::new(1) }, &data, 1);
    let blocks = magic_places(&stream).len() as u64;
    assert!(blocks > 256);
    for device in emulator::devices() {
        let job = Job { level_bytes: 6, ..on(device) };
        assert!(try_compress(&job, &data).unwrap() == stream);
        assert!(try_decompress(&job, &stream).unwrap() == (data.clone(), blocks));
    }
}

#[test]
fn the_cpu_takes_only_the_blocks_that_run_past_their_span() {
    let data = [noise(1, 300).repeat(40), noise(2, 4000), noise(3, 300).repeat(40)].concat();
    let stream = compress_with(&Job { level_bytes: 4000, ..Job::new(1) }, &data, 1);
    assert_eq!(magic_places(&stream).len(), 7);
    for device in emulator::devices() {
        let job = Job { span_bytes: 2400, ..on(device) };
        assert!(try_decompress(&job, &stream).unwrap() == (data.clone(), 6));
    }
}

#[test]
fn batches_keep_within_the_budget() {
    let data = [noise(1, 20_000), vec![7; 300_000]].concat();
    let zeros = if emulator::is_sanitized() { 100_000 } else { 900_000 / 5 * 255 };
    let full = compress_with(&Job::new(1), &vec![0; zeros], 9);
    for device in emulator::devices() {
        let job = |budget| Job { level_bytes: 4095, ..on(device.with_budget(budget)) };
        let stream = try_compress(&job(900_000), &data).unwrap();
        assert!(their_decompress(&stream).unwrap() == data);
        assert_eq!(try_decompress(&job(11 << 20), &full).unwrap().0.len(), zeros);
        for error in [
            try_compress(&job(200_000), &data).unwrap_err(),
            try_decompress(&job(5 << 20), &stream).unwrap_err(),
        ] {
            assert!(error.to_string().contains("out of GPU memory"), "{error}");
        }
    }
}

/// A GPU sorts only some rotations, which it picks by how their bytes rise and fall.
#[test]
fn slopes_and_plateaus_of_every_length_are_sorted_alike() {
    for seed in 0..6 {
        let random = &mut Rng::with_seed(seed);
        let mut word = Vec::new();
        for _ in 0..random.usize(1..60) {
            let start = random.u8(240..245);
            let slope = Vec::from_iter(start..start + random.u8(1..=11));
            match random.u8(..4) {
                0 => word.extend(slope),
                1 => word.extend(slope.iter().rev()),
                2 => word.extend(vec![start; slope.len()]),
                // The count of a full piece is this byte too, so packing leaves a long run.
                _ => word.extend(vec![251; 100 * slope.len()]),
            }
        }
        compress(&word.repeat(random.usize(1..4)), 1);
    }
}

#[test]
fn blocks_that_are_shorter_than_a_key_are_sorted_alike() {
    for length in 1..=4 {
        let letters = |word: u32| (0..length).map(move |at| (word / 3u32.pow(at) % 3) as u8);
        let words = Vec::from_iter((0..3u32.pow(length)).flat_map(letters));
        compress_in_blocks(&words, 1, 4 + length as usize);
        compress(&words[..length as usize], 1);
    }
}

/// Groups of up to 256 tied samples are sorted in another way than larger ones.
#[test]
fn ties_of_every_size_are_sorted_alike() {
    let random = &mut Rng::with_seed(1);
    let mut data = Vec::new();
    for (seed, count) in [2, 3, 31, 255, 256, 257, 258, 600].into_iter().enumerate() {
        let word = noise(seed as u64, 9);
        (0..count).for_each(|_| data.extend(word.iter().chain(&[random.u8(..3)])));
    }
    compress(&data, 1);
    compress_in_blocks(&data, 1, 7000);
}

#[test]
fn full_batches_on_all_lanes_make_the_round_trip() {
    let Some(device) = fast_gpu() else { return };
    let random = &mut Rng::with_seed(1);
    let data = (0..400).flat_map(|_| mixture(random, 100_000)).collect::<Vec<_>>();
    for (level, batch_blocks, budget) in [(1, 20, usize::MAX), (9, usize::MAX, 400 << 20)] {
        let stream = compress_with(&Job::new(16), &data, level);
        let job = Job { batch_blocks, ..on(device.with_budget(budget)) };
        assert!(compress_with(&job, &data, level) == stream);
        assert!(try_decompress(&job, &stream).unwrap().0 == data);
    }
}

#[test]
fn decoded_bytes_can_stay_on_the_device() {
    let data = [mixture(&mut Rng::with_seed(2), 3000), vec![9; 60_000], noise(1, 900)].concat();
    let whole = compress_with(&Job { level_bytes: 700, ..Job::new(1) }, &data, 1);
    for (device, cut) in emulator::devices().iter().flat_map(|device| [(device, 0), (device, 5)]) {
        let stream = &whole[..whole.len() - cut];
        let mut target = Buffer::new(device, 20_003).unwrap();
        let mut decoder = Decoder::new(stream, &Job { batch_blocks: 3, ..Job::new(1) }).unwrap();
        // The first block is the CPU's.
        let mut found = vec![0; 10];
        decoder.read_exact(&mut found).unwrap();
        decoder.add_gpu(device, usize::MAX);
        for size in [1, 1000, 777, 20_000].into_iter().cycle() {
            let mut receipt = Receipt::default();
            let count =
                decoder.read_on_device(&mut target, 3..3 + size, Some(&mut receipt)).unwrap();
            let bytes = target.to_vec(3..3 + count).unwrap();
            assert!(receipt.redeem() == bytes);
            found.extend(bytes);
            if count < size {
                break;
            }
            decoder.by_ref().take(5).read_to_end(&mut found).unwrap();
        }
        assert!(found == data && decoder.gpu_blocks() + 1 == magic_places(&whole).len() as u64);
        assert_eq!(decoder.read(&mut [0]).is_err(), cut > 0);
    }
}

#[test]
fn a_receipt_finds_its_place_in_a_block_of_long_runs() {
    let data = Vec::from_iter((0..5u8).flat_map(|byte| vec![byte; 1 << 20]));
    let stream = compress_with(&Job::new(1), &data, 9);
    for device in emulator::devices().into_iter().filter(|_| !emulator::is_sanitized()) {
        let mut target = Buffer::new(&device, 2_000_000).unwrap();
        let mut decoder = Decoder::new(&stream[..], &on(device)).unwrap();
        for expected in data.chunks(target.len()) {
            let mut receipt = Receipt::default();
            decoder.read_on_device(&mut target, 0..2_000_000, Some(&mut receipt)).unwrap();
            assert!(receipt.redeem() == expected && decoder.gpu_blocks() == 1);
        }
    }
}

#[test]
fn every_fault_of_the_gpu_gives_the_right_bytes_or_its_own_error() {
    let data = mixture(&mut Rng::with_seed(3), 40);
    let stream = compress(&data, 1);
    let check = |outcome: io::Result<Vec<u8>>, expected: &[u8]| match outcome {
        Ok(found) => assert!(found == expected),
        Err(error) => {
            let causes = ["the GPU failed", "out of GPU memory"];
            assert!(causes.iter().any(|cause| error.to_string().contains(cause)), "{error}");
        }
    };
    emulator::each_fault(|device| check(try_compress(&on(device), &data), &stream));
    emulator::each_fault(|device| {
        check(try_decompress(&on(device), &stream).map(|(found, _)| found), &data);
    });
}
