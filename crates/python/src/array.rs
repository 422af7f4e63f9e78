//! Numbers that lie one after another in another library's memory, on the host or on a GPU.

use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use warpmill::select::{Bfloat16, Float16};

use crate::dlpack;
use crate::extent::{BFLOAT, Code, Extent};

/// A type that an array can have. Every pattern of its bits is a value.
pub trait Number: warpmill::select::Element + Default {
    const CODE: Code;
    /// The type that NumPy gets for it.
    type Given: numpy::Element + From<Self>;
}

macro_rules! numbers {
    ($($kind:expr => $($number:ty as $given:ty),*;)*) => {$($(
        impl Number for $number {
            const CODE: Code = ($kind, size_of::<Self>());
            type Given = $given;
        }
    )*)*};
}

numbers! {
    b'u' => u8 as u8, u16 as u16, u32 as u32, u64 as u64;
    b'i' => i8 as i8, i16 as i16, i32 as i32, i64 as i64;
    b'f' => Float16 as f32, f32 as f32, f64 as f64;
    BFLOAT => Bfloat16 as f32;
}

/// Evaluates `$body` with `T` as the type of number that has a code.
macro_rules! with_type {
    ($code:expr, $body:expr) => {{
        use warpmill::select::{Bfloat16, Float16};
        with_type!($code, $body, f32 f64 Float16 Bfloat16 i8 i16 i32 i64 u8 u16 u32 u64)
    }};
    ($code:expr, $body:expr, $($number:ty)*) => {
        match $code {
            $(<$number as $crate::array::Number>::CODE => {
                type T = $number;
                $body
            })*
            _ => Err(pyo3::exceptions::PyTypeError::new_err("the values must be integers or floats")),
        }
    };
}
pub(crate) use with_type;

/// It keeps the memory alive, and never changes it.
#[pyclass(frozen, module = "warpmill._native")]
pub struct Array {
    extent: Extent,
    _owner: Py<PyAny>,
}

impl Array {
    fn new(extent: Option<Extent>, owner: Bound<'_, PyAny>) -> PyResult<Self> {
        let is_aligned = |extent: &Extent| {
            extent.count == 0 || extent.address.is_multiple_of(extent.code.1 as u64)
        };
        let refusal =
            || PyTypeError::new_err("the array must be compact, aligned and in row order");
        Ok(Self { extent: extent.filter(is_aligned).ok_or_else(refusal)?, _owner: owner.unbind() })
    }

    pub fn extent(&self) -> Extent {
        self.extent
    }

    /// Its numbers, which must be on the host and of this type.
    pub fn as_slice<T: Number>(&self) -> &[T] {
        let Extent { gpu, address, count, code } = self.extent;
        assert!(gpu.is_none() && code == T::CODE, "the Python side converts arrays");
        if count == 0 {
            return &[];
        }
        // SAFETY: the owner has so many aligned numbers there. As with NumPy's own functions, a
        // program must not change an array while a call reads it.
        unsafe { std::slice::from_raw_parts(address as *const T, count) }
    }
}

#[pymethods]
impl Array {
    #[staticmethod]
    fn from_numpy(array: Bound<'_, PyUntypedArray>) -> PyResult<Self> {
        let dtype = array.dtype();
        // SAFETY: it is a live array.
        let address =
            unsafe { (*numpy::npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data } as u64;
        let extent = Extent {
            gpu: None,
            address,
            count: array.len(),
            code: (dtype.kind(), dtype.itemsize()),
        };
        let is_plain = array.is_c_contiguous() && dtype.is_native_byteorder() != Some(false);
        Self::new(is_plain.then_some(extent), array.into_any())
    }

    /// The capsule is not consumed, so its own destructor frees the tensor when this is dropped.
    #[staticmethod]
    fn from_dlpack(capsule: Bound<'_, PyCapsule>) -> PyResult<Self> {
        Self::new(dlpack::extent(&capsule)?, capsule.into_any())
    }
}
