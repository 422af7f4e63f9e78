//! Distinct counts.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crate::common::{Setup, ask};

fn count(cells: &str) -> crate::common::Case {
    let rows = String::from_iter(cells.split(' ').map(|cell| format!("a;{cell}\n")));
    ask(format!("k;x\n{rows}"), "", "count(distinct x) as n")
}

#[test]
fn a_column_counts_as_what_it_holds() {
    count("1 1.0 1.00 2 NA  1e0").runs_on_the_gpu().gives("n\n2\n");
    count("07 7 NA").gives("n\n2\n");
    count("NA DE de DE ").gives("n\n3\n");
    count("1 1.0 one NA").gives("n\n4\n");
    count("true TRUE false N/A").gives("n\n2\n");
    count("2024-01-01 2024-01-01T00:00:00 2024-01-02 NA").gives("n\n2\n");
    count("1,5 1,50 1.000,0 1000").gives("n\n2\n");
    count("9007199254740992 9007199254740993").gives("n\n2\n");
    count("$1 $1.00").gives("n\n1\n! ignored the sign $ in the column \"x\"\n");
    count("NA NA").gives("n\n0\n");
    count("1 1.0 NA").with(|case| case.options.all_text = true).gives("n\n3\n");
    ask("x\n", "", "count(distinct x)").gives("count(distinct x)\n0\n");
}

#[test]
fn it_takes_expressions_and_stands_beside_other_aggregates() {
    let text = "k,day,who,x\nb,2024-01-05,Ann,1\nb,2024-02-05,ann,1e1\na,2024-01-09,Bo,2\nb,2024-02-06,,3\n";
    let aggregates = "COUNT(DISTINCT month(day)) as months, count(distinct who) / count(*) as share, \
                      count(distinct lower(who)) as names, median(x) as m, sum(x) as s, max(who) as last";
    ask(text, "k", aggregates)
        .with(|case| case.style.round = Some(1))
        .gives("k,months,share,names,m,s,last\na,1,1.0,1,2.0,2.0,Bo\nb,2,0.7,1,3.0,14.0,ann\n");
    ask(text, "day", "year(day) as y, count(distinct k) as n")
        .with(|case| case.query.limit = Some(1))
        .gives("day,y,n\n2024-01-05,2024,1\n");
    ask("distinct,end\n1,2\n1,3\n", "", "count(distinct) as a, count(distinct end) as b")
        .gives("a,b\n2,2\n");
    ask(text, "", "sum(distinct x)").fails("cannot read the expression");
    ask(b"x\n\xE4\n", "", "count(distinct x)")
        .fails("1.csv: line 2, column 1 (\"x\"): \"\u{FFFD}\" is not UTF-8");
}

#[test]
fn each_group_counts_the_members_of_its_sets() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = String::from("k,x,y\n");
    let mut groups = BTreeMap::<_, (BTreeSet<_>, BTreeSet<_>, Vec<_>)>::new();
    for _ in 0..1500 {
        let key = "key".repeat(random.usize(1..12));
        let x = random.u8(..200);
        let y = "y".repeat(random.usize(1..40));
        writeln!(text, "{key},{x}{},{y}", if random.bool() { ".0" } else { "" }).unwrap();
        let (xs, ys, all) = groups.entry(key).or_default();
        all.push(x);
        xs.insert(x);
        ys.insert(y);
    }
    let mut expected = String::from("k,a,b,least\n");
    for (key, (xs, ys, all)) in groups {
        writeln!(expected, "{key},{},{},{}.0", xs.len(), ys.len(), all.iter().min().unwrap())
            .unwrap();
    }
    ask(text, "k", "count(distinct x) as a, count(distinct y) as b, quantile(x, 0) as least")
        .gives(&expected);
}

#[test]
fn several_counts_hold_the_sum_of_their_groups_and_not_the_product() {
    let mut text = String::from("k,a,b,c\n");
    for row in 0..8000 {
        writeln!(text, "x,{},{},{}", row % 20, row / 20 % 20, row / 400).unwrap();
    }
    let aggregates = "count(distinct a) as a, count(distinct b) as b, count(distinct c) as c";
    let case = ask(&text, "k", aggregates);
    case.gives("k,a,b,c\nx,20,20,20\n");
    let three = case.state_of(0).len();
    let one = ask(&text, "k", "count(distinct a)").state_of(0).len();
    assert!(three < 4 * one, "{three} bytes against {one}");
    let (_, report) = case.run(&Setup::on(emulator::devices().pop())).unwrap();
    assert_eq!(report.cpu_only, Some("more than one count(distinct)"));
}

#[test]
fn a_bad_row_is_in_no_count() {
    let text = b"k,a,b,v\nx,1,p,1\nx,2,\xFF,1\nx,\xFF,q,1\nx,3,r,oops\ny,4,\xFF,1\nx,1,s,1\n";
    let case = ask(text, "k", "count(distinct a) as a, count(distinct b) as b, sum(v) as v");
    let answer = case.with(|case| case.options.skip_bad = true).everywhere().unwrap();
    assert!(answer.starts_with("k,a,b,v\nx,1,2,2\n! left out 4 "), "{answer}");
}

#[test]
fn states_merge_every_count() {
    let long = "a value that lies in the arena";
    let case = ask("", "k", "count(distinct a) as a, count(distinct b) as b").with(|case| {
        case.files = vec![
            format!("k,a,b\nx,1,{long}\nx,2,p\ny,1,\n").into(),
            format!("k,a,b\nx,1.0,{long}\nx,3,q\nz,,p\n").into(),
        ];
    });
    assert_eq!(case.through_states(), "k,a,b\nx,3,3\ny,1,0\nz,0,1\n");
}

#[test]
fn rows_that_a_filter_hides_still_decide_the_type() {
    let counts = |text: &str| ask(text, "", "count(distinct x) as d").filter("n = 1");
    counts("x,n\nNA,1\nDE,2\n").gives("d\n1\n");
    counts("x,n\n1.1,1\n1.10,1\nbeta,2\n").gives("d\n2\n");
    counts("x,n\n1.1,1\n1.10,1\n7,2\n").gives("d\n1\n");
    counts("x,n\nNA,1\n01069,2\n").gives("d\n0\n");
    // Past the first rows, only a file can be surveyed.
    for (early, late, in_file, in_pipe) in
        [("5", "beta", 3, 1), ("05", "beta", 3, 2), ("05", "6", 2, 2)]
    {
        let hidden = format!("{early},2\n").repeat(3000);
        let case = counts(&format!("x,n\nNA,1\n1.1,1\n1.10,1\n{hidden}{late},2\n"));
        for (piped, count) in [(false, in_file), (true, in_pipe)] {
            let found = case.run(&Setup { piped, ..Setup::on(None) }).unwrap().0;
            assert_eq!(found, format!("d\n{count}\n"), "{early} {late} {piped}");
        }
    }
}

#[test]
fn decimals_that_share_a_double_are_told_apart() {
    count("1234567890123456.78 1234567890123456.79 1234567890123456.8").gives("n\n3\n");
    count("-0.10000000000000001 -0.1 -.100000000000000010").gives("n\n2\n");
    count("1 1.00000000000000000 1e0").gives("n\n1\n");
    count("0.30000000000000004 3.0000000000000004e-1").gives("n\n1\n");
    count("36028797018963968 36028797018963968.0 3.6028797018963968e16").gives("n\n1\n");
    count(".001000000000000001 999999999.999999999 1000000000.00000001 1e9").gives("n\n4\n");
}
