//! A small job for each engine. Between them they load every module of kernels.

use std::fmt::Write;
use std::io::Cursor;

use anyhow::Result;
use warpmill::forest::{Predict, Training};
use warpmill::select::{Nans, Order, Selector, Values};
use warpmill::{
    Convert, Explode, Format, GroupBy, Input, Machine, Method, Output, Resources, Scan, Top, bzip2,
};

const ROWS: u64 = 100_000;

/// Gives the bytes of its answer for a [`table`].
pub type Trial = fn(&[u8], &Resources) -> Result<Vec<u8>>;

pub const TRIALS: [(&str, Trial); 10] = [
    ("group-by", group_by),
    ("quantiles", quantiles),
    ("typed group-by", typed_group_by),
    ("convert", convert),
    ("explode", explode),
    ("top", top),
    ("scan", scan),
    ("selection", selection),
    ("forest", forest),
    ("bzip2", compress_and_group),
];

/// Numbers that look random, and are the same on every machine.
fn scatter(row: u64) -> u64 {
    (row + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 24
}

/// CSV with keys, decimals, quotes and lists.
pub fn table() -> Vec<u8> {
    let mut text = String::from("town,count,price,stops\n");
    for number in (0..ROWS).map(scatter) {
        let town = number % 1013;
        let count = number % 7;
        let price = (number % 100_003) as f64 / 100.0;
        let _ = writeln!(text, "Köln {town},{count},{price:.2},\"[{count},{town}]\"");
    }
    text.into()
}

fn input(table: &[u8]) -> Input {
    Input::new().reader("the table", Cursor::new(table.to_vec()))
}

/// Groups by a plain key and by a computed one, which have kernels of their own.
fn groups(table: &[u8], aggregates: &str, resources: &Resources) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for key in ["town", "count + 1"] {
        let answer = GroupBy::new(key, aggregates).run(input(table), resources)?;
        answer.write(&mut out, &Output::new(Format::Csv))?;
    }
    Ok(out)
}

fn rows(table: &[u8], query: &Convert, format: Format, resources: &Resources) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    query.write(input(table), &mut out, &Output::new(format), resources)?;
    Ok(out)
}

fn group_by(table: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    groups(table, "count(*), sum(price), min(price), std(price), corr(count, price)", resources)
}

fn quantiles(table: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    groups(table, "median(price), quantile(price, 0.9)", resources)
}

fn typed_group_by(table: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    group_by(&rows(table, &Convert::new(), Format::Arrow, resources)?, resources)
}

fn convert(table: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    let query = Convert::new().filter("price > 500").select("town, count * price as total");
    rows(table, &query, Format::JsonLines, resources)
}

fn explode(table: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    rows(table, &Convert::new().explode(Explode::new("stops")), Format::Csv, resources)
}

fn top(table: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    rows(table, &Convert::new().top(Top::largest("price", 3).by("count")), Format::Csv, resources)
}

fn scan(table: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    let rules = r#"
        start = "outside"
        states.outside.on."," = { emit = "comma" }
        states.outside.on."[" = "inside"
        states.inside.on."]" = "outside"
    "#;
    let machine = Machine::from_toml("commas", rules)?;
    let mut out = Vec::new();
    Scan::emissions(&machine).write(
        input(table),
        &mut out,
        &Output::new(Format::Csv),
        resources,
    )?;
    Ok(out)
}

fn selection(_: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    let numbers = Vec::from_iter((0..20 * ROWS).map(|row| scatter(row) as f32));
    let values = Values::new(&numbers);
    let mut selector = Selector::new(resources)?;
    let best = selector.top(values, 100, Order::Largest)?;
    let medians = selector.quantiles(values.rows(1000)?, &[0.5], Method::Linear, Nans::Skip)?;
    Ok(format!("{best:?} {medians:?}").into())
}

fn forest(table: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    let training = Training::new("price").select("town, count").trees(4);
    let model = training.run(input(table), resources)?.into_model();
    let mut out = Vec::new();
    model.write(&mut out, resources)?;
    Predict::new(&model).write(input(table), &mut out, &Output::new(Format::Csv), resources)?;
    Ok(out)
}

fn compress_and_group(table: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    let compressed = bzip2::compress(table, 1, resources)?;
    let text = bzip2::decompress(&compressed, None, resources)?;
    let grouped = group_by(&compressed, resources)?;
    Ok([compressed, text, grouped].concat())
}
