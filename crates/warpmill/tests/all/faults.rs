//! The program on a machine that lets it down.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::common::*;

/// Commands of every engine, on `in.csv`.
const JOBS: [&str; 8] = [
    "groupby k median(x) in.csv",
    "convert in.csv --to parquet",
    "explode k --sep 1 in.csv",
    "stats in.csv",
    "top x 100000 in.csv",
    "scan m.toml in.csv",
    "forest predict m.forest in.csv",
    "bzip2 -c in.csv",
];

fn prepared(rows: usize) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let text = String::from_iter((0..rows).map(|row| format!("{row},{}\n", row % 7)));
    fs::write(folder.path().join("in.csv"), format!("k,x\n{text}")).unwrap();
    fs::copy(root().join("examples/commas.toml"), folder.path().join("m.toml")).unwrap();
    let trained =
        shell(folder.path(), "\"$0\" forest train x in.csv --limit 50 --trees 2 -o m.forest");
    assert_eq!(trained.status, 0, "{trained:?}");
    folder
}

/// Runs a script in which `$0` is the program.
fn shell(folder: &Path, script: &str) -> Ran {
    let mut shell = Command::new("sh");
    let script = script.replace("median(x)", "'median(x)'");
    shell.args(["-c", &script]).arg(program()).current_dir(folder).env_remove("WARPMILL_DEVICE");
    run(shell, "")
}

#[test]
fn a_full_disk_is_an_error() {
    let folder = prepared(1000);
    for job in JOBS {
        let ran = shell(folder.path(), &format!("\"$0\" {job} > /dev/full"));
        assert!(ran.status == 1 && ran.said.contains("No space left"), "{job}: {ran:?}");
    }
}

/// Runs a job within so many kilobytes. It must write what is in `whole` to `out`, or say why not.
fn is_refused(folder: &Path, job: &str, kilobytes: u64) -> bool {
    // The program's own file takes up addresses too.
    let kilobytes = kilobytes + program().metadata().unwrap().len() / 1000;
    let ran = shell(folder, &format!("ulimit -v {kilobytes}; {job} && cmp out whole && rm out"));
    if ran.status != 0 {
        let is_clear =
            ["out of memory", "cannot start"].iter().any(|cause| ran.said.contains(cause));
        assert!(ran.status == 1 && is_clear && ran.said.lines().count() == 1, "{job}: {ran:?}");
        assert!(job.ends_with("> out") || folder.read_dir().unwrap().count() == 4, "{job}");
    }
    ran.status != 0
}

#[test]
fn a_cap_on_memory_gives_the_answer_or_one_line_and_no_file() {
    let folder = prepared(100_000);
    let mut refusals = 0;
    for job in JOBS {
        let to = if job.starts_with("bzip2") { ">" } else { "-o" };
        let job = format!("\"$0\" {job} --device cpu --threads 40 {to} out");
        assert_eq!(shell(folder.path(), &format!("{job} && mv out whole")).status, 0);
        let caps = [40_000, 150_000, 400_000];
        refusals += caps.into_iter().filter(|&cap| is_refused(folder.path(), &job, cap)).count();
    }
    assert!(refusals > 0);
}

#[test]
fn a_cap_that_is_reached_as_a_thread_starts_gives_one_line() {
    let folder = prepared(100_000);
    let job = "\"$0\" convert in.csv --to parquet --device cpu --threads 40 -o out";
    assert_eq!(shell(folder.path(), &format!("{job} && mv out whole")).status, 0);
    // In these steps, the cap passes through each of the mappings that a thread makes.
    let caps = (60_000..62_200).step_by(8);
    assert!(caps.filter(|&cap| is_refused(folder.path(), job, cap)).count() > 0);
}

#[test]
fn a_file_that_is_cut_as_it_is_read_is_an_error() {
    let folder = prepared(1_000_000);
    let mut ask = command(&["convert", "in.csv", "--threads", "1"]);
    ask.current_dir(&folder).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = ask.spawn().unwrap();
    // It cannot get far ahead of a pipe that nobody reads.
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 10]).unwrap();
    let file = File::options().write(true).open(folder.path().join("in.csv")).unwrap();
    file.set_len(100).unwrap();
    let ended = child.wait_with_output().unwrap();
    let said = String::from_utf8(ended.stderr).unwrap();
    assert!(ended.status.code() == Some(1) && said.contains("in.csv: the file shrank"), "{said}");
}

#[test]
fn a_driver_that_is_too_old_or_broken_is_named_and_auto_does_without() {
    let folder = prepared(10);
    for (version, cause) in [(11_080, "supports CUDA 11.8; 12.0"), (12_000, "cuInit gave")] {
        let source = crate::drivers::MOCK.replace("13020", &version.to_string());
        fs::write(
            folder.path().join("old.cpp"),
            source.replace("cuInit, (),", "cuInit, (), return 100"),
        )
        .unwrap();
        let built = shell(folder.path(), "c++ -shared -fPIC old.cpp -o libcuda.so.1");
        assert_eq!(built.status, 0, "{built:?}");
        let with_it =
            |words: &str| shell(folder.path(), &format!("LD_LIBRARY_PATH=. \"$0\" {words}"));
        assert!(with_it("devices").out.contains(cause));
        for job in JOBS {
            let ran = with_it(&format!("{job} --device gpu > /dev/null"));
            assert!(ran.status == 1 && ran.said.contains(cause), "{job}: {ran:?}");
            assert_eq!(with_it(&format!("{job} > /dev/null")).status, 0, "{job}");
        }
    }
}
