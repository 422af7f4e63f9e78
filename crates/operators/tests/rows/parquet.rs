//! What we write as Parquet, as the `parquet` crate reads it.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_select::concat::concat_batches;
use fastrand::Rng;
use formats::output::{Compression, Format};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{ColumnOrder, Encoding};
use parquet::file::metadata::ColumnChunkMetaData;

use crate::common::{Case, Setup, convert};

/// Runs and noise of any width, with gaps. The last rows may all be missing.
fn column(random: &mut Rng, rows: usize) -> Vec<Option<i64>> {
    let shift = random.u32(..64);
    let longest = random.choice([1, 1, 40, 700]).unwrap();
    let gaps = random.choice([0.0, 0.0, 0.1, 0.9]).unwrap();
    let mut values = vec![Some(1)];
    let filled = if random.u8(..4) == 0 { rows / 2 } else { rows };
    while values.len() < filled {
        let value = (random.f32() >= gaps).then(|| random.i64(..) >> shift);
        values.resize(filled.min(values.len() + random.usize(1..=longest)), value);
    }
    values.resize(rows, None);
    values
}

fn describes<T>(chunk: &ColumnChunkMetaData, sorted: &[T], bytes: impl Fn(&T) -> Vec<u8>) {
    let statistics = chunk.statistics().unwrap();
    assert_eq!(statistics.min_bytes_opt(), sorted.first().map(&bytes).as_deref());
    assert_eq!(statistics.max_bytes_opt(), sorted.last().map(&bytes).as_deref());
    assert_eq!(statistics.null_count_opt(), Some(chunk.num_values() as u64 - sorted.len() as u64));
}

#[test]
fn random_columns_and_their_bounds_read_back() {
    let mut encodings = Vec::new();
    emulator::fuzz(60, |random, round| {
        let most = if round % 3 == 0 { 150_000 } else { 600 };
        let rows = random.usize(1..most);
        let [integers, doubles, texts] = [(); 3].map(|()| column(random, rows));
        let doubles = Vec::from_iter(doubles.iter().map(|one| one.map(|one| one as f64 / 8.0)));
        let digits = random.usize(1..=16);
        let text = |one: i64| format!("é{:.digits$}", one.to_string());
        let texts = Vec::from_iter(texts.iter().map(|one| one.map(text)));
        let line = |row: usize| {
            let integer = integers[row].map_or(String::new(), |one| one.to_string());
            let double = doubles[row].map_or(String::new(), |one| format!("{one:e}"));
            format!(
                "{integer},{double},{},{}\n",
                texts[row].as_deref().unwrap_or(""),
                row.is_multiple_of(3)
            )
        };
        let compression = [Compression::None, Compression::Snappy, Compression::Zstd];
        let case = convert(format!("i,f,t,b\n{}", String::from_iter((0..rows).map(line))));
        let case = case.to(Format::Parquet(random.choice(compression).unwrap()));
        let file = bytes::Bytes::from(case.bytes(&Setup::on(None)).unwrap().0);

        let reader = ParquetRecordBatchReaderBuilder::try_new(file).unwrap();
        let schema = reader.schema().clone();
        let group = reader.metadata().row_group(0).clone();
        let batches = Vec::from_iter(reader.build().unwrap().map(Result::unwrap));
        let read = concat_batches(&schema, &batches).unwrap();
        assert!(read["i"].as_primitive::<Int64Type>().iter().eq(integers.iter().copied()));
        assert!(read["f"].as_primitive::<Float64Type>().iter().eq(doubles.iter().copied()));
        assert!(read["t"].as_string::<i32>().iter().eq(texts.iter().map(Option::as_deref)));
        assert!(read["b"].as_boolean().iter().eq((0..rows).map(|row| Some(row % 3 == 0))));

        let mut integers = Vec::from_iter(integers.into_iter().flatten());
        let mut doubles = Vec::from_iter(doubles.into_iter().flatten());
        let mut texts = Vec::from_iter(texts.into_iter().flatten());
        integers.sort_unstable();
        doubles.sort_by(f64::total_cmp);
        texts.sort_unstable();
        describes(group.column(0), &integers, |one| one.to_le_bytes().into());
        if doubles[0] == 0.0 {
            doubles[0] = -0.0;
        }
        describes(group.column(1), &doubles, |one| one.to_le_bytes().into());
        describes(group.column(2), &texts, |one| one.clone().into());
        encodings.extend(group.columns().iter().flat_map(ColumnChunkMetaData::encodings));
    });
    // These are all that every common reader knows.
    encodings.sort_unstable();
    encodings.dedup();
    assert_eq!(encodings, [Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY]);
}

fn reader_of(text: &str) -> ParquetRecordBatchReaderBuilder<bytes::Bytes> {
    let case = convert(text).to(Format::Parquet(Compression::Snappy));
    let file = bytes::Bytes::from(case.bytes(&Setup::on(None)).unwrap().0);
    ParquetRecordBatchReaderBuilder::try_new(file).unwrap()
}

#[test]
fn every_column_has_the_classic_order() {
    // From 15 items on, Thrift starts a list in another way.
    for pairs in [1, 20] {
        let names = Vec::from_iter((0..2 * pairs).map(|column| format!("n{column}")));
        let reader =
            reader_of(&format!("{}\n{}\n", names.join(","), vec!["a,0.5"; pairs].join(",")));
        let orders = reader.metadata().file_metadata().column_orders().unwrap();
        assert_eq!(orders.len(), 2 * pairs);
        assert!(orders.iter().all(|order| matches!(order, ColumnOrder::TYPE_DEFINED_ORDER(_))));
    }
}

#[test]
fn a_bound_of_zero_takes_in_both_zeros() {
    let reader = reader_of("above,below\n0e0,-0e0\n1e0,-1e0\n");
    let group = reader.metadata().row_group(0);
    describes(group.column(0), &[-0.0, 1.0], |one: &f64| one.to_le_bytes().into());
    describes(group.column(1), &[-1.0, 0.0], |one: &f64| one.to_le_bytes().into());
}

#[test]
fn a_log_of_many_keys_has_one_row_group() {
    const KEYS: usize = 900;
    const ROWS: usize = 11 * KEYS;
    let line = |row: usize| match row % KEYS {
        key if key % 3 == 0 => format!("{{\"k{key}\":{row},\"all\":{row}}}\n"),
        key if key % 3 == 1 => format!("{{\"k{key}\":\"t{row}\",\"all\":{row}}}\n"),
        key => format!("{{\"k{key}\":[{row},1],\"all\":{row}}}\n"),
    };
    let reader = reader_of(&String::from_iter((0..ROWS).map(line)));
    assert_eq!(reader.metadata().num_row_groups(), 1);

    let read = reader.with_batch_size(ROWS).build().unwrap().next().unwrap().unwrap();
    assert!(read["all"].as_primitive::<Int64Type>().iter().eq((0..ROWS as i64).map(Some)));
    for row in 0..ROWS {
        let column = &read[&*format!("k{}", row % KEYS)];
        assert_eq!(column.null_count(), ROWS - ROWS / KEYS);
        match row % 3 {
            0 => assert_eq!(column.as_primitive::<Int64Type>().value(row), row as i64),
            1 => assert_eq!(column.as_string::<i32>().value(row), format!("t{row}")),
            _ => {
                let items = column.as_list::<i32>().value(row);
                assert_eq!(items.as_primitive::<Int64Type>().values()[..], [row as i64, 1]);
            }
        }
    }
}

/// A column as the cells of a text file, with the repeats that dictionaries and Snappy look for.
fn cells(random: &mut Rng, rows: usize) -> Vec<String> {
    let words =
        ["a", "of", "the", "final", "deposits", "carefully", "x0123456789012345678901234567890"];
    let kind = random.u8(..5);
    let cell = |value: Option<i64>| {
        let Some(value) = value else { return String::new() };
        let mut own = Rng::with_seed(value as u64);
        match kind {
            0 => value.to_string(),
            1 => format!("{:e}", (value % 1000) as f64 / 7.0),
            2 => format!("2024-01-{:02}", 1 + value.rem_euclid(28)),
            3 => format!("id{:07}", value.rem_euclid(1_000_000)),
            _ => {
                Vec::from_iter((0..own.usize(1..30)).map(|_| own.choice(words).unwrap())).join(" ")
            }
        }
    };
    column(random, rows).into_iter().map(cell).collect()
}

fn table(columns: &[Vec<String>]) -> Case {
    let names = Vec::from_iter((0..columns.len()).map(|place| format!("n{place}")));
    let line = |row: usize| {
        format!("{},{row}\n", Vec::from_iter(columns.iter().map(|own| &*own[row])).join(","))
    };
    let text =
        format!("{},row\n{}", names.join(","), String::from_iter((0..columns[0].len()).map(line)));
    convert(text).to(Format::Parquet(Compression::Snappy))
}

/// Checks that each GPU encodes a table, to the bytes that the CPU does. Parquet is its input, so that its
/// kernels do nothing else.
fn encodes_alike(case: &Case, devices: &[gpu::Device]) {
    let (expected, _) = case.bytes(&Setup::on(None)).unwrap();
    let again = convert(&expected).to(Format::Parquet(Compression::Snappy));
    for device in devices {
        let (found, report) = again.bytes(&Setup::on(Some(device.clone()))).unwrap();
        assert!(found == expected && report.gpu_pages > 0, "{report:?}");
    }
}

#[test]
fn every_device_writes_the_same_bytes() {
    emulator::fuzz(24, |random, round| {
        let rows = random.usize(1..if round % 6 == 0 { 2000 } else { 200 });
        let columns = Vec::from_iter((0..4).map(|_| cells(random, rows)));
        encodes_alike(&table(&columns), &emulator::devices());
    });
}

#[test]
fn so_do_several_pages_and_groups_on_a_real_gpu() {
    let Some(device) = emulator::real_gpu() else { return };
    emulator::fuzz(if emulator::is_sanitized() { 1 } else { 8 }, |random, _| {
        let rows = if emulator::is_sanitized() { 70_000 } else { 300_000 };
        let columns = Vec::from_iter((0..6).map(|_| cells(random, rows)));
        encodes_alike(&table(&columns), std::slice::from_ref(&device));
    });
}

#[test]
fn long_texts_take_several_pages_or_are_left_to_the_cpu() {
    let random = &mut Rng::with_seed(1);
    let mut noise = |length| String::from_iter((0..length).map(|_| random.alphabetic()));
    let too_many = Vec::from_iter((0..12).map(|_| noise(100_000)));
    let repeated = vec![noise(70_000); 12];
    let mut too_long = vec![String::from("short"); 12];
    too_long[7] = noise(2_200_000);
    encodes_alike(&table(&[too_many, repeated, too_long]), &emulator::devices());
}

#[test]
fn a_gpu_that_fails_while_it_encodes_loses_nothing() {
    let case = table(&[cells(&mut Rng::with_seed(2), 20)]);
    let (file, _) = case.bytes(&Setup::on(None)).unwrap();
    let again = convert(&file).to(Format::Parquet(Compression::Snappy));
    emulator::each_fault(|device| match again.bytes(&Setup::on(Some(device))) {
        Ok((found, _)) => assert!(found == file),
        Err(error) => assert!(error.starts_with("the GPU failed"), "{error}"),
    });
}
