//! A pinned NVRTC, installed under `target/` from NVIDIA's Python package.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::PathBuf;
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use libloading::Library;

use crate::shell::python_packages;

/// The first CUDA 12 release, because a driver refuses PTX that is newer than itself.
const PACKAGE: &str = "nvidia-cuda-nvrtc-cu12==12.0.140";
/// Fused multiply-add would round differently from the CPU.
const OPTIONS: [&str; 3] = ["--gpu-architecture=compute_75", "--std=c++17", "--fmad=false"];

type Program = *mut c_void;
type Text = *const c_char;
type Create =
    unsafe extern "C" fn(*mut Program, Text, Text, c_int, *const Text, *const Text) -> c_int;
type Compile = unsafe extern "C" fn(Program, c_int, *const Text) -> c_int;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type GetText = unsafe extern "C" fn(Program, *mut u8) -> c_int;
type Destroy = unsafe extern "C" fn(*mut Program) -> c_int;

pub struct Compiler {
    nvrtc: Library,
    /// NVRTC asks for this one by name, and finds it because it is loaded.
    _builtins: Library,
}

impl Compiler {
    pub fn install() -> Result<Self> {
        let folder = python_packages("nvrtc", &[PACKAGE])?.join("nvidia/cuda_nvrtc/lib");
        // SAFETY: loading NVRTC runs only its own initialisers.
        let load = |name| unsafe { Library::new(folder.join(name)) };
        Ok(Self { _builtins: load("libnvrtc-builtins.so.12.0")?, nvrtc: load("libnvrtc.so.12")? })
    }

    /// Compiles `source` to PTX. A warning is an error.
    pub fn compile(&self, name: &str, source: &str, includes: &[PathBuf]) -> Result<String> {
        let includes = includes.iter().map(|folder| format!("-I{}", folder.display()));
        let options = OPTIONS.map(String::from).into_iter().chain(includes).map(CString::new);
        let options = options.collect::<Result<Vec<_>, _>>()?;
        let options: Vec<Text> = options.iter().map(|option| option.as_ptr()).collect();
        let name = CString::new(name)?;
        let source = CString::new(source)?;
        let mut program = null_mut();
        // SAFETY: the signatures are those of nvrtc.h, and every string outlives its call.
        unsafe {
            let create = self.nvrtc.get::<Create>(b"nvrtcCreateProgram")?;
            ensure!(create(&mut program, source.as_ptr(), name.as_ptr(), 0, null(), null()) == 0);
            let compile = self.nvrtc.get::<Compile>(b"nvrtcCompileProgram")?;
            let status = compile(program, options.len() as c_int, options.as_ptr());
            let log = self.fetch(program, "nvrtcGetProgramLog")?;
            ensure!(status == 0 && log.trim().is_empty(), "NVRTC gave status {status}:\n{log}");
            let ptx = self.fetch(program, "nvrtcGetPTX");
            self.nvrtc.get::<Destroy>(b"nvrtcDestroyProgram")?(&mut program);
            ptx
        }
    }

    /// Reads one of a live program's texts through `getter` and its twin that gives the size.
    unsafe fn fetch(&self, program: Program, getter: &str) -> Result<String> {
        let mut size = 0;
        // SAFETY: the signatures are those of nvrtc.h, and the buffer has the size that it asks for.
        unsafe {
            self.nvrtc.get::<GetSize>(format!("{getter}Size").as_bytes())?(program, &mut size);
            let mut text = vec![0; size + 1];
            self.nvrtc.get::<GetText>(getter.as_bytes())?(program, text.as_mut_ptr());
            Ok(CStr::from_bytes_until_nul(&text)?.to_string_lossy().into_owned())
        }
    }
}
