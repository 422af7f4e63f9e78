//! `warpmill schema`.

use anyhow::Result;
use clap::Args;
use warpmill::Schema;

use crate::cli::flags::TableFlags;
use crate::cli::job;

const EXAMPLES: &str = "\
Examples:
  warpmill schema flights.parquet
  warpmill schema --null NA 'sales/2024-*.csv'";

/// The name and the type of every column, as convert finds them
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    table: TableFlags<NoRowFlags>,
}

// A column's type does not depend on which rows are chosen.
#[derive(Args)]
struct NoRowFlags {}

pub fn run(Arguments { table }: Arguments) -> Result<()> {
    let input = table.input.open(&table.files)?;
    job::run(&table.output, &table.resources, false, |out, style, resources, progress| {
        let schema = Schema::of(input, resources)?;
        drop(progress);
        schema.write(out, style)?;
        Ok(schema.summary())
    })
}
