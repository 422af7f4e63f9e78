//! Runs one expectation through every way to do the work, and makes awkward data.

use std::io::{self, Read, Write};

use exec::Target;
use fastrand::Rng;
use warpmill_bzip2::{Decoder, Encoder, Job};

/// A sanitizer takes milliseconds for each launch, so it sees only one in so many cases.
pub fn step() -> usize {
    if emulator::is_sanitized() { 11 } else { 1 }
}

/// The real GPU, unless a sanitizer would take minutes over megabytes.
pub fn fast_gpu() -> Option<gpu::Device> {
    emulator::real_gpu().filter(|_| !emulator::is_sanitized())
}

fn cpu_jobs() -> [Job; 3] {
    [Job::new(1), Job::new(2), Job { span_bytes: 2000, ..Job::new(5) }]
}

fn gpu_jobs() -> Vec<Job> {
    let job = |device| Job { target: Target::this_gpu(device), batch_blocks: 3, ..Job::new(2) };
    emulator::devices().into_iter().map(job).collect()
}

pub fn jobs() -> Vec<Job> {
    cpu_jobs().into_iter().chain(gpu_jobs()).collect()
}

/// The same without the emulator, which takes seconds for a megabyte.
pub fn fast_jobs() -> Vec<Job> {
    let gpu = fast_gpu().map(|device| Job { target: Target::this_gpu(device), ..Job::new(4) });
    cpu_jobs().into_iter().chain(gpu).collect()
}

pub fn compress_with(job: &Job, data: &[u8], level: u32) -> Vec<u8> {
    let mut encoder = Encoder::new(Vec::new(), level, job).unwrap();
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

/// The stream that all jobs write, which both we and the oracle must read back.
#[track_caller]
pub fn compress(data: &[u8], level: u32) -> Vec<u8> {
    compress_in_blocks(data, level, 100_000)
}

/// The same with other sizes of block. The emulator is slow, so most tests make them small.
#[track_caller]
pub fn compress_in_blocks(data: &[u8], level: u32, level_bytes: usize) -> Vec<u8> {
    let with = |job| compress_with(&Job { level_bytes, ..job }, data, level);
    let stream = with(Job::new(1));
    assert!(with(Job::new(3)) == stream, "threads change the bytes");
    assert!(gpu_jobs().into_iter().all(|job| with(job) == stream), "a GPU changes the bytes");
    // This decoder stops after one stream.
    let mut back = Vec::new();
    oracle::read::BzDecoder::new(&stream[..]).read_to_end(&mut back).unwrap();
    assert!(back == data, "the oracle reads other data");
    assert!(decompress(&stream).unwrap() == data, "we read other data");
    stream
}

/// What is given before the end or an error, and whether bytes trail or what the error is.
pub type Outcome = (Vec<u8>, Result<bool, (io::ErrorKind, String)>);

/// The outcome that all jobs have.
#[track_caller]
pub fn outcome(stream: &[u8]) -> Outcome {
    outcome_of(jobs(), stream)
}

#[track_caller]
pub fn outcome_of(jobs: Vec<Job>, stream: &[u8]) -> Outcome {
    let mut outcomes = jobs.into_iter().map(|job| {
        let mut decoder = Decoder::new(stream, &job).unwrap();
        let mut data = Vec::new();
        let ending = decoder.read_to_end(&mut data).map(|_| decoder.has_trailing_bytes());
        assert!(decoder.gpu_blocks() > 0 || matches!(job.target, Target::Cpu) || data.is_empty());
        (data, ending.map_err(|error| (error.kind(), error.to_string())))
    });
    let first = outcomes.next().unwrap();
    for other in outcomes {
        assert!(other == first, "jobs differ: {:?} and {:?}", first.1, other.1);
    }
    first
}

#[track_caller]
pub fn decompress(stream: &[u8]) -> Result<Vec<u8>, String> {
    let (data, ending) = outcome(stream);
    ending.map(|_| data).map_err(|(_, cause)| cause)
}

#[track_caller]
pub fn refused(stream: &[u8], words: &str) {
    let cause = decompress(stream).map(|data| data.len()).unwrap_err();
    assert!(cause.contains(words), "{cause}");
}

pub fn their_compress(data: &[u8], level: u32) -> Vec<u8> {
    let mut encoder = oracle::write::BzEncoder::new(Vec::new(), oracle::Compression::new(level));
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

pub fn their_decompress(stream: &[u8]) -> Option<Vec<u8>> {
    let mut data = Vec::new();
    oracle::read::MultiBzDecoder::new(stream).read_to_end(&mut data).ok().map(|_| data)
}

pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Stretches of noise, runs and repeats, over an alphabet of any size.
pub fn mixture(random: &mut Rng, length: usize) -> Vec<u8> {
    let mut data = Vec::new();
    let first = random.u8(..);
    let top = random.choice([0, 1, 2, 15, 16, 17, 90, 255]).unwrap();
    while data.len() < length {
        let count = 1 + random.usize(..=1 << random.clone().usize(..10));
        let mut byte = || first.wrapping_add(random.u8(..=top));
        match (data.len() + count) % 3 {
            0 => data.extend((0..count).map(|_| byte())),
            1 => data.resize(data.len() + count, byte()),
            _ => {
                let start = random.usize(..=data.len());
                data.extend_from_within(start..data.len().min(start + count));
            }
        }
    }
    data.truncate(length);
    data
}

pub fn fibonacci_word(length: usize) -> Vec<u8> {
    let mut word = b"ab".to_vec();
    let mut before = 1;
    while word.len() < length {
        let now = word.len();
        word.extend_from_within(..before);
        before = now;
    }
    word.truncate(length);
    word
}

/// The `count` bits from bit `at` on.
pub fn bits(bytes: &[u8], at: usize, count: usize) -> u64 {
    (at..at + count).fold(0, |value, at| value << 1 | u64::from(bytes[at / 8] >> (7 - at % 8) & 1))
}

pub const BLOCK_MAGIC: u64 = 0x3141_5926_5359;

/// The bits at which the magic number of a block occurs.
pub fn magic_places(stream: &[u8]) -> Vec<usize> {
    let mut word = 0;
    let ends_magic = |&at: &usize| {
        word = (word << 1 | bits(stream, at, 1)) % (1 << 48);
        word == BLOCK_MAGIC
    };
    (0..8 * stream.len()).filter(ends_magic).map(|end| end - 47).collect()
}
