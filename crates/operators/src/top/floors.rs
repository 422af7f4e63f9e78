//! What a row must reach in each group, as far as the GPU has been told. All engines share it. They also
//! share one stream, so no kernel sees a floor that is half raised.

use bytemuck::Zeroable;
use gpu::{Buffer, Device, Kernel, Module, Result};

use super::best::Rank;
use super::layout::{Floor, Floors, RaiseArguments, RaiseSlotArguments, SlotFloor, TOP_THREADS};

pub static MODULE: Module = gpu::module!("top/top");

const MOST_SLOTS: usize = 1 << 22;
/// How many floors are sent at a time.
const PIECE: usize = 1 << 14;

impl Floor {
    /// The floor of a group whose last rank this is, unless its key is too long.
    pub(super) fn new(key: &[u8], last: &Rank) -> Option<Self> {
        let (word, _) = last.score;
        let since = if last.is_only_value() { last.spot().rough_order() } else { u64::MAX };
        let mut floor = Self { word: (word ^ i64::MIN) as u64, since, ..Self::zeroed() };
        bytemuck::bytes_of_mut(&mut floor.key).get_mut(..key.len())?.copy_from_slice(key);
        Some(floor)
    }
}

impl Floors {
    /// Raises the floors that have these slots.
    ///
    /// # Safety
    /// Their table is still on the device, and has those slots.
    pub(super) unsafe fn raise_slots(self, device: &Device, floors: &[SlotFloor]) -> Result<()> {
        let kernel = Kernel::load(device, &MODULE, "raise_slots", TOP_THREADS)?;
        let raised = Buffer::from_slice(device, floors)?;
        let count = floors.len() as u64;
        let arguments = RaiseSlotArguments { floors: self, raised: raised.pointer(), count };
        // SAFETY: the caller vouches for the slots.
        unsafe { kernel.launch(floors.len().div_ceil(TOP_THREADS as usize), &arguments)? };
        device.synchronize()
    }
}

pub struct FloorTable {
    kernel: Kernel<RaiseArguments>,
    slots: Buffer<Floor>,
    raised: Buffer<Floor>,
    round: u32,
}

impl FloorTable {
    /// An empty table in at most an eighth of the device's room, for input of this size.
    pub fn new(device: &Device, size: Option<u64>) -> Result<Self> {
        let bytes = (device.room()? / 8).min(size.map_or(usize::MAX, |size| size as usize));
        let slots = 1 << (bytes / size_of::<Floor>()).clamp(64, MOST_SLOTS).ilog2();
        Ok(Self {
            kernel: Kernel::load(device, &MODULE, "raise_floors", TOP_THREADS)?,
            slots: Buffer::zeroed(device, slots)?,
            raised: Buffer::new(device, PIECE.min(slots / 2))?,
            round: 0,
        })
    }

    pub fn floors(&self) -> Floors {
        Floors { slots: self.slots.pointer(), mask: self.slots.len() as u64 - 1 }
    }

    pub fn raise(&mut self, floors: &[Floor]) -> Result<()> {
        for piece in floors.chunks(self.raised.len()) {
            self.raised.write(0, piece)?;
            // The first round takes just one of a new key's floors.
            for _ in 0..2 {
                self.round = self.round % u32::MAX + 1;
                let raised = self.raised.pointer();
                let count = piece.len() as u32;
                let arguments =
                    RaiseArguments { floors: self.floors(), raised, count, round: self.round };
                // SAFETY: the piece was just written, and the mask keeps to the slots.
                unsafe { self.kernel.launch(count.div_ceil(TOP_THREADS) as usize, &arguments)? };
            }
        }
        Ok(())
    }
}
