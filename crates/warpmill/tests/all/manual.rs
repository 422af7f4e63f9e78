//! Every `console` block of the README and the manual shows what its commands really write.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::common::*;

#[test]
fn the_examples_write_what_the_pages_show() {
    let pages = root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut examples = 0;
    for page in pages.chain([root().join("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        // A page's examples may write files, and later ones read those.
        let folder = tempfile::tempdir().unwrap();
        symlink(root().join("examples"), folder.path().join("examples")).unwrap();
        let blocks =
            text.split("```console").skip(1).map(|rest| rest.split("\n```").next().unwrap());
        for example in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
            let line_ends = example.match_indices('\n').map(|(at, _)| at);
            let end = line_ends.into_iter().find(|&at| !example[..at].ends_with('\\'));
            let (typed, shown) = example.split_at(end.unwrap_or(example.len()));
            let script = typed.replace("cargo run --release --", "warpmill");
            let mut shell = Command::new("sh");
            shell.args(["-c", &format!("warpmill() {{ \"$0\" \"$@\" 2>&1; }}; {script}")]);
            shell.arg(program()).current_dir(&folder);
            assert_eq!(
                run(shell, "").out.replace("\r\n", "\n").trim(),
                shown.trim(),
                "{}: {typed}",
                page.display()
            );
            examples += 1;
        }
    }
    assert!(examples > 0);
}
