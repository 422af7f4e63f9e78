//! What may not be meant is never passed over in silence.

use crate::common::convert;

const TABLE: &str = "x,y,day,kind\n5,7,2026-03-02,a\n30,7,2026-04-01,b\n";

/// The values of `x` in the rows that a condition keeps, and then the notices.
#[track_caller]
fn kept(table: &str, condition: &str) -> String {
    convert(table).filter(condition).template("{x}").everywhere().unwrap()
}

#[test]
fn a_test_that_cannot_be_meant_is_refused() {
    for (condition, spelling) in [
        ("1 < x < 10", "1 < x and x < 10"),
        ("0 < x < 1", "0 < x and x < 1"),
        ("x = 5 || x = 30", "x = 5 or x = 30"),
        ("x = 5 or 6", "x in (5, 6)"),
        ("kind != null", "kind is not null"),
        ("'kind' = 'a'", "\"kind\" = 'a'"),
    ] {
        let error = convert(TABLE).filter(condition).everywhere().unwrap_err();
        assert!(error.ends_with(&format!("write `{spelling}`")), "{error}");
    }
    // Each of these would double the text of its correction.
    let nested = format!("{}x{}", "1 < (".repeat(40), ") < 5".repeat(40));
    convert(TABLE).filter(&nested).fails("in \"1 < (1 < (");
    convert(TABLE).select("2").fails("a column is the constant 2, and uses no column: column 2 is");
}

#[test]
fn a_mistake_that_may_be_meant_gets_a_notice() {
    for (condition, start) in [
        ("(1 < x) < 10", "5\n30\n! a comparison gives 0 or 1"),
        ("x between null and 10", "! a comparison with null is never true"),
        ("day = '02/03/2026'", "! \"02/03/2026\" is not a time"),
        ("x > '4 kg'", "5\n! \"4 kg\" is not a number"),
    ] {
        let found = kept(TABLE, condition);
        assert!(found.starts_with(start), "{condition}: {found}");
    }
    for condition in [
        "(x < 6) = 1",
        "x < 6 = 1",
        "x = 5 = true",
        "(x < 6) > 0",
        "(x < 6) = (y > 6)",
        "x < 6 and y",
        "x < 6 or false",
        "x < 6 and x is distinct from null",
        "x < 6 and not (null is not distinct from x)",
        "kind || 'b' = 'ab'",
        "'x' > kind and x < 6",
        "kind < 'kind' and x < 6",
        "day < '2026-04'",
    ] {
        assert_eq!(kept(TABLE, condition), "5\n", "{condition}");
    }
    let constant = convert(TABLE).select("9").everywhere().unwrap();
    assert!(constant.starts_with("9\n9\n9\n! a column is the constant 9"), "{constant}");
    convert(TABLE).select("2 as two").gives("two\n2\n2\n");
}

#[test]
fn dates_are_not_ordered_by_a_text_that_is_none() {
    for text in ["01/04/2026", "1 Apr 2026", "01-04-2026"] {
        convert(TABLE)
            .filter(&format!("day >= '{text}'"))
            .fails(&format!("the text \"{text}\" is not a time"));
    }
}

#[test]
fn a_bare_word_gets_the_hint_of_quotes() {
    let error = convert(TABLE).filter("kind = a").everywhere().unwrap_err();
    assert!(error.ends_with("A text takes single quotes"), "{error}");
}

#[test]
fn a_quoted_value_is_read_as_its_column_is() {
    assert_eq!(kept("x;price\n1;3,50\n2;2,25\n3;12,00\n", "price > '2,5'"), "1\n3\n");
    let bools = convert("x,done\n1,false\n2,TRUE\n").filter("done = 'False'").template("{x}");
    bools.with(|case| case.options.types = vec![("done".into(), column::Kind::Bool)]).gives("1\n");
}

#[test]
fn the_first_text_among_numbers_is_named() {
    const NOTICE: &str = "! the column \"y\" is mostly numbers, but \"#DIV/0!\" makes it text; --null TEXT makes that a missing value\n";
    for clean in [3, 3000] {
        let table = format!("x,y\n{0}9,#DIV/0!\n{0}9,#N/V\n", "9,10\n".repeat(clean));
        let file = convert(table).with(|case| case.pipes = clean < 2000);
        file.clone().filter("x < y").template("{x}").gives(NOTICE);
        let first = file.json().with(|case| case.query.limit = Some(1));
        first.gives(&format!("{{\"x\":9,\"y\":\"10\"}}\n{NOTICE}"));
    }
}

#[test]
fn text_gets_no_notice_of_decimal_commas() {
    let table = "id,parts\n1,\"1,2\"\n2,\"3,4\"\n";
    convert(table).with(|case| case.options.all_text = true).gives(table);
}
