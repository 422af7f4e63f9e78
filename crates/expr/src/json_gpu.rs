//! The host side of `kernels/json.cu`.

use column::json::Keys;
use gpu::{Buffer, Device, Kernel, Module, Result};

use crate::layout::*;

static MODULE: Module = gpu::module!("json");

/// A job's keys on the device.
pub(crate) struct Finder {
    kernel: Kernel<JsonArguments>,
    keys: Buffer<JsonKey>,
    names: Buffer<u8>,
    is_closed: bool,
}

impl Finder {
    pub fn new(device: &Device, keys: &Keys) -> Result<Self> {
        let mut names = vec![0];
        let mut all = Vec::new();
        for key in &keys.all {
            all.push(JsonKey {
                name: Span { start: names.len() as u32, length: key.name.len() as u32 },
                parent: key.parent as u32,
                end: key.end as u32,
                is_read: key.is_read.into(),
                is_presumed: key.is_presumed.into(),
            });
            names.extend(&key.name);
        }
        Ok(Self {
            kernel: Kernel::load(device, &MODULE, "find_json_values", JSON_THREADS)?,
            keys: Buffer::from_slice(device, &all)?,
            names: Buffer::from_slice(device, &names)?,
            is_closed: keys.is_closed,
        })
    }

    /// Queues the search of a table's lines, which take so many bytes. A line has only one end, so the
    /// values go in the rest of `record_ends`.
    ///
    /// # Safety
    /// The table is that of a scan with these record ends.
    pub unsafe fn find(
        &self,
        mut table: Table,
        bytes: usize,
        record_ends: &Buffer<u32>,
    ) -> Result<Table> {
        /// A block for so much text has a line for each thread, unless lines are long.
        const BLOCK_BYTES: usize = 64 * JSON_THREADS as usize;
        let room = record_ends.len() / 2 * 2;
        table.json_values = bytemuck::cast(record_ends.pointer_at(room));
        table.json_keys = self.keys.len() as u32;
        let arguments = JsonArguments {
            table,
            marks: table.marks,
            keys: self.keys.pointer(),
            names: self.names.pointer(),
            room: room as u32,
            is_closed: self.is_closed.into(),
        };
        // SAFETY: every line ends with a line feed, and only those whose values fit are searched.
        unsafe { self.kernel.launch(bytes.div_ceil(BLOCK_BYTES), &arguments)? };
        Ok(table)
    }
}
