//! The host side of `kernels/quantiles.cu`: the same questions of many rows, and the ranks that they need.

use bytemuck::Zeroable;
use gpu::{Buffer, Device, Kernel, Module, Pointer, Result};

use super::rows::DeviceRows;
use crate::layout::*;
use crate::{Method, Nans, constants};

static MODULE: Module = gpu::module!("quantiles");

/// What is asked of each row.
#[derive(Clone, Copy)]
pub enum Asked<'a> {
    /// The values of these ranks from 0.
    Ranks(&'a [u64]),
    /// These quantiles. They are values if the method [picks](Method::picks) one, and else doubles.
    Quantiles(&'a [f64], Method, Nans),
}

impl Asked<'_> {
    /// How many answers a row has.
    pub fn count(&self) -> usize {
        self.words().len()
    }

    fn words(&self) -> &[u64] {
        match self {
            Self::Ranks(ranks) => ranks,
            Self::Quantiles(fractions, ..) => bytemuck::cast_slice(fractions),
        }
    }
}

fn place_of(method: Method) -> u32 {
    match method {
        Method::Linear => PLACE_LINEAR,
        Method::Lower => PLACE_LOWER,
        Method::Higher => PLACE_HIGHER,
        Method::Midpoint => PLACE_MIDPOINT,
        Method::Nearest => PLACE_NEAREST,
        Method::InvertedCdf => PLACE_INVERTED_CDF,
        Method::AveragedInvertedCdf => PLACE_AVERAGED_INVERTED_CDF,
        Method::ClosestObservation => PLACE_CLOSEST_OBSERVATION,
        _ => PLACE_BY_CONSTANTS,
    }
}

pub fn load_kernels(device: &Device) -> Result<()> {
    Kernel::<NanArguments>::load(device, &MODULE, "count_nans", LOOSE_THREADS).map(drop)
}

/// Queues the adding of each row's count of NaNs to its own of `nans`.
///
/// # Safety
/// There is one for each row.
pub unsafe fn count_nans(rows: &DeviceRows<'_>, nans: Pointer<u32>) -> Result<()> {
    // The threads of a row read neighbouring values, so even a short one has enough for a sector.
    let row_threads =
        rows.length().div_ceil(NAN_ITEMS as usize).max(rows.length().min(8)).next_power_of_two();
    let arguments = NanArguments { rows: rows.rows, nans, row_threads: row_threads as u64 };
    let kernel = Kernel::load(rows.device, &MODULE, "count_nans", LOOSE_THREADS)?;
    // SAFETY: the caller vouches for the counts.
    unsafe {
        kernel.launch((rows.count() * row_threads).div_ceil(LOOSE_THREADS as usize), &arguments)
    }
}

/// Some questions of some rows.
pub struct Questions<'a> {
    pub rows: &'a DeviceRows<'a>,
    asked: Asked<'a>,
    /// All that is the same for each launch.
    pub arguments: AskArguments,
    /// Each row's count of NaNs, if the answers depend on those.
    pub nans: Option<Buffer<u32>>,
}

impl<'a> Questions<'a> {
    /// Queues the counting of NaNs, if the answers depend on those.
    pub fn new(rows: &'a DeviceRows<'a>, asked: Asked<'a>) -> Result<Self> {
        let mut arguments =
            AskArguments { rows: rows.rows, sides: 1, place: PLACE_GIVEN, ..Zeroable::zeroed() };
        let mut counts = None;
        if let Asked::Quantiles(_, method, nans) = asked {
            let (alpha, beta) = constants(method).unwrap_or_default();
            arguments.sides = if method.picks() { 1 } else { 2 };
            arguments.place = place_of(method);
            arguments.alpha = alpha.into();
            arguments.beta = beta.into();
            arguments.skips_nans = (nans == Nans::Skip).into();
            if rows.rows.coding.magnitude != 0 {
                arguments.nans =
                    counts.insert(Buffer::zeroed(rows.device, rows.count())?).pointer();
                // SAFETY: each row has a count.
                unsafe { count_nans(rows, arguments.nans)? };
            }
        }
        arguments.width = asked.count() as u32 * arguments.sides;
        Ok(Self { rows, asked, arguments, nans: counts })
    }

    /// Queues a kernel that has a thread for each question of each row.
    ///
    /// # Safety
    /// The arguments lead to what that kernel needs.
    pub unsafe fn launch(&self, name: &str, mut arguments: AskArguments) -> Result<()> {
        let kernel = Kernel::load(self.rows.device, &MODULE, name, LOOSE_THREADS)?;
        // They travel in the arguments, since a copy from the host would wait for the stream.
        for asked in self.asked.words().chunks(MOST_ASKED as usize) {
            arguments.asked[..asked.len()].copy_from_slice(asked);
            arguments.count = asked.len() as u32;
            let blocks =
                (arguments.rows.count as usize * asked.len()).div_ceil(LOOSE_THREADS as usize);
            // SAFETY: the caller vouches for them.
            unsafe { kernel.launch(blocks, &arguments)? };
            arguments.first += arguments.count;
        }
        Ok(())
    }

    /// Queues the filling of each row's slots with the ranks that it needs.
    ///
    /// # Safety
    /// There is room for those.
    pub unsafe fn choose_ranks(&self, slots: Pointer<u64>) -> Result<()> {
        // SAFETY: the caller vouches for the room.
        unsafe { self.launch("choose_ranks", AskArguments { slots, ..self.arguments }) }
    }
}
