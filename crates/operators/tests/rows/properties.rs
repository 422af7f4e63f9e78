//! Random input against independent readers, and the devices against each other.

use std::sync::Arc;

use crate::common::{Setup, convert};
use emulator::Emulator;
use fastrand::Rng;
use gpu::Device;

fn pick(random: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(..=most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

#[test]
fn cells_are_those_that_the_csv_crate_finds() {
    for seed in 0..4 {
        let random = &mut Rng::with_seed(seed);
        let delimiter = b",;\t|"[seed as usize];
        let between = char::from(delimiter).to_string();
        let mut text = String::new();
        // Long enough to cross tiles, with cells of every length to slide across their edges.
        while text.len() < 40_000 {
            let mut cell = |_| match random.bool() {
                true => format!(
                    "\"{}\"{}",
                    pick(random, &["a", "é", "\"\"", "\n", "\r\n", &between, "long enough"], 9),
                    pick(random, &["", "", "", " "], 1)
                ),
                false => pick(random, &["b", "9\"", " ", "ü"], 5),
            };
            text += &[
                format!("r{}", cell(0).replace(['"', '\n', '\r', char::from(delimiter)], "")),
                cell(1),
                cell(2),
            ]
            .join(&between);
            text += ["\n", "\r\n", "\r"][random.usize(..3)];
        }
        let mut writer = csv::Writer::from_writer(b"c1,c2,c3\n".to_vec());
        for record in csv::ReaderBuilder::new()
            .has_headers(false)
            .delimiter(delimiter)
            .from_reader(text.as_bytes())
            .records()
        {
            writer.write_record(&record.unwrap()).unwrap();
        }
        let case = convert(&text).with(|case| {
            (case.options.header, case.options.all_text, case.options.delimiter) =
                (Some(false), true, Some(delimiter))
        });
        case.clone()
            .runs_on_the_gpu()
            .gives(&String::from_utf8(writer.into_inner().unwrap()).unwrap());
        assert!(case.json().runs_on_the_gpu().everywhere().is_ok());
    }
}

#[test]
fn doubles_are_those_of_str_parse() {
    let random = &mut Rng::with_seed(5);
    let cell = |_| match random.usize(..4) {
        0 => format!("{:e}", f64::from_bits(random.u64(..0x7FF << 52))),
        1 => format!("-{}.{}", random.u32(..), random.u64(..) >> random.u32(..64)),
        2 => format!("{}.{}5e{}", random.u8(..10), random.u64(..1 << 53), random.i32(-330..300)),
        _ => format!("{:?}", random.f64() * 100.0),
    };
    let cells = Vec::from_iter((0..4000).map(cell));
    let case = convert(format!("x\n{}\n", cells.join("\n"))).json();
    let case = case.with(|case| case.options.types = vec![("x".into(), column::Kind::Float)]);
    let lines = case.everywhere().unwrap();
    let read =
        lines.lines().map(|line| line["{\"x\":".len()..line.len() - 1].parse::<f64>().unwrap());
    assert!(read.eq(cells.iter().map(|cell| cell.parse::<f64>().unwrap())));
}

/// Checks that the devices agree on each cell. A chunk to a row keeps one that the GPU leaves to the
/// CPU from taking the others along.
fn devices_agree(cells: &[String], select: &str, change: impl Fn(&mut crate::common::Case)) {
    let case = convert(format!("k;x\nk;{}\n", cells.join("\nk;")))
        .select(select)
        .with(|case| case.options.skip_bad = true)
        .with(change);
    let (expected, _) = case.run(&Setup::on(None)).unwrap();
    assert!(expected.lines().count() > cells.len() / 20, "{select}: {expected}");
    for device in emulator::devices() {
        let mut setup = Setup::on(Some(device));
        setup.tuning.gpu_chunk_bytes = if emulator::is_sanitized() { 1000 } else { 8 };
        let (found, report) = case.run(&setup).unwrap();
        let differing = found.lines().zip(expected.lines()).find(|(a, b)| a != b);
        assert!(
            found == expected && (report.gpu_bytes > 0 || emulator::is_sanitized()),
            "{select}: {differing:?}"
        );
    }
}

#[test]
fn the_devices_read_odd_numbers_and_times_alike() {
    let random = &mut Rng::with_seed(6);
    let numbers = Vec::from_iter((0..250).map(|_| {
        pick(random, &["1", "23", "456", "456", ".", ",", "-", "€", " ", "0", "e", "+"], 5)
    }));
    let with_sign = [vec!["1,5 €".to_owned(); 12], numbers[..10].to_vec()].concat();
    devices_agree(&with_sign, "x, x + 0", |_| {});
    for mark in [b',', b'.'] {
        devices_agree(&numbers, "x + 0, round(x / 7, 3), round(x, -1), floor(x)", |case| {
            case.options.decimal = Some(mark)
        });
    }
    let time = |_| {
        let day = format!("{:04}-{}-{}", random.u32(..10_000), random.u32(..14), random.u32(..33));
        let clock = format!("T{}:{:02}", random.u32(..25), random.u32(..61));
        day + &pick(random, &[&clock, &clock, ":07", ".1234567", " pm", "Z", "+0130", "-11"], 3)
    };
    let select = "cast(x as timestamp), date_trunc('month', x), date_trunc('week', x), minute(x)";
    devices_agree(&Vec::from_iter((0..250).map(time)), select, |case| {
        case.options.date_format = Some("%F".into())
    });
    let texts = Vec::from_iter((0..100).map(|_| pick(random, &["a", "ab", "é", "%", "_", " "], 6)));
    devices_agree(
        &texts,
        "substr(x, -2, 3), x like 'a%_b%', 'aéab' like x, length(trim(x))",
        |_| {},
    );
}

#[test]
fn escapes_are_read_alike_everywhere() {
    let random = &mut Rng::with_seed(7);
    for _ in 0..4 {
        let text = format!(
            "a,b\n{}z\n",
            pick(
                random,
                &["x", "\\\\", "\\,", "\\\"", "\\\n", "\\x", ",", ",\"q\\\"\n\"", "\n", "\n"],
                1500
            )
        );
        let case = convert(text).with(|case| {
            (case.options.escape, case.options.skip_bad, case.options.skip) =
                (Some(b'\\'), true, Some(0))
        });
        assert!(case.everywhere().is_ok());
    }
}

#[test]
fn a_lost_gpu_costs_nothing_and_a_small_one_serves() {
    let text = format!("n,t\n{}", (0..20_000).map(|row| format!("{row},t\n")).collect::<String>());
    let mut setup = Setup {
        threads: 1,
        piped: true,
        ..Setup::on(Some(Device::new(Arc::new(Emulator::new(1).lost_after(7)))))
    };
    let lost = "the GPU failed: the emulator was told to fail";
    assert_eq!(convert(&text).run(&setup).unwrap_err(), lost);
    setup.auto = true;
    setup.tuning.wake_at_once = true;
    setup.tuning.cpu_chunk_bytes = 1;
    assert!(
        convert(&text).run(&setup).unwrap().0 == format!("{text}! {lost}; the CPU did the rest\n")
    );
    for device in emulator::devices() {
        let (found, report) = convert(&text)
            .run(&Setup { gpu_memory: Some(2 << 20), ..Setup::on(Some(device)) })
            .unwrap();
        assert!(
            found == text && report.cpu_bytes == 0 && report.gpu_memory <= 2 << 20,
            "{report:?}"
        );
    }
}
