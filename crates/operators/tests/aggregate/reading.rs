//! Delimited text as people write it, and the errors for what cannot be read.

use crate::common::{Setup, ask};

const COUNT: &str = "count(*) as n";

#[test]
fn a_quote_inside_an_unquoted_cell_is_text() {
    ask("pipe,width\nA,9\"\nB,11\nC,4\n", "width", COUNT)
        .gives("width,n\n11,1\n4,1\n\"9\"\"\",1\n");
}

#[test]
fn line_breaks_in_cells_survive_every_chunk_size() {
    let rows: String = (0..3000).map(|row| format!("{row},\"first\nsecond\"\n")).collect();
    let case = ask(format!("n,t\n{rows}"), "t", "count(*) as rows, sum(n) as s");
    let expected = "t,rows,s\n\"first\nsecond\",3000,4498500\n";
    case.gives(expected);
    for size in 1..45 {
        let mut setup = Setup { piped: size % 4 == 0, ..Setup::on(None) };
        setup.tuning.cpu_chunk_bytes = size;
        assert_eq!(case.run(&setup).unwrap().0, expected);
    }
}

#[test]
fn ordinary_spellings_of_a_table_read_alike() {
    for text in [
        "k,x\na,1\nb,2\n",
        "\"k\",\"x\"\n\"a\",\"1\"\n\"b\",\"2\"\n",
        "\u{FEFF}\"k\",\"x\"\r\na,1\r\nb,2",
        "k,x\ra,1\rb,2\r",
        "k;x\na;1\nb;2\n",
        "k\tx\na\t1\nb\t2\n",
        "x|k\n1|a\n2|b\n",
        "sep=;\nk;x\na;1\nb;2\n",
        "x, k\n1, \"a\"\n2, b\n",
        "\n\n k ,x \n\na, 1\r\n  \n\r\nb,+2\t\n\n",
    ] {
        ask(text, "k", "sum(x) as s").gives("k,s\na,1\nb,2\n");
    }
}

#[test]
fn flags_describe_other_dialects() {
    let sum = |text| ask(text, "k", "sum(x) as s");
    sum("k x\n'a b' 1\n")
        .with(|case| (case.options.delimiter, case.options.quote) = (Some(b' '), Some(b'\'')))
        .gives("k,s\na b,1\n");
    sum("k,x\n\"a,1\n").with(|case| case.options.quote = None).gives("k,s\n\"\"\"a\",1\n");
    sum("#\"\nk,x\n#a,\"1\na#,2\n")
        .with(|case| case.options.comment = Some(b'#'))
        .gives("k,s\na#,2\n");
    sum("Sales\r\n\"\r\nk,x\r\na,1\r\n")
        .with(|case| case.options.skip = Some(2))
        .gives("k,s\na,1\n");
    sum("k,x\n a ,1\n \"a\" ,2\n\" a\",4\n")
        .with(|case| case.options.trim = true)
        .gives("k,s\n a,4\na,3\n! the keys \" a\" and \"a\" are two groups, but differ only in the spaces around them; trim() drops those\n");
    sum("k\0x\na\x001\n").with(|case| case.options.delimiter = Some(0)).gives("k,s\na,1\n");
}

#[test]
fn names_come_from_the_header() {
    ask("a,\"b\nc\"\n1,2\n", "a", "sum(\"b\nc\") as s").gives("a,s\n1,2\n");
    ask("a,a,\n1,2,3\n", "a,a_1,c3", COUNT).gives("a,a_1,c3,n\n1,2,3,1\n");
}

#[test]
fn a_guess_never_drops_a_row_or_hides_a_doubt() {
    ask("word\nplain\nx;y\n", "word", COUNT).gives("word,n\nplain,1\nx;y,1\n");
    ask("a;1,5\nb;2,5\n", "c1", COUNT)
        .with(|case| case.options.header = Some(false))
        .fails("1.csv: line 1: the delimiter could be ',' or ';'");
}

#[test]
fn empty_rows_are_left_out_and_counted() {
    ask("k,x\n,\na,1\n\n\"\",\"\"\n,,,\n,2\n", "k", COUNT)
        .gives("k,n\na,1\n,1\n! left out 3 empty rows\n");
}

#[test]
fn in_one_column_a_blank_line_between_values_is_missing() {
    for end in ["\n", "\r\n", "\r"] {
        let text = format!("x\n1\n\n\n2{}", "\n".repeat(5000)).replace('\n', end);
        ask(text, "", "count(*) as n, count(x) as c").gives("n,c\n4,2\n");
    }
}

#[test]
fn an_empty_input_has_no_rows() {
    ask("", "", COUNT).gives("n\n0\n");
    ask("k,x", "k", COUNT).gives("k,n\n");
    ask("", "c1", COUNT).with(|case| case.options.header = Some(false)).gives("c1,n\n");
    ask("\n", "k", COUNT).fails("1.csv: it is empty, so there is no column \"k\"");
}

#[test]
fn files_are_matched_by_column_name() {
    let case = ask("", "k", "sum(x) as s");
    let files = |texts: &[&str]| {
        case.clone().with(|case| case.files = texts.iter().map(|&text| text.into()).collect())
    };
    files(&["", "k,x\na,1", "X;other;k\r2;;a\r3;;b\r", "k,x\n", "k,x\nb,4\n"])
        .gives("k,s\na,3\nb,7\n");
    files(&["k,x\na,1\n", "k,y\na,1\n"]).fails("2.csv: line 1: there is no column \"x\"");
    files(&["k,x\na,1\na,?\n", "k,y\na,1\n"]).fails("1.csv: line 3");
}

#[test]
fn a_ragged_row_is_an_error_or_is_skipped() {
    let case = ask("a,b\n1,2\n3\n4,5,6\n7,x\n8,9\n", "", "sum(b) as s");
    case.fails("1.csv: line 3, column 2 (\"b\"): the row has 1 cell, but the header has 2;");
    case.with(|case| case.options.skip_bad = true).gives("s\n11\n! left out 3 bad rows\n");
}

#[test]
fn an_open_quote_is_an_error_where_it_opens() {
    ask("a,b\n1,\"open\n2,3\n", "a", COUNT)
        .fails("1.csv: line 2, column 2 (\"b\"): a quote opens here");
    ask("a,b\n\"1\n\",\"open\n2,3\n", "a", COUNT)
        .fails("1.csv: line 3, column 2 (\"b\"): a quote opens here");
    ask("\na,\"b\n1,2\n", "a", COUNT).fails("1.csv: line 2, column 2: a quote opens here");
}

#[test]
fn the_first_error_is_the_one_reported() {
    let good = "\"a\r\nb\",1\r\n".repeat(2000);
    let text = format!("k,x\r\n{good}\"c\nd\",soon\r\n{good}ragged\r\nc,later\r\n{good}c,\"open");
    ask(text, "k", "sum(x)").fails("1.csv: line 4003, column 2 (\"x\"): \"soon\" is not a number");
    ask(format!("k,x\n{}", "a,b\n".repeat(5000)), "k", "sum(x)").fails("1.csv: line 2, column 2");
}

#[test]
fn keys_must_be_utf8() {
    for bad in [
        &b"K\xF6ln"[..],
        b"ok\xFF",
        b"\xC0\x80",
        b"\xED\xA0\x80",
        b"\xF4\x90\x80\x80",
        b"\xE2\x82",
        b"fifteen letters\xFF",
    ] {
        let text = [b"k,x\nok,1\nfifteen letters,1\n\xF0\x9F\x98\x80,1\n", bad, b",2\n"].concat();
        ask(&text, "k", COUNT).fails("1.csv: line 5, column 1 (\"k\"): ");
        ask(&text, "", "sum(x) as s").gives("s\n5\n");
    }
}

#[test]
fn a_record_may_be_as_long_as_the_limit_and_no_longer() {
    for length in [10, 5000, 100_000] {
        let text = format!("k,x\na,1\n\"{}\",2\nb,4\n", "\n".repeat(length - 5));
        let limited =
            |limit| ask(&text, "", "sum(x) as s").with(|case| case.options.max_record = limit);
        limited(length).gives("s\n7\n");
        limited(length - 1)
            .fails(&format!("1.csv: line 3: the record is longer than {} bytes", length - 1));
        limited(length / 2)
            .fails("1.csv: line 3, column 1 (\"k\"): a quote opens here and does not close");
    }
}

#[test]
fn a_key_can_be_enormous() {
    let key = "long\"\"\n".repeat(30_000);
    ask(format!("k,x\n\"{key}\",1\nb,2\n\"{key}\",4\n"), "k", "sum(x) as s")
        .gives(&format!("k,s\nb,2\n\"{key}\",5\n"));
}
