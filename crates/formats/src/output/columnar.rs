//! Writes Parquet and Arrow files. Each group of rows is put together and encoded on one thread of
//! a pool, and the groups are written in order.

use std::collections::VecDeque;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};

use arrow_schema::SchemaRef;
use exec::{Core, Cores, Job};

use super::arrays::Batch;
use super::grouping::Grouper;
use super::sparse::SparseGroup;
use super::{Format, arrow_file, parquet};

/// The footer is held until the end, and has an entry for each column of each group.
pub(super) const MOST_PARQUET_COLUMNS: usize = 10_000;

/// The scan waits while groups are written, so a backlog is worked off this many at a time.
const GROUPS_AT_A_TIME: usize = 2;

type Out<'a> = BufWriter<&'a mut (dyn Write + Send)>;

enum File<'a> {
    Parquet(parquet::File<Out<'a>>),
    Arrow(Box<arrow_file::File<Out<'a>>>),
}

enum Group {
    Parquet(parquet::Group),
    Arrow(arrow_file::Group),
}

pub(super) struct ColumnarWriter<'a> {
    file: File<'a>,
    schema: SchemaRef,
    pool: rayon::ThreadPool,
    /// The pool shares them with the threads that make the rows.
    cores: Arc<Cores>,
    /// Without them, only the pool encodes.
    devices: Option<Arc<parquet::Devices>>,
    grouper: Grouper,
    /// The last groups of a Parquet file, while they have few values.
    sparse: SparseGroup,
    encoding: VecDeque<Receiver<io::Result<Group>>>,
}

impl<'a> ColumnarWriter<'a> {
    pub fn new(
        format: &Format,
        schema: SchemaRef,
        threads: usize,
        out: &'a mut (dyn Write + Send),
    ) -> io::Result<Self> {
        let out = BufWriter::with_capacity(128 << 10, out);
        let file = match format {
            &Format::Parquet(compression) => {
                let encoder = parquet::Encoder::new(&schema, compression)?;
                File::Parquet(parquet::File::new(out, encoder)?)
            }
            _ => File::Arrow(arrow_file::File::new(out, schema.clone())?.into()),
        };
        Ok(Self {
            file,
            grouper: Grouper::new(schema.clone()),
            sparse: SparseGroup::new(schema.clone()),
            schema,
            pool: exec::thread_pool(threads).map_err(io::Error::other)?,
            cores: Arc::default(),
            devices: None,
            encoding: VecDeque::new(),
        })
    }

    /// See [`Sink::share_devices`](super::Sink::share_devices).
    pub fn share_devices(&mut self, job: &mut Job) -> Option<Arc<parquet::Devices>> {
        job.cores = Some(self.cores.clone());
        if !matches!(&self.file, File::Parquet(file) if file.encoder.suits_gpu()) {
            return None;
        }
        job.share_one_budget();
        job.gpu_overhead = parquet::OVERHEAD_SECONDS;
        let devices = Arc::new(parquet::Devices::new(job));
        self.devices = Some(devices.clone());
        let own_progress = job.progress.take();
        job.progress = Some(Arc::new(move |bytes, size| {
            devices.note_progress(bytes, size);
            own_progress.iter().for_each(|own| own(bytes, size));
        }));
        self.devices.clone()
    }

    pub fn push(&mut self, batch: Batch) -> io::Result<()> {
        for batches in self.grouper.push(batch) {
            self.encode(batches)?;
        }
        Ok(())
    }

    fn encode(&mut self, batches: Vec<Batch>) -> io::Result<()> {
        let File::Parquet(file) = &self.file else {
            let schema = self.schema.clone();
            return self
                .spawn(move |_core| arrow_file::Group::new(schema, batches).map(Group::Arrow));
        };
        let encoder = file.encoder.clone();
        if !self.sparse.suits(&batches) {
            self.encode_sparse()?;
            let devices = self.devices.clone();
            return self.spawn(move |core| match devices {
                Some(devices) => encoder.encode_on(&devices, &batches, core).map(Group::Parquet),
                None => encoder.encode(&batches).map(Group::Parquet),
            });
        }
        if !self.sparse.has_room_for(&batches) {
            self.encode_sparse()?;
        }
        self.sparse.add(&batches).map_err(io::Error::other)
    }

    fn encode_sparse(&mut self) -> io::Result<()> {
        let (File::Parquet(file), Some(group)) = (&self.file, self.sparse.close()) else {
            return Ok(());
        };
        let encoder = file.encoder.clone();
        self.spawn(move |_core| encoder.encode_sparse(&group).map(Group::Parquet))
    }

    /// Has the pool make the next group.
    fn spawn(
        &mut self,
        encode: impl FnOnce(Core<'_>) -> io::Result<Group> + Send + 'static,
    ) -> io::Result<()> {
        let (sender, receiver) = sync_channel(1);
        let cores = self.cores.clone();
        self.pool.spawn_fifo(move || {
            let _ = sender.send(encode(cores.borrow()));
        });
        self.encoding.push_back(receiver);
        self.write_groups(self.pool.current_num_threads() + 1)
    }

    /// Writes a few groups that are ready, and waits for others until at most `ahead` are left.
    fn write_groups(&mut self, ahead: usize) -> io::Result<()> {
        let mut written = 0;
        while let Some(first) = self.encoding.front() {
            let group = if self.encoding.len() > ahead {
                first.recv().ok()
            } else if written < GROUPS_AT_A_TIME {
                first.try_recv().ok()
            } else {
                None
            };
            let Some(group) = group else { break };
            written += 1;
            self.encoding.pop_front();
            match (group?, &mut self.file) {
                (Group::Parquet(group), File::Parquet(file)) => file.write(group)?,
                (Group::Arrow(group), File::Arrow(file)) => file.write(group)?,
                _ => unreachable!("a group is made for its file"),
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        if let Some(batches) = self.grouper.close() {
            self.encode(batches)?;
        }
        self.encode_sparse()?;
        self.write_groups(0)?;
        match self.file {
            File::Parquet(file) => file.finish()?.flush(),
            File::Arrow(file) => file.finish()?.flush(),
        }
    }
}
