//! Statements of Parquet that start on the CPU, and whose scans a GPU takes over once it has opened.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use emulator::Emulator;
use exec::{Interrupt, Job, Report, Target};
use formats::input::{Options, Origin};
use formats::output::{Destination, Format, Style};
use gpu::Device;
use parquet::file::properties::WriterProperties;
use tempfile::TempDir;
use warpmill_sql::{Context, Session, Statement};

use super::parquet_file;

const ROWS: i64 = 3000;
const GROUPS: &str = "select id % 3 as k, count(*) from sales group by 1";
const COUNTS: &str = "0,1000\n1,1000\n2,1000\n";
const JOIN: &str = "select count(*), sum(sales.id) from sales join shops on shop = shops.id";

/// Two files, of which the larger has many row groups.
fn tables() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, rows) in [("sales", ROWS), ("shops", 5)] {
        let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(0..rows));
        let shops: ArrayRef = Arc::new(Int64Array::from_iter_values((0..rows).map(|id| id % 10)));
        let columns = [("id", ids), (if name == "sales" { "shop" } else { "size" }, shops)];
        let batch = RecordBatch::try_from_iter(columns).unwrap();
        let properties = WriterProperties::builder().set_max_row_group_row_count(Some(20));
        std::fs::write(folder.path().join(name), parquet_file(&batch, properties)).unwrap();
    }
    folder
}

/// Runs a statement whose GPU is closed, on a thread that is slow enough to be overtaken.
fn run(text: &str, folder: &TempDir, device: gpu::Result<Device>) -> (String, Report) {
    // Each plan finds it closed, so each has to be taken over.
    run_with(text, folder, device, None, &|| false)
}

fn run_with(
    text: &str,
    folder: &TempDir,
    device: gpu::Result<Device>,
    gpu_memory: Option<usize>,
    is_open: &(dyn Fn() -> bool + Sync),
) -> (String, Report) {
    let has_device = device.is_ok();
    let open = Arc::new(move || device.clone());
    let new_job = || {
        let target = Target::Auto { open: open.clone(), warm: is_open() };
        let pause = |_, _| std::thread::sleep(Duration::from_millis(3));
        let mut job = Job { target, gpu_memory, ..Job::on_cpu(1) };
        job.progress = has_device.then_some(Arc::new(pause));
        job.tuning.wake_at_once = true;
        job
    };
    let mut session = Session::new(Options::default(), |_, name, _| Err(name.into()));
    for name in ["sales", "shops"] {
        let origin = Origin::Path(folder.path().join(name));
        session.define_input(name, vec![origin], Options::default());
    }
    let context = Context { new_job: &new_job, interrupt: Interrupt::default(), output: None };
    let statement = Statement::parse_all(text).unwrap().remove(0);
    let mut out = Vec::new();
    let style = Style::new(Format::Delimited(b','));
    let report = session.run(&statement, &context, Destination::Bytes(&mut out, &style)).unwrap();
    let (_, rows) = str::from_utf8(&out).unwrap().split_once('\n').unwrap();
    (rows.into(), report)
}

fn has_phase(report: &Report, name: &str) -> bool {
    report.phases.iter().any(|(own, _)| *own == name)
}

#[test]
fn a_gpu_takes_over_the_scans_of_a_group_by_and_of_a_join() {
    let folder = tables();
    let sum: i64 = (0..ROWS).filter(|id| id % 10 < 5).sum();
    let cases = [
        (GROUPS, COUNTS.to_owned(), "group whole columns"),
        (JOIN, format!("1500,{sum}\n"), "filter and compute whole columns"),
    ];
    for (text, expected, phase) in cases {
        for device in emulator::devices() {
            let (rows, report) = run(text, &folder, Ok(device));
            assert_eq!(rows, expected);
            assert!(has_phase(&report, "scan until the GPU took over"), "{report:?}");
            assert!(has_phase(&report, phase), "{report:?}");
        }
        let no_gpu = gpu::Error::Unavailable("there is none".into());
        let (rows, report) = run(text, &folder, Err(no_gpu));
        assert_eq!(rows, expected);
        assert_eq!(report.gpu_steps, 0);
    }
}

#[test]
fn the_threads_keep_a_scan_that_the_gpu_could_not_finish() {
    let folder = tables();
    let window = "select max(place) from
        (select rank() over (order by sales.id) as place from sales join shops on shop = shops.id)";
    for device in emulator::devices() {
        let (rows, report) = run(window, &folder, Ok(device.clone()));
        assert_eq!(rows, "1500\n");
        assert!(!has_phase(&report, "filter and compute whole columns"), "{report:?}");

        let (rows, report) = run(JOIN, &folder, Ok(device.with_budget(50_000)));
        assert!(rows.starts_with("1500,"));
        assert!(has_phase(&report, "scan"), "{report:?}");
    }
}

#[test]
fn no_gpu_is_opened_for_columns_that_exceed_the_budget() {
    let join = "select sales.id from sales join shops on sales.id = shops.id order by 1";
    for device in emulator::devices() {
        let (rows, report) = run_with(join, &tables(), Ok(device), Some(10), &|| false);
        assert_eq!(rows, "0\n1\n2\n3\n4\n");
        assert!(!has_phase(&report, "open the GPU"), "{report:?}");
    }
}

#[test]
fn the_threads_start_again_if_the_gpu_fails_after_its_takeover() {
    let lost = Device::new(Arc::new(Emulator::new(1).lost_after(0)));
    let (rows, report) = run(GROUPS, &tables(), Ok(lost));
    assert_eq!(rows, COUNTS);
    assert!(report.notices.iter().any(|own| own.ends_with("the CPU did the rest")), "{report:?}");
}

#[test]
fn a_join_gives_its_answer_whenever_the_gpu_opens() {
    let folder = tables();
    let sum: i64 = (0..ROWS).filter(|id| id % 10 < 5).sum();
    for device in emulator::devices() {
        for cold_jobs in 0..14 {
            let jobs = AtomicU64::new(0);
            let is_open = || jobs.fetch_add(1, Relaxed) >= cold_jobs;
            let (rows, report) = run_with(JOIN, &folder, Ok(device.clone()), None, &is_open);
            assert_eq!(rows, format!("1500,{sum}\n"));
            assert!(has_phase(&report, "join whole columns"), "{report:?}");
        }
    }
}

#[test]
fn no_scan_is_given_up_for_a_gpu_whose_kernels_do_not_load() {
    let folder = tables();
    emulator::each_stall(|device| assert_eq!(run(GROUPS, &folder, Ok(device)).0, COUNTS));
}
