//! Tables that lie on the GPU, and Parquet that it decodes. Each must give just what the CPU gives.

use std::io::Cursor;
use std::sync::Arc;

use arrow_array::{Float32Array, RecordBatch};
use emulator::Emulator;
use exec::{Interrupt, Job, Target};
use fastrand::Rng;
use formats::input::{Options, Origin};
use formats::output::{Compression, Destination, Format};
use gpu::Device;
use parquet::file::properties::WriterProperties;
use warpmill_sql::{Context, Session, Statement};

use super::harness::{Case, Setup};
use super::{Script, case_of, parquet_file};

/// Some statements, after others that hold each of the tables that they name.
fn held(text: &str, tables: &[(&str, String)]) -> Case<Script> {
    let named = tables.iter().filter(|(name, _)| text.contains(name));
    let creations =
        named.map(|(name, _)| format!("create or replace table {name} as from {name};\n"));
    case_of(&(String::from_iter(creations) + text), tables)
}

/// The same statements on the same tables as Parquet.
pub fn of_parquet(text: &str, tables: &[(&str, String)]) -> Case<Script> {
    let convert = |table: &(&str, String)| {
        let case = case_of(&format!("from {}", table.0), std::slice::from_ref(table));
        case.to(Format::Parquet(Compression::Snappy)).bytes(&Setup::on(None)).unwrap().0
    };
    case_of(text, tables).with(|case| case.files = tables.iter().map(convert).collect())
}

/// Where a GPU differs from the CPU, and if it `must_do_all`, what it leaves to that.
fn differences_in(case: &Case<Script>, must_do_all: bool) -> String {
    let text = &case.query.text;
    let expected = case.run(&Setup::on(None)).map(|(out, _)| out);
    let mut faults = String::new();
    for device in emulator::devices() {
        let outcome = case.run(&Setup::on(Some(device)));
        if let (true, Ok((_, report))) = (must_do_all, &outcome)
            && (report.gpu_steps == 0 || !report.declined.is_empty())
        {
            faults += &format!("{text}\n-- leaves {:?} to the CPU\n\n", report.declined);
        }
        let found = outcome.map(|(out, _)| out);
        if found != expected {
            let [a, b] = [&found, &expected].map(|own| own.as_ref().unwrap_or_else(|error| error));
            let lines = a.lines().chain(["(end)"]).zip(b.lines().chain(["(end)"]));
            let first = lines.enumerate().find(|(_, (a, b))| a != b);
            faults += &format!("{text}\n-- on the GPU and on the CPU: {first:?}\n\n");
        }
    }
    faults
}

/// Those of a case whose tables are held.
pub fn differences(text: &str, tables: &[(&str, String)]) -> String {
    // These tell which device did the work.
    if text.contains("explain analyze") {
        return String::new();
    }
    differences_in(&held(text, tables), false)
}

/// Orders, of which some cells are missing, and their shops.
fn tables(seed: u64, rows: usize) -> [(&'static str, String); 2] {
    const WORDS: [&str; 6] =
        ["red", "Köln", "a rather long word", "a rather long work", "green", "z"];
    let mut random = Rng::with_seed(seed);
    let mut orders = String::from("id,shop,wide,price,ratio,day,time,word,note,paid\n");
    for id in 0..rows {
        let cells = [
            random.i32(-3..40).to_string(),
            (random.i64(-9..9) << 40).to_string(),
            format!("{}.{:02}", random.i32(-90..900), random.u32(..100)),
            format!("{:e}", (random.f64() - 0.3) * 1e3),
            format!("20{}-{:02}-{:02}", random.u32(20..24), random.u32(1..13), random.u32(1..29)),
            format!("2024-03-{:02} {:02}:30:00", random.u32(1..4), random.u32(..24)),
            WORDS[random.usize(..WORDS.len())].into(),
            format!("{} {}", WORDS[random.usize(..WORDS.len())], random.u32(..100_000)),
            random.bool().to_string(),
        ];
        let cells =
            cells.map(|cell| if id > 3 && random.u8(..12) == 0 { String::new() } else { cell });
        orders += &format!("{id},{}\n", cells.join(","));
    }
    let shop = |number: usize| format!("{},{},{}\n", number % 33, WORDS[number % 6], number % 4);
    [
        ("orders", orders),
        ("shops", format!("shop,town,size\n{}", String::from_iter((0..36).map(shop)))),
    ]
}

const QUERIES: [&str; 37] = [
    "from orders",
    "select id, note from orders where price > 100 and word <> 'red'",
    "select id, price * 2 - shop as x, ratio / 3 as y, day + 1 as d from orders where paid",
    "select id from orders where note like '%long%1%' or shop in (1, 5, 7)",
    "select id, case when shop > 5 then word else note end as w from orders where day < date '2021-06-01'",
    "select count(*), count(price), sum(price), avg(price), min(day), max(time) from orders",
    "select sum(ratio), avg(ratio), min(ratio), max(ratio), sum(wide) from orders",
    "select sum(price * (1 - shop * 0.01)) from orders where shop between 3 and 9",
    "select count(*), sum(price) from orders where id < 0",
    "select word, count(*), sum(price), avg(shop) from orders group by 1",
    "select word, paid, min(note), max(note) from orders group by all order by 1 desc, 2",
    "select shop, count(distinct word), stddev(price), first(note) from orders group by 1",
    "select note, count(*) as n from orders group by 1 order by n desc, note limit 7",
    "select wide, day, sum(price) as s from orders group by all having s > 500",
    "select year(day) as y, month(day) as m, count(*) from orders group by all",
    "select shop, median(price) from orders group by 1",
    "select count(distinct note), count(distinct shop) from orders",
    "select id, note from orders order by note desc, id",
    "select id from orders order by ratio nulls first, id desc limit 20",
    "select id from orders order by word, day desc, price limit 50 offset 3",
    "select distinct word, paid from orders",
    "select id, town from orders join shops using (shop)",
    "select id, town from orders left join shops using (shop) where id % 3 = 0",
    "select id, town from shops full join orders using (shop)",
    "select id, size from orders join shops on word = town and orders.shop < shops.shop",
    "select town, sum(price) as s from orders join shops using (shop) where size < 3 group by 1 order by s",
    "select a.id, b.id from orders a join orders b on a.day = b.day and a.shop = b.shop",
    "select id from orders where shop in (select shop from shops where size = 1)",
    "select id from orders where shop not in (select shop from shops where size = 1)",
    "select id from orders o where not exists (from shops s where s.shop = o.shop and s.town <> o.word)",
    "select id from orders o where price > (select avg(price) from orders p where p.shop = o.shop)",
    "select id from orders where price = (select max(price) from orders)",
    "select n, count(*) from (select shop, count(*) as n from orders group by 1) group by 1",
    "select substring(note, 1, 3) as s, avg(strlen(note)) from orders group by 1",
    "select regexp_replace(word, 'r[a-z]+', '') as w, count(*), min(word) from orders group by 1",
    "select id, upper(word) || '!' as w from orders where regexp_matches(word, 'r.*k$') or shop = 1",
    "select lower(word) as w, sum(strpos(word, 'e')) from orders where price > 1 group by 1",
];

#[test]
fn the_gpu_answers_queries_of_held_tables() {
    let tables = tables(1, 1500);
    let faults = QUERIES.map(|text| differences_in(&held(text, &tables), true)).concat();
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn the_gpu_answers_queries_of_parquet() {
    let tables = tables(2, 700);
    let files = of_parquet("", &tables).files;
    let case = |text| case_of(text, &tables).with(|case| case.files = files.clone());
    let faults = QUERIES.map(|text| differences_in(&case(text), false)).concat();
    assert!(faults.is_empty(), "{faults}");
    assert_eq!(differences_in(&case(QUERIES[9]), true), "");
}

#[test]
fn a_float32_stands_for_its_shortest_decimal() {
    let as_parquet = |text: &str, values: Vec<Option<f32>>| {
        let batch = RecordBatch::try_from_iter([("x", Arc::new(Float32Array::from(values)) as _)]);
        let batch = batch.unwrap();
        let file = parquet_file(&batch, WriterProperties::builder());
        held(text, &[("singles", String::new())]).with(|case| case.files = vec![file])
    };
    let mut random = Rng::with_seed(6);
    let count = if emulator::real_gpu().is_some() { 100_000 } else { 4000 };
    let around_powers =
        (0..255u32).flat_map(|power| [0, 1, 0x7F_FFFF].map(|low| power << 23 | low));
    let any = around_powers.chain((0..count).map(|_| random.u32(..))).map(f32::from_bits);
    let any = Vec::from_iter(any.map(|value| value.is_finite().then_some(value)));
    for text in ["select x / 2 from singles", "from singles order by x desc limit 50"] {
        assert_eq!(differences_in(&as_parquet(text, any.clone()), true), "");
    }

    let short = Vec::from_iter((0..900).map(|_| Some(random.i32(-999..999) as f32 / 100.0)));
    let text = "select sum(x), min(x), avg(x * x), median(x) from singles where x > 0.1";
    assert_eq!(differences_in(&as_parquet(text, short), true), "");
}

#[test]
fn held_tables_of_any_length_agree() {
    let mut random = Rng::with_seed(3);
    // The longest has several blocks of each kernel, which the emulator would take minutes for.
    let longest = if emulator::real_gpu().is_some() { 9000 } else { 300 };
    for (seed, rows) in (0..).zip([1, 31, 32, 33, 64, 257, longest]) {
        let tables = tables(seed, rows);
        for _ in 0..5 {
            let text = QUERIES[random.usize(..QUERIES.len())];
            assert_eq!(differences_in(&held(text, &tables), false), "", "{rows} rows");
        }
    }
}

#[test]
fn what_does_not_fit_the_gpu_stays_on_the_host() {
    let tables = tables(4, 3000);
    for text in [QUERIES[1], QUERIES[9], QUERIES[25]] {
        let case = held(text, &tables);
        let expected = case.run(&Setup::on(None)).unwrap().0;
        // With some of these, the tables leave less room than it takes to fetch a column in one piece.
        for budget in [40_000, 55_000, 70_000, 85_000, 100_000] {
            for device in emulator::devices() {
                let mut setup =
                    Setup { auto: true, gpu_memory: Some(budget), ..Setup::on(Some(device)) };
                setup.tuning.wake_at_once = true;
                let (found, report) = case.run(&setup).unwrap();
                assert!(!report.declined.is_empty(), "{report:?}");
                assert_eq!(
                    Vec::from_iter(found.lines().filter(|line| !line.starts_with('!'))),
                    Vec::from_iter(expected.lines())
                );
            }
        }
    }
}

#[test]
fn memory_that_is_used_again_changes_no_answer() {
    let text = [QUERIES[10], QUERIES[25], QUERIES[29], QUERIES[25]].join(";");
    let case = held(&text, &tables(5, 300));
    let device = Device::new(Arc::new(Emulator::new(1).with_caching()));
    assert_eq!(
        case.run(&Setup::on(Some(device))).unwrap().0,
        case.run(&Setup::on(None)).unwrap().0
    );
}

/// A GPU that is lost takes a session's tables with it, so even under `auto` that may be an error.
#[test]
fn a_session_gives_the_answer_or_the_fault_of_its_gpu() {
    let case = held(QUERIES[20], &tables(6, 20));
    let (expected, _) = case.bytes(&Setup::on(None)).unwrap();
    emulator::each_fault(|device| {
        let mut setup = Setup { auto: true, threads: 1, ..Setup::on(Some(device)) };
        setup.tuning.wake_at_once = true;
        match case.bytes(&setup) {
            Ok((found, _)) => assert!(found == expected),
            Err(error) => {
                let causes = ["out of GPU memory", "the GPU failed"];
                assert!(causes.iter().any(|cause| error.starts_with(cause)), "{error}");
            }
        }
    });
}

/// Between their steps, these queries have rows that only the GPU holds.
#[test]
fn queries_of_parquet_survive_every_fault_of_the_gpu() {
    for (query, format) in [(20, Format::Arrow), (22, Format::JsonLines)] {
        let case = of_parquet(QUERIES[query], &tables(6, 20)).to(format);
        let (expected, _) = case.bytes(&Setup::on(None)).unwrap();
        emulator::each_fault(|device| {
            let mut setup = Setup { auto: true, threads: 1, ..Setup::on(Some(device)) };
            setup.tuning.wake_at_once = true;
            assert!(case.bytes(&setup).unwrap().0 == expected, "{}", QUERIES[query]);
        });
    }
}

#[test]
fn batches_come_once_each_whenever_the_gpu_fails() {
    let parquet = of_parquet(QUERIES[20], &tables(6, 20)).files.remove(0);
    let batches_on = |target: Target| {
        let mut job = Job { target, ..Job::on_cpu(1) };
        job.tuning.wake_at_once = true;
        let mut session = Session::new(Options::default(), |_, name, _| Err(name.into()));
        let origin = Origin::Reader("orders".into(), Box::new(Cursor::new(parquet.clone())));
        session.define_input("orders", vec![origin], Options::default());
        let context =
            Context { new_job: &|| job.clone(), interrupt: Interrupt::default(), output: None };
        let mut counts = Vec::new();
        let mut count = |batch: RecordBatch| {
            counts.push(batch.num_rows());
            Ok(())
        };
        let statement = Statement::parse_all(QUERIES[20]).unwrap().remove(0);
        session.run(&statement, &context, Destination::Batches(&mut count)).unwrap();
        counts
    };
    let expected = batches_on(Target::Cpu);
    emulator::each_fault(|device| {
        let open = Arc::new(move || Ok(device.clone()));
        assert_eq!(batches_on(Target::Auto { open, warm: true }), expected);
    });
}

#[test]
fn a_row_without_a_partner_changes_no_sum() {
    let tables = [
        ("few", "a\n1\n3\n".to_owned()),
        (
            "most",
            "a,n,x,t\n1,4,0.5,06\n2,99999999999999999999,12345678901234567890.25,0.5\n".to_owned(),
        ),
    ];
    let text =
        "select sum(n) as n, sum(x) as x, sum(t) as t from most where a in (select a from few)";
    let case = of_parquet(text, &tables);
    assert_eq!(case.run(&Setup::on(None)).unwrap().0, "n,x,t\n4,0.5,6\n");
    assert_eq!(differences_in(&case, false), "");
}

#[test]
fn a_bad_cell_in_a_row_without_a_partner_fails_on_no_device() {
    let tables = [
        ("few", "a,is_kept\n1,true\n2,false\n".to_owned()),
        ("more", "a,b\n1,10\n2,20\n3,30\n".to_owned()),
        ("most", "b,code\n10,7\n20,none\n30,none at all\n".to_owned()),
    ];
    const CODES: &str = "(select b, code::int as number from most)";
    for text in [
        format!("select number from {CODES} where b in (select b from more where a = 1)"),
        format!("select number from few join more using (a) join {CODES} using (b) where is_kept"),
        format!(
            "create table held as from more;
             select number from held join {CODES} using (b) where a = 1"
        ),
    ] {
        let case = of_parquet(&text, &tables);
        assert_eq!(case.run(&Setup::on(None)).unwrap().0, "number\n7\n", "{text}");
        assert_eq!(differences_in(&case, false), "");
    }
}
