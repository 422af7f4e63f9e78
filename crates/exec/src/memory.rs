//! The host's memory as a budget, and the temporary files that take what does not fit it.
//!
//! The files have no names, so nobody else can open them, and they vanish however the job ends.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use bytemuck::Pod;
use column::{Error, Result};
use parking_lot::Mutex;

use crate::spill_file::SpillFile;

/// The system lets one thread at a time write a file, so a job has several.
const FILES: usize = 8;
/// No job is refused for less than this, which its buffers may take in any case.
const LEAST_REFUSED: usize = 64 << 20;

/// How much memory a job may use, and where the rest goes. Clones share their files.
#[derive(Debug, Clone)]
pub struct Memory {
    bytes: usize,
    folder: Arc<Folder>,
}

#[derive(Debug, Default)]
struct Folder {
    /// Without it, the system's is used.
    path: Option<PathBuf>,
    /// Each is made when it is first needed.
    files: [Mutex<Option<Arc<SpillFile>>>; FILES],
    writes: AtomicUsize,
    written: AtomicU64,
}

/// Bytes in a temporary file. Dropping them frees their room.
#[derive(Debug)]
pub struct Extent {
    file: Arc<SpillFile>,
    offset: u64,
    length: usize,
}

impl Memory {
    /// A budget of so many bytes, or else of most of what the machine and the cgroup allow.
    pub fn new(bytes: Option<usize>, folder: Option<PathBuf>) -> Self {
        static USUAL: LazyLock<usize> = LazyLock::new(|| {
            let mut system = sysinfo::System::new();
            system.refresh_memory();
            let of_cgroup = system.cgroup_limits().map(|limits| limits.total_memory);
            (of_cgroup.unwrap_or(system.total_memory()) / 5 * 4) as usize
        });
        let folder = Arc::new(Folder { path: folder, ..Folder::default() });
        Self { bytes: bytes.unwrap_or_else(|| *USUAL), folder }
    }

    /// No budget at all.
    pub fn unlimited() -> Self {
        Self::new(Some(usize::MAX), None)
    }

    /// How many bytes of rows or groups an operator may hold. It needs the rest to work on them.
    pub fn share(&self) -> usize {
        self.bytes / 3
    }

    /// Fails if something that cannot be divided is larger than the whole budget.
    pub fn check(&self, what: &str, bytes: usize) -> Result<()> {
        if bytes <= self.bytes.max(LEAST_REFUSED) {
            return Ok(());
        }
        let cause = format!(
            "{what} needs {} MB at once, and the budget is {} MB; --memory raises it",
            bytes / 1_000_000,
            self.bytes / 1_000_000,
        );
        Err(Error::io("the job")(io::Error::new(io::ErrorKind::OutOfMemory, cause)))
    }

    /// Whether its files may hold so many bytes that a job could do without. As many must stay free, also
    /// while other jobs fill the disk. A folder that lies in memory gets an operator's share at most.
    pub fn can_spare(&self, bytes: usize) -> bool {
        let Ok(disk) = rustix::fs::statfs(self.path()) else { return false };
        let free = (disk.f_bavail as usize).saturating_mul(disk.f_bsize as usize);
        bytes <= free && (disk.f_type != libc::TMPFS_MAGIC || bytes <= self.share())
    }

    /// How many bytes have gone to its files.
    pub fn written(&self) -> u64 {
        self.folder.written.load(Relaxed)
    }

    /// A new temporary file, for a caller that writes it itself.
    pub fn new_file(&self) -> Result<File> {
        tempfile::tempfile_in(self.path()).map_err(|error| self.failure(error))
    }

    /// Moves values to a temporary file.
    pub fn save<T: Pod>(&self, values: &[T]) -> Result<Extent> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let mut place = self.folder.files[self.folder.writes.fetch_add(1, Relaxed) % FILES].lock();
        let file = match &mut *place {
            Some(open) => open.clone(),
            unmade => unmade.insert(Arc::new(SpillFile::new(self.new_file()?))).clone(),
        };
        drop(place);

        let extent = Extent { offset: file.reserve(bytes.len()), file, length: bytes.len() };
        let written = extent.file.file().write_all_at(bytes, extent.offset);
        written.map_err(|error| self.failure(error))?;
        self.folder.written.fetch_add(bytes.len() as u64, Relaxed);
        Ok(extent)
    }

    fn path(&self) -> PathBuf {
        self.folder.path.clone().unwrap_or_else(std::env::temp_dir)
    }

    /// The error for a temporary file that cannot be made or written.
    pub fn failure(&self, error: io::Error) -> Error {
        Error::Io { file: format!("a temporary file in {}", self.path().display()), error }
    }
}

impl Extent {
    /// The values that were saved.
    pub fn load<T: Pod>(&self) -> Result<Vec<T>> {
        let mut values = bytemuck::zeroed_vec(self.length / size_of::<T>());
        let read =
            self.file.file().read_exact_at(bytemuck::cast_slice_mut(&mut values), self.offset);
        read.map_err(Error::io("a temporary file"))?;
        Ok(values)
    }
}

impl Drop for Extent {
    fn drop(&mut self) {
        self.file.free(self.offset..self.offset + self.length as u64);
    }
}
