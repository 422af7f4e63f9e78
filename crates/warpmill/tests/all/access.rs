//! Who may use a file that has been replaced. Only root can set these cases up.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{XattrFlags, getxattr, setxattr};

use crate::common::*;

const ROOT: u32 = 0;
/// Two users, each with a group of the same number and no other.
const ANN: u32 = 60_001;
const BOB: u32 = 60_002;

const ACL: &str = "system.posix_acl_access";

/// A list that gives these permissions to Bob, the file's group and others.
fn acl(bob: u8, group: u8, others: u8) -> Vec<u8> {
    const NO_ID: u32 = u32::MAX;
    let entries =
        [(1, 6, NO_ID), (2, bob, BOB), (4, group, NO_ID), (16, 6, NO_ID), (32, others, NO_ID)];
    let mut bytes = vec![2, 0, 0, 0];
    for (tag, permissions, id) in entries {
        bytes.extend([tag, 0, permissions, 0]);
        bytes.extend(id.to_le_bytes());
    }
    bytes
}

fn acl_of(path: &Path) -> Option<Vec<u8>> {
    let mut buffer = [0; 256];
    let length = getxattr(path, ACL, &mut buffer[..]).ok()?;
    Some(buffer[..length].to_vec())
}

fn access_of(path: &Path) -> (u32, u32, u32) {
    let metadata = path.metadata().unwrap();
    (metadata.uid(), metadata.gid(), metadata.mode() & 0o7777)
}

/// A folder that all may write, with a copy of the program that all may run.
struct Shared(tempfile::TempDir);

impl Shared {
    fn new() -> Option<Self> {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
        let has_lists = setxattr(folder.path(), ACL, &acl(6, 6, 6), XattrFlags::empty()).is_ok();
        if !has_lists || chown(&folder, Some(ANN), Some(ANN)).is_err() {
            skipped("it needs root, and a file system with access control lists");
            return None;
        }
        rustix::fs::removexattr(folder.path(), ACL).unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
        // A copy that this process wrote could still be open in a child of another test.
        assert!(Command::new("cp").arg(program()).arg(folder.path()).status().unwrap().success());
        Some(Self(folder))
    }

    fn file(&self, name: &str, owner: u32, group: u32, mode: u32) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, "old").unwrap();
        chown(&path, Some(owner), Some(group)).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        path
    }

    fn run_as(&self, user: u32, arguments: &[&str]) -> Ran {
        let mut ask = Command::new(self.0.path().join("warpmill"));
        ask.args(arguments).args(["--device", "cpu"]).current_dir(&self.0).uid(user).gid(user);
        run(ask, SALES)
    }

    fn replace_as(&self, user: u32, path: &Path) {
        let ran = self.run_as(user, &["convert", "-o", path.to_str().unwrap()]);
        assert_eq!(ran.status, 0, "{ran:?}");
        assert_eq!(fs::read_to_string(path).unwrap(), SALES);
    }
}

#[test]
fn the_owner_and_the_group_are_kept_or_nobody_gains_access() {
    let Some(shared) = Shared::new() else { return };
    for (user, before, after) in [
        (ROOT, (ANN, BOB, 0o640), (ANN, BOB, 0o640)),
        (BOB, (ANN, BOB, 0o660), (BOB, BOB, 0o660)),
        (BOB, (BOB, ANN, 0o640), (BOB, BOB, 0o600)),
        (BOB, (BOB, ANN, 0o664), (BOB, BOB, 0o644)),
        (BOB, (ANN, ANN, 0o606), (BOB, BOB, 0o600)),
    ] {
        let path = shared.file("out.csv", before.0, before.1, before.2);
        shared.replace_as(user, &path);
        assert_eq!(access_of(&path), after, "{before:?}");
    }

    let path = shared.file("out.csv", ANN, ANN, 0o644);
    let ran = shared.run_as(BOB, &["convert", "-o", "out.csv"]);
    assert!(ran.status == 1 && ran.said.contains("Permission denied"), "{ran:?}");
    assert_eq!(fs::read(path).unwrap(), b"old");
}

#[test]
fn an_access_control_list_is_kept_and_none_is_gained() {
    let Some(shared) = Shared::new() else { return };
    let listed = shared.file("listed.csv", ANN, ANN, 0o600);
    setxattr(&listed, ACL, &acl(6, 4, 6), XattrFlags::empty()).unwrap();
    shared.replace_as(ANN, &listed);
    assert_eq!(acl_of(&listed), Some(acl(6, 4, 6)));
    shared.replace_as(BOB, &listed);
    assert_eq!(acl_of(&listed), Some(acl(6, 0, 4)));

    // A folder's default list is for new files only.
    let plain = shared.file("plain.csv", ANN, ANN, 0o640);
    let default = "system.posix_acl_default";
    setxattr(shared.0.path(), default, &acl(6, 0, 0), XattrFlags::empty()).unwrap();
    shared.replace_as(ANN, &plain);
    assert_eq!(acl_of(&plain), None);
    let new = shared.0.path().join("new.csv");
    shared.replace_as(ANN, &new);
    assert_eq!(acl_of(&new), Some(acl(6, 0, 0)));
}

#[test]
fn an_output_of_bzip2_gives_no_more_access_than_its_input() {
    let Some(shared) = Shared::new() else { return };
    let output = shared.0.path().join("a.bz2");
    let input = shared.file("a", ANN, ANN, 0o6775);
    assert_eq!(shared.run_as(ROOT, &["bzip2", "-kf", "a"]).status, 0);
    assert_eq!(access_of(&output), (ANN, ANN, 0o6775));
    assert_eq!(shared.run_as(BOB, &["bzip2", "-kf", "a"]).status, 0);
    assert_eq!(access_of(&output), (BOB, BOB, 0o755));

    setxattr(&input, ACL, &acl(6, 0, 0), XattrFlags::empty()).unwrap();
    assert_eq!(shared.run_as(ANN, &["bzip2", "-kf", "a"]).status, 0);
    assert_eq!(acl_of(&output), Some(acl(6, 0, 0)));
}
