//! The host side of `kernels/project`: it takes one chunk through the kernels, and fetches its
//! lines or its columns.

mod lines;

use bytemuck::Zeroable;
use gpu::primitives::Scan;
use gpu::{Buffer, Device, Kernel, Module, Pinned, Result};

use self::lines::Lines;
use column::{Kind, Shape};
use expr::LeftOut;
use expr::gpu::Reader;
use expr::layout::{NO_BYTE, Table};
use formats::output::{OutputType, Piece};

use crate::project::layout::*;
use crate::project::projection::Projection;

static LISTS: Module = gpu::module!("project/lists");
static LINES: Module = gpu::module!("project/lines");
static COLUMNS: Module = gpu::module!("project/columns");
const THREADS: usize = ROW_THREADS as usize;
/// How many times larger than its chunk the text of a result may be.
const GROWTH: usize = 6;

/// What the GPU made of a chunk.
pub enum Built {
    Lines(Vec<u8>),
    Columns(Piece),
}

/// The kernels and the memory of an explosion.
struct Lists {
    find_lists: Kernel<RowArguments>,
    count_items: Kernel<RowArguments>,
    list_items: Kernel<RowArguments>,
    lists: Buffer<Stretch>,
    item_counts: Buffer<u32>,
    items: Buffer<Stretch>,
    total: Buffer<u32>,
    /// The records in each byte of the last chunk. A guess from it spares a wait for their count.
    density: Option<f64>,
}

/// The kernels and the memory that build columns.
struct Columns {
    judge_units: Kernel<RowArguments>,
    fill_columns: Kernel<RowArguments>,
    gather_texts: Kernel<RowArguments>,
    verdicts: Buffer<u32>,
    row_units: Buffer<u32>,
    count: Buffer<u32>,
    bits: Buffer<i64>,
    kinds: Buffer<u8>,
    offsets: Buffer<u32>,
}

struct LineKernels {
    write_lines: Kernel<RowArguments>,
    write_quick_lines: Kernel<RowArguments>,
}

enum Form {
    Lines(Box<Lines>, LineKernels),
    Columns(Box<Columns>),
}

/// The kernels and the memory for one chunk at a time.
pub struct GpuConverter<'a> {
    plan: &'a Projection,
    reader: Reader,
    scan: Scan,
    lists: Option<Lists>,
    form: Form,
    outputs: Buffer<Output>,
    status: Buffer<Status>,
    out: Buffer<u8>,
    /// The way back for a result, and how many bytes that takes.
    pinned: Pinned,
    pinned_bytes: usize,
    /// The most items, rows or cells of either sort that a chunk may have.
    most_units: usize,
    multiprocessors: usize,
}

/// A buffer that is not empty, which the driver refuses to fill.
fn upload<T: bytemuck::Pod>(
    device: &Device,
    items: impl IntoIterator<Item = T>,
) -> Result<Buffer<T>> {
    Buffer::from_slice(device, &Vec::from_iter(items.into_iter().chain([T::zeroed()])))
}

impl AsMut<Reader> for GpuConverter<'_> {
    fn as_mut(&mut self) -> &mut Reader {
        &mut self.reader
    }
}

impl<'a> GpuConverter<'a> {
    /// How many bytes of device memory it takes for each byte of a chunk, rounded up.
    pub const BYTES_PER_BYTE: usize = Reader::BYTES_PER_BYTE + GROWTH + 36 / 2 + 21 / 2 + 2;

    /// Sets up for chunks of at most `capacity` bytes.
    pub fn new(device: &Device, plan: &'a Projection, capacity: usize) -> Result<Self> {
        let most_units = capacity / 2;
        let kernel = |module, name| Kernel::load(device, module, name, ROW_THREADS);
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
        let form = match plan.writer.plain_lines() {
            Some((template, quoting)) if no_doubles && !plan.counted => {
                let kernels = LineKernels {
                    write_lines: kernel(&LINES, "write_lines")?,
                    write_quick_lines: kernel(&LINES, "write_quick_lines")?,
                };
                Form::Lines(
                    Lines::new(device, plan, template, quoting, most_units / THREADS + 1)?.into(),
                    kernels,
                )
            }
            _ => Form::Columns(Box::new(Columns {
                judge_units: kernel(&COLUMNS, "judge_units")?,
                fill_columns: kernel(&COLUMNS, "fill_columns")?,
                gather_texts: kernel(&COLUMNS, "gather_texts")?,
                verdicts: Buffer::new(device, most_units)?,
                row_units: Buffer::new(device, most_units)?,
                count: Buffer::new(device, 1)?,
                bits: Buffer::new(device, most_units)?,
                kinds: Buffer::new(device, most_units)?,
                offsets: Buffer::new(device, most_units)?,
            })),
        };
        let lists = |_| {
            let lists = Buffer::new(device, most_units)?;
            let items = Buffer::new(device, most_units)?;
            Ok(Lists {
                find_lists: kernel(&LISTS, "find_lists")?,
                count_items: kernel(&LISTS, "count_items")?,
                list_items: kernel(&LISTS, "list_items")?,
                lists,
                items,
                item_counts: Buffer::new(device, most_units)?,
                total: Buffer::new(device, 1)?,
                density: None,
            })
        };
        // Pinning takes time, and most filters leave little to come back.
        let is_filtered = plan.filter.length + plan.probe.length > 0;
        let pinned_bytes = if is_filtered { capacity / 2 } else { GROWTH * capacity };
        Ok(Self {
            plan,
            reader: Reader::new(device, &plan.programs, capacity)?,
            scan: Scan::new(device, most_units)?,
            lists: plan.programs.explosion.as_ref().map(lists).transpose()?,
            form,
            outputs: upload(device, outputs)?,
            status: Buffer::new(device, 1)?,
            out: Buffer::new(device, GROWTH * capacity)?,
            pinned: Pinned::new(pinned_bytes)?.pin(device),
            pinned_bytes,
            most_units,
            multiprocessors: device.info().multiprocessors as usize,
        })
    }

    /// Converts whole records, unless they are for the CPU.
    pub fn convert(
        &mut self,
        text: &Buffer<u8>,
        length: usize,
        shape: &Shape,
    ) -> Result<Option<(Built, LeftOut)>> {
        let built = self.build(text, length, shape)?;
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
    pub fn build(
        &mut self,
        text: &Buffer<u8>,
        length: usize,
        shape: &Shape,
    ) -> Result<Option<(Status, usize)>> {
        let table = self.reader.scan(text, length, shape)?;
        let mut records = match self.lists.as_ref().map(|lists| lists.density) {
            Some(Some(density)) => {
                ((1.1 * density * length as f64) as usize + 1).min(self.most_units)
            }
            Some(None) => self.reader.records().get(0)? as usize,
            None => 0,
        };
        while records <= self.most_units {
            let Some(rows) = self.launch(table, length, records)? else { break };
            let status = self.status.get(0)?;
            if let Some(lists) = &mut self.lists {
                lists.density = Some(f64::from(status.records) / length as f64);
            }
            match &mut self.form {
                _ if status.records as usize > records => records = status.records as usize,
                Form::Lines(lines, _) if status.is_not_quick != 0 => lines.record_cells = None,
                _ => return Ok((status.left_to_cpu == 0).then_some((status, rows))),
            }
        }
        Ok(None)
    }

    /// Queues the kernels on a scanned chunk. Those of lists take at most so many `records`. Gives
    /// the count of rows for columns, unless there is no room.
    fn launch(&mut self, table: Table, length: usize, records: usize) -> Result<Option<usize>> {
        let plan = self.plan;
        self.status.zero(0..1)?;
        let mut job = RowArguments {
            table,
            status: self.status.pointer(),
            outputs: self.outputs.pointer(),
            out: self.out.pointer(),
            filter: plan.filter,
            probe: plan.probe,
            most_units: self.most_units as u32,
            most_bytes: self.out.len() as u32,
            most_records: records as u32,
            output_count: plan.outputs.len() as u32,
            ..Zeroable::zeroed()
        };
        let mut is_quick = false;
        if let Form::Lines(lines, _) = &mut self.form {
            lines.describe(&mut job)?;
            let has_room = |cells: &usize| records * (1 + cells) < self.most_units;
            if let Some((cells, lists)) =
                lines.record_cells.filter(has_room).zip(self.lists.as_ref())
            {
                // The records' cells come after their lists.
                job.record_cells = lists.lists.pointer_at(records);
                job.record_cell_count = cells as u32;
                is_quick = true;
            }
        }
        let mut units = self.reader.records();
        if let Some((lists, explosion)) = self.lists.as_mut().zip(plan.programs.explosion.as_ref())
        {
            job.lists = lists.lists.pointer();
            job.item_counts = lists.item_counts.pointer();
            job.items = lists.items.pointer();
            job.list = explosion.list;
            job.keep_empty = explosion.keep_empty.into();
            job.units = lists.total.pointer();
            job.separator =
                explosion.separator.as_ref().map_or(NO_BYTE, |separator| separator[0].into());
            // SAFETY: there is room for each record's list and cells, and the kernels keep to that for items.
            unsafe {
                lists.find_lists.launch(records.div_ceil(THREADS), &job)?;
                lists.count_items.launch(records.div_ceil(THREADS / 32), &job)?;
                self.scan.exclusive_sums(&mut lists.item_counts, records, &mut lists.total)?;
                lists.list_items.launch(records.div_ceil(THREADS / 32), &job)?;
            }
            units = &lists.total;
        }
        job.units = units.pointer();
        let blocks =
            |each: u32| (self.multiprocessors * each as usize).min(length.div_ceil(8 * THREADS));

        match &mut self.form {
            // SAFETY: both kernels keep to the room for units and for bytes.
            Form::Lines(_, kernels) => unsafe {
                match is_quick {
                    true => kernels.write_quick_lines.launch(blocks(QUICK_BLOCKS), &job)?,
                    false => kernels.write_lines.launch(blocks(ROW_BLOCKS), &job)?,
                }
            },
            Form::Columns(columns) => {
                let Columns {
                    judge_units,
                    fill_columns,
                    gather_texts,
                    verdicts,
                    row_units,
                    count,
                    bits,
                    kinds,
                    offsets,
                } = &mut **columns;
                job.verdicts = verdicts.pointer();
                job.row_units = row_units.pointer();
                job.bits = bits.pointer();
                job.kinds = kinds.pointer();
                job.offsets = offsets.pointer();
                let most = units.get(0)? as usize;
                if most > self.most_units {
                    return Ok(None);
                }
                // SAFETY: there is room for a verdict on each unit.
                unsafe {
                    judge_units.launch(blocks(ROW_BLOCKS), &job)?;
                    self.scan.compact((verdicts, units), most, (1, 1), (row_units, count))?;
                }
                job.rows = count.get(0)?;
                let rows = job.rows as usize;
                let texts = plan.text_columns();
                if rows * texts.max(plan.outputs.len() - texts) > self.most_units {
                    return Ok(None);
                }
                // SAFETY: there is room for each cell, and the kernels keep to that for bytes.
                unsafe {
                    fill_columns.launch(rows.div_ceil(THREADS), &job)?;
                    if texts > 0 {
                        self.scan.exclusive_sums(offsets, rows * texts, count)?;
                        gather_texts.launch(rows.div_ceil(THREADS), &job)?;
                    }
                }
            }
        }
        Ok(Some(job.rows as usize))
    }

    /// Fetches what was last built.
    pub fn fetch(&mut self, bytes: usize, rows: usize) -> Result<Built> {
        let value_bytes = rows * self.plan.outputs.len() * size_of::<i64>();
        if bytes.max(value_bytes) > self.pinned_bytes && self.pinned_bytes < self.out.len() {
            self.pinned = Pinned::new(self.out.len())?.pin(self.out.device());
            self.pinned_bytes = self.out.len();
        }
        let Form::Columns(built) = &self.form else {
            return Ok(Built::Lines(self.pinned.fetch(&self.out, bytes)?.into()));
        };
        let mut piece = Piece { rows, ..Piece::new(&OutputType::of_kinds(self.plan.kinds())) };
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
