//! The rows that select from arrays of numbers, as library calls in a warm process.

use std::cmp::Ordering;
use std::fmt::Write;
use std::fs;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use gpu::{Buffer, Device};
use rayon::prelude::*;
use select::{
    Element, METHODS, Method, Nans, Order, Segments, Selector, Values, interpolate, position,
};

use crate::Bench;
use crate::peers::{is_installed, run_script};

const SCRIPT: &str = include_str!("../arrays.py");
const PIECE: usize = 1 << 16;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Shape {
    Normal,
    Sorted,
    Constant,
    TwoValued,
    Uniform,
    HalfNormal,
    Denormal,
    SharedHighBits,
    AgainstTheSample,
}

trait Number: Element + Into<f64> {
    /// NumPy's name for the type.
    const NAME: &str;
    /// A number for a value that is within 8 of zero.
    fn near(value: f64) -> Self;
    fn from_low_bits(bits: u64) -> Self {
        bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<Self>()])
    }
}

macro_rules! numbers {
    ($($number:ty: $name:literal, $offset:expr, $scale:expr;)*) => {$(
        impl Number for $number {
            const NAME: &str = $name;
            fn near(value: f64) -> Self {
                ((value + $offset) * $scale) as Self
            }
        }
    )*};
}

numbers! {
    f32: "float32", 0.0, 1.0;
    f64: "float64", 0.0, 1.0;
    u32: "uint32", 8.0, f64::from(1 << 28);
    i16: "int16", 0.0, 4096.0;
}

fn make<T: Number>(bench: &Bench, shape: Shape, count: usize) -> Vec<T> {
    let mut values = vec![T::zeroed(); count];
    values.par_chunks_mut(PIECE).enumerate().for_each(|(piece, values)| {
        let mut random = Rng::with_seed(bench.seed << 32 | piece as u64);
        for (value, at) in values.iter_mut().zip(piece * PIECE..) {
            let radius = -2.0 * (1.0 - random.f64()).ln();
            let angle = std::f64::consts::TAU * random.f64();
            let normal = radius.sqrt() * angle.cos();
            *value = match shape {
                Shape::Normal | Shape::AgainstTheSample => T::near(normal),
                Shape::Sorted => T::near(at as f64 / count as f64),
                Shape::Constant => T::near(1.0),
                Shape::TwoValued => T::near(normal.signum()),
                Shape::Uniform => T::near(random.f64()),
                Shape::HalfNormal => T::near(normal.abs()),
                Shape::Denormal => T::from_low_bits(random.u64(..1 << 12)),
                Shape::SharedHighBits => {
                    T::from_low_bits(0x3F12_3456_3F12_3000 | random.u64(..1 << 12))
                }
            };
        }
    });
    let size = select::sample_size(count as u64);
    for number in (0..size).filter(|_| shape == Shape::AgainstTheSample) {
        values[select::sample_index(number, size, count as u64) as usize] =
            T::near(7.0 + number as f64 / size as f64);
    }
    values
}

fn percentiles() -> Vec<f64> {
    (0..=100).map(|step| f64::from(step) / 100.0).collect()
}

fn peer<T: Number>(bench: &Bench, name: &str, values: &[T]) -> Result<(String, f64)> {
    let file = bench.folder.join("values.raw");
    fs::write(&file, bytemuck::cast_slice(values))?;
    let mut command = Command::new(&bench.python);
    command.args(["-c", SCRIPT, name]).arg(&file).arg(T::NAME).arg(bench.folder.join("answer.raw"));
    let timing =
        run_script(command.arg(format!("--runs={}", bench.peer_runs)).stderr(Stdio::inherit()));
    fs::remove_file(file).map_err(Into::into).and(timing)
}

/// Checks all methods of quantiles against NumPy, on every shape of data.
pub fn check(bench: &Bench) -> Result<()> {
    fn check_type<T: Number>(bench: &Bench, selectors: &mut [Selector]) -> Result<()> {
        use Shape::*;
        let shapes = [
            Normal,
            Sorted,
            Constant,
            TwoValued,
            Uniform,
            HalfNormal,
            Denormal,
            SharedHighBits,
            AgainstTheSample,
        ];
        for (shape, count) in
            shapes.map(|shape| (shape, 300_000)).into_iter().chain([(Normal, 1), (Normal, 50)])
        {
            let values = make::<T>(bench, shape, count);
            let mut lines = String::new();
            for (method, name) in METHODS {
                for selector in &mut *selectors {
                    let found = selector.quantiles(
                        Values::on_host(&values),
                        &percentiles(),
                        method,
                        Nans::Spread,
                    )?;
                    writeln!(
                        lines,
                        "{name}{}",
                        String::from_iter(found.iter().map(|value| format!(" {value:e}")))
                    )?;
                }
            }
            fs::write(bench.folder.join("answer.raw"), lines)?;
            peer(bench, "check", &values)
                .with_context(|| format!("{count} of {shape:?} {}", T::NAME))?;
        }
        Ok(())
    }
    if !is_installed(bench, "numpy") {
        println!("The check of quantiles is left out: it needs NumPy.");
        return Ok(());
    }
    let mut selectors = vec![Selector::on_cpu()];
    selectors.extend(bench.open_gpu()?.as_ref().map(Selector::on_gpu));
    check_type::<f32>(bench, &mut selectors)?;
    check_type::<f64>(bench, &mut selectors)?;
    check_type::<i16>(bench, &mut selectors)?;
    println!("The percentiles of all 13 methods agree with NumPy.");
    Ok(())
}

/// The median, the top 100 and 101 percentiles.
type Answers = [Vec<f64>; 3];

fn answers_of(sorted: &[f64]) -> Answers {
    let quantile = |p: f64| {
        let at = position(Method::Linear, sorted.len() as u64, p);
        interpolate(sorted[at.lower as usize], sorted[at.upper() as usize], at.weight)
    };
    [
        vec![quantile(0.5)],
        sorted.iter().rev().take(100).copied().collect(),
        percentiles().into_iter().map(quantile).collect(),
    ]
}

/// The seconds of each answer, which must be the `expected` one, or becomes it if that is empty.
fn time<T: Number>(
    bench: &Bench,
    selector: &mut Selector,
    (values, plain): (Values<T>, &[T]),
    expected: &mut Answers,
) -> Result<[f64; 3]> {
    let percentiles = percentiles();
    let mut best = [f64::INFINITY; 3];
    for job in (0..=bench.runs).flat_map(|_| 0..3) {
        let start = Instant::now();
        let found = match job {
            0 => selector.quantiles(values, &[0.5], Method::Linear, Nans::Spread)?,
            1 => selector
                .top(values, 100, Order::Largest)?
                .1
                .iter()
                .map(|&at| plain[at].into())
                .collect(),
            _ => selector.quantiles(values, &percentiles, Method::Linear, Nans::Spread)?,
        };
        best[job] = best[job].min(start.elapsed().as_secs_f64());
        if expected[job].is_empty() {
            expected[job].clone_from(&found);
        }
        ensure!(found == expected[job], "a selection differs from the sort or the other device");
    }
    Ok(best)
}

/// The seconds in which all threads read the values once.
fn one_read<T: Number>(bench: &Bench, values: &[T]) -> f64 {
    let once = |_| {
        let start = Instant::now();
        let pieces = bytemuck::cast_slice::<T, u32>(values).par_chunks(PIECE);
        let fold = |piece: &[u32]| piece.iter().fold(0, |all, word| all ^ word);
        std::hint::black_box(pieces.map(fold).max());
        start.elapsed().as_secs_f64()
    };
    (0..=bench.runs).map(once).fold(f64::INFINITY, f64::min)
}

/// Values on the GPU as a caller would have them, outside the budget.
fn as_callers<T: Number>(device: &Device, values: &[T]) -> gpu::Result<Buffer<T>> {
    Buffer::from_slice(&device.with_budget(usize::MAX), values)
}

/// Times so many `times` the usual count. More than that is too much to sort, so there the devices
/// must agree, and the median must halve the values.
fn row<T: Number>(
    bench: &Bench,
    (shape, times): (Shape, f64),
    device: Option<&Device>,
) -> Result<()> {
    let count = (times * bench.scale * f64::from(1 << 28)) as usize;
    let values = make::<T>(bench, shape, count.max(100));
    let mut sorted = Vec::new();
    let mut title = format!("{} {shape:?}", T::NAME);
    let mut expected = Answers::default();
    if times <= 1.0 {
        sorted.par_extend(values.par_iter().map(|&value| value.into()));
        sorted.par_sort_unstable_by(f64::total_cmp);
        expected = answers_of(&sorted);
    }
    if times != 1.0 {
        write!(title, " x {times}")?;
    }
    let print = |device: &str, times: [f64; 3], more: String| {
        let [median, top, many] = times.map(|seconds| 1e3 * seconds);
        println!("  {title:24} {device} {median:9.3} {top:9.3} {many:9.3}{more}");
    };
    let on_cpu =
        time(bench, &mut Selector::on_cpu(), (Values::on_host(&values), &values), &mut expected)?;
    let tally = |side| {
        values.par_iter().filter(|&&one| expected[0][0].total_cmp(&one.into()) == side).count()
    };
    ensure!(
        2 * tally(Ordering::Less).max(tally(Ordering::Greater)) <= values.len(),
        "a median does not halve"
    );
    print("cpu", on_cpu, format!(", one read {:.3}", 1e3 * one_read(bench, &values)));
    let mut peers = vec![("numpy", "partition", vec![on_cpu[0]])];
    if let Some(device) = device {
        let buffer = as_callers(device, &values)?;
        let extra = device.with_budget(device.capacity());
        // SAFETY: the buffer has just been filled, and outlives the calls.
        let resident = unsafe { Values::on_gpu(bytemuck::cast(buffer.pointer()), values.len()) };
        let times = time(bench, &mut Selector::on_gpu(&extra), (resident, &values), &mut expected)?;
        print(
            "gpu",
            times,
            format!(
                ", {:.1}% more memory",
                100.0 * extra.peak() as f64 / size_of_val(&values[..]) as f64
            ),
        );
        peers.extend([
            ("cupy", "sort", vec![times[0], times[2]]),
            ("torch", "topk", vec![times[1]]),
        ]);
    }
    let is_headline =
        (shape, times, T::NAME) == (Shape::Normal, 1.0, f32::NAME) && bench.peer_runs > 0;
    for (name, call, ours) in
        peers.into_iter().filter(|peer| is_headline && is_installed(bench, peer.0))
    {
        let (version, seconds) = peer(bench, name, &values)?;
        let answer: Vec<f64> =
            bytemuck::pod_collect_to_vec(&fs::read(bench.folder.join("answer.raw"))?);
        let agrees = match name {
            "torch" => answer.iter().eq(sorted.iter().rev().take(100)),
            _ => answer == [sorted[sorted.len() / 2]],
        };
        ensure!(agrees, "{name} differs from the sort");
        let ratios = Vec::from_iter(ours.iter().map(|ours| format!("{:.2}", seconds / ours)));
        println!(
            "    {name}.{call} {version}: {:.3} ms, {} times ours",
            1e3 * seconds,
            ratios.join(" and ")
        );
    }
    Ok(())
}

/// Times normal data of each type and size, or else the odd shapes.
pub fn floats(bench: &Bench, cliffs: bool) -> Result<()> {
    println!("\nSelection in ms: the median, the top 100 with indices, and 101 percentiles");
    let device = bench.open_gpu()?;
    if cliffs {
        let shapes = [Shape::Sorted, Shape::Constant, Shape::TwoValued, Shape::AgainstTheSample];
        return shapes
            .into_iter()
            .try_for_each(|shape| row::<f32>(bench, (shape, 1.0), device.as_ref()));
    }
    row::<f32>(bench, (Shape::Normal, 1.0), device.as_ref())?;
    row::<f64>(bench, (Shape::Normal, 1.0), device.as_ref())?;
    row::<u32>(bench, (Shape::Normal, 1.0), device.as_ref())?;
    row::<f32>(bench, (Shape::Normal, 0.1), device.as_ref())?;
    row::<f32>(bench, (Shape::Normal, 10.0), device.as_ref())
}

/// Times the medians of rows. The devices must agree, and the last row with a sort.
pub fn rows(bench: &Bench) -> Result<()> {
    let count = ((bench.scale * f64::from(1 << 28)) as usize).max(1 << 24).next_power_of_two();
    let values = make::<f32>(bench, Shape::Normal, count);
    let device = bench.open_gpu()?;
    let buffer = device.as_ref().map(|device| as_callers(device, &values)).transpose()?;
    let mut sides = vec![("cpu", Selector::on_cpu(), Values::on_host(&values))];
    sides.extend(device.iter().zip(&buffer).map(|(device, buffer)| {
        // SAFETY: the buffer has been filled, and outlives the calls.
        let resident = unsafe { Values::on_gpu(bytemuck::cast(buffer.pointer()), count) };
        ("gpu", Selector::on_gpu(device), resident)
    }));
    println!("\nThe lower median of each row of {count} floats, in ms");
    for length in [1 << 24, 1 << 20, 1 << 14, 1 << 6] {
        let mut last = values[count - length..].to_vec();
        last.par_sort_unstable_by(f32::total_cmp);
        let mut line = format!("  {:8} rows:", count / length);
        let mut first = None;
        for (name, selector, values) in &mut sides {
            let rows = values.divided(Segments::Rows(count / length))?;
            let mut best = f64::INFINITY;
            for _ in 0..bench.runs {
                let start = Instant::now();
                let found = selector.kth(rows, &[length as u64 / 2], Order::Smallest)?;
                best = best.min(start.elapsed().as_secs_f64());
                ensure!(
                    found.last() == Some(&last[length / 2 - 1]),
                    "a median differs from the sort"
                );
                ensure!(*first.get_or_insert_with(|| found.clone()) == found, "the devices differ");
            }
            write!(line, " {name} {:8.2}", 1e3 * best)?;
        }
        println!("{line}");
    }
    Ok(())
}
