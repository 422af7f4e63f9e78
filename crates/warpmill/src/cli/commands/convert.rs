//! `warpmill convert`, and what `warpmill explode` and `warpmill top` share with it.

use anyhow::Result;
use clap::Args;
use warpmill::Convert;

use crate::cli::flags::TableFlags;
use crate::cli::job::{Out, run_into};

const EXAMPLES: &str = "\
Examples:
  warpmill convert flights.csv.gz -o flights.parquet
  warpmill convert flights.parquet --where \"dest = 'ORD' and year(day) = 2024\" --to jsonl
  warpmill convert -s 'town, quantity * price as total' --limit 10 sales.csv
  warpmill convert -s town,day --distinct --sort 'day desc' sales.csv";

/// Select, filter, sort and change format
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    pub common: Common,
    /// Keep only the first of the output rows that are equal
    #[arg(long, help_heading = "Rows and columns")]
    distinct: bool,
    /// Sort by these columns or expressions, as in 'total desc, town'
    #[arg(
        long,
        value_name = "KEYS",
        allow_hyphen_values = true,
        help_heading = "Rows and columns"
    )]
    sort: Option<String>,
    /// Leave out the first N rows, before --limit counts
    #[arg(long, value_name = "N", help_heading = "Rows and columns")]
    offset: Option<usize>,
}

pub type Common = TableFlags<RowFlags>;

#[derive(Args)]
#[command(next_help_heading = "Rows and columns")]
pub struct RowFlags {
    /// Keep only the rows for which this is true, as in "distance > 500 and dest <> 'ORD'"
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    filter: Option<String>,
    /// Keep only the first N rows
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Write these columns or expressions. * is all columns
    #[arg(short, long, value_name = "COLUMNS", allow_hyphen_values = true)]
    select: Option<String>,
    /// Leave these columns out
    #[arg(short = 'x', long, value_name = "COLUMNS")]
    exclude: Option<String>,
}

pub fn run(Arguments { common, distinct, sort, offset }: Arguments) -> Result<()> {
    let mut query = Convert::new().distinct(distinct).offset(offset.unwrap_or(0));
    if let Some(keys) = sort {
        query = query.sort(keys);
    }
    run_query(query, common)
}

pub fn run_query(
    query: Convert,
    Common { files, input, rows, output, resources }: Common,
) -> Result<()> {
    let query = rows.filter.into_iter().fold(query, Convert::filter);
    let query = rows.limit.into_iter().fold(query, Convert::limit);
    let query = rows.select.into_iter().fold(query, Convert::select);
    let query = rows.exclude.into_iter().fold(query, Convert::exclude);
    let input = input.open(&files)?;
    run_into(&output, &resources, true, |out, style, resources, _progress| match out {
        Out::New(file) => query.fill(input, file, style, resources),
        Out::Stream(out) => query.write(input, out, style, resources),
    })
}
