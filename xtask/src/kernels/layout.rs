//! Turns a `layout.h` into Rust, so that what host and kernels share is declared once.
//!
//! A layout has one item or field to a line: constants, structs of integers, pointers, arrays and
//! other structs, and includes of other crates' layouts. The structs derive `Pod`, so one with
//! padding does not compile.

use std::fmt::Write;

use anyhow::{Context, Result, bail};

pub fn to_rust(header: &str, in_gpu_crate: bool) -> Result<String> {
    let pointer = if in_gpu_crate { "crate::Pointer" } else { "gpu::Pointer" };
    let mut rust = String::new();
    let mut opening = true;
    for line in header.lines() {
        let code = line.trim();
        let indent = if line.starts_with(' ') { "    " } else { "" };
        if let Some(comment) = code.strip_prefix("//") {
            writeln!(rust, "{indent}//{}{comment}", if opening { '!' } else { '/' })?;
        } else if code == "#pragma once" {
            opening = false;
            writeln!(
                rust,
                "#![allow(dead_code, missing_docs)]\n#![cfg_attr(rustfmt, rustfmt::skip)]"
            )?;
        } else if let Some(path) = code.strip_prefix("#include \"") {
            if let Some(name) = path.strip_suffix("/kernels/layout.h\"") {
                writeln!(rust, "pub use {name}::layout::*;")?;
            }
        } else if let Some(constant) = code.strip_prefix("constexpr ") {
            let (declaration, value) = constant.split_once(" = ").context(line.to_owned())?;
            let (kind, name) = declaration.split_once(' ').context(line.to_owned())?;
            writeln!(rust, "pub const {name}: {kind} = {}", value.replace("ull", ""))?;
        } else if code.starts_with("struct ") {
            writeln!(rust, "#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]")?;
            writeln!(rust, "#[repr(C)]\npub {code}")?;
        } else if code.is_empty() || code == "};" {
            writeln!(rust, "{}", code.trim_end_matches(';'))?;
        } else if let Some((kind, name)) = code.strip_suffix(';').and_then(|f| f.rsplit_once(' ')) {
            let kind = match kind.trim_start_matches("const ").strip_suffix('*') {
                Some(target) => format!("{pointer}<{target}>"),
                None => kind.to_owned(),
            };
            match name.strip_suffix(']').and_then(|name| name.split_once('[')) {
                Some((name, length)) => writeln!(rust, "    pub {name}: [{kind}; {length}],")?,
                None => writeln!(rust, "    pub {name}: {kind},")?,
            }
        } else {
            bail!("a layout cannot hold this line: {line}");
        }
    }
    Ok(rust)
}

#[cfg(test)]
mod tests {
    #[test]
    fn fields_and_constants_become_rust() {
        let header = "#pragma once\nconstexpr u64 TOP = 1ull << 63;\nstruct A {\n    // Why.\n    \
                      const u32* words;\n    u64 limbs[4];\n};\n";
        let rust = super::to_rust(header, false).unwrap();
        assert!(rust.contains("pub const TOP: u64 = 1 << 63;\n"));
        assert!(rust.ends_with(
            "pub struct A {\n    /// Why.\n    pub words: gpu::Pointer<u32>,\n    \
             pub limbs: [u64; 4],\n}\n"
        ));
        assert!(super::to_rust("template <class T>", false).is_err());
    }
}
