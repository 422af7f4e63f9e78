//! Takes and sorts a sample of values that are on the GPU, so that only a few keys come back.

use gpu::primitives::{Key, Sort};
use gpu::{Buffer, Device, Kernel, Result, Staging};

use super::passes::MODULE;
use crate::layout::{Array, Coding, PickArguments, SAMPLE_THREADS, SampleArguments};

pub struct Samplers {
    device: Device,
    pick: Kernel<PickArguments>,
    places: Buffer<u64>,
    narrow: Option<Sampler<u32>>,
    wide: Option<Sampler<u64>>,
}

struct Sampler<K> {
    kernel: Kernel<SampleArguments>,
    sort: Sort<K>,
    keys: Buffer<K>,
    /// The sort moves a value with each key. Nothing reads them.
    values: Buffer<u32>,
}

impl Samplers {
    pub fn new(device: &Device) -> Result<Self> {
        let pick = Kernel::load(device, &MODULE, "pick_keys", SAMPLE_THREADS)?;
        let places = Buffer::new(device, 0)?;
        Ok(Self { device: device.clone(), pick, places, narrow: None, wide: None })
    }

    /// The keys at `places` in a sorted sample of `array`.
    pub fn sketch(
        &mut self,
        array: Array,
        size: usize,
        places: &[u64],
        staging: &mut Staging,
    ) -> Result<Vec<u64>> {
        if self.places.len() < places.len() {
            self.places = Buffer::new(&self.device, places.len())?;
        }
        staging.send(&self.places, 0, places)?;
        let array = match array.coding.key_bytes() {
            4 => sorted_sample(&self.device, &mut self.narrow, array, size)?,
            _ => sorted_sample(&self.device, &mut self.wide, array, size)?,
        };
        let count = places.len();
        let arguments = PickArguments { array, places: self.places.pointer(), count: count as u64 };
        // SAFETY: the places were just written, and lie in the sample.
        unsafe { self.pick.launch(count.div_ceil(SAMPLE_THREADS as usize), &arguments)? };
        staging.fetch_all(&self.places, 0..count)
    }
}

fn sorted_sample<K: Key>(
    device: &Device,
    held: &mut Option<Sampler<K>>,
    array: Array,
    size: usize,
) -> Result<Array> {
    let sampler = match held.take().filter(|sampler| sampler.keys.len() >= size) {
        Some(sampler) => held.insert(sampler),
        None => {
            let name = format!("sample_keys_{}", 8 * size_of::<K>());
            held.insert(Sampler {
                kernel: Kernel::load(device, &MODULE, &name, SAMPLE_THREADS)?,
                sort: Sort::new(device, size)?,
                keys: Buffer::new(device, size)?,
                values: Buffer::zeroed(device, size)?,
            })
        }
    };
    let address: u64 = bytemuck::cast(sampler.keys.pointer());
    let arguments = SampleArguments { array, sample: bytemuck::cast(address), size: size as u64 };
    // SAFETY: the source vouches for the array, and the keys have room for the sample.
    unsafe { sampler.kernel.launch(size.div_ceil(SAMPLE_THREADS as usize), &arguments)? };
    let bits = 8 * array.coding.width as u32;
    sampler.sort.sort((&mut sampler.keys, &mut sampler.values), size, bits)?;
    Ok(Array::at(address, size, Coding::plain(size_of::<K>())))
}
