//! The Python package: its environment, its tests and its wheel.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::shell::{cargo, files_in, root, run, target};
use crate::trial;

/// What the tests and the type check import. The package itself needs only NumPy.
/// A newer Python gets a newer scikit-learn, whose trees have another layout.
const PACKAGES: [&str; 14] = [
    "distributed==2026.11.0",
    "maturin==1.17.0",
    "numpy==2.4.6",
    "odfpy==1.4.1",
    "openpyxl==3.1.5",
    "pandas==3.1.2",
    "polars==2.2.0",
    "pyarrow==27.0.0",
    "pytest==9.2.0",
    "scikit-learn==1.9.1; python_version < '3.12'",
    "scikit-learn==1.10.0; python_version >= '3.12'",
    "shap==0.51.0; python_version < '3.12'",
    "shap==0.54.1; python_version >= '3.12'",
    "xlwt==1.3.0",
];
const MOST_WHEEL_BYTES: u64 = 25_000_000;

/// Makes an empty virtual environment, and gives its folder of programs.
fn new_environment(folder: &Path) -> Result<PathBuf> {
    run(Command::new("python3").args(["-m", "venv", "--clear"]).arg(folder))?;
    Ok(folder.join("bin"))
}

fn pip_install(programs: &Path) -> Command {
    let mut pip = Command::new(programs.join("python"));
    pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]);
    pip
}

/// The interpreter of the environment that has [`PACKAGES`], which is made on first use.
pub fn interpreter() -> Result<PathBuf> {
    let folder = target().join("tools/python");
    let stamp = folder.join("installed");
    let wanted = PACKAGES.join("\n");
    if fs::read_to_string(&stamp).ok().as_ref() != Some(&wanted) {
        run(pip_install(&new_environment(&folder)?).arg("--no-compile").args(PACKAGES))?;
        fs::write(stamp, wanted)?;
    }
    Ok(folder.join("bin/python"))
}

/// Builds the extension module together with the Rust tests, so that both use one build of every other
/// crate. maturin would choose other features.
pub fn build() -> Result<()> {
    run(&mut cargo("build --workspace --lib --bins --tests --locked"))
}

/// Lays the package out under `target/`, and gives the command that tests it.
pub fn pytest() -> Result<Command> {
    build()?;
    let site = target().join("python");
    if site.exists() {
        fs::remove_dir_all(&site)?;
    }
    run(Command::new("cp").arg("-R").arg(root().join("crates/python/python")).arg(&site))?;
    fs::copy(target().join("debug/lib_native.so"), site.join("warpmill/_native.abi3.so"))?;
    let mut pytest = Command::new(interpreter()?);
    pytest.args(["-m", "pytest"]).env("PYTHONPATH", site).current_dir(root());
    Ok(pytest)
}

/// Builds the wheel, and tries it. With `from_git` it also tries an install from the last commit.
pub fn wheel(from_git: bool) -> Result<()> {
    let wheels = target().join("wheels");
    if wheels.exists() {
        fs::remove_dir_all(&wheels)?;
    }
    let mut maturin = Command::new(interpreter()?.with_file_name("maturin"));
    run(maturin.args(["build", "--release", "--out"]).arg(&wheels).current_dir(root()))?;
    let wheel = files_in(&wheels)?.pop().context("maturin made no wheel")?;
    let bytes = fs::metadata(&wheel)?.len();
    ensure!(bytes < MOST_WHEEL_BYTES, "the wheel has {bytes} bytes");
    try_out(wheel.as_os_str().into())?;
    if from_git {
        try_out(format!("git+file://{}", root().display()).into())?;
    }
    println!("{} ({:.1} MB)", wheel.display(), bytes as f64 / 1e6);
    Ok(())
}

/// Installs the package with only what it needs, and joins two files with its function and its command.
fn try_out(requirement: OsString) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let environment = folder.path().join("environment");
    let programs = new_environment(&environment)?;
    run(pip_install(&programs)
        .arg(&requirement)
        .env_remove("CARGO_TARGET_DIR")
        .current_dir(&folder))?;
    let script = format!("import warpmill; print(warpmill.sql({:?}).to_pydict())", trial::QUERY);
    let mut python = Command::new(programs.join("python"));
    trial::prints(python.args(["-c", &script]), folder.path(), "{'name': ['x'], 'v': [0.3]}\n")
        .and_then(|()| trial::program(&environment))
        .with_context(|| format!("from {requirement:?}"))
}
