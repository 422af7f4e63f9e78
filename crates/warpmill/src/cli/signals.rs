//! Removes the output that is being written when a signal, or a lack of memory, ends the program.

use std::ffi::{CString, c_char, c_int};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::SeqCst};

static PATH: AtomicPtr<c_char> = AtomicPtr::new(std::ptr::null_mut());
static WITH_STATUS: AtomicBool = AtomicBool::new(false);

/// How the program ends once the file is gone.
#[derive(PartialEq)]
pub enum Ending {
    BySignal,
    /// As bzip2 does.
    WithStatus1,
}

extern "C" fn remove_and_end(signal: c_int) {
    // SAFETY: these calls are safe in a handler. The path was set before it, and is never freed.
    unsafe {
        libc::unlink(PATH.load(SeqCst));
        if WITH_STATUS.load(SeqCst) {
            libc::_exit(1);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// Ends the program with status 1 and this line. It allocates nothing.
pub fn abandon(line: &str) -> ! {
    static IS_ENDING: AtomicBool = AtomicBool::new(false);
    // SAFETY: the path is never freed, and the line is as long as is said.
    unsafe {
        while IS_ENDING.swap(true, SeqCst) {
            libc::pause();
        }
        if let Some(path) = PATH.load(SeqCst).as_ref() {
            libc::unlink(path);
        }
        libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len());
        libc::_exit(1)
    }
}

/// Has the signals that end a program remove `path` first, in place of any earlier one. Those that
/// are ignored stay so.
pub fn remove_on_signal(path: &Path, ending: Ending) -> io::Result<()> {
    WITH_STATUS.store(ending == Ending::WithStatus1, SeqCst);
    // A handler on another thread may be reading the earlier path, so that stays allocated.
    if !PATH.swap(CString::new(path.as_os_str().as_bytes())?.into_raw(), SeqCst).is_null() {
        return Ok(());
    }
    for signal in
        [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGXFSZ, libc::SIGABRT]
    {
        // SAFETY: the handler has the right signature.
        unsafe {
            if libc::signal(signal, remove_and_end as *const () as libc::sighandler_t)
                == libc::SIG_IGN
            {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
    Ok(())
}
