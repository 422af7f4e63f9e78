//! Arrow's C stream interface, in the capsules through which Python's libraries share tables.

use std::ffi::{CStr, c_char, c_int, c_void};

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream as Stream;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchOptions, StructArray};
use arrow_schema::{ArrowError, DataType, FieldRef, Schema, SchemaRef};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors;

const CAPSULE_NAME: &CStr = c"arrow_array_stream";
/// The interface has a table as a column of structs.
const STRUCT_FORMAT: &str = "+s";
pub const EINVAL: c_int = 22;

/// A capsule that releases the stream unless a consumer has moved it out.
pub fn export<'py>(
    py: Python<'py>,
    schema: SchemaRef,
    batches: impl Iterator<Item = Result<RecordBatch, ArrowError>> + Send + 'static,
) -> PyResult<Bound<'py, PyCapsule>> {
    let stream = Stream::new(Box::new(RecordBatchIterator::new(batches, schema)));
    PyCapsule::new_with_value(py, stream, CAPSULE_NAME)
}

/// The private data of a column's stream. The arrow crate exports only streams of tables.
struct ColumnStream {
    field: FieldRef,
    chunks: std::vec::IntoIter<ArrayRef>,
}

unsafe extern "C" fn column_schema(stream: *mut Stream, out: *mut FFI_ArrowSchema) -> c_int {
    // SAFETY: the consumer passes the stream that `export_column` made, and has not released it.
    let column = unsafe { &*(*stream).private_data().cast::<ColumnStream>() };
    let Ok(schema) = FFI_ArrowSchema::try_from(&*column.field) else { return EINVAL };
    // SAFETY: the consumer passes room for a schema.
    unsafe { out.write(schema) };
    0
}

unsafe extern "C" fn next_chunk(stream: *mut Stream, out: *mut FFI_ArrowArray) -> c_int {
    // SAFETY: as in `column_schema`, and the interface allows one call at a time.
    let column = unsafe { &mut *(*stream).private_data().cast::<ColumnStream>() };
    let array = match column.chunks.next() {
        Some(chunk) => FFI_ArrowArray::new(&chunk.to_data()),
        None => FFI_ArrowArray::empty(),
    };
    // SAFETY: the consumer passes room for an array.
    unsafe { out.write(array) };
    0
}

unsafe extern "C" fn no_message(_: *mut Stream) -> *const c_char {
    std::ptr::null()
}

unsafe extern "C" fn release_column(stream: *mut Stream) {
    // SAFETY: a stream is released once, and an empty one is marked as released.
    unsafe {
        drop(Box::from_raw((*stream).private_data().cast::<ColumnStream>()));
        stream.write(Stream::empty());
    }
}

/// The same capsule for a stream of plain arrays.
pub fn export_column(
    py: Python<'_>,
    field: FieldRef,
    chunks: Vec<ArrayRef>,
) -> PyResult<Bound<'_, PyCapsule>> {
    let column = Box::new(ColumnStream { field, chunks: chunks.into_iter() });
    // SAFETY: these functions take the private data for what it is, and the last one frees it.
    let stream = unsafe {
        Stream::new_unchecked(
            Some(column_schema),
            Some(next_chunk),
            Some(no_message),
            Some(release_column),
            Box::into_raw(column).cast(),
        )
    };
    PyCapsule::new_with_value(py, stream, CAPSULE_NAME)
}

/// The interface's `struct ArrowArray`, whose fields the arrow crate keeps private.
#[repr(C)]
pub struct RawArray {
    pub length: i64,
    pub null_count: i64,
    pub offset: i64,
    pub n_buffers: i64,
    pub n_children: i64,
    pub buffers: *const u64,
    pub children: *const *mut Self,
    pub dictionary: *mut Self,
    pub release: Option<unsafe extern "C" fn(*mut Self)>,
    pub private_data: *mut c_void,
}

/// Polars gives an array of the type Null a buffer, which the interface does not, and the arrow
/// crate refuses that.
///
/// # Safety
/// The array is one of this schema, and is not released.
unsafe fn hide_buffers_of_nulls(array: *mut RawArray, schema: &FFI_ArrowSchema) {
    // SAFETY: the caller vouches for the array, and so for its children.
    unsafe {
        if schema.format() == "n" {
            (*array).n_buffers = 0;
        }
        for (at, child) in schema.children().enumerate().take((*array).n_children as usize) {
            hide_buffers_of_nulls(*(*array).children.add(at), child);
        }
    }
}

/// The schema of a table, which a lone column does not have.
pub fn schema_of_table(c_schema: &FFI_ArrowSchema) -> PyResult<SchemaRef> {
    if c_schema.format() != STRUCT_FORMAT {
        return Err(PyTypeError::new_err("an input must be a table, and not one column"));
    }
    Ok(Schema::try_from(c_schema).map_err(errors::of_arrow)?.into())
}

/// A batch in host memory, given its schema in both its forms.
///
/// # Safety
/// The array is one of this schema, and is not released.
pub unsafe fn batch_of(
    mut array: FFI_ArrowArray,
    c_schema: &FFI_ArrowSchema,
    schema: &SchemaRef,
) -> Result<RecordBatch, ArrowError> {
    // SAFETY: the caller vouches for the array.
    let data = unsafe {
        hide_buffers_of_nulls((&raw mut array).cast(), c_schema);
        from_ffi_and_data_type(array, DataType::Struct(schema.fields().clone()))?
    };
    // A table may have rows but no columns.
    let options = RecordBatchOptions::new().with_row_count(Some(data.len()));
    if data.null_count() > 0 {
        return Err(missing_rows());
    }
    let (_, columns, _) = StructArray::from(data).into_parts();
    RecordBatch::try_new_with_options(schema.clone(), columns, &options)
}

/// The error for an array of structs that has nulls. Its members hold anything there.
pub fn missing_rows() -> ArrowError {
    ArrowError::CDataInterface(
        "a table's rows cannot be null; give the array as a column of a table".into(),
    )
}

/// The error of a stream that has failed.
///
/// # Safety
/// The text is a C string, or null.
pub unsafe fn failure(text: *const c_char) -> ArrowError {
    let mut message = String::from("the table's stream failed");
    if !text.is_null() {
        // SAFETY: the caller vouches for it.
        message += &format!(": {}", unsafe { CStr::from_ptr(text) }.to_string_lossy());
    }
    ArrowError::CDataInterface(message)
}

/// Another library's stream of a table.
struct Producer(Stream);

impl Producer {
    fn check(&mut self, status: Option<c_int>) -> Result<(), ArrowError> {
        if status == Some(0) {
            return Ok(());
        }
        let last_error = self.0.get_last_error();
        // SAFETY: the last call failed, so its message may be asked for. That lives until the next call.
        Err(unsafe { failure(last_error.map_or(std::ptr::null(), |last| last(&raw mut self.0))) })
    }

    fn schema(&mut self) -> Result<FFI_ArrowSchema, ArrowError> {
        if self.0.release().is_none() {
            return Err(ArrowError::CDataInterface("the table's stream has been read".into()));
        }
        let mut schema = FFI_ArrowSchema::empty();
        // SAFETY: the stream is not released.
        let status = self.0.get_schema().map(|get| unsafe { get(&raw mut self.0, &mut schema) });
        self.check(status)?;
        Ok(schema)
    }

    /// The next batch, given the stream's own schema in both its forms.
    fn next(
        &mut self,
        c_schema: &FFI_ArrowSchema,
        schema: &SchemaRef,
    ) -> Result<Option<RecordBatch>, ArrowError> {
        let mut array = FFI_ArrowArray::empty();
        // SAFETY: the stream gave a schema, so it is not released.
        let status = self.0.get_next().map(|get| unsafe { get(&raw mut self.0, &mut array) });
        self.check(status)?;
        if array.is_released() {
            return Ok(None);
        }
        // SAFETY: a stream's arrays have its schema.
        unsafe { batch_of(array, c_schema, schema) }.map(Some)
    }

    fn read_all(mut self, py: Python<'_>) -> PyResult<(SchemaRef, Vec<RecordBatch>)> {
        // The producer's own threads may need the interpreter.
        py.detach(move || {
            let c_schema = self.schema().map_err(errors::of_arrow)?;
            let schema = schema_of_table(&c_schema)?;
            let mut batches = Vec::new();
            while let Some(batch) = self.next(&c_schema, &schema).map_err(errors::of_arrow)? {
                batches.push(batch);
                Python::attach(|py| py.check_signals())?;
            }
            Ok((schema, batches))
        })
    }
}

/// Takes over another library's stream. The batches share that library's memory.
pub fn import(capsule: &Bound<'_, PyCapsule>) -> PyResult<(SchemaRef, Vec<RecordBatch>)> {
    let pointer = capsule.pointer_checked(Some(CAPSULE_NAME))?;
    // SAFETY: a capsule of this name holds an `ArrowArrayStream`, which is left marked as released.
    let stream = unsafe { Stream::from_raw(pointer.as_ptr().cast()) };
    Producer(stream).read_all(capsule.py())
}
