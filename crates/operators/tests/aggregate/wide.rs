//! Numbers with more digits than 64 bits hold.

use std::sync::Arc;

use arrow_array::{ArrayRef, Decimal128Array, RecordBatch, UInt64Array};
use num_bigint::BigInt;

use crate::common::{Case, ask};
use crate::typed::arrow_file;

fn of_array(array: ArrayRef, keys: &str, aggregates: &str) -> Case {
    let file = arrow_file(&RecordBatch::try_from_iter([("x", array)]).unwrap());
    ask(file, keys, aggregates).with(|case| case.pipes = false)
}

fn unsigned() -> ArrayRef {
    Arc::new(UInt64Array::from(vec![17_000_000_000_000_000_003, 5, 17_000_000_000_000_000_001]))
}

#[test]
fn uint64_is_exact() {
    let aggregates = "min(x) as lo, max(x) as hi, sum(x) as s, median(x) as m, quantile(x, 0.75) as q, \
                      count(distinct x) as d, max(x - 17000000000000000000) as over";
    of_array(unsigned(), "", aggregates).template("{lo} {hi} {s} {m} {q} {d} {over}").gives(
        "5 17000000000000000003 34000000000000000009 17000000000000000001.0 17000000000000000002.0 3 3\n",
    );
    of_array(unsigned(), "", "count(*) as n").filter("x = 17000000000000000001").gives("n\n1\n");
    of_array(unsigned(), "x % 10 as last", "count(*) as n").gives("last,n\n1,1\n3,1\n5,1\n");
}

#[test]
fn a_decimal_of_38_digits_is_exact() {
    let one = 10i128.pow(18);
    let values = Decimal128Array::from(vec![one + 1, one + 1, 50 * one + 2, 50 * one + 1]);
    let values = Arc::new(values.with_precision_and_scale(38, 18).unwrap());
    of_array(values, "", "sum(x) as s, min(x) as lo, max(x) as hi, count(distinct x) as d")
        .gives("s,lo,hi,d\n102.000000000000000005,1.000000000000000001,50.000000000000000002,3\n");
}

#[test]
fn a_long_cell_is_exact() {
    let text = "x\n12345678901234567.89\n12345678901234567.88\n0.01\n";
    ask(text, "", "sum(x) as s, max(x) as hi, count(distinct x) as d, sum(round(x, 1)) as r")
        .gives("s,hi,d,r\n24691357802469135.78,12345678901234567.89,3,24691357802469135.8\n");
    ask(
        "x\n123456789012345678901\n123456789012345678903\n",
        "",
        "var(x) as v, corr(x, 0 - x) as c",
    )
    .gives("v,c\n2.0,-1.0\n");
}

#[test]
fn random_wide_integers_have_their_exact_totals() {
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut draw = || random.i128(1 - 10i128.pow(38)..10i128.pow(38)) >> random.u32(..100);
        let values = Vec::from_iter((0..1 + seed).map(|_| draw()));
        let lines = String::from_iter(values.iter().map(|value| format!("{value}\n")));
        let sum: BigInt = values.iter().map(|&value| BigInt::from(value)).sum();
        let least = values.iter().min().unwrap();
        let greatest = values.iter().max().unwrap();
        ask(format!("x\n{lines}"), "", "sum(x) as s, min(x + 0) as lo, max(x + 0) as hi")
            .gives_somewhere(seed, &format!("s,lo,hi\n{sum},{least},{greatest}\n"));
    }
}
