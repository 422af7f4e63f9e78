//! Runs one block at a time: a fiber for each CUDA thread, and a random runnable fiber next.

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_void};
use std::ptr::null;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use parking_lot::Mutex;

const WARP: usize = 32;
const STACK_BYTES: usize = 64 << 10;

/// `EmulatedKernel` of `emulated_cuda.h`.
#[repr(C)]
pub(crate) struct Kernel {
    pub name: *const c_char,
    run: extern "C" fn(*const c_void),
    pub argument_bytes: u32,
    pub threads: u32,
}

/// `EmulatedPlace` of `emulated_cuda.h`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Place {
    thread: u32,
    block: u32,
    threads: u32,
    blocks: u32,
}

/// Why a thread gave way.
enum Wait {
    Nothing,
    Block,
    Warp(u64),
}

/// A thread resumes with the values that its warp exchanged, if that is what it waited for.
type Fiber = Coroutine<*const u64, Wait, (), DefaultStack>;

thread_local! {
    static PLACE: Cell<Place> = const { Cell::new(Place { thread: 0, block: 0, threads: 0, blocks: 0 }) };
    static YIELDER: Cell<*const Yielder<*const u64, Wait>> = const { Cell::new(null()) };
    static RANDOM: RefCell<fastrand::Rng> = const { RefCell::new(fastrand::Rng::with_seed(0)) };
}

/// The stacks that are not in use. They outlive a job's threads, since mapping them anew takes longer than most kernels.
static STACKS: Mutex<Vec<DefaultStack>> = Mutex::new(Vec::new());

fn take_stacks(count: usize) -> Vec<DefaultStack> {
    let mut spare = STACKS.lock();
    let left = spare.len().saturating_sub(count);
    let mut stacks = spare.split_off(left);
    stacks.resize_with(count, || DefaultStack::new(STACK_BYTES).expect("a stack"));
    stacks
}

fn give_way(wait: Wait) -> *const u64 {
    let yielder = YIELDER.get();
    // SAFETY: only kernels call this, and a fiber sets `YIELDER` whenever it starts or resumes.
    let values = unsafe { &*yielder }.suspend(wait);
    YIELDER.set(yielder);
    values
}

#[unsafe(no_mangle)]
extern "C" fn emulator_place() -> *const Place {
    PLACE.with(Cell::as_ptr)
}

#[unsafe(no_mangle)]
extern "C" fn emulator_yield() {
    give_way(Wait::Nothing);
}

#[unsafe(no_mangle)]
extern "C" fn emulator_maybe_yield() {
    if RANDOM.with_borrow_mut(|random| random.u8(..) < 64) {
        give_way(Wait::Nothing);
    }
}

#[unsafe(no_mangle)]
extern "C" fn emulator_sync_block() {
    give_way(Wait::Block);
}

#[unsafe(no_mangle)]
extern "C" fn emulator_exchange(value: u64) -> *const u64 {
    give_way(Wait::Warp(value))
}

/// A warp's collective. A lane may enter the next before another has read the last one's values.
#[derive(Clone, Default)]
struct Exchange {
    arrived: usize,
    gathering: [u64; WARP],
    gathered: [u64; WARP],
}

/// Runs a whole grid, its blocks in an order that `seed` picks.
pub(crate) fn run_grid(kernel: &Kernel, blocks: u32, arguments: *const c_void, seed: u64) {
    let mut order: Vec<u32> = (0..blocks).collect();
    RANDOM.with_borrow_mut(|random| {
        random.seed(seed);
        random.shuffle(&mut order);
    });
    for block in order {
        run_block(kernel, Place { thread: 0, block, threads: kernel.threads, blocks }, arguments);
    }
}

fn run_block(kernel: &Kernel, place: Place, arguments: *const c_void) {
    let threads = place.threads as usize;
    let run = kernel.run;
    let start = |stack| {
        Fiber::with_stack(stack, move |yielder, _| {
            YIELDER.set(yielder);
            run(arguments);
        })
    };
    let stacks = take_stacks(threads).into_iter();
    // A panic must not unwind the fibers, whose frames are C++.
    let mut fibers = std::mem::ManuallyDrop::new(Vec::from_iter(stacks.map(start)));
    let mut exchanges = vec![Exchange::default(); threads / WARP];
    let mut runnable: Vec<usize> = (0..threads).collect();
    let mut at_barrier = 0;
    let mut finished = 0;
    while !runnable.is_empty() {
        let pick = RANDOM.with_borrow_mut(|random| random.usize(..runnable.len()));
        let thread = runnable.swap_remove(pick);
        let warp = thread / WARP;
        let lane = thread % WARP;
        PLACE.set(Place { thread: thread as u32, ..place });
        match fibers[thread].resume(exchanges[warp].gathered.as_ptr()) {
            CoroutineResult::Return(()) => finished += 1,
            CoroutineResult::Yield(Wait::Nothing) => runnable.push(thread),
            CoroutineResult::Yield(Wait::Block) => {
                at_barrier = (at_barrier + 1) % threads;
                if at_barrier == 0 {
                    runnable.extend(0..threads);
                }
            }
            CoroutineResult::Yield(Wait::Warp(value)) => {
                let exchange = &mut exchanges[warp];
                exchange.gathering[lane] = value;
                exchange.arrived = (exchange.arrived + 1) % WARP;
                if exchange.arrived == 0 {
                    exchange.gathered = exchange.gathering;
                    runnable.extend(warp * WARP..(warp + 1) * WARP);
                }
            }
        }
    }
    assert_eq!(finished, threads, "some threads wait at a collective that others never reach");
    let fibers = std::mem::ManuallyDrop::into_inner(fibers);
    STACKS.lock().extend(fibers.into_iter().map(Fiber::into_stack));
}
