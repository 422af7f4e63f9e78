//! Jobs that are larger than their memory.

use crate::common::*;

/// Each needs a few megabytes for the table of [`folder`].
const JOBS: [&str; 12] = [
    "groupby id,name 'sum(x), min(name)' t.csv --sort 'sum(x) desc'",
    "groupby name 'median(x), count(distinct x), count(distinct id)' t.csv",
    "quantile x 0,0.1,0.5,1 t.csv",
    "convert t.csv --sort 'x desc, name'",
    "convert t.csv --distinct -s name,x",
    "sql \"select a.id, b.id from 't.csv' a full join 't.csv' b on a.id = b.x and b.id < 9000\"",
    "sql \"select a.id, b.id from 't.csv' a left join 't.csv' b on a.x between b.id and b.id + 1\"",
    "sql \"select a.id, b.id from 't.csv' a asof left join 't.csv' b on a.id - 40000 > b.x\"",
    "sql \"select a.id, b.id from 't.csv' a asof join 't.csv' b on a.id - 40000 <= b.x\"",
    "sql \"select id, sum(x / 10) over (partition by name order by id) from 't.csv'\"",
    "sql \"select x from 't.csv' except all select id from 't.csv'\"",
    "sql \"select id from 't.csv' a where x > (select mean(x) from 't.csv' where name = a.name)\"",
];

fn folder() -> Folder {
    let mut random = fastrand::Rng::with_seed(1);
    let row = |id| format!("{id},the name {},{}\n", random.u32(..500), random.i32(-9000..9000));
    let folder = Folder::with(format!("id,name,x\n{}", String::from_iter((0..60_000).map(row))));
    folder.shell("mkdir spill");
    folder
}

#[test]
fn a_job_spills_and_gives_the_same_bytes() {
    let folder = folder();
    for job in JOBS {
        for format in ["csv", "arrow"] {
            let roomy = folder.shell(&format!("warpmill {job} -o a.{format} -v"));
            assert!(roomy.status == 0 && !roomy.said.contains("temporary"), "{job}: {roomy:?}");
            let flags = format!("-o b.{format} -v --memory 1MB --temp-dir spill");
            let tight = folder.shell(&format!(
                "warpmill {job} {flags} && cmp a.{format} b.{format} && ls -A spill"
            ));
            assert!(tight.said.contains("temporary files: "), "{job}: {tight:?}");
            assert_eq!((tight.status, tight.out.as_str()), (0, ""), "{job}: {tight:?}");
        }
    }
}

#[test]
fn a_temporary_file_that_cannot_be_written_is_an_error() {
    let folder = folder();
    for job in JOBS {
        let absent =
            folder.shell(&format!("warpmill {job} --memory 1MB --temp-dir nowhere -o out.csv"));
        // A limit on the size of files stands for a full disk.
        let limit = "trap '' XFSZ; ulimit -f 40";
        let full = folder
            .shell(&format!("{limit}; warpmill {job} --memory 1MB --temp-dir spill -o out.csv"));
        for (ran, cause) in
            [(absent, "in nowhere: No such file"), (full, "in spill: File too large")]
        {
            assert!(
                ran.status == 1 && ran.said.contains(&format!("a temporary file {cause}")),
                "{job}: {ran:?}"
            );
        }
        assert_eq!(folder.shell("ls -A . spill").out, ".:\nspill\nt.csv\n\nspill:\n");
    }
}

#[test]
fn what_cannot_be_divided_must_fit_the_budget() {
    let query = "select max(n) from (select row_number() over () as n \
                 from 't.csv' a, (from 't.csv' limit 60) b)";
    let ran = folder().shell(&format!("warpmill sql \"{query}\" --memory 20MB"));
    let cause =
        "a window's partition needs 86 MB at once, and the budget is 20 MB; --memory raises it";
    assert!(ran.status == 1 && ran.said.contains(cause), "{ran:?}");
}
