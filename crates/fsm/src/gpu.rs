//! The host side of the scan in `kernels/machine.cu`.

use gpu::primitives::Chain;
use gpu::{Buffer, Device, Feed, Kernel, Module, Result};

use crate::Machine;
use crate::layout::{LABEL_BITS, MachineArguments, RUN_BYTES, TILE_BYTES, TILE_THREADS};

static MODULE: Module = gpu::module!("machine");

/// Finds a machine's emissions in text on the GPU.
pub struct Scanner {
    map_runs: Kernel<MachineArguments>,
    start_tiles: Kernel<MachineArguments>,
    emit_marks: Kernel<MachineArguments>,
    maps_of_bytes: Buffer<u64>,
    steps: Buffer<u8>,
    run_maps: Buffer<u64>,
    tile_maps: Buffer<u64>,
    chain: Chain,
    marks: Buffer<u32>,
    count: Buffer<u32>,
}

impl Scanner {
    /// The longest text that one call can scan.
    pub const MOST_BYTES: usize = 1 << (32 - LABEL_BITS);

    /// Sets up for texts of at most `capacity` bytes. It takes a little over 4 bytes for each.
    pub fn new(device: &Device, machine: &Machine, capacity: usize) -> Result<Self> {
        assert!(capacity <= Self::MOST_BYTES);
        let tiles = capacity / TILE_BYTES as usize + 1;
        let kernel = |name| Kernel::load(device, &MODULE, name, TILE_THREADS);
        let mut scanner = Self {
            map_runs: kernel("map_runs_8")?,
            start_tiles: kernel("start_tiles")?,
            emit_marks: kernel("emit_marks")?,
            maps_of_bytes: Buffer::new(device, 256)?,
            steps: Buffer::new(device, 16 * 256)?,
            run_maps: Buffer::new(device, tiles * TILE_THREADS as usize)?,
            tile_maps: Buffer::new(device, tiles)?,
            chain: Chain::new(device, tiles)?,
            marks: Buffer::new(device, capacity)?,
            count: Buffer::new(device, 1)?,
        };
        scanner.set_machine(device, machine)?;
        Ok(scanner)
    }

    /// Changes the machine.
    pub fn set_machine(&mut self, device: &Device, machine: &Machine) -> Result<()> {
        let name = if machine.states() <= 8 { "map_runs_8" } else { "map_runs_16" };
        self.map_runs = Kernel::load(device, &MODULE, name, TILE_THREADS)?;
        let pack =
            |next: &[u8; 16]| next.iter().rfold(0, |map, &state| map << 4 | u64::from(state));
        self.maps_of_bytes.write(0, &Vec::from_iter(machine.next.iter().map(pack)))?;
        let steps = (0..16).flat_map(|state| (0..=255).map(move |byte| machine.step(state, byte)));
        self.steps.write(0, &Vec::from_iter(steps.map(|step| step.next << LABEL_BITS | step.label)))
    }

    /// Queues a scan of the first `length` bytes of `text`, which has [`Feed::PADDING`] more.
    pub fn scan(&mut self, text: &Buffer<u8>, length: usize, start_state: u8) -> Result<()> {
        const { assert!(RUN_BYTES as usize <= Feed::PADDING) };
        assert!(length <= self.marks.len() && length + Feed::PADDING <= text.len());
        assert!(start_state < 16);
        let tiles = length.div_ceil(TILE_BYTES as usize).max(1);
        let arguments = MachineArguments {
            text: text.pointer(),
            maps_of_bytes: self.maps_of_bytes.pointer(),
            steps: self.steps.pointer(),
            run_maps: self.run_maps.pointer(),
            tile_maps: self.tile_maps.pointer(),
            chain: self.chain.reset(tiles)?,
            marks: self.marks.pointer(),
            count: self.count.pointer(),
            length: length as u32,
            start_state: start_state.into(),
        };
        // SAFETY: the text was checked above, and `new` sized the rest for the capacity.
        unsafe {
            self.map_runs.launch(tiles, &arguments)?;
            self.start_tiles.launch(1, &arguments)?;
            self.emit_marks.launch(tiles, &arguments)
        }
    }

    /// The last scan's emissions in order, each as its offset above a 4-bit label, and their count.
    pub fn marks(&self) -> (&Buffer<u32>, &Buffer<u32>) {
        (&self.marks, &self.count)
    }
}
