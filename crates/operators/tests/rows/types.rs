//! Types that hold for a whole file, and the formats that keep them.

use std::sync::Arc;

use column::Kind;
use formats::output::{Compression, Format};

use crate::common::{Case, Setup, convert, explode};

/// A column of these cells, as JSON values.
fn column(cells: &str) -> Case {
    convert(format!("x\tk\n{}\tk\n", cells.replace('|', "\tk\n"))).select("x").json()
}

fn values(values: &str) -> String {
    values.split('|').map(|value| format!("{{\"x\":{}}}\n", value.replace('\'', "\""))).collect()
}

#[test]
fn a_column_has_the_narrowest_type_that_loses_nothing() {
    for (cells, expected) in [
        ("\"3\"|-4| 5 ||NA|+6", "3|-4|5|null|null|6"),
        ("1|2.50|1e3|-inf", "1.0|2.5|1000.0|'-inf'"),
        (
            "-8.585712000000001|41.148638999999996|1e-320",
            "-8.585712000000001|41.148638999999996|1e-320",
        ),
        ("true|False|NULL", "true|false|null"),
        ("01069|80331", "'01069'|'80331'"),
        ("1|9223372036854775808", "'1'|'9223372036854775808'"),
        ("0.5|9007199254740993", "'0.5'|'9007199254740993'"),
        ("+4912345|+3312345", "'+4912345'|'+3312345'"),
        ("DE|NA", "'DE'|'NA'"),
        ("555 123 456|555 987 654|555 000 111", "'555 123 456'|'555 987 654'|'555 000 111'"),
        ("1.2.10|1.10.12", "'1.2.10'|'1.10.12'"),
        ("2024-02-29|N/A", "'2024-02-29'|null"),
        ("2024-02-29|2023-02-29", "'2024-02-29'|'2023-02-29'"),
        ("03/04/2024|25/04/2024", "'2024-04-03'|'2024-04-25'"),
        ("4/3/2024 1:05 PM|4/25/2024", "'2024-04-03T13:05:00'|'2024-04-25T00:00:00'"),
        ("31.01.2024|1.2.2024", "'2024-01-31'|'2024-02-01'"),
        ("2024/01/31", "'2024-01-31'"),
        ("31 Jan 2024|2 SEPTEMBER 2024", "'2024-01-31'|'2024-09-02'"),
        ("March 5, 2024", "'2024-03-05'"),
        (
            "2024-01-01 12:00:00.25|2024-01-01T00:00",
            "'2024-01-01T12:00:00.250'|'2024-01-01T00:00:00'",
        ),
        (
            "2024-01-01T00:30:00+01:00|2024-01-01 00:00:00Z",
            "'2023-12-31T23:30:00Z'|'2024-01-01T00:00:00Z'",
        ),
        ("02/Mar/2026:09:15:01 -0130", "'2026-03-02T10:45:01Z'"),
        ("2024-01-01 00:00Z|2024-01-01 00:00", "'2024-01-01 00:00Z'|'2024-01-01 00:00'"),
        ("2024-01-01 00:00:00.1234567", "'2024-01-01 00:00:00.1234567'"),
    ] {
        column(cells).runs_on_the_gpu().gives(&values(expected));
    }
}

#[test]
fn doubtful_dates_are_reported() {
    let doubt = "! the dates in the column \"x\" could be \"%d/%m/%Y\" or \"%m/%d/%Y\", and --date-format says which; it is kept as text\n";
    column("03/04/2024").gives(&(values("'03/04/2024'") + doubt));
    let given = |cells, format: &str| {
        column(cells).with(|case| case.options.date_format = Some(format.into()))
    };
    given("03/04/2024", "%m/%d/%Y").gives(&values("'2024-03-04'"));
    given("20240304", "%Y%m%d").gives(&values("'2024-03-04'"));
    given("Monday 2024-064 11.30 pm", "%A %Y-%j %I.%M %p")
        .runs_on_the_gpu()
        .gives(&values("'2024-03-04T23:30:00'"));
    given("1", "%Y%Q").fails("the date format \"%Y%Q\" has %Q");
    let said = column("1/21/69|9/23/68").everywhere().unwrap();
    assert!(
        said.starts_with(
            &(values("'1969-01-21'|'2068-09-23'") + "! the column \"x\" has years of two digits")
        ),
        "{said}"
    );
}

#[test]
fn a_late_surprise_widens_a_file_and_stops_a_pipe() {
    let piped = Setup { piped: true, ..Setup::on(None) };
    for (usual, late, first, last, hint) in [
        ("1", "2.5", "1.0", "2.5", "--types \"x:float64\""),
        ("1", "soon", "'1'", "'soon'", "--types \"x:text\""),
        ("1", "007", "'1'", "'007'", "--types \"x:text\""),
        ("0.5", "12345678901234567890", "'0.5'", "'12345678901234567890'", "--types \"x:text\""),
        (
            "2024-01-01",
            "2024-01-01 10:00",
            "'2024-01-01T00:00:00'",
            "'2024-01-01T10:00:00'",
            "--types \"x:timestamp\"",
        ),
        ("true", "maybe", "'true'", "'maybe'", "--types \"x:text\""),
    ] {
        let case = column(&(format!("{usual}|").repeat(2100) + late));
        let notice = match late {
            "soon" => {
                "! the column \"x\" is mostly numbers, but \"soon\" makes it text; --null TEXT makes that a missing value\n"
            }
            _ => "",
        };
        case.clone()
            .with(|case| case.pipes = false)
            .gives(&(values(&(format!("{first}|").repeat(2100) + last)) + notice));
        for device in emulator::devices().into_iter().map(Some).chain([None]) {
            let error = case.run(&Setup { device, ..piped.clone() }).unwrap_err();
            assert!(
                error.starts_with("1.csv: line 2102, column 1") && error.contains(hint),
                "{error}"
            );
        }
    }
    let million = column(&("7|".repeat(1_000_000) + "2.5")).with(|case| case.query.limit = Some(1));
    assert_eq!(million.run(&Setup::on(None)).unwrap().0, values("7.0"));
}

#[test]
fn a_given_type_overrides_the_guess() {
    let given =
        |cells, kind| column(cells).with(|case| case.options.types = vec![("x".into(), kind)]);
    given("007|12.0", Kind::Integer).gives(&values("7|12"));
    given("1", Kind::Text).gives(&values("'1'"));
    given("1|0", Kind::Bool).gives(&values("true|false"));
    given("2024-01-01|2024-01-01 01:00+01", Kind::Timestamp)
        .gives(&values("'2024-01-01T00:00:00'|'2024-01-01T00:00:00'"));
    given("1|2.5", Kind::Integer)
        .fails("1.csv: line 3, column 1 (\"x\"): \"2.5\" is not an integer");
    column("1")
        .with(|case| case.options.types = vec![("y".into(), Kind::Text)])
        .fails("1.csv: line 1: there is no column \"y\"");
}

#[test]
fn parquet_and_arrow_keep_every_type_and_read_back() {
    let row = |row: i64| match row % 5 {
        4 => ",,,,,,\n".into(),
        _ => format!(
            "{},{row}.25,{},2024-01-{:02},2024-01-01 00:00:{:02}.5,2024-01-01 03:00+02,\"0{row},\"\"\n\"\n",
            -row,
            row % 2 == 0,
            1 + row % 28,
            row % 60
        ),
    };
    let text = convert(format!("i,f,b,d,t,u,s\n{}", (0..3000).map(row).collect::<String>()))
        .with(|case| case.options.keep_blank = true);
    let expected = text.clone().json().everywhere().unwrap();
    assert!(expected.starts_with(r#"{"i":0,"f":0.25,"b":true,"d":"2024-01-01","t":"2024-01-01T00:00:00.500","u":"2024-01-01T01:00:00Z","s":"00,\"\n"}"#));
    for format in
        [Format::Parquet(Compression::Snappy), Format::Parquet(Compression::Zstd), Format::Arrow]
    {
        let file = convert(text.clone().to(format).runs_on_the_gpu().file());
        file.clone().json().gives(&expected);
        file.select("u, i")
            .filter("f between 5 and 7")
            .gives("u,i\n2024-01-01T01:00:00Z,-5\n2024-01-01T01:00:00Z,-6\n");
    }
    convert(convert("a,b\n").to(Format::Parquet(Compression::None)).file()).gives("a,b\n");
    convert(convert("a\n1\n\"\"\n").to(Format::Arrow).file()).gives("a\n1\n\"\"\n");
}

#[test]
fn row_groups_depend_on_the_rows_alone() {
    let text = format!(
        "n,t\n{}",
        (0..600_000).map(|row| format!("{row},t{}\n", row % 1000)).collect::<String>()
    );
    let case = convert(&text).to(Format::Parquet(Compression::Snappy));
    let (file, _) = case.bytes(&Setup::on(None)).unwrap();
    assert!(
        file == case
            .bytes(
                &Setup::on(emulator::real_gpu().filter(|_| !emulator::is_sanitized()))
                    .tiny(text.len(), 2)
            )
            .unwrap()
            .0
    );
    assert!(convert(file).run(&Setup::on(None)).unwrap().0 == text);
}

#[test]
fn a_later_parquet_file_can_widen_a_column() {
    let parquet = |text: &str| convert(text).to(Format::Parquet(Compression::None)).file();
    let both = |later| {
        convert(parquet("x\n7\n")).json().with(|case| {
            (case.files, case.pipes) = (vec![case.files[0].clone(), parquet(later)], false)
        })
    };
    both("x\n2.5\n").gives(&values("7.0|2.5"));
    both("x\n007\n").gives(&values("'7'|'007'"));
}

#[test]
fn lists_decimals_and_dates_of_arrow_print_as_their_values() {
    use arrow_array::builder::{ListBuilder, StringBuilder};
    use arrow_array::{ArrayRef, Date64Array, Decimal128Array, RecordBatch};
    let mut lists = ListBuilder::new(StringBuilder::new());
    lists.append_value([Some("e\u{301}, \"x\""), None]);
    let decimals =
        Decimal128Array::from(vec![10i128.pow(19)]).with_precision_and_scale(38, 20).unwrap();
    let columns: [(_, ArrayRef); 3] = [
        ("l", Arc::new(lists.finish())),
        ("m", Arc::new(decimals)),
        ("d", Arc::new(Date64Array::from(vec![86_400_000]))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = arrow_ipc::writer::StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(&batch).unwrap();
    let stream = writer.into_inner().unwrap();
    explode(&stream, "l")
        .template("{l}|{m}|{d}")
        .gives("e\u{301}, \"x\"|0.1|1970-01-02\n|0.1|1970-01-02\n");
    convert(&stream).select("m, d").json().gives("{\"m\":0.1,\"d\":\"1970-01-02\"}\n");
}

#[test]
fn a_column_that_doubles_would_round_is_decimal() {
    // The second is 0.1 as C's `%.20f` writes it.
    convert("x,y\n12345678901234567.89,0.10000000000000000555\n1.5,2\n")
        .json()
        .gives("{\"x\":12345678901234567.89,\"y\":0.1}\n{\"x\":1.5,\"y\":2.0}\n");
}
