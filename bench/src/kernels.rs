//! The rows that time kernels on data that is already in device memory.

use std::time::Instant;

use anyhow::{Result, ensure};
use exec::Tuning;
use formats::input::{Options, Origin};
use formats::output::{Destination, Format, Style};
use gpu::primitives::{Key, Scan, Sort};
use gpu::{Buffer, Device, Feed};
use operators::aggregate::Query;
use operators::{preloaded, rows};
use rayon::prelude::*;

use crate::Bench;
use crate::commands::challenge_on;
use crate::conversions::{TAXI_LINE, our_taxi};
use crate::peers::warpmill;
use crate::workloads::{Workload, make};

pub fn resident(bench: &Bench) -> Result<()> {
    println!("\nScan, parse and aggregate, on text in device memory");
    let device = Device::open(0)?;
    for workload in [Workload::OneBrc, Workload::OneBrc10k, Workload::OneKey, Workload::Quoted] {
        let question = challenge_on(make(bench, workload)?);
        let query = Query {
            keys: Some(question.keys.into()),
            aggregates: question.aggregates.into(),
            ..Query::default()
        };
        let options = Options { header: Some(false), delimiter: Some(b';'), ..Options::default() };
        let input = (Origin::Path(question.file.clone()), options);
        let (answer, elapsed) =
            preloaded::time_aggregate(&device, &query, input, &Tuning::default())?;

        let mut text = Vec::new();
        answer.write(Destination::Bytes(&mut text, &Style::new(Format::Delimited(b','))))?;
        ensure!(text == question.ours("cpu")?.output()?.stdout, "the kernels and the CPU differ");
        let rate = question.file.metadata()?.len() as f64 / 1e9 / elapsed.as_secs_f64();
        println!("  {:14} {rate:6.0} GB/s", format!("{workload:?}"));
    }
    Ok(())
}

pub fn resident_rows(bench: &Bench) -> Result<()> {
    println!("\nFrom text in device memory to a result there");
    let device = Device::open(0)?;
    let taxi = make(bench, Workload::Taxi)?;
    let mut plain = warpmill()?;
    plain.args(["convert", "--device", "cpu"]).arg(&taxi);
    let list = operators::List {
        column: "POLYLINE".into(),
        into: Some("lon,lat".into()),
        ..Default::default()
    };
    for (title, list, format, mut on_cpu) in [
        ("taxi explode", Some(list), Format::Template(TAXI_LINE.into()), our_taxi(&taxi, "cpu")?),
        ("taxi to CSV", None, Format::Delimited(b','), plain),
    ] {
        let query = rows::Query { list, ..Default::default() };
        let mut text = Vec::new();
        let input = (Origin::Path(taxi.clone()), Options::default());
        let to = Destination::Bytes(&mut text, &Style::new(format));
        let elapsed = preloaded::time_rows(&device, &query, input, &Tuning::default(), to)?;
        ensure!(text == on_cpu.output()?.stdout, "the kernels and the CPU differ");
        println!(
            "  {title:14} {:6.0} GB/s",
            taxi.metadata()?.len() as f64 / 1e9 / elapsed.as_secs_f64()
        );
    }
    own_machine(bench, &device)
}

/// Lists the emissions of the access log's machine, which has 16 states.
fn own_machine(bench: &Bench, device: &Device) -> Result<()> {
    let checked = formats::machine::Description::from_toml(
        "log",
        include_str!("../../examples/access-log.toml"),
    )?
    .check()?;
    let machine = checked.machine();
    let text = std::fs::read(make(bench, Workload::Log)?)?;
    let tuning = Tuning::default();
    let mut scanner = fsm::Scanner::new(device, machine, tuning.batch_bytes)?;
    let mut state = 0;
    let mut seconds = 0.0;
    for batch in text.chunks(tuning.batch_bytes) {
        let mut on_device = Buffer::new(device, batch.len() + Feed::PADDING)?;
        on_device.write(0, batch)?;
        let began = Instant::now();
        let mut expected = Vec::new();
        scanner.scan(&on_device, batch.len(), state)?;
        let count = scanner.marks().1.get(0)? as usize;
        seconds += began.elapsed().as_secs_f64();
        machine.mark(state, batch, tuning.vectors, &mut expected);
        ensure!(scanner.marks().0.to_vec(0..count)? == expected, "the kernels and the CPU differ");
        state = machine.map_from_end(batch, tuning.vectors).apply(state);
    }
    println!("  {:14} {:6.0} GB/s", "access log", text.len() as f64 / 1e9 / seconds);
    Ok(())
}

/// The seconds that the fastest run takes, each after `prepare`.
fn fastest<T>(
    (bench, device): (&Bench, &Device),
    state: &mut T,
    prepare: impl Fn(&mut T) -> gpu::Result<()>,
    mut run: impl FnMut(&mut T) -> gpu::Result<()>,
) -> Result<f64> {
    let mut best = f64::INFINITY;
    for _ in 0..=bench.runs {
        prepare(state)?;
        device.synchronize()?;
        let start = Instant::now();
        run(state)?;
        device.synchronize()?;
        best = best.min(start.elapsed().as_secs_f64());
    }
    Ok(best)
}

fn sort<K: Key + Ord + Sync>(bench: &Bench, device: &Device, keys: &[K]) -> Result<()> {
    let count = keys.len();
    let bits = 8 * size_of::<K>() as u32;
    let unsorted = (
        Buffer::from_slice(device, keys)?,
        Buffer::from_slice(device, &Vec::from_iter(0..count as u32))?,
    );
    let mut pairs = (Buffer::new(device, count)?, Buffer::new(device, count)?);
    let mut sort = Sort::new(device, count)?;
    let seconds = fastest(
        (bench, device),
        &mut pairs,
        |(keys, values)| {
            keys.copy_from(&unsorted.0, count).and(values.copy_from(&unsorted.1, count))
        },
        |(keys, values)| sort.sort((keys, values), count, bits),
    )?;
    let sorted = pairs.0.to_vec(0..count)?;
    let values = pairs.1.to_vec(0..count)?;
    let in_place = |at: usize| {
        let follows = at == 0 || (sorted[at - 1], values[at - 1]) < (sorted[at], values[at]);
        follows && keys.get(values[at] as usize) == Some(&sorted[at])
    };
    ensure!((0..count).into_par_iter().all(in_place), "the sort is wrong");
    let rate = count as f64 / 1e9 / seconds;
    println!("  sort of pairs, {bits}-bit keys {rate:6.1}");
    Ok(())
}

pub fn primitives(bench: &Bench) -> Result<()> {
    let device = Device::open(0)?;
    let count = ((1 << 27) as f64 * bench.scale).ceil() as usize;
    println!("\nDevice-wide primitives on {count} random items, in billions a second");
    let mut random = fastrand::Rng::with_seed(bench.seed);
    let long = Vec::from_iter((0..count).map(|_| random.u64(..)));
    let words = &bytemuck::cast_slice::<_, u32>(&long)[..count];
    sort(bench, &device, &long)?;
    sort(bench, &device, words)?;

    let input = Buffer::from_slice(&device, words)?;
    let length = Buffer::from_slice(&device, &[count as u32])?;
    let mut scan = Scan::new(&device, count)?;
    let mut out = (Buffer::new(&device, count)?, Buffer::new(&device, 1)?);
    let copy = |(values, _): &mut (Buffer<u32>, _)| values.copy_from(&input, count);
    let copying = fastest((bench, &device), &mut out, |_| Ok(()), copy)?;
    let print = |name: &str, seconds: f64| {
        println!(
            "  {name:27} {:6.1}: {:.2} times a plain copy",
            count as f64 / 1e9 / seconds,
            copying / seconds
        );
    };

    let seconds = fastest((bench, &device), &mut out, copy, |(values, total)| {
        scan.exclusive_sums(values, count, total)
    })?;
    let sums =
        words.iter().scan(0u32, |sum, &word| Some(std::mem::replace(sum, sum.wrapping_add(word))));
    ensure!(sums.eq(out.0.to_vec(0..count)?), "the scan is wrong");
    print("scan", seconds);

    // SAFETY: the count on the device is `count`.
    let compact = |(indices, kept): &mut (_, _)| unsafe {
        scan.compact((&input, &length), count, (1, 1), (indices, kept))
    };
    let seconds = fastest((bench, &device), &mut out, |_| Ok(()), compact)?;
    let odd = (0..count as u32).filter(|&at| words[at as usize] % 2 == 1);
    ensure!(odd.eq(out.0.to_vec(0..out.1.get(0)? as usize)?), "the compaction is wrong");
    print("compaction, keeping half", seconds);
    Ok(())
}
