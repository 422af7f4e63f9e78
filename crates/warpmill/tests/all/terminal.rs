//! Aligned tables, and what reaches a terminal.

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::FromRawFd;
use std::path::Path;
use std::process::Stdio;
use std::ptr::{null, null_mut};

use crate::common::*;

/// What a command shows on a terminal of this width, and its status.
fn on_terminal(folder: &Path, width: u16, arguments: &[&str]) -> (String, i32) {
    let size = libc::winsize { ws_row: 24, ws_col: width, ws_xpixel: 0, ws_ypixel: 0 };
    let mut screen = 0;
    let mut terminal = 0;
    // SAFETY: the call writes the two numbers, and reads the size.
    assert_eq!(unsafe { libc::openpty(&mut screen, &mut terminal, null_mut(), null(), &size) }, 0);
    // SAFETY: both are descriptors of our own.
    let [mut screen, terminal] = [screen, terminal].map(|own| unsafe { File::from_raw_fd(own) });
    // The children of other tests must not hold the terminal open.
    rustix::io::fcntl_setfd(&terminal, rustix::io::FdFlags::CLOEXEC).unwrap();

    let mut ask = command(arguments);
    ask.current_dir(folder).env("NO_COLOR", "1").stdin(Stdio::null());
    let mut child = ask.stdout(terminal.try_clone().unwrap()).stderr(terminal).spawn().unwrap();
    drop(ask);
    let mut shown = Vec::new();
    // A terminal that nobody has open any more ends with an error.
    let _ = screen.read_to_end(&mut shown);
    let shown = String::from_utf8(shown).unwrap().replace("\r\n", "\n");
    (shown, child.wait().unwrap().code().unwrap())
}

fn folder_with(text: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.csv"), text).unwrap();
    folder
}

fn converted(text: &str, width: u16) -> String {
    on_terminal(folder_with(text).path(), width, &["convert", "in.csv"]).0
}

#[test]
fn one_long_cell_is_kept_whole_and_pads_no_other_row() {
    let long = "long ".repeat(12_000);
    let text = format!("id,note\n0,{long}\n{}", "1,short\n".repeat(9_999));
    let table = output(&["convert", "--to", "table"], &text);
    let lines = Vec::from_iter(table.lines());
    assert_eq!(lines[3], format!("│  0 │ {long} │"));
    assert_eq!(lines[4], "│  1 │ short │");
    assert!(table.len() < 300_000);
}

#[test]
fn a_page_of_long_cells_ends_early() {
    let text = format!("note\n{}", format!("{}\n", "x".repeat(60_000)).repeat(400));
    let table = output(&["convert", "--to", "table"], &text);
    assert_eq!(table.matches('┌').count(), 2);
    assert_eq!(table.matches('x').count(), 400 * 60_000);
}

#[test]
fn a_terminal_gets_long_text_cut_by_its_width_on_the_screen() {
    let text = format!("id,note\n1,{}\n2,{}\n3,ok\n", "e\u{301}".repeat(60_000), "東京".repeat(99));
    let table = converted(&text, 46);
    let lines = Vec::from_iter(table.lines());
    assert_eq!(lines[3], format!("│  1 │ {}… │", "e\u{301}".repeat(36)));
    assert_eq!(lines[4], format!("│  2 │ {}… │", "東京".repeat(9)));
    assert_eq!(lines[5], format!("│  3 │ {:37} │", "ok"));
}

#[test]
fn columns_that_do_not_fit_follow_in_further_tables() {
    let expected = "\
┌──────┬────────────┐
│ town │      first │
╞══════╪════════════╡
│ Bonn │ 1234567890 │
└──────┴────────────┘
┌──────┬────────┬───┐
│ town │ second │ n │
╞══════╪════════╪═══╡
│ Bonn │    2.5 │ 3 │
└──────┴────────┴───┘
";
    assert_eq!(converted("town,first,second,n\nBonn,1234567890,2.5,3\n", 22), expected);
}

/// Commands of every engine. Each shows a cell or a name of `in.csv`, or a label of the machine.
const JOBS: [&str; 11] = [
    "convert in.csv",
    "groupby k count(*) in.csv",
    "agg max(k) in.csv",
    "explode k --sep - in.csv",
    "top x 2 in.csv",
    "stats in.csv",
    "scan m.toml in.csv",
    "forest train k in.csv --trees 2 --test in.csv -o m.forest",
    "forest predict m.forest in.csv",
    "forest score m.forest in.csv",
    "forest inspect m.forest",
];

fn run_jobs(text: &str, width: u16, check: impl Fn(&str, &str)) {
    let folder = folder_with(text);
    let machine = "start = 'any'\n[states.any]\non.',' = { emit = 'com\u{202e}ma' }\n";
    fs::write(folder.path().join("m.toml"), machine).unwrap();
    for job in JOBS {
        let (shown, status) = on_terminal(folder.path(), width, &Vec::from_iter(job.split(' ')));
        assert_eq!(status, 0, "{job}: {shown}");
        check(job, &shown);
    }
}

#[test]
fn the_tables_of_every_command_fit() {
    let text = format!("k,x,y\n{},1,2\n{},3,4\n", "a".repeat(300), "b".repeat(300));
    for width in [5, 30, 80] {
        run_jobs(&text, width, |job, shown| {
            let lines = shown.lines().filter(|line| !line.starts_with("warpmill: "));
            let widest = lines.map(|line| line.chars().count()).max().unwrap();
            assert!(widest <= width.into(), "{job}: {shown}");
        });
    }
}

#[test]
fn every_command_escapes_the_controls_in_cells_and_names() {
    run_jobs("k,x,y\u{202e}\na\u{202e}b,1,2\nc\u{202e}d,3,4\n", 200, |job, shown| {
        assert!(shown.contains("\\u{202e}") && !shown.contains('\u{202e}'), "{job}: {shown}");
    });
}

#[test]
fn every_format_of_text_escapes_them_on_a_terminal_only() {
    let text = "k\u{2066}\na\u{202e}\u{200b}\u{e0041}\u{9b}b\u{200d}\n";
    let cell = "a\\u{202e}\\u{200b}\\u{e0041}\\u{9b}b\u{200d}";
    let json = "{\"k\\u2066\":\"a\\u202e\\u200b\\udb40\\udc41\\u009bb\u{200d}\"}\n";
    let folder = folder_with(text);
    let shown = |flag, value| on_terminal(folder.path(), 80, &["convert", "in.csv", flag, value]).0;
    assert_eq!(shown("--to", "csv"), format!("k\\u{{2066}}\n{cell}\n"));
    assert_eq!(shown("--to", "jsonl"), json);
    assert_eq!(shown("--template", "{k\u{2066}}"), format!("{cell}\n"));
    assert_eq!(output(&["convert"], text), text);
}

#[test]
fn every_message_escapes_the_controls_in_a_name() {
    let name = "a\u{1b}[2J\u{202e}\n.csv";
    let folder = folder_with(SALES);
    fs::write(folder.path().join(name), "Title\n\na;b\nx;1,5\ny;2,5\n").unwrap();
    let absent = format!("absent/{name}");
    let flag = format!("--{name}");
    let lines: [&[&str]; 10] = [
        &["agg", "count(*)", &absent],
        &["agg", "sum(a)", name],
        &["agg", "sum(b)", name],
        &["convert", "in.csv", "-o", &absent],
        &["convert", &flag],
        &["convert", "--device", name],
        &["forest", "inspect", name],
        &["bzip2", "-t", name],
        &["bzip2", "-kv", name],
        &["bzip2", &flag],
    ];
    for line in lines {
        let (shown, _) = on_terminal(folder.path(), 80, line);
        assert!(shown.contains("a\\u{1b}[2J\\u{202e}\\n.csv"), "{line:?}: {shown:?}");
        assert!(!shown.contains(['\u{1b}', '\u{202e}']), "{line:?}: {shown:?}");
    }

    let input = warpmill::Input::new().path(&absent);
    let error = warpmill::GroupBy::new("a", "count(*)").run(input, &warpmill::Resources::new());
    assert!(error.unwrap_err().to_string().contains("a\\u{1b}[2J"));
}

#[test]
fn a_model_goes_to_a_file_as_advised_and_never_to_a_terminal() {
    let folder = folder_with("x,y\n1,a\n2,b\n");
    let shown = |line: &str| on_terminal(folder.path(), 80, &Vec::from_iter(line.split(' ')));
    for (line, advice) in [
        ("forest train y in.csv -o -", "give -o FILE"),
        ("forest train y in.csv -o /dev/stdout", "give -o FILE"),
        ("forest train y in.csv -o m.onnx", "`forest export` makes ONNX"),
    ] {
        let (said, status) = shown(line);
        assert!(status == 2 && said.contains(advice), "{line}: {said}");
    }
    assert_eq!(shown("forest train y in.csv -o m").1, 0);
    assert!(shown("forest export m").0.contains("give -o FILE"));
    assert_eq!(shown("forest export m -o m.onnx"), (String::new(), 0));
}
