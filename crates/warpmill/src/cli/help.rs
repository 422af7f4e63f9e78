//! What leads a newcomer to the right command: the first page of help, and advice for the names that
//! other tools use.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;

/// Each command, under the job that it does.
const JOBS: [(&str, &[&str]); 5] = [
    ("Look at a file", &["schema", "stats"]),
    ("Ask a question", &["sql", "groupby", "agg", "quantile", "kth", "top"]),
    ("Make another file", &["convert", "explode", "bzip2"]),
    ("Learn and parse", &["forest", "scan"]),
    ("Set up", &["devices", "completions"]),
];

const EXAMPLES: &str = "\
Examples:
  warpmill stats sales.csv
  warpmill groupby town 'count(*), sum(total)' sales.csv
  warpmill convert sales.csv.gz --where 'total > 100' -o large.parquet
  warpmill sql \"from 'sales.csv' join 'towns.csv' using (town)\"

`warpmill COMMAND --help` tells more.";

/// Commands of other tools, each with the line that does the same here.
const ADVICE: [(&[&str], &str); 9] = [
    (&["sort"], "convert --sort COLUMN FILE"),
    (&["head"], "convert --limit 10 FILE"),
    (&["cat"], "convert FILE"),
    (&["count", "wc"], "agg 'count(*)' FILE"),
    (&["describe", "summary"], "stats FILE"),
    (&["uniq", "distinct"], "convert --distinct FILE"),
    (&["filter"], "convert --where CONDITION FILE"),
    (&["select", "cut"], "convert --select COLUMNS FILE"),
    (&["join"], "sql \"from 'LEFT' join 'RIGHT' using (COLUMN)\""),
];

/// The program, with a first page of help that lists its commands by job.
pub fn by_job(mut program: clap::Command) -> clap::Command {
    // A command's first line comes with its flags.
    program.build();
    let mut page = String::from("{about}\n\n{usage-heading} {usage}\n");
    let heading = program.get_styles().get_header();
    for (job, names) in JOBS {
        let _ = writeln!(page, "\n{heading}{job}:{heading:#}");
        for name in names {
            let about = program.find_subcommand(name).and_then(clap::Command::get_about);
            let _ = writeln!(page, "  {name:<11}  {}", about.expect("each has a comment"));
        }
    }
    let _ = write!(page, "\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    program.help_template(page).after_help(EXAMPLES)
}

/// A word that names a file, and that a shell takes as it is.
fn plain_path(word: &OsString) -> Option<&str> {
    let is_plain = |letter: char| letter.is_alphanumeric() || "._-/=".contains(letter);
    word.to_str().filter(|word| word.chars().all(is_plain) && Path::new(word).exists())
}

/// What to type instead, if a command line starts with another tool's command. It has the user's own files.
pub fn advice(words: &[OsString]) -> Option<String> {
    let name = words.get(1)?.to_str()?;
    let (_, line) = ADVICE.iter().find(|(names, _)| names.contains(&name))?;
    let is_output_flag = |word: &OsString| word == "-o" || word == "--output";
    let inputs = words[1..].windows(2).filter(|pair| !is_output_flag(&pair[0]));
    let files = Vec::from_iter(inputs.filter_map(|pair| plain_path(&pair[1])));
    let line = match (line.split_once("'LEFT' join 'RIGHT'"), &files[..]) {
        (Some((before, after)), [left, right]) => format!("{before}'{left}' join '{right}'{after}"),
        (None, [_, ..]) => line.replace("FILE", &files.join(" ")),
        _ => (*line).to_owned(),
    };
    Some(format!("there is no command {name}, but a line like this does it: warpmill {line}"))
}
