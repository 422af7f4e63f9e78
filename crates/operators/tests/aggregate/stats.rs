//! Profiles of columns.

use std::fmt::Write;

use formats::output::Format;

use crate::common::{Setup, ask, profile};

const HEADER: &str = "column,type,rows,missing,distinct,min,q1,median,q3,max,mean,std,common\n";

#[test]
fn each_type_has_its_figures() {
    let text = "n,x,zip,day,ok,town,none\n1,0.1,01069,2024-01-31,true,NA,\n2,0.10,80331,2024-01-01,FALSE,Bonn,\n\
                NA,0.4,NA,,true,Bonn,\n6,,01069,2024-03-01,true,,\n";
    profile(text).gives(&format!(
        "{HEADER}n,int64,4,1,3,1,1.5,2.0,4.0,6,3.0,2.6457513110645907,\n\
         x,float64,4,1,2,0.1,0.1,0.1,0.25,0.4,0.2,0.17320508075688773,\n\
         zip,text,4,1,2,01069,,,,80331,,,\"01069 (2), 80331 (1)\"\n\
         day,date,4,1,3,2024-01-01,2024-01-01,2024-01-31,2024-01-31,2024-03-01,,,\n\
         ok,bool,4,0,2,false,false,true,true,true,0.75,0.5,\n\
         town,text,4,1,2,Bonn,,,,NA,,,\"Bonn (2), NA (1)\"\n\
         none,text,4,4,0,,,,,,,,\n"
    ));
    profile("").gives(HEADER);
    profile("a\n").gives(&format!("{HEADER}a,text,0,0,0,,,,,,,,\n"));
}

#[test]
fn figures_are_numbers_unless_other_values_stand_beside_them() {
    let least = |select: &str| {
        let case = profile("x,t\n1.25,a\n")
            .to(Format::JsonLines)
            .with(|case| (case.query.select, case.style.round) = (Some(select.into()), Some(1)));
        let line = case.everywhere().unwrap();
        line.split("\"min\":").nth(1).unwrap().split(',').next().unwrap().to_owned()
    };
    assert_eq!((least("x"), least("x, t")), ("1.3".into(), "\"1.3\"".into()));
    assert!(profile("x,t\n1.25,a\n").to(Format::Arrow).file().starts_with(b"ARROW1"));
}

#[test]
fn it_reads_files_as_people_save_them() {
    let brief = |text: &str| profile(text).template("{column} {type} {max}");
    brief("Sales\n\nday;total\n25/04/2024;1.234,50 €\n03/05/2024;7,25 €\n").gives(
        "day date 2024-05-03\ntotal float64 1234.5\n! 1.csv: skipped 2 lines above the header, \"Sales\"; --skip N says how many to skip\n\
         ! ignored the sign € in the column \"total\"\n",
    );
    assert!(
        brief("day\n03/04/2024\n")
            .everywhere()
            .unwrap()
            .contains("text 03/04/2024\n! the dates in")
    );
    brief("day\n25/04/69\n").gives(
        "day date 1969-04-25\n! the column \"day\" has years of two digits: 69 to 99 are read as 19xx, and the rest as 20xx\n",
    );
    assert!(brief("5.1,3.5,setosa\n1,2,a\n").everywhere().unwrap().contains("is taken for data"));
    brief(&format!("x\n{}soon\n", "1\n".repeat(3000))).gives("x text soon\n");
    brief("x,y\n1,2\n3,4\n")
        .with(|case| {
            (case.query.select, case.query.filter) =
                (Some("*, x * y / 2 as area".into()), Some("x < 3".into()))
        })
        .with(|case| case.query.exclude = Some("y".into()))
        .gives("x int64 1\narea float64 1.0\n");
}

#[test]
fn a_bad_row_counts_in_no_column() {
    let case = profile(b"a,b\n1,x\n2,\xE4\n3\n4,y\n").template("{rows} {max}");
    case.fails("1.csv: line 3, column 2");
    case.with(|case| case.options.skip_bad = true).gives("2 4\n2 y\n! left out 2 bad rows\n");
}

#[test]
fn a_screen_gets_histograms_and_short_texts() {
    let text = "n,x,t\n1,-inf,a text that is far too long\n1,0,\u{1b}\n2,1e308,b\n4,-1e308,b\n";
    let table = profile(text).to(Format::Aligned).everywhere().unwrap();
    let last = |line: &str| line.rsplit('│').nth(1).map(|cell| cell.trim().to_owned());
    assert_eq!(
        Vec::from_iter(table.lines().filter_map(last)),
        ["histogram", "█▄ ▄", "█     ▄    ▄", "█▄▄"]
    );
    assert!(
        table.contains("a text that is … (1)")
            && table.contains(" 1.414 ")
            && !table.contains('\u{1b}'),
        "{table}"
    );
}

#[test]
fn its_figures_are_those_of_the_aggregates() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = String::from("a,b,c\n");
    for _ in 0..3000 {
        let wide = (random.f64() - 0.5) * 10f64.powi(random.i32(-30..30));
        writeln!(text, "{},{:.3},{wide:e}", random.i8(..), random.f64()).unwrap();
    }
    let rows = ["a", "b", "c"].map(|x| {
        let aggregates = format!(
            "count(distinct {x}), min({x}), quantile({x}, 0.25), median({x}), quantile({x}, 0.75), max({x}), mean({x}), std({x})"
        );
        ask(&text, "", &aggregates).run(&Setup::on(None)).unwrap().0.lines().last().unwrap().to_owned() + "\n"
    });
    profile(&text)
        .template("{distinct},{min},{q1},{median},{q3},{max},{mean},{std}")
        .gives(&rows.concat());
}

#[test]
fn rows_that_a_filter_hides_still_decide_the_types() {
    let only = |condition: &str| {
        profile("n,day,code\n1,03/04/2024,NA\n2.5,25/04/2024,DE\n")
            .template("{type} {missing} {max}")
            .with(|case| case.query.filter = Some(condition.into()))
    };
    only("n = 1").gives("float64 0 1.0\ndate 0 2024-04-03\ntext 0 NA\n");
    only("n = 0").gives("float64 0 \ndate 0 \ntext 0 \n");
    only("n = 0").with(|case| case.query.select = Some("n + 1".into())).gives("float64 0 \n");
}

#[test]
fn decimals_that_share_a_double_are_told_apart() {
    let case = profile("x\n1234567890123456.79\n1234567890123456.78\n1234567890123456.79\n")
        .template("{distinct} {min} {max}");
    let notice = "! some figures of numbers with 16 digits or more are those of their nearest doubles; \
                  `warpmill agg` is exact\n";
    case.gives(&format!("2 1234567890123456.8 1234567890123456.8\n{notice}"));
    case.with(|case| case.style.round = Some(2))
        .gives(&format!("2 1234567890123456.78 1234567890123456.79\n{notice}"));
}

#[test]
fn a_typed_file_keeps_every_digit_of_an_integer() {
    let greatest = |text: &str| {
        let file = profile(text).to(Format::Arrow).file();
        ask(file, "max", "count(*) as n").to(Format::JsonLines).run(&Setup::on(None)).unwrap().0
    };
    let rows =
        |cells: [&str; 2]| cells.map(|cell| format!("{{\"max\":{cell},\"n\":1}}\n")).concat();
    assert_eq!(greatest("a,b\n0.5,9007199254740993\n"), rows(["\"0.5\"", "\"9007199254740993\""]));
    assert_eq!(greatest("a,b\n5,9007199254740993\n"), rows(["5", "9007199254740993"]));
    assert_eq!(greatest("a,b\n0.5,7\n"), rows(["0.5", "7.0"]));
}

#[test]
fn a_column_of_many_texts_is_profiled_in_pieces() {
    let rows = String::from_iter((1..=10_001).map(|at| format!("{at},t{at}\n")));
    let case = profile(format!("n,t\n{rows}NA,\n"))
        .template("{rows} {missing} {distinct} {min} {median} {max} {mean}");
    assert_eq!(
        case.run(&Setup::on(None)).unwrap().0,
        "10002 1 10001 1 5001.0 10001 5001.0\n10002 1 10001 t1  t9999 \n"
    );
}

#[test]
fn cells_of_every_length_are_counted_in_their_own_column_on_the_gpu() {
    let mut text = String::from("a,b\n");
    for length in (1..40).chain(1..30) {
        writeln!(text, "{},{}", "x".repeat(length), "x".repeat(length / 2)).unwrap();
    }
    let case = profile(text).template("{missing} {distinct} {max} {common}");
    case.gives(&format!(
        "0 39 {} x (2), xx (2), xxx (2)\n2 19 {} x (4), xx (4), xxx (4)\n",
        "x".repeat(39),
        "x".repeat(19)
    ));
    case.runs_on_the_gpu();
}

#[test]
fn many_different_values_are_ranked_across_their_ranges() {
    // Each of 0 to 70,000 comes once, and every hundredth once more in another spelling.
    let mut values = Vec::from_iter((0..=70_000).map(|value| format!("{value}.5")));
    values.extend((0..=70_000).step_by(100).map(|value| format!("{value}.50")));
    fastrand::Rng::with_seed(1).shuffle(&mut values);
    let case = profile(format!("x\n{}\n", values.join("\n")));
    let (found, _) = case.run(&Setup { threads: 4, ..Setup::on(None) }).unwrap();
    let figures = "x,float64,70702,0,70001,0.5,17500.5,35000.5,52500.5,70000.5,35000.5,";
    assert!(found.starts_with(&format!("{HEADER}{figures}")), "{found}");
}
