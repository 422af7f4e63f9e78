//! Runs the files in `cases` on the CPU, the emulator and the GPU.
//!
//! Blank lines divide a file into blocks. A block that starts with `-- table NAME` is that table as CSV.
//! Any other is statements, a line `--`, and their output. An error is written as `error: …`, and a
//! notice as `! …`.

#[path = "cases/conditions.rs"]
mod conditions;
#[path = "cases/first_rows.rs"]
mod first_rows;
#[path = "../../formats/tests/harness/mod.rs"]
mod harness;
#[path = "cases/late_scans.rs"]
mod late_scans;
#[path = "cases/pages.rs"]
mod pages;
#[path = "cases/properties.rs"]
mod properties;
#[path = "cases/repeats.rs"]
mod repeats;
#[path = "cases/resident.rs"]
mod resident;
#[path = "cases/takeover.rs"]
mod takeover;
#[path = "cases/zones.rs"]
mod zones;

use std::collections::{HashMap, HashSet};

use arrow_array::RecordBatch;
use exec::{Interrupt, Job, Report};
use formats::input::{Options, Origin};
use formats::output::Destination;
use harness::{Case, Engine, Setup};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterPropertiesBuilder;
use warpmill_sql::{Context, Session, Statement};

/// Every file may use these.
const SHARED_TABLES: &str = include_str!("cases/tables.sql");

#[derive(Debug, Clone)]
struct Script {
    text: String,
    tables: Vec<String>,
}

impl Engine for Script {
    fn run(
        &self,
        job: &Job,
        origins: Vec<Origin>,
        options: Options,
        to: Destination<'_>,
    ) -> column::Result<Report> {
        let mut session = Session::new(options.clone(), |_, name, _| Err(name.into()));
        for (name, origin) in self.tables.iter().zip(origins) {
            session.define_input(name, vec![origin], options.clone());
        }
        let context =
            Context { new_job: &|| job.clone(), interrupt: Interrupt::default(), output: None };
        let Destination::Bytes(out, style) = to else { unreachable!("the harness takes bytes") };
        let mut report = Report::default();
        for statement in Statement::parse_all(&self.text)? {
            report.add(session.run(&statement, &context, Destination::Bytes(out, style))?);
        }
        Ok(report)
    }
}

fn case_of(text: &str, tables: &[(&str, String)]) -> Case<Script> {
    let names = tables.iter().map(|(name, _)| name.to_string()).collect();
    let files = tables.iter().map(|(_, csv)| csv.clone().into_bytes()).collect();
    Case::new("", Script { text: text.into(), tables: names }).with(|case| case.files = files)
}

/// A file that the `parquet` crate writes.
fn parquet_file(batch: &RecordBatch, properties: WriterPropertiesBuilder) -> Vec<u8> {
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

/// What `make` gives for each number that is not missing.
fn each<T>(numbers: Vec<Option<i64>>, make: fn(i64) -> T) -> impl Iterator<Item = Option<T>> {
    numbers.into_iter().map(move |number| number.map(make))
}

fn check(file: &str) {
    let mut tables = Vec::new();
    let mut faults = String::new();
    let mut count = 0;
    for block in file.split("\n\n").map(|block| block.trim_end_matches('\n')) {
        if let Some((name, csv)) =
            block.strip_prefix("-- table ").and_then(|rest| rest.split_once('\n'))
        {
            tables.push((name, format!("{csv}\n")));
            continue;
        }
        let (text, expected) = block.split_once("\n--\n").expect("a case has its output");
        let found =
            case_of(text, &tables).everywhere().unwrap_or_else(|error| format!("error: {error}"));
        if found.trim_end_matches('\n') != expected {
            faults += &format!("{text}\n-- gives\n{found}\n-- but should give\n{expected}\n\n");
        }
        faults += &resident::differences(text, &tables);
        count += 1;
    }
    assert!(count > 0 && faults.is_empty(), "{faults}");
}

macro_rules! files {
    ($($name:ident,)*) => {$(
        #[test]
        fn $name() {
            let cases = include_str!(concat!("cases/", stringify!($name), ".sql"));
            check(&format!("{SHARED_TABLES}\n{cases}"));
        }
    )*};
}

files! {
    errors,
    groups,
    joins,
    nested,
    rows,
    sets,
    statements,
    subqueries,
    types,
    windows,
}

fn sales() -> [(&'static str, String); 1] {
    [("sales", "town,total\nBonn,1.5\nKöln,7\nBonn,2\n".into())]
}

#[test]
fn a_filtered_group_by_stays_on_the_gpu() {
    let text = "select town, sum(twice) as s from (select town, 2 * total as twice from sales)
                where twice > 3 group by all having s > 0 order by s desc limit 1";
    case_of(text, &sales()).runs_on_the_gpu().gives("town,s\nKöln,14.0\n");
}

#[test]
fn a_join_survives_every_fault_of_the_gpu() {
    let text = "select a.town, sum(b.total) from sales a join sales b using (town) where a.total > 1 group by 1";
    let [(name, csv)] = sales();
    let more = String::from_iter((0..200).map(|number| format!("Ulm {number},3\n")));
    case_of(text, &[(name, csv + &more)]).survives_faults();
}

#[test]
fn the_other_operators_survive_every_fault_of_the_gpu() {
    let [(name, csv)] = sales();
    let more = String::from_iter((0..30).map(|number| format!("Ulm {},3\n", number % 7)));
    let tables = [(name, csv + &more)];
    for text in [
        "select distinct town from sales",
        "select town from sales except all select town from sales where total > 2",
        "select town, sum(total) over (partition by town order by total) from sales",
        "select a.town from sales a full join sales b on a.town = b.town and a.total < b.total",
    ] {
        case_of(text, &tables).survives_faults();
    }
}

/// A few wanted keys, and more rows than are sampled, with this `late` one at their end.
fn probed(text: &str, late: &str) -> Case<Script> {
    let row =
        |n: usize| format!("{n},{},{}.5,2024-01-{:02},{:>90}\n", n % 9, n % 7, 1 + n % 28, 'x');
    let rows = String::from_iter((0..PROBED_ROWS).map(row));
    let tables = [
        ("few", "key,is_wanted\n3,1\n700,1\n5,0\n-1,2\n".into()),
        ("many", format!("key,size,price,day,padding\n{rows}{late}\n")),
    ];
    case_of(text, &tables)
}

const PROBED_ROWS: usize = 4000;

#[track_caller]
fn gives_on_each_device(case: &Case<Script>, expected: &str) {
    for device in emulator::devices().into_iter().map(Some).chain([None]) {
        assert_eq!(case.run(&Setup::on(device)).unwrap().0, expected, "{:?}", case.query);
    }
}

#[test]
fn keys_thin_out_a_scan_of_text_in_one_pass() {
    let text = "select key, size + 1 as s, price * 2 as p, day + 1 as d
                from few join many using (key) where is_wanted = 1 and size < 8";
    let case = probed(text, "NA,1,1,,x");
    gives_on_each_device(&case, "key,s,p,d\n3,4,7.0,2024-01-05\n700,8,1.0,2024-01-02\n");

    for device in emulator::devices() {
        let case = probed(&format!("explain analyze {text}"), "NA,1,1,,x");
        let (steps, report) = case.run(&Setup::on(Some(device))).unwrap();
        let scan = steps.lines().find(|step| step.contains("filter by keys")).unwrap();
        assert!(scan.contains(",2,") && scan.contains("gpu"), "{steps}");
        let surveys = report.phases.iter().find(|(name, _)| *name == "survey types").unwrap();
        assert!(surveys.1.is_zero(), "{report:?}");
    }
}

#[test]
fn a_scan_joins_small_tables_and_groups_in_one_pass() {
    let text = "select is_wanted, count(*) as n, sum(price) as s from few join many using (key) group by 1";
    probed(text, "NA,1,1,,x").runs_on_the_gpu().gives("is_wanted,n,s\n0,1,5.5\n1,2,4.0\n");
    let steps =
        probed(&format!("explain analyze {text}"), "NA,1,1,,x").run(&Setup::on(None)).unwrap().0;
    assert!(steps.contains("filter, join, aggregate"), "{steps}");

    for (late, wanted) in [
        ("3.0,1,1,,x", "3,5.0"),
        ("3.5,1,1,,x", "2,4.0"),
        ("3.00000000000000000001,1,1,,x", "2,4.0"),
    ] {
        gives_on_each_device(&probed(text, late), &format!("is_wanted,n,s\n0,1,5.5\n1,{wanted}\n"));
    }
}

#[test]
fn a_late_padded_double_stays_apart_from_its_shortest_spelling() {
    let text = "select count(*) as n from (select distinct price from many where price < 1)";
    gives_on_each_device(&probed(text, "1,1,0.1,,x\n1,1,0.10000000000000001,,x"), "n\n3\n");
}

#[test]
fn rows_without_a_partner_still_decide_the_types() {
    let text = "select size + 1 as s, coalesce(day, day) as d from few join many using (key)
                where is_wanted = 1 and few.key = 3";
    for (late, expected) in [
        ("1,2.0,1,,x", "s,d\n4.0,2024-01-04\n"),
        ("1,2,1,2024-01-01 10:00,x", "s,d\n4,2024-01-04T00:00:00\n"),
        ("3.0,2,1,,x", "s,d\n4,2024-01-04\n3,\n"),
    ] {
        gives_on_each_device(&probed(text, late), expected);
    }
    let text = "select coalesce(price, 0) as p
                from (from few where is_wanted = 2) few left join many using (key)";
    gives_on_each_device(&probed(text, "1,1,1,,x"), "p\n0.0\n");
}

#[test]
fn statements_past_the_limits_are_refused() {
    let error_of = |text: &str| case_of(text, &sales()).somewhere(0).unwrap_err();
    let doubling = (1..40).map(|at| format!(", t{at} as (from t{0} union all from t{0})", at - 1));
    let error = error_of(&format!("with t0 as (select 1){} from t39", String::from_iter(doubling)));
    assert!(error.contains("more than 2000 selects"), "{error}");

    let aliases = (1..60).map(|at| format!(", a{0} + a{0} as a{at}", at - 1));
    let error = error_of(&format!("select total as a0{} from sales", String::from_iter(aliases)));
    assert!(error.contains("too much to be repeated"), "{error}");

    let error = error_of(&format!("select {}1{}", "(".repeat(99), ")".repeat(99)));
    assert!(error.contains("nest more than 40 deep"), "{error}");
    let error = error_of(&format!("select 1{}", " + 1".repeat(24_000)));
    assert!(error.contains("chains more than 256"), "{error}");
    let error = error_of(&format!("select 1{}", " union select 1".repeat(16_000)));
    assert!(error.contains("more than 2000 selects"), "{error}");
}

#[test]
fn values_that_double_in_each_query_are_worked_out_once() {
    let layers = (1..=50).map(|at| format!(", t{at} as (select x + x as x from t{})", at - 1));
    let text = format!(
        "with t0 as (select count(*) as x from sales){} from t50",
        String::from_iter(layers)
    );
    case_of(&text, &sales()).gives_somewhere(0, &format!("x\n{}\n", 3u64 << 50));
}

/// So many rows that each operator has several shares and waves.
#[test]
fn large_tables_agree_with_plain_loops() {
    for (seed, different) in [(1, 7), (2, 30_000), (3, 1 << 40)] {
        let mut random = fastrand::Rng::with_seed(seed);
        let keys = Vec::from_iter((0..50_000).map(|_| random.u64(..different)));
        let lines = keys.iter().enumerate().map(|(id, key)| format!("{id},{key},k{key}\n"));
        let tables = [("t", format!("id,key,name\n{}", String::from_iter(lines)))];
        let check = |text: &str, expected: Vec<usize>| {
            let expected =
                format!("id\n{}", String::from_iter(expected.iter().map(|id| format!("{id}\n"))));
            for device in [None].into_iter().chain(emulator::real_gpu().map(Some)) {
                let mut setup = Setup::on(device);
                setup.tuning.wave_rows = 9000;
                setup.tuning.cpu_chunk_bytes = 5000;
                assert!(
                    case_of(text, &tables).run(&setup).unwrap().0 == expected,
                    "{text}, seed {seed}"
                );
            }
        };

        let mut seen = HashSet::new();
        let firsts = Vec::from_iter((0..keys.len()).filter(|&id| seen.insert(keys[id])));
        check("select distinct on (key) id from t", firsts.clone());
        check("select distinct on (name) id from t", firsts);

        let mut sorted = Vec::from_iter(0..keys.len());
        sorted.sort_by_key(|&id| std::cmp::Reverse(keys[id]));
        check("select id from t order by key desc", sorted.clone());
        check("select id from t order by -key limit 20 offset 5", sorted[5..25].into());

        let mut partners = HashMap::<_, Vec<_>>::new();
        for id in (0..keys.len()).step_by(2500) {
            partners.entry(keys[id]).or_default().push(id);
        }
        let joined =
            Vec::from_iter(keys.iter().filter_map(|key| partners.get(key)).flatten().copied());
        check("select b.id from t a join t b using (key) where b.id % 2500 = 0", joined.clone());
        check("select b.id from t a join t b using (name) where b.id % 2500 = 0", joined);
    }
}
