//! `warpmill kth`.

use anyhow::Result;
use clap::Args;
use warpmill::Ranks;

use super::quantile::{Common, run_query};
use crate::cli::flags::list;

const EXAMPLES: &str = "\
Examples:
  warpmill kth salary 1,10,100 --largest people.csv
  warpmill kth c1 1000000 samples.npy";

/// The k-th smallest or largest values of a column
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The column or expression, of numbers or times
    column: String,
    /// The ranks, from 1, with commas between them
    #[arg(value_name = "K,…", allow_hyphen_values = true)]
    ks: String,
    /// Count from the largest value
    #[arg(long)]
    largest: bool,
    /// Count from the smallest value, which is the default
    #[arg(long, conflicts_with = "largest")]
    smallest: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(Arguments { column, ks, largest, common, .. }: Arguments) -> Result<()> {
    let ks = list(&ks, "K", "a whole number from 1 to the number of values")?;
    run_query(
        if largest { Ranks::largest(column, &ks) } else { Ranks::smallest(column, &ks) },
        common,
    )
}
