//! The README's chart, drawn from its table of headline figures.

use std::fmt::Write;
use std::fs;

use anyhow::{Context, Result, ensure};

use crate::shell::{root, write_or_check};

const HEADER: &str = "| Job | Warpmill | CPU only | Peer |";
/// The name and the colour of each column's bars. A peer's cell has its own name.
const COLUMNS: [(&str, &str); 3] =
    [("Warpmill", "#0b6bcb"), ("CPU only", "#8fbce8"), ("", "#9aa0a6")];
const WIDTH: f64 = 720.0;
const BARS_LEFT: f64 = 110.0;
const LONGEST_BAR: f64 = 530.0;
const LINE: f64 = 18.0;

/// A cell such as `Polars 8.3 s`.
struct Figure<'a> {
    name: &'a str,
    time: &'a str,
    seconds: f64,
}

impl<'a> Figure<'a> {
    fn parse(cell: &'a str) -> Option<Self> {
        let (rest, unit) = cell.rsplit_once(' ')?;
        let (name, number) = rest.rsplit_once(' ').unwrap_or(("", rest));
        let unit = [("s", 1.0), ("ms", 1e-3)].into_iter().find(|one| one.0 == unit)?.1;
        Some(Self {
            name: name.trim_matches('`'),
            time: cell[name.len()..].trim_start(),
            seconds: number.parse::<f64>().ok()? * unit,
        })
    }

    /// Whether the page has the same number.
    fn stands_in(&self, page: &str) -> bool {
        page.split_whitespace().any(|word| self.time.split(' ').next() == Some(word))
    }
}

/// Writes `docs/speed.svg`, or with `check` fails if it is out of date.
pub fn write(check: bool) -> Result<()> {
    let readme = fs::read_to_string(root().join("README.md"))?;
    let measured = fs::read_to_string(root().join("docs/performance.md"))?;
    let rows = readme.lines().skip_while(|&line| line != HEADER).skip(2);
    let mut shapes = String::new();
    let mut y = 0.0;
    for row in rows.map_while(|line| line.strip_prefix("| ")?.strip_suffix(" |")) {
        let (job, cells) = row.split_once(" | ").context("a row has no figures")?;
        let figures: Option<Vec<_>> = cells.split(" | ").map(Figure::parse).collect();
        let figures = figures.with_context(|| format!("{job}: a cell is not a time"))?;
        let slowest = figures.iter().map(|figure| figure.seconds).fold(0.0, f64::max);
        y += 1.5 * LINE;
        writeln!(shapes, r#"<text x="12" y="{y}" font-weight="bold">{job}</text>"#)?;
        for (figure, (column, colour)) in figures.iter().zip(COLUMNS) {
            let Figure { name, time, seconds } = figure;
            ensure!(figure.stands_in(&measured), "{job}: docs/performance.md lacks {time}");
            y += LINE;
            let length = LONGEST_BAR * seconds / slowest;
            let top = y - 11.0;
            let end = BARS_LEFT + length + 6.0;
            writeln!(
                shapes,
                r#"<text x="12" y="{y}">{column}{name}</text><rect x="{BARS_LEFT}" y="{top}" width="{length:.1}" height="13" fill="{colour}"/><text x="{end:.1}" y="{y}">{time}</text>"#
            )?;
        }
    }
    ensure!(!shapes.is_empty(), "the README has no table under {HEADER}");
    let height = y + LINE;
    let chart = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%" height="100%" fill="#fff"/>
{shapes}</svg>
"##
    );
    write_or_check("docs/speed.svg", &chart, check.then_some("chart"))
}
