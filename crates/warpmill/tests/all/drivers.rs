//! The command with a driver that is new, broken or slow. `mock_driver.cpp` stands in for it.

#[path = "../../src/cli/commands/devices/trials.rs"]
mod trials;

use std::sync::Arc;

use emulator::Emulator;
use warpmill::{Device, Resources};

use crate::common::{Folder, Ran};
use trials::TRIALS;

pub const MOCK: &str = include_str!("mock_driver.cpp");
/// It is long enough for `auto` to wake the GPU.
const TRAINING: &str = "forest train y t.csv --trees 60 --threads 1";

/// A folder with the mock, the toolkit's stub, and a table.
fn with_driver() -> Folder {
    let row = |n: u32| format!("{},{},{},{}\n", n % 97, n % 89, n % 83, n % 97 + n % 89);
    let folder = Folder::with(format!("a,b,c,y\n{}", String::from_iter((0..40_000).map(row))));
    folder.write("mock.cpp", MOCK);
    let build = "c++ -shared -fPIC mock.cpp";
    let built = folder.shell(&format!("{build} -o libcuda.so.1 && {build} -DSTUB -o libcuda.so"));
    assert_eq!(built.status, 0, "{built:?}");
    folder
}

fn run(folder: &Folder, setting: &str, line: &str) -> Ran {
    folder.shell(&format!("export LD_LIBRARY_PATH=$PWD {setting}; warpmill {line}"))
}

#[test]
fn the_toolkits_stub_is_passed_over() {
    let ran = run(&with_driver(), "", "devices");
    assert!(ran.out.contains("gpu:0  Mock, "), "{ran:?}");
}

#[test]
fn a_status_that_is_new_is_an_error_from_any_function() {
    let folder = with_driver();
    let functions = MOCK.lines().filter_map(|line| line.strip_prefix("CALL(")?.split(',').next());
    for function in functions {
        let ran =
            run(&folder, &format!("MOCK_FAILS={function}"), "agg 'sum(a)' t.csv --device gpu");
        let is_told = ran.said.contains("gave an unknown error (226)");
        assert!(ran.status == 1 && is_told && ran.out.is_empty(), "{function}: {ran:?}");
    }
}

#[test]
fn refused_pinning_does_not_stop_a_job_short_of_its_kernels() {
    let setting = "MOCK_FAILS=cuMemHostRegister_v2";
    let ran = run(&with_driver(), setting, "agg 'sum(a)' t.csv --device gpu");
    assert!(ran.said.contains("cuLaunchKernel gave"), "{ran:?}");
}

#[test]
fn auto_does_without_a_driver_that_fails_or_hangs() {
    let folder = with_driver();
    assert_eq!(run(&folder, "", &format!("{TRAINING} -o expected --device cpu")).status, 0);
    for setting in ["", "MOCK_FAILS=cuInit", "MOCK_HANGS=cuInit", "MOCK_HANGS=cuModuleLoadData"] {
        let ran = run(&folder, setting, &format!("{TRAINING} -o found && cmp found expected"));
        assert_eq!(ran.status, 0, "{setting}: {ran:?}");
        assert_eq!(folder.shell("rm hung").status == 0, setting.contains("HANGS"), "{setting}");
    }
}

#[test]
fn a_job_knows_its_budget_before_the_gpu_opens() {
    let folder = with_driver();
    let keys = String::from_iter((0..20_000).map(|key| format!("{key}\n")));
    folder.write("keys.csv", format!("key\n{keys}"));
    let join = "sql 'select count(*) from \"t.csv\" join \"keys.csv\" on y = key' -v";
    for (budget, is_crowded) in [("2M", true), ("2G", false)] {
        let ran = run(&folder, "", &format!("{join} --gpu-memory {budget}"));
        assert!(ran.out.ends_with("\n40000\n"), "{ran:?}");
        assert_eq!(ran.said.contains("a join with so many keys"), is_crowded, "{ran:?}");
    }
}

#[test]
fn the_check_tells_of_each_engine() {
    let ran = run(&with_driver(), "", "devices --check");
    assert_eq!((ran.status, ran.out.matches("FAILED: the GPU failed").count()), (1, 18), "{ran:?}");
    assert!(ran.out.contains("GB/s") && ran.said.contains("18 of the checks failed"));

    let ran = Folder::with("").run("devices --check");
    match emulator::real_gpu() {
        Some(_) => assert_eq!((ran.status, ran.out.matches("the same as").count()), (0, 18)),
        None => assert!(ran.status == 1 && ran.said.contains("no GPU to check"), "{ran:?}"),
    }
}

#[test]
fn the_check_runs_every_module_of_kernels() {
    /// No machine has a GPU of this number, so the other tests keep theirs.
    const ORDINAL: usize = 1000;
    let emulator = Arc::new(Emulator::new(1));
    warpmill::internal::adopt_gpu(ORDINAL, gpu::Device::new(emulator.clone()));
    let table = trials::table(3000);
    for (name, trial) in TRIALS {
        let expected = trial(&table, &Resources::new().device(Device::Cpu)).unwrap();
        let found = trial(&table, &Resources::new().device(Device::Gpu(ORDINAL))).unwrap();
        assert!(found == expected, "{name}");
    }
    assert_eq!(emulator.unused_modules(), ["matrix"]);
}
