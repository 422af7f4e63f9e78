//! Folders and patterns as inputs.

use warpmill::{ErrorKind, GroupBy, Input, Resources, Value};

use crate::common::Folder;

/// A folder `d` whose data files hold the numbers 1 to 4, in the order of their names.
fn with_data() -> Folder {
    let folder = Folder::with("n\n0\n");
    assert_eq!(folder.shell("mkdir -p d/b/deep d/_temporary d/.git empty").status, 0);
    for (name, number) in [("d/c", 4), ("d/b/deep/x.csv", 2), ("d/b/y.txt", 3), ("d/a.csv", 1)] {
        folder.write(name, format!("n\n{number}\n"));
    }
    for name in ["_SUCCESS", "_temporary/p.csv", ".git/q.csv", "README.txt", "a.crc", "b/x.md"] {
        folder.write(&format!("d/{name}"), "n\n99\n");
    }
    folder
}

#[test]
fn a_folder_stands_for_its_data_files_in_order() {
    let folder = with_data();
    folder.gives("convert d", "1 2 3 4");
    folder.gives("convert t.csv d/b/ t.csv", "0 2 3 0");
    folder.gives("convert d/_temporary", "99");
    assert_eq!(folder.shell("cd d; warpmill agg 'sum(n) as n' .").out, "n\n10\n");
}

#[test]
fn a_pattern_stands_for_what_it_matches() {
    let folder = with_data();
    folder.gives("convert 'd/*.csv'", "1");
    folder.gives("convert 'd/[ab]'", "2 3");
    folder.gives("convert 'd/*/*.t?t'", "3");
    folder.gives("convert '**/*.csv'", "1 2 0");
    folder.gives("convert 'd/*/'", "2 3");
    folder.gives("convert 'd/b/*.md'", "99");
    for everything in ["d/*", "d/**", "d/**/*"] {
        folder.gives(&format!("convert '{everything}'"), "1 2 3 4");
    }
}

#[test]
fn a_name_that_only_looks_like_a_pattern_is_that_file() {
    let folder = with_data();
    folder.write("[t].csv", "n\n7\n");
    folder.gives("convert '[t].csv'", "7");
    folder.shell("mv d '[d]'");
    folder.gives("convert '[d]/*.csv'", "1");
}

#[test]
fn finding_no_file_is_an_error_before_any_row() {
    let folder = with_data();
    folder.refuses("convert empty", "empty: the folder holds no data file");
    folder.refuses("convert 'a[.csv'", "a[.csv: no file has this name");
    let ran = folder.run("convert t.csv 'd/*.tsv' --limit 1");
    assert!(ran.status == 1 && ran.out.is_empty() && ran.said.contains("d/*.tsv: no file"));
}

#[test]
fn links_are_followed_and_their_cycles_end() {
    let folder = with_data();
    folder.shell("ln -s .. d/b/up; ln -s ../t.csv d/z.csv; ln -s nowhere d/.lock");
    folder.gives("convert d", "1 2 3 4 0");
    folder.gives("convert 'd/**/*.csv'", "1 2 0");
}

#[test]
fn what_could_be_data_is_not_passed_over() {
    for (making, name) in [
        ("ln -s nowhere d/lost.csv", "d/lost.csv"),
        ("ln -s self.csv d/self.csv", "d/self.csv"),
        ("mkfifo d/pipe", "d/pipe"),
        ("printf 'other\\nx\\n' > d/notes.dat", "d/notes.dat"),
    ] {
        let folder = with_data();
        folder.shell(making);
        folder.refuses("agg 'sum(n)' d", name);
    }
}

#[test]
fn a_command_does_not_read_its_own_output() {
    let folder = with_data();
    folder.gives("convert d -o d/all.csv", "");
    for line in ["convert d -o d/all.csv", "agg 'sum(n)' 'd/*.csv' -o ./d/../d/all.csv"] {
        folder.refuses(line, "the output d/all.csv would be read as a part of d");
    }
    folder.gives("convert d/all.csv", "1 2 3 4");
    folder.refuses("convert d > d/new.csv", "the output d/new.csv would be read");
    folder.gives("convert d/all.csv --limit 1 -o d/all.csv", "");
    folder.gives("convert d/all.csv", "1");
}

#[test]
fn the_library_takes_folders_and_patterns() {
    let folder = with_data();
    let sum = |path: &str| {
        let input = Input::new().path(folder.0.path().join(path));
        GroupBy::whole("sum(n)").run(input, &Resources::new())
    };
    assert_eq!(sum("d").unwrap().value(0, 0), Value::Integer(10));
    assert_eq!(sum("d/**/*.csv").unwrap().value(0, 0), Value::Integer(3));
    assert_eq!(sum("empty").unwrap_err().kind(), ErrorKind::Io(std::io::ErrorKind::NotFound));
}

#[test]
fn a_path_gives_its_rows_columns() {
    let folder = Folder::with("");
    folder.shell("mkdir -p d/year=2023 d/year=2024");
    folder.write("d/year=2023/a.csv", "n\n1\n2\n");
    folder.write("d/year=2024/b.csv", "n\n4\n");
    folder.gives("convert d", "1,2023 2,2023 4,2024");
    folder.gives("groupby year 'sum(n)' d --where 'year > 2023 or n = 1'", "2023,1 2024,4");
    folder.gives("top n 1 d --filename file", "4,2024,d/year=2024/b.csv");
    folder.gives(
        "groupby file 'sum(n)' d --filename file",
        "d/year=2023/a.csv,3 d/year=2024/b.csv,4",
    );
    folder.refuses("convert d --filename n", "--filename needs another name");
}

#[test]
fn a_file_whose_path_fails_the_filter_is_not_read() {
    let folder = Folder::with("");
    folder.shell("mkdir -p d/year=2023 d/year=2024");
    folder.write("d/year=2023/a.csv", "n\n1\n");
    folder.write("d/year=2024/b.csv", "n\n4\n5\n6,7\n8\n");
    folder.gives("agg 'sum(n)' d --where 'year = 2023'", "1");
    folder.refuses("agg 'sum(n)' d", "b.csv: line 4");
}

#[test]
fn a_partition_of_bools_is_a_test() {
    let folder = Folder::with("paid,n\ntrue,1\nfalse,2\ntrue,4\n");
    assert_eq!(folder.run("convert --partition-by paid -o out").status, 0);
    folder.gives("agg 'sum(n)' out --where paid", "5");
    folder.gives("agg 'sum(n)' out --where \"paid = 'false'\"", "2");
}
