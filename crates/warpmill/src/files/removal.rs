//! Removes an unfinished output from a signal's handler, and so with system calls alone.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, RawDir, openat, unlinkat};
use rustix::io::Errno;

/// Other threads go on writing meanwhile, so a folder may have to be emptied more than once.
const ATTEMPTS: usize = 100;

/// Removes a file, or a folder with all that is in it. It allocates nothing and follows no link.
pub fn remove_in_handler(path: &CStr) {
    for _ in 0..ATTEMPTS {
        if remove(CWD, path) != Err(Errno::NOTEMPTY) {
            break;
        }
    }
}

fn remove(parent: BorrowedFd<'_>, name: &CStr) -> rustix::io::Result<()> {
    match unlinkat(parent, name, AtFlags::empty()) {
        Err(Errno::ISDIR) => {}
        outcome => return outcome,
    }
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW;
    let folder = openat(parent, name, flags, Mode::empty())?;
    let mut buffer = [MaybeUninit::uninit(); 512];
    let mut entries = RawDir::new(&folder, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        if ![c".", c".."].contains(&entry.file_name()) {
            // What stays makes the folder's own removal fail.
            let _ = remove(folder.as_fd(), entry.file_name());
        }
    }
    unlinkat(parent, name, AtFlags::REMOVEDIR)
}
