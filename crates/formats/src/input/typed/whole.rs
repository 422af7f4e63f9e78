//! Brings whole columns to the GPU: those that lie there already, and those of Parquet files.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, new_empty_array};
use arrow_schema::{DataType, FieldRef};
use column::arrays::plain_type;
use column::cell_text::Fallible;
use exec::cost::Decoding;
use gpu::Device;
use rayon::prelude::*;
use resident::{Column, Gpu, MOST_ROWS, Result, decline};

use super::pages::{self, Chunk, Paged};
use super::{Run, Selection, Stretch, Table, guard};

/// What a job reads of one input.
pub(in crate::input) struct Portion {
    pub(super) table: Arc<dyn Table>,
    /// The table's column in each slot.
    pub(super) columns: Vec<usize>,
    /// For each row group, all its rows or none.
    pub(super) groups: Vec<Range<usize>>,
}

/// The columns that a job reads, before they are on the GPU.
pub struct WholeColumns {
    portions: Vec<Portion>,
    slots: Vec<Slot>,
    rows: usize,
    is_resident: bool,
}

struct Slot {
    field: FieldRef,
    data_type: DataType,
    way: Way,
}

enum Way {
    Resident(Column),
    Pages(Vec<Chunk>),
    ByTheThreads,
}

impl WholeColumns {
    /// Those with these fields, unless they are neither on a GPU nor in Parquet.
    pub(in crate::input) fn new(portions: Vec<Portion>, fields: Vec<FieldRef>) -> Option<Self> {
        let resident_rows = match &portions[..] {
            [only] => only.table.resident_rows(),
            _ => None,
        };
        if resident_rows.is_none() && portions.iter().any(|own| own.table.as_parquet().is_none()) {
            return None;
        }
        let mut slots = Vec::new();
        for (slot, field) in fields.into_iter().enumerate() {
            let data_type = plain_type(&field);
            let way = match resident_rows {
                Some(_) => {
                    Way::Resident(portions[0].table.resident_column(portions[0].columns[slot])?)
                }
                None if field.extension_type_name().is_some() => Way::ByTheThreads,
                None => {
                    chunks_of(&portions, slot, &data_type).map_or(Way::ByTheThreads, Way::Pages)
                }
            };
            slots.push(Slot { field, data_type, way });
        }
        let read = portions.iter().flat_map(|own| &own.groups).map(Range::len).sum();
        Some(Self {
            portions,
            slots,
            rows: resident_rows.unwrap_or(read),
            is_resident: resident_rows.is_some(),
        })
    }

    /// Loads the kernels that decode such columns and work on them. It says whether that could be done without the
    /// driver's compiler.
    pub fn load_machine_code(device: &Device) -> bool {
        device.load_machine_code(&pages::MODULE) && resident::load_machine_code(device)
    }

    /// How many rows they have, but for row groups that the job's filter rules out.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// How many values they have.
    pub fn cells(&self) -> usize {
        self.rows * self.slots.len()
    }

    /// How much there is to decode.
    pub fn decoding(&self) -> Decoding {
        let mut all = Decoding { cells: self.cells() as u64, ..Decoding::default() };
        for slot in &self.slots {
            let Way::Pages(chunks) = &slot.way else { continue };
            for chunk in chunks {
                all.bytes += chunk.bytes.len() as u64;
                all.inflated_bytes += u64::from(chunk.inflated_bytes);
                if chunk.is_compressed() {
                    all.compressed_bytes += chunk.bytes.len() as u64;
                }
            }
        }
        all
    }

    /// About how much of a GPU's memory it takes to load them and to work on them.
    pub fn room_needed(&self) -> usize {
        /// A value takes a word, and the work on it as much again.
        const BYTES_TO_A_CELL: usize = 16;
        self.cells() * BYTES_TO_A_CELL
    }

    /// Whether they are on a GPU already.
    pub fn are_resident(&self) -> bool {
        self.is_resident
    }

    /// Whether the threads would have to decode few of them, if any.
    pub fn spare_the_threads(&self) -> bool {
        let by_threads = self.slots.iter().filter(|slot| matches!(slot.way, Way::ByTheThreads));
        3 * by_threads.count() <= self.slots.len()
    }

    /// The column in each slot. The threads of the current pool read them, and decode those that the GPU
    /// cannot.
    pub fn load(&self, gpu: &Gpu) -> Result<Vec<Column>> {
        if self.rows > MOST_ROWS || !self.is_resident && self.room_needed() > gpu.device().room()? {
            return decline("a table that is too large for its memory");
        }
        let paged = Vec::from_par_iter(self.slots.par_iter().map(|slot| match &slot.way {
            Way::Pages(chunks) => Paged::new(chunks, &slot.data_type),
            _ => None,
        }));
        let are_paged = Vec::from_iter(paged.iter().map(Option::is_some));
        let paged = Vec::from_iter(paged.into_iter().flatten());
        let other = |(slot, &is_paged): (usize, &bool)| match &self.slots[slot].way {
            _ if is_paged => Ok(None),
            Way::Resident(column) if column.gpu().device().is_same(gpu.device()) => {
                Ok(Some(column.clone()))
            }
            Way::Resident(_) => decline("a table on another GPU"),
            _ => self.upload(gpu, slot).map(Some),
        };
        let (decoded, others) = rayon::join(
            || if paged.is_empty() { Ok(Vec::new()) } else { pages::decode(gpu, paged) },
            || are_paged.par_iter().enumerate().map(other).collect::<Result<Vec<_>>>(),
        );
        let mut decoded = decoded?.into_iter();
        Ok(others?.into_iter().filter_map(|other| other.or_else(|| decoded.next())).collect())
    }

    fn upload(&self, gpu: &Gpu, slot: usize) -> Result<Column> {
        match self.decode_on_threads(slot) {
            Ok(array) if array.len() == self.rows => {
                Column::upload(gpu, &self.slots[slot].field, &array)
            }
            _ => decline("a damaged page"),
        }
    }

    fn decode_on_threads(&self, slot: usize) -> Fallible<ArrayRef> {
        let data_type = &self.slots[slot].data_type;
        let mut stretches = Vec::new();
        for Portion { table, columns, groups } in &self.portions {
            let threads = rayon::current_num_threads();
            let selection = Selection {
                columns: vec![columns[slot]],
                groups: groups.clone(),
                sieve: None,
                threads,
            };
            stretches.extend(table.clone().stretches(selection)?.collect::<Fallible<Vec<_>>>()?);
        }
        let decode = |stretch: &Stretch| {
            let mut arrays = Vec::new();
            for run in (stretch.decode)()? {
                if let Run::Decoded(batch) = run? {
                    arrays.push(arrow_cast::cast(batch.column(0), data_type)?);
                }
            }
            Ok(arrays)
        };
        let each = stretches.par_iter().map(|stretch| guard::run(|| decode(stretch)));
        let arrays = each.collect::<Fallible<Vec<Vec<ArrayRef>>>>()?.concat();
        if arrays.is_empty() {
            return Ok(new_empty_array(data_type));
        }
        Ok(arrow_select::concat::concat(&Vec::from_iter(arrays.iter().map(AsRef::as_ref)))?)
    }
}

/// The chunks of a slot's column, if the GPU can decode them and all files store it alike.
fn chunks_of(portions: &[Portion], slot: usize, data_type: &DataType) -> Option<Vec<Chunk>> {
    let mut chunks = Vec::new();
    for Portion { table, columns, groups } in portions {
        let read = groups.iter().enumerate().filter(|(_, rows)| !rows.is_empty());
        chunks.extend(table.as_parquet()?.chunks(
            columns[slot],
            data_type,
            read.map(|(group, _)| group),
        )?);
    }
    let suits = |chunk: &Chunk| chunk.suits_gpu() && chunk.storage == chunks[0].storage;
    chunks.iter().all(suits).then_some(chunks)
}
