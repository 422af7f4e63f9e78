//! Whether a source's whole columns can be brought to the GPU, in place of its chunks.

use std::fs::File;
use std::io::Read;

use rayon::prelude::*;

use super::head::Head;
use super::typed::WholeColumns;
use super::{Origin, Scope, Source};

impl Origin {
    /// Whether some of its columns lie on a GPU.
    pub fn is_resident(&self) -> bool {
        matches!(self, Self::Stored(_, table) if table.resident_rows().is_some())
    }

    /// Whether it is a file that starts as Parquet does.
    pub fn is_parquet(&self) -> bool {
        let Self::Path(path) = self else { return false };
        let mut magic = [0; 4];
        let mut read = || File::open(path)?.read_exact(&mut magic);
        path.is_file() && read().is_ok() && magic == *b"PAR1"
    }
}

impl Source {
    /// The columns that it has started on, if all inputs have them as they are stored. It reads the later
    /// heads on the threads of the current pool. A job on its chunks finds whatever is amiss with those.
    pub fn whole_columns(&self, columns: &[usize]) -> Option<WholeColumns> {
        let first = self.gpu_head.as_ref()?;
        let options = &self.options;
        if !options.nulls.is_empty()
            || options.skip_bad
            || !matches!(options.sharing.rows, Scope::All)
        {
            return None;
        }
        let fields: Vec<_> =
            columns.iter().map(|&column| self.field(column).cloned()).collect::<Option<_>>()?;
        let request = self.request();
        let origins: Vec<_> =
            self.again.as_ref()?.lock().iter().map(Origin::again).collect::<Option<_>>()?;
        let portion = |(index, origin): (usize, Origin)| {
            if index == first.index {
                return first.portion(&request, &fields);
            }
            let head = Head::read(origin, index, options, 1).ok()??;
            let head = head.typed().filter(|head| head.names.all() == first.names.all())?;
            head.portion(&request, &fields)
        };
        let portions = origins.into_par_iter().enumerate().map(portion).collect::<Option<_>>()?;
        WholeColumns::new(portions, fields)
    }
}
