//! The command line: its flags, formats, statuses and messages.

use std::fs;

use crate::common::*;

fn sales(flags: &[&str]) -> String {
    output(&[&["groupby", "town", "count(*) as n, sum(total)"], flags].concat(), SALES)
}

#[test]
fn each_format_has_its_form() {
    assert_eq!(sales(&[]), "town,n,sum(total)\nBonn,2,0.3\nKöln,1,7.25\n,1,4.0\n");
    assert_eq!(sales(&["--to", "tsv", "--limit", "1"]), "town\tn\tsum(total)\nBonn\t2\t0.3\n");
    assert_eq!(
        sales(&["--to", "jsonl", "--having", "n = 1", "-x", "n"]),
        "{\"town\":\"Köln\",\"sum(total)\":7.25}\n{\"town\":null,\"sum(total)\":4.0}\n"
    );
    assert_eq!(sales(&["--to", "1brc", "--limit", "2"]), "{Bonn=2/0.3, Köln=1/7.3}\n");
    assert_eq!(
        sales(&["--template", "{{{town}}}\\t{sum(total)}", "--round", "3", "--sort", "n, 3 desc"]),
        "{Köln}\t7.250\n{}\t4.000\n{Bonn}\t0.300\n"
    );
    let table = "\
┌──────┬────┐
│ town │  m │
╞══════╪════╡
│ Bonn │ 10 │
│ Köln │  5 │
└──────┴────┘
";
    assert_eq!(sales(&["--to", "table", "-s", "town, 5 * n as m", "--where", "town > 'A'"]), table);
}

#[test]
fn text_stays_text() {
    let input = "k\n=1+1\n\"a\u{1b}[2J\"\n-5\n\"b,\"\"c\"\"\"\n";
    let keys =
        |flags: &[&str]| output(&[&["groupby", "k", "count(*)", "-s", "k"], flags].concat(), input);
    assert_eq!(keys(&[]), "k\n-5\n=1+1\na\u{1b}[2J\n\"b,\"\"c\"\"\"\n");
    assert_eq!(keys(&["--escape-formulas", "--limit", "2"]), "k\n-5\n'=1+1\n");
    assert!(keys(&["--to", "table"]).contains("a\\u{1b}[2J"));
    assert!(keys(&["--to", "jsonl"]).contains("{\"k\":\"a\\u001b[2J\"}"));
}

#[test]
fn input_flags_reach_the_reader() {
    let sum = |flags: &[&str], input| output(&[&["agg", "sum(c2) as s"], flags].concat(), input);
    assert_eq!(sum(&["-n", "-d", "\\x1f"], "a\x1f1\nb\x1f2\n"), "s\n3\n");
    assert_eq!(sum(&["-n", "--quote", "'"], "'a,b',1\n"), "s\n1\n");
    assert_eq!(sum(&["-n", "--no-quote"], "\"a,1\nb,2\n"), "s\n3\n");
    assert_eq!(sum(&["--skip", "1", "--comment", "#"], "title\nc1,c2\n#x\na,2\n"), "s\n2\n");
    assert_eq!(sum(&["-n", "--null", "-", "--null", "-999"], "a,-\nb,-999\nc,2\n"), "s\n2\n");
    assert_eq!(sum(&["-n", "--types", "c2:float64"], "a,2\n"), "s\n2.0\n");
    assert_eq!(output(&["agg", "count(a)", "--all-text"], "a\nNA\n1\n"), "count(a)\n2\n");
    assert_eq!(output(&["groupby", "a", "count(*)", "--trim"], "a\nx \n x\n"), "a,count(*)\nx,2\n");
    refuses(&["agg", "count(*)", "--max-record", "4"], "a\n12345\n", 1, "longer than 4 bytes");
}

#[test]
fn files_and_standard_input_are_one_table() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("more.csv");
    fs::write(&path, "total;town\n1;Bonn\n").unwrap();
    let path = path.to_str().unwrap();
    let start = ["groupby", "town", "sum(total)", "--limit", "1"];
    assert_eq!(output(&[&start[..], &[path, "-"]].concat(), SALES), "town,sum(total)\nBonn,1.3\n");
    refuses(&["agg", "count(*)", "-", "-"], SALES, 2, "only once");
    refuses(&["agg", "count(*)", path, "absent.csv"], "", 1, "absent.csv: No such file");
}

#[test]
fn bad_files_end_with_1_and_bad_command_lines_with_2() {
    for device in devices() {
        let place = "standard input: line 3, column 2 (\"b\"): \"soon\" is not a number";
        refuses(&["agg", "sum(b)", "--device", device], "a,b\n1,2\n3,soon\n", 1, place);
    }
    refuses(&["agg", "sum(totl)"], SALES, 1, "no column \"totl\"; the columns are \"town\"");
    refuses(&["agg", "sum(total"], SALES, 2, "cannot read the expression");
    refuses(&["agg", "count(*)", "--template", "{n}"], SALES, 2, "in the template");
    refuses(&["agg", "count(*)", "-d", "ab"], SALES, 2, "one byte");
    refuses(&["agg", "count(*)", "--device", "tpu"], SALES, 2, "auto, cpu, gpu or gpu:N");
    refuses(&["agg", "count(*)", "--device", "gpu:99"], SALES, 1, "no usable GPU");
    refuses(&["groupby", "town"], SALES, 2, "<AGGREGATES>");
}

#[test]
fn notices_and_accounts_go_to_standard_error() {
    let ask = |flag| run(command(&["agg", "sum(a)", "--skip-bad", flag]), "a,b\n1,2\n3\n");
    assert_eq!(ask("-q"), Ran { status: 0, out: "sum(a)\n1\n".into(), said: String::new() });
    let Ran { out, said, .. } = ask("-v");
    assert_eq!(out, "sum(a)\n1\n");
    for words in ["left out 1 bad row", "delimiter ','", "(100.0%)", "gpu: not used", "scan: "] {
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn a_short_job_on_parquet_tells_of_no_dialect_and_no_lack_of_the_gpus() {
    let folder = Folder::with("a,b\n1,2\n");
    assert_eq!(folder.run("convert t.csv -o t.parquet").status, 0);
    for job in ["convert", "top a 1", "agg 'sum(a)'"] {
        let said = folder.run(&format!("{job} t.parquet -v")).said;
        assert!(said.contains("gpu: not used\n") && !said.contains("dialect"), "{said}");
    }
}

#[test]
fn the_environment_names_a_device_and_the_flag_overrides_it() {
    let status = |flags: &[&str]| {
        let mut command = command(&[&["agg", "count(*)"], flags].concat());
        command.env("WARPMILL_DEVICE", "gpu:99");
        run(command, SALES).status
    };
    assert_eq!((status(&[]), status(&["--device", "cpu"])), (1, 0));
}

#[test]
fn devices_and_completions_are_listed() {
    let listed = output(&["devices"], "");
    let lines = Vec::from_iter(listed.lines());
    assert!(lines[0].starts_with("cpu ") && lines[1].starts_with("gpu:0"), "{listed}");
    assert_eq!(lines[1].contains("not usable"), !devices().contains(&"gpu"));
    assert!(output(&["completions", "bash"], "").contains("--gpu-memory"));
}

#[test]
fn the_challenges_samples_match_byte_for_byte() {
    let Some(folder) = emulator::test_data("1brc") else { return };
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let samples = Vec::from_iter(paths.filter(|path| path.extension() == Some("txt".as_ref())));
    assert_eq!(samples.len(), 12);
    for (path, device) in
        samples.iter().flat_map(|path| devices().into_iter().map(move |d| (path, d)))
    {
        let ask = ["groupby", "-n", "-d", ";", "c1", "min(c2), mean(c2), max(c2)", "--to", "1brc"];
        assert_eq!(
            output(&[&ask[..], &["--device", device, path.to_str().unwrap()]].concat(), ""),
            fs::read_to_string(path.with_extension("out")).unwrap()
        );
    }
}

#[test]
fn reading_flags_override_each_guess() {
    let json = |flags: &[&str], input: &[u8]| {
        output(&[&["convert", "--to", "jsonl"], flags].concat(), input)
    };
    assert_eq!(json(&["--decimal", ","], b"a;b\n1,234;x\n"), "{\"a\":1.234,\"b\":\"x\"}\n");
    assert_eq!(
        json(&["--thousands", ".", "--encoding", "cp1252"], b"\x80\n1.234\n"),
        "{\"€\":1234}\n"
    );
    assert_eq!(
        json(&["--date-format", "%m/%d/%Y"], b"d\n03/04/2024\n"),
        "{\"d\":\"2024-03-04\"}\n"
    );
    assert_eq!(
        json(&["--types", "a,b:int64,c:text"], b"\"a,b\",c\n01,2\n"),
        "{\"a,b\":1,\"c\":\"2\"}\n"
    );
    assert_eq!(
        json(&["--escape", "\\", "--keep-blank-rows", "-s", "a"], b"a,b\nx\\,y,1\n,\n"),
        "{\"a\":\"x,y\"}\n{\"a\":null}\n"
    );
    refuses(&["convert", "--types", "a:money"], SALES, 2, "NAME:TYPE");
    refuses(&["convert", "--decimal", "x"], SALES, 2, "a point or a comma");
    refuses(&["convert", "--compression", "zstd"], SALES, 2, "for Parquet");
}

#[test]
fn what_was_converted_can_be_queried() {
    let folder = tempfile::tempdir().unwrap();
    for (name, device) in ["s.parquet", "s.arrow"]
        .into_iter()
        .flat_map(|name| devices().into_iter().map(move |d| (name, d)))
    {
        let path = folder.path().join(name);
        let path = path.to_str().unwrap();
        assert_eq!(output(&["convert", "-o", path, "--device", device], SALES), "");
        // The stored prices are doubles, whose sum is not that of the decimals.
        let of_doubles = sales(&[]).replace(",0.3\n", ",0.30000000000000004\n");
        assert_eq!(sales(&[path, "--device", device]), of_doubles);
        assert_eq!(output(&["agg", "count(*)"], fs::read(path).unwrap()), "count(*)\n4\n");
        assert_eq!(sales(&["-o", path]), "");
        assert_eq!(output(&["convert", path], ""), sales(&[]));
    }
}

#[test]
fn a_file_in_the_place_of_the_aggregates_is_named() {
    let file = root().join("examples/sales.csv");
    refuses(&["groupby", "town", file.to_str().unwrap()], "", 2, "stands where AGGREGATES belong");
}

#[test]
fn help_lists_every_command_and_shows_its_own_flags_first() {
    let help = output(&["--help"], "");
    let completions = output(&["completions", "fish"], "");
    let offers = completions.lines().filter(|line| line.contains("needs_command\" -f -a"));
    let names = Vec::from_iter(offers.filter_map(|line| line.split('"').nth(3)));
    assert!(names.contains(&"groupby"), "{completions}");
    for name in names.into_iter().filter(|&name| name != "help") {
        assert!(help.contains(&format!("\n  {name} ")), "{name}");
        let own = output(&[name, "--help"], "");
        if let (Some(rows), Some(input)) = (own.find("Rows and columns:"), own.find("\nInput:")) {
            assert!(rows < input, "{name}");
        }
    }
}

#[test]
fn another_tools_command_gets_a_line_that_works() {
    let shell = |line: &str| {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &format!("warpmill() {{ \"$0\" \"$@\"; }}; {line}")]).arg(program());
        shell.current_dir(root().join("examples"));
        run(shell, "")
    };
    for (typed, start) in [
        ("sort towns.csv", "town,region,people\nAachen"),
        ("head -n 3 towns.csv -o sales.csv", "town,region,people\nBonn"),
        ("count towns.csv towns.csv", "count(*)\n8\n"),
        ("describe towns.csv", "column,type"),
        ("join towns.csv sales.csv", "town,region,people,date"),
    ] {
        let refused = shell(&format!("warpmill {typed}"));
        assert_eq!(refused.status, 2);
        let (_, line) = refused.said.split_once("does it: ").unwrap();
        let found = shell(&line.replace("COLUMN", "town")).out;
        assert!(found.starts_with(start), "{line} gave {found}");
    }
    assert!(shell("warpmill sort 'a b'").said.ends_with("convert --sort COLUMN FILE\n"));
}
