//! Generates the committed files that derive from `crates/*/kernels/`: compressed PTX beside each
//! `.cu` file, and a `layout.rs` from each `layout.h`.

pub mod cubins;
mod layout;
mod nvrtc;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::shell::{files_in, root};

/// The folders that hold kernels: each crate's `kernels`, and those within it.
pub fn folders() -> Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    for owner in files_in(&root().join("crates"))? {
        let kernels = owner.join("kernels");
        if kernels.exists() {
            folders.extend(files_in(&kernels)?.into_iter().filter(|path| path.is_dir()));
            folders.push(kernels);
        }
    }
    Ok(folders)
}

/// The folder of Rust sources that goes with a folder of kernels.
fn sources_for(folder: &Path) -> PathBuf {
    match (folder.parent(), folder.file_name()) {
        (Some(kernels), Some(name)) if name != "kernels" => {
            kernels.with_file_name("src").join(name)
        }
        _ => folder.with_file_name("src"),
    }
}

pub fn generate(check: bool) -> Result<()> {
    let compiler = nvrtc::Compiler::install()?;
    let mut stale = Vec::new();
    let mut keep = |path: PathBuf, text: String| -> Result<()> {
        if read(&path).ok().as_ref() != Some(&text) {
            if check { stale.push(path) } else { write(&path, &text)? }
        }
        Ok(())
    };
    for folder in folders()? {
        let includes = [folder.clone(), root().join("crates/gpu/kernels"), root().join("crates")];
        for source in files_in(&folder)? {
            let name = source.file_name().and_then(|name| name.to_str()).unwrap_or_default();
            let context = || format!("in {}", source.display());
            if name.ends_with(".cu") {
                let ptx = compiler.compile(name, &read(&source)?, &includes);
                keep(source.with_extension("ptx.zst"), banner(name) + &ptx.with_context(context)?)?;
                // A new module must build before it has any machine code.
                if !source.with_extension("cubins").exists() {
                    keep(source.with_extension("cubins"), String::new())?;
                }
            } else if name == "layout.h" {
                let rust = layout::to_rust(&read(&source)?, folder.ends_with("gpu/kernels"));
                let text = banner("kernels/layout.h") + &rust.with_context(context)?;
                keep(sources_for(&folder).join("layout.rs"), text)?;
            }
        }
    }
    ensure!(stale.is_empty(), "out of date: {stale:#?}\nRun `cargo xtask kernels`.");
    Ok(())
}

fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "zst")
}

fn read(path: &Path) -> Result<String> {
    let bytes = fs::read(path)?;
    Ok(String::from_utf8(if is_compressed(path) { zstd::decode_all(&bytes[..])? } else { bytes })?)
}

fn write(path: &Path, text: &str) -> Result<()> {
    let bytes =
        if is_compressed(path) { zstd::encode_all(text.as_bytes(), 19)? } else { text.into() };
    Ok(fs::write(path, bytes)?)
}

fn banner(source: &str) -> String {
    format!("// @generated from {source} by `cargo xtask kernels`. Do not edit.\n\n")
}
