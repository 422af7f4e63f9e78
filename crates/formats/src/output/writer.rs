//! Prepares rows for a sink, on any thread.

use std::collections::HashMap;

use arrow_schema::{Field, Schema, SchemaRef};
use column::text::append;
use column::{Error, Kind, Names, Result, Ties, Value, write_value};

use super::cell::CellWriter;
use super::columnar::MOST_PARQUET_COLUMNS;
use super::rendered::Rendered;
use super::{Batch, Column, Format, OutputType, Piece, Quoting, Style, Template, arrow};

/// Rows on their way to a sink.
pub enum Prepared {
    /// Their lines.
    Text(Vec<u8>),
    /// Their columns, which the sink prepares.
    Piece(Piece),
    /// Their columns as Arrow has them.
    Batches(Vec<Batch>),
}

/// Fixed texts: before all rows, around the cells of each, and after all. The first row leaves out
/// the first `between` bytes.
pub(super) struct Lines {
    pub opening: Vec<u8>,
    pub between: usize,
    pub row: Template,
    pub closing: &'static [u8],
}

/// A style, checked against a result's names.
pub struct Writer {
    pub(super) format: Format,
    pub(super) names: Names,
    pub(super) cells: CellWriter,
    pub(super) lines: Option<Lines>,
    pub schema: SchemaRef,
    /// See [`Style::keys`]. They come after the names.
    keys: usize,
    /// For each column, whether the style's rounding is for it.
    rounded: Vec<bool>,
    /// Whether JSON has an empty string, and not `null`, where text is empty.
    pub empty_strings: bool,
}

impl Writer {
    /// Fails if a template or a partitioning names a column that is not there.
    pub fn new(style: &Style, names: &Names) -> Result<Self> {
        let written = Names::new(names.all()[..names.all().len() - style.keys].to_vec());
        let names = if style.keys > 0 { &written } else { names };
        // A wrong name is told before any work is done.
        if let Some(partitioning) = &style.partitioning {
            partitioning.keys(names)?;
        }
        let columns = names.all().len();
        let mut cells = CellWriter::new(style, names.all().len());
        let mut opening = Vec::new();
        let mut between = 0;
        let mut closing = &b""[..];
        let name = |column: usize| Value::Text((&names.all()[column]).into());
        let row = match &style.format {
            Format::Parquet(_) if columns > MOST_PARQUET_COLUMNS => {
                return Err(Error::Usage(format!(
                    "the result has {columns} columns, and the limit for Parquet is {MOST_PARQUET_COLUMNS}; Arrow has none"
                )));
            }
            Format::Aligned | Format::Parquet(_) | Format::Arrow => None,
            Format::Template(text) => Some(Template::parse(text, names).map_err(Error::Usage)?),
            &Format::Delimited(delimiter) => {
                let before = |column| if column == 0 { vec![] } else { vec![delimiter] };
                let row = Template::of_all(columns, before, if columns == 0 { "" } else { "\n" });
                row.write(&mut opening, |column, out| match name(column) {
                    // A header has no missing names to tell an empty one from.
                    Value::Text(name) if name.is_empty() => cells.write(&Value::Missing, out),
                    name => cells.write(&name, out),
                });
                Some(row)
            }
            Format::JsonLines | Format::Json => {
                let (start, end) =
                    if style.format == Format::Json { (",\n{", "}") } else { ("{", "}\n") };
                if style.format == Format::Json {
                    opening = b"[".into();
                    between = 1;
                    closing = b"\n]\n";
                }
                let before = |column: usize| {
                    let mut text = Vec::from(if column == 0 { start } else { "," });
                    cells.write(&name(column), &mut text);
                    [text, vec![b':']].concat()
                };
                let end = if columns == 0 { format!("{start}{end}") } else { end.into() };
                Some(Template::of_all(columns, before, &end))
            }
            Format::Challenge => {
                cells.rounding = Some((style.round.unwrap_or(1), Ties::Upward));
                opening = b"{".into();
                between = 2;
                closing = b"}\n";
                Some(Template::of_all(columns, |column| [", ", "=", "/"][column.min(2)].into(), ""))
            }
        };
        let lines = row.map(|row| Lines { opening, between, row, closing });
        let schema = Schema::empty().into();
        Ok(Self {
            format: style.format.clone(),
            names: names.clone(),
            cells,
            lines,
            schema,
            keys: style.keys,
            rounded: Vec::new(),
            empty_strings: false,
        })
    }

    /// Whether columns must have types that hold for all rows.
    pub fn is_typed(&self) -> bool {
        self.format.is_typed()
    }

    /// Whether it writes JSON.
    pub fn is_json(&self) -> bool {
        self.format.is_json()
    }

    /// Whether a column is one of the [`Style::keys`].
    pub fn is_key(&self, column: usize) -> bool {
        column >= self.names.all().len()
    }

    /// The columns that it writes, in order. Pieces then hold only those.
    pub fn narrow(&mut self) -> Vec<usize> {
        let Some(Lines { row, .. }) = &mut self.lines else {
            return (0..self.names.all().len()).collect();
        };
        let mut used = row.columns.clone();
        used.sort_unstable();
        used.dedup();
        row.columns
            .iter_mut()
            .for_each(|column| *column = used.partition_point(|other| other < column));
        used.extend((self.names.all().len()..).take(self.keys));
        used
    }

    /// Sets the types of the pieces' columns, and for each whether it is rounded.
    pub fn set_types(&mut self, types: &[OutputType], rounded: Vec<bool>) {
        let mut names = self.names.all().to_vec();
        let mut types = types.to_vec();
        if self.keys > 0 {
            names = (0..=self.keys).map(|at| format!("#{at}")).collect();
            types.splice(..types.len() - self.keys, [OutputType::Own(Kind::Text)]);
        }
        let mut fields = Vec::new();
        for (name, output_type) in names.iter().zip(&types) {
            fields.push(match output_type {
                OutputType::Own(kind) => Field::new(name, arrow::data_type(*kind), true),
                OutputType::Arrow(field) => Field::clone(field).with_name(name),
            });
        }
        self.schema = Schema::new_with_metadata(fields, self.schema.metadata().clone()).into();
        self.rounded = rounded;
    }

    /// Sets the schema's metadata, such as pandas', for Parquet, Arrow and batches to carry.
    pub fn set_metadata(&mut self, metadata: HashMap<String, String>) {
        self.schema = Schema::new_with_metadata(self.schema.fields().clone(), metadata).into();
    }

    /// Whether it writes lines, and they go on as text.
    pub fn has_lines(&self) -> bool {
        self.lines.is_some() && self.keys == 0
    }

    /// The form of its lines, if a cell in them is only its text with CSV's quotes or none.
    pub fn plain_lines(&self) -> Option<(&Template, Quoting)> {
        let plain = self.has_lines()
            && !self.cells.escapes()
            && self.cells.quoting != Quoting::Json
            && !self.rounded.contains(&true);
        if !plain {
            return None;
        }
        self.lines.as_ref().map(|lines| (&lines.row, self.cells.quoting))
    }

    /// Does all that can be done for a piece before its turn.
    pub fn prepare(&self, piece: Piece) -> Prepared {
        // The sink takes this a part at a time, so it is never all in memory.
        if piece.is_too_large() {
            return Prepared::Piece(piece);
        }
        match self.format {
            Format::Aligned => Prepared::Piece(piece),
            Format::Parquet(_) => Prepared::Batches(piece.into_batches(&self.schema)),
            Format::Arrow => {
                let mut batches = piece.into_batches(&self.schema);
                for batch in &mut batches {
                    // The sink casts what is left, and so reports any failure.
                    let _ = batch.cast(&self.schema);
                }
                Prepared::Batches(batches)
            }
            _ if self.keys > 0 => {
                Prepared::Batches(self.with_lines(piece).into_batches(&self.schema))
            }
            _ => {
                let mut text = Vec::with_capacity(piece.bytes());
                self.write_lines(&piece, &mut text);
                Prepared::Text(text)
            }
        }
    }

    /// A piece with its lines in the place of all columns but the keys.
    fn with_lines(&self, mut piece: Piece) -> Piece {
        let keys = piece.columns.split_off(piece.columns.len() - self.keys);
        let mut lines = Column::new(Kind::Text);
        lines.offsets.reserve(piece.rows);
        self.write_marked_lines(&piece, &mut lines.bytes, |end| lines.offsets.push(end as u32));
        // They are kept until all rows are sorted.
        lines.bytes.shrink_to_fit();
        piece.columns = [lines].into_iter().chain(keys).collect();
        piece
    }

    /// For each column that is Arrow's, its text.
    pub(super) fn render(&self, piece: &Piece) -> Vec<Option<Rendered>> {
        let for_json = self.cells.quoting == Quoting::Json;
        let render =
            |column: &Column| Some(Rendered::new(column, column.field.as_ref()?, for_json));
        piece.columns.iter().map(render).collect()
    }

    /// Appends a piece's lines, if it writes lines. Unlike [`prepare`](Self::prepare) it makes all
    /// their text at once, however large the values of arrays are.
    #[inline(always)]
    pub fn write_lines(&self, piece: &Piece, out: &mut Vec<u8>) {
        self.write_marked_lines(piece, out, |_| {});
    }

    /// The same, and `mark_end` is told where each line ends.
    #[inline(always)]
    fn write_marked_lines(
        &self,
        piece: &Piece,
        out: &mut Vec<u8>,
        mut mark_end: impl FnMut(usize),
    ) {
        let Some(Lines { row: template, .. }) = &self.lines else { return };
        let cells = &self.cells;
        let rendered = self.render(piece);
        let mut columns = Vec::with_capacity(rendered.len());
        let mut is_json = Vec::with_capacity(rendered.len());
        for (column, rendered) in piece.columns.iter().zip(&rendered) {
            columns.push(rendered.as_ref().map_or(column, |rendered| &rendered.column));
            is_json.push(rendered.as_ref().is_some_and(|rendered| rendered.is_json));
        }
        let is_plain = |at: usize| {
            columns[at].kind == Kind::Text && !is_json[at] && cells.is_plain(&columns[at].bytes)
        };
        let plain = Vec::from_iter((0..columns.len()).map(is_plain));
        let quoted = cells.quoting == Quoting::Json;
        let empty_cells_are_bare = match cells.quoting {
            Quoting::None => true,
            Quoting::Csv { alone, .. } => {
                !alone && columns.iter().all(|column| column.empty_texts.is_empty())
            }
            Quoting::Json => false,
        };
        if empty_cells_are_bare && !plain.contains(&false) {
            return template.write_texts(&columns, piece.rows, out, mark_end);
        }
        for row in 0..piece.rows {
            template.write(
                out,
                #[inline(always)]
                |at, out| {
                    let column = columns[at];
                    if plain[at] && column.offsets[row] < column.offsets[row + 1] {
                        let start = column.offsets[row] as usize;
                        let end = column.offsets[row + 1] as usize;
                        out.extend(quoted.then_some(b'"'));
                        append(out, &column.bytes, start, end - start);
                        out.extend(quoted.then_some(b'"'));
                    } else if is_json[at] && !column.text(row).is_empty() {
                        cells.write_json(column.text(row), out);
                    } else if quoted
                        && self.empty_strings
                        && rendered[at].is_none()
                        && column.kind == Kind::Text
                        && column.text(row).is_empty()
                    {
                        out.extend_from_slice(b"\"\"");
                    } else if column.kind != Kind::Text
                        && !self.rounded[at]
                        && column.wide.is_empty()
                        && column.number(row).is_present()
                    {
                        cells.write_figure(column.kind, out, |out| {
                            write_value(column.number(row), column.kind, false, out)
                        });
                    } else {
                        cells.write(&column.value(row), out);
                    }
                },
            );
            mark_end(out.len());
        }
    }
}
