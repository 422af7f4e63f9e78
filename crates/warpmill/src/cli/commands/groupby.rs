//! `warpmill groupby`, and all of `warpmill agg` but its first argument.

use std::path::Path;

use anyhow::{Result, bail};
use clap::Args;
use warpmill::GroupBy;

use crate::cli::Usage;
use crate::cli::flags::TableFlags;

const EXAMPLES: &str = "\
Examples:
  warpmill groupby town 'count(*) as n, sum(total)' sales.csv
  warpmill groupby origin,carrier 'median(delay) as late' --where 'distance > 500' \\
      --having 'count(*) > 100' --sort 'late desc' --limit 10 flights.csv
  warpmill groupby \"date_trunc('day', pickup) as day\" 'count(*) as trips' trips.parquet
  warpmill groupby -n -d ';' c1 'min(c2), mean(c2), max(c2)' --to 1brc measurements.txt";

/// One row for each group, in the order of the keys
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The columns or expressions to group by, with commas between them
    keys: String,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub struct Common {
    /// count, count(distinct x), sum, min, max, mean, var, std, median, quantile(x, p) and corr,
    /// and arithmetic on them, with commas between
    pub aggregates: String,
    #[command(flatten)]
    table: TableFlags<RowFlags>,
}

#[derive(Args)]
#[command(next_help_heading = "Rows and columns")]
struct RowFlags {
    /// Count only the rows for which this is true, as in "distance > 500 and dest <> 'ORD'"
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    filter: Option<String>,
    /// Keep only the groups for which this is true
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    having: Option<String>,
    /// Order the groups, as in 'n desc, town'
    #[arg(long, value_name = "ORDER", allow_hyphen_values = true)]
    sort: Option<String>,
    /// Keep only the first N groups
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Write these columns of the result, or expressions on them
    #[arg(short, long, value_name = "COLUMNS")]
    select: Option<String>,
    /// Leave these columns out of the result
    #[arg(short = 'x', long, value_name = "COLUMNS")]
    exclude: Option<String>,
}

impl RowFlags {
    fn apply(self, query: GroupBy) -> GroupBy {
        let query = self.filter.into_iter().fold(query, GroupBy::filter);
        let query = self.having.into_iter().fold(query, GroupBy::having);
        let query = self.sort.into_iter().fold(query, GroupBy::sort);
        let query = self.limit.into_iter().fold(query, GroupBy::limit);
        let query = self.select.into_iter().fold(query, GroupBy::select);
        self.exclude.into_iter().fold(query, GroupBy::exclude)
    }
}

pub fn run(Arguments { keys, common }: Arguments) -> Result<()> {
    run_query(GroupBy::new(keys, &common.aggregates), common)
}

pub fn run_query(query: GroupBy, common: Common) -> Result<()> {
    let TableFlags { files, input, rows, output, resources } = common.table;
    if files.is_empty()
        && !common.aggregates.contains('(')
        && Path::new(&common.aggregates).is_file()
    {
        let cause = "is a file, but it stands where AGGREGATES belong, such as 'count(*)'";
        bail!(Usage(format!("{} {cause}", common.aggregates)));
    }
    let query = rows.apply(query);
    let input = input.open(&files)?;
    crate::cli::job::run_table(&output, &resources, |style, resources| {
        query.for_output(style).run(input, resources)
    })
}
