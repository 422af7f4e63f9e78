//! Expressions as keys, functions of the result, and extremes of dates and text.

use formats::output::Format;

use crate::common::{Setup, ask};

const TRIPS: &str = "\
at,day,town,delay,paid
1408039037,25/04/2024,Bonn,20,true
1408060800,03/04/2024,bonn,5,False
1408147199,01/05/2024,Köln,NA,TRUE
1408147200,NA,Aachen,16.5,
";

#[test]
fn keys_can_be_expressions() {
    let count = |key: &str| ask(TRIPS, &format!("{key} as k"), "count(*) as n");
    for (key, rows) in [
        ("date_trunc('day', to_timestamp(at))", "2014-08-14,1\n2014-08-15,2\n2014-08-16,1\n"),
        (
            "date_trunc('hour', to_timestamp(at % 86400 + 0.5))",
            "1970-01-01T00:00:00,2\n1970-01-01T17:00:00,1\n1970-01-01T23:00:00,1\n",
        ),
        ("month(day)", "4,2\n5,1\n,1\n"),
        ("delay > 15", "false,1\ntrue,2\n,1\n"),
        ("floor(delay / 10) * 10", "0,1\n10,1\n20,1\n,1\n"),
        ("delay * 2", "10,1\n33,1\n40,1\n,1\n"),
        ("substr(town, 2, 2)", "ac,1\non,2\nöl,1\n"),
        (
            "case when delay > 15 then 'late' when delay > 0 then 'near' else town end",
            "Köln,1\nlate,2\nnear,1\n",
        ),
    ] {
        count(key).runs_on_the_gpu().gives(&format!("k,n\n{rows}"));
    }
    count("lower(town)").runs_on_the_gpu().gives("k,n\naachen,1\nbonn,2\nköln,1\n");
    count("delay / 8").gives("k,n\n0.625,1\n2.0625,1\n2.5,1\n,1\n");
    count("year(town)").fails("1.csv: line 2, column 3 (\"town\"): \"Bonn\" is not a timestamp");
    count("year(day)").to(Format::JsonLines).gives("{\"k\":2024,\"n\":3}\n{\"k\":null,\"n\":1}\n");
}

#[test]
fn a_job_that_needs_the_cpu_says_so() {
    for device in emulator::devices() {
        let (_, report) =
            ask(TRIPS, "left(town, 1)", "count(*)").run(&Setup::on(Some(device))).unwrap();
        assert_eq!(report.gpu_bytes, 0);
        assert!(report.account().contains(&"gpu: not used; left runs only on the CPU".into()));
    }
}

#[test]
fn texts_are_tested_and_built_on_the_gpu() {
    let rows = (0..900).map(|n| format!("Mode {},{} FiNal{}\n", n % 3, n, "ly".repeat(n % 2)));
    let table = format!("mode,note\n{}", String::from_iter(rows));
    let keys = "upper(mode) || ' of many modes' as a, replace(mode, 'Mode ', '#') as b";
    ask(table, keys, "count(*) as n, median(length(lower(note))) as m")
        .with(|case| case.query.filter = Some("lower(note) like '%final'".into()))
        .runs_on_the_gpu()
        .gives(
            "a,b,n,m\nMODE 0 of many modes,#0,150,9.0\nMODE 1 of many modes,#1,150,9.0\n\
             MODE 2 of many modes,#2,150,9.0\n",
        );
}

#[test]
fn the_gpu_sifts_the_rows_of_a_job_that_needs_the_cpu() {
    let rows = (0..900).map(|n| format!("{n},town {} of the county\n", n % 7));
    let case = ask(
        format!("n,t\n{},\n", String::from_iter(rows)),
        "left(t, 4) as k",
        "max(t) as m, sum(n) as s",
    )
    .with(|case| case.query.filter = Some("n % 100 = 0 and sqrt(n) > 10".into()));
    for device in emulator::devices() {
        let (_, report) = case.run(&Setup::on(Some(device))).unwrap();
        assert_eq!((report.cpu_bytes, report.deferred_rows), (0, 9));
    }
    case.gives("k,m,s\ntown,town 6 of the county,3500\n! left out 1 empty row\n");
}

#[test]
fn dates_and_text_have_extremes() {
    ask(TRIPS, "", "min(day) as a, max(day) as b, max(day) - min(day) as d, count(day) as n, mean(paid) > 0.6 as p")
        .runs_on_the_gpu()
        .gives("a,b,d,n,p\n2024-04-03,2024-05-01,28,3,true\n");
    ask(TRIPS, "year(day) as y", "min(town) as a, max(town) as b, max(to_timestamp(at)) as t")
        .with(|case| case.query.sort = Some("a desc".into()))
        .gives("y,a,b,t\n2024,Bonn,bonn,2014-08-15T23:59:59\n,Aachen,Aachen,2014-08-16T00:00:00\n");
    let word = |row: usize| format!("w{}", row * 7 % 3001);
    let rows: String = (0..3000).map(|row| format!("{},{}\n", row % 2, word(row))).collect();
    let extremes = |key: usize| {
        let words = (key..3000).step_by(2).map(word);
        format!("{key},{},{}\n", words.clone().min().unwrap(), words.max().unwrap())
    };
    ask(format!("k,w\n{rows}"), "k", "min(w), max(w)").gives(&format!(
        "k,min(w),max(w)\n{}{}",
        extremes(0),
        extremes(1)
    ));
    ask("x\n1\n2\nsoon\n", "", "min(x)")
        .fails("1.csv: line 4, column 1 (\"x\"): \"soon\" is not a number");
    ask(b"w\na\nK\xF6ln\n", "", "min(w)")
        .fails("1.csv: line 3, column 1 (\"w\"): \"K\u{FFFD}ln\" is not UTF-8");
}

#[test]
fn a_late_day_settles_the_order_of_day_and_month() {
    let early = format!("d\n{}", "03/04/2024\n".repeat(2100));
    ask(&early, "", "min(d)").fails("1.csv: the dates in the column \"d\" could be \"%d/%m/%Y\" or \"%m/%d/%Y\", and --date-format");
    ask(&early, "", "min(d) as d")
        .with(|case| case.options.date_format = Some("%m/%d/%Y".into()))
        .gives("d\n2024-03-04\n");
    ask(early + "25/04/2024\n", "", "min(d) as d")
        .with(|case| case.pipes = false)
        .gives("d\n2024-04-03\n");
}

#[test]
fn a_key_is_read_as_its_column_is() {
    let select = |text: String, select: &str| {
        ask(text, "k", "count(*) as n").with(|case| case.query.select = Some(select.into()))
    };
    select("k,x\n2024-01-31 10:00:00,1\n,2\n".into(), "coalesce(k, '2024-01-01'::date) as t")
        .gives("t\n2024-01-31T10:00:00\n2024-01-01T00:00:00\n");
    select("k\ntrue\nFalse\n".into(), "k + 1 as x").gives("x\n1\n2\n");
    // A late clock is not dropped from what the first rows show to be dates.
    let late_clock = format!("k\n{}31.01.2024 10:00\n", "31.01.2024\n".repeat(2100));
    select(late_clock, "k + 1")
        .fails("the key \"k\" is used as a date, but holds \"31.01.2024 10:00\"");
}

#[test]
fn the_result_has_functions_too() {
    let ask = |select: &str| {
        ask(TRIPS.replace("bonn", "donn"), "town", "sum(delay) as s, min(day) as d")
            .with(|case| case.query.select = Some(select.into()))
    };
    ask("round(s / 3, 2) as r, floor(-s) as f, abs(-s) as a, coalesce(s, 0) as c, nullif(s, 5) as n")
        .gives("r,f,a,c,n\n5.5,-17,16.5,16.5,16.5\n6.67,-20,20.0,20.0,20.0\n,,,0,\n1.67,-5,5.0,5.0,\n");
    ask("upper(town) || '!' as t, year(d) as y, d + 7 as later, case when d < '2024-04-10' then 'early' end as e")
        .with(|case| case.query.having = Some("town like '_onn'".into()))
        .gives("t,y,later,e\nBONN!,2024,2024-05-02,\nDONN!,2024,2024-04-10,early\n");
    ask("year(town)").fails("the key \"town\" is used as a timestamp, but holds \"Aachen\"");
}

#[test]
fn numbers_are_read_as_people_write_them() {
    let sum = |cells: &str| {
        ask(
            format!(
                "k;x\n{}",
                cells.split('|').map(|cell| format!("a;{cell}\n")).collect::<String>()
            ),
            "",
            "sum(x) as s",
        )
    };
    for (cells, total) in [
        ("1.234,50|7,25|NA|-1.000", "241.75"),
        ("1,234.50|7.25|1,000", "2241.75"),
        ("1 234,5", "1234.5"),
        ("1\u{202F}234\u{202F}567|5", "1234572"),
        ("1'234.5|\u{2212}2", "1232.5"),
        ("1,23,456|1,000", "124456"),
        ("1.234|2.5", "3.734"),
        ("1,5e2|0,123", "150.123"),
    ] {
        sum(cells).runs_on_the_gpu().gives(&format!("s\n{total}\n"));
    }
    sum("$1,200.50|-$3|$-1|2")
        .runs_on_the_gpu()
        .gives("s\n1198.5\n! ignored the sign $ in the column \"x\"\n");
    sum("1.200,50 €|3\u{A0}€").gives("s\n1203.5\n! ignored the sign € in the column \"x\"\n");
    sum("$1|$2|£3").fails("1.csv: line 4, column 2 (\"x\"): \"£3\" is not a number");
    sum("1,234|5")
        .fails("1.csv: line 2, column 2 (\"x\"): \"1,234\" could be 1.234 or 1234; --decimal ,");
    sum("1,234|5").with(|case| case.options.decimal = Some(b',')).gives("s\n6.234\n");
    sum("1,234|5").with(|case| case.options.thousands = Some(',')).gives("s\n1239\n");
    ask("a;b\n7,25;1.234\n", "", "sum(b) as s").gives("s\n1234\n");
    ask("a;b;c\n7,25;1.234;1.5\n", "", "sum(a + c) as s").gives("s\n8.75\n");
    ask("a;b;c\n7,25;1.234;1.5\n", "", "sum(b)")
        .fails("1.csv: line 2, column 2 (\"b\"): \"1.234\" could be");
    ask("Sales by town\n\ntown;total\nKöln;1.234,50\n;\nBonn;7,25\n", "", "count(*) as n, sum(total) as s").gives(
        "n,s\n2,1241.75\n! 1.csv: skipped 2 lines above the header, \"Sales by town\"; --skip N says how many to skip\n! left out 1 empty row\n",
    );
}

#[test]
fn codes_stay_text_and_typed_keys_keep_their_types() {
    let codes = "z,v\n01069,1\n10690,2\n";
    ask(codes, "nullif(z, 'x') as k", "min(z) as m, sum(case when v > 0 then z end) as s")
        .gives("k,m,s\n01069,01069,1069\n10690,10690,10690\n");
    ask("z\n07\n7\n10\n", "z", "max(z) as m")
        .with(|case| case.options.types = vec![("z".into(), column::Kind::Integer)])
        .to(Format::JsonLines)
        .gives("{\"z\":7,\"m\":7}\n{\"z\":10,\"m\":10}\n");
    let having = |text, key, test: &str| {
        ask(text, key, "count(*) as n").with(|case| case.query.having = Some(test.into()))
    };
    having("k;v\n10,5;1\n9,5;2\n", "k", "k > 10").gives("k,n\n10.5,1\n");
    having(TRIPS, "day", "day > '2024-04-30' and year(day) = 2024").gives("day,n\n01/05/2024,1\n");
    ask(format!("k,w\n{}a,soon\n", "a,\n".repeat(2100)), "", "min(w) as m")
        .with(|case| case.pipes = false)
        .gives("m\nsoon\n");
}

#[test]
fn numbers_that_a_word_turns_into_text_get_a_notice() {
    let sorted = ask("k\n09\n10\n7\nNA\n", "k", "count(*) as n").template("{k}");
    sorted.with(|case| case.query.sort = Some("k desc".into())).gives(
        "NA\n7\n10\n09\n! a key of numbers is sorted as text, because it holds \"NA\"; --null TEXT makes that a missing value\n",
    );
    let found = crate::common::profile("k\n9\n10\n11\n?\n-\n").everywhere().unwrap();
    assert!(
        found.contains("! the column \"k\" is mostly numbers, but \"-\" makes it text"),
        "{found}"
    );
}

#[test]
fn a_mistake_in_an_aggregate_or_on_groups_is_refused() {
    let counted = ask("k,v\na,\n", "k", "count('v') as n").everywhere().unwrap_err();
    assert!(counted.ends_with("write `count(\"v\") as n`"), "{counted}");
    let chained = ask("k\na\n", "k", "count(*) as n")
        .with(|case| case.query.having = Some("2 < n < 5".into()));
    assert!(chained.everywhere().unwrap_err().ends_with("write `2 < n and n < 5`"));
}
