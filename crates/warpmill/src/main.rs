//! The `warpmill` program. Its code is in the library's `cli`, which the Python package shares.

use std::alloc::{GlobalAlloc, Layout};

use mimalloc::MiMalloc;

/// mimalloc, whose huge pages spare a job with many groups most of its page faults. Where it has no
/// memory, the program ends with an error and not with an abort.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn granted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() { warpmill::internal::out_of_memory() } else { memory }
}

// SAFETY: each call is passed on as it is.
#[expect(unsafe_op_in_unsafe_fn)]
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(MiMalloc.alloc(layout))
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(MiMalloc.alloc_zeroed(layout))
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(MiMalloc.realloc(memory, layout, size))
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        MiMalloc.dealloc(memory, layout)
    }
}

fn main() {
    // SAFETY: there is no other thread yet.
    unsafe { warpmill::internal::main(std::env::args_os().collect()) }
}
