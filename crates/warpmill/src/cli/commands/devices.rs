//! `warpmill devices`.

use std::io::{self, Write};

use anyhow::Result;

pub fn run() -> Result<()> {
    let mut out = io::stdout().lock();
    for found in warpmill::devices() {
        let verdict = if found.usable { "" } else { "not usable: " };
        writeln!(out, "{:6} {verdict}{}", found.device, found.description)?;
    }
    Ok(out.flush()?)
}
