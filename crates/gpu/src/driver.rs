//! The [`Backend`] of a real GPU: the CUDA driver API, loaded at run time.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::{Mutex, ReentrantMutex, ReentrantMutexGuard};

use crate::libcuda::{self, Handle, check, functions};
use crate::{Backend, Error, Info, Launch, Module, Result, Stream};

/// The CUDA release whose compiler made the embedded PTX. An older driver refuses it.
const OLDEST_DRIVER: i32 = 12_000;
/// The architecture that the embedded PTX targets.
const OLDEST_CAPABILITY: (u32, u32) = (7, 5);
/// Another thread's loading of machine code is waited for so long. It takes a few milliseconds.
const LONGEST_LOAD: Duration = Duration::from_millis(100);

/// Calls the driver, and gives its status.
macro_rules! status_of {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: out-parameters point at locals of the right type, and handles and ranges are this
        // file's own or vouched for by an unsafe method's caller.
        functions().map(|functions| unsafe { (functions.$function)($($argument),*) })
    };
}

/// Calls the driver, and checks its status.
macro_rules! cuda {
    ($function:ident($($argument:expr),*)) => {
        status_of!($function($($argument),*)).and_then(|status| check(stringify!($function), status))
    };
}

fn unavailable(error: Error) -> Error {
    match error {
        Error::Failed(cause) => Error::Unavailable(cause),
        other => other,
    }
}

/// Starts the driver and counts its devices.
fn start() -> Result<usize> {
    let mut version = 0;
    let mut count = 0;
    cuda!(cuDriverGetVersion(&mut version))?;
    if version < OLDEST_DRIVER {
        let major = version / 1000;
        let minor = version % 1000 / 10;
        return Err(Error::Unavailable(format!(
            "the NVIDIA driver supports CUDA {major}.{minor}; 12.0 (driver 525) or later is needed"
        )));
    }
    cuda!(cuInit(0))?;
    cuda!(cuDeviceGetCount(&mut count))?;
    Ok(count as usize)
}

fn describe(ordinal: usize) -> Result<(c_int, Info)> {
    let mut device = 0;
    let mut memory = 0;
    let mut name = [0u8; 256];
    cuda!(cuDeviceGet(&mut device, ordinal as i32))?;
    cuda!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, device))?;
    cuda!(cuDeviceTotalMem_v2(&mut memory, device))?;
    let attribute = |which| {
        let mut value = 0;
        cuda!(cuDeviceGetAttribute(&mut value, which, device)).map(|()| value as u32)
    };
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
    let multiprocessors = attribute(libcuda::MULTIPROCESSOR_COUNT)?;
    let capability @ (major, minor) =
        (attribute(libcuda::CAPABILITY_MAJOR)?, attribute(libcuda::CAPABILITY_MINOR)?);
    if capability < OLDEST_CAPABILITY {
        return Err(Error::Unavailable(format!(
            "{name} has compute capability {major}.{minor}; 7.5 or later is needed"
        )));
    }
    Ok((device, Info { name, memory, multiprocessors, capability }))
}

/// Lists the machine's GPUs in order, each with its description or the reason it cannot be used.
pub fn survey() -> Result<Vec<Result<Info>>> {
    let count = start().map_err(unavailable)?;
    Ok((0..count).map(|ordinal| Ok(describe(ordinal).map_err(unavailable)?.1)).collect())
}

/// A device's primary context, which other CUDA libraries in the process share, and our streams.
pub(crate) struct Driver {
    info: Info,
    device: c_int,
    context: Handle,
    streams: [Handle; 2],
    /// Whether its stream is another library's.
    borrows_stream: bool,
    modules: Mutex<HashMap<&'static str, Handle>>,
    is_compiling: AtomicBool,
    has_compiled: AtomicBool,
    /// The driver whose modules it uses, if it is a fork.
    parent: Option<Arc<Driver>>,
    /// Whether one thread at a time may call the driver.
    pub serial: bool,
}

/// Keeps the context current on this thread, and then restores the one that was.
struct Current {
    _turn: Option<ReentrantMutexGuard<'static, ()>>,
}

impl Drop for Current {
    fn drop(&mut self) {
        let _ = cuda!(cuCtxPopCurrent_v2(&mut 0));
    }
}

impl Driver {
    pub(crate) fn open(ordinal: usize) -> Result<Self> {
        Self::connect(ordinal).map_err(unavailable)
    }

    fn connect(ordinal: usize) -> Result<Self> {
        let count = start()?;
        if ordinal >= count {
            return Err(Error::Unavailable(format!(
                "there is no gpu:{ordinal}; this machine has {count}, numbered from 0"
            )));
        }
        let (device, info) = describe(ordinal)?;
        let mut context = 0;
        cuda!(cuDevicePrimaryCtxRetain(&mut context, device))?;
        let driver = Self {
            info,
            device,
            context,
            streams: [0; 2],
            borrows_stream: false,
            modules: Mutex::default(),
            is_compiling: false.into(),
            has_compiled: false.into(),
            parent: None,
            serial: false,
        };
        driver.with_streams(2)
    }

    /// One with the same context and modules, and no stream yet.
    fn child(self: Arc<Self>) -> Self {
        Self {
            info: self.info.clone(),
            device: self.device,
            context: self.context,
            streams: [0; 2],
            borrows_stream: false,
            modules: Mutex::default(),
            is_compiling: false.into(),
            has_compiled: false.into(),
            serial: self.serial,
            parent: Some(self),
        }
    }

    fn with_streams(mut self, count: usize) -> Result<Self> {
        let _current = self.enter()?;
        for stream in &mut self.streams[..count] {
            cuda!(cuStreamCreate(stream, libcuda::STREAM_NON_BLOCKING))?;
        }
        Ok(self)
    }

    fn enter(&self) -> Result<Current> {
        static TURNS: ReentrantMutex<()> = ReentrantMutex::new(());
        let _turn = self.serial.then(|| TURNS.lock());
        cuda!(cuCtxPushCurrent_v2(self.context)).map(|()| Current { _turn })
    }

    /// Loads a module's machine code, if it has any that the driver takes. The context is current.
    fn load_cubin(&self, module: &Module) -> Option<Handle> {
        // This is NVIDIA's switch for trying a program's PTX.
        if std::env::var_os("CUDA_FORCE_PTX_JIT").is_some_and(|value| value == "1") {
            return None;
        }
        let cubin = module.cubin(self.info.capability)?;
        let mut handle = 0;
        cuda!(cuModuleLoadData(&mut handle, cubin.as_ptr().cast())).ok()?;
        Some(handle)
    }

    /// The same, or else it has the driver compile the module's PTX.
    fn load(&self, module: &Module) -> Result<Handle> {
        if let Some(handle) = self.load_cubin(module) {
            return Ok(handle);
        }
        let ptx = module.ptx();
        let mut handle = 0;
        self.is_compiling.store(true, Relaxed);
        let outcome = cuda!(cuModuleLoadData(&mut handle, ptx.as_ptr().cast()));
        self.is_compiling.store(false, Relaxed);
        outcome?;
        self.has_compiled.store(true, Relaxed);
        Ok(handle)
    }

    fn stream(&self, stream: Stream) -> Handle {
        self.streams[if self.parent.is_some() { 0 } else { stream as usize }]
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if self.borrows_stream {
            return;
        }
        if let Ok(_current) = self.enter() {
            for &module in self.modules.get_mut().values() {
                let _ = cuda!(cuModuleUnload(module));
            }
            for &stream in self.streams.iter().filter(|&&stream| stream != 0) {
                let _ = cuda!(cuStreamDestroy_v2(stream));
            }
        }
        if self.parent.is_none() {
            let _ = cuda!(cuDevicePrimaryCtxRelease_v2(self.device));
        }
    }
}

impl Backend for Driver {
    fn info(&self) -> &Info {
        &self.info
    }

    fn fork(self: Arc<Self>) -> Result<Arc<dyn Backend>> {
        // Streams share a few queues in the hardware, so a fork has one for both purposes.
        Ok(Arc::new(self.child().with_streams(1)?))
    }

    unsafe fn on_stream(self: Arc<Self>, stream: usize) -> Result<Arc<dyn Backend>> {
        let mut child = self.child();
        child.streams[0] = stream;
        child.borrows_stream = true;
        Ok(Arc::new(child))
    }

    fn free_memory(&self) -> Result<usize> {
        let _current = self.enter()?;
        let mut free = 0;
        let mut total = 0;
        cuda!(cuMemGetInfo_v2(&mut free, &mut total)).map(|()| free)
    }

    fn allocate(&self, bytes: usize) -> Result<u64> {
        let _current = self.enter()?;
        let mut address = 0;
        match status_of!(cuMemAlloc_v2(&mut address, bytes))? {
            libcuda::OUT_OF_MEMORY => Err(Error::OutOfMemory(bytes)),
            status => check("cuMemAlloc", status).map(|()| address),
        }
    }

    unsafe fn free(&self, address: u64) {
        if let Ok(_current) = self.enter() {
            let _ = self.synchronize(Stream::Transfer);
            let _ = self.synchronize(Stream::Compute);
            let _ = cuda!(cuMemFree_v2(address));
        }
    }

    unsafe fn pin(&self, start: *mut u8, bytes: usize) -> Result<()> {
        let _current = self.enter()?;
        cuda!(cuMemHostRegister_v2(start.cast(), bytes, 0))
    }

    unsafe fn unpin(&self, start: *mut u8) {
        if let Ok(_current) = self.enter() {
            let _ = self.synchronize(Stream::Transfer);
            let _ = cuda!(cuMemHostUnregister(start.cast()));
        }
    }

    unsafe fn upload(&self, stream: Stream, to: u64, from: &[u8]) -> Result<()> {
        let _current = self.enter()?;
        cuda!(cuMemcpyHtoDAsync_v2(to, from.as_ptr().cast(), from.len(), self.stream(stream)))
    }

    unsafe fn download(&self, to: &mut [u8], from: u64) -> Result<()> {
        let _current = self.enter()?;
        let stream = self.stream(Stream::Compute);
        cuda!(cuMemcpyDtoHAsync_v2(to.as_mut_ptr().cast(), from, to.len(), stream))?;
        cuda!(cuStreamSynchronize(stream))
    }

    unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        let _current = self.enter()?;
        cuda!(cuMemcpyDtoDAsync_v2(to, from, bytes, self.stream(Stream::Compute)))
    }

    unsafe fn zero(&self, at: u64, bytes: usize) -> Result<()> {
        let _current = self.enter()?;
        cuda!(cuMemsetD8Async(at, 0, bytes, self.stream(Stream::Compute)))
    }

    fn kernel(&self, module: &Module, name: &str) -> Result<usize> {
        if let Some(parent) = &self.parent {
            return parent.kernel(module, name);
        }
        let _current = self.enter()?;
        let mut modules = self.modules.lock();
        if !modules.contains_key(module.name) {
            modules.insert(module.name, self.load(module)?);
        }
        let name = CString::new(name).expect("a kernel's name has no zero byte");
        let mut function = 0;
        cuda!(cuModuleGetFunction(&mut function, modules[module.name], name.as_ptr()))?;
        Ok(function)
    }

    fn has_loaded(&self, module: &Module) -> bool {
        match &self.parent {
            Some(parent) => parent.has_loaded(module),
            None => {
                self.modules.try_lock().is_some_and(|modules| modules.contains_key(module.name))
            }
        }
    }

    fn load_machine_code(&self, module: &Module) -> bool {
        if let Some(parent) = &self.parent {
            return parent.load_machine_code(module);
        }
        // The driver answers no call meanwhile.
        if self.is_compiling.load(Relaxed) {
            return false;
        }
        let Ok(_current) = self.enter() else { return false };
        let Some(mut modules) = self.modules.try_lock_for(LONGEST_LOAD) else { return false };
        if !modules.contains_key(module.name)
            && let Some(handle) = self.load_cubin(module)
        {
            modules.insert(module.name, handle);
        }
        modules.contains_key(module.name)
    }

    fn has_compiled(&self) -> bool {
        self.has_compiled.load(Relaxed)
    }

    fn checks_bounds(&self) -> bool {
        self.serial
    }

    unsafe fn launch(&self, launch: Launch<'_>) -> Result<()> {
        let _current = self.enter()?;
        let Launch { kernel, blocks, threads, arguments } = launch;
        let mut parameters = [arguments.as_ptr() as *mut c_void];
        let parameters = parameters.as_mut_ptr();
        let stream = self.stream(Stream::Compute);
        let extra = null_mut();
        cuda!(cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, extra))
    }

    fn create_event(&self) -> Result<usize> {
        let _current = self.enter()?;
        let mut event = 0;
        cuda!(cuEventCreate(&mut event, libcuda::EVENT_DISABLE_TIMING))?;
        Ok(event)
    }

    unsafe fn destroy_event(&self, event: usize) {
        if let Ok(_current) = self.enter() {
            let _ = cuda!(cuEventDestroy_v2(event));
        }
    }

    unsafe fn record(&self, event: usize, stream: Stream) -> Result<()> {
        let _current = self.enter()?;
        cuda!(cuEventRecord(event, self.stream(stream)))
    }

    unsafe fn wait(&self, event: usize) -> Result<()> {
        let _current = self.enter()?;
        cuda!(cuEventSynchronize(event))
    }

    unsafe fn has_passed(&self, event: usize) -> Result<bool> {
        let _current = self.enter()?;
        match status_of!(cuEventQuery(event))? {
            libcuda::NOT_READY => Ok(false),
            status => check("cuEventQuery", status).map(|()| true),
        }
    }

    fn stream_handle(&self, stream: Stream) -> Option<usize> {
        Some(self.stream(stream))
    }

    fn synchronize(&self, stream: Stream) -> Result<()> {
        let _current = self.enter()?;
        cuda!(cuStreamSynchronize(self.stream(stream)))
    }
}
