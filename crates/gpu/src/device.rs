//! A device as one job sees it: a backend and a budget of memory.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use bytemuck::NoUninit;

use crate::cache::Cache;
use crate::driver::Driver;
use crate::{Backend, Error, Info, Launch, Module, Patience, Power, Result, Stream};

struct Budget {
    limit: usize,
    used: AtomicUsize,
    peak: AtomicUsize,
}

/// Gives the address of so many bytes, which stay another library's. They are aligned to 256.
pub type Lender = Arc<dyn Fn(usize) -> Result<u64> + Send + Sync>;

/// An open GPU. Clones share its streams and its budget.
#[derive(Clone)]
pub struct Device {
    pub(crate) backend: Arc<dyn Backend>,
    budget: Arc<Budget>,
    /// So many bytes of the budget it leaves to others that share that.
    reserved: usize,
    /// Where its buffers' memory comes from, if not straight from the backend.
    pub(crate) cache: Option<Arc<Cache>>,
    /// The same, where that is another library's pool.
    lender: Option<Lender>,
    /// For how long a module is waited for. Without it, that is until it has loaded.
    patience: Option<Patience>,
    power: Arc<OnceLock<Power>>,
}

impl Device {
    /// Opens the GPU with this number. The first call in a process takes about 0.2 s.
    pub fn open(ordinal: usize) -> Result<Self> {
        Ok(Self::new(Arc::new(Driver::open(ordinal)?)))
    }

    /// The same, but threads take turns to call the driver. A sanitizer loses track of launches
    /// otherwise.
    pub fn open_serial(ordinal: usize) -> Result<Self> {
        let mut driver = Driver::open(ordinal)?;
        driver.serial = true;
        Ok(Self::new(Arc::new(driver)))
    }

    /// Wraps a backend, with no limit on memory.
    pub fn new(backend: Arc<dyn Backend>) -> Self {
        Self::limited(backend, usize::MAX)
    }

    /// The same GPU with a fresh budget: its buffers may hold `limit` bytes at once.
    pub fn with_budget(&self, limit: usize) -> Self {
        Self {
            patience: self.patience.clone(),
            power: self.power.clone(),
            ..Self::limited(self.backend.clone(), limit)
        }
    }

    /// The same GPU and budget, on which [`Kernel::load`] fails once the patience ends.
    pub fn with_patience(&self, patience: &Patience) -> Self {
        Self { patience: Some(patience.clone()), ..self.clone() }
    }

    /// The same GPU and budget, with a cache of its own. A backend that checks bounds needs each buffer to
    /// have just its size, and so gets none.
    pub(crate) fn with_cache(&self) -> Self {
        let cache = Cache::new(self.backend.clone());
        Self { cache: (!self.backend.checks_bounds()).then(|| cache.into()), ..self.clone() }
    }

    /// The same GPU and budget, of which it leaves so many bytes unspent.
    pub(crate) fn reserving(&self, reserved: usize) -> Self {
        Self { reserved, ..self.clone() }
    }

    /// The same GPU and budget, whose buffers any stream may use.
    pub fn without_cache(&self) -> Self {
        Self { cache: None, ..self.clone() }
    }

    /// Whether another device is the same GPU, with the same streams.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.backend, &other.backend)
    }

    /// Loads a module, unless that would take the driver's compiler or outlast its patience. It says whether
    /// the module is there.
    pub fn load_machine_code(&self, module: &'static Module) -> bool {
        if self.backend.has_loaded(module) {
            return true;
        }
        let Some(patience) = &self.patience else { return self.backend.load_machine_code(module) };
        let backend = self.backend.clone();
        patience.wait_for(move || Ok(backend.load_machine_code(module))).unwrap_or(false)
    }

    /// Its speed and its link's. The first call measures them, which takes some milliseconds.
    pub fn power(&self) -> Power {
        // The sample is no part of a job, whose budget may be smaller.
        let measure = || Power::measure(&self.with_budget(usize::MAX));
        *self.power.get_or_init(|| measure().unwrap_or(Power::USUAL))
    }

    /// Whether its user would rather do without it than wait for a module.
    pub fn is_optional(&self) -> bool {
        self.patience.is_some()
    }

    /// Whether the driver has had to compile PTX, for want of machine code for this GPU.
    pub fn has_compiled(&self) -> bool {
        self.backend.has_compiled()
    }

    /// The same GPU and budget with a stream of its own, whose work overlaps that of the others.
    pub fn fork(&self) -> Result<Self> {
        Ok(Self { backend: self.backend.clone().fork()?, ..self.without_cache() })
    }

    /// The same GPU and budget, whose work is queued on another library's `CUstream` and whose buffers come
    /// from that library's pool. Nothing then waits for the GPU, unless it reads or writes a buffer.
    ///
    /// # Safety
    /// The stream is one of this GPU's primary context. It and the lent memory outlive what this gives, and
    /// that memory is reused only by later work on that stream.
    pub unsafe fn as_guest(&self, stream: usize, lender: Lender) -> Result<Self> {
        // SAFETY: the caller vouches for the stream.
        let backend = unsafe { self.backend.clone().on_stream(stream)? };
        Ok(Self { backend, lender: Some(lender), ..self.without_cache() })
    }

    /// Blocks until another library's `CUevent` has been passed.
    ///
    /// # Safety
    /// It is alive.
    pub unsafe fn wait_for_event(&self, event: usize) -> Result<()> {
        // SAFETY: the caller vouches for it.
        unsafe { self.backend.wait(event) }
    }

    fn limited(backend: Arc<dyn Backend>, limit: usize) -> Self {
        let budget = Arc::new(Budget { limit, used: 0.into(), peak: 0.into() });
        Self {
            backend,
            budget,
            reserved: 0,
            cache: None,
            lender: None,
            patience: None,
            power: Arc::default(),
        }
    }

    /// Describes the GPU.
    pub fn info(&self) -> &Info {
        self.backend.info()
    }

    /// How many more bytes both the budget and the GPU allow.
    pub fn room(&self) -> Result<usize> {
        let spendable = self.budget.limit - self.reserved;
        let unspent = spendable.saturating_sub(self.budget.used.load(Relaxed));
        let idle = self.cache.as_ref().map_or(0, |cache| cache.idle_bytes());
        Ok((self.backend.free_memory()? + idle).min(unspent))
    }

    /// The most bytes that the budget and the GPU would ever allow.
    pub fn capacity(&self) -> usize {
        self.budget.limit.min(self.info().memory)
    }

    /// The most bytes that this budget's buffers have held at once.
    pub fn peak(&self) -> usize {
        self.budget.peak.load(Relaxed)
    }

    /// Blocks until the queued kernels are done.
    pub fn synchronize(&self) -> Result<()> {
        self.backend.synchronize(Stream::Compute)
    }

    /// The `CUstream` that kernels are queued on, which another library can make wait for its work.
    pub fn compute_stream(&self) -> Option<usize> {
        self.backend.stream_handle(Stream::Compute)
    }

    /// Has the backend give something back. The driver answers no call while it compiles, so once a job
    /// has stopped waiting for that, this does not wait either.
    pub(crate) fn release(&self, release: impl FnOnce(&dyn Backend) + Send + 'static) {
        if !self.patience.as_ref().is_some_and(Patience::has_ended) {
            return release(&*self.backend);
        }
        let backend = self.backend.clone();
        // Without a thread it stays taken until the process ends.
        let _ = std::thread::Builder::new().spawn(move || release(&*backend));
    }

    pub(crate) fn allocate(&self, bytes: usize) -> Result<u64> {
        let Budget { limit, used, peak } = &*self.budget;
        let spendable = limit - self.reserved;
        let spend = |used: usize| used.checked_add(bytes).filter(|&total| total <= spendable);
        let before =
            used.fetch_update(Relaxed, Relaxed, spend).or(Err(Error::OutOfMemory(bytes)))?;
        let address = match (&self.cache, &self.lender) {
            (Some(cache), _) => cache.allocate(bytes, limit - before - bytes),
            (None, Some(lend)) => lend(bytes.max(1)),
            (None, None) => self.backend.allocate(bytes.max(1)),
        };
        let address = address.inspect_err(|_| self.refund(bytes))?;
        peak.fetch_max(before + bytes, Relaxed);
        Ok(address)
    }

    /// # Safety
    /// `address` came from `allocate` for so many bytes, and is not used again.
    pub(crate) unsafe fn free(&self, address: u64, bytes: usize) {
        match &self.cache {
            // SAFETY: the caller vouches for it.
            Some(cache) => unsafe { cache.free(address, bytes) },
            None if self.lender.is_some() => {}
            // SAFETY: the same.
            None => self.release(move |backend| unsafe { backend.free(address) }),
        }
        self.refund(bytes);
    }

    fn refund(&self, bytes: usize) {
        self.budget.used.fetch_sub(bytes, Relaxed);
    }
}

/// A kernel whose one argument is an `A`.
pub struct Kernel<A> {
    device: Device,
    handle: usize,
    threads: u32,
    arguments: PhantomData<fn(&A)>,
}

impl<A: NoUninit> Kernel<A> {
    /// Finds the kernel `name`, whose blocks have `threads` threads.
    pub fn load(
        device: &Device,
        module: &'static Module,
        name: &str,
        threads: u32,
    ) -> Result<Self> {
        let handle = match &device.patience {
            Some(patience) if !device.backend.has_loaded(module) => {
                let backend = device.backend.clone();
                let name = name.to_owned();
                patience.wait_for(move || backend.kernel(module, &name))?
            }
            _ => device.backend.kernel(module, name)?,
        };
        Ok(Self { device: device.clone(), handle, threads, arguments: PhantomData })
    }

    /// Queues the kernel on `blocks` blocks, which may be none.
    ///
    /// # Safety
    /// Every pointer in `arguments` leads to as much memory as the kernel's layout file says.
    pub unsafe fn launch(&self, blocks: usize, arguments: &A) -> Result<()> {
        if blocks == 0 {
            return Ok(());
        }
        let blocks = u32::try_from(blocks).expect("a grid has fewer than 2^32 blocks");
        let arguments = bytemuck::bytes_of(arguments);
        let launch = Launch { kernel: self.handle, blocks, threads: self.threads, arguments };
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.device.backend.launch(launch) }
    }

    /// Launches a long kernel that leaves the GPU mostly free, and waits for it. Forks share a few
    /// queues in the hardware, where a launch that waits for this one would hold up all behind it.
    ///
    /// # Safety
    /// As for [`Self::launch`].
    pub unsafe fn run(&self, blocks: usize, arguments: &A) -> Result<()> {
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.launch(blocks, arguments)? };
        self.device.synchronize()
    }
}

/// A place in a stream that the host can wait for.
pub struct Event {
    device: Device,
    handle: usize,
}

impl Event {
    /// An event that counts as passed.
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self { device: device.clone(), handle: device.backend.create_event()? })
    }

    /// Moves the event to the present end of `stream`.
    pub fn record(&self, stream: Stream) -> Result<()> {
        // SAFETY: the handle lives until `drop`.
        unsafe { self.device.backend.record(self.handle, stream) }
    }

    /// Whether the stream has passed the event.
    pub fn has_passed(&self) -> Result<bool> {
        // SAFETY: the handle lives until `drop`.
        unsafe { self.device.backend.has_passed(self.handle) }
    }

    /// Blocks until the stream has passed the event.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the handle lives until `drop`.
        unsafe { self.device.backend.wait(self.handle) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        let handle = self.handle;
        // SAFETY: this is the handle's last use.
        self.device.release(move |backend| unsafe { backend.destroy_event(handle) });
    }
}
