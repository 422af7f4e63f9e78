//! Typed columns whose values come again and again, beside plain loops. Keys and tests are cached there.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::*;
use fastrand::Rng;
use parquet::file::properties::WriterProperties;

use super::harness::Setup;
use super::{case_of, parquet_file};

#[derive(Clone)]
struct Visit {
    url: Option<String>,
    shop: Option<i64>,
    /// Hours from the start of 2024.
    hour: Option<i64>,
    amount: f64,
}

/// Each row group's dictionary has its texts in another order, so equal views mean different texts.
fn random_visits(random: &mut Rng, rows: usize, spread: i64) -> Vec<Visit> {
    let shift = random.choice([0, -3, 9_990, 1 << 40]).unwrap();
    let mut number =
        |spread: i64| (random.u8(..9) > 0).then(|| random.i64(..spread).rem_euclid(spread));
    let url = |page: i64| match page % 7 {
        0 => String::new(),
        1 => format!("a/{page}"),
        _ => format!("https://example.org/{}", 100_000 + page),
    };
    let visit = |row: usize| Visit {
        url: number(spread).map(url),
        shop: number(spread).map(|shop| shop + shift),
        hour: number(24 * 31),
        amount: row as f64 / 4.0,
    };
    (0..rows).map(visit).collect()
}

fn parquet_of(visits: &[Visit], has_dictionary: bool) -> Vec<u8> {
    const START_OF_2024: i64 = 1_704_067_200;
    let each = || visits.iter().cloned();
    let times = each().map(|own| own.hour.map(|hour| (START_OF_2024 + 3600 * hour) * 1_000_000));
    let columns: [(&str, ArrayRef); 4] = [
        ("url", Arc::new(StringArray::from_iter(each().map(|own| own.url)))),
        ("shop", Arc::new(Int64Array::from_iter(each().map(|own| own.shop)))),
        ("time", Arc::new(TimestampMicrosecondArray::from_iter(times))),
        ("amount", Arc::new(Float64Array::from_iter_values(each().map(|own| own.amount)))),
    ];
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(has_dictionary)
        .set_max_row_group_row_count(Some(visits.len() / 3));
    parquet_file(&RecordBatch::try_from_iter(columns).unwrap(), properties)
}

/// A key, and what it is on a row.
type Key = (&'static str, fn(&Visit) -> Option<String>);

const KEYS: [Key; 8] = [
    ("url", |own| own.url.clone()),
    ("upper(url)", |own| Some(own.url.as_ref()?.to_uppercase())),
    ("length(url)", |own| Some(own.url.as_ref()?.len().to_string())),
    ("shop", |own| Some(own.shop?.to_string())),
    ("shop % 5", |own| Some((own.shop? % 5).to_string())),
    ("time::date", |own| Some(format!("2024-01-{:02}", own.hour? / 24 + 1))),
    ("strftime(time, '%d/%m')", |own| Some(format!("{:02}/01", own.hour? / 24 + 1))),
    ("strftime(time, '%d %H')", |own| {
        Some(format!("{:02} {:02}", own.hour? / 24 + 1, own.hour? % 24))
    }),
];

/// A condition, and whether it is true of a row.
type Test = (&'static str, fn(&Visit) -> bool);

const TESTS: [Test; 3] = [
    ("true", |_| true),
    ("url like '%1'", |own| own.url.as_ref().is_some_and(|url| url.ends_with('1'))),
    ("(url like '%2' or url like '%3') is not true", |own| {
        !own.url.as_ref().is_some_and(|url| url.ends_with(['2', '3']))
    }),
];

/// The lines of the groups, in the order of their bytes.
fn expected_lines(visits: &[Visit], keys: &[Key], test: Test) -> Vec<String> {
    let mut groups = BTreeMap::new();
    for visit in visits.iter().filter(|visit| test.1(visit)) {
        let key = Vec::from_iter(keys.iter().map(|key| key.1(visit)));
        let (count, sum) = groups.entry(key).or_insert((0, 0.0));
        *count += 1;
        *sum += if visit.shop.is_some() { visit.amount } else { 0.0 };
    }
    let line = |(key, (count, sum)): (Vec<Option<String>>, (i32, f64))| {
        let cell = |cell: Option<String>| match cell.as_deref() {
            Some("") => "\"\"".into(),
            _ => cell.unwrap_or_default(),
        };
        format!("{},{count},{sum:?}", Vec::from_iter(key.into_iter().map(cell)).join(","))
    };
    let mut lines = Vec::from_iter(groups.into_iter().map(line));
    lines.sort();
    lines
}

fn check(random: &mut Rng, visits: &[Visit], setups: &[Setup]) {
    let keys = Vec::from_iter((0..random.usize(1..=3)).map(|_| KEYS[random.usize(..KEYS.len())]));
    let test = TESTS[random.usize(..TESTS.len())];
    let text = format!(
        "select {}, count(*), sum(case when shop is not null then amount else 0 end)
         from t where {} group by all",
        Vec::from_iter(keys.iter().map(|key| key.0)).join(", "),
        test.0
    );
    let file = parquet_of(visits, random.u8(..4) > 0);
    let case = case_of(&text, &[("t", String::new())]).with(|case| case.files = vec![file]);
    let expected = expected_lines(visits, &keys, test);
    for setup in setups {
        let (found, _) = case.run(setup).unwrap();
        let mut lines =
            Vec::from_iter(found.lines().skip(1).filter(|line| !line.starts_with("! ")));
        lines.sort_unstable();
        assert!(lines == expected, "{text}: {:?} and {:?}", &lines[..3], &expected[..3]);
    }
}

#[test]
fn cached_keys_and_tests_give_the_groups_of_a_plain_loop() {
    emulator::fuzz(120, |random, round| {
        let spread = random.choice([8, 40, 5000]).unwrap();
        let visits = random_visits(random, 900, spread);
        let mut short_blocks = Setup::on(None);
        short_blocks.tuning.block_bytes = 200;
        let mut small_tables = short_blocks.clone();
        small_tables.tuning.thread_table_bytes = 3000;
        let mut setups = vec![short_blocks, small_tables];
        if round < 10 {
            setups.extend(emulator::devices().into_iter().map(|device| Setup::on(Some(device))));
        }
        check(random, &visits, &setups);
    });
}

#[test]
fn too_many_values_to_cache_change_nothing() {
    emulator::fuzz(6, |random, _| {
        let spread = random.choice([30_000, 1 << 30]).unwrap();
        let visits = random_visits(random, 150_000, spread);
        let mut setup = Setup { threads: 1, ..Setup::on(None) };
        setup.tuning.thread_table_bytes = 1 << 30;
        check(random, &visits, &[setup]);
    });
}

#[test]
fn a_refused_cell_is_not_cached_as_a_good_one() {
    let texts = (0..400).map(|row| if row % 100 == 99 { "no number at all" } else { "12" });
    let column: ArrayRef = Arc::new(StringArray::from_iter_values(texts));
    let batch = RecordBatch::try_from_iter([("x", column)]).unwrap();
    let file = parquet_file(&batch, WriterProperties::builder());
    let mut setup = Setup::on(None);
    setup.tuning.block_bytes = 200;
    for text in [
        "select count(*) as n from t group by x::int",
        "select count(*) as n from t where x::int > 0",
    ] {
        let case =
            case_of(text, &[("t", String::new())]).with(|case| case.files = vec![file.clone()]);
        let error = case.run(&setup).unwrap_err();
        assert!(error.contains("line 101") && error.contains("no number at all"), "{error}");

        let (found, _) = case.with(|case| case.options.skip_bad = true).run(&setup).unwrap();
        assert!(found.starts_with("n\n396\n"), "{found}");
    }
}

/// The output of a query on a table `t` of Parquet, or its error.
fn run_on<const N: usize>(columns: [(&str, ArrayRef); N], text: &str) -> Result<String, String> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let file = parquet_file(&batch, WriterProperties::builder());
    let case = case_of(text, &[("t", String::new())]).with(|case| case.files = vec![file]);
    case.run(&Setup::on(None)).map(|(output, _)| output)
}

#[test]
fn integers_of_every_width_are_keys() {
    let values = || [Some(-128), Some(7), None, Some(7)].into_iter();
    let columns: [ArrayRef; 4] = [
        Arc::new(Int8Array::from_iter(values())),
        Arc::new(Int16Array::from_iter(values().map(|own| own.map(i16::from)))),
        Arc::new(Int32Array::from_iter(values().map(|own| own.map(i32::from)))),
        Arc::new(Int64Array::from_iter(values().map(|own| own.map(i64::from)))),
    ];
    for column in columns {
        let found = run_on([("k", column)], "select k, count(*) as n from t group by k");
        assert_eq!(found.unwrap(), "k,n\n-128,1\n7,2\n,1\n");
    }
}

#[test]
fn only_doubles_make_a_double_of_a_zero() {
    let columns: [(&str, ArrayRef); 3] = [
        ("c", Arc::new(Int64Array::from(vec![0, 1, 1]))),
        ("i", Arc::new(Int64Array::from(vec![0, 9_007_199_254_740_993, 2]))),
        ("f", Arc::new(Float64Array::from(vec![0.5; 3]))),
    ];
    let text = "select sum(case when c = 2 then f when c = 1 then i else 0 end) as s from t";
    assert_eq!(run_on(columns, text).unwrap(), "s\n9007199254740995.0\n");
}

#[test]
fn a_picked_value_that_is_refused_names_its_column() {
    let times: ArrayRef = Arc::new(TimestampNanosecondArray::from(vec![1_700_000_000_123_456_789]));
    let error = run_on([("sent", times)], "select any_value(sent) from t").unwrap_err();
    assert!(
        error.contains("column \"sent\"") && error.contains("--types \"sent:timestamp\""),
        "{error}"
    );
}
