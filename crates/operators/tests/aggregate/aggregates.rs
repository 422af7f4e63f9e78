//! What aggregates, expressions and orders mean.

use column::Kind;

use crate::common::ask;

fn column(cells: &str) -> String {
    format!("x\n{}\n", cells.replace(' ', "\n"))
}

const LATE: &str = "starts with numbers, but a later cell makes it text";

#[test]
fn decimal_sums_are_exact() {
    ask(column(&["0.1"; 10].join(" ")), "", "sum(x)").gives("sum(x)\n1.0\n");
    ask(column("0.1 0.2"), "", "sum(x) as s, mean(x) as m").gives("s,m\n0.3,0.15\n");
    ask(column("1e100 1 -1e100 0.5"), "", "sum(x) as s").gives("s\n1.5\n");
    ask(column("999999999999999999 .000000000000000001"), "", "sum(x) as s")
        .gives("s\n999999999999999999.000000000000000001\n");
}

#[test]
fn sums_go_past_64_bits() {
    ask(column("9223372036854775807 9223372036854775807"), "", "sum(x) as s, max(x) as m")
        .gives("s,m\n18446744073709551614,9223372036854775807\n");
    ask(column("-9223372036854775808 -9223372036854775808 5"), "", "sum(x) as s, min(x) as m")
        .gives("s,m\n-18446744073709551611,-9223372036854775808\n");
}

#[test]
fn a_large_mean_does_not_hide_a_small_deviation() {
    ask(column("1000000001 1000000002 1000000003"), "", "std(x) as s, var(x) as v")
        .gives("s,v\n1.0,1.0\n");
}

#[test]
fn long_keys_that_differ_in_the_last_byte_are_two_groups() {
    let stem = "k".repeat(99);
    ask(format!("k\n{stem}a\n{stem}b\n{stem}a\n"), "k", "count(*) as n")
        .gives(&format!("k,n\n{stem}a,2\n{stem}b,1\n"));
}

#[test]
fn keys_are_text_and_sort_by_value_only_if_all_are_numbers() {
    let counts = |cells: &str| ask(column(cells), "x", "count(*) as n");
    counts("10 7 07  -1.5 1e1 7").gives("x,n\n-1.5,1\n07,1\n7,2\n10,1\n1e1,1\n,1\n");
    counts("10 7 no").gives("x,n\n10,1\n7,1\nno,1\n");
    counts("a\0 a a\0\0").gives("x,n\na,1\na\0,1\na\0\0,1\n");
    counts("9007199254740993 9007199254740992 -9007199254740992 -9007199254740993")
        .with(|case| case.query.select = Some("x".into()))
        .gives("x\n-9007199254740993\n-9007199254740992\n9007199254740992\n9007199254740993\n");
    ask("a,b\nab,c\na,bc\n,abc\nabc,\n", "a,b", "count(*) as n")
        .gives("a,b,n\na,bc,1\nab,c,1\nabc,,1\n,abc,1\n");
}

#[test]
fn missing_values_are_skipped() {
    let text = "k,x\na,1\na,NA\na,3\nb,\nb,#n/a\nb, NULL\nb,nan\nb,\\N\nc,-999\nc,4\n";
    ask(
        text,
        "k",
        "count(*) as n, count(x) as c, sum(x) as s, min(x) as lo, mean(x) as m, std(x) as d",
    )
    .with(|case| case.options.nulls = vec!["-999".into()])
    .gives("k,n,c,s,lo,m,d\na,3,2,4,1,2.0,1.4142135623730951\nb,5,0,,,,\nc,2,1,4,4,4.0,\n");
    ask("k,x\n", "", "count(*) as n, count(x) as c, sum(x) as s").gives("n,c,s\n0,0,\n");
}

#[test]
fn na_is_missing_only_in_a_column_of_numbers() {
    ask(column("DE NA"), "", "count(x) as n").gives("n\n2\n");
    let late = column(&format!("{}NA soon", "1 ".repeat(2100)));
    let case = ask(&late, "", "count(x) as n").with(|case| case.pipes = false);
    case.gives(&format!("n\n2102\n! the column \"x\" {LATE}\n"));
    let piped = crate::common::Setup { piped: true, ..crate::common::Setup::on(None) };
    let error = ask(&late, "", "count(x)").run(&piped).unwrap_err();
    assert!(error.ends_with("give --types \"x:text\""), "{error}");
    ask(&late, "", "count(x) as n")
        .with(|case| case.options.types = vec![("x".into(), Kind::Text)])
        .gives("n\n2102\n");
    ask(late.replace("NA", "2"), "", "count(x) as n").gives("n\n2102\n");
}

#[test]
fn two_columns_compare_as_numbers_unless_either_is_text() {
    ask("a,b\n9,10\n07,7\n", "", "sum(a < b) as less, sum(a = b) as same")
        .gives("less,same\n1,1\n");
    let stray = |name, text| {
        format!(
            "! the column \"{name}\" is mostly numbers, but \"{text}\" makes it text; --null TEXT makes that a missing value\n"
        )
    };
    ask("a,b\n9,10\n07,7\nx,x\n", "", "sum(a < b) as less, sum(a = b) as same").gives(&format!(
        "less,same\n1,1\n{}{}",
        stray("a", "x"),
        stray("b", "x")
    ));
    ask(format!("a,b\n{}x,y\n", "9,10\n".repeat(2100)), "", "sum(a < b) as less")
        .with(|case| case.pipes = false)
        .gives(&format!("less\n1\n! the column \"a\" {LATE}\n! the column \"b\" {LATE}\n"));
}

#[test]
fn infinities_spread() {
    let all = "sum(x) as s, min(x) as lo, max(x) as hi, var(x) as v";
    ask(column("1 inf 2"), "", all).gives("s,lo,hi,v\ninf,1.0,inf,NaN\n");
    ask(column("-Infinity 1e999"), "", all).gives("s,lo,hi,v\nNaN,-inf,inf,NaN\n");
    ask(column("1e308 1e308 -1e308"), "", "sum(x) as s").gives("s\n1e308\n");
}

#[test]
fn correlation_uses_the_rows_that_have_both() {
    let text = "k,x,y\na,1,2\na,2,4\na,3,\na,4,8\nb,1,5\nb,2,5\nc,1,3\nc,2,1e0\nd,1,1\n";
    ask(text, "k", "corr(x, y) as r, corr(x, x) as one")
        .gives("k,r,one\na,1.0,1.0\nb,,1.0\nc,-1.0,1.0\nd,,\n");
}

#[test]
fn expressions_follow_sql() {
    let text = "x,y,t\n7,2,a\n0.1,0,b\n,3,\n-5,3,it's\n";
    let count = |condition| ask(text, "", "count(*) as n").filter(condition);
    count("x / y = 3.5").gives("n\n1\n");
    count("x / y is null").gives("n\n2\n");
    count("x + 0.2 = 0.3").gives("n\n1\n");
    count("not x > 0").gives("n\n1\n");
    count("x > 0 or y = 3").gives("n\n4\n");
    count("x % y = -2 and -x = 5").gives("n\n1\n");
    count("t <> 'a'").gives("n\n2\n");
    count("t in ('it''s', 'b') and 'c' > t").gives("n\n1\n");
    count("x not between 0 and 1").gives("n\n2\n");
    count("x not in (7, y + null)").gives("n\n0\n");
    count("t is null or 1e1 % 3 <> 1").gives("n\n1\n");
    ask(text, "", "mean(x > 0) as m, sum(x * y) as p, sum(y * 2) as d, max(x) - min(x) as r, 7/2 as h, 1/0 as z")
        .gives("m,p,d,r,h,z\n0.6666666666666666,-1.0,16,12.0,3.5,\n");
}

#[test]
fn a_cell_that_cannot_change_the_filter_is_not_an_error() {
    let text = "kind,value\nn,7\nt,soon\nn,2\n";
    ask(text, "", "sum(value) as s").filter("kind = 'n' and value > 5").gives("s\n7\n");
    ask(text, "", "count(*)")
        .filter("value > 5")
        .fails("1.csv: line 3, column 2 (\"value\"): \"soon\" is not");
}

#[test]
fn groups_are_filtered_then_sorted_then_cut_then_selected() {
    let text = "k,x\n1,5\n2,9\n2,1\n3,10\n4,\n10,2\n";
    let shape = |having: &str, sort: &str, limit| {
        ask(text, "k", "sum(x) as s, count(*)").with(|case| {
            case.query.having = Some(having.into());
            case.query.sort = Some(sort.into());
            case.query.limit = Some(limit);
            case.query.exclude = Some("count(*)".into());
        })
    };
    shape("true", "s desc", 9).gives("k,s\n2,10\n3,10\n1,5\n10,2\n4,\n");
    shape("k >= 2", "2, k desc", 3).gives("k,s\n10,2\n3,10\n2,10\n");
    shape("count(*) = 1 and s > 2", "max(x) DESC", 9).gives("k,s\n3,10\n1,5\n");
    shape("k = '10' or s is null", "k", 0).gives("k,s\n");
    shape("true", "-s", 1)
        .with(|case| (case.query.select, case.query.exclude) = (Some("s / 4 as q, k".into()), None))
        .gives("q,k\n2.5,2\n");
}

#[test]
fn a_limit_keeps_the_first_of_many_ties() {
    let text: String = (0..6000).map(|row| format!("{row},{}\n", row % 3)).collect();
    ask(format!("k,x\n{text}"), "k", "sum(x) as s")
        .with(|case| (case.query.sort, case.query.limit) = (Some("s desc".into()), Some(3)))
        .gives("k,s\n2,2\n5,2\n8,2\n");
}

#[test]
fn rounding_is_of_the_exact_value() {
    let rounded = |cells, places| {
        ask(column(cells), "", "mean(x) as m, std(x) as s, count(*) as n")
            .with(|case| case.style.round = Some(places))
    };
    rounded("1.005 1.005", 2).gives("m,s,n\n1.01,0.00,2\n");
    rounded("-0.25 -0.5 0", 1).gives("m,s,n\n-0.3,0.3,3\n");
    rounded("-0.04 -0.04", 1).gives("m,s,n\n0.0,0.0,2\n");
    rounded("0 1", 25).gives("m,s,n\n0.5000000000000000000000000,0.7071067811865475244008444,2\n");
    rounded("2 3", 0).gives("m,s,n\n3,1,2\n");
}

#[test]
fn any_name_can_be_used() {
    let text = "table,CO(GT),x.box,a b,order, Mixed \nt,1,2,3,4,5\n";
    ask(
        text,
        "table, CO(GT) as c",
        "sum(CO(GT)), sum(x.box), sum(\"a b\") as \"s s\", max(order), min(mixed)",
    )
    .gives("table,c,sum(CO(GT)),sum(x.box),s s,max(order),min(mixed)\nt,1,1,2,3,4,5\n");
}

#[test]
fn a_query_can_have_hundreds_of_aggregates() {
    let list = |item: &dyn Fn(usize) -> String| Vec::from_iter((1..=300).map(item)).join(",");
    let rows = list(&|column| column.to_string()) + "\n" + &list(&|column| format!("{column}.5"));
    ask(
        rows,
        "",
        &list(&|column| {
            format!("sum(c{column}) + 0 * var(c{column}) + 0 * max(c{column}) as s{column}")
        }),
    )
    .with(|case| case.options.header = Some(false))
    .gives(&format!(
        "{}\n{}\n",
        list(&|column| format!("s{column}")),
        list(&|column| format!("{}.5", 2 * column))
    ));
}

#[test]
fn a_faulty_query_says_why() {
    let faulty = |keys: &str, aggregates: &str| ask("k,x\na,1\n", keys, aggregates);
    faulty("k", "x").fails("\"x\" is not a key, so it needs an aggregate");
    faulty("k", "total(x)").fails("there is no function or aggregate total()");
    faulty("k", "sum(max(x))").fails("max() cannot be used on single rows");
    faulty("k", "sum(distinct x)").fails("cannot read the expression");
    faulty("k", "sum(x) over ()").fails("cannot read the expression");
    faulty("k", "sum(x--1)").fails("cannot read the expression");
    faulty("k", "sum(x),").fails("the list \"sum(x),\" has an empty item");
    faulty("k", "sum(x) + k").fails("the key \"k\" is used as a number, but holds \"a\"");
    faulty("k", &format!("sum({}x{})", "(".repeat(5000), ")".repeat(5000))).fails("cannot read");
    faulty("k", &format!("sum({})", ["x"; 4000].join("+"))).fails("cannot read");
    faulty("town", "sum(x)")
        .fails("1.csv: line 1: there is no column \"town\"; the columns are \"k\", \"x\"");
}
