//! CUDA tensors as DLPack describes them, in version 1 and before it.

use std::ffi::c_void;

use pyo3::exceptions::{PyBufferError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors;
use crate::extent::Extent;

/// `kDLCUDA` and `kDLCUDAManaged`.
const CUDA_DEVICES: [i32; 2] = [2, 13];
/// NumPy's letters for `kDLInt`, `kDLUInt` and `kDLFloat`.
const KINDS: [u8; 3] = *b"iuf";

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

/// `DLManagedTensorVersioned`. Another major version may have another layout after the version.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    _manager: *const c_void,
    _deleter: *const c_void,
    _flags: u64,
    tensor: Tensor,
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
    let kind = KINDS
        .get(usize::from(tensor.type_code))
        .filter(|_| tensor.lanes == 1 && tensor.bits.is_multiple_of(8));
    let kind =
        *kind.ok_or_else(|| PyTypeError::new_err("the values must be integers or floats"))?;
    let (mut count, mut is_compact) = (1, true);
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
