//! Command lines, each with the status and the files that bzip2 1.0.8 leaves. Where bzip2 is
//! installed, it is held to the same table.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};

use warpmill::{Resources, bzip2};

use crate::common::*;

/// A script, its status, and how it changes the folder: `-name` goes, `name=text` holds that text,
/// and `name=N:text` holds it compressed at level N.
const LINES: &[(&str, i32, &str)] = &[
    // Modes and levels.
    ("bzip2 a", 0, "-a a.bz2=9:A"),
    ("bzip2 -k a b", 0, "a.bz2=9:A b.bz2=9:B"),
    ("bzip2 a -3k", 0, "a.bz2=3:A"),
    ("bzip2 -1 -7 --keep a", 0, "a.bz2=7:A"),
    ("bzip2 --fast -5 -k a", 0, "a.bz2=1:A"),
    ("bzip2 -1 --best --verbose -k a", 0, "a.bz2=9:A"),
    ("bzip2 -sk a && bzip2 --small -1k b", 0, "a.bz2=2:A b.bz2=1:B"),
    ("bzip2 --repetitive-best --repetitive-fast --exponential -k a", 0, "a.bz2=9:A"),
    ("bzip2 -d z.bz2", 0, "-z.bz2 z=Z"),
    ("bzip2 --decompress -ks z.bz2", 0, "z=Z"),
    ("bzip2 -dzk a", 0, "a.bz2=9:A"),
    ("bzip2 --compress -dk a", 0, "a.bz2=9:A"),
    ("bzip2 empty", 0, "-empty empty.bz2=9:"),
    ("bzip2 --help >/dev/null", 0, ""),
    ("bzip2 -x a", 1, ""),
    ("bzip2 -0 a", 1, ""),
    ("bzip2 --kee a", 1, ""),
    ("bzip2 --keep=1 a", 1, ""),
    ("bzip2 -tc z.bz2", 1, ""),
    // Streams.
    ("bzip2 <a >o", 0, "o=9:A"),
    ("bzip2 - <a >o", 0, "o=9:A"),
    ("bzip2 -c a b >o", 0, "o=9:AB"),
    ("bzip2 --stdout -d z.bz2 z.bz2 >o", 0, "o=ZZ"),
    ("cat z.bz2 z.bz2 | bzip2 -d >o", 0, "o=ZZ"),
    ("bzip2 -c a >/dev/full", 1, ""),
    ("bzip2 -dc z.bz2 >/dev/full", 1, ""),
    // The program's name, and the environment.
    ("bunzip2 z.bz2", 0, "-z.bz2 z=Z"),
    ("bunzip2 -zk a", 0, "a.bz2=9:A"),
    ("bzcat z.bz2 >o && bzcat <z.bz2 >p", 0, "o=Z p=Z"),
    ("bzcat -t z.bz2", 1, ""),
    ("bzcat -t <z.bz2", 0, ""),
    ("BZIP2=' -k  -4' bzip2 a", 0, "a.bz2=4:A"),
    ("BZIP2=-4 BZIP=-5k bzip2 a && BZIP=-5k bzip2 -6 b", 0, "a.bz2=5:A b.bz2=6:B"),
    ("BZIP2=b bzip2 -k a", 0, "a.bz2=9:A b.bz2=9:B"),
    // Names.
    ("mv a ./-k && bzip2 -- -k", 0, "-a -k.bz2=9:A"),
    ("mv z.bz2 y.bz && bzip2 -d y.bz", 0, "-z.bz2 y=Z"),
    ("cp z.bz2 x.tbz && cp z.bz2 y.tbz2 && bzip2 -d x.tbz y.tbz2", 0, "x.tar=Z y.tar=Z"),
    ("mv z.bz2 y.BZ2 && bzip2 -d y.BZ2", 0, "-z.bz2 y.BZ2.out=Z"),
    ("mv z.bz2 .bz2 && bzip2 -d .bz2", 1, "-z.bz2 .bz2=9:Z"),
    ("bzip2 -f z.bz2", 1, ""),
    ("bzip2 -c z.bz2", 1, ""),
    // Refusals, after which the other files are done.
    ("bzip2 nothing a", 1, "-a a.bz2=9:A"),
    ("mkdir d && bzip2 -f d a", 1, "d=folder -a a.bz2=9:A"),
    ("bzip2 a a", 1, "-a a.bz2=9:A"),
    ("bzip2 -f a b a", 1, "-a -b a.bz2=9:A b.bz2=9:B"),
    ("cp b a.bz2 && bzip2 a", 1, "a.bz2=B"),
    ("cp b a.bz2 && bzip2 --force a", 0, "-a a.bz2=9:A"),
    ("cp b z && bzip2 -d z.bz2", 1, "z=B"),
    ("cp b z && bzip2 -df z.bz2", 0, "-z.bz2 z=Z"),
    ("ln -s b a.bz2 && bzip2 -f a", 0, "-a a.bz2=9:A"),
    ("ln -s nothing a.bz2 && bzip2 a", 1, "a.bz2=link"),
    ("ln -s a l && bzip2 l", 1, "l=link"),
    ("ln -s a l && bzip2 -f l", 0, "l.bz2=9:A"),
    ("ln -s a l && bzip2 -c l >o", 0, "l=link o=9:A"),
    ("ln a h && bzip2 -k h", 1, "h=A"),
    ("ln a h && bzip2 -f h", 0, "h.bz2=9:A"),
    // An output that is the next input, in place of a file that was there.
    ("bzip2 <a | bzip2 >z.bz2.bz2 && bzip2 -df z.bz2.bz2 z.bz2", 0, "-z.bz2 z=A"),
    // Bad data.
    ("bzip2 -d a z.bz2", 2, "-z.bz2 z=Z"),
    ("bzip2 -d a nothing", 2, ""),
    ("bzip2 -dcf a z.bz2 >o", 0, "o=AZ"),
    ("bzip2 -df a", 0, "-a a.out=A"),
    ("bzip2 -d empty", 2, ""),
    ("bzip2 -dcf empty", 2, ""),
    ("bzip2 -d cut.bz2 z.bz2", 2, ""),
    ("bzip2 -d z.bz2 flipped.bz2", 2, "-z.bz2 z=Z"),
    ("head -c 1 /dev/zero >>z.bz2 && bzip2 -d z.bz2", 0, "-z.bz2 z=Z"),
    ("(cat z.bz2; printf BZ) >y.bz2; bzip2 -d y.bz2; s=$?; rm y.bz2 && exit $s", 2, ""),
    ("bzip2 -t z.bz2 && bzip2 --test <z.bz2", 0, ""),
    ("bzip2 -t cut.bz2 z.bz2", 2, ""),
    ("bzip2 -tq flipped.bz2", 2, ""),
    ("bzip2 -tf a", 2, ""),
    ("bzip2 -t nothing z.bz2", 1, ""),
    // Permissions and times.
    (
        "chmod 640 a && touch -d @86400 a && bzip2 a && bzip2 -dk a.bz2 && \
         stat --printf %a,%Y, a.bz2 a >o",
        0,
        "a.bz2=9:A o=640,86400,640,86400,",
    ),
    (
        "mkdir d && mv a d && tar -I bzip2 -cf t d && rm -r d && tar -I bzip2 -xOf t >o && rm t",
        0,
        "-a o=A",
    ),
];

fn describe(path: &Path) -> String {
    if path.is_symlink() || path.is_dir() {
        return if path.is_symlink() { "link" } else { "folder" }.into();
    }
    let bytes = fs::read(path).unwrap();
    match bzip2::decompress(&bytes, None, &Resources::new()) {
        Ok(text) => format!("{}:{}", bytes[3] as char, text.escape_ascii()),
        Err(_) => bytes.escape_ascii().to_string(),
    }
}

fn contents(folder: &Path) -> BTreeMap<String, String> {
    let entries = folder.read_dir().unwrap().map(Result::unwrap);
    entries
        .map(|entry| (entry.file_name().into_string().unwrap(), describe(&entry.path())))
        .collect()
}

/// Runs every line with `program` linked under bzip2's three names.
fn check(program: &Path) {
    let links = tempfile::tempdir().unwrap();
    for name in ["bzip2", "bunzip2", "bzcat"] {
        symlink(program, links.path().join(name)).unwrap();
    }
    let path = format!("{}:{}", links.path().display(), std::env::var("PATH").unwrap());
    let whole = bzip2::compress(b"Z", 9, &Resources::new()).unwrap();
    let mut flipped = whole.clone();
    flipped[11] ^= 1;
    for &(script, status, changes) in LINES {
        let folder = tempfile::tempdir().unwrap();
        let plain = [("a", &b"A"[..]), ("b", b"B"), ("empty", b"")];
        let packed = [("z.bz2", &whole[..]), ("cut.bz2", &whole[..20]), ("flipped.bz2", &flipped)];
        for (name, bytes) in plain.into_iter().chain(packed) {
            fs::write(folder.path().join(name), bytes).unwrap();
        }
        let mut expected = contents(folder.path());
        for change in changes.split_whitespace() {
            match change.split_once('=') {
                Some((name, text)) => drop(expected.insert(name.into(), text.into())),
                None => drop(expected.remove(&change[1..]).unwrap()),
            }
        }
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).current_dir(&folder).stdin(Stdio::null());
        let ran = shell.env_clear().env("PATH", &path).output().unwrap();
        let said = String::from_utf8_lossy(&ran.stderr);
        let found = (ran.status.code(), contents(folder.path()));
        assert_eq!(found, (Some(status), expected), "{script}\n{said}");
        assert!(ran.stdout.is_empty() && (status == 0 || !said.is_empty()), "{script}");
    }
}

#[test]
fn each_line_leaves_its_status_and_files() {
    check(&program());
}

#[test]
fn bzip2_itself_leaves_the_same() {
    match ["/usr/bin/bzip2", "/bin/bzip2"].map(Path::new).into_iter().find(|path| path.exists()) {
        Some(program) => check(program),
        None => skipped("bzip2 is not installed"),
    }
}
