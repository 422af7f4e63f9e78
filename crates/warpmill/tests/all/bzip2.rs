//! What `warpmill bzip2` does beyond bzip2's own table of command lines, and its library.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use warpmill::{Resources, bzip2};

use crate::common::*;

fn text(lines: usize) -> Vec<u8> {
    (0..lines).flat_map(|line| format!("{line},{}\n", line * line % 977).into_bytes()).collect()
}

fn packed(data: &[u8]) -> Vec<u8> {
    bzip2::compress(data, 1, &Resources::new()).unwrap()
}

fn bzip2_in(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = command(&["bzip2"]);
    command.args(arguments).current_dir(folder).env_remove("BZIP2").env_remove("BZIP");
    command
}

fn pipe(command: Command, input: &[u8]) -> Output {
    assert_cmd::Command::from_std(command).write_stdin(input).output().unwrap()
}

fn names(folder: &Path) -> Vec<String> {
    let name = |entry: std::io::Result<fs::DirEntry>| entry.unwrap().file_name().into_string();
    let mut names = Vec::from_iter(folder.read_dir().unwrap().flat_map(name));
    names.sort();
    names
}

#[test]
fn every_device_and_count_of_threads_writes_the_same_stream() {
    let data = text(30_000);
    let here = Path::new(".");
    for (device, threads) in devices().into_iter().zip(["--threads=1", "--threads=3"].repeat(2)) {
        let stream = pipe(bzip2_in(here, &["-1", "--device", device, threads]), &data).stdout;
        assert!(stream == packed(&data));
        assert!(pipe(bzip2_in(here, &["-d", "--device", device, threads]), &stream).stdout == data);
    }
    if emulator::real_gpu().is_none() {
        refuses(&["bzip2", "--device", "gpu"], "text", 1, "GPU");
        refuses(&["bzip2", "-d", "--device=gpu"], packed(b"text"), 1, "GPU");
    }
    refuses(&["bzip2", "--threads"], "", 1, "needs a value");
    refuses(&["bzip2", "--gpu-memory", "much"], "", 1, "a size is");
}

#[test]
fn other_programs_read_what_we_write() {
    let data = text(30_000);
    let python =
        "import bz2, sys; sys.stdout.buffer.write(bz2.decompress(sys.stdin.buffer.read()))";
    for (name, arguments) in
        [("bzip2", ["-d", "-c"]), ("lbzip2", ["-d", "-c"]), ("python3", ["-c", python])]
    {
        match assert_cmd::Command::new(name).args(arguments).write_stdin(packed(&data)).output() {
            Ok(ran) => assert!(ran.status.success() && ran.stdout == data, "{name}"),
            Err(_) => skipped(&format!("{name} is not installed")),
        }
    }
}

#[test]
fn force_passes_on_all_plain_data_and_nothing_after_a_stream() {
    let plain = String::from_utf8(text(2000)).unwrap();
    assert_eq!(output(&["bzip2", "-dcf"], &plain), plain);
    let trailed = [&packed(b"data")[..], b"\0"].concat();
    let Ran { status, out, said } = run(command(&["bzip2", "-dcf"]), &trailed);
    assert!((status, out.as_str()) == (0, "data") && said.contains("trailing garbage"));
    assert_eq!(output(&["bzip2", "-dq"], &trailed), "data");
}

#[test]
fn a_forced_output_is_replaced_only_by_a_whole_one() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a"), "old").unwrap();
    fs::write(folder.path().join("a.bz2"), &packed(b"new")[..30]).unwrap();
    assert_eq!(run(bzip2_in(folder.path(), &["-df", "a.bz2"]), "").status, 2);
    assert_eq!(names(folder.path()), ["a", "a.bz2"]);
    assert_eq!(fs::read(folder.path().join("a")).unwrap(), b"old");
}

#[test]
fn many_files_of_all_sizes_are_done_in_order() {
    let folder = tempfile::tempdir().unwrap();
    // One is too large to be done ahead in either direction.
    let data = |number| if number == 70 { vec![7; 9 << 20] } else { text(number) };
    let plain = Vec::from_iter((0..150).map(|number| format!("{number:03}")));
    for (number, name) in plain.iter().enumerate() {
        fs::write(folder.path().join(name), data(number)).unwrap();
    }
    let all = |flags| {
        let mut command = bzip2_in(folder.path(), &["--threads=4", flags]);
        let ran = command.args(names(folder.path())).output().unwrap();
        assert!(ran.status.success());
        ran
    };
    let said = String::from_utf8(all("-v").stderr).unwrap();
    assert_eq!(Vec::from_iter(said.lines().map(|line| &line[2..5])), plain);
    assert!(said.lines().nth(70).unwrap().contains("saved, 9437184 in, "));
    assert!(all("-dc").stdout == Vec::from_iter((0..150).flat_map(data)));
    all("-d");
    assert_eq!(names(folder.path()), plain);
    assert_eq!(fs::read(folder.path().join("149")).unwrap(), data(149));
}

#[test]
fn an_interrupt_removes_the_partial_output_and_keeps_the_input() {
    let folder = tempfile::tempdir().unwrap();
    assert!(Command::new("mkfifo").arg(folder.path().join("in")).status().unwrap().success());
    let mut child = bzip2_in(folder.path(), &["-f", "in"]).spawn().unwrap();
    let mut feed = File::options().write(true).open(folder.path().join("in")).unwrap();
    // This is more than a pipe holds, so the command is at work once it has been taken.
    feed.write_all(&text(30_000)).unwrap();
    // SAFETY: the process is our child, and has not been waited for.
    unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert_eq!(names(folder.path()), ["in"]);
}

#[test]
fn a_file_that_shrinks_as_it_is_read_gives_status_1() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("in");
    let plain = text(2_000_000);
    let stream = packed(&plain[..100_000]);
    let streams = stream.repeat(1000);
    // The compressed file is cut between two streams, where what is left is valid.
    for (flags, bytes, kept) in [
        ("-1c", &plain, 20_000_000),
        ("-1c", &plain, 0),
        ("-dc", &streams, 900 * stream.len()),
        ("-dc", &streams, 0),
        ("-dcf", &plain, 20_000_000),
    ] {
        for threads in ["--threads=1", "--threads=2"] {
            fs::write(&path, bytes).unwrap();
            let mut ask = bzip2_in(folder.path(), &[flags, threads, "--device=cpu", "in"]);
            let mut child = ask.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            // It cannot get far ahead of a pipe that nobody reads.
            child.stdout.as_mut().unwrap().read_exact(&mut [0; 10]).unwrap();
            File::options().write(true).open(&path).unwrap().set_len(kept as u64).unwrap();
            let ended = child.wait_with_output().unwrap();
            let said = String::from_utf8(ended.stderr).unwrap();
            assert_eq!(said, "warpmill: in: the file shrank as it was read\n", "{flags} {threads}");
            assert_eq!(ended.status.code(), Some(1));
        }
    }
}

#[test]
fn a_file_that_states_more_than_it_holds_has_not_shrunk() {
    let path = "/sys/devices/system/cpu/online";
    let Ok(held) = fs::read(path) else { return skipped("there is no /sys") };
    assert_eq!(pipe(bzip2_in(Path::new("."), &["-1c", path]), b"").stdout, packed(&held));
}

#[test]
fn the_advice_of_each_refusal_works() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    for name in ["a", "a.bz2", "b", "c"] {
        fs::write(path(name), "text").unwrap();
    }
    std::os::unix::fs::symlink("b", path("soft")).unwrap();
    fs::hard_link(path("c"), path("hard")).unwrap();
    for (name, advice) in
        [("a", "-f replaces it"), ("soft", "-f takes it"), ("hard", "-f takes it")]
    {
        let ran = run(bzip2_in(folder.path(), &[name]), "");
        assert!(ran.status == 1 && ran.said.contains(advice), "{ran:?}");
        assert_eq!(run(bzip2_in(folder.path(), &["-1f", name]), "").status, 0);
        assert_eq!(fs::read(path(name).with_extension("bz2")).unwrap(), packed(b"text"));
    }
    refuses(&["bzip2", "--kee"], "", 1, "--help lists them");
    assert!(output(&["bzip2", "--help"], "").contains("--keep"));
}

#[test]
fn the_library_refuses_other_bytes_after_a_stream_unless_a_decoder_is_used() {
    let resources = Resources::new();
    let stream = packed(b"data");
    let damaged_stream = [b"X", &stream[1..]].concat();
    for rest in [&b"\0"[..], &damaged_stream] {
        let joined = [&stream[..], rest].concat();
        let error = bzip2::decompress(&joined, None, &resources).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidData);
        assert!(error.to_string().contains("a bzip2::Decoder leaves them out"));

        let mut decoder = bzip2::Decoder::new(&joined[..], &resources).unwrap();
        assert_eq!(std::io::read_to_string(&mut decoder).unwrap(), "data");
        assert!(decoder.has_trailing_bytes());
    }
}

#[test]
fn compressed_data_does_not_pass_a_terminal() {
    let mut master = 0;
    let mut slave = 0;
    // SAFETY: the call writes the two numbers, which then are descriptors of our own.
    let (_master, terminal) = unsafe {
        assert_eq!(libc::openpty(&mut master, &mut slave, null_mut(), null(), null()), 0);
        (OwnedFd::from_raw_fd(master), OwnedFd::from_raw_fd(slave))
    };
    let terminal = || Stdio::from(terminal.try_clone().unwrap());
    for ran in [
        command(&["bzip2"]).stdin(Stdio::null()).stdout(terminal()).output(),
        command(&["bzip2", "-d"]).stdin(terminal()).output(),
    ] {
        let Output { status, stderr, .. } = ran.unwrap();
        assert!(
            status.code() == Some(1) && String::from_utf8(stderr).unwrap().contains("terminal")
        );
    }
}

#[test]
fn the_library_tells_errors_apart_by_kind() {
    let stream = packed(b"ten bytes.");
    let resources = Resources::new();
    let kind = |data, limit| bzip2::decompress(data, limit, &resources).unwrap_err().kind();
    assert_eq!(bzip2::decompress(&stream, Some(10), &resources).unwrap(), b"ten bytes.");
    assert_eq!(kind(&stream, Some(9)), ErrorKind::FileTooLarge);
    assert_eq!(kind(&stream[..20], None), ErrorKind::UnexpectedEof);
    assert_eq!(kind(b"plain", None), ErrorKind::InvalidData);
    for error in [
        bzip2::compress(b"", 0, &resources).unwrap_err(),
        bzip2::inverse(b"ab", 2).unwrap_err(),
        bzip2::transform(&vec![0; (16 << 20) + 1]).unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
    }
    assert_eq!(bzip2::inverse(b"", 0).unwrap(), b"");
    let longest = vec![9; 16 << 20];
    assert!(bzip2::inverse(&longest, longest.len() - 1).unwrap() == longest);
}

#[test]
fn the_library_reports_the_input_that_it_has_taken() {
    fn is_shareable(_: &(impl Send + Sync)) {}
    let done = Arc::new(AtomicU64::new(0));
    let told = done.clone();
    let resources = Resources::new().progress(move |bytes, _| told.store(bytes, Relaxed));
    let stream = bzip2::compress(&[0; 3 << 20], 9, &resources).unwrap();
    assert_eq!(done.load(Relaxed), 3 << 20);
    bzip2::decompress(&stream, None, &resources).unwrap();
    assert_eq!(done.load(Relaxed), stream.len() as u64);
    is_shareable(&bzip2::Decoder::new(&stream[..], &resources).unwrap());
    is_shareable(&bzip2::Encoder::new(Vec::new(), 1, &resources).unwrap());
}

#[test]
fn every_table_command_reads_bzip2() {
    let plain = [&b"n,square\n"[..], &text(40_000)].concat();
    // Two files are joined within a line.
    let joined = [packed(&plain[..200_003]), packed(&plain[200_003..])].concat();
    let machine = root().join("examples/commas.toml");
    let lines: [&[&str]; 9] = [
        &["groupby", "square", "count(*), sum(n)"],
        &["agg", "max(n)"],
        &["convert", "--to", "jsonl"],
        &["explode", "square", "--sep", "1"],
        &["scan", machine.to_str().unwrap(), "--count"],
        &["kth", "n", "1,30000"],
        &["quantile", "n", "0.5"],
        &["top", "n", "3"],
        &["stats"],
    ];
    for (line, device) in
        lines.into_iter().flat_map(|line| devices().into_iter().map(move |device| (line, device)))
    {
        let arguments = [line, &["--device", device]].concat();
        assert!(output(&arguments, &joined) == output(&arguments, &plain), "{arguments:?}");
    }
    let count = ["agg", "count(*)"];
    refuses(
        &count,
        &joined[..joined.len() - 9],
        1,
        "cannot read it as bzip2: the compressed data is cut",
    );
    refuses(&count, [&joined[..], b"-", &joined].concat(), 1, "other bytes follow its end");
}

#[test]
fn an_output_named_bz2_is_compressed_in_the_format_of_the_extension_before() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).into_os_string().into_string().unwrap();
    for (name, format) in [("a.csv.bz2", "csv"), ("a.JSONL.BZ2", "jsonl"), ("a.bz2", "csv")] {
        output(&["convert", "-o", &path(name)], SALES);
        let plain = output(&["convert", "--to", format], SALES);
        let expected = bzip2::compress(plain.as_bytes(), 9, &Resources::new()).unwrap();
        assert_eq!(fs::read(path(name)).unwrap(), expected);
    }
    output(&["groupby", "town", "count(*) as n", "-o", &path("b.parquet.bz2")], SALES);
    assert_eq!(output(&["agg", "sum(n) as n", &path("b.parquet.bz2")], ""), "n\n4\n");
    refuses(&["convert", "-o", &path("c.xlsx.bz2")], SALES, 2, "cannot write .xlsx");
    refuses(&["convert", "-o", &path("c.csv.bz2")], "a,b\n1\n", 1, "line 2");
    assert_eq!(names(folder.path()).len(), 4);
}
