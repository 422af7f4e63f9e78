//! Jobs whose filter the GPU tests, as far as it can, while the CPU does the rest.

use crate::common::{Case, Setup, convert};

fn table(rows: usize) -> String {
    let row = |n: usize| match n % 50 {
        7 => ",\n".into(),
        8 => format!(",\"no\n{n}\"\r\n"),
        _ => format!("{n},row {n} of the table\n"),
    };
    format!("n,t\n{}", String::from_iter((0..rows).map(row)))
}

/// Checks that the GPU reads all rows, and leaves so many to the CPU.
#[track_caller]
fn leaves(case: &Case, rows: u64) {
    for device in emulator::devices() {
        let (_, report) = case.run(&Setup::on(Some(device))).unwrap();
        assert_eq!((report.cpu_bytes, report.deferred_rows), (0, rows), "{report:?}");
    }
}

#[test]
fn the_gpu_tests_the_sides_that_it_can() {
    let case = convert(table(500)).filter("sqrt(n) > 15 and n % 100 = 1 and t like 'row%'");
    leaves(&case, 5);
    case.select("n").gives("n\n301\n401\n! left out 10 empty rows\n");
}

#[test]
fn the_gpu_filters_for_columns_that_it_cannot_work_out() {
    let case = convert(table(500)).filter("n % 200 = 4").select("split_part(t, ' ', 2) as v");
    leaves(&case, 3);
    case.gives("v\n4\n204\n404\n! left out 10 empty rows\n");
}

#[test]
fn a_filter_that_leaves_most_rows_stays_on_the_cpu() {
    for device in emulator::devices() {
        let case = convert(table(500)).filter("n > 20 and sqrt(n) > 15");
        assert_eq!(case.run(&Setup::on(Some(device))).unwrap().1.cpu_only, Some("sqrt"));
    }
}

#[test]
fn a_fault_among_the_rows_that_are_left_has_its_place() {
    let case = convert(table(200) + "x,row\n").filter("n % 100 = 1 and strpos(t, '#') >= 0");
    case.fails("1.csv: line 206, column 1 (\"n\"): \"x\" is not a number");
}

#[test]
fn sifting_survives_every_fault_of_the_gpu() {
    convert(table(60)).filter("n % 20 = 1 and sqrt(n) > 1").survives_faults();
}
