//! `warpmill top`.

use anyhow::Result;
use clap::Args;
use warpmill::{Convert, Top};

use super::convert::{Common, run_query};
use crate::cli::flags::item;

const EXAMPLES: &str = "\
Examples:
  warpmill top delay 10 flights.csv
  warpmill top 'quantity * price' 3 --by town -s 'town, item, quantity * price as total' sales.csv
  warpmill top pickup 5 --smallest trips.parquet";

/// The K rows with the largest values, best first
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The column or expression. Any more, after commas, settle ties
    column: String,
    /// How many rows
    #[arg(allow_negative_numbers = true)]
    k: String,
    /// Take the smallest values
    #[arg(long)]
    smallest: bool,
    /// Take the largest values, which is the default
    #[arg(long, conflicts_with = "smallest")]
    largest: bool,
    /// Take K rows of each group of these columns or expressions
    #[arg(long, value_name = "KEYS")]
    by: Option<String>,
    #[command(flatten)]
    common: Common,
}

pub fn run(Arguments { column, k, smallest, by, common, .. }: Arguments) -> Result<()> {
    let rows = item(&k, "K", "a whole number from 1")?;
    let top = if smallest { Top::smallest(column, rows) } else { Top::largest(column, rows) };
    run_query(Convert::new().top(by.into_iter().fold(top, Top::by)), common)
}
