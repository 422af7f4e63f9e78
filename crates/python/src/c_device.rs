//! Arrow's C device interface, through which libraries share tables that lie on a GPU.
//!
//! A batch is an array of structs, as in `c_stream`. Only its buffers are in device memory.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_schema::{ArrowError, Schema, SchemaRef};
use gpu::Pointer;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use resident::{ForeignArray, Memory};

use crate::c_stream::{self, EINVAL, RawArray};
use crate::errors;

const STREAM_NAME: &CStr = c"arrow_device_array_stream";
const ARRAY_NAME: &CStr = c"arrow_device_array";
const SCHEMA_NAME: &CStr = c"arrow_schema";

const CPU: i32 = 1;
const CUDA: i32 = 2;
const CUDA_MANAGED: i32 = 13;

/// `struct ArrowDeviceArray`. Dropping it releases the array.
#[repr(C)]
pub struct DeviceArray {
    pub array: FFI_ArrowArray,
    device_id: i64,
    device_type: i32,
    /// A `CUevent*` that is passed once the buffers are written, or null if they are.
    sync_event: *const usize,
    reserved: [i64; 3],
}

// SAFETY: the interface lets any thread use and release an array.
unsafe impl Send for DeviceArray {}

/// `struct ArrowDeviceArrayStream`. Dropping it releases the stream.
#[repr(C)]
struct DeviceStream {
    device_type: i32,
    get_schema: Option<unsafe extern "C" fn(*mut Self, *mut FFI_ArrowSchema) -> c_int>,
    get_next: Option<unsafe extern "C" fn(*mut Self, *mut DeviceArray) -> c_int>,
    get_last_error: Option<unsafe extern "C" fn(*mut Self) -> *const c_char>,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut c_void,
}

// SAFETY: the same holds for a stream, one call at a time.
unsafe impl Send for DeviceStream {}

impl Drop for DeviceStream {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: it has not been released.
            unsafe { release(self) };
        }
    }
}

/// What an array that we made keeps alive.
struct Owned {
    addresses: Vec<u64>,
    children: Vec<*mut RawArray>,
    _buffers: Vec<Option<Memory>>,
}

unsafe extern "C" fn release_array(array: *mut RawArray) {
    // SAFETY: `array_of` made it, and it is released once. A consumer may have moved a child out, and has then
    // marked it as released, so that dropping it does nothing.
    unsafe {
        let owned = Box::from_raw((*array).private_data.cast::<Owned>());
        owned
            .children
            .iter()
            .for_each(|&child| drop(Box::from_raw(child.cast::<FFI_ArrowArray>())));
        (*array).release = None;
    }
}

fn array_of(
    rows: usize,
    buffers: Vec<Option<Memory>>,
    children: Vec<FFI_ArrowArray>,
) -> FFI_ArrowArray {
    let address = |buffer: &Option<Memory>| buffer.as_ref().map_or(0, |own| own.pointer.address());
    // Counting the missing values is left to whoever needs that.
    let null_count = if buffers[0].is_some() { -1 } else { 0 };
    let owned = Box::new(Owned {
        addresses: buffers.iter().map(address).collect(),
        children: children.into_iter().map(|child| Box::into_raw(Box::new(child)).cast()).collect(),
        _buffers: buffers,
    });
    let mut raw = RawArray {
        length: rows as i64,
        null_count,
        offset: 0,
        n_buffers: owned.addresses.len() as i64,
        n_children: owned.children.len() as i64,
        buffers: owned.addresses.as_ptr(),
        children: owned.children.as_ptr(),
        dictionary: null_mut(),
        release: Some(release_array),
        private_data: Box::into_raw(owned).cast(),
    };
    // SAFETY: it is a whole array, which this moves.
    unsafe { FFI_ArrowArray::from_raw((&raw mut raw).cast()) }
}

impl DeviceArray {
    fn new(array: FFI_ArrowArray, device_type: i32, device_id: i64) -> Self {
        Self { array, device_id, device_type, sync_event: null(), reserved: [0; 3] }
    }

    fn released() -> Self {
        Self::on_host(FFI_ArrowArray::empty())
    }

    pub fn on_host(array: FFI_ArrowArray) -> Self {
        Self::new(array, CPU, -1)
    }

    /// A batch whose columns have these buffers, which are written.
    pub fn on_gpu(gpu: usize, rows: usize, columns: Vec<Vec<Option<Memory>>>) -> Self {
        let children = columns.into_iter().map(|buffers| array_of(rows, buffers, Vec::new()));
        Self::new(array_of(rows, vec![None], children.collect()), CUDA, gpu as i64)
    }

    /// The number of its GPU, unless it is on the host.
    pub fn gpu(&self) -> Result<Option<usize>, ArrowError> {
        match self.device_type {
            CPU => Ok(None),
            CUDA | CUDA_MANAGED => Ok(Some(self.device_id.max(0) as usize)),
            other => Err(ArrowError::CDataInterface(format!(
                "a table on a device of type {other} cannot be read"
            ))),
        }
    }

    /// The `CUevent` to wait for before its buffers are read.
    pub fn event(&self) -> Option<usize> {
        // SAFETY: its producer keeps that alive as long as the array.
        unsafe { self.sync_event.as_ref() }.copied()
    }

    /// Whether a batch may have rows that are null as a whole.
    pub fn may_lack_rows(&self) -> bool {
        let has_bitmap = self.array.num_buffers() > 0 && !self.array.buffer(0).is_null();
        has_bitmap && self.array.null_count_opt() != Some(0)
    }

    /// One column of a batch.
    pub fn column(&self, place: usize) -> ForeignArray {
        let child = self.array.child(place);
        let buffer =
            |at| Pointer::at(if at < child.num_buffers() { child.buffer(at) as u64 } else { 0 });
        // An array without missing values may have a bitmap that means nothing.
        let validity = if child.null_count_opt() == Some(0) { Pointer::NULL } else { buffer(0) };
        ForeignArray {
            buffers: [validity, buffer(1), buffer(2)],
            offset: self.array.offset() + child.offset(),
            len: self.array.len(),
        }
    }
}

/// The private data of a stream that we made.
struct Batches {
    schema: SchemaRef,
    batches: std::vec::IntoIter<DeviceArray>,
}

unsafe extern "C" fn give_schema(stream: *mut DeviceStream, out: *mut FFI_ArrowSchema) -> c_int {
    // SAFETY: the consumer passes the stream that `export_stream` made, and has not released it.
    let own = unsafe { &*(*stream).private_data.cast::<Batches>() };
    let Ok(schema) = FFI_ArrowSchema::try_from(&*own.schema) else { return EINVAL };
    // SAFETY: the consumer passes room for a schema.
    unsafe { out.write(schema) };
    0
}

unsafe extern "C" fn give_next(stream: *mut DeviceStream, out: *mut DeviceArray) -> c_int {
    // SAFETY: as above. The interface allows one call at a time, and the consumer passes room for an array.
    unsafe {
        let own = &mut *(*stream).private_data.cast::<Batches>();
        out.write(own.batches.next().unwrap_or_else(DeviceArray::released));
    }
    0
}

unsafe extern "C" fn give_no_message(_: *mut DeviceStream) -> *const c_char {
    null()
}

unsafe extern "C" fn release_stream(stream: *mut DeviceStream) {
    // SAFETY: a stream is released once.
    unsafe {
        drop(Box::from_raw((*stream).private_data.cast::<Batches>()));
        (*stream).release = None;
    }
}

/// A capsule with some batches of one device. There is at least one.
pub fn export_stream(
    py: Python<'_>,
    schema: SchemaRef,
    batches: Vec<DeviceArray>,
) -> PyResult<Bound<'_, PyCapsule>> {
    let stream = DeviceStream {
        device_type: batches[0].device_type,
        get_schema: Some(give_schema),
        get_next: Some(give_next),
        get_last_error: Some(give_no_message),
        release: Some(release_stream),
        private_data: Box::into_raw(Box::new(Batches { schema, batches: batches.into_iter() }))
            .cast(),
    };
    PyCapsule::new_with_value(py, stream, STREAM_NAME)
}

/// The capsules of a schema and of one batch.
pub fn export_array<'py>(
    py: Python<'py>,
    schema: &Schema,
    batch: DeviceArray,
) -> PyResult<[Bound<'py, PyCapsule>; 2]> {
    let schema = FFI_ArrowSchema::try_from(schema).map_err(errors::of_arrow)?;
    Ok([
        PyCapsule::new_with_value(py, schema, SCHEMA_NAME)?,
        PyCapsule::new_with_value(py, batch, ARRAY_NAME)?,
    ])
}

/// Another library's table.
pub struct Imported {
    pub c_schema: FFI_ArrowSchema,
    pub schema: SchemaRef,
    pub batches: Vec<DeviceArray>,
}

impl Imported {
    fn new(c_schema: FFI_ArrowSchema, batches: Vec<DeviceArray>) -> PyResult<Self> {
        let schema: Arc<Schema> = c_stream::schema_of_table(&c_schema)?;
        Ok(Self { c_schema, schema, batches })
    }
}

impl DeviceStream {
    fn check(&mut self, status: Option<c_int>) -> PyResult<()> {
        if status == Some(0) {
            return Ok(());
        }
        // SAFETY: the last call failed, so its message may be asked for. That lives until the next call.
        let failure =
            unsafe { c_stream::failure(self.get_last_error.map_or(null(), |last| last(self))) };
        Err(errors::of_arrow(failure))
    }

    fn read_all(mut self) -> PyResult<Imported> {
        let mut schema = FFI_ArrowSchema::empty();
        // SAFETY: the stream is not released.
        let status = self.get_schema.map(|get| unsafe { get(&mut self, &mut schema) });
        self.check(status)?;
        let mut batches = Vec::new();
        loop {
            let mut batch = DeviceArray::released();
            // SAFETY: as above.
            let status = self.get_next.map(|get| unsafe { get(&mut self, &mut batch) });
            self.check(status)?;
            if batch.array.is_released() {
                return Imported::new(schema, batches);
            }
            batches.push(batch);
        }
    }
}

/// Takes over the batches of another library's stream.
pub fn import_stream(capsule: &Bound<'_, PyCapsule>) -> PyResult<Imported> {
    let theirs = capsule.pointer_checked(Some(STREAM_NAME))?.as_ptr().cast::<DeviceStream>();
    // SAFETY: a capsule of this name holds a stream, which is moved out and left marked as released.
    let stream = unsafe {
        let stream = theirs.read();
        (*theirs).release = None;
        stream
    };
    if stream.release.is_none() {
        return Err(errors::of_arrow(ArrowError::CDataInterface(
            "the table's stream has been read".into(),
        )));
    }
    // The producer's own threads may need the interpreter.
    capsule.py().detach(move || stream.read_all())
}

/// The same for one batch.
pub fn import_array(
    schema: &Bound<'_, PyCapsule>,
    array: &Bound<'_, PyCapsule>,
) -> PyResult<Imported> {
    let schema = schema.pointer_checked(Some(SCHEMA_NAME))?.as_ptr();
    let array = array.pointer_checked(Some(ARRAY_NAME))?.as_ptr().cast::<DeviceArray>();
    // SAFETY: capsules of these names hold those two, which are moved out and left marked as released.
    let (schema, batch) = unsafe {
        (FFI_ArrowSchema::from_raw(schema.cast()), array.replace(DeviceArray::released()))
    };
    if batch.array.is_released() {
        return Err(errors::of_arrow(ArrowError::CDataInterface(
            "the table's array has been read".into(),
        )));
    }
    Imported::new(schema, vec![batch])
}
