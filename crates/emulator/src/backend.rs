//! Host memory posing as device memory. Every operation is done when its call returns.

use std::alloc::{self, Layout};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CStr;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use gpu::{Backend, Error, Info, Launch, Module, Result, Stream};
use parking_lot::Mutex;

use crate::block::{Kernel, run_grid};

/// Bytes on each side of an allocation that no kernel may change.
const GUARD: usize = 256;
/// What fresh memory holds, so that nothing can count on zeros.
const POISON: u8 = 0xCD;

unsafe extern "C" {
    /// The first of a list that ends with a null pointer.
    static emulated_kernels: *const Kernel;
}

/// An emulated GPU.
pub struct Emulator {
    info: Info,
    seed: u64,
    launches: AtomicU64,
    launched: Mutex<BTreeSet<&'static CStr>>,
    /// The module of each kernel that has been asked for.
    modules: Mutex<BTreeMap<&'static CStr, &'static str>>,
    lost_at: u64,
    requests: AtomicU64,
    refused: Range<u64>,
    refuses_pinning: bool,
    checks_bounds: bool,
    loaded: Mutex<BTreeSet<&'static str>>,
    stalls_at: usize,
    has_stalled: AtomicBool,
    /// Sizes by address. Holding the lock is also what keeps launches from overlapping.
    allocations: Mutex<BTreeMap<u64, usize>>,
}

impl Emulator {
    /// A small GPU whose threads run in an order that `seed` picks.
    pub fn new(seed: u64) -> Self {
        let info = Info {
            name: "emulator".into(),
            memory: 1 << 30,
            multiprocessors: 1,
            capability: (7, 5),
        };
        Self {
            info,
            seed,
            launches: 0.into(),
            launched: Mutex::default(),
            modules: Mutex::default(),
            lost_at: u64::MAX,
            requests: 0.into(),
            refused: 0..0,
            refuses_pinning: false,
            checks_bounds: true,
            loaded: Mutex::default(),
            stalls_at: usize::MAX,
            has_stalled: false.into(),
            allocations: Mutex::default(),
        }
    }

    /// Makes every launch after the first `launches` fail.
    pub fn lost_after(self, launches: u64) -> Self {
        Self { lost_at: launches, ..self }
    }

    /// Refuses the allocations with these numbers, as if another process had taken the memory.
    pub fn refusing(self, allocations: Range<u64>) -> Self {
        Self { refused: allocations, ..self }
    }

    /// Refuses to page-lock host memory.
    pub fn without_pinning(self) -> Self {
        Self { refuses_pinning: true, ..self }
    }

    /// Lets a pool keep freed memory, as a real GPU does.
    pub fn with_caching(self) -> Self {
        Self { checks_bounds: false, ..self }
    }

    /// Never finishes loading a module once it has loaded so many.
    pub fn stalling_after(self, modules: usize) -> Self {
        Self { stalls_at: modules, ..self }
    }

    /// Whether some thread is stuck in such a load.
    pub fn has_stalled(&self) -> bool {
        self.has_stalled.load(Relaxed)
    }

    fn load(&self, module: &Module) {
        while !self.has_loaded(module) && self.loaded.lock().len() >= self.stalls_at {
            self.has_stalled.store(true, Relaxed);
            std::thread::park();
        }
        self.loaded.lock().insert(module.name);
    }

    /// The names of the modules, of any crate, of which no kernel has run.
    pub fn unused_modules(&self) -> Vec<&'static str> {
        let modules = self.modules.lock();
        let used = Vec::from_iter(self.launched.lock().iter().map(|kernel| modules[kernel]));
        env!("EMULATED_MODULES").split(' ').filter(|name| !used.contains(name)).collect()
    }

    /// The driver gives nothing back while it compiles.
    fn wait_for_loads(&self) {
        while self.has_stalled() {
            std::thread::park();
        }
    }

    /// Whether a kernel whose name starts so has run.
    pub fn has_run(&self, name: &str) -> bool {
        self.launched.lock().iter().any(|other| other.to_bytes().starts_with(name.as_bytes()))
    }

    /// Whether it has failed as it was told to.
    pub(crate) fn has_failed(&self) -> bool {
        self.launches.load(Relaxed) > self.lost_at
            || !self.refused.is_empty() && self.requests.load(Relaxed) > self.refused.start
    }

    /// The host pointer for a range, which must lie in one allocation.
    fn checked(&self, address: u64, bytes: usize) -> *mut u8 {
        let allocations = self.allocations.lock();
        let (start, size) = allocations.range(..=address).next_back().expect("a device address");
        assert!(address + bytes as u64 <= start + *size as u64, "a range outside its allocation");
        address as *mut u8
    }
}

fn layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes + 2 * GUARD, GUARD).expect("a size that memory could have")
}

fn check_guards(address: u64, bytes: usize) {
    for guard in [address as usize - GUARD, address as usize + bytes] {
        // SAFETY: `allocate` put initialised guards on both sides.
        let guard = unsafe { std::slice::from_raw_parts(guard as *const u8, GUARD) };
        assert!(guard == [POISON; GUARD], "a kernel wrote outside a buffer of {bytes} bytes");
    }
}

impl Backend for Emulator {
    fn info(&self) -> &Info {
        &self.info
    }

    fn fork(self: Arc<Self>) -> Result<Arc<dyn Backend>> {
        Ok(self)
    }

    fn checks_bounds(&self) -> bool {
        self.checks_bounds
    }

    fn free_memory(&self) -> Result<usize> {
        Ok(self.info.memory.saturating_sub(self.allocations.lock().values().sum()))
    }

    fn allocate(&self, bytes: usize) -> Result<u64> {
        if self.refused.contains(&self.requests.fetch_add(1, Relaxed))
            || bytes > self.free_memory()?
        {
            return Err(Error::OutOfMemory(bytes));
        }
        // SAFETY: the layout is not empty, and the fill covers exactly it.
        let start = unsafe {
            let start = alloc::alloc(layout(bytes));
            assert!(!start.is_null());
            start.write_bytes(POISON, layout(bytes).size());
            start
        };
        let address = start as u64 + GUARD as u64;
        self.allocations.lock().insert(address, bytes);
        Ok(address)
    }

    unsafe fn free(&self, address: u64) {
        self.wait_for_loads();
        let bytes = self.allocations.lock().remove(&address).expect("a live allocation");
        // SAFETY: `allocate` made it with this layout.
        unsafe { alloc::dealloc((address as usize - GUARD) as *mut u8, layout(bytes)) }
    }

    unsafe fn pin(&self, _: *mut u8, _: usize) -> Result<()> {
        match self.refuses_pinning {
            true => Err(Error::Failed("the emulator was told not to pin".into())),
            false => Ok(()),
        }
    }

    unsafe fn unpin(&self, _: *mut u8) {
        self.wait_for_loads();
        assert!(!self.refuses_pinning, "what was never pinned is unpinned");
    }

    fn has_loaded(&self, module: &Module) -> bool {
        self.loaded.lock().contains(module.name)
    }

    unsafe fn upload(&self, _: Stream, to: u64, from: &[u8]) -> Result<()> {
        // SAFETY: the target was checked.
        unsafe { ptr::copy(from.as_ptr(), self.checked(to, from.len()), from.len()) };
        Ok(())
    }

    unsafe fn download(&self, to: &mut [u8], from: u64) -> Result<()> {
        // SAFETY: the source was checked.
        unsafe { ptr::copy(self.checked(from, to.len()), to.as_mut_ptr(), to.len()) };
        Ok(())
    }

    unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: both ranges were checked.
        unsafe { ptr::copy(self.checked(from, bytes), self.checked(to, bytes), bytes) };
        Ok(())
    }

    unsafe fn zero(&self, at: u64, bytes: usize) -> Result<()> {
        // SAFETY: the range was checked.
        unsafe { self.checked(at, bytes).write_bytes(0, bytes) };
        Ok(())
    }

    fn load_machine_code(&self, module: &Module) -> bool {
        // A real driver gives up on a load that another thread is stuck in.
        if !self.has_stalled() {
            self.load(module);
        }
        self.has_loaded(module)
    }

    fn kernel(&self, module: &Module, name: &str) -> Result<usize> {
        self.load(module);
        assert!(has_entry(module, name), "the PTX of {} has no {name}", module.name);
        let list = &raw const emulated_kernels;
        // SAFETY: the list is read no further than its null, and its entries are static.
        let mut kernels = (0..).map_while(|index| unsafe { list.add(index).read().as_ref() });
        // SAFETY: a name is a C++ string literal.
        let named = |kernel: &&Kernel| unsafe { CStr::from_ptr(kernel.name) }.to_str() == Ok(name);
        let kernel = kernels.find(named).expect("a compiled kernel");
        // SAFETY: the same.
        self.modules.lock().insert(unsafe { CStr::from_ptr(kernel.name) }, module.name);
        Ok(ptr::from_ref(kernel) as usize)
    }

    unsafe fn launch(&self, launch: Launch<'_>) -> Result<()> {
        let number = self.launches.fetch_add(1, Relaxed);
        if number >= self.lost_at {
            return Err(Error::Failed("the emulator was told to fail".into()));
        }
        // SAFETY: the handle came from `kernel`.
        let kernel = unsafe { &*(launch.kernel as *const Kernel) };
        // SAFETY: a name is a C++ string literal.
        self.launched.lock().insert(unsafe { CStr::from_ptr(kernel.name) });
        assert_eq!(launch.threads, kernel.threads);
        assert_eq!(launch.arguments.len(), kernel.argument_bytes as usize);
        let allocations = self.allocations.lock();
        run_grid(kernel, launch.blocks, launch.arguments.as_ptr().cast(), self.seed << 32 | number);
        allocations.iter().for_each(|(&address, &bytes)| check_guards(address, bytes));
        Ok(())
    }

    fn create_event(&self) -> Result<usize> {
        Ok(0)
    }

    unsafe fn destroy_event(&self, _: usize) {
        self.wait_for_loads();
    }

    unsafe fn record(&self, _: usize, _: Stream) -> Result<()> {
        Ok(())
    }

    unsafe fn wait(&self, _: usize) -> Result<()> {
        Ok(())
    }

    unsafe fn has_passed(&self, _: usize) -> Result<bool> {
        Ok(true)
    }

    fn synchronize(&self, _: Stream) -> Result<()> {
        Ok(())
    }
}

/// Whether a module's PTX has a kernel. Tests load kernels thousands of times, so each is read once.
fn has_entry(module: &Module, name: &str) -> bool {
    static ENTRIES: Mutex<BTreeMap<&str, Vec<String>>> = Mutex::new(BTreeMap::new());
    let read_entries = || {
        let ptx = module.ptx().into_string().expect("PTX is text");
        let names = ptx.split(".entry ").skip(1).filter_map(|rest| rest.split('(').next());
        names.map(String::from).collect()
    };
    let mut entries = ENTRIES.lock();
    entries.entry(module.name).or_insert_with(read_entries).iter().any(|entry| entry == name)
}
