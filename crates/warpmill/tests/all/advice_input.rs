//! The advice in the messages about input works when it is followed.

use std::io::Write;

use crate::common::*;

/// Checks that a line is refused with this advice, and that with these words added it gives these
/// rows, which have a space between them.
#[track_caller]
fn follows(table: impl AsRef<[u8]>, line: &str, advice: &str, added: &str, rows: &str) {
    let folder = Folder::with(table);
    folder.refuses(line, advice);
    let ran = folder.run(&format!("{line} {added}"));
    let found = Vec::from_iter(ran.out.lines()).join(" ");
    assert_eq!((ran.status, found.as_str()), (0, rows), "{ran:?}");
}

/// The same where the advice is the very words to add.
#[track_caller]
fn adds(table: impl AsRef<[u8]>, line: &str, advice: &str, rows: &str) {
    follows(table, line, advice, advice, rows);
}

/// A table with more rows than are sampled, and then this one.
fn late(header: &str, usual: &str, last: &str) -> String {
    format!("{header}\n{}{last}\n", format!("{usual}\n").repeat(2100))
}

#[test]
fn advice_on_the_layout() {
    adds("a,b,c\n1,2\n", "convert", "--pad", "a,b,c 1,2,");
    adds("a,b\n1\n2,3\n", "convert", "--skip-bad", "a,b 2,3");
    adds("a,b\n1,2,3\n4,5\n", "convert", "--skip-bad", "a,b 4,5");
    follows("x,y\na,b,c\nd,e,f\n", "convert", "--skip N", "--skip 1", "a,b,c d,e,f");
    adds("name\nLee, Al\n", "convert", "-d '\\t'", "name \"Lee, Al\"");
    follows("Staff\na,b\nc,d\n", "convert", "--skip N", "--skip 1", "a,b c,d");
    adds(late("x y", "1 2", "3   4"), "agg 'sum(y) as s'", "--trim", "s 4204");
    adds("a;1,5\nb;2,5\n", "convert -n", "-d ';'", "c1,c2 a,1.5 b,2.5");
    adds("a;1,5\nb;2,5\n", "convert -n", "-d ','", "c1,c2 a;1,5 b;2,5");
    follows("a:b\n1:2\n", "convert -s b", "give it with -d", "-d :", "b 2");
    adds(late("a,", "1,", "2,x"), "convert --where 'a > 1'", "--types \"c2:text\"", "a,c2 2,x");
}

#[test]
fn advice_on_the_first_and_the_last_row() {
    let open = "Oslo,1900\nBergen,750\nBodo,12000\n";
    adds(open, "convert --limit 1", "--header", "Oslo,1900 Bergen,750");
    adds(open, "convert --limit 1", "-n", "c1,c2 Oslo,1900");
    adds("n,?!\n1,2\n", "convert -s c1", "-n", "c1 n 1");
}

#[test]
fn advice_on_totals() {
    let table = "k,x\na,1\nTotal,5\n";
    adds(table, "agg 'sum(x) as s'", "--footer 1", "s 1");
    adds(table, "agg 'sum(x) as s'", "--footer 0", "s 6");
    let long = format!("k,x\n{}Total,90000\n", "abc,1\n".repeat(90_000));
    adds(&long, "agg 'sum(x) as s'", "--footer 1", "s 90000");
    // Standard input that is a file can be read again.
    Folder::with(&long).notes("agg 'sum(x)' < t.csv", "left out 1 row of totals");
}

#[test]
fn advice_on_quotes() {
    adds("a,b\n\"x,1\n", "convert -s b", "--no-quote", "b 1");
    adds("a,b\n\"x,1\n\"y,2\n", "convert -s b", "--no-quote", "b 1 2");
    adds("a,b\n\"x,\"y,1\nz,2\n", "convert -s b", "--skip-bad", "b 2");
    let escaped = late("a,b", &format!("0,{}", "x".repeat(150)), "1,\"a \\\"b\\\"\"");
    adds(escaped, "convert --where a=1 --template '{b}'", "--escape '\\'", "a \"b\"");
    let folder = Folder::with("a,b\n\"12345,6\n7,8\n9,0\n");
    folder.refuses("convert --max-record 12", "--no-quote");
    folder.gives("convert --max-record 12 -s b --no-quote", "6 8 0");
    let folder = Folder::with("a,b\n1234567890,12\n");
    folder.refuses("convert --max-record 12", "--max-record SIZE");
    folder.gives("convert --max-record 1kB", "1234567890,12");
}

#[test]
fn advice_on_numbers() {
    let sum = "agg 'sum(b) as s'";
    let points = "a;b\nx;1.234\ny;2.500\n";
    adds(points, sum, "--decimal .", "s 3.734");
    adds(points, sum, "--decimal ,", "s 3734");
    adds("b\n\"1,234\"\n", sum, "--decimal ,", "s 1.234");
    adds("b\n\"1,234\"\n", sum, "--decimal .", "s 1234");
    follows(
        late("b", "1", "1'000.5"),
        sum,
        "--decimal and --thousands",
        "--thousands \"'\"",
        "s 3100.5",
    );
    let typed = "convert -s b --limit 1 --to jsonl";
    adds(points, typed, "--decimal ,", "{\"b\":1234}");
    adds(points, typed, "--types \"b:text\"", "{\"b\":\"1.234\"}");
    follows("b\n1\n2\n?\n", sum, "--null TEXT", "--null '?'", "s 3");
    adds("b\n(100)\n(250)\n", sum, "--types \"b:float64\"", "s -350.0");
    let text = Folder::with("s\nx\ny\n");
    text.gives("top s 1 --types s:text", "y");
    text.refuses("kth s 1 --types s:text", "is text, and only numbers and times can be ranked");
    text.gives("agg 'max(s)' --types s:text", "y");
    adds("b\n1\n2\n?\n", sum, "--skip-bad", "s 3");
}

#[test]
fn advice_on_a_late_cell_of_a_pipe() {
    let last = "convert -s b --where a=1 --to jsonl";
    let text = "--types \"b:text\"";
    adds(late("a,b", "0,1", "1,1.5"), last, "--types \"b:float64\"", "{\"b\":1.5}");
    adds(late("a,b", "0,1", "1,1.5"), last, text, "{\"b\":\"1.5\"}");
    adds(late("a,b", "0,1", "1,007"), last, text, "{\"b\":\"007\"}");
    adds(late("a,b", "0,1", "1,soon"), last, text, "{\"b\":\"soon\"}");
    adds(late("a,b", "0,true", "1,soon"), last, text, "{\"b\":\"soon\"}");
    adds(late("a;b", "0;1,5", "1;A-7"), "convert -s b --where a=1", text, "b A-7");
    adds(
        late("a,$b", "0,1", "1,x"),
        "convert --where a=1 --to jsonl",
        "--types '$b:text'",
        "{\"a\":1,\"$b\":\"x\"}",
    );

    let day = |last: &str| late("a,b", "0,2024-01-31", &format!("1,{last}"));
    let timestamp = "--types \"b:timestamp\"";
    adds(day("soon"), last, text, "{\"b\":\"soon\"}");
    adds(day("2024-02-01 10:30"), last, timestamp, "{\"b\":\"2024-02-01T10:30:00\"}");
    let fine = late("a,b", "0,2024-01-31T00:00:01", "1,2024-01-31T00:00:01.1234567");
    adds(fine, last, timestamp, "{\"b\":\"2024-01-31T00:00:01.123456\"}");
}

#[test]
fn advice_on_dates() {
    let year = "convert -s 'month(d) as m'";
    follows("d\n03/04/2024\n", year, "--date-format", "--date-format %d/%m/%Y", "m 4");
    follows("d\n2024x04x03\n", year, "--date-format", "--date-format %Yx%mx%d", "m 4");
    let serial = Folder::with("date\n46083\n");
    serial.notes("convert --to jsonl", "date '1899-12-30' + \"date\"");
    serial.gives("convert -s \"date '1899-12-30' + \\\"date\\\"\"", "2026-03-02");
    // Text would not give a month, so it is not advised.
    assert!(!Folder::with("d\nsoon\n").refuses(year, "--null TEXT").contains(":text"));
}

#[test]
fn advice_on_encodings() {
    let utf16 = |bytes_of: fn(u16) -> [u8; 2]| {
        Vec::from_iter("k,x\nä,1\n".encode_utf16().flat_map(bytes_of))
    };
    adds(utf16(u16::to_le_bytes), "convert", "--encoding utf-16le", "k,x ä,1");
    adds(utf16(u16::to_be_bytes), "convert", "--encoding utf-16be", "k,x ä,1");
    adds(b"k\nK\xF6ln\n", "convert", "--encoding windows-1252", "k Köln");
    adds(b"K\xF6ln\nx\n", "convert", "--encoding windows-1252", "Köln x");
    let folder = Folder::with(b"k\n\xFF\n");
    folder.refuses("convert --encoding shift_jis", "--encoding NAME");
    folder.gives("convert --encoding windows-1252", "ÿ");
    // A byte order mark overrides the flag, so that is not advised.
    assert!(
        !Folder::with(b"\xEF\xBB\xBFk\n\xFF\n").refuses("convert", "mark").contains("--encoding")
    );
}

#[test]
fn advice_on_lists() {
    follows("l\na|b\n", "explode l", "--sep TEXT", "--sep '|'", "l a b");
    adds("l\n\"[[1,2],[3]]\"\n", "explode l --into x,y", "--skip-bad", "x,y 1,2");
}

#[test]
fn advice_on_several_files() {
    let folder = Folder::with("k,x\na,1\n");
    folder.write("narrow.csv", "k\nb\n");
    folder.refuses("convert t.csv narrow.csv", "--pad");
    folder.gives("convert t.csv narrow.csv --pad", "a,1 b,");
    for all in ["", "-s '*'"] {
        folder.refuses(&format!("convert narrow.csv t.csv {all}"), "which narrow.csv lacks; -s");
    }
    folder.gives("convert narrow.csv t.csv -s k", "b a");
    folder.gives("convert narrow.csv t.csv --pad", "b, a,1");

    folder.write("points.tsv", "k\tx\na\t1.234\n");
    folder.write("commas.tsv", "k\tx\nb\t1,5\n");
    folder.refuses("agg 'sum(x)' points.tsv commas.tsv", "--decimal ,");
    folder.gives("agg 'sum(x)' points.tsv commas.tsv --decimal ,", "1235.5");
}

#[test]
fn advice_on_archives() {
    let folder = Folder::with("k\na\n");
    assert_eq!(folder.shell("tar -cf t.tar t.csv").status, 0);
    folder.refuses("convert t.tar", "`tar -xOf`");
    assert_eq!(folder.shell("tar -xOf t.tar t.csv | warpmill convert").out, "k\na\n");

    assert_eq!(folder.shell("warpmill bzip2 -c t.csv > t.bz2; echo more >> t.bz2").status, 0);
    folder.refuses("convert t.bz2", "`warpmill bzip2 -dc`");
    assert_eq!(folder.shell("warpmill bzip2 -dc t.bz2 | warpmill convert").out, "k\na\n");
}

#[test]
fn advice_on_the_temporary_folder() {
    let folder = Folder::with("k\na\n");
    folder.gives("convert -o t.parquet", "");
    let piped =
        |place: &str| folder.shell(&format!("cat t.parquet | TMPDIR={place} warpmill convert"));
    let said = piped("absent").said;
    assert!(said.contains("temporary folder absent") && said.contains("TMPDIR"), "{said}");
    assert_eq!(piped(".").out, "k\na\n");
    let full = folder.shell("trap '' XFSZ; ulimit -f 0; cat t.parquet | warpmill convert");
    assert!(full.status == 1 && full.said.contains("temporary folder"), "{full:?}");
}

#[test]
fn advice_on_the_output() {
    let folder = Folder::with("k\na\n");
    folder.refuses("convert -o x.xlsx", "--to");
    folder.gives("convert -o x.xlsx --to csv", "");
    assert_eq!(folder.shell("cat x.xlsx").out, "k\na\n");
}

#[test]
fn what_a_failed_job_left_is_no_empty_table() {
    let folder = Folder::with("a\n1\n");
    let mut compressed =
        warpmill::bzip2::Encoder::new(Vec::new(), 9, &warpmill::Resources::new()).unwrap();
    compressed.write_all(b"a\n2\n").unwrap();
    let compressed = compressed.finish().unwrap();
    let mut files =
        vec![("x.parquet", &b""[..]), ("x.csv.gz", b""), ("x.gz", b"\x1F"), ("x.ZST", b"")];
    files.extend([("x.pq", &b"PAR1"[..]), ("x.arrow", &[0; 64]), ("unnamed", &compressed[..7])]);
    files.extend((0..compressed.len()).step_by(7).map(|length| ("x.bz2", &compressed[..length])));
    for (name, bytes) in files {
        folder.write(name, bytes);
        for line in [format!("agg 'sum(a)' t.csv {name}"), format!("agg 'count(*)' {name} t.csv")] {
            folder.refuses(&line, &format!("warpmill: {name}: "));
        }
    }
    folder.write("x.csv", "");
    folder.gives("agg 'sum(a)' t.csv x.csv", "1");
}

#[test]
fn more_files_than_may_be_open_at_once() {
    let folder = Folder::with("x\n0\n");
    for number in 1..=1100 {
        folder.write(&format!("part{number}.csv"), format!("k,x\na,{number}\n"));
    }
    for device in devices() {
        let limited = |line: &str| {
            folder.shell(&format!("ulimit -n 256; warpmill {line} part*.csv --device {device}"))
        };
        assert_eq!(limited("top x 1").out, "k,x\na,1100\n");
        assert_eq!(limited("agg 'sum(x) as s'").out, "s\n605550\n");
    }
}
