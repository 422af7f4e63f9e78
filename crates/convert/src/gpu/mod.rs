//! The host side of `kernels/rows.cu`: it takes one chunk through the kernels, and fetches its
//! lines or its columns.

mod resident;

use bytemuck::Zeroable;
use gpu::primitives::{Chain, Scan};
use gpu::{Buffer, Device, Feed, Kernel, Module, Pinned, Result};
use table::Kind;
use table::cpu::LeftOut;
use table::gpu::Reader;
use table::input::Shape;
use table::layout::{NO_BYTE, NO_SLOT};
use table::output::{Piece, Quoting, Template};

pub use resident::time_resident;

use crate::layout::*;
use crate::plan::Plan;

static MODULE: Module = gpu::module!("rows");
const THREADS: usize = ROW_THREADS as usize;
/// How many times larger than its chunk the text of a result may be.
const GROWTH: usize = 6;

/// What the GPU made of a chunk.
pub enum Built {
    Lines(Vec<u8>),
    Columns(Piece),
}

/// The memory of an explosion.
struct Lists {
    lists: Buffer<Stretch>,
    item_counts: Buffer<u32>,
    items: Buffer<Stretch>,
    total: Buffer<u32>,
}

/// What lines are made of.
struct Lines {
    cells: Buffer<LineCell>,
    fixed_text: Buffer<u8>,
    chain: Chain,
}

/// The memory in which columns are built.
struct Columns {
    verdicts: Buffer<u32>,
    row_units: Buffer<u32>,
    count: Buffer<u32>,
    bits: Buffer<i64>,
    kinds: Buffer<u8>,
    offsets: Buffer<u32>,
}

enum Form {
    Lines(Box<Lines>),
    Columns(Box<Columns>),
}

struct Kernels {
    find_lists: Kernel<RowArguments>,
    count_items: Kernel<RowArguments>,
    list_items: Kernel<RowArguments>,
    write_lines: Kernel<RowArguments>,
    judge_units: Kernel<RowArguments>,
    fill_columns: Kernel<RowArguments>,
    gather_texts: Kernel<RowArguments>,
}

/// The kernels and the memory for one chunk at a time.
pub struct Engine<'a> {
    plan: &'a Plan,
    kernels: Kernels,
    reader: Reader,
    scan: Scan,
    lists: Option<Lists>,
    form: Form,
    outputs: Buffer<Output>,
    status: Buffer<Status>,
    out: Buffer<u8>,
    /// The chunk, and the way back for its result.
    text: Option<Buffer<u8>>,
    pinned: Pinned,
    /// The most items, rows or cells of either sort that a chunk may have.
    most_units: usize,
    resident_blocks: usize,
}

/// A buffer that is not empty, which the driver refuses to fill.
fn upload<T: bytemuck::Pod>(
    device: &Device,
    items: impl IntoIterator<Item = T>,
) -> Result<Buffer<T>> {
    Buffer::from_slice(device, &Vec::from_iter(items.into_iter().chain([T::zeroed()])))
}

fn line_cells(plan: &Plan, template: &Template) -> Vec<LineCell> {
    let cell = |(at, &before): (usize, &table::layout::Span)| {
        let mut bytes = [0; 4];
        bytes
            .iter_mut()
            .zip(&template.text[before.start as usize..][..before.length as usize])
            .for_each(|(to, from)| *to = *from);
        let output = template.columns.get(at).copied();
        let slot = output.and_then(|output| plan.programs.plain_slot(plan.outputs[output].program));
        let is_part = slot
            .is_some_and(|slot| plan.programs.columns[slot as usize] >= plan.first_part)
            && plan.programs.nulls().is_empty();
        LineCell {
            before,
            before_bytes: u32::from_le_bytes(bytes),
            output: output.unwrap_or(0) as u32,
            slot: slot.unwrap_or(NO_SLOT),
            is_part: is_part.into(),
        }
    };
    template.fixed.iter().enumerate().map(cell).collect()
}

impl<'a> Engine<'a> {
    /// How many bytes of device memory it takes for each byte of a chunk, rounded up.
    pub const BYTES_PER_BYTE: usize = Reader::BYTES_PER_BYTE + GROWTH + 36 / 2 + 21 / 2 + 2;

    /// Sets up for chunks of at most `capacity` bytes.
    pub fn new(device: &Device, plan: &'a Plan, capacity: usize) -> Result<Self> {
        let (most_units, kernel) =
            (capacity / 2, |name| Kernel::load(device, &MODULE, name, ROW_THREADS));
        let mut places = [0, 0];
        let outputs = plan.outputs.iter().map(|output| {
            let place = &mut places[usize::from(output.kind == Kind::Text)];
            Output {
                program: output.program,
                value_type: output.kind as u32,
                place: std::mem::replace(place, *place + 1),
            }
        });
        // Only the CPU prints doubles.
        let no_doubles =
            !plan.kinds().iter().any(|kind| matches!(kind, Kind::Number | Kind::Float));
        let form = match plan.writer.plain_lines().filter(|_| no_doubles && !plan.counted) {
            Some((template, _)) => Form::Lines(Box::new(Lines {
                cells: Buffer::from_slice(device, &line_cells(plan, template))?,
                fixed_text: upload(device, template.text.iter().copied())?,

                chain: Chain::new(device, most_units / THREADS + 1)?,
            })),
            None => Form::Columns(Box::new(Columns {
                verdicts: Buffer::new(device, most_units)?,
                row_units: Buffer::new(device, most_units)?,
                count: Buffer::new(device, 1)?,
                bits: Buffer::new(device, most_units)?,
                kinds: Buffer::new(device, most_units)?,
                offsets: Buffer::new(device, most_units)?,
            })),
        };
        let lists = |_| {
            let (lists, items) =
                (Buffer::new(device, most_units)?, Buffer::new(device, most_units)?);
            Ok(Lists {
                lists,
                items,
                item_counts: Buffer::new(device, most_units)?,
                total: Buffer::new(device, 1)?,
            })
        };
        Ok(Self {
            plan,
            kernels: Kernels {
                find_lists: kernel("find_lists")?,
                count_items: kernel("count_items")?,
                list_items: kernel("list_items")?,
                write_lines: kernel("write_lines")?,
                judge_units: kernel("judge_units")?,
                fill_columns: kernel("fill_columns")?,
                gather_texts: kernel("gather_texts")?,
            },
            reader: Reader::new(device, &plan.programs, capacity)?,
            scan: Scan::new(device, most_units)?,
            lists: plan.programs.explosion.as_ref().map(lists).transpose()?,
            form,
            outputs: upload(device, outputs)?,
            status: Buffer::new(device, 1)?,
            out: Buffer::new(device, GROWTH * capacity)?,
            text: Some(Buffer::new(device, capacity + Feed::PADDING)?),
            pinned: Pinned::new(GROWTH * capacity)?.pin(device)?,
            most_units,
            resident_blocks: (device.info().multiprocessors * ROW_BLOCKS) as usize,
        })
    }

    /// Converts whole records, unless they are for the CPU.
    pub fn convert(&mut self, chunk: &[u8], shape: &Shape) -> Result<Option<(Built, LeftOut)>> {
        let Some(mut text) = self.text.take() else { return Ok(None) };
        text.write(0, chunk)?;
        let built = self.build((&text, chunk.len()), shape)?;
        self.text = Some(text);
        let fetch = |(status, rows): (Status, usize)| {
            Ok((
                self.fetch(status.bytes as usize, rows)?,
                LeftOut { blank: status.blank_rows.into(), bad: 0 },
            ))
        };
        built.map(fetch).transpose()
    }

    /// Runs the kernels on text in device memory. Gives the status and, for columns, the count of
    /// rows, unless the chunk is for the CPU.
    fn build(
        &mut self,
        (text, length): (&Buffer<u8>, usize),
        shape: &Shape,
    ) -> Result<Option<(Status, usize)>> {
        let (plan, kernels) = (self.plan, &self.kernels);
        self.status.zero(0..1)?;
        let mut job = RowArguments {
            table: self.reader.scan(text, length, shape)?,
            status: self.status.pointer(),
            outputs: self.outputs.pointer(),
            out: self.out.pointer(),
            filter: plan.filter,
            most_units: self.most_units as u32,
            most_bytes: self.out.len() as u32,
            output_count: plan.outputs.len() as u32,
            ..Zeroable::zeroed()
        };
        let mut units = self.reader.records();
        if let Some((lists, explosion)) = self.lists.as_mut().zip(plan.programs.explosion.as_ref())
        {
            let records = units.get(0)? as usize;
            if records > self.most_units {
                return Ok(None);
            }
            (job.lists, job.item_counts, job.items) =
                (lists.lists.pointer(), lists.item_counts.pointer(), lists.items.pointer());
            (job.list, job.keep_empty, job.units) =
                (explosion.list, explosion.keep_empty.into(), lists.total.pointer());
            job.separator =
                explosion.separator.as_ref().map_or(NO_BYTE, |separator| separator[0].into());
            // SAFETY: there is room for each record's list, and the kernels keep to that for items.
            unsafe {
                kernels.find_lists.launch(records.div_ceil(THREADS), &job)?;
                kernels.count_items.launch(records.div_ceil(THREADS / 32), &job)?;
                self.scan.exclusive_sums(&mut lists.item_counts, records, &mut lists.total)?;
                kernels.list_items.launch(records.div_ceil(THREADS / 32), &job)?;
            }
            units = &lists.total;
        }
        job.units = units.pointer();
        let blocks = self.resident_blocks.min(length.div_ceil(8 * THREADS));

        match &mut self.form {
            Form::Lines(lines) => {
                (job.line, job.fixed_text) = (lines.cells.pointer(), lines.fixed_text.pointer());
                (job.line_cells, job.chain) = (
                    lines.cells.len() as u32 - 1,
                    lines.chain.reset(self.most_units / THREADS + 1)?,
                );
                (job.delimiter, job.alone) = match plan.writer.plain_lines() {
                    Some((_, Quoting::Csv { delimiter, alone })) => {
                        (delimiter.into(), alone.into())
                    }
                    _ => (NO_BYTE, 0),
                };
                // SAFETY: the kernel keeps to the room for units and for bytes.
                unsafe { kernels.write_lines.launch(blocks, &job)? };
            }
            Form::Columns(columns) => {
                let Columns { verdicts, row_units, count, bits, kinds, offsets } = &mut **columns;
                (job.verdicts, job.row_units) = (verdicts.pointer(), row_units.pointer());
                (job.bits, job.kinds, job.offsets) =
                    (bits.pointer(), kinds.pointer(), offsets.pointer());
                let most = units.get(0)? as usize;
                if most > self.most_units {
                    return Ok(None);
                }
                // SAFETY: there is room for a verdict on each unit.
                unsafe {
                    kernels.judge_units.launch(blocks, &job)?;
                    self.scan.compact((verdicts, units), most, (1, 1), (row_units, count))?;
                }
                job.rows = count.get(0)?;
                let (rows, texts) = (job.rows as usize, plan.text_columns());
                if rows * texts.max(plan.outputs.len() - texts) > self.most_units {
                    return Ok(None);
                }
                // SAFETY: there is room for each cell, and the kernels keep to that for bytes.
                unsafe {
                    kernels.fill_columns.launch(rows.div_ceil(THREADS), &job)?;
                    if texts > 0 {
                        self.scan.exclusive_sums(offsets, rows * texts, count)?;
                        kernels.gather_texts.launch(rows.div_ceil(THREADS), &job)?;
                    }
                }
            }
        }
        let status = self.status.get(0)?;
        Ok((status.left_to_cpu == 0).then_some((status, job.rows as usize)))
    }

    /// Fetches what was last built.
    fn fetch(&mut self, bytes: usize, rows: usize) -> Result<Built> {
        let Form::Columns(built) = &self.form else {
            return Ok(Built::Lines(self.pinned.fetch(&self.out, bytes)?.into()));
        };
        let mut piece = Piece { rows, ..Piece::new(&self.plan.kinds()) };
        if rows == 0 {
            return Ok(Built::Columns(piece));
        }
        let (mut texts, mut others): (Vec<_>, Vec<_>) =
            piece.columns.iter_mut().partition(|column| column.kind == Kind::Text);
        for (bits, column) in
            self.pinned.fetch(&built.bits, rows * others.len())?.chunks(rows).zip(&mut others)
        {
            column.bits = bits.into();
        }
        for (kinds, column) in
            self.pinned.fetch(&built.kinds, rows * others.len())?.chunks(rows).zip(&mut others)
        {
            column.kinds = kinds.into();
        }
        let offsets = self.pinned.fetch(&built.offsets, rows * texts.len())?;
        for (first, column) in (0..).step_by(rows).zip(&mut texts) {
            let end = offsets.get(first + rows).copied().unwrap_or(bytes as u32);
            let ends = offsets[first + 1..first + rows].iter().chain([&end]);
            column.offsets.extend(ends.map(|end| end - offsets[first]));
        }
        let mut rest = self.pinned.fetch(&self.out, bytes)?;
        for column in texts {
            column.bytes =
                rest.split_off(..column.offsets[rows] as usize).expect("the lengths add up").into();
        }
        Ok(Built::Columns(piece))
    }
}
