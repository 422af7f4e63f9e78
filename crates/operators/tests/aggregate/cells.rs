//! A cell means what it says, however it is spelled.

use formats::output::Format;

use crate::common::{Case, Setup, ask, profile};

/// The sum of cells that have bars between them.
fn sum(cells: &str) -> Case {
    let rows = String::from_iter(cells.split('|').map(|cell| format!("a\t{cell}\n")));
    ask(format!("k\tx\n{rows}"), "", "sum(x) as s")
}

#[test]
fn a_cell_is_respelled_only_if_its_whole_column_is_numbers() {
    let groups = |rows: &str| ask(format!("sku;amt\n{rows}"), "sku", "count(*) as n");
    groups("1.200;7,25\n1200;1,50\nA-7;2,00\n").gives("sku,n\n1.200,1\n1200,1\nA-7,1\n");
    groups("1.200;7,25\n1200;1,50\n").runs_on_the_gpu().gives("sku,n\n1200,2\n");

    for code in ["1200", "01200"] {
        let late =
            groups(&format!("{}1200;1\nA-7;2\n", format!("1.200;7,25\n{code};1\n").repeat(1100)));
        let file = late.clone().with(|case| case.pipes = false);
        assert!(file.everywhere().unwrap().contains("\n1.200,1100\n"));
        assert!(file.filter("amt <> 2").everywhere().unwrap().contains("\n1.200,1100\n"));
        let error = late.run(&Setup { piped: true, ..Setup::on(None) }).unwrap_err();
        assert!(error.contains("line 2203") && error.contains("--types \"sku:text\""), "{error}");
    }
    groups(&format!("{}1.200;1\nA-7;2\n", "1200;7,25\n".repeat(2100)))
        .gives("sku,n\n1.200,1\n1200,2100\nA-7,1\n");
    let distinct = |rows: &str| ask(format!("sku;amt\n{rows}"), "", "count(distinct sku) as n");
    distinct("1.200;7,25\n1200;1,50\n7;1\n").gives("n\n2\n");
    assert!(distinct("1.200;7,25\n1200;1,50\nA-7;1\n").everywhere().unwrap().starts_with("n\n3\n"));
}

#[test]
fn between_semicolons_a_point_before_three_digits_is_ambiguous() {
    const TEXT: &str = "a;b\nx;1.234\ny;2.500\n";
    for aggregate in ["sum(b)", "max(b)", "median(b)"] {
        ask(TEXT, "", aggregate)
            .fails("1.csv: line 2, column 2 (\"b\"): \"1.234\" could be 1.234 or 1234; --decimal . reads the first");
    }
    let with = |mark| ask(TEXT, "", "sum(b) as s").with(|case| case.options.decimal = Some(mark));
    with(b'.').gives("s\n3.734\n");
    with(b',').gives("s\n3734\n");
    let late =
        |cell: &str| ask(format!("a;b\n{}y;{cell}\n", "x;1\n".repeat(2500)), "", "sum(b) as s");
    late("1.234").fails("1.csv: line 2502, column 2 (\"b\"): \"1.234\" could be");
    late("0.125").gives("s\n2500.125\n");
    ask(TEXT, "b", "count(*) as n").gives("b,n\n1.234,1\n2.500,1\n");
    ask(TEXT.replace(';', ","), "", "sum(b) as s").gives("s\n3.734\n");
    ask(format!("{TEXT}z;0.125\n"), "", "sum(b) as s").gives("s\n3.859\n");
    assert!(profile(TEXT).everywhere().unwrap().contains("--decimal . for the first"));
}

#[test]
fn percentages_are_fractions() {
    const NOTICE: &str = "! in the column \"x\", percentages are fractions: 12% is 0.12\n";
    for (cells, total) in [
        ("12%", "0.12"),
        ("12,5 %|-0,5\u{202F}%", "0.12"),
        ("100%|0", "1.0"),
        ("(2.5%)|5%", "0.025"),
    ] {
        sum(cells).runs_on_the_gpu().gives(&format!("s\n{total}\n{NOTICE}"));
    }
    sum("$1|$2|3%").fails("1.csv: line 4, column 2 (\"x\"): \"3%\" is not a number");
}

#[test]
fn accounts_have_their_own_minus() {
    for cells in ["(12.50)", "12.50-", "\u{2212}12.5", "( 12,50 )", "(1,012.50)|1000", "12,50-"] {
        sum(cells).runs_on_the_gpu().gives("s\n-12.5\n");
    }
    for cells in
        ["$5.00|($2.50)", "$5.00|$(2.50)", "$5.00|$2.50-", "$5.00|-$2.50", "$2.50+|$ -  |$0"]
    {
        sum(cells).runs_on_the_gpu().gives("s\n2.5\n! ignored the sign $ in the column \"x\"\n");
    }
    sum("10|(3)|2-")
        .runs_on_the_gpu()
        .gives("s\n5\n! in the column \"x\", numbers such as (3) and 3- are negative\n");
    for cell in ["(-2.5)", "-2.5-", "(2.5", "()", "(2.5)-"] {
        sum(&format!("1.5|1.5|{cell}")).fails("1.csv: line 4");
    }
    for labels in ["(1)\n(2)", "(1,2)\n(3,4)"] {
        let found = profile(format!("k\tx\na\t{}\n", labels.replace('\n', "\na\t"))).everywhere();
        assert!(found.unwrap().contains("\nx,text,"));
    }
}

#[test]
fn a_number_means_its_decimal_value_however_it_is_spelled() {
    for cell in [
        "2.555E+01",
        "2555e-2",
        "0.0002555e5",
        "2.555000000000000000e+01",
        "25.5500000000000000000000",
    ] {
        sum(&format!("{cell}|0.1|-25.65")).runs_on_the_gpu().gives("s\n0.0\n");
    }
    sum("1e3|1").gives("s\n1001.0\n");
    sum("1e-18|1").gives("s\n1.000000000000000001\n");
    let mut random = fastrand::Rng::with_seed(3);
    let numbers =
        Vec::from_iter((0..500).map(|_| (random.i64(-99_999_999..99_999_999), random.usize(1..9))));
    let plain = |&(digits, places): &(i64, usize)| {
        format!("{:.places$}", digits as f64 / 10f64.powi(places as i32))
    };
    let scientific = |(digits, places): &(i64, usize)| format!("{digits}000E-{}", places + 3);
    let expected = sum(&Vec::from_iter(numbers.iter().map(plain)).join("|")).everywhere().unwrap();
    sum(&Vec::from_iter(numbers.iter().map(scientific)).join("|"))
        .runs_on_the_gpu()
        .gives(&expected);
}

#[test]
fn ilike_takes_every_case_of_a_letter() {
    for (text, pattern) in [("ΚΩΣΤΑΣ", "ΚΩΣ%"), ("κωστας", "%ΑΣ"), ("İz", "_Z"), ("Köln", "KÖ__")]
    {
        let test = format!("t ilike '{pattern}'");
        ask(format!("t\n{text}\n"), "t", "count(*) as n")
            .filter(&test)
            .with(|case| case.query.having = Some(test.clone()))
            .gives(&format!("t,n\n{text},1\n"));
    }
}

#[test]
fn a_cast_reads_words_and_refuses_what_it_cannot_read() {
    let count = |test: &str| ask("t\nyes\nNo\n Y\nf\nNA\n", "", "count(*) as n").filter(test);
    count("t::bool").runs_on_the_gpu().gives("n\n2\n");
    count("not t::bool and 'yes'::bool").runs_on_the_gpu().gives("n\n2\n");
    ask("t\nyes\nmaybe\n", "", "sum(t::bool)")
        .fails("1.csv: line 3, column 1 (\"t\"): \"maybe\" is not true or false");
    for cast in [
        "'abc'::int64",
        "'abc'::float64",
        "'abc'::bool",
        "('a' || 'bc')::date",
        "to_timestamp('abc', '%Y')",
    ] {
        count(&format!("{cast} is null")).fails("the constant \"abc\" is not");
    }
    count("1e30::int64 is null").fails("the constant \"1e30\" is not an integer");
    count("'NA'::int64 is null and '7'::int64 = 7").gives("n\n5\n");

    let select = |text: &str| {
        ask("t\nyes\n", "t", "count(*)").with(|case| case.query.select = Some(text.into()))
    };
    select("'yes'::bool as a, '7'::int64 as b")
        .to(Format::JsonLines)
        .gives("{\"a\":true,\"b\":7}\n");
    assert!(select("'abc'::int64").everywhere().is_err());
}

#[test]
fn keys_that_look_alike_stay_apart_with_a_notice() {
    let notice = |other: &str| {
        let found =
            ask(format!("k,x\nKöln,1\n{other},2\n"), "k", "count(*)").template("row").everywhere();
        found.unwrap().strip_prefix("row\nrow\n").unwrap().to_owned()
    };
    assert!(notice(" Köln ").contains("trim()"));
    assert!(notice("KÖLN").contains("lower()"));
    assert!(notice("Ko\u{308}ln").contains("accent"));
    assert_eq!(notice("Koln"), "");
}
