//! The first rows of a sort of Parquet, whose key is read before the other columns.

use std::sync::Arc;

use arrow_array::*;
use fastrand::Rng;
use parquet::file::properties::WriterProperties;

use super::harness::Setup;
use super::{case_of, each, parquet_file};

const ROWS: usize = 300;
const TYPES: u64 = 14;

/// Keys of one of the types, with ties, missing values, and values that no expression takes.
fn random_keys(random: &mut Rng, number: u64) -> ArrayRef {
    let bits = random.choice([3, 20, 45, 64]).unwrap();
    let gaps = random.choice([0, 1, 9]).unwrap();
    let mut next = |_| (random.u8(..10) >= gaps).then(|| random.i64(..) >> (64 - bits));
    let numbers = Vec::from_iter((0..ROWS).map(&mut next));
    fn double(number: i64) -> f64 {
        let odd = [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 1e-300];
        odd.get(number as usize % 100).copied().unwrap_or(number as f64 / 7.0)
    }
    let zone = "Europe/Berlin";
    match number {
        0 => Arc::new(Int64Array::from(numbers)),
        1 => Arc::new(UInt64Array::from_iter(each(numbers, |n| n as u64))),
        2 => Arc::new(Float64Array::from_iter(each(numbers, double))),
        3 => Arc::new(Float32Array::from_iter(each(numbers, |n| double(n) as f32))),
        4 => Arc::new(Date32Array::from_iter(each(numbers, |n| n as i32 % 900_000))),
        5 => Arc::new(TimestampSecondArray::from(numbers)),
        6 => Arc::new(TimestampMicrosecondArray::from(numbers).with_timezone(zone)),
        7 => Arc::new(TimestampNanosecondArray::from(numbers)),
        8 => Arc::new(TimestampNanosecondArray::from(numbers).with_timezone(zone)),
        9 => Arc::new(StringArray::from_iter(each(numbers, |n| n.to_string()))),
        10 => Arc::new(StringArray::from_iter(each(numbers, |n| {
            ["", "NA", " a", "é", "2024-01-01", "true"][n as usize % 6]
        }))),
        11 => Arc::new(DurationMillisecondArray::from(numbers)),
        _ => {
            let digits = Decimal128Array::from_iter(each(numbers, |n| (n / 10).into()));
            let precision = if number == 12 { 18 } else { 30 };
            Arc::new(digits.with_precision_and_scale(precision, 4).unwrap())
        }
    }
}

fn parquet_of(keys: ArrayRef) -> Vec<u8> {
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(0..ROWS as i64));
    let batch = RecordBatch::try_from_iter([("id", ids), ("k", keys)]).unwrap();
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(ROWS / 6));
    parquet_file(&batch, properties)
}

#[test]
fn a_limit_keeps_the_first_rows_by_a_key_of_any_type() {
    emulator::fuzz(30 * TYPES, |random, round| {
        let file = parquet_of(random_keys(random, round % TYPES));
        let run = |text: &str, setup: &Setup| {
            let case = case_of(text, &[("t", String::new())]);
            case.with(|case| case.files = vec![file.clone()]).run(setup).map(|(out, _)| out)
        };
        let way = random.choice(["", "desc", "nulls first", "desc nulls first"]).unwrap();
        let ties = random.choice(["", ", id desc"]).unwrap();
        let sort = format!("select id from t order by k {way}{ties}");
        let limit = random.choice([1, 5, 60, ROWS + 1]).unwrap();
        let all = run(&sort, &Setup::on(None)).unwrap();
        let expected = String::from_iter(all.split_inclusive('\n').take(1 + limit));
        let devices = if round < TYPES { emulator::devices() } else { Vec::new() };
        for device in [None].into_iter().chain(devices.into_iter().map(Some)) {
            let found = run(&format!("{sort} limit {limit}"), &Setup::on(device));
            assert_eq!(found.as_ref(), Ok(&expected), "type {}: {sort}", round % TYPES);
        }
    });
}

#[test]
fn only_the_rows_that_can_win_are_built() {
    let file = parquet_of(Arc::new(Int64Array::from_iter_values((0..ROWS as i64).rev())));
    let case = case_of("explain analyze from t order by k limit 7", &[("t", String::new())]);
    let (steps, _) = case.with(|case| case.files = vec![file]).run(&Setup::on(None)).unwrap();
    assert!(steps.contains("filter\",7,"), "{steps}");
}

#[test]
fn rows_that_are_skipped_do_not_count_for_a_limit() {
    let text = |id: usize| if id.is_multiple_of(2) { "word".into() } else { id.to_string() };
    let file = parquet_of(Arc::new(StringArray::from_iter_values((0..ROWS).map(text))));
    let query = "from (select id, k::int as number from t) order by id limit 2";
    let case = case_of(query, &[("t", String::new())]).with(|case| {
        case.files = vec![file];
        case.options.skip_bad = true;
    });
    let (found, _) = case.run(&Setup::on(None)).unwrap();
    assert!(found.starts_with("id,number\n1,1\n3,3\n"), "{found}");
}
