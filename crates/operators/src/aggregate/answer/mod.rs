//! A finished group-by. Once `all` groups have shown what their `keys` hold and passed the `checks`, those that
//! `having` keeps are put in `order`, as `grouped` rows. If they do not fit the memory, those come in `ranges`.

mod all;
mod checks;
mod columns;
mod digits;
mod grouped;
pub mod having;
mod keys;
mod lookalikes;
mod moments;
mod order;
mod packing;
mod ranges;
mod values;

use std::sync::Arc;

use column::Result;
use exec::{Memory, Report};
use formats::input::Source;
use rayon::ThreadPool;

pub use all::{AllGroups, SavedTotals};
pub use columns::Columns;
pub use lookalikes::MOST_GROUPS as MOST_TYPED_GROUPS;
pub use moments::{correlation_of, deviation_of};
pub use values::Totals;

use crate::Answer;
use grouped::Grouped;
use ranges::Ranges;

impl Columns {
    /// Chooses and orders the groups.
    pub fn into_answer(
        self,
        all: AllGroups,
        source: &Source,
        memory: &Memory,
        pool: Arc<ThreadPool>,
        mut report: Report,
    ) -> Result<Answer> {
        let columns = Arc::new(self);
        let Self { outline, keys, .. } = &*columns;
        pool.install(|| checks::check_inputs(&all, outline))?;
        report.notices.extend(pool.install(|| checks::notices(&all, outline, keys))?);
        if all.saved.is_empty() {
            let rows = pool.install(|| order::arrange(&all.held, &columns));
            return Ok(Answer::new(Grouped { totals: all.held, columns, rows }, pool, report));
        }
        let interrupt = &source.options().interrupt;
        let ranges = pool.install(|| Ranges::new(all, columns, pool.clone(), memory, interrupt))?;
        Ok(Answer::new(ranges, pool, report))
    }
}
