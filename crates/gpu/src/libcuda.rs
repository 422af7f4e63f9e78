//! The functions of NVIDIA's driver that Warpmill calls, as `cuda.h` declares them.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

use libloading::Library;

use crate::{Error, Result};

/// The driver's own name. A bare `libcuda.so` may be the toolkit's stub, on which every call fails.
const LIBRARY: &str = "libcuda.so.1";

/// A `CUresult`. It is no enum, since each release of the driver adds some.
pub type Status = c_int;
pub const SUCCESS: Status = 0;
pub const OUT_OF_MEMORY: Status = 2;
pub const NOT_READY: Status = 600;

pub const MULTIPROCESSOR_COUNT: c_int = 16;
pub const CAPABILITY_MAJOR: c_int = 75;
pub const CAPABILITY_MINOR: c_int = 76;
pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const EVENT_DISABLE_TIMING: c_uint = 2;

/// A context, a module, a function, a stream or an event. Each is a pointer to the driver.
pub type Handle = usize;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        #[expect(non_snake_case)]
        pub struct Functions {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> Status,)*
            _library: Library,
        }

        /// # Safety
        /// The library is the driver.
        unsafe fn look_up(library: Library) -> std::result::Result<Functions, libloading::Error> {
            Ok(Functions {
                // SAFETY: the signature is that of `cuda.h`.
                $($name: *unsafe { library.get(stringify!($name).as_bytes()) }?,)*
                _library: library,
            })
        }
    };
}

functions! {
    cuCtxPopCurrent_v2(*mut Handle);
    cuCtxPushCurrent_v2(Handle);
    cuDeviceGet(*mut c_int, c_int);
    cuDeviceGetAttribute(*mut c_int, c_int, c_int);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGetName(*mut c_char, c_int, c_int);
    cuDevicePrimaryCtxRelease_v2(c_int);
    cuDevicePrimaryCtxRetain(*mut Handle, c_int);
    cuDeviceTotalMem_v2(*mut usize, c_int);
    cuDriverGetVersion(*mut c_int);
    cuEventCreate(*mut Handle, c_uint);
    cuEventDestroy_v2(Handle);
    cuEventQuery(Handle);
    cuEventRecord(Handle, Handle);
    cuEventSynchronize(Handle);
    cuGetErrorName(Status, *mut *const c_char);
    cuInit(c_uint);
    cuLaunchKernel(Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *mut *mut c_void, *mut *mut c_void);
    cuMemAlloc_v2(*mut u64, usize);
    cuMemFree_v2(u64);
    cuMemGetInfo_v2(*mut usize, *mut usize);
    cuMemHostRegister_v2(*mut c_void, usize, c_uint);
    cuMemHostUnregister(*mut c_void);
    cuMemcpyDtoDAsync_v2(u64, u64, usize, Handle);
    cuMemcpyDtoHAsync_v2(*mut c_void, u64, usize, Handle);
    cuMemcpyHtoDAsync_v2(u64, *const c_void, usize, Handle);
    cuMemsetD8Async(u64, u8, usize, Handle);
    cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    cuModuleLoadData(*mut Handle, *const c_void);
    cuModuleUnload(Handle);
    cuStreamCreate(*mut Handle, c_uint);
    cuStreamDestroy_v2(Handle);
    cuStreamSynchronize(Handle);
}

/// The driver's functions. The first call loads it.
pub fn functions() -> Result<&'static Functions> {
    static FUNCTIONS: LazyLock<Result<Functions>> = LazyLock::new(|| {
        // SAFETY: loading the driver runs only its own initialisers.
        let library = unsafe { Library::new(LIBRARY) }.map_err(|_| {
            Error::Unavailable("the NVIDIA driver (libcuda) is not installed".into())
        })?;
        // SAFETY: that is its name.
        unsafe { look_up(library) }.map_err(|error| {
            Error::Unavailable(format!("driver 525 or later is needed, and this one has {error}"))
        })
    });
    FUNCTIONS.as_ref().map_err(Error::clone)
}

/// An error, unless a call has succeeded.
pub fn check(call: &str, status: Status) -> Result<()> {
    if status == SUCCESS {
        return Ok(());
    }
    let mut name = std::ptr::null();
    // SAFETY: the out-parameter is a local. The driver sets it to a static string, or to null.
    let name = unsafe {
        (functions()?.cuGetErrorName)(status, &mut name);
        if name.is_null() { c"an unknown error" } else { CStr::from_ptr(name) }
    };
    Err(Error::Failed(format!("{call} gave {} ({status})", name.to_string_lossy())))
}
