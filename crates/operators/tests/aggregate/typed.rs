//! Typed input, and what only it can hold: empty texts and NaN, both apart from missing values.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use formats::output::Format;

use crate::common::{Case, Setup, ask, profile};

/// An Arrow file with the columns `s` and `x`.
fn file(rows: &[(Option<&str>, Option<f64>)]) -> Vec<u8> {
    let s: ArrayRef = Arc::new(StringArray::from_iter(rows.iter().map(|row| row.0)));
    let x: ArrayRef = Arc::new(Float64Array::from_iter(rows.iter().map(|row| row.1)));
    arrow_file(&RecordBatch::try_from_iter([("s", s), ("x", x)]).unwrap())
}

pub fn arrow_file(batch: &RecordBatch) -> Vec<u8> {
    let mut writer = arrow_ipc::writer::FileWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

fn mixed() -> Vec<u8> {
    file(&[
        (None, Some(1.5)),
        (Some(""), Some(10.0)),
        (Some("a"), Some(f64::NAN)),
        (Some("a"), Some(2.0)),
        (Some("a"), Some(-1.0)),
        (Some(""), None),
        (None, Some(0.5)),
    ])
}

fn query(keys: &str, aggregates: &str) -> Case {
    ask(mixed(), keys, aggregates).with(|case| case.pipes = false)
}

#[test]
fn an_empty_key_is_a_group_that_comes_first() {
    query("s", "count(*) as n, s is null as none, length(s) as l")
        .template("{s} {n} {none} {l}")
        .gives(" 2 false 0\na 3 false 1\n 2 true \n");
    query("s, upper(s) as t, s as u", "count(*) as n")
        .with(|case| case.query.select = Some("n, length(t || u) as l".into()))
        .gives("n,l\n2,0\n3,2\n2,\n");
    let numbers = file(&[(Some("10"), None), (None, None), (Some(""), None), (Some("-9"), None)]);
    ask(numbers, "s", "length(s) as l")
        .with(|case| case.pipes = false)
        .template("{l}")
        .gives("0\n2\n2\n\n");
}

#[test]
fn a_computed_key_may_be_empty() {
    ask("s\nx\nxy\nxx\n", "replace(s, 'x', '') as k", "count(*) as n, k is null as none")
        .template("{k} {n} {none}")
        .gives(" 2 false\ny 1 false\n");
}

#[test]
fn an_empty_text_is_a_value() {
    let aggregates = "count(s) as n, count(distinct s) as d, count(distinct lower(s)) as e, \
                      length(min(s)) as least, substr(max(s), 5) = '' as cut";
    query("", aggregates).gives("n,d,e,least,cut\n5,2,2,0,true\n");
    query("s", "count(distinct x) as a, count(distinct s) as b")
        .template("{a} {b}")
        .gives("1 1\n3 1\n2 0\n");
    query("", "min(s) as m").to(Format::JsonLines).gives("{\"m\":\"\"}\n");
}

#[test]
fn nan_is_the_greatest_value_and_spreads_through_totals() {
    let aggregates = "count(x) as n, sum(x) as s, mean(x) as m, var(x) as v, corr(x, x + 1) as c, \
                      min(x) as lo, max(x) as hi, median(x) as mid, quantile(x, 0.9) as q, \
                      max(x) > 100 as over";
    query("", aggregates)
        .gives("n,s,m,v,c,lo,hi,mid,q,over\n6,NaN,NaN,NaN,NaN,-1.0,NaN,1.75,NaN,true\n");
    query("x", "x is null as none")
        .template("{x} {none}")
        .gives("-1.0 false\n0.5 false\n1.5 false\n2.0 false\n10.0 false\nNaN false\n true\n");
}

#[test]
fn stats_count_empty_texts_and_nan() {
    profile(mixed())
        .with(|case| case.pipes = false)
        .template("{column} {missing} {distinct} [{min}] {max} {mean}")
        .gives("s 2 2 [] a \nx 1 6 [-1.0] NaN NaN\n");
}

/// Random rows as an Arrow file and as CSV. Keys are short, long and missing, and every double is a
/// short decimal too.
fn twins(seed: u64, rows: usize) -> (Vec<u8>, String) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut keys = Vec::new();
    let mut integers = Vec::new();
    let mut doubles = Vec::new();
    let mut text = String::from("k,i,x\n");
    for _ in 0..rows {
        let number = random.usize(..rows / 4 + 1);
        let key = (number > 0).then(|| format!("é{number}").repeat(1 + number % 7));
        let integer = (random.u8(..9) > 0).then(|| random.i64(..) >> random.u32(..64));
        let double = f64::from(random.i16(..)) / 8.0;
        let shown = integer.map_or(String::new(), |integer| integer.to_string());
        text += &format!("{},{shown},{double:?}\n", key.as_deref().unwrap_or(""));
        keys.push(key);
        integers.push(integer);
        doubles.push(double);
    }
    let k: ArrayRef = Arc::new(StringArray::from(keys));
    let i: ArrayRef = Arc::new(Int64Array::from(integers));
    let x: ArrayRef = Arc::new(Float64Array::from(doubles));
    (arrow_file(&RecordBatch::try_from_iter([("k", k), ("i", i), ("x", x)]).unwrap()), text)
}

#[test]
fn typed_rows_give_what_their_text_gives() {
    let queries = [
        ("k", "count(*), sum(i), min(i), max(x), mean(x), var(x), corr(i, x)", "x > -4000"),
        ("upper(k) as u, i % 3 as r", "count(i), median(x), quantile(i, 0.9)", "true"),
        ("", "count(distinct k), sum(x * 2), median(i)", "k like '%1%'"),
    ];
    for seed in 0..3 {
        let (typed, text) = twins(seed, 40 << (2 * seed));
        for (keys, aggregates, filter) in queries {
            let (expected, _) =
                ask(&text, keys, aggregates).filter(filter).run(&Setup::on(None)).unwrap();
            let case = ask(&typed, keys, aggregates).filter(filter).with(|case| case.pipes = false);
            case.gives(&expected);
        }
    }
}

#[test]
fn the_gpu_groups_typed_rows_and_survives_its_faults() {
    let (typed, _) = twins(7, 60);
    let case = ask(typed, "lower(k)", "sum(i), median(x)").with(|case| {
        // The CPU has begun the first before the GPU is ready.
        case.files.push(twins(8, 60).0);
        case.pipes = false;
    });
    case.runs_on_the_gpu().survives_faults();
}
