//! A table of another library's CUDA tensors. It is a copy on their GPU, since tables never change and tensors do.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};
use operators::on_gpu::Frame;
use pyo3::Py;
use resident::{Column, Gpu};

use crate::array::Array;
use crate::extent::Code;

fn type_of(code: Code) -> column::Result<DataType> {
    Ok(match code {
        (b'i', 1) => DataType::Int8,
        (b'i', 2) => DataType::Int16,
        (b'i', 4) => DataType::Int32,
        (b'i', 8) => DataType::Int64,
        (b'u', 1) => DataType::UInt8,
        (b'u', 2) => DataType::UInt16,
        (b'u', 4) => DataType::UInt32,
        (b'u', 8) => DataType::UInt64,
        (b'f', 4) => DataType::Float32,
        (b'f', 8) => DataType::Float64,
        _ => return Err(column::Error::Usage("a tensor's numbers are wider than 64 bits".into())),
    })
}

/// The columns of `Table.from_tensors`.
pub fn frame(gpu: &Gpu, tensors: &[(String, Py<Array>, bool)]) -> column::Result<Frame> {
    let first = tensors[0].1.get().extent();
    let mut fields = Vec::new();
    let mut columns = Vec::new();
    for (name, array, is_bool) in tensors {
        let extent = array.get().extent();
        assert!(extent.gpu == first.gpu && extent.count == first.count);
        let data_type = if *is_bool { DataType::Boolean } else { type_of(extent.code)? };
        fields.push(Field::new(name, data_type.clone(), true));
        // SAFETY: the array keeps so many aligned numbers there.
        columns.push(unsafe { Column::copy_of(gpu, extent.address, extent.count, data_type)? });
    }
    Ok(Frame { schema: Arc::new(Schema::new(fields)), rows: first.count, columns })
}
