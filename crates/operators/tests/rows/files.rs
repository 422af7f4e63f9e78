//! Files as people save them, and the errors for what cannot be read.

use std::io::{Cursor, Write};

use crate::common::convert;

const CLEAN: &str = "town,total\nKöln,1234.50\nBonn,7.25\n";

fn zipped(names: &[&str]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for name in names {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(CLEAN.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes_of).collect()
}

#[test]
fn dialects_are_undone() {
    for text in [
        CLEAN,
        "\u{FEFF}\"town\",\"total\"\r\nKöln,1234.50\r\nBonn,\"7.25\"",
        "town,total\rKöln,1234.50\rBonn,7.25\r",
        "town;total\nKöln;1.234,50\nBonn;7,25\n",
        "sep=;\ntown;total\nKöln;1234.50\nBonn;7.25\n",
        "town, total\nKöln, 1234.50\nBonn, 7.25\n",
        " town \t total\nKöln\t1\u{A0}234,50\n\nBonn\t7,25\n",
        "town|total\nKöln|1234.50\nBonn|7.25\n\n\n",
    ] {
        convert(text).runs_on_the_gpu().gives(CLEAN);
    }
}

#[test]
fn odd_cells_and_names_are_kept() {
    convert("pipe,width\nA,9\"\nB,11\nC,4\n").gives("pipe,width\nA,\"9\"\"\"\nB,11\nC,4\n");
    convert("word\nplain\nx;y\n").gives("word\nplain\nx;y\n");
    convert("a,a,\n1,2,3\n").gives("a,a_1,c3\n1,2,3\n");
    convert("x\n1\n\n2\n").runs_on_the_gpu().gives("x\n1\n\"\"\n2\n");
    for text in ["a,\"b\nc\"\n1,2\n", "", "a,b\n", "a,b\n$1,NA\n007,\"1,234.50\"\n"] {
        convert(text).gives(text);
    }
    convert("a;b\n1,5;x\n2,5;1,5\n3;y\n").gives("a,b\n1.5,x\n2.5,\"1,5\"\n3,y\n");
    convert("a;b\n1,5;x\n").with(|case| case.options.all_text = true).gives("a,b\n\"1,5\",x\n");
    let broken = format!(
        "n,t\n{}",
        (0..3000).map(|row| format!("{row},\"first\nsecond\"\n")).collect::<String>()
    );
    convert(&broken).runs_on_the_gpu().gives(&broken);
    convert("").json().gives("");
    convert("").select("a").fails("1.csv: it is empty");
}

#[test]
fn compression_and_encodings_come_off() {
    let marked = format!("\u{FEFF}{CLEAN}");
    for bytes in [
        [gzipped(&CLEAN.as_bytes()[..13]), gzipped(&CLEAN.as_bytes()[13..])].concat(),
        zstd::encode_all(CLEAN.as_bytes(), 1).unwrap(),
        zipped(&["__MACOSX/._sales.csv", "sales.csv"]),
        utf16(&marked, u16::to_le_bytes),
        gzipped(&utf16(&marked, u16::to_be_bytes)),
    ] {
        convert(bytes).gives(CLEAN);
    }
    let western = convert(b"town,total\nK\xF6ln,1234.50\nBonn,7.25\n");
    western.fails("1.csv: line 2, column 1 (\"town\"): \"K\u{FFFD}ln\" is not UTF-8; name the file's encoding, as in --encoding");
    western.clone().with(|case| case.options.encoding = Some("latin1".into())).gives(CLEAN);
    western
        .with(|case| case.options.encoding = Some("martian".into()))
        .fails("there is no encoding");
    convert(b"a,b\n\xC3,x\n\xB6,y\n").fails("1.csv: line 2, column 1");
    convert(utf16(CLEAN, u16::to_le_bytes)).fails("1.csv: this looks like UTF-16");
}

#[test]
fn padding_and_long_windows_are_read() {
    convert([gzipped(CLEAN.as_bytes()), vec![0; 100_000]].concat()).gives(CLEAN);
    let halves = [&CLEAN.as_bytes()[..13], &CLEAN.as_bytes()[13..]].map(gzipped);
    convert(halves.join(&[0; 5][..])).gives(CLEAN);
    convert([gzipped(CLEAN.as_bytes()), b"\0\0Ulm,1\n".into()].concat())
        .fails("1.csv: cannot read it as gzip");

    // As `zstd --long=31` writes a pipe, whose size it does not know.
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(31).unwrap();
    encoder.write_all(CLEAN.as_bytes()).unwrap();
    let frame = encoder.finish().unwrap();
    assert!(zstd::decode_all(&frame[..]).is_err());
    convert(frame).gives(CLEAN);
}

#[test]
fn a_byte_that_the_encoding_lacks_is_refused_where_it_is() {
    let rows = "a,b\n".repeat(70_000);
    let japanese = convert([b"k,name\n", rows.as_bytes(), b"b,\x83\x41\nc,x\xFFy\n"].concat())
        .with(|case| case.options.encoding = Some("shift_jis".into()));
    let case = japanese.filter("k > 'a'");
    case.fails(
        "1.csv: line 70003, column 2 (\"name\"): \"x\u{FFFD}y\" has a byte that Shift_JIS lacks",
    );
    case.with(|case| case.options.skip_bad = true).gives("k,name\nb,ア\n! left out 1 bad row\n");

    let marked = utf16("\u{FEFF}k\na\n", u16::to_le_bytes);
    for ending in [&[0x00, 0xD8, b'b', 0][..], b"b"] {
        convert([&marked, ending].concat()).fails("1.csv: line 3, column 1");
    }
}

#[test]
fn other_kinds_of_file_are_named() {
    convert(zipped(&["[Content_Types].xml", "xl/workbook.xml"]))
        .fails("1.csv: cannot read it as a workbook");
    convert(zipped(&["a.csv", "b.csv"])).fails("1.csv: this is a zip archive of 2 files");
    convert(b"\xD0\xCF\x11\xE0rest").fails("1.csv: cannot read it as a workbook");
    convert(&zipped(&["a.csv"])[..60])
        .fails("1.csv: this is a zip archive or a workbook that cannot be read");
    convert(&gzipped(CLEAN.as_bytes())[..30]).fails("1.csv: cannot read it as gzip");
    convert(b"PAR1\x15 and no more").fails("1.csv: cannot read it as Parquet");
}

#[test]
fn a_title_is_skipped_with_a_notice() {
    for (title, lines) in [
        ("Sales\n\n", "2 lines"),
        ("Sales,\n,\n", "2 lines"),
        ("# Sales, by town\n", "1 line"),
        ("# Sales; all towns\n", "1 line"),
        ("Sales\nFrom,2024,to,2025\n\n", "3 lines"),
    ] {
        let said = convert(format!("{title}{CLEAN}")).everywhere().unwrap();
        assert!(
            said.starts_with(&format!("{CLEAN}! 1.csv: skipped {lines} above the header")),
            "{said}"
        );
    }
    convert(format!("Sales\n{CLEAN}"))
        .with(|case| case.options.skip = Some(0))
        .fails("1.csv: line 2");
    convert("a,b\n1,2,3\n4,5,6\n")
        .fails("1.csv: line 2, column 3: the row has 3 cells, but the header has 2");
    convert("name,\nann,bob\ncid,dan\n").gives("name,c2\nann,bob\ncid,dan\n");
}

#[test]
fn bad_rows_stop_the_job_or_are_counted() {
    let ragged = convert("a,b\n1,2\n3\n4,5,6\n7,8\n");
    ragged.fails("1.csv: line 3, column 2 (\"b\"): the row has 1 cell, but the header has 2");
    ragged.clone().with(|case| case.query.limit = Some(1)).gives("a,b\n1,2\n");
    ragged
        .with(|case| case.options.skip_bad = true)
        .gives("a,b\n1,2\n7,8\n! left out 2 bad rows\n");
    convert("a,b\n1,\"open\n2,3\n").fails("1.csv: line 2, column 2 (\"b\"): a quote opens here");
    convert("a,b\n1,2\n,\n").runs_on_the_gpu().gives("a,b\n1,2\n! left out 1 empty row\n");
    convert("a,b\n1,2\n,\n\n")
        .with(|case| case.options.keep_blank = true)
        .runs_on_the_gpu()
        .gives("a,b\n1,2\n,\n");
    let error = convert("x,".repeat(1 << 21)).run(&crate::common::Setup::on(None)).unwrap_err();
    assert!(error.contains("more than 1048576 columns"), "{error}");
}

#[test]
fn an_escape_makes_text_of_special_bytes() {
    let escaped = |text: &str| convert(text).with(|case| case.options.escape = Some(b'\\'));
    escaped("a,b\n\"x\\\"y\",1\\,2\nC:\\dir,\\\\\n\\N,end\\\n")
        .runs_on_the_gpu()
        .gives("a,b\n\"x\"\"y\",\"1,2\"\nC:\\dir,\\\n\\N,\"end\n\"\n");
    escaped("a,b\n1,2\\").fails("1.csv: line 2, column 2");
}

#[test]
fn several_files_are_one_table() {
    let files = |texts: &[&str]| {
        convert("").with(|case| case.files = texts.iter().map(|&text| text.into()).collect())
    };
    files(&["k,x\na,1\n", "", "x;k\n2,5;b\n"]).gives("k,x\na,1\nb,2.5\n");
    files(&["k,x\na,1\n", "x;k\n2,5;b\n"])
        .json()
        .with(|case| case.pipes = false)
        .gives("{\"k\":\"a\",\"x\":1.0}\n{\"k\":\"b\",\"x\":2.5}\n");
    files(&["k\na\n", "k,x\nb,1\n"]).fails("2.csv: it has the column \"x\", which 1.csv lacks");
    files(&["k\na\n", "k,x\nb,1\n"]).select("k").gives("k\na\nb\n");
}

#[test]
fn a_guess_needs_evidence() {
    for text in ["ip,load\n192.168.100.200,1.250\n172.217.169.110,2.125\n", "tags\na|b\nc|d\ne|f\n"]
    {
        convert(text).gives(text);
    }
    convert("name\nSmith, John\nDoe, Jane\nLee, Al\n")
        .fails("1.csv: line 2, column 2: the row has 2 cells, but the table has one column");
    convert("id,name,note\nx,Al\ny,2\nz,3\n").fails("1.csv: line 2");
    convert("a\n1,5\n2,5\n").with(|case| case.options.decimal = Some(b',')).gives("a\n1.5\n2.5\n");
    convert("a,b\n\"1,50\",x\n").gives("a,b\n1.50,x\n! 1.csv: numbers are read with decimal commas, as in the column \"a\"; --decimal says otherwise\n");
    convert([&[0; 257][..], b"ustar"].concat()).fails("1.csv: this is a tar archive");
    convert(b"a,b\nK\xF6ln,2\n")
        .select("b")
        .filter("a = 'K\u{F6}ln'")
        .fails("1.csv: line 2, column 1 (\"a\"): \"K\u{FFFD}ln\" is not UTF-8");
}

#[test]
fn files_agree_on_their_decimal_mark() {
    let files = |texts: [&str; 2]| {
        convert("").with(|case| case.files = texts.map(|text| format!("k;v\n{text}").into()).into())
    };
    files(["a;1,5\n", "b;1.234\n"]).gives("k,v\na,1.5\nb,1234\n");
    files(["b;1.234\n", "a;1,5\n"]).gives("k,v\nb,1.234\na,\"1,5\"\n");
    files(["b;1.234\n", "a;1,5\n"])
        .json()
        .fails("1.csv: in the column \"v\", the point of \"1.234\"");
    convert("")
        .with(|case| case.files = vec![b"k\tv\nb\t1.234\n".into(), b"k\tv\na\t1,5\n".into()])
        .fails("2.csv: the column \"v\" has decimal commas");
}
