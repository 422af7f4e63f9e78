//! Random conditions on typed columns, which the CPU tests straight on their arrays.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow_array::*;
use fastrand::Rng;

use crate::common::ask;
use crate::typed::arrow_file;

/// Each is in rising order. Some of the texts differ only where their views do not reach.
const TEXTS: [&str; 7] =
    ["", "a", "twelve bytes", "twelve bytes!", "twelve bytes?", "twelve bytez", "\u{e9}"];
const DOUBLES: [f64; 7] = [f64::NEG_INFINITY, -2.5, -1e-300, -0.0, 0.1, 7.0, f64::NAN];
const DOUBLE_CONSTANTS: [&str; 7] = ["-1e999", "-2.5", "-1e-300", "0", "0.1", "7", ""];

type Constant = fn(usize) -> String;
type Passes = fn(Ordering) -> bool;

/// The columns that may be compared with each other, and the constant for each of their seven values.
const FAMILIES: [(&[&str], Constant); 4] = [
    (&["i16", "i32", "i64", "d64", "d128"], |rank| (rank as i64 - 3).to_string()),
    (&["day", "second", "micro"], |rank| format!("'1970-01-0{}'", rank + 1)),
    (&["double"], |rank| DOUBLE_CONSTANTS[rank].into()),
    (&["text"], |rank| format!("'{}'", TEXTS[rank])),
];

const TESTS: [(&str, Passes); 6] = [
    ("=", Ordering::is_eq),
    ("<>", Ordering::is_ne),
    ("<", Ordering::is_lt),
    ("<=", Ordering::is_le),
    (">", Ordering::is_gt),
    (">=", Ordering::is_ge),
];

/// Which of its family's values each row has.
type Ranks = Vec<Option<usize>>;
type Table = std::collections::BTreeMap<&'static str, Ranks>;

fn array_of(name: &str, ranks: &Ranks) -> ArrayRef {
    let times = |unit: i64| ranks.iter().map(move |rank| rank.map(|rank| rank as i64 * unit));
    let numbers = |unit: i64| times(unit).map(move |value| value.map(|value| value - 3 * unit));
    match name {
        "i16" => Arc::new(Int16Array::from_iter(numbers(1).map(|own| own.map(|own| own as i16)))),
        "i32" => Arc::new(Int32Array::from_iter(numbers(1).map(|own| own.map(|own| own as i32)))),
        "i64" => Arc::new(Int64Array::from_iter(numbers(1))),
        "d64" => {
            let digits = Decimal64Array::from_iter(numbers(100));
            Arc::new(digits.with_precision_and_scale(12, 2).unwrap())
        }
        "d128" => {
            let digits = Decimal128Array::from_iter(numbers(100).map(|own| own.map(i128::from)));
            Arc::new(digits.with_precision_and_scale(18, 2).unwrap())
        }
        "day" => Arc::new(Date32Array::from_iter(times(1).map(|own| own.map(|own| own as i32)))),
        "second" => Arc::new(TimestampSecondArray::from_iter(times(86_400))),
        "micro" => Arc::new(TimestampMicrosecondArray::from_iter(times(86_400_000_000))),
        "double" => Arc::new(Float64Array::from_iter(ranks.iter().map(|&own| Some(DOUBLES[own?])))),
        _ => Arc::new(StringViewArray::from_iter(ranks.iter().map(|&own| Some(TEXTS[own?])))),
    }
}

/// A comparison, and its verdict on each row.
fn comparison(rng: &mut Rng, table: &Table) -> (String, Vec<Option<bool>>) {
    let (names, constant) = rng.choice(FAMILIES).unwrap();
    let (sign, passes) = rng.choice(TESTS).unwrap();
    let left = *rng.choice(names).unwrap();
    let rank = rng.usize(..7);
    let (right, ranks) = if rng.bool() && !constant(rank).is_empty() {
        (constant(rank), vec![Some(rank); table[left].len()])
    } else {
        let other = *rng.choice(names).unwrap();
        (other.to_owned(), table[other].clone())
    };
    let pairs = table[left].iter().zip(ranks);
    let verdicts = pairs.map(|(&own, other)| Some(passes(own?.cmp(&other?))));
    (format!("{left} {sign} {right}"), verdicts.collect())
}

fn condition(rng: &mut Rng, table: &Table, depth: usize) -> (String, Vec<Option<bool>>) {
    if depth == 0 || rng.u8(..4) == 0 {
        return comparison(rng, table);
    }
    let (left, verdicts) = condition(rng, table, depth - 1);
    if rng.u8(..5) == 0 {
        return (format!("not ({left})"), verdicts.iter().map(|&own| Some(!own?)).collect());
    }
    let (right, others) = condition(rng, table, depth - 1);
    let (word, deciding) = if rng.bool() { ("and", false) } else { ("or", true) };
    let combined = verdicts.into_iter().zip(others).map(|(own, other)| {
        let is_decided = own == Some(deciding) || other == Some(deciding);
        if is_decided { Some(deciding) } else { own.and(other) }
    });
    (format!("({left}) {word} ({right})"), combined.collect())
}

#[test]
fn conditions_on_typed_columns_agree_with_three_valued_logic() {
    for round in 0..150 {
        let rng = &mut Rng::with_seed(round);
        let rows = rng.usize(1..300);
        let mut table = Table::new();
        for &name in FAMILIES.iter().flat_map(|(names, _)| *names) {
            let missing_share = rng.choice([0.0, 0.0, 0.2]).unwrap();
            let rank = |_| (rng.f64() >= missing_share).then(|| rng.usize(..7));
            table.insert(name, (0..rows).map(rank).collect());
        }
        let mut columns =
            Vec::from_iter(table.iter().map(|(&name, own)| (name, array_of(name, own))));
        columns.push(("n", Arc::new(Int64Array::from_iter_values(1..=rows as i64))));
        let file = arrow_file(&RecordBatch::try_from_iter(columns).unwrap());

        let (filter, kept) = condition(rng, &table, 3);
        let (test, verdicts) = condition(rng, &table, 1);
        let sum_where = |wanted: Option<bool>| {
            let chosen =
                (0..rows).filter(|&row| kept[row] == Some(true) && verdicts[row] == wanted);
            chosen.map(|row| row + 1).sum::<usize>()
        };
        let expected = [Some(true), Some(false), None].map(|own| sum_where(own).to_string());
        let sum = |when: String| format!("coalesce(sum(case when {when} then n end), 0)");
        let [yes, no, unknown] =
            [test.clone(), format!("not ({test})"), format!("({test}) is null")].map(sum);
        ask(file, "", &format!("{yes} as a, {no} as b, {unknown} as c"))
            .filter(&filter)
            .with(|case| case.pipes = false)
            .gives_somewhere(round, &format!("a,b,c\n{}\n", expected.join(",")));
    }
}

#[test]
fn a_time_that_cannot_be_read_fails_unless_another_test_rules_its_row_out() {
    let day: ArrayRef = Arc::new(Date32Array::from(vec![0, i32::MAX, 2]));
    let x: ArrayRef = Arc::new(Int32Array::from(vec![Some(1), None, Some(1)]));
    let y: ArrayRef = Arc::new(Int32Array::from(vec![1, 0, 1]));
    let file = arrow_file(&RecordBatch::try_from_iter([("day", day), ("x", x), ("y", y)]).unwrap());
    let count = |filter| {
        ask(&file, "", "count(*) as n").filter(filter).with(|case| case.pipes = false).everywhere()
    };
    for filter in ["day > '1970-01-02' and y = 1", "y = 1 and day > '1970-01-02'"] {
        assert_eq!(count(filter).as_deref(), Ok("n\n1\n"));
    }
    for filter in ["day > '1970-01-02'", "x = 1 and day > '1970-01-02'"] {
        assert!(count(filter).unwrap_err().contains("line 3, column 1"), "{filter}");
    }
}
