//! Sorts, joins and windows of random tables beside plain loops, and the device that does them.

use std::cmp::{Ordering, Reverse};
use std::collections::HashSet;

use exec::Report;
use fastrand::Rng;
use formats::output::Format;

use super::harness::{Case, Setup};
use super::{Script, case_of};

#[derive(Debug, Clone, PartialEq, PartialOrd)]
enum Value {
    Integer(i64),
    Float(f64),
    Text(String),
}

const COLUMNS: [&str; 3] = ["i", "f", "t"];
type Row = [Option<Value>; 3];

/// Each table has its own spread of values, and in some one row makes up half of all.
fn random_rows(random: &mut Rng, count: usize) -> Vec<Row> {
    let spread = [3, 60, 1 << 20, 1 << 40, i64::MAX][random.usize(..5)];
    let start = ["k", "a common start ", &"longer than all digits ".repeat(4)][random.usize(..3)]
        .to_owned();
    let has_missing = random.bool();
    let has_busy_key = random.bool();
    let row = |at: usize| {
        let is_busy = has_busy_key && at.is_multiple_of(2);
        let mut number = || if is_busy { 1 } else { random.i64(-spread..spread) };
        let values = [
            Value::Integer(number()),
            Value::Float(number() as f64 / 8.0),
            Value::Text(format!("{start}{}{}", number() % 50, "é".repeat(number() as usize % 3))),
        ];
        values.map(|value| (at == 0 || !has_missing || random.u8(..9) > 0).then_some(value))
    };
    (0..count).map(row).collect()
}

fn csv_of(rows: &[Row]) -> String {
    let cell = |value: &Option<Value>| match value {
        None => String::new(),
        Some(Value::Integer(integer)) => integer.to_string(),
        Some(Value::Float(float)) => format!("{float:e}"),
        Some(Value::Text(text)) => text.clone(),
    };
    let line = |(id, row): (usize, &Row)| format!("{id},{}\n", row.each_ref().map(cell).join(","));
    format!("id,i,f,t\n{}", String::from_iter(rows.iter().enumerate().map(line)))
}

fn lines_of(header: &str, lines: impl IntoIterator<Item = impl ToString>) -> String {
    format!(
        "{header}\n{}",
        String::from_iter(lines.into_iter().map(|line| line.to_string() + "\n"))
    )
}

fn has_phase(report: &Report, name: &str) -> bool {
    report.phases.iter().any(|(own, _)| *own == name)
}

/// Checks the output on each device, and that a GPU does this `work` itself.
#[track_caller]
fn check_on(
    devices: Vec<gpu::Device>,
    case: &Case<Script>,
    wave_rows: usize,
    work: &str,
    expected: &str,
) {
    for device in [None].into_iter().chain(devices.into_iter().map(Some)) {
        let mut setup = Setup::on(device);
        setup.tuning.wave_rows = wave_rows;
        let (found, report) = case.run(&setup).unwrap();
        let is_on_gpu = setup.device.is_some();
        assert!(found == expected, "on the GPU: {is_on_gpu}, {:?}", case.query);
        assert_eq!(
            has_phase(&report, &format!("{work} on the GPU")),
            is_on_gpu,
            "{:?}",
            case.query
        );
    }
}

/// A query that sorts by random keys, and its output.
fn random_sort(random: &mut Rng, rows: &[Row]) -> (Case<Script>, String) {
    let mut columns = [0, 1, 2];
    random.shuffle(&mut columns);
    let count = random.usize(1..=3);
    let keys =
        Vec::from_iter(columns[..count].iter().map(|&at| (at, random.bool(), random.bool())));
    let words = keys.iter().map(|&(at, is_descending, nulls_first)| {
        let direction = if is_descending { "desc" } else { "asc" };
        format!("{} {direction} nulls {}", COLUMNS[at], if nulls_first { "first" } else { "last" })
    });
    let text = format!("select id from t order by {}", Vec::from_iter(words).join(", "));

    let compare = |a: &Row, b: &Row, &(at, is_descending, nulls_first): &(usize, bool, bool)| match (
        &a[at], &b[at],
    ) {
        (Some(a), Some(b)) if is_descending => b.partial_cmp(a).unwrap(),
        (Some(a), Some(b)) => a.partial_cmp(b).unwrap(),
        (a, b) if nulls_first => a.is_some().cmp(&b.is_some()),
        (a, b) => a.is_none().cmp(&b.is_none()),
    };
    let mut ids = Vec::from_iter(0..rows.len());
    ids.sort_by(|&a, &b| {
        keys.iter()
            .map(|key| compare(&rows[a], &rows[b], key))
            .fold(Ordering::Equal, Ordering::then)
    });
    (case_of(&text, &[("t", csv_of(rows))]), lines_of("id", ids))
}

#[test]
fn sorts_are_stable_on_all_devices() {
    emulator::fuzz(16, |random, round| {
        let rows = random_rows(random, if round == 0 { 6000 } else { 600 });
        let (case, expected) = random_sort(random, &rows);
        // Texts that only differ after their digits leave the GPU nothing to sort by.
        let is_all_tied = case.query.text.contains("by t") && csv_of(&rows[..1]).contains("longer");
        let devices = if is_all_tied { Vec::new() } else { emulator::devices() };
        check_on(devices, &case, 1000, "sort", &expected);
    });
}

#[test]
fn a_limit_keeps_the_first_rows_of_a_sort() {
    emulator::fuzz(20, |random, _| {
        let rows = random_rows(random, 600);
        let (mut case, all) = random_sort(random, &rows);
        let limit = random.usize(1..120);
        case.query.text += &format!(" limit {limit}");
        let expected = String::from_iter(all.split_inclusive('\n').take(1 + limit));
        for device in [None].into_iter().chain(emulator::devices().into_iter().map(Some)) {
            let mut setup = Setup::on(device);
            setup.tuning.cpu_chunk_bytes = 2000;
            setup.tuning.gpu_chunk_bytes = 8000;
            assert!(case.run(&setup).unwrap().0 == expected, "{:?}", case.query);
        }
    });
}

#[test]
fn the_gpu_drops_most_rows_that_a_limit_leaves_out() {
    let key = |id: u64| (id * 7919 % 20_011, id % 3);
    let lines =
        (0..20_000).map(|id| format!("{id},page {:05}/index.html,{}", key(id).0, key(id).1));
    let table = lines_of("id,page,kind", lines);
    let mut ids = Vec::from_iter(0..20_000);
    ids.sort_by_key(|&id| (Reverse(key(id).1), key(id).0));
    let case = case_of("select id from t order by kind desc, page limit 5", &[("t", table)]);
    for device in emulator::devices() {
        let (found, report) = case.run(&Setup::on(Some(device))).unwrap();
        assert_eq!(found, lines_of("id", &ids[..5]));
        // All rows come back that were sent before there was a bound.
        assert!(
            report.gpu_bytes > 2 * report.cpu_bytes && (1..5000).contains(&report.deferred_rows),
            "{report:?}"
        );
    }
}

/// A late row changes the type of a key, or of a column in a row that the limit leaves out.
#[test]
fn a_limit_does_not_change_types() {
    let early = String::from_iter((1..30_000).map(|number| format!("{number},{number}\n")));
    for (late, expected) in [
        ("10.5,0.5\n", "{\"k\":29999.0,\"x\":29999.0}\n"),
        ("3,word\n", "{\"k\":29999,\"x\":\"29999\"}\n"),
        ("0 km,1\n", "{\"k\":\"9999\",\"x\":9999}\n"),
    ] {
        let table = format!("k,x\n{early}{late}{}", "1,1\n".repeat(2000));
        let case = case_of("from t order by k desc limit 1", &[("t", table)]).to(Format::JsonLines);
        for device in [None, emulator::devices().pop()] {
            let (found, _) = case.bytes(&Setup::on(device)).unwrap();
            assert_eq!(String::from_utf8(found).unwrap(), expected);
        }
    }
}

/// So many rows that the threads divide them before they sort.
#[test]
fn long_sorts_are_stable() {
    let random = &mut Rng::with_seed(1);
    for spread in [5, 1 << 30, u64::MAX / 2] {
        let key = |at: usize| if at.is_multiple_of(2) { 3 } else { random.u64(..spread) };
        let keys = Vec::from_iter((0..280_000).map(key));
        let table =
            lines_of("id,key", keys.iter().enumerate().map(|(id, key)| format!("{id},{key}")));
        let mut ids = Vec::from_iter(0..keys.len());
        ids.sort_by_key(|&id| keys[id]);
        let case = case_of("select id from t order by key", &[("t", table)]);
        check_on(
            Vec::from_iter(emulator::real_gpu()),
            &case,
            1 << 20,
            "sort",
            &lines_of("id", ids),
        );
    }
}

#[test]
fn sorted_lines_are_those_of_sorted_rows() {
    let table = "k,x,note\n3,1.50,\"a,b\"\n,2,\n1,NA,\"two\nlines\"\n1,1e3,last\n";
    let formats = [
        Format::Delimited(b'\t'),
        Format::JsonLines,
        Format::Challenge,
        Format::Template("{note}".into()),
    ];
    for format in formats {
        for columns in ["*", "note, k, k as again", "note, x * 2 as twice"] {
            let text = format!("select {columns} from t order by -k, x");
            let [lines, rows] = ["", " limit 9"].map(|limit| {
                let case = case_of(&format!("{text}{limit}"), &[("t", table.into())]);
                case.to(format.clone()).with(|case| case.style.round = Some(1)).somewhere(0)
            });
            assert!(lines.is_ok() && lines == rows, "{text} as {format:?}: {lines:?}, {rows:?}");
        }
    }
}

/// A join's conditions, and the same as a function.
type Condition = (&'static str, fn(&Row, &Row) -> bool);

type Test = fn(Ordering) -> bool;

fn holds(a: &Row, b: &Row, at: usize, test: Test) -> bool {
    a[at].is_some() && b[at].is_some() && test(a[at].partial_cmp(&b[at]).unwrap())
}

const CONDITIONS: [Condition; 6] = [
    ("a.i = b.i", |a, b| holds(a, b, 0, Ordering::is_eq)),
    ("a.t = b.t", |a, b| holds(a, b, 2, Ordering::is_eq)),
    ("a.f = b.f and a.t = b.t", |a, b| {
        holds(a, b, 1, Ordering::is_eq) && holds(a, b, 2, Ordering::is_eq)
    }),
    ("a.t = b.t and a.i < b.i", |a, b| {
        holds(a, b, 2, Ordering::is_eq) && holds(a, b, 0, Ordering::is_lt)
    }),
    ("a.t = b.t and a.i <> b.i", |a, b| {
        holds(a, b, 2, Ordering::is_eq) && holds(a, b, 0, Ordering::is_ne)
    }),
    ("a.f <= b.f and a.f >= b.f", |a, b| holds(a, b, 1, Ordering::is_eq)),
];

fn plain_join(kind: &str, a: &[Row], b: &[Row], holds: fn(&Row, &Row) -> bool) -> Vec<String> {
    let mut lines = Vec::new();
    for (left, row) in a.iter().enumerate() {
        let partners = Vec::from_iter((0..b.len()).filter(|&right| holds(row, &b[right])));
        match (kind, partners.is_empty()) {
            ("semi", false) | ("anti", true) => lines.push(left.to_string()),
            ("semi" | "anti", _) => {}
            ("left" | "full", true) => lines.push(format!("{left},")),
            _ => lines.extend(partners.iter().map(|right| format!("{left},{right}"))),
        }
    }
    if let "right" | "full" = kind {
        let lone = (0..b.len()).filter(|&right| !a.iter().any(|row| holds(row, &b[right])));
        lines.extend(lone.map(|right| format!(",{right}")));
    }
    lines
}

#[test]
fn joins_find_the_same_pairs_on_all_devices() {
    emulator::fuzz(36, |random, round| {
        let kind = ["inner", "left", "right", "full", "semi", "anti"][round as usize % 6];
        let (condition, holds) = CONDITIONS[round as usize / 6 % 6];
        let all = random_rows(random, 330);
        // The sides overlap, so that even widely spread keys have partners.
        let (a, b) =
            if random.bool() { (&all[..300], &all[280..]) } else { (&all[280..], &all[..300]) };
        let (columns, header) = match kind {
            "semi" | "anti" => ("a.id as l", "l"),
            _ => ("a.id as l, b.id as r", "l,r"),
        };
        let text = format!("select {columns} from a {kind} join b on {condition}");
        let case = case_of(&text, &[("a", csv_of(a)), ("b", csv_of(b))]);
        let expected = lines_of(header, plain_join(kind, a, b, holds));
        check_on(
            emulator::devices(),
            &case,
            if round % 5 == 0 { 270 } else { 5000 },
            "find pairs",
            &expected,
        );
    });
}

#[test]
fn asof_joins_find_the_same_partners_on_all_devices() {
    emulator::fuzz(4, |random, round| {
        let tests: [(&str, Test); 4] = [
            (">=", Ordering::is_ge),
            (">", Ordering::is_gt),
            ("<=", Ordering::is_le),
            ("<", Ordering::is_lt),
        ];
        let (sign, test) = tests[round as usize % 4];
        let rows = random_rows(random, 400);
        let nearest = |(left, row): (usize, &Row)| {
            let is_partner = |&right: &usize| {
                holds(row, &rows[right], 2, Ordering::is_eq) && holds(row, &rows[right], 0, test)
            };
            let partners = (0..rows.len()).filter(is_partner);
            let by_value = |&a: &usize, &b: &usize| rows[a][0].partial_cmp(&rows[b][0]).unwrap();
            let right = if sign.starts_with('>') {
                partners.max_by(by_value)
            } else {
                partners.min_by(by_value)
            };
            right.map(|right| format!("{left},{right}"))
        };
        let text = format!(
            "select a.id as l, b.id as r from t a asof join t b on a.t = b.t and a.i {sign} b.i"
        );
        let expected = lines_of("l,r", rows.iter().enumerate().filter_map(nearest));
        check_on(
            emulator::devices(),
            &case_of(&text, &[("t", csv_of(&rows))]),
            300,
            "find pairs",
            &expected,
        );
    });
}

#[test]
fn distinct_keeps_the_same_rows_on_all_devices() {
    emulator::fuzz(8, |random, round| {
        let columns: &[usize] = [&[0][..], &[2], &[1, 2], &[0, 1, 2]][round as usize % 4];
        let rows = random_rows(random, 700);
        let mut seen = HashSet::new();
        let key_of =
            |id: usize| format!("{:?}", Vec::from_iter(columns.iter().map(|&at| &rows[id][at])));
        let expected = lines_of("id", (0..rows.len()).filter(|&id| seen.insert(key_of(id))));
        let names = Vec::from_iter(columns.iter().map(|&at| COLUMNS[at])).join(", ");
        let case =
            case_of(&format!("select distinct on ({names}) id from t"), &[("t", csv_of(&rows))]);
        check_on(emulator::devices(), &case, 1000, "find equal rows", &expected);
    });
}

/// So many rows that a thread meets more keys than it keeps, or the same ones again and again.
#[test]
fn distinct_keeps_the_first_of_many_rows() {
    let random = &mut Rng::with_seed(1);
    for spread in [5000, 40_000] {
        let keys = Vec::from_iter((0..280_000).map(|_| random.u32(..spread)));
        let lines = keys.iter().enumerate().map(|(id, key)| format!("{id},{key}"));
        let case =
            case_of("select distinct on (key) id from t", &[("t", lines_of("id,key", lines))]);
        let mut seen = HashSet::new();
        let expected = lines_of("id", (0..keys.len()).filter(|&id| seen.insert(keys[id])));
        check_on(
            Vec::from_iter(emulator::real_gpu()),
            &case,
            1 << 20,
            "find equal rows",
            &expected,
        );
    }
}

#[test]
fn a_frame_has_the_aggregates_of_a_group_of_its_rows() {
    let calls = [
        "median(i)",
        "quantile(f, 0.3)",
        "quantile_disc(i, 0.9)",
        "median(i > 0)",
        "median(epoch_ms(i % 1000000000))",
        "quantile(epoch_ms(i % 1000000000 * 1000)::date, 0.25)",
        "quantile_disc(epoch_ms(i % 1000000000 * 1000)::date, 0.5)",
        "std(f)",
        "covar_samp(i, f)",
        "corr(i, f)",
        "corr(i, i % 2)",
    ];
    emulator::fuzz(3 * calls.len() as u64, |random, round| {
        let call = calls[round as usize % calls.len()];
        let before = [2, 50, 1000][round as usize / calls.len() % 3];
        let table = csv_of(&random_rows(random, 200));
        let frame = format!("range between {before} preceding and 1 preceding");
        let window = format!("{call} over (partition by id % 2 order by id {frame})");
        let is_in_frame =
            format!("b.id % 2 = a.id % 2 and b.id between a.id - {before} and a.id - 1");
        let group = format!("(select {call} from t b where {is_in_frame})");
        let [found, expected] = [window, group].map(|value| {
            let case = case_of(&format!("select {value} as x from t a"), &[("t", table.clone())]);
            case.run(&Setup::on(None)).unwrap().0
        });
        assert_eq!(found, expected, "{call} of {before}");
    });
}

/// A frame that only covers its partition is worked out from sorted rows, and one that is the partition without.
#[test]
fn a_whole_partition_has_the_values_of_a_frame_that_covers_it() {
    let calls = [
        "count(*)",
        "count(t)",
        "count(distinct t)",
        "sum(i)",
        "sum(f)",
        "sum(i > 0)",
        "avg(i)",
        "std(f)",
        "corr(i, f)",
        "median(f)",
        "sum(f / 3)",
        "min(t)",
        "max(f)",
        "first_value(t)",
        "last_value(id)",
    ];
    emulator::fuzz(4 * calls.len() as u64, |random, round| {
        let call = calls[round as usize % calls.len()];
        let keys = random.choice(["", "partition by t", "partition by i % 3, f"]).unwrap();
        let rows = random.choice([0, 200, 200]).unwrap();
        let table = csv_of(&random_rows(random, rows));
        let [whole, covering] = ["unbounded", "200"].map(|reach| {
            let frame = format!("rows between {reach} preceding and {reach} following");
            let text = format!("select {call} over ({keys} order by f desc {frame}) as x from t");
            case_of(&text, &[("t", table.clone())]).run(&Setup::on(None)).unwrap().0
        });
        assert_eq!(whole, covering, "{call} {keys}");
    });
}

#[test]
fn the_cpu_sorts_what_does_not_fit_the_gpu() {
    let text = "select a.id from t a, t b order by a.id * b.id % 1000 limit 3 offset 150000";
    let case = case_of(text, &[("t", lines_of("id", 0..400))]);
    let (expected, _) = case.run(&Setup::on(None)).unwrap();
    for device in emulator::devices() {
        let setup = Setup { gpu_memory: Some(2 << 20), ..Setup::on(Some(device)) };
        let (found, report) = case.run(&setup).unwrap();
        assert_eq!(found, expected);
        assert!(
            has_phase(&report, "sort on the CPU") && report.gpu_memory <= 2 << 20,
            "{report:?}"
        );
    }
}

#[test]
fn a_sort_survives_every_fault_of_the_gpu() {
    let table = lines_of("id,key", (0..200).map(|id| format!("{id},{}", id * 7 % 13)));
    case_of("select id from t order by key", &[("t", table)]).survives_faults();
}

#[test]
fn the_first_rows_of_partitions_are_those_of_the_whole_window() {
    emulator::fuzz(150, |random, _| {
        let count = random.usize(1..400);
        let table = [("t", csv_of(&random_rows(random, count)))];
        let function = random.choice(["row_number", "rank", "dense_rank"]).unwrap();
        let partition =
            random.choice(["", "partition by i % 3", "partition by t, id % 2"]).unwrap();
        let order = random.choice(["", "order by f desc", "order by t nulls first, i"]).unwrap();
        let most = random.choice([0, 1, 1, 2, 5, 40]).unwrap();
        let test =
            random.choice(["n = #", "n <= #", "n < #", "# >= n", "n <> #", "n > #"]).unwrap();
        let test = test.replace('#', &most.to_string());
        let run = |test: &str, setup: &Setup| {
            let text = format!(
                "select id, n from (select id, {function}() over ({partition} {order}) as n from t)
                 where {test}"
            );
            case_of(&text, &table).run(setup).unwrap().0
        };
        // The planner does not see through the sum.
        let expected = run(&test.replace('n', "n + 0"), &Setup::on(None));
        let mut setup = Setup::on(None);
        setup.tuning.cpu_chunk_bytes = 500;
        setup.tuning.wave_rows = random.choice([2, 50, 1000]).unwrap();
        assert_eq!(run(&test, &setup), expected, "{function} {partition} {order} {test}");
    });
}
