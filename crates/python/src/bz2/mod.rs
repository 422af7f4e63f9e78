//! The library's bzip2 encoder and decoder. Each call does a bounded amount of work, so the Python
//! side's loops see Ctrl-C. A lock here is only ever waited for without the interpreter's.

pub mod pushed;

use std::io::{self, Read, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use warpmill::bzip2;

use crate::array::Array;
use crate::errors;
use crate::request::Resources;
use crate::waiting::Process;

/// What an encoder has written, and its owner has yet to take.
#[derive(Clone, Default)]
struct Written(Arc<Mutex<Vec<u8>>>);

impl Write for Written {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[pyclass(frozen, module = "warpmill._native")]
pub struct Encoder {
    encoder: Mutex<Option<bzip2::Encoder<Written>>>,
    written: Written,
    process: Process,
}

impl Encoder {
    /// Takes a step, and gives the bytes that it brought.
    fn step(
        &self,
        py: Python<'_>,
        step: impl FnOnce(&mut Option<bzip2::Encoder<Written>>) -> Option<io::Result<()>> + Send,
    ) -> PyResult<Vec<u8>> {
        self.process.check()?;
        let outcome = py.detach(|| {
            let mut encoder = self.encoder.lock();
            Some(step(&mut encoder)?.map(|()| std::mem::take(&mut *self.written.0.lock())))
        });
        outcome
            .ok_or_else(|| PyValueError::new_err("the compressor has been flushed"))?
            .map_err(errors::of_bzip2)
    }
}

#[pymethods]
impl Encoder {
    #[new]
    fn new(py: Python<'_>, level: u32, resources: Resources) -> PyResult<Self> {
        let written = Written::default();
        let resources = resources.get()?;
        let encoder = py.detach(|| bzip2::Encoder::new(written.clone(), level, &resources));
        Ok(Self {
            encoder: Some(encoder.map_err(errors::of_bzip2)?).into(),
            written,
            process: Process::current(),
        })
    }

    fn write(&self, py: Python<'_>, bytes: &Array) -> PyResult<Vec<u8>> {
        self.step(py, |encoder| Some(encoder.as_mut()?.write_all(bytes.as_slice())))
    }

    fn finish(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.step(py, |encoder| Some(encoder.take()?.finish().map(drop)))
    }
}

/// A Python file's `read`.
struct Reader(Py<PyAny>);

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = |py: Python<'_>| {
            let bytes: PyBackedBytes = self.0.call1(py, (buffer.len(),))?.extract(py)?;
            let room = buffer.get_mut(..bytes.len());
            room.ok_or_else(|| PyValueError::new_err("read() gave too many bytes"))?
                .copy_from_slice(&bytes);
            PyResult::Ok(bytes.len())
        };
        Python::attach(read).map_err(io::Error::other)
    }
}

#[pyclass(frozen, module = "warpmill._native")]
pub struct Decoder {
    decoder: Mutex<bzip2::Decoder<Reader>>,
    process: Process,
}

#[pymethods]
impl Decoder {
    #[new]
    fn new(py: Python<'_>, read: Py<PyAny>, resources: Resources) -> PyResult<Self> {
        let resources = resources.get()?;
        let decoder = py.detach(|| bzip2::Decoder::new(Reader(read), &resources));
        Ok(Self { decoder: decoder.map_err(errors::of_bzip2)?.into(), process: Process::current() })
    }

    /// Up to so many bytes of one block. At the end there are none.
    fn read(&self, py: Python<'_>, most: usize) -> PyResult<Vec<u8>> {
        self.process.check()?;
        py.detach(|| take(&mut self.decoder.lock(), most)).map_err(errors::of_bzip2)
    }

    /// Whether it has ended at bytes that follow a stream and do not start another.
    fn has_trailing_bytes(&self, py: Python<'_>) -> bool {
        py.detach(|| self.decoder.lock().has_trailing_bytes())
    }
}

fn take<R: Read>(decoder: &mut bzip2::Decoder<R>, most: usize) -> io::Result<Vec<u8>> {
    use io::BufRead;
    let ready = decoder.fill_buf()?;
    let bytes = ready[..most.min(ready.len())].to_vec();
    decoder.consume(bytes.len());
    Ok(bytes)
}
