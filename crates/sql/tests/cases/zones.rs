//! A time keeps the zone of its column through every operator.

use std::sync::Arc;

use arrow_array::{RecordBatch, TimestampMillisecondArray};
use parquet::file::properties::WriterProperties;

use super::{case_of, parquet_file};

/// Each gives a column `x` with the one time of the table, or another in its hour.
const QUERIES: [&str; 13] = [
    "select coalesce(t, t) as x from z",
    "select if(t is null, null, t) as x from z",
    "select t + interval 1 day as x from z",
    "select date_trunc('hour', t) as x from z",
    "select t as x from z group by all",
    "select date_trunc('hour', t) as x from z group by all",
    "select min(t) as x from z",
    "select max(t) + interval 1 minute as x from z",
    "select median(t) as x from z",
    "select arg_max(t, t) as x from z",
    "select any_value(t) over () as x from z",
    "select median(t) over () as x from z",
    "select (select max(t) from z) as x",
];

#[test]
fn a_computed_time_keeps_its_zone() {
    // That is 22:13 in UTC.
    let times =
        TimestampMillisecondArray::from(vec![1_700_000_000_000]).with_timezone("Asia/Tokyo");
    let batch = RecordBatch::try_from_iter([("t", Arc::new(times) as _)]).unwrap();
    let file = parquet_file(&batch, WriterProperties::builder());
    for query in QUERIES {
        for (text, expected) in [
            (format!("select hour(x) as h from ({query})"), "h\n7\n"),
            (format!("select hour(x) as h from ({query}), (select 1)"), "h\n7\n"),
            (format!("create table held as {query}; select hour(x) as h from held"), "h\n7\n"),
            (
                format!(
                    "create table z2 as from z; select hour(x) as h from ({}), (select 1)",
                    query.replace(" z", " z2")
                ),
                "h\n7\n",
            ),
            (format!("describe {query}"), ", Asia/Tokyo]\"\n"),
        ] {
            let case = case_of(&text, &[("z", String::new())]);
            let found = case.with(|case| case.files = vec![file.clone()]).everywhere();
            assert!(
                found.as_ref().is_ok_and(|found| found.ends_with(expected)),
                "{text}: {found:?}"
            );
        }
    }
}
