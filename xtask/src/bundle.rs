//! Packs what a GPU machine needs to test and time Warpmill without Rust or a network.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::shell::{cargo, root, run, target};

pub fn make() -> Result<()> {
    let staged = target().join("bundle/warpmill");
    if staged.exists() {
        fs::remove_dir_all(&staged)?;
    }
    fs::create_dir_all(staged.join("tests"))?;

    run(&mut cargo("build --release --locked -p warpmill -p warpmill-bench"))?;
    for program in ["warpmill", "warpmill-bench"] {
        fs::copy(target().join("release").join(program), staged.join(program))?;
    }
    for (name, program) in test_programs()? {
        run(Command::new("strip").arg("-o").arg(staged.join("tests").join(name)).arg(program))?;
    }
    fs::copy(root().join("xtask/run-tests"), staged.join("run-tests"))?;
    for name in ["README.md", "docs", "examples"] {
        copy(&root().join(name), &staged.join(name))?;
    }
    match env::var_os("WARPMILL_TEST_DATA") {
        Some(data) => copy(Path::new(&data), &staged.join("data"))?,
        None => eprintln!("WARPMILL_TEST_DATA is not set, so the tests that read it will skip."),
    }

    let archive = root().join("bundle/warpmill.tar.xz");
    fs::create_dir_all(root().join("bundle"))?;
    let folder = target().join("bundle");
    // The programs share most of their code, which only a large window finds.
    let mut tar = Command::new("tar");
    run(tar
        .args(["-I", "xz --lzma2=preset=2,dict=128MiB", "-cf"])
        .arg(&archive)
        .arg("-C")
        .arg(folder)
        .arg("warpmill"))?;
    println!("{} ({:.1} MB)", archive.display(), fs::metadata(&archive)?.len() as f64 / 1e6);
    Ok(())
}

/// Builds the crates' tests, and names each program after its crate and its file.
fn test_programs() -> Result<Vec<(String, PathBuf)>> {
    let mut build = cargo("test --workspace --locked --no-run --message-format json");
    let output = build.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the tests do not build");
    let mut programs = Vec::new();
    for message in serde_json::Deserializer::from_slice(&output.stdout).into_iter() {
        let message: serde_json::Value = message?;
        let Some(program) = message["executable"].as_str() else { continue };
        let manifest = Path::new(message["manifest_path"].as_str().context("a manifest")?);
        let Ok(in_crates) = manifest.strip_prefix(root().join("crates")) else { continue };
        if message["profile"]["test"] == true {
            let owner = in_crates.parent().context("a crate")?.display();
            let (target, kind) = (&message["target"]["name"], &message["target"]["kind"][0]);
            let file = if kind == "test" { target } else { kind }.as_str().context("a name")?;
            programs.push((format!("{owner}-{file}"), program.into()));
        }
    }
    Ok(programs)
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    run(Command::new("cp").args(["-RL", "--no-preserve=mode"]).args([from, to]))
}
