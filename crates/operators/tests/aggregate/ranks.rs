//! Medians and quantiles of groups, and the ranks of a whole column.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use column::rank::{Fraction, Method, Rank};
use emulator::Emulator;
use formats::output::Format;
use gpu::Device;

use crate::common::{Setup, ask, select};

fn quantiles(fractions: &[f64], method: Method) -> Vec<Rank> {
    fractions.iter().map(|&p| Rank::Quantile(Fraction::new(p).unwrap(), method)).collect()
}

#[test]
fn medians_are_exact() {
    let median =
        |values: &str| ask(format!("x\n{}\n", values.replace(' ', "\n")), "", "median(x) as m");
    median("1 2 3 inf inf").gives("m\n3.0\n");
    median("32767 -1").runs_on_the_gpu().gives("m\n16383.0\n");
    median("0.1 0.2").runs_on_the_gpu().gives("m\n0.15\n");
    median("1 NA 2.5 1e1 7").gives("m\n4.75\n");
    median("-1e308 1.7e308").gives("m\n3.5e307\n");
    median("1 inf").gives("m\ninf\n");
    median("9223372036854775807 9223372036854775806").gives("m\n9223372036854775806.5\n");
    median("NA NA").gives("m\n\"\"\n");
    median("2024-01-01 2024-01-02").gives("m\n2024-01-01T12:00:00\n");
    median("true false true").gives("m\n1.0\n");
    ask("x\n", "", "median(x), count(*)").gives("median(x),count(*)\n,0\n");
    ask("k,x\n", "k", "median(x)").gives("k,median(x)\n");
}

#[test]
fn large_integers_stay_whole_when_the_decimals_are_filtered_out() {
    let text = "k,x\na,1.5\na,2.5\na,3.5\nb,9007199254740993\nb,7\nb,9007199254740995\n";
    ask(text, "", "median(x) as m").filter("k = 'b'").gives("m\n9007199254740993.0\n");
}

#[test]
fn quantiles_go_anywhere_that_an_aggregate_does() {
    let text = "k,x,y\na,1,\na,2,5\nb,10,\na,4,6\nb,30,\nc,,\n";
    let aggregates =
        "quantile(x, 0.75) - quantile(x, 0.25) as iqr, median(y * 2) as m, sum(x) as s";
    ask(text, "k", aggregates)
        .runs_on_the_gpu()
        .gives("k,iqr,m,s\na,1.5,11.0,7\nb,10.0,,40\nc,,,\n");
    ask(text, "x > 2 as big", "count(*) as n")
        .with(|case| {
            (case.query.having, case.query.sort) =
                (Some("median(x) > 1".into()), Some("median(x) desc".into()))
        })
        .gives("big,n\ntrue,3\nfalse,2\n");
    ask(text, "", "median(k)").fails("1.csv: line 2, column 1 (\"k\"): \"a\" is not a number");
    ask(text, "", "quantile(x, 1.5)").fails("P is 1.5, but it must be from 0 to 1");
    ask(text, "", "quantile(x, y)").fails("quantile() is used as in quantile(x, 0.9)");
    ask(text, "", "median(x, y)").fails("median() takes one value");
    ask("x\n1\nsoon\n3\n", "", "median(x) as m")
        .with(|case| case.options.skip_bad = true)
        .gives("m\n2.0\n! left out 1 bad row\n");
}

/// Rows of a key and a number of hundredths, and each key's numbers in order.
fn random_groups(seed: u64, rows: usize, keys: u32) -> (String, BTreeMap<u32, Vec<i64>>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut text = String::from("k,x\n");
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for _ in 0..rows {
        let key = random.u32(..keys).min(random.u32(..keys));
        let value = random.i64(-999..999);
        let values = groups.entry(key).or_default();
        match random.u8(..10) {
            0 => writeln!(text, "{key},").unwrap(),
            1 => writeln!(text, "{key},{value}e-2").map(|()| values.push(value)).unwrap(),
            2 => writeln!(text, "{key},{value}").map(|()| values.push(100 * value)).unwrap(),
            _ => writeln!(text, "{key},{:.2}", value as f64 / 100.0)
                .map(|()| values.push(value))
                .unwrap(),
        }
    }
    groups.values_mut().for_each(|values| values.sort_unstable());
    (text, groups)
}

fn tenths_of(groups: &BTreeMap<u32, Vec<i64>>, tenths: [usize; 2]) -> String {
    let quantile = |values: &[i64], tenths: usize| {
        let Some(last) = values.len().checked_sub(1) else { return String::new() };
        let lower = last * tenths / 10;
        let share = (last * tenths % 10) as i64;
        let thousandths = values[lower] * (10 - share) + values[last.min(lower + 1)] * share;
        format!("{:?}", thousandths as f64 / 1000.0)
    };
    let row = |(key, values): (_, &Vec<_>)| {
        format!("{key},{}\n", tenths.map(|tenths| quantile(values, tenths)).join(","))
    };
    String::from("k,m,q\n") + &String::from_iter(groups.iter().map(row))
}

#[test]
fn each_group_has_the_quantiles_of_its_sorted_values() {
    for (seed, keys) in [(1, 1), (2, 4), (3, 300)] {
        let (text, groups) = random_groups(seed, 1500, keys);
        ask(text, "k", "median(x) as m, quantile(x, 0.9) as q").gives(&tenths_of(&groups, [5, 9]));
    }
}

#[test]
fn values_stay_on_the_gpu_until_its_memory_is_short() {
    let (text, groups) = random_groups(4, 120_000, 3);
    let case = ask(text, "k", "median(x) as m, quantile(x + 0, 0.1) as q");
    for device in emulator::devices() {
        for (gpu_memory, phase) in
            [(None, "select on the GPU"), (Some(2 << 20), "select on the CPU")]
        {
            let (found, report) =
                case.run(&Setup { gpu_memory, ..Setup::on(Some(device.clone())) }).unwrap();
            assert_eq!(found, tenths_of(&groups, [5, 1]));
            assert!(report.phases.iter().any(|(name, _)| *name == phase), "{report:?}");
            assert_eq!(report.spills > 0, gpu_memory.is_some());
        }
    }
}

#[test]
fn a_gpu_that_is_lost_at_any_launch_costs_only_time() {
    let (text, groups) = random_groups(5, 3000, 5);
    let case = ask(text, "k", "median(x) as m, quantile(x, 0.9) as q");
    let lost = (0..).map_while(|launches| {
        let setup = Setup::on(Some(Device::new(Arc::new(Emulator::new(1).lost_after(launches)))));
        match case.run(&setup) {
            Ok((found, _)) => assert_eq!(found, tenths_of(&groups, [5, 9])),
            Err(error) => return Some(error),
        }
        None
    });
    let errors = Vec::from_iter(lost);
    assert!(errors.len() > 6 && errors.iter().all(|error| error.starts_with("the GPU failed")));
}

#[test]
fn kth_counts_from_either_end() {
    let text = "x,day\n5,2024-03-01\n4,\n,2024-01-01\n5,2024-02-01\n-2,NA\n";
    select(text, "x", &[2, 1, 4].map(Rank::Smallest))
        .runs_on_the_gpu()
        .gives("k,value\n2,4\n1,-2\n4,5\n");
    select(text, "x / 2", &[Rank::Largest(3)])
        .to(Format::JsonLines)
        .gives("{\"k\":3,\"value\":2.0}\n");
    select(text, "day", &[Rank::Largest(1)]).gives("k,value\n1,2024-03-01\n");
    select(text, "x", &[Rank::Smallest(1)])
        .with(|case| {
            (case.query.filter, case.query.select) =
                (Some("x > 0".into()), Some("value as least".into()))
        })
        .gives("least\n4\n");
}

#[test]
fn a_rank_out_of_range_gives_the_range() {
    let text = "x,y\n5,a\n,b\n4,c\n";
    select(text, "x", &[Rank::Smallest(0)])
        .fails("K is 0, but it must be from 1 to the number of values");
    select(text, "x", &[Rank::Largest(3)]).fails("1.csv: K is 3, but it must be from 1 to 2");
    select("x\n", "x", &[Rank::Largest(1)]).fails("1.csv: K is 1, but there are no values");
    select(text, "y", &[Rank::Largest(1)])
        .fails("1.csv: line 2, column 2 (\"y\"): \"a\" is not a number");
    select(text, "x, y", &[Rank::Largest(1)]).fails("COLUMN is one column or expression");
    select("x\n", "x", &quantiles(&[0.5], Method::Linear)).gives("quantile,value\n0.5,\n");
}

#[test]
fn rounding_leaves_the_quantiles_that_were_asked_for() {
    let case = select("x\n1\n2\n", "x", &quantiles(&[0.125, 1.0], Method::Linear))
        .with(|case| case.style.round = Some(1));
    case.gives("quantile,value\n0.125,1.1\n1.0,2.0\n");
}

#[test]
fn every_method_agrees_with_its_form_on_doubles() {
    let values = [-7, -1, 0, 3, 3, 10, 25, 40, 41, 100, 1000];
    let text = String::from_iter(values.map(|value| format!("{value}\n")));
    let fractions =
        Vec::from_iter((0..=100).map(|step| f64::from(step) / 100.0).chain([1e-30, 1.0 / 3.0]));
    for (method, name) in select::METHODS {
        let case = select(&text, "c1", &quantiles(&fractions, method))
            .template("{value}")
            .with(|case| case.options.header = Some(false));
        let found = case.run(&Setup::on(None)).unwrap().0;
        let found = Vec::from_iter(found.lines().map(|line| line.parse::<f64>().unwrap()));
        let array = select::Values::on_host(&values);
        let expected = select::Selector::on_cpu()
            .quantiles(array, &fractions, method, select::Nans::Skip)
            .unwrap();
        assert!(found[..=100].is_sorted() && found.len() == expected.len(), "{name}");
        assert!(
            found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-11),
            "{name}"
        );
    }
}

#[test]
fn a_tiny_quantile_is_named_as_it_was_given() {
    select("x\n1\n2\n", "x", &quantiles(&[1e-30, 1e-7], Method::Lower))
        .gives("quantile,value\n1e-30,1\n0.0000001,1\n");
}

#[test]
fn what_cannot_be_ranked_is_told_why() {
    let fine = select("t\n2024-01-01T00:00:00.123456789\n", "t", &[Rank::Smallest(1)]);
    fine.fails("1.csv: line 2, column 1 (\"t\"): \"2024-01-01T00:00:00.123456789\" is finer than a microsecond");
    fine.with(|case| case.options.types = vec![("t".into(), column::Kind::Timestamp)])
        .gives("k,value\n1,2024-01-01T00:00:00.123456\n");
    select("x\n1\n", "sum(x)", &[Rank::Smallest(1)])
        .fails("sum() cannot be used on single rows: it is an aggregate");
}
