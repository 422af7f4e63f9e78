//! Finds the outline of a table of JSON, from its first rows or by a pass over all.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use column::{Error, Result};
use fsm::Vectors;

use super::JsonOutline;
use crate::input::text_head::TextHead;
use crate::input::{Options, Origin, Scope, Source};

/// Lets a job take the keys of the first rows of JSON for those of all, which spares it a pass. The job then
/// fails on whatever goes against them, and must be done again without this.
#[derive(Debug, Clone, Default)]
pub struct Presumption(Arc<AtomicBool>);

impl Presumption {
    /// Whether a job has made use of it.
    pub fn was_made(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Whether a job with it that had this error might do without the error.
    pub fn may_explain(&self, error: &Error) -> bool {
        self.was_made() && matches!(error, Error::Data(_) | Error::Usage(_))
    }
}

/// The outline of a table that starts with this head. `inputs` has a second way to each input that has one.
pub(in crate::input) fn outline_of(
    head: &TextHead,
    inputs: &[Option<Origin>],
    options: &Options,
    vectors: Vectors,
    threads: usize,
) -> Result<Arc<JsonOutline>> {
    if let Some(known) = &options.json_outline {
        return Ok(known.clone());
    }
    let date_pattern = options.date_pattern()?;
    let mut first = JsonOutline::default();
    first.add(&head.sample, 0, date_pattern.as_deref());
    if inputs.len() == 1 && head.is_all_sampled() {
        return JsonOutline::of_all([first], head.name()).map(Arc::new);
    }
    // A job that skips bad rows would take a surprise for one, and only ISO's times are told at a glance.
    let can_be_checked = !options.skip_bad && date_pattern.is_none();
    if let Some(presumption) = &options.presumption
        && can_be_checked
        && inputs.iter().all(Option::is_some)
    {
        presumption.0.store(true, Relaxed);
        return Ok(first.into());
    }

    let mut own_options = options.clone();
    own_options.json_outline = Some(first.clone().into());
    own_options.sharing.rows = options.sharing.surveyed.clone();
    own_options.kept_text = options.kept_text.recording();
    let origins = Vec::from_iter(inputs.iter().flatten().filter_map(Origin::again));
    let mut source = Source::open(origins, own_options, vectors, threads)?;
    source.start(&[])?;
    let look = |_| {
        let mut outline = first.clone();
        let mut slot = vec![0; (256 << 10) + exec::SLOT_EXTRA];
        let mut spare = Vec::new();
        // The job itself will meet what cannot be read.
        while let Some(taken) = source.take(&mut slot, &mut spare) {
            options.kept_text.save();
            if let Some(chunk) = taken.chunk.filter(|chunk| chunk.place.part.shape.keys.is_some()) {
                let lines = chunk.rows.text().expect("JSON is text").bytes();
                outline.add(
                    lines,
                    stretch_of(&options.sharing.surveyed) + taken.number,
                    date_pattern.as_deref(),
                );
            }
        }
        Ok(outline)
    };
    let looks = exec::map_in_order(threads, threads, look)?;
    options.interrupt.check()?;
    JsonOutline::of_all(looks, head.name()).map(Arc::new)
}

/// The number of a scope's first stretch. Those of all machines' portions order as the input does, since no
/// portion has more stretches than bytes.
fn stretch_of(scope: &Scope) -> u64 {
    const OFFSET_BITS: u32 = 44;
    let Scope::Only(portion) = scope else { return 1 };
    let offset = portion.bytes.as_ref().map_or(0, |(bytes, _)| bytes.start);
    1 + ((portion.input as u64) << OFFSET_BITS) + offset
}
