//! Ends the program on a signal or a lack of memory. An unfinished output that has a temporary name
//! is removed first.

use std::ffi::{CStr, CString, c_char, c_int};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::SeqCst};

use crate::files::remove_in_handler;

/// How the standard library's panics start when a thread cannot.
const NO_THREAD: [&str; 3] = [
    "failed to spawn thread",
    "failed to allocate an alternative stack",
    "failed to set up alternative stack",
];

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
        if let Some(path) = PATH.load(SeqCst).as_ref() {
            remove_in_handler(CStr::from_ptr(path));
        }
        if WITH_STATUS.load(SeqCst) {
            libc::_exit(1);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// Ends the program with this line and status, unless another thread is doing so. It allocates
/// nothing.
pub fn abandon(line: &str, status: c_int) -> ! {
    static IS_ENDING: AtomicBool = AtomicBool::new(false);
    // SAFETY: the path is never freed, and the line is as long as is said.
    unsafe {
        while IS_ENDING.swap(true, SeqCst) {
            libc::pause();
        }
        if let Some(path) = PATH.load(SeqCst).as_ref() {
            remove_in_handler(CStr::from_ptr(path));
        }
        libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len());
        libc::_exit(status)
    }
}

/// Ends the program because the system has refused it memory.
pub fn out_of_memory() -> ! {
    abandon("warpmill: out of memory\n", 1)
}

/// Has the program end with one line where a library panics for want of a thread or of memory.
pub fn abandon_on_refusals() {
    // glibc aborts if a new thread cannot map a heap of its own, so all share the first.
    // SAFETY: it only sets a limit.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1)
    };
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match panic.payload().downcast_ref::<String>() {
        Some(cause) if NO_THREAD.iter().any(|start| cause.starts_with(start)) => {
            abandon("warpmill: cannot start a thread; --threads N asks for fewer\n", 1)
        }
        Some(cause) if cause.ends_with(": OutOfMemory") => out_of_memory(),
        _ => usual(panic),
    }));
}

/// Has the signals that end a program remove `path` first, in place of any earlier one, and end it
/// in this way. Those that are ignored stay so.
pub fn remove_on_signal(path: Option<&Path>, ending: Ending) -> io::Result<()> {
    static HAS_HANDLERS: AtomicBool = AtomicBool::new(false);
    WITH_STATUS.store(ending == Ending::WithStatus1, SeqCst);
    let path = match path {
        Some(path) => CString::new(path.as_os_str().as_bytes())?.into_raw(),
        None => std::ptr::null_mut(),
    };
    // A handler on another thread may be reading the earlier path, so that stays allocated.
    PATH.store(path, SeqCst);
    if HAS_HANDLERS.swap(true, SeqCst) {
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
