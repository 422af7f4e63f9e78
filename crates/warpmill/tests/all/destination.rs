//! `-o` and standard output when things go wrong.

use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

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
    let path = folder.path().join("old.csv");
    let link = folder.path().join("link.csv");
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

/// Runs a script in which `$0` is the program.
fn shell(folder: &Path, script: &str) -> Ran {
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).arg(program()).current_dir(folder).env_remove("WARPMILL_DEVICE");
    run(shell, SALES)
}

#[test]
fn a_dangling_link_is_followed() {
    let folder = tempfile::tempdir().unwrap();
    let script = "mkdir d && ln -s d/second first && ln -s new.csv d/second && $0 convert -o first";
    assert_eq!(shell(folder.path(), script).status, 0);
    assert_eq!(fs::read_to_string(folder.path().join("d/new.csv")).unwrap(), SALES);
    assert!(
        folder.path().join("first").is_symlink() && folder.path().join("d/second").is_symlink()
    );

    for (script, cause) in [
        ("ln -s loop loop && $0 convert -o loop", "Too many levels"),
        ("ln -s absent/a lost && $0 convert -o lost", "No such file"),
        ("$0 convert -o new/", "Is a directory"),
    ] {
        let ran = shell(folder.path(), script);
        assert!(ran.status == 1 && ran.said.contains(cause), "{ran:?}");
    }
}

#[test]
fn a_descriptor_is_written_where_it_stands() {
    let folder = tempfile::tempdir().unwrap();
    symlink("/dev/stdout", folder.path().join("link")).unwrap();
    symlink("/dev/fd", folder.path().join("folder")).unwrap();
    let own =
        "/dev/stdout /dev/./stdout /dev/fd/3 /proc/self/fd/3 /proc/thread-self/fd/1 link folder/3";
    for path in own.split(' ') {
        for (redirection, kept) in [(">>", "old\n"), (">", "")] {
            let job = format!("echo before; $0 convert -o {path} 3>&1; echo after");
            let script = format!("echo old > log; ({job}) {redirection} log; cat log");
            let expected = format!("{kept}before\n{SALES}after\n");
            assert_eq!(shell(folder.path(), &script).out, expected, "{script}");
        }
    }
    let of_the_shell = "echo old > log; exec 3>> log; $0 convert -o /proc/$$/fd/3; cat log";
    assert_eq!(shell(folder.path(), of_the_shell).out, format!("old\n{SALES}"));

    for script in ["$0 convert -o /dev/fd/3 3< log", "$0 convert -o /dev/fd/9 9>&-"] {
        let ran = shell(folder.path(), script);
        assert!(ran.status == 1 && ran.said.contains("Bad file descriptor"), "{ran:?}");
    }
}

/// Jobs that read the pipe `in`, and the file that each writes.
const WRITERS: [(&str, &str); 3] = [
    ("convert in -o out.csv", "out.csv"),
    ("forest train k in --trees 1 --limit 9999999 --max-depth 1 --task regress -o m", "m"),
    ("bzip2 -kf in", "in.bz2"),
];

/// Starts a job, and gives it with its pipe once it is at work.
fn start(folder: &Path, job: &str, preload: Option<&Path>) -> (Child, File) {
    // A job that was killed may hold the last pipe for a moment after it has been waited for.
    fs::remove_file(folder.join("in")).unwrap();
    make_pipe(folder);
    let mut ask = command(&Vec::from_iter(job.split(' ')));
    ask.envs(preload.map(|library| ("LD_PRELOAD", library)));
    let child = ask.current_dir(folder).spawn().unwrap();
    let mut feed = File::options().write(true).open(folder.join("in")).unwrap();
    // This is more than a pipe holds, so the job has begun once it is written.
    let rows = String::from_iter((0..50_000).map(|key| format!("{key},1\n")));
    feed.write_all(format!("k,x\n{rows}").as_bytes()).unwrap();
    (child, feed)
}

fn make_pipe(folder: &Path) {
    assert!(Command::new("mkfifo").arg(folder.join("in")).status().unwrap().success());
}

fn folder_with_pipe() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    make_pipe(folder.path());
    folder
}

#[test]
fn a_killed_job_leaves_no_file() {
    let folder = folder_with_pipe();
    if File::options().write(true).custom_flags(libc::O_TMPFILE).open(&folder).is_err() {
        return skipped("the temporary folder has no O_TMPFILE");
    }
    for (job, _) in WRITERS {
        let (mut child, _feed) = start(folder.path(), job, None);
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGKILL));
        assert_eq!(listing(folder.path()), ["in"], "{job}");
    }
}

/// It stands for a file system that has no `O_TMPFILE`.
const NO_TMPFILE: &str = "
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
int open64(const char *path, int flags, ...) {
    if ((flags & O_TMPFILE) == O_TMPFILE) return errno = EOPNOTSUPP, -1;
    va_list rest;
    va_start(rest, flags);
    return openat(AT_FDCWD, path, flags, flags & O_CREAT ? va_arg(rest, int) : 0);
}";

#[test]
fn where_a_file_needs_a_temporary_name_a_signal_removes_it() {
    let tools = tempfile::tempdir().unwrap();
    fs::write(tools.path().join("old.c"), NO_TMPFILE).unwrap();
    assert_eq!(shell(tools.path(), "cc -shared -fPIC old.c -o old.so").status, 0);
    let library = tools.path().join("old.so");
    for (job, output) in WRITERS {
        let folder = folder_with_pipe();
        let (mut child, feed) = start(folder.path(), job, Some(&library));
        assert!(listing(folder.path())[0].starts_with(".warpmill-"), "{job}");
        // SAFETY: the child is ours, and has not been waited for.
        unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };
        let ended = child.wait().unwrap();
        if job.starts_with("bzip2") {
            assert_eq!(ended.code(), Some(1));
        } else {
            assert_eq!(ended.signal(), Some(libc::SIGTERM));
        }
        assert_eq!(listing(folder.path()), ["in"], "{job}");
        drop(feed);

        // What the first job left unread must not reach the second.
        let folder = folder_with_pipe();
        let (mut child, feed) = start(folder.path(), job, Some(&library));
        drop(feed);
        assert!(child.wait().unwrap().success(), "{job}");
        assert_eq!(listing(folder.path()), ["in", output]);
    }
}

#[test]
fn the_advice_about_an_output_works() {
    let names = Vec::from_iter((0..10_001).map(|column| format!("n{column}")));
    let wide = format!("{}\n{}\n", names.join(","), vec!["1"; names.len()].join(","));
    refuses(&["convert", "--to", "parquet"], &wide, 2, "Arrow has none");
    assert_eq!(output(&["convert", "--to", "arrow", "-o", "/dev/null"], &wide), "");

    refuses(&["convert", "--template", "{town} {"], SALES, 2, "{{ writes a brace");
    assert_eq!(output(&["convert", "--limit", "1", "--template", "{town} {{"], SALES), "Bonn {\n");
}

#[test]
fn fewer_threads_start_where_more_could_not() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.csv"), format!("k\n{}", many_keys().repeat(20))).unwrap();
    // There is room for about 16 stacks of this size.
    let limits = "export RUST_MIN_STACK=1000000000; ulimit -v 20000000";
    let job = format!("{limits}; $0 convert in.csv --device cpu -o out.csv --threads");
    let ran = shell(folder.path(), &format!("{job} 64"));
    assert!(ran.status == 1 && ran.said.contains("--threads N asks for fewer"), "{ran:?}");
    assert_eq!(shell(folder.path(), &format!("{job} 1")).status, 0);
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
