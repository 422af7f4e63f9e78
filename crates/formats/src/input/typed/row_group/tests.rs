//! Our readers of columns, beside that of the `parquet` crate.

use std::io::Write;

use arrow_array::{BooleanArray, Float64Array, Int32Array, Int64Array, StringArray};
use fastrand::Rng;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder, WriterVersion};

use super::*;
use crate::input::shared::Shared;
use crate::input::typed::parquet::Parquet;

/// We have no reader for the last.
const COLUMNS: [usize; 5] = [0, 1, 2, 3, 4];

/// They come in runs, and some are missing.
fn random_numbers(random: &mut Rng, rows: usize) -> Vec<Option<i64>> {
    let bits = random.u32(1..=64);
    let repeats = random.choice([0, 1, 9]).unwrap();
    let gaps = random.choice([0, 1, 9, 10]).unwrap();
    let mut numbers = Vec::new();
    let mut number = Some(1);
    for _ in 0..rows {
        if random.u8(..10) >= repeats {
            number = (random.u8(..10) >= gaps).then(|| random.i64(..) >> (64 - bits));
        }
        numbers.push(number);
    }
    numbers
}

/// Some have a length whose byte is no ASCII.
fn text_of(number: i64) -> String {
    let copies = [0, 1, 1, 2, 50][number.rem_euclid(5) as usize];
    format!("é{number}").repeat(copies)
}

/// A file of one row group. Its writer starts from these properties.
fn random_file(random: &mut Rng, rows: usize, properties: WriterPropertiesBuilder) -> Vec<u8> {
    let mut numbers = || random_numbers(random, rows).into_iter();
    let columns: [ArrayRef; COLUMNS.len()] = [
        Arc::new(Int64Array::from_iter(numbers())),
        Arc::new(Int32Array::from_iter(numbers().map(|own| Some(own? as i32)))),
        Arc::new(Float64Array::from_iter(numbers().map(|own| Some(own? as f64 / 7.0)))),
        Arc::new(StringArray::from_iter(numbers().map(|own| Some(text_of(own?))))),
        Arc::new(BooleanArray::from_iter(numbers().map(|own| Some(own? > 0)))),
    ];
    let batch = RecordBatch::try_from_iter(["a", "b", "c", "d", "e"].into_iter().zip(columns));
    let batch = batch.unwrap();

    let versions = [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0];
    let codecs =
        [Compression::UNCOMPRESSED, Compression::SNAPPY, Compression::ZSTD(Default::default())];
    let properties = properties
        .set_writer_version(random.choice(versions).unwrap())
        .set_compression(random.choice(codecs).unwrap())
        .set_dictionary_enabled(random.bool())
        .set_dictionary_page_size_limit(random.choice([200, 1 << 20]).unwrap())
        .set_write_batch_size(random.choice([37, 1024]).unwrap())
        .set_data_page_row_count_limit(random.choice([100, 20_000]).unwrap());
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

fn open(bytes: &[u8]) -> Arc<Parquet> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    Arc::new(Parquet::open(Shared::new(file).unwrap()).unwrap())
}

/// Batches of one size, of which some are left out.
fn random_batches(random: &mut Rng, rows: usize) -> Vec<Range<usize>> {
    let size = random.usize(1..=rows);
    let starts = (random.usize(..rows)..rows).step_by(size);
    let kept = starts.filter(|_| random.u8(..4) > 0);
    kept.map(|start| start..rows.min(start + size)).collect()
}

/// The batches that the crate reads alone. It panics on some damage.
fn read_by_crate(file: &Arc<Parquet>, rows: &[Range<usize>]) -> Option<Vec<RecordBatch>> {
    let mut batches = RowGroupReader::new(file.clone(), 0, &COLUMNS, rows.into()).unwrap();
    batches.own.fill_with(|| None);
    read_all(batches)
}

fn read_all(batches: RowGroupReader) -> Option<Vec<RecordBatch>> {
    let read = std::panic::AssertUnwindSafe(|| batches.collect::<Fallible<_>>().ok());
    std::panic::catch_unwind(read).ok()?
}

#[test]
fn our_readers_give_any_rows_as_the_crate_does() {
    let mut own_columns = 0;
    emulator::fuzz(200, |random, round| {
        let rows = random.usize(1..if round % 20 == 0 { 30_000 } else { 1500 });
        let file = open(&random_file(random, rows, WriterProperties::builder()));
        let rows = random_batches(random, rows);
        let expected = read_by_crate(&file, &rows).unwrap();

        let mut batches = RowGroupReader::new(file, 0, &COLUMNS, rows).unwrap();
        let readers = batches.own.iter().flatten().count();
        let found = Vec::from_iter(batches.by_ref().map(Result::unwrap));
        assert_eq!(found, expected, "round {round}");
        assert_eq!(batches.own.iter().flatten().count(), readers, "none gave up in round {round}");
        own_columns += readers;
    });
    assert!(own_columns > 400, "{own_columns}");
}

#[test]
fn fuzz_damaged_columns() {
    emulator::fuzz(1000, |random, round| {
        let rows = random.usize(1..300);
        // We read deltas that are wider than their integers, and the crate does not.
        let properties =
            WriterProperties::builder().set_column_encoding("b".into(), Encoding::PLAIN);
        let mut bytes = random_file(random, rows, properties);
        let footer = u32::from_le_bytes(*bytes[bytes.len() - 8..].first_chunk().unwrap());
        let at = random.usize(4..bytes.len() - 8 - footer as usize);
        bytes[at] = if random.bool() { bytes[at] ^ 1 << random.u8(..8) } else { random.u8(..) };

        let file = open(&bytes);
        let size = random.usize(1..=rows);
        let rows = Vec::from_iter((0..rows).step_by(size).map(|at| at..rows.min(at + size)));
        // Here a panic of ours cannot pass for one of the crate.
        for mut reader in COLUMNS.into_iter().filter_map(|column| file.own_reader(0, column)) {
            for array in rows.iter().map_while(|rows| reader.read(rows.clone())) {
                array.to_data().validate_full().unwrap();
            }
        }
        let expected = read_by_crate(&file, &rows);
        let found = read_all(RowGroupReader::new(file, 0, &COLUMNS, rows).unwrap());
        assert_eq!(found, expected, "round {round}");
    });
}
