//! `warpmill agg`.

use anyhow::Result;
use clap::Args;
use warpmill::GroupBy;

use super::groupby::{Common, run_query};

const EXAMPLES: &str = "\
Examples:
  warpmill agg 'count(*), sum(total), max(total) - min(total) as range' sales.csv
  warpmill agg 'mean(delay > 15) as late, corr(distance, delay)' 2023.csv 2024.csv";

/// One row for the whole input
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    common: Common,
}

pub fn run(Arguments { common }: Arguments) -> Result<()> {
    run_query(GroupBy::whole(&common.aggregates), common)
}
