//! Sorts by each digit of the keys in turn, from the last to the first. The threads work the digits out.

use gpu::primitives::Sort;
use gpu::{Buffer, Result};

use super::normalised::Digit;
use crate::offload::layout::GatherArguments;
use crate::offload::{Cost, Gpu, MOST_ROWS, blocks};

/// Seconds for each row: on a thread for the first digit and for a later one, to work one out, and to sort
/// by one on a GPU of size 1.
const FIRST_DIGIT: f64 = 20e-9;
const LATER_DIGIT: f64 = 15e-9;
const FEEDING: f64 = 4e-9;
const KERNELS: f64 = 0.07e-9;

pub fn cost(digits: usize, rows: usize) -> Cost {
    let sorted = (digits * rows) as f64;
    Cost {
        on_cpu: rows as f64 * (FIRST_DIGIT - LATER_DIGIT) + sorted * LATER_DIGIT,
        feeding: (sorted + rows as f64) * FEEDING,
        bytes: (digits + 1) * rows * size_of::<u32>(),
        kernels: sorted * KERNELS,
    }
}

/// The numbers of so many rows, in the order of their digits, unless they are too many.
pub fn sort(gpu: &Gpu, digits: &[Digit<'_>], rows: usize) -> Result<Option<Vec<u32>>> {
    let Some((last, earlier)) = digits.split_last() else { return Ok(None) };
    if rows > MOST_ROWS {
        return Ok(None);
    }
    let mut sort = Sort::<u32>::new(&gpu.device, rows)?;
    let mut order = gpu.numbers(rows)?;
    let mut keys = Buffer::new(&gpu.device, rows)?;
    let unsorted = Buffer::new(&gpu.device, if earlier.is_empty() { 0 } else { rows })?;
    let send = |digit: &Digit<'_>, to: &Buffer<u32>| {
        gpu.send(to, rows, &|share| share.map(|row| digit.of(row as u32)).collect())
    };

    send(last, &keys)?;
    sort.sort((&mut keys, &mut order), rows, last.bits)?;
    for digit in earlier.iter().rev() {
        send(digit, &unsorted)?;
        let arguments = GatherArguments {
            digits: unsorted.pointer(),
            rows: order.pointer(),
            gathered: keys.pointer(),
            count: rows as u64,
        };
        // SAFETY: all three have an item for each row, and the order has each row once.
        unsafe { gpu.kernels.gather_digits.launch(blocks(rows), &arguments)? };
        sort.sort((&mut keys, &mut order), rows, digit.bits)?;
    }
    gpu.fetch(&order, rows).map(Some)
}
