//! `warpmill sql`, its prompt, and the flags of `convert` that share its operators.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::os::unix::process::CommandExt;
use std::ptr::{null, null_mut};

use warpmill::{ErrorKind, Input, Resources, Sql, Value};

use crate::common::*;

fn shops() -> Folder {
    let folder = Folder::with("shop,total\n1,1.50\n2,7\n1,0.25\n2,7\n3,\n");
    folder.write("towns.txt", "1;Bonn\n2;Köln\n");
    folder
}

#[test]
fn tables_come_from_paths_flags_folders_and_standard_input() {
    let folder = shops();
    fs::create_dir_all(folder.0.path().join("db/parts")).unwrap();
    folder.write("db/one.csv", "x\n1\n");
    folder.write("db/parts/a.csv", "x\n2\n");
    folder.write("db/parts/b.csv", "x\n3\n");
    for device in devices() {
        let gives = |line: &str, rows| folder.gives(&format!("sql --device {device} {line}"), rows);
        gives("\"select t.total from 't.csv' limit 1\"", "1.50");
        gives("'select count(*) from t.csv'", "5");
        gives("'select count(*) from stdin a join stdin b using (shop)'", "9");
        gives("--table s=t.csv 'select max(shop) from S'", "3");
        gives("--tables db 'from one union all from parts'", "1 2 3");
        gives("\"select sum(x) from 'db/*/*.csv'\"", "5");
        gives("\"select sum(x) from read(['db/one.csv', 'db/parts'])\"", "6");
        gives(
            "\"select c2, sum(total) from 't.csv' join read('towns.txt', delimiter = ';', no_header = true) \
             on shop = c1 group by all\"",
            "Bonn,1.75 Köln,14.0",
        );
    }
    folder.gives("sql --null 7 \"select count(total) from 't.csv'\"", "2");
    folder.refuses("sql \"from 'absent.csv'\"", "absent.csv: No such file");
    folder
        .refuses("sql \"from read('t.csv', skip = 'x')\"", "skip is \"x\", but it must be a count");
    folder.refuses("sql \"from read('t.csv', colour = 1)\"", "read() has no option colour");
    folder.write("db/one.tsv", "x\n1\n");
    folder.refuses("sql --tables db 'from one'", "could be db/one.csv or db/one.tsv");
}

#[test]
fn statements_come_from_a_file_as_editors_save_it_or_from_a_pipe() {
    let folder = shops();
    folder.write(
        "q.sql",
        "\u{feff}-- Sums\r\ncreate view v as from 't.csv';\r\nselect sum(total)\r\nfrom v;\r\n",
    );
    folder.gives("sql -f q.sql", "15.75");
    assert_eq!(output(&["sql"], "select 1 as a; select 2 as b"), "a\n1\nb\n2\n");
    assert_eq!(output(&["sql", "--", "-- One\nselect 1 as a"], ""), "a\n1\n");
    refuses(&["sql"], "-- nothing", 2, "no statement");
    // Nothing runs before all is parsed.
    refuses(&["sql", "select 1; selec 2"], "", 2, "line 1, column 11");
}

#[test]
fn results_go_to_files_that_are_whole_or_not_there() {
    let folder = shops();
    let ran = folder.shell(
        "warpmill sql \"copy (from 't.csv' where shop = 1) to 'a.parquet' (compression zstd);
                        copy 't.csv' to 'b.txt' (format tsv); from 'a.parquet'\" -o c.jsonl
         head -2 b.txt; cat c.jsonl",
    );
    assert_eq!(
        ran.out,
        "shop\ttotal\n1\t1.50\n{\"shop\":1,\"total\":1.5}\n{\"shop\":1,\"total\":0.25}\n"
    );

    folder.refuses("sql \"copy (select 'x'::int) to 'b.txt'\"", "\"x\"");
    folder.refuses("sql 'create table t as select 1' -o b.txt", "nothing to write");
    folder.refuses("sql 'select 1; select 2' -o b.txt", "a file holds one result");
    folder.refuses("sql \"from '*.csv'\" -o t.csv", "would be read as a part of");
    folder.refuses("sql \"copy (from '*.csv') to 't.csv'\"", "would be read as a part of");
    assert!(fs::read_to_string(folder.0.path().join("b.txt")).unwrap().starts_with("shop\t"));
}

#[test]
fn an_analysis_has_each_steps_rows_and_device() {
    let query = "explain analyze select shop from 't.csv' a join 't.csv' b using (shop) where a.total > 1 order by 1";
    let ran = shops().run(&format!(
        "sql --device cpu \"{query}\" --template '{{operator}} {{rows}} {{device}}'"
    ));
    assert_eq!(
        ran.out,
        "scan t.csv, filter 3 cpu\nscan t.csv, filter by keys 4 cpu\njoin 6 cpu\nsort 6 cpu\n"
    );
}

#[test]
fn the_manual_lists_the_functions_that_the_command_does() {
    let listed = output(&["sql", "--functions", "--template", "| `{function}` |"], "");
    let page = fs::read_to_string(root().join("docs/functions.md")).unwrap();
    assert!(listed.lines().count() > 90 && listed.lines().all(|line| page.contains(line)));
}

#[test]
fn convert_sorts_drops_repeats_and_skips_rows() {
    let folder = shops();
    folder.gives("convert --sort 'total desc'", "2,7 2,7 1,1.50 1,0.25 3,");
    folder.gives("convert --distinct", "1,1.50 2,7 1,0.25 3,");
    folder.gives("convert --offset 1 --limit 2", "2,7 1,0.25");
    folder.gives("convert -s '-shop as s' --distinct --sort 1 --offset 1", "-2 -1");
    folder.gives("convert -s shop --where 'total > 0' --sort 'total, shop' --limit 2", "1 1");
    folder.refuses("convert --sort totl", "in --sort, there is no column \"totl\"");
    folder.refuses("convert --sort 3", "column numbers from 1 to 2");
    assert_eq!(output(&["convert", "--distinct"], ""), "");
}

#[test]
fn the_library_gives_batches_and_the_kinds_of_errors() {
    let sql = |text: &str| {
        let input = Input::new().reader("t", "x\n2\n1\n".as_bytes());
        Sql::new(text).table("t", input).batches(&Resources::new())
    };
    let batch = sql("create view v as from t; from v order by x").unwrap().next().unwrap().unwrap();
    assert_eq!([batch.value(0, 0), batch.value(1, 0)], [Value::Integer(1), Value::Integer(2)]);
    assert!(sql("create table u as from t").unwrap().columns().is_empty());
    assert_eq!(sql("from t; from t").unwrap_err().kind(), ErrorKind::Usage);
    assert_eq!(sql("select (select x from t)").unwrap_err().kind(), ErrorKind::Data);
}

/// The far side of a terminal on which the prompt runs.
struct Screen(File);

impl Screen {
    /// Types keys, and gives what is shown up to the next prompt.
    fn after(&mut self, keys: &str, prompt: &str) -> String {
        self.0.write_all(keys.as_bytes()).unwrap();
        let mut shown = Vec::new();
        // An editor draws its prompt again as keys are typed, so the next comes after a line's end.
        let is_done = |shown: &str| {
            let later = if keys.is_empty() {
                Some(shown)
            } else {
                shown.split_once('\n').map(|(_, later)| later)
            };
            later.is_some_and(|later| later.contains(prompt))
        };
        while !is_done(&String::from_utf8_lossy(&shown)) {
            let mut byte = [0];
            self.0.read_exact(&mut byte).unwrap();
            shown.extend(byte);
        }
        String::from_utf8(shown).unwrap()
    }
}

#[test]
fn the_prompt_keeps_its_tables_and_history_through_errors_and_ctrl_c() {
    let folder = Folder::with(String::from_iter((0..300_000).map(|number| format!("{number}\n"))));
    let mut screen = 0;
    let mut terminal = 0;
    // SAFETY: the call writes the two numbers.
    assert_eq!(unsafe { libc::openpty(&mut screen, &mut terminal, null_mut(), null(), null()) }, 0);
    // SAFETY: both are descriptors of our own.
    let [screen, terminal] = [screen, terminal].map(|own| unsafe { File::from_raw_fd(own) });
    let mut start = command(&["sql", "--device", "cpu"]);
    start.current_dir(folder.0.path()).env("HOME", folder.0.path()).env("TERM", "xterm");
    start
        .stdin(terminal.try_clone().unwrap())
        .stdout(terminal.try_clone().unwrap())
        .stderr(terminal);
    // SAFETY: both calls are safe after a fork. They make the terminal the child's own.
    unsafe {
        start.pre_exec(|| {
            libc::setsid();
            libc::ioctl(0, libc::TIOCSCTTY, 0);
            Ok(())
        })
    };
    let mut child = start.spawn().unwrap();
    drop(start);

    let mut screen = Screen(screen);
    screen.after("", "sql> ");
    screen.after("create table t as\r", "...> ");
    assert!(screen.after("select c1 as n from 't.csv';\r", "sql> ").contains(" s\r\n"));
    assert!(screen.after("select m from t;\r", "sql> ").contains("there is no column"));
    // The first statement's time shows that the keys have been read. The second would take hours.
    screen.after("select 1; select count(*) from t a, t b where a.n + b.n < 0;\r", " s\r\n");
    screen.0.write_all(b"\x03").unwrap();
    assert!(screen.after("", "sql> ").contains("interrupted"));
    assert!(screen.after("select max(n) from t;\r", "sql> ").contains("299999"));
    screen.0.write_all(b"\x04").unwrap();
    assert!(child.wait().unwrap().success());
    let history = fs::read_to_string(folder.0.path().join(".warpmill_history")).unwrap();
    assert!(history.contains("select max(n) from t;"));
}

#[test]
fn the_type_of_a_member_holds_for_every_row() {
    let table = |first: &str, last: &str| {
        let rows = format!("{{'n': {first}}}\n").repeat(100_000);
        Folder::with(format!("doc\n{rows}{{'n': 10}}\n{{'n': {last}}}\n"))
    };
    let greatest = "sql \"select doc.n from 't.csv' group by 1 order by 1 desc limit 2\"";
    table("9", "11").gives(greatest, "11 10");
    table("9", "9.5").gives(greatest, "10.0 9.5");
    table("null", "9").gives(greatest, "10 9");
    table("9", "'x'").gives(greatest, "x 9");
    table("9", "'x'").gives("sql \"select doc.n from 't.csv' where doc.n like 'x'\"", "x");
    table("9", "'x'").refuses("agg 'max(doc.n)'", "is not a number");
}

#[test]
fn a_time_of_day_may_be_typed_in_short() {
    let folder = Folder::with("id,at\n1,09:30:00\n2,10:30:00\n3,10:30:00.5\n");
    assert_eq!(folder.run("convert --types at:time -o t.parquet").status, 0);
    let gives = |test: &str, ids| {
        folder.gives(&format!("sql \"select id from 't.parquet' where t.at {test}\""), ids);
    };
    gives("= '9:30'", "1");
    gives("> '9:30'", "2 3");
    gives("between '09:00' and '10:30'", "1 2");
    gives("in ('10:30:00.50', '11:00')", "3");
}
