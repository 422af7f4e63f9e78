//! `-o` and standard output when things go wrong.

use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::common::*;

fn listing(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let mut names = Vec::from_iter(entries.map(|name| name.into_string().unwrap()));
    names.sort();
    names
}

fn many_keys() -> String {
    (0..100_000).map(|key| format!("{key}\n")).collect()
}

#[test]
fn the_extension_picks_the_format() {
    let folder = tempfile::tempdir().unwrap();
    for (name, expected) in
        [("a.csv", "n,m\n4,5\n"), ("a.TSV", "n\tm\n4\t5\n"), ("a.jsonl", "{\"n\":4,\"m\":5}\n")]
    {
        let path = folder.path().join(name);
        let ask = ["agg", "count(*) as n, n + 1 as m", "-o", path.to_str().unwrap()];
        assert_eq!(output(&ask, SALES), "");
        assert_eq!(fs::read_to_string(path).unwrap(), expected);
    }
    for extension in ["xlsx", "npy", "npz"] {
        let path = folder.path().join("a").with_extension(extension);
        let cause = format!("cannot write .{extension}");
        refuses(&["agg", "count(*)", "-o", path.to_str().unwrap()], SALES, 2, &cause);
    }
    assert_eq!(listing(folder.path()), ["a.TSV", "a.csv", "a.jsonl"]);
}

#[test]
fn an_old_file_is_replaced_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let (path, link) = (folder.path().join("old.csv"), folder.path().join("link.csv"));
    fs::write(&path, SALES).unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
    symlink(&path, &link).unwrap();
    let name = link.to_str().unwrap();

    refuses(&["agg", "sum(town)", name, "-o", name], "", 1, "not a number");
    assert_eq!(fs::read_to_string(&path).unwrap(), SALES);

    // A limit on the size of files stands for a full disk.
    let mut limited = Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 8; exec \"$@\"", "sh"]).arg(program());
    limited.args(["groupby", "-n", "c1", "count(*)", "-o", name]);
    let ran = run(limited, many_keys());
    assert!(ran.status == 1 && ran.said.contains("too large"), "{ran:?}");
    assert_eq!(fs::read_to_string(&path).unwrap(), SALES);

    assert_eq!(output(&["agg", "count(*)", name, "-o", name], ""), "");
    assert_eq!(fs::read_to_string(&path).unwrap(), "count(*)\n4\n");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert!(link.is_symlink());
    assert_eq!(listing(folder.path()), ["link.csv", "old.csv"]);
}

#[test]
fn a_signal_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let mut ask = command(&["agg", "count(*)", "-o", "new.csv"]);
    let mut child = ask.current_dir(&folder).stdin(Stdio::piped()).spawn().unwrap();
    // This is more than a pipe holds, so the job has begun once it is written.
    let mut input = child.stdin.take().unwrap();
    input.write_all(many_keys().as_bytes()).unwrap();
    assert_eq!(listing(folder.path()).len(), 1);
    // SAFETY: the child is ours, and has not been waited for.
    unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!(listing(folder.path()), [""; 0]);
}

#[test]
fn a_missing_folder_is_named() {
    refuses(&["agg", "count(*)", "-o", "absent/a.csv"], "", 1, "cannot write absent/a.csv");
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let mut ask = command(&["groupby", "-n", "c1", "count(*)"]);
    ask.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = ask.spawn().unwrap();
    child.stdin.take().unwrap().write_all(many_keys().as_bytes()).unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let ended = child.wait_with_output().unwrap();
    assert_eq!((ended.status.code(), ended.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_late_surprise_gives_a_file_the_same_types_as_a_stream() {
    let folder = tempfile::tempdir().unwrap();
    let [from, to] = ["in.csv", "out.jsonl"].map(|name| folder.path().join(name));
    let names = [&from, &to].map(|path| path.to_str().unwrap());
    for last in ["7,1.5", "1.5,2", "007,1", "x,1", "1,9007199254740993", "1,true", "NA,1e400"] {
        fs::write(&from, format!("a,b\n{}{last}\n", "12345,6789.5\n".repeat(200_000))).unwrap();
        let notice = |column, text| {
            format!(
                "warpmill: the column \"{column}\" is mostly numbers, but \"{text}\" makes it text; --null TEXT makes that a missing value\n"
            )
        };
        let said = match last {
            "x,1" => notice("a", "x"),
            "1,true" => notice("b", "true"),
            _ => String::new(),
        };
        let [written, expected] = [["-o", names[1]], ["--to", "jsonl"]].map(|[flag, value]| {
            let ran = run(command(&["convert", names[0], flag, value]), "");
            assert_eq!((ran.status, &ran.said), (0, &said), "{last}");
            ran.out
        });
        assert_eq!(written, "");
        assert!(fs::read_to_string(&to).unwrap() == expected, "{last}");
    }
}
