//! Writes an Arrow IPC file.
//!
//! A file has one dictionary for each column, and Polars cannot read deltas that add to it. So the
//! first batch's dictionaries come before it, as in a stream, and one that grows later is written
//! again at the end. The footer lists only the last of each. The `arrow-ipc` crate encodes the
//! messages, but its own file writer cannot do this.

use std::collections::BTreeMap;
use std::io::{self, Write};

use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_ipc::convert::IpcSchemaEncoder;
use arrow_ipc::writer::{
    DictionaryTracker, EncodedData, FileWriter, IpcDataGenerator, IpcWriteOptions, write_message,
};
use arrow_ipc::{Block, Footer, FooterArgs, MetadataVersion, root_as_message};
use arrow_schema::{ArrowError, SchemaRef};

use super::arrays::{Batch, Canonical};

const MAGIC: &[u8] = b"ARROW1";
/// The mark of a message, and a length of zero.
const END_OF_STREAM: [u8; 8] = [0xFF, 0xFF, 0xFF, 0xFF, 0, 0, 0, 0];

/// The system's own error, if that is the cause, so that a closed pipe is still known as one.
pub fn of_arrow(error: ArrowError) -> io::Error {
    match error {
        ArrowError::IoError(_, error) => error,
        ArrowError::CastError(cause) => io::Error::other(cause),
        other => io::Error::other(other),
    }
}

/// Encodes batches in order, and keeps their dictionaries from each to the next.
struct Encoder {
    schema: SchemaRef,
    columns: Vec<Canonical>,
    tracker: DictionaryTracker,
}

impl Encoder {
    fn new(schema: SchemaRef) -> Self {
        let columns = schema.fields().iter().map(|field| Canonical::new(field)).collect();
        // Encoding the schema gives each dictionary its id.
        let mut tracker = DictionaryTracker::new(false);
        IpcSchemaEncoder::new().with_dictionary_tracker(&mut tracker).schema_to_fb(&schema);
        Self { schema, columns, tracker }
    }

    /// Gives the dictionaries that are new or have grown, and the message with the rows.
    fn encode(
        &mut self,
        batches: Vec<Batch>,
    ) -> Result<(Vec<EncodedData>, EncodedData), ArrowError> {
        let mut arrays: Vec<ArrayRef> = Vec::new();
        for (at, canonical) in self.columns.iter_mut().enumerate() {
            let parts: Vec<&dyn Array> = batches.iter().map(|batch| &*batch.columns[at]).collect();
            arrays.push(canonical.concatenate(&parts)?);
        }
        let rows = batches.into_iter().map(|batch| batch.rows).sum();
        let counted = RecordBatchOptions::new().with_row_count(Some(rows));
        let batch = RecordBatch::try_new_with_options(self.schema.clone(), arrays, &counted)?;
        let options = IpcWriteOptions::default();
        IpcDataGenerator::default().encode(
            &batch,
            &mut self.tracker,
            &options,
            &mut Default::default(),
        )
    }
}

/// The rows of one batch of the file.
pub enum Group {
    Encoded(EncodedData),
    /// Rows with dictionaries, whose keys depend on the groups before.
    Waiting(Vec<Batch>),
}

impl Group {
    /// Does all that can be done before the group's turn, on any thread.
    pub fn new(schema: SchemaRef, batches: Vec<Batch>) -> io::Result<Self> {
        let mut encoder = Encoder::new(schema);
        if encoder.columns.iter().any(Canonical::has_dictionary) {
            return Ok(Self::Waiting(batches));
        }
        let (_, rows) = encoder.encode(batches).map_err(of_arrow)?;
        Ok(Self::Encoded(rows))
    }
}

/// A file that is being written.
pub struct File<W> {
    out: W,
    offset: usize,
    encoder: Encoder,
    batches: Vec<Block>,
    /// Where each dictionary was last written, by its id.
    dictionaries: BTreeMap<i64, Block>,
    /// Those that have grown since.
    grown: BTreeMap<i64, EncodedData>,
}

fn dictionary_id(dictionary: &EncodedData) -> i64 {
    let message = root_as_message(&dictionary.ipc_message).expect("it has just been encoded");
    message.header_as_dictionary_batch().expect("it is a dictionary").id()
}

impl<W: Write> File<W> {
    pub fn new(mut out: W, schema: SchemaRef) -> io::Result<Self> {
        // The crate's writer checks the schema, and starts a file with the magic and that.
        let start = FileWriter::try_new(Vec::new(), &schema).map_err(of_arrow)?;
        out.write_all(start.get_ref())?;
        Ok(Self {
            out,
            offset: start.get_ref().len(),
            encoder: Encoder::new(schema),
            batches: Vec::new(),
            dictionaries: BTreeMap::new(),
            grown: BTreeMap::new(),
        })
    }

    fn write_block(&mut self, message: EncodedData) -> io::Result<Block> {
        let written = write_message(&mut self.out, message, &IpcWriteOptions::default());
        let (header, body) = written.map_err(of_arrow)?;
        let block = Block::new(self.offset as i64, header as i32, body as i64);
        self.offset += header + body;
        Ok(block)
    }

    fn write_dictionary(&mut self, id: i64, dictionary: EncodedData) -> io::Result<()> {
        let block = self.write_block(dictionary)?;
        self.dictionaries.insert(id, block);
        Ok(())
    }

    pub fn write(&mut self, group: Group) -> io::Result<()> {
        let (dictionaries, rows) = match group {
            Group::Encoded(rows) => (Vec::new(), rows),
            Group::Waiting(batches) => self.encoder.encode(batches).map_err(of_arrow)?,
        };
        for dictionary in dictionaries {
            let id = dictionary_id(&dictionary);
            if self.dictionaries.contains_key(&id) {
                self.grown.insert(id, dictionary);
            } else {
                self.write_dictionary(id, dictionary)?;
            }
        }
        let block = self.write_block(rows)?;
        self.batches.push(block);
        Ok(())
    }

    /// Writes the dictionaries that have grown, and the footer.
    pub fn finish(mut self) -> io::Result<W> {
        for (id, dictionary) in std::mem::take(&mut self.grown) {
            self.write_dictionary(id, dictionary)?;
        }
        self.out.write_all(&END_OF_STREAM)?;
        let footer = self.footer();
        self.out.write_all(&footer)?;
        self.out.write_all(&(footer.len() as u32).to_le_bytes())?;
        self.out.write_all(MAGIC)?;
        Ok(self.out)
    }

    fn footer(&self) -> Vec<u8> {
        // Minor releases of `arrow-ipc` change its version of `flatbuffers`, so the builder must be one of its own.
        let mut builder = IpcSchemaEncoder::new().schema_to_fb(&arrow_schema::Schema::empty());
        builder.reset();
        let mut tracker = DictionaryTracker::new(false);
        let mut schema_encoder = IpcSchemaEncoder::new().with_dictionary_tracker(&mut tracker);
        let dictionaries = Vec::from_iter(self.dictionaries.values().copied());
        let contents = FooterArgs {
            version: MetadataVersion::V5,
            schema: Some(schema_encoder.schema_to_fb_offset(&mut builder, &self.encoder.schema)),
            dictionaries: Some(builder.create_vector(&dictionaries)),
            recordBatches: Some(builder.create_vector(&self.batches)),
            custom_metadata: None,
        };
        let footer = Footer::create(&mut builder, &contents);
        builder.finish(footer, None);
        builder.finished_data().into()
    }
}
