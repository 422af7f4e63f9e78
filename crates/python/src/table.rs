//! A table in the memory of the host or of a GPU.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::ffi::FFI_ArrowSchema;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::SchemaRef;
use column::{Names, type_name};
use formats::input::Origin;
use formats::output::Destination;
use gpu::{Buffer, LazyPool};
use operators::on_gpu::Frame;
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule};
use resident::Gpu;
use warpmill::internal::open_gpu;

use crate::array::Array;
use crate::c_device::{DeviceArray, Imported};
use crate::table_column::Column;
use crate::waiting::Process;
use crate::{c_device, c_stream, device_tables, dlpack, errors, tensors};

#[pyclass(frozen, module = "warpmill._native")]
pub struct Table {
    pub schema: SchemaRef,
    rows: Storage,
    /// Where its columns become tensors, if not on the host.
    home: Option<Home>,
}

enum Storage {
    OnHost(Vec<RecordBatch>),
    OnGpu(Frame),
}

/// A GPU, and its number.
#[derive(Clone)]
pub struct Home {
    pub gpu: Gpu,
    pub ordinal: usize,
    pub process: Process,
}

impl Home {
    /// That of a table which comes from another library.
    fn open(ordinal: usize) -> column::Result<Self> {
        let pool = LazyPool::default();
        let gpu = Gpu::new(pool.get_or_open(|| open_gpu(ordinal))?);
        // No later query would use its idle memory.
        pool.close();
        Ok(Self { gpu, ordinal, process: Process::current() })
    }
}

impl Table {
    pub fn of_batches(schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        Self { schema, rows: Storage::OnHost(batches), home: None }
    }

    pub fn of_frame(frame: Frame, home: Option<Home>) -> Self {
        Self { schema: frame.schema.clone(), rows: Storage::OnGpu(frame), home }
    }

    /// All that a job sends to its destination, and what it returns.
    pub fn collect<R>(
        job: impl FnOnce(Destination<'_>) -> column::Result<R>,
    ) -> column::Result<(Self, R)> {
        Self::keep(None, |destination| Ok((None, job(destination)?)))
    }

    /// The same for a job that may leave its rows on the GPU instead.
    pub fn keep<R>(
        home: Option<Home>,
        job: impl FnOnce(Destination<'_>) -> column::Result<(Option<Frame>, R)>,
    ) -> column::Result<(Self, R)> {
        let mut batches = Vec::new();
        let (frame, outcome) = job(Destination::Batches(&mut |batch| {
            batches.push(batch);
            Ok(())
        }))?;
        let table = match frame {
            Some(frame) => Self::of_frame(frame, home),
            None => Self { home, ..Self::of_batches(batches.remove(0).schema(), batches) },
        };
        Ok((table, outcome))
    }

    /// Its rows on the host. Those on a GPU are fetched each time.
    pub fn batches(&self) -> column::Result<Vec<RecordBatch>> {
        match &self.rows {
            Storage::OnHost(batches) => Ok(batches.clone()),
            Storage::OnGpu(frame) => self.check_process().and_then(|()| frame.download(usize::MAX)),
        }
    }

    fn fetch(&self, py: Python<'_>) -> PyResult<Vec<RecordBatch>> {
        py.detach(|| self.batches()).map_err(errors::of_job)
    }

    fn check_process(&self) -> column::Result<()> {
        if self.home.as_ref().is_some_and(|home| home.process != Process::current()) {
            let cause = "the table lies on the GPU of the process that this one is a fork of";
            return Err(gpu::Error::Unavailable(cause.into()).into());
        }
        Ok(())
    }

    /// It as the input of a job.
    pub fn origin(&self, name: &str) -> column::Result<Origin> {
        Ok(match &self.rows {
            Storage::OnHost(batches) => {
                Origin::Batches(name.into(), self.schema.clone(), batches[..].into())
            }
            Storage::OnGpu(frame) => {
                self.check_process().map(|()| frame.to_relation().origin(name))?
            }
        })
    }

    /// Its rows on its GPU.
    fn frame(&self, home: &Home) -> column::Result<Frame> {
        self.check_process()?;
        match &self.rows {
            Storage::OnGpu(frame) => Ok(frame.clone()),
            Storage::OnHost(batches) => device_tables::upload(&home.gpu, &self.schema, batches),
        }
    }

    /// Its rows for Arrow's device interface, if it has a GPU that can hold them and all their types.
    fn gpu_batches(&self, py: Python<'_>) -> PyResult<Option<(SchemaRef, Vec<DeviceArray>)>> {
        let Some(home) = &self.home else { return Ok(None) };
        match py.detach(|| device_tables::export(&self.frame(home)?, &home.gpu, home.ordinal)) {
            Err(column::Error::Gpu(gpu::Error::OutOfMemory(_))) => Ok(None),
            exported => exported.map_err(errors::of_job),
        }
    }

    /// Rows on the host stay in their library's memory, and those on a GPU are copied there.
    fn of_imported(py: Python<'_>, imported: Imported) -> PyResult<Self> {
        let gpus = imported.batches.iter().map(DeviceArray::gpu).collect::<Result<Vec<_>, _>>();
        let gpus = gpus.map_err(errors::of_arrow)?;
        if gpus.iter().any(|gpu| *gpu != gpus[0]) {
            return Err(PyValueError::new_err("a table's batches must all be on one device"));
        }
        let Some(&Some(ordinal)) = gpus.first() else {
            let Imported { c_schema, schema, batches } = imported;
            // SAFETY: a stream's batches have its schema.
            let batch =
                |own: DeviceArray| unsafe { c_stream::batch_of(own.array, &c_schema, &schema) };
            let batches = batches.into_iter().map(batch).collect::<Result<_, _>>();
            return Ok(Self::of_batches(schema, batches.map_err(errors::of_arrow)?));
        };
        if imported.batches.iter().any(DeviceArray::may_lack_rows) {
            return Err(errors::of_arrow(c_stream::missing_rows()));
        }
        let copy = move || -> column::Result<_> {
            let home = Home::open(ordinal)?;
            Ok(Self::of_frame(device_tables::import(&home.gpu, &imported)?, Some(home)))
        };
        py.detach(copy).map_err(errors::of_job)
    }

    /// A copy of its only column on its GPU, unless some value is missing.
    fn tensor(&self, home: &Home) -> column::Result<Option<Buffer<u64>>> {
        let plain =
            self.frame(home)?.columns[0].to_plain()?.filter(|plain| plain.validity.is_none());
        // So the taker's stream need not wait for ours.
        home.gpu.device().synchronize()?;
        Ok(plain.map(|plain| plain.values))
    }
}

#[pymethods]
impl Table {
    fn __len__(&self) -> usize {
        match &self.rows {
            Storage::OnHost(batches) => batches.iter().map(RecordBatch::num_rows).sum(),
            Storage::OnGpu(frame) => frame.rows,
        }
    }

    /// Each column's name and type.
    fn fields(&self) -> Vec<(&str, String)> {
        let fields = self.schema.fields().iter();
        fields.map(|field| (field.name().as_str(), type_name(field.data_type()))).collect()
    }

    /// The table of its column at a place, from 0.
    fn only(&self, at: usize) -> PyResult<Self> {
        let schema = Arc::new(self.schema.project(&[at]).map_err(errors::of_arrow)?);
        let rows = match &self.rows {
            Storage::OnHost(batches) => {
                let own = batches.iter().map(|batch| batch.project(&[at]));
                Storage::OnHost(own.collect::<Result<_, _>>().map_err(errors::of_arrow)?)
            }
            Storage::OnGpu(frame) => {
                let columns = vec![frame.columns[at].clone()];
                Storage::OnGpu(Frame { schema: schema.clone(), rows: frame.rows, columns })
            }
        };
        Ok(Self { schema, rows, home: self.home.clone() })
    }

    /// That column on the host. It may end after `most_rows`.
    #[pyo3(signature = (at, most_rows = usize::MAX))]
    fn column(&self, py: Python<'_>, at: usize, most_rows: usize) -> PyResult<Column> {
        let mut own = self.only(at)?;
        if let Storage::OnGpu(frame) = &mut own.rows {
            frame.rows = frame.rows.min(most_rows);
        }
        let chunks = own.fetch(py)?.iter().map(|batch| batch.column(0).clone()).collect();
        Ok(Column { field: self.schema.fields()[at].clone(), chunks })
    }

    /// The number of the GPU on which its columns become tensors.
    fn gpu(&self) -> Option<usize> {
        self.home.as_ref().map(|home| home.ordinal)
    }

    /// Its only column, which has numbers, as a tensor on that GPU. It gives nothing if some value is missing.
    fn export_tensor<'py>(
        &self,
        py: Python<'py>,
        is_versioned: bool,
    ) -> PyResult<Option<Bound<'py, PyCapsule>>> {
        let home = self.home.as_ref().expect("the Python side asks for the GPU first");
        let values = py.detach(|| self.tensor(home)).map_err(errors::of_job)?;
        let data_type = self.schema.field(0).data_type();
        let export = |values| {
            dlpack::export(py, values, self.__len__(), data_type, home.ordinal, is_versioned)
        };
        values.map(export).transpose()
    }

    /// A copy, on their GPU, of tensors that have one length. Each comes with its name, and whether its bytes
    /// are truth values.
    #[staticmethod]
    fn from_tensors(py: Python<'_>, tensors: Vec<(String, Py<Array>, bool)>) -> PyResult<Self> {
        let copy = || -> column::Result<_> {
            let ordinal =
                tensors[0].1.get().extent().gpu.expect("the Python side checks the devices");
            let home = Home::open(ordinal)?;
            Ok(Self::of_frame(tensors::frame(&home.gpu, &tensors)?, Some(home)))
        };
        py.detach(copy).map_err(errors::of_job)
    }

    #[staticmethod]
    fn from_device_stream(capsule: &Bound<'_, PyCapsule>) -> PyResult<Self> {
        Self::of_imported(capsule.py(), c_device::import_stream(capsule)?)
    }

    #[staticmethod]
    fn from_device_array(
        schema: &Bound<'_, PyCapsule>,
        array: &Bound<'_, PyCapsule>,
    ) -> PyResult<Self> {
        Self::of_imported(array.py(), c_device::import_array(schema, array)?)
    }

    fn export_device_stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        if let Some((schema, batches)) = self.gpu_batches(py)? {
            return c_device::export_stream(py, schema, batches);
        }
        let batches = self.fetch(py)?.into_iter().map(device_tables::export_from_host);
        c_device::export_stream(py, self.schema.clone(), batches.collect())
    }

    fn export_device_array<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        let Some((schema, batches)) = self.gpu_batches(py)? else {
            let all = arrow_select::concat::concat_batches(&self.schema, &self.fetch(py)?);
            let batch = device_tables::export_from_host(all.map_err(errors::of_arrow)?);
            return Ok(c_device::export_array(py, &self.schema, batch)?.into());
        };
        let Ok([batch]) = <[_; 1]>::try_from(batches) else {
            return Err(PyValueError::new_err(
                "the table takes several arrays; ask for it as a stream",
            ));
        };
        Ok(c_device::export_array(py, &schema, batch)?.into())
    }

    /// The place of the column with exactly this name.
    fn find(&self, name: &str) -> PyResult<usize> {
        self.schema.index_of(name).map_err(|_| {
            let names = self.schema.fields().iter().map(|field| field.name().clone());
            PyKeyError::new_err(Names::new(names.collect()).explain_unknown(name))
        })
    }

    /// The rows of another library's stream, in that library's memory.
    #[staticmethod]
    fn from_stream(capsule: &Bound<'_, PyCapsule>) -> PyResult<Self> {
        let (schema, batches) = c_stream::import(capsule)?;
        Ok(Self::of_batches(schema, batches))
    }

    fn export_schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema = FFI_ArrowSchema::try_from(&*self.schema).map_err(errors::of_arrow)?;
        PyCapsule::new_with_value(py, schema, c"arrow_schema")
    }

    fn export_stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        c_stream::export(py, self.schema.clone(), self.fetch(py)?.into_iter().map(Ok))
    }

    /// Its bytes in Arrow's IPC stream format.
    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let batches = self.fetch(py)?;
        let bytes = py.detach(|| {
            let mut writer = StreamWriter::try_new(Vec::new(), &self.schema)?;
            batches.iter().try_for_each(|batch| writer.write(batch))?;
            writer.into_inner()
        });
        Ok(PyBytes::new(py, &bytes.map_err(errors::of_arrow)?))
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        let table = py.detach(|| {
            let reader = StreamReader::try_new(bytes, None)?;
            Ok(Self::of_batches(reader.schema(), reader.collect::<Result<_, _>>()?))
        });
        table.map_err(errors::of_arrow)
    }
}
