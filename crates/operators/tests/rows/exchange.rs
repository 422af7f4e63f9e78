//! Columns to and from Arrow's layout in device memory.

use std::sync::Arc;

use arrow_array::*;
use arrow_schema::{DataType, Field};
use gpu::{Buffer, LazyPool, Pointer};
use resident::{Column, ForeignArray, Gpu};

fn arrays() -> Vec<ArrayRef> {
    let numbers = || (0..100i64).map(|row| (row % 7 != 3).then_some((row - 50) * 3));
    let texts = || numbers().map(|own| own.map(|own| "é".repeat(own.unsigned_abs() as usize % 20)));
    let decimals = Decimal128Array::from_iter(numbers().map(|own| own.map(i128::from)));
    vec![
        Arc::new(Int64Array::from_iter(numbers())),
        Arc::new(UInt8Array::from_iter_values(150..250)),
        Arc::new(Int16Array::from_iter_values(-50..50)),
        Arc::new(Float32Array::from_iter(numbers().map(|own| own.map(|own| own as f32 / 4.0)))),
        Arc::new(BooleanArray::from_iter(numbers().map(|own| own.map(|own| own % 2 == 0)))),
        Arc::new(Date32Array::from_iter_values(0..100)),
        Arc::new(decimals.with_data_type(DataType::Decimal128(15, 2))),
        Arc::new(StringArray::from_iter(texts())),
        Arc::new(LargeStringArray::from_iter(texts())),
    ]
}

fn on_host(column: &Column, data_type: &DataType) -> ArrayRef {
    arrow_cast::cast(&column.download(0..column.row_count()).unwrap(), data_type).unwrap()
}

fn gpus() -> impl Iterator<Item = Gpu> {
    emulator::devices()
        .into_iter()
        .map(|device| Gpu::new(LazyPool::default().get_or_open(|| Ok(device)).unwrap()))
}

#[test]
fn arrays_with_offsets_become_one_column() {
    for (gpu, array) in
        gpus().flat_map(|gpu| arrays().into_iter().map(move |array| (gpu.clone(), array)))
    {
        let data = array.to_data();
        let send =
            |bytes: &arrow_buffer::Buffer| Buffer::<u8>::from_slice(gpu.device(), bytes).unwrap();
        let validity = data.nulls().map(|nulls| send(nulls.buffer()));
        let others = Vec::from_iter(data.buffers().iter().map(send));
        let buffers = [validity.as_ref(), others.first(), others.get(1)];
        let buffers = buffers.map(|buffer| buffer.map_or(Pointer::NULL, Buffer::pointer));

        let parts = [(5, 37), (0, 0), (41, 59)];
        let foreign = parts.map(|(offset, len)| ForeignArray { buffers, offset, len });
        // SAFETY: they are parts of the array that was just sent.
        let column = unsafe { Column::import(&gpu, array.data_type(), &foreign) }.unwrap();
        drop((validity, others));
        let expected =
            arrow_select::concat::concat(&[&array.slice(5, 37), &array.slice(41, 59)]).unwrap();
        assert_eq!(&on_host(&column, array.data_type()), &expected);
    }
}

#[test]
fn what_is_given_can_be_taken() {
    for (gpu, array) in
        gpus().flat_map(|gpu| arrays().into_iter().map(move |array| (gpu.clone(), array)))
    {
        let field = Field::new("x", array.data_type().clone(), true);
        let plain = arrow_cast::cast(&array, &column::arrays::plain_type(&field)).unwrap();
        let column = Column::upload(&gpu, &field, &plain).unwrap();
        let given = column.export(3..90).unwrap().unwrap();
        let pointer = |at: usize| {
            given.get(at).and_then(Option::as_ref).map_or(Pointer::NULL, |own| own.pointer)
        };
        let foreign = ForeignArray { buffers: [0, 1, 2].map(pointer), offset: 0, len: 87 };
        // SAFETY: it is the whole array, and the work is on one stream.
        let taken =
            unsafe { Column::import(&gpu, &column.exported_type().unwrap(), &[foreign]) }.unwrap();
        assert_eq!(&on_host(&taken, array.data_type()), &array.slice(3, 87));
    }
}
