//! Tables to and from the batches of `c_device`. Those on a GPU are copied there, and never visit the host.

use std::sync::Arc;

use arrow_array::ffi::FFI_ArrowArray;
use arrow_array::{Array, RecordBatch, StructArray};
use arrow_schema::{Field, Schema, SchemaRef};
use column::arrays::plain_type;
use column::{Error, Result, quoted, type_name};
use operators::on_gpu::Frame;
use resident::{Column, Gpu, foreign_width};

use crate::c_device::{DeviceArray, Imported};

/// The frame of some batches of the host.
pub fn upload(gpu: &Gpu, schema: &SchemaRef, batches: &[RecordBatch]) -> Result<Frame> {
    let of_arrow = |error: arrow_schema::ArrowError| Error::Usage(error.to_string());
    let all = arrow_select::concat::concat_batches(schema, batches).map_err(of_arrow)?;
    let mut columns = Vec::new();
    for (field, array) in schema.fields().iter().zip(all.columns()) {
        let array = arrow_cast::cast(array, &plain_type(field)).map_err(of_arrow)?;
        columns.push(Column::upload(gpu, field, &array)?);
    }
    Ok(Frame { schema: schema.clone(), rows: all.num_rows(), columns })
}

/// At least one batch with a frame's rows on its GPU, and their schema. It gives nothing if some column has a
/// type that stays on the host.
pub fn export(
    frame: &Frame,
    gpu: &Gpu,
    ordinal: usize,
) -> Result<Option<(SchemaRef, Vec<DeviceArray>)>> {
    let mut fields = Vec::new();
    for (field, column) in frame.schema.fields().iter().zip(&frame.columns) {
        let Some(data_type) = column.exported_type() else { return Ok(None) };
        fields.push(Field::new(field.name(), data_type, true));
    }
    let mut batches = Vec::new();
    let mut first = 0;
    let mut most_rows = frame.rows;
    while batches.is_empty() || first < frame.rows {
        let rows = first..frame.rows.min(first + most_rows);
        let columns = frame.columns.iter().map(|column| column.export(rows.clone()));
        match columns.collect::<resident::Result<Option<Vec<_>>>>()? {
            Some(columns) => {
                batches.push(DeviceArray::on_gpu(ordinal, rows.len(), columns));
                first = rows.end;
            }
            None => most_rows = rows.len().div_ceil(2),
        }
    }
    // So the taker needs no event to wait for.
    gpu.device().synchronize()?;
    Ok(Some((Arc::new(Schema::new(fields)), batches)))
}

/// A batch that stays on the host.
pub fn export_from_host(batch: RecordBatch) -> DeviceArray {
    DeviceArray::on_host(FFI_ArrowArray::new(&StructArray::from(batch).into_data()))
}

/// A copy of batches that all lie on this GPU.
pub fn import(gpu: &Gpu, Imported { schema, batches, .. }: &Imported) -> Result<Frame> {
    for event in batches.iter().filter_map(DeviceArray::event) {
        // SAFETY: its batch is alive.
        unsafe { gpu.device().wait_for_event(event)? };
    }
    let mut columns = Vec::new();
    for (place, field) in schema.fields().iter().enumerate() {
        if foreign_width(field.data_type()).is_none() || field.extension_type_name().is_some() {
            return Err(Error::Usage(format!(
                "the column {} is {}, which cannot be taken from a GPU; leave it out, or give the table on the host",
                quoted(field.name().as_bytes()),
                type_name(field.data_type())
            )));
        }
        let arrays = Vec::from_iter(batches.iter().map(|batch| batch.column(place)));
        // SAFETY: a stream's batches have its schema, and their events have passed.
        columns.push(unsafe { Column::import(gpu, field.data_type(), &arrays)? });
    }
    let rows = batches.iter().map(|batch| batch.array.len()).sum();
    Ok(Frame { schema: schema.clone(), rows, columns })
}
