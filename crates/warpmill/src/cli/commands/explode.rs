//! `warpmill explode`.

use anyhow::Result;
use clap::Args;
use warpmill::{Convert, Explode};

use super::convert::{Common, run_query};

const EXAMPLES: &str = "\
Examples:
  warpmill explode POLYLINE --into lon,lat --template '{TRIP_ID}[{lat}, {lon}]' porto.csv
  warpmill explode genres --sep '|' --index rank --where 'rank <= 2' films.csv";

/// One row for each item of a list cell
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The column of lists, such as [1, [2, 3], "a,b"], or an expression that gives them
    column: String,
    /// Split plain text at this, in place of lists in brackets
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    sep: Option<String>,
    /// Spread each item's own items over these new columns, which take the list's place
    #[arg(long, value_name = "NAMES")]
    into: Option<String>,
    /// Add a column that numbers each list's items from 1
    #[arg(long, value_name = "NAME")]
    index: Option<String>,
    /// Give one row for an empty list, in place of none
    #[arg(long)]
    keep_empty: bool,
    #[command(flatten)]
    pub common: Common,
}

pub fn run(Arguments { column, sep, into, index, keep_empty, common }: Arguments) -> Result<()> {
    let sep = sep.map(|sep| sep.replace("\\t", "\t").replace("\\n", "\n"));
    let list =
        sep.into_iter().fold(Explode::new(column).keep_empty(keep_empty), Explode::separator);
    let list = into.into_iter().fold(list, Explode::into_columns);
    run_query(Convert::new().explode(index.into_iter().fold(list, Explode::index)), common)
}
