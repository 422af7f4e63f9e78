//! Random tables against a plain reference: the csv crate, `str::parse`, and big fractions.

use std::collections::BTreeMap;

use crate::common::{Setup, ask, plain_records};
use fastrand::Rng;
use num_bigint::BigInt;
use num_rational::BigRational as Fraction;
use num_traits::{Signed, ToPrimitive, Zero};

fn records(text: &[u8]) -> Vec<Vec<String>> {
    let mut reader = csv::Reader::from_reader(text);
    reader.records().map(|record| record.unwrap().iter().map(String::from).collect()).collect()
}

/// A cell's exact value, as the manual defines it.
fn value(cell: &str) -> Option<Fraction> {
    let double = cell.parse::<f64>().ok()?;
    let (body, power) = cell.split_once('e').unwrap_or((cell, "0"));
    let places = body.split_once('.').map_or(0, |(_, places)| places.len() as i32);
    let ten = Fraction::from(BigInt::from(10));
    let digits = Fraction::from(body.replace('.', "").parse::<BigInt>().unwrap());
    let exact = digits * ten.pow(power.parse::<i32>().unwrap() - places);
    let is_plain = !cell.contains('e') && cell.bytes().filter(u8::is_ascii_digit).count() <= 18;
    let fits = |places: i32| {
        let digits = &exact * ten.pow(places);
        digits.is_integer() && digits.abs() < ten.pow(18)
    };
    let figures =
        body.trim_end_matches(['0', '.']).trim_start_matches(['-', '0', '.']).replace('.', "");
    let is_wide = !cell.contains('e') && (19..=38).contains(&figures.len());
    if is_plain || is_wide || cell.parse::<i64>().is_ok() || (1..=18).any(fits) {
        return Some(exact);
    }
    Fraction::from_float(double)
}

fn digits(random: &mut Rng, count: std::ops::Range<usize>) -> String {
    (0..random.usize(count)).map(|_| random.digit(10)).collect()
}

/// A number of one of the first `kinds` kinds.
fn random_number(random: &mut Rng, kinds: u8) -> String {
    let sign = if random.bool() { "-" } else { "" };
    match random.u8(..kinds) {
        0 => format!("{sign}{}.{}", digits(random, 1..4), digits(random, 1..2)),
        1 => format!("{sign}{}", digits(random, 1..10)),
        2 => ["", "NA", "0", "-0.0"][random.usize(..4)].into(),
        3 => format!("{sign}{}.{}", digits(random, 0..10), digits(random, 1..10)),
        4 => random.i64(..).to_string(),
        5 => format!("{sign}{}.{}", digits(random, 1..14), digits(random, 0..20)),
        _ => format!("{sign}{}e{}", digits(random, 1..19), random.i32(-60..40)),
    }
}

fn random_key(random: &mut Rng) -> String {
    let pieces = ["a", "b", ",", "\"", "\n", "\r", "é", "seven77", "a piece of 19 bytes"];
    (0..random.usize(..4)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

fn write_cell(random: &mut Rng, cell: &str, quote_one_in: u8) -> String {
    let must = cell.contains([',', '\n', '\r']) || cell.starts_with('"');
    if must || random.u8(..quote_one_in) == 0 {
        format!("\"{}\"", cell.replace('"', "\"\""))
    } else {
        cell.into()
    }
}

/// `n * sum(x * y) - sum(x) * sum(y)`.
fn spread(x: &[Fraction], y: &[Fraction]) -> Fraction {
    let products: Fraction = x.iter().zip(y).map(|(x, y)| x * y).sum();
    products * BigInt::from(x.len()) - x.iter().sum::<Fraction>() * y.iter().sum::<Fraction>()
}

fn root(square: &Fraction) -> Fraction {
    let scale = BigInt::from(2).pow(600);
    Fraction::new((square.abs() * &scale * &scale).to_integer().sqrt(), scale) * square.signum()
}

fn reference(rows: &[(Option<Fraction>, Option<Fraction>)]) -> Vec<Option<f64>> {
    let x = Vec::from_iter(rows.iter().filter_map(|row| row.0.clone()));
    let (a, b): (Vec<_>, Vec<_>) =
        rows.iter().filter_map(|row| row.0.clone().zip(row.1.clone())).unzip();
    let count = BigInt::from(x.len());
    let sum = (!x.is_empty()).then(|| x.iter().sum::<Fraction>());
    let variance = (x.len() > 1).then(|| spread(&x, &x) / (&count * (&count - 1)));
    let both = spread(&a, &b);
    let each = spread(&a, &a) * spread(&b, &b);
    [
        Some(BigInt::from(rows.len()).into()),
        Some(count.clone().into()),
        sum.clone(),
        x.iter().min().cloned(),
        x.iter().max().cloned(),
        sum.map(|sum| sum / &count),
        variance.clone(),
        variance.as_ref().map(root),
        (!each.is_zero()).then(|| root(&(&both * both.abs() / each))),
    ]
    .map(|value| value.map(|value| value.to_f64().unwrap()))
    .into()
}

#[test]
fn random_tables_agree_with_the_reference() {
    for seed in 0..21 {
        let random = &mut Rng::with_seed(seed);
        let key_count = 1 + seed as usize % 3;
        let kinds = 1 + seed as u8 % 7;
        let keys =
            Vec::from_iter((0..random.usize(1..30) / key_count + 1).map(|_| random_key(random)));
        let quote_one_in = [1, 4, 255][random.usize(..3)];
        let ends =
            [&["\n"][..], &["\r\n"], &["\r"], &["\n", "\r\n", "\r", "\n\n"]][random.usize(..4)];
        let mut text = String::from("k0,x,k1,k2,y,id\n");
        for id in 0..random.usize(..700) {
            let mut cells = [0; 6].map(|_| keys[random.usize(..keys.len())].clone());
            cells[1] = random_number(random, kinds);
            cells[4] = random_number(random, kinds);
            cells[5] = id.to_string();
            text += &cells.map(|cell| write_cell(random, &cell, quote_one_in)).join(",");
            text += ends[random.usize(..ends.len())];
        }

        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for row in
            records(text.as_bytes()).iter().filter(|row| row[5].parse::<u32>().unwrap() % 5 != 0)
        {
            let key = [0, 2, 3].map(|column| (row[column].is_empty(), row[column].clone()));
            groups
                .entry(key[..key_count].to_vec())
                .or_default()
                .push((value(&row[1]), value(&row[4])));
        }
        let aggregates =
            "count(*), count(x), sum(x), min(x), max(x), mean(x), var(x), std(x), corr(x, y)";
        let case = ask(&text, &["k0", "k1", "k2"][..key_count].join(","), aggregates)
            .filter("id % 5 <> 0");
        let answer = case.everywhere().unwrap();
        let answer = records(answer.split("! the keys").next().unwrap().as_bytes());
        assert_eq!(answer.len(), groups.len(), "seed {seed}");
        for (row, (key, rows)) in answer.iter().zip(groups) {
            assert!(row[..key_count].iter().eq(key.iter().map(|(_, text)| text)), "seed {seed}");
            let values = Vec::from_iter(row[key_count..].iter().map(|cell| cell.parse().ok()));
            assert_eq!(values, reference(&rows), "seed {seed}, key {key:?}");
        }
    }
}

/// A cell that is a double of about `2^exponent`, or now and then another kind of cell.
fn random_double(random: &mut Rng, exponent: i32, exponents: i32) -> String {
    let size = (1.0 + random.f64()) * 2f64.powi(exponent + random.i32(0..exponents));
    match random.u8(..40) {
        0 => random_number(random, 7),
        1 => "1e-999".into(),
        2..12 => format!("{:.25e}", -size),
        _ => format!("{size:.25e}"),
    }
}

#[test]
fn random_doubles_agree_with_the_reference() {
    for seed in 0..12 {
        let random = &mut Rng::with_seed(seed);
        let exponent = [-3, 40, -200, 150][seed as usize % 4];
        // The last spread is wider than a window.
        let exponents = [1, 30, 50][seed as usize % 3];
        let mut text = String::from("k,x,y\n");
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for _ in 0..500 {
            // Small groups often have every value at home.
            let key = if random.bool() { 0 } else { random.u8(..50) };
            let x = random_double(random, exponent, exponents);
            let y = match seed % 2 {
                0 => random_double(random, 0, 8),
                _ => random_number(random, 1),
            };
            let [x, y] = if seed < 9 { [x, y] } else { [y, x] };
            text += &format!("{key},{x},{y}\n");
            groups.entry(key).or_default().push((value(&x), value(&y)));
        }
        let aggregates =
            "count(*), count(x), sum(x), min(x), max(x), mean(x), var(x), std(x), corr(x, y)";
        let answer = records(ask(&text, "k", aggregates).everywhere().unwrap().as_bytes());
        assert_eq!(answer.len(), groups.len(), "seed {seed}");
        for (row, (key, rows)) in answer.iter().zip(groups) {
            let values = Vec::from_iter(row[1..].iter().map(|cell| cell.parse().ok()));
            assert_eq!(values, reference(&rows), "seed {seed}, key {key}");
        }
    }
}

#[test]
fn ratios_and_their_roots_round_to_the_nearest_double() {
    let random = &mut Rng::with_seed(3);
    for round in 0..4000 {
        let bottom = format!("1{}", digits(random, 0..90)).parse::<BigInt>().unwrap();
        // Half of the ratios, or their roots, lie at or beside a tie between two doubles.
        let tie = BigInt::from(random.u64(1 << 53..1 << 54) | 1);
        let top: BigInt = match round % 4 {
            0 => &tie * &bottom + random.i8(-1..=1),
            1 => &tie * &tie * &bottom + random.i8(-1..=1),
            _ => format!("1{}", digits(random, 0..90)).parse().unwrap(),
        };
        let own_top: dashu_int::IBig = top.to_string().parse().unwrap();
        let own_bottom: dashu_int::UBig = bottom.to_string().parse().unwrap();
        let ratio = Fraction::new(top, bottom);
        let found = column::Exact::Ratio(own_top.clone(), own_bottom.clone()).to_f64();
        assert_eq!(Some(found), ratio.to_f64(), "{ratio}");
        let found = column::Exact::Root(own_top, own_bottom).to_f64();
        assert_eq!(Some(found), root(&ratio).to_f64(), "the root of {ratio}");
    }
}

#[test]
fn any_bytes_are_split_as_a_plain_reader_splits_them() {
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let pieces =
            ["a", "bc", "defghijklmnopq", ",", ",", "\n", "\r\n", "\r", "\"\"", "\",\"", "\""];
        let pieces = &pieces[..random.usize(7..=pieces.len())];
        let body: String = (0..1500).map(|_| pieces[random.usize(..pieces.len())]).collect();
        // The last two lines close a quote that is open, and are ragged if none is.
        let text = format!("p,q\n{body}\nx\"\n");
        let mut counts = BTreeMap::<_, u32>::new();
        for row in plain_records(&text).into_iter().skip(1) {
            if row.len() == 2 && !row.concat().is_empty() {
                *counts.entry(row).or_default() += 1;
            }
        }
        let case = ask(&text, "p,q", "count(*)")
            .with(|case| (case.options.skip_bad, case.options.delimiter) = (true, Some(b',')))
            .with(|case| (case.options.skip, case.options.footer) = (Some(0), Some(0)));
        let answer = case.everywhere().unwrap();
        let rows = records(answer.split("! ").next().unwrap().as_bytes());
        let found = BTreeMap::from_iter(
            rows.iter().map(|row| (row[..2].to_vec(), row[2].parse::<u32>().unwrap())),
        );
        assert_eq!(found, counts, "seed {seed}");
    }
}

#[test]
fn cells_become_the_doubles_that_rust_makes_of_them() {
    let random = &mut Rng::with_seed(1);
    let hard = "5e-324 2.4703282292062327e-324 2.4703282292062328e-324 2.2250738585072011e-308 \
                1.7976931348623158e308 1.7976931348623159e308 9007199254740993e0 9007199254740995e0 \
                9007199254740993.0000000000000000001 1e23 8.5e22 0e999999 1e-999999 1.e1 .1E+1 \
                9223372036854775808 -9223372036854775809 000000000000000000000012 41.148638999999996";
    let mut cells = Vec::from_iter(hard.split_whitespace().map(String::from));
    for _ in 0..1500 {
        let double = f64::from_bits(random.u64(..));
        cells.extend([
            format!("{double:e}"),
            format!("{}e{}", digits(random, 1..30), random.i32(-350..310)),
        ]);
        cells.push(random_number(random, 7));
        cells.push(
            (0..random.usize(1..6))
                .map(|_| char::from(random.choice(*b"0159+-.eEnaif").unwrap()))
                .collect(),
        );
    }
    let rows: String =
        cells.iter().enumerate().map(|(row, cell)| format!("{row},{cell}\n")).collect();
    let case = ask(format!("row,x\n{rows}"), "row", "max(x), max(x * 1e0)")
        .with(|case| case.options.skip_bad = true);
    let answer = case.everywhere().unwrap();
    let answer = records(answer.split("! left out").next().unwrap().as_bytes());
    let found =
        BTreeMap::from_iter(answer.iter().map(|row| (row[0].parse::<usize>().unwrap(), &row[1..])));
    for (row, cell) in cells.iter().enumerate() {
        let missing = cell.is_empty() || cell.eq_ignore_ascii_case("na");
        let expected = if missing { Some(f64::NAN) } else { cell.parse::<f64>().ok() };
        assert_eq!(found.contains_key(&row), expected.is_some(), "{cell}");
        for text in found.get(&row).copied().unwrap_or_default() {
            assert_eq!(
                text.parse::<f64>().ok(),
                expected.filter(|double| !double.is_nan()),
                "{cell}"
            );
        }
    }
}

#[test]
fn random_arithmetic_is_the_same_on_every_device() {
    fn expression(random: &mut Rng, depth: u32) -> String {
        if depth == 0 {
            // Bare, a constant would be refused in `x = null` and `x = y or 3`.
            let leaf = ["x", "y", "x", "y", "3", "0.25", "1e3", "-1", "null"][random.usize(..9)];
            return if ["x", "y"].contains(&leaf) {
                leaf.into()
            } else {
                format!("coalesce({leaf})")
            };
        }
        let operators = ["+", "-", "*", "/", "%", "+", "*", "<", "=", ">=", "and", "or"];
        let [left, right] = [0; 2].map(|_| {
            let depth = random.u32(..depth);
            expression(random, depth)
        });
        let prefix = ["", "", "", "- ", "not "][random.usize(..5)];
        format!("({prefix}({left} {} {right}))", operators[random.usize(..operators.len())])
    }
    for seed in 0..12 {
        let random = &mut Rng::with_seed(seed);
        let rows: String = (0..300)
            .map(|row| format!("{row},{},{}\n", random_number(random, 7), random_number(random, 7)))
            .collect();
        let sums = Vec::from_iter((0..6).map(|_| format!("sum({})", expression(random, 3))));
        let answer = ask(format!("row,x,y\n{rows}"), "row", &sums.join(",")).everywhere().unwrap();
        assert_eq!(answer.lines().filter(|line| !line.starts_with('!')).count(), 301);
    }
}

#[test]
fn hard_numbers_are_rare() {
    let random = &mut Rng::with_seed(2);
    // Wide decimals are always the CPU's.
    let cells = (0..5000)
        .map(|_| random_number(random, 7))
        .filter(|cell| cell.len() < 20 || cell.contains('e'));
    let rows: String = cells.map(|cell| format!("\"a\"\"\",{cell}\r\n")).collect();
    for device in emulator::devices() {
        let (_, report) =
            ask(format!("k,x\n{rows}"), "k", "sum(x / 3)").run(&Setup::on(Some(device))).unwrap();
        assert!(report.cpu_bytes == 0 && report.deferred_rows < 5, "{report:?}");
    }
}
