//! `warpmill stats`.

use anyhow::Result;
use clap::Args;
use warpmill::Stats;

use crate::cli::flags::TableFlags;

const EXAMPLES: &str = "\
Examples:
  warpmill stats unknown.csv.gz
  warpmill stats -s 'delay, distance / air_time as speed' --where \"origin = 'JFK'\" flights.parquet";

/// A profile of every column: its type, counts, quartiles and commonest values
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    table: TableFlags<RowFlags>,
}

#[derive(Args)]
#[command(next_help_heading = "Rows and columns")]
struct RowFlags {
    /// Count only the rows for which this is true, as in "distance > 500 and dest <> 'ORD'"
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    filter: Option<String>,
    /// Profile only the first N columns, which are the rows of the result
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Profile these columns or expressions. * is all columns
    #[arg(short, long, value_name = "COLUMNS", allow_hyphen_values = true)]
    select: Option<String>,
    /// Do not profile these columns
    #[arg(short = 'x', long, value_name = "COLUMNS")]
    exclude: Option<String>,
}

pub fn run(Arguments { table }: Arguments) -> Result<()> {
    let TableFlags { files, input, rows, output, resources } = table;
    let query = rows.filter.into_iter().fold(Stats::new(), Stats::filter);
    let query = rows.limit.into_iter().fold(query, Stats::limit);
    let query = rows.select.into_iter().fold(query, Stats::select);
    let query = rows.exclude.into_iter().fold(query, Stats::exclude);
    let input = input.open(&files)?;
    crate::cli::job::run_table(&output, &resources, |style, resources| {
        query.for_output(style).run(input, resources)
    })
}
