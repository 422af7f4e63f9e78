//! `warpmill quantile`, and all of `warpmill kth` but its ranks.

use anyhow::Result;
use clap::Args;
use warpmill::{Method, Ranks};

use crate::cli::flags::TableFlags;

const EXAMPLES: &str = "\
Examples:
  warpmill quantile latency 0.5,0.9,0.99 requests.csv
  warpmill quantile 'fare / distance' 0.5 --where 'distance > 0' --method nearest trips.parquet
  warpmill quantile c1 0.25,0.75 samples.npy";

const METHODS: &str = "The definition, by NumPy's name: linear, lower, higher, nearest, midpoint, \
inverted_cdf, averaged_inverted_cdf, closest_observation, interpolated_inverted_cdf, hazen, weibull, \
median_unbiased or normal_unbiased";

/// Exact quantiles of a column
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The column or expression, of numbers or times
    column: String,
    /// The quantiles, from 0 to 1, with commas between them
    #[arg(value_name = "P,…", allow_hyphen_values = true)]
    fractions: String,
    #[arg(long, value_name = "NAME", default_value = "linear", help = METHODS)]
    method: Method,
    #[command(flatten)]
    common: Common,
}

pub type Common = TableFlags<RowFlags>;

#[derive(Args)]
#[command(next_help_heading = "Rows and columns")]
pub struct RowFlags {
    /// Count only the rows for which this is true, as in "distance > 500 and dest <> 'ORD'"
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    filter: Option<String>,
    /// Keep only the first N rows of the result
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Write these columns of the result
    #[arg(short, long, value_name = "COLUMNS")]
    select: Option<String>,
    /// Leave these columns out of the result
    #[arg(short = 'x', long, value_name = "COLUMNS")]
    exclude: Option<String>,
}

pub fn run(Arguments { column, fractions, method, common }: Arguments) -> Result<()> {
    let fractions = Vec::from_iter(fractions.split(','));
    run_query(Ranks::decimal_quantiles(column, &fractions, method), common)
}

pub fn run_query(
    query: Ranks,
    Common { files, input, rows, output, resources }: Common,
) -> Result<()> {
    let query = rows.filter.into_iter().fold(query, Ranks::filter);
    let query = rows.limit.into_iter().fold(query, Ranks::limit);
    let query = rows.select.into_iter().fold(query, Ranks::select);
    let query = rows.exclude.into_iter().fold(query, Ranks::exclude);
    let input = input.open(&files)?;
    crate::cli::job::run_table(&output, &resources, |style, resources| {
        query.for_output(style).run(input, resources)
    })
}
