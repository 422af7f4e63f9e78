//! The values that medians and quantiles need. During the scan each goes to a `log`, tagged with
//! its entry. Afterwards the groups' counts give each group a segment of one array, the values are
//! moved there, and the wanted ranks are selected from all segments at once. That happens on the
//! GPU, unless it has few of the values.

use std::time::Instant;

use exec::Report;
use rayon::prelude::*;
use select::{Selector, Values};

use crate::aggregate::answer::Totals;
use crate::aggregate::gpu::DeviceLogs;
use crate::aggregate::log::Sealed;
use crate::aggregate::segments::{Column, Segments};

/// For each held measure, group and rank, the words of the two values that the rank needs.
pub fn pick(
    totals: &Totals,
    segments: &Segments,
    mut sealed: Vec<Sealed>,
    mut on_gpu: Option<DeviceLogs>,
    report: &mut Report,
) -> gpu::Result<Vec<Vec<i64>>> {
    let mut picked = Vec::new();
    for (held, wanted) in totals.plan.held.iter().enumerate() {
        let began = Instant::now();
        let count = |index| totals.count(totals.numbering.group(index), wanted.measure) as usize;
        let mut bounds: Vec<_> = (0..totals.numbering.count()).into_par_iter().map(count).collect();
        bounds.push(0);
        bounds.iter_mut().fold(0, |start, bound| start + std::mem::replace(bound, start));
        let fractional = totals.is_fractional(wanted.measure);
        let column = Column { held, bounds, fractional, ranks: &wanted.ranks, segments };

        let pages = sealed.iter().flat_map(|sealed| &sealed.logs[held].0);
        let on_host: usize = pages.map(|page| page.tags.len()).sum();
        // Values reach the GPU several times faster than they come back and are selected from here.
        let worth = |_: &&DeviceLogs| 10 * on_host <= 9 * column.count();
        match on_gpu.as_ref().filter(worth).map(|logs| logs.pick(&column, &sealed)) {
            None | Some(Err(gpu::Error::OutOfMemory(_))) => {}
            Some(words) => {
                picked.push(words?);
                report.phases.push(("select on the GPU", began.elapsed()));
                continue;
            }
        }
        if let Some(mut logs) = on_gpu.take() {
            logs.spill(usize::MAX, |own| sealed.push(own))?;
        }
        let placed = column.place(&mut sealed);
        picked.push(column.select(&mut Selector::on_cpu(), Values::on_host(&placed))?);
        report.phases.push(("select on the CPU", began.elapsed()));
    }
    report.gpu_memory = report.gpu_memory.max(on_gpu.map_or(0, |logs| logs.device.peak()));
    Ok(picked)
}
