//! Jobs that outgrow the GPU's memory, and GPUs that are absent or fail.

use std::sync::Arc;

use emulator::Emulator;
use exec::{Job, Target, Tuning};
use formats::input::{Options, Origin};
use gpu::Device;
use warpmill_operators::{Plan, Summary};

use crate::common::{Case, Setup, ask};

/// Two rows for each of `groups` groups, and the answer.
fn many_groups(groups: usize) -> (Case, String) {
    let key = |group: usize| format!("{group:06}{}", "-long".repeat(group % 3 * 2));
    let rows: String = (0..2 * groups)
        .map(|row| format!("{},{}\n", key(row % groups), ["1", "2e0"][row / groups]))
        .collect();
    let answer: String = (0..groups).map(|group| format!("{},2,3.0\n", key(group))).collect();
    (ask(format!("k,x\n{rows}"), "k", "count(*) as n, sum(x) as s"), format!("k,n,s\n{answer}"))
}

#[test]
fn groups_grow_on_the_gpu_or_move_to_the_host() {
    let (case, expected) = many_groups(40_000);
    for device in emulator::devices() {
        let roomy = Setup::on(Some(device));
        let (answer, report) = case.run(&roomy).unwrap();
        assert!(answer == expected && report.spills == 0);

        let (answer, report) =
            case.run(&Setup { gpu_memory: Some(3 << 20), ..roomy.clone() }).unwrap();
        assert!(answer == expected);
        assert!(
            report.spills > 0 && report.gpu_memory <= 3 << 20 && report.cpu_bytes == 0,
            "{report:?}"
        );

        let error = case.run(&Setup { gpu_memory: Some(1000), ..roomy }).unwrap_err();
        assert!(error.starts_with("out of GPU memory"), "{error}");
    }
}

#[test]
fn full_sized_batches_give_the_same_answer() {
    let (case, expected) = many_groups(60_000);
    for device in emulator::real_gpu().map(Some).into_iter().chain([None]) {
        let setup = Setup { tuning: Tuning::default(), threads: 8, ..Setup::on(device) };
        assert!(case.run(&setup).unwrap().0 == expected);
    }
}

#[test]
fn many_groups_come_in_the_order_of_all_their_keys() {
    let mut random = fastrand::Rng::with_seed(1);
    // Half of the groups share their first two keys, which leaves some ranges empty and one full.
    let mut keys = Vec::from_iter((0..70_000).map(|row| match row % 2 {
        0 => (7, 7, row),
        _ => (random.u32(..50), random.u32(..), row),
    }));
    let line = |(a, b, c): &(u32, u32, u32)| format!("k{a:02},k{b:010},k{c:05},1\n");
    let case = ask(
        format!("a,b,c,x\n{}", String::from_iter(keys.iter().map(line))),
        "a,b,c",
        "sum(x) as x",
    );
    keys.sort_unstable();
    let (found, _) = case.run(&Setup { threads: 4, ..Setup::on(None) }).unwrap();
    assert!(found == format!("a,b,c,x\n{}", String::from_iter(keys.iter().map(line))));
}

#[test]
fn a_lost_gpu_means_a_second_pass_or_an_error() {
    let (case, expected) = many_groups(30_000);
    for launches in [0, 4, 12] {
        let failing = || {
            let mut setup =
                Setup::on(Some(Device::new(Arc::new(Emulator::new(1).lost_after(launches)))));
            // One-byte chunks keep the CPU from finishing before the GPU is ready.
            setup.tuning = Tuning {
                cpu_chunk_bytes: 1,
                batch_bytes: 50_000,
                wake_at_once: true,
                ..setup.tuning
            };
            Setup { threads: 1, ..setup }
        };
        let lost = "the GPU failed: the emulator was told to fail";
        assert_eq!(case.run(&failing()).unwrap_err(), lost);
        assert_eq!(case.run(&Setup { auto: true, piped: true, ..failing() }).unwrap_err(), lost);
        if launches == 4 {
            let (answer, _) = case.run(&Setup { auto: true, ..failing() }).unwrap();
            assert!(answer == format!("{expected}! {lost}; the job was done again on the CPU\n"));
        }
    }
}

#[test]
fn auto_does_without_a_gpu_and_small_jobs_never_ask_for_one() {
    let query = ask("", "", "count(*)").query;
    let absent = gpu::Error::Unavailable("none".into());
    let run = |wake_at_once| {
        let error = absent.clone();
        let target = Target::Auto { open: Arc::new(move || Err(error.clone())), warm: false };
        let tuning = Tuning { wake_at_once, ..Tuning::default() };
        let job = Job { target, tuning, ..Job::on_cpu(2) };
        let input = Origin::Reader("text".into(), Box::new(&b"x\n1\n"[..]));
        let plan = Plan::Read(vec![input], Options::default());
        plan.answer(&job, &Summary::Aggregate(query.clone()), None).unwrap().report.clone()
    };
    assert_eq!(run(false).gpu_fault, None);
    let report = run(true);
    // The job does not wait to learn why there is none.
    assert!(matches!(report.gpu_fault, Some(gpu::Error::Unavailable(_))), "{report:?}");
    assert_eq!((report.cpu_bytes, report.notices.len()), (2, 0));
}

#[test]
fn every_fault_of_the_gpu_is_survived() {
    let (case, _) = many_groups(150);
    case.survives_faults();
    case.with(|case| case.query.aggregates = "median(x), count(distinct x)".into())
        .survives_faults();
}

#[test]
fn the_gpu_works_from_memory_that_cannot_be_pinned() {
    let (case, expected) = many_groups(3000);
    let device = Device::new(Arc::new(Emulator::new(1).without_pinning()));
    let (answer, report) = case.run(&Setup::on(Some(device))).unwrap();
    assert!(answer == expected && report.cpu_bytes == 0);
}

#[test]
fn auto_never_waits_for_a_module() {
    let rows = String::from_iter((0..30_000).map(|row| format!("{},{row}\n", row % 3)));
    let case = ask(format!("k,x\n{rows}"), "k", "median(x) as m");
    emulator::each_stall(|device| {
        let mut setup = Setup { auto: true, ..Setup::on(Some(device)) };
        setup.tuning = Tuning { wake_at_once: true, cpu_chunk_bytes: 8, ..setup.tuning };
        assert_eq!(case.run(&setup).unwrap().0, "k,m\n0,14998.5\n1,14999.5\n2,15000.5\n");
    });
}
