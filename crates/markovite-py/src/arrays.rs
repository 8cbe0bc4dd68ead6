//! Reading and making NumPy arrays without copies. All of this crate's `unsafe` is here.
#![allow(unsafe_code)]

use markovite::Values;
use numpy::npyffi::{NPY_TYPES, PY_ARRAY_API, npy_intp};
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArrayDyn, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::error::invalid;

/// The element types that the core reads in place.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    F64,
    F32,
    I64,
    I32,
    U8,
}

/// An aligned, C-ordered array of numbers in this machine's byte order.
pub struct Array<'py> {
    array: Bound<'py, PyUntypedArray>,
    kind: Kind,
    /// Copied, since another thread may reshape the array.
    len: usize,
}

impl<'py> Array<'py> {
    /// `object` itself, if it can be read in place.
    pub fn borrow(object: &Bound<'py, PyAny>) -> Option<Self> {
        // A subclass may mean something else by its bytes, as a masked array does.
        let array = object.cast::<PyUntypedArray>().ok().filter(|_| is_plain_array(object))?;
        let dtype = array.dtype();
        let builtin = dtype.num() < NPY_TYPES::NPY_OBJECT as i32;
        if !(builtin && array.is_c_contiguous() && array.is_aligned()) {
            return None;
        }
        let kind = match (dtype.kind(), dtype.itemsize()) {
            _ if dtype.is_native_byteorder() == Some(false) => return None,
            (b'f', 8) => Kind::F64,
            (b'f', 4) => Kind::F32,
            (b'i', 8) => Kind::I64,
            (b'i', 4) => Kind::I32,
            (b'u' | b'b', 1) => Kind::U8,
            _ => return None,
        };
        Some(Self { array: array.clone(), kind, len: array.len() })
    }

    /// `object` itself, or else a converted copy.
    pub fn numbers(name: &str, object: &Bound<'py, PyAny>) -> PyResult<Self> {
        if let Some(array) = Self::borrow(object) {
            return Ok(array);
        }
        Self::borrow(&convert(name, object, None)?).ok_or_else(|| not_numbers(name))
    }

    pub fn shape(&self) -> &[usize] {
        self.array.shape()
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn bytes(&self) -> &[u8] {
        match self.values() {
            Values::F64(values) => bytemuck::cast_slice(values),
            Values::F32(values) => bytemuck::cast_slice(values),
            Values::I64(values) => bytemuck::cast_slice(values),
            Values::I32(values) => bytemuck::cast_slice(values),
            Values::U8(values) | Values::Codes(values) => values,
            Values::Stored(_) => unreachable!("an array is in memory"),
        }
    }

    pub fn values(&self) -> Values<'_> {
        match self.kind {
            Kind::F64 => Values::F64(self.elements()),
            Kind::F32 => Values::F32(self.elements()),
            Kind::I64 => Values::I64(self.elements()),
            Kind::I32 => Values::I32(self.elements()),
            Kind::U8 => Values::U8(self.elements()),
        }
    }

    /// `T` must be the type that `kind` names.
    fn elements<T: Element + bytemuck::Pod>(&self) -> &[T] {
        if self.len == 0 {
            return &[];
        }
        // SAFETY: `borrow` saw `len` aligned, contiguous elements of this type, and our reference
        // keeps them alive and makes NumPy refuse to resize them. As in NumPy's own functions,
        // the caller must not write to an input from another thread during the call.
        unsafe {
            let first = self.array.cast_unchecked::<PyArrayDyn<T>>().data();
            std::slice::from_raw_parts(first, self.len)
        }
    }
}

fn convert<'py>(
    name: &str,
    object: &Bound<'py, PyAny>,
    dtype: Option<&str>,
) -> PyResult<Bound<'py, PyAny>> {
    static NUMBERS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    NUMBERS.import(object.py(), "markovite._arrays", "numbers")?.call1((name, object, dtype))
}

fn not_numbers(name: &str) -> PyErr {
    invalid(name, "expected an array of numbers")
}

fn is_plain_array(object: &Bound<'_, PyAny>) -> bool {
    object.get_type_ptr() == <PyUntypedArray as pyo3::PyTypeInfo>::type_object_raw(object.py())
}

/// An [`Array`] of 64-bit floats, with the name by which errors know it.
pub struct Floats<'py> {
    array: Array<'py>,
    name: &'static str,
}

impl<'py> Floats<'py> {
    pub fn new(name: &'static str, object: &Bound<'py, PyAny>) -> PyResult<Self> {
        let doubles = |object| Array::borrow(object).filter(|array| array.kind == Kind::F64);
        if let Some(array) = doubles(object) {
            return Ok(Self { array, name });
        }
        let converted = convert(name, object, Some("float64"))?;
        Ok(Self { array: doubles(&converted).ok_or_else(|| not_numbers(name))?, name })
    }

    pub fn shape(&self) -> &[usize] {
        self.array.shape()
    }

    pub fn as_slice(&self) -> &[f64] {
        self.array.elements()
    }

    /// The values, which must have this shape.
    pub fn shaped(&self, expected: &[usize]) -> PyResult<&[f64]> {
        if self.shape() == expected {
            return Ok(self.as_slice());
        }
        Err(self.misshapen(&tuple(expected)))
    }

    pub fn misshapen(&self, expected: &str) -> PyErr {
        invalid(self.name, format!("expected shape {expected}, found {}", tuple(self.shape())))
    }
}

/// A shape as Python prints it.
pub fn tuple(shape: &[usize]) -> String {
    let sizes: Vec<_> = shape.iter().map(usize::to_string).collect();
    format!("({}{})", sizes.join(", "), if shape.len() == 1 { "," } else { "" })
}

/// A new array, which `fill` must write in full, and what `fill` returns. NumPy allocates it,
/// because it asks for huge pages, and does not clear it first.
pub fn filled<'py, T: Element + bytemuck::Pod, R>(
    py: Python<'py>,
    shape: &[usize],
    fill: impl FnOnce(&mut [T]) -> PyResult<R>,
) -> PyResult<(Bound<'py, PyAny>, R)> {
    let (dimensions, dtype) = (shape.len() as i32, T::get_dtype(py).into_dtype_ptr());
    let sizes = shape.as_ptr().cast::<npy_intp>().cast_mut();
    // SAFETY: NumPy reads `dimensions` sizes (one too large is negative, and refused), takes over
    // `dtype`, and returns a new C-ordered array of `T`, or null with an exception set. Nothing
    // else refers to it, any bits are a valid `T`, and it is dropped unless `fill` succeeds.
    unsafe {
        let pointer = PY_ARRAY_API.PyArray_Empty(py, dimensions, sizes, dtype, 0);
        let array = Bound::from_owned_ptr_or_err(py, pointer)?;
        let result = fill(array.cast_unchecked::<PyArrayDyn<T>>().as_slice_mut()?)?;
        Ok((array, result))
    }
}

/// A new array with a copy of `values`.
pub fn copied<'py>(
    py: Python<'py>,
    shape: &[usize],
    values: &[f64],
) -> PyResult<Bound<'py, PyAny>> {
    let copy = |out: &mut [f64]| {
        out.copy_from_slice(values);
        Ok(())
    };
    Ok(filled(py, shape, copy)?.0)
}

/// An array that takes over `values`, unless they are so few that a copy is quicker.
pub fn owning<'py>(
    py: Python<'py>,
    shape: &[usize],
    values: Vec<f64>,
) -> PyResult<Bound<'py, PyAny>> {
    if values.len() <= 1024 {
        return copied(py, shape, &values);
    }
    Ok(PyArray1::from_vec(py, values).reshape(shape)?.into_any())
}

/// An array that takes over `values`, as the indices that NumPy uses.
pub fn indices(py: Python<'_>, values: Vec<usize>) -> Bound<'_, PyArray1<isize>> {
    PyArray1::from_vec(py, bytemuck::cast_vec(values))
}
