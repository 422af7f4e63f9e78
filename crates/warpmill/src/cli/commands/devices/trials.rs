//! A small job for each engine. Between them they run every module of kernels, but for the one that copies
//! another library's CUDA arrays.

use std::fmt::Write as _;
use std::io::{Cursor, Write};

use anyhow::Result;
use codec::Encoder;
use tempfile::NamedTempFile;
use warpmill::forest::{Explain, Predict, Training};
use warpmill::select::{Nans, Order, Selector, Values};
use warpmill::{
    Convert, Explode, Format, GroupBy, Input, Machine, Method, Output, Resources, Scan, Session,
    Sql, Stats, Top, bzip2,
};

/// Gives the bytes of its answer for a [`table`].
pub type Trial = fn(&[u8], &Resources) -> Result<Vec<u8>>;

pub const TRIALS: [(&str, Trial); 18] = [
    ("group-by", group_by),
    ("quantiles", quantiles),
    ("typed group-by", typed_group_by),
    ("stats", stats),
    ("convert", convert),
    ("filter", sifted_filter),
    ("explode", explode),
    ("top", top),
    ("scan", scan),
    ("JSON", json),
    ("gzip", gzip),
    ("SQL", sql),
    ("session", session),
    ("selection", selection),
    ("forest", forest),
    ("explanations", explanations),
    ("bzip2", compress_and_group),
    // This comes last, since it ends the check where no temporary file can be made.
    ("Parquet", parquet),
];

/// Numbers that look random, and are the same on every machine.
fn scatter(row: u64) -> u64 {
    (row + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 24
}

/// CSV with keys, decimals, quotes and lists.
pub fn table(rows: u64) -> Vec<u8> {
    let mut text = String::from("town,count,price,stops\n");
    for number in (0..rows).map(scatter) {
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

fn stats(table: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    Stats::new().run(input(table), resources)?.write(&mut out, &Output::new(Format::Csv))?;
    Ok(out)
}

/// The GPU tests the price, and leaves the root to the CPU.
fn sifted_filter(table: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    let query = Convert::new().filter("price > 900 and sqrt(count) > 1");
    rows(table, &query, Format::Csv, resources)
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

fn json(table: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    group_by(&rows(table, &Convert::new(), Format::JsonLines, resources)?, resources)
}

fn gzip(_: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    /// The threads decode the first megabyte, so it takes more text than that.
    const ROWS: u64 = 60_000;
    let mut encoder = Encoder::gzip(Vec::new(), 1)?;
    encoder.write_all(&table(ROWS))?;
    let compressed = encoder.finish()?;
    rows(&compressed, &Convert::new().filter("price > 990"), Format::Csv, resources)
}

fn parquet(table: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    let encoded = rows(table, &Convert::new(), Format::Parquet, resources)?;
    // The GPU decodes only a file that has a path.
    let mut file = NamedTempFile::new()?;
    file.write_all(&encoded)?;
    let joined = join(Input::new().path(file.path()), resources)?;
    Ok([encoded, joined].concat())
}

/// A join and a sort of the table `sales`.
const QUERY: &str = "select town, price, share from sales
    join (select town, sum(count * price) / 10 as share from sales group by town) using (town)
    order by price desc, town";

fn join(sales: Input, resources: &Resources) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    Sql::new(QUERY).table("sales", sales).write(&mut out, &Output::new(Format::Csv), resources)?;
    Ok(out)
}

fn sql(table: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    join(input(table), resources)
}

fn session(table: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    let session = Session::new(resources)?;
    session.execute(Sql::new("create table sales as from file").table("file", input(table)))?;
    let mut out = Vec::new();
    session.write(Sql::new(QUERY), &mut out, &Output::new(Format::Csv))?;
    Ok(out)
}

fn selection(_: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    /// So many are too many for one block.
    const VALUES: u64 = 300_000;
    /// And so are so many winners.
    const MANY: usize = 5000;
    let numbers = Vec::from_iter((0..VALUES).map(|row| scatter(row) as f32));
    let values = Values::new(&numbers);
    let mut selector = Selector::new(resources)?;
    let best = selector.top(values, 100, Order::Largest)?;
    let start = Values::new(&numbers[..2 * MANY]);
    let half = selector.top(start, MANY, Order::Largest)?;
    let medians = selector.quantiles(start.rows(20)?, &[0.5], Method::Linear, Nans::Skip)?;
    Ok(format!("{best:?} {half:?} {medians:?}").into())
}

fn forest(table: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    let training = Training::new("price").select("town, count").trees(4);
    let model = training.run(input(table), resources)?.into_model();
    let mut out = Vec::new();
    model.write(&mut out, resources)?;
    Predict::new(&model).write(input(table), &mut out, &Output::new(Format::Csv), resources)?;
    Ok(out)
}

fn explanations(table: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    let training = Training::new("price").select("town, count").trees(2).max_depth(4);
    let model = training.run(input(table), resources)?.into_model();
    let mut out = Vec::new();
    let explain = Explain::new(&model).limit(1000);
    explain.write(input(table), &mut out, &Output::new(Format::Csv), resources)?;
    Ok(out)
}

fn compress_and_group(table: &[u8], resources: &Resources) -> Result<Vec<u8>> {
    let compressed = bzip2::compress(table, 1, resources)?;
    let text = bzip2::decompress(&compressed, None, resources)?;
    let grouped = group_by(&compressed, resources)?;
    Ok([compressed, text, grouped].concat())
}
