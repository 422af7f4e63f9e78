//! Each decoder beside its library, on the threads, the emulator and the GPU.

use std::io::{self, Cursor, Read, Write};

use exec::{Job, Target};
use fastrand::Rng;
use flate2::read::MultiGzDecoder;
use flate2::{Compress, Compression, FlushCompress, GzBuilder};
use gpu::Device;
use warpmill_codec::gzip::Decoder;
use warpmill_codec::{self as codec, Encoder};

/// Text of several kinds: rows, runs, noise and repeats from far back.
fn sample(random: &mut Rng, length: usize) -> Vec<u8> {
    let mut text = Vec::new();
    while text.len() < length {
        let count = random.usize(1..3000);
        match random.u8(..8) {
            0 => text.extend(std::iter::repeat_n(random.u8(..), count)),
            1 => text.extend((0..count).map(|_| random.u8(..))),
            2 => {
                let start = text.len().saturating_sub(random.usize(..=33_000));
                text.extend_from_within(start..text.len().min(start + count));
            }
            3 => text.extend(b"abcde"[..random.usize(2..=5)].repeat(count / 5)),
            _ => {
                for _ in 0..count / 10 {
                    writeln!(text, "id{:03},{}", random.u8(..), random.u16(..)).unwrap();
                }
            }
        }
    }
    text.truncate(length);
    text
}

/// A member whose blocks are stored, fixed and dynamic, and have at most so many bytes of text.
fn member(random: &mut Rng, text: &[u8], level: u32, block_bytes: usize) -> Vec<u8> {
    let mut bytes = vec![0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 3];
    bytes.reserve(8 * text.len() + 1000);
    let mut compressor = Compress::new(Compression::new(level), false);
    let mut rest = text;
    while !rest.is_empty() {
        let most = if random.u8(..8) == 0 { 20 } else { block_bytes };
        let block = rest.split_off(..random.usize(1..=most).min(rest.len())).unwrap();
        let flush = [FlushCompress::Sync, FlushCompress::Partial, FlushCompress::None];
        compressor.compress_vec(block, &mut bytes, flush[random.usize(..3)]).unwrap();
    }
    compressor.compress_vec(&[], &mut bytes, FlushCompress::Finish).unwrap();
    bytes.extend(crc32fast::hash(text).to_le_bytes());
    bytes.extend((text.len() as u32).to_le_bytes());
    bytes
}

/// What a reader gives, and its error.
fn drain(mut reader: impl Read) -> (Vec<u8>, Option<String>) {
    let mut text = Vec::new();
    let error = reader.read_to_end(&mut text).err();
    (text, error.map(|error| error.to_string()))
}

fn decoder(bytes: &[u8], job: &Job, piece_bytes: usize, is_file: bool) -> Decoder {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&[b"before", bytes].concat()).unwrap();
    let whereabouts = is_file.then_some((&file, 6..6 + bytes.len() as u64));
    Decoder::new(Box::new(Cursor::new(bytes.to_vec())), whereabouts, job, piece_bytes).unwrap()
}

fn on_gpu(device: Device) -> Job {
    Job { target: Target::this_gpu(device), ..Job::on_cpu(2) }
}

/// What every way of decoding gives. They must all agree.
#[track_caller]
fn gunzip(bytes: &[u8], piece_bytes: usize, uses_gpus: bool) -> (Vec<u8>, Option<String>) {
    let alone = drain(decoder(bytes, &Job::on_cpu(1), codec::gzip::PIECE_BYTES, true));
    let gpus = emulator::devices().into_iter().filter(|_| uses_gpus).map(on_gpu);
    for (number, job) in [Job::on_cpu(2), Job::on_cpu(5)].into_iter().chain(gpus).enumerate() {
        let found = drain(decoder(bytes, &job, piece_bytes, number % 2 == 0));
        assert!(found == alone, "way {number}: {:?} against {:?}", found.1, alone.1);
    }
    alone
}

#[test]
fn gzip_agrees_with_zlib_at_every_level() {
    let random = &mut Rng::with_seed(1);
    for level in 0..=9 {
        let text = sample(random, 90_000);
        assert!(
            gunzip(&member(random, &text, level, 3000), 32 << 10, true) == (text, None),
            "{level}"
        );
    }
}

#[test]
fn the_gpu_decodes_long_members_and_short_ones() {
    let random = &mut Rng::with_seed(2);
    let text = sample(random, 250_000);
    let short = text.chunks(9000).flat_map(|part| member(random, part, 6, 9000)).collect();
    for bytes in [member(random, &text, 6, 60_000), short] {
        for device in emulator::devices() {
            let mut decoder = decoder(&bytes, &on_gpu(device), 128 << 10, true);
            assert!(drain(&mut decoder) == (text.clone(), None));
            assert!(decoder.gpu_blocks() >= 3, "{}", decoder.gpu_blocks());
        }
    }
}

#[test]
fn data_that_looks_like_blocks_is_data() {
    let random = &mut Rng::with_seed(3);
    let text = sample(random, 150_000);
    // Stored blocks hold the true blocks of another stream, at whole bytes.
    let inner = member(random, &text, 6, 2000);
    let mut bytes = member(random, &inner, 0, 50_000);
    bytes.extend(&inner);
    assert!(gunzip(&bytes, 32 << 10, true) == ([inner, text].concat(), None));
}

#[test]
fn headers_may_have_every_field_and_zeros_may_follow() {
    let builder = GzBuilder::new().filename("a.csv").comment("hi").extra(*b"BC\x02\0\0\0");
    let mut encoder = builder.write(Vec::new(), Compression::best());
    encoder.write_all(b"a,b\n").unwrap();
    let one = encoder.finish().unwrap();
    let empty = member(&mut Rng::with_seed(1), b"", 6, 1);
    let bytes = [&one[..], &empty, &[0; 700_000], &one, &[0; 3]].concat();
    assert_eq!(gunzip(&bytes, 4096, true), (b"a,b\na,b\n".to_vec(), None));

    let error = |bytes: &[u8]| gunzip(bytes, 4096, false).1.unwrap();
    assert_eq!(error(&[&one[..], b"more"].concat()), "other bytes follow its end");
    for end in 1..one.len() {
        assert_eq!(error(&one[..end]), "it is cut short", "{end}");
    }
    for from_end in 1..=8 {
        let mut wrong = one.clone();
        wrong[one.len() - from_end] ^= 1;
        assert_eq!(error(&wrong), "it fails its checksum");
    }
}

#[test]
fn data_that_compresses_a_thousandfold_comes_in_bounded_pieces() {
    let mut encoder = GzBuilder::new().write(Vec::new(), Compression::best());
    io::copy(&mut io::repeat(b'a').take(40 << 20), &mut encoder).unwrap();
    let (text, error) = gunzip(&encoder.finish().unwrap(), 64 << 10, false);
    assert!(error.is_none() && text.len() == 40 << 20 && text.iter().all(|&byte| byte == b'a'));
}

#[test]
fn fuzz_gzip() {
    emulator::fuzz(if emulator::is_sanitized() { 8 } else { 120 }, |random, round| {
        let mut bytes = Vec::new();
        for _ in 0..random.usize(1..4) {
            let length = random.usize(..30_000);
            let text = sample(random, length);
            let level = random.u32(0..=9);
            bytes.extend(member(random, &text, level, 1500));
        }
        for _ in 0..random.usize(..3) {
            let place = random.usize(2..bytes.len());
            match random.u8(..4) {
                0 => bytes.truncate(place.max(3)),
                1 => bytes.insert(place, random.u8(..)),
                _ => bytes[place] ^= 1 << random.u8(..8),
            }
        }
        let (text, error) = gunzip(&bytes, 16 << 10, round % 4 == 0);
        let (expected, expected_error) = drain(MultiGzDecoder::new(&bytes[..]));
        // Only we let zeros follow a member.
        let is_padded = error.is_none() && text == expected;
        assert!(
            error.is_some() == expected_error.is_some() || is_padded,
            "{error:?} {expected_error:?}"
        );
        assert!(error.is_some() || text == expected);
    });
}

#[test]
fn gzip_survives_every_fault_of_a_spare_gpu() {
    let text = sample(&mut Rng::with_seed(4), 1_150_000);
    let bytes = member(&mut Rng::with_seed(4), &text, 6, 30_000);
    emulator::each_fault(|device| {
        let decoding = codec::gzip(Box::new(Cursor::new(bytes.clone())), None, 1).unwrap();
        decoding.lent.unwrap().add_gpu(&device, 40 << 20);
        assert!(drain(decoding.reader) == (text.clone(), None));
    });
}

#[test]
fn our_gzip_and_zstd_do_not_depend_on_the_threads_and_open_in_their_libraries() {
    for length in [0, 1, 1 << 20, 9_000_000] {
        let text = sample(&mut Rng::with_seed(5), length);
        let encoded = |mut encoder: Encoder<Vec<u8>>, step: usize| {
            text.chunks(step).for_each(|part| encoder.write_all(part).unwrap());
            encoder.finish().unwrap()
        };
        let gzip = encoded(Encoder::gzip(Vec::new(), 1).unwrap(), 77_777);
        assert!(gzip == encoded(Encoder::gzip(Vec::new(), 4).unwrap(), 1 << 30));
        assert!(drain(flate2::read::GzDecoder::new(&gzip[..])) == (text.clone(), None));

        let frames = encoded(Encoder::zstd(Vec::new(), 1).unwrap(), 77_777);
        assert!(frames == encoded(Encoder::zstd(Vec::new(), 4).unwrap(), 1 << 30));
        assert!(zstd::decode_all(&frames[..]).unwrap() == text);
    }
}

#[test]
fn zstd_frames_of_any_size_come_in_order() {
    let random = &mut Rng::with_seed(6);
    let noise = Vec::from_iter((0..17 << 20).map(|_| random.u8(..)));
    let mut parts = Vec::from_iter((0..40).map(|number| sample(random, number * 9000)));
    parts.insert(20, noise);
    parts.insert(30, vec![7; 40 << 20]);
    let skippable = b"\x50\x2A\x4D\x18\x02\0\0\0hi".to_vec();
    let frames =
        parts.iter().map(|part| [zstd::encode_all(&part[..], 1).unwrap(), skippable.clone()]);
    let bytes = frames.flatten().flatten().collect::<Vec<u8>>();
    let read = |bytes: &[u8], threads| {
        drain(codec::zstd(Box::new(Cursor::new(bytes.to_vec())), threads).unwrap().reader)
    };
    for threads in [1, 4] {
        assert!(read(&bytes, threads) == (parts.concat(), None));
        let error = read(&bytes[..bytes.len() - 100], threads).1;
        assert_eq!(error.unwrap(), "cannot read it as zstd: it is cut short");
        assert!(read(&[&bytes[..], b"other bytes"].concat(), threads).1.is_some());
    }
}

#[test]
fn xz_has_all_its_streams_and_is_refused_if_it_is_cut() {
    let text = sample(&mut Rng::with_seed(7), 1_500_000);
    let one = liblzma::encode_all(&text[..], 0).unwrap();
    let read = |bytes: Vec<u8>, threads| {
        drain(codec::xz(Box::new(Cursor::new(bytes)), threads).unwrap().reader)
    };
    for threads in [1, 3] {
        assert!(read(one.repeat(2), threads) == (text.repeat(2), None));
        assert!(
            read(one[..one.len() - 5].into(), threads)
                .1
                .unwrap()
                .starts_with("cannot read it as xz")
        );
    }
}

/// What the walk makes of a stream, since no frame is short to it.
fn walked(bytes: &[u8], threads: usize) -> io::Result<Vec<u8>> {
    let frames = codec::zstd::Frames::new(Box::new(Cursor::new(bytes.to_vec())), threads, 0)?;
    Ok(frames.collect::<io::Result<Vec<_>>>()?.concat())
}

/// A frame with a checksum, whose blocks have at most so many bytes of text.
fn frame(random: &mut Rng, text: &[u8], level: i32, block_bytes: usize) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), level).unwrap();
    encoder.include_checksum(true).unwrap();
    encoder.set_pledged_src_size(random.bool().then_some(text.len() as u64)).unwrap();
    encoder.window_log(random.u32(10..=22)).unwrap();
    let mut rest = text;
    while !rest.is_empty() {
        let block = rest.split_off(..random.usize(1..=block_bytes).min(rest.len())).unwrap();
        encoder.write_all(block).and_then(|()| encoder.flush()).unwrap();
    }
    encoder.finish().unwrap()
}

#[test]
fn a_long_zstd_frame_agrees_with_the_library_at_every_level() {
    let random = &mut Rng::with_seed(8);
    for level in (-3..=19).step_by(2) {
        let noise = Vec::from_iter((0..200_000).map(|_| random.u8(..)));
        let length = if level == 1 { 20 << 20 } else { 500_000 };
        let text = [sample(random, length), noise.clone(), vec![7; 300_000], noise].concat();
        let bytes = frame(random, &text, level, 2 << 20);
        assert!(walked(&bytes, 3).unwrap() == text, "{level}");
    }
}

#[test]
fn fuzz_zstd() {
    emulator::fuzz(400, |random, _| {
        let mut text = Vec::new();
        let mut bytes = Vec::new();
        for _ in 0..random.u8(1..3) {
            let most = random.choice([40, 3000, 60_000]).unwrap();
            let length = random.usize(..most);
            let part = sample(random, length);
            let level = random.i32(-2..=16);
            let block_bytes = random.choice([60, 2000, 100_000]).unwrap();
            bytes.extend(frame(random, &part, level, block_bytes));
            text.extend(part);
        }
        assert!(walked(&bytes, random.usize(1..4)).unwrap() == text);

        // Damage is the same error on any threads, unless it is to a bit that means nothing.
        for _ in 0..5 {
            let mut damaged = bytes.clone();
            damaged[random.usize(..bytes.len())] ^= 1 << random.u8(..8);
            let [alone, together] =
                [1, 3].map(|threads| walked(&damaged, threads).map_err(|error| error.to_string()));
            assert!(alone == together);
            if let Ok(found) = alone {
                assert!(
                    found == text
                        || zstd::decode_all(&damaged[..]).is_ok_and(|theirs| theirs == found)
                );
            }
        }
    });
}
