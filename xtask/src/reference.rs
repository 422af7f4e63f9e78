//! The command reference and the manual page, both made of what `--help` prints, and the list of
//! functions.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::shell::{cargo, run, target, write_or_check};

/// The headings of the flags that most commands have.
const SHARED: [&str; 3] = ["Input", "Output", "Resources"];

/// Titles with their texts.
type Sections = Vec<(String, String)>;

/// Adds the help of a command and of those below it.
fn gather(program: &Path, words: &str, sections: &mut Sections) -> Result<()> {
    let mut command = Command::new(program);
    let output = command.args(words.split(' ').skip(1)).arg("--help").env_clear().output()?;
    ensure!(output.status.success(), "{words} has no help");
    let help = String::from_utf8(output.stdout)?;
    sections.push((words.into(), help.trim().into()));
    if !help.contains("<COMMAND>") {
        return Ok(());
    }
    let is_list = |part: &&str| !part.starts_with("Options:") && !part.starts_with("Examples:");
    let listed = help.split("\n\n").filter(is_list).flat_map(str::lines);
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names
        .filter(|&name| !name.is_empty() && name != "help")
        .try_for_each(|name| gather(program, &format!("{words} {name}"), sections))
}

/// A section for each command, and then one for each group of flags that they share.
fn sections(program: &Path) -> Result<Sections> {
    let mut sections = Vec::new();
    gather(program, "warpmill", &mut sections)?;
    for heading in SHARED {
        let start = format!("{heading}:\n");
        let mut parts = sections.iter().flat_map(|(_, help)| help.split("\n\n"));
        let Some(flags) = parts.find(|part| part.starts_with(&start)).map(String::from) else {
            continue;
        };
        for (_, help) in &mut sections {
            *help = help.replace(&flags, &format!("{heading}: see below"));
        }
        sections.push((format!("{heading} flags"), flags[start.len()..].into()));
    }
    sections.iter_mut().for_each(|(_, help)| *help = help.replace("see below\n\n", "see below\n"));
    Ok(sections)
}

/// The page of what `warpmill sql --functions` lists.
fn functions_page(program: &Path) -> Result<String> {
    let template = "{kind}\t| `{function}` | {gives} | {aliases} |";
    let output =
        Command::new(program).args(["sql", "--functions", "--template", template]).output()?;
    ensure!(output.status.success(), "the functions cannot be listed");
    let mut page = String::from(
        "# Functions\n\nAll commands share these, but only [SQL](sql.md) has ordered aggregates and windows.\n\
         `warpmill sql --functions` lists them, and `cargo xtask reference` writes this page.\n",
    );
    let mut last_kind = "";
    let listed = String::from_utf8(output.stdout)?;
    for (kind, row) in listed.lines().filter_map(|line| line.split_once('\t')) {
        if kind != last_kind {
            let title = kind[..1].to_uppercase() + &kind[1..];
            write!(page, "\n## {title}\n\n| Call | Gives | Also called |\n|---|---|---|\n")?;
            last_kind = kind;
        }
        writeln!(page, "{row}")?;
    }
    Ok(page)
}

/// Writes `docs/commands.md` and `docs/functions.md`, or with `check` fails if one is out of date.
pub fn write(check: bool) -> Result<()> {
    // With the tests' features it is already built.
    run(&mut cargo("build --workspace --bins --tests --locked"))?;
    let mut page = String::from(
        "# Commands\n\nThis is what `--help` prints. `cargo xtask reference` writes this page.\n",
    );
    let program = target().join("debug/warpmill");
    for (title, text) in sections(&program)? {
        write!(page, "\n## {title}\n\n```text\n{text}\n```\n")?;
    }
    write_or_check("docs/commands.md", &page, check.then_some("reference"))?;
    write_or_check("docs/functions.md", &functions_page(&program)?, check.then_some("reference"))
}

/// The same as a manual page.
pub fn manual_page(program: &Path) -> Result<String> {
    let mut page =
        String::from(".TH WARPMILL 1\n.SH NAME\nwarpmill \\- fast, exact work on raw data files\n");
    for (title, text) in sections(program)? {
        writeln!(page, ".SH {}\n.nf", title.to_uppercase())?;
        for line in text.lines() {
            let line = line.replace('\\', "\\e").replace('-', "\\-").replace('\'', "\\(aq");
            writeln!(page, "\\&{line}")?;
        }
        page += ".fi\n";
    }
    Ok(page)
}
