//! The [`Backend`] of a real GPU: the CUDA driver API, loaded at run time.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use parking_lot::{Mutex, ReentrantMutex, ReentrantMutexGuard};

use crate::{Backend, Error, Info, Launch, Module, Result, Stream};

/// The CUDA release whose compiler made the embedded PTX. An older driver refuses it.
const OLDEST_DRIVER: i32 = 12_000;
/// The architecture that the embedded PTX targets.
const OLDEST_CAPABILITY: (u32, u32) = (7, 5);

fn check(call: &str, status: CUresult) -> Result<()> {
    match status {
        CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(Error::Failed(format!("{call} gave {status:?}"))),
    }
}

/// Calls the driver and checks its status.
macro_rules! cuda {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: `start` has found the library. Out-parameters point at locals of the right type,
        // and handles and ranges are this file's own or vouched for by an unsafe method's caller.
        check(stringify!($function), unsafe { sys::$function($($argument),*) })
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
    // SAFETY: loading the driver runs only its own initialisers.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::Unavailable("the NVIDIA driver (libcuda) is not installed".into()));
    }
    let (mut version, mut count) = (0, 0);
    cuda!(cuDriverGetVersion(&mut version))?;
    if version < OLDEST_DRIVER {
        let (major, minor) = (version / 1000, version % 1000 / 10);
        return Err(Error::Unavailable(format!(
            "the NVIDIA driver supports CUDA {major}.{minor}; 12.0 (driver 525) or later is needed"
        )));
    }
    cuda!(cuInit(0))?;
    cuda!(cuDeviceGetCount(&mut count))?;
    Ok(count as usize)
}

fn describe(ordinal: usize) -> Result<(sys::CUdevice, Info)> {
    let (mut device, mut memory, mut name) = (0, 0, [0u8; 256]);
    cuda!(cuDeviceGet(&mut device, ordinal as i32))?;
    cuda!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, device))?;
    cuda!(cuDeviceTotalMem_v2(&mut memory, device))?;
    let attribute = |which| {
        let mut value = 0;
        cuda!(cuDeviceGetAttribute(&mut value, which, device)).map(|()| value as u32)
    };
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
    let multiprocessors = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
    let capability @ (major, minor) = (
        attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
        attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
    );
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
    device: sys::CUdevice,
    context: usize,
    streams: [usize; 2],
    modules: Mutex<HashMap<&'static str, usize>>,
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
        let _ = cuda!(cuCtxPopCurrent_v2(&mut null_mut()));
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
        Self::with_streams(device, info, None)
    }

    fn with_streams(device: sys::CUdevice, info: Info, parent: Option<Arc<Self>>) -> Result<Self> {
        let mut context = null_mut();
        cuda!(cuDevicePrimaryCtxRetain(&mut context, device))?;
        let context = context as usize;
        let mut driver = Self {
            info,
            device,
            context,
            streams: [0; 2],
            modules: Mutex::default(),
            serial: parent.as_ref().is_some_and(|parent| parent.serial),
            parent,
        };
        let _current = driver.enter()?;
        // Streams share a few queues in the hardware, so a fork has one for both purposes.
        for stream in &mut driver.streams[..if driver.parent.is_some() { 1 } else { 2 }] {
            let mut handle = null_mut();
            cuda!(cuStreamCreate(&mut handle, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?;
            *stream = handle as usize;
        }
        Ok(driver)
    }

    fn enter(&self) -> Result<Current> {
        static TURNS: ReentrantMutex<()> = ReentrantMutex::new(());
        let _turn = self.serial.then(|| TURNS.lock());
        cuda!(cuCtxPushCurrent_v2(self.context as sys::CUcontext)).map(|()| Current { _turn })
    }

    fn stream(&self, stream: Stream) -> sys::CUstream {
        self.streams[if self.parent.is_some() { 0 } else { stream as usize }] as sys::CUstream
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if let Ok(_current) = self.enter() {
            for &module in self.modules.get_mut().values() {
                let _ = cuda!(cuModuleUnload(module as sys::CUmodule));
            }
            for &stream in self.streams.iter().filter(|&&stream| stream != 0) {
                let _ = cuda!(cuStreamDestroy_v2(stream as sys::CUstream));
            }
        }
        let _ = cuda!(cuDevicePrimaryCtxRelease_v2(self.device));
    }
}

impl Backend for Driver {
    fn info(&self) -> &Info {
        &self.info
    }

    fn fork(self: Arc<Self>) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(Self::with_streams(self.device, self.info.clone(), Some(self))?))
    }

    fn free_memory(&self) -> Result<usize> {
        let _current = self.enter()?;
        let (mut free, mut total) = (0, 0);
        cuda!(cuMemGetInfo_v2(&mut free, &mut total)).map(|()| free)
    }

    fn allocate(&self, bytes: usize) -> Result<u64> {
        let _current = self.enter()?;
        let mut address = 0;
        // SAFETY: the out-parameter is a local.
        match unsafe { sys::cuMemAlloc_v2(&mut address, bytes) } {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(Error::OutOfMemory(bytes)),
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
            assert!(module.ptx.ends_with('\0'));
            let mut handle = null_mut();
            cuda!(cuModuleLoadData(&mut handle, module.ptx.as_ptr().cast()))?;
            modules.insert(module.name, handle as usize);
        }
        let name = CString::new(name).expect("a kernel's name has no zero byte");
        let (mut function, module) = (null_mut(), modules[module.name] as sys::CUmodule);
        cuda!(cuModuleGetFunction(&mut function, module, name.as_ptr()))?;
        Ok(function as usize)
    }

    unsafe fn launch(&self, launch: Launch<'_>) -> Result<()> {
        let _current = self.enter()?;
        let Launch { kernel, blocks, threads, arguments } = launch;
        let mut parameters = [arguments.as_ptr() as *mut c_void];
        let (kernel, parameters) = (kernel as sys::CUfunction, parameters.as_mut_ptr());
        let (stream, extra) = (self.stream(Stream::Compute), null_mut());
        cuda!(cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, extra))
    }

    fn create_event(&self) -> Result<usize> {
        let _current = self.enter()?;
        let mut event = null_mut();
        cuda!(cuEventCreate(&mut event, sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32))?;
        Ok(event as usize)
    }

    unsafe fn destroy_event(&self, event: usize) {
        if let Ok(_current) = self.enter() {
            let _ = cuda!(cuEventDestroy_v2(event as sys::CUevent));
        }
    }

    unsafe fn record(&self, event: usize, stream: Stream) -> Result<()> {
        let _current = self.enter()?;
        cuda!(cuEventRecord(event as sys::CUevent, self.stream(stream)))
    }

    unsafe fn wait(&self, event: usize) -> Result<()> {
        let _current = self.enter()?;
        cuda!(cuEventSynchronize(event as sys::CUevent))
    }

    fn stream_handle(&self, stream: Stream) -> Option<usize> {
        Some(self.stream(stream) as usize)
    }

    fn synchronize(&self, stream: Stream) -> Result<()> {
        let _current = self.enter()?;
        cuda!(cuStreamSynchronize(self.stream(stream)))
    }
}
