//! Totals of columns of doubles, which have a home of their own on the CPU.

use crate::common::{Case, ask};

/// A cell that has too many digits to be a decimal, and is nearest to this double.
fn double(value: f64) -> String {
    format!("{value:.24e}").replace('e', "1e")
}

/// A table whose first rows are doubles near 1, in the group `a`, and then these rows.
fn after_doubles(rows: &[(&str, String)], aggregates: &str) -> Case {
    let mut text = format!("k,x\n{}", format!("a,{}\n", double(1.5)).repeat(20));
    for (key, cell) in rows {
        text += &format!("{key},{cell}\n");
    }
    ask(text, "k", aggregates)
}

#[test]
fn a_sum_is_a_decimal_only_in_a_group_without_doubles() {
    let long = || "0.123456789012345678".to_owned();
    let rows = [("b", long()), ("c", long()), ("c", double(2.0)), ("c", double(-2.0))];
    after_doubles(&rows, "sum(x) as s")
        .runs_on_the_gpu()
        .gives("k,s\na,30.0\nb,0.123456789012345678\nc,0.12345678901234568\n");
}

#[test]
fn values_outside_the_window_join_those_in_it() {
    let rows = [
        ("b", double(1e300)),
        ("b", double(0.25)),
        ("b", double(-1e300)),
        ("b", "-3".into()),
        ("c", "inf".into()),
        ("c", double(1.0)),
        ("d", String::new()),
        ("e", double(5e-324)),
        ("e", "1e-999".into()),
    ];
    after_doubles(&rows, "sum(x) as s, min(x) as lo, max(x) as hi, median(x) as m").gives(
        "k,s,lo,hi,m\na,30.0,1.5,1.5,1.5\nb,-2.75,-1e300,1e300,-1.375\nc,inf,1.0,inf,inf\nd,,,,\n\
         e,5e-324,0.0,5e-324,5e-324\n",
    );
    after_doubles(&[("b", "one".into())], "sum(x)").fails("1.csv: line 22, column 2");
}

#[test]
fn windows_reach_both_ends_of_the_doubles() {
    for (value, mean) in [(f64::MAX, "1.7976931348623157e308"), (3e-308, "3e-308")] {
        let text = format!("x\n{}", format!("{}\n", double(value)).repeat(5));
        ask(text, "", "mean(x) as m, var(x) as v").gives(&format!("m,v\n{mean},0.0\n"));
    }
}

#[test]
fn states_merge_doubles() {
    let file = |values: [f64; 2]| format!("x\n{}\n", values.map(double).join("\n")).into_bytes();
    let case = ask("", "", "sum(x) as s, max(x) as m, var(x) as v")
        .with(|case| case.files = vec![file([0.5, 1.5]), file([-2.0, 4.0])]);
    assert_eq!(case.through_states(), "s,m,v\n4.0,4.0,6.166666666666667\n");
}
