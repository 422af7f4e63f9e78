//! The names and types of an input's columns.

use std::io::Write;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use column::type_name;
use formats::input::Origin;

use crate::{Convert, Device, Input, Output, Resources, Result, Summary};

/// The columns of an input, with the types that a [`Convert`] to Arrow gives them.
///
/// ```
/// use warpmill::{Input, Resources, Schema};
///
/// let input = Input::new().reader("sales", "town,total\nBonn,0.1\n".as_bytes());
/// let schema = Schema::of(input, &Resources::new())?;
/// assert_eq!(schema.columns(), ["town", "total"]);
/// assert_eq!(schema.types(), ["text", "float64"]);
/// # Ok::<(), warpmill::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Schema {
    columns: Vec<String>,
    types: Vec<String>,
    summary: Summary,
}

impl Schema {
    /// Reads as much of the input as its types depend on.
    pub fn of(input: Input, resources: &Resources) -> Result<Self> {
        let mut batches = Convert::new().limit(1).batches(input, resources)?;
        // One row shows whether the header fits the table. The job's faults and notices come after it.
        for batch in &mut batches {
            batch?;
        }
        let fields = batches.schema.fields();
        Ok(Self {
            columns: batches.columns().to_vec(),
            types: fields.iter().map(|field| type_name(field.data_type())).collect(),
            summary: batches.summary().expect("the job is over").clone(),
        })
    }

    /// The names of the columns.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// Each column's type, by its name in `--types` if it has one there. The others have Arrow's in
    /// lower case, such as `list<int32>` or `timestamp[ns, America/New_York]`.
    pub fn types(&self) -> &[String] {
        &self.types
    }

    /// Writes it as a table with the columns `column` and `type`.
    pub fn write(&self, out: impl Write + Send, output: &Output) -> Result<()> {
        let texts = |cells| Arc::new(StringArray::from_iter_values(cells)) as ArrayRef;
        let columns = [("column", texts(&self.columns)), ("type", texts(&self.types))];
        let batch = RecordBatch::try_from_iter(columns).expect("each column has a type");
        let mut input = Input::new();
        input.origins.push(Origin::Batches("the schema".into(), batch.schema(), [batch].into()));
        let resources = Resources::new().device(Device::Cpu).threads(1);
        Convert::new().write(input, out, output, &resources)?;
        Ok(())
    }

    /// How the reading went.
    pub fn summary(&self) -> Summary {
        self.summary.clone()
    }
}
