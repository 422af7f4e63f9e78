//! `warpmill devices`.

mod trials;

use std::io::{self, Write};
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Args;
use gpu::Power;
use warpmill::{Device, Resources};

use trials::TRIALS;

/// The size of the trials' table.
const ROWS: u64 = 100_000;

/// List what can be used here, and why not if not
#[derive(Args)]
pub struct Arguments {
    /// Run each engine on each GPU and on the CPU, and compare their answers
    #[arg(long)]
    check: bool,
}

pub fn run(Arguments { check }: Arguments) -> Result<()> {
    let mut out = io::stdout().lock();
    let began = Instant::now();
    let devices = warpmill::devices();
    let driver_seconds = began.elapsed().as_secs_f64();
    let mut gpus = Vec::new();
    for found in devices {
        let verdict = if found.usable { "" } else { "not usable: " };
        writeln!(out, "{:6} {verdict}{}", found.device, found.description)?;
        if let (Device::Gpu(ordinal), true) = (found.device, found.usable) {
            gpus.push(ordinal);
        }
    }
    if check {
        ensure!(!gpus.is_empty(), "there is no GPU to check");
        let mut failures = 0;
        for ordinal in gpus {
            failures += check_gpu(ordinal, driver_seconds, &mut out)?;
        }
        ensure!(failures == 0, "{failures} of the checks failed; --device cpu leaves the GPU out");
    }
    Ok(out.flush()?)
}

/// Reports on one GPU, and gives how many trials it failed.
fn check_gpu(ordinal: usize, driver_seconds: f64, out: &mut impl Write) -> Result<usize> {
    writeln!(out, "\nwarpmill {} on gpu:{ordinal}", env!("CARGO_PKG_VERSION"))?;
    let began = Instant::now();
    let device = warpmill::internal::open_gpu(ordinal)?;
    writeln!(out, "  {:18} {:.2} s", "start-up", driver_seconds + began.elapsed().as_secs_f64())?;
    writeln!(out, "  {:18} {:.1} GB/s", "link", Power::measure(&device)?.link / 1e9)?;

    let table = trials::table(ROWS);
    let mut failures = 0;
    for (name, trial) in TRIALS {
        let expected = trial(&table, &Resources::new().device(Device::Cpu))?;
        let began = Instant::now();
        let found = trial(&table, &Resources::new().device(Device::Gpu(ordinal)));
        let seconds = began.elapsed().as_secs_f64();
        let verdict = match &found {
            Ok(found) if *found == expected => format!("the same as the CPU, in {seconds:.2} s"),
            Ok(_) => "FAILED: it differs from the CPU".into(),
            Err(error) => format!("FAILED: {error}"),
        };
        writeln!(out, "  {name:18} {verdict}")?;
        failures += usize::from(!found.is_ok_and(|found| found == expected));
    }
    let code = if device.has_compiled() { "compiled by the driver" } else { "built in" };
    writeln!(out, "  {:18} {code}", "machine code")?;
    Ok(failures)
}
