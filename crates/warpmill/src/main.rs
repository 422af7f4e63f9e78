//! The `warpmill` program. Its code is in the library's `cli`, which the Python package shares.

/// It uses huge pages, which spare a job with many groups most of its page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    // SAFETY: there is no other thread yet.
    unsafe { warpmill::internal::main(std::env::args_os().collect()) }
}
