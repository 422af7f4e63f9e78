//! Parquet's pages, which the GPU decodes for a table that it is to hold. The CPU must give the same.

use std::sync::Arc;

use arrow_array::*;
use fastrand::Rng;
use formats::output::Format;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterVersion};

use super::harness::Setup;
use super::{case_of, each, parquet_file};

/// Checks that each device gives the same rows or the same error. It gives whether the GPU left nothing to the
/// CPU.
#[track_caller]
fn agrees(file: Vec<u8>, name: &str) -> bool {
    let case = case_of("create table held as from file; from held", &[("file", String::new())]);
    let case = case.with(|case| case.files = vec![file]).to(Format::Arrow);
    let expected = case.bytes(&Setup::on(None)).map(|(bytes, _)| bytes);
    let mut does_all = true;
    for device in emulator::devices() {
        let found = case.bytes(&Setup::on(Some(device)));
        does_all &= found.as_ref().is_ok_and(|(_, report)| report.declined.is_empty());
        let found = found.map(|(bytes, _)| bytes);
        assert!(found == expected, "{name}: {:?} and {:?}", found.err(), expected.err());
    }
    does_all
}

/// A column of each type that the GPU decodes. Values come in runs, and some are missing.
fn random_batch(random: &mut Rng, rows: usize) -> RecordBatch {
    let mut numbers = || {
        let bits = random.u32(1..=64);
        let [repeats, gaps] = [(); 2].map(|()| random.choice([0, 1, 9]).unwrap());
        let mut last = Some(1);
        let mut next = |row: usize| {
            if row > 0 && random.u8(..10) >= repeats {
                last = (random.u8(..10) >= gaps).then(|| random.i64(..) >> (64 - bits));
            }
            last
        };
        Vec::from_iter((0..rows).map(&mut next))
    };
    let text = |n: i64| format!("é{n}").repeat(n.rem_euclid(5) as usize);
    let decimals = Decimal128Array::from_iter(each(numbers(), |n| (n % 10i64.pow(15)).into()));
    let columns: [ArrayRef; 11] = [
        Arc::new(Int64Array::from(numbers())),
        Arc::new(Int32Array::from_iter(each(numbers(), |n| n as i32))),
        Arc::new(Int8Array::from_iter(each(numbers(), |n| n as i8))),
        Arc::new(UInt32Array::from_iter(each(numbers(), |n| n as u32))),
        Arc::new(BooleanArray::from_iter(each(numbers(), |n| n & 1 == 0))),
        Arc::new(Float32Array::from_iter(each(numbers(), |n| n as f32 / 3.0))),
        Arc::new(Float64Array::from_iter(each(numbers(), |n| n as f64 / 7.0))),
        Arc::new(Date32Array::from_iter(each(numbers(), |n| n as i32 % 40_000))),
        Arc::new(TimestampMillisecondArray::from_iter(each(numbers(), |n| n % (1 << 42)))),
        Arc::new(decimals.with_precision_and_scale(15, 2).unwrap()),
        Arc::new(StringArray::from_iter(each(numbers(), text))),
    ];
    RecordBatch::try_from_iter((0..).map(|at| format!("c{at}")).zip(columns)).unwrap()
}

/// The second version has deltas, and levels apart from the values. A dictionary that outgrows its page
/// gives way to those or to plain values.
fn random_file(random: &mut Rng, most_rows: usize) -> Vec<u8> {
    let rows = random.usize(1..=most_rows);
    let batch = random_batch(random, rows);
    let versions = [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0];
    let properties = WriterProperties::builder()
        .set_writer_version(random.choice(versions).unwrap())
        .set_compression(random.choice([Compression::SNAPPY, Compression::UNCOMPRESSED]).unwrap())
        .set_dictionary_enabled(random.bool())
        .set_dictionary_page_size_limit(random.choice([200, 1 << 20]).unwrap())
        .set_write_batch_size(random.choice([37, 1024]).unwrap())
        .set_data_page_row_count_limit(random.choice([100, 20_000]).unwrap())
        .set_max_row_group_row_count(Some(random.usize(rows.div_ceil(3)..=rows)));
    parquet_file(&batch, properties)
}

#[test]
fn the_gpu_decodes_each_type_in_each_encoding() {
    emulator::fuzz(24, |random, round| {
        let file = random_file(random, if round % 8 == 0 { 5000 } else { 400 });
        assert!(agrees(file, &format!("round {round}")), "round {round}");
    });
}

#[test]
fn fuzz_pages() {
    emulator::fuzz(150, |random, round| {
        let mut file = random_file(random, 120);
        let footer = u32::from_le_bytes(file[file.len() - 8..][..4].try_into().unwrap()) as usize;
        let pages = 4..file.len() - 8 - footer;
        for _ in 0..random.usize(1..3) {
            let at = random.usize(pages.clone());
            file[at] = if random.bool() { file[at] ^ 1 << random.u8(..8) } else { random.u8(..) };
        }
        agrees(file, &format!("round {round}"));
    });
}

/// Checks each Parquet file of a folder, and gives for how many the GPU did all.
fn count_agreeing(folder: impl AsRef<std::path::Path>) -> usize {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|end| end == "parquet"));
    paths.filter(|path| agrees(std::fs::read(path).unwrap(), &path.display().to_string())).count()
}

#[test]
fn public_files_are_the_same_on_each_device() {
    let Some(folder) = emulator::test_data("parquet") else { return };
    assert!(count_agreeing(folder) > 40);
}

#[test]
#[ignore = "it needs the files of bench/parquet_samples.py, in the folder that WARPMILL_TEST_PARQUET names"]
fn files_of_peers_are_the_same_on_each_device() {
    assert!(count_agreeing(std::env::var_os("WARPMILL_TEST_PARQUET").unwrap()) >= 20);
}

/// A file of one compressed page.
fn long_page(numbers: Vec<i64>) -> Vec<u8> {
    let batch =
        RecordBatch::try_from_iter([("n", Arc::new(Int64Array::from(numbers)) as ArrayRef)])
            .unwrap();
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .set_data_page_row_count_limit(usize::MAX);
    parquet_file(&batch, properties)
}

#[test]
fn pages_of_several_fragments_are_inflated() {
    let mut random = Rng::with_seed(1);
    for (rows, bits) in [(8192, 9), (8193, 63), (16_384, 0), (25_000, 12), (25_000, 63)] {
        let numbers = Vec::from_iter((0..rows).map(|_| random.i64(0..=i64::MAX >> (63 - bits))));
        assert!(agrees(long_page(numbers), &format!("{rows} rows of {bits} bits")));
    }
}

#[test]
fn a_copy_may_reach_into_an_earlier_fragment() {
    // Numbers that repeat are a few literals and then copies of 64 bytes from 24 back, in each fragment.
    const COPY: [u8; 3] = [0xFE, 24, 0];
    let mut file =
        long_page(Vec::from_iter((0..12_000).map(|row| 0x0102_0304_0506_0708 * (1 + row % 3))));
    let last = file.windows(COPY.len()).rposition(|bytes| bytes == COPY).unwrap();
    file[last + 1..][..2].copy_from_slice(&60_008u16.to_le_bytes());
    assert!(agrees(file, "a long reach"));
}
