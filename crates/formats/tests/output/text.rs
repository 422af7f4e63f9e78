//! The text formats.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::types::{Float64Type, Int32Type};
use arrow_array::*;
use arrow_schema::Field;
use fastrand::Rng;
use warpmill_formats::output::Format;

use crate::common::*;
use crate::samples::{array, nested_type};

fn text(format: Format, field: &Field, array: ArrayRef) -> String {
    String::from_utf8(write(&format, field, &[array]).unwrap()).unwrap()
}

/// Checks the cells, with a bar between them.
#[track_caller]
fn prints(array: impl Array + 'static, expected: &str) {
    prints_as(&field_of("x", &array), array, expected);
}

#[track_caller]
fn prints_as(field: &Field, array: impl Array + 'static, expected: &str) {
    let lines = text(Format::Template("{x}".into()), field, Arc::new(array));
    assert_eq!(Vec::from_iter(lines.lines()).join("|"), expected);
}

#[test]
fn numbers_are_exact() {
    prints(
        Float64Array::from(vec![1.0, 1e21, -0.0, f64::NAN, -f64::INFINITY]),
        "1.0|1e21|-0.0|NaN|-inf",
    );
    prints(Float32Array::from(vec![Some(0.1), None, Some(3.0)]), "0.1||3.0");
    prints(UInt64Array::from(vec![17_000_000_000_000_000_001]), "17000000000000000001");
    let decimals = |digits: Vec<i128>, scale| {
        Decimal128Array::from(digits).with_precision_and_scale(38, scale).unwrap()
    };
    prints(decimals(vec![10i128.pow(18) + 1, 0], 18), "1.000000000000000001|0.0");
    prints(decimals(vec![150, 1000, -5], 2), "1.5|10.0|-0.05");
    prints(decimals(vec![10, 0], 0), "10|0");
    prints(decimals(vec![-12, 0], -2), "-1200|0");
}

#[test]
fn times_keep_their_precision_and_zone() {
    prints(
        TimestampNanosecondArray::from(vec![-1, 1000, 1_000_000]),
        "1969-12-31T23:59:59.999999999|1970-01-01T00:00:00.000001|1970-01-01T00:00:00.001",
    );
    let zoned = |zone: &str| TimestampSecondArray::from(vec![1_706_761_800]).with_timezone(zone);
    prints(zoned("America/New_York"), "2024-01-31T23:30:00-05:00");
    prints(zoned("+05:30"), "2024-02-01T10:00:00+05:30");
    prints(zoned("UTC"), "2024-02-01T04:30:00Z");
    prints(zoned("Nowhere/Else"), "2024-02-01T04:30:00Z");
    let within = Arc::new(field_of("at", &zoned("America/New_York")));
    let within = StructArray::from(vec![(within, Arc::new(zoned("America/New_York")) as ArrayRef)]);
    prints(within, r#"{"at": "2024-01-31T23:30:00-05:00"}"#);
    prints(Time64MicrosecondArray::from(vec![34_200_000_000, 1]), "09:30:00|00:00:00.000001");
    prints(DurationMillisecondArray::from(vec![9000, -90_061_500]), "00:00:09|-25:01:01.500");
    prints(Date64Array::from(vec![-1]), "1969-12-31");
}

#[test]
fn the_furthest_times_print() {
    prints(Date32Array::from(vec![i32::MIN, i32::MAX]), "-5877641-06-23|+5881580-07-11");
    let furthest = TimestampSecondArray::from(vec![i64::MAX]).with_timezone("Asia/Tokyo");
    prints(furthest, "+292277026596-12-05T00:30:07+09:00");
    prints(DurationSecondArray::from(vec![i64::MIN]), "-2562047788015215:30:08");
}

#[test]
fn periods_print_as_in_pandas() {
    for (frequency, ordinal, expected) in [
        ("M", 648, "2024-01"),
        ("Q-DEC", -1, "1969Q4"),
        ("Y-DEC", 54, "2024"),
        ("W-SUN", 2819, "2024-01-01/2024-01-07"),
        ("B", 2, "1970-01-05"),
        ("D", 19_723, "2024-01-01"),
        ("h", 25, "1970-01-02 01:00"),
        ("ms", 1, "1970-01-01 00:00:00.001"),
    ] {
        let ordinals = Int64Array::from(vec![ordinal]);
        let metadata = HashMap::from([
            ("ARROW:extension:name".to_owned(), "pandas.period".to_owned()),
            ("ARROW:extension:metadata".to_owned(), format!("{{\"freq\": \"{frequency}\"}}")),
        ]);
        prints_as(&field_of("x", &ordinals).with_metadata(metadata), ordinals, expected);
    }
}

#[test]
fn binary_is_text_where_it_is_utf8() {
    prints(BinaryArray::from_vec(vec![b"Bonn", b"K\xF6ln"]), "Bonn|K\\xF6ln");
}

#[test]
fn a_dictionary_may_have_a_null_entry() {
    let entries = Arc::new(StringArray::from(vec![None, Some("a")]));
    prints(DictionaryArray::<Int32Type>::new(vec![1, 0, 1].into(), entries), "a||a");
}

#[test]
fn a_list_is_a_cell_of_csv_and_nested_in_json() {
    let rows = [Some(vec![Some(1.0), Some(f64::NAN), None]), Some(vec![]), None];
    let lists: ArrayRef = Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(rows));
    let field = field_of("x", &lists);
    let csv = text(Format::Delimited(b','), &field, lists.clone());
    assert_eq!(csv, "x\n\"[1.0, NaN, null]\"\n[]\n\"\"\n");
    let json = text(Format::JsonLines, &field, lists.clone());
    assert_eq!(json, "{\"x\":[1.0,\"NaN\",null]}\n{\"x\":[]}\n{\"x\":null}\n");
    assert!(text(Format::Aligned, &field, lists).contains("│ [1.0, NaN, null] │"));
}

#[test]
fn every_type_gives_lines_of_valid_json() {
    let mut rng = Rng::with_seed(5);
    for round in 0..300 {
        let field = Field::new("x", nested_type(&mut rng, round % 4), true);
        let seeds = Vec::from_iter((0..30).map(|_| rng.u64(..)));
        let values = array(&field, &seeds, &mut rng);
        let nulls = values.logical_nulls();
        let lines = text(Format::JsonLines, &field, values);
        assert_eq!(lines.lines().count(), seeds.len());
        for (row, line) in lines.lines().enumerate() {
            let object: serde_json::Value = serde_json::from_str(line).unwrap();
            let is_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
            assert_eq!(object["x"].is_null(), is_null, "{line}");
        }
    }
}
