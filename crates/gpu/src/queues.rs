//! The queues by which the driver feeds a GPU. Streams that share one wait for each other, but the driver starts
//! faster with fewer.

const VARIABLE: &str = "CUDA_DEVICE_MAX_CONNECTIONS";
/// The driver's own choice.
pub const USUAL: usize = 8;

/// How many this process has.
pub fn count() -> usize {
    let given = std::env::var(VARIABLE).ok().and_then(|count| count.parse().ok());
    given.filter(|&count| count > 0).unwrap_or(USUAL)
}

/// Asks for so many, unless the user has. It counts only before a GPU is opened.
///
/// # Safety
/// No other thread reads or writes the environment.
pub unsafe fn ask_for(count: usize) {
    if std::env::var_os(VARIABLE).is_none() {
        // SAFETY: the caller vouches for the other threads.
        unsafe { std::env::set_var(VARIABLE, count.to_string()) };
    }
}
