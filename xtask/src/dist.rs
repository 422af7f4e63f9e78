//! The release archive, and trials of each way to install Warpmill.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::reference::manual_page;
use crate::shell::{cargo, files_in, root, run, target};
use crate::trial;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const MOST_PROGRAM_BYTES: u64 = 45_000_000;
/// Where each shell looks for completions, under `share/`.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "bash-completion/completions/warpmill"),
    ("fish", "fish/vendor_completions.d/warpmill.fish"),
    ("zsh", "zsh/site-functions/_warpmill"),
];

/// Makes the archive, and tries it. With `installs` it also tries Cargo's two ways.
pub fn make(installs: bool) -> Result<()> {
    crate::kernels::cubins::ensure_current()?;
    run(&mut cargo("build --release --locked -p warpmill"))?;
    let program = target().join("release/warpmill");
    let bytes = program.metadata()?.len();
    ensure!(bytes < MOST_PROGRAM_BYTES, "the program has {bytes} bytes");

    let name = format!("warpmill-{VERSION}-{}-linux", std::env::consts::ARCH);
    let staging = tempfile::tempdir()?;
    let put = |path: &str, contents: &[u8]| {
        let path = staging.path().join(&name).join(path);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        fs::write(&path, contents).map(|()| path)
    };
    fs::copy(&program, put("bin/warpmill", b"")?)?;
    put("share/man/man1/warpmill.1", manual_page(&program)?.as_bytes())?;
    for (shell, path) in COMPLETIONS {
        let script = Command::new(&program).args(["completions", shell]).output()?.stdout;
        put(&format!("share/{path}"), &script)?;
    }
    let manual = staging.path().join(&name).join("share/doc/warpmill");
    fs::create_dir_all(&manual)?;
    let files = [
        "README.md",
        "CHANGELOG.md",
        "CONTRIBUTING.md",
        "LICENSE-APACHE",
        "LICENSE-MIT",
        "docs",
        "examples",
    ];
    run(Command::new("cp").arg("-R").args(files).arg(manual).current_dir(root()))?;
    let archive = target().join(format!("{name}.tar.gz"));
    run(Command::new("tar")
        .args(["--owner=0", "--group=0", "-czf"])
        .arg(&archive)
        .arg(&name)
        .current_dir(&staging))?;

    let elsewhere = tempfile::tempdir()?;
    unpack(&archive, elsewhere.path())?;
    trial::program(&elsewhere.path().join(&name))?;
    if installs {
        install(
            cargo("install --locked warpmill --git").arg(format!("file://{}", root().display())),
        )?;
        install_packaged(elsewhere.path())?;
    }
    println!("{} (the program has {:.1} MB)", archive.display(), bytes as f64 / 1e6);
    Ok(())
}

fn unpack(archive: &Path, folder: &Path) -> Result<()> {
    run(Command::new("tar").arg("-xf").arg(archive).current_dir(folder))
}

/// Installs the program from the crates as a registry would have them.
fn install_packaged(folder: &Path) -> Result<()> {
    let private = "--exclude xtask --exclude warpmill-bench --exclude warpmill-emulator --exclude warpmill-python";
    run(&mut cargo(&format!("package --workspace --no-verify --locked {private}")))?;
    let mut patches = String::from("[patch.crates-io]\n");
    for path in files_in(&target().join("package"))? {
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        let Some(name) = file.strip_suffix(&format!("-{VERSION}.crate")) else { continue };
        unpack(&path, folder)?;
        if name != "warpmill" {
            writeln!(patches, "{name}.path = '{}/{name}-{VERSION}'", folder.display())?;
        }
    }
    fs::write(folder.join("patches.toml"), patches)?;
    let mut command = cargo("install --path");
    install(
        command
            .arg(folder.join(format!("warpmill-{VERSION}")))
            .arg("--config")
            .arg(folder.join("patches.toml")),
    )
}

/// Finishes a `cargo install`, in a new place and without optimisation, and tries what it made.
fn install(command: &mut Command) -> Result<()> {
    let place = tempfile::tempdir()?;
    // In the checkout's own folder of builds, Cargo would take old results for those of the copy.
    command.args(["--debug", "--root"]).arg(place.path()).env_remove("CARGO_TARGET_DIR");
    command.env("CARGO_PROFILE_DEV_OPT_LEVEL", "0").env("CARGO_PROFILE_DEV_DEBUG", "false");
    run(command.current_dir(&place))?;
    trial::program(place.path())
}
