//! Assembles each committed PTX file into machine code. `crates/gpu/src/module.rs` has the format.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use twox_hash::XxHash64;

use crate::shell::{files_in, python_packages};

/// The last CUDA 12 release. It knows the newest GPUs, and any driver for CUDA 12 loads its cubins.
const PACKAGE: &str = "nvidia-cuda-nvcc-cu12==12.9.86";
/// Each serves the later minor versions of its major one too.
const ARCHITECTURES: [u32; 5] = [75, 80, 90, 100, 120];

fn ptx_files() -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for folder in super::folders()? {
        files.extend(files_in(&folder)?);
    }
    files.retain(|path| super::is_compressed(path));
    Ok(files)
}

/// `NAME.cubins` for `NAME.ptx.zst`.
fn cubins_path(ptx: &Path) -> PathBuf {
    ptx.with_extension("").with_extension("cubins")
}

fn hash_of(ptx: &Path) -> Result<[u8; 8]> {
    Ok(XxHash64::oneshot(0, &fs::read(ptx)?).to_le_bytes())
}

/// The PTX files whose cubins say that they were made from them, and the others.
fn current_and_stale() -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let mut current = Vec::new();
    let mut stale = Vec::new();
    for ptx in ptx_files()? {
        match fs::read(cubins_path(&ptx))?.starts_with(&hash_of(&ptx)?) {
            true => current.push(ptx),
            false => stale.push(ptx),
        }
    }
    Ok((current, stale))
}

/// Fails unless every module has its machine code, as a release must.
pub fn ensure_current() -> Result<()> {
    let (_, stale) = current_and_stale()?;
    ensure!(stale.is_empty(), "no machine code for {stale:#?}\nRun `cargo xtask cubins`.");
    Ok(())
}

fn assemble(assembler: &Path, ptx: &Path, architecture: u32) -> Result<Vec<u8>> {
    let cubin = tempfile::NamedTempFile::new()?;
    let mut command = Command::new(assembler);
    // Fused multiply-add would round differently from the CPU.
    command.args([&format!("--gpu-name=sm_{architecture}"), "--fmad=false"]);
    let outcome = command.arg(ptx).arg("--output-file").arg(cubin.path()).output()?;
    let said = String::from_utf8_lossy(&outcome.stderr);
    ensure!(outcome.status.success(), "{command:?} failed:\n{said}");
    Ok(fs::read(cubin.path())?)
}

/// The contents of a PTX file's `.cubins`, as far as these architectures.
fn cubins_of(assembler: &Path, ptx: &Path, architectures: &[u32]) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let text = folder.path().join(ptx.file_stem().unwrap_or_default());
    fs::write(&text, super::read(ptx)?)?;
    let section = |&architecture: &u32| {
        let compressed = zstd::bulk::compress(&assemble(assembler, &text, architecture)?, 19)?;
        let length = compressed.len() as u32;
        Ok([&architecture.to_le_bytes()[..], &length.to_le_bytes(), &compressed].concat())
    };
    let sections: Vec<Vec<u8>> = architectures.par_iter().map(section).collect::<Result<_>>()?;
    Ok([hash_of(ptx)?.to_vec(), sections.concat()].concat())
}

/// Makes the cubins that are out of date. With `check` it changes nothing, and fails if one that the
/// program would use is not what its PTX assembles to.
pub fn generate(check: bool) -> Result<()> {
    let assembler = python_packages("ptxas", &[PACKAGE])?.join("nvidia/cuda_nvcc/bin/ptxas");
    let (current, stale) = current_and_stale()?;
    if !check {
        let write = |ptx: &PathBuf| {
            Ok(fs::write(cubins_path(ptx), cubins_of(&assembler, ptx, &ARCHITECTURES)?)?)
        };
        return stale.par_iter().try_for_each(write);
    }
    for ptx in &stale {
        println!("{} has no machine code, so the driver will compile it", ptx.display());
    }
    current.par_iter().try_for_each(|ptx| {
        let path = cubins_path(ptx);
        // A file is written whole, so its first cubin speaks for the others, which take minutes.
        let is_same =
            fs::read(&path)?.starts_with(&cubins_of(&assembler, ptx, &ARCHITECTURES[..1])?);
        ensure!(
            is_same,
            "{} was not made from its PTX. Empty it, and run `cargo xtask cubins`.",
            path.display()
        );
        Ok(())
    })
}
