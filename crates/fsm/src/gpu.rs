//! The host side of the scan in `kernels/machine.cu`.

use gpu::primitives::Chain;
use gpu::{Buffer, Device, Feed, Kernel, Module, Result};

use crate::Machine;
use crate::layout::{LABEL_BITS, MachineArguments, RUN_BYTES, TILE_BYTES, TILE_THREADS};

static MODULE: Module = gpu::module!("machine");

/// Finds a machine's emissions in text on the GPU.
pub struct Scanner {
    guess_marks: Kernel<MachineArguments>,
    map_runs: Kernel<MachineArguments>,
    start_tiles: Kernel<MachineArguments>,
    emit_marks: Kernel<MachineArguments>,
    count_labels: Kernel<MachineArguments>,
    maps_of_bytes: Buffer<u64>,
    steps: Buffer<u8>,
    run_maps: Buffer<u64>,
    tile_maps: Buffer<u64>,
    chain: Chain,
    missed: Buffer<u32>,
    likely_state: u8,
    marks: Buffer<u32>,
    count: Buffer<u32>,
    label_counts: Buffer<u32>,
    /// The arguments of the last scan.
    last: MachineArguments,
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
            guess_marks: kernel("guess_marks")?,
            map_runs: kernel("map_runs_8")?,
            start_tiles: kernel("start_tiles")?,
            emit_marks: kernel("emit_marks")?,
            count_labels: kernel("count_labels")?,
            maps_of_bytes: Buffer::new(device, 256)?,
            steps: Buffer::new(device, 16 * 256)?,
            run_maps: Buffer::new(device, tiles * TILE_THREADS as usize)?,
            tile_maps: Buffer::new(device, tiles)?,
            chain: Chain::new(device, 2 * tiles + 1)?,
            missed: Buffer::new(device, 1)?,
            likely_state: 0,
            marks: Buffer::new(device, capacity)?,
            count: Buffer::zeroed(device, 1)?,
            label_counts: Buffer::new(device, 1 << LABEL_BITS)?,
            last: bytemuck::Zeroable::zeroed(),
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
        // The likeliest state is the one that the most pairs of ordinary bytes lead to.
        let ordinary = |state| {
            (b'0'..=b'z').filter(|&byte| machine.run(0, &[byte; 2], |_, _| ()) == state).count()
        };
        self.likely_state = (0..machine.states()).max_by_key(|&state| ordinary(state)).unwrap_or(0);
        self.missed.zero(0..1)?;
        self.steps.write(0, &machine.packed_steps())
    }

    /// Queues a scan of the first `length` bytes of `text`, which has [`Feed::PADDING`] more.
    pub fn scan(&mut self, text: &Buffer<u8>, length: usize, start_state: u8) -> Result<()> {
        const { assert!(RUN_BYTES as usize <= Feed::PADDING) };
        assert!(length <= self.marks.len() && length + Feed::PADDING <= text.len());
        assert!(start_state < 16);
        let tiles = length.div_ceil(TILE_BYTES as usize).max(1);
        let chain = self.chain.reset(2 * tiles + 1)?;
        let arguments = MachineArguments {
            text: text.pointer(),
            maps_of_bytes: self.maps_of_bytes.pointer(),
            steps: self.steps.pointer(),
            run_maps: self.run_maps.pointer(),
            tile_maps: self.tile_maps.pointer(),
            chain,
            guess_chain: self.chain.second(tiles),
            missed: self.missed.pointer(),
            marks: self.marks.pointer(),
            count: self.count.pointer(),
            label_counts: self.label_counts.pointer(),
            length: length as u32,
            start_state: start_state.into(),
            likely_state: self.likely_state.into(),
            padding: 0,
        };
        self.last = arguments;
        // SAFETY: the text was checked above, and `new` sized the rest for the capacity.
        unsafe {
            self.guess_marks.launch(tiles, &arguments)?;
            self.map_runs.launch(tiles, &arguments)?;
            self.start_tiles.launch(1, &arguments)?;
            self.emit_marks.launch(tiles, &arguments)
        }
    }

    /// How many of the last scan's emissions have each label.
    pub fn count_labels(&mut self) -> Result<Vec<u32>> {
        let blocks = self.last.length.div_ceil(4 * TILE_BYTES) as usize;
        self.label_counts.zero(0..1 << LABEL_BITS)?;
        // SAFETY: it reads only the marks and their count, and with no scan there are no blocks.
        unsafe { self.count_labels.launch(blocks, &self.last)? };
        self.label_counts.to_vec(0..1 << LABEL_BITS)
    }

    /// The last scan's emissions in order, each as its offset above a 4-bit label, and their count.
    pub fn marks(&self) -> (&Buffer<u32>, &Buffer<u32>) {
        (&self.marks, &self.count)
    }
}
