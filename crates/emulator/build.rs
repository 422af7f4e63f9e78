//! Compiles every crate's `kernels/*.cu` with the host's C++ compiler, and lists their kernels.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn sorted_entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("a folder's entry").path()).collect();
    paths.sort();
    paths
}

fn main() {
    let here = PathBuf::from(env::var("CARGO_MANIFEST_DIR").expect("Cargo sets it"));
    let out = PathBuf::from(env::var("OUT_DIR").expect("Cargo sets it"));
    let mut build = cc::Build::new();
    build.cpp(true).std("c++17").opt_level(1).define("WARPMILL_EMULATOR", None);
    build.flags(["-ffp-contract=off", "-fno-strict-aliasing", "-Wno-psabi"]);
    build.include(here.join("include")).include(here.join("../gpu/kernels"));
    build.include(here.join(".."));
    println!("cargo::rerun-if-changed=include");
    // A new crate, which may have kernels, changes the lock file.
    println!("cargo::rerun-if-changed=../../Cargo.lock");

    let mut registry = String::from("#include \"prelude.cuh\"\n");
    let mut entries = String::new();
    let mut modules = Vec::new();
    for folder in sorted_entries(&here.join("..")).iter().map(|path| path.join("kernels")) {
        if folder.exists() {
            println!("cargo::rerun-if-changed={}", folder.display());
        }
        let own = sorted_entries(&folder);
        let in_subfolders = own.iter().flat_map(|path| sorted_entries(path));
        for source in own.iter().cloned().chain(in_subfolders) {
            if source.extension().is_none_or(|extension| extension != "cu") {
                continue;
            }
            let text = fs::read_to_string(&source).expect("a readable kernel file");
            for rest in text.lines().filter_map(|line| line.strip_prefix("KERNEL(")) {
                let name = rest.split(',').next().expect("a split has a first part");
                writeln!(registry, "extern const EmulatedKernel emulated_{name};").unwrap();
                write!(entries, "&emulated_{name}, ").unwrap();
            }
            let module = source.strip_prefix(&folder).expect("it lies there").with_extension("");
            modules.push(module.display().to_string());
            build.file(source);
        }
    }
    println!("cargo::rustc-env=EMULATED_MODULES={}", modules.join(" "));
    writeln!(registry, "extern \"C\" {{").unwrap();
    writeln!(registry, "const EmulatedKernel* emulated_kernels[] = {{{entries}nullptr}};").unwrap();
    writeln!(registry, "}}").unwrap();
    fs::write(out.join("registry.cpp"), registry).expect("a writable build folder");
    // The compiler does not know the extension of a kernel file.
    build.flag("-xc++").file(out.join("registry.cpp")).compile("emulated_kernels");
}
