//! `--partition-by`, in the command and in the library.

use std::io::Write;
use std::process::Stdio;

use warpmill::{Convert, Format, Input, Output, Resources};

use crate::common::*;

const FILES: &str = "out/town=Bonn/part-00000.parquet
out/town=Köln/part-00000.parquet
out/town=__HIVE_DEFAULT_PARTITION__/part-00000.parquet
";

fn files(folder: &Folder) -> String {
    folder.shell("find out -type f | LC_ALL=C sort").out
}

#[test]
fn every_table_command_partitions() {
    for command in ["convert", "groupby town 'sum(total)'", "top total 9"] {
        let folder = Folder::with(SALES);
        let ran = folder.shell(&format!("warpmill {command} t.csv --partition-by town -o out/"));
        assert_eq!(ran.status, 0, "{ran:?}");
        assert_eq!(files(&folder), FILES);
    }
}

#[test]
fn the_library_partitions() {
    let folder = Folder::with(SALES);
    let resources = Resources::new();
    let input = Input::new().path(folder.0.path().join("t.csv"));
    let mut rows = Convert::new().batches(input, &resources).unwrap();
    let output = Output::new(Format::Parquet);
    rows.write_partitioned(folder.0.path().join("out"), "town", &output, &resources).unwrap();
    assert_eq!(files(&folder), FILES);
    let bonn = folder.shell("warpmill convert -s total out/town=Bonn/part-00000.parquet");
    assert_eq!(bonn.out, "total\n0.1\n0.2\n");
}

#[test]
fn only_an_empty_folder_is_replaced() {
    let folder = Folder::with(SALES);
    folder.shell("mkdir out full; echo mine > full/notes");
    folder.refuses("convert --partition-by town -o full", "the folder is not empty");
    folder.refuses("convert --partition-by town -o full/notes", "Not a directory");
    assert_eq!(folder.shell("cat full/*").out, "mine\n");
    assert_eq!(folder.run("convert --partition-by town -o out").status, 0);
    assert_eq!(files(&folder), FILES);
}

#[test]
fn a_failure_leaves_nothing() {
    let folder = Folder::with(format!("{SALES}{},1\n", "x".repeat(300)));
    folder.refuses("convert --partition-by town -o out", "too long");
    folder.refuses("convert --partition-by twon -o out", "town");
    folder.refuses("convert --partition-by town,total -o out", "no column would be left");
    folder.refuses("convert --partition-by town -o out --to csv", "only Parquet");
    folder.refuses("convert --partition-by town", "give -o FOLDER");
    assert_eq!(folder.shell("ls -A").out, "t.csv\n");
}

#[test]
fn a_signal_leaves_nothing() {
    let folder = Folder::with(SALES);
    let mut convert = command(&["convert", "--partition-by", "town", "-o", "out"]);
    let mut child = convert.current_dir(folder.0.path()).stdin(Stdio::piped()).spawn().unwrap();
    // A pipe holds less than this, so the job has started once it is written.
    let mut input = child.stdin.take().unwrap();
    input.write_all(format!("{SALES}{}", "Bonn,1\n".repeat(500_000)).as_bytes()).unwrap();
    assert_eq!(folder.shell("cd .warpmill-* && mkdir -p a/b && touch a/b/c").status, 0);
    // SAFETY: the call touches no memory.
    unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };
    assert!(!child.wait().unwrap().success());
    assert_eq!(folder.shell("ls -A").out, "t.csv\n");
}

#[test]
fn many_partitions_take_few_descriptors() {
    let rows = String::from_iter((0..600).map(|row| format!("{},{row}\n", row % 300)));
    let folder = Folder::with(format!("k,v\n{rows}"));
    let line = "warpmill convert t.csv --device cpu --threads 2 --partition-by k -o out";
    assert_eq!(folder.shell(&format!("ulimit -n 32; {line}")).status, 0);
    assert_eq!(files(&folder).lines().count(), 300);
}
