//! The types that keys from text take, and their order.

use formats::output::Format;

use crate::common::{Case, Setup, ask};

fn keys(cells: &str) -> Case {
    let rows = String::from_iter(cells.split('|').map(|cell| format!("{cell};1\n")));
    ask(format!("k;v\n{rows}"), "k", "count(*) as n")
        .with(|case| case.query.select = Some("k".into()))
}

fn json(values: &str) -> String {
    values.split(' ').map(|value| format!("{{\"k\":{value}}}\n")).collect()
}

#[test]
fn a_key_takes_the_type_of_its_column() {
    for (cells, values) in [
        ("10|9||9", "9 10 null"),
        ("10|NA|-9", "-9 10 null"),
        ("2.50|1|inf", "1.0 2.5 \"inf\""),
        ("2,5|1,25", "1.25 2.5"),
        ("TRUE|false", "false true"),
        ("25/04/2024|03/05/2023", "\"2023-05-03\" \"2024-04-25\""),
    ] {
        keys(cells).to(Format::JsonLines).runs_on_the_gpu().gives(&json(values));
    }
}

#[test]
fn a_key_stays_text_where_the_type_would_join_two_groups() {
    for (cells, values) in [
        ("1|1.0", r#""1" "1.0""#),
        ("07|7", r#""07" "7""#),
        ("10|NA||9", r#""9" "10" "NA" null"#),
        ("0.1|0.100000000000000001", r#""0.1" "0.100000000000000001""#),
        ("3/5/2024|25/04/2024|03/05/2024", r#""25/04/2024" "03/05/2024" "3/5/2024""#),
    ] {
        keys(cells).to(Format::JsonLines).gives(&json(values));
    }
    keys("1|2")
        .to(Format::JsonLines)
        .with(|case| case.options.all_text = true)
        .gives(&json(r#""1" "2""#));
}

#[test]
fn text_output_keeps_the_spelling_and_has_the_same_order() {
    keys("2.50|1|+3").gives("k\n1\n2.50\n+3\n");
    keys("10|NA|9").gives("k\n9\n10\nNA\n");
    let dates = keys("25/04/2024|03/05/2023|01/01/2025");
    dates.gives("k\n03/05/2023\n25/04/2024\n01/01/2025\n");
    dates
        .with(|case| case.query.sort = Some("k desc".into()))
        .gives("k\n01/01/2025\n25/04/2024\n03/05/2023\n");
}

#[test]
fn typed_files_have_the_type_and_keys_are_not_rounded() {
    for format in [Format::Arrow, Format::Parquet(formats::output::Compression::None)] {
        let file = keys("1.25|1.26").to(format).with(|case| case.style.round = Some(1)).file();
        // A column of text would stay text.
        let again = ask(file, "k", "count(*) as n").to(Format::JsonLines);
        let found = again.run(&Setup::on(None)).unwrap().0;
        assert_eq!(found, "{\"k\":1.25,\"n\":1}\n{\"k\":1.26,\"n\":1}\n");
    }
}

#[test]
fn groups_that_are_left_out_still_decide_the_type() {
    let early = "7|".repeat(30_000);
    for (late, value) in [("8", "7"), ("8.5", "7.0"), ("eight", "\"7\"")] {
        let case = keys(&format!("{early}{late}")).to(Format::JsonLines);
        let narrowed = [
            case.clone().filter("k like '7'"),
            case.clone().with(|case| case.query.having = Some("n > 1".into())),
            case.with(|case| case.query.limit = Some(1)),
        ];
        for case in narrowed {
            assert_eq!(case.run(&Setup::on(None)).unwrap().0, json(value), "{:?}", case.query);
        }
    }
}

#[test]
fn a_survey_is_spared_unless_it_could_change_the_output() {
    let surveys = |cell: &str, format: Format| {
        let case = keys(&[cell; 30_000].join("|")).filter("v = 1").to(format);
        let (_, report) = case.run(&Setup::on(None)).unwrap();
        report.phases.iter().any(|(name, time)| *name == "survey types" && !time.is_zero())
    };
    assert!(surveys("7", Format::JsonLines));
    assert!(surveys("01/02/2024", Format::Delimited(b',')));
    assert!(!surveys("7", Format::Delimited(b',')));
    assert!(!surveys("seven", Format::JsonLines));
}

#[test]
fn many_groups_of_several_keys_come_in_order() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut keys = std::collections::BTreeSet::new();
    let mut text = String::from("a,b,c\n");
    for row in 0..9000 {
        // Only one row has a text that is too long for a rank.
        let last = if row == 4321 { "z".repeat(20) } else { "x".repeat(random.usize(1..12)) };
        let key = (format!("k{}", random.u8(..30)), random.u16(..900), last);
        text += &format!("{},{},{}\n", key.0, key.1, key.2);
        keys.insert(key);
    }
    let expected = String::from_iter(keys.iter().map(|(a, b, c)| format!("{a} {b} {c}\n")));
    let case = ask(text, "a,b,c", "count(*)").template("{a} {b} {c}");
    assert_eq!(case.run(&crate::common::Setup::on(None)).unwrap().0, expected);
}
