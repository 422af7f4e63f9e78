//! What stands above, beside and under a table. In the tables here ` / ` separates lines.

use crate::common::{Case, Setup, compressed, convert, explode};

fn lines(text: &str) -> String {
    text.split(" / ").map(|line| format!("{line}\n")).collect()
}

fn table(text: &str) -> Case {
    convert(lines(text))
}

impl Case {
    /// Checks the rows, and that there is a notice with each of these words and no other.
    #[track_caller]
    fn reads(&self, rows: &str, notices: &[&str]) {
        let found = self.everywhere().unwrap();
        let (found_notices, found_rows): (Vec<_>, Vec<_>) =
            found.lines().partition(|line| line.starts_with("! "));
        assert_eq!(found_rows.join(" / "), rows, "{found_notices:?}");
        let has_words = |(found, words): (&&str, &&str)| found.contains(words);
        assert!(
            found_notices.len() == notices.len()
                && found_notices.iter().zip(notices).all(has_words),
            "{rows}: {found_notices:?}"
        );
    }

    /// Checks that it is refused with all of these words.
    #[track_caller]
    fn is_refused(&self, words: &[&str]) {
        let error = self.everywhere().unwrap_err();
        assert!(words.iter().all(|words| error.contains(words)), "{error}");
    }

    fn footer(self, rows: usize) -> Self {
        self.with(|case| case.options.footer = Some(rows))
    }

    fn padded(self) -> Self {
        self.with(|case| case.options.pad = true)
    }
}

/// Checks that a table is read as it stands, with no notice.
#[track_caller]
fn is_kept(text: &str) {
    table(text).reads(text, &[]);
}

const SHOPS: &str = "shop,paid / a,10 / b,20";

#[test]
fn a_row_of_sums_is_left_out() {
    for last in
        ["Total,30", "GRAND TOTAL:,30.00", "Summe,30", "Итого,30", "All,30", "Total paid,30"]
    {
        table(&format!("{SHOPS} / {last}")).reads(SHOPS, &["left out 1 row of totals"]);
    }
    table(&format!("{SHOPS} / , / Total,30 / Average,15 /  / Source: till"))
        .reads(SHOPS, &["left out 3 rows of totals and notes"]);
    table("paid;shop / 1.000,50;a / 0,25;b / 1.000,75;Gesamt")
        .reads("paid,shop / 1000.50,a / 0.25,b", &["totals"]);
    table("year,shop,paid / 2024,a,0.333 / 2024,b,0.333 / 2024,Total,0.67")
        .reads("year,shop,paid / 2024,a,0.333 / 2024,b,0.333", &["totals"]);
    table("shop,paid,late / a,10,50% / b,30,10% / Total,40,20%")
        .reads("shop,paid,late / a,10,50% / b,30,10%", &["totals"]);
    table("shop,paid / a,100 / b,200 / c,50 / ,350")
        .reads("shop,paid / a,100 / b,200 / c,50", &["totals"]);
}

#[test]
fn a_total_that_is_no_sum_is_refused() {
    let case = table(&format!("{SHOPS} / Total,31"));
    case.is_refused(&["1.csv: line 4: ", "not the sums", "--footer 1 leaves", "--footer 0 reads"]);
    case.clone().footer(0).reads("shop,paid / a,10 / b,20 / Total,31", &[]);
    case.footer(1).reads(SHOPS, &[]);
    table(&format!("{SHOPS} / Total,31 / Source: till"))
        .is_refused(&["--footer 2 leaves", "--footer 1 reads"]);
}

#[test]
fn rows_that_only_resemble_a_total_are_data() {
    is_kept("kind,n / Total,10 / Partial,10 / Total,20");
    is_kept("film,year / Alien,1979 / Brazil,1985 / Total Recall,1990");
    is_kept("brand,land / Shell,NL / Total,FR");
    is_kept("k,x / a,1 / b,1 / c,1 / ,3");
    is_kept("k,x / a,5 / All,5");
    is_kept("id,word,n / 1,go,5 / 2,sum,7");
    is_kept("firm,n / Shell,38 / Total,21 / BP,20");
}

#[test]
fn a_total_is_found_above_whatever_follows_it() {
    table(&format!("{SHOPS} / Total,30 / Prepared by Ann, / , / Confidential,"))
        .reads(SHOPS, &["3 rows"]);
    table(&format!("{SHOPS} / Total,30 / c,5")).is_refused(&["other rows follow it", "--footer 2"]);
    table("shop,n,mean / a,10,2.5 / b,20,3.5 / All,30,3.17").is_refused(&["only some"]);
    let (rows, _) = long_table();
    let file = format!("{rows}Source: till\n{}", ",\r\n".repeat(40_000));
    for bytes in [compressed(&file), file.into()] {
        convert(bytes).select("paid").filter("paid > 3499").reads("paid / 3500", &["notes"]);
    }
}

#[test]
fn later_files_follow_the_first() {
    let files = |texts: [&str; 2]| {
        convert("").with(|case| case.files = texts.map(|text| lines(text).into()).into())
    };
    files(["Oslo,12 / Bodo,9", "Alta,2000 / Ulm,9"])
        .reads("c1,c2 / Oslo,12 / Bodo,9 / Alta,2000 / Ulm,9", &["for data"]);
    files(["a,2023,2024 / b,1.5,2.5", "a,2023,2024 / c,2000,1950"])
        .reads("a,2023,2024 / b,1.5,2.5 / c,2000,1950", &[]);
    files(["town,n / Ulm,9", "Oslo,12 / Bodo,9"])
        .select("n")
        .padded()
        .is_refused(&["first row is data"]);
}

/// A table that is longer than the sample, with line ends in its cells.
fn long_table() -> (String, u64) {
    let row =
        |number: u64| format!("\"a rather long name, {number}\nof {}\",{number}\n", "x".repeat(80));
    (format!("shop,paid\n{}", String::from_iter((1..=3500).map(row))), 3500 * 3501 / 2)
}

#[test]
fn the_footer_of_a_long_table_is_found_as_that_of_a_short_one() {
    let (rows, sum) = long_table();
    let last =
        |footer: &str| convert(format!("{rows}{footer}")).select("paid").filter("paid > 3499");
    let only_files = |case: Case| case.with(|case| case.pipes = false);
    last("\nSource: till\n\"and, more\"").reads("paid / 3500", &["left out 2 rows of notes"]);
    last("x,7777\n\"y\ny\",8888\n\n").footer(2).reads("paid / 3500", &[]);
    only_files(last(&format!("Total,{sum}\n"))).reads("paid / 3500", &["totals"]);
    only_files(last("Total,5000\n")).is_refused(&["1.csv: line 7002: ", "not the sums"]);
    last("Total Recall,5000\n").reads("paid / 3500 / 5000", &[]);

    let compressed = zstd::encode_all(format!("{rows}Total,{sum}").as_bytes(), 1).unwrap();
    let case = last("").with(|case| case.files = vec![compressed]);
    only_files(case.clone()).reads("paid / 3500", &["totals"]);
    let piped = Setup { piped: true, ..Setup::on(None) };
    let error = case.run(&piped).unwrap_err();
    assert!(error.starts_with("1.csv: line 7002: ") && error.contains("--footer 1"), "{error}");

    let earlier = rows.replacen("\"a rather long name, 3000\n", "Total,1\n\"", 1);
    only_files(convert(format!("{earlier}Total,9000\n")).select("paid").filter("paid > 3500"))
        .reads("paid / 9000", &[]);
}

#[test]
fn a_footer_stays_off_the_gpu_that_decodes_the_file() {
    let (rows, _) = long_table();
    let file = compressed(&format!("{rows}Source: till\n"));
    let case = convert(file).select("paid").filter("paid > 3499");
    case.reads("paid / 3500", &["notes"]);
    for device in emulator::devices() {
        let (_, report) = case.run(&Setup::on(Some(device))).unwrap();
        assert!(report.resident_bytes > 10_000, "{report:?}");
    }
}

#[test]
fn a_given_footer_counts_rows() {
    table("a,b / 1,2 / 3,4 /  / 5,6").footer(2).reads("a,b / 1,2", &[]);
    table("a,b / 1,2").footer(7).reads("a,b", &[]);
    table("a / 1 / 2 /  / end").footer(1).reads("a / 1 / 2", &[]);
}

#[test]
fn notes_under_a_table_are_left_out() {
    for notes in [
        "Source: survey",
        "Source: survey,",
        "Quelle: Umfrage, 2024",
        "(2 rows)",
        "Figures are rounded,",
        " / Compiled by hand / in May",
    ] {
        table(&format!("a,b / 1,2 / 3,4 / {notes}")).reads("a,b / 1,2 / 3,4", &["of notes"]);
    }
    table("```csv / a,b / 1,2 / ```").reads("a,b / 1,2", &["skipped 1 line", "of notes"]);
    is_kept("film,n / Alien,1 / Star Wars: A New Hope,");
    is_kept("film,n / Alien,1 / Copyright Criminals,");
    is_kept("id,text / 1,a / not known,");
    table("n / 5 / 6 / (2 rows)").reads("n / 5 / 6", &["of notes"]);
    is_kept("line / Note: a / Note: b");
    // A file that was cut short has no notes.
    for last in ["New York", "3"] {
        table(&format!("town,n / Bonn,1 / {last}")).is_refused(&["line 3", "--pad"]);
    }
}

#[test]
fn a_first_row_that_fits_its_columns_is_data() {
    for text in [
        "Oslo,North,12 / Bergen,West,7 / Bodo,North,9",
        "1,2 / 3,4 / 5,6",
        "1,2,3 / 4,5,6",
        "Ann,1990,1995 / Bo,1985,2001",
        "2026-03-02,Bonn / 2026-03-03,Ulm",
        "10.0.0.1,GET / 10.0.0.2,PUT",
        "Oslo,NA,1.5 / Bergen,3,2.5",
        "Oslo,North / Bodo,North / Alta,North",
        "5.1,3.5,setosa",
        "a,NA / b,2",
    ] {
        let width = text.split(" / ").next().unwrap().split(',').count();
        let names = ["c1", "c2", "c3"][..width].join(",");
        table(text).reads(&format!("{names} / {text}"), &["is taken for data"]);
        table(text).with(|case| case.options.header = Some(true)).reads(text, &[]);
    }
    table("Sales /  / Oslo,12 / Bodo,9")
        .reads("c1,c2 / Oslo,12 / Bodo,9", &["skipped", "for data"]);
}

#[test]
fn years_dates_and_counters_above_other_values_are_names() {
    is_kept("land,2023,2024 / Peru,17.5,18.1");
    is_kept("land,2024,2023 / Peru,1500,2700");
    is_kept("land,2023 / Peru,33000000");
    is_kept("0,1,2 / 0.5,0.7,0.1");
    is_kept("0,1 / a,b");
    is_kept("land,2024-01-31,2024-02-29 / Peru,1,2");
    is_kept("town,18-24,25-34 / Bonn,7,9");
    for likely in [
        "0,1,2 / 5,7,1",
        "name,1,2,3 / Ann,4,5,3",
        "1,Ann,DNF / 2,Bo,4",
        "name,type / name,a / name,b",
    ] {
        table(likely).reads(likely, &["is taken for names"]);
    }
    for open in ["Rent,1900 / Food,420 / Bus,60", "land,2023,2024 / a,1900,2100"] {
        table(open).is_refused(&["could be names or data"]);
    }
    is_kept("name,town / Ann,Ulm");
    table(",0,1 / 0,5,3 / 1,2,2").reads("c1,0,1 / 0,5,3 / 1,2,2", &[]);
    let spectrum = "sample,400,450,500 / A,0.12,0.31,0.27";
    table(spectrum).reads(spectrum, &["is taken for names"]);
    table("Growth,, / land,2023,2024 / Peru,17.5,18.1")
        .reads("land,2023,2024 / Peru,17.5,18.1", &["skipped 1 line"]);
}

#[test]
fn the_command_settles_what_the_file_leaves_open() {
    let open = "Oslo,1900 / Bergen,750 / Bodo,12000";
    table(open).is_refused(&["line 1", "could be names or data", "--header", "-n"]);
    table(open).select("c1").reads("c1 / Oslo / Bergen / Bodo", &[]);
    table(open).select("Oslo").reads("Oslo / Bergen / Bodo", &[]);
    table(open).template("{c2}").reads("1900 / 750 / 12000", &[]);
    table(open).filter("\"1900\" < 800").reads("Oslo,1900 / Bergen,750", &[]);
    table(open).filter("c1 = 'Oslo' and c2 = 1900").reads("c1,c2 / Oslo,1900", &[]);
    table("Ann,Ulm / Bo,Kiel").select("c2").reads("c2 / Ulm / Kiel", &[]);
    table("name,town / Ann,Ulm").select("town as c1").reads("c1 / Ulm", &[]);
    table(",town / Ann,Ulm").select("c1").reads("c1 / Ann", &[]);
    table("name,n / Ann,1").select("c2").is_refused(&["no column \"c2\"", "-n"]);
}

#[test]
fn a_title_is_told_from_a_header() {
    is_kept("# of seats,room / four,A / six,B");
    let staff = "name,town / Ann,Ulm";
    table(&format!("# Staff, by town / {staff}")).reads(staff, &["skipped 1 line"]);
    table(&format!("# a,b / # c,d / {staff}")).reads(staff, &["skipped 2 lines"]);
    for trips in ["name,town,cost / Ann,none, / Bo,Ulm,4", "name,town,team / Ann,Ulm,red"] {
        table(&format!("Trips,, / May,, / {trips}")).reads(trips, &["skipped 2 lines"]);
    }
    table("Station,Oslo /  / day,rain / 1,0.5").reads("day,rain / 1,0.5", &["skipped 2 lines"]);
    table("# sensor 1 / x y / 1 2 / 3 4").reads("x,y / 1,2 / 3,4", &["skipped 1 line"]);
    let quarters = "a,b,c,d,e,f / 1,2,3,4,5,6";
    table(&format!("Sales,,Costs,,Tax, / {quarters}")).reads(quarters, &["skipped 1 line"]);
}

#[test]
fn a_row_of_units_is_left_out() {
    let rows = "1,0.5,12 / 2,0,9";
    for units in [",mm,km/h", "-,[l/m²],(Bft)", ",-,$", ",buckets,gusts", "d,%,°C"] {
        let text = format!("day,rain,wind / {units} / {rows}");
        table(&text).reads(&format!("day,rain,wind / {rows}"), &["row of units"]);
        let kept = table(&text).with(|case| case.options.skip = Some(0));
        kept.reads(&text, &[]);
    }
    is_kept("name,size / Ann,m / Bo,4 / Cy,5");
    is_kept("name,a,b / Ann,absent,ill / Bo,4,5");
    is_kept("day,rain / ,<1 / 2,4");
    is_kept("grade,n / K, / 1,20 / 2,30");
    is_kept("name,a,b / ,absent,absent / Bo,3,4");
}

#[test]
fn a_delimiter_that_ends_every_row_adds_no_column() {
    for text in [
        "item,qty / pen,2, / ink,3,",
        "item,qty, / pen,2, / ink,3,",
        "item,qty,,, / pen,2,,, / ink,3,,,",
        "item,qty, / pen,2 / ink,3",
        "\"item\",\"qty\" / \"pen\",\"2\",\"\" / \"ink\",\"3\",\"\"",
        "item|qty| / pen|2| / ink|3",
    ] {
        table(text).runs_on_the_gpu().reads("item,qty / pen,2 / ink,3", &[]);
    }
    table("pen|2| / ink|3|").reads("c1,c2 / pen,2 / ink,3", &["for data"]);
    table("item,qty, / pen,2, / ink,3,").select("c3, qty").reads("c3,qty / ,2 / ,3", &[]);
    table("item,qty, / pen,2,")
        .with(|case| case.query.exclude = Some("c3".into()))
        .reads("item,qty / pen,2", &[]);
    table("item,qty, / pen,2, / ink,3,red").reads("item,qty,c3 / pen,2, / ink,3,red", &[]);
    table("item,qty / pen,2, / ink,3, / nib,red,4").is_refused(&["line 4", "has 3 cells"]);
    table("item,qty / pen,2 / ink,3 / nib,4,").is_refused(&["line 4", "has 3 cells"]);
}

#[test]
fn a_late_value_in_an_unnamed_column_is_not_lost() {
    let text = format!("item,qty,\n{}ink,3,red\n", "pen,2,\n".repeat(2500));
    let case = convert(text).filter("qty = 3");
    case.clone().with(|case| case.pipes = false).reads("item,qty,c3 / ink,3,red", &[]);
    case.clone().select("item").reads("item / ink", &[]);
    let piped = Setup { piped: true, ..Setup::on(None) };
    let error = case.run(&piped).unwrap_err();
    assert!(error.contains("line 2502") && error.contains("--types \"c3:text\""), "{error}");
}

#[test]
fn rows_that_r_has_named_keep_their_names() {
    for text in ["\"x\",\"y\" / \"1\",5,6 / \"2\",7,8", "\"x\" \"y\" / \"1\" 5 6 / \"2\" 7 8"] {
        table(text).runs_on_the_gpu().reads("c1,x,y / 1,5,6 / 2,7,8", &["a name of its own"]);
    }
    table("\"x\",\"y\" / \"1\",5, / \"2\",7,")
        .reads("c1,x,y / 1,5, / 2,7,", &["a name of its own"]);
    for text in ["x,y / 1,5,6 / 2,7,8", "x,y / \"a\",5,6 / \"a\",7,8"] {
        table(text).is_refused(&["line 2", "has 3 cells"]);
    }
}

#[test]
fn spaces_delimit_numbers() {
    for text in ["x y / 1 2 / 3 4", "x    y / 1    2 / 3   4", "  x  y  /   1  2 /   3  4 "] {
        table(text).runs_on_the_gpu().reads("x,y / 1,2 / 3,4", &[]);
    }
    table("town n / \"New York\"  2 / Ulm 4").reads("town,n / New York,2 / Ulm,4", &["at spaces"]);
    is_kept("full name / Ann Lee / Bo Chan");
    is_kept("Total amount / 1 234 / 5 678");
    is_kept("phone number / 0171 123456 / 0172 654321");
    is_kept("product name / iPhone 15 / Pixel 8");
    table("town n / Ulm 4").select("n").reads("n / 4", &[]);
    is_kept("version one / oid two / size 12");
    is_kept("the first day / 31 Jan 2024 / 29 Feb 2024");
    table("street no / Main 12").select("street no").reads("street no / Main 12", &[]);
    let spaced = |text| table(text).with(|case| case.options.delimiter = Some(b' '));
    spaced("a b c / 1  3").reads("a,b,c / 1,,3", &[]);
    spaced("a   b / x   y").reads("a,b / x,y", &[]);
}

#[test]
fn a_backslash_escapes_quotes_where_the_file_shows_it() {
    table(r#"id,name / 1,"the \"Old\" mill""#)
        .runs_on_the_gpu()
        .reads(r#"id,name / 1,"the ""Old"" mill""#, &[]);
    table(r#"size,n / "12\"",1 / "a\",b",2"#).reads(r#"size,n / "12""",1 / "a"",b",2"#, &[]);
    table(r#"path,n / "C:\data\",1 / "D:\",2"#).reads(r"path,n / C:\data\,1 / D:\,2", &[]);
    let late = format!(
        "id,name\n{}{}\n",
        format!("1,{}\n", "x".repeat(200)).repeat(1500),
        r#"2,"a \"b\" c""#
    );
    convert(late).select("id").is_refused(&["line 1502", "--escape '\\'"]);
}

#[test]
fn a_stray_quote_never_shifts_or_changes_cells() {
    let shifted = table(r#"id,price,name,note / 1,"5,"Desk, oak",ok"#);
    for columns in ["*", "id", "note"] {
        shifted.clone().select(columns).is_refused(&["line 2, column 2", "hid a delimiter"]);
    }
    shifted.with(|case| case.options.skip_bad = true).reads("id,price,name,note", &["1 bad row"]);
    table(r#"a,b,c / 1,"5," x,ok"#).is_refused(&["line 2", "hid a delimiter"]);
    // Its mark makes up for the cell that the row lacks.
    table(r#"a,b,c / 1,"x"y"#).is_refused(&["line 2", "has 2 cells"]);
    table(r#"a,b / "12 inch,1 / b,2 / "c",3"#).is_refused(&["line 2", "line end", "--no-quote"]);
    table(r#""a,"b,c / 1,2"#).is_refused(&["line 1", "hid a delimiter"]);

    table(r#"who,n / "Slim" Jones,1"#).reads(r#"who,n / """Slim"" Jones",1"#, &[]);
    table(r#"who,n / ""x,1 / "a "b" c",2"#).reads(r#"who,n / """""x",1 / """a ""b"" c""",2"#, &[]);
    table(r#"who,n / "Lee, Ann"  ,1"#).runs_on_the_gpu().reads(r#"who,n / "Lee, Ann  ",1"#, &[]);
}

#[test]
fn short_rows_are_padded_on_request() {
    let short = table("a,b,c / 1,2 / 3 /    / 4,5,6 / \"7\"");
    short.is_refused(&["line 2", "--pad"]);
    short.clone().padded().reads("a,b,c / 1,2, / 3,, / 4,5,6 / 7,,", &[]);
    short.padded().filter("c is null and a > 1").select("a, b").reads("a,b / 3, / 7,", &[]);
    table("a,b,c / 1,2 / 3").padded().runs_on_the_gpu();
    table("a,b / 1 / 2,3,4").padded().is_refused(&["line 3", "has 3 cells"]);
    table("1,2 / 3,4,5").padded().reads("c1,c2,c3 / 1,2, / 3,4,5", &["for data"]);
    explode(lines("l,k / \"[1,2]\" / [3],x"), "l").padded().reads("l,k / 1, / 2, / 3,x", &[]);

    let files = convert("").with(|case| case.files = vec![b"k,x\na,1\n".into(), b"k\nb\n".into()]);
    files.is_refused(&["2.csv: line 1: there is no column \"x\"", "--pad"]);
    files.padded().reads("k,x / a,1 / b,", &[]);
}

#[test]
fn fuzz_layouts() {
    emulator::fuzz(150, |random, round| {
        let rows = Vec::from_iter((0..random.usize(3..40)).map(|_| {
            (random.choice(["Ulm", "New York", "say \"hi\"", "a,b;c"]).unwrap(), random.u32(3..900))
        }));
        let delimiter = random.choice([",", ";", "\t", "|"]).unwrap();
        let escaped_quote = random.choice(["\"\"", "\\\""]).unwrap();
        let ending = format!(
            "{}{}",
            delimiter.repeat(random.usize(..2)),
            random.choice(["\n", "\r\n"]).unwrap()
        );
        let line = |town: &str, paid: &str| {
            format!("\"{}\"{delimiter}{paid}{ending}", town.replace('"', escaped_quote))
        };
        let has_header = random.u8(..4) > 0;
        let mut text = String::new();
        if random.bool() {
            text += "Sales by town\n\n";
        }
        if has_header {
            text += &line("town", "paid");
        }
        if has_header && random.bool() {
            text += &line("", "EUR");
        }
        text.extend(rows.iter().map(|(town, paid)| line(town, &paid.to_string())));
        if random.bool() {
            text += &line("Total", &rows.iter().map(|(_, paid)| paid).sum::<u32>().to_string());
        }
        if random.bool() {
            text += "Source: till\n";
        }

        let mut clean = csv::Writer::from_writer(Vec::new());
        clean.write_record(if has_header { ["town", "paid"] } else { ["c1", "c2"] }).unwrap();
        for (town, paid) in &rows {
            clean.write_record([town, &*paid.to_string()]).unwrap();
        }
        let clean = String::from_utf8(clean.into_inner().unwrap()).unwrap();
        let found = convert(&text).somewhere(round).unwrap_or_else(|error| error);
        assert_eq!(found.split("! ").next(), Some(&*clean), "{text}");
    });
}
