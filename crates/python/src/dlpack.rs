//! CUDA tensors as DLPack describes them, in version 1 and before it.

use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};

use arrow_schema::DataType;
use gpu::Buffer;
use pyo3::exceptions::{PyBufferError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors;
use crate::extent::{BFLOAT, Extent};

/// `kDLCUDA` and `kDLCUDAManaged`.
const CUDA_DEVICES: [i32; 2] = [2, 13];
/// `kDLInt`, `kDLUInt`, `kDLFloat` and `kDLBfloat`, each with its kind.
const KINDS: [(u8, u8); 4] = [(0, b'i'), (1, b'u'), (2, b'f'), (4, BFLOAT)];

/// `DLTensor`, with which a `DLManagedTensor` starts.
#[repr(C)]
struct Tensor {
    data: *const c_void,
    device_type: i32,
    device_id: i32,
    dimensions: i32,
    type_code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

type Deleter = unsafe extern "C" fn(*mut c_void);

/// `DLManagedTensor`.
#[repr(C)]
struct Managed {
    tensor: Tensor,
    manager: *mut c_void,
    deleter: Option<Deleter>,
}

/// `DLManagedTensorVersioned`. Another major version may have another layout after the version.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    manager: *mut c_void,
    deleter: Option<Deleter>,
    flags: u64,
    tensor: Tensor,
}

/// One of those two, and all that it points to. Its address is that of its header.
#[repr(C)]
struct Exported<Header> {
    header: Header,
    /// The tensor's length, and then its stride.
    sizes: Box<[i64; 2]>,
    values: Buffer<u64>,
}

trait Header: Sized {
    /// That of a capsule which nobody has taken.
    const NAME: &CStr;

    fn of(tensor: Tensor) -> Self;
}

impl Header for Managed {
    const NAME: &CStr = c"dltensor";

    fn of(tensor: Tensor) -> Self {
        Self { tensor, manager: ptr::null_mut(), deleter: Some(delete::<Self>) }
    }
}

impl Header for Versioned {
    const NAME: &CStr = c"dltensor_versioned";

    fn of(tensor: Tensor) -> Self {
        Self {
            version: [1, 0],
            manager: ptr::null_mut(),
            deleter: Some(delete::<Self>),
            flags: 0,
            tensor,
        }
    }
}

unsafe extern "C" fn delete<H>(exported: *mut c_void) {
    // SAFETY: `capsule_of` boxed it, and a tensor is deleted once.
    drop(unsafe { Box::from_raw(exported.cast::<Exported<H>>()) });
}

/// Whoever takes a tensor renames its capsule, and deletes the tensor later.
unsafe extern "C" fn delete_unless_taken<H: Header>(capsule: *mut pyo3::ffi::PyObject) {
    // SAFETY: Python calls this with the capsule, which has the tensor while it has this name.
    unsafe {
        if pyo3::ffi::PyCapsule_IsValid(capsule, H::NAME.as_ptr()) == 1 {
            delete::<H>(pyo3::ffi::PyCapsule_GetPointer(capsule, H::NAME.as_ptr()));
        }
    }
}

fn capsule_of<H: Header>(py: Python<'_>, exported: Exported<H>) -> PyResult<Bound<'_, PyCapsule>> {
    let pointer = NonNull::from(Box::leak(Box::new(exported))).cast();
    // SAFETY: the pointer is to what a capsule of this name holds, and the destructor knows its type.
    unsafe {
        PyCapsule::new_with_pointer_and_destructor(
            py,
            pointer,
            H::NAME,
            Some(delete_unless_taken::<H>),
        )
    }
}

/// A tensor of so many integers or floats. It owns their memory.
pub fn export<'py>(
    py: Python<'py>,
    values: Buffer<u64>,
    count: usize,
    data_type: &DataType,
    gpu: usize,
    is_versioned: bool,
) -> PyResult<Bound<'py, PyCapsule>> {
    let kinds =
        [data_type.is_signed_integer(), data_type.is_unsigned_integer(), data_type.is_floating()];
    let sizes = Box::new([count as i64, 1]);
    let tensor = Tensor {
        data: values.pointer().address() as *const c_void,
        device_type: CUDA_DEVICES[0],
        device_id: gpu as i32,
        dimensions: 1,
        type_code: kinds.iter().position(|&is| is).expect("they are numbers") as u8,
        bits: 8 * data_type.primitive_width().expect("they are numbers") as u8,
        lanes: 1,
        shape: &sizes[0],
        strides: &sizes[1],
        byte_offset: 0,
    };
    match is_versioned {
        true => capsule_of(py, Exported { header: Versioned::of(tensor), sizes, values }),
        false => capsule_of(py, Exported { header: Managed::of(tensor), sizes, values }),
    }
}

fn tensor_in<'a>(capsule: &'a Bound<'_, PyCapsule>) -> PyResult<&'a Tensor> {
    if capsule.is_valid_checked(Some(c"dltensor")) {
        // SAFETY: a capsule of this name holds a `DLManagedTensor` as long as it lives.
        return Ok(unsafe { capsule.pointer_checked(Some(c"dltensor"))?.cast().as_ref() });
    }
    let versioned =
        capsule.pointer_checked(Some(c"dltensor_versioned"))?.cast::<Versioned>().as_ptr();
    // SAFETY: a capsule of this name holds one of some version, and all start with their version.
    match unsafe { (*versioned).version } {
        // SAFETY: that is this layout's.
        [1, _] => Ok(unsafe { &(*versioned).tensor }),
        [major, _] => Err(PyBufferError::new_err(format!("DLPack {major} is too new"))),
    }
}

/// Where a tensor's numbers are, if they are compact and in row order.
pub fn extent(capsule: &Bound<'_, PyCapsule>) -> PyResult<Option<Extent>> {
    let tensor = tensor_in(capsule)?;
    if !CUDA_DEVICES.contains(&tensor.device_type) {
        return Err(PyBufferError::new_err("the tensor is not on a CUDA device"));
    }
    let is_plain = tensor.lanes == 1 && tensor.bits.is_multiple_of(8);
    let Some(&(_, kind)) = KINDS.iter().find(|(code, _)| is_plain && *code == tensor.type_code)
    else {
        return Err(PyTypeError::new_err("the values must be integers or floats"));
    };
    let mut count = 1;
    let mut is_compact = true;
    for axis in (0..tensor.dimensions as usize).rev() {
        // SAFETY: the shape has a length for each axis, and so have the strides unless they are null.
        let (length, stride) = unsafe {
            (
                *tensor.shape.add(axis),
                if tensor.strides.is_null() { count } else { *tensor.strides.add(axis) },
            )
        };
        is_compact &= length == 1 || stride == count;
        count *= length;
    }
    Ok((is_compact || count == 0).then_some(Extent {
        gpu: Some(tensor.device_id as usize),
        address: tensor.data as u64 + tensor.byte_offset,
        count: count as usize,
        code: (kind, usize::from(tensor.bits / 8)),
    }))
}

/// The stream on which a GPU's kernels will run. A tensor's producer makes it wait for its own.
#[pyfunction]
pub fn gpu_stream(py: Python<'_>, gpu: usize) -> PyResult<Option<usize>> {
    let device = py.detach(|| warpmill::internal::open_gpu(gpu)).map_err(errors::of_job)?;
    Ok(device.compute_stream())
}
