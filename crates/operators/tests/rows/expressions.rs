//! What expressions on rows mean, and how rows are written.

use formats::output::Format;

use crate::common::convert;

const TABLE: &str = "x,t,date,end\n-2.50, Köln ,25/04/2024,2024-04-27 06:30:00\n7,a_b,NA,\n";

#[track_caller]
fn gives(expr: &str, values: &str, on_gpu: bool) {
    let case = convert(TABLE).select(&format!("{expr} as v")).template("{v}");
    let case = if on_gpu { case.runs_on_the_gpu() } else { case };
    assert_eq!(case.everywhere().unwrap(), values.replace('|', "\n") + "\n", "{expr}");
}

#[test]
fn functions_run_on_the_gpu() {
    for (expr, values) in [
        ("x", "-2.50|7"),
        ("x * 2", "-5.0|14"),
        ("x / 2", "-1.25|3.5"),
        ("abs(x)", "2.5|7"),
        ("floor(x)", "-3|7"),
        ("ceil(x / 2)", "-1|4"),
        ("round(x)", "-3|7"),
        ("round(x / 3, 2)", "-0.83|2.33"),
        ("round(x * 100, -2)", "-300|700"),
        ("cast(x as int)", "-3|7"),
        ("x::double", "-2.5|7.0"),
        ("round((x + 4.51) / 2, 2)", "1.01|5.76"),
        ("floor(0.3 / 0.1)", "3|3"),
        ("x > '10'", "false|false"),
        ("x > 0", "false|true"),
        ("nullif(x, 7)", "-2.5|"),
        ("coalesce(nullif(x, 7), 0)", "-2.5|0"),
        ("trim(t)", "Köln|a_b"),
        ("length(t)", "6|3"),
        ("substr(t, 3, 2)", "öl|b"),
        ("substr(t, -3)", "ln |a_b"),
        ("substr(t, 0, 2)", " |a"),
        ("t like '%K_l%'", "true|false"),
        ("t not like 'a%b'", "true|false"),
        ("case x when 7 then 'seven' else t end", " Köln |seven"),
        (
            "case when x < 0 then end when x < 9 then '2000-01-01' end",
            "2024-04-27T06:30:00|2000-01-01T00:00:00",
        ),
        ("coalesce(date, 'never')", "25/04/2024|never"),
        ("date is null", "false|true"),
        ("cast(date as date)", "2024-04-25|"),
        ("date + 6", "2024-05-01|"),
        ("date - date '2024-01-01'", "115|"),
        ("end - date", "196200.0|"),
        ("date < end and date >= '2024-04-01' and date = '25/04/2024'", "true|"),
        ("year(date) * 100 + month(date)", "202404|"),
        ("extract(hour from end) + weekday(end) + quarter(end)", "14|"),
        ("dayofweek(end) + extract(dow from date + 3)", "6|"),
        ("date_trunc('week', end)", "2024-04-22|"),
        ("date_trunc('quarter', date)", "2024-04-01|"),
        ("to_timestamp(x)", "1969-12-31T23:59:57.500|1970-01-01T00:00:07"),
        ("to_timestamp(date, '%d/%m/%Y')", "2024-04-25T00:00:00|"),
        ("cast(substr(date, 1, 2) as int)", "25|"),
        ("upper(t) || lower(t)", " KÖLN  köln |A_Ba_b"),
        ("replace(t, '_', '')", " Köln |ab"),
        ("t ilike '%Ö_N%'", "true|false"),
        ("t ilike upper(t)", "true|true"),
        ("'#' || (x + 1)", "#-1.5|#8"),
        ("concat(date > end, '/', date + 1)", "false/2024-04-26|/"),
        ("regexp_matches(t, '^ k', 'i')", "true|false"),
        ("null", "|"),
    ] {
        gives(expr, values, true);
    }
}

#[test]
fn rare_functions_run_on_the_cpu() {
    gives("left(t, 2)", " K|a_", false);
    gives("'#' || (x / 3)", "#-0.8333333333333334|#2.3333333333333335", false);
}

#[test]
fn a_misused_value_is_refused() {
    let select = |columns: &str| convert(TABLE).select(columns);
    select("cast(t as int)").fails("1.csv: line 2, column 2 (\"t\"): \" Köln \" is not a number");
    select("to_timestamp(x * 1e12)")
        .fails("1.csv: line 2, column 1 (\"x\"): \"-2.50\" gives a time outside the years");
    select("trim(t) + 1").fails("text is used as a number");
    select("date * 2").fails("times can only be subtracted");
    select("date > 'soon'").fails("the text \"soon\" is not a time");
    select("date > 2024-01-01").fails("a column of times is compared with a number");
    select(&format!("x = {}", "9".repeat(39))).fails("cannot read the expression");
    select("sum(x)").fails("sum() cannot be used on single rows");
    select("round(x, t)").fails("cannot read the expression");
    select("date_trunc('moon', date)").fails("cannot read the expression");
    select(&format!("{}x{}", "x + (".repeat(35), ")".repeat(35)))
        .fails("an expression may have at most 30 values that wait");
}

#[test]
fn rows_are_filtered_then_cut_then_selected() {
    let rows: String = (0..5000).map(|row| format!("{row},r{row}\n")).collect();
    let case = convert(format!("n,t\n{rows}")).filter("n % 1000 = 7");
    case.clone()
        .select("n + 1 as m, *")
        .with(|case| (case.query.limit, case.query.exclude) = (Some(3), Some("n".into())))
        .gives("m,t\n8,r7\n1008,r1007\n2008,r2007\n");
    case.clone().with(|case| case.query.limit = Some(0)).gives("n,t\n");
    case.filter("n < 2").to(Format::Challenge).gives("{0=r0, 1=r1}\n");
}

#[test]
fn each_format_has_its_form() {
    let case = convert("a,b\n=1+1,1.005\n\"x\t\u{1b}\",-2\n");
    case.clone()
        .to(Format::Delimited(b'\t'))
        .runs_on_the_gpu()
        .gives("a\tb\n=1+1\t1.005\n\"x\t\u{1b}\"\t-2\n");
    case.clone().json().gives("{\"a\":\"=1+1\",\"b\":1.005}\n{\"a\":\"x\\t\\u001b\",\"b\":-2.0}\n");
    case.clone()
        .with(|case| (case.style.escape_formulas, case.style.escape_controls) = (true, true))
        .gives("a,b\n'=1+1,1.005\nx\\t\\u{1b},-2\n");
    case.clone()
        .select("b, b * 1 as c, length(a) as n")
        .with(|case| case.style.round = Some(2))
        .gives("b,c,n\n1.005,1.01,4\n-2,-2.00,3\n");
    case.template("{b}: {b}").runs_on_the_gpu().gives("1.005: 1.005\n-2: -2\n");
}
