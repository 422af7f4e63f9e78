use std::fmt::Debug;

use fastrand::Rng;
use fsm::Vectors;
use gpu::{Buffer, Device};
use warpmill_select::{
    Bfloat16, Element, Float16, Order, Segments, Selector, Tuning, Values, sample_index,
    sample_size,
};

/// A number as the reference sees it.
pub trait Plain: Element + Debug {
    /// Sorts as the number should.
    fn place(self) -> i128;
    fn near(value: f64) -> Self;
    fn of_bits(bits: u64) -> Self {
        bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<Self>()])
    }
}

macro_rules! plain {
    ($($integer:ty),*; $($float:ty),*) => {
        $(impl Plain for $integer {
            fn place(self) -> i128 {
                self.into()
            }
            fn near(value: f64) -> Self {
                (value * Self::MAX as f64 / 8.0) as Self
            }
        })*
        $(impl Plain for $float {
            fn place(self) -> i128 {
                let size = i128::from(self.abs().to_bits()) + 1;
                if self.is_nan() { i128::MAX } else if self.is_sign_negative() { -size } else { size }
            }
            fn near(value: f64) -> Self {
                value as Self
            }
        })*
    };
}

plain!(u8, u16, u32, u64, i8, i16, i32, i64; f32, f64);

macro_rules! plain_halves {
    ($($own:ident as $half:ty),*) => {$(
        impl Plain for $own {
            fn place(self) -> i128 {
                f32::from(self).place()
            }
            fn near(value: f64) -> Self {
                Self(<$half>::from_f64(value).to_bits())
            }
        }
    )*};
}

plain_halves!(Float16 as half::f16, Bfloat16 as half::bf16);

pub fn places<T: Plain>(values: &[T]) -> Vec<i128> {
    values.iter().map(|value| value.place()).collect()
}

/// The reference: the indices of a stable sort.
pub fn sorted<T: Plain>(values: &[T], order: Order) -> Vec<usize> {
    let mut indices = Vec::from_iter(0..values.len());
    indices.sort_by_key(|&at| values[at].place() * if order == Order::Largest { -1 } else { 1 });
    indices
}

pub const SHAPES: [&str; 13] = [
    "uniform",
    "normal",
    "half-normal",
    "sorted",
    "reversed",
    "constant",
    "two-valued",
    "many-valued",
    "denormal",
    "shared high bits",
    "any bits",
    "low sample",
    "high sample",
];

pub fn shaped<T: Plain>(shape: &str, count: usize, random: &mut Rng) -> Vec<T> {
    let sign = 1 << (8 * size_of::<T>() - 1);
    let value = |at: usize| {
        let normal = (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
        match shape {
            "uniform" => T::near(random.f64()),
            "half-normal" => T::near(normal.abs()),
            "sorted" => T::near(at as f64 / count as f64),
            "reversed" => T::near(1.0 - at as f64 / count as f64),
            "constant" => T::near(1.5),
            "two-valued" => T::near(if at < count / 2 { 1.0 } else { 3.0 }),
            "many-valued" => T::near(f64::from(random.u8(..150)) / 37.0),
            "denormal" => T::of_bits(random.u64(..100) | if random.bool() { sign } else { 0 }),
            "shared high bits" => T::of_bits(0x3F12_3456_3F12_0000 | random.u64(..1 << 10)),
            "any bits" => {
                T::of_bits(random.u64(..) | if at.is_multiple_of(9) { !0 << 20 >> 1 } else { 0 })
            }
            _ => T::near(normal),
        }
    };
    let mut values = Vec::from_iter((0..count).map(value));
    if shape.ends_with("sample") && count > 0 {
        let size = sample_size(count as u64);
        for number in 0..size {
            let far = if shape == "low sample" { -7.0 } else { 7.0 } + number as f64 / size as f64;
            values[sample_index(number, size, count as u64) as usize] = T::near(far);
        }
    }
    values
}

/// Sizes at which a few thousand values take every route.
pub fn tiny() -> Tuning {
    Tuning { few_keys: 40, long_segment: 700, piece: 300, ..Tuning::default() }
}

/// Runs `body` on every device, with the values on the host and with them resident. There they
/// start one value past an aligned address.
pub fn everywhere<T: Plain>(
    values: &[T],
    segments: Segments,
    tuning: Tuning,
    mut body: impl FnMut(&mut Selector, Values<T>, &str),
) {
    let on_host = Values::on_host(values).divided(segments).unwrap();
    for vectors in Vectors::available() {
        let mut selector = Selector::on_cpu();
        selector.tuning = Tuning { vectors, ..tuning };
        body(&mut selector, on_host, vectors.name());
    }
    for device in emulator::devices() {
        let mut selector = Selector::on_gpu(&device);
        selector.tuning = tuning;
        body(&mut selector, on_host, &format!("{}, from the host", device.info().name));
        let buffer = upload(&device, values);
        let resident = resident(&buffer).divided(segments).unwrap();
        body(&mut selector, resident, &format!("{}, resident", device.info().name));
        let after = buffer.to_vec(1..buffer.len()).unwrap();
        assert!(bytemuck::cast_slice::<T, u8>(&after) == bytemuck::cast_slice(values));
    }
}

pub fn upload<T: Plain>(device: &Device, values: &[T]) -> Buffer<T> {
    let mut buffer = Buffer::zeroed(device, values.len() + 1).unwrap();
    if !values.is_empty() {
        buffer.write(1, values).unwrap();
    }
    buffer
}

pub fn resident<T: Plain>(buffer: &Buffer<T>) -> Values<'_, T> {
    // SAFETY: `upload` wrote the values, and the buffer is borrowed.
    unsafe { Values::on_gpu(bytemuck::cast(buffer.pointer_at(1)), buffer.len() - 1) }
}

/// Checks the k-th values and the top `k` of each segment against a sort.
pub fn check<T: Plain>(
    values: &[T],
    bounds: &[usize],
    ks: &[u64],
    k: usize,
    order: Order,
    tuning: Tuning,
    case: &str,
) {
    let mut kth = Vec::new();
    let mut top = Vec::new();
    let mut indices = Vec::new();
    for segment in bounds.windows(2).map(|ends| &values[ends[0]..ends[1]]) {
        let sorted = sorted(segment, order);
        kth.extend(ks.iter().map(|&k| segment[sorted[k as usize - 1]].place()));
        top.extend(sorted[..k].iter().map(|&at| segment[at].place()));
        indices.extend(&sorted[..k]);
    }
    everywhere(values, Segments::Bounds(bounds), tuning, |selector, values, device| {
        let case = format!("{case} of {} on {device}", std::any::type_name::<T>());
        assert_eq!(places(&selector.kth(values, ks, order).unwrap()), kth, "{case}");
        let found = selector.top(values, k, order).unwrap();
        assert_eq!((&places(&found.0), &found.1), (&top, &indices), "{case}");
    });
}
