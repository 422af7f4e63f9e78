//! The few operations that a device must offer. Handles and addresses are plain integers, so the
//! driver and the emulator stand behind the same interface.

use std::sync::Arc;

use crate::{Module, Result};

/// What a device is.
#[derive(Debug, Clone)]
pub struct Info {
    /// The maker's name for it.
    pub name: String,
    /// Its memory in bytes.
    pub memory: usize,
    /// How many multiprocessors it has.
    pub multiprocessors: u32,
    /// Its compute capability, major and minor.
    pub capability: (u32, u32),
}

/// A queue of work. Work in one stream runs in order, and the two streams overlap.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    /// Kernels, and the copies that they depend on directly.
    Compute,
    /// Input on its way to the device.
    Transfer,
}

/// One call of a kernel.
#[derive(Debug, Clone, Copy)]
pub struct Launch<'a> {
    /// The handle from [`Backend::kernel`].
    pub kernel: usize,
    /// How many blocks run.
    pub blocks: u32,
    /// How many threads a block has.
    pub threads: u32,
    /// The bytes of the kernel's one argument.
    pub arguments: &'a [u8],
}

/// A device's raw operations. Those that name no stream use [`Stream::Compute`].
pub trait Backend: Send + Sync {
    /// Describes the device.
    fn info(&self) -> &Info;
    /// The same device with a stream of its own, which serves as both.
    fn fork(self: Arc<Self>) -> Result<Arc<dyn Backend>>;
    /// The same device on another library's `CUstream`, if it has such streams.
    ///
    /// # Safety
    /// The stream is one of its primary context, and outlives what this gives.
    unsafe fn on_stream(self: Arc<Self>, _stream: usize) -> Result<Arc<dyn Backend>> {
        self.fork()
    }
    /// How many bytes of device memory nobody uses.
    fn free_memory(&self) -> Result<usize>;
    /// Allocates at least one byte, aligned to 256, with arbitrary contents.
    fn allocate(&self, bytes: usize) -> Result<u64>;
    /// Frees an allocation once the queued work is done.
    ///
    /// # Safety
    /// `address` came from `allocate` and is not used again.
    unsafe fn free(&self, address: u64);
    /// Page-locks host memory, so that uploads from it run at the speed of the bus.
    ///
    /// # Safety
    /// The range stays mapped until `unpin`.
    unsafe fn pin(&self, start: *mut u8, bytes: usize) -> Result<()>;
    /// Waits for all uploads, then undoes `pin`.
    ///
    /// # Safety
    /// `start` began a range given to `pin`.
    unsafe fn unpin(&self, start: *mut u8);
    /// Queues a copy to the device.
    ///
    /// # Safety
    /// The target lies in one allocation. If `from` is pinned, it stays unchanged until the
    /// stream has passed the copy.
    unsafe fn upload(&self, stream: Stream, to: u64, from: &[u8]) -> Result<()>;
    /// Waits for the queued work, then copies to the host.
    ///
    /// # Safety
    /// The source lies in one allocation.
    unsafe fn download(&self, to: &mut [u8], from: u64) -> Result<()>;
    /// Queues a copy within the device.
    ///
    /// # Safety
    /// Each range lies in one allocation, and they do not overlap.
    unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()>;
    /// Queues a fill with zeros.
    ///
    /// # Safety
    /// The range lies in one allocation.
    unsafe fn zero(&self, at: u64, bytes: usize) -> Result<()>;
    /// Finds a kernel, loading its module on first use.
    fn kernel(&self, module: &Module, name: &str) -> Result<usize>;
    /// Whether [`Self::kernel`] would find a module loaded, and so take no time.
    fn has_loaded(&self, module: &Module) -> bool;
    /// Loads a module, unless that would take the driver's compiler. It says whether the module is there.
    fn load_machine_code(&self, module: &Module) -> bool;
    /// Whether the driver has had to compile some module's PTX.
    fn has_compiled(&self) -> bool {
        false
    }
    /// Whether it finds a kernel that strays from its buffers, as the emulator and a sanitizer do.
    fn checks_bounds(&self) -> bool;
    /// Queues a kernel.
    ///
    /// # Safety
    /// The arguments are of the kernel's type and meet its stated conditions.
    unsafe fn launch(&self, launch: Launch<'_>) -> Result<()>;
    /// Makes an event. It counts as passed until it is recorded.
    fn create_event(&self) -> Result<usize>;
    /// Destroys an event.
    ///
    /// # Safety
    /// `event` came from `create_event` and is not used again.
    unsafe fn destroy_event(&self, event: usize);
    /// Moves an event to the present end of a stream.
    ///
    /// # Safety
    /// `event` is alive.
    unsafe fn record(&self, event: usize, stream: Stream) -> Result<()>;
    /// Blocks until the event's stream has passed it.
    ///
    /// # Safety
    /// `event` is alive.
    unsafe fn wait(&self, event: usize) -> Result<()>;
    /// Whether it has passed it.
    ///
    /// # Safety
    /// `event` is alive.
    unsafe fn has_passed(&self, event: usize) -> Result<bool>;
    /// Blocks until a stream is empty.
    fn synchronize(&self, stream: Stream) -> Result<()>;
    /// A stream's `CUstream`, if it has one.
    fn stream_handle(&self, _stream: Stream) -> Option<usize> {
        None
    }
}
