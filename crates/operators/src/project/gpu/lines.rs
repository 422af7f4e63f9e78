//! Lays a template out for the kernels that write lines.

use expr::layout::{NO_BYTE, NO_SLOT, Span};
use formats::output::{Quoting, Template};
use gpu::primitives::Chain;
use gpu::{Buffer, Device, Result};

use super::upload;
use crate::project::layout::{LineCell, QUICK_PARTS, RowArguments};
use crate::project::projection::Projection;

/// What lines are made of.
pub struct Lines {
    cells: Buffer<LineCell>,
    fixed_text: Buffer<u8>,
    quoting: Quoting,
    chain: Chain,
    tiles: usize,
    /// While quick lines are worth trying: how many of a line's cells are its record's.
    pub record_cells: Option<usize>,
}

fn cells_of(plan: &Projection, template: &Template) -> Vec<LineCell> {
    let mut others = 0..;
    let cell = |(at, &before): (usize, &Span)| {
        let mut bytes = [0; 4];
        bytes
            .iter_mut()
            .zip(&template.text[before.start as usize..][..before.length as usize])
            .for_each(|(to, from)| *to = *from);
        let output = template.columns.get(at).copied();
        let slot = output.and_then(|output| plan.programs.plain_slot(plan.outputs[output].program));
        let part = match slot {
            Some(slot) if plan.programs.nulls().is_empty() => {
                plan.programs.columns[slot as usize].checked_sub(plan.first_part)
            }
            _ => None,
        };
        LineCell {
            before,
            before_bytes: u32::from_le_bytes(bytes),
            output: output.unwrap_or(0) as u32,
            slot: slot.unwrap_or(NO_SLOT),
            is_part: part.is_some().into(),
            place: part.or_else(|| others.next()).unwrap_or(0) as u32,
        }
    };
    template.fixed.iter().enumerate().map(cell).collect()
}

/// How many of the cells are a record's, if every item is a line and all other cells are its parts.
fn record_cells(plan: &Projection, cells: &[LineCell]) -> Option<usize> {
    let explosion = plan.programs.explosion.as_ref()?;
    let suits = (1..=QUICK_PARTS as usize).contains(&explosion.parts)
        && !explosion.keep_empty
        && plan.filter.length == 0
        && plan.programs.nulls().is_empty()
        && cells.iter().all(|cell| cell.slot != NO_SLOT);
    suits.then(|| cells.iter().filter(|cell| cell.is_part == 0).count())
}

impl Lines {
    /// Sets up for at most so many tiles.
    pub fn new(
        device: &Device,
        plan: &Projection,
        template: &Template,
        quoting: Quoting,
        tiles: usize,
    ) -> Result<Self> {
        let cells = cells_of(plan, template);
        Ok(Self {
            record_cells: record_cells(plan, &cells[..cells.len() - 1]),
            cells: Buffer::from_slice(device, &cells)?,
            fixed_text: upload(device, template.text.iter().copied())?,
            quoting,
            chain: Chain::new(device, tiles)?,
            tiles,
        })
    }

    /// Fills in the arguments for one launch that writes lines.
    pub fn describe(&mut self, job: &mut RowArguments) -> Result<()> {
        job.line = self.cells.pointer();
        job.fixed_text = self.fixed_text.pointer();
        (job.line_cells, job.chain) = (self.cells.len() as u32 - 1, self.chain.reset(self.tiles)?);
        (job.delimiter, job.alone) = match self.quoting {
            Quoting::Csv { delimiter, alone } => (delimiter.into(), alone.into()),
            _ => (NO_BYTE, 0),
        };
        Ok(())
    }
}
