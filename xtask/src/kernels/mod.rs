//! Generates the committed files that derive from `crates/*/kernels/`: a PTX file beside each
//! `.cu` file, and `src/layout.rs` from each `layout.h`.

mod layout;
mod nvrtc;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::shell::{files_in, root};

/// The folders that hold kernels.
pub fn folders() -> Result<Vec<PathBuf>> {
    let crates = files_in(&root().join("crates"))?;
    Ok(crates.iter().map(|path| path.join("kernels")).filter(|path| path.exists()).collect())
}

pub fn generate(check: bool) -> Result<()> {
    let compiler = nvrtc::Compiler::install()?;
    let mut stale = Vec::new();
    let mut keep = |path: PathBuf, text: String| -> Result<()> {
        if fs::read_to_string(&path).ok().as_ref() != Some(&text) {
            if check { stale.push(path) } else { fs::write(path, text)? }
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
                keep(source.with_extension("ptx"), banner(name) + &ptx.with_context(context)?)?;
            } else if name == "layout.h" {
                let rust = layout::to_rust(&read(&source)?, folder.ends_with("gpu/kernels"));
                let text = banner("kernels/layout.h") + &rust.with_context(context)?;
                keep(folder.with_file_name("src/layout.rs"), text)?;
            }
        }
    }
    ensure!(stale.is_empty(), "out of date: {stale:#?}\nRun `cargo xtask kernels`.");
    Ok(())
}

fn read(path: &Path) -> Result<String> {
    Ok(fs::read_to_string(path)?)
}

fn banner(source: &str) -> String {
    format!("// @generated from {source} by `cargo xtask kernels`. Do not edit.\n\n")
}
